"""Filters, export, verification, redaction, retention and the event log, through the CLI."""

import csv
import io
import json
import socket
import subprocess
from pathlib import Path

import pytest

from support import wait_until


def ids(service, *flags):
    return [run["id"] for run in service.objects("runs", "list", *flags)]


def files_with(home, text):
    found = subprocess.run(["grep", "-rlaF", text, home], capture_output=True, text=True)
    assert found.returncode in (0, 1), found.stderr
    return found.stdout.split()


def add_refused_runs(service, count, command="uptime"):
    """The quickest way to a long history."""
    connection = service.connect()
    for _ in range(count):
        connection.ok("exec", targets="absent", command=command)


def fill_to_120_large_runs(service, sshd):
    """More than a socket holds. Refusals of this size would not all be recorded."""
    service.add_vm("web1", sshd)
    connection = service.connect()
    for _ in range(119):
        connection.ok("exec", targets="web1", command=": " + "x" * 60000)


def test_filters_select_runs(service, web1):
    good = service.exec("web1", "echo Needle | tr N W")
    bad = service.exec("web1", "echo oops >&2; exit 3")
    request = service.hold("web1", f"rm -f {web1.dir}/f")
    approved, = service.approve(request)
    held = approved["id"] - 1

    assert ids(service, "--status", "failed") == [bad["id"]]
    assert ids(service, "--verdict", "destructive") == [approved["id"], held]
    assert ids(service, "--verdict", "destructive", "--status", "blocked") == [held]
    assert ids(service, "--approved-by", approved["approved_by"][0]) == [approved["id"]]
    assert ids(service, "--search", "WEEDLE") == [good["id"]]
    assert ids(service, "--search", "OO", "--status", "failed") == [bad["id"]]
    assert ids(service, "--since", good["created_at"], "--until", bad["created_at"]) == [
        bad["id"], good["id"]]
    for nothing in (["--vm", "other"], ["--user", "nobody"], ["--trigger", "chat"],
                    ["--search", "' OR 1=1 --"], ["--until", "1970-01-01"]):
        assert ids(service, *nothing) == []


@pytest.mark.parametrize("flags, hint", [
    (["--status", "faild"], "mean failed"),
    (["--verdict", "readonly"], "mean read-only"),
    (["--since", "yesterdayish"], "yesterdayish"),
    (["--since", "1h", "--until", "2h"], "later than"),
])
def test_a_bad_filter_is_explained(service, flags, hint):
    failure = service.json("runs", "list", *flags, code=2)
    assert failure["reason"] == "invalid"
    assert hint in failure["message"]


def test_a_long_history_is_listed_and_exported_whole(service):
    add_refused_runs(service, 300)
    wait_until((service.home / "index.db").exists, "the index")
    add_refused_runs(service, 1, "echo rareword")

    assert ids(service) == list(range(301, 251, -1))
    assert ids(service, "--limit", 0) == list(range(301, 0, -1))
    assert ids(service, "--search", "rareword") == [301]
    rows = list(csv.DictReader(io.StringIO(service.ok("runs", "export", "--format", "csv").out)))
    assert sorted(int(row["id"]) for row in rows) == list(range(1, 302))
    timeline = service.connect().ok("runs.timeline", buckets=4)
    assert sum(bucket["blocked"] for bucket in timeline["buckets"]) == 301


def test_a_stalled_reader_holds_up_nobody_and_loses_nothing(service, sshd):
    fill_to_120_large_runs(service, sshd)
    stalled = service.connect()
    calls = [stalled.send("runs.list", oldest_first=True, count=True) for _ in range(2)]
    stalled.wait(calls[0], lambda so_far: so_far.items)

    add_refused_runs(service, 1)
    assert ids(service, "--limit", 1) == [121]
    stalled.abort(calls[1])
    total, *runs = stalled.wait(calls[0]).items
    assert total == {"total": 120}
    assert [run["id"] for run in runs] == list(range(1, 121))


def test_a_stream_fails_when_its_reader_loses_the_role(shared, sshd):
    auditor = shared.member("audrey", "auditor").connect()
    fill_to_120_large_runs(shared, sshd)
    call = auditor.send("runs.list")
    auditor.wait(call, lambda so_far: so_far.items)

    shared.ok("role", "revoke", "audrey", "auditor")
    answer = auditor.wait(call)
    assert answer.reason == "permission_denied"
    assert len(answer.items) < 120


def test_history_is_limited_to_ones_tags(shared, sshd):
    shared.add_vm("web1", sshd, "--tag", "web")
    shared.add_vm("db1", sshd, "--tag", "db")
    shared.ok("exec", "@all", "--", "id")
    operator = shared.member("olga", "operator", tags=["web"])
    auditor = shared.member("audrey", "auditor", tags=["web"])

    for reader in (operator, auditor):
        assert {run["vm"] for run in reader.objects("runs", "list")} == {"web1"}
        assert ids(reader, "--search", "uid=", "--vm", "db1") == []
    assert {entry["target"] for entry in auditor.objects("audit", "list")} == {"web1"}


def test_verify_names_an_altered_row(service, web1):
    run = service.exec("web1", "echo one")
    service.exec("web1", "echo two")
    assert service.json("audit", "verify")["ok"] is True

    service.sql("UPDATE runs SET stdout = 'none' WHERE id = ?", run["id"])
    failure = service.json("audit", "verify", code=1)
    assert (failure["reason"], failure["record"]) == ("chain_broken", f"run {run['id']}")


def test_verify_finds_a_cut_off_tail_against_a_head(service):
    add_refused_runs(service, 1)
    older = service.json("audit", "verify")["head"]
    add_refused_runs(service, 1)
    latest = service.json("audit", "verify", "--head", older)["head"]

    service.sql("DELETE FROM chain WHERE kind = 'run' AND record = '2'")
    service.sql("DELETE FROM runs WHERE id = 2")
    assert "cut off" in service.json("audit", "verify", "--head", latest, code=1)["message"]


def test_redaction_leaves_no_trace_and_a_whole_chain(service, web1):
    request = service.hold("web1", f"echo plumtree | tee {web1.dir}/f")
    run, = service.approve(request)
    add_refused_runs(service, 200)
    wait_until((service.home / "index.db").exists, "the index")
    head = service.json("audit", "verify")["head"]
    assert files_with(service.home, "plumtree")

    assert service.connect().ok("runs.redact", id=run["id"]).get("warnings") is None
    assert files_with(service.home, "plumtree") == []
    shown = service.json("runs", "show", run["id"])
    assert (shown["redacted"], shown["stdout"], shown["exit_code"]) == (True, "", 0)
    assert service.request(request)["command"] == "[redacted]"
    assert ids(service, "--search", "plumtree") == []
    assert service.objects("audit", "list")[0]["action"] == "run.redact"
    service.ok("audit", "verify", "--head", head)


def test_an_unfinished_run_is_not_redacted(service, web1):
    run = service.submit("web1", "sleep 60")
    assert service.connect().call("runs.redact", id=run).reason == "busy"
    service.ok("runs", "cancel", run)
    service.ok("runs", "redact", run)
    assert service.json("runs", "show", run)["command"] == "[redacted]"


def test_retention_is_off_until_set_and_then_audited(service):
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
    if not library:
        pytest.skip("needs libfaketime")
    add_refused_runs(service, 3, "echo plumtree")
    head = service.json("audit", "verify")["head"]
    service.stop()
    service.start(prefix=["env", f"LD_PRELOAD={library}", "FAKETIME=+10d", "NO_FAKE_STAT=1",
                          "FAKETIME_DONT_FAKE_MONOTONIC=1",
                          "ASAN_OPTIONS=verify_asan_link_order=0"])
    add_refused_runs(service, 1)
    assert ids(service) == [4, 3, 2, 1]

    service.ok("settings", "set", "retention_days", 7)
    wait_until(lambda: not files_with(service.home, "plumtree"), "old runs to be erased")
    assert ids(service) == [4]
    entry = service.objects("audit", "list")[0]
    assert (entry["action"], entry["new"]["days"]) == ("retention.apply", 7)
    service.ok("audit", "verify", "--head", head)


def test_the_event_log_follows_rotation_and_carries_heads(lab, sshd):
    path = lab.directory() / "events.jsonl"
    service = lab.service(config=f'event_log = "{path}";\n')

    def events():
        text = path.read_text(encoding="ascii") if path.exists() else ""
        return [json.loads(line) for line in text.split("\n")[:-1]]

    service.add_vm("web1", sshd)
    wait_until(lambda: "vm.test" in [event.get("action") for event in events()], "the audit entry")
    path.rename(path.with_suffix(".1"))
    run = service.exec("web1", "echo 'a\u2028b'")

    event, = wait_until(lambda: [event for event in events() if event.get("kind") == "command"],
                        "the run's event")
    assert (event["event"], event["id"], event["command"]) == ("run", run["id"], run["command"])
    assert "stdout" not in event
    service.ok("audit", "verify", "--head", event["head"])


def test_events_reach_syslog(lab):
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode != 0:
        pytest.skip("needs a mount namespace")
    dev = lab.directory()
    service = lab.service(config="syslog = true;\n", start=False)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as collector:
        collector.bind(str(dev / "log"))
        collector.settimeout(60)
        service.start(prefix=["unshare", "--mount", "sh", "-c",
                              'mount --bind "$0" /dev && exec "$@"', dev])
        service.ok("settings", "set", "approval_ttl_seconds", 600)
        header, text = collector.recv(65536).decode().split("]: ", 1)
    assert header.startswith("<86>") and "sandboxvm[" in header
    assert json.loads(text)["action"] == "settings.set"
