"""Plays a short story in real terminals and puts its screens into the files named as arguments.

A screen replaces the fenced block that follows the line `<!-- capture: NAME -->`.
"""

import re
import sys
from pathlib import Path

from console_driver import enter, leave, open_console, run, step, to_prompt
from support import Lab, Server

LOGS = {
    "healthy": "03:02:11 worker 4 started\n03:02:52 upstream db1:5432 answered in 3 ms\n",
    "ailing": "03:02:11 worker 4 started\n03:02:47 upstream db1:5432 timed out after 5000 ms\n",
}


def start_vm(lab: Lab, account: str, log: str) -> Server:
    server = lab.sshd(user=lab.accounts.add(account))
    server.user.write("app.log", LOGS[log])
    server.user.write("app.lock", "")
    return server


def play(lab: Lab) -> dict[str, str]:
    screens = {}
    service = lab.service(shared=True)
    healthy, ailing = start_vm(lab, "diag", "healthy"), start_vm(lab, "ops", "ailing")
    alice, bob = service.member("alice", "admin"), service.member("bob", "approver")
    alice.add_vm("web1", healthy, "--tag", "web")
    alice.add_vm("web2", healthy, "--tag", "web")
    alice.add_vm("web3", ailing, "--tag", "web", pin=False)

    console = open_console(alice)
    console.press("G")
    screens["host-key"] = step(console, "t", "Type yes")
    enter(console, "yes", "host key is pinned")
    to_prompt(console)
    enter(console, "@web tail -n 1 app.log", "3 of 3 done")
    screens["fleet"] = console.wait_for(lambda now: "running" not in now and "sessions 0" in now)
    leave(console, "Recall")
    step(console, "x", "Commands run on")
    step(console, "Enter", "Recall")
    run(console, "grep upstream app.log", 7)
    console.type("rm app.lock && touch app.restart\x18stale lock after the outage\r")
    console.wait_for("held for approval")
    console.type("ls -l app.lock")
    screens["first-screen"] = console.wait_for(re.compile("read-only: `ls`.*held ", re.S))

    deciding = open_console(bob, "waiting for you")
    step(deciding, "Enter", "ran before")
    screens["request"] = step(deciding, "a", "[y/N]")
    step(deciding, "y", "succeeded in")
    deciding.press("4", "z")
    enter(deciding, "/user:alice since:1h app", "4 found")
    deciding.wait_for(re.compile("runs .* 6 "))
    screens["history"] = deciding.screen()
    return screens


def without_blank_runs(screen: str) -> str:
    return re.sub(r"\n{3,}", "\n\n", screen).rstrip("\n")


def main() -> None:
    with Lab() as lab:
        screens = play(lab)
    for path in map(Path, sys.argv[1:]):
        path.write_text(re.sub(
            r"(<!-- capture: (\S+) -->\n```\w*\n).*?^```$",
            lambda found: f"{found[1]}{without_blank_runs(screens[found[2]])}\n```",
            path.read_text(), flags=re.S | re.M))


if __name__ == "__main__":
    main()
