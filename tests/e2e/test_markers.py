"""What stands for a secret or a cut is never sent to a VM in place of the real text."""

from console_driver import open_console, step, to_prompt
from mcp_client import Agent


def test_a_recalled_marker_is_not_run(service, web1):
    service.exec("web1", "echo https://me:hunter2hunter2@example.com/")
    service.exec("web1", b"echo caf\xe9")
    terminal = open_console(service, "echo https")
    terminal.press("4")
    step(terminal, "r", "History doesn't have this command as it was sent")
    to_prompt(terminal)
    step(terminal, "Up", "type this one again in place of [masked]")
    step(terminal, "Enter", "Not run: type the real text in place of [masked]")
    terminal.press("C-w")
    terminal.type("mended\r")
    terminal.wait_for("run 4 ")
    assert service.json("runs", "list", "--limit", 1)["command"] == "echo mended"


def test_no_command_carries_a_marker_and_no_agent_writes_one_back(service, web1):
    service.ok("vm", "edit", "web1", "--strict", "off")
    agent, copy = Agent.launch(service), web1.dir / "copy"
    shown = [agent.exec(command)["stdout"] for command in ("echo password=hunter2", "seq 9000")]
    shown.append(agent.exec("true " + "x" * 2000)["command"])
    writer = service.connect()
    writer.ok("chat.open")
    for text in shown:
        command = f"cat >{copy} <<'EOF'\n{text}\nEOF"
        assert agent.exec(command, error=True)["reason"] == "forbidden"
        assert service.exec("web1", command, code=77)["reason"] == "forbidden"
        answer = writer.call("put", targets="web1", path=str(copy), input=text)
        assert answer.results[0]["reason"] == "forbidden"
    assert not copy.exists()

    assert service.exec("web1", "echo '[mas''ked]'", code=0)["stdout"] == "[masked]\n"
    service.ok("put", "web1", "-", copy, stdin="A person's file may say [masked].")
