"""What a command meets on the VM, and how it ends."""

import os
import random
import re
import shutil

import pytest

from remote import FREE, bare_path, cancel_running, command_lines, wait_for_process
from support import wait_until
from support.system import find_program

QUOTING = r"""x=1; echo "$x" 'a!b\c'; [[ $x ]] && printf '%s\n' $'t\tb' "it's"
echo ~ {a,b}"""


@pytest.fixture
def vm(service, any_server):
    service.add_vm("vm", any_server, *FREE)
    return any_server


def outcome(run):
    return run["status"], run["exit_code"], run["stdout"], run["stderr"]


def sleepers(server):
    return [line for line in command_lines(server) if re.search(r" 30\d$", line)]


def test_streams_stay_apart_and_only_the_exit_code_decides(service, vm):
    def run(command):
        return outcome(service.exec("vm", command))

    assert run("echo a; echo b >&2") == ("succeeded", 0, "a\n", "b\n")
    assert run("printf a; printf b >&2; exit 3") == ("failed", 3, "a", "b")
    assert run("exec >&- 2>&-; sleep 0.1; exit 5") == ("failed", 5, "", "")
    assert run("exec echo replaced") == ("succeeded", 0, "replaced\n", "")
    assert run("trap 'echo bye' EXIT; exit 255") == ("failed", 255, "bye\n", "")
    assert run("echo 'open")[:3] == ("failed", 2, "")
    assert run("echo a # comment \\")[:3] == ("succeeded", 0, "a\n")
    assert service.ok("exec", "vm", "--", r"printf 'caf\351\000end'").stdout == b"caf\xe9\0end"


def test_a_signal_is_named_and_an_exit_code_is_not_taken_for_one(service, vm):
    for command, code, signal in [("kill -9 $$", 137, "KILL"), ("kill -XCPU $$", 152, "XCPU"),
                                  ("kill 0", 143, "TERM"), ("exit 137", 137, None),
                                  ("kill -9 $BASHPID", 137, "KILL")]:
        run = service.exec("vm", f"ulimit -c 0; {command}", code=code)
        assert (*outcome(run), run["signal"]) == ("failed", code, "", "", signal)


def test_a_background_child_neither_delays_the_result_nor_dies(lab, service, vm):
    latch = lab.latch()
    run = service.exec("vm", f"({latch.command}; seq 99999 && seq 99999 >&2 && touch {vm.dir}/m) & "
                             "sleep 300 | sleep 301 & echo hi; exit 4")
    assert outcome(run) == ("failed", 4, "hi\n", "") and "not kept" in run["message"]
    service.ok("vm", "disable", "vm")
    wait_until(lambda: command_lines(vm).count("cat") == 2, "the channel to close")
    assert sorted(sleepers(vm)) == ["sleep 300", "sleep 301"]
    latch.release()
    wait_until((vm.dir / "m").exists, "the child to outlive its output")


def test_output_through_a_filter_is_whole(service, vm):
    log = vm.dir / "log"
    slowly = f"while read -r line; do sleep 0.4; echo $line; done | tee {log}"
    for start in [f"exec > >(tee {log}) 2>&1"] * 10 + [
            f"exec > >({slowly}); : $$", f"exec > >({slowly}); sleep 300 & true",
            f"mkfifo {log}.p; ({slowly}) <{log}.p & exec >{log}.p"]:
        run = service.exec("vm", f"{start}; echo one; echo two")
        assert outcome(run) == ("succeeded", 0, "one\ntwo\n", ""), start
        assert log.read_text() == "one\ntwo\n" and bool(run["message"]) == ("sleep 300" in start)
        log.unlink()


def test_a_filter_that_never_ends_is_stopped_with_its_command(service, sshd):
    service.add_vm("vm", sshd, *FREE)
    process = service.spawn("exec", "--json", "vm", "--", "exec > >(cat; sleep 300); echo one")
    wait_for_process(sshd, "sleep 300")
    cancel_running(service)
    run = service.finish(process).json
    assert (run["reason"], run["stdout"], run["may_be_running"]) == ("cancelled", "one\n", False)
    assert not sleepers(sshd)


def test_a_daemon_that_outlives_a_stop_is_owned_up_to(service, sshd):
    service.add_vm("vm", sshd, *FREE)
    for start, left in ("env -i setsid -f sleep 300", True), ("true", False):
        process = service.spawn("exec", "--json", "vm", "--", f"{start}; sleep 301")
        wait_for_process(sshd, "sleep 301")
        wait_for_process(sshd, "sleep 300")
        cancel_running(service)
        assert service.finish(process).json["may_be_running"] == left
        assert sleepers(sshd) == ["sleep 300"]


def test_floods_do_not_stall(service, vm):
    run = service.exec("vm", "head -c 5000000 /dev/zero >&2; echo done", code=0)
    assert (run["stdout"], run["stderr_bytes"]) == ("done\n", 5_000_000)
    run = service.exec("vm", "yes", "--timeout", 1, code=124)
    assert run["stdout_truncated"] and not run["may_be_running"]


@pytest.mark.parametrize("suffix", ["", "# $$"], ids=["in a subshell", "in the shell itself"])
def test_nothing_waits_for_input_and_each_command_starts_clean(service, vm, suffix):
    def output(command):
        return service.exec("vm", f"{command} {suffix}", code=0)["stdout"]

    look = 'cat; pwd; umask; echo "$x" $#; ls /dev/fd; grep -E "Sig(Ign|Blk)" /proc/self/status'
    first = output(look)
    assert "\n 0\n0\n1\n2\n3\nSig" in first
    output("cd /; umask 777; export x=1; trap '' INT; pwd() { :; }")
    assert [output(look) for _ in range(3)] == [first] * 3
    assert output("continue; break; echo on") == "on\n"
    assert "/usr/sbin" in output("echo $PATH").split(":")


def test_input_and_long_commands_arrive_byte_for_byte(service, vm):
    def cat(data):
        return service.ok("exec", "--stdin", "vm", "--", "cat", stdin=data).stdout

    for data in b"-", b"%s\\n'\0\n\n", bytes(256 * 1024), random.Random(1).randbytes(256 * 1024):
        assert cat(data) == data
    unread = service.exec("vm", "echo hi", "--stdin", stdin=bytes(256 * 1024))
    assert outcome(unread) == ("succeeded", 0, "hi\n", "")
    for repeats in 1, 250:
        text = bytes(byte for byte in range(1, 256) if byte != ord("'")) * repeats
        assert service.ok("exec", "vm", "--", b"printf %s '" + text + b"'").stdout == text


STUBBORN = [
    "sleep 301",
    "trap '' TERM; sleep 302 | cat",
    "(sleep 303 &); timeout 400 sleep 303",
    "setsid -w sleep 304",
    "ln -s /bin/sleep ~/'a) Z 1'; ~/'a) Z 1' 305",
]


@pytest.mark.parametrize("server_kind", ["sshd", "dropbear"])
@pytest.mark.parametrize("own_account", [False, True])
def test_a_time_limit_ends_every_process(lab, service, server_kind, own_account):
    server = getattr(lab, server_kind)(user=lab.accounts.add("diag") if own_account else None)
    service.add_vm("vm", server, *FREE)
    started = [service.spawn("exec", "--json", "--timeout", 1, "vm", "--",
                             f"echo so far; {command}; touch {server.dir}/m")
               for command in STUBBORN]
    for process in started:
        run = service.finish(process, code=124).json
        assert (*outcome(run)[:3], run["may_be_running"]) == ("timeout", None, "so far\n", False)
    assert not sleepers(server) and not (server.dir / "m").exists()


@pytest.mark.parametrize("way", ["cancel", "kill switch", "crash"])
def test_other_ways_to_stop_end_every_process(service, vm, way):
    process = service.spawn("exec", "--json", "vm", "--", f"sleep 300; touch {vm.dir}/m")
    wait_for_process(vm, "sleep 300")
    if way == "crash":
        service.kill()
        wait_until(lambda: not vm.processes(), "the VM to clean up")
    else:
        if way == "cancel":
            cancel_running(service)
        else:
            service.ok("settings", "set", "sandbox_tools_enabled", "false")
        run = service.finish(process).json
        assert (run["status"], run["exit_code"], run["may_be_running"]) == ("failed", None, False)
    assert not sleepers(vm) and not (vm.dir / "m").exists()


@pytest.mark.parametrize("shell, files", [
    ("bash", [".bashrc"]), ("zsh", [".zshenv"]), ("tcsh", [".tcshrc"]), ("dash", []), ("ash", []),
    ("fish", [".config/fish/config.fish"])])
def test_any_login_shell_with_noisy_start_up_files(lab, service, shell, files):
    if shell == "ash":
        shell = lab.directory() / "ash"
        shell.symlink_to(find_program("busybox"))
    user = lab.accounts.add("diag", shell=str(shell))
    for name in files:
        (user.home / name).parent.mkdir(parents=True, exist_ok=True)
        user.write(name, "echo noise\nprintf unfinished\nsh -c 'echo noise >&2; read a; read b'\n")
    server = lab.sshd(user=user, config=[f"Banner {user.write('banner', 'Keep out', 0o644)}"])
    service.add_vm("vm", server, *FREE)
    expected = f"1 a!b\\c\nt\tb\nit's\n{user.home} a b\n"
    for _ in range(3):
        assert outcome(service.exec("vm", QUOTING)) == ("succeeded", 0, expected, "")
    assert service.ok("read", "vm", "banner").stdout == b"Keep out"


def check_small_host(service, server):
    assert outcome(service.exec("vm", "printf '%s\n' 'a!b\\c'; exit 3")) == \
        ("failed", 3, "a!b\\c\n", "")
    assert service.exec("vm", "kill -9 $$")["signal"] == "KILL"
    data = random.Random(2).randbytes(100_000)
    service.ok("put", "vm", service.user.write("data", data), server.dir / "data")
    assert service.ok("read", "vm", server.dir / "data").stdout == data
    run = service.exec("vm", "(sleep 301 &); sleep 302 | cat", "--timeout", 1, code=124)
    assert not run["may_be_running"] and not sleepers(server)


@pytest.mark.parametrize("lacking", ["bash", "setsid"])
def test_a_host_without_bash_and_perhaps_setsid(lab, service, lacking):
    server = lab.sshd(env={"PATH": str(bare_path(lab, lacking))})
    assert service.add_vm("vm", server, *FREE)["facts"]["shell"] == "sh"
    check_small_host(service, server)


@pytest.mark.parametrize("sh", ["busybox", "bash"])
def test_a_host_with_another_bin_sh(lab, service, accounts, sh):
    script = lab.directory() / "login"
    script.write_text(f"mount --bind {find_program(sh)} {os.path.realpath('/bin/sh')}\n"
                      f"PATH={bare_path(lab)} exec /bin/sh -c \"$SSH_ORIGINAL_COMMAND\"\n")
    server = lab.sshd(config=[f"ForceCommand unshare --mount sh {script}"])
    service.add_vm("vm", server, *FREE)
    check_small_host(service, server)


def test_a_line_judged_as_bash_runs_under_no_other_shell(lab, service):
    path = bare_path(lab)
    (path / "bash").symlink_to(shutil.which("bash"))
    server = lab.sshd(env={"PATH": str(path)})
    service.add_vm("vm", server, *FREE)
    (path / "bash").unlink()
    server.restart()
    run = service.exec("vm", f"touch {server.dir}/m")
    assert (run["status"], run["exit_code"]) == ("failed", None) and "bash" in run["message"]
    assert not (server.dir / "m").exists()
    service.ok("vm", "test", "vm")
    service.exec("vm", "true", code=0)


def test_a_forced_command_runs_once_and_is_no_result(lab, service):
    count = lab.directory() / "count"
    server = lab.sshd(config=[f'ForceCommand echo >>{count}; echo "$SSH_ORIGINAL_COMMAND" Go away'])
    service.add_vm("vm", server, pin=False)
    result = service.run("vm", "test", "vm", "--fingerprint", server.fingerprint)
    assert result.code != 0 and "forced command" in result.err and "Go away" in result.err
    assert service.json("vm", "show", "vm")["fingerprint"] is None
    assert count.read_text() == "\n"


def test_output_survives_new_keys(lab, service):
    service.add_vm("vm", lab.sshd(config=["RekeyLimit 256K"]), *FREE)
    data = random.Random(3).randbytes(256 * 1024)
    for _ in range(4):
        result = service.ok("exec", "--stdin", "vm", "--", "cat; seq 300000 >&2", stdin=data)
        assert result.stdout == data and result.err.split() == list(map(str, range(1, 300001)))


def test_what_test_learns(service, web1):
    facts = service.json("vm", "show", "web1")["facts"]
    assert (facts["account"], facts["shell"]) == (web1.user.name, "bash")
    assert os.uname().release in facts["kernel"] and facts["os"]
    assert facts["login_shell"] == web1.user.shell
    assert (facts["package_manager"] == "apt") == bool(shutil.which("apt-get"))
    for tool in "ps", "mtr", "jq":
        assert (tool in facts["tools"]) == bool(shutil.which(tool))
