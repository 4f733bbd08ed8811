"""Test and Edit on several marked VMs."""

from console_driver import enter, open_console, step, unwrapped


def test_each_marked_vm_is_tested_and_each_new_key_is_confirmed(service, sshd):
    service.add_vm("web1", sshd)
    for name in "web2", "web3", "web4":
        service.add_vm(name, sshd, pin=False)
    service.ok("vm", "disable", "web4")
    terminal = open_console(service, "web4")
    step(terminal, "*", "4 marked")
    step(terminal, "t", "Confirm the host key of web2")
    enter(terminal, "no", "shows the next host key")
    step(terminal, "Enter", "Confirm the host key of web3")
    screen = unwrapped(enter(terminal, "yes", "Test of 4 VMs: 2 ok, 2 not"))
    assert "web2: Its host key is not confirmed." in screen and "web4: " in screen
    pinned = [name for name in ("web1", "web2", "web3", "web4")
              if service.json("vm", "show", name)["fingerprint"]]
    assert pinned == ["web1", "web3"]


def test_an_edit_changes_only_what_was_touched_and_names_each_failure(service, sshd):
    service.add_vm("web1", sshd, "--tag", "old", "--tag", "eu", "--policy", "reviewed", pin=False)
    service.add_vm("web2", sshd, "--tag", "old", "--tag", "us", pin=False)
    service.add_vm("web3", sshd, "--tag", "old", pin=False)
    terminal = open_console(service, "web3")
    step(terminal, "*", "3 marked")
    step(terminal, "e", "Edit 3 VMs")
    step(terminal, "Enter", "Nothing is changed yet")
    screen = unwrapped(enter(terminal, "\t\t\t\x15new", "Change 3 VMs?"))
    assert "Tags added new Tags removed old" in screen
    service.ok("vm", "rm", "web3")
    assert "web3: " in step(terminal, "y", "Edit of 3 VMs: 2 saved, 1 not")
    vms = [service.json("vm", "show", name) for name in ("web1", "web2")]
    assert [(sorted(vm["tags"]), vm["policy"]) for vm in vms] == [
        (["eu", "new"], "reviewed"), (["new", "us"], "open")]
