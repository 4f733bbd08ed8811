"""`sandboxvm shell` on a VM: the gate, the terminal, and what is left afterwards."""

import hashlib
import os
import re
import signal
import socket

import pytest
from support import Unavailable, wait_until
from support.processes import DEADLINE, alive
from support.service import program
from support.system import find_program

PROMPT = "ready> "
WRITE = ("--write", "--why", "repair it")
BREAK_GLASS = (*WRITE, "--break-glass")


def add_vm(service, name="web1", *flags, server="sshd", config=(), **account):
    user = service.lab.accounts.add(f"on{name}", **account)
    user.write(".profile", f"PS1='{PROMPT}'; export FROM_PROFILE=yes\n")
    made = getattr(service.lab, server)(user=user, config=config)
    vm = service.add_vm(name, made, *flags, password="password" in account)
    if not vm["guard"]:
        raise Unavailable(vm["guard_why"])
    return made


def open_shell(cli, *arguments, **options):
    terminal = cli.terminal("shell", *arguments, **options)
    terminal.wait_for(PROMPT.strip())
    return terminal


def enter(terminal, line, wanted):
    terminal.type(f"{line}\r")
    return terminal.wait_for(wanted)


def start_job(terminal):
    """Returns the id of a background job that ignores a hangup."""
    screen = enter(terminal, "clear; (trap '' HUP; exec sleep 300) & echo job=$!.",
                   re.compile(r"job=\d+\."))
    return int(re.search(r"job=(\d+)\.", screen)[1])


def last_run(service):
    return service.wait_run(service.objects("runs", "list", "--kind", "shell")[0]["id"])


def next_request(service):
    return wait_until(lambda: service.objects("approvals", "list"), "a request")[0]


def words(text):
    return " ".join(text.split())


@pytest.mark.parametrize("server", ["sshd", "dropbear"])
def test_a_guarded_shell_reads_like_a_login_and_changes_nothing(service, server):
    home = add_vm(service, server=server).home
    (home / "logs").mkdir()
    (home / "logs" / "application.log").write_text("the disk is full\n")
    terminal = open_shell(service, "web1", "--cwd", "logs", env={"TERM": "unheard-of"})
    assert words(terminal.screen()) == ("Read-only shell on web1 for up to 4h, recorded as run 2. "
                                        "Enter and ~. hang up. ready>")
    enter(terminal, "cat appl\t", "the disk is full")
    enter(terminal, 'word=größe; echo "$FROM_PROFILE $TERM ${#word} $(stty size)"',
          "yes xterm-256color 5 24 80")
    terminal.resize(100, 30)
    enter(terminal, "until [ $(tput cols) = 100 ]; do sleep 0.02; done; stty size", "30 100")
    enter(terminal, "touch ~/made", "--write")
    enter(terminal, "sudo id", "sudo does not work in a read-only shell")

    enter(terminal, "clear; sh -c 'echo first $((1 + 1)); exec cat'", "first 2")
    terminal.press("C-z")
    terminal.wait_for(re.compile(r"Stopped.*\s+ready>"))
    enter(terminal, "clear; fg", re.compile(r"\Ash -c"))
    enter(terminal, "again", "again\nagain")
    terminal.press("C-c")
    terminal.wait_for(re.compile(r"\^C\s+ready>"))
    job = start_job(terminal)
    terminal.type("exit 7\r")
    assert terminal.wait_exit() == 7
    run = last_run(service)
    assert (run["guarded"], run["exit_code"], run["may_be_running"], run["destructive"]) \
        == (True, 7, False, False)
    assert not alive(job) and not (home / "made").exists()
    assert "the disk is full" in run["stdout"]
    assert not re.search("sv_mark|sv_job|is ready|\x1e", run["stdout"])


def test_top_less_lnav_and_completion_work_under_the_guard(service):
    for name in ("top", "less", "lnav"):
        find_program(name)
    user = add_vm(service).user
    user.write("application.log", "".join(
        f"Mar  3 10:{number // 60:02}:{number % 60:02} web1 app[7]: event number {number}.\n"
        for number in range(200)))
    terminal = open_shell(service, "web1")

    def leave():
        terminal.type("q")
        terminal.wait_for(re.compile(r"\ndone 0\s+ready>"))

    enter(terminal, "clear; top; printf '\\ndone %s\\n' $?", re.compile(r"PID +USER"))
    leave()
    terminal.type("clear; less appl\t")
    terminal.wait_for("less application.log")
    enter(terminal, "; printf '\\ndone %s\\n' $?", "event number 0.")
    enter(terminal, "/number 150", "event number 160.")
    leave()
    enter(terminal, "clear; lnav application.log; printf '\\ndone %s\\n' $?", "event number 199.")
    leave()
    assert b"Refused" not in terminal.raw_output()


@pytest.mark.parametrize("shell", ["fish", "tcsh"])
def test_another_login_shell_is_guarded_or_kept_from_sudo(service, shell):
    home = add_vm(service, shell=shell, sudo="nopasswd").home
    typed = "touch made\nsudo touch raised\nexit 3\n"
    assert "--write" in service.run("shell", "web1", stdin=typed, code=3).out
    assert not (home / "made").exists()
    service.run("shell", "web1", *BREAK_GLASS, stdin=typed, code=3)
    assert (home / "made").exists() and not (home / "raised").exists()


def test_a_root_login_behind_a_jump_host_is_guarded(service, lab):
    add_vm(service, "gate")
    server = lab.sshd()
    service.add_vm("inner", server, "--via", "gate")
    result = service.run("shell", "inner", "--json", stdin=f"touch {server.dir}/made\n", code=1)
    assert result.json["guarded"] and "--write" in result.err
    assert not (server.dir / "made").exists()
    assert service.json("shell", "inner", "--cwd", "/no/such", code=125)["reason"] == "not_found"


def test_a_write_shell_takes_one_approval_and_ends_at_its_time(service):
    home = add_vm(service, sudo="nopasswd").home
    assert "--write needs --why" in service.run("shell", "web1", "--write", code=125).err
    assert "shell_timeout_max_seconds" in service.run("shell", "web1", "--for", "5h", code=125).err

    for ending in (signal.SIGINT, signal.SIGKILL):
        waiting = service.spawn("shell", "web1", *WRITE)
        request = next_request(service)
        assert request["timeout_seconds"] == 1800
        waiting.send_signal(ending)
        wait_until(lambda: service.request(request["id"])["state"] == "withdrawn", "a withdrawal")

    terminal = service.terminal("shell", "web1", *WRITE, "--for", "10m")
    request = service.request(next_request(service)["id"])
    assert (request["kind"], request["write"], request["timeout_seconds"]) == ("shell", True, 600)
    terminal.wait_for(request["id"])
    shown = service.ok("approvals", "show", request["id"]).out
    assert re.search(r"Opens +a shell that can write, without sudo", shown)
    held = service.objects("runs", "list", "--approval", request["id"])[0]
    assert "To watch the shell" in service.ok("approvals", "approve", request["id"], "--yes").out
    terminal.wait_for(PROMPT.strip())
    enter(terminal, "touch made; sudo id", "allow_sudo is off")
    enter(terminal, "clear; command sudo id; echo status $?", "status 1")
    job = start_job(terminal)
    service.ok("runs", "cancel", service.request(request["id"])["runs"][0])
    terminal.wait_exit()
    run = last_run(service)
    assert (run["guarded"], run["reason"], run["may_be_running"]) == (False, "cancelled", False)
    assert (home / "made").exists() and not alive(job)
    assert held["id"] != run["id"]
    for form in "text", "asciicast":
        replayed = service.ok("runs", "replay", held["id"], "--format", form).out
        assert replayed == service.ok("runs", "replay", run["id"], "--format", form).out
        assert "allow_sudo" in replayed

    timed = service.run("shell", "web1", *BREAK_GLASS, "--for", "2", "--", "sleep 300", code=124)
    assert "time is up" in timed.err and "this shell ends in" in timed.out


def test_sudo_gets_the_stored_password_where_it_is_allowed(service):
    add_vm(service, "web1", "--sudo", "on", sudo="password", password="made-up Tr0ub4dor")
    refused = service.run("shell", "web1", "--", "sudo id", code=77)
    assert "--write" in refused.err
    terminal = open_shell(service, "web1", *BREAK_GLASS)
    screen = enter(terminal, "sudo sh -c 'echo $(id -un) is $$.; trap \"\" HUP; exec sleep 300'",
                   re.compile(r"root is \d+\."))
    os.kill(terminal.pid, signal.SIGKILL)
    run = last_run(service)
    assert not run["may_be_running"] and not alive(int(re.search(r"is (\d+)\.", screen)[1]))

    open_shell(service, "web1", *BREAK_GLASS)
    service.ok("vm", "edit", "web1", "--sudo", "off")
    assert "no longer allows sudo" in last_run(service)["message"]


def test_policy_and_site_rules_apply_as_to_unreadable_code(lab):
    service = lab.service(config='rules = ({ action = "forbid"; pattern = "cat /etc/shadow"; });')
    add_vm(service)

    def approved(*arguments):
        waiting = service.spawn("shell", "web1", "--json", *arguments)
        request = next_request(service)
        service.ok("approvals", "approve", request["id"], "--yes")
        return request["why"], service.finish(waiting).json

    why, run = approved("--", "touch made")
    assert "site rule" in why and (run["guarded"], run["exit_code"]) == (True, 1)
    assert service.json("shell", "web1", "--", "cat /etc/shadow", code=77)["reason"] == "forbidden"
    service.ok("vm", "edit", "web1", "--policy", "reviewed")
    why, run = approved("--", "true")
    assert "reviewed" in why and run["guarded"]
    service.ok("vm", "edit", "web1", "--policy", "catalog")
    assert service.json("shell", "web1", *WRITE, code=77)["reason"] == "catalog_only"
    service.ok("vm", "edit", "web1", "--policy", "open", "--strict", "off")
    assert not service.json("shell", "web1", "--", "touch made")["guarded"]

    agent = service.connect()
    agent.ok("chat.open", chat="helper")
    assert agent.call("shell", name="web1").results[0]["reason"] == "permission_denied"
    service.ok("settings", "set", "max_shells", 0)
    assert "max_shells" in service.json("shell", "web1", code=None)["message"]


def test_an_unguarded_shell_ends_when_its_vm_is_strict_again(service):
    add_vm(service)
    service.ok("vm", "edit", "web1", "--strict", "off", "--for", "1h")
    terminal = open_shell(service, "web1")
    assert service.objects("runs", "list", "--kind", "shell")[0]["timeout_seconds"] <= 3600
    enter(terminal, "touch made && echo changed $?", "changed 0")
    service.ok("vm", "edit", "web1", "--strict", "on")
    assert "strict again" in last_run(service)["message"]


def test_a_client_keeps_nothing_of_a_shell_that_was_ended(service):
    add_vm(service)
    connection = service.connect()
    connection.send("shell", name="web1")
    passed = []
    while not passed:
        _, passed, _, _ = socket.recv_fds(connection.socket, 65536, 1)
    with socket.socket(fileno=passed[0]) as direct:
        direct.settimeout(DEADLINE)
        assert direct.recv(1) == b"\0"
        service.ok("runs", "cancel", service.objects("runs", "list", "--kind", "shell")[0]["id"])
        while direct.recv(4096):
            pass
        with pytest.raises(BrokenPipeError):
            direct.send(b"x")


def test_what_a_server_lacks_is_named(service):
    add_vm(service, "nopty", config=["PermitTTY no"])
    assert "PermitTTY" in service.run("shell", "nopty", code=125).err
    server = add_vm(service, "web1", config=["MaxSessions 2"])
    tools = server.dir / "tools"
    tools.mkdir()
    for name in ("setpriv", "sha256sum"):
        (tools / name).write_text("#!/bin/sh\necho no\nexit 1\n")
        (tools / name).chmod(0o755)
    server.user.write(".bashrc", f"PATH={tools}:$PATH\n")
    service.restart()
    assert "util-linux" in service.run("shell", "web1", *BREAK_GLASS, code=125).err
    for _ in ("found out", "known"):
        assert "--write" in service.run("shell", "web1", "--", "touch made", code=77).err
    assert not (server.home / "made").exists()


def test_piped_input_a_large_paste_and_a_flood(service):
    add_vm(service)
    assert "6x7=42" in service.run("shell", "web1", stdin="echo 6x7=$((6 * 7)); false", code=1).out
    flood = service.ok("shell", "web1", "--", "seq 400000").out
    assert flood == "".join(f"{number}\r\n" for number in range(1, 400001))

    terminal = open_shell(service, "web1")
    text = "".join(f"line {number} of a long paste\n" for number in range(10000))
    enter(terminal, f"stty -echo -icanon; echo go $?; head -c {len(text)} | md5sum; stty sane",
          "go 0")
    terminal.type(text)
    terminal.wait_for(hashlib.md5(text.encode()).hexdigest())
    enter(terminal, "sh -c 'yes flood | head -c 1000000; exec sleep 300'", "flood\nflood\n")
    terminal.press("C-c")
    terminal.wait_for(re.compile(r"ready>\s*$"))


def test_the_terminal_comes_back_and_the_session_ends(service, lab):
    server = add_vm(service)
    link = lab.proxy(server)
    service.add_vm("far", link)
    line = f'stty -g; {program()} shell "$@"; echo "code $?"; stty -g; read -r _'

    def wrapped(*arguments):
        terminal = lab.terminal(["sh", "-c", line, "sh", *arguments], env=service.env)
        terminal.wait_for(PROMPT.strip())
        return terminal, terminal.screen().split()[0]

    terminal, modes = wrapped("web1")
    job = start_job(terminal)
    enter(terminal, "tput smcup; tput civis; echo hidden $?", "hidden 0")
    terminal.type("\r~.")
    terminal.wait_for(re.compile(rf"Hung up\.\s+code \d+\s+{modes[:40]}"))
    assert modes in "".join(terminal.screen().split("code")[1].split())
    assert (terminal.query("alternate_on"), terminal.query("cursor_flag")) == ("0", "1")
    assert not alive(job)

    terminal, _ = wrapped("far", *BREAK_GLASS)
    job = start_job(terminal)
    link.cut()
    terminal.wait_for("code 255")
    assert last_run(service)["may_be_running"]
    wait_until(lambda: not alive(job), "the VM to end the session by itself")

    terminal = open_shell(service, "web1", *BREAK_GLASS)
    screen = enter(terminal, "setsid -f sh -c 'echo daemon=$$.; exec sleep 300'",
                   re.compile(r"daemon=\d+\."))
    lab.defer(os.kill, int(re.search(r"daemon=(\d+)\.", screen)[1]), signal.SIGKILL)
    enter(terminal, "echo left $?", "left 0")
    service.ok("settings", "set", "sandbox_tools_enabled", "false")
    run = last_run(service)
    assert (run["reason"], run["may_be_running"]) == ("tools_disabled", True)


@pytest.mark.parametrize("before", ["stty -echo; sleep 1", "sleep 1; stty -echo"])
def test_a_large_paste_into_a_late_reader_that_hides_its_input(service, before):
    """OpenSSH answers what has piled up with one dummy packet, which libssh2 may not take."""
    add_vm(service)
    text = "".join(f"{number:099}\n" for number in range(6000))
    line = f"{before}; for part in 1 2 3; do head -n 2000; sleep 0.2; done | md5sum"
    assert hashlib.md5(text.encode()).hexdigest() in service.ok("shell", "web1", "--", line,
                                                                stdin=text).out
