"""The store and the VM after crashes, reboots and meddling; and images from a registry."""

import base64
import hashlib
import socket
import subprocess

import pytest

from support import Lab, wait_until
from support.podman import BASE, PodmanVM
from support.processes import end, spawn_keeper
from support.system import find_program

PASSWORD = "a-registry-password"
# bcrypt, at its lowest cost, of that password.
HTPASSWD = "robot:$2b$04$VHrXMr3M2VywUH.bsCtXZ.FnEI2VI7vUx35vXg1VPOnVyH1vGg52C"


@pytest.fixture(scope="module")
def site():
    with Lab() as lab:
        lab.vm = PodmanVM(lab)
        lab.cli = lab.service()
        lab.line = lab.proxy(lab.vm.sshd)
        lab.cli.add_vm("host1", lab.line)
        lab.vm.add_group(lab.cli)
        yield lab


def create(cli, name):
    return cli.json("box", "create", name, "--group=lab", "--image=base")


def states(cli):
    return {box["name"]: box["state"] for box in cli.objects("box", "list")}


def test_after_a_crash_there_is_no_orphan_and_no_ghost(site):
    cli, vm = site.cli, site.vm
    boxes = {name: create(cli, name)["container"]
             for name in ("fine", "stopped", "ghost", "orphan", "half-made", "half-deleted")}
    cli.ok("box", "snapshot", "fine", "snap")
    (snapshot,) = cli.sql("SELECT handle FROM box_assets WHERE kind = 'snapshot'")
    cli.kill()
    # It inherits our label from the snapshot, yet it is someone else's.
    vm.podman("create", "--name=theirs", *vm.run_options, f"localhost/{snapshot['handle']}")
    vm.podman("create", "--name=sandboxvm-0123456789ab-other", *vm.run_options, BASE, "true")
    vm.podman("stop", boxes["stopped"])
    vm.podman("rm", "--force", boxes["ghost"])
    cli.sql("DELETE FROM boxes WHERE name = 'orphan'")
    cli.sql("UPDATE boxes SET state = 'creating' WHERE name = 'half-made'")
    cli.sql("UPDATE boxes SET state = 'deleting' WHERE name = 'half-deleted'")
    cli.start()
    wait_until(lambda: states(cli) == {"fine": "running", "stopped": "suspended",
                                       "orphan": "running"}, "the check")
    assert vm.containers() == {boxes["fine"], boxes["stopped"], boxes["orphan"], "theirs",
                               "sandboxvm-0123456789ab-other"}
    assert [entry["target"] for entry in cli.objects("audit", "list", "--action=box.lost")] == [
        "box:ghost"]
    cli.exec("box:stopped", "true", code=0)
    cli.ok("box", "rm", "stopped")


def test_a_check_removes_only_what_nobody_was_given(site):
    cli, vm = site.cli, site.vm
    vm.add_group(cli, "spare")
    cli.ok("image", "rm", "spare", "base")
    empty = site.directory() / "empty.tar"
    empty.write_bytes(bytes(1024))
    images = vm.images()
    vm.podman("import", empty, "localhost/shell-less")
    cli.json("image", "adopt", "spare", "broken", "shell-less", code=1)
    (group,) = cli.sql("SELECT token FROM box_groups WHERE name = 'spare'")
    unlabelled = f"sandboxvm-{group['token']}-0123456789"
    vm.podman("volume", "create", unlabelled)

    assert "--force" in cli.json("group", "rm", "spare", code=2)["message"]
    assert vm.images() == images | {"localhost/shell-less"}
    (volume,) = cli.objects("volume", "list")
    assert (volume["created_by"], volume["shared"]) == ("(unknown)", False)
    assert vm.podman("volume", "ls", "--quiet").split() == [unlabelled]
    cli.ok("volume", "rm", "spare", volume["name"])
    cli.ok("group", "rm", "spare")


def test_a_sandbox_comes_back_after_a_power_cut(site):
    cli, vm = site.cli, site.vm
    create(cli, "cut")
    create(cli, "idle")
    cli.exec("box:cut", "echo kept >/file", code=0)
    vm.reboot()
    assert cli.exec("box:cut", "cat /file", code=0)["stdout"] == "kept\n"
    cli.restart()
    wait_until(lambda: states(cli)["idle"] == "suspended", "the check")


def test_a_dropped_connection_ends_the_command(site):
    container = create(site.cli, "dropped")["container"]
    process = site.cli.spawn("box", "exec", "dropped", "--", "echo started; sleep 750")
    assert process.stdout.readline() == b"started\n"
    site.line.cut()
    site.cli.finish(process, code=255)
    wait_until(lambda: "sleep 750" not in site.vm.podman("exec", container, "ps"), "its end")


def test_using_a_ghost_lays_it_to_rest(site):
    site.vm.podman("rm", "--force", create(site.cli, "gone")["container"])
    assert "no such" in site.cli.exec("box:gone", "true", code=125)["stderr"]
    wait_until(lambda: "gone" not in states(site.cli), "the check")


def test_a_deletion_outlasts_an_unreachable_vm(site):
    cli, vm = site.cli, site.vm
    container = create(cli, "doomed")["container"]
    site.line.server = site.sshd()
    site.line.server.stop()
    site.line.cut()
    assert "marked as deleting" in cli.json("box", "rm", "doomed", code=255)["message"]
    cli.json("box", "create", "never", "--group=lab", "--image=base", code=255)
    assert states(cli)["doomed"] == "deleting" and "never" not in states(cli)
    site.line.server = vm.sshd
    wait_until(lambda: "doomed" not in states(cli), "the retry")
    assert container not in vm.containers()


@pytest.fixture
def registry(site):
    """Has team/tools:1, for those who know the password."""
    directory = site.directory("registry")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    (directory / "htpasswd").write_text(HTPASSWD + "\n")
    (directory / "config.yml").write_text(
        f"version: 0.1\nstorage: {{filesystem: {{rootdirectory: {directory}/data}}}}\n"
        f"http: {{addr: '{address}'}}\n"
        f"auth: {{htpasswd: {{realm: test, path: {directory}/htpasswd}}}}\n")
    site.defer(end, spawn_keeper([find_program("docker-registry"), "serve",
                                  f"{directory}/config.yml"], directory / "log"))
    wait_until(lambda: "listening on" in (directory / "log").read_text(), "the registry")
    site.vm.registries.write_text(f'[[registry]]\nlocation = "{address}"\ninsecure = true\n')
    site.vm.podman("import", "--change=ENV=FROM=registry", site.vm.archive, "localhost/pushed")
    site.vm.podman("push", f"--creds=robot:{PASSWORD}", "pushed", f"{address}/team/tools:1")
    site.vm.podman("rmi", "pushed")
    return address


def test_an_image_is_pulled_with_a_sealed_login(site, registry):
    cli, vm, reference = site.cli, site.vm, f"{registry}/team/tools:1"
    vm.podman("tag", BASE, reference)
    own = vm.podman("image", "inspect", "--format={{.Id}}", reference)
    assert "authentication required" in cli.json("image", "pull", "lab", "tools", reference,
                                                 code=1)["message"]
    cli.ok("image", "login", "lab", registry, "--user=robot", stdin=f"{PASSWORD}\n")
    pulled = cli.ok("image", "pull", "lab", "tools", reference, "--json")
    assert "Copying" in pulled.err and pulled.json["source"] == reference
    assert vm.podman("image", "inspect", "--format={{.Id}}", reference) == own
    cli.ok("box", "create", "pulled", "--group=lab", "--image=tools")
    assert cli.exec("box:pulled", "echo $FROM", code=0)["stdout"] == "registry\n"

    login = f"robot:{PASSWORD}".encode()
    traces = [PASSWORD, base64.b64encode(login).decode(), hashlib.sha256(login).hexdigest()]
    found = subprocess.run(["grep", "-rlF", "--devices=skip", "--exclude-dir=merged",
                            *(f"-e{trace}" for trace in traces), cli.home, vm.dir, vm.sshd.home],
                           capture_output=True, text=True)
    assert (found.returncode, found.stdout) == (1, "")
    assert cli.json("image", "logout", "lab", registry)["registries"] == []
    cli.json("image", "pull", "lab", "again", reference, code=1)
    for bad in "--help", "oci-archive:/etc/passwd", "a b", "$(id)":
        assert cli.connect().call("image.pull", group="lab", name="x",
                                  reference=bad).reason == "invalid"


@pytest.mark.parametrize("form", ["oci-archive", "docker-archive"])
def test_an_archive_brings_its_image_but_not_its_name(site, form):
    cli, vm, archive = site.cli, site.vm, site.directory() / "image.tar"
    vm.podman("import", f"--change=ENV=FROM={form}", vm.archive, "localhost/saved")
    vm.podman("save", f"--format={form}", f"--output={archive}", "saved")
    vm.podman("rmi", "saved")
    cli.ok("image", "import", "lab", form, archive)
    assert "localhost/saved" not in vm.images()
    cli.ok("box", "create", form, "--group=lab", "--image", form)
    assert cli.exec(f"box:{form}", "echo $FROM", code=0)["stdout"] == f"{form}\n"


def test_an_image_without_a_shell_is_refused(site):
    empty = site.directory() / "empty.tar"
    empty.write_bytes(bytes(1024))
    site.vm.podman("import", empty, "localhost/empty")
    assert "/bin/sh" in site.cli.json("image", "adopt", "lab", "e", "empty", code=1)["message"]
    assert "e" not in [image["name"] for image in site.cli.objects("image", "list")]


def test_a_group_needs_an_engine_that_works(site):
    refusal = site.cli.json("group", "add", "strong", "--vm=host1", "--runtime=absent", code=1)
    assert "absent" in refusal["message"]
    assert [group["name"] for group in site.cli.objects("group", "list")] == ["lab"]


def test_deleting_a_group_takes_all_that_is_its_own_and_no_more(site):
    cli, vm = site.cli, site.vm
    create(cli, "last")
    cli.ok("volume", "add", "lab", "data")
    vm.podman("volume", "create", "theirs")
    (group,) = cli.sql("SELECT token FROM box_groups")
    foreign = {name for name in vm.containers() if group["token"] not in name}
    assert "--force" in cli.json("group", "rm", "lab", code=2)["message"]
    cli.ok("group", "rm", "lab", "--force")
    assert vm.containers() == foreign and BASE in vm.images()
    assert group["token"] not in str(vm.images())
    assert vm.podman("volume", "ls", "--quiet") == "theirs\n"
    assert cli.objects("box", "list") == cli.objects("image", "list") == []
    cli.ok("vm", "rm", "host1")
