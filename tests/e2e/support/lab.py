"""Makes the parts of an experiment, and takes them all down again."""

import contextlib
import functools
import itertools
import re
import signal
from pathlib import Path
from typing import Any, Callable, Iterable

from .accounts import Accounts, User, current_user, prepare_logins
from .keys import Key
from .latch import Latch
from .proxy import Proxy
from .servers import Dropbear, OpenSSH, Server
from .service import Cli, Environment, Service
from .system import PATH, remove_tree, scratch_directory
from .terminal import Terminal

CRASHES = {-signal.SIGSEGV, -signal.SIGABRT, -signal.SIGBUS, -signal.SIGILL, -signal.SIGFPE}
SANITIZER_REPORT = re.compile(r"\.[ch]:\d+:\d+: runtime error: |ERROR: \w+Sanitizer")


class Lab:
    """A context manager. Leaving it fails if a program crashed or a sanitizer spoke."""

    def __init__(self) -> None:
        prepare_logins()
        self.dir = scratch_directory()
        self.user = current_user(self.dir / "home")
        self.problems: list[str] = []
        self.services: list[Service] = []
        self._numbers = itertools.count(1)
        self._cleanup = contextlib.ExitStack()
        self._reports = self.directory("reports", 0o1777)

    def __enter__(self) -> "Lab":
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._cleanup.close()
            self.problems += [path.read_text(errors="replace") for path in self._reports.iterdir()]
        finally:
            remove_tree(self.dir)
        if self.problems:
            raise AssertionError("\n\n".join(self.problems))

    def defer(self, action: Callable[..., object], *arguments: object) -> None:
        self._cleanup.callback(action, *arguments)

    def directory(self, name: str = "dir", mode: int = 0o755) -> Path:
        """A new directory that, unlike pytest's tmp_path, other accounts can reach."""
        path = self.dir / f"{name}{next(self._numbers)}"
        path.mkdir()
        path.chmod(mode)
        return path

    def environment(self, user: User) -> dict[str, str]:
        """All that a program under test inherits."""
        report = f"log_path={self._reports}/report"
        return {"PATH": PATH, "LANG": "C.UTF-8", "HOME": str(user.home), "USER": user.name,
                "LOGNAME": user.name, "ASAN_OPTIONS": report, "TSAN_OPTIONS": report,
                "UBSAN_OPTIONS": f"{report}:print_stacktrace=1"}

    def inspect(self, what: str, code: int | None, stderr: str) -> None:
        # Linked beside ASan, gcc's UBSan ignores log_path and writes to standard error.
        if code in CRASHES or SANITIZER_REPORT.search(stderr):
            self.problems.append(f"a crash or a sanitizer report from {what}")

    @functools.cached_property
    def accounts(self) -> Accounts:
        return self._keep(Accounts(self.directory("users")))

    def key(self, kind: str = "ed25519", passphrase: str = "", options: Iterable[str] = ()) -> Key:
        return Key.generate(self.directory("key") / f"id_{kind}", kind, passphrase, tuple(options))

    def sshd(self, **options: Any) -> OpenSSH:
        server = self._keep(OpenSSH(self.directory("sshd"), **options))
        server.start()
        return server

    def dropbear(self, **options: Any) -> Dropbear:
        server = self._keep(Dropbear(self.directory("dropbear"), **options))
        server.start()
        return server

    def proxy(self, server: Server | None = None, delay: float = 0.0) -> Proxy:
        return self._keep(Proxy(server, delay))

    def latch(self) -> Latch:
        return self._keep(Latch(self.directory("latch")))

    def service(self, *, start: bool = True, **options: Any) -> Service:
        """With start=False, a personal service starts by itself on first use."""
        service = self._keep(Service(self, self.directory("service"), **options))
        self.services.append(service)
        if start:
            service.start()
        return service

    def cli(self, user: User | None = None, env: Environment | None = None) -> Cli:
        """A command line that has no service, unless env names one."""
        return Cli(self, user or self.user, env or {"SANDBOXVM_SOCKET": str(self.dir / "absent")})

    def terminal(self, argv: Iterable[object], **options: Any) -> Terminal:
        terminal = self._keep(Terminal(self.directory("terminal"), argv, **options))
        self.defer(self._inspect_terminal, terminal)
        return terminal

    def _inspect_terminal(self, terminal: Terminal) -> None:
        output = terminal.raw_output().decode(errors="replace")
        with contextlib.suppress(RuntimeError):  # The test has closed it.
            self.inspect(f"a terminal: {output[-2000:]!r}", terminal.exit_status(), output)

    def _keep(self, part: Any) -> Any:
        self.defer(part.close)
        return part
