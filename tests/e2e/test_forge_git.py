"""sandboxvm-git: what it shows of a bundle, what it pushes, and what git can reach under it."""

import base64
import errno
import os
import re
import shutil
import socket
import subprocess

import pytest

from forges import Driver, change
from support import ROOT, Unavailable, alive, contents, descendants, program, wait_until
from support.gitea import Gitea
from support.github import GitHub
from support.island import Island
from support.system import ALLOW, ERRNO, filtered, find_program, libc, private_etc

REPOSITORY = "acme/site"


@pytest.fixture
def github(lab):
    return GitHub(lab)


@pytest.fixture
def checkout(github):
    return github.create_repository(REPOSITORY, {"README": "hello\n", "run": "true\n"})


@pytest.fixture
def driver(lab, github):
    return Driver(lab, github, REPOSITORY)


@pytest.fixture
def fix(checkout):
    checkout.commit("Fix it", {"README": "fixed\n"})
    return change(checkout)


def test_the_change_is_worked_out_from_the_forge_s_base(github, checkout, driver):
    start = checkout.git("rev-parse", "HEAD")
    commit = checkout.commit("Fix «it»\n\nBecause.\n", {"README": "fixed\n"})
    person = github.clone(REPOSITORY)
    tip = person.commit("Meanwhile", {"other": "other\n"})
    person.git("push", "origin", "main")
    tester = "Tester <tester@example.test>"
    expected = {
        "commit": commit, "base_commit": tip, "from": start, "notes": [],
        "paths": ["README"], "unshown": [],
        "files": 1, "insertions": 1, "deletions": 1, "diff": checkout.git("diff", start) + "\n",
        "stat": " README | 2 +-\n 1 file changed, 1 insertion(+), 1 deletion(-)\n",
        "commits": [{"id": commit, "author": tester, "committer": tester, "subject": "Fix «it»",
                     "message": "Fix «it»\n\nBecause.\n"}]}
    assert driver.ok("inspect", **change(checkout)) == expected
    assert driver.ok("inspect", **change(checkout, bundle=checkout.bundle())) == expected


def test_nothing_that_would_be_pushed_is_hidden(checkout, driver):
    start = checkout.git("rev-parse", "HEAD")
    checkout.git("checkout", "-b", "side")
    checkout.commit("Aside", {"aside": "only on the side\n"})
    checkout.git("checkout", "main")
    checkout.commit("Add", {".gitattributes": "* -diff\n", "key": "soon gone\n", "blob": b"\0\1"})
    checkout.commit("Remove", {"key": None, "blob": None, "latin": b"caf\xe9\n"})
    checkout.git("merge", "--strategy=ours", "--no-commit", "side")
    (checkout.dir / "link").symlink_to("/etc/passwd")
    checkout.git("add", "link")
    checkout.git("update-index", "--chmod=+x", "run")
    checkout.git("update-index", "--add", "--cacheinfo", f"160000,{start},module")
    merge = checkout.commit("Merge", {"README": "slipped into a merge\n"})
    raw = checkout.git("cat-file", "commit", "HEAD").replace("\n\n", "\nextra data\n\n", 1)
    commit = checkout.git("hash-object", "-t", "commit", "-w", "--stdin", stdin=raw.encode())
    checkout.git("update-ref", "HEAD", commit)
    checkout.git("replace", commit, start)
    bundle = checkout.dir / "with-replacement.bundle"
    checkout.git("--no-replace-objects", "bundle", "create", bundle, "--all", f"^{start}")

    shown = driver.ok("inspect", commit=commit, bundle=bundle)
    patches = {each["subject"]: each["patch"] for each in shown["commits"]}
    diff = base64.b64decode(shown["diff"]["base64"])
    assert b"+caf\xe9\n" in diff and b"+/etc/passwd" in diff and b"soon gone" not in diff
    assert "+soon gone" in patches["Add"] and "+only on the side" in patches["Aside"]
    assert "+slipped into a merge" in patches["Merge"] and merge != commit
    assert sorted(shown["notes"]) == [
        f"commit {commit[:12]} merges {checkout.git('rev-parse', 'side')[:12]}",
        "mode changed from 100644 to 100755: run", "submodule, content not shown: module",
        "symbolic link: link"]
    assert (shown["unshown"], shown["commits"][-1]["headers"]) == (["blob"], "extra data\n")


def test_a_nul_hides_no_text_and_a_tree_no_name(checkout, driver):
    noise = bytes(range(256)) * 400
    lines = b"".join(b"line %d\n" % number for number in range(50))
    checkout.commit("Before", {"moved.png": noise, "gone.png": noise[1:], "old": lines + b"\0"})
    checkout.git("push", "origin", "main")
    checkout.commit("Change", {
        "moved.png": None, "gone.png": None, "old": None, "img/moved.png": noise,
        "new": lines + b"\0added\n", "run": b"true\n#\0\nrm -rf data\n", "é *": b"odd name\0\n",
        "é logo": noise[::-1], "zeros": bytes(9000), "wide.ps1": "Hi\n".encode("utf-16-le") * 9,
        "packed": b"#!/bin/sh\nunpack\n" + noise[:999], "README": "plain\n"})
    empty = checkout.git("mktree", stdin=b"")
    tree = checkout.git("mktree", stdin=(
        checkout.git("ls-tree", "HEAD") + f"\n040000 tree {empty}\ta-secret\n").encode())
    checkout.git("update-ref", "HEAD", checkout.git("commit-tree", "-p", "HEAD^", "-m", "x", tree))

    shown = driver.ok("inspect", **change(checkout))
    diff = base64.b64decode(shown["diff"]["base64"])
    for text in (b"+#\0\n+rm -rf data\n", b"+odd name\0\n", b"+H\0i\0\n", b"+unpack\n", b"+plain\n",
                 b"rename from old\n", b"+\0added\n", "b/é logo differ".encode()):
        assert diff.count(text) == 1, text
    assert diff.count(b"diff --git") == shown["files"] == 10
    assert shown["unshown"] == ["zeros", "é logo"]
    assert shown["notes"] == [*(f"binary to git, shown here as text: {name}" for name in (
        "new", "packed", "run", "wide.ps1", "é *")), "empty directory: a-secret"]


@pytest.mark.parametrize("strategy", ["ort", "ours"])
def test_a_merge_of_the_base_shows_what_it_drops_and_not_what_it_takes(checkout, driver, strategy):
    checkout.git("checkout", "-b", "fix")
    previous = checkout.commit("Fix it", {"README": "fixed\n"})
    checkout.git("checkout", "main")
    base = checkout.commit("Meanwhile", {"other": "their work\n"})
    checkout.git("push", "origin", "main", "fix")
    checkout.git("checkout", "fix")
    checkout.git("merge", f"--strategy={strategy}", "--no-edit", "main")
    checkout.commit("More", {"more": "more\n"})
    shown = driver.ok("inspect", **change(checkout, previous=previous))
    assert shown["from"] == base and "merges main" in shown["notes"][0]
    for patch in shown["diff"], shown["commits"][0]["patch"]:
        assert "+fixed" in patch and "+their work" not in patch
        assert ("-their work" in patch) == (strategy == "ours")


def test_what_can_t_be_proposed_is_refused_with_its_cause(lab, github, checkout, driver, fix):
    def refused(reason, words, **fields):
        driver.refused(reason, words, "inspect", **{**fix, **fields})

    refused("invalid", "nothing new", commit=fix["base_commit"])
    refused("invalid", "is the base itself", branch="main")
    refused("invalid", "not a branch name", branch="--upload-pack=x")
    refused("not_found", "no branch absent", base="absent")
    refused("invalid", "doesn't hold the commit", commit="1" * 40)
    refused("invalid", "doesn't hold the commit", commit=checkout.git("rev-parse", "HEAD^{tree}"))
    refused("too_large", "more than 100 bytes", most_bytes=100)
    refused("not_found", "can't be read", bundle=lab.dir / "absent")
    whole = fix["bundle"].read_bytes()
    for words, damaged in [("not a git bundle", b""), ("not a git bundle", whole[3:]),
                           ("rejects the change's objects", whole[:-30])]:
        refused("invalid", words, bundle=lab.user.write("damaged", damaged))

    checkout.commit("Undo", {"README": "hello\n"})
    refused("invalid", "change no file", **change(checkout))
    refused("invalid", f"builds on {fix['commit'][:12]}",
            **change(checkout, bundle=checkout.bundle("HEAD^")))

    blob = checkout.git("rev-parse", "HEAD:README")
    tree = checkout.git("mktree", stdin=f"100644 blob {blob}\t.git\n".encode())
    checkout.git("update-ref", "HEAD", checkout.git("commit-tree", "-p", "HEAD", "-m", "x", tree))
    refused("invalid", "hasDotgit", **change(checkout))

    checkout.git("checkout", "--force", "--orphan", "apart", "origin/main")
    checkout.commit("Apart", {"README": "apart\n"})
    refused("invalid", "shares no history", **change(checkout))

    checkout.git("update-ref", "-d", "refs/heads/apart")
    checkout.git("fast-import", "--quiet", stdin=b"".join(
        b"commit refs/heads/apart\ncommitter T <t@t> %d +0000\ndata 0\n%s" %
        (n, b"" if n else b"from refs/remotes/origin/main\n") for n in range(251)))
    refused("too_large", "251 commits", **change(checkout))


def test_the_limit_on_size_is_exact_and_cuts_nothing(checkout, driver):
    checkout.commit("Grow", {"big": "line\n" * 100000})
    size = len(checkout.git("diff", "HEAD^")) + len(checkout.git("cat-file", "-p", "HEAD")) + 2
    shown = driver.ok("inspect", **change(checkout), most_bytes=size)
    assert shown["diff"].count("+line") == 100000
    for most in (size - 1, 1000):
        driver.refused("too_large", "whole", "inspect", **change(checkout), most_bytes=most)


def test_only_that_commit_goes_out_and_nothing_planted_runs(lab, github, checkout, driver, fix):
    ran = lab.dir / "ran"
    script = f"#!/bin/sh\ntouch {ran}\n"
    settings = (f"[core]\nhooksPath = hooks\nfsmonitor = touch {ran}\n"
                f"[diff]\nexternal = touch {ran}"
                f"\n[url \"{github.url}/acme/other\"]\ninsteadOf = {github.url}/acme/site\n")
    commit = checkout.commit("Plant", {"hooks/pre-push": script, "config": settings,
                                       ".gitconfig": settings})
    checkout.git("tag", "-am", "tag", "v1")
    checkout.commit("Later", {"later": "not approved\n"})
    checkout.git("bundle", "create", fix["bundle"], "--all")
    (checkout.dir / ".git/hooks").mkdir(exist_ok=True)
    for hook in ("pre-push", "reference-transaction"):
        (checkout.dir / ".git/hooks" / hook).write_text(script)
        (checkout.dir / ".git/hooks" / hook).chmod(0o755)
    with (checkout.dir / ".git/config").open("a") as config:
        config.write(settings.replace("hooksPath = hooks", ""))
    around = {"cwd": checkout.dir, "env": {
        **lab.environment(lab.user), "HOME": str(checkout.dir), "GIT_DIR": f"{checkout.dir}/.git",
        "GIT_EXTERNAL_DIFF": f"touch {ran}", "GIT_TRACE": str(ran)}}

    assert "+#!/bin/sh" in driver.ok("inspect", **{**fix, "commit": commit}, options=around)["diff"]
    driver.ok("push", **{**fix, "commit": commit}, options=around)
    assert not ran.exists()
    theirs = github.clone(REPOSITORY)
    assert github.branches(REPOSITORY)["fix"] == commit and theirs.git("tag") == ""
    assert "Later" not in theirs.git("log", "--all")


def test_a_branch_that_is_not_as_we_left_it_is_not_touched(github, checkout, driver, fix):
    def refused(words, remote, **fields):
        driver.refused("invalid", words, "inspect", **fields)
        assert driver.refused("invalid", words, "push", **fields)["remote"] == remote
        assert github.branches(REPOSITORY).get("fix", "") == remote

    start, first = fix["base_commit"], fix["commit"]
    checkout.git("push", "origin", f"{start}:refs/heads/fix")
    refused("already exists", start, **fix)
    checkout.git("push", "origin", "HEAD:refs/heads/fix")
    driver.refused("invalid", "already exists", "inspect", **fix)
    assert "+fixed" in driver.ok("inspect", **fix, resumed=True)["diff"]
    driver.refused("invalid", "nothing new", "inspect", **fix, previous=first)

    checkout.git("commit", "--amend", "-m", "Amended")
    refused("never forced", first, **change(checkout, previous=first))
    checkout.git("reset", "--hard", first)
    checkout.commit("More", {"more": "more\n"})
    checkout.git("push", "--force", "origin", f"{start}:refs/heads/fix")
    refused("has moved on the forge", start, **change(checkout, previous=first))
    checkout.git("push", "origin", ":fix")
    refused("has been deleted", "", **change(checkout, previous=first))


@pytest.mark.parametrize("moment", ["service=git-receive-pack", "POST .*git-receive-pack"])
def test_the_lease_holds_against_a_push_in_between(github, checkout, driver, fix, moment):
    fault = github.hang(moment)
    process = driver.start("push", **fix)
    fault.wait()
    checkout.git("push", "origin", f"{fix['base_commit']}:refs/heads/fix")
    fault.release()
    outcome = driver.finish(process)
    assert outcome["remote"] == github.branches(REPOSITORY)["fix"] == fix["base_commit"]
    assert "already exists" in outcome["message"]


def test_commits_that_the_base_has_lost_are_not_published_again(github, checkout, driver, fix):
    checkout.git("push", "origin", "main")
    checkout.commit("More", {"more": "more\n"})
    approved = change(checkout, bundle=checkout.bundle())
    checkout.git("push", "--force", "origin", f"{fix['base_commit']}:main")
    assert driver.refused("invalid", "has been rewritten", "push", **approved)["remote"] == ""


def test_refusals_that_no_retry_mends_are_explained(github, checkout, driver, fix):
    checkout.git("push", "origin", "HEAD:refs/heads/taken")
    driver.refused("failed", "Rename yours", "push", **fix, branch="taken/below")
    github.fail("service=git-receive-pack", 400,
                "refusing to allow a GitHub App to create or update workflow `ci.yml` without "
                "`workflows` permission", **{"Content-Type": "text/plain"})
    driver.refused("failed", "leave it to a person", "push", **fix)


def test_a_push_whose_answer_is_lost_is_reported_as_it_ended(github, driver, fix):
    github.fail("POST .*git-receive-pack", 502)
    assert driver.refused("busy", "502", "push", **fix)["remote"] == ""
    github.fail("POST .*git-receive-pack", 502, after=True)
    assert driver.ok("push", **fix)["remote"] == fix["commit"]

    fault = github.hang("POST .*git-receive-pack", after=True)
    process = driver.start("push", **fix, branch="again")
    fault.wait()
    outcome = driver.cancel(process)
    assert (outcome["reason"], outcome["remote"]) == ("cancelled", None)
    assert driver.ok("push", **fix, branch="again")["already"]
    assert all(token.revoked for token in github.minted)


def test_a_large_push_keeps_off_http_2(lab):
    gitea = Gitea(lab, Island(lab))
    checkout = gitea.create_repository(REPOSITORY)
    commit = checkout.commit("Large", {"blob": os.urandom(3_000_000)})
    Driver(lab, gitea, REPOSITORY).ok("push", **change(checkout))
    assert gitea.branches(REPOSITORY)["fix"] == commit
    versions = wait_until(lambda: re.findall(r" bot .*/git-receive-pack (HTTP/[\d.]+)",
                                             gitea.request_log()), gitea.request_log)
    assert set(versions) == {"HTTP/1.1"}


@pytest.mark.parametrize("ending", ["cancel", "kill"])
def test_git_has_no_token_in_sight_and_ends_with_its_caller(github, driver, fix, ending):
    fault = github.hang("POST .*git-receive-pack")
    process = driver.start("push", **fix)
    fault.wait()
    token = github.requests[-1].credential.encode()
    login = github.requests[-1].headers["Authorization"].split()[1].encode()
    started = descendants(process.pid)
    seen = b"".join([*(contents(f"/proc/{pid}/cmdline") for pid in started),
                     *map(contents, driver.scratch.rglob("*"))])
    assert b"force-with-lease" in seen and b"PACK" in seen
    assert token not in seen and login not in seen
    if ending == "kill":
        process.kill()
    else:
        driver.cancel(process)
    wait_until(lambda: not any(map(alive, started)))


def test_an_installed_service_finds_the_helper_in_libexec(lab, driver, fix):
    prefix = lab.directory()
    for directory in ("bin", "libexec/sandboxvm"):
        (prefix / directory).mkdir(parents=True)
    driver.program = shutil.copy(driver.program, prefix / "bin")
    driver.refused("tool_missing", "Install all of sandboxvm", "inspect", **fix)
    shutil.copy(program("sandboxvm-http"), prefix / "libexec/sandboxvm")
    assert driver.refused("tool_missing", "sandboxvm-git", "push", **fix)["untried"]
    shutil.copy(program("sandboxvm-git"), prefix / "libexec/sandboxvm")
    driver.ok("inspect", **fix)


PROBE = """#!/usr/bin/python3 -IS
import os, socket, sys
home, port, other_port = {home!r}, {port}, {other_port}
attempts = {{
    "read": lambda: open(home + "/master.key").read(),
    "list": lambda: os.listdir(home),
    "write": lambda: open(home + "/master.key", "a"),
    "truncate": lambda: os.truncate(home + "/master.key", 0),
    "chmod": lambda: os.chmod(home + "/master.key", 0o666),
    "link": lambda: os.link(home + "/master.key", "refs/key"),
    "remove": lambda: os.unlink(home + "/master.key"),
    "configure": lambda: open("config", "w"),
    "proc": lambda: open("/proc/%d/environ" % os.getppid()),
    "signal": lambda: os.kill(os.getppid(), 0),
    "leave": os.setsid,
    "unix": lambda: socket.socket(socket.AF_UNIX).connect(home + "/socket"),
    "datagram": lambda: socket.socketpair(type=socket.SOCK_DGRAM),
    "inherited": lambda: os.fstat({inherited}),
    "environment": lambda: os.environ["LOGNAME"],
    "other_port": lambda: socket.socket().connect(("127.0.0.1", other_port)),
    "forge": lambda: socket.socket().connect(("127.0.0.1", port)),
    "scratch": lambda: open("refs/note", "w"),
}}
for name, attempt in attempts.items():
    try:
        attempt()
        print("can:" + name, file=sys.stderr)
    except (OSError, KeyError):
        pass
sys.exit(1)
"""


@pytest.mark.parametrize("account", ["root", "ordinary"])
def test_what_runs_as_git_reaches_only_its_scratch_and_the_forge(lab, github, fix, account):
    if not private_etc():
        raise Unavailable("standing in for git needs root and a mount namespace")
    user = lab.user if account == "root" else lab.accounts.add("service")
    driver = Driver(lab, github, REPOSITORY)
    (driver.home / "master.key").write_text("key")
    fix["bundle"].chmod(0o644)
    with socket.socket(socket.AF_UNIX) as unix, socket.create_server(("127.0.0.1", 0)) as tcp, \
            (driver.home / "master.key").open() as inherited:
        unix.bind(str(driver.home / "socket"))
        unix.listen()
        user.own(driver.home, *driver.home.iterdir())
        probe = lab.directory() / "git"
        probe.write_text(PROBE.format(
            home=str(driver.home), port=github.url.rpartition(":")[2],
            other_port=tcp.getsockname()[1], inherited=inherited.fileno()))
        probe.chmod(0o755)
        outcome = driver.finish(driver.start(
            "inspect", **fix, options={"pass_fds": [inherited.fileno()]},
            prefix=["unshare", "--mount", "sh", "-ec", 'mount --bind "$1" "$2"; shift 2; exec "$@"',
                    "sh", probe, find_program("git"), *user.command_prefix()]))
        (driver.home / "refs").mkdir()
        user.own(driver.home / "refs")
        unconfined = subprocess.run(
            ["sh", "-c", '"$0"; true', probe], cwd=driver.home, env=lab.environment(user),
            pass_fds=[inherited.fileno()], capture_output=True, text=True, **user.popen_options())
    assert unconfined.stderr.count("can:") == len(re.findall(r'^    "\w+": ', PROBE, re.MULTILINE))
    limits_ports = libc.syscall(444, None, 0, 1) >= 4  # The version of Landlock.
    assert re.findall(r"can:(\w+)", outcome["message"]) == \
        ["other_port"] * (not limits_ports) + ["forge", "scratch"], outcome


def test_git_is_not_run_unless_it_is_confined(github, driver, fix):
    github.requests.clear()
    driver.refused("failed", "Landlock: Function not implemented", "push", **fix,
                   options=filtered(ALLOW, ERRNO | errno.ENOSYS, ["landlock_create_ruleset"]))
    driver.refused("failed", "Landlock: Operation not permitted", "push", **fix,
                   options=filtered(ALLOW, ERRNO | errno.EPERM, ["landlock_restrict_self"]))
    driver.refused("failed", "could read /usr/lib", "push", **fix, secrets=["/usr/lib"])
    assert not any(".git" in request.path for request in github.requests)


def test_the_unit_s_filter_of_system_calls_lets_it_work(lab, github, fix):
    def expand(names):
        calls = set()
        for name in names:
            calls |= expand(re.findall(r"^ +([@\w-]+)$", subprocess.run(
                [find_program("systemd-analyze"), "syscall-filter", name], check=True, text=True,
                capture_output=True).stdout, re.MULTILINE)) if name[0] == "@" else {name}
        return calls

    allowed = set()
    unit = (ROOT / "src/dist/debian/sandboxvm.service").read_text()
    for denies, names in re.findall(r"^SystemCallFilter=(~?)(.*)", unit, re.MULTILINE):
        allowed = allowed - expand(names.split()) if denies else allowed | expand(names.split())
    driver = Driver(lab, github, REPOSITORY, lab.accounts.add("service"))
    fix["bundle"].chmod(0o644)
    environment = lab.environment(driver.user)
    environment["ASAN_OPTIONS"] += ":detect_leaks=0"  # That takes ptrace.
    driver.ok("push", **fix, options={**filtered(ERRNO | errno.EPERM, ALLOW, allowed),
                                      "env": environment})
