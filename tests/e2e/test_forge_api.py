"""From a bundle to a pull request, on a real Gitea and on the stand-in for GitHub."""

import select
import socket
import socketserver
import threading

import pytest

from forges import Driver, change
from support import wait_until
from support.gitea import Gitea
from support.github import GitHub, app_key
from support.island import Island, run

REPOSITORY = "acme/site"


@pytest.fixture
def github(lab):
    return GitHub(lab)


@pytest.fixture
def checkout(github):
    checkout = github.create_repository(REPOSITORY)
    checkout.commit("Fix it", {"README": "fixed\n"})
    return checkout


@pytest.fixture
def driver(lab, github, checkout):
    """The branch fix is on the forge."""
    checkout.git("push", "origin", "HEAD:refs/heads/fix")
    yield Driver(lab, github, REPOSITORY)
    assert all(token.revoked for token in github.minted)


@pytest.mark.parametrize("kind", [Gitea, GitHub])
def test_the_life_of_a_pull_request(lab, kind):
    forge = kind(lab)
    checkout = forge.create_repository(REPOSITORY, branch="release/1")
    start = checkout.git("rev-parse", "HEAD")
    first = checkout.commit("Fix it", {"README": "fixed\n"})
    driver = Driver(lab, forge, REPOSITORY)
    where = {"base": "release/1", "branch": "agent/c++"}
    proposal = {**where, "commit": first, "bundle": checkout.bundle(start), "base_commit": start}
    reader = {"access": "read", "app_id": None, "secret": forge.read_token}

    assert driver.ok("default_branch", **reader)["branch"] == "release/1"
    assert "+fixed" in driver.ok("inspect", **proposal, **reader)["diff"]
    driver.refused("auth_failed", "it takes a token", "inspect", **proposal,
                   **{**reader, "secret": None})
    refusal = driver.refused("auth_failed", "credentials", "push", **proposal, **reader)
    assert refusal["remote"] == ""
    assert driver.ok("push", **proposal) == {"remote": first, "already": False}
    assert driver.ok("push", **proposal) == {"remote": first, "already": True}
    assert forge.branches(REPOSITORY) == {"release/1": start, "agent/c++": first}
    assert [driver.ok("tip", branch=name)["tip"] for name in ("agent/c++", "agent/c", "x")] == \
        [first, "", ""]
    driver.refused("not_found", "acme/absent", "tip", repository="acme/absent", **reader)

    # Others' pull requests fill the first page.
    checkout.git("push", "origin", *(f"HEAD:refs/heads/other{n}" for n in range(3)))
    for n in range(3):
        forge.open_pull(REPOSITORY, f"other{n}", "release/1")
    assert driver.ok("find", **where, mark="Why")["number"] == 0
    text = {"title": "Fix «it»", "body": "Why\n\nand how", "draft": True}
    opened = driver.ok("open", **where, **text, mark="Why")
    assert opened == {**text, "number": 4, "url": forge.pulls(REPOSITORY)[3]["html_url"],
                      "head": "agent/c++", "base": "release/1", "state": "open"}
    assert driver.ok("open", **where, **text, mark="Why") == opened

    def update(**fields):
        told = driver.ok("update", number=4, **fields)
        assert told == driver.ok("get", number=4, **reader)
        assert told["draft"] == forge.pulls(REPOSITORY)[3]["draft"]
        return told["title"], told["body"], told["draft"]

    assert update(title="Better") == ("Better", "Why\n\nand how", True)
    assert update(draft=False) == ("Better", "Why\n\nand how", False)
    assert update(body="", draft=True) == ("Better", "", True)

    second = checkout.commit("More", {"more": "more\n"})
    follow_up = {**proposal, "commit": second, "previous": first, "bundle": checkout.bundle(first)}
    shown = driver.ok("inspect", **follow_up)
    assert [commit["id"] for commit in shown["commits"]] == [second]
    assert shown["from"] == first and "fixed" not in shown["diff"]
    assert driver.ok("push", **follow_up)["remote"] == second

    # A retry finds even one that was closed meanwhile, but a later use of the branch does not.
    driver.ok("update", number=4, body="Why")
    wait_for_head(forge, checkout, second)
    forge.close_pull(REPOSITORY, 4)
    again = driver.ok("open", **where, **text, mark="Why")
    assert (again["number"], again["state"]) == (4, "closed")
    driver.refused("invalid", "has been closed", "update", number=4, title="Late")
    checkout.commit("Anew", {"more": "anew\n"})
    checkout.git("push", "origin", "HEAD:refs/heads/agent/c++")
    assert driver.ok("open", **where, title="Anew", mark="Another")["number"] == 5
    forge.merge_pull(REPOSITORY, 5)
    assert driver.ok("get", number=5)["state"] == "merged"
    assert len(forge.pulls(REPOSITORY)) == 5
    driver.refused("not_found", "HTTP 404", "get", number=99)


def wait_for_head(forge, checkout, commit):
    """Gitea moves a pull request along some time after the push."""
    if forge.kind == "gitea":
        wait_until(lambda: commit in checkout.git("ls-remote", "origin", "refs/pull/4/head"))


def test_a_token_is_minted_for_one_repository_and_no_more_than_is_needed(github, driver):
    github.create_repository("acme/other")
    for access in ("read", "edit", "write"):
        driver.ok("default_branch", access=access)
    assert [(token.repositories, token.permissions["contents"], token.permissions["pull_requests"])
            for token in github.minted] == [([REPOSITORY], "read", "read"),
                                            ([REPOSITORY], "read", "write"),
                                            ([REPOSITORY], "write", "write")]
    driver.ok("open", access="edit", title="Fix")
    driver.refused("auth_failed", "draft state", "update", access="edit", number=1, draft=True)


def test_each_fault_of_the_set_up_is_named(github, driver):
    driver.refused("auth_failed", "private key", "get", secret=app_key("other").read_text())
    driver.refused("auth_failed", "App id", "get", app_id="1")
    driver.refused("invalid", ".pem", "get", secret="not a key")
    driver.refused("invalid", "takes an App", "get", app_id=None, secret=github.person_token)
    driver.refused("auth_failed", "credential add", "get", app_id=None, secret=None)
    driver.refused("forbidden", "repositories", "get", repository="other/site")
    driver.refused("not_found", "not installed", "get", repository="acme/absent")
    driver.refused("failed", "head is invalid", "open", title="Fix", branch="unpushed")
    github.fail("GET .*/pulls/1", 200, ["something else"])
    driver.refused("failed", "api_url", "get", number=1)
    github.fail("GET .*/pulls/1", 403, {"message": "Slow down"}, **{"Retry-After": "42"})
    driver.refused("busy", "in 42 s", "get", number=1)
    github.granted["contents"] = "read"
    driver.refused("auth_failed", "Contents and Pull requests", "get")


@pytest.mark.parametrize("status", [None, 502])
def test_a_lost_answer_makes_no_second_pull_request(github, driver, status):
    github.fail("POST .*/pulls", status, after=True)
    assert driver.ok("open", title="Fix")["number"] == 1
    assert len(github.pulls(REPOSITORY)) == 1


def test_one_that_is_opened_meanwhile_counts_as_found(github, driver):
    fault = github.hang("POST .*/pulls")
    process = driver.start("open", title="Fix")
    fault.wait()
    github.open_pull(REPOSITORY, "fix")
    fault.release()
    assert driver.finish(process)["number"] == 1
    assert 422 in [request.status for request in github.requests]


def test_a_fork_s_branch_of_the_same_name_is_not_ours(github, driver):
    github.open_pull(REPOSITORY, "fix")
    github.pulls(REPOSITORY)[0]["head"]["repo"] = {"full_name": "acme/fork"}
    assert driver.ok("find")["number"] == 0


@pytest.mark.parametrize("during", ["POST .*/access_tokens", "GET .*/pulls"])
def test_a_cancel_still_revokes_the_token(github, driver, during):
    fault = github.hang(during, after=True)
    process = driver.start("open", title="Fix")
    fault.wait()
    process.stdin.close()
    if "access_tokens" in during:
        fault.release()
    assert driver.finish(process)["reason"] == "cancelled"
    assert [token.revoked for token in github.minted] == [True]
    assert github.pulls(REPOSITORY) == []


def test_a_silent_forge_runs_into_the_deadline(github, driver):
    github.hang("GET .*/pulls")
    driver.refused("timeout", "too long", "open", title="Fix", limit_ms=1000)


def test_revoking_is_tried_again_and_its_failure_is_told(github, driver):
    github.fail("DELETE")
    driver.ok("default_branch")
    for _ in range(3):
        github.fail("DELETE")
    outcome = driver.finish(driver.start("default_branch"))
    assert outcome["branch"] == "main" and "within an hour" in outcome["unrevoked"]
    assert not github.minted.pop().revoked


def test_no_redirect_is_followed(lab, github, checkout, driver):
    elsewhere = GitHub(lab)
    github.fail("GET .*/pulls/1", 301, Location=f"{elsewhere.url}/api/v3/repos/acme/site/pulls/1")
    driver.refused("failed", "Redirects are not followed", "get", number=1)
    github.fail("info/refs", 302,
                Location=f"{github.url}/acme/moved.git/info/refs?service=git-upload-pack")
    driver.refused("failed", "Redirects are not followed", "inspect", **change(checkout))
    assert elsewhere.requests == [] and not any("moved" in each.path for each in github.requests)


def test_a_token_that_the_forge_repeats_is_masked(github, checkout, driver):
    token = github.read_token
    reader = {"access": "read", "app_id": None, "secret": token}
    github.fail("GET .*/pulls/1", 400, {"message": f"Odd: {token[:30]}"})
    driver.refused("failed", "Odd: [masked])", "get", number=1, **reader)
    github.fail("info/refs", 400, f"Odd: {token}", **{"Content-Type": "text/plain"})
    driver.refused("failed", "Odd: [masked]", "inspect", **change(checkout), **reader)


class Tunnel(socketserver.StreamRequestHandler):
    """An HTTP proxy's CONNECT."""

    def handle(self):
        host, port = self.rfile.readline().split()[1].decode().split(":")
        while self.rfile.readline().strip():
            pass
        self.server.asked.append(host)
        with socket.create_connection((host, int(port))) as onward:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            peers = {onward: self.request, self.request: onward}
            while data := (source := select.select(peers, [], [])[0][0]).recv(65536):
                peers[source].sendall(data)


def test_https_is_verified_and_goes_through_the_forge_s_proxy_only(lab):
    github = GitHub(lab, Island(lab))
    checkout = github.create_repository(REPOSITORY)
    commit = checkout.commit("Fix it", {"README": "fixed\n"})
    driver = Driver(lab, github, REPOSITORY)
    proxy = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel)
    proxy.asked, proxy.daemon_threads = [], True
    threading.Thread(target=proxy.serve_forever, args=(0.05,), daemon=True).start()
    lab.defer(proxy.server_close)
    lab.defer(proxy.shutdown)
    address = f"http://127.0.0.1:{proxy.server_address[1]}"

    driver.ok("inspect", **change(checkout),
              options={"env": {**lab.environment(lab.user), "https_proxy": address}})
    assert proxy.asked == []
    driver.configure(proxy=address)
    driver.ok("default_branch")
    assert proxy.asked == [github.island_name]
    person = {"access": "read", "app_id": None, "secret": github.person_token}
    assert driver.ok("push", **change(checkout), **person)["remote"] == commit
    assert len(proxy.asked) > 1

    # The system trusts the island, so this also shows that ca_file takes the system's place.
    other = lab.directory() / "other.pem"
    run("openssl", "req", "-x509", "-key", github.private_key, "-subj", "/CN=other", "-out", other)
    driver.configure(ca_file=other)
    github.requests.clear()
    driver.refused("connect_failed", "certificate", "default_branch")
    driver.refused("connect_failed", "certificate", "inspect", **change(checkout), **person)
    assert github.requests == []
