"""exec, read and put as a shell and a person see them."""

import os
import re
import signal

import pytest

from support import wait_until


def newest(service):
    return service.objects("runs", "list", "--limit", 1)[0]


def start_sleeper(service):
    process = service.spawn("exec", "web1", "--", "echo ready; sleep 50")
    assert process.stdout.readline() == b"ready\n"
    return process, newest(service)["id"]


def test_output_and_exit_code_are_the_commands_own(service, web1):
    result = service.run("exec", "web1", "--", r"printf 'caf\351\000\033[2J'; echo b >&2;", "exit",
                         "3", code=3)
    assert (result.stdout, result.stderr) == (b"caf\xe9\0\x1b[2J", b"b\n")
    run = newest(service)["id"]
    assert service.run("runs", "follow", run, code=3).stdout == result.stdout
    assert result.stdout in service.ok("runs", "show", run).stdout


def test_every_outcome_is_a_whole_run_in_json(service, web1):
    ran = service.exec("web1", "echo hi", code=0)
    for run in (service.exec("web1", f"rm {web1.dir}/x", code=75),
                service.exec("gone", "true", code=77)):
        assert (set(run), run["stdout"], run["exit_code"]) == (set(ran), "", None)


def test_our_own_exit_codes(service, sshd):
    service.add_vm("web1", sshd, "--strict", "off")
    service.run("exec", "web1", "--", "kill -9 $$", code=137)
    service.run("exec", "web1", "--timeout=1", "--", "sleep 30", code=124)
    service.run("exec", "web1", "--read-only", "--", f"touch {sshd.dir}/x", code=77)
    assert "web1" in service.run("exec", "wbe1", "--", "true", code=77).err
    down = {"SANDBOXVM_SOCKET": str(sshd.dir / "none")}
    assert service.exec("web1", "true", env=down, code=125)["reason"] == "service_unavailable"
    assert service.exec("web1", "cat", "--stdin", stdin=b"x" * 300_000,
                        code=125)["reason"] == "too_large"
    service.run("read", "web1", sshd.dir / "none", code=1)


def test_a_terminal_gets_colours_and_no_other_control(service, web1):
    terminal = service.terminal("exec", "web1", "--", r"printf '\033[31mred\033]0;title\007'")
    assert terminal.wait_exit() == 0
    wait_until(lambda: rb"\x07" in terminal.raw_output(), "the output")
    assert b"\x1b[31mred" in terminal.raw_output() and b"\x1b]" not in terminal.raw_output()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_stops_the_run(service, web1, number):
    process, run = start_sleeper(service)
    process.send_signal(number)
    service.finish(process, code=128 + number)
    assert service.wait_run(run)["reason"] == "cancelled"


def test_a_hangup_or_a_follower_leaving_lets_the_run_go_on(service, web1):
    process, run = start_sleeper(service)
    process.send_signal(signal.SIGHUP)
    process.wait()
    follower = service.spawn("runs", "follow", run)
    assert follower.stdout.readline() == b"ready\n"
    follower.send_signal(signal.SIGINT)
    service.finish(follower, code=130)
    assert service.json("runs", "show", run)["status"] == "running"
    assert service.json("runs", "cancel", run)["reason"] == "cancelled"


def test_a_terminal_that_vanishes_without_a_signal_is_a_hangup(service, web1):
    master, slave = os.openpty()
    process = service.spawn("exec", "web1", "--", "echo ready; sleep 50", stdout=slave)
    os.close(slave)
    assert os.read(master, 1) == b"r"
    os.close(master)
    service.finish(process)
    assert newest(service)["status"] == "running"


@pytest.mark.parametrize("command", ["yes", "echo y; sleep 50"])
def test_a_reader_that_leaves_stops_the_run(service, web1, command):
    reader, writer = os.pipe()
    process = service.spawn("exec", "web1", "--", command, stdout=writer)
    os.close(writer)
    assert os.read(reader, 1) == b"y"
    os.close(reader)
    assert service.finish(process, code=141).err == ""
    assert service.wait_run(newest(service)["id"])["reason"] == "cancelled"


def test_a_reader_that_is_stuck_does_not_block_an_interruption(service, web1):
    process = service.spawn("exec", "web1", "--", "yes")
    assert process.stdout.read(1) == b"y"
    process.terminate()
    assert service.wait_run(newest(service)["id"])["reason"] == "cancelled"
    assert process.wait(30) == 143


def test_a_full_disk_is_reported(service, web1):
    with open("/dev/full", "wb") as full:
        process = service.spawn("exec", "web1", "--", "uptime", stdout=full)
    assert "No space left" in service.finish(process, code=125).err


def test_a_held_command_says_how_to_go_on(service, web1):
    result = service.run("exec", "web1", "--", f"touch {web1.dir}/x; echo made", code=75)
    assert result.out == "" and "touch" in result.err
    approve = re.search(r"sandboxvm (approvals approve a-\w+)", result.err)[1].split()
    follower = service.spawn(*re.search(r"sandboxvm (runs follow .*)", result.err)[1].split())
    assert "--yes" in service.run(*approve, code=2).err
    assert not (web1.dir / "x").exists()
    service.ok(*approve, "--yes")
    assert service.finish(follower, code=0).out == "made\n"


def test_waiting_ends_with_the_decision_or_withdraws(service, web1):
    def wait():
        process = service.spawn("exec", "--wait", "web1", "--", f"touch {web1.dir}/x")
        return process, re.search(r"a-\w+", process.stderr.readline().decode())[0]

    process, request = wait()
    service.ok("approvals", "deny", request, "--note", "not today")
    assert "not today" in service.finish(process, code=77).err
    process, request = wait()
    process.send_signal(signal.SIGINT)
    service.finish(process, code=130)
    assert service.json("approvals", "show", request)["state"] == "withdrawn"


def test_approving_shows_everything_and_defaults_to_no(service, web1):
    command = f"echo '{'a' * 600}\r\x1b[2K\u200b'; cat >{web1.dir}/x; rm {web1.dir}/y"
    request = service.exec("web1", command, "--stdin", "--why", "clean\x1b[8m up",
                           stdin="line\x1b one\n")["approval"]
    terminal = service.terminal("approvals", "approve", request)
    assert f"rm {web1.dir}/y" in terminal.wait_for("[y/N]").replace("\n", "")
    shown = terminal.screen(history=True).replace("\n", "")
    for part in ("a" * 600 + r"\r\x1b[2K\u200b", r"line\x1b one\n", r"clean\x1b[8m", "`rm`",
                 web1.fingerprint):
        assert part in shown
    terminal.press("Enter")
    assert terminal.wait_exit() == 1
    assert service.json("approvals", "show", request)["state"] == "pending"
    terminal = service.terminal("approvals", "approve", request)
    terminal.wait_for("[y/N]")
    terminal.press("y", "Enter")
    assert terminal.wait_exit() == 0
    service.wait_run(service.json("approvals", "show", request)["runs"][0])
    assert (web1.dir / "x").read_text() == "line\x1b one\n"


def test_put_and_read(service, sshd):
    service.add_vm("web1", sshd, "--strict", "off")
    path = sshd.dir / "a file"
    service.ok("put", "web1", "-", path, stdin=b"one\ntwo\n\xff\0\n")
    for options, wanted in [([], b"one\ntwo\n\xff\0\n"), (["--tail", 2], b"two\n\xff\0\n"),
                            (["--offset", 1, "--length", 2], b"ne"), (["--tail-bytes=1"], b"\n")]:
        assert service.ok("read", "web1", path, *options).stdout == wanted


def test_a_fleet_is_folded_and_exits_with_the_highest_code(lab, service, sshd):
    for name in ("web10", "web2"):
        service.add_vm(name, sshd, "--tag", "web")
    service.add_vm("odd", lab.sshd(env={"CODE": "3"}), "--tag", "web")
    command = r"printf 'up\n--- fake\033c'; echo note$CODE >&2; exit ${CODE:-0}"
    result = service.run("exec", "@web", "--", command, code=3)
    assert result.out == ("--- web2,web10 (2): succeeded\n  up\n  --- fake\\x1bc\n"
                          "--- odd: failed (exit 3)\n  up\n  --- fake\\x1bc\n")
    assert result.err.startswith("web2,web10: note\nodd: note3\n")
    assert "2 succeeded, 1 failed" in result.err
    runs = service.objects("exec", "odd,web2", "--", command, code=3)
    assert {run["vm"]: run["exit_code"] for run in runs} == {"odd": 3, "web2": 0}
    held = service.run("exec", "@web", "--", f"rm {sshd.dir}/x", code=75)
    assert "3 held" in held.err and held.err.count("To approve it") == 1


def test_a_terminal_shows_a_fleets_progress(lab, service, sshd):
    service.add_vm("quick", sshd)
    service.add_vm("slow", lab.sshd(env={"PAUSE": "50"}))
    terminal = service.terminal("exec", "@all", "--", "sleep ${PAUSE:-0}")
    terminal.wait_for("1 of 2 done, 0 failed, 1 running: slow")
    terminal.press("C-c")
    assert terminal.wait_exit() == 130
    assert "1 succeeded, 1 failed" in terminal.screen()
