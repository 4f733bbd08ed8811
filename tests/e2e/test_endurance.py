"""Crashes, long service and a clock that jumps. `make stress` runs the first three at length."""

import collections
import concurrent.futures
import contextlib
import itertools
import os
import random
import re
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest

from remote import SANITIZED, fake_clock
from support import program, wait_until
from support.processes import send_signal
from support.protocol import Connection

KILLS = int(os.environ.get("SANDBOXVM_STRESS_KILLS", "8"))
RUNS = int(os.environ.get("SANDBOXVM_STRESS_RUNS", "300"))


def test_kills_under_load_lose_nothing_and_repeat_nothing(service, sshd):
    tally = sshd.dir / "tally"
    service.add_vm("lax", sshd, "--strict", "off")
    service.add_vm("strict", sshd)
    service.ok("settings", "set", "max_pending_requests_per_user", 1000)
    service.ok("settings", "set", "sandbox_max_sessions", 2)
    dice, marks = random.Random(8), itertools.count()
    told, approved = {}, set()

    def client(target):
        with contextlib.suppress(OSError), \
                contextlib.closing(Connection(service.socket, service.user)) as connection:
            try:
                while True:
                    answer = connection.call("exec", targets=target,
                                             command=f"echo m{next(marks)} >> {tally}")
                    for request in answer.events("approval"):
                        approved.add(connection.ok("approvals.approve", id=request["id"])["id"])
                        connection.call("runs.follow", id=answer.results[0]["id"], wait=True)
            finally:
                for answer in connection.answers.values():
                    told.update((run["id"], run) for run in answer.events("run") + answer.results)

    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        for _ in range(KILLS):
            before = len(tally.read_text()) if tally.exists() else 0
            clients = [pool.submit(client, target) for target in ("lax", "lax", "strict")]
            if dice.random() < 0.8:
                wait_until(lambda: tally.exists() and len(tally.read_text()) > before, "load")
            time.sleep(dice.uniform(0, 0.06))
            service.kill()
            for each in clients:
                each.result()
            service.start()
    wait_until(lambda: len(sshd.processes()) <= 1, "the VM's processes to end")

    history = {run["id"]: run for run in service.objects("runs", "list", "--limit", 0)}
    assert not [run for run in history.values() if run["status"] in ("queued", "running")]
    assert any(run["reason"] == "interrupted" for run in history.values())
    for number, run in told.items():
        fields = ["command", "vm", "created_at"]
        if run["finished_at"]:
            fields += ["status", "exit_code"]
        assert [history[number][field] for field in fields] == [run[field] for field in fields]
    requests = {each["id"]: each for each in service.objects("approvals", "list", "--all",
                                                             "--limit", 0)}
    assert all(len(requests[each]["runs"]) == 1 for each in approved)

    def marks_of(runs):
        return collections.Counter(run["command"].split()[1] for run in runs)

    started = [run for run in history.values() if run["kind"] == "command" and run["started_at"]]
    happened = collections.Counter(tally.read_text().split())
    assert set(marks_of(started).values()) == {1}
    assert marks_of(run for run in started if run["status"] == "succeeded") <= happened
    assert happened <= marks_of(started)
    service.ok("audit", "verify")
    print(f"{KILLS} kills: {len(history)} runs, {len(happened)} reached the VM")


def test_killed_helpers_leave_true_records_and_nothing_behind(service, sshd):
    tally = sshd.dir / "tally"
    service.add_vm("lax", sshd, "--strict", "off")
    dice, marks, done = random.Random(16), itertools.count(), threading.Event()
    told = []

    def client():
        with contextlib.closing(Connection(service.socket, service.user)) as connection:
            while not done.is_set():
                mark = f"m{next(marks)}"
                run, = connection.call("exec", targets="lax",
                                       command=f"echo {mark} | tee -a {tally}").results
                told.append((mark, run))

    def successes():
        return sum(run["status"] == "succeeded" for _, run in told)

    pid = service.pid
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        clients = [pool.submit(client) for _ in range(3)]
        try:
            for _ in range(2 * KILLS):
                before = successes()
                time.sleep(dice.uniform(0, 0.02))
                helpers = wait_until(service.helpers)
                for helper in dice.sample(helpers, dice.randint(1, len(helpers))):
                    send_signal(helper, signal.SIGKILL)
                wait_until(lambda: successes() > before + 3, "runs to succeed again")
        finally:
            done.set()
    for each in clients:
        each.result()
    assert service.pid == pid
    service.ok("settings", "set", "idle_connection_seconds", 0)
    wait_until(lambda: len(sshd.processes()) <= 1, "the VM's processes to end")

    happened = collections.Counter(tally.read_text().split())
    history = {run["id"]: run for run in service.objects("runs", "list", "--limit", 0)}
    lost = [run for _, run in told if run["status"] != "succeeded"]
    assert lost and set(happened.values()) == {1}
    for mark, run in told:
        assert history[run["id"]]["status"] == run["status"]
        if run["status"] == "succeeded":
            assert mark in happened, run
        else:
            assert "sandboxvm-" in run["message"] and run["exit_code"] is None, run
            assert run["may_be_running"] or mark not in happened, run
    service.ok("audit", "verify")
    print(f"{2 * KILLS} rounds of killed helpers: {len(told)} runs, {len(lost)} failed")


def test_memory_and_descriptors_stay_flat(service, web1):
    process = Path(f"/proc/{service.pid}")
    if not os.access(process / "fd", os.R_OK):
        pytest.skip("only root can look into the service")

    def after(count):
        for first in range(0, count, 50):
            with contextlib.closing(Connection(service.socket, service.user)) as connection:
                for number in range(first, min(first + 50, count)):
                    answer = connection.call("exec", targets="web1", command=f"echo {number}",
                                             stream=True)
                    assert answer.output[0] == f"{number}\n".encode()
        resident = re.search(r"RssAnon:\s+(\d+)", (process / "status").read_text())
        return int(resident[1]) / 1024, len(list((process / "fd").iterdir()))

    # The first stretch fills the caches of the store and of the search index.
    memory, descriptors = after(RUNS // 5)
    memory_later, descriptors_later = after(RUNS - RUNS // 5)
    print(f"{RUNS} runs: {memory:.1f} to {memory_later:.1f} MiB, "
          f"{descriptors} to {descriptors_later} descriptors")
    assert descriptors_later <= descriptors + 8
    assert SANITIZED or memory_later <= memory + 6


@pytest.fixture
def set_clock(lab, service):
    return fake_clock(lab, service)


@pytest.mark.parametrize("offset", ["+2d", "-2d"])
def test_a_clock_jump_changes_no_time_limit_or_duration(lab, service, set_clock, web1, offset):
    latch = lab.latch()
    patient = service.submit("web1", latch.command)
    latch.wait()
    set_clock(offset)
    assert service.exec("web1", "sleep 30", "--timeout", 1)["status"] == "timeout"
    latch.release()
    run = service.wait_run(patient)
    assert run["status"] == "succeeded" and 1000 <= run["duration_ms"] < 60000
    assert [each["id"] for each in service.objects("runs", "list")] == [3, 2, 1]
    service.ok("audit", "verify")


def test_a_jump_ahead_expires_requests(service, set_clock, web1):
    request = service.hold("web1", f"touch {web1.dir}/m")
    set_clock("+2h")
    assert service.json("approvals", "approve", request, "--yes", code=77)["reason"] == "expired"


def test_a_jump_back_extends_no_request_and_no_exception(service, set_clock, sshd):
    service.add_vm("web1", sshd)
    service.add_vm("web2", sshd)
    service.ok("settings", "set", "approval_ttl_seconds", 3)
    request = service.hold("web1", f"touch {sshd.dir}/m")
    service.ok("vm", "edit", "web2", "--strict", "off", "--for", "3s")
    set_clock("-2d")
    wait_until(lambda: service.request(request)["state"] == "expired", "the request to expire")
    wait_until(lambda: service.json("vm", "show", "web2")["strict"], "strict mode to return")


@pytest.mark.skipif(SANITIZED, reason="is about release builds")
@pytest.mark.parametrize("name", ["sandboxvm", "sandboxvmd", "sandboxvm-ssh"])
def test_the_programs_are_hardened(name):
    elf = subprocess.run(["readelf", "-Wdls", program(name)], capture_output=True, text=True,
                         check=True).stdout
    assert re.search(r"FLAGS_1.* NOW PIE", elf) and "GNU_RELRO" in elf
    assert re.search(r"GNU_STACK.* RW ", elf)
    assert "__stack_chk_fail" in elf and re.search(r"__\w*printf_chk", elf)


def test_the_service_is_not_dumpable(lab, accounts):
    service = lab.service(user=accounts.add("alice"))
    assert Path(f"/proc/{service.pid}/mem").stat().st_uid == 0
    assert re.search(r"Max core file size\s+0\s+0", Path(f"/proc/{service.pid}/limits").read_text())
