"""One step redacts a fleet's runs, or a search's, and leaves no copy."""

from console_driver import enter, open_console, step, unwrapped
from test_history import add_refused_runs, files_with, ids


def redacted(service):
    return [run["id"] for run in service.objects("runs", "list", "--limit", 0) if run["redacted"]]


def test_a_search_is_counted_and_then_erased_everywhere(shared, sshd):
    for name in ("web1", "web2", "web3"):
        shared.add_vm(name, sshd, "--tag", "web")
    alice, bob = shared.member("alice", "operator"), shared.member("bob", "approver")
    write = f"echo plumtree | tee {sshd.dir}/f"
    shared.ok("exec", "@web", "--", "echo plumtree")
    kept = alice.exec("web1", "echo harmless")
    bob.approve(alice.hold("@web", write, "--why", "for plumtree"))
    bob.ok("approvals", "deny", alice.hold("web1", write), "--note", "it has plumtree in it")
    alice.connect().ok("approvals.withdraw", id=alice.hold("web2", write), note="oops, plumtree")
    glass = shared.exec("web1", f"touch {sshd.dir}/g", "--break-glass", "--why", "plumtree", code=0)
    bob.ok("approvals", "review", glass["approval"], "--note", "saw plumtree")
    waiting = alice.exec("web3", write, code=75)
    add_refused_runs(shared, 140, "echo plumtree")
    head = shared.json("audit", "verify")["head"]

    for flags in ([], ["--yes"], ["--search=", "--yes"], ["--vm=", "--yes"], [1, "--vm", "web1"],
                  [1, "two"]):
        shared.run("runs", "redact", *flags, code=2)
    alice.run("runs", "redact", "--search", "plumtree", "--yes", code=77)
    assert "153 runs match" in shared.run("runs", "redact", "--search", "plumtree", code=2).err
    assert redacted(shared) == []

    result = shared.json("runs", "redact", "--search", "plumtree", "--yes", code=1)
    assert (result["redacted"], result["skipped"]) == (152, 1)
    assert f"Run {waiting['id']} was left" in result["warnings"][0]
    alice.ok("approvals", "withdraw", waiting["approval"])
    shared.ok("runs", "redact", "--search", "plumtree", "--yes")

    assert files_with(shared.home, "plumtree") == []
    assert shared.json("runs", "show", kept["id"])["stdout"] == "harmless\n"
    assert len(shared.objects("audit", "list", "--action", "run.redact", "--limit", 0)) == 153
    shared.ok("audit", "verify", "--head", head)


def test_ids_a_question_and_the_console_choose_only_their_runs(service, web1):
    runs = [service.exec("web1", f"echo {word}")["id"] for word in ["plum"] * 3 + ["pear"] * 4]
    assert service.json("runs", "redact", runs[0], runs[1])["redacted"] == 2

    asking = service.terminal("runs", "redact", "--search", "plum")
    assert "1 run matches" in asking.wait_for("[y/N]")
    later = service.exec("web1", "echo plum")["id"]
    enter(asking, "y", "1 of 1 run")
    assert ids(service, "--search", "plum") == [later]

    terminal = open_console(service, size=(120, 50))
    step(terminal, "M-4", "echo pear")
    step(terminal, "Space", "1 marked")
    assert f"marked ones: {later}" in unwrapped(step(terminal, "X", "[y/N]"))
    step(terminal, "y", "Redacted 1 of 1.")

    terminal = open_console(service, size=(120, 50))
    step(terminal, "M-4", "echo pear")
    terminal.press("/")
    enter(terminal, "pear", "4 found")
    assert "of 4 runs" in unwrapped(step(terminal, "X", "[y/N]"))
    step(terminal, "y", "Redacted 4 of 4.")
    assert sorted(redacted(service)) == [*runs, later]
