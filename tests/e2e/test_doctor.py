"""Each finding of `sandboxvm doctor` appears with its remedy, and goes once that is applied."""

import re
import subprocess


def findings(cli, check):
    answer = cli.connect().call("doctor")
    for level in ("warning", "error"):
        assert answer.reply[f"{level}s"] == sum(item["level"] == level for item in answer.items)
    assert all(item["remedy"] for item in answer.items if item["level"] != "ok")
    return [item for item in answer.items if item["check"] == check and item["level"] != "ok"]


def test_a_fresh_service_is_sound(service):
    items = service.objects("doctor")
    checks = {item.get("check") for item in items}
    assert checks >= {"files", "configuration", "store", "libraries", "vms"}
    assert not [item for item in items if item.get("level") == "error"]


def test_the_remedy_for_a_file_mode_works(service):
    (service.home / "master.key").chmod(0o644)
    (service.home / "sandboxvm.db").chmod(0o640)
    service.home.chmod(0o777)
    found = findings(service, "files")
    # SQLite may have passed the store's mode on to its companions by now.
    assert [item["level"] for item in found
            if not re.search(r"\.db-(wal|shm) ", item["message"])] == ["error"] * 3
    service.run("doctor", code=1)
    for item in found:
        subprocess.run(item["remedy"], shell=True, check=True)
    assert not findings(service, "files")


def test_a_lost_key_is_found_before_the_restart(service):
    (service.home / "master.key").unlink()
    assert "master.key is missing" in findings(service, "files")[0]["message"]


def test_an_edited_configuration(service):
    service.configure("syslog = maybe;")
    [broken] = findings(service, "configuration")
    assert broken["level"] == "error" and "sandboxvm.conf:1: " in broken["message"]
    service.configure("syslog = false;")
    assert "has changed" in findings(service, "configuration")[0]["message"]
    service.restart()
    assert not findings(service, "configuration")


def test_risky_vms_are_named(service):
    service.ok("vm", "add", "lax", "root@127.0.0.1:1", "--password-stdin", "--strict", "off",
               "--sudo", "on", stdin="hunter2\n")
    found = findings(service, "vms")
    assert all(item["message"].endswith(": lax.") for item in found)
    for word in ("Strict", "sudo", "root", "password", "pinned"):
        assert any(word in item["message"] for item in found)
    service.ok("vm", "disable", "lax")
    assert not findings(service, "vms")


def test_a_shared_service_needs_an_approver(shared):
    assert findings(shared, "approvers")
    shared.member("alice", "approver")
    assert not findings(shared, "approvers")


def test_an_edit_behind_the_services_back_is_named(service, web1):
    service.ok("vm", "edit", "web1", "--tag", "web", "--strict", "off", "--for", "30m")
    service.run("vm", "test", "web1", "--fingerprint", "SHA256:" + "A" * 43)
    for name in ("gone", "lost"):
        service.ok("vm", "add", name, "diag@127.0.0.1:1", "--generate-key", "--via", "web1")
    service.ok("vm", "rm", "gone")
    service.ok("role", "grant", "nobody", "agent", "--tag", "web", "--policy", "reviewed")
    service.ok("role", "grant", "daemon", "auditor")
    service.ok("role", "revoke", "daemon", "auditor")
    service.ok("settings", "set", "sandbox_auto_install", "off")
    service.ok("settings", "set", "approval_ttl_seconds", "2h")
    service.ok("settings", "set", "sandbox_max_sessions", "2")
    service.ok("settings", "unset", "sandbox_max_sessions")
    assert not findings(service, "store")

    edits = {
        "VM web1": "UPDATE vms SET fingerprint = 'SHA256:x' WHERE name = 'web1'",
        "VM lost": "UPDATE vms SET strict = 0 WHERE name = 'lost'",
        "role agent of nobody": "UPDATE grants SET tags = '[]'",
        "role admin of bin": "INSERT INTO grants VALUES ('bin', 'admin', '[]', 'open', 0)",
        "setting sandbox_auto_install": "DELETE FROM settings WHERE name GLOB '*install'",
        "setting approval_ttl_seconds": "UPDATE settings SET value = '20h'",
    }
    for count, (name, edit) in enumerate(edits.items(), 1):
        service.sql(edit)
        messages = [item["message"] for item in findings(service, "store")]
        assert len(messages) == count and any(name in message for message in messages)
