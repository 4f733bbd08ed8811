"""JSON-RPC and MCP at the edges, spoken directly."""

import json
import signal

import pytest

from mcp_client import CHANGED, META, STATELESS, TOOLS, Agent
from support import wait_until


def request(number, method, **params):
    return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}


def error_code(agent, method, **params):
    return agent.answer(agent.send(method, **params))["error"]["code"]


def test_the_handshake_echoes_a_known_revision_and_otherwise_offers_the_newest(lab):
    for revision in ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"):
        assert Agent.launch(lab.cli(), revision=revision).greeting["protocolVersion"] == revision
    greeting = Agent.launch(lab.cli(), revision="1999-01-01").greeting
    assert greeting["protocolVersion"] == "2025-11-25"
    assert greeting["capabilities"] == {"tools": {"listChanged": True}}


def test_stateless_requests_need_no_handshake_but_their_own_meta(service):
    agent = Agent.launch(service, revision="2026-07-28")
    listed, found = agent.result("tools/list"), agent.result("server/discover")
    assert "2026-07-28" in found["supportedVersions"]
    for result in (listed, found, agent.result("tools/call", name="vm_list")):
        assert result["resultType"] == "complete"
        assert result["_meta"][META + "serverInfo"]["name"] == "sandboxvm"
    assert (listed["ttlMs"], listed["cacheScope"]) == (0, "private")
    assert error_code(agent, "ping") == -32601
    assert error_code(agent, "tools/list", _meta={META + "clientCapabilities": None}) == -32602
    too_new = agent.send("tools/list", _meta={META + "protocolVersion": "2030"})
    error = agent.answer(too_new)["error"]
    assert error["code"] == -32022
    assert error["data"] == {"supported": found["supportedVersions"], "requested": "2030"}
    agent.meta = {}
    assert error_code(agent, "tools/list") == -32602


def test_ids_come_back_exactly_and_notifications_get_no_answer(lab):
    agent = Agent.launch(lab.cli(), revision=None)
    ids = [0, "0", "", -1, 2**63 - 1, "é\0\n"]
    agent.notify("notifications/unheard_of")
    agent.notify("tools/call", name="vm_list")
    agent.cancel(77)
    agent.write(b"\n \r\n")
    agent.write({"jsonrpc": "2.0", "id": 5, "result": {}})
    for number in ids:
        agent.write({"jsonrpc": "2.0", "id": number, "method": "ping"})
    for byte in json.dumps(request("split", "ping")).encode() + b"\r":
        agent.write(bytes([byte]))
    assert agent.close() == 0
    assert agent.messages == [{"jsonrpc": "2.0", "id": number, "result": {}}
                              for number in [*ids, "split"]]


def test_each_bad_message_gets_its_error_and_the_next_is_served(lab):
    call = b'{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{"name":%s}}\n'
    cases = [
        (b"{not json\n", None, -32700),
        (b"[" * 100000 + b"\n", None, -32700),
        (b'"x' + b"x" * 5_000_000 + b'"\n', None, -32600),
        (b"42\n", None, -32600),
        ([request(9, "ping")], None, -32600),
        (request(None, "ping"), None, -32600),
        (request(1.5, "ping"), None, -32600),
        ({"id": 9, "method": "ping"}, 9, -32600),
        (request(9, "ping\0x"), 9, -32600),
        ({**request(9, "ping"), "params": []}, 9, -32602),
        (request(9, "resources/list"), 9, -32601),
        (request(9, "initialize"), 9, -32602),
        (request(9, "tools/list", cursor="x"), 9, -32602),
        (request(9, "tools/call"), 9, -32602),
        (request(9, "tools/call", name="vm_list\0"), 9, -32602),
        (request(9, "tools/call", name="vm_list", arguments=[]), 9, -32602),
        (call % b'"\xff"', 9, -32700),
        (call % b'"\\ud800"', 9, -32700),
        (call % (b"9" * 30), 9, -32700),
        (call % b'"vm_list","name":"vm_exec"', 9, -32700),
    ]
    agent = Agent.launch(lab.cli())
    for message, _, _ in cases:
        agent.write(message)
    assert agent.result("ping") == {}
    assert [(each["id"], each["error"]["code"]) for each in agent.messages[1:-1]] == [
        (number, code) for _, number, code in cases]


def test_the_one_revision_with_batches_gets_their_answers_together(service, web1):
    agent = Agent.launch(service, revision="2025-03-26")
    note = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    agent.write([note])
    agent.write([request("a", "tools/call", name="vm_exec",
                         arguments={"vm_id": "web1", "command": "echo hi"}),
                 note, request("b", "ping"), 7])
    [batch] = wait_until(lambda: agent.messages[1:], "the batch's answers")
    answers = {answer["id"]: answer for answer in batch}
    assert answers["a"]["result"]["structuredContent"]["stdout"] == "hi\n"
    assert (len(batch), answers["b"]["result"], answers[None]["error"]["code"]) == (3, {}, -32600)


def test_a_stateless_client_hears_of_changes_only_while_it_listens(service):
    agent = Agent.launch(service, revision="2026-07-28")
    assert agent.tools() == TOOLS
    agent.send("subscriptions/listen", notifications={"promptsListChanged": True})
    listening = agent.send("subscriptions/listen", notifications={"toolsListChanged": True})
    assert agent.tools() == TOOLS
    assert [each["params"]["notifications"] for each in agent.notifications(
        "notifications/subscriptions/acknowledged")] == [{}, {"toolsListChanged": True}]
    service.ok("settings", "set", "sandbox_tools_enabled", "false")
    [change] = wait_until(lambda: agent.notifications(CHANGED), "the change")
    assert change["params"]["_meta"] == {META + "subscriptionId": listening}
    agent.cancel(listening)
    assert agent.tools() == []
    service.ok("settings", "set", "sandbox_tools_enabled", "true")
    assert agent.tools() == TOOLS
    assert len(agent.notifications(CHANGED)) == 1 and not agent.answers(listening)


def test_progress_rises_only_where_it_was_asked_for_and_ping_is_answered(lab, service, web1):
    agent = Agent.launch(service)
    latches = lab.latch(), lab.latch()
    calls = [agent.start("vm_exec", progress=token, vm_id="web1", command=latch.command)
             for token, latch in zip((0, None), latches)]
    wait_until(lambda: len(agent.notifications("notifications/progress")) > 1, "progress")
    assert agent.result("ping") == {}
    agent.write(request(calls[0], "ping"))
    assert agent.answer(calls[0])["error"]["code"] == -32600
    for latch in latches:
        latch.release()
    agent.finish(calls[1])
    reports = [each["params"] for each in agent.notifications("notifications/progress")]
    assert {report["progressToken"] for report in reports} == {0}
    assert reports[0]["progress"] < reports[1]["progress"]


@pytest.mark.parametrize("leave", [lambda agent: None,
                                   lambda agent: agent.process.send_signal(signal.SIGTERM)],
                         ids=["end of input", "SIGTERM"])
def test_leaving_stops_commands_but_not_requests_or_approved_runs(lab, service, web1, leave):
    agent = Agent.launch(service, "--patience", 3)
    detached, open_call, approved = lab.latch(), lab.latch(), lab.latch()
    pending = agent.exec(f"rm {web1.dir}/a", error=True)
    granted = agent.exec(f"{approved.command}; rm -f {web1.dir}/b", error=True)
    service.ok("approvals", "approve", granted["approval"], "--yes")
    first = agent.exec(detached.command)
    agent.start("vm_wait", run_id=pending["id"])
    agent.start("vm_exec", vm_id="web1", command=open_call.command)
    for latch in (detached, open_call, approved):
        latch.wait()
    leave(agent)
    assert agent.close() == 0
    detached.wait_abandoned()
    open_call.wait_abandoned()
    assert service.wait_run(first["id"])["reason"] == "cancelled"
    assert service.request(pending["approval"])["state"] == "pending"
    approved.release()
    [run] = service.request(granted["approval"])["runs"]
    assert service.wait_run(run)["status"] == "succeeded"


def test_requests_from_a_pipe_are_answered(lab):
    line = json.dumps(request(1, "tools/list", _meta=STATELESS))
    assert lab.cli().ok("mcp", stdin=line).json["result"]["tools"][0]["name"] == "vm_list"


def test_a_client_that_stops_reading_can_still_leave(lab, service, web1):
    process, latch = service.spawn("mcp"), lab.latch()
    lines = [request(0, "tools/call", _meta=STATELESS, name="vm_exec",
                     arguments={"vm_id": "web1", "command": latch.command})]
    lines += [request(number, "tools/list", _meta=STATELESS) for number in range(1, 150)]
    process.stdin.write("".join(json.dumps(line) + "\n" for line in lines).encode())
    process.stdin.flush()
    latch.wait()
    process.stdin.close()
    latch.wait_abandoned()
    assert len(service.finish(process, code=0).objects) == 150


def test_bad_options_end_it_with_the_cause(service):
    for flags, cause in ((["--chat", "two words"], "chat id"), (["--scope", "a,b"], "scope"),
                         (["--patience", "0"], "--patience"), (["--patience", "9h"], "at most")):
        result = service.finish(service.spawn("mcp", *flags), code=2)
        assert cause in result.err and not result.out


def test_calls_say_that_the_service_is_down_and_then_go_on_as_the_same_chat(lab, sshd):
    service = lab.service()
    service.add_vm("web1", sshd)
    service.stop()
    agent = Agent.launch(service.as_user(service.user), "--investigation", "--read-only")
    assert agent.tools() == TOOLS
    assert agent.exec("uptime", error=True)["reason"] == "service_unavailable"
    service.start()
    chat = agent.exec("uptime")["chat"]
    latch = lab.latch()
    call = agent.start("vm_exec", vm_id="web1", command=latch.command)
    latch.wait()
    service.kill()
    lost = agent.finish(call, error=True)
    assert lost["reason"] == "service_unavailable" and "vm_wait" in lost["next"]
    service.start()
    assert agent.call("vm_wait", error=True, run_id=lost["id"])["reason"] == "interrupted"
    run = agent.exec("rm x", error=True)
    assert (run["chat"], run["trigger"], run["reason"]) == (chat, "investigation", "read_only")


def test_a_frozen_service_does_not_outlast_the_patience(service):
    agent = Agent.launch(service, "--patience", 1)
    assert agent.tools() == TOOLS
    service.process.send_signal(signal.SIGSTOP)
    calls = [agent.start("vm_list"), agent.start("vm_exec", vm_id="web1", command="true")]
    assert agent.tools() == TOOLS
    for call in calls:
        assert agent.finish(call, error=True)["reason"] == "service_unavailable"
    assert agent.close() == 0


def test_one_call_too_many_is_busy(service, web1):
    agent = Agent.launch(service)
    held = agent.exec("rm x", error=True)
    waits = [agent.start("vm_wait", run_id=held["id"]) for _ in range(64)]
    assert agent.call("vm_list", error=True)["reason"] == "busy"
    assert agent.tools() == TOOLS
    service.ok("approvals", "withdraw", held["approval"])
    assert {agent.finish(call, error=True)["reason"] for call in waits} == {"cancelled"}
