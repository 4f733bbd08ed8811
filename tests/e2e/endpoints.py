"""DNS, TLS and HTTP servers on loopback, and a stand-in for Azure with synthetic data."""

import contextlib
import http.server
import json
import socket
import socketserver
import ssl
import struct
import subprocess
import threading
import urllib.parse
from pathlib import Path
from typing import Any, Callable

from support import Lab
from support.system import find_program

Json = dict[str, Any]
Reply = tuple[int, object, dict[str, str]]

TENANT = "11111111-1111-4111-8111-111111111111"
SUBSCRIPTION = "22222222-2222-4222-8222-222222222222"
CLIENT = "33333333-3333-4333-8333-333333333333"
SECRET = "plain words & more=words+"
GROUP = f"/subscriptions/{SUBSCRIPTION}/resourceGroups/web"


def _serve(lab: Lab, server: socketserver.BaseServer) -> None:
    server.handle_error = lambda *_: None  # Probes hang up at every stage.
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    lab.defer(server.server_close)
    lab.defer(server.shutdown)


class Authority:
    """A CA, whose certificate is `path`."""

    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self.path = self._make("Test CA", 3650, [])

    def issue(self, names: str = "DNS:localhost,IP:127.0.0.1", days: int = 90) -> ssl.SSLContext:
        """For a server. With negative days, the certificate has expired."""
        request = self._make("server", None, ["-addext", f"subjectAltName={names}"])
        leaf = request.with_name("leaf.pem")
        self._openssl("x509", "-req", "-in", request, "-copy_extensions", "copy", "-days", days,
                      "-CA", self.path, "-CAkey", self.path.with_name("key"), "-out", leaf)
        leaf.write_text(leaf.read_text() + self.path.read_text())
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(leaf, request.with_name("key"))
        return context

    def _make(self, name: str, days: int | None, options: list[str]) -> Path:
        path = self._lab.directory("certificate") / "made.pem"
        self._openssl("req", *(["-x509", "-days", days] if days else ["-new"]), "-newkey", "ec",
                      "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", f"/CN={name}",
                      "-keyout", path.with_name("key"), "-out", path, *options)
        return path

    @staticmethod
    def _openssl(*words: object) -> None:
        subprocess.run([find_program("openssl"), *map(str, words)], check=True, capture_output=True)


class Web:
    """`answer` gets each request: method, path, query, form and token. All are in `requests`."""

    def __init__(self, lab: Lab, tls: ssl.SSLContext | None = None, status: int = 200) -> None:
        self.requests: list[Json] = []
        self.answer: Callable[[Json], Reply] = lambda _: (status, {}, {})
        web = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                url = urllib.parse.urlsplit(self.path)
                body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
                request = {"method": self.command, "path": url.path,
                           "query": dict(urllib.parse.parse_qsl(url.query)),
                           "form": dict(urllib.parse.parse_qsl(body)),
                           "token": self.headers.get("Authorization", "").partition(" ")[2]}
                web.requests.append(request)
                code, value, headers = web.answer(request)
                data = value if isinstance(value, bytes) else json.dumps(value).encode()
                self.send_response(code)
                for name, text in {"Content-Length": str(len(data)), **headers}.items():
                    self.send_header(name, text)
                self.end_headers()
                self.wfile.write(data)

            do_POST = do_GET

            def log_message(self, *_: object) -> None:
                pass

        class Server(socketserver.ThreadingTCPServer):
            daemon_threads = True

        server = Server(("127.0.0.1", 0), Handler)
        if tls:
            server.socket = tls.wrap_socket(server.socket, True, do_handshake_on_connect=False)
        self.port: int = server.server_address[1]
        self.url = f"http{'s' * bool(tls)}://127.0.0.1:{self.port}"
        _serve(lab, server)


def idle_port(lab: Lab, *, listening: bool = False, full: bool = False) -> int:
    """One that refuses; or takes connections and says nothing; or, when full, drops them."""
    def opened() -> socket.socket:
        made = socket.socket()
        lab.defer(made.close)
        return made

    holder = opened()
    holder.bind(("127.0.0.1", 0))
    if listening or full:
        holder.listen(0 if full else 16)
    for filler in (opened() for _ in range(3 * full)):
        filler.setblocking(False)
        with contextlib.suppress(BlockingIOError):
            filler.connect(holder.getsockname())
    return holder.getsockname()[1]


def _encode_name(name: str) -> bytes:
    return b"".join(bytes([len(label)]) + label.encode() for label in name.split(".")) + b"\0"


def _answer_query(query: bytes, zone: dict[str, str], failure: int) -> bytes:
    labels, at = [], 12
    while query[at]:
        labels.append(query[at + 1:at + 1 + query[at]].decode())
        at += query[at] + 1
    name, wants_address = ".".join(labels).lower(), query[at + 1:at + 3] == b"\0\1"
    code, records = 0 if name in zone else failure, []
    while name in zone:
        is_address = zone[name][0].isdigit()
        data = socket.inet_aton(zone[name]) if is_address else _encode_name(zone[name])
        if wants_address or not is_address:
            records.append(_encode_name(name) +
                           struct.pack(">HHIH", 1 if is_address else 5, 1, 60, len(data)) + data)
        name = zone[name]
    header = query[:2] + struct.pack(">5H", 0x8180 | code, 1, len(records), 0, 0)
    return header + query[12:at + 5] + b"".join(records)


def resolver(lab: Lab, zone: dict[str, str] | None, failure: int = 3,
             address: tuple[str, int] = ("127.0.0.1", 0)) -> str:
    """Serves names that map to an address or to another name. Without a zone it is silent."""
    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            query, link = self.request
            if zone is not None:
                link.sendto(_answer_query(query, zone, failure), self.client_address)

    server = socketserver.UDPServer(address, Handler)
    _serve(lab, server)
    return "%s:%d" % server.server_address


class Azure(Web):
    """Entra, Graph and Resource Manager. `config` points a service at it, and nowhere else.

    `lists` holds the items under each path. `script` holds replies, or functions that give one,
    for the next GETs; None lets a request be served as usual.
    """

    def __init__(self, lab: Lab) -> None:
        self.authority = Authority(lab)
        super().__init__(lab, self.authority.issue())
        self.answer = self._answer
        self.lists: dict[str, list[Json]] = {}
        self.script: list[Any] = []
        self.page_size = 1000
        self.token_seconds = 3599
        self.tokens: list[str] = []
        self.config = f'azure_ca_file = "{self.authority.path}";\n' + "".join(
            f'azure_{name}_url = "{self.url}";\n' for name in ("login", "graph", "management"))

    @property
    def gets(self) -> list[Json]:
        return [request for request in self.requests if request["method"] == "GET"]

    def _sign_in(self, request: Json) -> Reply:
        if request["path"] != f"/{TENANT}/oauth2/v2.0/token" or request["form"] != {
                "grant_type": "client_credentials", "client_id": CLIENT, "client_secret": SECRET,
                "scope": f"{self.url}/.default"}:
            return 401, {"error": "invalid_client", "error_codes": [7000215],
                         "error_description": f"Not valid: {request['form']}"}, {}
        self.tokens.append(f"issued-{len(self.tokens)}")
        return 200, {"access_token": self.tokens[-1], "expires_in": self.token_seconds}, {}

    def _answer(self, request: Json) -> Reply:
        if request["method"] == "POST":
            return self._sign_in(request)
        reply = self.script.pop(0) if self.script else None
        if reply := reply(request) if callable(reply) else reply:
            return reply
        path, query = request["path"], request["query"]
        is_graph = path.startswith("/v1.0/")
        if request["token"] not in self.tokens:
            return 401, {"error": {"code": "InvalidAuthenticationToken"}}, {}
        if not is_graph and "api-version" not in query:
            return 400, {"error": {"code": "MissingApiVersionParameter"}}, {}
        if path not in self.lists:
            return 404, {"error": {"code": "ResourceGroupNotFound", "message": "Not here."}}, {}
        start = int(query.get("$skiptoken", 0))
        end = start + min(self.page_size, int(query.get("$top", self.page_size)))
        page: Json = {"value": self.lists[path][start:end]}
        if is_graph:
            page["value"] = [{name: item.get(name) for name in query["$select"].split(",")}
                             for item in page["value"]]
        if end < len(self.lists[path]):
            page["@odata.nextLink" if is_graph else "nextLink"] = \
                f"{self.url}{path}?{urllib.parse.urlencode({**query, '$skiptoken': end})}"
        return 200, page, {}
