"""What a person is told when the service crashes, stops or doesn't answer."""

import os
import re
import signal

import pytest
from console_driver import open_console
from support import wait_until


def advice(printed):
    """The arguments of each command that the message names, by its first two words."""
    commands = [found.split() for found in re.findall(r"`sandboxvm ([^`]+)`", printed)]
    return {" ".join(words[:2]): words for words in commands}


@pytest.mark.parametrize("held", [False, True])
def test_a_crash_under_a_fleet_points_to_all_its_runs(lab, service, sshd, held):
    for name in "abc":
        service.add_vm(name, sshd)
    latch = lab.latch()
    command = f"rm -f absent; {latch.command}" if held else latch.command
    process = service.spawn("exec", "a,b,c", "--parallel", 1, "--wait", "--", command)
    if held:
        request = wait_until(lambda: service.objects("approvals", "list"), "the request")[0]
        service.ok("approvals", "approve", request["id"], "--yes")
    latch.wait()
    service.kill()
    printed = service.finish(process).err
    assert "any of the 3 VMs" in printed and "runs show" not in printed

    service.start()
    listed = service.ok(*advice(printed)["runs list"]).out
    assert re.search(r" a .*failed \(interrupted, may be running\)", listed)
    assert listed.count("never started") == 2 and "probe" not in listed
    open_console(service, "may be running")


@pytest.mark.parametrize("ending", ["kill", "stop"])
def test_a_wait_that_was_cut_off_says_how_to_resume_or_withdraw(service, web1, ending):
    terminal = service.terminal("exec", "web1", "--wait", "--", "rm -f absent", size=(400, 24))
    terminal.wait_for("Waiting for the decision")
    getattr(service, ending)()
    commands = advice(terminal.wait_for(re.compile("approvals withdraw .*`")))
    service.start()
    service.ok(*commands["approvals withdraw"])
    assert "was withdrawn" in service.run(*commands["runs follow"]).err


def test_interrupted_is_no_status_but_the_error_says_how_to_find_it(service):
    assert "--status failed" in service.run("runs", "list", "--status", "interrupted", code=2).err


def test_status_says_that_a_suspended_service_does_not_answer(service):
    pid = service.pid
    os.kill(pid, signal.SIGSTOP)
    try:
        terminal = service.terminal("status")
        terminal.wait_for("has not answered yet")
    finally:
        os.kill(pid, signal.SIGCONT)
    terminal.wait_for("Sessions")
