"""A VM with real Podman, whose state is private to the lab, and an image made of local programs."""

import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path
from typing import Any, Iterable

from .lab import Lab
from .processes import DEADLINE, kill_tree
from .service import Cli
from .system import PATH, Unavailable, contents, find_program, private_etc

BASE = "localhost/base"
# Read on import, before a test can have entered another.
MACHINES_NETWORK = os.readlink("/proc/self/ns/net")


def make_root_archive(directory: Path, programs: Iterable[str] = (),
                      files: dict[str, str] | None = None) -> Path:
    """A root file system with BusyBox, these programs of the machine's, and files with this text.

    A program goes to /bin, unless it is given by its path. A file that starts with #! is a program.
    """
    root = directory / "root"
    for name in "bin", "etc", "root", "tmp":
        (root / name).mkdir(parents=True)
    (root / "tmp").chmod(0o1777)
    (root / "etc/passwd").write_text("root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n")
    for name in "busybox", *programs:
        source = name if name.startswith("/") else find_program(name)
        copy = root / (name[1:] if name.startswith("/") else f"bin/{name}")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, copy)
        needed = subprocess.run(["ldd", source], capture_output=True, text=True).stdout
        for library in re.findall(r"(/\S+) \(", needed):
            (root / library[1:]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(library, root / library[1:])
    for path, text in (files or {}).items():
        (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        (root / path[1:]).write_text(text)
        (root / path[1:]).chmod(0o755 if text.startswith("#!") else 0o644)
    for applet in subprocess.check_output([root / "bin/busybox", "--list"], text=True).split():
        if not (root / "bin" / applet).exists():
            (root / "bin" / applet).symlink_to("busybox")
    with tarfile.open(directory / "root.tar", "w") as archive:
        archive.add(root, ".")
    return directory / "root.tar"


class PodmanVM:
    """`sshd` is its server, `archive` a root file system, and BASE that as an image on it."""

    def __init__(self, lab: Lab, programs: Iterable[str] = (), files: dict[str, str] | None = None,
                 **sshd: Any) -> None:
        find_program("podman")
        if os.geteuid() != 0 or not private_etc():
            raise Unavailable("Podman's tests need root, with the right to make namespaces")
        self.dir = lab.directory("podman")
        self.registries = self.dir / "registries.conf"
        self.registries.touch()
        (self.dir / "storage.conf").write_text(
            f'[storage]\ndriver = "overlay"\ngraphroot = "{self.dir}/graph"\n'
            f'runroot = "{self.dir}/run"\n')
        (self.dir / "containers.conf").write_text(
            f'[engine]\ntmp_dir = "{self.dir}/tmp"\nevents_logger = "none"\nlock_type = "file"\n'
            f'cgroup_manager = "cgroupfs"\n[network]\nnetwork_config_dir = "{self.dir}/net"\n')
        self.env = {"CONTAINERS_CONF": f"{self.dir}/containers.conf",
                    "CONTAINERS_STORAGE_CONF": f"{self.dir}/storage.conf",
                    "CONTAINERS_REGISTRIES_CONF": str(self.registries)}
        lab.defer(self._unmount)
        self.archive = make_root_archive(lab.directory("image"), programs, files)
        self.run_options = ["--network=none", "--stop-timeout=0", "--ulimit=nofile=4096:4096",
                            "--ulimit=nproc=4096:4096", f"--runtime={find_program('runc')}"]
        try:
            self.podman("import", self.archive, BASE)
            self.podman("run", "--rm", *self.run_options, BASE, "true")
        except subprocess.CalledProcessError as error:
            raise Unavailable(f"Podman can't run containers here: {error.stderr}") from error
        self.sshd = lab.sshd(**{**sshd, "env": {**self.env, **sshd.get("env", {})}})
        lab.defer(self._remove_containers)

    def podman(self, *arguments: object, check: bool = True) -> str:
        """Goes behind the service's back."""
        return subprocess.run(["podman", *map(str, arguments)], env={"PATH": PATH, **self.env},
                              stdin=subprocess.DEVNULL, capture_output=True, text=True,
                              check=check, timeout=4 * DEADLINE).stdout

    def containers(self) -> set[str]:
        return set(self.podman("ps", "--all", "--format={{.Names}}").split())

    def images(self) -> set[str]:
        return set(self.podman("images", "--format={{.Repository}}").split())

    def state(self, container: str) -> str:
        return self.podman("inspect", "--format={{.State.Status}}", container).strip()

    def add_group(self, cli: Cli, name: str = "lab", vm: str = "host1", *flags: object) -> Any:
        """Registers the VM if need be, and makes a group that has the image `base`."""
        if cli.run("vm", "show", vm).code:
            cli.add_vm(vm, self.sshd)
        group = cli.json("group", "add", name, "--vm", vm, *flags)
        # Only inside a network namespace that the test made may a sandbox have a way out.
        if os.readlink(f"/proc/{self.sshd.pid}/ns/net") == MACHINES_NETWORK:
            cli.ok("egress", "set", name, "--mode=none")
        cli.ok("image", "adopt", name, "base", BASE)
        return group

    def reboot(self) -> None:
        """Cuts the power, which also empties what Podman and runc keep in /run."""
        ids = self.podman("ps", "--all", "--quiet", "--no-trunc").split()
        self.sshd.stop()
        for container in ids:
            subprocess.run([find_program("runc"), "delete", "--force", container], check=True)
        self._unmount()
        for name in "run", "tmp":
            shutil.rmtree(self.dir / name)
        self.sshd.start()

    def _remove_containers(self) -> None:
        """Before the server ends, which would kill their monitors."""
        self.podman("rm", "--all", "--force", "--time=0", check=False)

    def _end_monitors(self) -> None:
        """Those of `podman()` are outside the server's tree, and mount the storage as they exit."""
        root = f"\0{self.dir}/graph\0".encode()
        while found := [int(name) for name in os.listdir("/proc")
                        if name.isdigit() and root in contents(f"/proc/{name}/cmdline")]:
            for pid in found:
                kill_tree(pid)

    def _unmount(self) -> None:
        self._end_monitors()
        mounts = [line.split()[1] for line in Path("/proc/thread-self/mounts").open()]
        for mount in reversed(mounts):
            if mount.startswith(f"{self.dir}/"):
                subprocess.run(["umount", "--lazy", mount], capture_output=True)
