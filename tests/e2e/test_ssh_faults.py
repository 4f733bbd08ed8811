"""The connection is cut or frozen at every stage, from the first byte to the last."""

import contextlib
import itertools
import os
import queue
import signal
import socket
import time

import pytest

from remote import FREE, cancel_running, command_lines, wait_for_process, wait_until_bare
from support import Proxy, contents, wait_until


class FailingProxy(Proxy):
    """Calls `fault` in place of passing on the piece of data whose number is `stage`."""

    stage = None
    pieces = 0
    struck = False

    def arm(self, stage, fault):
        self.pieces, self.struck, self.fault, self.stage = 0, False, fault, stage

    def _receive(self, source: socket.socket, in_flight: queue.Queue) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                self.pieces += 1
                if self.stage and self.pieces >= self.stage and not self.struck:
                    self.struck = True
                    self.fault()
                in_flight.put((time.monotonic(), data))
        in_flight.put((time.monotonic(), b""))


def failing_proxy(lab, server):
    proxy = FailingProxy(server)
    lab.defer(proxy.close)
    return proxy


def counting(path):
    return f"echo x >>{path}; echo a; sleep 0.02; echo b"


def check_truth(run, count):
    """The command ran at most once, and the record claims no more than is so."""
    times = len(count.read_text().split()) if count.exists() else 0
    if run["status"] == "succeeded":
        assert (run["stdout"], times) == ("a\nb\n", 1)
    else:
        assert run["exit_code"] is None and "a\nb\n".startswith(run["stdout"]), run
        assert run["reason"] in ("connect_failed", "connection_lost", "cancelled", "timeout"), run
        assert times <= (run["may_be_running"] or run["reason"] in ("cancelled", "timeout")), run


def descriptors(service):
    """The service is not dumpable, so only root can count them."""
    return len(os.listdir(f"/proc/{service.pid}/fd")) if os.geteuid() == 0 else 0


@pytest.mark.parametrize("where", ["direct", "before the jump host", "after the jump host"])
def test_cut_at_every_stage(lab, service, sshd, where):
    service.ok("settings", "set", "idle_connection_seconds", 0)
    proxy = failing_proxy(lab, sshd)
    if where != "direct":
        service.add_vm("jump", proxy if where.startswith("before") else sshd)
    service.add_vm("vm", sshd if where.startswith("before") else proxy, *FREE,
                   *["--via", "jump"] * (where != "direct"))
    before = descriptors(service)
    reasons = set()
    for stage in itertools.count(1):
        proxy.arm(stage, proxy.cut)
        run = service.exec("vm", counting(sshd.dir / str(stage)))
        wait_until_bare(sshd)
        check_truth(run, sshd.dir / str(stage))
        reasons.add(run["reason"])
        if not proxy.struck:
            break
    assert reasons == {"connect_failed", "connection_lost", None}
    wait_until(lambda: descriptors(service) <= before, "descriptors to be closed")


@pytest.mark.parametrize("ending", ["cancel", "deadline"])
def test_frozen_at_every_stage(lab, service, sshd, ending):
    service.ok("settings", "set", "idle_connection_seconds", 0)
    service.ok("settings", "set", "sandbox_max_sessions", 64)
    service.add_vm("healthy", sshd)
    proxies = [failing_proxy(lab, sshd) for _ in range(13)]
    for number, proxy in enumerate(proxies):
        service.add_vm(f"vm{number}", proxy, *FREE)
    wait_until_bare(sshd)
    before = descriptors(service)
    started = []
    for number, proxy in enumerate(proxies):
        proxy.arm(2 * number + 1, proxy.freeze)
        started.append(service.spawn(
            "exec", "--json", "--timeout", 10 if ending == "deadline" else 60, f"vm{number}", "--",
            counting(sshd.dir / str(number))))
        wait_until(lambda: proxy.struck or started[-1].poll() is not None, "the freeze")
    service.exec("healthy", "true", code=0)
    if ending == "cancel":
        for run in service.objects("runs", "list", "--status", "running"):
            service.spawn("runs", "cancel", run["id"])
    runs = [service.finish(process).json for process in started]
    for proxy in proxies:
        proxy.cut()
    wait_until_bare(sshd)
    for number, run in enumerate(runs):
        check_truth(run, sshd.dir / str(number))
        assert run["reason"] != "connect_failed" or "timed out" in run["message"], run
    assert {run["reason"] for run in runs} - {None} == \
        ({"cancelled"} if ending == "cancel" else {"connect_failed", "timeout"})
    assert any(run["may_be_running"] for run in runs)
    wait_until(lambda: descriptors(service) <= before, "descriptors to be closed")


def test_a_cut_ends_the_command_and_keeps_its_output(lab, service, any_server):
    proxy = lab.proxy(any_server)
    service.add_vm("vm", proxy, *FREE)
    process = service.spawn("exec", "vm", "--", f"echo so far; sleep 300; touch {proxy.dir}/m")
    assert process.stdout.readline() == b"so far\n"
    proxy.cut()
    service.finish(process, code=255)
    run = service.json("runs", "show", service.objects("runs", "list")[0]["id"], code=None)
    assert (run["reason"], run["exit_code"], run["stdout"]) == ("connection_lost", None, "so far\n")
    wait_until_bare(any_server)
    assert not (proxy.dir / "m").exists()


@pytest.mark.parametrize("killed", ["the wrapper", "its first process"])
def test_a_channel_that_closes_without_an_exit_report_is_no_success(service, sshd, killed):
    service.add_vm("vm", sshd, *FREE, "--spare-shells", "off")
    process = service.spawn("exec", "--json", "vm", "--", "exec sleep 300 >&- 2>&-")
    wait_for_process(sshd, "sleep 300")
    first = next(pid for pid in sshd.processes()
                 if b"sandboxvm  is" in contents(f"/proc/{pid}/cmdline"))
    assert os.getpgid(first) == first
    # By group: the wrapper may yet fork its watcher, which a list of ids would miss.
    unwatched = killed == "the wrapper"
    (os.killpg if unwatched else os.kill)(first, signal.SIGKILL)
    run = service.finish(process, code=255).json
    assert (run["reason"], run["exit_code"]) == ("connection_lost", None)
    assert run["may_be_running"] == ("sleep 300" in command_lines(sshd)) == unwatched


def test_a_cancel_gets_past_a_reader_that_stopped(service, sshd):
    service.add_vm("vm", sshd, *FREE)
    service.spawn("exec", "vm", "--", "yes stuck")
    wait_for_process(sshd, "yes stuck")
    cancel_running(service)
    run = service.wait_run(service.objects("runs", "list")[0]["id"])
    assert (run["reason"], run["may_be_running"]) == ("cancelled", False)
