"""Filters miss nothing in silence, and history shows how each held run ended."""

import contextlib
import csv
import io
import re
import sqlite3

from console_driver import enter, open_console, step
from support import wait_until


def ids(cli, *flags):
    return sorted(run["id"] for run in cli.objects("runs", "list", "--limit", 0, *flags))


def is_indexed(service):
    with contextlib.suppress(sqlite3.Error), contextlib.closing(
            sqlite3.connect(f"file:{service.home}/index.db?mode=ro", uri=True)) as index:
        return index.execute("SELECT 1 FROM blocks").fetchone()


def test_a_filter_finds_everything_that_matches_or_says_why_it_cannot(shared, sshd):
    for name, tag in (("web1", "web"), ("web2", "web"), ("web3", "web"), ("db1", "db")):
        shared.add_vm(name, sshd, "--tag", tag)
    carol, bot = shared.member("carol", "operator"), shared.member("bot", "agent")
    agent = bot.connect()
    agent.ok("chat.open", chat="Night,Shift?", on_behalf_of="carol")
    own = carol.exec("web1", "id", "--why", "see INC-204")
    [for_her] = agent.call("exec", targets="web2", command="id").results
    gone, long = shared.exec("web3", "id"), shared.exec("db1", "seq 100000")
    request = carol.hold("web2", f"rm {sshd.dir}/x")
    shared.ok("approvals", "deny", request, "--note", 'in the "big" freeze')
    shared.ok("vm", "rm", "web3")
    held, day = long["id"] + 1, own["created_at"][:10]
    commands = ("--kind", "command")

    def check():
        for flags, expected in (
                (["--vm", "@web"], [own["id"], for_her["id"], gone["id"], held]),
                (["--vm", "web1,web3"], [own["id"], gone["id"]]),
                (["--vm", "WEB1, @db"], [own["id"], long["id"]]),
                (["--user", "Carol"], [own["id"], for_her["id"], held]),
                (["--user", "bot,nobody"], [for_her["id"]]),
                (["--chat", "night,shift?"], [for_her["id"]]),
                (["--approval", request.upper()], [held]),
                (["--search", "inc-204"], [own["id"]]),
                (["--search", '"big" freeze'], [held]),
                (["--status", "denied"], [held]),
                (["--since", day, "--until", day, "--vm", "web1"], [own["id"]])):
            assert ids(shared, *commands, *flags) == expected, flags

    check()
    filler = shared.connect()
    for _ in range(140):
        filler.ok("exec", targets="absent", command="uptime")
    shared.restart()
    wait_until(lambda: is_indexed(shared), "the index")
    check()

    assert len(shared.ok("runs", "export", *commands, "--vm", "@web").objects) == 4
    assert [chat["chat"] for chat in shared.objects("chats", "list", "--user", "carol")] == [
        "Night,Shift?"]
    for flags in (["--vm", "@web"], ["--vm", "db1,web2"], ["--search", '"big"'],
                  ["--user", "CAROL", "--until", shared.request(request)["created_at"][:10]]):
        assert [found["id"] for found in shared.objects("approvals", "list", "--all", *flags)] == [
            request], flags
    assert {entry["target"] for entry in shared.objects("audit", "list", "--target", "@web")} == {
        "web1", "web2", "web3"}
    assert shared.objects("audit", "list", "--search", '"big"', "--action", "APPROVAL")

    for command, code, words in (
            ("runs list --vm @wbe", 1, "Did you mean web?"),
            ("runs export --vm @WEB", 1, "Did you mean web?"),
            ("runs list --vm web*", 2, "no patterns"),
            ("runs list --user car*", 0, "no patterns"),
            ("runs list --user=", 2, "empty"),
            ("runs list --until 05/01/2026", 2, "2026-01-05"),
            ("runs list --vm db1,wbe1", 0, "Did you mean web1?"),
            ("runs export --search absent-text", 0, "1 run printed more than is stored"),
            ("approvals list --user carol", 0, "--all"),
            ("audit list --action vm.edit", 0, "vm.upsert")):
        assert words in shared.run(*command.split(), code=code).err, command
    assert shared.ok("runs", "list", "--vm", "web3").err == ""
    assert "tag db" in shared.member("olga", "operator", tags=["web"]).run(
        "runs", "list", "--vm", "@db", code=1).err

    shared.ok("chats", "stop", "Night,Shift?", "--user", "carol")
    assert shared.json("chats", "list", "--user", "bot")["stopped"]
    agent = bot.connect()
    agent.ok("chat.open", chat="Night,Shift?", on_behalf_of="carol")
    assert agent.call("exec", targets="db1", command="id").results[0]["reason"] == "chat_stopped"

    terminal = open_console(shared, size=(120, 50))
    step(terminal, "M-4", "uptime")
    terminal.press("/")
    terminal.type("vm:@web user:carol kind:command")
    terminal.wait_for(lambda screen: "3 found" in screen and "denied" in screen)
    enter(terminal, " vm:bd1", "Did you mean db1?")


def test_history_shows_how_each_request_ended(service, web1):
    def hold(name):
        return service.exec("web1", f"touch {web1.dir}/{name}", code=75)

    terminal = open_console(service, size=(120, 50))
    runs = {state: hold(state) for state in ("approved", "denied", "withdrawn", "void")}
    terminal.wait_for(lambda screen: len(re.findall(r"held +touch", screen)) == 4)
    assert ids(service, "--status", "held") == [run["id"] for run in runs.values()]

    [ran] = service.approve(runs["approved"]["approval"])
    service.ok("approvals", "deny", runs["denied"]["approval"], "--note", "not today")
    assert service.json("runs", "cancel", runs["withdrawn"]["id"])["reason"] == "cancelled"
    service.ok("vm", "edit", "web1", "--policy", "reviewed")
    service.ok("settings", "set", "approval_ttl_seconds", 1)
    runs["expired"] = hold("expired")
    wait_until(lambda: ids(service, "--status", "expired"), "the request to expire")

    terminal.wait_for(lambda screen: all(re.search(f"{state} +touch", screen) for state in runs))
    exported = {int(row["id"]): row for row in csv.DictReader(
        io.StringIO(service.ok("runs", "export", "--format", "csv").out))}
    reasons = {"withdrawn": "cancelled", "void": "vm_changed"}
    for state, run in runs.items():
        [listed] = service.objects("runs", "list", "--status", state)
        for record in (listed, service.json("runs", "show", run["id"]), exported[run["id"]]):
            assert (int(record["id"]), record["reason"]) == (run["id"], reasons.get(state, state))
            assert record["approval_state"] == state and "waits" not in record["message"]
    assert ids(service, "--status", "held") == []
    assert "held" not in service.ok("runs", "list").out
    assert f"approved (ran as {ran['id']})" in service.ok("runs", "list").out
    assert service.json("runs", "follow", runs["approved"]["id"])["id"] == ran["id"]
    assert "not today" in service.run("runs", "follow", runs["denied"]["id"], code=77).err
    service.ok("audit", "verify")
