"""Reads that go on: their time, their cap, their lines, and what ends them."""

import os
import select
import signal

from console_driver import enter, open_console, step, to_prompt, unwrapped
from support import wait_until
from tunnels import Echo, break_glass

HOUR = 3600


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def read_until(process, wanted):
    """Reads a running client's standard output until it holds all that is wanted."""
    seen = bytearray()

    def has_all():
        while select.select([process.stdout], [], [], 0.05)[0]:
            data = os.read(process.stdout.fileno(), 1 << 20)
            assert data, f"it ended after {bytes(seen[-500:])}"
            seen.extend(data)
            if all(text.encode() in seen for text in wanted):
                return True
        return False

    wait_until(has_all, lambda: f"{wanted} after {bytes(seen[-500:])}")
    return seen.decode()


def running(service):
    return service.objects("runs", "list", "--status=running")


def test_a_follow_needs_no_approval_and_no_session(lab, service, web1):
    log = web1.dir / "log"
    log.write_text("old match\nnoise\n")
    service.ok("settings", "set", "sandbox_max_sessions", 1)
    follow = service.spawn("exec", "web1", "--", f"tail -f {log} | grep match | cut -c1-60")
    read_until(follow, ["old match\n"])
    append(log, "new match password=hunter2hunter2\n")
    read_until(follow, ["new match password=hunter2hunter2\n"])
    [run] = running(service)
    assert (run["follow"], run["timeout_seconds"], run["approval"]) == (True, HOUR, None)
    assert service.exec("web1", "uptime", code=0)["follow"] is False
    wait_until(lambda: "new match password=[masked]\n" in
               service.json("runs", "show", run["id"])["stdout"], "an onlooker to see the line")

    follow.send_signal(signal.SIGINT)
    assert service.finish(follow, code=130).err == ""
    run = service.wait_run(run["id"])
    assert (run["status"], run["reason"]) == ("failed", "cancelled")
    assert run["stdout"] == "old match\nnew match password=[masked]\n"

    assert service.exec("web1", "uptime", "--follow", code=0)["timeout_seconds"] == HOUR
    limited = service.exec("web1", "uptime", "--follow", "--timeout=20m", code=0)
    assert limited["timeout_seconds"] == 1200
    assert service.exec("web1", "uptime", "--timeout=10m", code=0)["follow"] is False
    for command, flag in [("uptime", "--timeout=601"), ("python3 -c 1", "--timeout=2m"),
                          ("python3 -c 1", "--follow"), (f"tail -f {log} >{log}.2", "--follow")]:
        service.exec("web1", command, flag, code=75)
    assert service.exec("web1", "uptime", "--follow", "--pause=1", code=125)["reason"] == "invalid"

    agent = service.connect()
    agent.ok("chat.open")
    [run] = agent.call("exec", targets="web1", command="tail -f /no/such/file").results
    assert (run["follow"], run["timeout_seconds"]) == (False, 60)
    for params, reason in [({"follow": True}, "needs_approval"), ({"timeout": 600}, None),
                           ({"timeout": 601}, "needs_approval")]:
        [run] = agent.call("exec", targets="web1", command="uptime", **params).results
        assert run["reason"] == reason


def test_a_follow_can_be_picked_up_past_its_stored_start(service, web1):
    log = web1.dir / "log"
    flood = "".join(f"line {n} of a long log\n" for n in range(40000))
    log.write_text(flood)
    run = service.submit("web1", f"tail -n +1 -f {log}")
    early = service.spawn("runs", "follow", run)
    read_until(early, ["line 39999 "])

    late = service.spawn("runs", "follow", run)
    seen = read_until(late, ["line 39999 "])
    assert seen.startswith("line 0 ") and seen.count(" bytes cut ...]\n") == 1

    # An onlooker that reads nothing holds up neither the run nor the others.
    append(log, flood * 8 + "last password=hunter2hunter2\n")
    read_until(late, ["last password=[masked]\n"])
    assert "hunter2" not in read_until(early, ["last password=[masked]\n"])
    service.ok("runs", "cancel", run)
    assert service.finish(late, code=1).out == ""

    follow = service.spawn("exec", "--json", "--follow", "web1", "--", f"tail -n1 -f {log}")
    wait_until(lambda: [run for run in running(service)
                        if service.json("runs", "show", run["id"])["stdout"]], "its line")
    follow.send_signal(signal.SIGINT)
    run = service.finish(follow, code=130).json
    assert (run["reason"], run["stdout"]) == ("cancelled", "last password=[masked]\n")


def test_long_reads_keep_nobody_waiting(lab, shared, sshd):
    shared.add_vm("web1", sshd)
    ann, bob, cat = (shared.member(name, "operator") for name in ("ann", "bob", "cat"))
    runs = [person.submit("web1", lab.latch().command, timeout=600)
            for person in (ann, ann, ann, bob, cat)]
    assert [shared.json("runs", "show", run)["status"] for run in runs] == [
        "running", "running", "queued", "running", "queued"]
    for person in ann, bob, cat:
        person.exec("web1", "uptime", code=0)


def test_a_follow_under_sudo_or_with_approval_takes_no_session(lab, service, accounts):
    server = lab.sshd(user=accounts.add("diag", sudo="nopasswd"))
    service.add_vm("web1", server, "--sudo=on")
    service.ok("settings", "set", "sandbox_max_sessions", 1)
    log = lab.directory(mode=0o700) / "log"
    log.write_text("for root\n")
    line = f"sudo tail -f {log} | grep root"
    proven = service.spawn("exec", "web1", "--", line)
    approved = service.spawn("exec", "web1", "--follow", "--wait", "--", f"{line} >copy")
    [request] = wait_until(lambda: service.objects("approvals", "list"), "the request")
    assert request["timeout_seconds"] == HOUR
    service.ok("approvals", "approve", request["id"], "--yes")
    read_until(proven, ["for root\n"])
    wait_until(lambda: [run["follow"] for run in running(service)] == [True, True], "both")
    service.exec("web1", "uptime", code=0)
    runs = running(service)
    for follow in proven, approved:
        follow.send_signal(signal.SIGINT)
        service.finish(follow, code=130)
    assert [service.wait_run(run["id"])["may_be_running"] for run in runs] == [False, False]


def test_a_fleet_follows_whole_or_not_at_all(lab, service, sshd):
    for name in "web1", "web2":
        (sshd.dir / name).mkdir()
        (sshd.dir / name / "log").write_text(f"from {name}\n")
        service.add_vm(name, sshd, "--tag=web")
    tail = f"tail -f {sshd.dir}/web1/log"

    service.ok("settings", "set", "max_follows", 1)
    refused = service.objects("exec", "@web", "--", tail, code=None)
    assert [(run["reason"], run["never_started"]) for run in refused] == [("busy", True)] * 2
    assert "max_follows" in refused[0]["message"]
    service.ok("settings", "set", "max_follows", 2)

    count = 60000
    flood = f"seq -f 'line %g of a flood' {count}; printf 'no break'; {tail} >/dev/null"
    follow = service.spawn("exec", "@web", "--", flood)
    seen = read_until(follow, [f"{name}: line {count} of a flood\n" for name in ("web1", "web2")])
    assert service.exec("web1", tail, code=None)["reason"] == "busy"
    runs = running(service)
    follow.send_signal(signal.SIGINT)
    rest = service.finish(follow, code=130)
    assert "2 cancelled" in rest.err and "---" not in rest.out
    lines = (seen + rest.out).splitlines()
    for run in runs:
        own = [line for line in lines if line.startswith(run["vm"])]
        assert own[:count] == [f"{run['vm']}: line {n + 1} of a flood" for n in range(count)]
        assert own[count:] in ([], [f"{run['vm']}: no break"])
        stored = service.wait_run(run["id"])
        assert stored["stdout_truncated"] and f"line {count} of a flood\n" in stored["stdout"]

    ended = service.run("exec", "@web", "--", "tail -f /no/such/file", code=1)
    assert "--- web1: failed (exit 1)" in ended.out and "--- web2: failed (exit 1)" in ended.out
    assert ended.err.count("web2: tail: cannot open") == 1 and "looks like" not in ended.err

    *lines, run = service.objects("exec", "--lines", "web1", "--", "printf 'a\\nb'")
    assert lines == [{"run": run["id"], "vm": "web1", "stream": "stdout", "line": text}
                     for text in "ab"]
    assert run["stdout"] == "a\nb"

    console = open_console(service)
    to_prompt(console)
    enter(console, f"@web {tail}", "following 2 of 2 VMs")
    append(sshd.dir / "web1" / "log", "later\n")
    console.wait_for(lambda screen: "web1: later" in screen and "web2: later" in screen)
    screen = unwrapped(step(console, "C-c", "2 of 2 done"))
    assert "2 cancelled" in screen and "distinct" not in screen and "(2 VMs)" not in screen


def test_a_follow_ends_with_its_access_and_not_with_its_client(lab, service, sshd):
    def follow(name):
        log = sshd.dir / name
        log.write_text("begun\n")
        client = service.spawn("exec", name, "--", f"tail -f {log}")
        read_until(client, ["begun"])
        return client, service.objects("runs", "list", "--vm", name)[0]["id"]

    proxy, closed, revoked = lab.proxy(sshd), lab.sshd(), lab.sshd()
    closed.stop()
    service.add_vm("down", proxy)
    for name in "left", "limited":
        service.add_vm(name, sshd)

    # These two begin on the connection that a command has left, so they need no login.
    service.exec("down", "true", code=0)
    proxy.server, accepted = closed, proxy.accepted
    down, down_run = follow("down")
    service.add_vm("gone", revoked)
    service.exec("gone", "true", code=0)
    revoked.authorized_keys.write_text("")
    gone, gone_run = follow("gone")

    left, left_run = follow("left")
    left.kill()
    limited, limited_run = follow("limited")
    service.ok("vm", "edit", "limited", "--policy=catalog")
    assert service.wait_run(limited_run)["reason"] == "catalog_only"
    assert "a fresh login was refused" in service.finish(gone, code=255).err
    assert service.wait_run(gone_run)["reason"] == "auth_failed"

    wait_until(lambda: proxy.accepted > accepted, "a fresh login to be tried")
    append(sshd.dir / "down", "still here\n")
    read_until(down, ["still here"])
    append(sshd.dir / "left", "unwatched\n")
    read_until(service.spawn("runs", "follow", left_run), ["begun\nunwatched\n"])
    service.ok("settings", "set", "sandbox_tools_enabled", "false")
    assert {service.wait_run(run)["reason"] for run in (down_run, left_run)} == {"tools_disabled"}


def test_a_refused_login_ends_a_shell_and_a_tunnel(lab, service, web1):
    tunnel, _ = break_glass(service, "web1", Echo(lab).endpoint)
    shell = service.terminal("shell", "web1")
    shell.type("echo $((6 * 7))open\r")
    shell.wait_for("42open")
    runs = running(service)
    web1.authorized_keys.write_text("")
    assert {run["kind"]: service.wait_run(run["id"])["reason"] for run in runs} == {
        "shell": "auth_failed", "forward": "auth_failed"}
    service.finish(tunnel, code=255)
