"""sandboxvm-ingress as a process: when it runs, and what its failures and its lies come to."""

import os
import random
import shutil
import signal
import sys

from boxes import make_box
from support import wait_until
from support.service import program
from test_box_ingress import ask, bearer, connect, ingress_runs, serve

# Claims a visitor whose token is wrong, and then sends bytes for a connection that there isn't.
LIAR = """
import json, os, struct
READY, SERVE, HANG_UP, DATA, DONE, VISITOR = 1, 7, 12, 13, 14, 15
service = os.fdopen(3, "rb")

def send(kind, data=b"", **fields):
    text = json.dumps(fields).encode()
    os.write(3, struct.pack("3I", kind, len(text), len(data)) + text + data)

send(READY, version=VERSION)
while head := service.read(12):
    kind, text_len, data_len = struct.unpack("3I", head)
    fields = json.loads(service.read(text_len + data_len)[:text_len] or "{}")
    if kind == HANG_UP:
        send(DATA, b"GET / HTTP/1.1", conn=2)
    else:
        send(DONE, cause=0)
    if kind == SERVE:
        send(VISITOR, conn=1, port=fields["port"], peer="127.0.0.1", token=fields["digest"])
"""


def problem(service):
    return service.json("box", "exposed")["problem"]


def test_a_helper_that_dies_or_hangs_is_replaced(lab):
    # A range of its own, so that no other test takes the port between two helpers.
    service = lab.service(config="ingress_first_port = 19100; ingress_last_port = 19199;\n")
    make_box(lab, service)
    serve(service)
    assert service.helpers("ingress") == []
    exposure = service.json("box", "expose", "b1", 8080)

    for number, cause in ((signal.SIGKILL, "died of signal 9"),
                          (signal.SIGSTOP, "stopped answering")):
        held = connect(lab, exposure)
        assert ask(held, **bearer(exposure)).status == 200
        run = ingress_runs(service)[0]
        [helper] = service.helpers("ingress")
        os.kill(helper, number)
        run = service.wait_run(run["id"])
        assert run["status"] == "failed" and f"sandboxvm-ingress {cause}" in run["message"]
        assert held.sock.recv(1) == b""
        wait_until(lambda: problem(service) is None, "the next helper")

    assert ask(connect(lab, exposure)).status == 401
    # A visitor that reads nothing holds up no other, and loses nothing.
    slow, body = connect(lab, exposure), random.Random(1).randbytes(12 << 20)
    slow.request("POST", "/", body, bearer(exposure))
    response = slow.getresponse()
    assert ask(connect(lab, exposure), **bearer(exposure)).status == 200
    assert response.read().endswith(body)

    service.ok("box", "unexpose", "b1", 8080)
    assert service.helpers("ingress") == []


def test_the_helper_is_not_believed(lab, service):
    make_box(lab, service)
    service.ok("box", "expose", "b1", 8080)
    version = service.ok("--version").out.split()[-1]
    service.stop()
    programs = lab.directory()
    shutil.copytree(program().parent, programs, dirs_exist_ok=True)
    (programs / "sandboxvm-ingress").write_text(f"#!{sys.executable}\nVERSION = {version!r}{LIAR}")
    service.start(["sh", "-c", f"exec {programs}/sandboxvmd"])

    wait_until(lambda: "makes no sense" in (problem(service) or ""), "the helper to be ended")
    assert ingress_runs(service) == []
