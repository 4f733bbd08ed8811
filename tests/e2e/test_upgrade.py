"""A store that a release made, with every kind of record, in today's service. See keep_store.py."""

import base64
import contextlib
import json
import sqlite3
import time
from pathlib import Path

import pytest

from support import wait_until
from support.island import Island
from test_store import restore

KEPT = Path(__file__).parents[1] / "stores/format_5"
DAY = 86400
# Each with the field that names an item.
LISTS = {"vm list": "name", "scope list": "name", "credential list": "name",
         "group list": "name", "box list": "name", "image list": "group", "volume list": "name",
         "snapshot list": "name", "workspace list": "name", "box exposed": "port",
         "pr list": "name", "chats list": "chat"}


def start_at(service, moment):
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
    if not library:
        pytest.skip("needs libfaketime")
    service.stop()
    service.start(prefix=["env", f"LD_PRELOAD={library}", f"FAKETIME={moment - time.time():+.0f}",
                          "NO_FAKE_STAT=1", "FAKETIME_DONT_FAKE_MONOTONIC=1",
                          "FAKETIME_FORCE_MONOTONIC_FIX=0",
                          "ASAN_OPTIONS=verify_asan_link_order=0"])


def load_dump(path):
    store = sqlite3.connect(path)
    store.row_factory = sqlite3.Row
    store.executescript((KEPT / "store.sql").read_text())
    return contextlib.closing(store)


@pytest.fixture
def about():
    return json.loads((KEPT / "about.json").read_text())


@pytest.fixture
def upgraded(lab, about):
    """On an island, where web1 answers at its old address and nothing else does. Not started."""
    Island(lab)
    lab.web = lab.sshd()
    lab.web.port = about["port"]
    lab.web.host_keys["ed25519"].path.write_bytes(base64.b64decode(about["host_key"]))
    lab.web.host_keys["ed25519"].path.with_suffix(".pub").unlink()
    lab.web.authorize(about["client_key"])
    lab.web.restart()
    service = lab.service(shared=True, start=False, config=about["config"])
    lab.alice, lab.bob, lab.bot = map(service.member, ("alice", "bob", "bot"))
    (service.home / "spool").mkdir(mode=0o700)
    for name, content in about["spool"].items():
        (service.home / "spool" / name).write_bytes(base64.b64decode(content))
    (service.home / "master.key").touch(mode=0o600)
    (service.home / "master.key").write_text((KEPT / "master.key").read_text())
    service.database.touch(mode=0o600)
    with load_dump(service.database):
        return service


def assert_rows_are_kept(service, table, unless="false"):
    with load_dump(":memory:") as released:
        rows = released.execute(f"SELECT * FROM {table} WHERE NOT ({unless})").fetchall()
    assert rows, f"the kept store has nothing in {table}"
    columns = ", ".join(f'"{name}"' for name in rows[0].keys())
    assert {*map(tuple, rows)} <= {*map(tuple, service.sql(f"SELECT {columns} FROM {table}"))}


def test_the_last_release_s_store_opens_whole_and_its_request_runs(lab, upgraded, about):
    start_at(upgraded, about["time"] + 1)
    upgraded.ok("audit", "verify", "--head", about["head"])
    for table in ("audit", "chain", "erasures", "secrets", "grants", "settings", "stopped_chats",
                  "scopes", "credentials", "box_assets", "pull_links"):
        assert_rows_are_kept(upgraded, table)
    assert_rows_are_kept(upgraded, "runs", unless="status = 'running'")
    assert_rows_are_kept(upgraded, "approvals", unless="kind = 'pull_request'")
    for command, key in LISTS.items():
        listed = {item[key]: item for item in upgraded.objects(*command.split())}
        assert about["lists"][command], command
        for item in about["lists"][command]:
            # Timers that nobody set are gone, the crash lost the last use, and host1 is down.
            same = item.keys() - {"delete_after_seconds", "delete_at", "used_at"}
            if item[key] == "host1":
                same -= {"state", "last_error"}
            if command == "box exposed":
                same -= {"url"}  # Each sandbox now has a loopback address of its own.
            assert {name: listed[item[key]][name] for name in same} == {
                name: item[name] for name in same}, command
    assert {run["kind"] for run in upgraded.objects("runs", "export")} == {
        "command", "read", "put", "probe", "install", "catalog", "shell", "ingress", "container",
        "pull_request"}
    assert {(run["guarded"], run["stopped"]) for run in upgraded.objects("runs", "export")} == {
        (False, None)}
    (shell,) = upgraded.objects("runs", "list", "--kind", "shell")
    cast = upgraded.ok("runs", "replay", shell["id"], "--format", "asciicast")
    assert "exit" in cast.out and "no recording with timing" in cast.err
    assert upgraded.objects("runs", "list", "--verdict", "destructive")
    assert upgraded.json("runs", "show", about["unfinished"], code=None)["reason"] == "interrupted"
    assert "+workers = 8" in lab.bob.request(about["pull_request"])["pull_request"]["diff"]

    (run,) = lab.bob.approve(about["pending"])
    assert (run["stdout"], run["user"]) == ("done\n", "alice")
    assert (lab.web.home / "upgraded").exists()
    upgraded.ok("audit", "verify", "--head", about["head"])


def test_everyone_sees_the_records_that_they_saw_before(lab, upgraded, about):
    """seen.json is what format 6, the last with one number for a target, showed each of them."""
    def ids(connection, method, key="id", **params):
        answer = connection.call(method, **params)
        assert answer.failure is None, answer.failure
        return sorted(item[key] for item in answer.items)

    start_at(upgraded, about["time"] + 1)
    callers = {
        "root": upgraded, "alice": lab.alice, "bob": lab.bob, "chat c1": lab.bot,
        "chat c2": lab.bot, "operator": upgraded.member("carol", "operator"),
        "operator of web": upgraded.member("dave", "operator", tags=["web"]),
        "auditor of web": upgraded.member("erin", "auditor", tags=["web"]),
        "member of lab": upgraded.member("frank", "operator")}
    upgraded.ok("group", "grant", "lab", "frank")
    seen = {}
    for name, caller in callers.items():
        connection = caller.connect()
        if caller is lab.bot:
            connection.ok("chat.open", chat=name.split()[1], on_behalf_of="alice")
        # The service checks its groups as it starts, which adds runs.
        seen[name] = {"runs": ids(connection, "runs.list", before=about["unfinished"] + 1),
                      "requests": ids(connection, "approvals.list", all=True),
                      "pulls": ids(connection, "pulls.list", key="name")}
    assert seen == json.loads((KEPT / "seen.json").read_text())


def test_a_year_later_it_has_lost_nothing_and_its_request_can_be_renewed(lab, upgraded, about):
    start_at(upgraded, about["time"] + 365 * DAY)
    assert upgraded.request(about["pull_request"])["state"] == "expired"
    assert upgraded.request(about["pending"])["state"] == "expired"
    renewed = lab.alice.json("approvals", "retry", about["pending"], code=None)
    assert lab.bob.approve(renewed["approval"])[0]["stdout"] == "done\n"
    boxes = upgraded.objects("box", "list")
    assert len(boxes) == len(about["lists"]["box list"])
    assert [box["name"] for box in boxes if box["delete_at"] or box["state"] == "deleting"] == []
    upgraded.ok("audit", "verify", "--head", about["head"])


@pytest.mark.parametrize("damaged", [False, True])
def test_its_backup_restores_over_it_without_a_revoked_role(lab, upgraded, damaged):
    backup = lab.directory() / "backup.db"
    with load_dump(backup):
        upgraded.sql("DELETE FROM grants WHERE subject = 'bot'")
    if damaged:
        page = upgraded.sql("SELECT rootpage FROM sqlite_master WHERE name = 'runs'")[0][0]
        with upgraded.database.open("r+b") as store:
            store.seek((page - 1) * 4096)
            store.write(b"\xff" * 4096)

    result = restore(upgraded, backup, "--shared")
    assert result.returncode == 0, result.stderr
    assert ("could not be read" in result.stdout) == damaged
    assert {row["subject"] for row in upgraded.sql("SELECT subject FROM grants")} == {
        "alice", "bob", "%root"}
    assert len(upgraded.sql("SELECT id FROM boxes")) == 3


def test_retention_gives_its_space_back_while_commands_run(lab, upgraded, about):
    def runs_and_is_small():
        ran.append(lab.alice.exec("web1", "true", code=0)["id"])
        return upgraded.database.stat().st_size < full / 2

    # The first round has the released file to deal with, and the second its compact copy.
    for day in 0, 10:
        ran = []
        start_at(upgraded, about["time"] + day * DAY)
        for _ in range(30):
            lab.alice.exec("web1", "yes | head -c 190000", code=0)
        start_at(upgraded, about["time"] + (day + 10) * DAY - 3600)
        full = upgraded.database.stat().st_size
        upgraded.ok("settings", "set", "retention_days", 5)
        wait_until(runs_and_is_small, "the store to shrink")
        upgraded.ok("settings", "unset", "retention_days")
        assert set(ran) <= {run["id"] for run in upgraded.objects("runs", "export")}
        upgraded.ok("audit", "verify", "--head", about["head"])
