"""The gate: the order of its checks, the table of verdicts, and what it leaves on record."""

import pytest

from support import wait_until

HELD, REFUSED = 75, 77


def outcome(run):
    return "runs" if run["exit_code"] is not None else run["reason"]


@pytest.mark.parametrize("vm_flags, exec_flags, expected", [
    ("", "", ["runs", "runs", "needs_approval"]),
    ("--policy reviewed", "", ["runs", "needs_approval", "needs_approval"]),
    ("--strict off", "", ["runs", "runs", "runs"]),
    ("--strict off --policy reviewed", "", ["runs", "needs_approval", "needs_approval"]),
    ("", "--read-only", ["runs", "read_only", "read_only"]),
    ("--strict off", "--read-only", ["runs", "read_only", "read_only"]),
    ("--policy catalog", "", ["catalog_only"] * 3),
    ("--strict off --policy catalog", "", ["catalog_only"] * 3),
])
def test_the_table_of_verdicts(service, sshd, vm_flags, exec_flags, expected):
    service.add_vm("web1", sshd, *vm_flags.split())
    runs = [service.exec("web1", command, *exec_flags.split())
            for command in ("uname", "frobnicate", f"touch {sshd.dir}/m")]
    assert [outcome(run) for run in runs] == expected
    assert [run["verdict"] for run in runs] == ["read-only", "unrecognized", "destructive"]
    assert [run["destructive"] for run in runs] == [False, False, True]
    assert [bool(run["approval"]) for run in runs] == [e == "needs_approval" for e in expected]
    assert (sshd.dir / "m").exists() == (expected[2] == "runs")


def test_the_first_failing_check_decides(lab, sshd):
    service = lab.service(shared=True,
                          config='rules = ({ action = "forbid"; pattern = "touch"; });')
    alice = service.member("alice")
    command = f"sudo touch {sshd.dir}/m"
    service.ok("settings", "set", "sandbox_tools_enabled", "false")

    def add_disabled():
        service.add_vm("web1", sshd, "--policy", "catalog", pin=False)
        service.ok("vm", "disable", "web1")

    def drop_rules():
        service.configure("")
        service.restart()

    def doing(*arguments):
        return lambda: service.ok(*arguments)

    for reason, remedy in [
        ("permission_denied", doing("role", "grant", "alice", "operator")),
        ("tools_disabled", doing("settings", "unset", "sandbox_tools_enabled")),
        ("vm_not_found", add_disabled),
        ("vm_disabled", doing("vm", "enable", "web1")),
        ("not_tested", doing("vm", "test", "web1", "--fingerprint", sshd.fingerprint)),
        ("sudo_not_allowed", doing("vm", "edit", "web1", "--sudo", "on")),
        ("forbidden", drop_rules),
        ("catalog_only", doing("vm", "edit", "web1", "--policy", "open")),
    ]:
        run = alice.exec("web1", command, code=REFUSED)
        stored = service.json("runs", "show", run["id"], code=None)
        assert (stored["status"], stored["reason"], stored["user"]) == ("blocked", reason, "alice")
        assert (stored["exit_code"], stored["approval"]) == (None, None)
        assert stored["message"] and "strict off" not in stored["message"]
        remedy()
    assert alice.exec("web1", command, code=HELD)["reason"] == "needs_approval"
    assert not (sshd.dir / "m").exists()


def test_escalation_is_found_at_any_depth_even_with_strict_off(service, sshd):
    service.add_vm("web1", sshd, "--strict", "off")
    for command in ("sudo id", "su -c id", "doas id", "pkexec id", "run0 id", "/usr/bin/sudo id",
                    "echo $(sudo id)", "timeout 5 env sh -c 'true; sudo id'"):
        assert service.exec("web1", command, code=REFUSED)["reason"] == "sudo_not_allowed", command
    assert service.exec("web1", "echo sudo", code=0)["stdout"] == "sudo\n"


def test_escalation_is_found_in_a_script_on_standard_input(service, sshd):
    service.add_vm("web1", sshd, "--strict", "off")
    refused = service.exec("web1", "bash -s", "--stdin", stdin="id\nsudo id\n", code=REFUSED)
    assert refused["reason"] == "sudo_not_allowed"
    assert service.exec("web1", "sh", "--stdin", stdin="echo sudo\n", code=0)["stdout"] == "sudo\n"
    assert service.exec("web1", "cat", "--stdin", stdin="sudo id", code=0)["stdout"] == "sudo id"


def test_site_rules_apply_with_strict_off(lab, sshd):
    service = lab.service(config='rules = ({ action = "hold"; pattern = "uname"; },'
                                 '{ action = "forbid"; pattern = "id"; });')
    service.add_vm("web1", sshd, "--strict", "off")
    assert service.exec("web1", "env id", code=REFUSED)["reason"] == "forbidden"
    assert service.exec("web1", "uname", "--read-only", code=REFUSED)["approval"] is None
    assert service.approve(service.hold("web1", "uname"))[0]["stdout"] == "Linux\n"


def test_hidden_changes_are_held_and_named(service, web1):
    file = web1.dir / "f"
    file.write_text("kept")
    for command in (f"ls; rm {file}", f"ls && rm {file}", f"ls\nrm {file}", f"echo $(rm {file})",
                    f"timeout 5 rm {file}", f"env rm {file}", f"echo {file} | xargs rm",
                    f"sh -c 'rm {file}'", f"find {file} -exec rm {{}} +"):
        assert "rm" in service.exec("web1", command, code=HELD)["why"], command
    service.exec("web1", f"ls > {file}", code=HELD)
    assert file.read_text() == "kept"


def test_harmless_lines_run_without_asking(service, web1):
    (web1.dir / "log").write_text("reboot\n")
    for command in (f"grep reboot {web1.dir}/log", "echo 'rm -rf x'", "ls 2>/dev/null | head",
                    "systemctl status ssh", "timeout 5 uptime"):
        run = service.exec("web1", command)
        assert (run["verdict"], outcome(run)) == ("read-only", "runs"), command
    assert service.objects("approvals", "list", "--all") == []


def test_reading_and_writing_files_pass_the_gate(service, web1):
    source, target = web1.dir / "source", web1.dir / "target"
    source.write_text("content")
    assert service.ok("read", "web1", source).out == "content"
    service.run("put", "web1", source, target, code=HELD)
    assert service.exec("web1", "cat", "--stdin", stdin="text", code=HELD)["destructive"]
    service.ok("vm", "edit", "web1", "--policy", "catalog")
    assert service.json("read", "web1", source, code=REFUSED)["reason"] == "catalog_only"
    assert service.json("put", "web1", source, target, code=REFUSED)["reason"] == "catalog_only"
    assert not target.exists()


def test_the_allowlist_does_not_apply_to_a_vm(lab, sshd):
    service = lab.service(config='command_allowlist = ["touch"];')
    service.add_vm("web1", sshd)
    service.exec("web1", "uname", code=0)
    service.exec("web1", f"touch {sshd.dir}/m", code=HELD)


def test_classify_answers_as_the_gate_would_and_records_nothing(service, web1):
    before = service.objects("runs", "list")
    for command, action in (("uname", "run"), ("rm x", "hold"), ("sudo id", "refuse")):
        answer = service.json("classify", "--vm", "web1", "--", command, code=None)
        assert answer["action"] == action
    assert service.objects("runs", "list") == before


def test_a_run_has_every_field(service, web1):
    run = service.exec("web1", "echo out; echo err >&2; exit 3", code=3)
    expected = {
        "vm": "web1", "command": "echo out; echo err >&2; exit 3", "status": "failed",
        "exit_code": 3, "stdout": "out\n", "stderr": "err\n", "stdout_truncated": False,
        "stderr_truncated": False, "verdict": "read-only", "destructive": False,
        "trigger": "manual", "chat": None, "user": service.user.name, "on_behalf_of": None,
        "approval": None, "approved_by": [], "kind": "command", "host": web1.host,
        "port": web1.port, "account": web1.user.name, "fingerprint": web1.fingerprint,
        "may_be_running": False,
    }
    assert {name: run[name] for name in expected} == expected
    assert run["created_at"] <= run["started_at"] <= run["finished_at"]
    assert service.json("runs", "show", run["id"], code=None) == run


def test_a_mistyped_vm_gets_the_nearest_name(service, web1):
    message = service.exec("wbe1", "uname", code=REFUSED)["message"]
    assert "Sandbox VM not found" in message and "web1" in message


def test_strict_mode_turns_itself_back_on(service, web1):
    from_now = service.ok("vm", "edit", "web1", "--strict", "off", "--for", "30m")
    assert "agents" in from_now.out + from_now.err
    service.exec("web1", f"touch {web1.dir}/m", code=0)
    service.ok("vm", "edit", "web1", "--strict", "off", "--for", "1s")
    service.restart()
    wait_until(lambda: service.json("vm", "show", "web1")["strict"])
    service.exec("web1", f"rm {web1.dir}/m", code=HELD)
