"""Steps that many tests of the console take, each waiting for what the screen then shows."""

import re
from pathlib import Path
from typing import Any

from support import Cli, Terminal

FRAMES = "┃│"


def open_console(cli: Cli, ready: str = "web1", **options: Any) -> Terminal:
    """Waits for the service too, since keys that need a role mean nothing until it has answered."""
    unready = {"Loading", "connecting"} - {ready}
    terminal = cli.terminal(**options)
    terminal.wait_for(lambda screen: ready in screen and not any(map(screen.count, unready)))
    return terminal


def step(terminal: Terminal, key: str, then: str | re.Pattern) -> str:
    terminal.press(key)
    return terminal.wait_for(then)


def leave(terminal: Terminal, gone: str, key: str = "Escape") -> str:
    terminal.press(key)
    return terminal.wait_gone(gone)


def enter(terminal: Terminal, text: str, then: str | re.Pattern) -> str:
    terminal.type(text + "\r")
    return terminal.wait_for(then)


def run(terminal: Terminal, command: str, number: int) -> str:
    """Returns the screen once the run with this number has ended."""
    return enter(terminal, command, re.compile(rf" in \S+ [·-] run {number} "))


def to_prompt(terminal: Terminal) -> None:
    step(terminal, "M-3", "Recall")


def approve(terminal: Terminal) -> str:
    """From a request's screen."""
    terminal.wait_for("You have seen all of it")
    step(terminal, "a", "[y/N]")
    return leave(terminal, "[y/N]", "y")


def selected(screen: str) -> list[str]:
    """The first word of each row that has a cursor."""
    return re.findall(r"▸[ *](\S+)", screen)


def write_config(cli: Cli, name: str, text: str | bytes) -> Path:
    path = cli.user.home / ".config" / "sandboxvm" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def unwrapped(screen: str) -> str:
    """The screen's words in one line, without frames."""
    return " ".join(re.sub(f"[{FRAMES}]", " ", screen).split())
