"""What becomes of runs when a sandboxvm-ssh process, or the service, dies or hangs."""

import base64
import contextlib
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from remote import FREE, SANITIZED, wait_for_process, wait_until_bare
from support import contents, program, wait_until
from support.processes import alive


class Helpers:
    """The SSH processes of a service that has web1, and no connection yet."""

    def __init__(self, service, sshd):
        self.service = service
        service.ok("settings", "set", "idle_connection_seconds", 0)
        service.add_vm("web1", sshd, *FREE)
        wait_until(lambda: len(self.all()) == 1, "only the parent to be left")
        self.parent, = self.all()
        service.ok("settings", "set", "idle_connection_seconds", 300)

    def all(self):
        return set(self.service.helpers("ssh"))

    def connections(self):
        return self.all() - {self.parent}

    def start(self, *arguments, until):
        """A command under way, and the process that carries it."""
        before = self.connections()
        process = self.service.spawn("exec", "--json", *arguments)
        until()
        pid, = self.connections() - before
        return process, pid


@pytest.fixture
def helpers(service, sshd):
    return Helpers(service, sshd)


def status(pid, field):
    return re.search(rf"^{field}:\s+(\S+)", Path(f"/proc/{pid}/status").read_text(), re.M)


def test_the_service_links_no_ssh_library():
    assert "libssh2.so" not in subprocess.check_output(["ldd", program("sandboxvmd")], text=True)


def test_a_connection_is_under_one_more_filter_than_its_parent(service, helpers):
    service.exec("web1", "true", code=0)
    pid, = helpers.connections()
    if not status(pid, "Seccomp_filters"):
        pytest.skip("this kernel doesn't count filters")
    counts = [int(status(each, "Seccomp_filters")[1])
              for each in (service.pid, helpers.parent, pid)]
    assert counts == [counts[0], counts[0] + 1, counts[0] + 2]


def writable_memory(pid):
    ranges = re.findall(r"^(\w+)-(\w+) rw", Path(f"/proc/{pid}/maps").read_text(), re.M)
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        return b"".join(os.pread(memory.fileno(), int(end, 16) - int(start, 16), int(start, 16))
                        for start, end in ranges)


@pytest.mark.skipif(os.geteuid() != 0 or SANITIZED, reason="reads all of a helper's memory")
def test_a_helper_keeps_no_credential_after_its_login(lab, service, sshd, helpers, accounts):
    password = f"pw-{os.urandom(8).hex()}"
    server = lab.sshd(user=accounts.add("diag", password=password))
    service.add_vm("behind", server, "--via", "web1", password=True)
    service.exec("behind", "true", code=0)
    key = sshd.key.private.splitlines()[1:-1]
    blob = base64.b64decode("".join(key))
    public = base64.b64decode(sshd.key.public.split()[1])[-32:]
    seed = blob[blob.rindex(public) - 32:][:32]

    def memories():
        with contextlib.suppress(OSError):  # The Test's connection may be ending.
            return b"".join(map(writable_memory, helpers.all()))

    memory = wait_until(memories, "the helpers' memory")
    assert b"behind" in memory
    for secret in password.encode(), key[3].encode(), seed:
        assert secret not in memory


def test_a_killed_helper_fails_its_own_run_alone(lab, service, sshd, helpers):
    latch, tally = lab.latch(), sshd.dir / "tally"
    other, _ = helpers.start("web1", "--", latch.command, until=latch.wait)
    victim, pid = helpers.start("web1", "--", f"echo x >>{tally}; sleep 300",
                                until=lambda: wait_for_process(sshd, "sleep 300"))
    os.kill(pid, signal.SIGKILL)
    run = service.finish(victim, code=255).json
    assert (run["reason"], run["exit_code"], run["may_be_running"]) == \
        ("connection_lost", None, True)
    assert "sandboxvm-ssh died of signal 9" in run["message"]
    assert service.log().count("sandboxvm-ssh died of signal 9") == 1
    latch.release()
    service.finish(other, code=0)
    assert tally.read_text() == "x\n"


def test_a_helper_that_dies_while_logging_in_ran_nothing(lab, service, sshd, helpers):
    proxy = lab.proxy(sshd)
    service.ok("settings", "set", "idle_connection_seconds", 0)
    service.add_vm("far", proxy, *FREE)
    wait_until(lambda: not helpers.connections(), "the Test's connection to end")
    accepted = proxy.accepted
    proxy.freeze()
    process, pid = helpers.start("far", "--", "true", until=lambda: wait_until(
        lambda: proxy.accepted > accepted, "a connection"))
    os.kill(pid, signal.SIGKILL)
    run = service.finish(process).json
    assert (run["reason"], run["may_be_running"]) == ("failed", False)
    assert "sandboxvm-ssh" in run["message"] and "Nothing was run" in run["message"]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "stopped"])
def test_idle_helpers_and_their_parent_are_replaced(service, sshd, helpers, number):
    service.exec("web1", "true", code=0)
    struck = helpers.all()
    assert len(struck) == 2
    for pid in struck:
        os.kill(pid, number)
        wait_until(lambda: not alive(pid) or b"\nState:\tT" in contents(f"/proc/{pid}/status"))
    service.exec("web1", f"echo x >>{sshd.dir}/tally", code=0)
    assert (sshd.dir / "tally").read_text() == "x\n"
    wait_until(lambda: not any(map(alive, struck)), "the old helpers to be ended")
    assert ("died of signal 9" in service.log()) == (number == signal.SIGKILL)


def test_runs_outlive_the_parent_that_forked_their_helpers(lab, service, helpers):
    latch = lab.latch()
    running, _ = helpers.start("web1", "--", latch.command, until=latch.wait)
    os.kill(helpers.parent, signal.SIGKILL)
    wait_until(lambda: not alive(helpers.parent), "the parent to end")
    service.exec("web1", "true", code=0)
    latch.release()
    service.finish(running, code=0)


def test_forked_helpers_generate_different_keys(service, sshd):
    for name in "one", "two":
        service.ok("vm", "add", name, sshd.address, "--generate-key")
    one, two = (service.json("vm", "show", name)["public_key"].split()[1]
                for name in ("one", "two"))
    assert one != two


def test_idle_connections_give_way_at_the_limit_on_processes(lab, sshd, accounts):
    service = lab.service(user=accounts.add("owner"))  # The limit doesn't bind root.
    helpers = Helpers(service, sshd)
    service.add_vm("web2", sshd, *FREE, pin=False)
    service.exec("web1", "true", code=0)
    assert helpers.connections()
    subprocess.run(["prlimit", f"--pid={helpers.parent}", "--nproc=1:"], check=True,
                   **service.user.popen_options())
    refused = service.run("vm", "test", "web2", "--fingerprint", sshd.fingerprint)
    assert refused.code and "limit on processes" in refused.out + refused.err
    assert not helpers.connections()
    assert service.exec("web1", "true")["reason"] == "busy"


def test_a_hung_key_check_does_not_hold_up_the_exit(service, sshd, helpers, tmp_path):
    # The most rounds that a key file may ask for. The helper would get minutes for them.
    subprocess.run(["ssh-keygen", "-q", "-ted25519", "-Nmade-up", "-a1", f"-f{tmp_path}/key"],
                   check=True)
    first, *lines, last = (tmp_path / "key").read_text().splitlines()
    blob = base64.b64decode("".join(lines))
    rounds = blob.index(b"bcrypt") + len("bcrypt") + 4 + 4 + 16
    slow = base64.b64encode(blob[:rounds] + (2000).to_bytes(4, "big") + blob[rounds + 4:])
    key = service.user.write("slow_key", f"{first}\n{slow.decode()}\n{last}\n")
    adding = service.spawn("vm", "add", "slow", sshd.address, "--key-file", key,
                           "--passphrase-stdin")
    adding.stdin.write(b"made-up\n")
    adding.stdin.close()
    pid, = wait_until(helpers.connections, "the key's helper")
    os.kill(pid, signal.SIGSTOP)
    service.stop()
    assert not alive(pid)
    assert service.finish(adding).code


def test_a_hung_helper_is_ended_after_a_cancel_or_the_limit(service, sshd, helpers):
    if sshd.user.uid != service.user.uid:
        pytest.skip("a command can't signal a helper")
    cancelled, first = helpers.start("--timeout", 300, "web1", "--", "sleep 300",
                                     until=lambda: wait_for_process(sshd, "sleep 300"))
    os.kill(first, signal.SIGSTOP)
    running, = service.objects("runs", "list", "--status", "running")
    service.spawn("runs", "cancel", running["id"])

    # The command stops its own helper. On a slow machine, a short limit may come before that.
    for limit in 1, 4, 16:
        service.exec("web1", "true", code=0)
        second, = helpers.connections() - {first}
        late = service.exec("web1", f"kill -STOP {second}; sleep 301", "--timeout", limit)
        if late["reason"] != "timeout":
            break
    assert (late["reason"], late["may_be_running"]) == ("connection_lost", True)
    assert "sandboxvm-ssh stopped answering" in late["message"]

    run = service.finish(cancelled).json
    assert (run["reason"], run["exit_code"], run["may_be_running"]) == ("cancelled", None, True)
    assert not alive(first) and not alive(second)
    wait_until_bare(sshd)


def test_helpers_end_with_the_service_and_the_vm_stops_the_job(service, sshd, helpers):
    helpers.start("web1", "--", "sleep 300", until=lambda: wait_for_process(sshd, "sleep 300"))
    service.exec("web1", "true", code=0)
    pids = helpers.all()
    assert len(pids) == 3
    os.kill(service.pid, signal.SIGKILL)
    wait_until(lambda: not any(map(alive, pids)), "the helpers to end")
    wait_until_bare(sshd)
