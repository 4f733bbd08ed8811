"""Addresses, jump hosts, host keys and algorithms."""

import random
import socket
import threading
from pathlib import Path

import pytest

from remote import cancel_running, failed_test, libssh2_is_old, wait_until_bare
from support import wait_until


def echoes(service, name):
    return service.ok("exec", name, "--", "echo hi").out == "hi\n"


def test_a_name(service, sshd):
    service.ok("vm", "add", "vm", f"{sshd.user}@localhost:{sshd.port}", "--key-file", sshd.key)
    service.ok("vm", "test", "vm", "--fingerprint", sshd.fingerprint)
    assert echoes(service, "vm")


def test_ipv6(lab, service):
    try:
        server = lab.sshd(host="::1")
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    service.add_vm("vm", server)
    assert echoes(service, "vm")


def test_a_name_that_cannot_be_looked_up(service, sshd):
    # No label may be this long, so the resolver fails without asking anyone.
    service.ok("vm", "add", "vm", f"diag@{'x' * 70}.invalid", "--key-file", sshd.key)
    assert "name lookup" in failed_test(service, "vm", sshd.fingerprint, "connect_failed")


def test_a_cancel_ends_a_name_lookup(lab, service, sshd, accounts):
    hosts, resolver = Path("/etc/hosts"), Path("/etc/resolv.conf")
    if resolver.is_symlink():
        pytest.skip("the private /etc does not cover resolv.conf")
    for path in hosts, resolver:
        lab.defer(path.write_text, path.read_text())
    with socket.socket(type=socket.SOCK_DGRAM) as silent:
        silent.bind((f"127.53.{random.randrange(256)}.1", 53))
        silent.settimeout(60)
        resolver.write_text(f"nameserver {silent.getsockname()[0]}\noptions timeout:30\n")
        hosts.write_text("127.0.0.1 vm.test\n")
        service.ok("settings", "set", "idle_connection_seconds", 0)
        service.ok("vm", "add", "vm", f"{sshd.user}@vm.test:{sshd.port}", "--key-file", sshd.key)
        service.ok("vm", "test", "vm", "--fingerprint", sshd.fingerprint)
        hosts.write_text("")
        process = service.spawn("exec", "--json", "vm", "--", "true")
        silent.recv(512)
        cancel_running(service)
        assert service.finish(process, timeout=15).json["reason"] == "cancelled"


def test_a_busy_server_is_tried_again(lab, service):
    server = lab.sshd(config=["MaxStartups 1"])
    service.ok("settings", "set", "idle_connection_seconds", 0)
    service.add_vm("vm", server)
    wait_until_bare(server)
    with socket.create_connection((server.host, server.port)) as other_client:
        other_client.recv(100)
        process = service.spawn("exec", "vm", "--", "true")
        wait_until(lambda: "past MaxStartups" in server.log() or process.poll(), "a drop")
    service.finish(process, code=0)


def test_a_refusal(service, web1):
    web1.stop()
    run = service.exec("web1", "true", code=255)
    assert (run["reason"], run["exit_code"], run["may_be_running"]) == \
        ("connect_failed", None, False)
    assert "refused" in run["message"] and str(web1.port) in run["message"]


@pytest.mark.parametrize("greeting, words", [
    (b"HTTP/1.1 400 Bad Request\r\n\r\n", 'not an SSH server: it said "HTTP/1.1 400 Bad Request"'),
    (b"", "closed before any SSH greeting"),
    (b"SSH-2.0-broken\r\n" + b"\xff" * 64, "handshake failed")], ids=["http", "mute", "junk"])
def test_a_port_that_is_not_ssh(service, sshd, greeting, words):
    def serve():
        while True:
            try:
                with listener.accept()[0] as client:
                    client.recv(100)
                    client.sendall(greeting)
            except OSError:
                return

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        service.ok("vm", "add", "vm", f"diag@127.0.0.1:{listener.getsockname()[1]}",
                   "--key-file", sshd.key)
        assert words in failed_test(service, "vm", sshd.fingerprint, "connect_failed")
        listener.shutdown(socket.SHUT_RDWR)


@pytest.mark.parametrize("kinds", [["rsa", "ecdsa", "ed25519"], ["rsa", "ecdsa"]])
def test_the_key_shown_is_the_one_that_ssh_would_show(lab, service, kinds):
    server = lab.sshd(host_keys=kinds)
    service.add_vm("vm", server, pin=False)
    answer = service.json("vm", "test", "vm", code=75)
    assert answer["fingerprint"] == server.host_keys[kinds[-1]].fingerprint
    assert server.auth_attempts() == 0


def test_any_of_the_servers_keys_may_be_confirmed(lab, service):
    server = lab.sshd(host_keys=["ed25519", "ecdsa"])
    service.add_vm("vm", server, pin=False)
    failed_test(service, "vm", lab.key().fingerprint, "host_key_mismatch")
    assert server.auth_attempts() == 0
    confirmed = server.host_keys["ecdsa"].fingerprint
    assert service.json("vm", "test", "vm", "--fingerprint", confirmed)["fingerprint"] == confirmed
    assert service.exec("vm", "true", code=0)["fingerprint"] == confirmed


def test_a_server_that_gains_a_better_key_still_matches(lab, service):
    server = lab.sshd(host_keys=["ecdsa"])
    service.add_vm("vm", server)
    server.add_host_key("ed25519")
    assert echoes(service, "vm")


@pytest.mark.parametrize("new_kind", ["ed25519", "ecdsa"])
def test_a_replaced_key_gets_no_credential(lab, service, web1, new_kind):
    pinned, attempts = web1.fingerprint, web1.auth_attempts()
    web1.host_keys = {new_kind: lab.key(new_kind)}
    web1.restart()
    run = service.exec("web1", "true", code=255)
    assert run["reason"] == "host_key_mismatch"
    for words in pinned, web1.fingerprint, "sandboxvm vm unpin web1":
        assert words in run["message"]
    assert web1.auth_attempts() == attempts


@pytest.mark.parametrize("options, noun", [
    ({"host_keys": ["rsa"]}, "host key"),
    ({"config": ["MACs hmac-sha2-512-etm@openssh.com", "Ciphers aes256-ctr"]}, "MAC"),
    ({"config": ["Ciphers aes256-gcm@openssh.com"]}, "cipher"),
    ({"config": ["Ciphers chacha20-poly1305@openssh.com"]}, "cipher")])
def test_a_hardened_server_works_or_the_librarys_limit_is_named(lab, service, options, noun):
    server = lab.sshd(**options)
    service.add_vm("vm", server, pin=not libssh2_is_old())
    if libssh2_is_old():
        message = failed_test(service, "vm", server.fingerprint, "connect_failed")
        for words in f"no {noun} algorithm in common", "libssh2 1.10", "1.11", "sshd_config":
            assert words in message
    else:
        assert echoes(service, "vm")


@pytest.mark.parametrize("exchange", [
    "ecdh-sha2-nistp384", "diffie-hellman-group14-sha256", "diffie-hellman-group-exchange-sha256"])
def test_an_older_server(lab, service, exchange):
    service.add_vm("vm", lab.sshd(host_keys=["rsa"], config=[
        f"KexAlgorithms {exchange}", "HostKeyAlgorithms ssh-rsa", "MACs hmac-sha1"]))
    assert echoes(service, "vm")


def test_no_key_exchange_in_common(lab, service):
    server = lab.sshd(config=["KexAlgorithms sntrup761x25519-sha512@openssh.com"])
    service.add_vm("vm", server, pin=False)
    message = failed_test(service, "vm", server.fingerprint, "connect_failed")
    assert "no key exchange algorithm in common" in message and "curve25519-sha256" in message


def test_a_chain_of_jump_hosts_each_with_its_pin(lab, service):
    outer, inner, target = lab.sshd(), lab.dropbear(), lab.sshd()
    service.add_vm("outer", outer)
    service.add_vm("inner", inner, "--via", "outer")
    service.add_vm("vm", target, "--via", "inner", "--strict", "off")
    data = bytes(range(256)) * 1024
    assert service.ok("exec", "--stdin", "vm", "--", "cat", stdin=data).stdout == data
    assert len(service.ok("exec", "vm", "--", "head -c 20000000 /dev/zero").stdout) == 20_000_000
    assert f"port {inner.port}" in outer.log()

    connections, logins = target.connections(), inner.logins()
    inner.replace_host_key()
    service.restart()  # The outer host may be slow to say that the warm connection has gone.
    run = service.exec("vm", "true", code=255)
    assert run["reason"] == "host_key_mismatch" and "vm unpin inner" in run["message"]
    assert (target.connections(), inner.logins()) == (connections, logins)


@pytest.mark.parametrize("config, words", [([], "can't reach"),
                                           (["AllowTcpForwarding no"], "refuses to forward")])
def test_a_jump_host_that_gets_no_further(lab, service, sshd, config, words):
    service.add_vm("jump", lab.sshd(config=config))
    service.add_vm("vm", sshd, "--via", "jump", pin=False)
    sshd.stop()
    assert f"jump {words}" in failed_test(service, "vm", sshd.fingerprint, "connect_failed")


@pytest.mark.parametrize("jump", [False, True])
def test_many_vms_behind_one_server(lab, service, any_server, jump):
    slow = lab.proxy(any_server, delay=0.005)
    service.ok("settings", "set", "sandbox_max_sessions", 32)
    service.ok("settings", "set", "idle_connection_seconds", 0)
    service.add_vm("jump", slow)
    for number in range(16):
        service.ok("vm", "add", f"vm{number}", any_server.address if jump else slow.address,
                   "--key-file", slow.key, "--tag", "many", *["--via", "jump"] * jump)
    tests = [service.spawn("vm", "test", f"vm{number}", "--fingerprint", slow.fingerprint)
             for number in range(16)]
    for test in tests:
        service.finish(test, code=0)
    assert "MaxStartups" not in any_server.log()
