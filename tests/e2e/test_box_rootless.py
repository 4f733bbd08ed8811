"""An account without root, whose Podman may ignore limits with no more than a warning."""

import subprocess
from pathlib import Path

from support import Unavailable, wait_until
from support.podman import make_root_archive
from support.system import find_program


def test_a_rootless_group_claims_only_what_holds(lab, service):
    for name in "podman", "runc", "newuidmap":
        find_program(name)
    user = lab.accounts.add("builder")
    # Podman refuses a range that includes the account's own id, which is random.
    for ranges in "/etc/subuid", "/etc/subgid":
        Path(ranges).write_text(f"builder:{user.uid + 1_000_000}:65536\n")
    runtime = lab.directory("runtime", 0o700)
    user.own(runtime)
    sshd = lab.sshd(user=user, env={"XDG_RUNTIME_DIR": str(runtime)})
    archive = make_root_archive(lab.directory("image"))
    loading = subprocess.run([*sshd.ssh_command(), f"podman import {archive} base"],
                             capture_output=True, text=True)
    if loading.returncode:
        raise Unavailable(f"rootless Podman doesn't work here: {loading.stderr}")

    service.add_vm("host1", sshd)
    enforces = service.json("group", "add", "lab", "--vm=host1")["enforces"]
    assert enforces["rootless"] and not enforces["checkpoint"]
    service.ok("egress", "set", "lab", "--mode=none")
    service.ok("image", "adopt", "lab", "base", "base")
    said = service.ok("box", "create", "b", "--group=lab", "--image=base", "--tier=XS").out
    limit = service.exec("box:b", "cd /sys/fs/cgroup; cat memory.max memory/memory.limit_in_bytes")
    assert (str(512 << 20) in limit["stdout"].split()) == enforces["memory"]
    assert ("memory" in said.partition("Not enforced")[2]) != enforces["memory"]
    assert (service.run("box", "suspend", "b", "--mode=memory").code == 0) == enforces["freeze"]

    # Without cgroup v2 it can't be frozen, and is halted by signals.
    service.exec("box:b", "(while :; do echo >>/count; sleep 0.1; done) >/dev/null 2>&1 &", code=0)
    container = service.json("box", "show", "b")["container"]
    first = subprocess.check_output(
        [*sshd.ssh_command(), f"podman inspect --format {{{{.State.Pid}}}} {container}"], text=True)
    root = Path("/proc", first.strip(), "root")
    wait_until((root / "count").exists, "the job to begin")
    service.ok("settings", "set", "sandbox_tools_enabled", "false")
    wait_until(lambda: service.json("box", "show", "b")["halted"], "the halt")
    if not enforces["freeze"]:
        wait_until(lambda: {stat.read_text().rpartition(") ")[2][0]
                            for stat in root.glob("proc/[0-9]*/stat")} <= {"T", "Z", "D"},
                   "every process to be stopped")
    size = (root / "count").stat().st_size
    service.ok("settings", "unset", "sandbox_tools_enabled")
    wait_until(lambda: (root / "count").stat().st_size > size + 1, "the job to go on")
    wait_until(lambda: not service.json("box", "show", "b")["halted"], "the end of the halt")
    service.ok("group", "rm", "lab", "--force")
