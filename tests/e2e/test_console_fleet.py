"""A command on several VMs is one row of History, and nobody is told to approve what they can't."""

import re

from console_driver import approve, leave, open_console, step

LONG = "rm -f absent # " + "and so on " * 8


def folded(connection, **params):
    return connection.call("runs.list", fold=True, **params).items


def test_a_fleet_is_one_row_on_any_page_and_opens_to_its_runs(shared, sshd):
    for name in "web1", "web2", "web3":
        shared.add_vm(name, sshd, "--tag", "web")
    shared.ok("vm", "disable", "web2")
    alice, bob = shared.member("alice", "operator"), shared.member("bob", "approver")
    watching, deciding = open_console(alice), open_console(bob)
    request = alice.hold("web1,web3", LONG)
    alice.exec("web1", "echo between")
    runs = alice.objects("exec", "web1,web2,web3", "--", "echo all", code=77)
    fleet = min(run["id"] for run in runs)
    assert {run["fleet"] for run in runs} == {fleet}
    assert len(shared.objects("runs", "list", "--fleet", fleet)) == 3
    screen = step(watching, "4", "3 VMs, 2 succeeded, 1 blocked")
    assert re.search("2 VMs +alice +held +rm -f", screen) and screen.count("echo all") == 1

    step(deciding, "C-o", request)
    approve(deciding)
    screen = watching.wait_for(re.compile("2 VMs +alice +bob +succeeded +rm -f"))
    step(watching, "1", re.compile("2 VMs +alice +ok:bob +succeeded +rm -f"))
    step(watching, "4", "OK BY")
    history = screen[screen.index("4 History"):]
    assert history.count("rm -f") == 1
    assert len(re.search("rm -f.*…", history)[0]) > 40
    screen = step(watching, "Enter", re.compile("web1 +alice +approved"))
    assert "2 VMs, 2 succeeded" in screen and re.search("web3 +alice +bob +succeeded", screen)
    leave(watching, "Fleet")
    step(watching, "r", "$ @web1,web3 rm -f")

    connection = alice.connect()
    whole = [run["id"] for run in folded(connection, kind="command")]
    paged = []
    while page := folded(connection, kind="command", limit=1, before=min(paged, default=0)):
        paged.append(page[0]["id"])
    assert paged == whole and len(whole) == 3
    assert [run["id"] for run in folded(connection, kind="command", oldest_first=True)] \
        == whole[::-1]
    [match] = folded(connection, kind="command", status="succeeded", search="echo all")
    assert match["fleet_summary"] == {"vms": ["web1", "web2", "web3"],
                                      "outcomes": {"succeeded": 2, "blocked": 1}}
    [only] = folded(connection, vm="web2", kind="command")
    assert "fleet_summary" not in only


def test_a_fleet_is_cancelled_as_a_whole_by_those_who_may_cancel_all_of_it(lab, shared, sshd):
    for name in "web1", "web2", "web3":
        shared.add_vm(name, sshd, "--tag", name + "-only")
    alice, bob = shared.member("alice", "operator"), shared.member("bob", "approver")
    carol = shared.member("carol", "auditor")
    shared.ok("role", "grant", "carol", "approver", "--tag=web1-only")
    latch, script = lab.latch(), sshd.user.write("tidy.sh", "rm -f absent\n")
    command = f"rm -f absent; sh {script}; {latch.command}"
    request = alice.hold("web1,web2,web3", command, "--parallel", 1)
    bob.ok("approvals", "approve", request, "--yes")
    latch.wait()
    assert shared.objects("runs", "list", "--kind", "script")

    for person, answer in (carol, "someone else's run"), (bob, "2 never started"):
        terminal = open_console(person)
        screen = step(terminal, "4", "3 VMs, 2 queued, 1 running")
        assert screen.count("alice") == 1
        step(terminal, "x", "Cancel this on all its VMs?")
        step(terminal, "y", answer)
    step(terminal, "g", "3 VMs, 1 cancelled, 2 never started")


def test_only_those_who_can_approve_are_told_to(shared, sshd):
    shared.add_vm("web1", sshd, "--tag", "web", "--approvers", 2)
    alice, bob = shared.member("alice", "operator"), shared.member("bob", "approver")
    carol = shared.member("carol", "auditor")
    shared.ok("role", "grant", "alice", "approver")
    shared.ok("role", "grant", "carol", "approver", "--tag=db")
    held = alice.run("exec", "web1", "--", "rm -f absent", code=75)
    assert "approvals approve" not in held.err and "An approver must decide" in held.err
    for person in alice, carol:
        terminal = open_console(person, "rm -f")
        assert "waiting for you" not in terminal.wait_for("1 waiting")
    terminal = open_console(bob, "waiting for you")
    bob.ok("approvals", "approve", bob.json("approvals", "list")["id"], "--yes")
    assert "1 waiting" in terminal.wait_gone("waiting for you")
