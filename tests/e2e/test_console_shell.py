"""A VM's shell in the console: typing in it, leaving it, asking for it, and watching it."""

import re

from console_driver import approve, enter, leave, open_console, step, to_prompt, unwrapped
from support import Unavailable, wait_until

PROMPT = "ready>"


def add_vm(service):
    user = service.lab.accounts.add("onweb1")
    user.write(".profile", f"PS1='{PROMPT} '\n")
    server = service.lab.sshd(user=user)
    vm = service.add_vm("web1", server)
    if not vm["guard"]:
        raise Unavailable(vm["guard_why"])
    return server.home


def test_a_shell_gets_every_key_and_only_cells_come_back(service):
    home = add_vm(service)
    (home / "logs").mkdir()
    (home / "logs" / "app.log").write_text("".join(f"line {n}\n" for n in range(100)))
    terminal = open_console(service)
    to_prompt(terminal)
    enter(terminal, "cd logs\rshell", PROMPT)
    terminal.wait_for(re.compile(r"web1 · read-only · recorded · .* left +Ctrl-\] menu"))
    enter(terminal, "cat app\t", "line 99")
    enter(terminal, r"clear; printf '\e]2;own%s\a\e]52;c;eA==\a\e[31mred\e[m\u6f22|\n' ed", "red漢|")
    assert "\x1b[31mred" in terminal.screen(colours=True)
    assert b"owned" not in terminal.raw_output() and b"\x1b]52" not in terminal.raw_output()

    enter(terminal, "clear; stty raw -echo; echo go$((1 + 1)); head -c 9 | od -An -tx1; stty sane",
          "go2")
    terminal.press("C-c", "C-z", "Tab", "C-l", "q", "F1", "Escape")
    terminal.wait_for("03 1a 09 0c 71 1b 4f 50 1b")
    terminal.resize(100, 30)
    enter(terminal, "until [ $(tput cols) = 100 ]; do sleep 0.02; done; stty size", "29 100")
    step(terminal, "C-]", "scroll")
    step(terminal, "g", "line 0")
    assert "1 shell (Ctrl-])" in step(terminal, "Escape", "4 History")
    step(terminal, "C-]", "29 100")
    screen = enter(terminal, "exit", "The shell on web1 has ended.")
    assert re.search(r"29 100.*ready> exit.*└ \S+ in ", screen, re.S)

    enter(terminal, "less app.log", "Run it in a read-only shell")
    step(terminal, "Enter", "line 27")
    step(terminal, "G", "line 99")
    assert "$ less app.log" in step(terminal, "q", "Recall")
    enter(terminal, "vim app.log", "Edit the file in your own editor")
    leave(terminal, "your own editor")
    screen = enter(terminal, "psql -h db app", "This needs a terminal")
    assert "connects to a server" in unwrapped(screen)
    step(terminal, "Enter", "A write shell on web1 for: psql -h db app")
    leave(terminal, "A write shell")
    assert not service.objects("approvals", "list", "--all")

    step(terminal, "M-4", "(shell) less app.log")
    step(terminal, "j", re.compile("▸.*interactive shell"))
    step(terminal, "v", "pause")
    step(terminal, "G", re.compile("29 100.*ended", re.S))
    terminal.press("g", "Space")
    assert "29 100" not in terminal.wait_for("paused")


def test_a_write_shell_waits_and_an_approver_watches_and_ends_it(shared):
    home = add_vm(shared)
    alice = open_console(shared.member("alice", "operator"))
    bob = open_console(shared.member("bob", "approver"))
    step(alice, "W", "A write shell on web1")
    screen = enter(alice, "mend the config\t10m", "waits for approval")
    assert "decide" not in screen
    alice.type("touch early\r")
    step(alice, "C-]", "4 History")

    bob.wait_for("waiting for you")
    step(bob, "C-o", "mend the config")
    approve(bob)
    alice.wait_for("The shell on web1 is open")
    step(alice, "C-]", PROMPT)
    alice.wait_for("web1 · write · recorded · 10 min left")
    step(alice, "C-]", "scroll")
    step(alice, "Q", "Quit, and end your shells?")
    step(alice, "n", "scroll")
    step(alice, "i", "min left")
    enter(alice, "touch made; echo done$((1 + 1))", "done2")
    assert (home / "made").exists() and not (home / "early").exists()

    bob.wait_for("View shell")
    step(bob, "v", re.compile("done2.*alice · live", re.S))
    step(bob, "V", "1 found")
    step(bob, "v", "done2")
    step(bob, "x", "End this shell?")
    bob.press("y")
    alice.wait_for("The shell has ended")
    alice.type("Quite sure\r")
    assert "The shell has ended" in alice.wait_for("ignored until you pause")
    step(alice, "C-]", "4 History")
    wait_until(lambda: not shared.objects("runs", "list", "--status", "running"), "its end")
