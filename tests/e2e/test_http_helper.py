"""sandboxvm-http as a process: what it has when it meets a server, and its death."""

import os
import re
import signal
import threading
from pathlib import Path

import pytest

from endpoints import CLIENT, SECRET, TENANT, Azure, Web
from forges import Driver
from support import alive, wait_until
from support.github import GitHub
from support.service import helpers_of

READ = ["catalog", "run", "--scope", "prod", "entra.users", "--json"]


def filters(pid):
    return int(re.search(r"Seccomp_filters:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


@pytest.mark.parametrize("sent, words", [(signal.SIGKILL, "died of signal 9"),
                                         (signal.SIGSTOP, "stopped answering")])
def test_a_lost_helper_fails_its_own_run_only(lab, sent, words):
    azure = Azure(lab)
    azure.lists["/v1.0/users"] = [{"id": "1"}]
    service = lab.service(config=azure.config)
    service.ok("scope", "add", "prod", "--tenant", TENANT, "--client-id", CLIENT, "--secret-stdin",
               stdin=SECRET + "\n")
    release = threading.Event()
    lab.defer(release.set)
    azure.script.append(lambda _: release.wait() and None)
    if sent == signal.SIGSTOP:
        service.ok("settings", "set", "sandbox_command_timeout_seconds", 4)
    client = service.spawn(*READ)
    wait_until(lambda: azure.gets and not azure.script)
    # The process that had the client secret has ended, and this one is past its second filter.
    [helper] = service.helpers("http")
    assert filters(helper) == filters(service.pid) + 2
    os.kill(helper, sent)

    service.ok("settings", "set", "sandbox_command_timeout_seconds", 45)
    assert len(service.ok(*READ).json["rows"]) == 1
    failure = service.finish(client).json
    assert failure["reason"] == "failed"
    assert f"sandboxvm-http {words}" in failure["message"] and "Try again" in failure["message"]
    assert not alive(helper)


def test_the_token_of_a_killed_helper_is_revoked(lab):
    github = GitHub(lab)
    github.create_repository("acme/site")
    driver = Driver(lab, github, "acme/site")
    fault = github.hang("GET .*/pulls/1")
    process = driver.start("get", number=1)
    fault.wait()
    [helper] = helpers_of(process.pid, "http")
    os.kill(helper, signal.SIGKILL)
    outcome = driver.finish(process)
    assert "sandboxvm-http died of signal 9" in outcome["message"] and "unrevoked" not in outcome
    assert [token.revoked for token in github.minted] == [True]


@pytest.mark.parametrize("exempt", ["", "127.0.0.1"])
def test_a_webhook_obeys_the_proxy_variables(lab, sshd, exempt):
    hook, proxy = Web(lab), Web(lab)
    service = lab.service(config=f'notify_webhook = "{hook.url}/page";\n',
                          env={"http_proxy": f"http://localhost:{proxy.port}", "no_proxy": exempt,
                               "NO_PROXY": None})
    service.add_vm("web1", sshd)
    service.hold("web1", f"rm {sshd.dir}/absent")
    used, unused = (hook, proxy) if exempt else (proxy, hook)
    wait_until(lambda: used.requests or unused.requests)
    assert [request["path"] for request in used.requests] == ["/page"] and not unused.requests
