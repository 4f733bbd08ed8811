"""A chat's workspace: its life, its files and what it hands over. Podman and git are real."""

import hashlib
import re

import pytest

from console_driver import enter, open_console, step
from mcp_client import CHANGED, TOOLS as USUAL_TOOLS
from support import wait_until
from workspaces import TOOLS, Chat, diagnosis, set_up_workspaces

SECRET_LINE = "password = hunter2-is-not-it\n"


@pytest.fixture
def vm(lab, service):
    return set_up_workspaces(lab, service)


@pytest.fixture
def chat(service, vm):
    return Chat.launch(service, "--chat", "c1")


def states(cli):
    return [each["state"] for each in cli.objects("workspace", "list")]


def test_the_tools_come_with_the_settings_and_a_wrong_one_is_named(lab, service):
    chat = Chat.launch(service)
    assert chat.tools() == USUAL_TOOLS
    assert "workspace_group" in chat.run("true")["message"]
    for name, value in (("workspace_group", "no good"), ("workspace_image", ""),
                        ("workspace_tier", "XXL"), ("workspace_programs", "/bin/ls")):
        assert service.json("settings", "set", name, value, code=2)["reason"] == "invalid"

    set_up_workspaces(lab, service)
    wait_until(lambda: chat.notifications(CHANGED))
    assert set(TOOLS) < set(chat.tools())
    for flags in ["--read-only"], ["--scope", "host1"]:
        other = Chat.launch(service, *flags)
        assert not set(TOOLS) & set(other.tools())
        assert other.run("true")["status"] == "blocked"
    for name in "workspace_image", "workspace_group":
        service.ok("settings", "set", name, "absent")
        assert f"absent, which {name} names" in chat.run("true")["message"]
        assert f"absent, which {name} names" in diagnosis(service)
    assert states(service) == []
    service.ok("audit", "verify")
    service.ok("settings", "unset", "workspace_group")
    assert "only one of two" in diagnosis(service)
    assert chat.tools() == USUAL_TOOLS


def test_it_is_made_once_and_outlasts_connections_suspension_and_the_service(service, vm, chat):
    calls = [chat.start("workspace_write_file", path=f"f{i}", content=f"{i}\n") for i in range(4)]
    assert len({chat.finish(call)["vm"] for call in calls}) == len(vm.containers()) == 1
    assert service.objects("runs", "list", "--search", "+3\n")[0]["diff"].endswith("@@\n+3\n")
    assert chat.sh("id -u; pwd; grep CapEff /proc/self/status").split() == [
        "1000", "/workspace", "CapEff:", "0" * 16]
    chat.sh("mkdir sub")
    assert chat.run("pwd", cwd="sub")["stdout"] == "/workspace/sub\n"
    assert chat.run("pwd", cwd="absent")["reason"] == "not_found"
    assert chat.run("touch /bin/git")["exit_code"] == 1
    chat.sh("git init -q . && git add . && git commit -qm first")
    chat.close()
    service.restart()
    chat = Chat.launch(service, "--chat", "c1")
    assert chat.sh("cat f3; git log --format=%s") == "3\nfirst\n"

    service.ok("settings", "set", "max_workspaces_per_user", 1)
    service.ok("settings", "set", "workspace_idle_seconds", 1)
    assert Chat.launch(service).run("true")["reason"] == "quota_exceeded"
    service.ok("workspace", "rm", service.json("workspace", "list")["name"])
    assert "deleted or lost" in chat.read_file("f3")["message"]
    assert "deleted or lost" not in chat.read_file("f3")["message"]
    reader = Chat.launch(service, "--chat", "c1", "--read-only")
    assert reader.run("ls")["reason"] == reader.read_file("f3")["reason"] == "read_only"
    assert chat.sh("ls; echo kept >note") == ""
    wait_until(lambda: states(service) == ["suspended"])
    assert chat.read_file("note")["stdout"] == "kept\n"


def test_the_filter_refuses_on_the_record_and_follows_its_settings(service, chat):
    run = chat.run("touch ran; echo $(env wget -qO- example.test)")
    assert (run["status"], run["reason"]) == ("blocked", "forbidden") and "wget" in run["message"]
    assert service.json("runs", "show", run["id"])["chat"] == "c1"
    assert chat.run("busybox true")["reason"] == "forbidden"
    service.ok("settings", "set", "workspace_programs", "busybox, sed")
    service.ok("settings", "set", "workspace_programs_denied", "sed")
    assert chat.sh("busybox ls") == ""
    assert chat.run("echo | sed p")["reason"] == "forbidden"
    names = {each["name"] for each in service.objects("workspace", "programs")}
    assert names & {"busybox", "git", "sed", "wget"} == {"busybox", "git"}


def test_cancelling_ends_even_a_daemon_and_leaves_the_rest_running(chat):
    chat.sh("sleep 1111 >/dev/null 2>&1 &")
    started = chat.start("workspace_exec", timeout_seconds=600,
                         command="(setsid sleep 2222 >/dev/null 2>&1 &); sleep 3333")
    wait_until(lambda: {"2222", "3333"} <= set(chat.sh("ps").split()))
    chat.cancel(started)
    wait_until(lambda: not {"2222", "3333"} & set(chat.sh("ps").split()))
    assert "1111" in chat.sh("ps").split()
    assert "needs no approval" in chat.run("sleep 60", timeout_seconds=1)["next"]


def test_files_stay_inside_whatever_links_say(chat):
    assert chat.write_file("a dir/-new/$(x)'\n", "é\r\n")["exit_code"] == 0
    assert chat.read_file("/workspace/a dir/../a dir/-new/$(x)'\n")["stdout"] == "é\r\n"
    chat.write_file("lines", "one\ntwo\n")
    assert chat.read_file("lines", offset=4, length=2)["stdout"] == "tw"
    assert chat.read_file("lines", tail_lines=1)["stdout"] == "two\n"
    chat.sh("echo outside >/tmp/file; ln -s /tmp/file out; ln -s /tmp dir; ln -s /tmp/new dangling;"
            "ln -s lines in; ln -s loop loop; mkfifo pipe")
    for path in ("/tmp/file", "../tmp/file", "out", "dir/file", "dir/new/file", "dangling", "loop",
                 "absent/../../tmp/file", "/workspace-too/file", "~/.gitconfig"):
        for run in chat.read_file(path), chat.write_file(path, "changed"):
            assert (run["reason"], run["stdout"]) == ("forbidden", ""), run
            assert "leads out of the workspace" in run["message"]
    assert chat.call("workspace_export", True, path="out")["reason"] == "forbidden"
    assert chat.sh("ls /tmp; cat /tmp/file") == "file\noutside\n"

    assert chat.write_file("in", "through the link\n")["exit_code"] == 0
    assert chat.sh("readlink in; cat lines") == "lines\nthrough the link\n"
    for path, cause in (("absent", "no such file"), (".", "a directory"), ("pipe", "pipe")):
        assert cause in chat.read_file(path)["message"]
    assert "a directory" in chat.write_file("new/", "x")["message"]
    assert "directory can't be made" in chat.write_file("lines/file", "x")["message"]
    assert chat.write_file("large", "x" * (256 * 1024 + 1))["reason"] == "too_large"


def test_a_marker_never_takes_the_place_of_what_it_hides(chat):
    chat.write_file("app.conf", f"port = 1\n{SECRET_LINE}")
    shown = chat.read_file("app.conf")["stdout"]
    assert shown == "port = 1\npassword = [masked]\n"
    chat.sh("seq 30000 >long")
    cut = chat.read_file("long")["stdout"]
    before = chat.sh("md5sum *")
    for path, content in (("app.conf", shown.replace("1", "2")), ("copy", shown), ("long", cut)):
        assert "nothing was written" in chat.write_file(path, content)["message"]
        assert chat.run(f"cat >{path} <<EOF\n{content}EOF")["reason"] == "forbidden"
    assert chat.sh("md5sum *") == before

    chat.sh("echo 'Secrets read [mas''ked].' >README")
    assert chat.sh("grep -Fl '[masked]' README app.conf") == "README\n"
    assert chat.write_file("README", "Title\nSecrets read [masked].\n")["exit_code"] == 0
    assert chat.write_file("README", "Secrets read [masked].\n" * 2)["reason"] == "forbidden"


def test_an_export_reaches_the_person_exactly_as_it_was(service, chat):
    chat.write_file("head", SECRET_LINE)
    digest = chat.sh("head -c 3000000 /dev/urandom | cat head - >.report; sha256sum .report")[:64]
    export = chat.call("workspace_export", path=".report")
    assert (export["name"], export["sha256"]) == ("_report", digest)
    assert f"sandboxvm workspace download {export['id']}" in export["next"]
    assert chat.run(f"echo x >.report; echo x >/var/lib/*/{export['id']}")["exit_code"] != 0
    for path, cause in (("absent", "no such file"), (".", "a directory"), ("", "empty")):
        assert cause in chat.call("workspace_export", True, path=path)["message"]
    chat.sh("truncate -s 513M huge")
    assert chat.call("workspace_export", True, path="huge")["reason"] == "too_large"

    workspace = service.json("workspace", "list")
    service.ok("box", "suspend", workspace["name"])
    service.restart()
    assert service.json("workspace", "exports")["bytes"] == 3000000 + len(SECRET_LINE)
    saved = service.user.home / "_report"
    saved.write_text("mine")
    assert "--force" in service.run("workspace", "download", export["id"], code=1).err
    assert saved.read_text() == "mine"
    service.ok("workspace", "download", export["id"], "--force")
    assert hashlib.sha256(saved.read_bytes()).hexdigest() == digest
    assert service.ok("workspace", "download", export["id"], "-").stdout == saved.read_bytes()
    assert service.json("workspace", "download", "x-0", code=1)["reason"] == "not_found"


def test_an_export_that_a_crash_cut_short_goes_with_the_next(lab, service):
    # The machine's shell, because a static BusyBox's would prefer its own sha256sum to this one.
    vm = set_up_workspaces(lab, service, ["sh"])
    chat = Chat.launch(service, "--chat", "c1")
    chat.sh("echo text >file")
    (container,) = vm.containers()
    vm.podman("exec", container, "sh", "-c",
              "rm /bin/sha256sum; printf '#!/bin/sh\\nsleep 999' >/bin/sha256sum;"
              "chmod +x /bin/sha256sum")

    def copies():
        return vm.podman("exec", container, "ls", "/var/lib/sandboxvm-exports").split()

    cut = chat.start("workspace_export", path="file")
    wait_until(lambda: "sleep 999" in vm.podman("exec", container, "ps"))
    service.kill()
    assert chat.finish(cut, True)["reason"] == "service_unavailable"
    vm.podman("exec", container, "ln", "-sf", "busybox", "/bin/sha256sum")
    service.start()
    assert len(copies()) == 1
    export = chat.call("workspace_export", path="file")
    assert copies() == [export["id"]] == [service.json("workspace", "exports")["id"]]


def test_the_console_shows_a_new_export_and_saves_it(service, chat):
    chat.write_file("notes.txt", "for you\n")
    terminal = open_console(service, "4 History")
    step(terminal, "M-4", "Export")
    step(terminal, "E", "No agent has handed you a file")
    chat.call("workspace_export", path="notes.txt")
    terminal.wait_for(re.compile(r"\b8 +c1 +notes.txt"))
    step(terminal, "Enter", "An agent made this file")
    enter(terminal, "", "Press Enter to go back")
    assert (service.user.home / "notes.txt").read_text() == "for you\n"
