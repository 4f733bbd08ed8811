"""The ways in which terminal programs fail their users, each tried in a real terminal."""

import contextlib
import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import termios
import time
import unicodedata
from pathlib import Path

import pytest

from console_driver import FRAMES, enter, leave, open_console, run, selected, step, to_prompt
from support import ROOT, program, wait_until

THEMES = sorted(path.stem for path in (ROOT / "themes").glob("*.conf"))


@pytest.fixture
def fleet(service, web1):
    for name in ("web2", "web3"):
        service.add_vm(name, web1, pin=False)
    return service


class Pty:
    """The console on a bare pseudo-terminal, for what tmux would hide or repair."""

    def __init__(self, service, env=None, prefix=()):
        self.master, self.slave = pty.openpty()
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        self.modes = termios.tcgetattr(self.slave)
        self.output = b""
        self.process = subprocess.Popen(
            [*prefix, program()], stdin=self.slave, stdout=self.slave, stderr=self.slave,
            env=service.environment({"TERM": "xterm", **(env or {})}), start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        service.lab.defer(self.close)

    def wait_for(self, text):
        def arrived():
            while select.select([self.master], [], [], 0)[0]:
                self.output += os.read(self.master, 65536)
            return text in self.output

        wait_until(arrived, lambda: f"{text} in {self.output}")

    def send(self, data, then):
        self.output = b""
        os.write(self.master, data)
        self.wait_for(then)

    def hang_up(self):
        os.close(self.master)
        self.master = -1

    def close(self):
        self.process.kill()
        self.process.wait()
        for descriptor in (self.master, self.slave):
            with contextlib.suppress(OSError):
                os.close(descriptor)


@pytest.mark.parametrize("keys, shown, typed", [
    (["3"], "Recall", "echo kept"), (["/"], "filter:", "web"), ([":"], "Actions", "them"),
    (["a"], "Add a VM", "kept"), (["j", "t"], "Type yes", "ye"), (["D"], "[y/N]", ""),
    (["?", "/"], "search:", "give the"), (["4", "e"], "Export every", ".kept"),
    (["2", "Enter", "d"], "Deny, with", "kept"),
], ids=["prompt", "filter", "palette", "form", "host key", "question", "search", "export", "note"])
def test_resizing_keeps_what_is_open(fleet, keys, shown, typed):
    fleet.hold("web1", "rm /nonexistent/file")
    terminal = open_console(fleet, size=(120, 40))
    for key in keys:
        before = terminal.screen()
        terminal.press(key)
        terminal.wait_for("You have seen all" if key == "Enter" else lambda now: now != before)
    terminal.wait_for(shown)
    terminal.type(typed)

    def steady(screen):
        """Without what changes by itself: verdicts, times, and the timeline, blank at first."""
        return [line for line in screen.splitlines()
                if not re.search(r"┗|\d\d:\d\d|min left", line) and line.strip(FRAMES + " ")]

    before = steady(terminal.wait_for(re.compile(re.escape(typed) + " *(┃|$)", re.M)))
    terminal.resize(20, 5)
    terminal.wait_for("Too small")
    terminal.resize(1, 1)
    wait_until(lambda: subprocess.check_output(["stty", "-F", terminal.query("pane_tty"), "size"])
               == b"1 1\n", "the size to change")
    terminal.resize(31, 11)
    terminal.wait_for("tools on")
    terminal.resize(120, 40)
    terminal.wait_for(lambda screen: steady(screen) == before)


def test_a_frame_is_not_written_line_by_line(service):
    terminal = open_console(service, "No VMs yet")
    counters = Path(f"/proc/{terminal.pid}/io")
    if not counters.exists():
        pytest.skip("this kernel doesn't count writes")

    def writes():
        return int(re.search(r"syscw: (\d+)", counters.read_text())[1])

    before = writes()
    step(terminal, "?", "Where you were")
    assert 0 < writes() - before < 10


def columns(line):
    return sum(0 if unicodedata.combining(char) else
               2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in line)


def test_wide_characters_leave_borders_in_place(service, web1):
    terminal = open_console(service, size=(80, 40))
    to_prompt(terminal)
    for number, lead in enumerate(("", "x"), 2):
        run(terminal, f"echo {lead}{'漢🙂' * 25}e\u0301end", number)
    terminal.type("y" + "字" * 60)
    screen = terminal.wait_for("字字")
    assert "e\u0301end" in screen
    for line in screen.splitlines():
        if line[:1] in tuple("┃│"):
            assert columns(line) == 80 and line[-1] in "┃│", line
    run_pane = "".join(line for line in screen.splitlines() if line.startswith("┃"))
    assert run_pane.count("漢") == run_pane.count("🙂") == 4 * 25


@pytest.mark.parametrize("locale", ["C", "xx_XX.UTF-8"])
@pytest.mark.parametrize("no_acs", [None, "1"])
def test_without_a_utf8_locale_only_ascii_is_written(service, web1, locale, no_acs):
    terminal = open_console(service, env={"LC_ALL": locale, "NCURSES_NO_UTF8_ACS": no_acs})
    to_prompt(terminal)
    screen = run(terminal, "echo café", 2)
    assert "| caf\\u00e9 " in screen and "+- 1 VMs ---" in screen and "+= 3 Run ===" in screen
    step(terminal, "M-4", "failed")
    assert terminal.raw_output().isascii()


def test_an_unknown_terminal_type_falls_back(service, web1):
    terminal = open_console(service, env={"TERM": "xterm-from-the-future"})
    assert "4 History" in terminal.screen()
    terminal.press("q")
    assert terminal.wait_exit() == 0


@pytest.mark.parametrize("term", [None, "", "dumb"])
def test_a_terminal_that_cannot_draw_is_told_the_fix(service, term):
    console = Pty(service, {"TERM": term})
    console.wait_for(b"TERM=xterm-256color")
    assert console.process.wait(30) == 1
    assert b"\x1b" not in console.output
    assert termios.tcgetattr(console.slave) == console.modes


def test_without_a_terminal_it_says_so(service):
    assert "needs a terminal" in service.run(code=2).err


@pytest.mark.parametrize("ending", [b"q", signal.SIGTERM], ids=["q", "SIGTERM"])
def test_leaving_restores_the_terminal(service, ending):
    console = Pty(service)
    console.wait_for(b"No VMs yet")
    if isinstance(ending, bytes):
        os.write(console.master, ending)
    else:
        console.process.send_signal(ending)
    console.wait_for(b"\x1b[?2004l")
    assert console.process.wait(30) == (0 if ending == b"q" else 128 + ending)
    assert termios.tcgetattr(console.slave) == console.modes


@pytest.mark.parametrize("term", ["screen", "vt100", "xterm"])
def test_keys_of_other_terminals_are_understood_or_ignored(service, web1, term):
    terminal = open_console(service, env={"TERM": term})
    to_prompt(terminal)
    terminal.send_bytes(b"d\x1b[1~c\x1b[Hb\x1bOHa\x1b[4~e\x1b[Ff\x1bOFg"
                        b"\x1b[99;7q\x1b[?1;2c\x1b]52;c;cXE=\x07\x1bP>|name\x1b\\\x1b[I!")
    assert "Recall" in terminal.wait_for("web1 $ abcdefg! ")


def test_escape_needs_no_second_key_and_a_split_arrow_is_one_key(fleet):
    terminal = open_console(fleet)
    step(terminal, "D", "[y/N]")
    leave(terminal, "[y/N]")

    patient = open_console(fleet, env={"ESCDELAY": "10000"})
    step(patient, "/", "filter:")
    for piece in (b"\x1b", b"[", b"B"):
        patient.send_bytes(piece)
        time.sleep(0.2)  # Longer than the default delay, so only ESCDELAY can join the pieces.
    assert "filter:" in patient.wait_for(lambda screen: selected(screen)[0] == "web2")


def test_a_paste_runs_nothing_and_decides_nothing(service, web1):
    request = service.hold("web1", f"rm -f {web1.dir}/file")
    terminal = open_console(service)
    to_prompt(terminal)
    terminal.paste("echo one\necho two\r\necho three\n")
    terminal.wait_for(r"$ echo one\necho two\necho three ")
    for key, shown in (("M-2", "Review"), ("Enter", "seen all of it"), ("a", "[y/N]")):
        step(terminal, key, shown)
        terminal.paste("y\n")
        terminal.wait_for("A paste does nothing here")
    # A terminal that doesn't bracket its pastes sends plain keys, all at once.
    terminal.type("yy")
    terminal.wait_for("pasted or typed ahead")
    leave(terminal, "[y/N]", "Enter")
    terminal.type("ay")
    terminal.type("\x1b[Z?")
    terminal.wait_for("Where you were")
    assert service.request(request)["state"] == "pending"
    assert [row["status"] for row in service.objects("runs", "list")] == ["blocked", "succeeded"]


def test_control_codes_are_shown_and_never_reach_the_terminal(service, web1):
    hostile = (b"a\x1b[2Jb\x1b]52;c;cHduZWQ=\x07c\rd\x00e\xc2\x9bf\xe2\x80\xaeg\xffh %s%n [GREEN]\n"
               b"\x1b[31mred\x1b[m\x1b[8mshown\x1b[m\n")
    (web1.dir / "hostile").write_bytes(hostile)
    terminal = open_console(service, size=(120, 40))
    to_prompt(terminal)
    screen = run(terminal, f"cat {web1.dir}/hostile", 2)
    assert r"a\x1b[2Jb\x1b]52;c;cHduZWQ=\x07c\rd\x00e\u009bf\u202eg\xffh %s%n [GREEN]" in screen
    assert "\x1b[31mred\x1b[39mshown" in terminal.screen(colours=True)

    service.hold("web1", "rm 'x\x1b[31m\r\u200b%s'", "--why", "why\x1b]0;title\x07")
    terminal.wait_for("waiting for you")
    screen = step(terminal, "C-o", "seen all of it")
    assert r"$ rm 'x\x1b[31m\r\u200b%s'" in screen
    raw = terminal.raw_output()
    for forbidden in (b"\x1b]", b"\x00", b"\xc2\x9b", b"\xe2\x80\xae", b"\xe2\x80\x8b", b"\xff",
                      b"\x1b[8m"):
        assert forbidden not in raw


@pytest.mark.parametrize("prefix", [(), ("env", "--ignore-signal=HUP"),
                                    ("env", "--block-signal=HUP")], ids=str)
def test_a_hangup_ends_it_and_approves_nothing(service, web1, prefix):
    request = service.hold("web1", f"rm -f {web1.dir}/file")
    console = Pty(service, prefix=prefix)
    console.wait_for(b"waiting for you")
    console.send(b"\x0f", then=b"seen all of it")
    console.send(b"a", then=b"[y/N]")
    console.hang_up()
    assert console.process.wait(30) == 128 + signal.SIGHUP
    assert service.request(request)["state"] == "pending"


def test_suspend_gives_the_shell_back_and_resumes_whole(fleet, lab):
    terminal = lab.terminal(["bash", "--norc", "--noediting"], env={**fleet.env, "PS1": "shell> "})
    enter(terminal, str(program()), "web3")
    terminal.press("j", "j")
    terminal.wait_for(lambda screen: selected(screen)[0] == "web3")
    step(terminal, "C-z", "Stopped")
    terminal.resize(100, 30)
    enter(terminal, "echo $((6 * 7))", re.compile("^42$", re.M))
    enter(terminal, "fg", re.compile("^╰─{98}╯$", re.M))
    terminal.press("Up")
    terminal.wait_for(lambda screen: selected(screen)[0] == "web2")
    terminal.paste("k")
    assert selected(terminal.wait_for("A paste does nothing here"))[0] == "web2"


def selected_look(terminal):
    """The SGR parameters that lead up to the cursor's row."""
    line = next(line for line in terminal.screen(colours=True).splitlines() if "▸ web1" in line)
    return ";".join(re.findall(r"\x1b\[([\d;]*)m", line[line.index("┃"):line.index("▸")]))


@pytest.mark.parametrize("theme", THEMES)
def test_the_selected_row_does_not_depend_on_the_background(service, web1, theme):
    look = selected_look(open_console(service, env={"SANDBOXVM_THEME": theme}))
    if theme in ("default", "colour-blind", "mono"):
        assert "7" in look.split(";") and "48" not in look.split(";")
    else:
        assert re.search(r"38;5;\d+;48;5;\d+", look)


def test_no_color_sends_no_colour_and_selects_by_reverse_video(service, web1):
    terminal = open_console(service, env={"NO_COLOR": "1", "SANDBOXVM_THEME": "dark"})
    assert "7" in selected_look(terminal).split(";")
    to_prompt(terminal)
    enter(terminal, r"printf '\033[31;44mred\n'", "succeeded in")
    assert not re.search(rb"\x1b\[(\d+;)*(3[0-8]|4[0-8]|9\d|10\d)(;\d+)*m", terminal.raw_output())


def test_each_backspace_erases_one_whole_character_in_every_input(fleet):
    terminal = open_console(fleet, size=(100, 30))
    for keys, label in ((["/"], "filter: "), ([":"], ": "), (["a"], "Name +"),
                        (["j", "t"], "fingerprint: "), (["3"], r"\$ ")):
        terminal.press(*keys)
        terminal.wait_for(re.compile(label))
        terminal.send_bytes("we漢e\u0301".encode() + b"\x08\x7fb!")
        terminal.wait_for(re.compile(label + "web! "))
        leave(terminal, "web!", "C-c")


def test_a_list_that_moves_does_not_change_what_is_decided(service, web1):
    first, second, third = (service.hold("web1", f"touch {web1.dir}/{name}") for name in "abc")
    terminal = open_console(service, "3 waiting", size=(160, 30))
    terminal.press("2", "j", "Enter")
    terminal.wait_for("seen all of it")
    step(terminal, "a", f"Approve {second}?")
    service.ok("approvals", "withdraw", first)
    fourth = service.hold("web1", f"touch {web1.dir}/d")
    step(terminal, "y", "succeeded in")
    assert [path.name for path in web1.dir.iterdir()] == ["b"]

    step(terminal, "C-o", "seen all of it")
    step(terminal, "a", f"Approve {third}?")
    service.ok("approvals", "withdraw", third)
    terminal.wait_for("This request is withdrawn now; you decided nothing")
    terminal.press("y")
    step(terminal, "Escape", "1 waiting")
    assert service.request(fourth)["state"] == "pending"
    assert [path.name for path in web1.dir.iterdir()] == ["b"]
