"""What must not be run, changed or hidden by accident in the console."""

import re
import time

import pytest
from console_driver import enter, leave, open_console, step, to_prompt, unwrapped

TYPING_PAUSE = 1.5


def test_all_of_a_long_or_pasted_command_is_shown_before_it_runs(service, web1):
    terminal = open_console(service)
    to_prompt(terminal)
    terminal.paste("echo one\ntouch two\necho " + "x" * 90)
    terminal.wait_for(re.compile(r"\$ echo one.*\n.*touch two"))
    terminal.paste("\necho more" * 20)
    terminal.wait_for(re.compile(r"the command has \d+ more lines"))


def test_a_recalled_command_says_that_its_secret_is_gone(service, web1):
    service.exec("web1", "echo https://me:hunter2hunter2@example.com/")
    terminal = open_console(service, "echo https")
    terminal.press("4")
    step(terminal, "r", "type this one again in place of [masked]")


def test_the_y_in_a_command_typed_at_a_question_is_no_answer(service, web1):
    terminal = open_console(service)
    step(terminal, "x", "Disable this VM?")
    before = time.monotonic()
    terminal.press("-")
    screen = step(terminal, "y", re.compile("it was ignored|web1 +disabled"))
    if time.monotonic() - before >= TYPING_PAUSE and "it was ignored" not in screen:
        pytest.skip("this machine was too slow to send two keys without a pause")
    assert "it was ignored" in screen
    assert not service.json("vm", "show", "web1")["disabled"]
    step(terminal, "y", re.compile("web1 +disabled"))


def test_a_y_long_after_a_stray_key_is_an_answer(service, web1):
    terminal = open_console(service)
    step(terminal, "x", "Disable this VM?")
    terminal.type("-y")
    terminal.wait_for("it was ignored")
    leave(terminal, "it was ignored", "-")
    time.sleep(TYPING_PAUSE + 0.1)
    step(terminal, "y", re.compile("web1 +disabled"))


def test_a_form_shows_every_choice_and_saves_only_what_was_changed(service, web1):
    terminal = open_console(service)
    assert "[key file] pasted key  password  new key" in step(terminal, "e", "Edit web1")
    service.ok("vm", "edit", "web1", "--policy", "reviewed")
    enter(terminal, "\t\t\t\tweb", "Saved.")
    vm = service.json("vm", "show", "web1")
    assert (vm["tags"], vm["policy"]) == (["web"], "reviewed")


def test_a_reason_outlasts_a_restart(shared, sshd):
    shared.add_vm("web1", sshd)
    terminal = open_console(shared.member("alice", "operator"))
    to_prompt(terminal)
    terminal.type("rm -f absent\x18the disk is full")
    terminal.wait_for("the disk is full")
    shared.stop()
    terminal.wait_for("The service stopped")
    enter(terminal, " again\r!", "the disk is full again!")
    shared.start()
    terminal.wait_gone("DISCONNECTED")
    step(terminal, "Enter", "held for approval")
    assert shared.json("approvals", "list")["justification"] == "the disk is full again!"


def test_a_narrowed_role_closes_screens_and_keeps_the_typed_target(shared, sshd):
    shared.add_vm("db1", sshd, "--tag", "db")
    shared.add_vm("web1", sshd, "--tag", "web")
    alice, bob = shared.member("alice", "operator"), shared.member("bob", "approver")
    alice.hold("db1", "rm -f absent")
    typing, deciding, reading = open_console(alice), open_console(bob), open_console(bob)
    to_prompt(typing)
    typing.type("uptime")
    typing.wait_for("db1 $ uptime")
    deciding.wait_for("waiting for you")
    step(deciding, "C-o", "seen all of it")
    step(deciding, "a", "[y/N]")
    reading.press("1")
    step(reading, "i", "Host key")
    shared.ok("role", "grant", "alice", "operator", "--tag=web")
    shared.ok("role", "grant", "bob", "approver", "--tag=web")
    typing.wait_for("$ @db1 uptime")
    deciding.wait_gone("rm -f absent")
    reading.wait_gone("Host key")


def test_chats_of_one_name_are_told_apart(shared, sshd):
    shared.add_vm("web1", sshd)
    agents = {name: shared.member(name, "operator").connect() for name in ("alice", "bob")}
    for agent in agents.values():
        agent.ok("chat.open", chat="triage")
        agent.ok("exec", targets="web1", command="true")
    terminal = open_console(shared)
    step(terminal, "C", re.compile("▸ .* bob "))
    agents["bob"].ok("exec", targets="web1", command="true")
    terminal.wait_for(re.compile("bob .* 2 +triage"))
    assert "triage (bob)" in step(terminal, "x", "Stop this chat?")


def test_a_question_about_a_run_names_it_and_says_what_is_cut(service, web1):
    service.exec("web1", "echo " + "word " * 60)
    terminal = open_console(service, "echo word")
    terminal.press("4")
    assert re.search(r"on web1: echo word .*\[and more\]",
                     unwrapped(step(terminal, "R", "Redact this run?")))
    leave(terminal, "Redact this run?")


def test_a_filter_that_is_not_understood_claims_no_matches(service, web1):
    terminal = open_console(service, "(Test)")
    terminal.type("4/status:nonsense")
    assert "found" not in terminal.wait_for("filter not applied")


def test_a_fleet_s_targets_and_pace_come_before_a_long_reason(service, sshd):
    for name in "web1", "web2":
        service.add_vm(name, sshd)
    service.hold("@all", f"touch {sshd.dir}/m", "--parallel", 1, "--stop-on-failure",
                 "--why", "very " * 390)
    terminal = open_console(service, "1 waiting")
    screen = step(terminal, "C-o", "1 at a time, stops on the first failure")
    assert "2 VMs: web1" in screen
