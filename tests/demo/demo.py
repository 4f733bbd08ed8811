"""`make demo`: the console on throwaway VMs, or without a terminal the same story as commands."""

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from support import Lab, Server, Service, Unavailable, program  # noqa: E402

VMS = {"web1": "web", "web2": "web", "db1": "db"}
DESTRUCTIVE = "rm ~/old.log"
WAITING_FOR_A_PERSON = 75
ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

OLD_LOG = """\
03:02:11 worker 4 started
03:02:47 upstream db1:5432 timed out after 5000 ms
03:02:52 upstream db1:5432 is back
"""


def start_vm(lab: Lab, name: str) -> Server:
    """Root's demo logs in to an unprivileged account, where the machine lets it make one."""
    try:
        user = lab.accounts.add(f"diag-{name}")
    except Unavailable:
        user = None
    server = lab.sshd(user=user)
    server.user.write("old.log", OLD_LOG, 0o644)
    return server


def open_console(service: Service) -> int:
    """With the person's own terminal settings and theme, but the demo's service."""
    env = {**os.environ, "SANDBOXVM_HOME": str(service.home), "SANDBOXVM_DEMO": DESTRUCTIVE}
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


def tell_story(service: Service, web1: Server) -> int:
    show(service, "Three VMs are registered, and none is trusted yet.", "vm", "list")
    show(service, "Test shows the host's key before any credential is sent.",
         "vm", "test", "web1", code=WAITING_FOR_A_PERSON)
    show(service, "Confirming the fingerprint pins it.",
         "vm", "test", "web1", "--fingerprint", web1.fingerprint)
    show(service, "A read-only command just runs.", "exec", "web1", "--", "uptime")
    show(service, "A destructive one is held.", "exec", "--why", "the disk is full", "web1", "--",
         DESTRUCTIVE, code=WAITING_FOR_A_PERSON)
    old_log = web1.home / "old.log"
    assert old_log.exists(), "the held command ran"
    request = service.json("approvals", "list")["id"]
    show(service, "Alone, you approve it yourself. On a shared service it takes someone else.",
         "approvals", "approve", request, "--yes")
    service.wait_run(service.json("approvals", "show", request)["runs"][0])
    assert not old_log.exists(), "the approved command did not run"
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
        servers = {name: start_vm(lab, name) for name in VMS}
        for name, server in servers.items():
            service.add_vm(name, server, "--tag", VMS[name], pin=False)
        if sys.stdin.isatty() and sys.stdout.isatty() and os.environ.get("TERM", "dumb") != "dumb":
            code = open_console(service)
        else:
            code = tell_story(service, servers["web1"])
        ignore_signals()
    print("The demo's servers and store are gone.")
    return code


if __name__ == "__main__":
    sys.exit(main())
