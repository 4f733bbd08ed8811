"""A destination on loopback, and the steps of asking for a tunnel to it."""

import contextlib
import json
import os
import select
import socket
import socketserver
import subprocess
import threading

from support import Cli, Lab, wait_until
from support.processes import DEADLINE


class Echo(socketserver.ThreadingTCPServer):
    """Sends back what it gets, and `bye` after its end. `heard` has each connection's start."""

    daemon_threads = True
    request_queue_size = 256

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with contextlib.suppress(OSError):
                data = self.request.recv(65536)
                self.server.heard.append(data[:100])
                while data:
                    self.request.sendall(data)
                    data = self.request.recv(65536)
                self.request.sendall(b"bye")

    def __init__(self, lab: Lab, host: str = "127.0.0.1") -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, 0), self.Handler)
        self.heard: list[bytes] = []
        self.port = self.server_address[1]
        self.endpoint = f"[{host}]:{self.port}" if ":" in host else f"{host}:{self.port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        lab.defer(self.server_close)
        lab.defer(self.shutdown)


def read_until(pipe, text: str) -> str:
    """Reads no further than that, so that Cli.finish gets the rest."""
    seen = b""
    while not seen.endswith(text.encode()):
        assert select.select([pipe], [], [], DEADLINE)[0], f"no {text!r} in {seen!r}"
        byte = pipe.raw.read(1)
        assert byte, f"no {text!r} in {seen!r}"
        seen += byte
    return seen.decode()


def ask(cli: Cli, vm: str, destination: str, *flags: object) -> tuple[subprocess.Popen, str]:
    """Returns the waiting command, and its request's id."""
    process = cli.spawn("forward", vm, destination, "--why", "a test", *flags)
    read_until(process.stderr, "Held for approval as ")
    request = read_until(process.stderr, ":")[:-1]
    read_until(process.stderr, "Ctrl-C withdraws the request.\n")
    return process, request


def open_tunnel(cli: Cli, vm: str, destination: str, *flags: object,
                approver: Cli | None = None) -> tuple[subprocess.Popen, dict]:
    """Returns the command, and what it printed when it was ready."""
    process, request = ask(cli, vm, destination, "--port", 0, "--json", *flags)
    (approver or cli).ok("approvals", "approve", request, "--yes")
    return process, json.loads(read_until(process.stdout, "\n"))


def break_glass(cli: Cli, vm: str, destination: str) -> tuple[subprocess.Popen, dict]:
    """The same without an approver."""
    process = cli.spawn("forward", vm, destination, "--why", "a test", "--port", 0, "--json",
                        "--break-glass")
    return process, json.loads(read_until(process.stdout, "\n"))


def connect(port: int, cli: Cli | None = None) -> socket.socket:
    """The socket belongs to cli's user."""
    connection = socket.socket()
    connection.settimeout(DEADLINE)
    if cli:
        os.fchown(connection.fileno(), cli.user.uid, cli.user.gid)
    connection.connect(("127.0.0.1", port))
    return connection


def read_all(connection: socket.socket) -> bytes:
    return b"".join(iter(lambda: connection.recv(1 << 20), b""))


def echoes(connection: socket.socket, data: bytes = b"ping") -> bool:
    connection.sendall(data)
    return connection.recv(len(data), socket.MSG_WAITALL) == data


def wait_state(cli: Cli, request: str, state: str) -> None:
    wait_until(lambda: cli.request(request)["state"] == state, f"{request} to be {state}")
