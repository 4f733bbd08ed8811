"""The official MCP clients, which throw if a result breaks the protocol or a tool's schema."""

import os

import pytest

from mcp_client import CHANGED, TOOLS, Agent
from support import wait_until


@pytest.fixture(params=["v1", "v2", "v2-stateless"])
def kind(request):
    return request.param


def test_an_investigation_from_listing_to_approval(service, web1, kind):
    agent = Agent.through_sdk(service, kind, "--chat", "inc-7", "--for", "alice")
    assert agent.greeting["serverInfo"]["name"] == "sandboxvm"
    assert agent.greeting.get("protocolVersion") == {
        "v1": None, "v2": "2025-11-25", "v2-stateless": "2026-07-28"}[kind]
    assert agent.tools() == TOOLS
    assert [vm["vm_id"] for vm in agent.call("vm_list")["vms"]] == ["web1"]

    log = web1.dir / "app.log"
    log.write_text("".join(f"line {number}\n" for number in range(9000)))
    read = agent.call("vm_read_file", vm_id="web1", path=str(log))
    assert read["stdout"].endswith("line 8999\n") and read["stdout_truncated"]
    assert agent.call("vm_output", run_id=read["id"], length=7)["text"] == "line 0\n"

    held = agent.exec(f"rm -v {log}", error=True, justification="the disk is full")
    assert agent.call("vm_wait", error=True, run_id=held["id"], wait_seconds=0)["id"] == held["id"]
    waiting = agent.start("vm_wait", run_id=held["id"], wait_seconds=50)
    service.approve(held["approval"])
    run = agent.finish(waiting)
    assert (run["status"], run["chat"], run["on_behalf_of"]) == ("succeeded", "inc-7", "alice")
    assert "removed" in run["stdout"] and not log.exists()

    assert agent.exec("true", error=True, vm_id="web9")["reason"] == "vm_not_found"
    assert agent.exec("true", error=True, read_only=False)["reason"] == "invalid"
    assert agent.call("vm_list", error=True, all=True)["reason"] == "invalid"
    assert agent.call("vm_wait", error=True, run_id=999)["reason"] == "not_found"
    assert agent.answer(agent.start("approve"))["error"]["code"] == -32602


def test_progress_cancellation_and_the_kill_switch(lab, service, web1, kind):
    agent = Agent.through_sdk(service, kind)
    latch = lab.latch()
    slow = agent.start("vm_exec", progress=1, vm_id="web1", command=latch.command)
    latch.wait()
    assert agent.exec("echo meanwhile")["stdout"] == "meanwhile\n"
    wait_until(lambda: agent.notifications("notifications/progress"), "progress")
    # A notification that crosses a cancellation is a fault to the SDK, so cancel one without.
    other = lab.latch()
    cancelled = agent.start("vm_exec", vm_id="web1", command=other.command)
    other.wait()
    agent.cancel(cancelled)
    other.wait_abandoned()
    latch.release()
    assert agent.finish(slow)["status"] == "succeeded"

    service.ok("settings", "set", "sandbox_tools_enabled", "false")
    wait_until(lambda: agent.notifications(CHANGED), "the client to be told")
    assert agent.tools() == []
    assert agent.exec("uptime", error=True)["reason"] == "tools_disabled"


@pytest.mark.skipif("PYTEST_XDIST_WORKER" not in os.environ,
                    reason="it sleeps for 50 s, so it runs only beside other tests")
def test_a_client_with_the_default_timeout_gets_an_answer(service, web1):
    run = Agent.through_sdk(service, "v1").exec("echo a; sleep 90")
    assert (run["status"], run["stdout"]) == ("running", "a\n")
