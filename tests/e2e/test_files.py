"""A VM's files: listing, downloading and editing them, and the diff and conflicts of a write."""

import contextlib
import difflib
import hashlib
import os
import random
import re
import signal
import stat
from pathlib import Path

from console_driver import approve, enter, leave, open_console, step, unwrapped
from remote import FREE, bare_path

from support import wait_until

SECRET, OTHER_SECRET = "velvetharbor3", "quietlantern7"
MIB = 1024 * 1024


def write(server, name, content):
    path = server.dir / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    server.user.own(path)
    return path


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def hold_put(cli, target, path, content, *flags):
    return cli.objects("put", target, "-", path, *flags, stdin=content, code=75)[0]["approval"]


def editing(lab, editor):
    return {"EDITOR": editor, "VISUAL": None, "TMPDIR": lab.directory("edits", 0o777)}


def test_ls_and_get(lab, service, web1):
    directory = web1.dir / "d"
    (directory / "sub").mkdir(parents=True)
    for name in b"-", b".hidden", b"two\nlines", b"\xff", b"link", b"a*":
        (directory / os.fsdecode(name)).write_bytes(b"abc")
    (directory / "to sub").symlink_to("sub")
    entries = service.objects("ls", "web1", "d/sub/..", "--cwd", web1.dir)
    assert [(entry["name"], entry["type"], entry["is_directory"]) for entry in entries] == [
        ("-", "file", False), (".hidden", "file", False), ("a*", "file", False),
        ("link", "file", False), ("sub", "directory", True), ("to sub", "link", True),
        ("two\nlines", "file", False), ({"base64": "/w=="}, "file", False)]
    assert {entry["directory"] for entry in entries} == {str(directory)}
    assert (entries[0]["size"], entries[5]["target"]) == (3, "sub")
    assert "to sub/ -> sub" in service.ok("ls", "web1", directory, "--prefix", "t").out
    assert service.objects("ls", "web1", directory / "sub") == []
    assert service.json("ls", "web1", directory / "absent", code=1)["reason"] == "not_found"

    for number in range(5003):
        (directory / "sub" / f"f{number}").touch()
    crowded = service.ok("ls", "web1", directory / "sub", "--json")
    assert len(crowded.objects) == 5000 and "5000 of 5003" in crowded.err

    content, local = random.Random(1).randbytes(3 * MIB), lab.directory("local", 0o777)
    run = service.json("get", "web1", write(web1, "core", content), local)
    assert (local / "core").read_bytes() == content
    recorded = service.json("runs", "show", run["id"])
    assert (recorded["stdout_bytes"], recorded["stdout_sha256"]) == (len(content), sha256(content))
    run = service.json("get", "web1", write(web1, "env", f"DB_PASSWORD={SECRET}\n"), local)
    assert service.json("runs", "show", run["id"])["stdout_sha256"] is None
    service.run("get", "web1", directory / "absent", local, code=1)
    assert sorted(os.listdir(local)) == ["core", "env"]


def test_a_write_has_a_masked_diff(lab, service, web1):
    old = [f"line {number}\n" for number in range(40)]
    new = ["first\n", *old[:10], "other\n", *old[11:17], *old[18:39]]
    path = write(web1, "plain", "".join(old))
    held = service.json("put", "web1", "-", path, stdin="".join(new), code=75)
    request = held["approval"]
    expected = "".join(difflib.unified_diff(old, new, str(path), str(path)))
    assert held["diff"] == service.request(request)["diff"] == expected
    assert service.json("approvals", "list")["diff"] == expected
    shown = service.ok("approvals", "show", request).out
    assert "+other" in shown and "line 30" not in shown
    service.restart()
    [run] = service.approve(request)
    assert (run["diff"], path.read_text()) == (expected, "".join(new))
    assert "-line 10" in service.ok("runs", "show", run["id"]).out
    found = service.objects("runs", "list", "--search", "-LINE 10")
    assert {item["id"] for item in found} == {held["id"], run["id"]}
    assert service.json("approvals", "list", "--all", "--search", "+other")["id"] == request
    service.ok("runs", "redact", run["id"], "--yes")
    assert service.json("runs", "show", run["id"])["diff"] is None
    assert service.request(request)["diff"] is None

    key = "-----BEGIN PRIVATE KEY-----\n" + "MIIEvQIBADANBgkqhkiG9w0B\n" * 9
    for before, after in ((f"a\nDB_PASSWORD={SECRET}\n", f"a\nDB_PASSWORD={OTHER_SECRET}\n"),
                          (f"{key}{SECRET}\n-----END PRIVATE KEY-----\n",
                           f"{key}{OTHER_SECRET}\n-----END PRIVATE KEY-----\n")):
        request = hold_put(service, "web1", write(web1, "secret", before), after)
        assert service.request(request)["diff"].startswith("# A masked line changed.\n")
        # What is written is never hidden from whoever decides.
        assert OTHER_SECRET in service.ok("approvals", "show", request).out
        service.approve(request)
    record = str(service.objects("runs", "export") + service.objects("approvals", "list", "--all"))
    assert SECRET not in record and OTHER_SECRET not in record

    for name, before, words in (("bin", b"\0\1", "binary"), ("big", b"x\n" * MIB, "too large")):
        diff = service.request(hold_put(service, "web1", write(web1, name, before), "y"))["diff"]
        assert words in diff and f"{len(before)} bytes, SHA-256 {sha256(before)}" in diff
        assert f"1 bytes, SHA-256 {sha256(b'y')}" in diff

    before = f"DB_PASSWORD={SECRET}\n".encode()
    diff = service.request(hold_put(service, "web1", write(web1, "env", before), b"\0"))["diff"]
    assert f"# Before: {len(before)} bytes\n" in diff

    other = lab.sshd()
    service.add_vm("web2", other, *FREE)
    run = service.json("put", "web2", "-", other.dir / "new", stdin="no newline")
    assert "# Before: no such file\n" in run["diff"]
    assert run["diff"].endswith("@@ -0,0 +1 @@\n+no newline\n\\ No newline at end of file\n")


def test_a_file_that_changed_is_a_conflict(service, web1):
    for number, (before, change) in enumerate((("a\n", lambda path: path.write_text("b\n")),
                                               ("a\n", Path.unlink), (None, Path.touch),
                                               (None, Path.mkdir))):
        path = write(web1, f"f{number}", before) if before else web1.dir / f"f{number}"
        request = hold_put(service, "web1", path, "mine\n")
        change(path)
        [run] = service.approve(request)
        assert (run["status"], run["reason"], run["diff"]) == ("failed", "conflict", None)
        assert not path.is_file() or path.read_text() != "mine\n"
    assert not list(web1.dir.glob(".sandboxvm*"))

    path = write(web1, "again", "a\n")
    first = hold_put(service, "web1", path, "mine\n")
    assert hold_put(service, "web1", path, "mine\n") == first
    path.write_text("b\n")
    second = hold_put(service, "web1", path, "mine\n")
    assert service.request(first)["state"] == "void" and "-b\n" in service.request(second)["diff"]


def test_a_write_goes_where_its_diff_says(lab, service, accounts):
    user = accounts.add("diag")
    user.write(".bashrc", f"PATH={bare_path(lab)}\n")
    server = lab.sshd(user=user)
    service.add_vm("web1", server)
    first, second = write(server, "first", "a\r\n"), write(server, "second", "a\r\n")
    link = server.dir / "link"
    link.symlink_to("first")
    request = hold_put(service, "web1", link, "b")
    assert service.request(request)["diff"].startswith(f"# It is a link to {first}\n")
    link.unlink()
    link.symlink_to("second")
    assert service.approve(request)[0]["reason"] == "conflict"
    [run] = service.approve(hold_put(service, "web1", link, "b"))
    assert run["diff"].endswith("-a\r\n+b\n\\ No newline at end of file\n")
    assert (first.read_bytes(), second.read_bytes()) == (b"a\r\n", b"b")

    hidden = lab.directory("private", 0o700) / "conf"
    hidden.write_text("a\n")
    result = service.run("put", "web1", "-", hidden, stdin="b\n", code=75)
    assert "the write will fail: permission denied" in result.err
    assert "# Before: no file that the account can see" in service.json("approvals", "list")["diff"]


def test_a_file_that_nobody_saw_is_not_replaced(service, sshd):
    write(sshd, "od", "#!/bin/sh\nexit 1\n").chmod(0o755)
    (sshd.home / ".bashrc").write_text(f"PATH={sshd.dir}:$PATH\n")
    service.add_vm("web1", sshd)
    path = write(sshd, "conf", "a")
    [run] = service.approve(hold_put(service, "web1", path, "b"))
    assert run["reason"] == "conflict" and "could not be read for the approver" in run["message"]
    assert path.read_text() == "a"
    service.approve(hold_put(service, "web1", path, "c", "--replaces", sha256(b"a")))
    service.approve(hold_put(service, "web1", sshd.dir / "new", "d"))
    assert (path.read_text(), (sshd.dir / "new").read_text()) == ("c", "d")
    service.ok("put", "web1", "-", path, "--break-glass", "--why", "outage", stdin="e")
    assert path.read_text() == "e"


def test_an_answer_is_not_for_a_diff_that_came_after_the_question(service, web1):
    path = write(web1, "conf", "a\n")
    web1.stop()
    request = hold_put(service, "web1", path, "b\n")
    terminal = service.terminal("approvals", "approve", request)
    terminal.wait_for("[y/N]")
    web1.start()
    terminal.type("y\r")
    terminal.wait_for("There is news")
    assert service.request(request)["state"] == "pending" and path.read_text() == "a\n"


def test_an_edit_leaves_a_copy_only_while_that_holds_work(lab, service, web1):
    path, env = write(web1, "conf", "a\n"), editing(lab, "echo b >>")
    held = service.json("edit", "web1", path, env=env, code=75)
    assert held["diff"].endswith("+b\n") and not held["kept"] and not os.listdir(env["TMPDIR"])
    assert "/absent" in service.run("edit", "web1", "x", "--cwd", "/absent", env=env, code=1).err

    def hold(name, editor=f"echo DB_PASSWORD={SECRET} >>"):
        held = service.json("edit", "web1", web1.dir / name, env={**env, "EDITOR": editor}, code=75)
        return held["approval"], Path(held["kept"])

    stale = hold("conf", f"echo theirs >{path}; echo mine >>")
    written, reworked, waiting = hold("written"), hold("reworked"), hold("waiting")
    for request, _ in stale, written, reworked:
        service.approve(request)
    os.utime(reworked[1], (0, 0))
    service.ok("edit", "web1", path, env={**env, "EDITOR": "true"})
    assert set(Path(env["TMPDIR"]).iterdir()) == {
        copy.parent for _, copy in (stale, reworked, waiting)}


def test_edit(lab, service, web1):
    content = f"port = 80\r\nDB_PASSWORD={SECRET}\n[masked]\n".encode() + b"\xff"
    path, env = write(web1, "app's.conf", content), editing(lab, "sed -i s/80/81/")
    held = service.json("edit", "web1", path, "--why", "wrong port", env=env, code=75)
    kept = Path(held["kept"])
    assert kept.name == path.name and stat.S_IMODE(kept.parent.stat().st_mode) == 0o700
    assert "+port = 81" in service.request(held["approval"])["diff"]
    service.approve(held["approval"])
    assert path.read_bytes() == kept.read_bytes() == content.replace(b"80", b"81")

    service.ok("vm", "edit", "web1", *FREE)
    env = editing(lab, "true")
    assert service.json("edit", "web1", path, env=env)["changed"] is False
    service.run("edit", "web1", path, env={**env, "VISUAL": "false"}, code=1)
    service.ok("edit", "web1", web1.dir / "new", env={**env, "EDITOR": "echo fresh >>"})
    assert (web1.dir / "new").read_text() == "fresh\n" and not os.listdir(env["TMPDIR"])
    assert len(service.objects("runs", "list", "--kind", "put")) == 3

    large = write(web1, "large", "x\n" * MIB)
    service.ok("edit", "web1", large, env={**env, "EDITOR": "echo end >>"})
    assert large.read_text() == "x\n" * MIB + "end\n"

    failed = service.run("edit", "web1", web1.dir / "absent/x", code=1,
                         env=editing(lab, "echo mine >>"))
    assert "absent/x --replaces nothing\n" in failed.err

    racing = f"echo theirs >{web1.dir}/new; echo mine >>"
    result = service.run("edit", "web1", web1.dir / "new", env={**env, "EDITOR": racing}, code=1)
    kept = Path(re.search("kept in (.*)", result.err)[1])
    assert (kept.read_text(), (web1.dir / "new").read_text()) == ("fresh\nmine\n", "theirs\n")
    assert f"sandboxvm put web1 {kept} {web1.dir}/new" in result.err


def test_a_large_file_waits_encrypted(lab, sshd):
    service = lab.service(config="max_upload_mib = 6; max_upload_mib_per_user = 8;")
    service.add_vm("web1", sshd)
    content = b"made-up-marker" * 1000 + random.Random(2).randbytes(5 * MIB)
    path, uploads = write(sshd, "large", "old\n"), service.home / "uploads"
    path.chmod(0o640)
    put = ("put", "web1", "-", path)
    assert service.json(*put, stdin=bytes(6 * MIB + 1), code=2)["reason"] == "too_large"
    assert service.json(*put, stdin=bytes(MIB - 3) + b"[masked]", code=77)["reason"] == "forbidden"
    request = hold_put(service, "web1", path, content)
    assert service.json(*put, stdin=content, code=1)["reason"] == "quota_exceeded"
    shown = service.ok("approvals", "show", request).out
    assert sha256(content) in shown and str(len(content)) in shown
    service.ok("key", "rotate")
    service.restart()
    [spooled] = uploads.iterdir()
    assert b"made-up-marker" not in spooled.read_bytes()
    [run] = service.approve(request)
    assert (run["status"], run["input_sha256"]) == ("succeeded", sha256(content))
    assert path.read_bytes() == content and stat.S_IMODE(path.stat().st_mode) == 0o640
    wait_until(lambda: not os.listdir(uploads), "the upload's removal")

    request = hold_put(service, "web1", path, bytes(MIB))
    [spooled] = uploads.iterdir()
    spooled.write_bytes(spooled.read_bytes()[::-1])
    [run] = service.approve(request)
    assert "another hash" in run["message"] and path.read_bytes() == content
    service.ok("approvals", "deny", hold_put(service, "web1", path, bytes(MIB)))
    wait_until(lambda: not os.listdir(uploads), "the upload's removal")


def test_a_file_that_changes_on_its_way_is_not_written(service, sshd):
    service.add_vm("web1", sshd, *FREE)
    source, pid = service.user.write("source", bytes(MIB)), service.pid
    os.utime(source, (1, 1))

    def is_connecting(put):
        with contextlib.suppress(FileNotFoundError):
            names = [os.readlink(fd) for fd in Path(f"/proc/{put.pid}/fd").iterdir()]
            return str(source) in names and any(name.startswith("socket:") for name in names)

    os.kill(pid, signal.SIGSTOP)
    try:
        put = service.spawn("put", "web1", source, sshd.dir / "large")
        wait_until(lambda: is_connecting(put), "put to open the file and connect")
        with source.open("r+b") as file:
            file.write(b"x")
    finally:
        os.kill(pid, signal.SIGCONT)
    assert "changed while it was being sent" in service.finish(put).err
    assert not (sshd.dir / "large").exists()
    wait_until(lambda: not os.listdir(service.home / "uploads"), "the upload's removal")


def test_sudo_and_site_rules(lab, accounts):
    server = lab.sshd(user=accounts.add("diag", password="made-up pass", sudo="password"))
    private = lab.directory("private", 0o700)
    path, guarded = private / "conf", private / "guarded"
    path.write_text("a\n")
    path.chmod(0o640)
    guarded.write_text("made-up-content\n")
    shared = lab.service(shared=True, config=f"""rules = (
        {{ action = "hold"; pattern = "cat {guarded}"; }},
        {{ action = "hold"; pattern = "ls {guarded}"; }});""")
    shared.add_vm("web1", server, password=True)
    alice, bob = shared.member("alice", "operator"), shared.member("bob", "approver")
    env = editing(lab, "echo b >>")
    for command in "read", "ls", "get", "edit":
        refused = alice.json(command, "web1", path, "--sudo", env=env, code=77)
        assert refused["reason"] == "sudo_not_allowed"
    shared.ok("vm", "edit", "web1", "--sudo", "on")
    assert "permission denied" in alice.run("read", "web1", path, code=1).err
    assert alice.ok("read", "web1", path, "--sudo").out == "a\n"
    assert len(alice.objects("ls", "web1", private, "--sudo")) == 2

    request = alice.json("edit", "web1", path, "--sudo", env=env, code=75)["approval"]
    seen = bob.request(request)
    assert seen["command"] == f"put --sudo {path}" and seen["diff"].endswith(" a\n+b\n")
    bob.ok("approvals", "approve", request, "--yes")
    alice.wait_run(bob.request(request)["runs"][0])
    assert path.read_text() == "a\nb\n"
    request = hold_put(alice, "web1", path, bytes(MIB), "--sudo")
    bob.ok("approvals", "approve", request, "--yes")
    alice.wait_run(bob.request(request)["runs"][0])
    status = path.stat()
    assert (status.st_size, status.st_uid, stat.S_IMODE(status.st_mode)) == (MIB, 0, 0o640)

    request = hold_put(alice, "web1", guarded, "", "--sudo")
    for person in alice, bob:
        assert "made-up" not in person.ok("approvals", "show", request, "--json").out
    bob.ok("approvals", "approve", request, "--yes")
    run = alice.wait_run(bob.request(request)["runs"][0])
    assert "needs approval" in run["diff"] and guarded.read_text() == ""

    answer = alice.connect().call("list", targets="web1", path=str(guarded), sudo=True)
    assert answer.results[0]["reason"] == "forbidden" and not alice.objects("approvals", "list")
    alice.run("ls", "web1", guarded, "--sudo", code=75)

    terminal = open_console(alice)
    step(terminal, "f", "../")
    step(terminal, "o", "A directory.")
    enter(terminal, str(private), "# tries it with sudo")
    step(terminal, "#", "guarded")
    step(terminal, "u", "On this host")
    enter(terminal, str(alice.user.write("notes", "new\n")), "Press Enter")
    step(terminal, "Enter", "MODIFIED")
    terminal.press("G")
    step(terminal, "Enter", "An approver must agree")
    enter(terminal, "to compare", "Waiting for someone to approve")
    assert {(item["command"].split()[0], item["justification"])
            for item in alice.objects("approvals", "list")} == {
        ("list", None), ("put", None), ("read", "to compare")}


def test_each_version_in_a_fleet_has_its_diff(lab, service, accounts):
    servers = {name: lab.sshd(user=accounts.add(name)) for name in ("web1", "web2", "web3")}
    for name, server in servers.items():
        service.add_vm(name, server)
        server.user.write("conf", f"{name}\n")
    servers["web3"].stop()
    request = service.objects("put", "@all", "-", "conf", stdin="new\n", code=75)[0]["approval"]
    first, second, third = re.split(r"# On web\d:\n", service.request(request)["diff"])[1:]
    assert "-web1\n" in first and "-web2\n" in second and "could not be read" in third
    servers["web2"].user.write("conf", "changed\n")
    assert [run["reason"] for run in service.approve(request)[:2]] == [None, "conflict"]


def test_the_console_browses_and_edits(lab, service, web1):
    (web1.dir / "etc").mkdir()
    path = write(web1, "etc/app.conf", "port = 80\n")
    local = lab.directory("local", 0o777)
    terminal = open_console(service, env=editing(lab, "sed -i s/80/81/"))
    step(terminal, "f", "MODIFIED")
    step(terminal, "o", "A directory.")
    enter(terminal, f"{web1.dir}/etc", "app.conf")
    terminal.press("Down")
    step(terminal, "Enter", "port = 80")
    step(terminal, "e", "+ port = 81")
    assert not service.objects("runs", "list", "--kind", "put")
    enter(terminal, "wrong port", "It waits as request")
    [request] = service.objects("approvals", "list")
    assert request["justification"] == "wrong port"
    terminal.wait_for("m Comment")
    step(terminal, "m", "Ask or answer")
    enter(terminal, "as on web2", "Sent.")
    assert service.request(request["id"])["comments"][0]["text"] == "as on web2"
    wait_until(lambda: service.request(request["id"])["diff"], "the diff")
    path.write_text("port = 80\nuser = www\n")
    service.approve(request["id"])
    assert "Conflict" in unwrapped(terminal.wait_for("- user = www"))
    step(terminal, "Enter", "Reason: wrong port")
    step(terminal, "Enter", "It waits as request")
    leave(terminal, "It waits as request")

    step(terminal, "d", "On this host")
    terminal.press("C-u")
    enter(terminal, f"{local}", "Press Enter")
    assert (local / "app.conf").read_text() == "port = 80\nuser = www\n"
    step(terminal, "Enter", "MODIFIED")
    step(terminal, "C-o", "+port = 81")
    approve(terminal)
    wait_until(lambda: path.read_text() == "port = 81\n", "the write")
    step(terminal, "M-3", re.compile(r"\$ edit .*└ written", re.S))
