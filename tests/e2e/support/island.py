"""A small internet with no way out: one network namespace for a VM, and one for all the rest."""

import contextlib
import http.server
import json
import os
import socket
import ssl
import subprocess
import threading
from pathlib import Path
from typing import Any, Iterator

from .lab import Lab
from .podman import PodmanVM
from .processes import end, spawn_keeper, wait_until
from .system import PATH, Unavailable, contents, find_program, libc, private_etc, process_directory

CLONE_NEWNET = 0x40000000

# The "public" ones come from the ranges that are kept for documentation.
PUBLIC, PUBLIC6 = "203.0.113.10", "2001:db8:1::10"
VM, VM6 = "198.51.100.2", "2001:db8:2::2"
ROUTER, ROUTER6 = "198.51.100.1", "2001:db8:2::1"
PRIVATE = ["10.0.2.2", "172.20.0.5", "192.168.7.7", "100.64.3.3", "169.254.77.7", "fd12:3456::7"]
FORGES = {"git.example.test": "203.0.113.20", "github.example.test": "203.0.113.21"}
NAMES = {
    "www.example.test": PUBLIC, "api.example.test": PUBLIC, "other.test": PUBLIC,
    "forged.example.test": PUBLIC, "six.example.test": PUBLIC6, "db.example.test": PRIVATE[0],
    "db6.example.test": PRIVATE[-1], "vm.example.test": VM, "loop.example.test": "127.0.0.1",
    **FORGES,
}
CERTIFIED = [name for name in NAMES if not name.startswith("forged")]


def run(*argv: object, text: str | None = None) -> str:
    return subprocess.run([find_program(str(argv[0])), *map(str, argv[1:])], input=text, text=True,
                          check=True, capture_output=True).stdout


def certificate() -> Path:
    """Of every server here, with its key beside it. It is its own authority."""
    path = process_directory() / "island.pem"
    if not path.exists():
        run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
            "-nodes", "-subj", "/CN=island", "-keyout", path.with_suffix(".key"), "-out", path,
            "-addext", "subjectAltName=" + ",".join(f"DNS:{name}" for name in CERTIFIED))
    return path


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        self.server.seen.append({"path": self.path, "headers": self.headers})  # type: ignore
        body = json.dumps({"path": self.path}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_TRACE = do_GET

    def log_message(self, *_: Any) -> None:
        pass


class WebServer(http.server.ThreadingHTTPServer):
    address_family = socket.AF_INET6

    def server_bind(self) -> None:
        self.socket.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
        self.socket.bind(self.server_address)

    def handle_error(self, *_: Any) -> None:
        pass


class Island:
    """Moves this thread, and so all that it starts, into the VM's namespace until the lab closes.

    Every address has a web server on ports 80, 443 and 8080, and `seen` lists their requests.
    """

    def __init__(self, lab: Lab) -> None:
        if not private_etc():
            raise Unavailable("network namespaces need root")
        for program in ("ip", "nft", "slirp4netns", "haproxy", "dnsmasq", "curl", "busybox"):
            find_program(program)
        self.seen: list[dict[str, Any]] = []
        self._lab = lab
        lab.defer(self._enter, self._this_namespace())
        self._world = self._new_namespace()
        self._vm = self._new_namespace()
        self._connect()
        self._replace(Path("/etc/resolv.conf"), f"nameserver {ROUTER}\n")
        self._replace(Path("/etc/ssl/certs/island.pem"), certificate().read_text())
        self._serve(80)
        with self.in_world():
            for port in (80, 443, 8080):
                self._serve(port)
            self._serve_names()

    def lookups(self) -> str:
        """The name server's log."""
        return self._dns_log.read_text()

    def vm_network(self) -> str:
        """The firewall, devices and routes of the VM's own namespace."""
        return run("nft", "list", "ruleset") + str(socket.if_nameindex()) + run("ip", "route")

    def publish(self, name: str, port: int) -> None:
        """Call it in_world. What comes for port 443 of that forge goes to this one instead."""
        run("nft", "add table ip forges; "
            "add chain ip forges in { type nat hook prerouting priority -100; }; "
            f"add rule ip forges in ip daddr {FORGES[name]} tcp dport 443 dnat to :{port}")

    def _this_namespace(self) -> int:
        descriptor = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
        self._lab.defer(os.close, descriptor)
        return descriptor

    def _new_namespace(self) -> int:
        if libc.unshare(CLONE_NEWNET) != 0:
            raise Unavailable("network namespaces can't be made here")
        return self._this_namespace()

    def _enter(self, namespace: int) -> None:
        if libc.setns(namespace, CLONE_NEWNET) != 0:
            raise OSError("setns failed")

    @contextlib.contextmanager
    def in_world(self) -> Iterator[None]:
        self._enter(self._world)
        try:
            yield
        finally:
            self._enter(self._vm)

    def _connect(self) -> None:
        def configure(address: str, address6: str, *more: str) -> None:
            run("ip", "-batch", "-", text="\n".join([
                "link set lo up", f"address add {address}/24 dev eth0",
                f"address add {address6}/64 dev eth0 nodad", "link set eth0 up", *more]))

        run("ip", "link", "add", "eth0", "type", "veth", "peer", "name", "eth0", "netns",
            f"/proc/{os.getpid()}/fd/{self._world}")
        with self.in_world():
            configure(ROUTER, ROUTER6,
                      *(f"address add {address} dev lo"
                        for address in [PUBLIC, PUBLIC6, *PRIVATE, *FORGES.values()]))
        configure(VM, VM6, f"route add default via {ROUTER}", f"route add ::/0 via {ROUTER6}")

    def _replace(self, path: Path, text: str) -> None:
        aside = path.with_name(path.name + ".aside")
        if os.path.lexists(path):
            path.rename(aside)
            self._lab.defer(aside.rename, path)
        path.write_text(text)
        self._lab.defer(path.unlink)

    def _serve(self, port: int) -> None:
        server = WebServer(("::", port), Handler)
        server.seen = self.seen  # type: ignore
        if port == 443:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate(), certificate().with_suffix(".key"))
            server.socket = context.wrap_socket(server.socket, server_side=True,
                                                do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        self._lab.defer(server.server_close)
        self._lab.defer(server.shutdown)

    def _serve_names(self) -> None:
        self._dns_log = self._lab.directory("dns") / "log"
        self._lab.defer(end, spawn_keeper(
            [find_program("dnsmasq"), "--no-daemon", "--conf-file=/dev/null", "--no-resolv",
             "--no-hosts", "--local=/#/", "--log-queries", "--log-facility=-",
             *(f"--host-record={name},{address}" for name, address in NAMES.items())],
            self._dns_log))
        wait_until(lambda: "started" in self.lookups(), self.lookups)


class Site:
    """The VM `vm` on an island, with the group `g` and the sandbox `b`, which has curl.

    Programs that are put in `bin` take the place of the VM's own.
    """

    def __init__(self, lab: Lab) -> None:
        self.island = Island(lab)
        self.untouched = self.island.vm_network()
        self.bin = lab.directory("bin")
        self.vm = PodmanVM(lab, ["curl"], env={"PATH": f"{self.bin}:{PATH}"})
        self.cli = lab.service()
        self.cli.add_vm("vm", self.vm.sshd, "--strict", "off")
        self.group = self.vm.add_group(self.cli, "g", "vm")
        self.cli.ok("box", "create", "b", "--group", "g", "--image", "base")
        self.cli.ok("exec", "--stdin", "box:b", "--",
                    "mkdir -p /etc/ssl/certs; cat >/etc/ssl/certs/ca-certificates.crt",
                    stdin=certificate().read_text())

    def egress(self, verb: str, *arguments: object, **options: Any) -> Any:
        return self.cli.json("egress", verb, "g", *arguments, **options)

    def sh(self, command: str) -> str:
        ran = self.cli.exec("box:b", command, code=0)
        assert ran["stderr"] == ""
        return ran["stdout"]

    def expect(self, expected: dict[str, int]) -> None:
        """The HTTP status that curl must get for each of its arguments; 0 for no answer."""
        printed = self.sh("".join(f"curl -gs -m 50 -o /dev/null -w '%{{http_code}} ' {request}; "
                                  for request in expected) + "true")
        got = dict(zip(expected, map(int, printed.split()), strict=True))
        assert got == expected, {key: got[key] for key in got if got[key] != expected[key]}

    def denials(self) -> dict[tuple[str, int, str], int]:
        return {(row["host"], row["port"], row["reason"]): row["count"]
                for row in self.cli.objects("egress", "denials", "b")}

    def helpers(self) -> list[int]:
        """The ids of the processes that carry the sandbox's traffic."""
        names = b"slirp4netns", b"haproxy", b"dnsmasq"
        return [pid for pid in self.vm.sshd.processes()
                if contents(f"/proc/{pid}/comm").strip() in names]
