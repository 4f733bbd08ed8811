"""What is being typed when the screen changes by itself runs no action and answers nothing."""

import time

import pytest
from console_driver import enter, leave, open_console, step, to_prompt

IGNORED = "keys are ignored until you pause"


def test_a_line_that_is_taken_away_does_not_become_hotkeys(shared, sshd):
    shared.add_vm("web1", sshd)
    alice, bob = shared.member("alice", "operator"), shared.member("bob", "approver")
    request = alice.hold("web1", "rm -f absent")
    typing, denying = open_console(alice), open_console(bob, "waiting for you")
    to_prompt(typing)
    step(denying, "C-o", "seen all of it")
    step(denying, "d", "Deny, with this note")

    alice.ok("approvals", "withdraw", request)
    denying.wait_for("you decided nothing")
    denying.type("Quite unsafe\r")
    assert "you decided nothing" in denying.wait_for(IGNORED)
    leave(denying, f"Request {request}")

    shared.ok("role", "grant", "alice", "auditor")
    shared.ok("role", "revoke", "alice", "operator")
    typing.wait_gone("Recall")
    typing.type("quota -v\r")
    typing.wait_for(IGNORED)
    step(typing, "F1", "Where you were comes first")


def test_typing_ahead_answers_no_question(service, sshd):
    service.add_vm("web1", sshd, pin=False)
    terminal = open_console(service)
    before = time.monotonic()
    terminal.type("tno ")
    terminal.wait_for("Confirm the host key")
    terminal.type("yes\r")
    screen = terminal.wait_for(lambda screen: IGNORED in screen or "is pinned" in screen)
    if IGNORED not in screen and time.monotonic() - before >= 1:
        pytest.skip("this machine was too slow to type without a pause")
    assert not service.json("vm", "show", "web1")["fingerprint"]
    leave(terminal, "Confirm the host key")


def test_only_the_rest_of_an_answer_is_kept_from_the_next_screen(service, sshd):
    service.add_vm("web1", sshd)
    terminal = open_console(service)
    step(terminal, "x", "Disable this VM?")
    terminal.type("no\r?")
    terminal.wait_for("Help ━")
    leave(terminal, "Help ━")

    step(terminal, "x", "Disable this VM?")
    leave(terminal, "[y/N]", "n")
    step(terminal, "Enter", "Recall")
    step(terminal, "M-x", "Actions ━")
    enter(terminal, "tools-off", "[y/N]")
    terminal.type("nopenssl")
    terminal.wait_for("web1 $ openssl")

    step(terminal, "M-1", "Files")
    step(terminal, "x", "Disable this VM?")
    leave(terminal, "[y/N]", "y")
    step(terminal, "e", "Edit web1")
