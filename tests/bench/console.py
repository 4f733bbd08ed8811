"""The console's budgets, beside tig, each on a bare pseudo-terminal of 120x40."""

import fcntl
import os
import pty
import select
import statistics
import struct
import subprocess
import termios
import time
from pathlib import Path

from support import Lab, Service, program

ROWS = 2000
STARTS = 21
MOVES = 60
IDLE_SECONDS = 10
FLOOD_BYTES = 100_000_000
DOWN = b"j"


class Session:
    """A program on a terminal whose output is only counted and searched."""

    def __init__(self, argv: list[object], env: dict[str, str], cwd: Path,
                 size: tuple[int, int] = (120, 40)) -> None:
        self.master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", size[1], size[0], 0, 0))
        self.began = time.perf_counter()
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *map(str, argv)], stdin=slave, stdout=slave, stderr=slave, cwd=cwd,
            env={**env, "TERM": "tmux-256color", "LANG": "C.UTF-8"})
        os.close(slave)

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self.master)

    def read_until(self, text: bytes) -> bytes:
        seen = b""
        while text not in seen:
            if not select.select([self.master], [], [], 60)[0]:
                raise TimeoutError(f"no {text!r} in {seen[-2000:]!r}")
            seen += os.read(self.master, 65536)
        return seen

    def drain(self, quiet_seconds: float) -> int:
        count = 0
        while select.select([self.master], [], [], quiet_seconds)[0]:
            count += len(os.read(self.master, 65536))
        return count

    def send(self, data: bytes) -> None:
        os.write(self.master, data)

    def status(self, field: str) -> int:
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))

    def bytes_per_move(self) -> list[int]:
        counts = []
        for _ in range(MOVES):
            self.send(DOWN)
            select.select([self.master], [], [], 5)
            counts.append(self.drain(0.03))
        return counts

    def idle(self) -> tuple[int, int]:
        """Bytes written, and times woken."""
        self.drain(1.5)
        before = self.status("voluntary_ctxt_switches")
        return self.drain(IDLE_SECONDS), self.status("voluntary_ctxt_switches") - before


def report(name: str, ours: float, tig: float | None, budget: float | None) -> None:
    peer = "" if tig is None else f"{tig:.1f}"
    verdict = "" if budget is None else f"at most {budget:.1f}: " + (
        "met" if ours <= budget else "MISSED")
    print(f"{name:52}{ours:9.1f}{peer:>9}  {verdict}", flush=True)


def make_repository(lab: Lab) -> Path:
    directory = lab.directory("repository")
    commits = "".join(
        f"commit refs/heads/main\ncommitter A <a@example.org> {1700000000 + number} +0000\n"
        f"data <<END\nChange number {number}\nEND\n" for number in range(ROWS))
    subprocess.run(["git", "init", "-q", "-b", "main", directory], check=True)
    subprocess.run(["git", "fast-import", "--quiet"], input=commits.encode(), cwd=directory,
                   check=True)
    return directory


def make_service(lab: Lab) -> Service:
    service, server = lab.service(), lab.sshd()
    for number in range(40):
        service.add_vm(f"web{number:02}", server, "--tag", "web", pin=number == 0)
    connection = service.connect()
    for number in range(ROWS):
        connection.ok("exec", targets="web00", command=f"echo change number {number}")
    return service


def time_to(session: Session, text: bytes) -> float:
    with session:
        session.read_until(text)
        return (time.perf_counter() - session.began) * 1000


def flood(service: Service, session: Session, command: str) -> None:
    """Times the echo of keys typed at the prompt while the command prints."""
    delays, connection = [], service.connect()
    began = time.perf_counter()
    session.send(f"{command} | head -c {FLOOD_BYTES}\r".encode())
    session.read_until(b"running")
    while connection.call("runs.list", limit=1).items[0]["status"] == "running":
        # No output holds Cyrillic letters, so each can only be an echo.
        letter = chr(ord("а") + len(delays) % 32).encode()
        typed = time.perf_counter()
        session.send(b"\x7f" + letter)
        session.read_until(letter)
        delays.append((time.perf_counter() - typed) * 1000)
        time.sleep(0.02)
    assert connection.call("runs.list", limit=1).items[0]["stdout_bytes"] == FLOOD_BYTES
    report(f"100 MB of `{command[:14]}`: seconds", time.perf_counter() - began, None, None)
    report("  key to echo, median ms", statistics.median(delays), None, None)
    report("  key to echo, slowest ms", max(delays), None, 100)
    report("  peak resident MiB", session.status("VmHWM") / 1024, None, 10)


def main() -> None:
    with Lab() as lab:
        repository, service = make_repository(lab), make_service(lab)
        environment = service.environment()

        def console(size: tuple[int, int] = (120, 40)) -> Session:
            return Session([program()], environment, repository, size)

        def tig() -> Session:
            return Session(["tig"], environment, repository)

        print(f"{f'{ROWS:,} runs and 40 VMs; {ROWS:,} commits':52}{'console':>9}{'tig':>9}")
        newest = f"number {ROWS - 1}".encode()
        for name, marks in (("first frame, ms", (b"History", b"[main]")),
                            ("first frame with the newest record, ms", (newest, newest))):
            pairs = [(time_to(console(), marks[0]), time_to(tig(), marks[1]))
                     for _ in range(STARTS)]
            ours, theirs = map(statistics.median, zip(*pairs))
            report(name, ours, theirs, theirs)

        with console() as ours, tig() as theirs:
            for session in (ours, theirs):
                session.read_until(newest)
            idle, peer_idle = ours.idle(), theirs.idle()
            report(f"bytes written in {IDLE_SECONDS} idle seconds", idle[0], peer_idle[0], 0)
            report(f"wake-ups in {IDLE_SECONDS} idle seconds", idle[1], peer_idle[1], 0)
            moves = ours.bytes_per_move()
            report("bytes a cursor move in VMs, median", statistics.median(moves[:39]), None, 600)
            report("bytes a cursor move in VMs, most", max(moves), None, 600)
            ours.send(b"4")
            ours.drain(1.5)
            moves, peer_moves = ours.bytes_per_move(), theirs.bytes_per_move()
            report("bytes a cursor move in History, median", statistics.median(moves),
                   statistics.median(peer_moves), 600)
            report("bytes a cursor move in History, most", max(moves), max(peer_moves), 600)
            report("resident MiB", ours.status("VmRSS") / 1024, theirs.status("VmRSS") / 1024, 10)

        for command in ("seq 100000000", "cat /dev/zero"):
            with console() as ours:
                ours.read_until(newest)
                ours.send(b"3")
                ours.drain(0.3)
                flood(service, ours, command)


if __name__ == "__main__":
    main()
