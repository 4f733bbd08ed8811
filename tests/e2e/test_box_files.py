"""Streams into and out of real sandboxes: imports, put and get."""

import hashlib
import os
import random
import re
from pathlib import Path

import pytest

from boxes import inside, make_box, make_gated_box, state
from support import wait_until
from support.podman import PodmanVM
from support.protocol import INPUT, frame

MIB = 1 << 20


def noise(size):
    return random.Random(size).randbytes(size)


def peak_memory(service):
    status = Path(f"/proc/{service.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024


@pytest.mark.parametrize("server", ["sshd", "dropbear"])
def test_import_through_either_server(lab, service, server):
    vm = PodmanVM(lab)
    if server == "dropbear":
        settings = " ".join(f"{name}={value}" for name, value in vm.env.items())
        vm.sshd = lab.dropbear(config=["-c", f'export {settings}; eval "$SSH_ORIGINAL_COMMAND"'])
    vm.add_group(service)
    image = service.json("image", "import", "lab", "mine", vm.archive)
    assert (image["name"], image["source"], image["state"]) == ("mine", "root.tar", "ready")
    run = service.objects("runs", "list")[0]
    assert (run["status"], run["input_bytes"]) == ("succeeded", vm.archive.stat().st_size)
    assert run["input_sha256"] == hashlib.sha256(vm.archive.read_bytes()).hexdigest()


def test_import_from_a_pipe_and_what_is_no_image(lab, service):
    vm = PodmanVM(lab)
    vm.add_group(service)
    said = service.ok("image", "import", "lab", "piped", "-", stdin=vm.archive.read_bytes()).out
    assert "box create NAME --group lab --image piped" in said
    service.ok("box", "create", "b1", "--group=lab", "--image=piped")
    assert inside(service, "echo hi") == "hi\n"
    for file, code, words in (("-", 1, "not a tar archive"), ("/absent", 1, "No such file"),
                              ("/", 2, "is a directory")):
        assert words in service.run("image", "import", "lab", "bad", file, stdin="x" * 2000,
                                    code=code).err
    assert service.json("image", "import", "lab", "piped", vm.archive, code=None)["reason"]

    connection = service.connect()
    connection.feed(connection.send("image.import", group="lab", name="left", size=MIB), b"x")
    connection.close()
    wait_until(lambda: {image["name"] for image in service.objects("image", "list")}
               == {"base", "piped"}, "the abandoned import to leave nothing")


def test_files_of_any_size_come_back_exactly(lab, service):
    make_box(lab, service)
    here = lab.directory()
    service.ok("box", "suspend", "b1")
    for size in 0, 256 * 1024, 256 * 1024 + 1, 5 * MIB:
        data, path = (noise(size) + b"\x1e")[1:], f"/tmp/it's {size}"
        (here / "up").write_bytes(data)
        run = service.json("box", "put", "b1", here / "up", path)
        assert (run["kind"], run["input_bytes"]) == ("put", size)
        assert run["input_sha256"] == hashlib.sha256(data).hexdigest()
        assert f"# After: {size} bytes, SHA-256 {run['input_sha256']}\n" in run["diff"]
        service.ok("box", "get", "b1", path, here)
        assert (here / Path(path).name).read_bytes() == data
    assert state(service) == "running"
    service.ok("box", "put", "b1", "-", "/tmp/piped", stdin=data)
    assert service.ok("box", "get", "b1", "/tmp/piped", "-").stdout == data

    (here / "kept").write_text("old")
    assert "no such file" in service.run("box", "get", "b1", "/absent", here / "kept", code=1).err
    assert (here / "kept").read_text() == "old" and not list(here.glob(".*"))
    assert "No space left" in service.run("box", "get", "b1", "/tmp/piped", "/dev/full", code=1).err
    assert "no such directory" in service.run("box", "put", "b1", here / "up", "/a/b", code=1).err
    assert "Did you mean" in service.run("box", "put", "b2", here / "up", "/tmp/a", code=77).err


def test_a_put_that_is_cut_short_changes_nothing(lab, service):
    make_box(lab, service)
    inside(service, "mkdir /d; echo old >/d/file")

    def begin():
        connection = service.connect()
        call = connection.send("box.upload", name="b1", path="/d/file", size=MIB)
        connection.feed(call, bytes(MIB // 2))
        wait_until(lambda: inside(service, "find /d -size +500k"), "half of it to arrive")
        connection.wait(call, lambda so_far: so_far.events("run"))
        return connection, call

    def assert_unchanged(run, reason):
        assert (run["status"], run["reason"], run["may_be_running"]) == ("failed", reason, False)
        assert inside(service, "ls -A /d; cat /d/file") == "file\nold\n"

    connection, call = begin()
    connection.end_input(call)
    assert_unchanged(connection.wait(call).results[0], "failed")

    connection, call = begin()
    run_id = connection.answers[call].events("run")[0]["id"]
    connection.close()
    assert_unchanged(service.wait_run(run_id), "cancelled")

    connection, call = begin()
    service.ok("settings", "set", "sandbox_tools_enabled", "false")
    run = connection.wait(call).results[0]
    service.ok("settings", "unset", "sandbox_tools_enabled")
    assert_unchanged(run, "tools_disabled")


def test_a_sandbox_that_reads_nothing_holds_the_sender_back(lab, service):
    # The machine's shell, because a static BusyBox's would prefer its own cat to this one.
    make_box(lab, service, ["sh"])
    inside(service, "rm /bin/cat; printf '#!/bin/sh\\ntouch /stuck; sleep 600' >/bin/cat;"
                    "chmod +x /bin/cat")
    connection = service.connect()
    call = connection.send("box.upload", name="b1", path="/file", size=1 << 40)
    connection.socket.settimeout(1)
    wait_until(lambda: inside(service, "ls /stuck || true"), "the reader to get stuck")
    with pytest.raises(TimeoutError):
        connection.feed(call, bytes(64 * MIB))
    answer = connection.answers[call]
    assert sum(answer.events("input", "bytes")) < 10 * MIB
    run = service.json("runs", "cancel", answer.events("run")[0]["id"])
    assert (run["reason"], run["may_be_running"]) == ("cancelled", False)

    greedy = service.connect()
    call = greedy.send("box.upload", name="b1", path="/file", size=1 << 40)
    greedy.wait(call, lambda so_far: so_far.events("input", "bytes"))
    with pytest.raises(OSError):
        for _ in range(256):
            greedy.socket.sendall(frame(INPUT, call, bytes(MIB // 2)))
    assert greedy.wait(call).reason == "invalid"


@pytest.mark.skipif("san" in os.environ.get("SANDBOXVM_BUILD", ""),
                    reason="a sanitizer holds on to freed memory")
def test_memory_stays_flat(lab, service):
    make_box(lab, service)
    large = lab.directory() / "large"
    with large.open("wb") as file:
        file.truncate(96 * MIB)
    before = peak_memory(service)
    service.ok("box", "put", "b1", large, "/large")
    service.ok("box", "get", "b1", "/large", "/dev/null")
    assert peak_memory(service) - before < 40 * MIB


def test_a_gated_sandbox_holds_a_put_for_approval(lab, service):
    make_box(lab, service)
    make_gated_box(lab, service)
    file = lab.directory() / "file"

    def ask(data):
        file.write_bytes(data)
        process = service.spawn("box", "put", "b2", file, "/host/file")
        return process, wait_until(lambda: service.objects("approvals", "list"))[0]["id"]

    process, request = ask(b"small enough to show")
    assert service.request(request)["input"] == "small enough to show"
    service.ok("approvals", "deny", request)
    service.finish(process, code=77)

    process, request = ask(b"echo inside\n")
    assert "has no guard" in service.run("approvals", "preview", request, code=1).err
    service.approve(request)
    service.finish(process, code=0)
    request = service.hold("box:b2", "sh /host/file")
    assert service.request(request)["scripts"][0]["text"] == "echo inside\n"
    [run] = service.approve(request)
    assert (run["stdout"], run["stderr"]) == ("inside\n", "")

    process, request = ask(noise(1000))
    service.approve(request)
    service.finish(process, code=0)

    file.write_bytes(noise(MIB))
    refusal = service.run("box", "put", "--json", "b2", file, "/host/file")
    assert refusal.code != 0 and refusal.json["reason"] == "too_large"
    assert service.objects("approvals", "list") == []
    assert service.ok("box", "get", "b2", "/host/file", "-").stdout == noise(1000)

    service.ok("vm", "edit", "host1", "--strict=off")
    service.ok("box", "put", "b2", file, "/host/file")
    assert service.ok("box", "get", "b2", "/host/file", "-").stdout == noise(MIB)


def test_a_relative_path_means_what_it_means_to_a_command(lab, service):
    make_box(lab, service)
    service.ok("box", "put", "b1", "-", "here", stdin="one ")
    service.ok("box", "put", "b1", "-", "~/here", stdin="two")
    assert inside(service, "cat here ~/here") == "one two"
    assert service.ok("read", "box:b1", "here").out == "one "
