"""The service's socket, without the client library in between."""

import collections
import dataclasses
import itertools
import json
import os
import socket
import struct
from pathlib import Path
from typing import Any, Callable

from .accounts import User
from .processes import DEADLINE

VERSION = 1
REQUEST, ABORT, ITEM, OUTPUT, REPLY, FAILURE, INPUT = range(1, 8)
HEADER = struct.Struct(">cBBBII")
WHOLE_CONNECTION = 0

Json = dict[str, Any]


def frame(kind: int, call: int, payload: bytes = b"", flag: int = 0,
          version: int = VERSION) -> bytes:
    return HEADER.pack(b"S", version, kind, flag, call, len(payload)) + payload


@dataclasses.dataclass
class Answer:
    """What a call has received so far. `output` is by stream, the frame's flag."""

    items: list[Json] = dataclasses.field(default_factory=list)
    output: dict[int, bytearray] = dataclasses.field(
        default_factory=lambda: collections.defaultdict(bytearray))
    reply: Json | None = None
    failure: Json | None = None

    @property
    def ended(self) -> bool:
        return self.reply is not None or self.failure is not None

    @property
    def reason(self) -> str | None:
        return self.failure["reason"] if self.failure else None

    def events(self, event: str, field: str | None = None) -> list[Any]:
        return [item[field or event] for item in self.items if item.get("event") == event]

    @property
    def results(self) -> list[Json]:
        return self.events("result", "run")


def _connect(path: Path, user: User) -> socket.socket:
    """The kernel reports whoever called connect(), so a child does it as that user."""
    connection = socket.socket(socket.AF_UNIX)
    if user.is_current:
        connection.connect(str(path))
    elif (child := os.fork()) == 0:
        try:
            os.initgroups(user.name, user.gid)
            os.setgid(user.gid)
            os.setuid(user.uid)
            connection.connect(str(path))
            os._exit(0)
        finally:
            os._exit(1)
    elif os.waitpid(child, 0)[1] != 0:
        connection.close()
        raise ConnectionError(f"{user} cannot connect to {path}")
    connection.settimeout(DEADLINE)
    return connection


class Connection:
    """Reads only while something waits, so an idle one plays a stalled client."""

    def __init__(self, path: Path, user: User) -> None:
        self.socket = _connect(path, user)
        self.answers: dict[int, Answer] = collections.defaultdict(Answer)
        self._calls = itertools.count(1)
        self._received = bytearray()
        self._fed: dict[int, int] = collections.defaultdict(int)

    def call(self, method: str, /, **params: Any) -> Answer:
        return self.wait(self.send(method, **params))

    def ok(self, method: str, /, **params: Any) -> Json:
        """Returns the reply, which there must be."""
        answer = self.call(method, **params)
        assert answer.failure is None, f"{method}: {answer.failure}"
        return answer.reply

    def send(self, method: str, /, **params: Any) -> int:
        """Returns the call's id."""
        call = next(self._calls)
        request = json.dumps({"method": method, "params": params}).encode()
        self.socket.sendall(frame(REQUEST, call, request))
        return call

    def abort(self, call: int, interrupt: bool = False) -> None:
        self.socket.sendall(frame(ABORT, call, flag=interrupt))

    def feed(self, call: int, data: bytes) -> None:
        """Sends input as fast as the service allows, or until the call ends."""
        def room(answer: Answer) -> int:
            return sum(answer.events("input", "bytes")) - self._fed[call]

        rest = memoryview(data)
        while rest and not (answer := self.wait(call, room)).ended:
            piece = rest[:min(room(answer), 1 << 17)]
            self.socket.sendall(frame(INPUT, call, bytes(piece)))
            self._fed[call] += len(piece)
            rest = rest[len(piece):]

    def end_input(self, call: int) -> None:
        self.wait(call, lambda answer: answer.events("input", "bytes"))
        self.socket.sendall(frame(INPUT, call, flag=1))

    def wait(self, call: int, enough: Callable[[Answer], object] = lambda _: False) -> Answer:
        """Reads until the call ends, or has received enough."""
        answer = self.answers[call]
        while not (answer.ended or enough(answer)):
            self._read_frame()
            answer.failure = answer.failure or self.answers[WHOLE_CONNECTION].failure
        return answer

    def close(self) -> None:
        self.socket.close()

    def _take(self, count: int) -> bytes:
        while len(self._received) < count:
            data = self.socket.recv(1 << 16)
            if not data:
                raise ConnectionError("the service closed the connection")
            self._received += data
        taken = bytes(self._received[:count])
        del self._received[:count]
        return taken

    def _read_frame(self) -> None:
        magic, _, kind, flag, call, length = HEADER.unpack(self._take(HEADER.size))
        assert magic == b"S" and kind in (ITEM, OUTPUT, REPLY, FAILURE)
        payload = self._take(length)
        answer = self.answers[call]
        if kind == OUTPUT:
            answer.output[flag] += payload[8:]
        elif kind == ITEM:
            answer.items.append(json.loads(payload))
        else:
            setattr(answer, "reply" if kind == REPLY else "failure", json.loads(payload))
