"""Backup, restore, key rotation, and a store that can't be used."""

import concurrent.futures
import contextlib
import os
import resource
import sqlite3
import subprocess

import pytest

from support import program


def restore(service, *arguments):
    return subprocess.run([program("sandboxvmd"), "--restore", *arguments], text=True,
                          env=service.environment(), capture_output=True, timeout=60)


def refusal_to_start(service):
    with pytest.raises(RuntimeError) as refusal:
        service.start()
    return str(refusal.value)


def test_a_backup_made_mid_run_restores_after_a_rotation(lab, service, web1):
    backup = lab.directory() / "backup.db"
    done = service.exec("web1", "echo kept")
    running = service.submit("web1", "sleep 60")
    service.wait_run(running, "running")
    request = service.hold("web1", f"touch {web1.dir}/f")
    head = service.json("backup", backup)["head"]
    service.ok("runs", "cancel", running)
    service.ok("key", "rotate")
    with contextlib.closing(sqlite3.connect(backup)) as copy:
        assert copy.execute("SELECT command, stdout, created_at FROM runs WHERE id = ?",
                            [done["id"]]).fetchone() == ("echo kept", "kept\n", done["created_at"])
    assert web1.key.private.splitlines()[2].encode() not in backup.read_bytes()

    assert restore(service, backup).returncode != 0, "the service is still running"
    service.stop()
    result = restore(service, backup)
    assert result.returncode == 0, result.stderr
    service.start()
    assert service.json("runs", "show", done["id"]) == done
    assert service.wait_run(running)["reason"] == "interrupted"
    assert service.request(request)["state"] == "void"
    assert service.exec("web1", "echo again")["stdout"] == "again\n"
    service.ok("audit", "verify", "--head", head)
    assert len(list(service.home.glob("replaced-*/sandboxvm.db"))) == 1


def test_another_machine_needs_the_key_to_restore(lab, service, web1):
    backup = lab.directory() / "backup.db"
    service.ok("backup", backup)
    other = lab.service(start=False)

    assert "--key-file" in restore(other, backup).stderr
    assert not other.database.exists()
    assert restore(other, backup, "--key-file", service.home / "master.key").returncode == 0
    other.start()
    assert other.exec("web1", "echo moved")["stdout"] == "moved\n"


def test_a_key_given_in_place_of_its_path_is_not_repeated(lab, service):
    backup = lab.directory() / "backup.db"
    service.ok("backup", backup)
    key = (service.home / "master.key").read_text().strip()

    refused = restore(lab.service(start=False), backup, "--key-file", key)
    assert refused.returncode != 0
    assert "Give the path of a file" in refused.stderr
    assert key not in refused.stdout + refused.stderr


def test_rotation_keeps_credentials_and_retires_the_old_key(service, web1):
    key = service.home / "master.key"
    old, head = key.read_text(), service.json("audit", "verify")["head"]

    rotated = service.json("key", "rotate")
    service.kill()
    service.start()
    assert rotated["resealed"] == 1
    assert service.exec("web1", "true")["status"] == "succeeded"
    service.ok("audit", "verify", "--head", head)
    service.stop()
    os.replace(rotated["retired_key_file"], key)
    assert key.read_text() == old
    assert "wrong master key" in refusal_to_start(service)


def test_a_missing_key_or_newer_store_stops_the_service(service):
    service.stop()
    (service.home / "master.key").rename(service.home / "away")
    assert "master.key is missing" in refusal_to_start(service)
    assert not (service.home / "master.key").exists()

    (service.home / "away").rename(service.home / "master.key")
    service.sql("PRAGMA user_version = 999")
    before = service.database.read_bytes()
    assert "newer version" in refusal_to_start(service)
    assert service.database.read_bytes() == before


def assert_nothing_runs(service, server, cause):
    failure = service.exec("web1", f"touch {server.dir}/ran", code=125)
    assert failure["reason"] == "store_failed"
    assert cause in failure["message"]
    assert not (server.dir / "ran").exists()


def assert_service_resumes(service, server):
    service.exec("web1", f"touch {server.dir}/ran", code=0)
    assert (server.dir / "ran").exists()
    service.ok("audit", "verify")


def test_nothing_runs_while_the_store_is_locked(service, sshd):
    service.add_vm("web1", sshd, "--strict", "off")
    with contextlib.closing(sqlite3.connect(service.database, isolation_level=None)) as intruder:
        intruder.execute("BEGIN IMMEDIATE")
        assert_nothing_runs(service, sshd, "locked by another program")
    assert_service_resumes(service, sshd)


def test_nothing_runs_while_the_store_cannot_grow(service, sshd):
    service.add_vm("web1", sshd, "--strict", "off")
    before = resource.prlimit(service.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(service.pid, resource.RLIMIT_FSIZE, (1, before[1]))
    assert_nothing_runs(service, sshd, "File too large")
    resource.prlimit(service.pid, resource.RLIMIT_FSIZE, before)
    assert_service_resumes(service, sshd)


def test_nothing_runs_while_the_disk_is_full(lab, sshd):
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode != 0:
        pytest.skip("needs a mount namespace")
    disk = lab.directory()
    service = lab.service(shared=True, start=False, env={"SANDBOXVM_HOME": str(disk)})
    service.start(prefix=["unshare", "--mount", "sh", "-c",
                          'mount -t tmpfs -o size=4m,mode=700 none "$0" && exec "$@"', disk])
    service.add_vm("web1", sshd, "--strict", "off")
    filler = f"/proc/{service.pid}/root{disk}/filler"
    with open(filler, "wb", buffering=0) as out, pytest.raises(OSError):
        for _ in range(2048):
            out.write(bytes(4096))

    assert_nothing_runs(service, sshd, "disk is full")
    assert service.objects("runs", "list")
    os.unlink(filler)
    assert_service_resumes(service, sshd)


def test_a_read_only_store_is_named_and_works_once_writable(lab, accounts):
    service = lab.service(user=accounts.add("keeper"))
    service.stop()
    service.database.chmod(0o400)
    assert "read-only" in refusal_to_start(service)
    service.database.chmod(0o600)
    service.start()
    service.ok("settings", "set", "approval_ttl_seconds", 600)


def test_running_out_of_descriptors_is_named_and_passes(service):
    connection = service.connect()
    connection.ok("audit.verify")
    before = resource.prlimit(service.pid, resource.RLIMIT_NOFILE)
    pid = service.process.pid
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, before[1]))
    assert "Too many open files" in connection.call("backup").failure["message"]
    resource.prlimit(pid, resource.RLIMIT_NOFILE, before)
    assert connection.ok("backup")["bytes"] > 0


def test_nothing_runs_on_a_corrupt_store_until_it_is_restored(lab, service, sshd):
    backup = lab.directory() / "backup.db"
    service.add_vm("web1", sshd, "--strict", "off")
    service.ok("backup", backup)
    service.stop()
    page = service.sql("SELECT rootpage FROM sqlite_master WHERE name = 'runs'")[0][0]
    with service.database.open("r+b") as store:
        store.seek((page - 1) * 4096)
        store.write(b"\xff" * 4096)

    service.start()
    assert_nothing_runs(service, sshd, "corrupt")
    assert "--restore" in service.json("runs", "list", code=1)["message"]
    service.stop()
    assert restore(service, backup).returncode == 0
    service.start()
    assert_service_resumes(service, sshd)


def test_writing_reading_and_maintenance_all_at_once(service):
    def write(connection):
        for _ in range(400):
            connection.ok("exec", targets="absent", command="echo hay " + "x" * 2000)

    def read(connection):
        assert connection.call("runs.list", search="needle").items[-1]["id"] == 1
        connection.ok("runs.timeline")
        connection.abort(connection.send("runs.list", search="zz"))

    def maintain(connection):
        connection.ok("runs.redact", id=2)
        connection.ok("key.rotate")

    def check(connection):
        connection.ok("audit.verify", head=connection.ok("backup")["head"])

    def repeat(task, connection):
        task(connection)
        while not writing.done():
            task(connection)

    for command in ("echo needle", "echo leaked"):
        service.exec("absent", command)
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        writing = pool.submit(write, service.connect())
        others = [pool.submit(repeat, task, service.connect()) for task in (read, maintain, check)]
        for future in (writing, *others):
            future.result()
    assert service.connect().call("runs.list", count=True, limit=500).items[0] == {"total": 402}
