"""Exposed ports of real sandboxes, visited over loopback."""

import contextlib
import http.client
import http.cookiejar
import random
import socket
import ssl
import subprocess
import urllib.request
from urllib.parse import urlsplit

import pytest

from boxes import inside, make_box, make_gated_box, state
from support import wait_until
from support.processes import DEADLINE

# Answers each request with its own head and body. After an upgrade, it echoes.
SERVER = r"""#!/bin/sh
while :; do
    head= length=0
    while IFS= read -r line || exit; line=${line%?}; [ -n "$line" ]; do
        head=$head$line${IFS#??}
        case $line in Content-Length:*) length=${line#* } ;; esac
    done
    case $head in *websocket*) printf 'HTTP/1.1 101 Yes\r\n\r\n'; exec cat ;; esac
    case $head in *' /last '*) printf 'HTTP/1.0 200 OK\r\n\r\nuntil closed'; exit ;; esac
    [ $length = 0 ] || dd bs=$length count=1 iflag=fullblock of=/tmp/body 2>/dev/null
    printf 'HTTP/1.1 200 OK\r\n'
    case $head in *' /login '*) printf 'Set-Cookie: session=made-up; Path=/\r\n' ;; esac
    printf 'Content-Length: %d\r\n\r\n%s' $((${#head} + length)) "$head"
    [ $length = 0 ] || cat /tmp/body
done
"""


def serve(cli, box="b1"):
    cli.ok("box", "put", box, "-", "/server", stdin=SERVER)
    inside(cli, "chmod +x /server; setsid nc -ll -p 8080 -e /server >/dev/null 2>&1 &"
                "until netstat -ltn | grep -q ':8080 '; do sleep 0.05; done", box)


def port_of(exposure):
    return urlsplit(exposure["url"]).port


def connect(lab, exposure, context=None):
    kind = http.client.HTTPSConnection if context else http.client.HTTPConnection
    connection = kind(urlsplit(exposure["url"]).netloc, timeout=DEADLINE,
                      **{"context": context} if context else {})
    lab.defer(connection.close)
    return connection


def ask(connection, path="/", body=None, **headers):
    connection.request("POST" if body else "GET", path, body,
                       {name.replace("_", "-"): value for name, value in headers.items()})
    response = connection.getresponse()
    response.body = response.read()
    return response


def bearer(exposure):
    return {"Authorization": f"Bearer {exposure['token']}"}


def raw(exposure, data):
    """Everything that comes back until the connection closes."""
    host = urlsplit(exposure["url"]).hostname
    with socket.create_connection((host, port_of(exposure)), DEADLINE) as connection:
        connection.sendall(data)
        return connection.makefile("rb").read()


def ingress_runs(cli):
    return [run for run in cli.objects("runs", "list") if run["kind"] == "ingress"]


@pytest.mark.parametrize("programs", [[], ["bash"]], ids=["nc", "bash"])
def test_one_run_carries_a_connection(lab, service, programs):
    make_box(lab, service, programs)
    serve(service)
    exposure = service.json("box", "expose", "b1", 8080)
    assert exposure["url"].startswith("http://127.")
    connection = connect(lab, exposure)
    assert b"GET /a?b=c HTTP/1.1" in ask(connection, "/a?b=c", **bearer(exposure)).body
    for size in 1, 5 << 20:
        body = random.Random(size).randbytes(size - 1) + b"\x1e"
        assert ask(connection, body=body, **bearer(exposure)).body.endswith(body)
    connection.close()
    [run] = ingress_runs(service)
    run = service.wait_run(run["id"])
    assert (run["status"], run["stdout"]) == ("succeeded", "") and run["stdout_bytes"] > 5 << 20
    assert run["command"] == "ingress to port 8080 from 127.0.0.1"
    assert ask(connection, "/last", **bearer(exposure)).body == b"until closed"

    with socket.create_connection(("127.0.0.1", port_of(exposure)), DEADLINE) as upgraded:
        upgraded.sendall(f"GET /?sandboxvm_token={exposure['token']} HTTP/1.1\r\n"
                         "Upgrade: websocket\r\n\r\n\0any bytes\n".encode())
        replies = upgraded.makefile("rb")
        assert [replies.readline() for _ in range(3)] == [
            b"HTTP/1.1 101 Yes\r\n", b"\r\n", b"\0any bytes\n"]
    nothing = service.json("box", "expose", "b1", 8081)
    response = ask(connect(lab, nothing), **bearer(nothing))
    assert response.status == 502 and b"port 8081" in response.body


def test_the_token_is_needed_and_goes_no_further(lab, service):
    make_box(lab, service)
    serve(service)
    exposure, other = (service.json("box", "expose", "b1", port) for port in (8080, 8081))
    token, connection = exposure["token"], connect(lab, exposure)
    for headers in {}, bearer(other), {"Authorization": f"Bearer {token[:-1]}"}:
        assert ask(connection, **headers).status == 401
    assert not ingress_runs(service)

    moved = ask(connection, f"//a?x=1&sandboxvm_token={token}&y", Accept="text/html")
    assert (moved.status, moved.getheader("Location")) == (303, f"{exposure['url']}/a?x=1&y")
    cookie, *attributes = moved.getheader("Set-Cookie").split("; ")
    assert "HttpOnly" in attributes
    for path, headers, kept in (
            (f"/?sandboxvm_token={token}&a=1", {}, "GET /?a=1 "),
            ("/", {"Cookie": f"a=1; {cookie}; sandboxvm_token_1={other['token']}"}, "Cookie: a=1"),
            ("/", {"X-Sandboxvm-Token": token, "Authorization": "Basic YQ=="}, "Basic YQ=="),
            ("/", {**bearer(exposure), "X-Forwarded-For": "10.9.9.9"}, "For: 127.0.0.1")):
        seen = ask(connection, path, **headers).body.decode()
        assert kept in seen and "svmi_" not in seen and "10.9.9.9" not in seen
    assert ask(connection).status == 401, "each request on a connection needs it"
    assert ask(connection, Cookie=cookie, Origin=other["url"][:-1]).status == 401
    assert ask(connection, Cookie=cookie, Origin=exposure["url"][:-1]).status == 200
    assert raw(exposure, b"GET / HTTP/1.1\r\nA : b\r\n\r\n").startswith(b"HTTP/1.1 400")
    assert raw(exposure, b"GET /" + b"a" * 70000).startswith(b"HTTP/1.1 431")

    renewed = service.json("box", "expose", "b1", 8080)
    assert renewed["url"] == exposure["url"]
    assert ask(connect(lab, exposure), **bearer(exposure)).status == 401
    assert ask(connect(lab, exposure), **bearer(renewed)).status == 200
    assert all("token" not in each for each in service.objects("box", "exposed"))
    assert [entry["action"] for entry in service.objects("audit", "list")][:3] == ["box.expose"] * 3
    for path in filter(lambda path: path.is_file(), service.home.iterdir()):
        assert b"svmi_" not in path.read_bytes()


def test_an_exposed_port_lasts_until_it_is_closed(lab, service):
    make_box(lab, service)
    serve(service)
    exposure = service.json("box", "expose", "b1", 8080, "--anonymous")
    assert exposure["token"] is None
    assert ask(connect(lab, exposure), Host="rebound.example").status == 421
    held = connect(lab, exposure)
    assert ask(held).status == 200
    service.restart()
    held = connect(lab, exposure)
    assert ask(held).status == 200
    service.ok("box", "suspend", "b1", "--mode=memory")
    assert held.sock.recv(1) == b"" and state(service) == "suspended"
    service.ok("settings", "set", "sandbox_max_sessions", "1")
    service.ok("settings", "set", "max_ingress_connections", "1")
    held = connect(lab, exposure)
    assert ask(held).status == 200 and state(service) == "running"
    assert inside(service, "echo free") == "free\n"
    assert b"max_ingress_connections" in ask(connect(lab, exposure)).body

    service.ok("settings", "set", "sandbox_tools_enabled", "false")
    assert held.sock.recv(1) == b""
    response = ask(connect(lab, exposure))
    assert response.status == 503 and b"tools_disabled" in response.body
    service.ok("box", "unexpose", "b1", 8080)
    service.ok("settings", "unset", "sandbox_tools_enabled")
    assert service.json("box", "unexpose", "b1", 8080, code=1)["reason"] == "not_found"
    second = service.json("box", "expose", "b1", 8081)
    service.ok("box", "rm", "b1")
    for closed in exposure, second:
        with pytest.raises(ConnectionRefusedError):
            raw(closed, b"")
    assert service.objects("box", "exposed") == []


def test_sandboxes_share_neither_cookies_nor_a_limit(lab, service):
    make_box(lab, service)
    service.ok("box", "create", "b2", "--group", "lab", "--image", "base")
    for box in "b1", "b2":
        serve(service, box)
    one, two = (service.json("box", "expose", box, 8080, "--anonymous") for box in ("b1", "b2"))

    service.ok("settings", "set", "max_ingress_connections", "6")
    held = [connect(lab, one) for _ in range(6)]
    assert [ask(connection).status for connection in held] == [200] * 3 + [503] * 3
    assert ask(connect(lab, two)).status == 200
    service.ok("settings", "unset", "max_ingress_connections")

    browser = urllib.request.build_opener(
        urllib.request.ProxyHandler({}),
        urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar()))
    browser.open(one["url"] + "login").close()
    assert b"session=made-up" in browser.open(one["url"]).read()
    assert b"session" not in browser.open(two["url"]).read()

    # Every tunnel ends on 127.0.0.1, and a page can link to its own port under any name.
    tunnel = {"url": f"http://127.0.0.1:{port_of(two)}"}
    name, other = (urlsplit(each["tunnel_url"]).hostname for each in (two, one))
    for host in "127.0.0.1", "localhost", other:
        for headers in {"Cookie": "session=made-up"}, {"Accept": "text/html"}:
            moved = ask(connect(lab, tunnel), "/a?sandboxvm_token=t&b", Host=f"{host}:9", **headers)
            assert moved.status == 307
            assert moved.getheader("Location") == f"http://{name}:9/a?b&sandboxvm_token=t"
    assert b"Cookie: a=1" in ask(connect(lab, tunnel), Host=f"{name}:9", Cookie="a=1").body


def test_visitors_do_not_decide_how_much_is_stored(lab, service):
    make_box(lab, service)
    serve(service)
    exposure = service.json("box", "expose", "b1", 8080, "--anonymous")
    for _ in range(23):
        assert raw(exposure, b"GET /last HTTP/1.1\r\n\r\n").endswith(b"until closed")
    assert len(ingress_runs(service)) == 20
    assert service.objects("audit", "list")[0]["action"] == "box.count_visits"
    held = connect(lab, exposure)
    assert ask(held).status == 200
    service.ok("settings", "set", "sandbox_tools_enabled", "false")
    assert held.sock.recv(1) == b""
    service.ok("box", "unexpose", "b1", 8080)
    [counted] = [each for each in service.objects("audit", "list")
                 if each["action"] == "box.visits"]
    assert counted["new"] == {"port": 8080, "connections": 4, "from": ["127.0.0.1"]}
    assert counted["target"] == "box:b1"


def test_tls_and_the_configuration_file(lab):
    keys = lab.directory()
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=localhost", "-addext",
                    "subjectAltName=DNS:localhost", "-keyout", keys / "key", "-out", keys / "crt"],
                   check=True, capture_output=True)
    service = lab.service(config=f'ingress_host = "localhost"; ingress_key = "{keys}/key";\n'
                                 f'ingress_certificate = "{keys}/crt";\n')
    make_box(lab, service)
    serve(service)
    exposure = service.json("box", "expose", "b1", 8080)
    assert exposure["url"].startswith("https://localhost:")
    connection = connect(lab, exposure, ssl.create_default_context(cafile=keys / "crt"))
    body = random.Random(1).randbytes(3 << 20)
    seen = ask(connection, body=body, **bearer(exposure)).body
    assert b"X-Forwarded-Proto: https" in seen and seen.endswith(body)
    assert ask(connection, "/last", **bearer(exposure)).body == b"until closed"
    assert ask(connection).status == 401
    with contextlib.suppress(ConnectionResetError):
        assert b"HTTP" not in raw(exposure, b"GET / HTTP/1.1\r\n\r\n")
    service.run("settings", "set", "ingress_address", "0.0.0.0", code=2)

    (keys / "key").unlink()
    service.restart()
    assert "ingress_key" in service.json("box", "exposed")["problem"]
    assert "ingress_key" in service.run("box", "expose", "b1", 8081, code=2).err
    with pytest.raises(ConnectionRefusedError):
        raw(exposure, b"")


def test_who_may_expose(lab, shared):
    make_box(lab, shared)
    make_gated_box(lab, shared)
    serve(shared)
    alice, bot = shared.member("alice", "operator"), shared.member("bot", "agent")
    eve = shared.member("eve", "operator")
    for name in "alice", "bot":
        shared.ok("group", "grant", "lab", name)
    exposure = alice.json("box", "expose", "b1", 8080)
    for cli in bot, eve:
        for verb in "expose", "unexpose":
            assert cli.json("box", verb, "b1", 8080, code=77)["reason"] == "permission_denied"
    assert eve.objects("box", "exposed") == []
    assert "administrator" in alice.run("box", "expose", "b2", 8080, code=77).err
    shared.ok("box", "expose", "b2", 8080)

    connection = connect(lab, exposure)
    assert ask(connection, **bearer(exposure)).status == 200
    assert ingress_runs(shared)[0]["user"] == "alice"
    shared.ok("group", "revoke", "lab", "alice")
    wait_until(lambda: ingress_runs(shared)[0]["reason"] == "permission_denied", "it to be cut")
    assert ask(connect(lab, exposure), **bearer(exposure)).status == 503
    assert "alice has no grant" in shared.json("box", "exposed", "b1")["problem"]
