"""Starting, watching and ending processes, always by id."""

import contextlib
import os
import re
import signal
import subprocess
import time
from pathlib import Path
from typing import Any, Callable, TypeVar

from .system import contents, libc

DEADLINE = 60.0
PR_SET_CHILD_SUBREAPER = 36
STAT_THREADS = 17

T = TypeVar("T")


def wait_until(condition: Callable[[], T], what: str | Callable[[], str] = "the condition",
               timeout: float = DEADLINE) -> T:
    """Returns the condition's first true value."""
    deadline = time.monotonic() + timeout
    pause = 0.002
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what() if callable(what) else what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return value


def _text(path: str | Path) -> str:
    return contents(path).decode(errors="replace")


def _stat(pid: int) -> list[str]:
    """The fields that follow the name: state, parent, and so on. Empty if there is no process."""
    return _text(f"/proc/{pid}/stat").rpartition(")")[2].split()


def _lives(stat: list[str]) -> bool:
    # The state is the main thread's. Sockets and locks are held until the last thread has ended.
    return bool(stat) and (stat[0] not in ("Z", "X") or int(stat[STAT_THREADS]) > 1)


def alive(pid: int) -> bool:
    return _lives(_stat(pid))


def busy(pid: int) -> bool:
    """Whether it has work to do, with or without a CPU to do it on."""
    return _stat(pid)[:1] in (["R"], ["D"])


def descendants(pid: int) -> list[int]:
    children: dict[int, list[int]] = {}
    for other in (int(name) for name in os.listdir("/proc") if name.isdigit()):
        if _lives(stat := _stat(other)):
            children.setdefault(int(stat[1]), []).append(other)
    found = [pid]
    for parent in found:
        found += children.get(parent, [])
    return found[1:]


def describe(pid: int) -> str:
    """What each thread of a process and of its descendants is doing, to explain a hang."""
    lines = []
    for process in (pid, *descendants(pid)):
        command = _text(f"/proc/{process}/cmdline").replace("\0", " ")
        lines.append(f"process {process}: {command[:200]}")
        for thread in Path(f"/proc/{process}/task").glob("*"):
            status = re.findall(r"^(State|TracerPid|SigPnd|ShdPnd|SigBlk):\s*(.*)",
                                _text(thread / "status"), re.M)
            stack = re.findall(r"\] (\w+)", _text(thread / "stack")) or [_text(thread / "wchan")]
            lines += [f"  thread {thread.name}: {', '.join(map(' '.join, status))}",
                      f"    in {' < '.join(stack)}; syscall {_text(thread / 'syscall').strip()}"]
    return "\n".join(lines)


def send_signal(pid: int, number: int) -> bool:
    # What an ordinary user started through sudo is out of that user's reach.
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.kill(pid, number)
        return True
    return False


def kill_tree(pid: int) -> None:
    """Stops every process before killing any, so that none forks or acts on another's death."""
    stopped: set[int] = set()
    found = {pid}
    while found:
        for each in found:
            send_signal(each, signal.SIGSTOP)
        stopped |= found
        found = set(descendants(pid)) - stopped
    killed = [each for each in stopped if send_signal(each, signal.SIGKILL)]
    # A container's first process lingers, holding nothing, for as long as nobody reaps the others.
    with contextlib.suppress(TimeoutError):
        wait_until(lambda: not any(map(alive, killed)), timeout=10)


def spawn_keeper(argv: list[str], log: Path, **options: Any) -> subprocess.Popen:
    """Starts a process that adopts its orphans, so that kill_tree finds all that it ever ran."""
    with log.open("ab") as output:
        return subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output,
                                cwd="/", start_new_session=True,
                                preexec_fn=lambda: libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0),
                                **options)


def end(process: subprocess.Popen) -> None:
    if process.poll() is None:
        kill_tree(process.pid)
    process.wait()
