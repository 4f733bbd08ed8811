"""read and put."""

import os
import random
import stat

import pytest

from remote import FREE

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
