"""A read-only command that runs for exactly as long as a test wants."""

import contextlib
import os
from pathlib import Path

from .processes import wait_until


class Latch:
    def __init__(self, directory: Path) -> None:
        self._path = directory / "latch"
        self._writer: int | None = None
        os.mkfifo(self._path)
        self._path.chmod(0o666)
        self.command = f"cat {self._path}"

    def reached(self) -> bool:
        """Whether the command has started on the VM."""
        if self._writer is None:
            with contextlib.suppress(OSError):
                self._writer = os.open(self._path, os.O_WRONLY | os.O_NONBLOCK)
        return self._writer is not None

    def wait(self) -> None:
        wait_until(self.reached, f"`{self.command}` to start")

    def say(self, text: str) -> None:
        self.wait()
        os.write(self._writer, text.encode())

    def wait_abandoned(self) -> None:
        """Returns once the command, which had started, is gone from the VM."""
        def abandoned() -> bool:
            try:
                os.write(self._writer, b".")
            except BrokenPipeError:
                return True
            return False

        wait_until(abandoned, f"`{self.command}` to be ended")

    def release(self) -> None:
        self.wait()
        self.close()

    def close(self) -> None:
        if self._writer is not None:
            os.close(self._writer)
            self._writer = None
