"""Questions and answers on a request that goes on waiting."""

import json

from console_driver import enter, open_console, step, to_prompt
from mcp_client import Agent
from support import wait_until
from tunnels import read_until

REFUSED = 77


def test_a_question_and_its_answer_leave_the_request_and_its_approvals(lab, sshd):
    script = lab.directory() / "page"
    script.write_text('#!/bin/sh\ncat >>"$0.log"\n')
    script.chmod(0o755)
    pages = script.with_name("page.log")
    pages.touch()
    shared = lab.service(shared=True, config=f'command_allowlist = ["{script}"];'
                                             f'notify_command = ["{script}"];')
    shared.add_vm("web1", sshd, "--approvers", 2)
    alice, eve = shared.member("alice", "operator"), shared.member("eve", "operator")
    bob, carol = shared.member("bob", "approver"), shared.member("carol", "approver")
    waiting = alice.spawn("exec", "--wait", "web1", "--", f"touch {sshd.dir}/a")
    read_until(waiting.stderr, "Ctrl-C withdraws")
    request = bob.objects("approvals", "list")[0]["id"]
    assert bob.request(request)["comments"] == []
    carol.ok("approvals", "approve", request, "--yes")

    bob.ok("approvals", "comment", request, "why \x1b[2J now?")
    read_until(waiting.stderr, "bob comments: why \\x1b[2J now?")
    alice.ok("approvals", "comment", request, "it needs password=hunter2-hunter2")
    eve.run("approvals", "comment", request, "me too", code=REFUSED)
    assert bob.json("approvals", "comment", request, " ", code=None)["reason"] == "invalid"
    assert bob.json("approvals", "comment", request, "x" * 9999, code=None)["reason"] == "too_large"
    shown = bob.request(request)
    assert (shown["state"], len(shown["decisions"])) == ("pending", 1)
    assert [sorted(comment) for comment in shown["comments"]] == [["text", "time", "user"]] * 2
    assert shown["comments"][1]["text"] == "it needs password=[masked]"
    assert "it needs password=[masked]" in bob.ok("approvals", "show", request).out
    wait_until(lambda: pages.read_text().count("\n") == 3, "three notifications")
    assert {page["comments"][-1]["user"]: page["to"]
            for page in map(json.loads, pages.read_text().splitlines())
            if page["event"] == "approval.comment"} == {"bob": ["alice"], "alice": ["bob"]}

    connection = carol.connect()
    failures = [connection.call("approvals.comment", id=request, text="?").failure
                for _ in range(21)]
    assert not any(failures[:20]) and failures[20]["reason"] == "too_large"

    run = bob.approve(request)[0]
    alice.finish(waiting, code=0)
    assert bob.json("approvals", "comment", request, "late", code=None)["reason"] == "not_pending"
    shared.ok("runs", "redact", run["id"], "--yes")
    assert {comment["text"] for comment in bob.request(request)["comments"]} == {"[redacted]"}
    shared.ok("audit", "verify")


def test_an_agent_and_its_person_s_console_hear_of_a_question_at_once(shared, sshd):
    shared.add_vm("web1", sshd)
    alice, bob = shared.member("alice", "operator"), shared.member("bob", "approver")
    bot = shared.member("bot", "agent")
    agent = Agent.launch(bot, "--for", "alice")
    terminal = open_console(alice)
    to_prompt(terminal)
    held = agent.exec(f"touch {sshd.dir}/a", error=True)
    terminal.wait_for("1 waiting")
    call = agent.start("vm_wait", run_id=held["id"])

    bob.ok("approvals", "comment", held["approval"], "which ticket?")
    told = agent.finish(call, error=True)
    assert told["comments"][0]["text"] == "which ticket?" and "approvals comment" in told["next"]
    bot.run("approvals", "comment", held["approval"], "trust me", code=REFUSED)
    screen = terminal.wait_for(f"bob comments on {held['approval']}: which ticket?")
    assert "Recall" in screen and "Ctrl-O opens it" in screen

    step(terminal, "C-o", "Comments")
    step(terminal, "m", "Ask or answer")
    assert '"alice at' not in enter(terminal, "INC-204", "alice at")
    assert bob.request(held["approval"])["comments"][1]["text"] == "INC-204"

    step(terminal, "M-2", "Review")
    step(terminal, "m", "alice wrote: INC-204")
    enter(terminal, "and INC-205", "[3 comments")
