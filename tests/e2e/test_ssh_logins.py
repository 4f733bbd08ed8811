"""How long a login is used, and how often a refused one is tried."""

import pytest

from remote import FREE, fake_clock
from support import wait_until


@pytest.fixture
def set_clock(lab, service):
    return fake_clock(lab, service)


@pytest.mark.parametrize("where", ["target", "jump host"])
def test_access_taken_away_on_the_vm_ends_within_a_minute(lab, service, set_clock, sshd, where):
    jump = lab.sshd()
    service.add_vm("jump", jump)
    service.add_vm("web1", sshd, *FREE, "--via", "jump")
    service.exec("web1", "true", code=0)
    (sshd if where == "target" else jump).authorized_keys.write_text("")
    set_clock("+60")
    assert service.exec("web1", f"touch {sshd.dir}/m")["reason"] == "auth_failed"
    assert not (sshd.dir / "m").exists()


def test_a_change_of_groups_shows_within_a_minute(lab, service, set_clock, accounts):
    user = accounts.add("diag", groups=["payroll"])
    service.add_vm("web1", lab.sshd(user=user))
    assert "payroll" in service.exec("web1", "id")["stdout"]
    accounts.leave(user, "payroll")
    set_clock("+60")
    assert "payroll" not in service.exec("web1", "id", code=0)["stdout"]


def client_port(service):
    return service.exec("web1", "echo $SSH_CONNECTION", code=0)["stdout"].split()[1]


@pytest.mark.parametrize("spares", ["on", "off"])
def test_a_login_in_use_is_renewed_ahead(lab, service, set_clock, sshd, spares):
    service.add_vm("web1", sshd, "--spare-shells", spares)
    old_port, logins, latch = client_port(service), sshd.logins(), lab.latch()
    set_clock("+30")
    running = service.submit("web1", f"{latch.command}; echo $SSH_CONNECTION")
    latch.wait()
    wait_until(lambda: service.json("status")["idle_connections"] == 1, "the new connection")
    new_port = client_port(service)
    latch.release()
    assert service.wait_run(running)["stdout"].split()[1] == old_port != new_port
    assert client_port(service) == new_port and sshd.logins() == logins + 1


def test_a_refused_renewal_is_not_repeated_and_spares_what_runs(lab, service, set_clock, web1):
    client_port(service)
    web1.authorized_keys.write_text("")
    connections, latch = web1.connections(), lab.latch()
    set_clock("+30")
    running = service.submit("web1", latch.command)
    wait_until(lambda: web1.connections() > connections, "the renewal")
    for _ in range(3):
        assert service.exec("web1", "true")["reason"] == "auth_failed"
    latch.release()
    assert service.wait_run(running)["status"] == "succeeded"
    wait_until(lambda: service.json("status")["idle_connections"] == 0, "the old login's end")
    assert web1.connections() == connections + 1


def test_a_jump_host_that_refuses_is_tried_once_for_a_fleet(lab, service, sshd):
    jump, names = lab.sshd(), [f"web{number}" for number in range(12)]
    service.ok("settings", "set", "idle_connection_seconds", 0)
    service.add_vm("jump", jump)
    for name in names:
        service.add_vm(name, sshd, "--via", "jump")

    def tries_for_fleet():
        before = jump.connections()
        runs = service.objects("exec", ",".join(names), "--", "true", code=None)
        assert [run["reason"] for run in runs] == ["auth_failed"] * 12
        assert len({run["message"] for run in runs}) == 1 and "on jump" in runs[0]["message"]
        return jump.connections() - before

    jump.authorized_keys.write_text("")
    assert [tries_for_fleet(), tries_for_fleet()] == [1, 0]

    before = jump.connections()
    service.run("vm", "test", "web0", code=255)
    assert jump.connections() == before + 1
    jump.authorize(jump.key)
    service.ok("vm", "test", "web0")
    service.ok("exec", ",".join(names), "--", "true")

    # Last, because a Test right after these would count as one of them.
    jump.authorized_keys.write_text("")
    assert tries_for_fleet() == 1
    before = jump.connections()
    service.run("vm", "test", *names, code=255)
    assert before < jump.connections() < before + 12


def test_an_edit_of_the_credential_tries_again_at_once(lab, service, sshd):
    service.ok("settings", "set", "idle_connection_seconds", 0)
    service.add_vm("web1", sshd)
    key = lab.key()
    sshd.authorized_keys.write_text(key.public)
    assert service.exec("web1", "true")["reason"] == "auth_failed"
    service.ok("vm", "edit", "web1", "--key-file", key)
    service.exec("web1", "true", code=0)
