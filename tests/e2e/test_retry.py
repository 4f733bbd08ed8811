"""Runs that a restart kept from starting say so, and one step asks again for just those."""

import re
import subprocess

import pytest
from console_driver import open_console, step
from support import program
from test_restore import back_up, put_back

COMMAND = "PASSWORD=hunter2-aaaa; echo $PASSWORD >>{marks}; {latch}"


def kept_texts(service):
    return len(service.sql("SELECT 1 FROM secrets WHERE owner LIKE 'approval:%'"))


@pytest.fixture
def rollout(lab, service, sshd):
    """An approved request that is running on a, while b and c wait."""
    for name in "abc":
        service.add_vm(name, sshd)
    latch, marks = lab.latch(), sshd.dir / "marks"
    command = COMMAND.format(marks=marks, latch=f"[ -e {marks}.done ] || {latch.command}")
    request = service.hold("a,b,c", command, "--parallel", 1, "--why", "rotate")
    service.ok("approvals", "approve", request, "--yes")
    latch.wait()
    (sshd.dir / "marks.done").touch()
    return request, marks


@pytest.mark.parametrize("ending", ["kill", "stop"])
def test_one_step_asks_again_for_the_vms_that_never_started(service, rollout, ending):
    request, marks = rollout
    assert "never started" in service.run("approvals", "retry", request, code=2).err
    getattr(service, ending)()
    service.start()
    started, *waiting = (service.wait_run(run) for run in service.request(request)["runs"])
    assert started["reason"] == "interrupted" and not started["never_started"]
    for run in waiting:
        assert run["never_started"] and run["message"].startswith("Never started")
        assert not run["started_at"] and not run["may_be_running"]
    listed = service.ok("runs", "list").out
    assert listed.count("never started") == 2
    assert re.findall(r"ran as (\d+)", listed) == [str(started["id"])]
    assert re.findall(r"see run (\d+)", listed) == [str(run["id"]) for run in reversed(waiting)]
    assert f"approvals retry {request}" in service.ok("runs", "show", waiting[0]["id"]).err
    assert "never started on 2 VMs" in service.ok("approvals", "show", request).err

    service.ok("settings", "set", "sandbox_tools_enabled", "false")
    service.run("approvals", "retry", request, code=77)
    service.ok("settings", "set", "sandbox_tools_enabled", "true")
    again = service.request(service.objects("approvals", "retry", request, code=75)[0]["approval"])
    assert (again["targets"], again["parallel"], again["justification"]) == \
        (["b", "c"], 1, "rotate")
    assert [run["status"] for run in service.approve(again["id"])] == ["succeeded"] * 2
    assert marks.read_text() == "hunter2-aaaa\n" * 3
    assert "retried already" in service.run("approvals", "retry", request, code=2).err
    assert "approvals retry" not in service.ok("runs", "show", waiting[0]["id"]).err
    assert kept_texts(service) == 0
    service.ok("audit", "verify")


@pytest.mark.parametrize("ending", ["cancel", "kill switch"])
def test_runs_that_were_called_off_while_queued_never_started(service, rollout, ending):
    request, _ = rollout
    ids = service.request(request)["runs"]
    if ending == "cancel":
        for run in reversed(ids):
            assert not service.request(request)["can_retry"]
            service.ok("runs", "cancel", run)
    else:
        service.ok("settings", "set", "sandbox_tools_enabled", "false")
    assert [service.wait_run(run)["never_started"] for run in ids] == [False, True, True]
    assert service.ok("runs", "list").out.count(", never started)") == 2
    assert service.request(request)["retry_targets"] == ["b", "c"]


def test_a_rollout_that_stopped_on_a_failure_can_go_on(service, sshd):
    for name in "ab":
        service.add_vm(name, sshd)
    flags = "--parallel", 1, "--stop-on-failure"
    result = service.run("exec", "a,b", *flags, "--", "false", code=None)
    assert "b: blocked (cancelled, never started)" in result.out
    assert "1 failed, 1 never started." in result.err and "approvals retry" not in result.err

    request = service.hold("a,b", "rm /nonexistent/file", *flags)
    service.approve(request)
    again = service.json("approvals", "retry", request, code=75)
    assert again["vm"] == "b" and kept_texts(service) == 1


def test_the_console_asks_again_for_them(service, rollout):
    service.restart()
    terminal = open_console(service, "(2 never started)")
    step(terminal, "4", "3 VMs, 2 never started, 1 ")
    screen = step(terminal, "r", "r asks again for just the VMs where it never started")
    assert re.search("Never started +on 2 of 3 VMs", screen)
    step(terminal, "r", "Asked again")
    assert service.json("approvals", "list")["targets"] == ["b", "c"]


def test_a_restored_backup_does_not_claim_that_a_run_never_started(service, rollout):
    request, _ = rollout
    backup = service.user.home / "backup.db"
    service.ok("backup", backup)
    service.stop()
    subprocess.run([program("sandboxvmd"), "--restore", backup], env=service.environment(),
                   capture_output=True, timeout=60, check=True)
    service.start()
    restored = service.request(request)
    last = service.wait_run(restored["runs"][-1])
    assert not last["never_started"] and "may have run since" in last["message"]
    assert not restored["can_retry"] and kept_texts(service) == 0


def test_a_restore_does_not_offer_a_retry_that_was_made_since(lab, service, rollout):
    request, _ = rollout
    service.restart()
    backup = back_up(lab, service)
    put_back(service, backup)
    service.run("approvals", "retry", request, code=75)
    put_back(service, backup)
    assert "retried already" in service.run("approvals", "retry", request, code=2).err
