"""--cwd and --ticket: where a line runs, and all that must know it."""

import csv
import io
import json
import subprocess

from mcp_client import Agent
from support import wait_until
from support.service import program
from test_notify import pager

RULES = """rules = (
  { action = "forbid"; pattern = "rm -r /var/lib/*"; },
  { action = "forbid"; pattern = "* /srv/private*"; },
  { action = "read-only"; pattern = "acmectl check.conf"; },
  { action = "read-only"; pattern = "acmectl status"; }
);
"""


def test_the_directory_is_text_and_a_missing_one_runs_nothing(service, web1):
    odd = web1.dir / "a b'$(touch made)\n-x"
    odd.mkdir()
    (odd / "notes").write_text("here\n")
    run = service.exec("web1", "pwd; cat notes", "--cwd", odd)
    assert (run["stdout"], run["stderr"], run["cwd"]) == (f"{odd}\nhere\n", "", str(odd))
    assert service.run("read", "web1", "notes", "--cwd", odd).out == "here\n"

    home = service.exec("web1", "pwd")
    assert home["cwd"] is None and home["ticket"] is None
    for directory in ("~", ".", "~/"):
        assert service.exec("web1", "pwd", "--cwd", directory)["stdout"] == home["stdout"]

    for missing in (web1.dir / "absent", odd / "notes", "-", "$HOME"):
        run = service.exec("web1", "echo ran", f"--cwd={missing}", code=125)
        assert (run["status"], run["reason"], run["exit_code"]) == ("failed", "not_found", None)
        assert run["stdout"] == run["stderr"] == "" and "Nothing ran" in run["message"]
    own = service.exec("web1", "exit 125", "--cwd", odd, code=125)
    assert (own["reason"], own["exit_code"]) == (None, 125)
    assert "empty" in service.run("exec", "web1", "--cwd=", "--", "pwd", code=125).err

    agent = Agent.launch(service)
    answer = agent.exec("cat notes", cwd=str(odd))
    assert (answer["stdout"], answer["cwd"]) == ("here\n", str(odd))


def test_site_rules_and_masking_know_the_directory(lab, sshd):
    service = lab.service(config=RULES)
    service.add_vm("web1", sshd)
    caller = service.connect()

    def judge(cwd, line):
        return caller.call("classify", targets="web1", cwd=cwd, command=line).reply

    for cwd, line in (("/var/lib", "rm -r app"), ("/var/lib", "rm -r ./app"),
                      ("/var/log", "rm -r ../lib/app"), ("/var/lib/app", "rm -rf ."),
                      ("/var/log/../lib/", "sh -c 'rm -r app'"), ("../../var", "rm -r lib/a*"),
                      (None, "cd /var/lib && rm -r app"), ("/var", "cd lib; rm -r app"),
                      ("/var/lib", "cd /absent; rm -r app"), ("/var/lib", "cd /x || rm -r app"),
                      (None, "f() { rm -r app; }; cd /var/lib; f"),
                      (None, "for i in 1 2; do rm -r app; cd /var/lib; done"),
                      (None, 'cd "$D" && rm -r app'), (None, "env -C /var/lib rm -r app"),
                      (None, "find /var/lib -name x -execdir rm -r app ';'"),
                      (None, "pushd /var/lib && rm -r app"),
                      ("/srv/private", "ls"), ("/srv", "cat private/key")):
        assert judge(cwd, line)["reason"] == "forbidden", (cwd, line)
    for cwd, line in (("/tmp", "rm -r app"), (None, "rm -r app"), ("/var/lib", "rm -r /tmp/app"),
                      ("/var/lib", "cd /tmp && rm -r app"), (None, "f() { rm -r app; }; f")):
        assert judge(cwd, line)["action"] == "hold", (cwd, line)
    assert judge(None, "acmectl check.conf")["verdict"] == "read-only"
    assert judge("/tmp", "acmectl check.conf")["verdict"] != "read-only"
    assert judge("/tmp", "acmectl status")["verdict"] == "read-only"
    assert judge("/usr/bin", "./ls")["verdict"] == "destructive"
    assert service.json("classify", "--cwd", "/tmp", "--", "./ls")["verdict"] == "destructive"
    refused = service.json("read", "web1", "key", "--cwd", "/srv/private", code=77)
    assert refused["reason"] == "forbidden"

    secrets = sshd.dir / "secrets"
    secrets.mkdir()
    (secrets / "db").write_text("tulipgarden\n")
    assert "[masked]" in service.exec("web1", "cat db", "--cwd", secrets)["stdout"]
    assert "[masked]" in service.json("read", "web1", "db", "--cwd", secrets)["stdout"]


def test_an_approver_sees_and_approves_the_directory(lab, sshd):
    notify, out = pager(lab, "cat > part; mv part request")
    service = lab.service(config=notify)
    service.add_vm("web1", sshd)
    here, there = sshd.dir / "here", sshd.dir / "there"
    for directory in (here, there):
        directory.mkdir()
        (directory / "fix.sh").write_text(f"touch made-{directory.name}\n\n: \\ \n")

    def ask(directory):
        return service.exec("web1", "sh fix.sh", "--ask", "--cwd", directory, "--ticket", "INC-7",
                            code=75)["approval"]

    first = ask(here)
    wait_until((out / "request").exists, "the notification")
    assert f"in {here} for INC-7 to run" in json.loads((out / "request").read_text())["text"]
    second = ask(there)
    assert second != first and ask(here) == first
    request = service.request(first)
    assert (request["cwd"], request["ticket"]) == (str(here), "INC-7")
    shown = service.run("approvals", "show", first).out
    assert str(here) in shown and "INC-7" in shown
    assert "  | touch made-here\n  | \n  | : \\ \\n\n" in shown
    assert f"sh fix.sh  (in {here})" in service.run("approvals", "list").out
    if service.json("vm", "show", "web1")["guard"]:
        [effect] = service.json("approvals", "preview", first)["effects"]
        assert effect["target"] == str(here / "made-here")

    (there / "fix.sh").write_text("touch changed\n")
    service.run("approvals", "approve", second, "--yes", code=None)
    service.approve(first)
    wait_until((here / "made-here").exists, "the approved run")
    wait_until(lambda: service.request(second)["state"] == "void", "the other to be void")
    assert [path.name for path in there.iterdir()] == ["fix.sh"]

    put = service.json("put", "web1", here / "fix.sh", "fix.sh", "--cwd", there, code=75)
    assert "-touch changed" in service.request(put["approval"])["diff"]
    service.approve(put["approval"])
    wait_until(lambda: "made-here" in (there / "fix.sh").read_text(), "the put")


def test_a_stop_a_check_and_a_repeat_keep_to_the_directory(service, web1):
    service.add_vm("web2", web1)
    (web1.dir / "old").touch()
    checked = service.objects("exec", "web1,web2", "--cwd", web1.dir, "--parallel", "1",
                              "--check", "test -e old", "--", "true")
    assert [run["status"] for run in checked if run["command"] == "true"] == ["succeeded"] * 2

    line = "python3 -c 'import os; os.remove(\"old\")'"
    held = service.exec("web1", line, "--cwd", web1.dir, code=75)
    service.approve(held["approval"])
    wait_until(lambda: not (web1.dir / "old").exists(), "the approved run")

    held = service.exec("web1", "rm -f old", "--cwd", web1.dir, "--ticket", "A", code=75)
    service.ok("approvals", "approve", held["approval"], "--yes", "--for", "10m")
    repeated = service.exec("web1", "rm -f old", "--cwd", web1.dir, "--ticket", "B", code=0)
    assert repeated["ticket"] == "B"
    service.exec("web1", "rm -f old", "--cwd", web1.dir / "other", code=75)
    service.exec("web1", "rm -f old", code=75)


def test_history_is_found_by_ticket_and_by_directory(service, web1):
    def ids(*filters):
        return [run["id"] for run in service.objects("runs", "list", *filters)]

    def with_default(*words):
        return json.loads(service.run(*words, env={"SANDBOXVM_TICKET": "INC-1"}).out)

    default = with_default("exec", "web1", "--json", "--cwd", "/usr/share", "--", "true")
    given = with_default("exec", "web1", "--json", "--ticket", "INC-12", "--", "true")
    none = with_default("exec", "web1", "--json", "--ticket=", "--", "true")
    assert [run["ticket"] for run in (default, given, none)] == ["INC-1", "INC-12", None]
    assert ids("--ticket", "inc-1") == ids("--search", "usr/share") == [default["id"]]
    assert ids("--ticket", "INC-1,INC-12") == [given["id"], default["id"]]
    [row] = csv.DictReader(io.StringIO(
        service.run("runs", "export", "--format", "csv", "--ticket", "INC-1").out))
    assert (row["cwd"], row["ticket"]) == ("/usr/share", "INC-1")
    assert "one word" in service.run("exec", "web1", "--ticket", "a b", "--", "true",
                                     code=125).err
    with_default("vm", "test", "web1", "--json")
    with_default("catalog", "run", "--scope", "web1", "host.triage", "--json")
    assert [run["kind"] for run in service.objects("runs", "list", "--ticket", "INC-1")] == [
        "catalog", "probe", "command"]
    agent = Agent(service, service.spawn("mcp", env={"SANDBOXVM_TICKET": "INC-3"}))
    agent.initialize("2025-11-25")
    agent.exec("true")
    assert len(ids("--ticket", "INC-3")) == 1
    service.run("runs", "redact", default["id"])
    assert ids("--search", "usr/share") == []


def test_input_that_is_piped_without_stdin_gets_a_hint_and_is_left_alone(service, web1):
    hosts = service.user.write("hosts", "web1\nweb1\n")
    run = f"{program()} exec web1 -- true"
    for script, hints, left in (
            (f"{run} <{hosts}", 1, ""),
            (f"{{ {run}; cat; }} <{hosts}", 1, "web1\nweb1\n"),
            (f"{run} <<END\ntext\nEND", 1, ""),
            (f"{run} </dev/null; exec 3< <(true); cat <&3; {run} <&3; :", 0, ""),
            (f"mkfifo {hosts}.slow; exec 3<>{hosts}.slow; {run} <&3; :", 1, ""),
            (f"while read vm; do {run}; echo $vm; done <{hosts}", 0, "web1\nweb1\n"),
            (f"cat {hosts} | while read vm; do {run}; echo $vm; done", 0, "web1\nweb1\n")):
        done = subprocess.run(["bash", "-c", script], env=service.environment(None), text=True,
                              capture_output=True, check=True, **service.user.popen_options())
        assert (done.stderr.count("--stdin"), done.stdout) == (hints, left), script
