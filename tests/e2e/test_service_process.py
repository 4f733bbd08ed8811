"""Finding, starting and stopping the service, and what its socket puts up with."""

import contextlib
import fcntl
import os
import resource
import shutil
import signal
import socket
import stat
import subprocess
import time
from pathlib import Path

import pytest

from support import alive, program, wait_until
from support.processes import send_signal
from support.protocol import REQUEST, VERSION, WHOLE_CONNECTION, frame

not_installed = pytest.mark.skipif(
    os.path.exists("/etc/sandboxvm") or os.path.exists("/run/sandboxvm"),
    reason="this machine has a shared service")


def end_later(lab, pid):
    def end():
        send_signal(pid, signal.SIGTERM)
        wait_until(lambda: not alive(pid), "the service to end")

    lab.defer(end)
    return pid


def daemon(cli, *arguments, env=None):
    return subprocess.run([program("sandboxvmd"), *map(str, arguments)], env=cli.environment(env),
                          capture_output=True, text=True, timeout=60, check=False)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def cpu_ticks(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return int(fields[11]) + int(fields[12])


@pytest.fixture
def lazy(lab):
    return lab.service(start=False)


def test_ten_racing_clients_share_one_service(lazy):
    clients = [lazy.spawn("status", "--json") for _ in range(10)]
    assert {lazy.finish(client, code=0).json["pid"] for client in clients} == {lazy.pid}
    assert mode(lazy.home) == 0o700
    assert not any(mode(path) & 0o077 for path in lazy.home.iterdir())


def test_a_crash_leaves_nothing_in_the_way(lazy):
    first = lazy.json("status")["pid"]
    lazy.kill()
    assert lazy.socket.exists()
    assert lazy.json("status")["pid"] != first


def test_stop_waits_for_the_end(lazy):
    for _ in range(3):
        pid = lazy.json("status")["pid"]
        lazy.ok("stop")
        assert not alive(pid)
        assert not lazy.socket.exists()


def test_it_keeps_nothing_of_its_starter(lazy):
    read_end, write_end = os.pipe()
    client = lazy.spawn("status", "--json", pass_fds=[write_end])
    os.close(write_end)
    pid = lazy.finish(client, code=0).json["pid"]
    os.set_blocking(read_end, False)
    assert os.read(read_end, 1) == b""
    os.close(read_end)
    assert os.getsid(pid) not in (client.pid, os.getsid(0), pid)
    assert resource.prlimit(pid, resource.RLIMIT_CORE) == (0, 0)
    if os.geteuid() == 0:
        assert os.readlink(f"/proc/{pid}/cwd") == "/"
    else:
        with pytest.raises(PermissionError):
            os.readlink(f"/proc/{pid}/cwd")


@pytest.mark.parametrize("home", ["relative/dir", "~/tilde", "/".join(["long" * 20] * 4)],
                         ids=["relative", "tilde", "long"])
def test_any_home_will_do(lab, home):
    cli = lab.cli(env={"SANDBOXVM_HOME": home})
    pid = end_later(lab, cli.json("status")["pid"])
    absolute = cli.user.home / home.removeprefix("~/")
    assert cli.json("status", env={"SANDBOXVM_HOME": str(absolute)})["pid"] == pid
    assert (absolute / "sandboxvm.sock").is_socket()


@not_installed
def test_without_variables_it_uses_the_xdg_directories(lab):
    config = lab.directory()
    (config / "sandboxvm").mkdir()
    (config / "sandboxvm/sandboxvm.conf").write_text("sandbox_max_sessions = 7;")
    cli = lab.cli(env={"XDG_CONFIG_HOME": str(config)})
    status = cli.json("status")
    end_later(lab, status["pid"])
    assert status["sessions_max"] == 7
    assert (cli.user.home / ".local/share/sandboxvm/sandboxvm.db").exists()


@not_installed
def test_no_personal_service_stands_in_for_an_installed_one(lab, accounts):
    alice = lab.cli(accounts.add("alice"), {"SANDBOXVM_HOME": ""})
    installed = Path("/etc/sandboxvm")  # In the private /etc that comes with accounts.
    installed.mkdir()
    lab.defer(shutil.rmtree, installed)
    (installed / "sandboxvm.conf").touch()
    for permissions in (0o755, 0o700):
        installed.chmod(permissions)
        assert "shared service is not running" in alice.json("status", code=1)["message"]
    assert not (alice.user.home / ".local").exists()


@pytest.mark.parametrize("place", ["sbin", "libexec/sandboxvm"])
def test_the_service_is_found_from_the_real_client(lab, lazy, place):
    prefix = lab.directory()
    for directory, name in (("bin", "sandboxvm"), (place, "sandboxvmd")):
        (prefix / directory).mkdir(parents=True)
        os.link(program(name), prefix / directory / name)
    (lab.dir / "link").symlink_to(prefix / "bin/sandboxvm")
    subprocess.run([lab.dir / "link", "status"], env=lazy.environment(), check=True)
    assert lazy.pid


def test_the_console_is_found_in_libexec_or_named(lab, service):
    prefix = lab.directory()
    client, module = prefix / "bin/sandboxvm", prefix / "libexec/sandboxvm/sandboxvm-console.so"
    for path in (client, module):
        path.parent.mkdir(parents=True)
    os.link(program(), client)
    lone = subprocess.run([client], env=service.environment(), capture_output=True, text=True)
    assert lone.returncode == 1 and "Can't find sandboxvm-console.so" in lone.stderr
    os.link(program(module.name), module)
    terminal = lab.terminal([client], env=service.env)
    terminal.wait_for("History")


def test_restore_needs_the_service_stopped(lab, service):
    backup = lab.dir / "backup"
    backup.write_bytes(service.connect().call("backup").output[0])
    service.ok("settings", "set", "sandbox_max_sessions", 9)
    refused = daemon(service, "--restore", backup)
    assert refused.returncode == 1 and "sandboxvm stop" in refused.stderr
    service.ok("stop")
    assert daemon(service, "--restore", backup).returncode == 0
    assert service.json("status")["sessions_max"] == 4

    other = lab.service(start=False)
    assert daemon(other, "--restore", backup).returncode != 0
    key = service.home / "master.key"
    assert daemon(other, "--restore", backup, "--key-file", key).returncode == 0
    other.ok("audit", "verify")


def test_a_named_socket_is_never_started(lab, lazy):
    failure = lazy.json("status", env={"SANDBOXVM_SOCKET": str(lab.dir / "none")}, code=1)
    assert failure["reason"] == "service_unavailable"
    assert "SANDBOXVM_SOCKET" in failure["message"]
    assert not lazy.home.exists()


def test_the_starter_hears_of_a_bad_configuration(lazy):
    lazy.configure("\nsandbox_max_sesions = 4;\n")
    failure = lazy.json("status", code=1)
    assert failure["reason"] == "service_unavailable"
    assert "sandboxvm.conf:2: " in failure["message"]
    assert "sandbox_max_sessions?" in failure["message"]
    lazy.configure("")
    lazy.ok("status")


def test_the_starter_hears_of_a_missing_key(lazy):
    lazy.ok("status")
    lazy.ok("stop")
    (lazy.home / "master.key").unlink()
    assert "master.key" in lazy.json("status", code=1)["message"]


def test_check_config_starts_nothing(lazy):
    lazy.configure("allow_self_approval = true;\n")
    assert daemon(lazy, "--check-config").returncode == 0
    shared = daemon(lazy, "--shared", "--check-config", lazy.home / "sandboxvm.conf")
    assert shared.returncode == 2 and "sandboxvm.conf:1: " in shared.stderr
    assert daemon(lazy, "--check-config", lazy.home / "absent").returncode == 2
    assert "Try --shared" in daemon(lazy, "--shard").stderr
    assert [path.name for path in lazy.home.iterdir()] == ["sandboxvm.conf"]


def test_only_a_service_that_started_by_itself_and_has_no_client_ends_when_idle(lab):
    config = "idle_exit_seconds = 1;"
    foreground = lab.service(config=config)
    used, unused = (lab.service(config=config, start=False) for _ in range(2))

    def attach():
        # On a loaded machine it can idle out before the connection is made.
        used.ok("status")
        with contextlib.suppress(OSError):
            connection = used.connect()
            return connection, connection.ok("status")["pid"]

    connection, watched = wait_until(attach, "a connection")
    pid = unused.json("status")["pid"]
    wait_until(lambda: not alive(pid), "the unused service to end")
    assert alive(foreground.process.pid)
    assert connection.ok("status")["pid"] == watched
    connection.close()
    wait_until(lambda: not alive(watched), "the other to end")


def test_it_ends_when_its_home_is_deleted_and_spares_its_successor(lab, lazy):
    first = lazy.json("status")["pid"]
    lazy.home.rename(lab.dir / "gone")
    second = lazy.json("status")["pid"]
    wait_until(lambda: not alive(first), "the first service to end")
    assert lazy.pid == second


def test_a_deleted_socket_comes_back(lazy):
    pid = lazy.json("status")["pid"]
    lazy.socket.unlink()
    assert lazy.json("status")["pid"] == pid


def test_one_service_for_a_store_and_for_a_socket(lab, service):
    for env in ({}, {"SANDBOXVM_SOCKET": str(lab.dir / "other")}):
        second = daemon(service, env=env)
        assert second.returncode == 1 and f"process {service.pid}" in second.stderr
    elsewhere = {"SANDBOXVM_HOME": str(lab.directory())}
    assert "Another service" in daemon(
        service, env={**elsewhere, "SANDBOXVM_SOCKET": str(service.socket)}).stderr
    precious = lab.dir / "precious"
    precious.write_text("kept")
    assert daemon(service, env={**elsewhere, "SANDBOXVM_SOCKET": str(precious)}).returncode == 1
    assert precious.read_text() == "kept"
    service.ok("status")


def test_a_new_service_waits_for_one_that_is_stopping(lazy):
    lazy.configure("")
    with (lazy.home / "sandboxvm.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        client = lazy.spawn("status")
        with pytest.raises(subprocess.TimeoutExpired):
            client.wait(0.3)
    lazy.finish(client, code=0)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_ends_it_in_order(service, number):
    if signal.getsignal(number) == signal.SIG_IGN and number == signal.SIGHUP:
        pytest.skip("the tests run under nohup")
    connection = service.connect()
    events = connection.send("subscribe")
    connection.wait(events, lambda answer: answer.items)
    service.process.send_signal(number)
    assert connection.wait(events).ended
    wait_until(lambda: service.process.returncode is not None)
    assert service.process.returncode == 0
    assert not service.socket.exists()


def test_a_client_of_another_version_can_stop_it(service):
    pid, connection = service.pid, service.connect()
    connection.socket.sendall(frame(REQUEST, 1, b'{"method":"status"}', version=VERSION + 1))
    assert "sandboxvm stop" in connection.wait(1).failure["message"]
    connection.socket.sendall(frame(REQUEST, 2, b'{"method":"stop"}', version=VERSION + 1))
    assert connection.wait(2).failure is None
    wait_until(lambda: not alive(pid), "the service to end")


def test_bad_requests_harm_nobody(service):
    connection = service.connect()
    payloads = [b"", b"[]", b'{"method":1}', b'{"method":"status","params":[]}', b"[" * 100000,
                b'{"method":"\xff"}', b'{"method":"status","method":"stop"}']
    for call, payload in enumerate(payloads, 100):
        connection.socket.sendall(frame(REQUEST, call, payload))
        assert connection.wait(call).reason == "invalid"
    service.connect().socket.sendall(frame(REQUEST, 1, b"x" * 1000)[:500])
    assert connection.ok("status")["pid"] == service.pid


def test_running_out_of_descriptors_neither_spins_nor_lasts(service):
    pid = service.pid
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (48, 48))
    crowd = [service.connect() for _ in range(60)]
    wait_until(lambda: "must wait" in service.log(), "the service to run out")
    before = cpu_ticks(pid)
    time.sleep(0.5)
    assert cpu_ticks(pid) - before < 10
    for connection in crowd[:-1]:
        connection.close()
    assert crowd[-1].ok("status")["pid"] == pid


def test_it_tells_systemd_when_it_is_ready(lab):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(lab.dir / "notify"))
        manager.settimeout(60)
        lab.service(env={"NOTIFY_SOCKET": manager.getsockname()})
        assert manager.recv(100) == b"READY=1"


def test_anyone_reaches_a_shared_socket_inside_the_home(lab, accounts):
    service = lab.service(shared=True, config="", env={"SANDBOXVM_SOCKET": None}, start=False)
    service.socket = service.home / "sandboxvm.sock"
    service.start()
    alice = lab.cli(accounts.add("alice"), {"SANDBOXVM_HOME": str(service.home)})
    assert alice.json("status")["user"] == "alice"
    assert mode(service.home) == 0o711
    assert not any(mode(path) & 0o077 for path in service.home.iterdir() if path.is_file())


def test_a_personal_service_is_its_owner_s_alone(service, accounts):
    alice = service.as_user(accounts.add("alice"))
    assert "may not open" in alice.json("status", code=1)["message"]
    service.home.chmod(0o755)
    service.socket.chmod(0o666)
    assert alice.connect().wait(WHOLE_CONNECTION).reason == "permission_denied"


def test_root_does_not_take_over_another_account_s_store(lab, accounts):
    service = lab.service(user=accounts.add("alice"))
    service.stop()
    root = lab.cli(env={"SANDBOXVM_HOME": str(service.home)})
    assert "another account" in root.json("status", code=1)["message"]


@pytest.mark.parametrize("shared", [False, True])
def test_serve_becomes_the_service_and_a_second_one_says_why_it_cannot(lab, shared):
    service = lab.service(start=False, shared=shared)
    serve = ("serve", *["--shared"] * shared)
    process = service.spawn(*serve)
    wait_until(lambda: service.pid, "the service to listen")
    status = service.json("status")
    assert (status["pid"], status["shared"]) == (process.pid, shared)
    assert "already running" in service.json(*serve, code=1)["message"]
    service.ok("stop")
    assert service.finish(process, code=0).out == ""
