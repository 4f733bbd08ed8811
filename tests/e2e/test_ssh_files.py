"""read and put."""

import os
import random
import stat
import struct
import subprocess

import pytest

from boxes import inside, make_box
from remote import FREE, bare_path, cancel_running
from support import wait_until

NAMES = ["-n", "a b", "it's \"x\"", "$(echo x)`y`*", "line\nbreak\n", "~", os.fsdecode(b"caf\xe9")]


@pytest.fixture
def home(service, sshd):
    service.add_vm("vm", sshd, *FREE)
    return sshd.home


def put(service, path, data, code=0):
    return service.run("put", "--", "vm", service.user.write("source", data), path, code=code)


def test_any_bytes_under_any_name(service, home):
    before = set(os.listdir(home))
    for number, name in enumerate(NAMES):
        data = random.Random(number).randbytes(number * 1000)
        put(service, name, data)
        assert (home / name).read_bytes() == data
        assert service.ok("read", "--", "vm", name).stdout == data
    assert service.ok("read", "vm", "~/a b").stdout == (home / "a b").read_bytes()
    assert set(os.listdir(home)) - before == set(NAMES)


def test_ranges_and_tails(service, home):
    data = b"".join(b"line %d\n" % number for number in range(100_000))
    (home / "log").write_bytes(data)
    for flags, expected in [
            ([], data), (["--length", 9], data[:9]), (["--offset", 500_000], data[500_000:]),
            (["--offset", 3, "--length", 10], data[3:13]), (["--offset", 10**9], b""),
            (["--tail-bytes", 5], data[-5:]), (["--tail", 2], b"line 99998\nline 99999\n")]:
        assert service.ok("read", "vm", "log", *flags).stdout == expected, flags
    assert service.ok("read", "vm", "/proc/version").out.startswith("Linux")


def test_what_is_not_a_file_is_refused(service, home):
    os.mkfifo(home / "pipe")
    for path, words in [("absent", "no such file"), ("absent/x", "no such file"),
                        (".ssh", "is a directory"), ("pipe", "not a regular file"),
                        ("/dev/zero", "not a regular file")]:
        result = service.run("read", "vm", path)
        assert result.code != 0 and words in result.err and not result.stdout
    for path, words in [("absent/x", "no such directory"), (".ssh", "is a directory"),
                        ("pipe", "not a regular file")]:
        result = put(service, path, b"x", code=None)
        assert result.code != 0 and words in result.err
    assert stat.S_ISFIFO((home / "pipe").stat().st_mode)


def test_put_replaces_a_file_whole_and_keeps_its_mode_and_links_to_it(service, home):
    target = home / "target"
    target.write_text("old")
    target.chmod(0o640)
    (home / "link").symlink_to("target")
    data = random.Random(1).randbytes(256 * 1024)
    with target.open() as reader:
        put(service, "link", data)
        assert reader.read() == "old"
    assert (home / "link").is_symlink() and target.read_bytes() == data
    assert stat.S_IMODE(target.stat().st_mode) == 0o640


def acl(*entries):
    """As the kernel stores it: kind, permissions and id of each entry."""
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


def furnish(directory, user, group):
    """Files of every kind that user may write, and the names to write to."""
    directory.chmod(0o777)
    closed = acl((1, 6, -1), (2, 4, 4242), (4, 0, -1), (16, 4, -1), (32, 0, -1))
    for name in "acl", "setgid":
        (directory / name).mkdir()
        os.chown(directory / name, user.uid, group)
    (directory / "setgid").chmod(0o2770)
    files = {"plain": (user.uid, user.gid, 0o600), "group": (user.uid, group, 0o640),
             "foreign group": (user.uid, 4242, 0o640), "foreign owner": (4242, group, 0o660),
             "setuid": (user.uid, user.gid, 0o4755), "linked": (user.uid, user.gid, 0o644),
             "attributes": (user.uid, user.gid, 0o640), "acl/old": (user.uid, user.gid, 0o640)}
    for name, (uid, gid, mode) in files.items():
        (directory / name).write_text("the old and longer content")
        os.chown(directory / name, uid, gid)
        (directory / name).chmod(mode)
    os.setxattr(directory / "acl", "system.posix_acl_default", closed)
    os.setxattr(directory / "attributes", "system.posix_acl_access", closed)
    os.setxattr(directory / "attributes", "user.label", b"secret")
    os.link(directory / "linked", directory / "other name")
    (directory / "link").symlink_to("foreign group")
    (directory / "dangling").symlink_to("acl/through link")
    return [*files, "new", "acl/new", "setgid/new", "link", "dangling"]


def survey(directory):
    def look(path):
        status = path.lstat()
        attributes = {name: os.getxattr(path, name) for name in os.listxattr(path)}
        return (status.st_uid, status.st_gid, oct(status.st_mode), status.st_nlink, attributes,
                path.is_file() and path.read_text())

    return {str(path.relative_to(directory)): look(path) for path in directory.rglob("*")}


def compare_with_cat(lab, user, write):
    """write(path) must leave everything as it is after user's `cat >`."""
    ours, model = lab.directory(), lab.directory()
    for directory in ours, model:
        names = furnish(directory, user, max(set(user.groups) - {user.gid}))
    for name in names:
        write(ours / name)
        subprocess.run(["sh", "-c", 'umask 022; cat >"$0"', model / name], input=b"new", check=True,
                       **user.popen_options())
    assert survey(ours) == survey(model)


@pytest.mark.parametrize("tools", ["GNU", "BusyBox"])
def test_put_changes_only_what_cat_would(lab, service, accounts, tools):
    user = accounts.add("diag", groups=["app"])
    user.write(".bashrc", "umask 022\n" + f"PATH={bare_path(lab)}\n" * (tools == "BusyBox"))
    service.add_vm("vm", lab.sshd(user=user), *FREE)
    compare_with_cat(lab, user, lambda path: put(service, path, b"new"))


@pytest.fixture
def linked(service, sshd):
    """A file that must be written in place, on a VM whose cat first runs the script `hook`."""
    (sshd.dir / "cat").write_text(f'#!/bin/sh\n[ /proc/self/fd/1 -ef {sshd.home}/target ] && '
                                  f'. {sshd.dir}/hook\nexec /bin/cat "$@"\n')
    (sshd.dir / "cat").chmod(0o755)
    (sshd.home / ".bashrc").write_text(f"PATH={sshd.dir}:$PATH\n")
    (sshd.home / "target").write_text("old")
    os.link(sshd.home / "target", sshd.home / "other")
    service.add_vm("vm", sshd, *FREE)
    return sshd.home / "other"


def test_a_write_in_place_that_fails_is_undone(service, sshd, linked):
    (sshd.dir / "hook").write_text(f": >{sshd.dir}/hook; echo part; exit 1")
    assert "is unchanged" in put(service, "target", b"new", code=1).err
    assert linked.read_text() == "old" and not list(sshd.home.glob(".sandboxvm*"))


def test_a_stop_does_not_cut_a_write_in_place_short(lab, service, sshd, linked):
    latch = lab.latch()
    (sshd.dir / "hook").write_text(f"/bin/{latch.command}")
    process = service.spawn("put", "--json", "vm", service.user.write("source", "new"), "target")
    latch.wait()
    cancel_running(service)
    assert service.finish(process).json["may_be_running"]
    latch.release()
    wait_until(lambda: not list(sshd.home.glob(".sandboxvm*")), "the write to end")
    assert linked.read_text() == "new"


def test_a_put_that_fails_changes_nothing(lab, service, sshd):
    (sshd.home / ".bashrc").write_text("ulimit -f 8\n")
    (sshd.home / "target").write_text("old")
    service.add_vm("vm", sshd, *FREE)
    source = service.user.write("source", bytes(100_000))
    assert "is unchanged" in service.json("put", "vm", source, "target", code=1)["message"]
    assert (sshd.home / "target").read_text() == "old"
    assert not list(sshd.home.glob(".sandboxvm*"))


def test_the_accounts_rights_hold(lab, service, accounts):
    service.add_vm("vm", lab.sshd(user=accounts.add("diag")), *FREE)
    closed, visible = lab.directory(mode=0o700), lab.directory()
    for directory in closed, visible:
        (directory / "file").touch(0o600)
        assert "permission denied" in service.run("read", "vm", directory / "file").err
    for name in "file", "new":
        assert "permission denied" in put(service, visible / name, b"x", code=None).err


def test_a_download_changes_only_what_cat_would(lab, shared):
    make_box(lab, shared)
    inside(shared, "printf new >/file")
    alice = shared.member("alice", "admin", groups=["app"])
    lab.defer(os.umask, os.umask(0o022))
    compare_with_cat(lab, alice.user, lambda path: alice.ok("box", "get", "b1", "/file", path))
