"""A key's echo in `sandboxvm shell` and in `ssh -t`, against the same sshd in one run."""

import os
import select
import statistics
import subprocess
import time

from speed import Bench, Command, report
from support import Lab, program

PROMPT = b"ready> "
KEYS = 600
# Between keys, so that each finds every process asleep, as a person's does.
PAUSE = 0.01


class Session:
    """A program on a terminal of ours, at bash's prompt."""

    def __init__(self, bench: Bench, command: Command) -> None:
        self.terminal, far_end = os.openpty()
        self.times: list[float] = []
        process = subprocess.Popen(["setsid", "--ctty", *map(str, command)], stdin=far_end,
                                   stdout=far_end, stderr=far_end,
                                   env={**bench.env, "TERM": "xterm"})
        os.close(far_end)
        bench.lab.defer(process.wait)
        bench.lab.defer(os.close, self.terminal)
        self.read_until(PROMPT)

    def read_until(self, wanted: bytes) -> None:
        seen = b""
        while wanted not in seen:
            if not select.select([self.terminal], [], [], 30)[0]:
                raise TimeoutError(f"no {wanted!r} after {seen!r}")
            seen += os.read(self.terminal, 4096)

    def press(self) -> None:
        started = time.perf_counter()
        os.write(self.terminal, b"x")
        self.read_until(b"x")
        self.times.append((time.perf_counter() - started) * 1000)
        if len(self.times) % 50 == 0:
            os.write(self.terminal, b"\x15\r")
            self.read_until(PROMPT)

    def figures(self) -> dict[str, float]:
        return {"median": statistics.median(self.times),
                "p95": statistics.quantiles(self.times, n=20)[-1]}


def main() -> None:
    with Lab() as lab:
        bench = Bench(lab)
        bench.sshd.user.write(".bash_profile", f"PS1='{PROMPT.decode()}'\n")
        commands = {"ssh": bench.ssh("-t", "-o", "ControlPath none", "web1"),
                    "write": [program(), "shell", "web1", "--write", "--break-glass",
                              "--why", "benchmark"]}
        if bench.service.json("vm", "show", "web1")["guard"]:
            commands["guarded"] = [program(), "shell", "web1"]
        else:
            print("a guarded shell: skipped, since this machine has no guard")
        sessions = {name: Session(bench, command) for name, command in commands.items()}
        # They take turns, so that noise hits all alike.
        for _ in range(KEYS):
            for session in sessions.values():
                time.sleep(PAUSE)
                session.press()
        theirs = sessions.pop("ssh").figures()
        for name, session in sessions.items():
            for figure, ours in session.figures().items():
                report(f"a key's echo, {name} shell, {figure}", ours * 1000, "ssh -t",
                       theirs[figure] * 1000, "us", 1.5)


if __name__ == "__main__":
    main()
