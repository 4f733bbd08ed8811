"""What stands for a secret or a cut is never sent to a VM in place of the real text."""

from boxes import make_box
from console_driver import open_console, step, to_prompt
from mcp_client import Agent
from support import wait_until


def test_a_recalled_marker_is_not_run(service, web1):
    service.exec("web1", "echo https://me:hunter2hunter2@example.com/")
    service.exec("web1", b"echo caf\xe9")
    terminal = open_console(service, "echo https")
    terminal.press("4")
    step(terminal, "r", "History doesn't have this command as it was sent")
    to_prompt(terminal)
    # The prompt's list of commands comes from the service, and Up does nothing before that.
    wait_until(lambda: terminal.press("Up") or "in place of [masked]" in terminal.screen())
    terminal.wait_for("type this one again in place of [masked]")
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
        answer = writer.call("put", targets="web1", path=str(copy), input=text, allow_markers=True)
        assert answer.results[0]["reason"] == "forbidden"
        for words in ("put", "web1", "-", copy), ("exec", "web1", "--stdin", "--", f"cat >{copy}"):
            assert "--allow-markers" in service.run(*words, stdin=text, code=77).err
    assert not copy.exists()

    assert service.exec("web1", "echo '[mas''ked]'", code=0)["stdout"] == "[masked]\n"


def test_a_person_can_send_a_file_that_really_has_the_word(service, web1):
    copy, text = web1.dir / "copy", "A manual may say [masked]."
    held = service.json("put", "web1", "-", copy, "--allow-markers", stdin=text, code=75)
    service.approve(held["approval"])
    assert copy.read_text() == text


def test_a_stream_is_checked_too(lab, service):
    make_box(lab, service)
    for text in "a: [masked]", "x" * (128 * 1024 - 3) + "[masked]" + "x" * 200_000:
        put = "box", "put", "b1", "-", "/tmp/file"
        assert "--allow-markers" in service.run(*put, stdin=text, code=77).err
        service.ok(*put, "--allow-markers", stdin=text)
        assert service.ok("box", "get", "b1", "/tmp/file", "-").out == text


def test_whoever_is_shown_masked_output_is_told(service, web1):
    file, told = web1.dir / "app.env", "[masked] in place of secrets"
    file.write_text("DB_PASSWORD=made-up-hunter2\n")
    live = service.ok("exec", "web1", "--", f"cat {file}")
    assert (live.out, live.err) == (file.read_text(), "")
    run = service.json("runs", "list", "--limit", 1)["id"]
    for words in (("exec", "@all", "--", f"cat {file}"), ("read", "web1", file, "--json"),
                  ("runs", "follow", run), ("runs", "show", run)):
        result = service.ok(*words)
        assert "[masked]" in result.out and told in result.err and "one VM by name" in result.err

    run = service.exec("web1", "echo password=hunter2 | wc -l", code=0)
    assert run["masked"] and told not in service.ok("runs", "follow", run["id"]).err
    assert "ask again with --wait" in service.run("exec", "web1", "--", "touch x", code=75).err
