"""The guarantees of doc/security.md, each against a real sshd."""

import base64
import contextlib
import csv
import io
import os
import random
import resource
import sqlite3
import threading
import time

import pytest

from support import contents, descendants, wait_until


@pytest.fixture
def tally(sshd):
    """A file that gains a line each time that `echo >> tally` runs."""
    path = sshd.dir / "tally"
    path.touch()
    return path


def test_the_record_is_committed_before_the_command_starts(lab, service, sshd):
    service.add_vm("web1", sshd)
    latch = lab.latch()
    service.spawn("exec", "web1", "--", latch.command)
    latch.wait()
    service.kill()
    assert len(service.sql("SELECT id FROM runs WHERE command = ?", latch.command)) == 1


@contextlib.contextmanager
def full_disk(service):
    usual = resource.prlimit(service.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(service.pid, resource.RLIMIT_FSIZE, (1, usual[1]))
    yield
    resource.prlimit(service.pid, resource.RLIMIT_FSIZE, usual)


def test_nothing_runs_while_the_disk_is_full(service, sshd, tally):
    service.add_vm("web1", sshd, "--strict", "off")
    with full_disk(service):
        assert service.exec("web1", f"echo >> {tally}", code=125)["reason"] == "store_failed"
    service.exec("web1", f"echo >> {tally}", code=0)
    assert tally.read_text() == "\n"
    service.ok("audit", "verify")


def test_an_approval_that_cannot_be_recorded_starts_nothing(service, web1, tally):
    request = service.hold("web1", f"echo >> {tally}")
    with full_disk(service):
        assert service.connect().call("approvals.approve", id=request).reason == "store_failed"
    assert service.request(request)["state"] == "pending"
    service.approve(request)
    assert tally.read_text() == "\n"


def test_a_full_disk_stops_the_queue_and_loses_no_result(lab, service, sshd, tally):
    service.add_vm("web1", sshd, "--strict", "off")
    service.ok("settings", "set", "sandbox_max_sessions", 1)
    latch = lab.latch()
    running, queued = (service.submit("web1", each) for each in (latch.command, f"echo >> {tally}"))
    latch.say("result")
    with full_disk(service):
        latch.release()
        wait_until(lambda: not any(map(service.json("status").get, ("sessions_running", "queued"))))
    assert service.wait_run(running)["stdout"] == "result"
    assert (service.wait_run(queued)["reason"], tally.read_text()) == ("store_failed", "")
    service.ok("audit", "verify")


def test_the_kill_switch_works_on_a_full_disk(lab, service, web1):
    latch = lab.latch()
    service.submit("web1", latch.command)
    latch.wait()
    with full_disk(service):
        service.run("settings", "set", "sandbox_tools_enabled", "false", code=1)
        latch.wait_abandoned()
    assert service.exec("web1", "true", code=77)["reason"] == "tools_disabled"


def test_nothing_runs_while_the_store_is_locked(service, sshd, tally):
    service.add_vm("web1", sshd, "--strict", "off")
    with contextlib.closing(sqlite3.connect(service.database, 60, isolation_level=None)) as store:
        store.execute("BEGIN IMMEDIATE")
        assert service.exec("web1", f"echo >> {tally}")["reason"] == "store_failed"
    service.exec("web1", "true", code=0)
    assert tally.read_text() == ""


def test_a_command_that_lost_its_connection_is_not_sent_again(lab, service, sshd, tally):
    proxy, latch = lab.proxy(sshd), lab.latch()
    service.add_vm("web1", proxy, "--strict", "off")
    client = service.spawn("exec", "--json", "web1", "--", f"echo >> {tally}; {latch.command}")
    latch.wait()
    proxy.cut()
    run = service.finish(client, code=255).json
    assert (run["status"], run["reason"], run["exit_code"]) == ("failed", "connection_lost", None)
    latch.release()
    service.exec("web1", "true", code=0)
    assert tally.read_text() == "\n"


def test_a_dead_pooled_connection_is_replaced_once(service, sshd, tally):
    service.add_vm("web1", sshd, "--strict", "off")
    service.exec("web1", "true", code=0)
    sshd.restart()
    service.exec("web1", f"echo >> {tally}", code=0)
    assert tally.read_text() == "\n"


def test_no_exit_code_is_invented(lab, service, web1):
    latch = lab.latch()
    client = service.spawn("exec", "--json", "web1", "--", latch.command)
    latch.wait()
    web1.stop()
    for run in service.finish(client, code=255).json, service.exec("web1", "true", code=255):
        assert (run["status"], run["exit_code"]) == ("failed", None)


def test_what_was_approved_runs_once_with_its_input_and_limit(service, web1, tally):
    command = f"cat >> {tally}"
    request = service.hold("web1", command, "--stdin", "--timeout", 77, stdin=b"a\0\xff\n")
    service.ok("settings", "set", "sandbox_command_timeout_seconds", 5)
    [run] = service.approve(request)
    assert (run["command"], run["timeout_seconds"], run["approval"]) == (command, 77, request)
    assert service.json("approvals", "approve", request, "--yes",
                        code=None)["reason"] == "not_pending"
    assert service.hold("web1", command, "--stdin", stdin=b"a\0\xff\n") != request
    assert tally.read_bytes() == b"a\0\xff\n"


def test_the_targets_of_a_request_are_frozen(service, sshd, tally):
    service.add_vm("web1", sshd, "--tag", "web")
    request = service.hold("@web", f"echo >> {tally}")
    service.add_vm("web2", sshd, "--tag", "web")
    assert [run["vm"] for run in service.approve(request)] == ["web1"]
    assert tally.read_text() == "\n"


@pytest.mark.parametrize("change", [
    "edit web1 {other}", "edit web1 nobody@{endpoint}", "edit web1 --generate-key",
    "edit web1 --sudo on", "edit web1 --strict off", "edit web1 --policy reviewed",
    "edit web1 --via jump", "unpin web1", "rm web1",
])
def test_changing_a_vm_voids_its_requests(lab, service, web1, tally, change):
    other = lab.proxy(web1)
    service.add_vm("jump", other)
    request, bystander = service.hold("web1", f"echo >> {tally}"), service.hold("jump", "rm x")
    service.ok("vm", *change.format(other=other.address, endpoint=web1.endpoint).split())
    assert [service.request(each)["state"] for each in (request, bystander)] == ["void", "pending"]
    assert service.run("approvals", "approve", request, "--yes").code != 0
    assert (service.request(request)["runs"], tally.read_text()) == ([], "")


def test_an_approved_run_in_the_queue_does_not_follow_a_changed_vm(lab, service, web1, tally):
    other, latch = lab.proxy(web1), lab.latch()
    service.add_vm("busy", web1)
    service.ok("settings", "set", "sandbox_max_sessions", 1)
    service.submit("busy", latch.command)
    request = service.hold("web1", f"echo >> {tally}")
    service.connect().ok("approvals.approve", id=request)
    service.ok("vm", "edit", "web1", other.address)
    latch.release()
    run = service.wait_run(service.request(request)["runs"][0])
    assert (run["reason"], other.accepted, tally.read_text()) == ("vm_changed", 0, "")


def test_secrets_appear_nowhere(lab, service):
    password, passphrase = f"pw-{os.urandom(8).hex()}", f"pp-{os.urandom(8).hex()}"
    key, latch = lab.key(passphrase=passphrase), lab.latch()
    server = lab.sshd(user=lab.accounts.add("diag", password=password))
    server.authorize(key)
    service.add_vm("by-password", server, password=True)
    seen = [service.ok("vm", "add", "by-key", server.address, "--key-file", key, "--json",
                       "--passphrase-stdin", stdin=passphrase).stdout,
            service.ok("vm", "test", "by-key", "--fingerprint", server.fingerprint).stdout]
    service.submit("by-password,by-key", latch.command)
    latch.wait()
    for pid in [service.pid, *descendants(service.pid), *server.processes()]:
        seen += [contents(f"/proc/{pid}/{name}") for name in ("cmdline", "environ")]
    for command in ("vm list", "vm show by-key", "audit export", "runs export --format jsonl"):
        seen.append(service.ok(*command.split(), "--json").stdout)
    seen += [path.read_bytes() for path in service.home.iterdir() if path.is_file()]
    seen += [service.log().encode(), server.log().encode()]
    for secret in password, passphrase, key.private.splitlines()[3]:
        for form in secret.encode(), base64.b64encode(secret.encode())[:20]:
            assert not any(form in place for place in seen)
    assert resource.prlimit(service.pid, resource.RLIMIT_CORE)[0] == 0


def test_outside_text_stays_text(service, web1):
    hostile = "=1+1'); DROP TABLE runs; --\x1b]0;title\x07\r\u202e"
    (web1.dir / "f").write_text(hostile)
    shown = service.exec("web1", f"cat {web1.dir}/f", "--why", hostile, code=0)
    request = service.hold("web1", hostile, "--why", hostile)
    for arguments in (["runs", "list"], ["runs", "show", shown["id"]], ["approvals", "list"],
                      ["approvals", "show", request]):
        terminal = service.terminal(*arguments, size=(200, 60))
        terminal.wait_exit()
        raw = wait_until(terminal.raw_output)
        assert b"\x1b]0;" not in raw and "\u202e".encode() not in raw, arguments
    assert len(service.objects("runs", "list", "--search", "'); DROP TABLE")) == 2
    export = service.ok("runs", "export", "--format", "csv").out
    cells = [cell for row in csv.reader(io.StringIO(export, newline="")) for cell in row]
    assert any("DROP TABLE" in cell for cell in cells)
    assert not any(cell.startswith("=") for cell in cells)


def test_unfinished_runs_read_interrupted_after_a_crash(lab, service, web1):
    latch = lab.latch()
    service.ok("settings", "set", "sandbox_max_sessions", 1)
    running, queued = service.submit("web1", latch.command), service.submit("web1", "uname")
    latch.wait()
    service.kill()
    service.start()
    runs = [service.wait_run(run) for run in (running, queued)]
    assert {(run["status"], run["reason"], run["exit_code"]) for run in runs} == \
        {("failed", "interrupted", None)}
    assert [run["may_be_running"] for run in runs] == [True, False]
    service.ok("audit", "verify")


def test_acknowledged_records_survive_a_crash_at_any_moment(service, web1):
    moments = random.Random(7)
    acknowledged = {}

    def work(connection):
        with contextlib.suppress(ConnectionError):
            while True:
                for command in "echo ok", "sudo id":
                    for run in connection.call("exec", targets="web1", command=command).results:
                        acknowledged[run["id"]] = run["status"]

    for _ in range(5):
        enough = len(acknowledged) + 6
        workers = [threading.Thread(target=work, args=[service.connect()]) for _ in range(3)]
        for worker in workers:
            worker.start()
        wait_until(lambda: len(acknowledged) >= enough)
        time.sleep(moments.random() / 50)
        service.kill()
        for worker in workers:
            worker.join()
        service.start()
    stored = {run["id"]: run["status"] for run in service.objects("runs", "list", "--limit", 0)}
    assert acknowledged.items() <= stored.items()
    assert not {"queued", "running"} & set(stored.values())
    service.ok("audit", "verify")


def test_deleting_a_vm_keeps_its_history_and_says_what_it_does_not_do(service, web1):
    run = service.exec("web1", "uname", code=0)
    authorized = web1.authorized_keys.read_text()
    said = service.ok("vm", "rm", "web1")
    assert "revoke" in said.out + said.err and "history" in (said.out + said.err).lower()
    assert service.objects("vm", "list") == []
    assert service.json("runs", "show", run["id"]) == run
    assert run["id"] in [each["id"] for each in service.objects("runs", "list", "--vm", "web1")]
    assert web1.authorized_keys.read_text() == authorized
