"""A list's filter matches what is shown."""

import re

from console_driver import enter, open_console, step


def marked(screen):
    return re.findall(r"┃[▸ ]\*(\S+)", screen)


def test_mark_all_takes_only_rows_that_visibly_match(service, sshd):
    tags = {"db1": "db", "front": "a-long-first-tag b-long-second-tag web", "web1": "prod"}
    for number, name in enumerate(tags):
        flags = [word for tag in tags[name].split() for word in ("--tag", tag)]
        service.ok("vm", "add", name, f"webops@127.0.0.1:{number + 1}", "--key-file",
                   service.user.write("vm_key", sshd.key.private), *flags)
    terminal = open_console(service)
    terminal.type("/web")
    terminal.wait_gone("db1")
    enter(terminal, "", "Mark")
    screen = step(terminal, "*", "*web1")
    assert marked(screen) == ["front", "web1"] and re.search(r"\*front .*….*web", screen)

    # With room for the address, that is searched too, and stays on show without it.
    step(terminal, "z", "webops@")
    terminal.type("/\x15:1\r")
    terminal.wait_for(lambda screen: "db1" in screen and "web1" not in screen)
    assert re.search(r"db1 .*:1", step(terminal, "z", "Approvals").split("Run")[0])
