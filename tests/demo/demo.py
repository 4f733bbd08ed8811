"""`make demo`: an incident on throwaway VMs, in the console or else as commands."""

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from support import Lab, Server, Service, Unavailable, program  # noqa: E402
from support.processes import wait_until  # noqa: E402

FIX = "sed -i s/dbl/db1/ shop.conf && ./reload"
WAITING_FOR_A_PERSON = 75
ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

SETTINGS = "[shop]\nworkers = 4\ndatabase = {}\n"
RELOAD = '#!/bin/sh\nkill -HUP "$(cat shop.pid)"\n'

# For the console's hint line: what shows that a step was taken, the news, and what to type.
STEPS = [
    ("cd", "The shop is failing.", "@web cd shop"),
    ("shop.log", "Which VM fails?", "@web tail -f shop.log"),
    ("shop.conf", "What differs on web2?", "@web cat shop.conf"),
    ("sed -i", "A typo.", f"@web2 {FIX}"),
    ("shop.log", "Did it help?", "@web tail -f shop.log"),
]


def start_vm(lab: Lab, name: str) -> Server:
    """Root's demo logs in to an unprivileged account, where the machine lets it make one."""
    try:
        user = lab.accounts.add(f"diag-{name}")
    except Unavailable:
        user = None
    server = lab.sshd(user=user)
    (server.home / "shop").mkdir()
    server.user.own(server.home / "shop")
    return server


def start_program(lab: Lab, server: Server, role: str, sockets: Path) -> None:
    script = server.user.write("shop/shop.py", Path(__file__).with_name("shop.py").read_text())
    process = subprocess.Popen([sys.executable, "-IS", script, role, sockets], cwd=script.parent,
                               stdin=subprocess.PIPE, start_new_session=True, env={},
                               **server.user.popen_options())
    lab.defer(process.communicate)
    lab.defer(process.kill)


def start_incident(lab: Lab, service: Service) -> Server:
    """Returns the VM on which the shop fails."""
    sockets = lab.directory("sockets", 0o1777)
    db1 = start_vm(lab, "db1")
    start_program(lab, db1, "database", sockets)
    service.add_vm("db1", db1, "--tag", "db")
    wait_until((sockets / "db1").exists, "the database")
    for name, database in ("web1", "db1"), ("web2", "dbl"):
        server = start_vm(lab, name)
        server.user.write("shop/shop.conf", SETTINGS.format(database), 0o644)
        server.user.write("shop/reload", RELOAD, 0o755)
        start_program(lab, server, "shop", sockets)
        service.add_vm(name, server, "--tag", "web")
        wait_until(lambda: "GET" in last_logged(server), "the shop")
    return server


def last_logged(server: Server) -> str:
    log = server.home / "shop/shop.log"
    return "".join(log.read_text().splitlines()[-1:]) if log.exists() else ""


def open_console(service: Service) -> int:
    """With the person's own terminal settings and theme, but the demo's service."""
    steps = "\n".join(line for step in STEPS for line in step)
    env = {**os.environ, "SANDBOXVM_HOME": str(service.home), "SANDBOXVM_DEMO": steps}
    env.pop("SANDBOXVM_SOCKET", None)
    console = subprocess.Popen([program()], env=env)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        return console.wait()
    finally:
        console.terminate()


def show(service: Service, story: str, *arguments: str, code: int = 0) -> None:
    print(f"\n# {story}\n$ sandboxvm {shlex.join(arguments)}")
    process = service.spawn(*arguments, stderr=subprocess.STDOUT)
    print(service.finish(process, code=code).out, end="", flush=True)


def tell_story(service: Service, web2: Server) -> int:
    in_shop = "exec", "--cwd", "shop"
    show(service, "The shop is failing. A command that only reads just runs.",
         *in_shop, "@web", "--", "tail -n 1 shop.log")
    show(service, "What differs on web2? It has a letter in place of the digit.",
         *in_shop, "@web", "--", "grep database shop.conf")
    show(service, "The fix changes the VM, so it is held.",
         *in_shop, "--why", "web2 has a typo", "web2", "--", FIX, code=WAITING_FOR_A_PERSON)
    request = service.json("approvals", "list")["id"]
    show(service, "A preview shows what it would do, and changes nothing.",
         "approvals", "preview", request)
    assert "dbl" in (web2.home / "shop/shop.conf").read_text(), "the held command ran"
    show(service, "Alone, you approve it yourself. On a shared service it takes someone else.",
         "approvals", "approve", request, "--yes")
    wait_until(lambda: "200" in last_logged(web2), "the shop to recover")
    show(service, "It works again.", *in_shop, "web2", "--", "tail -n 3 shop.log")
    show(service, "The history has all of it.", "runs", "list")
    show(service, "Nobody has altered the record.", "audit", "verify")
    print("\nIn a terminal, `make demo` opens the console instead.")
    return 0


def ignore_signals() -> None:
    """A terminal that hangs up says so more than once, which must not cut the clean-up short."""
    for number in ENDING_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def leave(number: int, _frame: object) -> None:
    ignore_signals()
    sys.exit(128 + number)


def main() -> int:
    for number in ENDING_SIGNALS:
        signal.signal(number, leave)
    with Lab() as lab:
        print("Starting three throwaway SSH servers on loopback.", flush=True)
        service = lab.service()
        web2 = start_incident(lab, service)
        if sys.stdin.isatty() and sys.stdout.isatty() and os.environ.get("TERM", "dumb") != "dumb":
            code = open_console(service)
        else:
            code = tell_story(service, web2)
        ignore_signals()
    print("The demo's servers and store are gone.")
    return code


if __name__ == "__main__":
    sys.exit(main())
