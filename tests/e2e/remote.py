"""Shared by the tests of the SSH layer."""

import functools
import re
import subprocess
from pathlib import Path

import pytest

from support import Cli, Server, contents, program, wait_until
from support.system import find_program

FREE = ("--strict", "off")
SANITIZED = re.search(rb"lib[at]san\.so", program("sandboxvmd").read_bytes()) is not None


@functools.cache
def libssh2_is_old() -> bool:
    libraries = subprocess.check_output(["ldd", program("sandboxvm-ssh")], text=True)
    path = re.search(r"libssh2\S* => (\S+)", libraries)[1]
    return b"SSH-2.0-libssh2_1.10." in Path(path).read_bytes()


def failed_test(cli: Cli, name: str, fingerprint: str, reason: str) -> str:
    """The message of a Test that must fail for this reason."""
    answer = cli.json("vm", "test", name, "--fingerprint", fingerprint, code=255)
    assert answer["reason"] == reason, answer
    assert name in answer["message"]
    return answer["message"]


def command_lines(server: Server) -> list[str]:
    return [contents(f"/proc/{pid}/cmdline").decode().replace("\0", " ").strip()
            for pid in server.processes()]


def wait_for_process(server: Server, line: str) -> None:
    wait_until(lambda: line in command_lines(server), f"{line} to run")


def waiting_shells(server: Server) -> int:
    return sum(line.startswith("bash --norc") for line in command_lines(server))


def wait_until_bare(server: Server) -> None:
    wait_until(lambda: not server.processes(), lambda: f"the end of {command_lines(server)}")


def cancel_running(cli: Cli) -> None:
    for run in cli.objects("runs", "list", "--status", "running"):
        cli.run("runs", "cancel", run["id"])


def fake_clock(lab, service, at_first="+0"):
    """Restarts the service, and gives a function that sets its wall clock, as to "+60"."""
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
    if not library or SANITIZED:
        pytest.skip("needs libfaketime, which can't be loaded beside a sanitizer")
    clock = lab.directory() / "clock"

    def jump(offset):
        clock.with_name("next").write_text(offset)
        clock.with_name("next").rename(clock)

    jump(at_first)
    service.stop()
    service.start(prefix=["env", f"LD_PRELOAD={library}", f"FAKETIME_TIMESTAMP_FILE={clock}",
                          "FAKETIME_NO_CACHE=1", "NO_FAKE_STAT=1", "FAKETIME_DONT_FAKE_MONOTONIC=1",
                          "FAKETIME_FORCE_MONOTONIC_FIX=0"])
    return jump


def bare_path(lab, *left_out):
    """A directory of BusyBox's programs alone."""
    directory, busybox = lab.directory(), find_program("busybox")
    for name in set(subprocess.check_output([busybox, "--list"], text=True).split()):
        if name not in left_out:
            (directory / name).symlink_to(busybox)
    return directory
