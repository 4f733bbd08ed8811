"""Unix users and groups that exist only in this process's private /etc."""

import ctypes
import dataclasses
import functools
import os
import pwd
import secrets
from pathlib import Path
from typing import Any, Iterable

from .system import Unavailable, find_program, private_etc

SUDOERS = "sudoers.d/sandboxvm-tests"

# The distribution's stack adds a message of the day, and seconds of delay after a wrong password.
PAM_STACK = """\
auth required pam_unix.so nodelay
account required pam_unix.so
session required pam_unix.so
"""


@dataclasses.dataclass
class User:
    name: str
    uid: int
    gid: int
    home: Path
    shell: str
    password: str | None = None

    def __str__(self) -> str:
        return self.name

    @property
    def is_current(self) -> bool:
        return self.uid == os.geteuid()

    @property
    def groups(self) -> list[int]:
        return os.getgrouplist(self.name, self.gid)

    def popen_options(self) -> dict[str, Any]:
        if self.is_current:
            return {}
        return {"user": self.uid, "group": self.gid, "extra_groups": self.groups}

    def command_prefix(self) -> list[str]:
        if self.is_current:
            return []
        return ["setpriv", f"--reuid={self.uid}", f"--regid={self.gid}", "--init-groups"]

    def own(self, *paths: Path) -> None:
        if not self.is_current:
            for path in paths:
                os.chown(path, self.uid, self.gid)

    def write(self, name: str, content: str | bytes, mode: int = 0o600) -> Path:
        """Makes a file of this user's in their home."""
        path = self.home / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        path.chmod(mode)
        self.own(path)
        return path


def current_user(home: Path) -> User:
    """Whoever runs this, with an empty home in place of the real one."""
    entry = pwd.getpwuid(os.geteuid())
    home.mkdir(mode=0o700, exist_ok=True)
    return User(entry.pw_name, entry.pw_uid, entry.pw_gid, home, entry.pw_shell)


def _hash_password(password: str) -> str:
    crypt = ctypes.CDLL("libcrypt.so.1").crypt
    crypt.restype = ctypes.c_char_p
    return crypt(password.encode(), f"$6$rounds=1000${secrets.token_hex(8)}".encode()).decode()


def _unused_id() -> int:
    # The kernel's limits per user span namespaces, so parallel runs must not share numbers.
    return 200_000 + secrets.randbelow(800_000)


@functools.cache
def prepare_logins() -> bool:
    """Enters the private /etc, if that can be had, and readies it for logins."""
    if not private_etc():
        return False
    for name in ("sshd", "sudo"):
        Path("/etc/pam.d", name).write_text(PAM_STACK)
    # sshd refuses even a key for an account whose password is locked.
    shadow = Path("/etc/shadow")
    shadow.write_text(shadow.read_text().replace("root:!", "root:*", 1))
    return True


class Accounts:
    def __init__(self, directory: Path) -> None:
        if not prepare_logins():
            raise Unavailable("making Unix users needs root and a mount namespace")
        self._directory = directory
        self._originals: dict[Path, str | None] = {}
        self._groups: dict[str, tuple[int, list[str]]] = {}

    def add(self, name: str, *, password: str | None = None, shell: str = "bash",
            groups: Iterable[str] = (), sudo: str | None = None, round_id: bool = False) -> User:
        """sudo is "nopasswd", "password", or the part of a sudoers rule after the name.

        With round_id the uid ends in 0, as that of a machine's first user does.
        """
        number = _unused_id()
        while round_id and number % 10:
            number = _unused_id()
        shell = shell if shell.startswith("/") else find_program(shell)
        user = User(name, number, number, self._directory / name, shell, password)
        user.home.mkdir(mode=0o755)
        user.own(user.home)
        self._set("passwd", name, f":x:{number}:{number}::{user.home}:{shell}")
        self._set("shadow", name, f":{_hash_password(password) if password else '*'}:19000::::::")
        self._set("group", name, f":x:{number}:")
        self._set("shells", shell, "")
        for group in groups:
            self.join(user, group)
        if sudo:
            self._allow_sudo(user, sudo)
        return user

    def add_group(self, group: str) -> None:
        number, members = self._groups.setdefault(group, (_unused_id(), []))
        self._set("group", group, f":x:{number}:{','.join(members)}")

    def join(self, user: User, group: str) -> None:
        self.add_group(group)
        self._groups[group][1].append(user.name)
        self.add_group(group)

    def leave(self, user: User, group: str) -> None:
        self._groups[group][1].remove(user.name)
        self.add_group(group)

    def remove(self, user: User) -> None:
        for table in ("passwd", "shadow", "group"):
            self._set(table, user.name, None)

    def close(self) -> None:
        for path, text in self._originals.items():
            if text is None:
                path.unlink()
            else:
                path.write_text(text)

    def _allow_sudo(self, user: User, sudo: str) -> None:
        find_program("sudo")
        rules = {"nopasswd": "ALL=(ALL) NOPASSWD: ALL", "password": "ALL=(ALL) ALL"}
        self._set(SUDOERS, "Defaults", " !fqdn, !lecture, timestamp_timeout=0")
        self._set(SUDOERS, user.name, " " + rules.get(sudo, sudo))

    def _set(self, table: str, key: str, rest: str | None) -> None:
        """Replaces the line that starts with key, by renaming: a service may be reading."""
        path = Path("/etc", table)
        text = path.read_text() if path.exists() else None
        self._originals.setdefault(path, text)
        lines = [line for line in (text or "").splitlines()
                 if line.replace(" ", ":").partition(":")[0] != key]
        if rest is not None:
            lines.append(key + rest)
        draft = Path("/etc/.draft")
        draft.write_text("\n".join(lines) + "\n")
        draft.chmod({"shadow": 0o600, SUDOERS: 0o440}.get(table, 0o644))
        draft.rename(path)
