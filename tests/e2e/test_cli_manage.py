"""Managing VMs, history and the store from the command line."""

import csv
import io
import re
import stat

import pytest


def test_a_generated_key_is_all_that_is_printed(service, sshd):
    result = service.ok("vm", "add", "web1", sshd.address, "--generate-key")
    assert re.fullmatch(r"ssh-ed25519 \S+.*\n", result.out)
    assert "vm test web1" in result.err


def test_edit_adds_and_removes_and_warns(service):
    for name in ("gate", "web1"):
        service.ok("vm", "add", name, "u@127.0.0.1:2222", "--generate-key", "--tag=a,b")
    vm = service.json("vm", "edit", "--tag", "c", "web1", "--untag", "a", "--via", "gate",
                      "--approvers", "2")
    assert (vm["tags"], vm["via"], vm["approvers"], vm["port"]) == (["b", "c"], "gate", 2, 2222)
    assert service.json("vm", "edit", "web1", "--no-via")["via"] is None
    service.run("vm", "edit", "web1", code=2)
    result = service.ok("vm", "edit", "web1", "--strict", "off", "--for", "30m", "--json")
    assert "agent" in result.err and result.json["warnings"] and result.json["strict_off_until"]


def test_a_passphrase_is_asked_for_without_echo(lab, service, sshd):
    key = service.user.write("key", lab.key("ed25519", passphrase="open sesame").private)
    add = ("vm", "add", "web1", sshd.address, "--key-file", key)
    assert "--passphrase-stdin" in service.run(*add, code=2).err
    terminal = service.terminal(*add)
    terminal.wait_for("Passphrase for")
    terminal.type("open sesame\n")
    assert terminal.wait_exit() == 0
    assert "sesame" not in terminal.screen()
    service.ok("vm", "edit", "web1", "--key-file", key, "--passphrase-stdin",
               "--sudo-password-stdin", stdin="open sesame\r\nsecond line")
    assert service.json("vm", "show", "web1")["has_sudo_password"]


def test_a_host_key_is_reported_where_nobody_can_be_asked(service, sshd):
    service.add_vm("web1", sshd, pin=False)
    failure = service.json("vm", "test", "web1", stdin="yes\n", code=75)
    assert (failure["reason"], failure["fingerprint"]) == ("host_key_unconfirmed", sshd.fingerprint)
    assert sshd.fingerprint in service.run("vm", "test", "web1", code=75).out


@pytest.mark.parametrize("answer, code", [("yes", 0), ("{}", 0), ("", 75), ("y\nno", 75),
                                          ("{}x", 75)])
def test_a_host_key_takes_a_typed_yes_or_its_fingerprint(service, sshd, answer, code):
    service.add_vm("web1", sshd, pin=False)
    terminal = service.terminal("vm", "test", "web1", size=(80, 40))
    screen = terminal.wait_for("Type yes")
    assert sshd.fingerprint in screen and "[SHA256]" in screen and "ssh-keygen -l" in screen
    for asked, line in enumerate(answer.format(sshd.fingerprint).split("\n"), 1):
        terminal.wait_for(lambda screen: screen.count("Type yes") == asked)
        terminal.type(line + "\n")
    assert terminal.wait_exit() == code
    assert (service.json("vm", "show", "web1")["fingerprint"] is None) == bool(code)


def test_many_vms_are_confirmed_against_known_hosts(lab, service, sshd):
    behind, unknown = lab.sshd(), lab.sshd()
    service.add_vm("gate", sshd, pin=False)
    service.add_vm("behind", behind, "--via", "gate", pin=False)
    service.add_vm("unknown", unknown, pin=False)
    known = service.user.write("known_hosts", "".join(
        f"[{server.host}]:{server.port} {server.host_keys['ed25519'].public}\n"
        for server in (sshd, behind)))
    results = service.objects("vm", "test", "@all", "--known-hosts", known, code=1)
    assert {result["name"]: result.get("reason") for result in results} == {
        "gate": None, "behind": None, "unknown": "not_found"}


def test_an_empty_list_says_what_to_do_on_standard_error(service):
    for group in ("vm", "runs", "approvals", "chats"):
        result = service.ok(group, "list")
        assert result.out == "" and "`sandboxvm " in result.err
        assert service.objects(group, "list") == []


def test_history_is_limited_and_exports_are_complete(service):
    for number in range(52):
        service.exec("gone", f'=cmd|"{number}",\x1b', code=77)
    result = service.ok("runs", "list", "--json")
    assert [run["id"] for run in result.objects] == list(range(52, 2, -1))
    assert "--limit 0" in result.err
    everything = service.ok("runs", "list", "--limit", 0)
    assert len(everything.out.splitlines()) == 53 and everything.err == ""
    assert "\x1b" not in everything.out
    runs = service.ok("runs", "export", "--format", "jsonl").objects
    rows = list(csv.DictReader(io.StringIO(service.ok("runs", "export", "--format=csv").out)))
    assert len(runs) == len(rows) == 52 and set(rows[0]) == set(runs[0])
    assert rows[0]["command"] == "'=cmd|\"51\",\\x1b"


@pytest.mark.parametrize("group", ["approvals", "audit"])
def test_a_csv_export_has_every_field(service, web1, group):
    service.ok("approvals", "deny", service.exec("web1", f"rm {web1.dir}/x")["approval"])
    objects = service.ok(group, "export").objects
    rows = list(csv.DictReader(io.StringIO(service.ok(group, "export", "--format=csv").out)))
    assert len(rows) == len(objects) and set(rows[0]) == set(objects[0])


@pytest.mark.parametrize("colour", [True, False])
def test_a_table_fits_the_terminal(service, web1, colour):
    service.exec("web1", "echo " + "\u6f22\u5b57" * 40)
    terminal = service.terminal("runs", "list", "--kind", "command", size=(60, 10),
                                env={"NO_COLOR": None if colour else "1"})
    assert terminal.wait_exit() == 0
    header, row = terminal.screen().strip().split("\n")
    assert header.index("COMMAND") == row.index("echo") and row.endswith("...")
    assert ("\x1b[32m" in terminal.screen(colours=True)) == colour


def test_a_backup_is_private_never_overwrites_and_restores(lab, service, web1):
    path = lab.directory() / "backup.db"
    assert service.json("backup", path)["bytes"] == path.stat().st_size
    assert stat.S_IMODE(path.stat().st_mode) == 0o600 and list(path.parent.iterdir()) == [path]
    content = path.read_bytes()
    service.ok("vm", "rm", "web1")
    assert service.json("backup", path, code=2)["reason"] == "invalid"
    assert path.read_bytes() == content
    retired = service.json("key", "rotate")["retired_key_file"]
    assert "running" in service.json("restore", path, code=None)["message"]
    service.ok("stop")
    assert service.json("restore", path, "--key-file", retired)["restored"]
    assert service.exec("web1", "true", code=77)["reason"] == "vm_disabled"
    service.ok("vm", "enable", "web1")
    service.ok("exec", "web1", "--", "true")
