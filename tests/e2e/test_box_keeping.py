"""Work in sandboxes and workspaces outlives timers, halts and runtimes, or its loss is told."""

import socket
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from support import Lab, wait_until
from support.podman import PodmanVM
from support.system import find_program
from workspaces import Chat, set_up_workspaces

# It counts on from memory, so a job that was ended and begun again would show.
COUNTER = "(n=0; while :; do echo $((n += 1)) >>count; sleep 0.1; done) >/dev/null 2>&1 &"


@pytest.fixture(scope="module")
def site():
    with Lab() as lab:
        lab.cli = lab.service()
        lab.vm = set_up_workspaces(lab, lab.cli)
        yield lab


def create(cli, name, *flags, group="agents"):
    return cli.json("box", "create", name, "--group", group, "--image=base", *flags)


def inside(cli, name, command):
    return cli.ok("box", "exec", name, "--", command).out


def show(cli, name):
    return cli.json("box", "show", name)


def workspace_of(cli, chat):
    return next((each for each in cli.objects("workspace", "list") if each["chat"] == chat), None)


def process_of(vm, box):
    return Path("/proc", vm.podman("inspect", "--format={{.State.Pid}}", box["container"]).strip())


def counted(vm, box):
    """The counter's file, read from the VM."""
    path = process_of(vm, box) / ("root/workspace/count" if box["workspace"] else "root/count")
    return [int(line) for line in path.read_text().split()] if path.exists() else []


def assert_goes_on(vm, box):
    before = len(counted(vm, box))
    wait_until(lambda: len(counted(vm, box)) > before + 1, "the job to go on")
    numbers = counted(vm, box)
    assert numbers == list(range(1, len(numbers) + 1))


def has_halt_filter(vm, box):
    return "sandboxvm_halt" in subprocess.check_output(
        ["nsenter", f"--net={process_of(vm, box)}/ns/net", find_program("nft"), "list", "tables"],
        text=True)


def wait_halted(site, box):
    wait_until(lambda: show(site.cli, box["name"])["halted"], "the halt")
    assert site.vm.state(box["container"]) == "paused" and has_halt_filter(site.vm, box)


def wait_released(site, box):
    wait_until(lambda: show(site.cli, box["name"])["state"] == "running", "the end of the halt")
    assert not has_halt_filter(site.vm, box)
    assert_goes_on(site.vm, box)


def test_no_work_is_deleted_unless_a_person_asked_or_set_the_timer(site):
    cli = site.cli
    create(cli, "kept")
    create(cli, "timed", "--delete-after=7d")
    inside(cli, "kept", "echo work >/file")
    working, empty = (Chat.launch(cli, "--chat", name) for name in ("working", "empty"))
    working.sh("echo work >~/file")
    empty.sh("ls")
    for box in cli.objects("box", "list"):
        cli.ok("box", "suspend", box["name"])
    cli.stop()
    cli.sql("UPDATE boxes SET suspended_at = '2001-01-01T00:00:00.000Z'")
    cli.start()

    name = workspace_of(cli, "working")["name"]
    wait_until(lambda: any("if it is empty" in run["command"] for run in cli.objects(
        "runs", "list", "--vm", f"box:{name}", "--status=succeeded")), "the look at its files")
    wait_until(lambda: {box["name"] for box in cli.objects("box", "list")} == {"kept", name},
               "the timer and the recycling")
    assert inside(cli, "kept", "cat /file") == "work\n"
    assert Chat.launch(cli, "--chat", "working").sh("cat ~/file") == "work\n"
    assert "deleted or lost" in Chat.launch(cli, "--chat", "empty").run("ls")["message"]
    for box in cli.objects("box", "list"):
        cli.ok("box", "rm", box["name"])


def test_a_background_job_keeps_an_idle_sandbox_running(site):
    cli = site.cli
    box = create(cli, "busy", "--idle=1")
    started = cli.exec("box:busy", "(until [ -e /go ]; do sleep 0.1; done; "
                       "seq 50000 && seq 50000 >&2 && echo whole >/out) &", code=0)["id"]
    wait_until(lambda: any(run["id"] > started for run in cli.objects(
        "runs", "list", "--vm=box:busy", "--status=succeeded")), "the idle time")
    assert show(cli, "busy")["state"] == site.vm.state(box["container"]) == "running"
    inside(cli, "busy", "touch /go")
    wait_until(lambda: show(cli, "busy")["state"] == "suspended", "suspension after the job")
    assert inside(cli, "busy", "cat /out") == "whole\n"
    cli.ok("box", "rm", "busy")


def test_an_agent_is_told_once_that_its_workspace_is_gone(site):
    cli, chat = site.cli, Chat.launch(site.cli, "--chat", "bereft")
    assert not chat.run("touch file").get("message")
    cli.ok("workspace", "rm", workspace_of(cli, "bereft")["name"])
    assert chat.run("wget x")["reason"] == "forbidden"
    run = chat.run("ls")
    assert (run["exit_code"], run["stdout"]) == (0, "") and "deleted or lost" in run["message"]
    assert not chat.run("touch file").get("message")

    site.vm.podman("rm", "--force", workspace_of(cli, "bereft")["container"])
    run = chat.run("ls")
    # A check of the group may have noticed first.
    if "deleted or lost" not in str(run):
        assert "was lost" in str(run) or "is gone" in str(run)
        wait_until(lambda: not workspace_of(cli, "bereft"), "the check of the group")
        assert "deleted or lost" in str(chat.answer(chat.start("workspace_export", path="file")))
    cli.ok("workspace", "rm", workspace_of(cli, "bereft")["name"])


def test_background_work_is_halted_and_goes_on(site):
    cli, vm = site.cli, site.vm
    box, chat = create(cli, "counting"), Chat.launch(cli, "--chat", "c1")
    inside(cli, "counting", COUNTER)
    chat.sh(COUNTER)
    workspace = workspace_of(cli, "c1")
    command = cli.spawn("box", "exec", "counting", "--", "echo started; sleep 750")
    assert command.stdout.readline() == b"started\n"

    cli.ok("settings", "set", "sandbox_tools_enabled", "false")
    assert cli.finish(command).code != 0
    for each in box, workspace:
        wait_halted(site, each)
    before = counted(vm, box)
    assert "halted" in cli.ok("box", "list").out
    cli.restart()
    assert show(cli, "counting")["halted"] and counted(vm, box) == before
    cli.ok("settings", "unset", "sandbox_tools_enabled")
    for each in box, workspace:
        wait_released(site, each)
    assert "sleep 750" not in inside(cli, "counting", "ps -o args | grep ^sleep; true")

    chat.sh("dd if=/dev/zero of=large bs=1M count=32")
    chat.answer(chat.start("workspace_export", path="large"))
    export = cli.json("workspace", "exports")["id"]
    download = cli.spawn("workspace", "download", export, "-")
    assert download.stdout.read(1) == b"\0"
    cli.ok("chats", "stop", "c1")
    wait_halted(site, workspace)
    assert cli.finish(download).code != 0
    assert "it is halted" in cli.run("workspace", "download", export, "-").err
    assert cli.json("box", "resume", workspace["name"], code=77)["reason"] == "chat_stopped"
    assert_goes_on(vm, box)
    cli.ok("vm", "disable", "host1")
    wait_halted(site, box)
    cli.ok("vm", "enable", "host1")
    wait_released(site, box)
    assert show(cli, workspace["name"])["halted"]
    cli.ok("chats", "resume", "c1")
    wait_released(site, workspace)
    for each in box, workspace:
        cli.ok("box", "rm", each["name"])


def test_a_vm_that_was_out_of_reach_is_halted_when_it_answers(site):
    cli = site.cli
    proxy = site.proxy(site.vm.sshd)
    cli.add_vm("far", proxy)
    site.vm.add_group(cli, "distant", "far")
    box = create(cli, "remote", group="distant")
    inside(cli, "remote", COUNTER)
    closed = socket.socket()
    site.defer(closed.close)
    closed.bind(("127.0.0.1", 0))
    proxy.server = SimpleNamespace(host="127.0.0.1", port=closed.getsockname()[1])
    proxy.cut()
    cli.ok("settings", "set", "sandbox_tools_enabled", "false")
    wait_until(lambda: cli.objects("runs", "list", "--vm=box:remote", "--status=failed"), "a try")
    cli.restart()
    shown = show(cli, "remote")
    assert (shown["state"], shown["halted"], shown["halt_pending"]) == ("running", False, True)
    proxy.server = site.vm.sshd
    wait_halted(site, box)
    cli.ok("settings", "unset", "sandbox_tools_enabled")
    wait_released(site, box)
    cli.ok("group", "rm", "distant", "--force")


def test_gvisor_keeps_files_through_a_suspension_and_in_a_snapshot(lab, service):
    vm = PodmanVM(lab)
    wrapper = vm.dir / "walled"

    def run_as(flags):
        """Its own network stack doesn't start on every kernel."""
        wrapper.write_text(f'#!/bin/sh\nexec {find_program("runsc")} --network=none {flags}\n')
        wrapper.chmod(0o755)

    # An overlay unless told otherwise, as in the versions since 2023.
    run_as('$(case "$*" in *overlay2*) ;; *) echo --overlay2=root:memory ;; esac) "$@"')
    with open(vm.dir / "containers.conf", "a") as conf:
        conf.write(f'[engine.runtimes]\nwalled = ["{wrapper}"]\n')
    vm.add_group(service, "lab", "host1", "--runtime=walled")
    create(service, "b", group="lab")
    inside(service, "b", "find /tmp -type f -delete; echo one >/file")
    service.ok("box", "suspend", "b")
    inside(service, "b", "echo two >/tmp/file")
    service.ok("box", "snapshot", "b", "s")
    assert service.json("box", "suspend", "b")["suspend_mode"] == "disk"
    service.ok("box", "create", "clone", "--group=lab", "--snapshot=s")
    for name in "b", "clone":
        assert inside(service, name, "cat /file /tmp/file") == "one\ntwo\n"

    run_as('$(echo "$*" | sed s/overlay2=none/overlay2=root:memory/ | grep overlay2 || '
           'echo --overlay2=root:memory "$*")')
    refusal = service.json("group", "add", "lossy", "--vm=host1", "--runtime=walled", code=1)
    assert "loses a container's files" in refusal["message"]
