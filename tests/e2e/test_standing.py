"""Approvals that outlast their runs: repeats for a while, and runbooks."""

import re
from datetime import datetime, timedelta
from types import SimpleNamespace

import pytest

from console_driver import approve, enter, leave, open_console, step
from mcp_client import Agent
from remote import fake_clock
from support import wait_until
from test_restore import back_up, put_back


@pytest.fixture
def team(shared, sshd):
    for name in "web1", "web2":
        shared.add_vm(name, sshd, "--tag=web")
    shared.ok("role", "grant", "%oncall", "operator")
    return SimpleNamespace(
        admin=shared, home=sshd.user.home, sshd=sshd, alice=shared.member("alice", "operator"),
        bob=shared.member("bob", "approver"), cat=shared.member("cat", groups=["oncall"]))


def stand(team, cli, targets, command, *flags, time="1h"):
    request = cli.hold(targets, command, *flags)
    for run in team.bob.json("approvals", "approve", request, "--yes", "--for", time)["runs"]:
        cli.wait_run(run)
    return request


def is_held(cli, targets, command, *flags, **options):
    cli.ok("approvals", "withdraw", cli.hold(targets, command, *flags, **options))
    return True


def ask(cli, name, *words, code=75):
    return cli.objects("runbook", "add", name, *words, code=code)[0]


def add(team, name, *words):
    request = ask(team.alice, name, *words)["approval"]
    assert team.bob.json("approvals", "approve", request, "--yes")["runs"] == []
    return request


def actions(service):
    return [entry["action"] for entry in service.objects("audit", "list")]


def test_only_the_same_person_repeats_only_the_same_command(team):
    alice, line = team.alice, "echo x >> log"
    request = stand(team, alice, "@web", line)
    team.admin.restart()
    repeated = alice.ok("exec", "web2", "--why", "again", "--ticket", "T-1", "--", line)
    assert repeated.err.startswith(f"Repeating under approval {request} by bob")
    run = alice.exec("web1", line, "--timeout", 5, code=0)
    assert (run["approval"], run["approved_by"], run["repeat"]) == (request, ["bob"], True)
    assert (team.home / "log").read_text() == "x\n" * 4

    assert is_held(team.cat, "web1", line)
    assert is_held(alice, "web1", line + " ")
    assert is_held(alice, "web1", line, "--cwd", team.home / "..")
    assert is_held(alice, "web1", line, "--timeout", 61)
    assert is_held(alice, "web1", line, "--check", "touch other")
    assert is_held(alice, "web1", line, "--stdin", stdin="x")
    assert Agent.launch(alice).exec(line, error=True)["reason"] == "needs_approval"
    assert alice.exec("web1", line, "--read-only", code=77)["reason"] == "read_only"

    assert [item["id"] for item in alice.objects("approvals", "standing")] == [request]
    team.cat.run("approvals", "revoke", request, code=77)
    alice.ok("approvals", "revoke", request)
    assert alice.objects("approvals", "standing") == []
    assert "Revoked by alice" in alice.ok("approvals", "standing", "--all").out
    assert is_held(alice, "web1", line)
    assert {"standing.grant", "standing.revoke"} <= set(actions(team.admin))

    put = alice.json("put", "web1", "-", "note", stdin="x", code=75)["approval"]
    for pending, time in (put, "1h"), (alice.hold("web1", line), "25h"):
        team.bob.run("approvals", "approve", pending, "--yes", "--for", time, code=2)
        assert team.bob.request(pending)["decisions"] == []


def test_a_near_repeat_is_told_what_differs(team):
    alice, line = team.alice, "echo x >> log"
    team.bob.ok("approvals", "approve", alice.hold("web1", "mkdir app"), "--yes")
    wait_until((team.home / "app").exists)
    request = stand(team, alice, "web1", line, "--cwd", "app")
    assert alice.exec("web1", line, "--cwd", "~/app/", code=0)["repeat"]
    for vm, flags, differences in [
        ("web2", ["--cwd", "app"], "VM"),
        ("web1", ["--timeout", 61], "directory, time limit"),
        ("web1", ["--cwd", "app/../app"], "directory"),
        ("web1", ["--cwd", "app", "--check", "true"], "check"),
        ("web1", ["--cwd", "app", "--pause", "1s"], "pace"),
        ("web1", ["--cwd", "app", "--stdin"], "input"),
    ]:
        held = alice.run("exec", vm, *flags, "--", line, stdin="x", code=75)
        assert f"standing approval {request} in: {differences}" in " ".join(held.err.split())
    assert request not in team.cat.run("exec", "web1", "--", line, code=75).err

    put = alice.json("put", "web1", "-", "log", "--cwd", "app", stdin="x", code=75)["approval"]
    wait_until(lambda: team.bob.request(put)["diff"])
    shown = team.bob.ok("approvals", "show", put).out
    assert re.search(r"\nWrite +put .*log.*\nDirectory +app\n\nDiff\n", shown), shown


def test_a_repeat_ends_for_good(lab, team, accounts):
    admin, cat, line = team.admin, team.cat, "touch mark"

    def ended(request):
        wait_until(lambda: admin.request(request)["standing"] != "active")
        return admin.request(request)["standing_message"]

    assert "time is up" in ended(stand(team, cat, "web1", line, time="1"))
    admin.add_vm("gate", team.sshd)
    admin.ok("vm", "edit", "web1", "--via", "gate")
    for change, undo, cause in [
        (lambda: admin.ok("vm", "edit", "gate", "--approvers", 2),
         lambda: admin.ok("vm", "edit", "gate", "--approvers", 1), "web1"),
        (lambda: admin.ok("vm", "edit", "web1", "--untag", "web"),
         lambda: admin.ok("vm", "edit", "web1", "--tag", "web"), "lost the tag web"),
        (lambda: admin.ok("vm", "disable", "web1"),
         lambda: admin.ok("vm", "enable", "web1"), "web1"),
        (lambda: admin.ok("role", "grant", "cat", "auditor"), lambda: None, "rights of cat"),
        (lambda: admin.ok("role", "revoke", "bob", "approver"),
         lambda: admin.ok("role", "grant", "bob", "approver"), "bob"),
        (lambda: accounts.leave(cat.user, "oncall"),
         lambda: accounts.join(cat.user, "oncall"), "cat"),
    ]:
        request = stand(team, cat, "web1", line)
        change()
        assert cause in ended(request)
        undo()
    assert cat.json("approvals", "retry", request, code=75)["approval"] != request

    request = stand(team, cat, "web1", line)
    backup = back_up(lab, admin)
    [row] = admin.sql("SELECT link FROM approvals WHERE id = ?", request)
    cat.ok("approvals", "revoke", request)
    put_back(admin, backup)
    assert admin.request(request)["standing"] == "revoked"
    admin.stop()
    admin.sql("UPDATE approvals SET standing = 'active', standing_message = NULL, link = ? "
              "WHERE id = ?", row["link"], request)
    admin.start()
    assert is_held(cat, "web1", line)


def test_a_repeat_passes_the_guard_keeps_to_its_script_and_takes_the_shortest_time(team):
    script = team.sshd.user.write("fix.sh", "echo x >> log\n")
    request = stand(team, team.alice, "web1", "sh fix.sh")
    run = team.alice.exec("web1", "sh fix.sh", code=0)
    assert (run["repeat"], run["guarded"]) == (True, False)
    script.write_text("echo y >> log\n")
    assert team.alice.exec("web1", "sh fix.sh")["reason"] == "vm_changed"
    assert (team.home / "log").read_text() == "x\nx\n"
    assert "fix.sh" in team.alice.request(request)["standing_message"]

    team.admin.ok("vm", "edit", "web2", "--approvers", 2)
    dan = team.admin.member("dan", "approver")
    for flags, stands in ((), False), (("--for", "10m"), True):
        request = team.alice.hold("web2", "touch mark")
        dan.ok("approvals", "approve", request, "--yes", *flags)
        approved = team.bob.json("approvals", "approve", request, "--yes", "--for", "2h")
        assert bool(approved["standing"]) == stands
    until = datetime.fromisoformat(approved["standing_until"])
    closed = datetime.fromisoformat(approved["closed_at"])
    assert timedelta(minutes=9) < until - closed <= timedelta(minutes=10)


def test_a_runbook_runs_unasked_within_what_was_approved(team):
    admin, alice, cat = team.admin, team.alice, team.cat
    words = ["--targets", "@web", "--to", "%oncall", "--param", "name=.{1,20}", "--"]
    request = ask(alice, "mark", *words, "touch {name}")["approval"]
    shown = team.bob.ok("approvals", "show", request).out
    assert all(text in shown for text in ("touch {name}", ".{1,20}", "%oncall", "a leading /"))
    assert request in cat.run("runbook", "run", "mark", "web1", "name=a", code=77).err
    assert team.bob.json("approvals", "approve", request, "--yes")["runs"] == []
    admin.add_vm("web3", team.sshd, "--tag=web")
    admin.stop()
    admin.configure('rules = ({action = "forbid"; pattern = "touch never"}, '
                    '{action = "hold"; pattern = "touch ask"});')
    admin.start()

    runs = cat.objects("runbook", "run", "mark", "@web", "name=a; touch b", "--ticket=T-1", code=77)
    runs = {run["vm"]: run for run in runs}
    assert "not approved for web3" in runs["web3"]["message"]
    expected = {"status": "succeeded", "runbook": "mark", "command": "touch 'a; touch b'",
                "destructive": True, "approval": request, "approved_by": ["bob"], "ticket": "T-1"}
    assert expected.items() <= runs["web1"].items()
    assert (team.home / "a; touch b").exists() and not (team.home / "b").exists()
    assert len(admin.objects("runs", "list", "--runbook", "mark", "--status", "succeeded")) == 2
    admin.ok("runs", "redact", runs["web1"]["id"], "--yes")
    assert admin.json("runs", "show", runs["web2"]["id"])["command"] == expected["command"]

    for cli, values, reason, said in [
        (alice, ["name=a"], "permission_denied", "not granted"),
        (cat, ["name=" + "x" * 21], "forbidden", "name does not match"),
        (cat, ["name=never"], "forbidden", "no approval can change"),
        (cat, ["name=ask"], "needs_approval", "waits as request"),
        (cat, ["name=a", "--read-only"], "read_only", "read-only"),
        (cat, ["name=a", "--timeout=61"], "forbidden", "60 s"),
        (cat, [], "invalid", "name is missing"),
        (cat, ["name=a", "name=b"], "invalid", "name is given twice"),
        (cat, ["name=a", "other=b"], "invalid", "other is unknown"),
    ]:
        answer = cli.json("runbook", "run", "mark", "web1", *values, code=None)
        assert answer["reason"] == reason and said in answer["message"], answer
    assert "never uses" in ask(alice, "unused", *words, "true", code=2)["message"]
    assert ask(cat, "mark", *words, "rm {name}", code=77)["reason"] == "permission_denied"


def test_a_runbook_is_edited_ends_and_is_asked_for_again(team):
    admin, alice, cat = team.admin, team.alice, team.cat
    words = ["--targets", "web1", "--to", "cat", "--"]
    first = add(team, "say", *words, "echo one")

    def says():
        return cat.json("runbook", "run", "say", "web1", code=None)

    edit = ask(alice, "say", *words, "echo two")["approval"]
    assert edit in says()["message"]
    team.bob.ok("approvals", "deny", edit)
    assert says()["stdout"] == "one\n"
    waiting = alice.spawn("runbook", "add", "say", "--wait", *words, "echo two")
    edit = wait_until(lambda: alice.json("runbook", "show", "say")["pending_request"])
    team.bob.ok("approvals", "approve", edit, "--yes")
    alice.finish(waiting, code=0)
    assert says()["stdout"] == "two\n"
    assert alice.request(first)["standing"] == "replaced"

    admin.ok("role", "revoke", "%oncall", "operator")
    admin.ok("role", "grant", "%oncall", "operator")
    assert "rights of cat changed" in says()["message"]
    assert "rights of cat changed" in alice.ok("runbook", "list").out
    again = alice.json("approvals", "retry", edit, code=75)["approval"]
    team.bob.ok("approvals", "approve", again, "--yes")
    assert says()["approval"] == again

    cat.run("runbook", "rm", "say", code=77)
    alice.ok("runbook", "rm", "say")
    assert says()["reason"] == "not_found" and alice.objects("runbook", "list") == []
    verbs = ("add", "edit", "grant", "replace", "void", "remove")
    assert {f"runbook.{verb}" for verb in verbs} <= set(actions(admin))
    admin.ok("audit", "verify")


def test_an_agent_needs_a_grant_of_its_own(team):
    bot = team.admin.member("bot", "agent", groups=["oncall"])
    words = ["--targets", "web1", "--param", "n=[0-9]+", "--", "echo $n >> log"]
    add(team, "people", "--to", "%oncall", *words)
    add(team, "agents", "--to", "bot", *words)
    for cli, listed in (team.cat, []), (bot, ["agents"]):
        agent = Agent.launch(cli)
        assert [item["name"] for item in agent.call("runbook_list")["runbooks"]] == listed
        refused = agent.call("runbook_run", error=True, name="people", vm_id="web1",
                             params={"n": "1"})
        assert refused["reason"] == "permission_denied"
    agent.call("runbook_run", name="agents", vm_id="web1", params={"n": "2"})
    assert (team.home / "log").read_text() == "2\n"

    held = agent.exec("touch mark", error=True)
    team.bob.ok("approvals", "approve", held["approval"], "--yes", "--for", "1h")
    assert Agent.launch(bot).exec("touch mark")["approval"] == held["approval"]
    team.admin.ok("chats", "stop", team.admin.request(held["approval"])["chat"])
    assert Agent.launch(bot).exec("touch mark", error=True)["reason"] == "needs_approval"


def test_a_read_is_repeated_only_for_the_same_file(team):
    alice = team.alice
    for name in "one", "two":
        team.sshd.user.write(name, name)
    team.admin.stop()
    team.admin.configure('rules = ({action = "hold"; pattern = "*"});')
    team.admin.start()
    request = alice.json("read", "web1", "one", code=75)["approval"]
    team.bob.ok("approvals", "approve", request, "--yes", "--for", "1h")
    assert alice.ok("read", "web1", "one").out == "one"
    alice.run("read", "web1", "two", code=75)
    alice.run("read", "web2", "one", code=75)
    assert alice.run("read", "web1", "one", "--sudo").out == ""


def test_alone_a_runbook_rolls_and_is_open_to_agents_only_if_that_was_approved(service, sshd):
    for name in "web1", "web2":
        service.add_vm(name, sshd)
    words = ["--targets", "web1,web2", "--to", service.user.name, "--param", r"n=^\d+$", "--",
             "echo {{n}} >> log"]
    for name, flags in ("mine", []), ("ours", ["--agents"]):
        request = ask(service, name, *flags, *words)["approval"]
        assert ("and their agents" in service.ok("approvals", "show", request).out) == bool(flags)
        service.ok("approvals", "approve", request, "--yes")
    agent = Agent.launch(service)
    assert [item["name"] for item in agent.call("runbook_list")["runbooks"]] == ["ours"]
    refused = agent.call("runbook_run", error=True, name="mine", vm_id="web1", params={"n": "1"})
    assert "--agents" in refused["message"]
    agent.call("runbook_run", name="ours", vm_id="web1", params={"n": "2"})

    first, second = service.objects("runbook", "run", "mine", "web1,web2", "n=3", "--parallel", 1,
                                    "--pause", "1s")
    assert first["finished_at"] < second["started_at"]
    assert (sshd.user.home / "log").read_text() == "2\n3\n3\n"


def test_a_runbook_outlasts_retention_and_no_clock_extends_a_repeat(lab, service, web1):
    request = ask(service, "say", "--targets=web1", "--to", service.user.name, "--",
                  "echo one")["approval"]
    service.ok("approvals", "approve", request, "--yes")
    fake_clock(lab, service, "+10d")
    service.ok("settings", "set", "retention_days", 7)
    wait_until(lambda: service.objects("runs", "list") == [])
    held = service.hold("web1", "touch mark")
    [run] = service.json("approvals", "approve", held, "--yes", "--for", "1h")["runs"]
    service.wait_run(run)
    service.restart()
    assert "clock was set back" in service.request(held)["standing_message"]
    assert service.json("runbook", "run", "say", "web1")["stdout"] == "one\n"
    service.ok("audit", "verify")


def test_the_console_approves_for_a_while_and_adds_runs_and_removes_a_runbook(team):
    def go(terminal, action, then):
        step(terminal, "M-x", "type part of a name")
        return enter(terminal, action, then)

    request = team.alice.hold("web1", "touch mark")
    bob = open_console(team.bob, "1 waiting")
    step(bob, "C-o", "You have seen all of it")
    step(bob, "f", "how long")
    enter(bob, "2h", "With repeats for 2h")
    step(bob, "y", "approved, standing")
    go(bob, "standing", re.compile(rf"{request} +alice +web1 +until"))
    step(bob, "D", "Revoke this approval?")
    step(bob, "y", "Revoked by bob")

    alice = open_console(team.alice)
    go(alice, "runbooks", "No runbooks")
    step(alice, "a", "Ask for a runbook")
    enter(alice, "say\techo said {word}\t\talice\t\t\t\t\t\t\tword=[a-z]+", "word matches [a-z]+")
    bob.wait_for("1 waiting")
    step(bob, "C-o", "Who may run it")
    approve(bob)
    alice.wait_for("approved, standing")
    step(alice, "Escape", re.compile("say +active"))
    step(alice, "Enter", "Run say")
    enter(alice, "hello", re.compile("said hello.*approved by bob", re.DOTALL))
    leave(alice, "said hello")
    step(alice, "D", "Remove this runbook?")
    step(alice, "y", "No runbooks")
