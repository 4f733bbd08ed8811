"""What the tests of transfers, shells and ingress start from."""

from typing import Iterable

from support import Cli, Lab
from support.podman import PodmanVM


def make_box(lab: Lab, admin: Cli, programs: Iterable[str] = ()) -> PodmanVM:
    """The sandbox b1, in the group lab on the VM host1."""
    vm = PodmanVM(lab, programs)
    vm.add_group(admin)
    admin.ok("box", "create", "b1", "--group=lab", "--image=base", "--shared")
    return vm


def make_gated_box(lab: Lab, admin: Cli) -> None:
    """The sandbox b2, which takes the VM's gate because /host is a directory of the VM."""
    admin.ok("volume", "add", "lab", "host", "--directory", lab.directory("host"))
    admin.ok("box", "create", "b2", "--group=lab", "--image=base", "--volume=host:/host",
             "--shared")


def inside(cli: Cli, command: str, box: str = "b1") -> str:
    return cli.ok("box", "exec", box, "--", command).out


def state(cli: Cli, box: str = "b1") -> str:
    return next(each["state"] for each in cli.objects("box", "list") if each["name"] == box)
