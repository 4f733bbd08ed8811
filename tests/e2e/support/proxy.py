"""A TCP proxy that plays a bad network."""

import contextlib
import queue
import socket
import threading
import time
from typing import Callable

from .servers import Server


class Proxy:
    """Stands in for its server wherever a VM is added. Without one it accepts and stays silent.

    `delay` is in seconds each way. It and `server` may be changed at any time.
    """

    def __init__(self, server: Server | None = None, delay: float = 0.0) -> None:
        self.server = server
        self.delay = delay
        self.accepted = 0
        self.bytes_to_server = 0
        self._sockets: list[socket.socket] = []
        self._frozen: set[socket.socket] = set()
        self._freeze_new = False
        self._changed = threading.Condition()
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=512)
        self.host, self.port = self._listener.getsockname()
        self._acceptor = self._background(self._accept)

    def __getattr__(self, name: str):
        if name in ("user", "key", "fingerprint", "dir", "home"):
            return getattr(self.server, name)
        raise AttributeError(name)

    @property
    def address(self) -> str:
        return f"{self.server.user if self.server else 'nobody'}@{self.host}:{self.port}"

    def freeze(self, new: bool = True) -> None:
        """Holds back all data and closes nothing. With new=False, later connections work."""
        with self._changed:
            self._frozen = set(self._sockets)
            self._freeze_new = new

    def thaw(self) -> None:
        with self._changed:
            self._frozen = set()
            self._freeze_new = False
            self._changed.notify_all()

    def cut(self) -> None:
        """Drops the open connections, with the data that they hold. Later ones work."""
        with self._changed:
            for each in self._sockets:
                with contextlib.suppress(OSError):
                    each.shutdown(socket.SHUT_RDWR)
                each.close()
            self._sockets = []
            self.thaw()

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._acceptor.join()
        self._listener.close()
        self.cut()

    @staticmethod
    def _background(work: Callable[..., None], *arguments: object) -> threading.Thread:
        thread = threading.Thread(target=work, args=arguments, daemon=True)
        thread.start()
        return thread

    def _track(self, connection: socket.socket) -> socket.socket:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with self._changed:
            self._sockets.append(connection)
            if self._freeze_new:
                self._frozen.add(connection)
        return connection

    def _accept(self) -> None:
        while True:
            try:
                client = self._track(self._listener.accept()[0])
            except OSError:
                return
            self.accepted += 1
            if not self.server:
                continue
            try:
                server = self._track(socket.create_connection((self.server.host, self.server.port)))
            except OSError:
                client.close()
                continue
            for source, sink in ((client, server), (server, client)):
                in_flight: queue.Queue = queue.Queue(maxsize=256)
                self._background(self._receive, source, in_flight)
                self._background(self._deliver, sink, in_flight, sink is server)

    def _receive(self, source: socket.socket, in_flight: queue.Queue) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                in_flight.put((time.monotonic() + self.delay, data))
        in_flight.put((time.monotonic() + self.delay, b""))

    def _deliver(self, sink: socket.socket, in_flight: queue.Queue, to_server: bool) -> None:
        while True:
            due, data = in_flight.get()
            if (early := due - time.monotonic()) > 0:
                time.sleep(early)
            with self._changed:
                self._changed.wait_for(lambda: sink not in self._frozen)
            with contextlib.suppress(OSError):
                if data:
                    sink.sendall(data)
                    self.bytes_to_server += len(data) * to_server
                else:
                    sink.shutdown(socket.SHUT_WR)
            if not data:
                return
