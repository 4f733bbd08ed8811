"""The fixtures themselves: a fault in one would let other tests pass for the wrong reason."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from support import Lab, alive, wait_until
from support.processes import descendants, end

WITHOUT_MAIN_THREAD = """
import ctypes, threading, time
threading.Thread(target=time.sleep, args=[600]).start()
ctypes.CDLL(None).pthread_exit(None)
"""


def ssh(server, command):
    return subprocess.run([*server.ssh_command(), command], stdin=subprocess.DEVNULL,
                          capture_output=True, text=True, timeout=60)


def test_a_login_gets_an_empty_home_and_is_logged(any_server):
    assert ssh(any_server, "echo $HOME").stdout == f"{any_server.home}\n"
    assert (any_server.connections(), any_server.logins()) == (1, 1)


def test_stopping_a_server_ends_its_orphans(any_server):
    pid = int(ssh(any_server, "setsid sleep 600 >/dev/null 2>&1 & echo $!").stdout)
    assert pid in any_server.processes()
    any_server.stop()
    assert not alive(pid)


def test_a_process_lives_until_its_last_thread_ends(lab):
    """A killed service's socket still takes connections after its main thread has gone."""
    process = subprocess.Popen([sys.executable, "-c", WITHOUT_MAIN_THREAD])
    lab.defer(end, process)
    wait_until(lambda: "(zombie)" in Path(f"/proc/{process.pid}/status").read_text())
    assert alive(process.pid) and process.pid in descendants(os.getpid())
    process.kill()
    wait_until(lambda: not alive(process.pid))
    assert process.poll() == -signal.SIGKILL


def test_the_host_key_can_be_replaced_on_the_same_port(any_server):
    before = any_server.fingerprint
    any_server.replace_host_key()
    assert any_server.fingerprint != before
    assert ssh(any_server, "true").returncode == 0


def test_sshd_counts_attempts_to_authenticate(sshd):
    assert sshd.auth_attempts() == 0
    ssh(sshd, "true")
    assert sshd.auth_attempts() > 0


@pytest.mark.parametrize("kind", ["sshd", "dropbear"])
def test_an_account_is_real_here_and_unknown_to_the_machine(lab, kind):
    user = lab.accounts.add("diag", shell="dash", groups=["oncall"], sudo="password", password="pw")
    server = getattr(lab, kind)(user=user)
    assert ssh(server, "id -Gn; echo pw | sudo -S id -u").stdout == "diag oncall\n0\n"
    assert pwd.getpwnam("diag").pw_uid == user.uid
    assert str(user.home) not in Path(f"/proc/{os.getppid()}/root/etc/passwd").read_text()


def test_the_proxy_freezes_and_cuts(lab, sshd):
    proxy = lab.proxy(sshd)
    proxy.freeze()
    with socket.create_connection((proxy.host, proxy.port), timeout=0.2) as client:
        with pytest.raises(TimeoutError):
            client.recv(100)
        client.settimeout(60)
        proxy.thaw()
        assert client.recv(100).startswith(b"SSH-2.0-")
        proxy.cut()
        assert client.recv(100) == b""


def test_the_terminal_types_resizes_and_reports_the_exit(lab):
    terminal = lab.terminal(["sh", "-c", 'echo ready; read -r a; stty size; echo "<$a>"; exit 3'])
    terminal.wait_for("ready")
    terminal.resize(100, 30)
    terminal.type("é;")
    terminal.press(";", "Enter")
    assert "30 100" in terminal.wait_for("<é;;>")
    assert terminal.wait_exit() == 3
    wait_until(lambda: terminal.raw_output().startswith(b"ready\r\n"))


def test_a_frozen_service_is_thawed_before_it_is_told_to_end(service, monkeypatch):
    """A SIGCONT that reaches a sanitized program during its leak check hangs it."""
    process, kill, sent = service.process, os.kill, []
    kill(process.pid, signal.SIGSTOP)
    monkeypatch.setattr(os, "kill", lambda pid, number: (sent.append(number), kill(pid, number)))
    service.stop()
    assert (sent, process.returncode) == ([signal.SIGCONT, signal.SIGTERM], 0)


def test_a_service_that_does_not_end_is_described(lab):
    service = lab.service(start=False)
    service.start(preexec_fn=lambda: signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM]))
    wait_until(lambda: "is listening" in service.log())
    with pytest.raises(TimeoutError, match=r"(?s)sandboxvmd.*ShdPnd 0+4000.*is listening"):
        service.stop(timeout=0)


def test_a_sanitizer_report_fails_the_test():
    with pytest.raises(AssertionError, match="heap-use-after-free"), Lab() as lab:
        path = lab.environment(lab.user)["ASAN_OPTIONS"].partition("=")[2]
        Path(f"{path}.1").write_text("heap-use-after-free")
    assert not lab.dir.exists()


def test_a_run_without_root_ends_by_saying_what_it_skipped(lab):
    tests, here = lab.directory(), Path(__file__).parent
    shutil.copy(here / "conftest.py", tests)
    (tests / "test_some.py").write_text(
        "from support import Unavailable\n"
        "def test_users(): raise Unavailable('making Unix users needs root')\n"
        "def test_shell(): raise Unavailable('fish is not installed')\n")
    printed = subprocess.check_output([sys.executable, "-m", "pytest", "-q", "-n1"], cwd=tests,
                                      env={**os.environ, "PYTHONPATH": str(here)}, text=True)
    assert "2 skipped" in printed
    assert printed.splitlines()[-1].startswith("Skipped for lack of root: 1 of the tests.")
