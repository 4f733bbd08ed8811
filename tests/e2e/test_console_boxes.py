"""Sandboxes in the console, on a VM whose network is the test's own."""

import re

from console_driver import enter, leave, open_console, selected, step, unwrapped
from support import wait_until
from support.island import PRIVATE, Site


def test_a_sandbox_from_creation_to_deletion(lab):
    site = Site(lab)
    cli = site.cli
    terminal = open_console(cli, "4 History", size=(100, 30))

    def to_list():
        step(terminal, "M-4", "Export")
        step(terminal, "B", re.compile(r"\bb +running +M +\S+m +g +vm .*base"))

    to_list()
    step(terminal, "a", "Create a sandbox")
    enter(terminal, "b", "already")
    enter(terminal, "2", re.compile(r"b2 +running"))
    assert selected(terminal.wait_gone("Create a sandbox")) == ["b2"]

    step(terminal, "Enter", "box:b2 $")
    enter(terminal, f"echo on-$(hostname); curl -s {PRIVATE[0]}", "on-b2")
    terminal.wait_for("failed 7")
    terminal.type("@box\t")
    terminal.wait_for("box:b  box:b2")
    enter(terminal, " echo at-$(hostname)", re.compile(r"at-b\b"))

    to_list()
    step(terminal, "j", re.compile("▸ b2"))
    step(terminal, "e", f"{PRIVATE[0]}, tcp port 80: private address, 1 time")
    leave(terminal, "Egress of b2")
    step(terminal, "t", "Name the snapshot")
    enter(terminal, "kept", "The snapshot kept is taken")
    assert [each["source"] for each in cli.objects("snapshot", "list")] == ["b2"]
    step(terminal, "x", "[y/N]")
    step(terminal, "y", "suspended (disk)")
    step(terminal, "x", "b2 is running")
    assert "can harm only itself" in unwrapped(step(terminal, "i", "Sandbox b2"))
    site.egress("set", "--private-network", "on")
    terminal.wait_for("because it has the private network")
    leave(terminal, "Sandbox b2")
    step(terminal, "D", "[y/N]")
    terminal.press("y")
    wait_until(lambda: [box["name"] for box in cli.objects("box", "list")] == ["b"])
    terminal.wait_gone("b2 ")

    # What was meant for the sandbox must not go to a VM in its place.
    step(terminal, "M-3", "box:b2 $")
    step(terminal, "M-Down", "vm $")


def test_the_shell_is_drawn_and_files_and_ports_borrow_the_terminal(lab):
    cli = Site(lab).cli
    cli.user.write("note", "from-the-jump-host\n")
    terminal = open_console(cli, "4 History", size=(100, 30))
    step(terminal, "M-4", "Export")
    step(terminal, "B", re.compile("b +running"))

    step(terminal, "f", "Copy a file")
    enter(terminal, "\t~/note\t/tmp/note", "Press Enter to go back")
    step(terminal, "Enter", "Snapshot")
    step(terminal, "s", "/ #")
    enter(terminal, "cat /tmp/note", "from-the-jump-host")
    assert "box:b · write · recorded" in terminal.screen()
    enter(terminal, "exit", "The shell has ended")
    step(terminal, "Enter", "Snapshot")

    step(terminal, "p", "Expose a port")
    screen = enter(terminal, "8080", re.compile("Port 8080 .* to go back", re.DOTALL))
    assert cli.json("box", "exposed")["url"] in screen
    terminal.press("C-c")
    step(terminal, "Enter", "Snapshot")
