"""History with many runs, against the same with 1,000 and against grep over the export."""

import statistics
import subprocess
import sys
import time
from typing import Any, Callable

from support import Lab, program
from support.service import Service

SMALL = 1000
ROUNDS = 31
RARE_WORD = "segfaulted"

# Each fills a page of 50 from both stores, or matches nothing in either.
LISTS = {
    "first page": [],
    "one status": ["--status", "failed"],
    "two filters": ["--trigger", "manual", "--status", "failed"],
    "until half a year ago": ["--until", "180d"],
    "a common word": ["--search", "upstream"],
    "no such VM": ["--vm", "absent"],
    "common values that never meet": ["--trigger", "chat", "--user", "user1"],
    "before the first run": ["--until", "400d"],
}


def medians_ms(*tasks: Callable[[], object], rounds: int = ROUNDS) -> list[float]:
    """The tasks take turns, so that they meet the same noise."""
    samples: list[list[float]] = [[] for _ in tasks]
    for _ in range(rounds):
        for task, times in zip(tasks, samples):
            began = time.perf_counter()
            task()
            times.append((time.perf_counter() - began) * 1000)
    return [statistics.median(times) for times in samples]


def command(service: Service, *arguments: str, out: Any = subprocess.PIPE) -> Callable[[], object]:
    line, environment = [program(), *arguments], service.environment()
    return lambda: subprocess.run(line, env=environment, check=True, stdout=out,
                                  stderr=subprocess.DEVNULL)


def request(service: Service, method: str, **params: Any) -> Callable[[], object]:
    connection = service.connect()
    return lambda: connection.ok(method, **params)


def report(name: str, ours: float, peer: float, target: float | None) -> None:
    ratio = ours / peer
    verdict = f"target {target}x {'met' if ratio <= target else 'MISSED'}" if target else ""
    print(f"{name:34}{ours:9.2f} ms{peer:9.2f} ms{ratio:8.3f}x  {verdict}", flush=True)


def filled(lab: Lab, filler: str, runs: int) -> Service:
    service = lab.service(start=False)
    service.configure("")
    print(f"{runs:,} runs: ", end="", flush=True)
    subprocess.run([filler, service.home, str(runs)], check=True)
    service.start()
    return service


def compare_lists(large: Service, small: Service) -> None:
    for name, flags in LISTS.items():
        report(name, *medians_ms(*(command(service, "runs", "list", "--json", *flags)
                                   for service in (large, small))), 2)
    for name, method, params, target in (
            ("oldest page (request only)", "runs.list", {"oldest_first": True, "limit": 50}, 2),
            ("with a count (request only)", "runs.list", {"count": True, "limit": 50}, 2),
            ("timeline (request only)", "runs.timeline", {}, None)):
        report(name, *medians_ms(*(request(service, method, **params)
                                   for service in (large, small))), target)


def compare_search(lab: Lab, large: Service) -> None:
    export = lab.directory() / "runs.jsonl"
    with export.open("wb") as out:
        took, = medians_ms(command(large, "runs", "export", "--format", "jsonl", out=out), rounds=1)
    assert len(large.objects("runs", "list", "--search", RARE_WORD)) == 1

    def grep() -> None:
        subprocess.run(["grep", "-F", RARE_WORD, export], check=True, stdout=subprocess.PIPE)

    report("a rare word, against grep", *medians_ms(
        command(large, "runs", "list", "--json", "--search", RARE_WORD), grep, rounds=7), 0.05)
    print(f"export: {export.stat().st_size / 1e6:.0f} MB in {took / 1000:.1f} s")


def main(filler: str, runs: int) -> None:
    with Lab() as lab:
        large, small = filled(lab, filler, runs), filled(lab, filler, SMALL)
        compare_lists(large, small)
        compare_search(lab, large)
        took, = medians_ms(command(large, "audit", "verify"), rounds=1)
        print(f"audit verify: {took / 1000:.1f} s")
        for name in ("sandboxvm.db", "index.db"):
            print(f"{name}: {(large.home / name).stat().st_size / 1e6:.0f} MB")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
