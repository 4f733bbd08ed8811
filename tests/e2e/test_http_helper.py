"""sandboxvm-http as a process: what it has when it meets a server, and its death."""

import os
import re
import select
import shutil
import signal
import socket
import socketserver
import struct
import subprocess
import threading
from pathlib import Path

import pytest

from endpoints import CLIENT, SECRET, TENANT, Authority, Azure, Web
from forges import Driver
from support import alive, program, wait_until
from support.github import GitHub
from support.service import helpers_of

READ = ["catalog", "run", "--scope", "prod", "entra.users", "--json"]


def filters(pid):
    return int(re.search(r"Seccomp_filters:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def start_reading(lab, service, azure):
    """Returns the client and the helper of a run, once Azure has its request and holds it."""
    azure.lists["/v1.0/users"] = [{"id": "1"}]
    service.ok("scope", "add", "prod", "--tenant", TENANT, "--client-id", CLIENT, "--secret-stdin",
               stdin=SECRET + "\n")
    release = threading.Event()
    lab.defer(release.set)
    azure.script.append(lambda _: release.wait() and None)
    client = service.spawn(*READ)
    wait_until(lambda: azure.gets and not azure.script)
    # The process that had the client secret has ended, and this one is past its second filter.
    [helper] = service.helpers("http")
    assert filters(helper) == filters(service.pid) + 2
    return client, helper


def test_a_killed_helper_fails_its_own_run_only(lab):
    azure = Azure(lab)
    service = lab.service(config=azure.config)
    client, helper = start_reading(lab, service, azure)
    os.kill(helper, signal.SIGKILL)
    assert len(service.ok(*READ).json["rows"]) == 1
    failure = service.finish(client).json
    assert failure["reason"] == "failed"
    assert "sandboxvm-http died of signal 9. Try again" in failure["message"]
    assert not alive(helper)


def test_a_stopped_helper_is_ended_after_a_cancel_or_the_time_limit(lab):
    azure, programs = Azure(lab), lab.directory()
    for name in "sandboxvmd", "sandboxvm-judge", "sandboxvm-http":
        shutil.copy(program(name), programs)
    service = lab.service(config=azure.config, start=False)
    service.start(["sh", "-c", f"exec {programs}/sandboxvmd"])
    cancelled, helper = start_reading(lab, service, azure)
    os.kill(helper, signal.SIGSTOP)
    [run] = service.objects("runs", "list")
    assert len(service.ok(*READ).json["rows"]) == 1
    canceller = service.spawn("runs", "cancel", run["id"])

    # This one stops as it starts, so that a short limit can't pass before it does.
    (programs / "sandboxvm-http").unlink()
    (programs / "sandboxvm-http").write_text("#!/bin/sh\nkill -STOP $$\n")
    (programs / "sandboxvm-http").chmod(0o755)
    service.ok("settings", "set", "sandbox_command_timeout_seconds", 1)
    failure = service.run(*READ).json
    assert failure["reason"] == "failed"
    assert "sandboxvm-http stopped answering, and was ended. Try again" in failure["message"]
    assert service.finish(cancelled).json["reason"] == "cancelled"
    service.finish(canceller, code=0)
    assert service.helpers("http") == []


def test_the_token_of_a_killed_helper_is_revoked(lab):
    github = GitHub(lab)
    github.create_repository("acme/site")
    driver = Driver(lab, github, "acme/site")
    fault = github.hang("GET .*/pulls/1")
    process = driver.start("get", number=1)
    fault.wait()
    [helper] = helpers_of(process.pid, "http")
    os.kill(helper, signal.SIGKILL)
    outcome = driver.finish(process)
    assert "sandboxvm-http died of signal 9" in outcome["message"] and "unrevoked" not in outcome
    assert [token.revoked for token in github.minted] == [True]


@pytest.mark.parametrize("exempt", ["", "127.0.0.1"])
def test_a_webhook_obeys_the_proxy_variables(lab, sshd, exempt):
    hook, proxy = Web(lab), Web(lab)
    service = lab.service(config=f'notify_webhook = "{hook.url}/page";\n',
                          env={"http_proxy": f"http://localhost:{proxy.port}", "no_proxy": exempt,
                               "NO_PROXY": None})
    service.add_vm("web1", sshd)
    service.hold("web1", f"rm {sshd.dir}/absent")
    used, unused = (hook, proxy) if exempt else (proxy, hook)
    wait_until(lambda: used.requests or unused.requests)
    assert [request["path"] for request in used.requests] == ["/page"] and not unused.requests


class Socks(socketserver.StreamRequestHandler):
    """Notes the address that it is asked for, and connects to that port on loopback."""

    def handle(self):
        if self.rfile.read(1) == b"\4":
            port, address = struct.unpack("!xH4sx", self.rfile.read(8))
            self.wfile.write(b"\0\x5a" + bytes(6))
        else:
            self.rfile.read(self.rfile.read(1)[0])
            self.wfile.write(b"\5\0")
            address, port = struct.unpack("!4x4sH", self.rfile.read(10))
            self.wfile.write(b"\5\0\0\1" + bytes(6))
        self.server.asked.append(socket.inet_ntoa(address))
        with socket.create_connection(("127.0.0.1", port)) as onward:
            while True:
                for ready in select.select([self.request, onward], [], [])[0]:
                    if not (data := ready.recv(65536)):
                        return
                    (onward if ready is self.request else self.request).sendall(data)


@pytest.mark.parametrize("socks", [None, "socks4", "socks5"])
def test_a_webhook_by_name_with_the_system_s_certificates(lab, sshd, socks):
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode != 0:
        pytest.skip("no mount namespace can be made here")
    authority, files = Authority(lab), lab.directory()
    hook = Web(lab, authority.issue("DNS:hook.test"))
    (files / "hosts").write_text("127.0.0.1 hook.test proxy.test\n")
    # The authority is in the bundle or beside it, as a link that leads out of /etc.
    digest = subprocess.check_output(["openssl", "x509", "-hash", "-noout", "-in", authority.path])
    (files / "certs").mkdir()
    name = "ca-certificates.crt" if socks else f"{digest.decode().strip()}.0"
    (files / "certs" / name).symlink_to(authority.path)
    proxy = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks)
    proxy.asked, proxy.daemon_threads = [], True
    threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
    lab.defer(proxy.server_close)
    lab.defer(proxy.shutdown)

    address = socks and f"{socks}://proxy.test:{proxy.server_address[1]}"
    unset = dict.fromkeys(["HTTPS_PROXY", "all_proxy", "ALL_PROXY", "no_proxy", "NO_PROXY"])
    service = lab.service(config=f'notify_webhook = "https://hook.test:{hook.port}/page";\n',
                          env={**unset, "https_proxy": address}, start=False)
    service.start(["unshare", "--mount", "sh", "-ec", 'mount --bind "$0/hosts" /etc/hosts; '
                   'mount --bind "$0/certs" /etc/ssl/certs; exec "$@"', files])
    service.add_vm("web1", sshd)
    service.hold("web1", f"rm {sshd.dir}/absent")
    wait_until(lambda: hook.requests or "notify_webhook failed" in service.log())
    assert [request["path"] for request in hook.requests] == ["/page"], service.log()
    assert proxy.asked == ["127.0.0.1"] * bool(socks)
