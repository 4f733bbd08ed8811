"""Runs forge_driver, which calls a forge without a service around it."""

import json
import subprocess

from support import program
from support.processes import DEADLINE, end


class Driver:
    """On one repository, with the forge's write credential unless a request names another."""

    def __init__(self, lab, forge, repository, user=None):
        self.lab, self.forge, self.repository = lab, forge, repository
        self.user = user or lab.user
        self.home = lab.directory("state", 0o700)
        self.user.own(self.home)
        self.program = program("forge_driver")
        self.scratch = self.home / "scratch"
        self.configure()

    def configure(self, *arguments, **fields):
        path = self.home / "sandboxvm.conf"
        path.write_text(self.forge.config(*arguments, **fields))
        self.user.own(path)

    def start(self, do, prefix=(), options=None, **fields):
        forge = self.forge
        credential = ({"secret": forge.write_token} if forge.kind == "gitea" else
                      {"app_id": forge.app_id, "secret": forge.private_key.read_text()})
        request = {"do": do, "config": self.home / "sandboxvm.conf", "access": "write",
                   "repository": self.repository, "base": "main", "branch": "fix",
                   "scratch": self.scratch, "secrets": [self.home], **credential, **fields}
        process = subprocess.Popen(
            [*prefix, self.program], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            **{"env": self.lab.environment(self.user), **self.user.popen_options(),
               **(options or {})})
        self.lab.defer(process.stdin.close)
        self.lab.defer(process.stdout.close)
        self.lab.defer(end, process)
        process.stdin.write(json.dumps(request, default=str).encode())
        process.stdin.flush()
        return process

    def finish(self, process):
        outcome = json.loads(process.stdout.read())
        assert process.wait(DEADLINE) == 0
        assert list(self.scratch.glob("*")) == []
        return outcome

    def cancel(self, process):
        process.stdin.close()
        return self.finish(process)

    def ok(self, do, **fields):
        outcome = self.finish(self.start(do, **fields))
        assert not {"reason", "unrevoked"} & set(outcome), outcome
        return outcome

    def refused(self, reason, words, do, **fields):
        outcome = self.finish(self.start(do, **fields))
        assert outcome.get("reason") == reason and words in outcome["message"], outcome
        return outcome


def change(checkout, **fields):
    """What inspect and push take, for the checkout's HEAD."""
    return {"commit": checkout.git("rev-parse", "HEAD"), "bundle": checkout.bundle("origin/main"),
            "base_commit": checkout.git("rev-parse", "origin/main"), **fields}
