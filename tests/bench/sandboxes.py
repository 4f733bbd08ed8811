"""Sandboxes beside `ssh vm podman run`, on the same sshd and Podman."""

import statistics
import subprocess
import time
from typing import Callable

from speed import Command, report
from support import Lab, Unavailable, program, wait_until
from support.podman import BASE, PodmanVM

ROUNDS = 15
CROWD = 100


class Bench:
    def __init__(self, lab: Lab) -> None:
        self.vm = PodmanVM(lab, config=["LogLevel VERBOSE"])
        self.cli = lab.service()
        self.vm.add_group(self.cli)
        socket = lab.directory() / "master"
        *ssh, host = self.vm.sshd.ssh_command()
        master = subprocess.Popen([*ssh, "-MNS", socket, host], stdin=subprocess.DEVNULL)
        lab.defer(master.wait)
        lab.defer(master.terminate)
        wait_until(socket.exists, "a ControlMaster")
        self.ssh = [*ssh, "-S", socket, host]

    def time(self, *commands: Command) -> tuple[float, float]:
        """Milliseconds until the last command's first output, and until its end."""
        start = time.perf_counter()
        for command in commands:
            with subprocess.Popen(command, env=self.cli.environment(), stdin=subprocess.DEVNULL,
                                  stdout=subprocess.PIPE) as process:
                assert process.stdout and process.stdout.readline()
                first = time.perf_counter()
                process.stdout.read()
            assert process.returncode == 0, command
        return (first - start) * 1000, (time.perf_counter() - start) * 1000


def box(*words: object) -> Command:
    return [program(), "box", *words]


def create(name: str) -> Command:
    return box("create", name, "--group=lab", "--image=base", "--tier=XS")


def median(measure: Callable[[], float], rounds: int = ROUNDS) -> float:
    return statistics.median(measure() for _ in range(rounds))


def starting(bench: Bench) -> None:
    """They take turns, so that noise hits all alike."""
    peer = [*bench.ssh, "podman", "run", "--rm", *bench.vm.run_options, "--cpus=0.25",
            "--memory=512m", BASE, "echo", "ready"]
    first_command = box("exec", "one", "--", "echo ready")
    rows = []
    for _ in range(ROUNDS):
        theirs = bench.time(peer)
        ours = bench.time(create("one"), first_command)
        bench.time(box("suspend", "one"))
        resumed = bench.time(box("resume", "one"))[1]
        bench.time(box("rm", "one"))
        created = bench.time(create("one"))[1]
        bench.time(box("rm", "one"))
        rows.append((*ours, *theirs, resumed, created))
    first, whole, peer_first, peer_whole, resumed, created = map(statistics.median, zip(*rows))
    report("create to first output", first, "podman run, first output", peer_first, "ms", 1.2)
    report("create and one command, to the end", whole, "podman run --rm", peer_whole, "ms", 1.2)
    report("resume", resumed, "create", created, "ms", 1.0)


def crowded(bench: Bench) -> None:
    def figures() -> tuple[float, float]:
        return (median(lambda: bench.time(box("list"))[1], 50),
                median(lambda: bench.time(box("exec", "b0", "--", "echo ready"))[1]))

    bench.time(create("b0"))
    alone = figures()
    for number in range(1, CROWD):
        bench.time(create(f"b{number}"))
    assert len(bench.cli.objects("box", "list")) == len(bench.vm.containers()) == CROWD
    listing, command = figures()
    peer = median(lambda: bench.time([*bench.ssh, "podman", "ps"])[1], 5)
    report(f"list {CROWD} sandboxes", listing, "ssh vm podman ps", peer, "ms", 1.0)
    print(f"{'list 1 sandbox':<38}{alone[0]:>9.2f} ms")
    report(f"a command among {CROWD} sandboxes", command, "with one", alone[1], "ms", 1.5)


def main() -> None:
    with Lab() as lab:
        try:
            bench = Bench(lab)
        except Unavailable as reason:
            print(f"Sandboxes are skipped: {reason}")
            return
        starting(bench)
        crowded(bench)


if __name__ == "__main__":
    main()
