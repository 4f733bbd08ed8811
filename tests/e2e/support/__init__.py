"""Real servers, accounts, services and terminals for the tests, the demo and the benchmarks."""

from .accounts import Accounts, User, current_user
from .keys import Key
from .lab import Lab
from .processes import alive, descendants, wait_until
from .protocol import Answer, Connection
from .proxy import Proxy
from .servers import Dropbear, OpenSSH, Server
from .service import ROOT, Cli, Result, Service, program
from .system import Unavailable, contents
from .terminal import Terminal

__all__ = [
    "ROOT", "Accounts", "Answer", "Cli", "Connection", "Dropbear", "Key", "Lab", "OpenSSH", "Proxy",
    "Result", "Server", "Service", "Terminal", "Unavailable", "User", "alive", "contents",
    "current_user", "descendants", "program", "wait_until",
]
