"""What sandboxes reach. Every packet stays in network namespaces that the test has made."""

import json
import os
import signal
from pathlib import Path

import pytest

from support import alive, contents, wait_until
from support.island import PRIVATE, PUBLIC, PUBLIC6, VM, VM6, Site
from workspaces import Chat

TOKEN = "q7-Zebra-41-quartz"
VALUE = f"Key {TOKEN} $x'\"%[\\"


def url(address):
    return f"http://[{address}]" if ":" in address else f"http://{address}"


@pytest.fixture
def site(lab):
    return Site(lab)


def test_without_a_policy_only_public_addresses_are_open(site):
    assert site.group["enforces"]["network"] and site.group["enforces"]["proxy"]
    public = [url(PUBLIC), url(PUBLIC6), "https://www.example.test", "six.example.test:8080"]
    private = [*map(url, [*PRIVATE, VM, VM6]), "db.example.test", "db6.example.test",
               "vm.example.test"]
    # The gateways of slirp4netns stand for the VM's loopback.
    never = ["loop.example.test", url("198.19.255.2"), url("198.19.255.3"), url("fd00::2")]
    site.expect({**dict.fromkeys(public, 200), **dict.fromkeys(private + never, 0)})
    assert len(site.island.seen) == len(public)
    assert site.denials()[(PRIVATE[0], 80, "private_address")] == 2
    assert (PRIVATE[-1], 80, "private_address") in site.denials()
    assert site.cli.json("box", "show", "b")["exposure"] is None

    site.egress("set", "--private-network", "on")
    site.expect({**dict.fromkeys(public + private, 200), **dict.fromkeys(never, 0)})
    assert "private network" in site.cli.json("box", "show", "b")["exposure"]

    site.egress("set", "--private-network", "off", "--https-only", "on")
    site.expect({"https://www.example.test": 200, "www.example.test": 0,
                 "https://db.example.test": 0})
    assert set(site.denials()) == {(PUBLIC, 80, "https_only"), (PRIVATE[0], 443, "private_address")}

    site.egress("set", "--mode", "none")
    assert site.helpers() == []
    site.expect({f"-k https://{PUBLIC}": 0})
    assert site.island.vm_network() == site.untouched


def test_the_proxy_goes_by_host_and_is_the_only_way_out(site):
    site.expect({"other.test": 200})
    site.egress("allow", "*.Example.test.", "www.example.test:8080")
    assert site.egress("block", "api.example.test")["mode"] == "allowlist"
    site.island.seen.clear()
    allowed = ["www.example.test", "https://www.example.test", "www.example.test:8080",
               "https://six.example.test"]
    site.expect({
        **dict.fromkeys(allowed, 200),
        "api.example.test": 403, "https://api.example.test": 0, "six.example.test:8080": 403,
        "https://other.test": 0, "example.test": 403, "wwwexample.test": 403,
        "www.example.test.other.test": 403, "db.example.test": 403, "https://db6.example.test": 0,
        "vm.example.test": 403, "loop.example.test": 403, "absent.example.test": 403,
        url(PUBLIC): 0, url(PUBLIC6): 0, f"-H 'Host: {PUBLIC}' www.example.test": 403,
        f"--resolve www.example.test:80:{PUBLIC} www.example.test": 0,
        "-p -x www.example.test:80 other.test": 0,
    })
    assert len(site.island.seen) == len(allowed)
    # The proxy must wait for a greeting that comes a moment after the connection.
    assert site.sh("for i in $(seq 30); do curl -sf https://www.example.test || break; done"
                   ).count("path") == 30
    assert site.sh(f"nslookup leak.other.test {PUBLIC} >/dev/null; ls /sys/class/net") == "lo\n"
    assert "leak" not in site.island.lookups() and "wwwexample" not in site.island.lookups()
    assert {("api.example.test", 443, "blocked"), ("other.test", 443, "not_allowed"),
            ("db6.example.test", 443, "private_address"), ("absent.example.test", 80, "unresolved"),
            (PUBLIC, 80, "no_host_name")} <= set(site.denials())
    assert "not_allowed" in site.cli.ok("egress", "denials", "b").out

    site.egress("set", "--mode", "open", "--private-network", "on", "--https-only", "on")
    site.expect({"https://other.test": 200, "https://db.example.test": 200, "other.test": 403,
                 "https://api.example.test": 0, "https://loop.example.test": 0})
    assert not site.egress("forget", "api.example.test")["proxy"]
    site.expect({"https://api.example.test": 200})
    assert site.island.vm_network() == site.untouched


def test_a_secret_reaches_its_host_and_nothing_else(site, lab):
    def sent(request):
        site.island.seen.clear()
        site.expect({request: 200})
        return site.island.seen[0]["headers"].get_all("X-Key")

    for host in ("api.example.test", "forged.example.test"):
        policy = site.egress("inject", host, "X-Key", stdin=VALUE + "\n")
    assert policy["secrets"][0] == {"host": "api.example.test", "header": "x-key"}
    assert sent("-H 'x-key: mine' https://api.example.test") == [VALUE]
    assert sent("api.example.test") is None
    assert sent("https://www.example.test") is None
    site.island.seen.clear()
    site.expect({"https://forged.example.test": 503, "-X TRACE https://api.example.test": 403,
                 "-H 'Host: other.test' https://api.example.test": 403})
    assert site.island.seen == []

    inside = site.cli.ok("exec", "box:b", "--", "cat /proc/*/environ /proc/*/comm; env").out
    assert TOKEN not in inside and "haproxy" not in inside
    # As if the host had sent it back.
    echoed = site.cli.exec("box:b", f"echo {VALUE[::-1].encode().hex()} | xxd -r -p | rev", code=0)
    assert site.cli.json("runs", "show", echoed["id"])["stdout"].strip() == "[masked]"
    for path in [*Path("/proc").glob("[0-9]*/cmdline"), *lab.dir.rglob("*")]:
        if path.is_file() and not path.is_symlink():
            assert TOKEN.encode() not in contents(path), path
    assert TOKEN not in site.cli.ok("audit", "export").out

    site.cli.ok("key", "rotate")
    site.cli.restart()
    site.cli.ok("box", "suspend", "b")
    assert sent("https://api.example.test") == [VALUE]

    site.cli.ok("vm", "edit", "vm", "--strict", "on")
    request = site.cli.hold("box:b", "rm -rf /tmp/x")
    site.egress("revoke", "api.example.test", "x-key")
    assert site.cli.request(request)["state"] == "void"
    assert sent("https://api.example.test") is None
    site.egress("revoke", "forged.example.test", "X-Key")
    site.sh("rm -rf /tmp/x")


def test_the_network_comes_back_and_goes_with_the_sandbox(site):
    first = {"www.example.test": 200, "other.test": 403}
    site.egress("allow", "www.example.test")
    helpers = site.helpers()
    site.expect(first)
    assert site.helpers() == helpers and len(helpers) == 3

    os.kill(helpers[0], signal.SIGKILL)
    wait_until(lambda: not alive(helpers[0]))
    site.expect(first)

    site.cli.ok("box", "suspend", "b", "--mode", "memory")
    site.egress("allow", "other.test")
    assert site.helpers() == []
    site.expect({"other.test": 200})

    site.cli.ok("vm", "disable", "vm")
    assert "The policy is saved" in site.egress("forget", "other.test", code=77)["message"]
    site.cli.ok("vm", "enable", "vm")
    site.expect(first)

    # Both go on in the background, and the power cut would hit them at a different point each time.
    wait_until(lambda: not {"halted", "reconnect"} & set(json.loads(
        site.cli.sql("SELECT options FROM boxes")[0]["options"])),
               "the end of the halt, and the saved policy")
    site.vm.reboot()
    site.expect(first)

    helpers = site.helpers()
    site.cli.ok("box", "rm", "b")
    wait_until(lambda: not any(map(alive, helpers)), "the helpers to end")
    assert not list(site.vm.dir.rglob("egress"))


def test_a_halt_that_cannot_hold_the_packets_is_not_called_one(site):
    cli = site.cli
    (site.bin / "nft").symlink_to("/bin/false")
    cli.ok("settings", "set", "sandbox_tools_enabled", "false")
    failed = wait_until(lambda: cli.objects("runs", "list", "--vm=box:b", "--status=failed"),
                        "a try")
    assert "its network could not be cut" in cli.json("runs", "show", failed[0]["id"])["stderr"]
    shown = cli.json("box", "show", "b")
    assert (shown["halted"], shown["halt_pending"]) == (False, True)

    (site.bin / "nft").unlink()
    wait_until(lambda: cli.json("box", "show", "b")["halted"], "the halt")
    cli.ok("settings", "unset", "sandbox_tools_enabled")
    site.expect({url(PUBLIC): 200})

    # A stopped chat leaves checks running. One follows each failure, and finds it frozen.
    cli.ok("settings", "set", "workspace_group", "g")
    cli.ok("settings", "set", "workspace_image", "base")
    Chat.launch(cli, "--chat", "c").sh("ls")
    name = cli.json("workspace", "list")["name"]
    (site.bin / "nft").symlink_to("/bin/false")
    cli.ok("chats", "stop", "c")
    wait_until(lambda: len(cli.objects("runs", "list", f"--vm=box:{name}", "--status=failed")) > 2,
               "a third try")
    shown = cli.json("box", "show", name)
    assert (shown["halted"], shown["halt_pending"]) == (False, True)
    (site.bin / "nft").unlink()
    wait_until(lambda: cli.json("box", "show", name)["halted"], "the halt")


def test_a_vm_that_cannot_enforce_the_policy_gives_no_network(site):
    (site.bin / "haproxy").symlink_to("/bin/false")
    assert not site.cli.json("group", "check", "g")["enforces"]["proxy"]
    site.expect({url(PUBLIC): 200})
    policy = site.egress("block", "other.test")
    assert not policy["enforced"] and "HAProxy" in policy["warnings"][0]
    site.expect({url(PUBLIC): 0, "www.example.test": 0})

    # It breaks after the probe.
    (site.bin / "nft").symlink_to("/bin/false")
    site.egress("forget", "other.test", code=1)
    run = site.cli.exec("box:b", "ls /sys/class/net", code=0)
    assert run["stdout"] == "lo\n" and "has no network" in run["stderr"]

    assert not site.cli.json("group", "check", "g")["enforces"]["network"]
    assert "none (see" in site.cli.ok("group", "show", "g").out
    assert site.sh("ls /sys/class/net") == "lo\n"

    before = site.egress("show")
    for host in ("https://a.test", "10.0.0.0/8", PUBLIC, "0x7f000001", "::1", "a b", "*", "a.*.b",
                 "a.test:0", "a..test", "é.test", "a'$(b)", "a\nb", "x" * 64):
        assert site.egress("allow", "fine.test", host, code=2)["reason"] == "invalid", host
    for host, header, value in (("*.a.test", "A", "x"), ("a.test:8443", "A", "x"),
                                ("a.test", "Host", "x"), ("a.test", f"A: {TOKEN}", "x"),
                                ("a.test", "A", "a\tb"), ("a.test", "A", "x" * 5000)):
        assert TOKEN not in site.egress("inject", host, header, stdin=value, code=2)["message"]
    assert site.egress("forget", "a.test", code=1)["reason"] == "not_found"
    assert site.egress("show") == before
