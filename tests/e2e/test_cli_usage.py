"""The command line's conventions: help, mistakes, completion, and the manual."""

import os
import re
import shlex
import shutil
import subprocess

import pytest

from support import ROOT, program

MANUAL = ROOT / "doc" / "sandboxvm.1"


@pytest.fixture
def idle(lab):
    """A command line whose service is not running."""
    return lab.service(start=False)


def test_every_command_has_help_with_examples_that_parse(lab):
    nowhere = lab.cli(env={"SANDBOXVM_SOCKET": str(lab.directory() / "none")})
    for command in nowhere.objects("help"):
        words = command["command"].split()
        text = nowhere.ok(*words, "--help").out
        assert f"sandboxvm {command['examples'][0]}" in text
        assert all(option["name"] in text for option in command["options"])
        for example in command["examples"]:
            arguments = shlex.split(re.split(" [<>] ", example)[0])
            assert arguments[:len(words)] == words
            if words[0] not in ("serve", "restore"):
                complaint = nowhere.run(*arguments).err
                assert not complaint or re.search(
                    "No service is running|Can't read|needs a terminal", complaint)


@pytest.mark.parametrize("words, code, hint", [
    ("stauts", 2, "`sandboxvm status`"),
    ("vm lsit", 2, "`sandboxvm vm list`"),
    ("approve a-7k2q", 2, "`sandboxvm approvals approve`"),
    ("vm", 2, "add, import"),
    ("runs list --stauts failed", 2, "--status"),
    ("runs list --status faild", 2, "Did you mean failed?"),
    ("runs list --since tuesday", 2, "not a time"),
    ("runs list --limit -1", 2, "whole number"),
    ("runs list --vm a --vm b", 2, "twice"),
    ("runs list --vm", 2, "needs a value"),
    ("runs show x", 2, "whole number"),
    ("role grant alice operator --tag=", 2, "empty"),
    ("vm add web1 u@h", 2, "--key-file"),
    ("vm add web1 u@h --generate-key --password-stdin", 2, "together"),
    ("vm add web1 u@h --generate-key --for 5m", 2, "--for"),
    ("read web1 /f --tail 1 --offset 2", 2, "together"),
    ("classify", 2, "--lines"),
    ("exec web1", 125, "COMMAND"),
    ("exec -- uptime", 125, "TARGETS"),
    ("exec web1 web2 -- uptime", 125, "web1,web2"),
    ("exec web1 df -h", 125, "put -- before"),
    ("exec web1 systemctl start x --wait", 125, "put -- before"),
    ("exec --timeout 0 web1 -- true", 125, "at least"),
    ("exec --timout 5 web1 -- true", 125, "--timeout"),
])
def test_a_mistake_names_the_remedy_and_starts_nothing(idle, words, code, hint):
    result = idle.run(*words.split(), code=code)
    assert hint in result.err and result.out == ""
    failure = idle.run("--json", *words.split(), code=code).json
    assert failure["reason"] == "invalid" and hint in failure["message"]
    assert idle.pid is None


@pytest.mark.parametrize("mistake", [["--password=hunter2"], ["--password-stdin", "hunter2"],
                                     ["--password-stdin=hunter2"]])
def test_a_secret_given_as_an_argument_is_refused_and_not_repeated(idle, mistake):
    result = idle.run("vm", "add", "web1", "u@h", *mistake, code=2)
    assert "hunter2" not in result.err + result.out


@pytest.mark.parametrize("words", [
    ["vm", "add", "web1", "u@h", "--key-file", "-----BEGIN PRIVATE KEY-----\nhunter2\n"],
    ["credential", "add", "c", "forge-read", "--forge", "f", "--secret-file", "hunter2"]])
def test_a_secret_given_in_place_of_its_file_is_not_repeated(idle, words):
    result = idle.run(*words, code=2)
    assert "path" in result.err and "hunter2" not in result.err + result.out


def test_what_was_typed_is_escaped(idle):
    assert "\\x1b[2J" in idle.run(b"\x1b[2J\xff", code=2).stderr.decode()
    assert "\u202e" not in idle.run("--json", "a\u202eb", code=2).out


def test_a_message_wraps_between_words_and_keeps_a_command_whole(idle):
    terminal = idle.terminal("aprovals-and-more", "x", size=(64, 10))
    assert terminal.wait_exit() == 2
    assert terminal.screen().split("\n")[:2] == [
        'sandboxvm: There is no command "aprovals-and-more".', "`sandboxvm --help` lists them."]


def test_classify_answers_each_line_without_a_service(idle):
    lines = b"\xef\xbb\xbfuptime\r\nrm x\n\n" + b"a" * 300_000 + b"\nfrobnicate"
    verdicts = [answer["verdict"] for answer in idle.objects("classify", "--lines", stdin=lines)]
    assert len(verdicts) == 5
    assert verdicts[:2] + verdicts[3:] == ["read-only", "destructive", "destructive",
                                           "unrecognized"]
    assert idle.ok("classify", "--", "ls", "--json").out.count("{") == 0
    assert idle.pid is None


def test_output_that_cannot_be_written_is_a_failure(idle):
    with open("/dev/full", "wb") as full:
        result = idle.finish(idle.spawn("--help", stdout=full), code=1)
    assert "No space left" in result.err
    closed = subprocess.run(["sh", "-c", '"$0" --version >&-', program()], capture_output=True)
    assert closed.returncode == 1 and b"standard output" in closed.stderr


def complete(cli, *words):
    return [line.split("\t")[0] for line in cli.ok("__complete", *words).out.splitlines()]


def test_completion_never_starts_a_service(idle):
    assert complete(idle, "a") == ["approvals", "audit"]
    assert complete(idle, "vm", "e") == ["edit", "enable"]
    assert complete(idle, "exec", "--tim") == ["--timeout"]
    assert complete(idle, "vm", "edit", "x", "--policy=r") == ["--policy=reviewed"]
    assert complete(idle, "vm", "import", "") == [":files"]
    assert complete(idle, "exec", "") == []
    assert idle.pid is None


def test_completion_knows_the_service(service, sshd):
    service.add_vm("web1", sshd, "--tag", "prod")
    request = service.exec("web1", f"rm {sshd.dir}/x")["approval"]
    assert complete(service, "exec", "--timeout", "5", "") == ["web1", "@prod", "@all"]
    assert complete(service, "exec", "db1,w") == ["db1,web1"]
    assert complete(service, "exec", "web1", "--", "--t") == []
    assert complete(service, "approvals", "approve", "") == [request]
    assert complete(service, "settings", "set", "approval_t") == ["approval_ttl_seconds"]


@pytest.mark.parametrize("shell, start, load", [
    ("bash", ["--norc"], "source <(sandboxvm completion bash)"),
    ("zsh", ["-f"], "autoload compinit; compinit -uD; source <(sandboxvm completion zsh)"),
    ("fish", ["--no-config"], "sandboxvm completion fish | source"),
])
def test_completion_in_a_real_shell(lab, service, shell, start, load):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    service.ok("vm", "add", "web1", "u@127.0.0.1", "--generate-key", "--tag", "prod")
    service.user.write("inventory.csv", "")
    env = {**service.env, "PATH": f"{program().parent}:{os.environ['PATH']}"}
    terminal = lab.terminal([shutil.which(shell), *start], env=env, size=(160, 24))
    terminal.type(f"{load}; echo loaded$HOME\n")
    terminal.wait_for("loaded/")
    for typed, completed in [("exec @pr", "exec @prod"), ("runs list --vm=w", "--vm=web1"),
                             ("vm import inv", "import inventory.csv")]:
        terminal.type(f"sandboxvm {typed}\t")
        terminal.wait_for(completed)
        terminal.press("C-u")


def test_the_manual_has_every_command_with_exactly_its_options(idle):
    text = MANUAL.read_text().split(".Sh COMMANDS")[1].split("\n.Sh ")[0]
    documented = {}
    for entry in text.split("\n.It Cm ")[1:]:
        name = re.match(r"[a-z]+( [a-z]+)?", entry)[0]
        documented[name] = set(re.findall(r"^\.It .*", entry, re.M))
    commands = idle.objects("help")
    assert set(documented) == {command["command"] for command in commands}
    for command in commands:
        lines = documented[command["command"]]
        options = {option["name"] for option in command["options"]} - {"--json", "--help"}
        assert {f"-{name}" for name in re.findall(r"Fl (-[a-z-]+)", " ".join(lines))} == options


def test_the_manual_has_every_reason_with_its_exit_code():
    header = (ROOT / "src" / "base" / "error.h").read_text()
    codes = dict(re.findall(r"(EXIT_\w+) = (\d+)", header))
    reasons = {name: codes[code] for name, code in re.findall(r'"(\w+)", (EXIT_\w+)\)', header)}
    assert reasons
    assert dict(re.findall(r"^\.It Li (\w+) Ta (\d+) ", MANUAL.read_text(), re.M)) == reasons


def test_the_manual_has_every_field(service, web1):
    held = service.exec("web1", f"rm {web1.dir}/x")
    objects = [held, service.json("status"), service.json("vm", "show", "web1"),
               service.json("approvals", "show", held["approval"]),
               *(service.objects(group, "list")[0] for group in ("audit", "settings", "role"))]
    words = set(re.findall(r"\w+", MANUAL.read_text().split(".Sh JSON")[1]))
    assert {field for item in objects for field in item} - words == set()


def test_the_manual_is_well_formed():
    if not shutil.which("mandoc"):
        pytest.skip("mandoc is not installed")
    subprocess.run(["mandoc", "-T", "lint", "-W", "warning", MANUAL], check=True)
