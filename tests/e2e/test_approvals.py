"""Approvals: alone on a personal service, and between real Unix users on a shared one."""

import json
import signal
import types

import pytest

from support import wait_until


def gather(service, sshd, *flags):
    service.add_vm("web1", sshd, *flags)
    tally = sshd.dir / "tally"
    tally.touch()
    return types.SimpleNamespace(
        alice=service.member("alice", "operator", "approver"),
        bob=service.member("bob", "approver"), carol=service.member("carol", "approver"),
        command=f"echo ran >> {tally}", times_run=lambda: tally.read_text().count("ran"))


@pytest.fixture
def team(shared, sshd):
    return gather(shared, sshd)


def refusal(cli, request, verb="approve"):
    answer = cli.run("approvals", verb, request, "--json", *["--yes"] * (verb == "approve"))
    assert answer.code != 0, answer
    return answer.json["reason"]


def pending(service):
    return wait_until(lambda: service.objects("approvals", "list"), "a request")[0]["id"]


def test_a_second_person_approves(team):
    held = team.alice.exec("web1", team.command, "--why", "disk is full", code=75)
    request = team.bob.json("approvals", "list")
    assert request["id"] == held["approval"]
    assert (request["state"], request["required"]) == ("pending", 1)
    assert (request["command"], request["targets"]) == (team.command, ["web1"])
    assert (request["requested_by"], request["justification"]) == ("alice", "disk is full")
    assert team.bob.run("approvals", "approve", request["id"]).code != 0
    assert team.times_run() == 0
    team.bob.ok("approvals", "approve", request["id"], "--yes", "--note", "go on")
    request = team.alice.request(request["id"])
    [decision], [run] = request["decisions"], map(team.alice.wait_run, request["runs"])
    assert (request["state"], decision["user"], decision["note"]) == ("approved", "bob", "go on")
    assert (run["status"], run["user"], run["approved_by"]) == ("succeeded", "alice", ["bob"])
    assert (run["approval"], team.times_run()) == (request["id"], 1)
    assert team.alice.wait_run(held["id"])["status"] == "blocked"


def test_the_requester_is_refused_and_a_race_gives_one_run(shared, team):
    approvers = [cli.connect() for cli in (team.bob, team.carol) * 2]
    for round_number in range(1, 4):
        request = team.alice.hold("web1", team.command)
        assert refusal(team.alice, request) == "self_approval"
        entry = shared.json("audit", "list", "--limit", 1)
        assert (entry["user"], entry["target"]) == ("alice", request)
        calls = [approver.send("approvals.approve", id=request) for approver in approvers]
        reasons = [approver.wait(call).reason for approver, call in zip(approvers, calls)]
        assert sorted(reasons, key=str) == [None] + ["not_pending"] * 3
        [run] = shared.request(request)["runs"]
        shared.wait_run(run)
        assert team.times_run() == round_number


def test_a_vm_can_ask_for_two_approvers(shared, sshd):
    team = gather(shared, sshd, "--approvers", 2)
    request = team.alice.hold("web1", team.command)
    team.bob.ok("approvals", "approve", request, "--yes")
    refusal(team.bob, request)
    shared.restart()
    assert (shared.request(request)["state"], team.times_run()) == ("pending", 0)
    assert team.carol.approve(request)[0]["approved_by"] == ["bob", "carol"]
    request = team.alice.hold("web1", team.command)
    team.bob.ok("approvals", "approve", request, "--yes")
    team.carol.ok("approvals", "deny", request)
    assert (shared.request(request)["state"], team.times_run()) == ("denied", 1)


def test_the_approval_of_someone_since_revoked_does_not_count(shared, sshd):
    team = gather(shared, sshd, "--approvers", 2)
    request = team.alice.hold("web1", team.command)
    team.bob.ok("approvals", "approve", request, "--yes")
    shared.ok("role", "revoke", "bob", "approver")
    team.carol.run("approvals", "approve", request, "--yes")
    assert shared.request(request)["runs"] == []


def test_root_can_neither_ask_nor_approve_on_a_shared_service(shared, team):
    assert shared.exec("web1", team.command, code=77)["approval"] is None
    assert refusal(shared, team.alice.hold("web1", team.command)) == "permission_denied"
    assert team.times_run() == 0


def test_an_agent_never_approves_and_its_person_counts_as_the_requester(shared, team):
    agent = shared.member("bot", "agent").connect()
    agent.ok("chat.open", chat="c1", on_behalf_of="bob")
    [held] = agent.call("exec", targets="web1", command=team.command).results
    assert (held["trigger"], held["chat"], held["on_behalf_of"]) == ("chat", "c1", "bob")
    assert agent.call("approvals.approve", id=held["approval"]).reason == "permission_denied"
    assert refusal(team.bob, held["approval"]) == "self_approval"
    assert team.carol.approve(held["approval"])[0]["chat"] == "c1"


def test_self_approval_can_be_switched_off_on_a_personal_service(service, web1):
    request = service.hold("web1", f"touch {web1.dir}/m")
    service.ok("settings", "set", "allow_self_approval", "false")
    assert refusal(service, request) == "self_approval"
    service.ok("settings", "unset", "allow_self_approval")
    assert service.approve(request)[0]["approved_by"] == [service.user.name]


def test_an_expired_request_says_so_and_can_be_asked_again(service, web1):
    service.ok("settings", "set", "approval_ttl_seconds", 1)
    waited = service.exec("web1", f"touch {web1.dir}/m", "--wait", code=77)
    request = waited["approval"]
    assert (waited["reason"], service.request(request)["state"]) == ("expired", "expired")
    late = service.json("approvals", "approve", request, "--yes", code=None)
    assert late["reason"] == "expired" and "denied" not in late["message"].lower()
    assert "retry" in late["message"] and not (web1.dir / "m").exists()
    service.ok("settings", "unset", "approval_ttl_seconds")
    service.approve(service.json("approvals", "retry", request, code=75)["approval"])
    assert (web1.dir / "m").exists()


def test_only_the_requester_withdraws(shared, team):
    request = team.alice.hold("web1", team.command)
    assert refusal(shared.member("dave", "operator"), request, "withdraw") == "permission_denied"
    team.alice.ok("approvals", "withdraw", request)
    assert shared.request(request)["state"] == "withdrawn"
    assert (refusal(team.bob, request), team.times_run()) == ("not_pending", 0)


def test_waiting_behaves_as_the_approved_run(service, web1):
    client = service.spawn("exec", "--wait", "web1", "--", f"touch {web1.dir}/m; echo hi; exit 4")
    service.approve(pending(service))
    assert service.finish(client, code=4).out == "hi\n"


def test_waiting_reports_a_denial_with_its_note(service, web1):
    client = service.spawn("exec", "--wait", "web1", "--", f"touch {web1.dir}/m")
    service.ok("approvals", "deny", pending(service), "--note", "not during the freeze")
    assert "not during the freeze" in service.finish(client, code=77).err
    assert not (web1.dir / "m").exists()


def test_interrupting_the_wait_withdraws_the_request(service, web1):
    client = service.spawn("exec", "--wait", "web1", "--", f"touch {web1.dir}/m")
    request = pending(service)
    client.send_signal(signal.SIGINT)
    service.finish(client)
    wait_until(lambda: service.request(request)["state"] == "withdrawn")


def test_a_request_survives_a_crash_with_its_exact_text_and_input(service, web1):
    command = f"PASSWORD=hunter2hunter2; cat > {web1.dir}/m; echo $PASSWORD >> {web1.dir}/m"
    request = service.hold("web1", command, "--stdin", stdin="input\n")
    service.kill()
    service.start()
    assert service.request(request)["command"] == command
    assert "hunter2" not in service.approve(request)[0]["command"]
    assert (web1.dir / "m").read_text() == "input\nhunter2hunter2\n"


def test_the_approver_sees_all_of_a_long_command_before_answering(service, web1):
    filler = " ".join(f"w{number:03}" for number in range(112))
    request = service.hold("web1", f"echo {filler} '\r\x1b[2K\u200b'; rm {web1.dir}/f")
    terminal = service.terminal("approvals", "approve", request)
    terminal.wait_for("[y/N]")
    shown = "".join(terminal.screen().split())
    assert filler.replace(" ", "") in shown and f"rm{web1.dir}/f" in shown
    assert "200B" in shown.upper() and "[2K" in shown
    terminal.press("Enter")
    terminal.wait_exit()
    assert service.request(request)["state"] == "pending"


def test_if_any_target_is_held_all_are(service, sshd):
    service.add_vm("lax", sshd, "--strict", "off")
    service.add_vm("strict", sshd)
    command = f"echo >> {sshd.dir}/tally"
    runs = service.objects("exec", "--parallel", 1, "--stop-on-failure", "@all", "--", command,
                           code=75)
    request = service.json("approvals", "list")
    assert [run["approval"] for run in runs] == [request["id"]] * 2
    assert (request["parallel"], request["stop_on_failure"]) == (1, True)
    assert not (sshd.dir / "tally").exists()
    assert [run["exit_code"] for run in service.approve(request["id"])] == [0, 0]


def test_break_glass_is_one_run_that_someone_else_must_review(shared, team):
    ada = shared.member("ada", "admin")
    glass = ["--break-glass", "--why", "nobody is awake"]
    assert team.alice.exec("web1", team.command, *glass, code=77)["reason"] == "permission_denied"
    assert ada.run("exec", "--break-glass", "web1", "--", team.command).code == 125
    assert ada.exec("web1", "sudo id", *glass, code=77)["reason"] == "sudo_not_allowed"
    assert ada.exec("web1", team.command, "--read-only", *glass)["exit_code"] is None
    run = ada.exec("web1", team.command, *glass, code=0)
    assert (run["break_glass"], team.times_run()) == (True, 1)
    shared.restart()
    flagged = team.bob.json("approvals", "list")
    assert (flagged["id"], flagged["needs_review"]) == (run["approval"], True)
    assert refusal(ada, flagged["id"], "review") == "self_approval"
    team.bob.ok("approvals", "review", flagged["id"])
    assert team.bob.objects("approvals", "list") == []
    ada.hold("web1", team.command)
    assert team.times_run() == 1


def test_on_call_hears_of_a_request_and_of_break_glass_and_delays_neither(lab, sshd):
    pages = lab.directory() / "pages"
    pages.touch()
    pager = lab.user.write("pager", f"#!/bin/sh\ncat >> {pages}\nexec sleep 600\n", 0o700)
    shared = lab.service(shared=True,
                         config=f'command_allowlist = ["{pager}"]; notify_command = ["{pager}"];')
    team = gather(shared, sshd)
    request = team.alice.hold("web1", f"PASSWORD=hunter2hunter2; {team.command}")
    assert json.loads(wait_until(pages.read_text))["id"] == request
    team.bob.approve(request)
    ada = shared.member("ada", "admin")
    ada.exec("web1", team.command, "--break-glass", "--why", "fire", code=0)
    wait_until(lambda: "fire" in pages.read_text())
    assert "hunter2" not in pages.read_text()
