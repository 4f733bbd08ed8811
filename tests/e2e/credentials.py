"""What the tests of commands with a credential share."""

import json
import os
import secrets
import subprocess
from pathlib import Path
from typing import Iterator

from support import Service, contents
from support.github import app_key
from support.podman import PodmanVM


def new_secret() -> str:
    """No built-in pattern of the masker knows it, and it needs quoting everywhere."""
    return f"{secrets.token_hex(12)}/'$(id)+\\%s\"~{secrets.token_hex(6)}"


def service_account_key() -> str:
    return json.dumps({"type": "service_account", "project_id": "from-key",
                       "client_email": "reader@example.test",
                       "private_key": app_key("gcloud").read_text()}, indent=2)


def container_pids(vm: PodmanVM) -> list[int]:
    """As this machine numbers them."""
    (container,) = vm.containers()
    first = vm.podman("inspect", "--format={{.State.Pid}}", container).strip()

    def namespace(pid: str) -> str | None:
        try:
            return os.readlink(f"/proc/{pid}/ns/pid")
        except OSError:
            return None

    ours = namespace(first)
    return [int(pid) for pid in os.listdir("/proc") if pid.isdigit() and namespace(pid) == ours]


def leftovers(vm: PodmanVM) -> list[str]:
    """What credentialed commands have in the workspace: directories, processes and guards."""
    (container,) = vm.containers()
    listed = vm.podman("exec", container, "sh", "-c", "ls -d /dev/sandboxvm-*; ps -o user,args")
    return [line for line in listed.splitlines()
            if line.startswith("/dev/") or line.split()[0].isdigit() or "sh -s --" in line
            and line.startswith("root")]


def command_lines(vm: PodmanVM) -> bytes:
    """Of the VM's processes and the workspace's."""
    return b"".join(contents(f"/proc/{pid}/cmdline")
                    for pid in {*vm.sshd.processes(), *container_pids(vm)})


def traces(service: Service, vm: PodmanVM, *needles: str) -> Iterator[str]:
    """Where any needle is: Podman's state, the workspace as it sees itself, the store or a log."""
    pids = container_pids(vm)
    root = f"/proc/{min(pids)}/root"
    found = subprocess.run(
        ["grep", "-rlsaF", "--devices=skip", *(f"--regexp={needle}" for needle in needles),
         vm.dir, vm.sshd.dir, f"{root}/dev", f"{root}/tmp", service.home.parent],
        capture_output=True, text=True)
    yield from found.stdout.splitlines()
    for pid in {*pids, *vm.sshd.processes()}:
        for path in (Path(f"/proc/{pid}/{name}") for name in ("environ", "cmdline")):
            if any(needle.encode() in contents(path) for needle in needles):
                yield str(path)
