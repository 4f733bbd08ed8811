"""The guard on a terminal: attempts fail with a hint, and the shell goes on."""

import fcntl
import os
import platform
import select
import struct
import termios
from pathlib import Path

import pytest

import guard_targets as targets
from support import Lab
from support.enclosure import GUARD, HOME, REPORT, enclosed
from support.processes import DEADLINE, alive, wait_until
from support.system import mount

PROMPT = "ready> "
TIOCSPTLCK = 0x40045431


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
            "env", "--default-signal", "setsid", "-w", "bash", "-c",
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


def test_neither_too_many_jobs_nor_their_temporary_files_end_the_shell(users):
    def check(place):
        shell = Shell(place)
        shown = shell.run("for i in {1..256}; do sleep 600 & done 2>/dev/null")
        assert "Killed: it tried to start more than 256 processes" in shown, shown
        shell.run("wait")
        # As sort does, it leaves its files behind when it is killed.
        shown = shell.python(
            "import os, time\n"
            "for name in 'ab': open(os.environ['TMPDIR'] + '/' + name, 'w').write('x' * 10**7)\n"
            "time.sleep(600)")
        assert "MiB of temporary files" in shown and "$TMPDIR was emptied" in shown, shown
        assert shell.run("echo new >$TMPDIR/c; ls $TMPDIR") == "c\n"

    enclosed(users["ordinary"], check)


def test_a_terminal_is_opened_and_set_as_it_would_be_unguarded(user):
    def check(place):
        shell = Shell(place)
        assert shell.python(
            "import ctypes, os\n"
            "os.close(0)\n"
            "print(os.open('/dev/tty', os.O_RDWR), os.get_inheritable(0), flush=True)\n"
            "os.write(ctypes.CDLL(None).creat(b'/dev/tty', 0o644), b'made\\n')"
        ) == "0 False\nmade\n"
        assert shell.python(
            "import fcntl, os, termios\n"
            "master, slave = os.openpty()\n"
            "if os.fork(): os.wait()\n"
            "else:\n"
            "    os.setsid(); fcntl.ioctl(slave, termios.TIOCSCTTY, 1)\n"
            "    print(os.tcgetpgrp(slave) == os.getpid())") == "True\n"
        assert shell.python(
            "import signal, termios\n"
            "signal.signal(signal.SIGALRM, lambda *_: None)\n"
            "for wait in range(1, 300):\n"
            "    signal.setitimer(signal.ITIMER_REAL, wait / 1e6)\n"
            "    termios.tcsetattr(0, termios.TCSANOW, termios.tcgetattr(0))\n"
            "signal.setitimer(signal.ITIMER_REAL, 0)") == ""
        # To send a character, the guard would wait for as long as another write does.
        assert "not permitted" in shell.python("import termios; termios.tcflow(0, termios.TCION)")

    enclosed(user, check)


def test_a_container_s_terminal_with_the_same_number_is_not_its_own(users):
    def check(place):
        os.mkdir("/tmp/pts")
        mount("devpts", "/tmp/pts", 0, "newinstance")
        master = os.open("/tmp/pts/ptmx", os.O_RDWR | os.O_NOCTTY)
        place.defer(os.close, master)
        fcntl.ioctl(master, TIOCSPTLCK, bytes(4))
        os.chown("/tmp/pts/0", place.user.uid, -1)
        modes = termios.tcgetattr(master)
        shell = Shell(place)
        assert shell.path == "/dev/pts/0"
        assert "Refused" in shell.run("stty -echo </tmp/pts/0")
        assert "Refused" in shell.run("echo x >/tmp/pts/0")
        assert termios.tcgetattr(master) == modes

    enclosed(users["ordinary"], check)


def test_a_program_that_fails_for_want_of_a_cache_gets_a_hint(users):
    def check(place):
        assert f"it tried to create {HOME}/.cache." in Shell(place).run("mkdir ~/.cache")

    enclosed(users["ordinary"], check)


def i386_program_that_unlocks(path):
    """chmod(path, 0777) and exit(0). Its unused arguments are valid as flags and a segment."""
    start, headers = 0x8048000, 84
    name = path.encode() + b"\0"
    eax, ecx, ebx, ebp, esi, call = 0xb8, 0xb9, 0xbb, 0xbd, 0xbe, b"\xcd\x80"

    def load(*pairs):
        return b"".join(struct.pack("<BI", *pair) for pair in pairs)

    code = (load((eax, 15), (ebx, start + headers), (ecx, 0o777), (esi, 0x202), (ebp, 0x2b)) + call
            + load((eax, 1), (ebx, 0)) + call)
    entry, size = start + headers + len(name), headers + len(name) + len(code)
    return (b"\x7fELF\1\1\1" + bytes(9)
            + struct.pack("<2H5I6H", 2, 3, 1, entry, 52, 0, 0, 52, 32, 1, 0, 0, 0)
            + struct.pack("<8I", 1, 0, start, start, size, size, 5, 4096) + name + code)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it is an x86 program")
def test_a_32_bit_program_changes_nothing_in_a_shell_or_a_preview(users):
    def check(place):
        file, program = Path(HOME, "file"), Path(HOME, "old")
        file.touch(0o600)
        place.user.own(file)
        program.write_bytes(i386_program_that_unlocks(str(file)))
        program.chmod(0o755)
        place.finish(place.start([str(program)]))
        if file.stat().st_mode & 0o777 != 0o777:
            pytest.skip("the kernel runs no 32-bit programs")
        file.chmod(0o600)
        place.finish(place.start([str(program)], guarded=True, mode="preview"))
        shell = Shell(place)
        assert "run 32-bit code" in shell.run("./old")
        assert file.stat().st_mode & 0o777 == 0o600
        assert shell.run("echo alive") == "alive\n"

    enclosed(users["ordinary"], check)


def test_it_starts_nothing_without_a_terminal(users):
    def check(place):
        outcome = place.finish(place.start(["echo", "started"], guarded=True, mode="shell"))
        assert not outcome.out and outcome.report.startswith("guard unable")

    enclosed(users["ordinary"], check)
