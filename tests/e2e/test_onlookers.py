"""What people are told about work that is waiting, was refused, or is someone else's."""

import re

from console_driver import enter, open_console, step, to_prompt
from support import wait_until


def test_a_queued_command_says_so_without_a_terminal(lab, service, sshd):
    for name in "ab":
        service.add_vm(name, sshd)
    service.ok("settings", "set", "sandbox_max_sessions", 1)
    latch, errors = lab.latch(), lab.directory() / "errors"
    with errors.open("ab") as stderr:
        fleet = service.spawn("exec", "a,b", "--", latch.command, stderr=stderr)
        latch.wait()
        single = service.spawn("exec", "a", "--", "uptime", stderr=stderr)
    wait_until(lambda: re.search(r"Run \d+ is queued", errors.read_text()), "one run's notice")
    wait_until(lambda: re.search(r"of 2 runs \w+ queued", errors.read_text()), "the fleet's notice")
    fleet.terminate()
    service.finish(fleet)
    service.finish(single, code=0)


def test_the_console_counts_no_result_for_a_run_that_never_started(lab, service, sshd):
    for name in "web1", "web2":
        service.add_vm(name, sshd)
        service.ok("vm", "edit", name, "--strict", "off")
    service.ok("settings", "set", "sandbox_max_sessions", 1)
    latch, terminal = lab.latch(), open_console(service)
    to_prompt(terminal)
    enter(terminal, f"@all {latch.command}", "0 of 2 done")
    latch.wait()
    for run in service.objects("runs", "list", "--limit", 2):
        service.ok("runs", "cancel", run["id"])
    terminal.wait_for("2 of 2 done · 1 distinct result · 1 never started")


def test_an_auditor_is_not_misled(shared, sshd):
    shared.add_vm("web1", sshd)
    alice, carol = shared.member("alice", "operator"), shared.member("carol", "auditor")
    agent = shared.member("bot", "agent").connect()
    agent.ok("chat.open", on_behalf_of="alice")
    agent.call("read", targets="web1", path="no.env", offset=200)
    held = alice.json("put", "web1", "-", "app.yml", stdin="pool: 50\n", code=75)
    looked = carol.ok("approvals", "show", held["approval"])
    assert looked.err == "Only an approver can decide it.\n"
    shared.ok("approvals", "deny", held["approval"])

    terminal = open_console(carol)
    screen = step(terminal, "4", "Diff")
    assert re.search(r"bot \(agent\) +not found +read no.env --offset 200", screen)
    screen = step(terminal, "Enter", "Record")
    assert re.search("Asked +on web1", screen)
    step(terminal, "a", "With 9 bytes of input")
