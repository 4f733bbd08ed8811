"""vm import, with ssh itself as the reference."""

import subprocess

import pytest

CONFIG = """\
# A comment, with name, host and user in it.
Include "{home}/conf d/*.conf"
Host web1 web2 !web3 Mixed
    HostName=%h.Example.COM   # a comment
Host web? !web2
\tPORT = 2201
Host web3 "quoted"
    hostname '10.0.0.3'
    User "first"
    User second
    Include {home}/inner
    Port 2203
Host db*
    User dba
    IdentityFile "{home}/keys/%r at %h"
Host db1 10.1.2.3
Match host *.example.com !originalhost web1
    User matched
Match user dba localuser {user}
    Port 2204
Match final host 10.0.0.3 user first
    IdentityFile {home}/keys/absent
Match originalhost nothing exec "touch {home}/ran"
    User never
Host *
    ServerAliveInterval 30
    User fallback
    IdentityFile {home}/keys/default
"""


@pytest.fixture
def key(lab, service):
    return service.user.write("key", lab.key("ed25519").private)


def test_an_ssh_config_is_read_as_ssh_reads_it(service, key):
    home = service.user.home
    for folder in ("keys", "conf d"):
        (home / folder).mkdir()
    service.user.write("conf d/a.conf", "Host included\n  Port 2299\nHost web2\n  User early\n")
    service.user.write("inner", "Host unreachable\n  Port 1\nHost quoted\n  Port 2205\n")
    for name in ("default", "dba at db1"):
        service.user.write(f"keys/{name}", key.read_text())
    config = service.user.write("config", CONFIG.format(home=home, user=service.user.name))
    *hosts, summary = service.objects("vm", "import", config)
    assert not (home / "ran").exists()
    assert {host["name"]: host["key_file"] for host in hosts} == {
        **dict.fromkeys(["included", "web1", "web2", "web3", "Mixed", "quoted", "10.1.2.3"],
                        f"{home}/keys/default"),
        "db1": f"{home}/keys/dba at db1"}
    vms = service.objects("vm", "list")
    assert summary["added"] == len(vms) == len(hosts)
    for vm in vms:
        lines = subprocess.run(["ssh", "-F", config, "-G", vm["name"]], check=True, text=True,
                               capture_output=True, stdin=subprocess.DEVNULL).stdout.splitlines()
        wanted = dict(line.split(" ", 1) for line in lines)
        assert (vm["host"], vm["user"], str(vm["port"])) == (
            wanted["hostname"], wanted["user"], wanted["port"]), vm["name"]


def test_an_imported_chain_of_jump_hosts_runs_commands(lab, service):
    servers = {name: lab.sshd() for name in ("target", "inner", "gate")}
    text = "Host target\n ProxyJump gate,inner\nHost inner\n ProxyJump gate\n"
    for name, server in servers.items():
        path = service.user.write(f"{name}.key", server.key.private)
        text += f"Host {name}\n HostName 127.0.0.1\n Port {server.port}\n IdentityFile {path}\n"
    service.ok("vm", "import", "-", stdin=text)
    assert {vm["name"]: vm["via"] for vm in service.objects("vm", "list")} == {
        "gate": None, "inner": "gate", "target": "inner"}
    known = "".join(f"[{server.host}]:{server.port} {server.host_keys['ed25519'].public}\n"
                    for server in servers.values())
    service.ok("vm", "test", "@all", "--known-hosts", service.user.write("known", known))
    assert service.exec("target", "echo hi")["stdout"] == "hi\n"


def test_a_match_that_cannot_be_decided_is_a_warning(service, key):
    text = f"Host a\n IdentityFile {key}\nMatch exec true\n Port 1\n"
    assert "stdin:3: This Match" in service.ok("vm", "import", "-", stdin=text).err
    assert service.json("vm", "show", "a")["port"] == 22


def test_an_include_loop_is_a_problem(service):
    path = service.user.write("loop", f"Include {service.user.home}/loop\n" * 2)
    assert "include itself" in service.run("vm", "import", path, code=2).err


def test_an_import_is_all_or_nothing_and_names_every_line(service, key):
    service.user.write("junk", "not a key")
    path = service.user.write("hosts.csv", "name,host,port,user,key_file,tags\n"
                              "good,h,22,u,key,\nport,h,x,u,key,\n\nlost,h,22,u,absent,\n"
                              "junk,h,22,u,junk,\n")
    failure = service.json("vm", "import", path, code=2)
    assert [problem.split(":")[1] for problem in failure["problems"]] == ["3", "5", "6"]
    assert service.run("vm", "import", path, code=2).err.count("hosts.csv:") == 3
    assert service.objects("vm", "list") == []
    service.ok("vm", "import", path, "--only", "g*,junk", "--skip", "junk")
    assert service.json("vm", "list")["name"] == "good"


def test_an_import_can_be_tried_repeated_and_updated(service, key):
    def run(port, *options, code=0):
        path = service.user.write("hosts", "Our hosts;;\r\nName;Host;Port;User;Tags;Via\r\n"
                                  f"web1;h;{port};u;web, prod;gate\r\ngate;g;;u;;\r\n")
        return service.objects("vm", "import", path, "--key-file", key, *options, code=code)[-1]

    assert run(22, "--dry-run")["added"] == 2 and service.objects("vm", "list") == []
    assert run(22)["added"] == 2
    assert run(22)["unchanged"] == 2
    assert "--update" in run(23, code=2)["message"]
    assert run(23, "--update")["updated"] == 1
    vm = service.json("vm", "show", "web1")
    assert (vm["port"], sorted(vm["tags"]), vm["via"]) == (23, ["prod", "web"], "gate")


def test_each_encrypted_key_takes_one_passphrase(lab, service):
    for name in ("one", "two"):
        service.user.write(name, lab.key("ed25519", passphrase=f"secret {name}").private)
    path = service.user.write("hosts.csv", "name,host,user,key\na,a,u,one\nb,b,u,one\nc,c,u,two\n")
    assert "--passphrase-stdin" in service.run("vm", "import", path, code=2).err
    service.ok("vm", "import", path, "--passphrase-stdin", stdin="secret one\nsecret two\n")
    assert len(service.objects("vm", "list")) == 3
