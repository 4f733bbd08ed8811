"""A stand-in for GitHub, written from its documentation: an App, pull requests and git.

It has the paths of GitHub Enterprise Server: /api/v3 and /api/graphql.
"""

import base64
import dataclasses
import functools
import http.server
import json
import re
import secrets
import ssl
import subprocess
import tempfile
import threading
import time
import urllib.parse
from pathlib import Path
from typing import Any

from .forge import GIT_ENVIRONMENT, Checkout, Files, Forge, Json, git
from .island import Island, certificate, run
from .lab import Lab
from .processes import DEADLINE
from .system import find_program, process_directory

LEVELS = {None: 0, "read": 1, "write": 2}
REPOSITORY = r"([^/]+/[^/]+)"
NOT_ACCESSIBLE = "Resource not accessible by integration"

Reply = tuple[int, dict[str, str], bytes]


@functools.cache
def app_key(name: str = "app") -> Path:
    """In the form in which GitHub hands it out."""
    path = process_directory() / f"github-{name}.pem"
    run("openssl", "genrsa", "-traditional", "-out", path, 2048)
    return path


def reply(status: int, body: Any = None, **headers: str) -> Reply:
    return status, {"Content-Type": "application/json", **headers}, \
        b"" if body is None else json.dumps(body).encode()


class Refusal(Exception):
    def __init__(self, status: int, message: str, *errors: Json) -> None:
        challenge = {"WWW-Authenticate": 'Basic realm="GitHub"'} if status == 401 else {}
        self.reply = reply(status, {"message": message, **({"errors": errors} if errors else {})},
                           **challenge)


def invalid(**error: str) -> Refusal:
    return Refusal(422, "Validation Failed", {"resource": "PullRequest", **error})


@dataclasses.dataclass
class Token:
    permissions: dict[str, str]
    repositories: list[str] | None = None  # None: all
    revoked: bool = False


@dataclasses.dataclass
class Request:
    method: str
    path: str
    query: str
    headers: Any
    body: bytes
    status: int | None = None

    @property
    def json(self) -> Json:
        return json.loads(self.body)

    @property
    def credential(self) -> str | None:
        scheme, _, value = self.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "basic":
            return base64.b64decode(value).decode().partition(":")[2]
        return value or None


class Fault:
    """Happens to the next request that matches. `reached` is set when it does."""

    def __init__(self, pattern: str, answer: Reply | None, hang: bool, after: bool) -> None:
        self.pattern, self.answer, self.after = pattern, answer, after
        self.reached = threading.Event()
        self.released = threading.Event()
        self.hangs = hang

    def wait(self) -> None:
        assert self.reached.wait(DEADLINE), f"no request matched {self.pattern}"

    def release(self) -> None:
        self.released.set()


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        answer = self.server.github.serve(  # type: ignore
            Request(self.command, path, query, self.headers, self._read_body()))
        if answer is None:
            self.close_connection = True
            return
        status, headers, body = answer
        self.send_response(status)
        for name, value in {**headers, "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_PATCH = do_DELETE = do_GET

    def _read_body(self) -> bytes:
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def log_message(self, *_: Any) -> None:
        pass


class Server(http.server.ThreadingHTTPServer):
    def server_bind(self) -> None:
        self.socket.bind(self.server_address)

    def handle_error(self, *_: Any) -> None:
        pass


class GitHub(Forge):
    """The App `app_id`, whose key is in `private_key`, is installed on each repository.

    `requests` lists what it was asked, and `minted` the installation tokens that it gave out.
    """

    kind = "github"
    island_name = "github.example.test"
    app_id = "4242"
    installation = 77

    def __init__(self, lab: Lab, island: Island | None = None) -> None:
        super().__init__(lab, island)
        self.private_key = app_key()
        self.granted = {"contents": "write", "pull_requests": "write", "metadata": "read"}
        self.installed: set[str] = set()
        self.requests: list[Request] = []
        self.minted: list[Token] = []
        self.tokens: dict[str, Token] = {}
        self.person_token = self._issue("ghp_", Token(dict(self.granted)))
        self.read_token = self._issue("ghp_", Token(dict.fromkeys(self.granted, "read")))
        self._public: set[str] = set()
        self._pulls: dict[str, list[Json]] = {}
        self._faults: list[Fault] = []
        self._lock = threading.RLock()
        self._listen()

    def create_repository(self, repository: str, files: Files | None = None, *,
                          branch: str = "main", private: bool = True) -> Checkout:
        git(self.dir, "init", "--quiet", "--bare", "--template=", "-b", branch, f"{repository}.git")
        self._pulls[repository] = []
        self.installed.add(repository)
        if not private:
            self._public.add(repository)
        return self._seed(repository, files, branch)

    def alias(self, spelling: str, repository: str) -> None:
        """GitHub takes a repository's name in any case; this takes those that it was told of."""
        (self.dir / f"{spelling}.git").symlink_to(self.dir / f"{repository}.git")
        self._pulls[spelling] = self._pulls[repository]
        self.installed.add(spelling)

    def pulls(self, repository: str) -> list[Json]:
        """All of them, oldest first, as the API gives them."""
        with self._lock:
            tips = self._tips(repository)
            for pull in self._pulls[repository]:
                if pull["state"] == "open":
                    pull["head"]["sha"] = tips.get(pull["head"]["ref"], pull["head"]["sha"])
            return self._pulls[repository]

    def open_pull(self, repository: str, head: str, base: str = "main") -> int:
        """As a person."""
        return self._add_pull(repository, {"title": head, "head": head, "base": base})["number"]

    def close_pull(self, repository: str, number: int) -> None:
        self.pulls(repository)[number - 1]["state"] = "closed"

    def merge_pull(self, repository: str, number: int) -> None:
        """Only as a fast-forward."""
        pull = self.pulls(repository)[number - 1]
        self._git(repository, "fetch", "-q", ".", f"{pull['head']['ref']}:{pull['base']['ref']}")
        pull.update(state="closed", merged_at=time.strftime("%FT%TZ", time.gmtime()))

    def fail(self, pattern: str, status: int | None = 500, body: Any = None, *,
             after: bool = False, **headers: str) -> Fault:
        """pattern is sought in "METHOD /path?query". Without a status, the connection drops.

        With after, the request takes effect first.
        """
        answer = reply(status, body or {"message": "Server Error"}, **headers) if status else None
        return self._plan(Fault(pattern, answer, False, after))

    def hang(self, pattern: str, *, after: bool = False) -> Fault:
        """Holds the request, or with after only its answer, until the fault is released."""
        return self._plan(Fault(pattern, None, True, after))

    def serve(self, request: Request) -> Reply | None:
        line = f"{request.method} {request.path}?{request.query}".rstrip("?")
        with self._lock:
            self.requests.append(request)
            fault = next((each for each in self._faults if re.search(each.pattern, line)), None)
            if fault:
                self._faults.remove(fault)
        answer = self._answer(request) if not fault or fault.after else None
        if fault:
            fault.reached.set()
            if fault.hangs:
                fault.released.wait()
            answer = answer or self._answer(request) if fault.hangs else fault.answer
        request.status = answer[0] if answer else None
        return answer

    def _plan(self, fault: Fault) -> Fault:
        self._faults.append(fault)
        self.lab.defer(fault.release)
        return fault

    def _listen(self) -> None:
        with self._where_it_listens():
            server = Server((self._listen_address(), 0), Handler)
            self._publish(server.socket.getsockname()[1])
        server.github = self  # type: ignore
        if self.island:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate(), certificate().with_suffix(".key"))
            server.socket = context.wrap_socket(server.socket, server_side=True,
                                                do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        self.lab.defer(server.server_close)
        self.lab.defer(server.shutdown)

    def _answer(self, request: Request) -> Reply:
        routes = {
            rf"GET /api/v3/repos/{REPOSITORY}/installation": self._find_installation,
            r"POST /api/v3/app/installations/(\d+)/access_tokens": self._mint,
            r"DELETE /api/v3/installation/token": self._revoke,
            rf"GET /api/v3/repos/{REPOSITORY}": self._get_repository,
            rf"GET /api/v3/repos/{REPOSITORY}/pulls": self._list_pulls,
            rf"POST /api/v3/repos/{REPOSITORY}/pulls": self._create_pull,
            rf"(?:GET|PATCH) /api/v3/repos/{REPOSITORY}/pulls/(\d+)": self._one_pull,
            rf"GET /api/v3/repos/{REPOSITORY}/git/matching-refs/(.+)": self._list_refs,
            r"POST /api/graphql": self._graphql,
            r"(?:GET|POST) /([^/]+/[^/]+?)(?:\.git)?(/info/refs|/git-\w+-pack)": self._smart_http,
        }
        try:
            if not request.headers.get("User-Agent"):
                raise Refusal(403, "Please make sure your request has a User-Agent header")
            for pattern, handler in routes.items():
                if match := re.fullmatch(pattern, f"{request.method} {request.path}"):
                    with self._lock:
                        return handler(request, *match.groups())  # type: ignore
            raise Refusal(404, "Not Found")
        except Refusal as refusal:
            return refusal.reply

    def _git(self, repository: str, *arguments: str) -> str:
        return git(self.dir / f"{repository}.git", *arguments)

    def _tips(self, repository: str) -> dict[str, str]:
        return dict(line.split() for line in self._git(
            repository, "for-each-ref", "--format=%(refname:strip=2) %(objectname)",
            "refs/heads").splitlines())

    def _issue(self, prefix: str, token: Token) -> str:
        text = prefix + secrets.token_hex(18)
        if prefix == "ghs_":  # These have grown beyond 40 characters.
            text += f".{secrets.token_urlsafe(300)}"
        self.tokens[text] = token
        return text

    def _check_jwt(self, request: Request) -> None:
        try:
            scheme, jwt = request.headers["Authorization"].split()
            header, claims, signature = (base64.urlsafe_b64decode(part + "==")
                                         for part in jwt.split("."))
            header, claims = json.loads(header), json.loads(claims)
        except (AttributeError, ValueError):
            raise Refusal(401, "A JSON web token could not be decoded") from None
        with tempfile.NamedTemporaryFile(dir=self.dir) as file:
            file.write(signature)
            file.flush()
            verified = subprocess.run(
                [find_program("openssl"), "dgst", "-sha256", "-prverify", self.private_key,
                 "-signature", file.name], input=jwt.rpartition(".")[0].encode(),
                capture_output=True).returncode == 0
        if str(claims.get("iss")) != self.app_id:
            raise Refusal(404, "Integration not found")
        if not verified or scheme != "Bearer" or header.get("alg") != "RS256" or \
                re.search("[=+/]", jwt):
            raise Refusal(401, "A JSON web token could not be decoded")
        now = time.time()
        if not isinstance(claims.get("iat"), int) or claims["iat"] > now:
            raise Refusal(401, "'Issued at' claim ('iat') must be an Integer representing a time "
                               "in the past")
        if not isinstance(claims.get("exp"), int) or not now < claims["exp"] <= now + 600:
            raise Refusal(401, "'Expiration time' claim ('exp') is past, or too far in the future")

    def _token(self, request: Request) -> Token:
        token = self.tokens.get(request.credential or "")
        if not token or token.revoked:
            raise Refusal(401, "Bad credentials")
        return token

    def _authorise(self, request: Request, repository: str, **needs: str) -> None:
        if not request.credential and repository in self._public and "write" not in needs.values():
            return
        if not request.credential and request.method == "GET" and "/api/" in request.path:
            raise Refusal(404, "Not Found")
        token = self._token(request)
        if repository not in (self._pulls if token.repositories is None else token.repositories):
            raise Refusal(404, "Not Found")
        if any(LEVELS[token.permissions.get(name)] < LEVELS[needs[name]] for name in needs):
            raise Refusal(403, NOT_ACCESSIBLE)

    def _find_installation(self, request: Request, repository: str) -> Reply:
        self._check_jwt(request)
        if repository not in self.installed:
            raise Refusal(404, "Not Found")
        return reply(200, {"id": self.installation, "permissions": self.granted})

    def _mint(self, request: Request, installation: str) -> Reply:
        self._check_jwt(request)
        if int(installation) != self.installation:
            raise Refusal(404, "Not Found")
        asked = request.json if request.body else {}
        by_name = {repository.split("/")[1]: repository for repository in self.installed}
        names = asked.get("repositories", list(by_name))
        permissions = asked.get("permissions", self.granted)
        if not set(names) <= set(by_name):
            raise Refusal(422, "There is at least one repository that does not exist or is not "
                               "accessible to the parent installation.")
        if any(LEVELS[permissions[name]] > LEVELS[self.granted.get(name)] for name in permissions):
            raise Refusal(422, "The permissions requested are not granted to this installation.")
        token = Token({**permissions, "metadata": "read"}, [by_name[name] for name in names])
        self.minted.append(token)
        return reply(201, {"token": self._issue("ghs_", token), "permissions": token.permissions,
                           "expires_at": time.strftime("%FT%TZ", time.gmtime(time.time() + 3600))})

    def _revoke(self, request: Request) -> Reply:
        self._token(request).revoked = True
        return reply(204)

    def _get_repository(self, request: Request, repository: str) -> Reply:
        self._authorise(request, repository, metadata="read")
        return reply(200, {"full_name": repository, "default_branch": self._git(
            repository, "symbolic-ref", "--short", "HEAD")})

    def _list_refs(self, request: Request, repository: str, prefix: str) -> Reply:
        self._authorise(request, repository, contents="read")
        return reply(200, [{"ref": f"refs/heads/{name}", "object": {"type": "commit", "sha": tip}}
                           for name, tip in self._tips(repository).items()
                           if f"heads/{name}".startswith(urllib.parse.unquote(prefix))])

    def _list_pulls(self, request: Request, repository: str) -> Reply:
        self._authorise(request, repository, pull_requests="read")
        query = dict(urllib.parse.parse_qsl(request.query))
        size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        # A head without its owner is ignored.
        found = [pull for pull in reversed(self.pulls(repository))
                 if query.get("state", "open") in ("all", pull["state"])
                 and query.get("base") in (None, pull["base"]["ref"])
                 and (":" not in query.get("head", "") or query["head"] == pull["head"]["label"])]
        return reply(200, found[size * (page - 1):size * page])

    def _create_pull(self, request: Request, repository: str) -> Reply:
        self._authorise(request, repository, pull_requests="write", contents="read")
        return reply(201, self._add_pull(repository, request.json))

    def _add_pull(self, repository: str, asked: Json) -> Json:
        owner, tips = repository.split("/")[0], self._tips(repository)
        if not asked.get("title"):
            raise invalid(field="title", code="missing_field")
        for field in ("head", "base"):
            if asked.get(field) not in tips:
                raise invalid(field=field, code="invalid")
        head, base, pulls = asked["head"], asked["base"], self.pulls(repository)
        if any((pull["state"], pull["head"]["ref"], pull["base"]["ref"]) == ("open", head, base)
               for pull in pulls):
            raise invalid(code="custom",
                          message=f"A pull request already exists for {owner}:{head}.")
        if not self._git(repository, "rev-list", f"{tips[base]}..{tips[head]}"):
            raise invalid(code="custom", message=f"No commits between {base} and {head}")
        number = len(pulls) + 1
        pulls.append({
            "number": number, "node_id": f"PR_{secrets.token_hex(8)}", "state": "open",
            "html_url": f"{self.url}/{repository}/pull/{number}", "title": asked["title"],
            "body": asked.get("body") or None, "draft": asked.get("draft", False),
            "merged_at": None,
            **{side: {"ref": ref, "sha": tips[ref], "label": f"{owner}:{ref}",
                      "repo": {"full_name": repository}}
               for side, ref in (("head", head), ("base", base))}})
        return pulls[-1]

    def _one_pull(self, request: Request, repository: str, number: str) -> Reply:
        changes = request.method == "PATCH"
        self._authorise(request, repository, pull_requests="write" if changes else "read")
        if not 0 < int(number) <= len(self._pulls[repository]):
            raise Refusal(404, "Not Found")
        pull = self.pulls(repository)[int(number) - 1]
        if changes:  # It ignores draft.
            pull.update({key: request.json[key] for key in ("title", "body", "state")
                         if key in request.json})
        return reply(200, pull)

    def _graphql(self, request: Request) -> Reply:
        self._token(request)
        match = re.fullmatch(
            r"mutation\(\$(\w+): ?ID!\) ?\{ ?"
            r"(convertPullRequestToDraft|markPullRequestReadyForReview)"
            r"\(input: ?\{pullRequestId: ?\$\1\}\) ?\{ ?pullRequest ?\{ ?isDraft ?\} ?\} ?\}",
            request.json["query"])
        if not match:
            return reply(200, {"errors": [{"message": "The stand-in doesn't know this query"}]})

        def error(kind: str, message: str) -> Reply:
            return reply(200, {"data": {match[2]: None},
                               "errors": [{"type": kind, "message": message}]})

        node = request.json["variables"][match[1]]
        for repository, pulls in self._pulls.items():
            for pull in (pull for pull in pulls if pull["node_id"] == node):
                try:
                    self._authorise(request, repository, pull_requests="write", contents="write")
                except Refusal:
                    return error("FORBIDDEN", NOT_ACCESSIBLE)
                pull["draft"] = match[2] == "convertPullRequestToDraft"
                return reply(200, {"data": {match[2]: {"pullRequest": {"isDraft": pull["draft"]}}}})
        return error("NOT_FOUND", f"Could not resolve to a node with the global id of '{node}'")

    def _smart_http(self, request: Request, repository: str, rest: str) -> Reply:
        if request.credential and not request.headers["Authorization"].lower().startswith("basic "):
            raise Refusal(401, "Bad credentials")
        pushes = "git-receive-pack" in rest + request.query
        self._authorise(request, repository, contents="write" if pushes else "read")
        printed = subprocess.run(
            [find_program("git"), "http-backend"], input=request.body, capture_output=True, env={
                **GIT_ENVIRONMENT, "GIT_PROJECT_ROOT": str(self.dir), "GIT_HTTP_EXPORT_ALL": "1",
                "PATH_INFO": f"/{repository}.git{rest}", "QUERY_STRING": request.query,
                "REQUEST_METHOD": request.method, "REMOTE_USER": "someone",
                "CONTENT_TYPE": request.headers.get("Content-Type", ""),
                "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
                "GIT_PROTOCOL": request.headers.get("Git-Protocol", "")}).stdout
        head, _, body = printed.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(headers.pop("Status", "200").split()[0]), headers, body
