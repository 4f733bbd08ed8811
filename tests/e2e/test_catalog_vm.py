"""The catalog's operations on a VM, against real servers on loopback."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from endpoints import Authority, Web, idle_port, resolver
from support import Unavailable
from support.system import PATH, find_program, private_etc

STEPS = ["dns", "icmp", "tcp", "tls", "http"]
ZONE = {"vault.test": "vault.privatelink.test", "vault.privatelink.test": "edge.test",
        "edge.test": "10.1.2.3"}


def run(service, *words, code=0):
    return service.json("catalog", "run", "--scope", "web1", *words, code=code)


def reach(service, port, *words, host="127.0.0.1"):
    report = run(service, "net.reach", f"host={host}", f"port={port}", *words)
    assert [row["step"] for row in report["rows"]] == STEPS
    return report, {row["step"]: row["ok"] for row in report["rows"]}


def host_with(lab, service, programs, scripts=(), **env):
    """Registers web1, on which only these programs and scripts exist."""
    directory = lab.directory("bin")
    for name in ["setsid", "sleep", *programs]:
        (directory / name).symlink_to(find_program(name))
    (directory / "sh").symlink_to(find_program("busybox" if "busybox" in programs else "sh"))
    for name, text in dict(scripts).items():
        (directory / name).write_text(f"#!/bin/sh\n{text}\n")
        (directory / name).chmod(0o755)
    service.add_vm("web1", lab.sshd(env={"PATH": str(directory), **env}), "--policy", "catalog")


@pytest.mark.parametrize("programs", [["bash", "timeout", "openssl", "curl", "getent"],
                                      ["curl"], ["bash", "openssl"], ["busybox", "openssl"],
                                      ["nc", "openssl"]],
                         ids="+".join)
def test_reach_names_the_first_step_that_fails(lab, service, programs):
    ca = Authority(lab)
    host_with(lab, service, programs, SSL_CERT_FILE=str(ca.path), CURL_CA_BUNDLE=str(ca.path))
    report, ok = reach(service, Web(lab, ca.issue()).port)
    assert [ok[step] for step in ("dns", "tcp", "tls", "http")] == [True] * 4
    assert report["failed_step"] is None and not report["attention"]
    report, ok = reach(service, Web(lab).port, "wait_seconds=3")
    assert (ok["tls"], ok["http"], report["failed_step"]) == (None, True, None)
    for port, words, step, cause in [
        (idle_port(lab), [], "tcp", "Nothing listens"),
        (Web(lab, ca.issue(days=-1)).port, [], "tls", "expired"),
        (Web(lab, ca.issue("DNS:other.test")).port, [], "tls", "another name"),
        (Web(lab, Authority(lab).issue()).port, [], "tls", "does not trust"),
        (Web(lab).port, ["protocol=https"], "tls", "does not speak TLS"),
        (Web(lab, ca.issue(), 503).port, [], "http", "is failing"),
    ]:
        report, ok = reach(service, port, *words)
        assert (report["failed_step"], ok[step]) == (step, False), report
        assert cause in report["summary"] and report["attention"]
        assert not any(ok[later] for later in STEPS[STEPS.index(step):])


def test_reach_tells_silence_from_refusal(lab, service, web1):
    report, _ = reach(service, idle_port(lab, full=True), "wait_seconds=1")
    assert report["failed_step"] == "tcp" and "dropped" in report["summary"]
    report, ok = reach(service, idle_port(lab, listening=True), "protocol=http", "wait_seconds=1")
    assert ok["tcp"] and report["failed_step"] == "http" and "hung" in report["summary"]
    report, _ = reach(service, idle_port(lab, listening=True), "wait_seconds=1")
    assert report["failed_step"] is None and "No HTTP answer" in report["summary"]


def test_a_bare_host_says_what_is_missing(lab, service):
    host_with(lab, service, [])
    report, ok = reach(service, Web(lab).port)
    assert ok["tcp"] is None and report["rows"][2]["status"] == "tool_missing"
    assert report["partial"] and "bash, nc or curl" in " ".join(report["caveats"])
    for words, tool in [(["host.disks"], "df"), (["host.services"], "systemctl"),
                        (["net.tls", "host=127.0.0.1"], "openssl")]:
        report = run(service, *words, code=1)
        assert report["reason"] == "tool_missing" and tool in report["message"]
        assert report["partial"] and report["rows"] == []
        assert report["attention"] and report["summary"] == "Nothing could be observed."
    for operation in "host.memory", "host.processes", "host.triage", "net.ports":
        assert run(service, operation)["rows"]
    assert {each["kind"] for each in service.objects("runs", "list")} == {"probe", "catalog"}


@pytest.mark.parametrize("program", ["dig", "nslookup", "busybox"])
def test_dns_is_compared_across_resolvers(lab, service, program):
    host_with(lab, service, [program, "timeout"])
    inside, outside = resolver(lab, ZONE), resolver(lab, {**ZONE, "edge.test": "203.0.113.7"})
    servers = [inside, outside, resolver(lab, {}), resolver(lab, None)]
    report = run(service, "net.dns", "host=vault.test.", f"resolvers={','.join(servers)}",
                 "wait_seconds=2")
    assert [(row["resolver"], row["status"], row["addresses"], row["private"])
            for row in report["rows"]] == [
        (inside, "ok", ["10.1.2.3"], True), (outside, "ok", ["203.0.113.7"], False),
        (servers[2], "nxdomain", [], None), (servers[3], "no_answer", [], None)]
    assert report["rows"][0]["cnames"] == ["vault.privatelink.test", "edge.test"]
    assert report["agree"] is False and report["attention"]
    assert run(service, "net.dns", "host=vault.test.", f"resolvers={inside},{inside}")["agree"]


def test_only_a_real_difference_is_a_disagreement(lab, service):
    host_with(lab, service, [], {
        "getent": "echo '10.0.0.1 STREAM app.test'",
        "dig": 'echo "app.test. 60 IN A 10.0.0.${1##*.}"; echo "app.test. 60 IN AAAA fd00::1"'})
    assert run(service, "net.dns", "host=app.test", "resolvers=system,127.0.0.1")["agree"]
    report = run(service, "net.dns", "host=app.test", "resolvers=system,127.0.0.2")
    assert report["agree"] is False and "different addresses, all private" in report["summary"]
    report = run(service, "net.dns", "host=127.0.0.9", "resolvers=system,127.0.0.1")
    assert not report["attention"] and report["rows"][0]["addresses"] == ["127.0.0.9"]


def test_the_systems_resolver_is_asked_by_default(lab, service, web1):
    if not private_etc():
        raise Unavailable("a private resolv.conf needs root")
    address = f"127.53.{os.getpid() >> 8 & 255}.{os.getpid() & 255}"
    resolver(lab, {"app.test": "edge.test", "edge.test": "127.0.0.1"}, address=(address, 53))
    for path, text in [("/etc/resolv.conf", f"nameserver {address}"),
                       ("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: dns\n")]:
        lab.defer(Path(path).write_text, Path(path).read_text())
        Path(path).unlink()
        Path(path).write_text(text)
        Path(path).chmod(0o644)
    rows = run(service, "net.dns", "host=app.test")["rows"]
    assert [(row["resolver"], row["addresses"], row["cnames"]) for row in rows] == [
        (name, ["127.0.0.1"], ["edge.test"]) for name in ("system", address)]
    assert reach(service, Web(lab).port, host="app.test")[1]["http"]
    report, ok = reach(service, 443, host="absent.test")
    assert report["failed_step"] == "dns" and ok["tcp"] is None


@pytest.mark.parametrize("program", ["openssl", "curl"])
def test_a_chain_and_its_expiry(lab, service, program):
    ca = Authority(lab)
    host_with(lab, service, [program], SSL_CERT_FILE=str(ca.path), CURL_CA_BUNDLE=str(ca.path))

    def chain(server, *words):
        return run(service, "net.tls", "host=127.0.0.1", f"port={server.port}", *words)

    server = Web(lab, ca.issue(days=10))
    report = chain(server)
    leaf = report["rows"][0]
    assert (leaf["subject"], leaf["issuer"], leaf["days_left"]) == ("CN=server", "CN=Test CA", 9)
    assert report["trusted"] and report["attention"] and report["partial"] == (program == "curl")
    if program == "openssl":
        assert leaf["names"] == ["localhost", "127.0.0.1"]
        assert report["rows"][1]["subject"] == "CN=Test CA"
    assert chain(server, "server_name=other.test")["trusted"] is False
    expired = chain(Web(lab, ca.issue(days=-1)))
    assert "expired" in expired["summary"] and expired["rows"][0]["days_left"] < 0
    plain = chain(Web(lab))
    assert plain["rows"] == [] and plain["trusted"] is None and plain["attention"]
    assert ":error:" not in plain["summary"]


def test_route_and_path(service, web1):
    find_program("tracepath")
    route, hop = run(service, "net.route", "host=127.0.0.1")["rows"]
    assert (route["kind"], route["interface"], route["gateway"]) == ("route", "lo", None)
    assert (hop["hop"], hop["address"]) == (1, "127.0.0.1")
    assert len(run(service, "net.route", "host=127.0.0.1", "max_hops=0")["rows"]) == 1


def test_listening_ports(lab, service, web1):
    port = idle_port(lab, listening=True)
    [row] = run(service, "net.ports", f"port={port}", "protocol=tcp")["rows"]
    assert (row["address"], row["port"], row["uid"]) == ("127.0.0.1", port, os.getuid())
    assert row["pid"] == (os.getpid() if shutil.which("ss", path=PATH) else None)
    udp = int(resolver(lab, {}).partition(":")[2])
    assert "udp" in [row["protocol"] for row in run(service, "net.ports", f"port={udp}")["rows"]]
    empty = run(service, "net.ports", f"port={idle_port(lab)}", "protocol=tcp")
    assert empty["rows"] == [] and "neither absence nor safety" in " ".join(empty["caveats"])


def test_processes_are_typed_masked_and_cannot_forge_rows(lab, service, web1):
    name = f"p{os.getpid()}"
    program = lab.directory() / f"{name}) \n\x1b[2J"
    program.symlink_to(find_program("sh"))
    child = subprocess.Popen([program, "-c", "read x", "--password=hunter2hunter2",
                              "\nprocess\troot 1 1 R 1 1 1 forged"], stdin=subprocess.PIPE)
    lab.defer(child.communicate)
    report = run(service, "host.processes", f"name={name}")
    [row] = report["rows"]
    assert (row["pid"], row["ppid"], row["user"]) == (child.pid, os.getpid(), web1.user.name)
    assert row["rss_bytes"] > 0 and "[masked]" in row["command"] and report["masked"]
    assert "hunter2" not in str(service.json("runs", "show", report["run"]))
    assert b"\x1b" not in service.ok("catalog", "show", report["run"]).stdout
    top = run(service, "host.processes", "limit=3")
    sizes = [row["rss_bytes"] for row in top["rows"]]
    assert len(sizes) == 3 and sizes == sorted(sizes, reverse=True)
    assert top["partial"] and top["limits"]["applied"] == ["rows"]


def test_a_process_is_found_by_a_name_that_the_kernel_cuts(lab, service, web1):
    program = lab.directory() / f"p{os.getpid()}-with-a-long-name"
    program.symlink_to(find_program("sh"))
    child = subprocess.Popen([program, "-c", "read x"], stdin=subprocess.PIPE)
    lab.defer(child.communicate)
    rows = run(service, "host.processes", f"name={program.name}")["rows"]
    assert [row["pid"] for row in rows] == [child.pid]


def test_memory_and_disks_match_the_machine(service, web1):
    memory = {row["metric"]: row["value"] for row in run(service, "host.memory")["rows"]}
    assert memory["memory_total"] == int(Path("/proc/meminfo").read_text().split()[1]) * 1024
    root = os.statvfs("/")
    disks = {row["mount"]: row for row in run(service, "host.disks", "limit=1000")["rows"]}
    assert abs(disks["/"]["size_bytes"] - root.f_blocks * root.f_frsize) < 4096


DF = """echo 'Filesystem 1024-blocks Used Available Capacity Mounted on'
case $1 in
-Pk) echo '/dev/a 1000 100 900 10% /'; echo '//files/a share 1000 500 500 50% /mnt/a b' ;;
*) echo '/dev/a 1000 990 10 99% /'; echo '//files/a share 0 0 0 - /mnt/a b' ;;
esac"""
SYSTEMCTL = "echo 'nginx.service loaded failed failed A web server'"
JOURNALCTL = """case "$*" in *--unit=nginx*--since=-5min*--priority=err*) ;; *) exit 1 ;; esac
echo '-- Journal begins --'
echo '2026-01-05T08:00:00+0000 web1 nginx[7]: login with password=hunter2hunter2'
echo '2026-01-05T08:00:01+00:00 web1 nginx[7]: missing\tall tools'"""


def test_a_sick_host(lab, service):
    host_with(lab, service, [], {"df": DF, "systemctl": SYSTEMCTL, "journalctl": JOURNALCTL})
    assert [(row["mount"], row["used_percent"], row["inodes_percent"])
            for row in run(service, "host.disks")["rows"]] == [
        ("/", 10, 99), ("/mnt/a b", 50, None)]
    assert len(run(service, "host.disks", "min_percent=60")["rows"]) == 1
    assert run(service, "host.services")["rows"] == [
        {"unit": "nginx.service", "state": "failed", "description": "A web server"}]
    triage = run(service, "host.triage")
    status = {row["check"]: row["status"] for row in triage["rows"]}
    assert [status[name] for name in ("disk", "inodes", "failed_services")] == \
        ["ok", "warning", "warning"]
    assert "inodes, failed_services" in triage["summary"]
    log = run(service, "host.log", "unit=nginx", "minutes=5", "priority=err")
    assert not log["partial"] and log["rows"] == [
        {"time": "2026-01-05T08:00:01.000Z", "message": "nginx[7]: missing\tall tools"},
        {"time": "2026-01-05T08:00:00.000Z", "message": "nginx[7]: login with password=[masked]"}]
    assert "journalctl failed" in run(service, "host.log", "unit=other", code=1)["message"]


def test_a_tool_that_runs_out_of_time_makes_the_report_partial(lab, service):
    host_with(lab, service, [], {"df": f'[ "$1" = -l ] || exit 124; shift\n{DF}',
                                 "traceroute": "echo ' 1  127.0.0.2  0.5 ms'; exit 124"})
    disks = run(service, "host.disks")
    assert disks["partial"] and disks["rows"][0]["inodes_percent"] == 99
    route = run(service, "net.route", "host=127.0.0.1")
    assert route["partial"] and route["rows"][1]["address"] == "127.0.0.2"


def test_a_key_that_spans_lines_of_a_log_is_masked(lab, service):
    key = lab.key("ecdsa").private
    lines = "".join(f"2026-01-05T08:00:00+0000 web1 app[7]: {line}\n"
                    for line in [*key.splitlines(), "started"])
    host_with(lab, service, [], {"journalctl": f"printf %s '{lines}'"})
    report = run(service, "host.log", "unit=app")
    assert report["rows"][0]["message"] == "app[7]: started"
    assert not [line for line in key.splitlines()[1:-2] if line in str(report)]


def test_a_flood_is_capped_and_the_record_stays_json(lab, service):
    line = "2026-01-05T08:00:00+0000 web1 " + "\\001\\377" * 500
    host_with(lab, service, [], {"journalctl": "i=0; while [ $((i += 1)) -le 300 ]; do "
                                               f"printf '{line}\\n'; done"})
    report = run(service, "host.log", "unit=noisy", "limit=1000")
    assert report["partial"] and report["limits"]["applied"] == ["bytes"]
    assert 0 < report["returned"]["rows"] == len(report["rows"]) < 300
    assert not service.json("runs", "show", report["run"])["stdout_truncated"]
    assert service.json("catalog", "show", report["run"]) == report


def test_time_is_capped_and_what_came_is_kept(lab, service, web1):
    service.ok("settings", "set", "sandbox_command_timeout_seconds", 3)
    report = run(service, "net.reach", "host=127.0.0.1", f"port={idle_port(lab, full=True)}",
                 "wait_seconds=10", code=124)
    assert report["partial"] and report["limits"]["applied"] == ["seconds"]
    assert report["rows"][0]["ok"] and report["rows"][2]["ok"] is None
