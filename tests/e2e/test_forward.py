"""Tunnels through a VM, to servers on loopback."""

import os
import re
import select
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from console_driver import approve, enter, open_console, step, unwrapped
from support import Unavailable, program, wait_until
from support.processes import DEADLINE
from tunnels import (Echo, ask, break_glass, connect, echoes, open_tunnel, read_all, read_until,
                     wait_state)

REFUSED, TIMED_OUT, SSH_FAILED, INTERRUPTED = 77, 124, 255, 130
SLOTS = 128
MIB = 1 << 20
VISIT = """
import socket, sys
connection = socket.create_connection((sys.argv[1], int(sys.argv[2])))
try:
    connection.sendall(sys.argv[3].encode())
    sys.stdout.buffer.write(connection.recv(100) if sys.argv[4] == "wait" else b"")
except ConnectionError:
    pass
"""


def interrupt(cli, process):
    process.send_signal(signal.SIGINT)
    return cli.finish(process, code=INTERRUPTED)


def owners_of_clients(port):
    """Of the IPv4 sockets that are connected to it."""
    rows = map(str.split, Path("/proc/net/tcp").read_text().splitlines())
    return {int(row[7]) for row in rows if row[2] == f"0100007F:{port:04X}"}


def exchange(port, data):
    """Sends all of data and then its end, while it reads all that comes back."""
    with connect(port) as connection, ThreadPoolExecutor(1) as pool:
        answer = pool.submit(read_all, connection)
        connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)
        return answer.result()


def fill(connection, most):
    """Sends without reading, until nothing more is taken. Returns how much was."""
    sent = 0
    while sent < most and select.select([], [connection], [], 0.3)[1]:
        sent += connection.send(bytes(65536))
    return sent


def test_a_tunnel_behind_a_jump_host_carries_many_connections_and_records_no_content(
        lab, service, web1):
    service.add_vm("db1", lab.sshd(config=["RekeyLimit 1M"]), "--via", "web1", "--strict", "off")
    echo = Echo(lab)
    process, ready = open_tunnel(service, "db1", f"localhost:{echo.port}")
    port = ready["port"]
    assert service.json("status")["sessions_running"] == 0

    payloads = [b"confidential" + os.urandom(size) for size in (0, 1, 3 * MIB, *[70000] * 9)]
    with ThreadPoolExecutor(len(payloads)) as pool:
        answers = list(pool.map(lambda data: exchange(port, data), payloads))
    assert answers == [data + b"bye" for data in payloads]

    run = interrupt(service, process).json
    total = sum(map(len, payloads))
    assert (run["id"], run["kind"], run["status"]) == (ready["run"], "forward", "succeeded")
    assert run["tunnel"] == {"connections": 12, "bytes_sent": total, "bytes_received": total + 36,
                             "unreachable": 0, "prohibited": 0, "turned_away": 0}
    assert "12 connections, 3.6 MiB sent" in service.ok("runs", "show", run["id"]).out
    assert not any(b"confidential" in path.read_bytes()
                   for path in service.home.glob("sandboxvm.db*"))
    service.ok("audit", "verify")


def test_a_stalled_connection_holds_up_no_other_and_those_past_the_limit_wait(lab, service, web1):
    process, ready = open_tunnel(service, "web1", Echo(lab).endpoint)
    with connect(ready["port"]) as stalled:
        sent = fill(stalled, 256 * MIB)
        assert sent < 256 * MIB
        others = [connect(ready["port"]) for _ in range(SLOTS)]
        for other in others:
            lab.defer(other.close)
        assert all(map(echoes, others[:-1]))
        read_until(process.stderr, f"has {SLOTS} connections, its limit")
        others[0].close()
        assert echoes(others[-1])
        stalled.shutdown(socket.SHUT_WR)
        assert read_all(stalled) == bytes(sent) + b"bye"


def test_each_way_to_end_a_tunnel_closes_its_port_and_connections(lab, shared, sshd):
    shared.add_vm("web1", sshd)
    alice, bob = shared.member("alice", "operator"), shared.member("bob", "approver")
    echo = Echo(lab)
    switch = ("settings", "set", "sandbox_tools_enabled")
    for reason, ending, undoing in [
        ("cancelled", lambda run: bob.ok("runs", "cancel", run), None),
        ("tools_disabled", lambda run: shared.ok(*switch, "false"), (*switch, "true")),
        ("vm_changed", lambda run: shared.ok("vm", "edit", "web1", "--sudo", "on"), None),
        ("permission_denied", lambda run: shared.ok("role", "revoke", "alice", "operator"), None),
    ]:
        process, ready = open_tunnel(alice, "web1", echo.endpoint, approver=bob)
        with connect(ready["port"], alice) as connection:
            assert echoes(connection)
            ending(ready["run"])
            assert read_all(connection) == b""
        assert alice.finish(process).json["reason"] == reason
        run = shared.wait_run(ready["run"])
        assert (run["reason"], run["tunnel"]["bytes_sent"]) == (reason, 4)
        if undoing:
            shared.ok(*undoing)

    timed = shared.run("forward", "web1", echo.endpoint, "--port", ready["port"], "--for", 1,
                       "--why", "a test", "--break-glass", code=TIMED_OUT)
    assert f"127.0.0.1:{ready['port']}" in timed.out and "The tunnel has closed" in timed.err


def test_only_the_requester_can_use_the_port(lab, shared, sshd):
    shared.add_vm("web1", sshd)
    alice, bob = shared.member("alice", "operator"), shared.member("bob", "approver")
    echo = Echo(lab)

    def visit(cli, host, words, then="wait"):
        return subprocess.run([sys.executable, "-I", "-S", "-c", VISIT, host, str(ready["port"]),
                               words, then], capture_output=True, check=True, timeout=DEADLINE,
                              **cli.user.popen_options()).stdout

    process, ready = open_tunnel(alice, "web1", echo.endpoint, approver=bob)
    visit(bob, "127.0.0.1", "bob", "leave")
    for host in ("127.0.0.1", "::ffff:127.0.0.1"):
        assert visit(bob, host, "bob") == visit(shared, host, "root") == b""
        assert visit(alice, host, "alice") == b"alice"
    result = interrupt(alice, process)
    assert "from bob" in result.err and "from root" in result.err
    assert (result.json["tunnel"]["connections"], result.json["tunnel"]["turned_away"]) == (2, 5)

    # The kernel soon reports a socket that is closed as root's.
    process, ready = break_glass(shared, "web1", echo.endpoint)
    process.send_signal(signal.SIGSTOP)
    visit(bob, "127.0.0.1", "bob", "leave")
    wait_until(lambda: owners_of_clients(ready["port"]) <= {0}, "the kernel to forget its user")
    process.send_signal(signal.SIGCONT)
    read_until(process.stderr, "whose user the kernel can't name")
    assert visit(shared, "127.0.0.1", "root") == b"root"
    assert echo.heard == [b"alice", b"alice", b"root"]


def test_a_connection_that_cannot_be_made_is_named_and_ends_no_other(lab, service, web1):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(DEADLINE)
        destination = f"127.0.0.1:{listener.getsockname()[1]}"
        process, ready = open_tunnel(service, "web1", destination)
        with connect(ready["port"]) as first, listener.accept()[0] as far:
            listener.shutdown(socket.SHUT_RD)
            with connect(ready["port"]) as second:
                assert read_all(second) == b""
            read_until(process.stderr, f"web1 can't connect to {destination}")
            far.sendall(b"still here")
            far.shutdown(socket.SHUT_WR)
            assert read_all(first) == b"still here"
            first.sendall(b"!")
            assert far.recv(1) == b"!"
            web1.stop()
            run = service.finish(process, code=SSH_FAILED).json
    assert (run["reason"], run["tunnel"]["unreachable"]) == ("connection_lost", 1)

    service.add_vm("shut", lab.sshd(config=["AllowTcpForwarding no"]))
    result = service.run("forward", "shut", Echo(lab).endpoint, "--stdio", "--why", "a test",
                         "--break-glass", "--json", code=SSH_FAILED)
    assert result.stdout == b"" and "AllowTcpForwarding" in result.err


def test_stdio_is_one_connection_and_serves_as_a_proxy_command(lab, service, any_server):
    service.add_vm("web1", any_server)
    data = os.urandom(MIB)
    process, request = ask(service, "web1", Echo(lab).endpoint, "--stdio")
    service.ok("approvals", "approve", request, "--yes")
    assert service.finish(process, stdin=data, code=0).stdout == data + b"bye"

    ssh = any_server.ssh_command()
    ssh.insert(1, f"-oProxyCommand={program()} forward web1 %h:%p --stdio --why x --break-glass")
    assert subprocess.run([*ssh, "echo through"], env=service.environment(), capture_output=True,
                          stdin=subprocess.DEVNULL, timeout=DEADLINE).stdout == b"through\n"
    assert service.wait_run(service.objects("runs", "list")[0]["id"])["kind"] == "forward"


def test_ipv6_works_at_both_ends(lab, service, web1):
    try:
        echo = Echo(lab, "::1")
    except OSError as error:
        raise Unavailable(f"no IPv6 on loopback: {error}") from error
    _, ready = open_tunnel(service, "web1", echo.endpoint)
    with socket.create_connection(("::1", ready["port"]), DEADLINE) as connection:
        assert echoes(connection)


def test_what_is_refused_wakes_no_approver(lab, sshd):
    service = lab.service(shared=True, config='max_forwards = 1; forward_max_seconds = 600;'
                          'rules = ({ action = "forbid"; pattern = "forward 127.0.0.1:1"; });')
    service.add_vm("web1", sshd)
    service.add_vm("fixed", sshd, "--policy", "catalog")
    alice, bot = service.member("alice", "operator"), service.member("bot", "agent")
    echo = Echo(lab)

    def refusal(vm, destination, *flags, cli=alice):
        return cli.json("forward", vm, destination, "--port", 0, "--why", "x", *flags, code=None)

    assert refusal("fixed", echo.endpoint)["reason"] == "catalog_only"
    assert refusal("web1", echo.endpoint, cli=bot)["reason"] == "permission_denied"
    for spelling in ("127.0.0.1:1", "0x7f.1:1", "[::ffff:127.0.0.1]:1"):
        assert refusal("web1", spelling)["reason"] == "forbidden"
    for wrong in ("localhost", "::1:80", "localhost:0", "localhost:65536", "a b:1", ":1"):
        assert refusal("web1", wrong)["reason"] == "invalid"
    assert "forward_max_seconds" in refusal("web1", echo.endpoint, "--for", "11m")["message"]
    for flags in (["--port", 0], ["--why", "x"], ["--why", "x", "--port", 0, "--stdio"]):
        service.run("forward", "web1", echo.endpoint, *flags, code=2)
    taken = alice.run("forward", "web1", echo.endpoint, "--port", echo.port, "--why", "x", code=1)
    assert "already in use" in taken.err
    answer = service.connect().call("forward", name="web1", destination=echo.endpoint, why="x",
                                    read_only=True)
    assert answer.results[0]["reason"] == "read_only"
    assert service.objects("approvals", "list", "--all") == []

    break_glass(service, "web1", echo.endpoint)
    full = refusal("web1", echo.endpoint)
    assert full["reason"] == "busy" and "max_forwards" in full["message"]


def test_the_approver_sees_what_is_asked_and_a_request_ends_with_its_command(lab, service, web1):
    echo = Echo(lab)
    first, request = ask(service, "web1", echo.endpoint, "--port", 0, "--for", "5m")
    second, twin = ask(service, "web1", echo.endpoint, "--port", 0, "--for", "5m")
    shown = service.request(request)
    assert twin != request and "destination_warning" not in shown
    assert (shown["targets"], shown["destination"], shown["timeout_seconds"]) == (
        ["web1"], echo.endpoint, 300)
    interrupt(service, first)
    assert service.request(request)["state"] == "withdrawn"
    second.kill()
    wait_state(service, twin, "withdrawn")

    # These are only asked for, and never approved.
    for destination in ("169.254.169.254:80", "2852039166:80", "[fe80::1%eth0]:80",
                        "Metadata.Google.Internal.:80"):
        process, request = ask(service, "web1", destination, "--stdio")
        assert re.search("WARNING.*metadata", service.ok("approvals", "show", request).out)
        service.ok("approvals", "deny", request)
        assert service.finish(process, code=REFUSED).stdout == b""


def test_the_console_opens_lists_and_closes_tunnels(lab, service, web1):
    echo = Echo(lab)
    terminal = open_console(service)
    step(terminal, "M-t", "Such as INC-204")
    enter(terminal, "INC-9", "ticket INC-9")

    def open_one():
        step(terminal, "M-1", "Run")
        step(terminal, "p", "Forward a port through web1")
        terminal.type(f"{echo.endpoint}\t{echo.port}\t10m\tlook at the cache\r")
        terminal.wait_for("already in use")
        terminal.press("C-u")
        enter(terminal, "", "waits for approval")
        step(terminal, "Enter", "look at the cache")
        approve(terminal)
        screen = terminal.wait_for(re.compile(r"tunnel :\d+, \d+m left"))
        step(terminal, "Escape", "Tunnels of this console")
        return connect(int(re.search(r"tunnel :(\d+)", screen)[1]))

    with open_one() as connection:
        assert echoes(connection)
        terminal.wait_for(re.compile(r"m left +web1 +1 +4 B +4 B"))
        step(terminal, "x", "Close this tunnel?")
        step(terminal, "y", "is closed")
        assert read_all(connection) == b""
    with open_one() as connection:
        assert echoes(connection)
        assert "Quitting closes 1 tunnel" in unwrapped(step(terminal, "Q", "Quit, and close"))
        terminal.press("y")
        assert terminal.wait_exit() == 0
        assert read_all(connection) == b""
    runs = service.objects("runs", "list", "--kind", "forward", "--ticket", "INC-9")
    assert [run["status"] for run in runs if run["tunnel"]] == ["succeeded"] * 2


def test_a_request_does_not_outlast_the_service(lab, service, web1):
    process, request = ask(service, "web1", Echo(lab).endpoint, "--port", 0)
    service.kill()
    assert service.finish(process).code != 0
    service.start()
    assert service.request(request)["state"] == "withdrawn"
