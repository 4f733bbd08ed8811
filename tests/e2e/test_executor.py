"""Limits, the queue, cancelling and the kill switch."""

import signal

import pytest

from support import wait_until


def status_of(cli, run):
    return cli.json("runs", "show", run, code=None)["status"]


def occupy(lab, cli, vm="web1"):
    """Fills one session until the latch is released."""
    latch = lab.latch()
    run = cli.submit(vm, latch.command)
    latch.wait()
    return run, latch


def test_stored_output_is_capped_but_the_caller_gets_all(service, web1):
    command = "head -c 300000 /dev/zero; head -c 9000 /dev/zero >&2"
    result = service.ok("exec", "web1", "--", command)
    assert (result.stdout, result.stderr.count(0)) == (bytes(300000), 9000)
    run = service.json("runs", "show", service.json("runs", "list", "--limit", 1)["id"])
    assert 199900 < len(run["stdout"]) <= 200000 and 7900 < len(run["stderr"]) <= 8000
    assert (run["stdout_bytes"], run["stderr_bytes"]) == (300000, 9000)
    assert run["stdout_truncated"] and run["stderr_truncated"]
    exact = service.exec("web1", "head -c 200000 /dev/zero", code=0)
    assert not exact["stdout_truncated"]


def test_a_command_may_be_64_kib_and_no_more(service, web1):
    longest = "echo " + "x" * (65536 - 5)
    assert service.exec("web1", longest, code=0)["stdout_bytes"] == 65536 - 4
    assert service.exec("web1", longest + "x")["reason"] == "too_large"


def test_more_time_is_held_on_a_strict_vm_up_to_the_maximum(service, web1):
    assert service.exec("web1", "true", code=0)["timeout_seconds"] == 60
    service.exec("web1", "true", "--timeout", 600, code=0)
    service.hold("web1", "frob", "--timeout", 61)
    [approved] = service.approve(service.hold("web1", "true", "--timeout", 601))
    assert approved["timeout_seconds"] == 601
    refused = service.exec("web1", "true", "--timeout", 601, "--read-only", code=77)
    assert refused["approval"] is None
    service.ok("vm", "edit", "web1", "--strict", "off")
    service.exec("web1", "true", "--timeout", 3600, code=0)
    assert "3600" in service.exec("web1", "true", "--timeout", 3601, code=125)["message"]


def test_the_time_limit_counts_from_the_start_not_the_queue(lab, service, web1):
    service.ok("settings", "set", "sandbox_max_sessions", 1)
    runs = [service.submit("web1", lab.latch().command, timeout=1) for _ in range(2)]
    for run in map(service.wait_run, runs):
        assert (run["status"], run["exit_code"]) == ("timeout", None)
        assert run["duration_ms"] >= 900


def test_four_run_at_once_and_the_rest_queue(lab, service, web1):
    latches = [occupy(lab, service)[1] for _ in range(4)]
    fifth, sixth = lab.latch(), lab.latch()
    waiting = [service.submit("web1", latch.command) for latch in (fifth, sixth)]
    status = service.json("status")
    assert (status["sessions_running"], status["queued"]) == (4, 2)
    latches[0].release()
    fifth.wait()
    assert status_of(service, waiting[1]) == "queued"
    service.ok("settings", "set", "sandbox_max_sessions", 5)
    sixth.wait()


def test_a_fleet_run_delays_another_user_only_until_the_next_free_slot(lab, shared, sshd):
    alice, bob = shared.member("alice", "operator"), shared.member("bob", "operator")
    for number in range(4):
        shared.add_vm(f"web{number}", sshd)
    shared.ok("settings", "set", "sandbox_max_sessions", 1)
    latch = lab.latch()
    alice.submit("@all", latch.command)
    latch.wait()
    run = bob.submit("web0", "uname")
    latch.release()
    assert bob.wait_run(run)["status"] == "succeeded"
    assert len(shared.objects("runs", "list", "--user", "alice", "--status", "succeeded")) == 1


def test_a_stalled_reader_does_not_delay_another_user(shared, sshd):
    alice, bob = shared.member("alice", "operator"), shared.member("bob", "operator")
    shared.add_vm("web1", sshd)
    stalled = alice.connect()
    stalled.send("subscribe")
    stalled.send("exec", targets="web1", command="yes", stream=True)
    wait_until(lambda: shared.json("status")["sessions_running"] == 1)
    assert bob.exec("web1", "uname", code=0)["stdout"] == "Linux\n"


def test_each_user_has_limits_of_their_own(lab, sshd):
    shared = lab.service(shared=True, config="""
        sandbox_max_sessions = 1;
        max_queued_runs_per_user = 2;
        max_pending_requests_per_user = 2;
        max_connections_per_user = 4;""")
    alice, bob = shared.member("alice", "operator"), shared.member("bob", "operator")
    shared.add_vm("web1", sshd)
    occupy(lab, alice)
    for number in range(2):
        alice.submit("web1", "uname")
        alice.hold("web1", f"rm {sshd.dir}/{number}")
    for command in "uname", f"rm {sshd.dir}/2":
        refusal = alice.exec("web1", command)
        assert refusal["reason"] == "busy" and "_per_user" in refusal["message"]
    for _ in range(4):
        alice.connect().ok("status")
    assert alice.json("status", code=1)["reason"] == "busy"
    assert status_of(bob, bob.submit("web1", "uname")) == "queued"
    bob.hold("web1", f"rm {sshd.dir}/2")


def test_cancel_ends_a_running_command_and_keeps_its_output(lab, service, web1):
    run, latch = occupy(lab, service)
    latch.say("so far")
    wait_until(lambda: service.json("runs", "show", run)["stdout"] == "so far")
    service.ok("runs", "cancel", run)
    ended = service.wait_run(run)
    assert (ended["status"], ended["reason"], ended["exit_code"]) == ("failed", "cancelled", None)
    assert (ended["stdout"], ended["may_be_running"]) == ("so far", False)
    latch.wait_abandoned()


def test_a_cancelled_run_leaves_the_queue(lab, service, web1):
    service.ok("settings", "set", "sandbox_max_sessions", 1)
    first, second = occupy(lab, service)[1], lab.latch()
    run = service.submit("web1", second.command)
    service.ok("runs", "cancel", run)
    first.release()
    service.exec("web1", "true", code=0)
    assert (service.wait_run(run)["reason"], second.reached()) == ("cancelled", False)


@pytest.mark.parametrize("stop, reason", [
    ("runs cancel {run}", "cancelled"),
    ("settings set sandbox_tools_enabled false", "tools_disabled"),
    ("vm disable web1", "vm_disabled"),
])
def test_a_run_that_is_stopped_while_it_connects_never_starts(lab, service, sshd, stop, reason):
    proxy = lab.proxy(sshd)
    service.add_vm("web1", proxy, "--strict", "off")
    service.restart()
    proxy.freeze()
    before = proxy.accepted
    run = service.submit("web1", f"touch {sshd.dir}/m")
    wait_until(lambda: proxy.accepted > before)
    service.ok(*stop.format(run=run).split())
    ended = service.wait_run(run)
    assert (ended["reason"], ended["may_be_running"]) == (reason, False)
    proxy.thaw()
    wait_until(lambda: not sshd.processes())
    assert not (sshd.dir / "m").exists()


def test_interrupting_the_client_cancels_but_losing_it_does_not(lab, service, web1):
    interrupted, lost = lab.latch(), lab.latch()
    for latch, number in (interrupted, signal.SIGINT), (lost, signal.SIGKILL):
        client = service.spawn("exec", "web1", "--", latch.command)
        latch.wait()
        client.send_signal(number)
        service.finish(client)
    interrupted.wait_abandoned()
    run = service.json("runs", "list", "--limit", 1)["id"]
    lost.say("still here")
    follower = service.spawn("runs", "follow", run)
    lost.release()
    assert service.finish(follower, code=0).out == "still here"


def test_the_kill_switch_stops_everything_until_it_is_reset(lab, service, web1):
    service.ok("settings", "set", "sandbox_max_sessions", 1)
    request = service.hold("web1", f"touch {web1.dir}/m")
    running, latch = occupy(lab, service)
    queued = service.submit("web1", "uname")
    service.ok("settings", "set", "sandbox_tools_enabled", "false")
    for run in map(service.wait_run, (running, queued)):
        assert (run["reason"], run["exit_code"]) == ("tools_disabled", None)
    latch.wait_abandoned()
    wait_until(lambda: not web1.processes(), "the connections to close")
    service.restart()
    for arguments in ["read", "web1", "/etc/hostname"], ["vm", "test", "web1"]:
        assert service.json(*arguments, code=77)["reason"] == "tools_disabled"
    service.run("approvals", "approve", request, "--yes")
    service.ok("settings", "set", "sandbox_tools_enabled", "true")
    service.exec("web1", "true", code=0)
    assert not (web1.dir / "m").exists()
    entry = [each for each in service.objects("audit", "list")
             if each["target"] == "sandbox_tools_enabled"][-1]
    assert entry["user"] == service.user.name
    assert "true" in str(entry["old"]).lower() and "false" in str(entry["new"]).lower()


@pytest.mark.parametrize("change, reason", [
    ("vm disable web1", "vm_disabled"),
    ("vm rm web1", "vm_not_found"),
    ("vm unpin web1", "not_tested"),
    ("vm edit web1 --policy catalog", "catalog_only"),
    ("vm edit web1 --strict on", "vm_changed"),
    ("role revoke alice operator", "permission_denied"),
])
def test_the_gate_is_asked_again_when_a_queued_run_starts(lab, shared, sshd, change, reason):
    alice = shared.member("alice", "operator")
    shared.add_vm("web1", sshd, "--strict", "off")
    shared.add_vm("busy", sshd)
    shared.ok("settings", "set", "sandbox_max_sessions", 1)
    latch = occupy(lab, shared, "busy")[1]
    run = alice.submit("web1", f"touch {sshd.dir}/m")
    shared.ok(*change.split())
    latch.release()
    assert shared.wait_run(run)["reason"] == reason
    assert not (sshd.dir / "m").exists()


def test_stopping_the_service_ends_what_runs(lab, service, web1):
    run, latch = occupy(lab, service)
    service.restart()
    assert service.wait_run(run)["reason"] == "interrupted"
    latch.wait_abandoned()
