"""What each process can reach, tried from inside it. test_forge_git.py does so for git."""

import base64
import contextlib
import errno
import os
import re
import socket
import struct
import subprocess
import threading
from pathlib import Path

import pytest

from boxes import make_box
from endpoints import CLIENT, SECRET, TENANT, Azure
from remote import SANITIZED
from support import Unavailable, program, wait_until
from support.intruder import intrude, memory_holds
from support.system import ALLOW, ERRNO, filtered, libc

PTRACE_SEIZE = 0x4206
LANDLOCK_VERSION = libc.syscall(444, None, 0, 1)
IN_THE_ENVIRONMENT = "made-up-Zq7vXk2mWp9d"


def descriptors(pid):
    """What it has open. The service may close a caller's socket while they are being listed."""
    found = set()
    for fd in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            found.add(os.readlink(fd))
    return found


def reach(pid, service):
    """The names of the attempts that work from inside the process."""
    target, address = service.pid, struct.pack("H", socket.AF_UNIX) + bytes(service.socket)
    spare = service.home / "spare"
    spare.touch()
    with intrude(pid) as inside:
        def opens(path, flags=os.O_RDONLY):
            return inside.call("openat", 0, Path(path), flags)

        unix = inside.call("socket", socket.AF_UNIX, socket.SOCK_STREAM)
        results = {
            "read the store": opens(service.database),
            "write the store": opens(service.database, os.O_RDWR),
            "read the key": opens(service.home / "master.key"),
            "read the configuration": opens(service.home / "sandboxvm.conf"),
            "remove a file": inside.call("unlinkat", 0, spare),
            "open the service's memory": opens(f"/proc/{target}/mem"),
            "copy the service's memory": inside.read_memory_of(target),
            "get a handle on the service": inside.call("pidfd_open", target),
            "signal the service": inside.call("kill", target, 0),
            "call the service": unix if isinstance(unix, str) else inside.call(
                "connect", unix, address, len(address)),
            "trace the service": inside.call("ptrace", PTRACE_SEIZE, target),
        }
    return {name for name, result in results.items() if isinstance(result, int)}, set(results)


def test_the_attempts_work_from_a_process_that_is_not_confined(lab):
    service = lab.service(config="")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(b"x")
        process.stdin.flush()
        assert process.stdout.read(1) == b"x"
        worked, tried = reach(process.pid, service)
    assert worked == tried


def put_helpers_to_work(lab, **options):
    """A service with one of each helper in mid-job, the helpers by name, and their secrets."""
    azure = Azure(lab)
    azure.lists["/v1.0/users"] = []
    service = lab.service(config=azure.config, start=False, env={"TOKEN": IN_THE_ENVIRONMENT})
    service.start(**options)
    service.ok("scope", "add", "prod", "--tenant", TENANT, "--client-id", CLIENT, "--secret-stdin",
               stdin=SECRET + "\n")
    make_box(lab, service)
    token = service.json("box", "expose", "b1", 8080)["token"]
    other = lab.sshd()
    service.add_vm("other", other)
    release = threading.Event()
    lab.defer(release.set)
    azure.script.append(lambda _: release.wait() and None)
    service.spawn("catalog", "run", "--scope", "prod", "entra.users")
    wait_until(lambda: azure.gets and not azure.script)
    wait_until(
        lambda: len(service.helpers("ssh")) == service.json("status")["idle_connections"] + 1,
        "the connections that aren't kept to end")

    def filters(pid):
        status = Path(f"/proc/{pid}/status").read_text()
        return int(re.search(r"Seccomp_filters:\s*(\d+)", status)[1])

    parent, *connections = sorted(service.helpers("ssh"), key=filters)
    assert connections and filters(parent) < filters(connections[0])
    helpers = {"the parent of ssh": parent, "ssh": connections[-1],
               **{name: service.helpers(name)[0] for name in ("judge", "http", "ingress")}}
    master = (service.home / "master.key").read_bytes().strip()
    secrets = {"the master key": base64.b64decode(master), "the master key's text": master,
               "the scope's secret": SECRET.encode(), "the exposure's token": token.encode(),
               "a VM's key": other.key.private.splitlines()[4].encode(),
               "the service's environment": IN_THE_ENVIRONMENT.encode()}
    return service, helpers, secrets


def test_no_helper_reaches_the_store_the_key_or_the_service(lab):
    if LANDLOCK_VERSION < 1:
        raise Unavailable("this kernel has no Landlock")
    service, helpers, secrets = put_helpers_to_work(lab)
    for name, pid in helpers.items():
        # Its children ask local daemons for names, and an older Landlock can't tell those apart.
        excused = {"call the service"} if "parent" in name and LANDLOCK_VERSION < 9 else set()
        assert reach(pid, service)[0] == excused, name
        held = descriptors(pid)
        assert not [path for path in held if path.startswith(str(service.home))], name
    if not SANITIZED:  # Its shadow memory is too large to search.
        assert memory_holds(service.pid, secrets["the master key"])
        assert not [(name, what) for name, pid in helpers.items()
                    for what, secret in secrets.items() if memory_holds(pid, secret)]
    service.exec("other", "true", code=0)

    # With all of that under way, the service itself has no network socket.
    own = descriptors(service.pid)
    network = {f"socket:[{line.split()[9]}]" for table in ("tcp", "tcp6", "udp", "udp6")
               for line in Path("/proc/net", table).read_text().splitlines()[1:]}
    assert network & descriptors(helpers["ssh"])
    assert not network & own


def test_without_landlock_the_filter_alone_holds_those_that_hear_from_outside(lab):
    service, helpers, _ = put_helpers_to_work(
        lab, **filtered(ALLOW, ERRNO | errno.ENOSYS, ["landlock_create_ruleset"]))
    # It has to let its children look up names, and hears only from the service.
    assert reach(helpers.pop("the parent of ssh"), service)[0] == {
        "read the store", "read the key", "read the configuration", "call the service"}
    for name, pid in helpers.items():
        assert reach(pid, service)[0] == set(), name


def test_without_seccomp_nothing_runs_and_the_message_says_why(lab, sshd):
    service = lab.service()
    service.add_vm("web1", sshd, "--strict", "off")
    service.stop()
    service.start(**filtered(ALLOW, ERRNO | errno.EPERM, ["seccomp"]))
    run = service.exec("web1", f"touch {sshd.dir}/m")
    assert "can't be confined" in run["message"] and "seccomp" in run["message"]
    assert not (sshd.dir / "m").exists()


def test_the_service_links_nothing_for_the_network():
    def linked(*command):
        return subprocess.check_output([*command, program("sandboxvmd")], text=True)

    assert not re.findall(r"lib(?:ssh2|curl|ssl|gnutls|event_openssl)\b", linked("ldd"))
    called = set(re.findall(r"U (\w+)", linked("nm", "-Du")))
    assert "sqlite3_open_v2" in called and not called & {"getaddrinfo", "gethostbyname"}


@pytest.mark.parametrize("name", ["judge", "ssh", "http", "ingress", "git"])
def test_a_helper_is_not_for_starting_by_hand(name):
    result = subprocess.run([program(f"sandboxvm-{name}")], stdin=subprocess.DEVNULL,
                            capture_output=True, text=True)
    assert result.returncode == 2 and "not by hand" in result.stderr
