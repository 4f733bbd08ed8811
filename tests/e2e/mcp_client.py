"""An agent's side of `sandboxvm mcp`: spoken directly, or through an official SDK."""

import functools
import itertools
import json
import subprocess
import threading
from pathlib import Path
from typing import Any, Callable

from support import Cli, Unavailable, program, wait_until
from support.processes import DEADLINE, end
from support.service import BUILD
from support.system import find_program

Json = dict[str, Any]

META = "io.modelcontextprotocol/"
STATELESS = {META + "protocolVersion": "2026-07-28", META + "clientCapabilities": {}}
TOOLS = ["vm_list", "vm_exec", "vm_read_file", "vm_wait", "vm_output", "vm_cancel",
         "runbook_list", "runbook_run", "catalog_list", "catalog_run"]
CHANGED = "notifications/tools/list_changed"
SDK_DIRECTORY = BUILD / "mcp_sdk"


class Agent:
    """`result` and the methods built on it wait for the answer; `send` and `start` don't."""

    def __init__(self, cli: Cli, process: subprocess.Popen) -> None:
        self.cli = cli
        self.process = process
        self.messages: list[Any] = []
        self.meta: Json = {}
        self._ids = itertools.count()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        cli.lab.defer(self.close)

    @classmethod
    def launch(cls, cli: Cli, *flags: object, revision: str | None = "2025-11-25") -> "Agent":
        agent = cls(cli, cli.spawn("mcp", *flags))
        if revision == STATELESS[META + "protocolVersion"]:
            agent.meta = STATELESS
        elif revision:
            agent.initialize(revision)
        return agent

    @classmethod
    def through_sdk(cls, cli: Cli, kind: str, *flags: object) -> "Agent":
        if not (SDK_DIRECTORY / "installed").exists():
            raise Unavailable("the MCP SDKs are not installed: run make test")
        if kind != "v1" and _node_version() < 20:
            raise Unavailable(f"the v2 MCP SDK needs Node 20, and this is {_node_version()}")
        bridge = Path(__file__).parent / "mcp_sdk" / "bridge.mjs"
        agent = cls.of_command(cli, [find_program("node"), bridge, kind, program(), "mcp", *flags])
        agent.initialize()
        return agent

    @classmethod
    def of_command(cls, cli: Cli, argv: list[object]) -> "Agent":
        process = subprocess.Popen(
            list(map(str, argv)), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            stderr=subprocess.PIPE, env=cli.environment({"MCP_SDK_DIRECTORY": str(SDK_DIRECTORY)}))
        cli.lab.defer(end, process)
        return cls(cli, process)

    def initialize(self, revision: str = "2025-11-25") -> Json:
        self.greeting = self.result("initialize", protocolVersion=revision, capabilities={},
                                    clientInfo={"name": "tests", "version": "1"})
        self.notify("notifications/initialized")
        return self.greeting

    def write(self, message: object) -> None:
        line = message if isinstance(message, bytes) else json.dumps(message).encode() + b"\n"
        self.process.stdin.write(line)
        self.process.stdin.flush()

    def notify(self, method: str, **params: object) -> None:
        self.write({"jsonrpc": "2.0", "method": method, "params": params})

    def send(self, method: str, **params: Any) -> int:
        number = next(self._ids)
        if self.meta:
            params["_meta"] = {**self.meta, **params.get("_meta", {})}
        self.write({"jsonrpc": "2.0", "id": number, "method": method, "params": params})
        return number

    def matching(self, test: Callable[[Json], object]) -> list[Json]:
        return [each for each in self.messages if isinstance(each, dict) and test(each)]

    def answers(self, request: object) -> list[Json]:
        return self.matching(lambda message: "id" in message and message["id"] == request)

    def answer(self, request: object) -> Json:
        wait_until(lambda: self.answers(request) or not self._reader.is_alive(),
                   f"the answer to {request!r}", 2 * DEADLINE)
        assert self.answers(request), self.process.stderr.read().decode()
        return self.answers(request)[0]

    def notifications(self, method: str) -> list[Json]:
        return self.matching(lambda message: message.get("method") == method)

    def result(self, method: str, **params: object) -> Json:
        answer = self.answer(self.send(method, **params))
        assert "result" in answer, answer
        return answer["result"]

    def tools(self) -> list[str]:
        return [tool["name"] for tool in self.result("tools/list")["tools"]]

    def start(self, tool: str, progress: object = None, **arguments: object) -> int:
        meta = {} if progress is None else {"_meta": {"progressToken": progress}}
        return self.send("tools/call", name=tool, arguments=arguments, **meta)

    def finish(self, request: int, error: bool = False) -> Json:
        """Returns what the model reads, having checked what must hold for every result."""
        answer = self.answer(request)
        assert "result" in answer, answer
        [content] = answer["result"]["content"]
        value = json.loads(content["text"])
        assert len(content["text"].encode()) <= 24000
        assert answer["result"]["isError"] == error, value
        assert answer["result"].get("structuredContent", value if error else None) == value
        return value

    def call(self, tool: str, error: bool = False, **arguments: object) -> Json:
        return self.finish(self.start(tool, **arguments), error)

    def exec(self, command: str, error: bool = False, **arguments: object) -> Json:
        return self.call("vm_exec", error, **{"vm_id": "web1", "command": command, **arguments})

    def cancel(self, request: int) -> None:
        self.notify("notifications/cancelled", requestId=request)

    def close(self) -> int:
        """Ends the input, and returns the exit code."""
        if not self.process.stdin.closed:
            self.process.stdin.close()
            self.process.wait(DEADLINE)
            self._reader.join(DEADLINE)
            stderr = self.process.stderr.read().decode(errors="replace")
            self.cli.lab.inspect(f"sandboxvm mcp: {stderr}", self.process.returncode, stderr)
            assert not self.notifications("fault")
        return self.process.returncode

    def _read(self) -> None:
        for line in self.process.stdout:
            self.messages.append(json.loads(line.decode()))


@functools.cache
def _node_version() -> int:
    version = subprocess.check_output([find_program("node"), "--version"], text=True)
    return int(version.lstrip("v").partition(".")[0])
