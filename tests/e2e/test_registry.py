"""Adding, changing, testing and pinning VMs, and the audit entries that this leaves."""

import pytest


def actions(service, target="web1"):
    return [entry["action"] for entry in reversed(service.objects("audit", "list"))
            if entry["target"] == target]


def test_a_new_vm_has_the_safe_defaults(service, sshd):
    vm = service.add_vm("web1", sshd, pin=False)
    expected = {"name": "web1", "host": sshd.host, "port": sshd.port, "user": sshd.user.name,
                "auth": "key", "strict": True, "allow_sudo": False, "policy": "open",
                "disabled": False, "tags": [], "fingerprint": None, "state": "untested"}
    assert {name: vm[name] for name in expected} == expected
    assert sshd.connections() == 0


def test_add_never_overwrites(service, web1):
    before = service.json("vm", "show", "web1")
    again = service.run("vm", "add", "web1", "other@127.0.0.1:1", "--generate-key")
    assert again.code != 0 and "edit" in again.err
    assert service.json("vm", "show", "web1") == before


@pytest.mark.parametrize("field, values", [
    ("name", ["", "-x", ".x", "a b", "a/b", "a,b", "@a", "é", "x" * 64]),
    ("host", ["", "a b", "a\nb"]), ("user", ["", "a\nb"]), ("port", [0, 65536, -1, "22"]),
    ("tags", [["a b"], [""], [1]]), ("policy", ["closed"]), ("via", ["absent", "web1"]),
    ("approvers", [0, 3]),
])
def test_the_service_itself_refuses_a_bad_field(service, field, values):
    connection = service.connect()
    good = {"name": "web1", "host": "127.0.0.1", "port": 1, "user": "diag", "password": "secret"}
    for value in values:
        assert connection.call("vm.add", **{**good, field: value}).failure, value
    assert connection.call("vm.list").items == []
    connection.ok("vm.add", **good)


def test_an_edit_keeps_what_it_leaves_out(service, sshd):
    service.add_vm("web1", sshd, "--tag", "web", "--policy", "reviewed")
    request = service.hold("web1", f"touch {sshd.dir}/m")
    service.connect().ok("vm.edit", name="web1", password="", key="", policy="reviewed")
    assert service.request(request)["state"] == "pending"
    service.ok("vm", "edit", "web1", "--sudo", "on")
    service.restart()
    vm = service.json("vm", "show", "web1")
    assert (vm["tags"], vm["policy"], vm["fingerprint"]) == (["web"], "reviewed", sshd.fingerprint)
    service.exec("web1", "true", code=0)


def test_the_first_test_sends_no_credential_until_the_key_is_confirmed(lab, service, sshd):
    service.add_vm("web1", sshd, pin=False)
    asked = service.json("vm", "test", "web1", code=75)
    assert (asked["reason"], asked["fingerprint"]) == ("host_key_unconfirmed", sshd.fingerprint)
    assert "ssh-keygen -l" in asked["verify_command"]
    wrong = service.json("vm", "test", "web1", "--fingerprint", lab.key().fingerprint, code=255)
    assert wrong["reason"] == "host_key_mismatch"
    assert (sshd.auth_attempts(), service.json("vm", "show", "web1")["fingerprint"]) == (0, None)
    vm = service.json("vm", "test", "web1", "--fingerprint", sshd.fingerprint)
    assert (vm["fingerprint"], vm["state"]) == (sshd.fingerprint, "ok")
    assert service.json("runs", "list", "--limit", 1)["kind"] == "probe"


def test_nothing_is_pinned_unless_the_login_works(service, sshd):
    service.ok("vm", "add", "web1", sshd.address, "--generate-key")
    test = ["vm", "test", "web1", "--fingerprint", sshd.fingerprint]
    assert service.json(*test, code=255)["reason"] == "auth_failed"
    vm = service.json("vm", "show", "web1")
    assert (vm["fingerprint"], vm["state"]) == (None, "auth_failed")
    sshd.authorize(vm["public_key"])
    assert service.json(*test)["state"] == "ok"


def test_only_unpin_gets_past_a_changed_key(service, web1):
    old = web1.fingerprint
    web1.replace_host_key()
    attempts = web1.auth_attempts()
    for arguments in (["exec", "web1", "--", "true"], ["vm", "test", "web1"],
                      ["vm", "test", "web1", "--fingerprint", web1.fingerprint]):
        said = service.run(*arguments, code=255).err
        assert old in said and web1.fingerprint in said
    service.ok("vm", "edit", "web1", web1.address, "--tag", "edited")
    vm = service.json("vm", "show", "web1")
    assert (vm["fingerprint"], vm["state"], web1.auth_attempts()) == (old, "key_mismatch", attempts)
    service.ok("vm", "unpin", "web1")
    assert service.exec("web1", "true", code=77)["reason"] == "not_tested"
    service.ok("vm", "test", "web1", "--fingerprint", web1.fingerprint)
    service.exec("web1", "true", code=0)
    pin, unpin = service.objects("audit", "list", "--limit", 2)
    assert unpin["action"] == "vm.unpin" and old in str(unpin["old"])
    assert pin["action"] == "vm.test" and web1.fingerprint in str(pin["new"])


def test_a_new_address_never_gets_the_credential_unconfirmed(lab, service, web1):
    other = lab.sshd()
    service.exec("web1", "true", code=0)
    service.ok("vm", "edit", "web1", other.address)
    assert service.exec("web1", "true")["reason"] in ("not_tested", "host_key_mismatch")
    assert other.auth_attempts() == 0


def test_the_state_follows_what_happens(service, web1):
    def state():
        return service.json("vm", "show", "web1")["state"]

    web1.stop()
    assert service.json("vm", "test", "web1", code=255)["reason"] == "connect_failed"
    assert state() == "unreachable"
    web1.start()
    service.exec("web1", "true", code=0)
    assert state() == "ok"
    service.ok("vm", "disable", "web1")
    assert state() == "disabled"
    assert service.json("vm", "test", "web1", code=77)["reason"] == "vm_disabled"


def test_changes_are_audited_and_runs_are_not(service, web1):
    service.exec("web1", "true", code=0)
    service.ok("vm", "edit", "web1", "--policy", "reviewed")
    entry = service.json("audit", "list", "--limit", 1)
    assert (entry["user"], entry["old"]["policy"], entry["new"]["policy"]) == \
        (service.user.name, "open", "reviewed")
    service.ok("vm", "rm", "web1")
    assert actions(service) == ["vm.upsert", "vm.test", "vm.upsert", "vm.delete"]


def test_a_name_that_is_used_again_inherits_nothing(service, web1):
    service.ok("vm", "edit", "web1", "--strict", "off")
    service.ok("vm", "rm", "web1")
    vm = service.add_vm("web1", web1, pin=False)
    assert (vm["strict"], vm["fingerprint"]) == (True, None)


def test_a_jump_host_in_use_cannot_be_deleted(lab, service, web1):
    service.add_vm("inner", lab.sshd(), "--via", "web1")
    refused = service.run("vm", "rm", "web1")
    assert refused.code != 0 and "inner" in refused.err
    service.ok("vm", "disable", "web1")
    assert service.exec("inner", "true", code=77)["reason"] == "vm_disabled"


def test_a_grant_on_a_tag_that_no_vm_has_gets_a_warning(service):
    service.ok("vm", "add", "web1", "diag@127.0.0.1:1", "--generate-key", "--tag", "web")
    granted = service.ok("role", "grant", "nobody", "operator", "--tag", "web", "--tag", "wbe")
    assert "tag wbe" in granted.err and "tag web" not in granted.err
