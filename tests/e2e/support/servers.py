"""Throwaway SSH servers on loopback, which play the VMs."""

import glob
import os
import re
import socket
import subprocess
from pathlib import Path
from typing import Iterable

from .accounts import User, current_user, prepare_logins
from .keys import Key, default_client_key
from .processes import descendants, end, spawn_keeper, wait_until
from .system import PATH, Unavailable, find_program


class Server:
    """A VM with one login, `user`: by default whoever runs the tests, with an empty home.

    `dir` is scratch space that every account may write to, and `key` logs in.
    """

    READY: str
    CONNECTION: str
    LOGIN: str

    def __init__(self, directory: Path, *, user: User | None = None,
                 host_keys: Iterable[str] = ("ed25519",), auth: Iterable[str] | None = None,
                 config: Iterable[str] = (), host: str = "127.0.0.1") -> None:
        prepare_logins()
        self._directory = directory
        self._process: subprocess.Popen | None = None
        self._keys_made = 0
        self.user = user or current_user(directory / "home")
        self.home = self.user.home
        self.auth = list(auth or ["publickey"] + ["password"] * bool(self.user.password))
        self.config = list(config)
        self.host_keys = {kind: self._new_host_key(kind) for kind in host_keys}
        self.log_path = directory / "log"
        self.log_path.touch()
        self.dir = directory / "scratch"
        self.dir.mkdir()
        self.dir.chmod(0o777)
        self.authorized_keys = self.home / ".ssh" / "authorized_keys"
        self.authorized_keys.parent.mkdir(mode=0o700, exist_ok=True)
        self.authorized_keys.touch(mode=0o600)
        self.user.own(self.authorized_keys.parent, self.authorized_keys)
        self.key = default_client_key()
        self.authorize(self.key)
        # Bound but never listening: it keeps the port ours while the server is down.
        self._reservation = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
        self._reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reservation.bind((host, 0))
        self.host = host
        self.port: int = self._reservation.getsockname()[1]

    @property
    def endpoint(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def address(self) -> str:
        """As `vm add` takes it."""
        return f"{self.user}@{self.endpoint}"

    @property
    def fingerprint(self) -> str:
        """Of the host key that ssh would choose."""
        kind = min(self.host_keys, key=("ed25519", "ecdsa", "rsa").index)
        return self.host_keys[kind].fingerprint

    @property
    def pid(self) -> int:
        assert self._process, "the server is not running"
        return self._process.pid

    def processes(self) -> list[int]:
        """Its sessions and all that they started, orphans included."""
        return descendants(self.pid)

    def authorize(self, key: Key | str) -> None:
        with self.authorized_keys.open("a") as file:
            print(key.public if isinstance(key, Key) else key.strip(), file=file)

    def log(self) -> str:
        return self.log_path.read_text(errors="replace")

    def connections(self) -> int:
        return len(re.findall(self.CONNECTION, self.log()))

    def logins(self) -> int:
        return len(re.findall(self.LOGIN, self.log()))

    def start(self) -> None:
        starts = self.log().count(self.READY)
        process = spawn_keeper(self._command(), self.log_path, env=self._environment())
        self._process = process
        wait_until(lambda: self.log().count(self.READY) > starts or process.poll() is not None,
                   "the SSH server to listen")
        if process.poll() is not None:
            raise RuntimeError(f"the SSH server did not start:\n{self.log()}")

    def stop(self) -> None:
        """Like a power cut: connections and commands end too."""
        if self._process:
            end(self._process)
            self._process = None

    def restart(self) -> None:
        self.stop()
        self.start()

    def add_host_key(self, kind: str) -> None:
        self.host_keys[kind] = self._new_host_key(kind)
        self.restart()

    def replace_host_key(self) -> None:
        self.host_keys = {kind: self._new_host_key(kind) for kind in self.host_keys}
        self.restart()

    def ssh_command(self) -> list[str]:
        """Plain ssh to this server; append the remote command."""
        known_hosts = self._directory / "known_hosts"
        known_hosts.write_text("".join(f"[{self.host}]:{self.port} {key.public}\n"
                                       for key in self.host_keys.values()))
        return [find_program("ssh"), "-F", "none", "-i", str(self.key), "-p", str(self.port),
                "-oBatchMode=yes", "-oIdentitiesOnly=yes", f"-oUserKnownHostsFile={known_hosts}",
                f"{self.user}@{self.host}"]

    def close(self) -> None:
        self.stop()
        self._reservation.close()

    def _new_host_key(self, kind: str) -> Key:
        self._keys_made += 1
        return Key.generate(self._directory / f"host_key_{self._keys_made}", kind)

    def _environment(self) -> dict[str, str]:
        return {"PATH": PATH}

    def _command(self) -> list[str]:
        raise NotImplementedError


class OpenSSH(Server):
    """`config` holds sshd_config lines, which win over the defaults; `env` is the login's."""

    READY = "Server listening on"
    CONNECTION = r"Connection from \S+ port \d+ on"
    LOGIN = r"Accepted \S+ for"

    def __init__(self, directory: Path, *, env: dict[str, str] | None = None, **options) -> None:
        super().__init__(directory, **options)
        self.env = {"HOME": str(self.home), **(env or {})}
        if self.user.is_current:
            # sshd starts a command in the account's real home, whatever HOME says.
            for start_up_file in (".bashrc", ".zshenv"):
                self.user.write(start_up_file, "cd\n")

    def auth_attempts(self) -> int:
        """Requests to authenticate, by any method and with any result."""
        return self.log().count("userauth-request for user")

    def _command(self) -> list[str]:
        def offered(method: str) -> str:
            return "yes" if method in self.auth else "no"

        defaults = [
            f"ListenAddress {self.endpoint}",
            *(f"HostKey {key}" for key in self.host_keys.values()),
            f"AuthorizedKeysFile {self.authorized_keys}",
            f"AllowUsers {self.user}",
            f"PubkeyAuthentication {offered('publickey')}",
            f"PasswordAuthentication {offered('password')}",
            f"KbdInteractiveAuthentication {offered('keyboard-interactive')}",
            f"UsePAM {offered('keyboard-interactive')}",
            "SetEnv " + " ".join(f'"{name}={value}"' for name, value in self.env.items()),
            "PermitRootLogin yes", "PermitUserRC no", "StrictModes no", "PidFile none",
            "LogLevel DEBUG1",
        ]
        # The first value wins, but a Match block would swallow whatever follows it.
        match = next((index for index, line in enumerate(self.config) if line.startswith("Match ")),
                     len(self.config))
        path = self._directory / "sshd_config"
        path.write_text("\n".join(self.config[:match] + defaults + self.config[match:]) + "\n")
        if os.geteuid() == 0:
            os.makedirs("/run/sshd", mode=0o755, exist_ok=True)
        return [find_program("sshd"), "-D", "-f", str(path), "-E", str(self.log_path)]


class Dropbear(Server):
    """`config` holds further command-line arguments."""

    READY = "Not backgrounding"
    CONNECTION = r"Child connection from"
    LOGIN = r"auth succeeded for"

    def _command(self) -> list[str]:
        command = [find_program("dropbear"), "-F", "-E", "-m", "-p", self.endpoint,
                   "-P", str(self._directory / "pid"), *self.config]
        for key in self.host_keys.values():
            converted = f"{key}.dropbear"
            subprocess.run([find_program("dropbearconvert"), "openssh", "dropbear", key, converted],
                           capture_output=True, check=True)
            command += ["-r", converted]
        return command + ["-s"] * ("password" not in self.auth)

    def _environment(self) -> dict[str, str]:
        """Dropbear reads keys only from the account's home, so it is shown the empty one."""
        if not self.user.is_current:
            return super()._environment()
        libraries = glob.glob("/usr/lib*/libnss_wrapper.so") + \
            glob.glob("/usr/lib/*/libnss_wrapper.so")
        if not libraries:
            raise Unavailable("libnss-wrapper is not installed")
        user = self.user
        passwd, group = self._directory / "passwd", self._directory / "group"
        passwd.write_text(f"{user}:*:{user.uid}:{user.gid}::{user.home}:{user.shell}\n")
        group.write_text(f"{user}:x:{user.gid}:\n")
        return {**super()._environment(), "LD_PRELOAD": libraries[0],
                "NSS_WRAPPER_PASSWD": str(passwd), "NSS_WRAPPER_GROUP": str(group)}
