"""Makes a running process issue system calls, as code that had taken it over would."""

import contextlib
import ctypes
import errno
import os
import platform
import re
import signal
import struct
from pathlib import Path
from typing import Iterator

from .system import Unavailable

CALLS = {"close": 3, "socket": 41, "connect": 42, "execve": 59, "kill": 62, "ptrace": 101,
         "openat": 257, "unlinkat": 263, "process_vm_readv": 310, "pidfd_open": 434}
PTRACE_SINGLESTEP, PTRACE_GETREGS, PTRACE_SETREGS, PTRACE_DETACH = 9, 12, 13, 17
PTRACE_SEIZE, PTRACE_INTERRUPT = 0x4206, 0x4207
ALL_CHILDREN = 0x40000000
# Places in x86-64's struct user_regs_struct.
RAX, ORIG_RAX, RIP, RSP = 10, 15, 16, 19
ARGUMENTS = (14, 13, 12, 7, 9, 8)
Registers = ctypes.c_long * 27

_libc = ctypes.CDLL(None, use_errno=True)
_libc.ptrace.argtypes = [ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p]


def regions(pid: int) -> list[tuple[int, int, str]]:
    """The start, end and permissions of each mapping."""
    found = re.findall(r"^(\w+)-(\w+) (\S+)", Path(f"/proc/{pid}/maps").read_text(), re.M)
    return [(int(start, 16), int(end, 16), mode) for start, end, mode in found]


def memory_holds(pid: int, secret: bytes) -> bool:
    with open(f"/proc/{pid}/mem", "rb", 0) as memory:
        return any(secret in os.pread(memory.fileno(), end - start, start)
                   for start, end, mode in regions(pid) if mode.startswith("rw"))


class Intruder:
    def __init__(self, pid: int, memory: int) -> None:
        self.pid = pid
        self._memory = memory
        self._saved = Registers()
        self._trace(PTRACE_GETREGS, self._saved)
        self._scratch = self._saved[RSP] - 256
        # Any `syscall` instruction will do, and the vDSO has one.
        start, end = (int(address, 16) for address in re.search(
            r"^(\w+)-(\w+) .*\[vdso\]", Path(f"/proc/{pid}/maps").read_text(), re.M).groups())
        self._instruction = start + os.pread(memory, end - start, start).index(b"\x0f\x05")

    def place(self, data: bytes) -> int:
        """Puts bytes, and a terminator, below the stack. Returns their address."""
        self._scratch -= len(data) + 1
        os.pwrite(self._memory, data + b"\0", self._scratch)
        return self._scratch

    def call(self, name: str, *arguments: int | bytes | Path) -> int | str:
        """Returns the result, or the name of the error."""
        registers = Registers(*self._saved)
        registers[RAX], registers[ORIG_RAX], registers[RIP] = CALLS[name], -1, self._instruction
        for place, value in zip(ARGUMENTS, (*arguments, *[0] * len(ARGUMENTS))):
            registers[place] = value if isinstance(value, int) else self.place(bytes(value))
        self._trace(PTRACE_SETREGS, registers)
        self._trace(PTRACE_SINGLESTEP)
        assert os.WSTOPSIG(os.waitpid(self.pid, ALL_CHILDREN)[1]) == signal.SIGTRAP
        self._trace(PTRACE_GETREGS, registers)
        return errno.errorcode[-registers[RAX]] if registers[RAX] < 0 else registers[RAX]

    def read_memory_of(self, other: int) -> int | str:
        start = next(start for start, _, mode in regions(other) if mode.startswith("r"))
        return self.call("process_vm_readv", other, struct.pack("qq", self.place(bytes(8)), 8), 1,
                         struct.pack("qq", start, 8), 1)

    def leave(self) -> None:
        self._trace(PTRACE_SETREGS, self._saved)
        self._trace(PTRACE_DETACH)

    def _trace(self, request: int, data: object = None) -> None:
        _ptrace(request, self.pid, data)


def _ptrace(request: int, pid: int, data: object = None) -> None:
    if _libc.ptrace(request, pid, None, data) < 0:
        raise OSError(ctypes.get_errno(), f"ptrace {request:#x} of {pid}")


@contextlib.contextmanager
def intrude(pid: int) -> Iterator[Intruder]:
    """The process goes on afterwards as if nothing had happened."""
    if platform.machine() != "x86_64" or os.geteuid() != 0:
        raise Unavailable("making calls from inside a process takes root and x86-64")
    _ptrace(PTRACE_SEIZE, pid)
    _ptrace(PTRACE_INTERRUPT, pid)
    os.waitpid(pid, ALL_CHILDREN)
    with open(f"/proc/{pid}/mem", "r+b", 0) as memory:
        intruder = Intruder(pid, memory.fileno())
        try:
            yield intruder
        finally:
            intruder.leave()
