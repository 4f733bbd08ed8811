"""Access that is taken away ends, also for what is under way, and limits stay until named."""

import contextlib
import os

from boxes import make_gated_box
from console_driver import enter, open_console
from mcp_client import Agent
from support.podman import PodmanVM

HOUR = 3600


def occupy(lab, connection, target="web1"):
    """Starts a command that outlasts the test, and returns its run's id and its latch."""
    latch = lab.latch()
    call = connection.send("exec", targets=target, command=latch.command, timeout=HOUR)
    run = connection.wait(call, lambda so_far: so_far.events("run")).events("run")[0]["id"]
    latch.wait()
    return run, latch


def chat(cli, **params):
    connection = cli.connect()
    connection.ok("chat.open", **params)
    return connection


def test_access_that_is_taken_away_here_ends_what_is_under_way(lab, shared, sshd, accounts):
    shared.add_vm("web1", sshd, "--strict=off", "--tag=web")
    shared.ok("role", "grant", "%oncall", "operator")
    ann, bob = shared.member("ann", "operator"), shared.member("bob", groups=["oncall"])
    cat, bot = shared.member("cat", "operator", tags=["web"]), shared.member("bot", "agent")
    erin = shared.member("erin", groups=["oncall"])
    kept, kept_latch = occupy(lab, shared.connect())

    for cli, person, take_away in [
        (ann, None, lambda: shared.ok("role", "revoke", "ann", "operator")),
        (bob, None, lambda: accounts.leave(bob.user, "oncall")),
        (cat, None, lambda: shared.ok("vm", "edit", "web1", "--untag=web")),
        (bot, "erin", lambda: accounts.leave(erin.user, "oncall")),
    ]:
        connection = chat(cli, on_behalf_of=person) if person else cli.connect()
        running, latch = occupy(lab, connection)
        follow = connection.send("runs.follow", id=running if person else kept)
        events = connection.send("subscribe")
        connection.wait(events, lambda so_far: so_far.items)
        shared.ok("settings", "set", "sandbox_max_sessions", 1)
        call = connection.send("exec", targets="web1", command=f"touch {sshd.dir}/m")
        [queued] = connection.wait(call, lambda so_far: so_far.events("run")).events("run")

        take_away()
        latch.wait_abandoned()
        for run in running, queued["id"]:
            assert shared.wait_run(run)["reason"] == "permission_denied", cli.user
        assert connection.wait(follow).reason == "permission_denied"
        connection.wait(events, lambda so_far: {"event": "resync"} in so_far.items)
        shared.ok("settings", "unset", "sandbox_max_sessions")

    kept_latch.release()
    assert shared.wait_run(kept)["status"] == "succeeded"
    assert not (sshd.dir / "m").exists()


def test_a_stopped_chat_follows_no_other(lab, service, sshd):
    service.add_vm("web1", sshd, "--strict=off")
    run = occupy(lab, chat(service, chat="kept"))[0]
    stopped = chat(service, chat="rogue")
    follow = stopped.send("runs.follow", id=run)
    stopped.wait(follow, lambda so_far: so_far.events("run"))
    service.ok("chats", "stop", "rogue")
    assert stopped.wait(follow).reason == "permission_denied"
    assert stopped.call("runs.get", id=run).reason == "permission_denied"


@contextlib.contextmanager
def groups_unreadable():
    os.chmod("/etc/group", 0o600)
    try:
        yield
    finally:
        os.chmod("/etc/group", 0o644)


def test_an_outage_of_the_name_service_revokes_nothing(lab, sshd, accounts):
    shared = lab.service(shared=True, user=accounts.add("gatekeeper"))
    shared.add_vm("web1", sshd, "--strict=off", "--policy=reviewed")
    shared.ok("role", "grant", "%oncall", "operator")
    alice, bob = shared.member("alice", groups=["oncall"]), shared.member("bob", "operator")
    request = alice.hold("web1", f"touch {sshd.dir}/m")
    (run, latch), bobs_latch = occupy(lab, alice.connect()), occupy(lab, bob.connect())[1]
    with groups_unreadable():
        alice.exec("web1", "true", code=77)
        # This has every run reviewed, hers before his.
        shared.ok("role", "revoke", "bob", "operator")
        bobs_latch.wait_abandoned()
    latch.release()
    assert shared.wait_run(run)["status"] == "succeeded"
    assert shared.request(request)["state"] == "pending"


def test_an_agent_needs_a_person_with_a_role(shared, sshd):
    shared.add_vm("web1", sshd)
    bot, bob = shared.member("bot", "agent"), shared.member("bob", "approver")
    shared.member("erin", "auditor")
    agent = Agent.launch(bot, "--for", "erin")
    held = agent.exec(f"touch {sshd.dir}/m", error=True)
    shared.restart()
    assert shared.request(held["approval"])["state"] == "pending"

    shared.ok("role", "revoke", "erin", "auditor")
    assert shared.request(held["approval"])["state"] == "void"
    assert bob.run("approvals", "approve", held["approval"], "--yes").code != 0
    refusal = Agent.launch(bot, "--for", "erin").exec("uname", error=True)
    assert refusal["reason"] == "permission_denied" and "erin" in refusal["message"]
    for person in "erin", "nobody-at-all":
        connection = chat(bot, on_behalf_of=person)
        for method, params in ("vm.list", {}), ("workspace.exec", {"command": "ls"}):
            assert connection.call(method, **params).reason == "permission_denied"
    assert chat(bot, on_behalf_of="bob").call("vm.list").failure is None
    assert not (sshd.dir / "m").exists()


def test_a_sandboxs_waiting_jobs_are_asked_again_and_its_shells_end(lab, shared, accounts):
    vm = PodmanVM(lab)
    proxy = lab.proxy(vm.sshd)
    shared.add_vm("host1", proxy, "--strict=off")
    vm.add_group(shared)
    alice = shared.member("alice", "operator", groups=["lab"])
    shared.ok("group", "grant", "lab", "%lab")
    make_gated_box(lab, shared)

    proxy.freeze()
    admin = shared.connect()
    task = admin.send("box.suspend", name="b2")
    assert admin.call("status").reply["box_sessions_running"]
    waiting = shared.member("ada", "admin").submit("box:b2", "touch /host/m")
    shared.ok("vm", "edit", "host1", "--strict=on")
    proxy.thaw()
    admin.wait(task)
    ended = shared.wait_run(waiting)
    assert (ended["reason"], ended["exit_code"]) == ("vm_changed", None)

    alice.ok("box", "create", "hers", "--group=lab", "--image=base")
    connection = alice.connect()
    shell = connection.send("box.shell", name="hers", stream=True)
    run = connection.wait(shell, lambda so_far: so_far.output).events("run")[0]["id"]
    accounts.leave(alice.user, "lab")
    assert shared.wait_run(run)["reason"] == "permission_denied"


def test_a_limit_of_a_grant_is_lifted_only_by_name(service):
    def grant(*flags):
        granted = service.json("role", "grant", "daemon", "agent", *flags)
        return granted["tags"], granted["policy"], granted["read_only"]

    grant("--policy=catalog", "--read-only")
    limited = (["web"], "catalog", True)
    assert grant("--tag=web") == grant() == limited
    terminal = open_console(service, "No VMs yet", size=(100, 30))
    enter(terminal, ":roles", "a Grant")
    enter(terminal, "adaemon\t   ", "Granted.")
    assert grant() == limited
    assert grant("--policy=open") == (["web"], None, True)
    assert grant("--read-write") == (["web"], None, False)
    assert grant("--all-vms") == ([], None, False)
    service.run("role", "grant", "daemon", "agent", "--all-vms", "--tag=web", code=2)
