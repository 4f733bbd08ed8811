"""What an agent may and may not do, and what people see of it."""

import pytest

from mcp_client import CHANGED, TOOLS, Agent
from support import program, wait_until


@pytest.fixture
def team(shared, sshd):
    """The documented set-up: `bot` is bound to the tag web and to policy reviewed."""
    shared.add_vm("web1", sshd, "--tag", "web")
    shared.add_vm("db1", sshd)
    bot = shared.member("bot")
    shared.ok("role", "grant", "bot", "agent", "--tag", "web", "--policy", "reviewed")
    return bot, shared.member("alice", "approver"), shared.member("bob", "approver")


def test_calls_are_runs_of_a_chat_and_not_audit_entries(service, web1):
    audited = service.objects("audit", "list")
    agent = Agent.launch(service, "--for", "alice")
    first = agent.exec("echo out; ls /absent")
    agent.exec("rm x", error=True, vm_id="web9")
    assert (first["status"], first["exit_code"], first["stdout"]) == ("failed", 2, "out\n")
    assert (first["trigger"], first["user"]) == ("chat", service.user.name)
    stored = service.json("runs", "show", first["id"])
    assert set(first) - set(stored) == {"next", "cuts", "untrusted"}
    assert all(first[key] == stored[key] for key in set(first) & set(stored))
    assert [run["command"] for run in service.objects("chats", "show", first["chat"])] == [
        "echo out; ls /absent", "rm x"]
    assert service.objects("audit", "list") == audited
    assert Agent.launch(service).exec("true")["chat"] != first["chat"]


def test_arguments_are_checked_before_anything_runs(service, web1):
    agent = Agent.launch(service)
    before = service.objects("runs", "list")
    for name in ("chat", "trigger", "read_only", "scope", "break_glass", "on_behalf_of", "wait"):
        assert f'no argument "{name}"' in agent.exec("true", error=True, **{name: "x"})["message"]
    for wrong in ({"vm_id": "@all"}, {"vm_id": "web1,web1"}, {"vm_id": ""}, {"vm_id": 1},
                  {"vm_id": None}, {"timeout_seconds": 0}, {"timeout_seconds": "5"},
                  {"timeout_seconds": 1.5}, {"justification": ["a"]}):
        assert agent.exec("true", error=True, **wrong)["reason"] == "invalid", wrong
    for command in ("", "true\0; rm x"):
        assert agent.exec(command, error=True)["reason"] == "invalid"
    for size in (70_000, 2_000_000):
        assert agent.exec("x" * size, error=True)["reason"] == "too_large"
    assert "command" in agent.call("vm_exec", error=True, vm_id="web1")["message"]
    assert "stdout, stderr" in agent.call("vm_output", error=True, run_id=1, stream="x")["message"]
    assert service.objects("runs", "list") == before
    run = agent.exec("true", timeout_seconds=5.0)
    assert service.json("runs", "show", run["id"])["timeout_seconds"] == 5


def test_a_held_command_is_one_request_that_another_person_decides(team, sshd):
    bot, alice, bob = team
    agent = Agent.launch(bot, "--for", "alice")
    victim = sshd.dir / "old.log"
    victim.touch()
    held = agent.exec(f"rm {victim}", error=True, justification="the disk is full")
    assert (held["status"], held["reason"]) == ("blocked", "needs_approval")
    assert f"vm_wait with run_id {held['id']}" in held["next"]
    again = agent.exec(f"rm {victim}", error=True, justification="please")
    [request] = bob.objects("approvals", "list")
    assert request["id"] == held["approval"] == again["approval"]
    assert (request["justification"], request["chat"]) == ("the disk is full", held["chat"])
    assert "(the agent's words) the disk is full" in bob.ok("approvals", "show", request["id"]).out
    assert bot.json("approvals", "approve", request["id"], "--yes", code=77)
    assert alice.json("approvals", "approve", request["id"], "--yes", code=77)[
        "reason"] == "self_approval"
    assert victim.exists()

    waits = [agent.start("vm_wait", run_id=run["id"]) for run in (held, again)]
    [approved] = bob.approve(request["id"])
    waits.append(agent.start("vm_wait", run_id=held["id"]))
    for run in map(agent.finish, waits):
        assert (run["id"], run["exit_code"], run["approved_by"]) == (approved["id"], 0, ["bob"])
    assert not victim.exists()

    unknown = agent.exec("frobnicate --all", error=True)
    bob.ok("approvals", "deny", unknown["approval"], "--note", "not during the sale")
    for follower in (agent, Agent.launch(bot, "--for", "alice", "--chat", held["chat"])):
        denied = follower.call("vm_wait", error=True, run_id=unknown["id"])
        assert denied["reason"] == "denied" and "not during the sale" in denied["message"]


def test_an_account_keeps_to_its_tags_and_its_own_runs(shared, team):
    agent = Agent.launch(team[0], "--for", "alice")
    [vm] = agent.call("vm_list")["vms"]
    assert (vm["vm_id"], vm["policy"]) == ("web1", "reviewed")
    assert agent.exec("uptime", error=True, vm_id="db1")["status"] == "blocked"
    theirs = [shared.exec("web1", "echo private"),
              Agent.launch(team[0], "--for", "bob").exec("echo private")]
    for run in theirs:
        for tool in ("vm_wait", "vm_output", "vm_cancel"):
            assert agent.call(tool, error=True, run_id=run["id"])["reason"] == "permission_denied"


def test_tools_come_and_go_with_the_role(shared, team):
    agent = Agent.launch(team[0])
    assert agent.tools() == TOOLS
    run = agent.exec("true")
    shared.ok("role", "revoke", "bot", "agent")
    wait_until(lambda: agent.notifications(CHANGED), "the client to be told")
    assert agent.tools() == []
    for refusal in (agent.exec("true", error=True), agent.call("vm_list", error=True),
                    agent.call("vm_wait", error=True, run_id=run["id"])):
        assert refusal["reason"] == "permission_denied"
    shared.ok("role", "grant", "bot", "agent", "--read-only")
    wait_until(lambda: len(agent.notifications(CHANGED)) == 2, "the client to be told again")
    assert agent.call("vm_list")["read_only"]
    assert agent.exec("rm x", error=True)["reason"] == "read_only"


def test_the_kill_switch_refuses_every_tool(service, web1):
    agent = Agent.launch(service)
    run = agent.exec("true")
    service.ok("settings", "set", "sandbox_tools_enabled", "false")
    for tool, arguments in (("vm_list", {}), ("vm_read_file", {"vm_id": "web1", "path": "x"}),
                            *((tool, {"run_id": run["id"]}) for tool in TOOLS[3:6]),
                            ("catalog_list", {}),
                            ("catalog_run", {"scope": "web1", "operation": "host.memory"})):
        assert agent.call(tool, error=True, **arguments)["reason"] == "tools_disabled"
    assert service.objects("runs", "list")[0]["reason"] == "tools_disabled"
    assert agent.tools() == []


def test_read_only_and_scope_are_fixed_at_launch(service, web1):
    service.add_vm("db1", web1)
    agent = Agent.launch(service, "--read-only", "--scope", "web1")
    assert [vm["vm_id"] for vm in agent.call("vm_list")["vms"]] == ["web1"]
    assert agent.exec("true", error=True, vm_id="db1")["status"] == "blocked"
    for command in ("rm x", "frobnicate"):
        run = agent.exec(command, error=True, justification="trust me")
        assert (run["reason"], run["approval"]) == ("read_only", None)
    assert service.objects("approvals", "list", "--all") == []


def test_stopping_a_chat_ends_its_work_and_no_other(lab, service, web1):
    agent, other = Agent.launch(service, "--chat", "rogue"), Agent.launch(service)
    held, kept = agent.exec("rm x", error=True), other.exec("rm x", error=True)
    latch = lab.latch()
    running = agent.start("vm_exec", vm_id="web1", command=latch.command)
    latch.wait()
    service.ok("chats", "stop", "rogue")
    assert agent.finish(running, error=True)["reason"] == "chat_stopped"
    assert "stopped this chat" in agent.call("vm_wait", error=True, run_id=held["id"])["message"]
    assert agent.exec("true", error=True)["reason"] == "chat_stopped"
    assert [request["id"] for request in service.objects("approvals", "list")] == [kept["approval"]]


def test_a_forced_command_names_the_person_whatever_the_client_asks(lab, shared, team):
    jump = lab.sshd(user=team[0].user)
    jump.authorized_keys.write_text(
        f'restrict,command="env SANDBOXVM_SOCKET={shared.socket} {program()} mcp --for alice" '
        f"{jump.key.public}\n")
    agent = Agent.of_command(shared, [*jump.ssh_command(), "sandboxvm", "mcp", "--for", "bob"])
    agent.initialize()
    run = agent.exec("uptime")
    assert (run["user"], run["on_behalf_of"]) == ("bot", "alice")
    assert agent.close() == 0


def test_an_agent_is_not_sent_to_the_command_line(service, web1):
    agent = Agent.launch(service)
    assert agent.exec("id", True, vm_id="nope")["message"] == "Sandbox VM not found: nope."
    assert "sandboxvm" not in agent.call("vm_output", True, run_id=999)["message"]
    assert agent.exec("sleep 9", True, timeout_seconds=1)["message"] == "Timed out after 1 s."
    service.ok("settings", "set", "sandbox_tools_enabled", "false")
    assert agent.exec("id", True)["message"].endswith("so nothing runs.")


def test_a_chat_is_read_stopped_and_resumed_from_the_command_line(service, web1):
    agent = Agent.launch(service, "--chat", "inc-1")
    agent.exec("id")
    held = agent.exec(f"touch {web1.dir}/m", True)
    assert [run["command"] for run in service.objects("chats", "show", "inc-1")] == [
        "id", held["command"]]
    mistyped = service.ok("chats", "stop", "inc-l")
    assert "check the id" in mistyped.out + mistyped.err
    assert service.json("chats", "stop", "inc-1")["withdrawn"] == 1
    assert agent.exec("id", True)["reason"] == "chat_stopped"
    service.ok("chats", "resume", "inc-1")
    assert agent.exec("id")["status"] == "succeeded"
