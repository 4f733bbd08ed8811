"""Pull requests from an agent's tool call to the forge: real Gitea, and the stand-in for GitHub."""

import base64
import json
import re

import pytest

from console_driver import approve, enter, open_console, step, unwrapped
from support import wait_until
from support.gitea import Gitea
from support.github import GitHub
from support.island import Island
from test_notify import pager
from workspaces import Chat, set_up_workspaces

REPOSITORY = "acme/app"
FETCH, PUSH, OPEN = r"POST .*/git-upload-pack", r"POST .*/git-receive-pack", r"POST .*/pulls$"


class Team:
    """A forge with one repository, and a chat whose workspace has a clone of it."""

    def __init__(self, lab, kind, *, shared=False, writable=True, private=False, config=""):
        island = Island(lab)
        self.forge = kind(lab, island)
        self.person = self.forge.create_repository(REPOSITORY, {"app.conf": "workers = 1\n"},
                                                   private=private)
        self.service = lab.service(shared=shared, config=self.forge.config() + config)
        self.vm = set_up_workspaces(lab, self.service, island=island)
        if private:
            self.service.ok("credential", "add", "reader", "forge-read", "--forge",
                            self.forge.name, "--to=*", stdin=self.forge.read_token)
        self.secret = (self.forge.private_key.read_text() if kind is GitHub
                       else self.forge.write_token)
        if writable:
            self.add_write_credential()
        self.approver = self.service
        self.account = self.service.member("bot", "agent") if shared else self.service
        if shared:
            self.service.ok("role", "grant", "alice", "approver")
        self.chat = self.join("--chat", "c1", "--for", "alice")

    def add_write_credential(self):
        app = ["--app-id", self.forge.app_id] if isinstance(self.forge, GitHub) else []
        self.service.ok("credential", "add", "writer", "forge-write", "--forge", self.forge.name,
                        *app, "--to=*", stdin=self.secret)

    def join(self, *flags):
        chat = Chat.launch(self.account, *flags)
        chat.sh(f"git clone --quiet {self.forge.clone_url(REPOSITORY)}")
        return chat

    def commit(self, command, branch=None, chat=None):
        start = f"git switch --quiet -c {branch} origin/main && " if branch else ""
        return (chat or self.chat).sh(f"cd app && {start}{command} && git add -A && "
                                      "git commit --quiet -m Change && git rev-parse HEAD").strip()

    def hold(self, tool="pr_propose", chat=None, **arguments):
        run = (chat or self.chat).settled(tool, **arguments)
        assert run["reason"] == "needs_approval", run["message"]
        return run

    def refusal(self, tool="pr_propose", chat=None, **arguments):
        run = (chat or self.chat).settled(tool, **arguments)
        assert (run["status"], run["approval"]) == ("blocked", None), run
        return run["message"]

    def shown(self, run):
        return self.approver.request(run["approval"])["pull_request"]

    def outcome(self, run):
        return self.chat.settled("vm_wait", run_id=run["id"])

    def approve(self, run):
        self.approver.ok("approvals", "approve", run["approval"], "--yes")
        return self.outcome(run)

    def publish(self, tool="pr_propose", **arguments):
        run = self.approve(self.hold(tool, **arguments))
        assert run["status"] == "succeeded", run["message"]
        return run

    def branches(self):
        return self.forge.branches(REPOSITORY)

    def pulls(self):
        return self.forge.pulls(REPOSITORY)

    def spool(self):
        return list((self.service.home / "spool").iterdir())

    def push_as_person(self, branch, start="origin/main"):
        self.person.git("fetch", "--quiet")
        self.person.git("switch", "--quiet", "-C", branch, start)
        commit = self.person.commit("Theirs", {"theirs": f"{branch}\n"})
        self.person.git("push", "--quiet", "origin", branch)
        return commit


@pytest.fixture
def team(lab):
    return Team(lab, GitHub)


def holds(directory, secret):
    """The files below directory that have the secret, plain or as git would send it."""
    forms = [secret.encode(),
             *(base64.b64encode(b"x" * n + secret.encode())[4:-4] for n in range(3))]
    return [path for path in directory.rglob("*") if path.is_file() and not path.is_symlink()
            and any(map(path.read_bytes().__contains__, forms))]


@pytest.mark.parametrize("kind", [Gitea, GitHub])
def test_from_a_fault_to_a_merged_pull_request(lab, kind):
    team = Team(lab, kind, private=True)
    service, chat, main = team.service, team.chat, team.branches()["main"]
    fault = chat.call("vm_exec", vm_id="host1", command="uptime")["id"]
    report = chat.call("catalog_run", scope="host1", operation="host.memory")["run"]
    first = team.commit("echo 'workers = 4' > app.conf", "more-workers")
    held = team.hold(title="Use four workers", description="One is too few.", draft=True,
                     fixes=[f"run {fault}", str(report), "OPS-7"], justification="See the load.")
    fixes = [f"run:{fault}", f"report:{report}", "OPS-7"]
    body = (f"One is too few.\n\nFixes sandboxvm run {fault}\nFixes sandboxvm report {report}\n"
            "Fixes OPS-7")
    shown = team.shown(held)
    assert {key: shown[key] for key in ("repository", "branch", "base", "commit", "description",
                                        "fixes", "warnings")} == {
        "repository": REPOSITORY, "branch": "more-workers", "base": "main", "commit": first,
        "description": body, "fixes": fixes, "warnings": []}
    assert "\n-workers = 1\n+workers = 4\n" in shown["diff"]
    assert (team.branches(), team.pulls()) == ({"main": main}, [])

    # Neither a later commit nor a restart changes what goes out, and the workspace sleeps on.
    second = team.commit("echo 'queue = 9' >> app.conf")
    service.ok("box", "suspend", held["vm"].removeprefix("box:"))
    service.restart()
    done = team.approve(held)
    [pull] = team.pulls()
    link = pull["html_url"]
    assert (done["status"], done["stdout"], done["message"]) == (
        "succeeded", f"{link}\n", f"Opened {link}")
    assert team.branches() == {"main": main, "more-workers": first}
    assert pull["draft"] and pull["title"].endswith("Use four workers")
    assert pull["body"].startswith(body)
    assert service.json("workspace", "list")["state"] == "suspended"
    wait_until(lambda: not team.spool())

    record = service.json("pr", "show", link)
    assert (record["name"], record["state"], record["head"], record["fixes"]) == (
        f"{REPOSITORY}#1", "open", first, fixes)
    for run in fault, report:
        assert service.json("runs", "show", run)["pull_requests"] == [record]
    assert service.json("runs", "show", done["id"])["pull_request"] == record
    assert re.search(f"Fixed by +{link}", service.ok("runs", "show", fault).out)
    assert re.search(f"Fixes +run:{fault}", service.ok("runs", "show", done["id"]).out)
    for what, count in (fault, 1), (f"report:{report}", 1), ("OPS-7", 1), ("OPS-8", 0):
        assert service.objects("pr", "list", "--fixes", what) == [record] * count
    assert link in team.refusal(title="Again")

    held = team.hold("pr_update", title="Use four workers and a queue", draft=False, fixes=["#9"])
    shown = team.shown(held)
    assert [commit["id"] for commit in shown["commits"]] == [second]
    assert "\n workers = 4\n+queue = 9\n" in shown["diff"]
    assert shown["old"] == {"title": "Use four workers", "description": body, "draft": True}
    assert team.approve(held)["message"] == f"Updated {link}"
    [pull] = team.pulls()
    assert (pull["title"], pull["draft"]) == ("Use four workers and a queue", False)
    assert pull["body"].startswith(f"{body}\nFixes #9")
    assert team.branches() == {"main": main, "more-workers": second}
    assert service.json("pr", "list", "--fixes", "#9")["head"] == second
    assert "nothing new" in team.refusal("pr_update")
    assert "like that already" in team.refusal("pr_update", draft=False)

    team.publish("pr_update", description="Measured.")
    assert team.pulls()[0]["body"].startswith(f"Measured.\n\nFixes sandboxvm run {fault}\n")
    team.forge.merge_pull(REPOSITORY, 1)
    assert "is merged" in team.refusal("pr_update", title="Too late")
    assert service.json("pr", "show", f"{REPOSITORY}#1")["state"] == "merged"

    secrets = [team.secret.splitlines()[-3 if kind is GitHub else 0]]
    if kind is GitHub:
        minted = team.forge.minted
        assert all(token.revoked and token.repositories == [REPOSITORY] for token in minted)
        assert [token.permissions["contents"] for token in minted].count("write") == 2
        secrets += [text for text, token in team.forge.tokens.items() if token.repositories]
    assert holds(service.home, "One is too few") and holds(team.vm.dir, "queue = 9")
    for secret in secrets:
        assert holds(service.home, secret) == holds(team.vm.dir, secret) == []
        assert secret not in json.dumps(chat.messages) + service.log()
    service.ok("audit", "verify")

    service.ok("runs", "redact", done["id"])
    record = service.json("pr", "show", link)
    assert record["title"] == "[redacted]"
    assert [change["commit"] for change in record["changes"]] == [first, second, None]


def test_what_is_missing_or_wrong_is_said_at_once(lab):
    team = Team(lab, GitHub, writable=False)
    chat, service = team.chat, team.service

    def refusal(**arguments):
        return team.refusal(**{"title": "Fix", **arguments})

    assert ("credential add github-write forge-write --forge github --app-id ID --secret-file FILE"
            in refusal())

    def diagnosis():
        [finding] = [item for item in service.objects("doctor", code=None)
                     if item.get("check") == "forges"]
        return finding

    assert "forge-write --forge github" in diagnosis()["remedy"]
    team.add_write_credential()
    assert diagnosis()["level"] == "ok"
    (service.home / "git").rmdir()
    (service.home / "git").symlink_to("absent")
    assert "No directory can be made" in service.run("doctor", code=1).out
    (service.home / "git").unlink()
    team.commit("echo 1 > on-main")
    assert "main is the base" in refusal()
    chat.sh("cd app && git switch --quiet -c empty origin/main")
    assert "nothing new" in refusal()
    team.commit("echo 1 > undone")
    team.commit("rm undone")
    assert re.search("nothing|no change|same", refusal())
    team.push_as_person("main")
    team.push_as_person("taken")
    team.commit("echo 1 > mine", "taken")
    assert "not created for you" in refusal()
    team.commit("head -c 17000000 /dev/urandom > big", "big")
    assert "more than 16 MiB" in refusal()
    team.commit("seq 200000 > long", "long")
    assert chat.settled("pr_propose", title="Fix")["reason"] == "too_large"
    team.commit("echo 1 > fine", "fine")
    for arguments, cause in (
            ({"branch": "absent"}, "no branch absent"), ({"branch": "-x"}, "branch"),
            ({"base": "absent"}, "no branch absent to be the base"),
            ({"directory": "/etc"}, "out of the workspace"), ({"directory": "no"}, "no git repo"),
            ({"repository": "other/app"}, "other/app"),
            ({"repository": "https://other.test/acme/app"}, "other.test"),
            ({"title": " "}, "title"), ({"title": "a\nb"}, "title"),
            ({"description": "x" * 40000}, "Shorten"),
            ({"fixes": ["run:9999"]}, "no run 9999"), ({"fixes": ["two words"]}, "one word")):
        assert cause in refusal(**arguments), arguments
    assert "only those can be updated" in team.refusal("pr_update", title="New")
    team.forge.open_pull(REPOSITORY, "taken")
    assert "only those can be updated" in team.refusal("pr_update", number=1, title="New")
    chat.sh("git init --quiet second")
    assert "/workspace/app, /workspace/second" in refusal()
    assert service.objects("approvals", "list", "--all") == service.objects("pr", "list") == []
    assert team.spool() == []
    assert not any(token.permissions["contents"] == "write" for token in team.forge.minted)

    # A shallow clone will do, and the largest diff is shown whole, however it is encoded.
    chat.sh(f"git clone --quiet --depth 1 {team.forge.clone_url(REPOSITORY)} shallow")
    chat.sh("cd shallow && git switch --quiet -c wide && yes | head -c 660000 | tr y '\\033' "
            "> wide && git add wide && git commit --quiet -m Wide")
    assert team.shown(team.hold(title="Fix", directory="shallow"))["diff"].count("\x1b") == 330000

    reader = Chat.launch(service, "--chat", "c1", "--for", "alice", "--read-only")
    assert {"pr_propose", "pr_update"} & {*chat.tools()} - {*reader.tools()} == {
        "pr_propose", "pr_update"}
    asked = len(team.forge.requests)
    assert reader.settled("pr_propose", title="Fix")["reason"] == "read_only"
    service.ok("chats", "stop", "c1")
    assert chat.settled("pr_propose", title="Fix")["reason"] == "chat_stopped"
    service.ok("chats", "resume", "c1")
    service.ok("settings", "set", "sandbox_tools_enabled", "false")
    assert chat.settled("pr_propose", title="Fix")["reason"] == "tools_disabled"
    assert len(team.forge.requests) == asked
    service.ok("settings", "unset", "sandbox_tools_enabled")
    service.configure("")
    service.restart()
    assert "under forges in sandboxvm.conf" in refusal()


def test_it_waits_like_any_request_and_leaves_nothing_behind(lab):
    config, paged = pager(lab, "cat >> requests")
    team = Team(lab, GitHub, shared=True, config=config)
    service = team.service
    service.ok("vm", "edit", "host1", "--strict", "off", "--approvers", "2")
    alice, bob, carol = (service.member(name, "approver") for name in ("alice", "bob", "carol"))
    dave = service.member("dave", "operator")
    team.approver = bob
    theirs = dave.exec("host1", "uptime")["id"]
    mine = team.chat.call("vm_exec", vm_id="host1", command="uptime")["id"]
    team.commit("echo 1 > fix", "fix")
    assert f"no run {theirs}" in team.refusal(title="Fix", fixes=[f"run:{theirs}"])

    held = team.hold(title="Fix")
    assert team.hold(title="Fix")["approval"] == held["approval"]
    assert len(team.spool()) == 2
    wait_until(lambda: any(held["approval"] in path.read_text() for path in paged.iterdir()))
    assert dave.json("approvals", "show", held["approval"], code=77)
    bob.ok("approvals", "deny", held["approval"], "--note", "Not like this")
    assert "Not like this" in team.outcome(held)["message"]
    wait_until(lambda: not team.spool())

    service.ok("settings", "set", "approval_ttl_seconds", "1")
    held = team.hold(title="Fix")
    assert team.outcome(held)["reason"] == "expired"
    wait_until(lambda: not team.spool())
    service.ok("settings", "unset", "approval_ttl_seconds")

    held = team.hold(title="Fix")
    [review] = [path for path in team.spool() if path.suffix == ".review"]
    review.write_text(review.read_text().replace("+1", "+2"))
    assert "altered" in bob.request(held["approval"])["cannot_decide"]
    carol.ok("approvals", "approve", held["approval"], "--yes")
    assert "altered" in team.approve(held)["message"]

    held = team.hold(title="Fix", fixes=[f"run:{mine}"])
    assert alice.json("approvals", "approve", held["approval"], "--yes",
                      code=77)["reason"] == "self_approval"
    carol.ok("approvals", "approve", held["approval"], "--yes")
    assert list(team.branches()) == ["main"]
    assert team.approve(held)["approved_by"] == ["carol", "bob"]
    [change] = service.member("eve", "auditor").json("pr", "show", f"{REPOSITORY}#1")["changes"]
    assert change == {"approval": held["approval"], "approved_by": ["carol", "bob"],
                      "commit": team.branches()["fix"], "run": team.outcome(held)["id"],
                      "status": "succeeded", "time": change["time"]}
    assert re.search(f"Approved by +carol, bob\n.*\nCommit +{change['commit']}\n",
                     bob.ok("pr", "show", f"{REPOSITORY}#1").out)
    assert len(team.pulls()) == len(bob.json("runs", "show", mine)["pull_requests"]) == 1
    assert "pull_requests" not in dave.json("runs", "show", mine)
    assert dave.objects("pr", "list") == []
    assert dave.json("pr", "show", f"{REPOSITORY}#1", code=1)["reason"] == "not_found"

    # The same person's next chat may change it, even without a clone; another person's may not.
    update = {"repository": REPOSITORY, "number": 1, "title": "New"}
    later = Chat.launch(team.account, "--chat", "c2", "--for", "alice")
    assert "commit" not in team.shown(team.hold("pr_update", later, **update))
    service.member("erin", "auditor")
    stranger = team.join("--chat", "c1", "--for", "erin")
    assert "only those can be updated" in team.refusal("pr_update", stranger, **update)
    team.commit("echo 2 > fix", "fix", stranger)
    assert "not created for you" in team.refusal(chat=stranger, title="Mine now")

    team.commit("echo 3 > fix")
    held = team.hold("pr_update")
    service.ok("workspace", "rm", held["vm"].removeprefix("box:"))
    assert bob.request(held["approval"])["state"] == "void"
    wait_until(lambda: not team.spool())


def test_a_repeat_finishes_what_a_crash_or_a_fault_left(team):
    service, forge = team.service, team.forge

    def crash_in(held, pattern, after):
        fault = forge.hang(pattern, after=after)
        service.ok("approvals", "approve", held["approval"], "--yes")
        fault.wait()
        service.kill()
        service.start()
        assert "Ask again" in team.outcome(held)["message"]

    for number, (pattern, after) in enumerate(
            [(PUSH, False), (PUSH, True), (OPEN, False), (OPEN, True)], 1):
        branch = f"fix-{number}"
        commit = team.commit(f"echo {number} > fix", branch)
        crash_in(team.hold(title="First words"), pattern, after)
        assert service.json("pr", "show", f"{REPOSITORY}:{branch}")["state"] == "unfinished"
        assert "Repeat pr_propose" in team.refusal("pr_update", title="New")
        if number == 3:
            commit = team.commit("echo more >> fix")
        if number == 4:
            team.push_as_person("release")
            assert "has the base main" in team.refusal(title="Fix", base="release")
        assert team.publish(title="Fix")["stdout"].endswith(f"/pull/{number}\n")
        assert [pull["title"] for pull in team.pulls()] == ["Fix"] * number
        assert team.branches()[branch] == commit

    commit = team.commit("echo follow-up >> fix")
    crash_in(team.hold("pr_update", title="Better"), PUSH, True)
    team.publish("pr_update", title="Better")
    record = service.json("pr", "show", f"{REPOSITORY}#4")
    assert record["head"] == commit
    assert [change["status"] for change in record["changes"]] == [None, "succeeded"] * 2

    team.commit("echo 5 > fix", "fix-5")
    for nonsense in "<html>", {"ok": True}:
        forge.fail("matching-refs", 200, nonsense)
        assert "did not answer as" in team.chat.settled("pr_propose", title="Fix")["message"]
    forge.fail("GET .*/pulls/4", 200, {"number": 4, "title": "x", "html_url": "x"})
    assert "did not answer as" in team.chat.settled("pr_update", number=4, title="x")["message"]
    held = team.hold(title="Fix")
    forge.fail("info/refs", 503)
    assert "pushed" not in team.approve(held)["message"]
    assert [pull["state"] for pull in service.objects("pr", "list")] == ["open"] * 4
    held, twin = team.hold(title="Fix"), team.hold(title="The same in other words")
    forge.fail(OPEN, 403)
    assert "The commit was pushed. Asking again" in team.approve(held)["message"]
    team.publish(title="Fix")
    assert "opened before" in team.approve(twin)["message"]

    team.commit("echo 6 > fix", "fix-6")
    held, fault = team.hold(title="Fix"), forge.hang(OPEN, after=True)
    [run] = service.json("approvals", "approve", held["approval"], "--yes")["runs"]
    fault.wait()
    assert service.json("runs", "cancel", run)["reason"] == "cancelled"
    assert forge.minted[-1].revoked
    team.publish(title="Fix")
    assert [pull["title"] for pull in team.pulls()] == [*["Fix"] * 3, "Better", "Fix", "Fix"]
    assert [pull["state"] for pull in service.objects("pr", "list")] == ["open"] * 6

    # A person may close it, or change its base, before the repeat.
    for branch, meddle in (("closed", lambda pull: pull.update(state="closed")),
                           ("moved", lambda pull: pull["base"].update(ref="release"))):
        team.commit("echo once > fix", branch)
        crash_in(team.hold(title="Fix"), OPEN, True)
        first = team.pulls()[-1]
        meddle(first)
        team.commit("echo more >> fix")
        assert team.publish(title="Fix")["stdout"] == first["html_url"] + "\n"
        assert team.pulls()[-1] is first

    # A fetch that outlasts the call goes on, and the next call collects it.
    team.commit("echo 7 > fix", "fix-7")
    hasty, fault = service.connect(), forge.hang(FETCH)
    hasty.ok("chat.open", chat="c1", on_behalf_of="alice")

    def ask():
        return hasty.call("pulls.propose", title="Fix", patience_ms=1)

    assert ask().reason == "busy"
    fault.wait()
    assert "same arguments" in ask().failure["message"]
    fault.release()
    wait_until(lambda: len(team.spool()) == 2)
    assert service.objects("approvals", "list") == []
    [held] = wait_until(lambda: ask().results)
    service.ok("approvals", "deny", held["approval"])

    # Before there is a request, stopping the service leaves none.
    fault = forge.hang(FETCH)
    call = team.chat.start("pr_propose", title="Fix")
    fault.wait()
    service.restart()
    team.chat.finish(call, error=True)
    assert service.objects("approvals", "list") == team.spool() == []


def test_what_others_do_meanwhile_is_never_overwritten(team):
    service, forge = team.service, team.forge
    team.commit("echo 1 > fix", "raced")
    held = team.hold(title="Fix")
    theirs = team.push_as_person("raced")
    assert "not created for you" in team.approve(held)["message"]
    assert team.branches()["raced"] == theirs

    # Nor is a branch ours because it is at our commit.
    theirs = team.push_as_person("feature")
    team.chat.sh("git -C app fetch --quiet")
    team.chat.sh("cd app && git switch --quiet -c copy origin/feature")
    held = team.hold(title="Fix")
    team.person.git("push", "--quiet", "origin", "feature:copy")
    assert "not created for you" in team.approve(held)["message"]
    assert team.pulls() == service.objects("pr", "list") == []

    team.commit("echo 1 > fix", "adopted")
    forge.fail(OPEN, 403)
    assert team.approve(team.hold(title="Fix"))["status"] == "failed"
    forge.open_pull(REPOSITORY, "adopted")
    assert "someone else has opened" in team.approve(team.hold(title="Fix"))["message"]
    assert [pull["title"] for pull in team.pulls()] == ["adopted"]

    team.commit("echo 1 > fix", "fix")
    team.publish(title="Fix")
    team.chat.sh("cd app && git commit --quiet --amend -m Rewritten")
    assert "never rewritten" in team.refusal("pr_update")
    team.chat.sh("cd app && git reset --quiet --hard HEAD@{1}")
    team.commit("echo 2 > fix")
    held = team.hold("pr_update")
    theirs = team.push_as_person("fix", "origin/fix")
    assert team.approve(held)["status"] == "failed"
    assert team.branches()["fix"] == theirs
    assert "git -C /workspace/app pull --rebase origin fix" in team.refusal("pr_update")
    team.chat.sh("git -C app fetch --quiet")
    ours = team.chat.sh("cd app && git rebase --quiet origin/fix && git rev-parse HEAD").strip()
    team.publish("pr_update")
    assert team.branches()["fix"] == ours

    team.commit("echo 3 > fix")
    held = team.hold("pr_update")
    team.pulls()[1]["base"]["ref"] = "feature"
    assert "changed the base" in team.approve(held)["message"]
    team.pulls()[1]["base"]["ref"] = "main"
    words, commits = team.hold("pr_update", title="Ours", push=False), team.hold("pr_update")
    assert "commit" not in team.shown(words)
    team.pulls()[1]["title"] = "Theirs"
    assert "Someone changed the title" in team.approve(words)["message"]
    forge.close_pull(REPOSITORY, 2)
    assert "is closed" in team.approve(commits)["message"]
    assert (team.branches()["fix"], team.pulls()[1]["title"]) == (ours, "Theirs")
    assert "which is closed" in team.refusal(title="Again")
    team.person.git("push", "--quiet", "origin", ":fix")
    assert team.publish(title="Again")["stdout"].endswith("/pull/3\n")


def test_a_name_means_one_repository_in_any_case_and_on_one_forge(team):
    service, forge = team.service, team.forge
    forge.alias("acme/App", REPOSITORY)
    team.commit("echo 1 > fix", "fix")
    first, second = team.hold(title="Fix", repository="acme/App"), team.hold(title="Fix")
    fault = forge.hang(PUSH)
    service.ok("approvals", "approve", first["approval"], "--yes")
    fault.wait()
    assert "at work on the branch" in team.approve(second)["message"]
    fault.release()
    link = team.outcome(first)["stdout"].strip()
    assert service.json("pr", "show", f"{REPOSITORY}#1")["url"] == link

    forge = team.forge = GitHub(forge.lab)
    forge.name = "second"
    forge.create_repository(REPOSITORY)
    service.configure(forge.config())
    service.restart()
    service.ok("credential", "rm", "writer")
    team.add_write_credential()
    team.person.git("push", "--force", "--quiet", forge.dir / f"{REPOSITORY}.git", "main")
    other = team.publish(title="Fix", repository=REPOSITORY)["stdout"].strip()
    assert f"{other} or {link}" in service.run("pr", "show", f"{REPOSITORY}#1", code=2).err


def test_what_is_unshown_or_acts_on_the_forge_is_on_the_first_screen(team):
    team.commit(r"mkdir -p .github/workflows && echo 'on: push' > .github/workflows/ci.yml && "
                r"printf 'true\n#\0\nrm -rf data\n' > run && head -c 999 /dev/zero > blob", "fix")
    team.chat.sh("cd app && git commit --quiet --amend -m 'Resolves: acme/ops#3, prefix #4'")
    held = team.hold(title="Fix it for @bob", fixes=["#1"],
                     description="Ask @acme/on-call. Mail a@b.test, see #5, and fix 6.")
    shown = team.shown(held)
    assert (shown["closes"], shown["mentions"]) == (["#1", "acme/ops#3"], ["@bob", "@acme/on-call"])
    top = ("WARNING Binary content is pushed but NOT SHOWN: blob It changes CI",
           ".github/workflows/ci.yml", "Closes #1, acme/ops#3", "Notifies @bob, @acme/on-call",
           "Size 1 commit, 3 files")
    printed = team.service.ok("approvals", "show", held["approval"]).out
    assert "| +#\\x00\n  | +rm -rf data\n" in printed
    assert "NOT SHOWN" in printed.partition("This goes to")[2]
    terminal = open_console(team.service, "host1", size=(80, 24))
    screen = step(terminal, "C-o", "more of the change")
    for text in top:
        assert text in unwrapped(screen) and text in unwrapped(printed)
    assert r"+#\x00" in enter(terminal, "/rm -rf data", "│ +rm -rf data")


def test_the_approver_sees_all_of_it(team):
    service = team.service
    fault = team.chat.call("vm_exec", vm_id="host1", command="uptime")["id"]
    team.chat.write_file("app/notes", "safe \u202e\x1b[2J text\n")
    team.chat.write_file("app/auth.py", "password = hashed\ndef f(token=None):\n")
    team.commit("echo 'password = hunter2-is-not-it' > leak && seq 60 > long", "fix")
    team.commit(r"rm leak && printf 'key = [mas%s]\n' ked > app.conf")
    held = team.hold(title="Fix it", description="Line one\n\x1b[31mLine two", fixes=[str(fault)])
    warnings = team.shown(held)["warnings"]
    assert [" ".join(warning.split()[:4]) for warning in warnings] == [
        "The description has hidden", "app.conf has a masking", "notes has hidden characters,",
        "leak has what looks"]
    printed = service.ok("approvals", "show", held["approval"]).out
    for text in ("| +password = hunter2-is-not-it", r"| +safe \u202e\x1b[2J text", "| +60",
                 r"| \x1b[31mLine two", "2 new commits", "fix (new)", *warnings):
        assert text in printed
    assert not {"\x1b", "\u202e"} & set(printed)

    terminal = open_console(service, "host1")
    screen = unwrapped(step(terminal, "C-o", "more of the change"))
    for text in (f"Repository {team.forge.url}/{REPOSITORY}", "Branch fix (new) Base main",
                 "Title Fix it", warnings[3]):
        assert text in screen
    step(terminal, "a", "not seen all of the change")
    enter(terminal, "/safe", r"+safe \u202e\x1b[2J text")
    enter(terminal, "/app.conf b", "-workers = 1")
    colours = dict(map(reversed, re.findall(r"((?:\x1b\[[\d;]*m)+)([-+])(?:workers|key)",
                                            terminal.screen(colours=True))))
    assert colours["+"] != colours["-"]
    terminal.resize(100, 250)
    step(terminal, "g", "Commit 2 of 2 by itself")
    approve(terminal)
    link = f"{team.forge.url}/{REPOSITORY}/pull/1"
    terminal.wait_for(link)

    terminal = open_console(service, "host1", size=(120, 40))
    step(terminal, "M-4", "propose")
    step(terminal, "Enter", re.compile(f"Fixes +run:{fault}"))
    step(terminal, "Escape", "uptime")
    enter(terminal, "/uptime", lambda screen: "propose" not in screen)
    step(terminal, "Enter", re.compile(rf"Fixed by +{link} \(open\) Fix it"))
