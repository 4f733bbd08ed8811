"""What the tests of workspaces, credentials and pull requests start from."""

import subprocess
from typing import Any, Iterable

from mcp_client import Agent
from support import Cli, Lab
from support.island import Island, certificate
from support.podman import PodmanVM
from support.system import find_program

TOOLS = ["workspace_exec", "workspace_read_file", "workspace_write_file", "workspace_export"]


def git_programs() -> list[str]:
    helpers = subprocess.check_output([find_program("git"), "--exec-path"], text=True).strip()
    return ["git", *(f"{helpers}/{name}" for name in (
        "git", "git-remote-http", "git-remote-https", "git-upload-pack"))]


def set_up_workspaces(lab: Lab, admin: Cli, programs: Iterable[str] = (),
                      files: dict[str, str] | None = None,
                      island: Island | None = None) -> PodmanVM:
    """Workspaces in the group `agents` on the VM host1, from an image with BusyBox and real git.

    They have a network only on an island, which must be made before the service is started.
    """
    files = {"/usr/share/git-core/templates/description": "", **(files or {})}
    if island:
        files["/etc/ssl/certs/ca-certificates.crt"] = certificate().read_text()
    vm = PodmanVM(lab, [*git_programs(), *programs], files)
    vm.add_group(admin, "agents")
    admin.ok("settings", "set", "workspace_group", "agents")
    admin.ok("settings", "set", "workspace_image", "base")
    return vm


class Chat(Agent):
    """An agent with a workspace: Chat.launch(cli, "--chat", "c1", "--for", "alice")."""

    def settled(self, tool: str, **arguments: object) -> Any:
        """A tool's run, whether it failed or not, once that is over or held."""
        while True:
            run = self.answer(self.start(tool, **arguments))["result"]["structuredContent"]
            if run["status"] not in ("queued", "running"):
                return run
            tool, arguments = "vm_wait", {"run_id": run["id"]}

    def run(self, command: str, **arguments: object) -> Any:
        return self.settled("workspace_exec", command=command, **arguments)

    def sh(self, command: str) -> str:
        run = self.run(command)
        assert run["exit_code"] == 0, run
        return run["stdout"]

    def write_file(self, path: str, content: str) -> Any:
        return self.settled("workspace_write_file", path=path, content=content)

    def read_file(self, path: str, **arguments: object) -> Any:
        return self.settled("workspace_read_file", path=path, **arguments)


def diagnosis(cli: Cli) -> str:
    """What doctor says about workspaces."""
    return " ".join(item["message"] for item in cli.objects("doctor", code=None)
                    if item.get("check") == "workspaces")
