"""Which hosts a workspace reaches. Every packet stays in the test's namespaces."""

import json
from pathlib import Path

import pytest

from console_driver import open_console, step, unwrapped
from support import wait_until
from support.island import PUBLIC, Island
from workspaces import Chat, diagnosis, set_up_workspaces

# A script of the agent's own gets past the filter, which is why the network has rules too.
FETCH = """#!/bin/sh
for host; do curl -s -m 50 -o /dev/null -w '%{http_code} ' "https://$host"; done; true
"""
FORGE = """forges = ({ name = "code"; kind = "gitea"; url = "https://%s"; repositories = []; });"""


class Scene:
    def __init__(self, lab, config=""):
        self.island = Island(lab)
        self.cli = lab.service(config=config)
        self.vm = set_up_workspaces(lab, self.cli, ["curl"], {"/usr/bin/fetch": FETCH}, self.island)
        self.cli.ok("settings", "set", "workspace_programs", "fetch,nslookup,sleep")
        self.chat = Chat.launch(self.cli, "--chat", "c1")

    def expect(self, expected, chat=None):
        """Returns what the agent is told."""
        run = (chat or self.chat).run("fetch " + " ".join(expected))
        assert dict(zip(expected, map(int, run["stdout"].split()), strict=True)) == expected
        assert run["stderr"] == ""
        return run["message"] or ""

    def pending(self):
        return {request["command"].split()[-1]: request
                for request in self.cli.objects("approvals", "list")}

    def await_in_background(self, host, status):
        """No command of the chat runs, which would itself bring the network up to date."""
        (container,) = self.vm.containers()
        wait_until(lambda: not any(
            "reconnect" in json.loads(row["options"])
            for row in self.cli.sql("SELECT options FROM boxes")))
        assert int(self.vm.podman("exec", container, "fetch", host)) == status


@pytest.fixture
def scene(lab):
    return Scene(lab, FORGE % "git.example.test")


def test_another_host_becomes_a_request_for_that_workspace_alone(scene):
    cli, chat = scene.cli, scene.chat
    told = scene.expect({"git.example.test": 200, "other.test": 0, "www.example.test": 0})
    assert len(scene.island.seen) == 1
    asked = scene.pending()
    assert set(asked) == {"other.test", "www.example.test"}
    wanted, unwanted = asked["other.test"]["id"], asked["www.example.test"]["id"]
    held = cli.json("runs", "list", "--approval", wanted)["id"]
    assert f"other.test yet: request {wanted} (run_id {held})" in told and "vm_wait" in told
    assert wanted in scene.expect({"other.test": 0}) and scene.pending().keys() == asked.keys()
    shown = cli.ok("approvals", "show", wanted).out
    assert "let the workspace reach other.test" in shown and "agent's words" not in shown

    assert chat.sh(f"nslookup leak.other.test {PUBLIC} >/dev/null; ls /sys/class/net") == "lo\n"
    assert "other.test" not in scene.island.lookups()

    cli.ok("approvals", "deny", unwanted)
    terminal = open_console(cli, "1 waiting")
    screen = unwrapped(step(terminal, "C-o", "You have seen all of it"))
    assert "Cause It was denied during run" in screen and "Time limit" not in screen
    step(terminal, "a", "[y/N]  It holds for as long as the workspace exists.")
    step(terminal, "y", "may now reach")
    assert "may now reach other.test" in chat.settled("vm_wait", run_id=held)["stdout"]
    assert f"denied request {unwanted}" in scene.expect({"other.test": 200, "www.example.test": 0})
    assert scene.pending() == {}
    assert cli.json("workspace", "list")["hosts"] == ["git.example.test", "other.test"]

    neighbour = Chat.launch(cli, "--chat", "c2")
    scene.expect({"other.test": 0}, neighbour)
    told = scene.expect({f"h{number}.other.test": 0 for number in range(9)}, neighbour)
    assert len(scene.pending()) == 5 and "Too many requests" in told
    denied = scene.pending()
    for request in denied.values():
        cli.ok("approvals", "deny", request["id"])
    scene.expect(dict.fromkeys(["a.other.test", "z.other.test", *denied], 0), neighbour)
    assert set(scene.pending()) == {"a.other.test", "z.other.test"}

    cli.ok("egress", "block", "agents", "other.test")
    assert "has blocked other.test" in scene.expect({"other.test": 0})
    assert scene.pending() == {}


def test_a_host_that_is_blocked_during_a_halt_gets_nothing_afterwards(scene):
    cli = scene.cli
    scene.expect({"git.example.test": 200})
    scene.chat.sh("(until [ -e go ]; do sleep 0.02; done; fetch git.example.test >status) "
                  ">/dev/null 2>&1 &")
    pid = scene.vm.podman("inspect", "--format={{.State.Pid}}", *scene.vm.containers()).strip()
    go, status = (Path("/proc", pid, "root/workspace", name) for name in ("go", "status"))
    cli.ok("settings", "set", "sandbox_tools_enabled", "false")
    wait_until(lambda: cli.json("workspace", "list")["halted"], "the halt")
    go.touch()
    assert "policy is saved" in cli.run("egress", "block", "agents", "git.example.test").err
    cli.ok("settings", "unset", "sandbox_tools_enabled")
    wait_until(lambda: status.exists() and status.read_text(), "the job's answer")
    assert status.read_text() == "000 " and len(scene.island.seen) == 1


def test_it_follows_credentials_and_forges_even_between_commands(scene):
    cli = scene.cli
    for name, *flags in ("own", "--host=api.example.test"), ("b", "--host=other.test", "--to=bob"):
        cli.ok("credential", "add", name, "databricks", *flags, stdin="made-up-token-41")
    scene.expect({"api.example.test": 200, "other.test": 0})
    cli.ok("credential", "rm", "own")
    scene.await_in_background("api.example.test", 0)

    cli.stop()
    cli.configure(FORGE % "github.example.test")
    cli.start()
    scene.await_in_background("git.example.test", 0)
    scene.await_in_background("github.example.test", 200)

    # A workspace as earlier versions left it: connected to every host, and without a list.
    cli.ok("egress", "set", "agents", "--mode", "open")
    scene.await_in_background("other.test", 200)
    cli.stop()
    cli.sql("UPDATE boxes SET options = json_remove(options, '$.hosts', '$.egress_stamp')")
    cli.sql("UPDATE box_groups SET options = json_remove(options, '$.egress')")
    cli.start()
    scene.await_in_background("other.test", 0)

    # The same on a VM that turned out to lack the proxy.
    cli.stop()
    cli.sql("UPDATE box_groups SET enforces = json_set(enforces, '$.proxy', json('false')), "
            "options = json_set(options, '$.proxy_lacks', 'haproxy')")
    cli.start()
    run = Chat.launch(cli, "--chat", "c1").run("fetch github.example.test; false")
    assert run["stdout"] == "000 " and "host1 lacks haproxy" in run["message"]
    assert "host1 lacks haproxy" in diagnosis(cli)
