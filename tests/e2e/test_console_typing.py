"""What is being typed when the screen changes by itself runs no action and answers nothing."""

import time

import pytest
from console_driver import leave, open_console, step, to_prompt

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


def test_typing_ahead_answers_no_question_and_a_whole_yes_is_one_answer(service, sshd):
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

    step(terminal, "x", "Disable this VM?")
    before = time.monotonic()
    step(terminal, "y", "disabled")
    terminal.type("es\r?")
    screen = terminal.wait_for(lambda screen: "Help ━" in screen or "Edit web1" in screen)
    if "Edit web1" in screen and time.monotonic() - before >= 0.5:
        pytest.skip("this machine was too slow to type without a pause")
    assert "Help ━" in screen
