"""What the Gitea and the GitHub stand-in share: an address, and git as a person would use it."""

import base64
import contextlib
import json
import os
import subprocess
from pathlib import Path
from typing import Any, ContextManager, Iterable

from .island import FORGES, Island, certificate
from .lab import Lab
from .system import PATH, find_program

Json = dict[str, Any]
Files = dict[str, str | bytes | None]

GIT_ENVIRONMENT = {
    "PATH": PATH, "HOME": "/nonexistent", "GIT_CONFIG_NOSYSTEM": "1", "GIT_TERMINAL_PROMPT": "0",
    "GIT_AUTHOR_NAME": "Tester", "GIT_AUTHOR_EMAIL": "tester@example.test",
    "GIT_COMMITTER_NAME": "Tester", "GIT_COMMITTER_EMAIL": "tester@example.test",
}


def git(directory: Path, *arguments: object, env: dict[str, str] | None = None,
        stdin: bytes = b"") -> str:
    done = subprocess.run([find_program("git"), *map(str, arguments)], cwd=directory, input=stdin,
                          env={**GIT_ENVIRONMENT, **(env or {})}, capture_output=True)
    assert done.returncode == 0, f"git {arguments}: {done.stderr.decode(errors='replace')}"
    return done.stdout.decode(errors="replace").rstrip("\n")


class Checkout:
    """A person's clone, with the right to push."""

    def __init__(self, forge: "Forge", repository: str) -> None:
        self.dir = forge.lab.directory("checkout")
        self.repository = repository
        self._forge = forge
        self.git("clone", "--quiet", forge.clone_url(repository), ".")

    def git(self, *arguments: object, stdin: bytes = b"") -> str:
        return git(self.dir, *arguments, env=self._forge.git_environment(), stdin=stdin)

    def commit(self, message: str, files: Files | None = None) -> str:
        """None removes a file. Returns the commit's id."""
        for name, content in (files or {}).items():
            path = self.dir / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)
            self.git("add", "--", name)
        self.git("commit", "--quiet", "--allow-empty", "--file=-", stdin=message.encode())
        return self.git("rev-parse", "HEAD")

    def bundle(self, *without: str) -> Path:
        """Of HEAD, leaving out what those revisions hold."""
        path = self._forge.lab.directory("bundle") / "change.bundle"
        self.git("bundle", "create", "--quiet", path, "HEAD", *(f"^{name}" for name in without))
        return path


class Forge:
    """Plain HTTP on loopback; on an island, HTTPS under a public name.

    A subclass has create_repository, pulls, close_pull and merge_pull, and `read_token`.
    """

    kind: str
    island_name: str
    person_token: str

    def __init__(self, lab: Lab, island: Island | None) -> None:
        find_program("git")
        self.lab = lab
        self.island = island
        self.name = self.kind
        self.dir = lab.directory(self.kind)
        self.ca_file = certificate() if island else None
        self.url = f"https://{self.island_name}"

    def config(self, repositories: Iterable[str] = ("acme/*",), **fields: object) -> str:
        """The setting for sandboxvm.conf."""
        fields = {"name": self.name, "kind": self.kind, "url": self.url, "ca_file": self.ca_file,
                  "repositories": list(repositories), **fields}
        return "forges = ({ %s });\n" % " ".join(
            f"{key} = {json.dumps(value, default=os.fspath)};"
            for key, value in fields.items() if value is not None)

    def clone_url(self, repository: str) -> str:
        return f"{self.url}/{repository}.git"

    def clone(self, repository: str) -> Checkout:
        return Checkout(self, repository)

    def branches(self, repository: str) -> dict[str, str]:
        listed = git(self.dir, "ls-remote", "--heads", self.clone_url(repository),
                     env=self.git_environment())
        return {line[41:].removeprefix("refs/heads/"): line[:40] for line in listed.splitlines()}

    def git_environment(self) -> dict[str, str]:
        login = base64.b64encode(f"person:{self.person_token}".encode()).decode()
        return {"GIT_CONFIG_COUNT": "2", "GIT_CONFIG_KEY_0": "http.extraHeader",
                "GIT_CONFIG_VALUE_0": f"Authorization: Basic {login}",
                # Over HTTP/2, a large push now and then fails.
                "GIT_CONFIG_KEY_1": "http.version", "GIT_CONFIG_VALUE_1": "HTTP/1.1",
                **({"GIT_SSL_CAINFO": str(self.ca_file)} if self.ca_file else {})}

    def _seed(self, repository: str, files: Files | None, branch: str) -> Checkout:
        checkout = self.clone(repository)
        checkout.git("checkout", "--quiet", "-B", branch)
        checkout.commit("Start", files or {"README": "hello\n"})
        checkout.git("push", "--quiet", "origin", branch)
        return checkout

    def _where_it_listens(self) -> ContextManager[None]:
        return self.island.in_world() if self.island else contextlib.nullcontext()

    def _listen_address(self) -> str:
        return FORGES[self.island_name] if self.island else "127.0.0.1"

    def _publish(self, port: int) -> None:
        if self.island:
            self.island.publish(self.island_name, port)
        else:
            self.url = f"http://127.0.0.1:{port}"
