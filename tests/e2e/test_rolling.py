"""A change that goes through a fleet in batches, under one approval."""

from console_driver import open_console, step, to_prompt, unwrapped
from support import wait_until

VMS = ["web1", "web2", "web3"]


def add_fleet(service, sshd, *flags):
    for name in VMS:
        service.add_vm(name, sshd, "--tag=web", *flags)


def runs_of(service, request, kind):
    runs = service.objects("runs", "list", "--approval", request, "--kind", kind)
    return sorted((run for run in runs if run["approved_by"]), key=lambda run: run["id"])


def test_a_check_follows_each_batch_and_stops_the_rest(service, sshd):
    add_fleet(service, sshd)
    log, healthy = sshd.dir / "log", sshd.dir / "healthy"
    check = f"echo check >>{log}; TOKEN=hunter2hunter2 cat {healthy}"
    client = service.spawn("exec", "@web", "--wait", "--parallel=2", "--pause=1", "--check", check,
                           "--", f"echo change >>{log}")
    [request] = wait_until(lambda: service.objects("approvals", "list"), "the request")
    assert (request["parallel"], request["pause_seconds"]) == (2, 1)
    assert "TOKEN=[masked]" in request["check_command"]
    shown = service.ok("approvals", "show", request["id"]).out
    assert check in shown and "batches of 2, each followed by a pause of 1s and the check" in shown

    service.approve(request["id"])
    result = service.finish(client, code=125)
    assert log.read_text().split() == ["change", "change", "check", "check"]
    assert "--- check on web1: failed (exit 1)" in result.out
    assert "Not started, because the check failed on web" in result.err
    assert f"sandboxvm approvals retry {request['id']}" in result.err
    changes, checks = (runs_of(service, request["id"], kind) for kind in ("command", "check"))
    assert [run["never_started"] for run in changes] == [False, False, True]
    assert sorted(run["vm"] for run in checks) == VMS[:2]

    healthy.touch()
    client = service.spawn("approvals", "retry", request["id"], "--wait")
    [again] = wait_until(lambda: service.objects("approvals", "list"), "the second request")
    assert again["targets"] == ["web3"]
    service.approve(again["id"])
    assert "The check passed on 1 VM." in service.finish(client, code=0).err
    assert log.read_text().split()[4:] == ["change", "check"]

    # The check is judged like any command, and before anything runs.
    held = service.hold("@web", "uptime", "--check", f"rm {healthy}")
    assert service.request(held)["verdict"] == "destructive"
    assert "uptime  check: rm " in service.ok("approvals", "list").out
    preview = service.objects("approvals", "preview", held)[0]
    assert not preview["complete"] and "has a check" in preview["gaps"][0]
    refused = service.objects("exec", "@web", "--check", "sudo id", "--", "uptime", code=77)
    assert {run["reason"] for run in refused} == {"sudo_not_allowed"}
    assert healthy.exists()

    # After the last batch only the check can tell of a failure.
    change, failed = service.objects("exec", "web1", "--check", "false", "--", "true", code=1)
    assert (change["status"], failed["kind"], failed["exit_code"]) == ("succeeded", "check", 1)
    runs = service.objects("exec", "@web", "--check", "true", "--", "false", code=125)
    assert [run["never_started"] for run in runs] == [False, True, True]


def test_the_guard_and_the_approver_both_see_a_checks_script(service, sshd):
    add_fleet(service, sshd)
    script, made = sshd.dir / "health.sh", sshd.dir / "made"
    script.write_text(f"echo healthy >{made}\n")
    check = f"sh {script}"
    runs = service.objects("exec", "web1,web2", "--check", check, "--", "uptime", code=None)
    [stopped] = [run for run in runs if run["kind"] == "check"]
    assert (stopped["stopped"]["target"], stopped["approval"]) == (str(made), None)
    assert runs[-1]["never_started"]

    # What is approved is the script as it was shown.
    request = service.hold("web1,web2", f"echo : >>{script}", "--check", check)
    assert "echo healthy" in service.ok("approvals", "show", request).out
    assert [run["never_started"] for run in service.approve(request)] == [False, True]
    assert not made.exists()

    # A stop by the guard holds all the VMs that were still to come.
    runs = service.objects("exec", "@web", "--check", "true", "--", check, code=75)
    [request] = {run["approval"] for run in runs}
    assert [run["status"] for run in service.approve(request)] == ["succeeded"] * 3
    assert made.exists()


def test_a_change_is_paused_resumed_and_outlives_a_restart(lab, shared, sshd):
    add_fleet(shared, sshd)
    ann, bob = shared.member("ann", "operator"), shared.member("bob", "approver")
    cat = shared.member("cat", "operator")
    shared.ok("settings", "set", "sandbox_max_sessions", 1)
    latch, log = lab.latch(), sshd.dir / "log"
    request = ann.hold("@web", f"{latch.command}; echo change >>{log}", "--check", "true")
    assert ann.json("runs", "pause", request, code=None)["reason"] == "not_pending"
    bob.ok("approvals", "approve", request, "--yes")
    first, second, third = bob.request(request)["runs"]

    latch.wait()
    assert cat.json("runs", "pause", first, code=77)["reason"] == "permission_denied"
    progress = bob.json("approvals", "pause", request)
    assert (progress["state"], progress["left"], progress["batches"]) == ("paused", 2, 3)
    latch.release()
    wait_until(lambda: [run for run in runs_of(shared, request, "check") if run["finished_at"]],
               "the first check")
    cat.exec("web1", "uptime", code=0)
    assert ann.json("runs", "show", second)["status"] == "queued"
    assert f"Paused by {bob.user}" in ann.ok("approvals", "show", request).out

    ann.ok("runs", "resume", first)
    latch.wait()
    ann.ok("runs", "pause", second)
    latch.release()
    ann.wait_run(second)
    actions = [(entry["action"], entry["user"]) for entry in shared.objects("audit", "list")]
    assert {("run.pause", bob.user.name), ("run.resume", ann.user.name)} <= set(actions)

    shared.restart()
    assert ann.wait_run(third)["never_started"]
    assert ann.request(request)["retry_targets"] == ["web3"]
    assert log.read_text().split() == ["change", "change"]


def test_two_approvers_and_a_repeat_cover_the_check_that_was_shown(shared, sshd):
    add_fleet(shared, sshd, "--approvers=2")
    ann = shared.member("ann", "operator")
    bob, cat = (shared.member(name, "approver") for name in ("bob", "cat"))
    log, healthy = sshd.dir / "log", sshd.dir / "healthy"
    change, check = f"echo change >>{log}", f"echo check >>{log}; cat {healthy}"
    request = ann.hold("@web", change, "--check", check)
    bob.ok("approvals", "approve", request, "--yes", "--for=1h")
    assert ann.request(request)["state"] == "pending"
    cat.ok("approvals", "approve", request, "--yes", "--for=1h")
    assert ann.wait_run(ann.request(request)["runs"][-1])["never_started"]

    runs = ann.objects("exec", "@web", "--check", check, "--", change, code=125)
    assert [(run["kind"], run["repeat"], run["never_started"]) for run in runs] == [
        ("command", True, False), ("check", True, False), *[("command", True, True)] * 2]
    for flags in [], ["--check", "true"], ["--check", check, "--parallel=2"]:
        assert ann.hold("@web", change, *flags) != request
    assert log.read_text().split() == ["change", "check"] * 2


def test_a_waiting_change_can_be_called_off_and_does_not_wait_for_ever(service, sshd):
    add_fleet(service, sshd)

    def start():
        first = service.submit("@web", "uptime", pause=3600)
        service.wait_run(first)
        return first

    first = start()
    assert service.json("runs", "show", first)["rollout"]["state"] == "waiting"
    assert service.json("runs", "cancel", first)["id"] == first + 1
    assert [service.wait_run(first + n)["reason"] for n in (1, 2)] == ["cancelled"] * 2

    service.ok("settings", "set", "approval_ttl_seconds", 1)
    first = start()
    service.ok("runs", "pause", first)
    assert "nobody resumed it" in service.wait_run(first + 2)["message"]
    service.ok("settings", "unset", "approval_ttl_seconds")

    console = open_console(service)
    to_prompt(console)
    console.type("@web uptime")
    step(console, "C-x", "Batch size")
    console.press(*["Tab"] * 5)
    console.type("30m\r")
    console.wait_for(lambda screen: "Batch 1 of 3 has ended" in unwrapped(screen))
    step(console, "C-s", "Paused by")
    console.press("C-s")
    console.wait_gone("Paused by")
    assert "2 never started" in unwrapped(step(console, "C-c", "3 of 3 done"))
