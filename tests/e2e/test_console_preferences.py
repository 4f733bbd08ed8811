"""Themes, rebound keys, the mouse, and a console whose service doesn't answer."""

import os
import signal

import pytest

from console_driver import enter, leave, open_console, selected, step, unwrapped, write_config
from support import wait_until

WIDE = (200, 30)


def test_keys_can_be_rebound_and_every_hint_follows(service, sshd):
    service.add_vm("web1", sshd, pin=False)
    write_config(service, "console.conf", b'\xef\xbb\xbfkeys = { vm-test = "a ctrl-t"; };\r\n# end')
    terminal = open_console(service, "Next: press a to Test")
    assert "a Test" in terminal.screen() and "a Add" not in terminal.screen()
    terminal.press("t")
    assert "a Ctrl-T " in step(terminal, "?", "Where you were")
    leave(terminal, "Where you were")
    step(terminal, "C-t", "Type yes")


@pytest.mark.parametrize("name, text, message", [
    ("console.conf", 'mouse = true;\nkeys = { vm-tset = "T"; };', 'console.conf:2: there is no '
     'action "vm-tset". Try "vm-test".'),
    ("console.conf", 'keys = { help = "Hyper-x"; };', 'console.conf:1: "Hyper-x" is not a key'),
    ("console.conf", 'keys = { yes = "Enter"; };', "so that No stays the default"),
    ("console.conf", '\nmouse = "on";', "console.conf:2: mouse is true or false"),
    ("console.conf", 'theme = "drak";', 'There is no theme "drak". Try "dark".'),
    ("themes/default.conf", 'ok = "green";\n\nerror = "reed";', 'default.conf:3: "reed"'),
    ("themes/default.conf", 'selcted = "bold";', 'default.conf:1: there is no role "selcted"'),
    ("themes/default.conf", 'ok = "green";\nerror = red;', "default.conf:2: "),
])
def test_a_broken_file_names_its_line_and_falls_back(service, name, text, message):
    write_config(service, name, text)
    terminal = open_console(service, "No VMs yet", size=WIDE)
    assert message in unwrapped(terminal.screen())
    assert "\x1b[36m" in terminal.screen(colours=True)


def test_themes_switch_live_and_include_the_users_own(service):
    write_config(service, "console.conf", 'theme = "light";')
    write_config(service, "themes/mine.conf", 'text = "231 on #5f0087";')
    terminal = open_console(service, "No VMs yet")

    def background(number):
        wait_until(lambda: f"48;5;{number}m" in terminal.screen(colours=True), "the background")

    background(231)
    step(terminal, "T", "mine")
    terminal.press("Down")
    background(54)
    leave(terminal, "mine")
    background(231)
    terminal.press("T", "Down")
    step(terminal, "Enter", 'theme = "mine";')
    background(54)


def test_the_mouse_is_off_until_it_is_switched_on(service, web1):
    service.add_vm("web2", web1, pin=False)
    terminal = open_console(service, "web2")
    assert terminal.query("mouse_any_flag") == "0"
    enter(terminal, ":mouse", "The mouse is on")
    assert terminal.query("mouse_any_flag") == "1"
    row = next(y for y, line in enumerate(terminal.screen().splitlines(), 1) if "  web2 " in line)
    terminal.type(f"\x1b[<0;5;{row}M\x1b[<0;5;{row}m")
    terminal.wait_for(lambda screen: selected(screen)[0] == "web2")
    terminal.type("\x1b[<0;5;12M\x1b[<64;5;4M")
    terminal.wait_for(lambda screen: "┏━ 3 Run" in screen and "web1 $" in screen)


def test_a_frozen_service_holds_up_neither_the_first_frame_nor_a_key(service):
    os.kill(service.pid, signal.SIGSTOP)
    terminal = open_console(service, "connecting")
    assert "4 History" in terminal.screen()
    step(terminal, "?", "Where you were")
    terminal.press("Q")
    assert terminal.wait_exit() == 0


def test_an_absent_service_is_named(lab):
    terminal = open_console(lab.cli(), "DISCONNECTED", size=WIDE)
    assert "absent" in terminal.screen()


def test_a_personal_service_starts_behind_the_first_frame(lab):
    service = lab.service(start=False)
    open_console(service, "No VMs yet")
    assert service.pid


def test_a_small_screen_shows_one_pane_at_a_time(service, web1):
    terminal = open_console(service, size=(60, 15))
    assert "History" not in terminal.screen()
    assert "1 VMs" not in step(terminal, "4", "4 History")
