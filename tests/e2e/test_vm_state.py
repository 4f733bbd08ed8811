"""A VM's state tells only of the way in that is registered now."""

from mcp_client import Agent


def states(service):
    return {vm["name"]: vm["state"] for vm in service.objects("vm", "list")}


def test_another_way_in_is_untested_and_keeps_the_pin(lab, service, sshd):
    service.add_vm("web1", sshd)
    service.add_vm("inner", sshd, "--via", "web1")
    other = lab.key()

    def importing(user=sshd.user.name, key=sshd.key):
        table = f"name,host,port,user,key_file\nweb1,{sshd.host},{sshd.port},{user},{key}\n"
        return ("vm", "import", service.user.write("vms.csv", table), "--update")

    service.ok("vm", "edit", "web1", "--tag", "web", "--policy", "reviewed")
    service.ok(*importing())
    assert states(service) == {"web1": "ok", "inner": "ok"}

    for change in (lambda: ("vm", "edit", "web1", "--key-file", other),
                   lambda: importing(key=other), lambda: importing(user="other")):
        service.ok(*change())
        assert states(service) == {"web1": "untested", "inner": "untested"}
        assert service.json("vm", "show", "web1")["fingerprint"] == sshd.fingerprint
        service.ok(*importing())
        service.exec("inner", "id", code=0)
        assert states(service) == {"web1": "ok", "inner": "ok"}


def test_a_list_of_vms_is_whole_or_says_why_not(service, sshd):
    names = [f"web{number}" for number in range(1, 201)]
    rows = "".join(f"{name},127.0.0.1,{sshd.port},u{name},{sshd.key},t{len(name)}\n"
                   for name in names)
    service.ok("vm", "import",
               service.user.write("fleet.csv", "name,host,port,user,key_file,tags\n" + rows))
    assert [vm["name"] for vm in service.objects("vm", "list", "--tag", "t4,@t5")] == names[:99]
    assert "Did you mean t4?" in service.ok("vm", "list", "--tag", "T4", "--json").err

    agent = Agent.launch(service)
    assert "Did you mean t4?" in agent.call("vm_list", tag="T4")["note"]
    pages = [agent.call("vm_list")]
    while pages[-1]["next_after"]:
        assert len(pages) < 20
        pages.append(agent.call("vm_list", after=pages[-1]["next_after"]))
    assert len(pages) > 1 and [vm["name"] for page in pages for vm in page["vms"]] == names
