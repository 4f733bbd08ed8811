"""Nobody's long commands keep another's short one waiting.

Each long command here outlasts its test, so a short one that ends did not wait for it.
"""

from boxes import make_box
from support import wait_until

HOUR = 3600


def load(cli):
    status = cli.json("status")
    return status["sessions_running"], status["queued"]


def chat(cli, **params):
    connection = cli.connect()
    connection.ok("chat.open", **params)
    return connection


def start(connection, targets, command, **params):
    call = connection.send("exec", targets=targets, command=command, timeout=HOUR, **params)
    connection.wait(call, lambda so_far: so_far.events("run"))


def runs_at_once(connection, target="web0", **params):
    answer = connection.call("exec", targets=target, command="uname", **params)
    return (answer.events("run")[0]["status"], answer.results[0]["status"]) == (
        "running", "succeeded")


def test_no_one_caller_keeps_anothers_short_command_waiting(lab, shared, sshd):
    alice, bob = shared.member("alice", "admin"), shared.member("bob", "operator")
    bot = shared.member("bot", "agent")
    proxy = lab.proxy(sshd)
    shared.add_vm("web0", sshd, "--strict=off")
    for number in range(4):
        shared.add_vm(f"far{number}", proxy, "--strict=off", "--tag=far")

    def clear():
        for value in "false", "true":
            shared.ok("settings", "set", "sandbox_tools_enabled", value)
            wait_until(lambda: load(shared) == (0, 0))

    # A fleet that never ends. Her own break-glass starts even once the last session is gone.
    start(alice.connect(), "@far", lab.latch().command)
    assert load(shared) == (3, 1)
    assert runs_at_once(bob.connect())
    bob.ok("vm", "test", "web0")
    start(bob.connect(), "web0", lab.latch().command)
    assert load(shared) == (4, 1)
    assert runs_at_once(alice.connect(), break_glass=True, why="outage")
    clear()

    # A chat leaves room for its person, for the account's other chats, and for everyone else.
    start(chat(bot, on_behalf_of="alice"), "@far", lab.latch().command)
    for other in alice.connect(), chat(bot, on_behalf_of="bob"):
        assert runs_at_once(other)
    start(alice.connect(), "@far", lab.latch().command)
    assert load(shared) == (3, 5)
    assert runs_at_once(bob.connect())
    clear()

    # Output that nobody reads.
    for _ in range(4):
        alice.connect().send("exec", targets="web0", command="yes", stream=True, timeout=HOUR)
    wait_until(lambda: sum(load(shared)) == 4)
    assert runs_at_once(bob.connect())
    clear()

    proxy.freeze()
    start(alice.connect(), "@far", "uname")
    assert runs_at_once(bob.connect())
    proxy.thaw()


def test_an_owner_and_their_agent_do_not_block_each_other(lab, service, sshd):
    service.add_vm("web0", sshd, "--strict=off")
    latches = [lab.latch() for _ in range(4)]
    for latch in latches:
        start(service.connect(), "web0", latch.command)
    assert load(service) == (4, 0)
    # One that connects only now waits, since the limit holds for the whole service.
    agent = chat(service)
    start(agent, "web0", "uname")
    assert load(service) == (4, 1)
    for latch in latches:
        latch.release()
    wait_until(lambda: load(service) == (0, 0))

    latches = [lab.latch() for _ in range(4)]
    for latch in latches:
        start(service.connect(), "web0", latch.command)
    assert load(service) == (3, 1)
    assert runs_at_once(agent)
    for latch in latches:
        latch.release()
    wait_until(lambda: load(service) == (0, 0))

    for _ in range(4):
        start(agent, "web0", lab.latch().command)
    assert load(service) == (3, 1)
    for other in service.connect(), chat(service):
        assert runs_at_once(other)


def test_sandboxes_have_sessions_of_their_own(lab, service):
    make_box(lab, service)
    service.ok("vm", "edit", "host1", "--strict=off")
    service.ok("settings", "set", "max_box_sessions", 4)
    for _ in range(5):
        start(service.connect(), "box:b1", f"sleep {HOUR}")
    status = service.json("status")
    assert (status["sessions_running"], status["box_sessions_running"]) == (0, 4)
    assert status["queued"]
    assert runs_at_once(service.connect(), "host1")


def test_an_agent_does_not_use_up_the_requests_of_others(shared, sshd):
    shared.add_vm("web0", sshd)
    shared.ok("settings", "set", "max_pending_requests_per_user", 1)
    alice, bot = shared.member("alice", "operator"), shared.member("bot", "agent")
    shared.member("bob", "operator")
    for caller in (chat(alice), alice.connect(), chat(bot, on_behalf_of="alice"),
                   chat(bot, on_behalf_of="bob")):
        first, second = (caller.call("exec", targets="web0", command=f"touch {sshd.dir}/{name}")
                         for name in "ab")
        assert (first.results[0]["reason"], second.reason) == ("needs_approval", "busy")
