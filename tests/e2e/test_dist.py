"""What a newcomer meets first: missing packages, the demo, `make install` and the package."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT, Unavailable, alive, contents, descendants, wait_until
from support.accounts import prepare_logins
from support.system import PATH, find_program

BUILD = os.environ.get("SANDBOXVM_BUILD", "build")
DEMO = [sys.executable, ROOT / "tests/demo/demo.py"]


def run(*argv, code=0, **options):
    done = subprocess.run(list(map(str, argv)), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, timeout=600, **options)
    assert done.returncode == code, done.stdout
    return done.stdout


def make(*arguments, **options):
    """Uses the programs as they are, whatever flags they were built with."""
    return run("make", "-C", ROOT, f"BUILD={BUILD}", "-o", "all", "-o", f"{BUILD}/sandboxvm",
               "PARALLEL_MAKE=true", *arguments, env={"PATH": PATH}, **options)


def test_make_names_missing_packages_and_installs_nothing(lab):
    said = run("make", "-C", ROOT, f"BUILD={lab.dir}/build", "CC=absent-cc", code=2,
               env={"PATH": PATH, "PKG_CONFIG_LIBDIR": str(lab.dir)})
    missing = re.search("Missing packages.*:(.*)", said)[1].split()
    assert {"gcc", "libssh2-1-dev", "libncurses-dev"} <= set(missing) and "pkgconf" not in missing
    assert "Installing" not in said


def test_the_demo_tells_its_story_without_a_terminal(lab):
    said = run(*DEMO, env={**lab.environment(lab.user), "SANDBOXVM_BUILD": BUILD})
    assert re.search(r"(?s)503 GET.*-database = dbl.*It works again.*200 GET", said), said


def open_demo(lab):
    terminal = lab.terminal(DEMO, env={**lab.environment(lab.user), "SANDBOXVM_BUILD": BUILD})
    # Killed with its terminal, it could not remove its files.
    lab.defer(terminal.wait_exit)
    lab.defer(lambda: alive(terminal.pid) and os.kill(terminal.pid, signal.SIGTERM))
    return terminal


def test_the_screen_alone_leads_a_newcomer_through_the_demo(lab):
    terminal = open_demo(lab)

    def do_as_told(news):
        hint = re.compile(rf"{news} Next: type (.*) and Enter")
        terminal.type(hint.search(terminal.wait_for(hint))[1] + "\r")

    def answer(*steps):
        for shown, typed in steps:
            terminal.wait_for(shown)
            terminal.type(typed)

    answer(("3 opens the prompt", "3"))
    do_as_told("failing.")
    do_as_told(r"fails\?")
    answer((re.compile("(?s)web2: .{8} 503.*Ctrl-C stops it"), "\x03"))
    do_as_told(r"web2\?")
    terminal.wait_for("database = dbl")
    do_as_told("typo.")
    answer(("Reason:", "a typo\r"), ("p previews it", "\x0f"), ("seen all of it", "p"),
           ("+database = db1", "\x1b"), ("seen all of it", "a"), ("[y/N]", "y"),
           ("approved by", "\x1b"))
    do_as_told(r"help\?")
    answer((re.compile("(?s)web2: .{8} 200.*Ctrl-C stops it"), "\x03"), ("Fixed", "\x04"))
    assert terminal.wait_exit() == 0


@pytest.mark.parametrize("ending", ["quit", signal.SIGHUP, signal.SIGTERM])
def test_the_demo_opens_the_console_and_cleans_up(lab, ending):
    terminal = open_demo(lab)
    terminal.wait_for("The shop is failing")
    started = descendants(terminal.pid)
    commands = b" ".join(contents(f"/proc/{pid}/cmdline") for pid in started).decode()
    directories = set(re.findall(r"/tmp/svm-\w+", commands))
    assert len(directories) == 2
    if ending == "quit":
        terminal.press("q")
    else:
        os.kill(terminal.pid, ending)
    assert terminal.wait_exit() == (0 if ending == "quit" else 128 + ending)
    wait_until(lambda: not any(map(alive, started)))
    assert not any(map(os.path.exists, directories))


def test_an_installed_copy_works_by_itself_and_uninstalls(lab):
    stage = lab.directory() / "with space"
    where = [f"DESTDIR={stage}", "PREFIX=/opt/gate"]
    make("install", *where)
    prefix = stage / "opt/gate"
    for name in ("man/man1/sandboxvm.1", "man/man5/sandboxvm.conf.5", "man/man8/sandboxvmd.8",
                 "bash-completion/completions/sandboxvm", "zsh/site-functions/_sandboxvm",
                 "fish/vendor_completions.d/sandboxvm.fish", "doc/sandboxvm/team.md",
                 "doc/sandboxvm/dev/protocol.md"):
        assert (prefix / "share" / name).stat().st_size > 0
    assert list(prefix.glob("share/sandboxvm/themes/*"))
    assert "not by hand" in run(prefix / "libexec/sandboxvm/sandboxvm-git", "--help", code=2)
    assert (prefix / "share/sandboxvm/workspace/Containerfile").stat().st_size > 0
    service = lab.service(start=False)
    run(prefix / "bin/sandboxvm", "vm", "list", env=service.environment(), cwd="/")
    assert Path(f"/proc/{service.pid}/cmdline").read_text().startswith(f"{prefix}/bin/sandboxvmd")
    make("uninstall", *where)
    assert [path for path in stage.rglob("*") if not path.is_dir()] == []


class Host:
    """A copy-on-write view of this machine, in a mount namespace of its own."""

    SCRIPT = """
        set -e
        umask 022
        mount -t tmpfs tmpfs "$1" && cd "$1" && mkdir root upper work
        mount -t overlay overlay -o lowerdir=/,upperdir=upper,workdir=work root
        mount -t tmpfs tmpfs root/run
        for each in dev proc tmp; do mount --rbind /$each root/$each; done
        rm -rf root/etc/sandboxvm root/var/lib/sandboxvm
        echo ready && exec sleep 3600
    """

    def __init__(self, lab):
        layers = lab.directory("host")
        self.env = lab.environment(lab.user)
        keeper = subprocess.Popen(["unshare", "--mount", "sh", "-c", self.SCRIPT, "sh", layers],
                                  stdout=subprocess.PIPE)
        lab.defer(keeper.communicate)
        lab.defer(keeper.kill)
        if keeper.stdout.readline() != b"ready\n":
            raise Unavailable("the root file system can't be overlaid")
        self.root = Path(f"/proc/{keeper.pid}/root{layers}/root")
        self.enter = ["nsenter", f"--mount=/proc/{keeper.pid}/ns/mnt", "chroot", f"{layers}/root"]

    def command(self, user, script):
        return [*self.enter, "setpriv", f"--reuid={user}", f"--regid={user}", "--init-groups",
                "sh", "-ec", script]

    def sh(self, user, script, code=0):
        return run(*self.command(user, script), code=code, env=self.env)


def test_the_package_from_installation_to_a_two_person_approval(lab, sshd):
    find_program("dpkg-deb")
    if not prepare_logins():
        raise Unavailable("installing a package needs root and a mount namespace")
    output = lab.directory()
    make("deb", f"DEB_DIR={output}", "INSTALL_PACKAGES=true", "SERIAL_MAKE=make -o all")
    [package] = output.glob("sandboxvm_*.deb")
    host = Host(lab)
    host.sh("root", f"dpkg --no-triggers -i {package}; useradd -mU alice; useradd -mU bob")
    assert "systemctl" in host.sh("alice", "sandboxvm vm list", code=1)

    # What systemd does with the unit, but for the sandboxing.
    unit = (host.root / "lib/systemd/system/sandboxvm.service").read_text()
    setting = dict(re.findall(r"^(\w+)=(.*)$", unit, re.MULTILINE))
    host.sh("root", "install -d -o {User} -m {RuntimeDirectoryMode} /run/{RuntimeDirectory}"
            .format(**setting))
    service = subprocess.Popen(host.command(setting["User"], "umask {UMask}; exec {ExecStart}"
                                            .format(**setting)), env=host.env)
    lab.defer(service.wait)
    lab.defer(service.terminate)
    wait_until(lambda: (host.root / "run/sandboxvm/sandboxvm.sock").exists() or service.poll())

    host.sh("root", f"""
        sandboxvm role grant alice operator
        sandboxvm role grant bob approver
        sandboxvm vm add web1 {sshd.address} --key-file {sshd.key}
        sandboxvm vm test web1 --fingerprint {sshd.fingerprint}
        sandboxvm doctor""")
    held = host.sh("alice", f"sandboxvm exec web1 -- touch {sshd.dir}/m", code=75)
    approve = f"sandboxvm approvals approve {re.search(r'a-[0-9a-z]+', held)[0]} --yes"
    host.sh("alice", approve, code=77)
    host.sh("alice", "cat /var/lib/sandboxvm/master.key", code=1)
    host.sh("bob", approve)
    wait_until((sshd.dir / "m").exists)

    login = lab.terminal(host.command("alice", "exec /usr/share/sandboxvm/login -c 'exit 9'"),
                         env={**host.env, "HOME": "/home/alice", "SANDBOXVM_HOME": "/nonexistent"})
    login.wait_for("web1")
    assert b"SANDBOXVM_RESTRICTED=1" in Path(f"/proc/{login.pid}/environ").read_bytes()
    login.close()

    host.sh("root", "sandboxvm stop")
    assert service.wait(60) == 0
    host.sh("root", "dpkg --no-triggers --purge sandboxvm")
    assert not (host.root / "usr/bin/sandboxvm").exists()
    assert {"master.key", "sandboxvm.db"} <= set(os.listdir(host.root / "var/lib/sandboxvm"))


def test_systemd_accepts_the_unit_and_finds_it_confined():
    said = run(find_program("systemd-analyze"), "security", "--offline=true", "--threshold=20",
               ROOT / "src/dist/debian/sandboxvm.service")
    assert "Unknown" not in said and "Failed to parse" not in said
