"""Has a release make a store with every kind of record, for test_upgrade.py. As root:

    SANDBOXVM_BUILD=/its/build python3 tests/e2e/keep_store.py tests/stores/format_N

Every key and secret in the result is made up.
"""

import base64
import contextlib
import json
import sqlite3
import sys
import time
import urllib.request
from pathlib import Path

from support import Lab
from support.github import GitHub
from support.system import PATH
from test_box_shell import PROMPT
from test_pull_requests import Team
from test_upgrade import LISTS, start_at
from workspaces import Chat

GUID = "6f1c2b9e-0000-4000-8000-5a7d3e8c1f20"


def add_vms(lab, admin):
    programs = lab.directory("bin")
    (programs / "apt-get").write_text("#!/bin/sh\necho 'E: no mirror' >&2; exit 1\n")
    (programs / "apt-get").chmod(0o755)
    web = lab.sshd(env={"PATH": f"{programs}:{PATH}"})
    admin.add_vm("web1", web, "--tag=web", "--sudo=on")
    admin.add_vm("gone", web)
    admin.exec("gone", "echo farewell", code=0)
    admin.ok("vm", "rm", "gone")
    admin.ok("vm", "add", "db1", "diag@127.0.0.1:1", "--password-stdin", "--via=web1",
             "--policy=reviewed", "--approvers=2", stdin="made-up-vm-password\n")
    admin.ok("vm", "disable", "db1")
    return web


def add_access(admin):
    admin.ok("role", "grant", "%root", "auditor")
    admin.ok("role", "grant", "bot", "agent", "--policy=reviewed")
    admin.ok("scope", "add", "prod", "--tenant", GUID, "--client-id", GUID,
             "--secret-stdin", stdin="made-up-client-secret\n")
    admin.ok("scope", "grant", "prod", "alice")
    admin.ok("credential", "add", "cloud", "aws", "--key-id=AKIAEXAMPLE", "--to=alice",
             stdin="made-up-access-key\n")
    admin.ok("settings", "set", "approval_ttl_seconds", 86400)


def add_runs(admin, alice, bob):
    alice.exec("web1", r"printf 'caf\351\0end'; echo oops >&2; false", "--why=INC-204")
    alice.exec("web1", "sleep 30", "--timeout=1")
    alice.exec("web1", "whois example.test")
    alice.exec("db1", "uptime")
    alice.ok("read", "web1", "/etc/shells")
    admin.ok("runs", "redact", alice.exec("web1", "echo indiscreet")["id"])
    content = alice.user.write("content", "workers = 4\n")
    bob.approve(alice.json("put", "web1", content, "app.conf", code=75)["approval"])
    bob.ok("approvals", "deny", alice.hold("web1", "rm denied"))
    alice.ok("approvals", "withdraw", alice.hold("web1", "rm withdrawn"))
    bob.exec("web1", "touch urgent", "--break-glass", "--why=outage", code=0)
    stopped = Chat.launch(admin, "--chat", "runaway")
    stopped.call("catalog_run", scope="web1", operation="host.memory")
    admin.ok("chats", "stop", "runaway")


def add_sandboxes(team, admin, alice):
    team.vm.add_group(admin, "lab")
    admin.ok("group", "grant", "lab", "alice")
    admin.ok("image", "login", "lab", "registry.example.test", "--user=robot",
             stdin="made-up-registry-password\n")
    admin.ok("egress", "allow", "lab", "www.example.test")
    admin.ok("volume", "add", "lab", "logs", "--directory=/var/log", "--read-only")
    alice.ok("volume", "add", "lab", "cache")
    alice.ok("box", "create", "build", "--group=lab", "--image=base", "--volume=cache:/cache")
    alice.ok("box", "snapshot", "build", "built")
    alice.ok("box", "create", "copy", "--group=lab", "--snapshot=built")
    alice.ok("box", "suspend", "copy")
    terminal = alice.terminal("box", "shell", "build")
    terminal.wait_for(PROMPT)
    terminal.type("exit\r")
    terminal.wait_exit()
    alice.exec("box:build", "httpd -p 8080 -h /etc", code=0)
    exposed = alice.json("box", "expose", "build", 8080, "--anonymous")
    urllib.request.urlopen(exposed["url"].rstrip("/") + "/passwd").close()


def add_pulls(team):
    fault = team.chat.call("vm_exec", vm_id="web1", command="uptime")["id"]
    team.commit("echo 'workers = 4' > app.conf", "more-workers")
    team.publish(title="Use four workers", description="One is too few.",
                 fixes=[f"run {fault}", "OPS-7"])
    team.chat.call("workspace_export", path="app/app.conf")
    team.commit("echo 'workers = 8' > app.conf", "even-more")
    return team.hold(title="Use eight workers", description="Four are too few.")["approval"]


def main(lab, directory):
    team = Team(lab, GitHub, shared=True, private=True)
    admin = team.service
    alice = admin.member("alice", "operator")
    team.approver = admin.member("bob", "admin")
    admin.ok("role", "grant", "alice", "approver", "--tag=web")
    web = add_vms(lab, admin)
    # What has happened so far is left to retention, and the rest takes place two days later.
    start_at(admin, time.time() + 2 * 86400)
    admin.ok("settings", "set", "retention_days", 1)
    admin.ok("vm", "test", "web1")
    admin.ok("settings", "set", "retention_days", 3650)
    admin.restart()
    team.chat = Chat.launch(team.account, "--chat", "c1", "--for", "alice")
    admin.ok("settings", "set", "approval_ttl_seconds", 86400)
    pull_request = add_pulls(team)
    add_access(admin)
    admin.ok("key", "rotate")
    add_runs(admin, alice, team.approver)
    add_sandboxes(team, admin, alice)
    pending = alice.hold("web1", "touch upgraded && echo done")
    unfinished = alice.submit("web1", "sleep 50")
    admin.wait_run(unfinished, "running")
    about = {
        "time": int(time.time()), "pending": pending, "pull_request": pull_request,
        "unfinished": unfinished, "port": web.port, "client_key": web.key.public,
        "host_key": base64.b64encode(web.host_keys["ed25519"].private.encode()).decode(),
        "spool": {path.name: base64.b64encode(path.read_bytes()).decode() for path in team.spool()},
        "config": team.forge.config(ca_file=None),
        "head": admin.json("audit", "verify")["head"],
        "lists": {command: admin.objects(*command.split()) for command in LISTS},
    }
    admin.kill()
    directory.mkdir(exist_ok=True)
    (directory / "about.json").write_text(json.dumps(about, indent=1) + "\n")
    (directory / "master.key").write_text((admin.home / "master.key").read_text())
    (directory / "store.sql").write_text(dump(admin.database))


def dump(path):
    with contextlib.closing(sqlite3.connect(path)) as store:
        marks = [f"PRAGMA {name} = {store.execute(f'PRAGMA {name}').fetchone()[0]};"
                 for name in ("application_id", "user_version")]
        return "\n".join([*marks, *store.iterdump(), ""]).replace("\r", "'||char(13)||'")


if __name__ == "__main__":
    with Lab() as lab:
        main(lab, Path(sys.argv[1]))
