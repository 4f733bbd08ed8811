"""SSH keys, made by ssh-keygen."""

import base64
import dataclasses
import functools
import hashlib
import subprocess
from pathlib import Path

from .system import find_program, process_directory


@dataclasses.dataclass(frozen=True)
class Key:
    path: Path

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return str(self.path)

    @classmethod
    def generate(cls, path: Path, kind: str = "ed25519", passphrase: str = "",
                 options: tuple[str, ...] = ()) -> "Key":
        size = ["-b", "2048"] if kind == "rsa" else []
        subprocess.run([find_program("ssh-keygen"), "-q", "-t", kind, *size, "-a", "2", "-C", "",
                        "-N", passphrase, *options, "-f", path],
                       stdin=subprocess.DEVNULL, check=True)
        return cls(path)

    @property
    def private(self) -> str:
        return self.path.read_text()

    @property
    def public(self) -> str:
        return Path(f"{self.path}.pub").read_text().strip()

    @property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(base64.b64decode(self.public.split()[1])).digest()
        return "SHA256:" + base64.b64encode(digest).decode().rstrip("=")


@functools.cache
def default_client_key() -> Key:
    return Key.generate(process_directory() / "client_key")
