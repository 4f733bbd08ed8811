"""Warm connections and spare shells."""

import signal
import time

import pytest

from remote import FREE, command_lines, wait_for_process, wait_until_bare, waiting_shells
from support import Dropbear, contents, wait_until
from support.processes import send_signal

RENEWED_AFTER = 30  # seconds


def warm(service, name="web1"):
    service.exec(name, "true", code=0)


def test_one_login_serves_many_commands(service, any_server):
    began = time.monotonic()
    service.add_vm("web1", any_server)
    warm(service)
    logins = any_server.logins()
    for number in range(100):
        assert service.ok("exec", "web1", "--", f"echo {number} {'# $$' * (number > 20)}").out == \
            f"{number}\n"
    # Only on a slow machine does a login get old enough to be renewed.
    assert any_server.logins() - logins <= (time.monotonic() - began) // RENEWED_AFTER
    spares = 1 if isinstance(any_server, Dropbear) else 2
    wait_until(lambda: waiting_shells(any_server) == spares, "spare shells")


def test_a_shell_is_used_again_after_a_clean_command(service, any_server):
    service.add_vm("web1", any_server)
    sessions = {service.ok("exec", "web1", "--", "cut -d' ' -f6 /proc/self/stat").out
                for _ in range(20)}
    assert len(sessions) < 20


def test_a_changed_priority_never_reaches_a_later_command(service, sshd):
    service.add_vm("web1", sshd, *FREE)
    before = service.ok("exec", "web1", "--", "nice").out
    service.ok("exec", "web1", "--", "renice -n 19 -g 0")
    assert service.ok("exec", "web1", "--", "nice").out == before


@pytest.mark.parametrize("launcher", ["", "timeout 60", "setsid -f"])
def test_a_background_child_never_reaches_a_later_command(service, any_server, launcher):
    service.add_vm("web1", any_server, *FREE)
    scratch = any_server.dir
    (scratch / "late").write_text(
        f"trap '' PIPE; cd {scratch}; exec 8>&1 9>&2 >&- 2>&-\n"
        "until [ -e go ]; do sleep 0.02; done; echo late >&8; echo late >&9; touch done\n")
    service.exec("web1", f"({launcher} sh {scratch}/late &)", code=0)
    run = service.exec("web1", f"cd {scratch}; touch go; until [ -e done ]; do sleep 0.02; done")
    assert (run["exit_code"], run["stdout"], run["stderr"]) == (0, "", "")


def test_stopping_a_command_spares_an_earlier_ones_child(service, sshd):
    service.add_vm("web1", sshd, *FREE)
    service.exec("web1", "nohup sleep 300 >/dev/null 2>&1 &", code=0)
    service.exec("web1", "sleep 301", "--timeout", 1, code=124)
    assert "sleep 300" in command_lines(sshd)


def test_output_left_non_blocking_is_not_inherited(service, sshd):
    service.add_vm("web1", sshd, *FREE)
    service.exec("web1", "dd oflag=nonblock count=0", code=0)
    assert len(service.ok("exec", "web1", "--", "head -c 9000000 /dev/zero").stdout) == 9_000_000


def test_a_waiting_shell_that_was_killed_is_replaced(service, any_server):
    service.add_vm("web1", any_server)
    warm(service)
    wait_until(lambda: waiting_shells(any_server), "a waiting shell")
    for pid in any_server.processes():
        if contents(f"/proc/{pid}/cmdline").startswith(b"bash\0--norc"):
            send_signal(pid, signal.SIGKILL)
    time.sleep(1.5)  # Long enough for the connection to be checked before use.
    warm(service)


def test_a_vm_can_do_without_spare_shells(service, sshd):
    service.add_vm("web1", sshd, "--spare-shells", "off")
    for _ in range(3):
        warm(service)
    service.ok("vm", "disable", "web1")
    wait_until_bare(sshd)
    assert sshd.log().count("Starting session") == 4


@pytest.mark.parametrize("setting", ["MaxSessions 1", "MaxSessions 2"])
def test_a_server_with_few_sessions(lab, service, setting):
    server = lab.sshd(config=[setting])
    service.add_vm("web1", server)
    for number in range(15):
        assert service.ok("exec", "web1", "--", f"echo {number} # $$").out == f"{number}\n"


@pytest.mark.parametrize("spares", ["on", "off"])
def test_an_idle_connection_answers_the_servers_keepalives(lab, service, spares):
    server = lab.sshd(config=["ClientAliveInterval 1", "ClientAliveCountMax 60"])
    service.add_vm("web1", server, "--spare-shells", spares)
    warm(service)
    logins = server.logins()
    wait_until(lambda: server.log().count("for keepalive") >= 3, "three answers")
    warm(service)
    assert server.logins() == logins


@pytest.mark.parametrize("change", [
    ("vm", "edit", "web1", "--sudo", "on"), ("vm", "disable", "web1"), ("vm", "rm", "web1"),
    ("vm", "disable", "jump"), ("settings", "set", "sandbox_tools_enabled", "false"),
    ("settings", "set", "idle_connection_seconds", "1")], ids=" ".join)
def test_what_closes_connections(lab, service, sshd, change):
    service.add_vm("jump", lab.sshd())
    service.add_vm("web1", sshd, "--via", "jump")
    warm(service)
    assert sshd.processes()
    service.ok(*change)
    wait_until_bare(sshd)


def test_a_connection_in_use_is_closed_when_its_run_ends(service, sshd):
    service.add_vm("web1", sshd, *FREE)
    process = service.spawn("exec", "web1", "--",
                            f"until [ -e {sshd.dir}/go ]; do sleep 0.05; done")
    wait_for_process(sshd, "sleep 0.05")
    service.ok("settings", "set", "idle_connection_seconds", 0)
    (sshd.dir / "go").touch()
    service.finish(process, code=0)
    wait_until_bare(sshd)


@pytest.mark.parametrize("spares", ["on", "off"])
@pytest.mark.parametrize("silently", [False, True])
def test_after_a_reboot_the_next_command_runs_once(lab, service, sshd, silently, spares):
    proxy = lab.proxy(sshd)
    service.add_vm("web1", proxy, *FREE, "--spare-shells", spares)
    warm(service)
    if silently:
        proxy.freeze(new=False)
        time.sleep(1.5)  # Long enough for the connection to be checked before use.
    sshd.restart()
    if not silently:
        wait_until(lambda: service.json("status")["idle_connections"] == 0, "the loss to show")
    service.exec("web1", f"echo x >>{sshd.dir}/count", code=0)
    assert (sshd.dir / "count").read_text() == "x\n"
