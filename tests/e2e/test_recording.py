"""What is kept of a shell, and who can replay, watch and end one."""

import json
import re
import shlex
import sqlite3
from pathlib import Path

import pytest
from support import wait_until
from support.service import program
from support.system import find_program
from test_history import files_with
from test_shell import BREAK_GLASS, PROMPT, add_vm, enter, last_run, open_shell
from test_store import restore

# No other text in these shells has QZ, so any part of a secret shows.
TOKEN = "ghp_" + "QZ1" * 12
KEY = ("-----BEGIN RSA PRIVATE KEY-----\n" + ("QZ1a" * 16 + "\n") * 40
       + "QZ1a==\n-----END RSA PRIVATE KEY-----\n")


def cast_of(cli, run_id):
    lines = cli.ok("runs", "replay", run_id, "--format", "asciicast").out.splitlines()
    return json.loads(lines[0]), [json.loads(line) for line in lines[1:]]


def run_line(terminal, line, wanted):
    """Waits for the next prompt too, so that nothing is typed ahead."""
    enter(terminal, line, re.compile(f"{wanted}.*{PROMPT.strip()}\\s*\\Z", re.DOTALL))


def leave_pager(terminal):
    terminal.type("q")
    terminal.wait_for(re.compile(f"{PROMPT.strip()}\\s*\\Z"))


def type_slowly(terminal, text):
    for length in range(1, len(text) + 1):
        terminal.type(text[length - 1])
        terminal.wait_for(lambda screen, start=text[:length].strip(): start in screen)


def test_a_shell_is_masked_searched_replayed_and_erased(lab, service):
    home = add_vm(service).home
    (home / "word").write_text("QZbare")
    (home / "key").write_text(KEY)
    (home / ".pgpass").write_text("db:*:app:bob:QZpg\n")
    (home / "app.env").write_text("plumtree=1\nDB_PASSWORD=QZ1env\n")
    terminal = open_shell(service, "web1")
    run_line(terminal, "export DB_PASSWORD=$(cat word); echo set$((1+1))", "set2")
    type_slowly(terminal, f": {TOKEN}")
    run_line(terminal, "; echo typed$((1+1))", "typed2")
    terminal.press("Up", "BSpace", "BSpace", "BSpace")
    terminal.wait_for(re.compile(r"1\+\s*\Z"))
    run_line(terminal, "2))", "typed3")
    run_line(terminal, f"clear; : {'long ' * 12}{TOKEN}; echo wrapped$((1+1))", "wrapped2")
    run_line(terminal, "grep --color=always -e PASS -e Z1 app.env", "QZ1env")
    run_line(terminal, "cat ~/.pgpass", "QZpg")
    run_line(terminal, "printenv DB_PASSWORD", "QZbare")
    run_line(terminal, "cat key", "END RSA")
    enter(terminal, "clear; less key", "BEGIN RSA")
    enter(terminal, "G", "END RSA")
    leave_pager(terminal)
    enter(terminal, "clear; less app.env", "plumtree=1")
    leave_pager(terminal)
    enter(terminal, "read -rsp \"Word$((1+1)): \" word; echo; echo got ${#word}", "Word2:")
    run_line(terminal, "QZhidden", "got 8")
    terminal.resize(100, 30)
    run_line(terminal, "until [ $(tput cols) = 100 ]; do sleep 0.02; done; stty size", "30 100")
    run_line(terminal, r"printf '\e]52;c;eA==\a\e]2;title\a\377größe\n'; echo systemctl relaod"
             "\x7f\x7f\x7foad", "größe\nsystemctl reload")
    terminal.type("exit\r")
    assert terminal.wait_exit() == 0

    run = last_run(service)
    text = run["stdout"]
    for line in (f"{PROMPT}: [masked]; echo typed$((1+2))", "long [masked]; echo wrapped$((1+1))",
                 "DB_PASSWORD=[masked]", "db:*:app:bob:[masked]", "plumtree=1",
                 "Word2: [hidden input]", "echo systemctl reload"):
        assert f"{line}\n" in text
    assert "\x1b" not in text and "\r" not in text and run["masked"]
    assert service.ok("runs", "replay", run["id"]).out == text
    assert [found["id"] for found in service.objects("runs", "list", "--search", "systemctl reload")
            ] == [run["id"]]

    header, events = cast_of(service, run["id"])
    shown = "".join(data for _, code, data in events if code == "o")
    assert (header["version"], header["width"], header["height"]) == (2, 80, 24)
    assert [data for _, code, data in events if code == "r"] == ["100x30"]
    times = [time for time, _, _ in events]
    assert times == sorted(times) and times[0] < times[-1]
    assert "größe" in shown and "\x1b]" not in shown
    assert "QZ" not in shown + text and "ghp" not in shown
    assert not files_with(service.home, "QZ1Q") and not files_with(service.home, "QZhidden")

    command = shlex.join([str(program()), "runs", "replay", str(run["id"]), "--speed", "64"])
    player = lab.terminal(["sh", "-c", f'was=$(stty -g); {command}; '
                           '[ "$was" = "$(stty -g)" ] && echo restored; sleep 600'],
                          env=service.env, size=(100, 32))
    assert "größe\nsystemctl reload" in player.wait_for("restored")
    assert "is not a shell" in service.run("runs", "replay", 1, code=2).err

    backup = lab.directory() / "backup.db"
    head = service.json("backup", backup)["head"]
    assert b"plumtree" in backup.read_bytes()
    service.ok("runs", "redact", run["id"])
    assert not files_with(service.home, "plumtree")
    service.stop()
    assert restore(service, backup).returncode == 0
    service.start()
    parts = service.sql("SELECT length(text) + length(events) FROM recordings")
    assert {part[0] for part in parts} == {0}
    assert "redacted" in service.run("runs", "replay", run["id"], code=1).err
    service.ok("audit", "verify", "--head", head)


def test_an_approver_watches_and_ends_a_shell(shared):
    add_vm(shared)
    alice, bob = shared.member("alice", "operator"), shared.member("bob", "operator", tags=["db"])
    carol = shared.member("carol", "approver")
    terminal = open_shell(alice, "web1")
    enter(terminal, f"echo {TOKEN} before$((1+1))", "before2")
    run_id = carol.objects("runs", "list", "--kind", "shell")[0]["id"]
    assert bob.run("runs", "replay", run_id).code == 77

    player, follower = (carol.terminal("runs", verb, run_id) for verb in ("replay", "follow"))
    enter(terminal, "echo live$((1+1))", "live2")
    for watcher in player, follower:
        assert "[masked] before2" in watcher.wait_for("live2")
    player.type("q")
    assert player.wait_exit() == 0

    carol.ok("runs", "cancel", run_id)
    for told in terminal, follower:
        told.wait_for(f"by {carol.user.name}")
    entries = [(entry["action"], entry["user"]) for entry in shared.objects("audit", "list")
               if entry["target"] == f"run {run_id}"]
    assert entries == [("shell.end", carol.user.name)] + [("shell.watch", carol.user.name)] * 2


def test_what_a_stalled_client_never_saw_is_recorded(service):
    home = add_vm(service).home
    # More than the client's buffers take, and then enough to push the word out of the VM's.
    client = service.spawn("shell", "web1", *BREAK_GLASS, "--",
                           "head -c 420000 /dev/zero; echo last$((1+1)); head -c 80000 /dev/zero; "
                           "touch written; sleep 600")
    wait_until((home / "written").exists, "the output")
    service.ok("runs", "cancel", service.objects("runs", "list", "--kind", "shell")[0]["id"])
    assert "last2\n" in last_run(service)["stdout"]
    service.finish(client)


def test_a_shell_that_cannot_be_recorded_is_closed(service):
    add_vm(service)
    terminal = open_shell(service, "web1")
    database = sqlite3.connect(service.database, timeout=60)
    with database:
        database.execute("CREATE TRIGGER refuse BEFORE INSERT ON recordings "
                         "BEGIN SELECT raise(ABORT, 'no room'); END")
    database.close()
    terminal.type("echo more\r")
    assert "can't be recorded" in last_run(service)["message"]
    service.ok("audit", "verify")


def test_a_recording_outlives_a_crash_and_is_under_the_chain(service):
    add_vm(service)
    terminal = open_shell(service, "web1")
    enter(terminal, "echo plum$((1+1))", "plum2")
    run_id = service.objects("runs", "list", "--kind", "shell")[0]["id"]
    wait_until(lambda: "plum2" in service.ok("runs", "replay", run_id).out, "the transcript")
    cast_of(service, run_id)
    service.kill()
    service.start()
    run = service.json("runs", "show", run_id)
    assert "plum2\n" in run["stdout"] and "last few seconds" in run["message"]
    assert "plum2" in "".join(data for _, _, data in cast_of(service, run_id)[1])
    service.ok("audit", "verify")

    for change in "UPDATE recordings SET events = events || 'x'", "DELETE FROM recordings":
        service.stop()
        database = sqlite3.connect(service.database)
        with database:
            database.execute(change)
        database.close()
        service.start()
        assert service.json("audit", "verify", code=1)["record"] == f"run {run_id}"
        if change.startswith("UPDATE"):
            assert "altered" in service.run("runs", "replay", run_id, "--json", code=1).out


def test_retention_takes_a_recording_with_its_run(service):
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
    if not library:
        pytest.skip("needs libfaketime")
    add_vm(service)
    terminal = open_shell(service, "web1")
    terminal.type("echo plumtree; exit\r")
    assert "plumtree" in last_run(service)["stdout"]
    service.stop()
    service.start(prefix=["env", f"LD_PRELOAD={library}", "FAKETIME=+10d", "NO_FAKE_STAT=1",
                          "FAKETIME_DONT_FAKE_MONOTONIC=1",
                          "ASAN_OPTIONS=verify_asan_link_order=0"])
    service.ok("settings", "set", "retention_days", 7)
    wait_until(lambda: not files_with(service.home, "plumtree"), "the shell to be erased")
    service.ok("audit", "verify")


def test_passwords_typed_at_redis_cli_or_into_a_history_search_are_not_kept(service):
    find_program("redis-server")
    add_vm(service)
    terminal = open_shell(service, "web1", *BREAK_GLASS)
    run_line(terminal, "redis-server --port 0 --unixsocket r.sock --save '' --requirepass QZ1pw"
             " >/dev/null & until [ -S r.sock ]; do sleep 0.02; done; echo up$((1+1))", "up2")
    enter(terminal, "clear; redis-cli -s r.sock", re.compile(r"r\.sock>\s*\Z"))
    for line in ("auth QZ1pw", "acl setuser bob on >QZ;QZ +@all", "hello 2 auth bob QZ;QZ",
                 "config set masterauth QZword", "config get requirepass"):
        type_slowly(terminal, line)
        enter(terminal, "", re.compile(r"r\.sock>\s*\Z"))
    run_line(terminal, "quit", "quit")
    run_line(terminal, "redis-cli -s r.sock <<E\rauth QZ1pw\recho piped$((1+1))\rE", "piped2")
    terminal.type("\x12")
    terminal.wait_for("i-search")
    for typed in ("Q", "QZ", "QZ1"):
        terminal.type(typed[-1])
        terminal.wait_for(f"`{typed}'")
    terminal.type("\x07")
    terminal.wait_for(re.compile(f"{PROMPT.strip()}\\s*\\Z"))
    run_line(terminal, "kill %1; wait; echo down$((1+1))", "down2")
    terminal.type("exit\r")
    assert terminal.wait_exit() == 0

    run = last_run(service)
    shown = "".join(data for _, code, data in cast_of(service, run["id"])[1] if code == "o")
    assert "r.sock> auth [masked]\n" in run["stdout"]
    assert "bob on >[masked] +@all\n" in run["stdout"]
    assert not re.search("Q|Z", run["stdout"] + shown)
