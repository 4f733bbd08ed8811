"""Roles on a shared service, with real Unix users."""

import re

import pytest

from support import ROOT, wait_until

ROLES = {"admin", "operator", "approver", "auditor", "agent"}
ANYONE = ROLES | {"stranger"}
ADMIN = {"admin"}
RUNNERS = {"admin", "operator", "agent"}
APPROVERS = {"admin", "approver"}
AUDITORS = {"admin", "approver", "auditor"}
PEOPLE = ROLES - {"agent"}
NEW_VM = {"host": "127.0.0.1", "port": 1, "user": "diag", "password": "a-long-secret"}
# Those who may ask about this hear that there is none. test_box_access.py has real groups.
ABSENT = "absent"
ASSET = {"group": ABSENT, "name": "a"}
# Outside a chat, those who may ask hear that they need one. test_workspace_access.py has chats.
FOR_CHATS = {"workspace.exec", "workspace.read", "workspace.write", "workspace.export",
             "pulls.propose", "pulls.update"}

# Who may make each request. Runs and requests in the parameters are someone else's.
REQUESTS = {
    "status": (ANYONE, {}),
    "subscribe": (ANYONE, {}),
    "doctor": (AUDITORS, {}),
    "chat.open": (ANYONE, {"chat": "c2"}),
    "vm.list": (ROLES, {}),
    "vm.get": (ROLES, {"name": "web1"}),
    "vm.add": ({"admin", "operator"}, {"name": "new", **NEW_VM}),
    "vm.import": ({"admin", "operator"}, {"credentials": [], "vms": [], "dry_run": True}),
    "vm.test": ({"admin", "operator"}, {"name": "web1"}),
    "vm.edit": (ADMIN, {"name": "spare", "tags": ["edited"]}),
    "vm.disable": (APPROVERS, {"name": "spare"}),
    "vm.enable": (ADMIN, {"name": "spare"}),
    "vm.unpin": (ADMIN, {"name": "spare"}),
    "vm.delete": (ADMIN, {"name": "spare"}),
    "exec": (RUNNERS, {"targets": "web1", "command": "true"}),
    "read": (RUNNERS, {"targets": "web1", "path": "/etc/passwd"}),
    "list": (RUNNERS, {"targets": "web1", "path": "/etc"}),
    "lookup": (RUNNERS, {"targets": "web1"}),
    "put": (RUNNERS, {"targets": "web1", "path": "/nonexistent/file", "input": "x"}),
    "classify": (ROLES, {"targets": "web1", "command": "true"}),
    "catalog.list": (ROLES, {}),
    "catalog.run": (RUNNERS, {"scope": "web1", "plan": '{"operation": "host.memory"}'}),
    "catalog.preview": (ROLES, {"scope": "web1", "plan": '{"operation": "host.memory"}'}),
    "scope.list": (ROLES, {}),
    "scope.get": (AUDITORS, {"name": "cloud"}),
    "scope.add": (ADMIN, {"name": "more", "tenant": "corp.example", "helper": "az"}),
    "scope.edit": (ADMIN, {"name": "more", "tenant": "other.example"}),
    "scope.grant": (ADMIN, {"name": "more", "subject": "bot"}),
    "scope.revoke": (ADMIN, {"name": "more", "subject": "bot"}),
    "scope.delete": (ADMIN, {"name": "more"}),
    "credential.list": (AUDITORS, {}),
    "credential.add": (ADMIN, {"name": "key", "kind": "aws", "key_id": "K", "secret": "x" * 40}),
    "credential.grant": (ADMIN, {"name": "key", "subject": "bot"}),
    "credential.revoke": (ADMIN, {"name": "key", "subject": "bot"}),
    "credential.delete": (ADMIN, {"name": "key"}),
    "runs.get": (PEOPLE, {"id": "RUN"}),
    "runs.follow": (PEOPLE, {"id": "RUN"}),
    "runs.list": (ROLES, {}),
    "runs.timeline": (ROLES, {}),
    "runs.cancel": (APPROVERS, {"id": "RUNNING"}),
    "runs.replay": (PEOPLE, {"id": "SHELL"}),
    "runs.pause": (APPROVERS, {"id": "ROLLING"}),
    "runs.resume": (APPROVERS, {"id": "PAUSED"}),
    "runs.justify": (set(), {"id": "RUNNING", "why": "the disk is full"}),
    "runs.redact": (ADMIN, {"id": "RUN"}),
    "approvals.list": (ROLES, {}),
    "approvals.get": (PEOPLE, {"id": "REQUEST"}),
    "approvals.withdraw": (set(), {"id": "REQUEST"}),
    "approvals.justify": (set(), {"id": "REQUEST", "why": "the disk is full"}),
    "approvals.comment": (APPROVERS, {"id": "REQUEST", "text": "why now?"}),
    "approvals.retry": (set(), {"id": "REQUEST"}),
    "approvals.preview": (APPROVERS, {"id": "REQUEST"}),
    "approvals.approve": (APPROVERS, {"id": "REQUEST"}),
    "approvals.deny": (APPROVERS, {"id": "REQUEST"}),
    "approvals.review": (APPROVERS, {"id": "BROKEN_GLASS"}),
    "approvals.revoke": (APPROVERS, {"id": "STANDING"}),
    "runbook.add": ({"admin", "operator"}, {"name": "mine", "targets": "web1", "to": ["bot"],
                                            "command": "true"}),
    "runbook.run": (RUNNERS, {"name": ABSENT, "targets": "web1"}),
    "runbook.list": (ROLES, {}),
    "runbook.get": (ROLES, {"name": ABSENT}),
    "runbook.delete": (RUNNERS | APPROVERS, {"name": ABSENT}),
    "chats.list": (ROLES, {}),
    "chats.stop": (ADMIN, {"chat": "c1", "user": "bot"}),
    "chats.resume": (ADMIN, {"chat": "c1", "user": "bot"}),
    "audit.list": (AUDITORS, {}),
    "audit.verify": (AUDITORS, {}),
    "group.list": (ROLES, {}),
    "group.get": (ROLES, {"name": ABSENT}),
    "group.add": (ADMIN, {"name": "lab", "vm": ABSENT}),
    "group.edit": (ADMIN, {"name": ABSENT}),
    "group.grant": (ADMIN, {"name": ABSENT, "subject": "bot"}),
    "group.revoke": (ADMIN, {"name": ABSENT, "subject": "bot"}),
    "group.check": (ADMIN, {"name": ABSENT}),
    "group.delete": (ADMIN, {"name": ABSENT}),
    "image.list": (ROLES, {}),
    "image.import": (RUNNERS, {**ASSET, "size": 1}),
    "image.pull": (RUNNERS, {**ASSET, "reference": "127.0.0.1:1/base"}),
    "image.adopt": (ADMIN, {**ASSET, "reference": "base"}),
    "image.login": (ADMIN, {"group": ABSENT, "registry": "r", "user": "u", "password": "p"}),
    "image.logout": (ADMIN, {"group": ABSENT, "registry": "r"}),
    "image.delete": (RUNNERS, ASSET),
    "snapshot.list": (ROLES, {}),
    "snapshot.delete": (RUNNERS, ASSET),
    "volume.list": (ROLES, {}),
    "volume.add": (RUNNERS, ASSET),
    "volume.delete": (RUNNERS, ASSET),
    "box.list": (ROLES, {}),
    "box.get": (ROLES, {"name": ABSENT}),
    "box.create": (RUNNERS, {**ASSET, "image": "base"}),
    "box.suspend": (RUNNERS, {"name": ABSENT}),
    "box.resume": (RUNNERS, {"name": ABSENT}),
    "box.snapshot": (RUNNERS, {"name": ABSENT, "snapshot": "s"}),
    "box.delete": (RUNNERS, {"name": ABSENT}),
    "box.upload": (RUNNERS, {"name": ABSENT, "path": "/file", "size": 1}),
    "box.download": (RUNNERS, {"name": ABSENT, "path": "/file"}),
    "forward": (RUNNERS, {"name": ABSENT, "destination": "localhost:1", "why": "a test"}),
    "shell": (RUNNERS, {"name": ABSENT}),
    "box.shell": (RUNNERS, {"name": ABSENT}),
    "box.expose": (RUNNERS, {"name": ABSENT, "port": 80}),
    "box.unexpose": (RUNNERS, {"name": ABSENT, "port": 80}),
    "box.exposed": (ROLES, {"name": ABSENT}),
    "workspace.exec": (RUNNERS, {"command": "true"}),
    "workspace.read": (RUNNERS, {"path": "file"}),
    "workspace.write": (RUNNERS, {"path": "file", "input": "x"}),
    "workspace.export": (RUNNERS, {"path": "file"}),
    "workspace.list": (ROLES, {}),
    "workspace.programs": (ROLES, {}),
    "workspace.delete": (ROLES, {"name": ABSENT}),
    "workspace.exports": (ROLES, {}),
    "workspace.download": (ROLES, {"export": ABSENT}),
    "pulls.propose": (RUNNERS, {"title": "Fix"}),
    "pulls.update": (RUNNERS, {}),
    "pulls.list": (ROLES, {}),
    "pulls.get": (ROLES, {"name": ABSENT}),
    "egress.get": (ROLES, {"group": ABSENT}),
    "egress.set": (ADMIN, {"group": ABSENT}),
    "egress.allow": (ADMIN, {"group": ABSENT, "hosts": ["a.test"]}),
    "egress.block": (ADMIN, {"group": ABSENT, "hosts": ["a.test"]}),
    "egress.forget": (ADMIN, {"group": ABSENT, "hosts": ["a.test"]}),
    "egress.inject": (ADMIN, {"group": ABSENT, "host": "a.test", "header": "A", "value": "v"}),
    "egress.revoke": (ADMIN, {"group": ABSENT, "host": "a.test", "header": "A"}),
    "egress.denials": (RUNNERS, {"name": ABSENT}),
    "settings.list": (AUDITORS, {}),
    "settings.set": (ADMIN, {"name": "sandbox_max_sessions", "value": "8"}),
    "settings.unset": (ADMIN, {"name": "sandbox_max_sessions"}),
    "role.list": (AUDITORS, {}),
    "role.grant": (ADMIN, {"subject": "bot", "role": "auditor"}),
    "role.revoke": (ADMIN, {"subject": "bot", "role": "agent"}),
    "backup": (ADMIN, {}),
    "key.rotate": (ADMIN, {}),
    "stop": (ADMIN, {}),
}


def closed_shell(person):
    person.ok("shell", "web1", stdin="exit\n")
    return person.objects("runs", "list", "--kind=shell")[0]["id"]


def rolling_change(person, paused):
    run = str(person.submit("web1,web2", "true", pause=3600))
    if paused:
        person.ok("runs", "pause", run)
    return run


def test_the_table_here_names_every_request():
    table = (ROOT / "src/service/requests.c").read_text()
    assert set(re.findall(r'^\t\{"([a-z.]+)"', table, re.MULTILINE)) == set(REQUESTS)


@pytest.mark.parametrize("role", sorted(ANYONE))
def test_every_request_against_a_role(lab, shared, sshd, role):
    for name in "web1", "web2", "spare":
        shared.add_vm(name, sshd)
    shared.ok("scope", "add", "cloud", "--tenant", "corp.example", "--helper", "az")
    other, bot = shared.member("other", "admin"), shared.member("bot", "agent").connect()
    bot.ok("chat.open", chat="c1")
    bot.ok("exec", targets="web1", command="true")
    change = f"touch {sshd.dir}/m"
    objects = {
        "RUN": lambda: other.exec("web1", "true", code=0)["id"],
        "RUNNING": lambda: other.submit("web1", lab.latch().command),
        "SHELL": lambda: closed_shell(other),
        "ROLLING": lambda: rolling_change(other, paused=False),
        "PAUSED": lambda: rolling_change(other, paused=True),
        "REQUEST": lambda: other.hold("web1", change),
        "STANDING": lambda: shared.member("second", "approver").json(
            "approvals", "approve", other.hold("web1", change + "2"), "--yes", "--for=1h")["id"],
        "BROKEN_GLASS": lambda: other.exec("web1", change, "--break-glass", "--why=x")["approval"],
    }
    subject = shared.member("subject", *{role} & ROLES)
    wrong = {}
    for method, (allowed, params) in REQUESTS.items():
        if "id" in params:
            params = {**params, "id": objects[params["id"]]()}
        connection = subject.connect()
        answer = connection.wait(connection.send(method, **params),
                                 lambda so_far: so_far.events("status"))
        connection.close()
        reason = answer.reason or next((run["reason"] for run in answer.results), None)
        expected = [None, "needs_approval"] if role in allowed else ["permission_denied"]
        if role in allowed and ABSENT in params.values():
            expected = ["not_found", "vm_not_found"]
        if role in allowed and method in FOR_CHATS:
            expected = ["invalid"]
        if reason not in expected:
            wrong[method] = answer.failure or reason or "allowed"
    assert wrong == {}


def names(cli):
    return [vm["name"] for vm in cli.objects("vm", "list")]


@pytest.fixture
def two_vms(shared, sshd):
    shared.add_vm("web1", sshd, "--tag", "web")
    shared.add_vm("db1", sshd, "--tag", "db")


def test_a_stranger_learns_whom_to_ask(shared, two_vms):
    stranger = shared.member("eve")
    assert stranger.json("status")["roles"] == []
    refusal = stranger.json("vm", "list", code=77)
    assert refusal["reason"] == "permission_denied" and "role grant" in refusal["message"]
    for target in "web1", "wbe1", "@all", "@absent":
        said = stranger.run("exec", target, "--", "true", code=77).err
        assert "db1" not in said and ("web1" in said) <= (target == "web1")


def test_identity_comes_from_the_kernel(shared, two_vms):
    alice = shared.member("alice", "operator")
    assert alice.exec("web1", "true", env={"USER": "root", "LOGNAME": "root"})["user"] == "alice"
    assert alice.connect().call("exec", targets="web1", command="true", user="root").failure


def test_a_grant_can_be_limited_to_tags(shared, two_vms):
    alice = shared.member("alice", "operator", tags=["web"])
    secret = shared.exec("db1", "echo classified", code=0)["id"]
    assert names(alice) == ["web1"]
    assert alice.exec("@all", "true", code=0)["vm"] == "web1"
    refusal = alice.exec("db1", "true", code=77)
    assert refusal["reason"] == "permission_denied" and "role grant" not in refusal["message"]
    assert "db1" not in alice.exec("db2", "true", code=77)["message"]
    assert alice.objects("runs", "list", "--search", "classified") == []
    for verb in "show", "follow":
        refused = alice.run("runs", verb, secret)
        assert refused.code != 0 and "classified" not in refused.out + refused.err
    shared.ok("vm", "edit", "db1", "--tag", "web")
    assert alice.json("runs", "show", secret)["stdout"] == "classified\n"


def test_an_approver_needs_every_target(shared, two_vms, sshd):
    alice, bob = shared.member("alice", "operator"), shared.member("bob", "approver", tags=["web"])
    both, web = (alice.hold(targets, f"touch {sshd.dir}/m") for targets in ("@all", "web1"))
    assert bob.run("approvals", "approve", both, "--yes").code != 0
    assert bob.run("vm", "disable", "db1").code != 0
    assert (shared.request(both)["state"], (sshd.dir / "m").exists()) == ("pending", False)
    assert bob.approve(web)[0]["status"] == "succeeded"


def test_a_limited_admin_cannot_widen_their_reach(shared, two_vms):
    ada = shared.member("ada", "admin", tags=["web"])
    ada.ok("vm", "edit", "web1", "--policy", "reviewed")
    for arguments in ("role grant ada admin", "vm edit db1 --tag web", "vm edit web1 --via db1",
                      "settings set sandbox_max_sessions 9", "backup copy", "stop"):
        ada.run(*arguments.split(), code=77)


def test_a_group_grant_follows_membership(shared, accounts, two_vms):
    accounts.add_group("oncall")
    shared.ok("role", "grant", "%oncall", "operator")
    alice = shared.member("alice", groups=["oncall"])
    console = alice.connect()

    def reason():
        return console.call("exec", targets="web1", command="true").results[0]["reason"]

    assert reason() is None
    shared.member("eve").exec("web1", "true", code=77)
    accounts.leave(alice.user, "oncall")
    alice.exec("web1", "true", code=77)
    wait_until(lambda: reason() == "permission_denied")


def test_a_revocation_reaches_open_connections_and_pending_requests(shared, two_vms, sshd):
    alice, bob = shared.member("alice", "operator"), shared.member("bob", "approver")
    request = alice.hold("web1", f"touch {sshd.dir}/m")
    console = alice.connect()
    events = console.send("subscribe")
    console.wait(events, lambda so_far: so_far.items)
    shared.ok("role", "revoke", "alice", "operator")
    shared.exec("web1", "echo afterwards", code=0)
    assert console.call("vm.list").reason == "permission_denied"
    seen = console.answers[events].items
    assert {"event": "resync"} in seen and "afterwards" not in str(seen)
    assert shared.request(request)["state"] == "void"
    assert bob.run("approvals", "approve", request, "--yes").code != 0
    assert not (sshd.dir / "m").exists()


def test_a_revocation_ends_the_following_of_a_run(lab, shared, two_vms):
    latch = lab.latch()
    run = shared.submit("web1", latch.command)
    console = shared.member("alice", "operator").connect()
    following = console.send("runs.follow", id=run, stream=True, with_output=True)
    latch.say("before")
    console.wait(following, lambda so_far: so_far.output)
    shared.ok("role", "revoke", "alice", "operator")
    latch.say("afterwards")
    latch.release()
    assert "afterwards" not in str(console.wait(following))


def test_events_reach_only_those_who_may_see_them(shared, two_vms, sshd):
    watchers = {
        "auditor": shared.member("audrey", "auditor"), "agent": shared.member("bot", "agent"),
        "web": shared.member("wendy", "operator", tags=["web"]), "stranger": shared.member("eve"),
    }
    alice = shared.member("alice", "operator")
    connections = {name: cli.connect() for name, cli in watchers.items()}
    for connection in connections.values():
        connection.wait(connection.send("subscribe"), lambda so_far: so_far.items)
    alice.exec("db1", "true", code=0)
    alice.hold("db1", f"touch {sshd.dir}/m")
    shared.ok("vm", "rm", "db1")
    alice.exec("web1", "true", code=0)
    # Runs are announced in batches, a moment later.
    connections["web"].wait(1, lambda so_far: so_far.events("run"))

    def seen(name):
        connections[name].call("status")
        return [item for item in connections[name].answers[1].items
                if item["event"] not in ("status", "resync")]

    assert {item["event"] for item in seen("auditor")} >= {"run", "approval", "audit", "vm_removed"}
    assert "web1" in str(seen("web")) and "db1" not in str(seen("web"))
    assert {item["event"] for item in seen("agent")} <= {"vm", "vm_removed"}
    assert seen("stranger") == []


def test_an_operator_adds_and_pins_only_a_new_host_with_default_protections(lab, shared, sshd):
    alice = shared.member("alice", "operator")
    shared.add_vm("web1", sshd, "--policy", "reviewed")
    new = lab.sshd()
    for flags in "--strict off", "--sudo on", "--via web1":
        alice.run("vm", "add", "new", new.address, "--generate-key", *flags.split(), code=77)
    alice.add_vm("new", new)
    alice.exec("new", "true", code=0)
    shared.ok("vm", "unpin", "new")
    alice.run("vm", "test", "new", "--fingerprint", new.fingerprint, code=77)
    alice.add_vm("alias", lab.proxy(sshd), pin=False)
    alice.run("vm", "test", "alias", "--fingerprint", sshd.fingerprint, code=77)
    assert shared.json("vm", "show", "alias")["fingerprint"] is None


def test_a_limited_operator_cannot_put_a_host_into_another_group(shared, sshd):
    add = ["vm", "add", "new", sshd.address, "--generate-key"]
    alice = shared.member("alice", "operator", tags=["web"])
    for tags in [], ["--tag=db"], ["--tag=web", "--tag=db"]:
        alice.run(*add, *tags, code=77)
    alice.ok(*add, "--tag=web")


def test_an_approver_switches_tools_off_but_not_on(shared):
    bob = shared.member("bob", "approver")
    bob.ok("settings", "set", "sandbox_tools_enabled", "false")
    bob.run("settings", "set", "sandbox_tools_enabled", "true", code=77)
    bob.run("settings", "unset", "sandbox_tools_enabled", code=77)
    assert shared.json("status")["tools_enabled"] is False


def test_an_agent_account_is_an_agent_on_every_route(lab, shared, two_vms, sshd):
    bot, alice = shared.member("bot", "agent", "admin"), shared.member("alice", "operator")
    alice.exec("web1", "true", code=0)
    assert bot.exec("web1", "true", code=0)["trigger"] == "chat"
    assert {run["user"] for run in bot.objects("runs", "list")} == {"bot"}
    request = alice.hold("web1", f"touch {sshd.dir}/m")
    assert bot.run("approvals", "approve", request, "--yes").code != 0
    bot.run("vm", "edit", "web1", "--strict", "off", code=77)
    bot.ok("runs", "cancel", bot.submit("web1", lab.latch().command))


def test_a_chat_gives_up_the_rights_of_its_person(shared, two_vms, sshd):
    request = shared.member("alice", "operator").hold("web1", f"touch {sshd.dir}/m")
    chat = shared.member("ada", "admin").connect()
    chat.ok("chat.open", chat="c1", read_only=True, scope="web1")
    assert chat.call("chat.open", chat="c2").failure
    assert chat.call("approvals.approve", id=request).reason == "permission_denied"
    for vm, command, reason in ("web1", "rm x", "read_only"), ("db1", "id", "permission_denied"):
        assert chat.call("exec", targets=vm, command=command).results[0]["reason"] == reason


def test_the_last_admin_stays(lab):
    owner = lab.accounts.add("gatekeeper")
    shared = lab.service(shared=True, user=owner)
    for cli in shared, shared.as_user(lab.user):
        assert cli.run("role", "revoke", cli.user, "admin").code != 0
        cli.run("role", "grant", cli.user, "agent")
        assert "sandbox.admin" in cli.json("status")["permissions"]


def test_grants_are_checked_audited_and_kept(shared):
    shared.member("alice", "operator", tags=["web"])
    assert "operator" in shared.run("role", "grant", "alice", "opertor", code=2).err
    mistyped = shared.run("role", "grant", "alcie", "operator")
    assert "alcie" in mistyped.err
    shared.restart()
    [grant] = [each for each in shared.objects("role", "list") if each["subject"] == "alice"]
    assert (grant["role"], grant["tags"]) == ("operator", ["web"])
    shared.ok("role", "revoke", "alice", "operator")
    assert [entry["action"] for entry in shared.objects("audit", "list")
            if entry["target"] == "alice"] == ["role.revoke", "role.grant"]
