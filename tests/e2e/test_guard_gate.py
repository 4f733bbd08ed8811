"""Which lines the gate leaves to the guard, and how a stop becomes an ordinary request."""

import csv
import io
import json
import os
import re
import signal

import pytest
from console_driver import enter, open_console, step, to_prompt, unwrapped
from mcp_client import Agent
from support import Unavailable, wait_until
from support.system import PATH
from test_notify import pager

# Waits if the VM has a latch, and then deletes its old files, if it has any.
TIDY = ("python3 -c 'import glob, os; data = os.environ[\"DATA\"]; print(\"looking\", flush=True); "
        "[open(p).read() for p in glob.glob(data + \"/latch\")]; "
        "[os.remove(p) for p in glob.glob(data + \"/*.old\")]; print(\"done\")'")
READS = "python3 -c 'print(6 * 7)'"


def add_vm(service, name, old=None):
    """Returns the directory that TIDY looks at, which has the file `old`."""
    data = service.lab.directory("data")
    vm = service.add_vm(name, service.lab.sshd(env={"DATA": str(data)}))
    if not vm["guard"]:
        raise Unavailable(vm["guard_why"])
    if old:
        (data / old).touch()
    return data


def add_latch(lab, data):
    latch = lab.latch()
    (data / "latch").symlink_to(latch.command.split()[1])
    return latch


def ids(service, *filters):
    return {run["id"] for run in service.objects("runs", "list", *filters)}


def pending(service):
    return service.objects("approvals", "list")


def wait_stopped(service, vm):
    """Returns the VM's run, once it is stopped and waits for the rest of its fleet."""
    def look():
        return [run for run in service.objects("runs", "list", "--status", "running", "--vm", vm)
                if run["stopped"]]

    return wait_until(look, f"the guard to stop the run on {vm}")[0]


def test_code_that_only_reads_runs_at_once_and_is_no_change(service):
    add_vm(service, "web1")
    plain = service.run("exec", "web1", "--", f"{READS}; python3 -c 'exit(\"no\")'", code=1)
    assert (plain.out, plain.err) == ("42\n", "no\n")
    run = service.exec("web1", READS, code=0)
    assert (run["verdict"], run["destructive"], run["guarded"], run["stopped"], run["approval"]) \
        == ("destructive", False, True, None, None)
    proven = service.exec("web1", "uname", code=0)
    assert (proven["guarded"], proven["stopped"]) == (False, None)
    writer = service.exec("web1", "rm /nonexistent/x", code=75)
    assert not writer["guarded"] and writer["never_started"]

    assert ids(service, "--verdict", "destructive") == {writer["id"]}
    assert ids(service, "--guarded") == {run["id"], run["id"] - 1}
    assert ids(service, "--guarded", "--verdict", "destructive") == ids(service, "--guarded")
    timeline = service.connect().ok("runs.timeline", verdict="destructive", buckets=1)
    assert timeline["buckets"][0]["runs"] == 1
    rows = csv.DictReader(io.StringIO(service.ok("runs", "export", "--format", "csv").out))
    assert {int(row["id"]) for row in rows if row["guarded"] == "true"} == ids(service, "--guarded")
    assert service.ok("runs", "list").out.count(", guarded") == 2
    assert re.search(r"Guarded +yes", service.ok("runs", "show", run["id"]).out)


def test_only_a_strict_vm_under_policy_open_tries_a_line(lab, service):
    add_vm(service, "web1")

    def answer(line=READS):
        said = service.json("classify", "--vm", "web1", "--", line)
        return said["action"], said["guarded"]

    def held(*flags, **options):
        run = service.exec("web1", READS, *flags, code=75, **options)
        assert run["never_started"] and not run["guarded"] and run["stdout"] == ""
        return run

    assert [each["guarded"] for each in lab.cli().objects(
        "classify", "--lines", stdin=f"{READS}\nfrobnicate\nuname\nrm x\nsudo frobnicate\n")] == \
        [True, True, False, False, False]
    assert "guarded" in lab.cli().ok("classify", "--", READS).out
    assert (answer(), answer("uname")) == (("run", True), ("run", False))
    assert answer("ssh db1 frobnicate") == ("hold", False)
    assert service.exec("web1", READS, "--read-only", code=77)["reason"] == "read_only"
    assert service.exec("web1", f"sudo {READS}", code=77)["reason"] == "sudo_not_allowed"
    held("--stdin", stdin="x")
    assert re.search("python3.*more than the usual", held("--timeout", "10m")["message"])
    asked = held("--ask")
    assert "without the guard" in service.request(asked["approval"])["why"]
    [approved] = service.approve(asked["approval"])
    assert (approved["stdout"], approved["guarded"], approved["destructive"]) == \
        ("42\n", False, True)
    assert service.exec("web1", "uname", "--ask", code=0)["approval"] is None
    urgent = service.exec("web1", READS, "--break-glass", "--why", "outage", code=0)
    assert not urgent["guarded"] and service.request(urgent["approval"])["needs_review"]

    service.ok("vm", "edit", "web1", "--policy", "reviewed")
    assert answer() == ("hold", False) and "reviewed" in held()["message"]
    service.ok("vm", "edit", "web1", "--policy", "open", "--strict", "off")
    assert answer() == ("run", False)
    assert not service.exec("web1", READS, code=0)["guarded"]


def test_a_stop_is_an_ordinary_request(lab):
    notify, out = pager(lab, "cat > part; mv part request")
    log = lab.directory() / "events"
    service = lab.service(config=f'{notify}event_log = "{log}";\n')
    old = add_vm(service, "web1", "a.old") / "a.old"
    cause = f"it tried to delete {old}"

    run = service.exec("web1", TIDY, code=75)
    assert (run["status"], run["reason"], run["exit_code"], run["stdout"], run["guarded"]) == \
        ("blocked", "needs_approval", None, "looking\n", True)
    assert run["stopped"] == {"action": "delete", "target": str(old)}
    assert cause in run["message"] and not run["never_started"] and old.exists()
    request = run["approval"]
    assert service.request(request)["why"] == cause
    wait_until((out / "request").exists, "the notification")
    assert json.loads((out / "request").read_text())["id"] == request
    wait_until(lambda: '"stopped":{"action":"delete"' in log.read_text(), "the event")
    assert cause in service.ok("runs", "show", run["id"]).out

    service.ok("approvals", "justify", request, "the disk is full")
    assert "already" in service.run("approvals", "justify", request, "other", code=2).err
    waiting = service.spawn("exec", "--wait", "web1", "--", TIDY)
    wait_until(lambda: len(ids(service, "--approval", request)) == 2, "the same request")
    [approved] = service.approve(request)
    result = service.finish(waiting, code=0)
    assert result.out == "looking\nlooking\ndone\n" and not old.exists()
    assert f"Held for approval as {request}: {cause}" in result.err and "starts again" in result.err
    assert (approved["guarded"], approved["stopped"], approved["justification"]) == \
        (False, None, "the disk is full")

    service.ok("runs", "redact", approved["id"])
    erased = service.json("runs", "show", run["id"])
    assert (erased["stopped"]["target"], erased["stdout"]) == ("[redacted]", "")
    assert str(old) not in service.ok("runs", "export").out + service.ok("approvals", "export").out
    service.ok("audit", "verify")


def test_a_line_is_held_with_the_cause_where_the_guard_cannot_hold(lab, service):
    programs = lab.directory()
    if not service.add_vm("web1", lab.sshd(env={"PATH": f"{programs}:{PATH}"}))["guard"]:
        raise Unavailable("the guard doesn't hold on this machine")
    (programs / "sha256sum").write_text("#!/bin/sh\n")
    (programs / "sha256sum").chmod(0o755)
    service.restart()
    tried = service.exec("web1", READS, code=75)
    assert (tried["reason"], tried["guarded"], tried["stopped"], tried["stdout"]) == \
        ("needs_approval", False, None, "")
    assert "web1 has no guard" in tried["message"] and tried["started_at"]

    cause = service.json("vm", "show", "web1")["guard_why"].rstrip(".")
    known = service.exec("web1", READS, code=75)
    assert cause in known["message"] and known["never_started"] and not known["started_at"]
    assert known["approval"] == tried["approval"]
    assert service.json("classify", "--vm", "web1", "--", READS)["guarded"] is False
    assert service.approve(known["approval"])[0]["stdout"] == "42\n"


def test_a_target_is_masked_and_stays_on_one_line(service):
    add_vm(service, "web1", "password=hunter2-hunter2 \nApproved.\x1b[2J.old")
    result = service.run("exec", "web1", "--", TIDY, code=75)
    assert "\\nApproved.\\x1b[2J.old" in result.err
    stored = service.ok("runs", "export").out + service.ok("approvals", "export").out
    assert "hunter2" not in stored + result.err and "password=[masked]" in result.err

    data = add_vm(service, "web2", os.fsdecode(b"\xff.old"))
    assert service.exec("web2", TIDY, code=75)["stopped"]["target"] == f"{data}/\ufffd.old"


def test_a_stop_keeps_the_rules_of_requests(lab):
    shared = lab.service(shared=True, config="max_pending_requests_per_user = 1;\n")
    old = add_vm(shared, "web1", "a.old") / "a.old"
    alice, bob = shared.member("alice", "operator"), shared.member("bob", "operator", "approver")
    assert shared.exec("web1", READS, code=0)["guarded"]
    roots = shared.exec("web1", TIDY, code=77)
    assert (roots["reason"], roots["approval"]) == ("permission_denied", None) and roots["stopped"]

    first = alice.hold("web1", TIDY)
    over = alice.exec("web1", f"{TIDY} again")
    assert (over["status"], over["reason"], over["approval"]) == ("blocked", "busy", None)
    assert str(old) in over["message"]
    assert bob.json("approvals", "justify", first, "mine", code=77)["reason"] == "permission_denied"
    bob.ok("approvals", "deny", first)
    assert "nothing was changed" in alice.objects("runs", "list", "--approval", first)[0]["message"]

    waiting = alice.spawn("exec", "--wait", "web1", "--", TIDY)
    assert waiting.stdout.readline() == b"looking\n" and b"Held" in waiting.stderr.readline()
    waiting.send_signal(signal.SIGINT)
    alice.finish(waiting, code=130)
    assert pending(shared) == []

    shared.ok("settings", "set", "approval_ttl_seconds", 1)
    expired = alice.exec("web1", TIDY, "--wait")
    assert expired["reason"] == "expired" and "nothing was changed" in expired["message"]
    [again] = alice.objects("approvals", "retry", expired["approval"], code=75)
    assert again["never_started"] and str(old) in again["message"] and old.exists()


def test_a_fleet_s_stops_share_one_request(lab, service):
    a, b, c = add_vm(service, "a", "a.old"), add_vm(service, "b"), add_vm(service, "c", "c.old")
    result = service.run("exec", "a,b,c", "--parallel", 2, "--", TIDY, code=75)
    assert "--- b: succeeded, guarded" in result.out
    assert "1 succeeded, 2 held. 3 ran under the guard, which stopped 2." in result.err
    [request] = pending(service)
    assert request["targets"] == ["a", "c"]
    assert request["why"] == f"on a, it tried to delete {a}/a.old"
    assert f"it tried to delete {c}/c.old" in result.err
    service.ok("approvals", "withdraw", request["id"])

    in_turn = service.objects("exec", "b,a,c", "--parallel", 1, "--stop-on-failure", "--", TIDY,
                              code=75)
    assert [(run["vm"], run["status"], run["never_started"]) for run in in_turn] == \
        [("b", "succeeded", False), ("a", "blocked", False), ("c", "blocked", True)]
    [request] = pending(service)
    assert (request["targets"], request["stop_on_failure"]) == (["a", "c"], True)
    service.ok("approvals", "withdraw", request["id"])

    latch = add_latch(lab, b)
    waiting = service.spawn("exec", "--json", "--wait", "--parallel", 3, "a,b,c", "--", TIDY)
    wait_stopped(service, "a")
    wait_stopped(service, "c")
    assert pending(service) == []
    latch.release()
    [request] = wait_until(lambda: pending(service), "the request")
    service.approve(request["id"])
    runs = service.finish(waiting, code=0).objects
    assert sorted((run["vm"], run["guarded"]) for run in runs) == \
        [("a", False), ("b", True), ("c", False)]
    assert not [*a.iterdir(), *c.iterdir()]


def test_a_slow_vm_does_not_keep_the_others_from_their_request(lab, service):
    a, slow = add_vm(service, "a", "a.old"), add_vm(service, "slow", "s.old")
    latch = add_latch(lab, slow)
    service.ok("settings", "set", "sandbox_command_timeout_seconds", 120)
    waiting = service.spawn("exec", "--wait", "a,slow", "--", TIDY)
    [first] = wait_until(lambda: pending(service), "the request")
    assert first["targets"] == ["a"]
    latch.release()
    [second] = wait_until(lambda: [each for each in pending(service) if each["id"] != first["id"]],
                          "the slow VM's request")
    assert second["targets"] == ["slow"]
    service.ok("approvals", "deny", second["id"])
    service.approve(first["id"])
    result = service.finish(waiting, code=77)
    for request in first, second:
        assert f"Held for approval as {request['id']}, on 1 of 2 VMs" in result.err
    assert "--- a: succeeded\n  looking\n  done" in result.out
    assert "--- slow: blocked" in result.out
    assert not (a / "a.old").exists() and (slow / "s.old").exists()


def test_a_vm_without_a_guard_does_not_keep_the_others_from_their_try(lab, service):
    add_vm(service, "a", "a.old"), add_vm(service, "b")
    programs = lab.directory()
    (programs / "sha256sum").write_text("#!/bin/sh\n")
    (programs / "sha256sum").chmod(0o755)
    assert not service.add_vm("bare", lab.sshd(env={"PATH": f"{programs}:{PATH}"}))["guard"]

    def outcomes(*flags):
        runs = service.objects("exec", "bare,a,b", "--parallel", 3, *flags, "--", TIDY, code=75)
        [request] = pending(service)
        service.ok("approvals", "withdraw", request["id"])
        return request["targets"], {run["vm"] for run in runs if run["started_at"]}

    assert outcomes() == (["bare", "a"], {"a", "b"})
    # These go in turn, or have a run that could change something.
    assert outcomes("--stop-on-failure") == (["bare", "a", "b"], set())
    service.ok("vm", "edit", "b", "--strict", "off")
    assert outcomes() == (["bare", "a", "b"], set())


def test_a_reason_can_be_added_only_before_anyone_has_approved(lab):
    shared = lab.service(shared=True)
    add_vm(shared, "web1", "a.old")
    shared.ok("vm", "edit", "web1", "--approvers", 2)
    alice, bob = shared.member("alice", "operator"), shared.member("bob", "approver")
    request = alice.hold("web1", TIDY)
    for reason in "the disk is full", "another":
        assert alice.exec("web1", TIDY, "--why", reason, code=75)["approval"] == request
        assert shared.request(request)["justification"] == "the disk is full"
    [entry] = shared.objects("audit", "list", "--action", "approval.justify")
    assert (entry["user"], entry["target"]) == (shared.request(request)["requested_by"], request)

    request = alice.hold("web1", f"{TIDY} again")
    bob.ok("approvals", "approve", "--yes", request)
    assert "as it is" in alice.run("approvals", "justify", request, "late", code=2).err
    alice.exec("web1", f"{TIDY} again", "--why", "late", code=75)
    assert shared.request(request)["justification"] is None


def test_what_happens_to_a_stopped_run_while_its_fleet_goes_on(lab, service):
    stopped = [add_vm(service, name, "x.old") for name in "abc"]
    slow = add_vm(service, "slow")
    latch = add_latch(lab, slow)
    fleet = service.spawn("exec", "--json", "--parallel", 4, "a,b,c,slow", "--", TIDY)
    a, _, _ = (wait_stopped(service, name) for name in "abc")
    service.ok("runs", "cancel", a["id"])
    service.ok("vm", "edit", "b", "--approvers", 2)
    latch.release()
    assert {run["vm"]: run["reason"] for run in service.finish(fleet).objects} == \
        {"a": "cancelled", "b": "vm_changed", "c": "needs_approval", "slow": None}
    assert [request["targets"] for request in pending(service)] == [["c"]]

    service.spawn("exec", "--parallel", 2, "a,slow", "--", TIDY)
    waiting = wait_stopped(service, "a")
    latch.wait()
    service.kill()
    service.start()
    latch.close()
    after = service.json("runs", "show", waiting["id"])
    assert (after["reason"], after["may_be_running"], after["stdout"], after["stopped"]) == \
        ("interrupted", False, "looking\n", waiting["stopped"])
    assert len(pending(service)) == 1 and all((data / "x.old").exists() for data in stopped)
    service.ok("audit", "verify")


def test_a_queued_run_is_judged_again_at_its_start(lab, service):
    old = add_vm(service, "web1", "a.old") / "a.old"
    service.ok("settings", "set", "sandbox_max_sessions", 1)
    service.ok("vm", "edit", "web1", "--strict", "off")
    latch = lab.latch()
    service.submit("web1", latch.command)
    latch.wait()
    queued = service.submit("web1", TIDY)
    service.ok("vm", "edit", "web1", "--strict", "on")
    latch.release()
    assert service.wait_run(queued)["stopped"] and old.exists()


def test_an_agent_is_told_of_the_guard(service):
    old = add_vm(service, "web1", "a.old") / "a.old"
    agent = Agent.launch(service)
    read = agent.exec(READS)
    assert (read["stdout"], read["guarded"], read["stopped"], read["next"]) == \
        ("42\n", True, None, None)
    assert "ask" in agent.exec("python3 -c 'exit(\"no\")'")["next"]
    asked = agent.exec(READS, error=True, ask=True)
    assert (asked["reason"], asked["guarded"], asked["stdout"]) == ("needs_approval", False, "")

    held = agent.exec(TIDY, error=True, justification="tidy up")
    assert (held["reason"], held["stdout"]) == ("needs_approval", "looking\n")
    assert held["stopped"] == {"action": "delete", "target": str(old)}
    assert "guard stopped it" in held["next"] and held["approval"] in held["next"]
    assert service.request(held["approval"])["justification"] == "tidy up"
    service.approve(held["approval"])
    done = agent.call("vm_wait", run_id=held["id"])
    assert (done["stdout"], done["guarded"], done["stopped"]) == ("looking\ndone\n", False, None)


@pytest.mark.parametrize("size", [(80, 24), (160, 45)])
def test_the_console_shows_the_guard_and_takes_a_late_reason(service, size):
    old = add_vm(service, "web1", "a.old") / "a.old"
    (old.parent / "tidy.sh").write_text(f"echo looking\nrm {old}\n")
    terminal = open_console(service, size=size)
    to_prompt(terminal)
    terminal.paste(READS)
    terminal.wait_for("destructive, runs guarded")
    step(terminal, "Enter", re.compile(r"succeeded in \S+ · run \d+ · guarded"))
    terminal.wait_for("(guarded) python3")

    enter(terminal, f"sh {old.parent}/tidy.sh", "Reason:")
    screen = step(terminal, "Enter", "held for approval")
    assert f"it tried to delete {old}" in unwrapped(screen) and "looking" in screen
    step(terminal, "C-x", "An approver reads it")
    enter(terminal, "the disk is full", "has your reason")
    [request] = pending(service)
    assert request["justification"] == "the disk is full"
    service.approve(request["id"])
    terminal.wait_for(lambda screen: "starts again" in screen and "approved by" in screen)

    terminal.paste(READS)
    terminal.wait_for("runs guarded")
    step(terminal, "C-x", "Ask first")
    terminal.press("BTab", "Space")
    step(terminal, "Enter", "without the guard")

    terminal.press("M-4", "/")
    enter(terminal, "guarded:yes", "2 found")
    terminal.wait_for("(guarded) sh ")


def test_an_approver_is_asked_again_if_a_reason_comes_during_the_question(service):
    add_vm(service, "web1", "a.old")
    service.exec("web1", READS, code=0)
    request = service.hold("web1", TIDY)
    terminal = open_console(service, ready="1 waiting", size=(100, 40))
    step(terminal, "C-o", "You have seen all of it")
    terminal.wait_for("(guarded) python3 -c 'print(")
    step(terminal, "a", "[y/N]")
    shell = service.terminal("approvals", "approve", request)
    shell.wait_for("[y/N]")
    service.ok("approvals", "justify", request, "the disk is full")
    terminal.wait_for(lambda screen: "the disk is full" in screen and "[y/N]" not in screen)
    shell.press("y", "Enter")
    assert shell.wait_exit() != 0 and "news of the justification" in shell.screen(history=True)
    assert service.request(request)["state"] == "pending"
