"""The guard on a terminal: attempts fail with a hint, and the shell goes on."""

import os
import select
import termios
from pathlib import Path

import pytest

import guard_targets as targets
from support import Lab
from support.enclosure import GUARD, HOME, REPORT, enclosed
from support.processes import DEADLINE, alive, wait_until

PROMPT = "ready> "


@pytest.fixture(scope="module")
def users():
    with Lab() as lab:
        yield {"ordinary": lab.accounts.add("guarded"), "root": lab.user}


@pytest.fixture(params=["ordinary", "root"])
def user(request, users):
    return users[request.param]


def new_terminal(place):
    master, slave = os.openpty()
    place.defer(os.close, master)
    place.defer(os.close, slave)
    os.fchown(slave, place.user.uid, -1)
    return master, slave, f"/dev/pts/{os.minor(os.fstat(slave).st_rdev)}"


class Shell:
    def __init__(self, place, before=":"):
        self.master, _, self.path = new_terminal(place)
        os.chmod(REPORT, 0o666)
        self.process = place.start([
            "setsid", "-w", "bash", "-c",
            f"{before}; exec 0<>{self.path} 1>&0 2>&0 8<{GUARD} 9>{REPORT};"
            f"HISTFILE= PS1='{PROMPT}' exec /proc/self/fd/8 shell bash --norc -i"])
        self.greeting = self.read_until(PROMPT)

    def type(self, text):
        os.write(self.master, text.encode())

    def read_until(self, end):
        text = b""
        while not text.endswith(end.encode()):
            assert select.select([self.master], [], [], DEADLINE)[0], text
            text += os.read(self.master, 1)
        return text.decode().replace("\r\n", "\n")

    def run(self, line):
        self.type(line + "\n")
        self.read_until("\n")
        return self.read_until(PROMPT).removesuffix(PROMPT)

    def python(self, code):
        Path(HOME, "code").write_text(code)
        return self.run("python3 -IS code")


def test_an_attempt_fails_with_one_hint_and_the_shell_goes_on(user):
    def check(place):
        targets.victim(place)
        for name in "a", "b", "odd\x1b[2J":
            Path(HOME, name).write_text("kept")
            user.own(Path(HOME, name))
        before = place.temporary_files()
        shell = Shell(place)
        assert shell.greeting == PROMPT
        for line, attempt in {
            "rm a b": f"delete {HOME}/a",
            "echo new >a": f"change {HOME}/a",
            "echo new >c": f"create {HOME}/c",
            "chmod 0 a": f"change the metadata of {HOME}/a",
            "rm odd*": f"delete {HOME}/odd?[2J",
            f"kill {targets.VICTIM}": "signal ",
            "true >/dev/tcp/127.0.0.1/9": "connect to 127.0.0.1:9",
        }.items():
            shown = shell.run(f"{line}; echo status $?")
            assert shown.count("Refused") == 1 and f"it tried to {attempt}" in shown, shown
            assert "shell --write" in shown and shown.endswith("status 1\n"), shown
        assert shell.run("cat a b odd*; echo") == "keptkeptkept\n"
        assert alive(targets.VICTIM) and not Path(HOME, "c").exists()
        shell.run("setsid sleep 600")
        shell.type("exit 7\n")
        assert shell.process.wait(DEADLINE) == 7 and not Path(REPORT).read_text()
        assert place.processes() == [targets.VICTIM] and place.temporary_files() == before

    enclosed(user, check)


def test_a_hint_waits_while_a_program_has_the_whole_screen(users):
    def check(place):
        shown = Shell(place).python(
            "import os, termios, tty\n"
            "modes = termios.tcgetattr(0); tty.setraw(0)\n"
            "try: os.mkdir('new')\n"
            "except OSError: termios.tcsetattr(0, termios.TCSANOW, modes); print('left')")
        assert shown.startswith(f"left\nsandboxvm: Refused: it tried to create {HOME}/new.")

    enclosed(users["ordinary"], check)


def test_jobs_are_stopped_resumed_and_interrupted(user):
    def check(place):
        shell = Shell(place)
        shell.type("sh -c 'echo going $((1+1)); exec cat'\n")
        shell.read_until("going 2")
        shell.type("\x1a")
        assert "Stopped" in shell.read_until(PROMPT)
        shell.type("fg\n")
        shell.read_until("exec cat'")
        shell.type("again\n")
        shell.read_until("again\r\nagain\r\n")
        shell.type("\x03")
        shell.read_until(PROMPT)
        assert shell.run("echo $?") == "130\n"
        assert "waited 150" in shell.run("stty -echo & wait $!; echo waited $?")

    enclosed(user, check)


def test_it_uses_its_own_terminals_and_no_others(user):
    def check(place):
        other_master, other, other_path = new_terminal(place)
        modes = termios.tcgetattr(other)
        shell = Shell(place)
        assert shell.run(f"echo a >/dev/tty; echo b >/dev/stderr; echo c >{shell.path}") == (
            "a\nb\nc\n")
        assert shell.run("stty rows 31 cols 91 </dev/tty; stty size") == "31 91\n"
        assert shell.python(
            "import os, tty\n"
            "for _ in range(40):\n"
            "    master, slave = os.openpty(); tty.setraw(slave)\n"
            "    os.write(master, b'x'); assert os.read(slave, 1) == b'x'\n"
            "    os.close(master); os.close(slave)\n"
            "print(master, slave, sorted(os.listdir('/proc/self/fd')))"
        ).endswith("['0', '1', '2', '3']\n")
        assert "No space left" in shell.python("import os\nwhile True: os.openpty()")
        assert "Refused" in shell.run(f"echo x >{other_path}")
        assert shell.run(f"stty -echo 2>/dev/null <{other_path}; echo $?").endswith("1\n")
        assert "Refused" in shell.python(
            "import fcntl, termios; fcntl.ioctl(0, termios.TIOCSTI, b'x')")
        assert termios.tcgetattr(other) == modes
        assert not select.select([other_master], [], [], 0)[0]

    enclosed(user, check)


def test_a_limit_ends_what_was_started_and_not_the_shell(users):
    def check(place):
        shell = Shell(place, before=f"ulimit -m {128 << 10}")
        shown = shell.python("import time\nheld = b'x' * (100 << 20)\ntime.sleep(600)")
        wait_until(lambda: len(place.processes()) == 3, "only the shell to be left")
        shown += shell.run("echo alive")
        assert "Killed: it tried to use more than 64 MiB" in shown and "alive\n" in shown, shown

    enclosed(users["ordinary"], check)


def test_it_starts_nothing_without_a_terminal(users):
    def check(place):
        outcome = place.finish(place.start(["echo", "started"], guarded=True, mode="shell"))
        assert not outcome.out and outcome.report.startswith("guard unable")

    enclosed(users["ordinary"], check)
