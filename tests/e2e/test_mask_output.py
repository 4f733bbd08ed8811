"""Masking, from a VM's output to the store and to an agent."""

SECRETS = ["gh" + "p_" + "x7Kq2mVd9LpT4wZc8RbN" * 2, "acme_12345678", "h3Jf6YsG1uEa5oXi0MkWx7Kq2m"]


def test_secrets_split_between_reads_reach_neither_the_store_nor_an_agent(lab, sshd):
    service = lab.service(config='mask_patterns = ["acme_[0-9]{8}"];')
    service.add_vm("web1", sshd)
    service.ok("credential", "add", "cloud", "aws", "--key-id=K", stdin=SECRETS[2])
    text = " ".join(SECRETS) + "\n" + lab.key().private + "PWD=/x\n"
    cuts = [0, 2, 20, 50, 65, 90, 200, len(text)]
    for number, (start, end) in enumerate(zip(cuts, cuts[1:])):
        (sshd.dir / str(number)).write_text(text[start:end])
    command = "; sleep 0.05; ".join(f"cat {sshd.dir}/{number}" for number in range(len(cuts) - 1))
    masked = "[masked] [masked] [masked]\n[masked]\nPWD=/x\n"

    assert service.ok("exec", "web1", "--", command).out == text
    run = service.json("runs", "show", service.objects("runs", "list")[0]["id"])
    assert (run["stdout"], run["masked"]) == (masked, 4)

    agent = service.connect()
    agent.ok("chat.open")
    answer = agent.call("exec", targets="web1", command=command, stream=True)
    assert answer.output[0].decode() == masked

    stored = b"".join(path.read_bytes() for path in service.home.glob("*.db*"))
    assert stored and not [secret for secret in SECRETS if secret.encode() in stored]


def test_a_command_is_masked_in_history_but_not_for_its_approver(service, web1):
    run = service.exec("web1", f"PASSWORD=hunter2;touch {web1.dir}/a", code=75)
    assert run["command"] == f"PASSWORD=[masked];touch {web1.dir}/a"
    assert "PASSWORD=hunter2" in service.ok("approvals", "show", run["approval"]).out


def test_the_note_of_a_redaction_is_masked(service, web1):
    service.ok("runs", "redact", service.exec("web1", "id")["id"], "--note", "had password=hunter2")
    assert service.objects("audit", "list")[0]["new"]["note"] == "had password=[masked]"


def test_what_is_read_decides_whether_plain_words_are_secrets(service, web1):
    (web1.dir / "db_password").write_text("plain words\n")
    (web1.dir / "auth.py").write_text("password = hashed\n")
    agent = service.connect()
    agent.ok("chat.open")
    for name, shown in ("db_password", "[masked]\n"), ("auth.py", "password = hashed\n"):
        for method, params in (("exec", {"command": f"cat {web1.dir}/{name}"}),
                               ("read", {"path": f"{web1.dir}/{name}"})):
            answer = agent.call(method, targets="web1", stream=True, **params)
            assert answer.output[0].decode() == shown
            assert service.json("runs", "show", answer.results[0]["id"])["stdout"] == shown

    run = service.exec("web1", f"cat {web1.dir}/absent_password")
    assert "No such file" in service.json("runs", "show", run["id"])["stderr"]


def test_a_range_of_a_file_has_no_fragment_of_a_secret(lab, service, web1):
    key = lab.key().private
    text = "# filler\n" * 5000 + f"PORT=80\nDB_PASSWORD=plainwords\n{key}token: |\n  one\n  two"
    (web1.dir / "app").write_text(text)
    value, body = text.index("plainwords"), text.index(key) + 120
    agent, person = service.connect(), service.connect()
    agent.ok("chat.open")
    for part, raw, shown in [
            ({"offset": value + 3, "length": 8}, "inwords\n", "[masked]\n"),
            ({"offset": value - 4, "length": 5}, "ORD=p", "ORD=[masked]"),
            ({"offset": value - 20, "length": 7}, "PORT=80", "PORT=80"),
            ({"offset": body, "length": 6}, text[body:body + 6], "[masked]"),
            ({"tail_bytes": 2}, "wo", "[masked]"),
            ({"tail_lines": 1}, "  two", "  [masked]"),
            ({"tail_lines": 2, "length": 4}, "  on", "  [masked]"),
            ({"tail_lines": 0}, "", ""),
            ({"tail_lines": 9999, "length": 4}, "# fi", "# fi"),
            ({"tail_bytes": 99999, "length": 4}, "# fi", "# fi")]:
        for caller, live in (agent, shown), (person, raw):
            answer = caller.call("read", targets="web1", path=f"{web1.dir}/app", stream=True,
                                 **part)
            run = service.json("runs", "show", answer.results[0]["id"])
            assert answer.output[0].decode() == live, part
            assert (run["stdout"], run["stdout_bytes"]) == (shown, len(raw)), part
