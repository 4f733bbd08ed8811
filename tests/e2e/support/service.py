"""The product under test: a service, and its command line as any user."""

import contextlib
import dataclasses
import functools
import json
import os
import shutil
import signal
import socket
import sqlite3
import struct
import subprocess
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any, Iterable

from .accounts import User
from .processes import DEADLINE, alive, descendants, describe, end, send_signal, wait_until
from .protocol import Connection
from .proxy import Proxy
from .servers import Server
from .system import contents, process_directory
from .terminal import Terminal

if TYPE_CHECKING:
    from .lab import Lab

ROOT = Path(__file__).resolve().parents[3]
BUILD = ROOT / os.environ.get("SANDBOXVM_BUILD", "build")

Json = dict[str, Any]
Environment = dict[str, str | None]


@functools.cache
def _programs() -> Path:
    directory = process_directory() / "bin"
    directory.mkdir()
    directory.chmod(0o755)
    for built in (*BUILD.glob("sandboxvm*"), *BUILD.glob("forge_driver")):
        shutil.copyfile(built, directory / built.name)
        (directory / built.name).chmod(0o755)
    return directory


def program(name: str = "sandboxvm") -> Path:
    """A copy that every account can run, wherever the checkout is."""
    path = _programs() / name
    if not path.exists():
        raise FileNotFoundError(f"{BUILD / name} is not built: run make")
    return path


def helpers_of(parent: int, name: str = "") -> list[int]:
    return [pid for pid in descendants(parent)
            if f"/sandboxvm-{name}".encode() in contents(f"/proc/{pid}/cmdline")]


@dataclasses.dataclass
class Result:
    arguments: list[str]
    code: int
    stdout: bytes
    stderr: bytes

    @property
    def out(self) -> str:
        return self.stdout.decode(errors="replace")

    @property
    def err(self) -> str:
        return self.stderr.decode(errors="replace")

    @property
    def objects(self) -> list[Json]:
        return [json.loads(line.decode()) for line in self.stdout.splitlines()]

    @property
    def json(self) -> Json:
        objects = self.objects
        assert len(objects) == 1, f"expected one object from {self}"
        return objects[0]

    def __str__(self) -> str:
        return (f"sandboxvm {' '.join(self.arguments)[:500]} (exit {self.code})\n"
                f"stdout: {self.out[:2000]}\nstderr: {self.err[:4000]}")


class Cli:
    """`sandboxvm` as one user. `code` is the exit code to insist on; None takes any."""

    def __init__(self, lab: "Lab", user: User, env: Environment) -> None:
        self.lab = lab
        self.user = user
        self.env = {**lab.environment(user), **env}
        self.socket: Path | None = None

    def run(self, *arguments: object, stdin: str | bytes = b"", code: int | None = None,
            env: Environment | None = None, timeout: float = 2 * DEADLINE) -> Result:
        return self.finish(self.spawn(*arguments, env=env), stdin=stdin, code=code, timeout=timeout)

    def ok(self, *arguments: object, **options: Any) -> Result:
        return self.run(*arguments, code=0, **options)

    def json(self, *arguments: object, code: int | None = 0, **options: Any) -> Json:
        """Adds --json, and returns the one object that is printed."""
        return self.run(*_with_json(arguments), code=code, **options).json

    def objects(self, *arguments: object, code: int | None = 0, **options: Any) -> list[Json]:
        """Adds --json, and returns every object that is printed."""
        return self.run(*_with_json(arguments), code=code, **options).objects

    def exec(self, target: str, command: str | bytes, *flags: object, code: int | None = None,
             **options: Any) -> Json:
        """Returns the run."""
        return self.json("exec", *flags, target, "--", command, code=code, **options)

    def spawn(self, *arguments: object, env: Environment | None = None,
              **options: Any) -> subprocess.Popen:
        """Starts in the background, on pipes unless told otherwise. finish() gives the result."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        words = [os.fsdecode(word) if isinstance(word, bytes) else str(word) for word in arguments]
        process = subprocess.Popen([program(), *words], **{
            **pipes, "env": self.environment(env), "cwd": self.user.home, "start_new_session": True,
            **self.user.popen_options(), **options})
        self.lab.defer(_dispose, process)
        return process

    def finish(self, process: subprocess.Popen, *, stdin: str | bytes = b"",
               code: int | None = None, timeout: float = 2 * DEADLINE) -> Result:
        if process.stdin and process.stdin.closed:
            process.stdin = None
        try:
            stdout, stderr = process.communicate(
                stdin.encode() if isinstance(stdin, str) else stdin, timeout)
        except subprocess.TimeoutExpired:
            print(describe(process.pid))
            raise
        result = Result(process.args[1:], process.returncode, stdout or b"", stderr or b"")
        self.lab.inspect(str(result), result.code, result.err)
        assert code in (None, result.code), f"expected exit {code} from {result}"
        return result

    def environment(self, changes: Environment | None = None) -> dict[str, str]:
        return {name: str(value) for name, value in {**self.env, **(changes or {})}.items()
                if value is not None}

    def add_vm(self, name: str, server: Server | Proxy, *flags: object, pin: bool = True,
               password: bool = False) -> Json:
        """Registers the server with its key, or its user's password, and returns the VM."""
        if password:
            self.ok("vm", "add", name, server.address, "--password-stdin", *flags,
                    stdin=f"{server.user.password}\n")
        else:
            key = self.user.write("vm_key", server.key.private)
            self.ok("vm", "add", name, server.address, "--key-file", key, *flags)
        if pin:
            return self.json("vm", "test", name, "--fingerprint", server.fingerprint)
        return self.json("vm", "show", name)

    def submit(self, target: str, command: str, **params: Any) -> int:
        """Starts a run without waiting for it, and returns its id."""
        with contextlib.closing(Connection(self.socket, self.user)) as connection:
            call = connection.send("exec", targets=target, command=command, **params)
            answer = connection.wait(call, lambda so_far: so_far.events("run"))
        assert answer.failure is None, answer.failure
        return (answer.events("run") or answer.results)[0]["id"]

    def hold(self, target: str, command: str, *flags: object, **options: Any) -> str:
        """Asks for something that must be held, and returns the request's id."""
        runs = self.objects("exec", *flags, target, "--", command, code=75, **options)
        return runs[0]["approval"]

    def request(self, request_id: str) -> Json:
        return self.json("approvals", "show", request_id)

    def approve(self, request_id: str) -> list[Json]:
        """Gives the last approval that a request needs, and returns its runs once they end."""
        self.ok("approvals", "approve", request_id, "--yes")
        return [self.wait_run(run) for run in self.request(request_id)["runs"]]

    def wait_run(self, run_id: int, *statuses: str) -> Json:
        """Returns the run once it has one of the statuses: by default, once it has ended."""
        def look() -> Json | None:
            run = self.json("runs", "show", run_id, code=None)
            wanted = statuses or ("succeeded", "failed", "timeout", "blocked")
            return run if run.get("status") in wanted else None

        return wait_until(look, f"run {run_id} to be {' or '.join(statuses) or 'over'}")

    def terminal(self, *arguments: object, env: Environment | None = None,
                 **options: Any) -> Terminal:
        """The same in a terminal. Without arguments, that is the console."""
        return self.lab.terminal([program(), *arguments], env={**self.env, **(env or {})},
                                 user=self.user, **options)

    def connect(self) -> Connection:
        """A raw protocol connection as this user."""
        connection = Connection(self.socket, self.user)
        self.lab.defer(connection.close)
        return connection


def _with_json(arguments: tuple[object, ...]) -> tuple[object, ...]:
    split = arguments.index("--") if "--" in arguments else len(arguments)
    return (*arguments[:split], "--json", *arguments[split:])


def _dispose(process: subprocess.Popen) -> None:
    end(process)
    for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
        with contextlib.suppress(OSError):
            pipe.close()


class Service(Cli):
    """A service with a home of its own. As a Cli, it is the account that runs the service."""

    def __init__(self, lab: "Lab", directory: Path, *, shared: bool = False,
                 user: User | None = None, config: str | None = None,
                 env: Environment | None = None) -> None:
        self.shared = shared
        self.home = directory / "home"
        self.database = self.home / "sandboxvm.db"
        self.log_path = directory / "log"
        self.process: subprocess.Popen | None = None
        address = (directory if shared else self.home) / "sandboxvm.sock"
        super().__init__(lab, user or lab.user, {
            "SANDBOXVM_HOME": str(self.home), "SANDBOXVM_SOCKET": str(address) if shared else None,
            **(env or {})})
        self.socket = address
        self.user.own(directory)
        if config is not None:
            self.configure(config)

    def configure(self, text: str) -> None:
        """Writes sandboxvm.conf, for the next start."""
        self.home.mkdir(mode=0o700, exist_ok=True)
        path = self.home / "sandboxvm.conf"
        path.write_text(text)
        path.chmod(0o600)
        self.user.own(self.home, path)

    @property
    def pid(self) -> int | None:
        """Of whatever listens on the socket, which may have started by itself."""
        with socket.socket(socket.AF_UNIX) as probe:
            try:
                probe.connect(str(self.socket))
            except OSError:
                return None
            return struct.unpack("3i", probe.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED,
                                                        12))[0]

    def helpers(self, name: str = "") -> list[int]:
        """Its running helper processes, or those of one program, such as "judge"."""
        return helpers_of(self.pid, name)

    def log(self) -> str:
        paths = [self.log_path, *self.home.glob("*.log")]
        return "".join(path.read_text(errors="replace") for path in paths if path.is_file())

    def start(self, prefix: Iterable[object] = (), **options: Any) -> None:
        """Runs it as a child, perhaps behind a prefix such as prlimit; options go to Popen."""
        self._collect()
        with self.log_path.open("ab") as log:
            process = subprocess.Popen(
                [*map(str, prefix), program("sandboxvmd"), *["--shared"] * self.shared],
                stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=self.environment(), cwd="/",
                start_new_session=True, **self.user.popen_options(), **options)
        # Reaped at once, so that a client that waits for its end doesn't meet a zombie.
        threading.Thread(target=process.wait, daemon=True).start()
        wait_until(lambda: self.pid or process.returncode is not None,
                   lambda: self._stuck(process.pid, "listen"))
        if process.returncode is not None:
            raise RuntimeError(f"the service exited with {process.returncode}:\n{self.log()}")
        self.process = process

    def stop(self, timeout: float = DEADLINE) -> None:
        self._signal(signal.SIGTERM, timeout)

    def kill(self) -> None:
        """A crash that the test wants."""
        self._signal(signal.SIGKILL)

    def restart(self) -> None:
        self.stop()
        self.start()

    def as_user(self, user: User) -> Cli:
        cli = Cli(self.lab, user, {"SANDBOXVM_SOCKET": str(self.socket)})
        cli.socket = self.socket
        return cli

    def member(self, name: str, *roles: str, tags: Iterable[str] = (), **account: Any) -> Cli:
        """Makes a Unix user, grants the roles, and returns their command line."""
        user = self.lab.accounts.add(name, **account)
        for role in roles:
            self.ok("role", "grant", name, role, *(f"--tag={tag}" for tag in tags))
        return self.as_user(user)

    def sql(self, statement: str, *values: object) -> list[sqlite3.Row]:
        """Goes behind the service's back."""
        with contextlib.closing(sqlite3.connect(self.database, DEADLINE)) as store, store:
            store.row_factory = sqlite3.Row
            return store.execute(statement, values).fetchall()

    def close(self) -> None:
        self.stop()
        self.lab.inspect(f"the service:\n{self.log()[-8000:]}", 0, self.log())

    def _stuck(self, pid: int, goal: str) -> str:
        # With the log, which is gone by the time that a failed teardown is reported.
        return f"the service to {goal}:\n{describe(pid)}\n{self.log()[-8000:]}"

    def _signal(self, number: int, timeout: float = DEADLINE) -> None:
        pid = self.pid
        if not pid and self.process and self.process.returncode is None:
            pid = self.process.pid
        if pid:
            # In this order. LeakSanitizer sends an exiting program a SIGSTOP, which a late
            # SIGCONT would discard, and then waits for that stop forever.
            if number != signal.SIGKILL:
                send_signal(pid, signal.SIGCONT)
            send_signal(pid, number)
            try:
                wait_until(lambda: not alive(pid), lambda: self._stuck(pid, "end"), timeout)
            except TimeoutError:
                send_signal(pid, signal.SIGKILL)
                raise
        self._collect()

    def _collect(self) -> None:
        if self.process:
            code = self.process.wait(DEADLINE)
            self.process = None
            if code not in (0, -signal.SIGKILL, -signal.SIGTERM):
                self.lab.problems.append(f"the service exited with {code}:\n{self.log()[-8000:]}")
