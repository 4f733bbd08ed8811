"""Keys, certificates and passwords, against real servers."""

import subprocess
from pathlib import Path

import pytest

from remote import failed_test, libssh2_is_old

KINDS = ["ed25519", "ecdsa", "rsa"]


def logs_in(service, server, name="vm"):
    service.ok("vm", "test", name, "--fingerprint", server.fingerprint)
    return service.ok("exec", name, "--", "id -un").out == f"{server.user}\n"


def test_every_type_and_format_of_key_logs_in(lab, service, any_server):
    kinds = [("ed25519",), ("ecdsa",), ("ecdsa", "-b", "384", "-m", "PEM"),
             ("ecdsa", "-b", "521", "-m", "PKCS8"), ("rsa",), ("rsa", "-m", "PEM"),
             ("rsa", "-m", "PKCS8"), ("ed25519", "-Z", "aes256-gcm@openssh.com")]
    for number, (kind, *options) in enumerate(kinds):
        key = lab.key(kind, "open sesame", options)
        any_server.authorize(key)
        service.ok("vm", "add", f"vm{number}", any_server.address, "--key-file", key,
                   "--passphrase-stdin", stdin="open sesame\n")
        assert logs_in(service, any_server, f"vm{number}"), (kind, options)


@pytest.mark.parametrize("algorithm", ["rsa-sha2-512", "rsa-sha2-256"])
def test_rsa_signs_with_the_hash_that_the_server_takes(lab, service, algorithm):
    server = lab.sshd(config=[f"PubkeyAcceptedAlgorithms {algorithm}"])
    key = lab.key("rsa")
    server.authorize(key)
    service.ok("vm", "add", "vm", server.address, "--key-file", key)
    assert logs_in(service, server)


def test_a_generated_key_logs_in_once_it_is_authorized(service, sshd):
    vm = service.json("vm", "add", "vm", sshd.address, "--generate-key")
    assert "authorized_keys" in failed_test(service, "vm", sshd.fingerprint, "auth_failed")
    assert service.json("vm", "show", "vm")["fingerprint"] is None
    sshd.authorize(vm["public_key"])
    assert logs_in(service, sshd)


def test_a_bad_key_is_named_when_the_vm_is_added(lab, service):
    key = lab.key(passphrase="open sesame")
    for path, flags, words in [(f"{key}.pub", [], "public key"), (key, [], "passphrase"),
                               (key, ["--passphrase-stdin"], "Wrong passphrase")]:
        result = service.run("vm", "add", "vm", "diag@127.0.0.1", "--key-file", path, *flags,
                             stdin="wrong\n", code=2)
        assert words in result.err
    assert service.objects("vm", "list") == []


def add_certified(lab, service, kind, principal=None):
    authority, key = lab.key(), lab.key(kind)
    server = lab.sshd(config=[f"TrustedUserCAKeys {authority}.pub"])
    subprocess.run(["ssh-keygen", "-q", "-s", authority, "-I", "test", "-n",
                    principal or server.user.name, f"{key}.pub"], check=True)
    service.ok("vm", "add", "vm", server.address, "--key-file", key,
               "--cert-file", f"{key}-cert.pub")
    return server, key


@pytest.mark.parametrize("kind", KINDS)
def test_a_certificate_logs_in_or_the_librarys_limit_is_named(lab, service, kind):
    server, key = add_certified(lab, service, kind)
    if libssh2_is_old() and kind != "ecdsa":
        message = failed_test(service, "vm", server.fingerprint, "auth_failed")
        assert "libssh2 1.10" in message and "1.11" in message
        server.authorize(key)
    assert logs_in(service, server)


def test_the_certificate_beside_a_key_is_taken(lab, service):
    server, key = add_certified(lab, service, "ecdsa")
    assert service.json("vm", "add", "beside", server.address, "--key-file", key)["has_certificate"]
    assert logs_in(service, server, "beside")
    result = service.run("vm", "edit", "beside", "--generate-key", "--cert-file", f"{key}-cert.pub",
                         code=2)
    assert "no certificate yet" in result.err


def test_a_stale_certificate_beside_a_key_is_left_out(lab, service, sshd):
    key = lab.key()
    sshd.authorize(key)
    subprocess.run(["ssh-keygen", "-q", "-s", lab.key(), "-I", "test", "-V", "20200101:20200102",
                    f"{key}.pub"], check=True)
    add = ("vm", "add", "vm", sshd.address, "--key-file", key)
    assert "expired" in service.run(*add, "--cert-file", f"{key}-cert.pub", code=2).err
    assert "expired" in service.ok(*add).err
    assert logs_in(service, sshd)
    hosts = service.user.write("hosts.csv", f"name,host,user,key_file\nb,127.0.0.1,diag,{key}\n")
    assert "expired" in service.ok("vm", "import", hosts).err
    assert [vm["has_certificate"] for vm in service.objects("vm", "list")] == [False, False]


def test_a_rejected_certificate_shows_its_principals(lab, service):
    server, _ = add_certified(lab, service, "ecdsa", principal="someone-else")
    assert "someone-else" in failed_test(service, "vm", server.fingerprint, "auth_failed")


@pytest.mark.parametrize("server_kind, auth", [
    ("sshd", "password"), ("sshd", "keyboard-interactive"), ("dropbear", "password")])
def test_a_password_logs_in_and_a_wrong_one_is_tried_once(lab, service, server_kind, auth):
    user = lab.accounts.add("diag", password="it's a pass\\w\u00f6rd ")
    server = getattr(lab, server_kind)(user=user, auth=[auth])
    service.ok("vm", "add", "vm", server.address, "--password-stdin", stdin="wrong\n")
    assert "rejected the password" in failed_test(service, "vm", server.fingerprint, "auth_failed")
    log = server.log()
    assert log.count(f"Failed {auth}") + log.count("Bad password") == 1
    service.ok("vm", "edit", "vm", "--password-stdin", stdin=f"{user.password}\n")
    assert logs_in(service, server)


def test_the_password_never_answers_a_second_prompt(lab, service):
    user = lab.accounts.add("diag", password="first-factor")
    server = lab.sshd(user=user, auth=["keyboard-interactive"],
                      config=["AuthenticationMethods keyboard-interactive"])
    stack = Path("/etc/pam.d/sshd")
    lab.defer(stack.write_text, stack.read_text())
    # pam_stress asks a question of its own, and accepts any answer.
    stack.write_text("auth required pam_stress.so\nauth required pam_permit.so\n"
                     "account required pam_stress.so expired\n"
                     "password required pam_unix.so nodelay\n")
    service.add_vm("vm", server, password=True, pin=False)
    assert "one hidden prompt" in failed_test(service, "vm", server.fingerprint, "auth_failed")


def test_a_server_that_takes_no_passwords_is_sent_none(service, sshd):
    service.ok("vm", "add", "vm", sshd.address, "--password-stdin", stdin="secret\n")
    assert "only: publickey" in failed_test(service, "vm", sshd.fingerprint, "auth_failed")
    assert "method password" not in sshd.log()


def test_a_second_factor_is_named(lab, service):
    server = lab.sshd(auth=["publickey", "password"],
                      config=["AuthenticationMethods publickey,password"])
    service.add_vm("vm", server, pin=False)
    assert "password as well" in failed_test(service, "vm", server.fingerprint, "auth_failed")
