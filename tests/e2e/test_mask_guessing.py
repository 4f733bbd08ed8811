"""No one can learn or test a stored secret through a reply."""

import base64

from remote import FREE

# What a person might choose, for each kind of stored secret, and one that is stored nowhere.
LOGIN, SUDO, TOKEN, SCOPE, WRONG = "postgres", "Winter2031", "letmein-ci", "open-sesame", "qwerty1"
GUESSES = f"{LOGIN} {SUDO} {TOKEN} {SCOPE} {WRONG}"
ID = "00000000-0000-4000-8000-000000000001"


def as_agent(cli, target, command):
    agent = cli.connect()
    agent.ok("chat.open")
    return agent.call("exec", targets=target, command=command, stream=True)


def test_no_reply_tells_whether_a_guess_is_a_stored_secret(lab, shared):
    server = lab.sshd(user=lab.accounts.add("diag", password=LOGIN))
    shared.add_vm("web1", server, password=True)
    shared.ok("vm", "edit", "web1", "--sudo-password-stdin", stdin=f"{SUDO}\n")
    shared.ok("credential", "add", "cloud", "aws", "--key-id=K", stdin=TOKEN)
    shared.ok("scope", "add", "prod", "--tenant", ID, "--client-id", ID,
              "--secret-stdin", stdin=SCOPE)
    stranger, operator = shared.member("mallory"), shared.member("olga", "operator")
    line = f"echo {GUESSES}"

    for cli in stranger, operator:
        for words in (["exec", "--json", "nosuch"], ["exec", "--json", "box:nosuch"],
                      ["classify", "--json", "--vm", "web1"]):
            reply = cli.run(*words, "--", line)
            assert "[masked]" not in reply.out + reply.err, reply

    answer = as_agent(operator, "web1", f"{line} postgresql")
    assert answer.output[0].decode() == f"{GUESSES} postgresql\n"
    run = operator.json("runs", "show", answer.results[0]["id"])
    assert (run["command"], run["stdout"], run["masked"]) == (
        f"{line} postgresql", f"{GUESSES} postgresql\n", 0)
    for guess in GUESSES.split():
        assert run["id"] in [found["id"] for found in
                             operator.objects("runs", "list", "--search", guess)]

    held = operator.exec("web1", f"touch {GUESSES}", "--why", GUESSES, code=75)
    assert (held["command"], held["justification"]) == (f"touch {GUESSES}", GUESSES)
    shared.ok("approvals", "deny", held["approval"], "--note", GUESSES)
    shared.ok("runs", "redact", run["id"], "--note", GUESSES)
    for listing in "audit", "runs":
        text = shared.ok(listing, "list", "--json").out
        assert GUESSES in text and "[masked]" not in text


def test_a_password_is_masked_only_in_a_run_that_was_sent_it(lab, service):
    server = lab.sshd(user=lab.accounts.add("diag", password=LOGIN, sudo="password"))
    service.add_vm("web1", server, *FREE, "--sudo", "on", password=True)
    notes = server.user.write("notes", f"{LOGIN} postgresql\n")

    def shown(command):
        return as_agent(service, "web1", command).output[0].decode()

    assert shown(f"cat {notes}") == f"{LOGIN} postgresql\n"
    assert shown(f"sudo cat {notes}") == "[masked] postgresql\n"
    assert shown(f"sudo echo {GUESSES}") == f"{GUESSES}\n"


def test_the_short_lines_of_a_strong_secret_are_masked_in_every_run(service, web1):
    token = "h3Jf6YsG1uEa5oXi0MkWx7Kq2mTz9VbN4cLd8RpQw5HyU1jZe6AoS3gBn" + "-live-key"
    first, last = base64.encodebytes(token.encode()).decode().split()
    service.ok("credential", "add", "cloud", "aws", "--key-id=K", stdin=token)
    service.connect().ok("scope.add", name="prod", tenant=ID, client_id=ID,
                         client_secret=f"Zk4Tq9Wm2Xv7Bn5Rj8Lc3Hd6\n{SCOPE}")
    notes = web1.user.write("notes", f"{first}\n{last}\n{SCOPE}\n")

    assert as_agent(service, "web1", f"cat {notes}").output[0] == b"[masked]\n" * 3
