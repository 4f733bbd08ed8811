"""The console tells all that the command line does about a request, a VM and a run."""

import re

from console_driver import open_console, step, unwrapped

LABEL_COLUMNS = 15
# The command line has UTC and how long ago, and the console has local time.
MOMENT = re.compile(r"\d{4}-\d\d-\d\dT\S+ \([^)]*\)")


def details(printed):
    """The labelled lines, each as its label and its value."""
    lines = [line for line in printed.splitlines() if re.match(r"[A-Za-z -]{14} \S", line)]
    return [(line[:LABEL_COLUMNS].strip(), line[LABEL_COLUMNS:]) for line in lines]


def assert_shows(screen, printed):
    shown = unwrapped(screen)
    for label, value in details(printed):
        words = MOMENT.split(" ".join(f"{label} {value}".split()))
        assert re.search(r"[^,]*?\d\d:\d\d.*?".join(map(re.escape, words)), shown), (label, screen)


def test_an_approver_sees_in_the_console_all_that_the_cli_shows(service, sshd):
    service.add_vm("jump", sshd)
    service.add_vm("inner", sshd, "--via", "jump")
    request = service.hold("inner,jump", "rm -f absent\u200b", "--why", "a stale lock",
                           "--parallel", 1)
    printed = service.ok("approvals", "show", request).out
    assert [label for label, _ in details(printed)] == [
        "Request", "State", "Requested by", "Justification", "Asked", "Expires", "Time limit",
        "Runs on", "Targets", "", "Verdict", "Held because", "Marked words"]

    terminal = open_console(service, "waiting for you")
    screen = step(terminal, "C-o", "You have seen all of it")
    assert_shows(screen.replace('"', ""), printed)
    assert f"via jump) {sshd.fingerprint}" in unwrapped(screen)
    for text in "Command (15 bytes)", r"rm -f absent\u200b", "Contains 1 hidden character":
        assert text in printed and text in screen


def test_the_console_has_every_line_of_a_vm_and_of_a_run(service, web1):
    run = service.exec("web1", "exit 3", "--why", "to see", code=3)["id"]
    terminal = open_console(service, "exit 3", size=(200, 70))
    step(terminal, "M-4", "Diff")
    printed = service.ok("runs", "show", run).out
    assert ("Status", "failed (exit 3)") in details(printed)
    assert_shows(step(terminal, "Enter", "Stdout bytes"), printed)

    step(terminal, "M-1", "e Edit")
    printed = service.ok("vm", "show", "web1").out
    assert {"Host key", "Kernel"} <= dict(details(printed)).keys()
    assert_shows(step(terminal, "i", "Found by Test"), printed)


def test_a_request_that_was_seen_whole_does_not_say_more_below(service, web1):
    for _ in range(8):
        service.exec("web1", "true")
    service.hold("web1", "rm -f absent")
    terminal = open_console(service, "waiting for you", size=(80, 24))
    step(terminal, "C-o", "You have seen all of it")
    assert "more below" not in terminal.wait_for("earlier runs below")
