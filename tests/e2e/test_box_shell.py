"""Interactive shells in real sandboxes, from a real terminal."""

import re
import shlex

import pytest

from boxes import inside, make_box, make_gated_box, state
from support import program, wait_until

PROMPT = re.compile(r"# *$", re.MULTILINE)


def enter(terminal, line, expected):
    terminal.type(f"{line}\r")
    return terminal.wait_for(expected)


def open_shell(cli, box="b1", **options):
    terminal = cli.terminal("box", "shell", box, **options)
    terminal.wait_for(PROMPT)
    return terminal


def last_shell(cli):
    return cli.json("runs", "show", next(
        run["id"] for run in cli.objects("runs", "list") if run["kind"] == "shell"))


@pytest.mark.parametrize("programs", [[], ["bash"]], ids=["sh", "bash"])
def test_a_shell_is_a_terminal_and_is_recorded(lab, service, programs):
    make_box(lab, service, programs)
    service.ok("box", "suspend", "b1")
    terminal = open_shell(service, size=(100, 30))
    enter(terminal, "stty size; echo $TERM", "30 100\ntmux-256color")
    terminal.resize(90, 20)
    wait_until(lambda: "20 90" in enter(terminal, "stty size", PROMPT), "the new size")
    # One process for both, or Ctrl-C could arrive while the shell is starting the second.
    enter(terminal, "(echo sleep$((1+1)); exec sleep 600)", "sleep2")
    terminal.press("C-c", "C-p", "C-q", "C-u")
    enter(terminal, "echo é$((2+2))", "é4")
    enter(terminal, "yes flood$((3+3))", "flood6")
    terminal.press("C-c")
    enter(terminal, "echo calm$((4+4))", "calm8")
    terminal.type("exit 3\r")
    assert terminal.wait_exit() == 3
    run = last_shell(service)
    assert (run["vm"], run["exit_code"], run["input_sha256"]) == ("box:b1", 3, None)
    assert "stty size; echo $TERM" in run["stdout"] and "é4" in run["stdout"]
    line = service.run("shell", "box:b1", "--cwd", "/tmp", "--", "echo in $PWD; exit 4", code=4)
    assert "in /tmp" in line.out


def test_secrets_are_masked_and_the_terminal_is_given_back(lab, service):
    make_box(lab, service)
    secret = "ghp_" + "a1B2" * 9
    command = shlex.join([str(program()), "box", "shell", "b1"])
    terminal = lab.terminal(["sh", "-c", f'was=$(stty -g); {command}; '
                             '[ "$was" = "$(stty -g)" ] && echo restored; sleep 600'],
                            env=service.env)
    terminal.wait_for(PROMPT)
    enter(terminal, f"echo {secret} $((1+1))", f"{secret} 2")
    enter(terminal, "echo ready$((1+1)); read -s line; echo ${#line} typed", "ready2")
    enter(terminal, "~~unseen", "7 typed")
    enter(terminal, "sleep 601 & echo $((2+2))th", "4th")
    terminal.type("~.")
    assert "Hung up" in terminal.wait_for("restored")
    run = last_shell(service)
    assert (run["reason"], run["may_be_running"]) == ("cancelled", False)
    assert secret not in run["stdout"] and "[masked] 2" in run["stdout"]
    assert "sleep 601" not in inside(service, "ps")


def test_shells_have_their_own_limit_and_keep_the_sandbox_awake(lab, service):
    make_box(lab, service)
    service.ok("settings", "set", "sandbox_max_sessions", "1")
    service.ok("settings", "set", "max_box_shells", "1")
    service.ok("box", "create", "used", "--group=lab", "--image=base", "--idle=1s")
    terminal = open_shell(service, "used")
    service.ok("box", "create", "unused", "--group=lab", "--image=base", "--idle=1s")
    wait_until(lambda: state(service, "unused") == "suspended", "the idle one to be suspended")
    assert state(service, "used") == "running"
    refused = service.connect().call("box.shell", name="b1").results[0]
    assert refused["reason"] == "busy" and "max_box_shells" in refused["message"]
    service.ok("settings", "set", "sandbox_tools_enabled", "false")
    assert terminal.wait_exit() == 77
    assert "needs a terminal" in service.run("box", "shell", "b1", code=125).err


def test_who_gets_a_shell(lab, shared):
    make_box(lab, shared)
    make_gated_box(lab, shared)
    alice, bot = shared.member("alice", "operator"), shared.member("bot", "agent")
    carol = shared.member("carol", "approver")
    assert alice.connect().call("box.shell", name="b1").results[0]["reason"] == "permission_denied"
    for name in "alice", "bot":
        shared.ok("group", "grant", "lab", name)
    chat = alice.connect()
    chat.ok("chat.open", chat="c1", read_only=True)
    for connection in bot.connect(), chat:
        refusal = connection.call("box.shell", name="b1").results[0]
        assert refusal["reason"] == "permission_denied" and "agent" in refusal["message"]

    shared.ok("vm", "edit", "host1", "--strict", "off")
    terminal = alice.terminal("box", "shell", "b2")
    terminal.wait_for("Held for approval")
    terminal.press("C-c")
    assert terminal.wait_exit() == 130 and not carol.objects("approvals", "list")

    terminal = alice.terminal("box", "shell", "b2", "--why=INC-7")
    request = wait_until(lambda: carol.objects("approvals", "list"))[0]
    assert (request["kind"], request["justification"]) == ("shell", "INC-7")
    carol.ok("approvals", "approve", request["id"], "--yes")
    terminal.wait_for(PROMPT)
    enter(terminal, "touch /host/a && rm /host/a && echo $((1+1))nd", "2nd")
    assert last_shell(carol)["approved_by"] == ["carol"]
    # Only commands are never cut, and each Enter lets one of these lines pass for one.
    terminal.type('yes "$ $(seq -s " " 500)"\r' + "\r" * 2500)
    assert terminal.wait_exit() == 125 and "record is full" in last_shell(carol)["message"]

    terminal = open_shell(alice)
    shared.ok("group", "revoke", "lab", "alice")
    assert terminal.wait_exit() == 77
    assert shared.wait_run(last_shell(carol)["id"])["reason"] == "permission_denied"


def test_a_held_shell_needs_its_terminal(lab, service):
    make_box(lab, service)
    make_gated_box(lab, service)
    service.ok("settings", "set", "approval_ttl_seconds", "1")
    assert service.terminal("box", "shell", "b2").wait_exit() == 77
    request = service.objects("approvals", "list", "--all")[0]["id"]
    assert "can't be retried" in service.run("approvals", "retry", request).err
    told = service.run("runs", "follow", last_shell(service)["id"], code=77).err
    assert "expired" in told and "approvals retry" not in told
    service.ok("settings", "unset", "approval_ttl_seconds")

    service.terminal("box", "shell", "b2")
    request = wait_until(lambda: service.objects("approvals", "list"))[0]["id"]
    service.kill()
    service.start()
    assert "nobody was left" in service.approve(request)[0]["message"]
