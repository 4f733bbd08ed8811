"""What happened after a backup: a restore undoes no revocation, and deletes no work."""

import contextlib
import sqlite3
from pathlib import Path

import pytest

from boxes import inside, make_box
from support import wait_until
from test_store import restore
from workspaces import Chat, set_up_workspaces

GUID = "6f1c2b9e-0000-4000-8000-5a7d3e8c1f20"


def back_up(lab, service):
    path = lab.directory() / "backup.db"
    service.ok("backup", path)
    return path


def put_back(service, backup):
    service.stop()
    result = restore(service, backup)
    assert result.returncode == 0, result.stderr
    service.start()
    service.ok("audit", "verify")
    return result.stdout


def roles(service):
    return {(grant["subject"], grant["role"]): (grant["tags"], grant["read_only"])
            for grant in service.objects("role", "list") if not grant["built_in"]}


def named(service, noun):
    return {item["name"]: item for item in service.objects(noun, "list")}


def complaints_about_store(service):
    return [item["message"] for item in service.objects("doctor", code=None)
            if "as the audit log left it" in item.get("message", "")]


def audited(service, action):
    return [entry["new"]["name"] for entry in service.objects("audit", "list", "--action", action)]


def add_unreachable_vm(service, name, *flags):
    service.ok("vm", "add", name, "diag@127.0.0.1:1", "--generate-key", *flags)


def test_a_restore_says_what_only_the_replaced_store_has(lab, service, web1):
    redacted = service.exec("web1", "echo before")["id"]
    backup = lab.directory() / "monday.db"
    head = service.json("backup", backup)["head"]
    made = service.json("audit", "list", "--action", "store.backup")
    assert (made["target"], made["new"]) == (str(backup), {"head": head})
    first, last = (service.exec("web1", "echo after")["id"] for _ in range(2))
    service.ok("runs", "redact", redacted)

    said = put_back(service, backup)
    entry = service.json("audit", "list", "--action", "store.restore")["new"]
    assert entry["left_runs"] == {"count": 2, "first": first, "last": last}
    assert entry["left_audit"] == {"count": 2, "first": made["id"], "last": made["id"] + 1}
    assert f"2 runs, numbered {first} to {last}" in said and "2 audit entries" in said
    assert entry["replaced"] in said and Path(entry["replaced"], "sandboxvm.db").exists()
    assert entry["replaced"] in service.run("runs", "show", last, code=None).err
    assert "There is no run" in service.run("runs", "show", last + 1, code=None).err


def test_what_was_revoked_since_stays_revoked(lab, service, web1):
    for name in "removed", "disabled", "tightened", "loosened":
        add_unreachable_vm(service, name, "--tag=a", "--tag=b", "--sudo=on")
    for name in "left", "limited", "stays":
        service.ok("role", "grant", name, "agent")
    for name in "narrowed", "removed":
        service.ok("credential", "add", name, "aws", "--key-id=AKIAOLD", "--to=left", "--to=stays",
                   stdin="made-up-first-key\n")
    service.ok("scope", "add", "prod", "--tenant", GUID, "--helper=az")
    service.ok("scope", "grant", "prod", "left")
    service.ok("settings", "set", "retention_days", 7)
    indiscreet = service.exec("web1", "echo plumtree")["id"]
    denied, approved = (service.hold("web1", f"touch {name}") for name in ("no", "yes"))
    held_run = service.objects("runs", "list", "--approval", approved)[0]["id"]
    backup = back_up(lab, service)

    service.ok("vm", "rm", "removed")
    service.ok("vm", "disable", "disabled")
    service.ok("vm", "edit", "tightened", "--untag=a", "--sudo=off", "--policy=reviewed")
    service.ok("vm", "edit", "loosened", "--tag=c", "--strict=off")
    service.ok("role", "revoke", "left", "agent")
    service.ok("role", "grant", "limited", "agent", "--tag=b", "--read-only")
    service.ok("role", "grant", "intruder", "admin")
    service.ok("credential", "rm", "removed")
    service.ok("credential", "revoke", "narrowed", "left")
    service.ok("credential", "grant", "narrowed", "intruder")
    service.ok("credential", "add", "narrowed", "aws", "--key-id=AKIANEW", "--replace",
               stdin="made-up-second-key\n")
    service.ok("scope", "revoke", "prod", "left")
    service.ok("approvals", "deny", denied)
    last_run = service.approve(approved)[0]["id"]
    service.ok("runs", "redact", indiscreet)
    key = lab.key()
    web1.authorized_keys.write_text(key.public + "\n")
    service.ok("vm", "edit", "web1", "--key-file", key)
    service.ok("chats", "stop", "runaway")
    service.ok("settings", "unset", "retention_days")
    service.ok("settings", "set", "sandbox_tools_enabled", "off")
    service.ok("key", "rotate")

    assert "could not be read" not in put_back(service, backup)
    vms = named(service, "vm")
    assert {name for name in vms if vms[name]["disabled"]} == {"removed", "disabled"}
    assert [[vms[name][field] for field in ("tags", "allow_sudo", "policy", "strict")]
            for name in ("tightened", "loosened")] == [
        [["b"], False, "reviewed", True], [["a", "b"], True, "open", True]]
    assert roles(service) == {("limited", "agent"): (["b"], True), ("stays", "agent"): ([], False)}
    assert [(each["name"], each["key_id"], each["granted"])
            for each in service.objects("credential", "list")] == [
        ("narrowed", "AKIANEW", ["stays"])]
    assert named(service, "scope")["prod"]["granted"] == []
    assert [service.request(each)["state"] for each in (denied, approved)] == ["denied", "approved"]
    assert b"plumtree" not in service.database.read_bytes()
    assert named(service, "settings")["retention_days"]["value"] == 0
    assert [tuple(row) for row in service.sql("SELECT chat FROM stopped_chats")] == [("runaway",)]
    assert {"left", "removed", "runaway"} <= set(audited(service, "restore.keep"))
    assert complaints_about_store(service) == []
    assert service.json("runs", "show", held_run)["approved_run"] is None
    refused = service.exec("web1", "true", code=77)
    assert refused["id"] > last_run
    service.ok("settings", "set", "sandbox_tools_enabled", "on")
    service.exec("web1", "true", code=0)

    service.stop()
    service.sql("UPDATE vms SET disabled = false WHERE name = 'disabled'")
    service.sql("INSERT INTO grants VALUES ('left', 'agent', '[]', 'open', false)")
    service.sql("INSERT INTO settings VALUES ('retention_days', '7')")
    service.start()
    assert len(complaints_about_store(service)) == 3


def test_an_account_that_became_an_agent_regains_no_other_role(lab, service):
    for name in "demoted", "moved", "kept":
        service.ok("role", "grant", name, "operator")
    service.ok("role", "grant", "moved", "agent", "--tag=a")
    backup = back_up(lab, service)
    for name in "demoted", "newcomer":
        service.ok("role", "grant", name, "agent", "--read-only")
    service.ok("role", "revoke", "moved", "agent")
    service.ok("role", "grant", "moved", "agent", "--tag=b")

    put_back(service, backup)
    assert {name: limits for (name, role), limits in roles(service).items() if role == "agent"} == {
        "demoted": (["(none)"], True), "moved": (["(none)"], False)}
    service.ok("role", "grant", "demoted", "agent", "--tag=a")
    assert roles(service)["demoted", "agent"] == (["a"], True)


def test_a_redaction_spares_another_run_with_the_same_number(lab, service, web1):
    monday = back_up(lab, service)
    kept = service.exec("web1", "echo plumtree")["id"]
    tuesday = back_up(lab, service)
    service.stop()
    for path in service.home.glob(service.database.name + "*"):
        path.unlink()
    put_back(service, monday)
    assert service.exec("web1", "echo other")["id"] == kept
    service.ok("runs", "redact", kept)

    put_back(service, tuesday)
    assert service.json("runs", "show", kept)["stdout"] == "plumtree\n"


def test_restoring_the_wrong_backup_first_costs_nothing(lab, service):
    monday = back_up(lab, service)
    for name in "stays", "left", "left-last":
        service.ok("role", "grant", name, "operator")
    add_unreachable_vm(service, "web2")
    tuesday = back_up(lab, service)
    service.ok("role", "revoke", "left", "operator")

    put_back(service, monday)
    assert roles(service) == {}
    service.ok("role", "grant", "left-last", "operator")
    service.ok("role", "revoke", "left-last", "operator")
    put_back(service, tuesday)
    assert list(roles(service)) == [("stays", "operator")]
    assert not named(service, "vm")["web2"]["disabled"]


def test_an_unrelated_store_revokes_nothing(lab, service):
    service.ok("role", "grant", "stays", "operator")
    backup = back_up(lab, service)
    other = lab.service()
    other.ok("role", "grant", "stays", "operator")
    other.ok("role", "revoke", "stays", "operator")
    other.stop()

    result = restore(other, backup, "--key-file", service.home / "master.key")
    assert "revoke again" in result.stdout, result.stderr
    other.start()
    assert list(roles(other)) == [("stays", "operator")]


@pytest.mark.parametrize("table", ["chain", "secrets", "vms"])
def test_what_can_be_read_of_a_damaged_store_counts(lab, service, table):
    service.ok("role", "grant", "left", "operator")
    add_unreachable_vm(service, "web2")
    backup = back_up(lab, service)
    service.ok("role", "revoke", "left", "operator")
    service.stop()
    page = service.sql("SELECT rootpage FROM sqlite_master WHERE name = ?", table)[0][0]
    with service.database.open("r+b") as store:
        store.seek((page - 1) * 4096)
        store.write(b"\xff" * 4096)

    assert f"could not be read: {table}" in put_back(service, backup)
    assert roles(service) == {}
    assert not named(service, "vm")["web2"]["disabled"]


def test_a_restore_deletes_nobody_s_work(lab, service):
    vm = set_up_workspaces(lab, service)
    service.ok("group", "grant", "agents", "left")
    backup = back_up(lab, service)
    service.ok("group", "revoke", "agents", "left")
    service.ok("volume", "add", "agents", "data")
    service.ok("volume", "add", "agents", "host", "--directory", lab.directory(), "--read-only")
    service.ok("box", "create", "b1", "--group=agents", "--image=base", "--volume=data:/data",
               "--volume=host:/host", "--tier=S")
    service.approve(service.hold("box:b1", "echo one >/file; echo two >/data/file"))
    service.ok("box", "snapshot", "b1", "snap")
    Chat.launch(service, "--chat", "c1").sh("echo three >file")
    vm.add_group(service, "later", "host2")

    def inventory(group):
        return {noun: sorted(item["name"] for item in service.objects(noun, "list")
                             if item["group"] == group)
                for noun in ("box", "volume", "snapshot", "image")}

    def assert_work_is_there():
        assert service.json("group", "check", "agents")["removed"] == 0
        assert service.exec("box:b1", "cat /file /data/file", code=0)["stdout"] == "one\ntwo\n"
        assert Chat.launch(service, "--chat", "c1").sh("cat file") == "three\n"
        assert (vm.containers(), vm.images()) == on_the_vm
        assert "box:b1" in [entry["target"] for entry in
                            service.objects("audit", "list", "--action=box.recover")]
        assert audited(service, "snapshot.recover") == ["snap"]
        assert "data" in audited(service, "volume.recover")
        box = named(service, "box")["b1"]
        assert (box["tier"], box["image"], box["delete_at"]) == ("S", "base", None)
        assert box["exposure"] == "it has a directory of the VM"

    before, on_the_vm = [inventory("agents"), inventory("later")], (vm.containers(), vm.images())
    put_back(service, backup)
    assert [inventory("agents"), inventory("later")] == before
    assert named(service, "group")["agents"]["members"] == []
    service.exec("host2", "true", code=0)
    assert_work_is_there()

    # With the store gone, only the VM knows.
    service.stop()
    for path in service.home.glob("**/sandboxvm.db*"):
        path.unlink()
    put_back(service, backup)
    wait_until(lambda: inventory("agents")["box"] == before[0]["box"], "the check")
    assert_work_is_there()


def test_what_was_half_made_in_the_backup_is_kept(lab, service):
    make_box(lab, service)
    service.ok("volume", "add", "lab", "data")
    backup = back_up(lab, service)
    with contextlib.closing(sqlite3.connect(backup)) as copy:
        copy.executescript("UPDATE boxes SET state = 'creating';"
                           "UPDATE box_assets SET state = 'creating' WHERE kind = 'volume'")
    inside(service, "echo work >/file")
    service.stop()
    for path in service.home.glob("sandboxvm.db*"):
        path.unlink()
    put_back(service, backup)
    wait_until(lambda: "b1" in named(service, "box"), "the check")
    assert inside(service, "cat /file") == "work\n" and "data" in named(service, "volume")
