"""A real Gitea, with the organisation acme."""

import base64
import functools
import json
import os
import pwd
import shutil
import socket
import ssl
import subprocess
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

from .forge import Checkout, Files, Forge, Json
from .island import Island, certificate
from .lab import Lab
from .processes import DEADLINE, end, spawn_keeper, wait_until
from .service import ROOT
from .system import PATH, Unavailable, process_directory

PASSWORD = "not-a-secret-1"
SETTINGS = """\
RUN_USER = {user}
RUN_MODE = prod
WORK_PATH = {home}
[server]
PROTOCOL = {protocol}
HTTP_ADDR = {address}
HTTP_PORT = {port}
ROOT_URL = {url}/
LOCAL_ROOT_URL = {protocol}://{address}:{port}/
CERT_FILE = {home}/server.pem
KEY_FILE = {home}/server.key
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = {home}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$16
[api]
MAX_RESPONSE_ITEMS = 3
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[actions]
ENABLED = false
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
logger.access.MODE = requests
[log.requests]
MODE = file
LEVEL = Info
FILE_NAME = {home}/requests.log
"""


@functools.cache
def gitea_program() -> Path:
    """A copy that every account can run."""
    found = shutil.which("gitea", path=f"{ROOT}/build/gitea/bin:{os.environ.get('PATH', PATH)}")
    if not found:
        raise Unavailable("gitea is not installed; with micromamba, `make test` fetches it")
    path = process_directory() / "gitea"
    shutil.copyfile(found, path)
    path.chmod(0o755)
    return path


class Gitea(Forge):
    """`write_token` and `read_token` are those of "bot", who may write to all of acme.

    Its lists come three to a page, so that a client that doesn't turn pages is caught.
    """

    kind = "gitea"
    island_name = "git.example.test"

    def __init__(self, lab: Lab, island: Island | None = None) -> None:
        self._program = gitea_program()
        super().__init__(lab, island)
        self._account = pwd.getpwuid(os.geteuid()) if os.geteuid() else pwd.getpwnam("nobody")
        self._log = self.dir / "log"
        self._opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(
                context=ssl.create_default_context(cafile=certificate())))
        with self._where_it_listens(), socket.socket() as reservation:
            # Bound but not listening, it keeps the port from everyone but Gitea.
            reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            reservation.bind((self._listen_address(), 0))
            self._start(*reservation.getsockname())
        self._populate()

    def api(self, method: str, path: str, body: Json | None = None, user: str = "person") -> Any:
        """As an administrator, by default."""
        login = base64.b64encode(f"{user}:{PASSWORD}".encode()).decode()
        request = urllib.request.Request(
            f"{self.url}/api/v1{path}", body and json.dumps(body).encode(), method=method,
            headers={"Content-Type": "application/json", "Authorization": f"Basic {login}"})
        with self._opener.open(request, timeout=DEADLINE) as response:
            return json.loads(response.read() or "null")

    def create_repository(self, repository: str, files: Files | None = None, *,
                          branch: str = "main", private: bool = True) -> Checkout:
        owner, name = repository.split("/")
        self.api("POST", f"/orgs/{owner}/repos",
                 {"name": name, "private": private, "default_branch": branch})
        checkout = self._seed(repository, files, branch)
        wait_until(lambda: not self.api("GET", f"/repos/{repository}")["empty"], self.log)
        return checkout

    def pulls(self, repository: str) -> list[Json]:
        """All of them, oldest first, as the API gives them."""
        found: list[Json] = []
        page = 1
        while more := self.api("GET", f"/repos/{repository}/pulls?state=all&page={page}"):
            found += more
            page += 1
        return sorted(found, key=lambda pull: pull["number"])

    def open_pull(self, repository: str, head: str, base: str = "main") -> int:
        """As a person."""
        return self.api("POST", f"/repos/{repository}/pulls",
                        {"title": head, "head": head, "base": base})["number"]

    def close_pull(self, repository: str, number: int) -> None:
        self.api("PATCH", f"/repos/{repository}/pulls/{number}", {"state": "closed"})

    def merge_pull(self, repository: str, number: int) -> None:
        def merged() -> bool:
            try:
                self.api("POST", f"/repos/{repository}/pulls/{number}/merge", {"Do": "merge"})
            except urllib.error.HTTPError as error:
                if error.code != 405:  # It is still looking for conflicts.
                    raise
                return False
            return True

        wait_until(merged, self.log)

    def log(self) -> str:
        return self._log.read_text(errors="replace")[-4000:]

    def request_log(self) -> str:
        """A request's line may follow its answer by a moment."""
        return (self.dir / "requests.log").read_text(errors="replace")

    def _options(self) -> dict[str, Any]:
        options: dict[str, Any] = {"env": {"PATH": PATH, "HOME": str(self.dir),
                                           "USER": self._account.pw_name}}
        if os.geteuid() == 0:
            options.update(user=self._account.pw_uid, group=self._account.pw_gid, extra_groups=[])
        return options

    def _words(self, *arguments: str) -> list[str]:
        return [str(self._program), "--config", str(self.dir / "app.ini"), *arguments]

    def _run(self, *arguments: str) -> None:
        done = subprocess.run(self._words(*arguments), cwd="/", stdin=subprocess.DEVNULL,
                              capture_output=True, text=True, **self._options())
        assert done.returncode == 0, done.stdout + done.stderr

    def _token(self, user: str, name: str, scopes: str) -> str:
        return self.api("POST", f"/users/{user}/tokens", {"name": name, "scopes": [scopes]},
                        user)["sha1"]

    def _start(self, address: str, port: int) -> None:
        self._publish(port)
        (self.dir / "app.ini").write_text(SETTINGS.format(
            user=self._account.pw_name, home=self.dir, address=address, port=port, url=self.url,
            protocol="https" if self.island else "http"))
        shutil.copyfile(certificate(), self.dir / "server.pem")
        shutil.copyfile(certificate().with_suffix(".key"), self.dir / "server.key")
        for path in (self.dir, *self.dir.iterdir()):
            os.chown(path, self._account.pw_uid, -1)
        self._run("migrate")
        self._run("admin", "user", "create", "--username", "person", "--admin", "--password",
                  PASSWORD, "--email", "person@example.test", "--must-change-password=false")
        process = spawn_keeper(self._words("web"), self._log, **self._options())
        self.lab.defer(end, process)

        def listening() -> bool:
            assert process.poll() is None, self.log()
            with socket.socket() as probe:
                return probe.connect_ex((address, port)) == 0

        wait_until(listening, self.log)

    def _populate(self) -> None:
        self.api("POST", "/admin/users", {"username": "bot", "email": "bot@example.test",
                                          "password": PASSWORD, "must_change_password": False})
        self.person_token = self._token("person", "all", "all")
        self.write_token = self._token("bot", "write", "write:repository")
        self.read_token = self._token("bot", "read", "read:repository")
        self.api("POST", "/orgs", {"username": "acme"})
        team = self.api("POST", "/orgs/acme/teams", {
            "name": "bots", "includes_all_repositories": True, "permission": "write",
            "units_map": {"repo.code": "write", "repo.pulls": "write"}})
        self.api("PUT", f"/teams/{team['id']}/members/bot")
