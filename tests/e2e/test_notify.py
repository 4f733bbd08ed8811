"""Telling on-call of a request."""

import http.server
import json
import queue
import threading

import pytest

from support import alive, wait_until

TOKEN = "hunter2-hunter2"


@pytest.fixture
def hook(lab):
    """A webhook on loopback. It answers with hook.status, or hangs while that is None."""
    release = threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            status = server.status
            body = self.rfile.read(int(self.headers["Content-Length"]))
            server.posts.put((self.path, self.headers["Content-Type"], json.loads(body)))
            if status is None:
                release.wait()
                return
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.posts, server.status = queue.Queue(), 200
    server.config = f'notify_webhook = "http://127.0.0.1:{server.server_port}/{TOKEN}";\n'
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    for action in (server.server_close, server.shutdown, release.set):
        lab.defer(action)
    return server


def pager(lab, body, *arguments):
    """Returns the configuration that runs the script, and its directory."""
    script = lab.directory() / "page"
    script.write_text(f'#!/bin/sh\ncd "{script.parent}" || exit\n{body}\n')
    script.chmod(0o755)
    words = json.dumps([str(script), *arguments])
    return f'command_allowlist = ["{script}"];\nnotify_command = {words};\n', script.parent


def serve(lab, sshd, config):
    service = lab.service(config=config)
    service.add_vm("web1", sshd)
    return service


def ask(service, sshd, prefix=""):
    return service.exec("web1", f"{prefix}touch {sshd.dir}/a > {sshd.dir}/b", code=75)["approval"]


def problems(service):
    return [item["message"] for item in service.connect().call("doctor").items
            if item["check"] == "notifications" and item["level"] == "error"]


def test_the_command_gets_the_masked_request_and_no_shell(lab, sshd):
    config, out = pager(lab, 'printf %s "$1" > word; cat > part; mv part request', "$HOME; *")
    approval = ask(serve(lab, sshd, config), sshd, f"PASSWORD={TOKEN} ")
    wait_until((out / "request").exists, "the notification")
    text = (out / "request").read_text()
    request = json.loads(text)
    assert (request["event"], request["id"]) == ("approval.request", approval)
    assert request["targets"] == ["web1"]
    assert "PASSWORD=[masked] touch" in request["text"] and TOKEN not in text
    assert (out / "word").read_text() == "$HOME; *"


def test_the_webhook_gets_text_that_stays_text(lab, sshd, hook):
    approval = ask(serve(lab, sshd, hook.config), sshd, "echo '<!channel>\x1b'; ")
    path, content_type, request = hook.posts.get(timeout=60)
    assert (path, content_type, request["id"]) == (f"/{TOKEN}", "application/json", approval)
    assert "&lt;!channel&gt;\\x1b" in request["text"]


def test_a_failed_command_is_logged_and_shown_by_doctor(lab, sshd):
    service = serve(lab, sshd, pager(lab, "echo no pager >&2; exit 3")[0])
    approval = ask(service, sshd)
    [problem] = wait_until(lambda: problems(service), "doctor to know")
    assert approval in problem and "exited with 3: no pager" in problem
    assert "exited with 3" in service.log()


def test_a_redirect_is_a_failure_until_the_next_success(lab, sshd, hook):
    service = serve(lab, sshd, hook.config)
    hook.status = 307
    ask(service, sshd)
    [problem] = wait_until(lambda: problems(service), "doctor to know")
    assert "307" in problem and hook.posts.qsize() == 1
    assert TOKEN not in problem + service.log() + service.ok("settings", "list").out
    hook.status = 204
    ask(service, sshd, "true; ")
    wait_until(lambda: not problems(service), "the problem to clear")


def test_hanging_deliveries_delay_nothing_and_are_ended(lab, sshd, hook):
    config, out = pager(lab, "sleep 600 & echo $! > part; mv part pid; wait")
    hook.status = None
    service = serve(lab, sshd, config + hook.config)
    service.ok("approvals", "approve", ask(service, sshd), "--yes")
    wait_until((sshd.dir / "a").exists, "the approved run")
    wait_until((out / "pid").exists, "the command to start")
    hook.posts.get(timeout=60)
    service.stop()
    wait_until(lambda: not alive(int((out / "pid").read_text())), "its child to be ended")
