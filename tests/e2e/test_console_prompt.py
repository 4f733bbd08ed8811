"""The console's prompt: its directories, paths, unfinished lines, typos and reasons."""

import pathlib
import re

from console_driver import enter, leave, open_console, step, to_prompt, unwrapped
from support import Unavailable, wait_until


def at_prompt(cli, **options):
    terminal = open_console(cli, **options)
    to_prompt(terminal)
    return terminal


def typed(terminal, pattern):
    """Waits until the line being edited, which is the pane's last, ends like this."""
    return terminal.wait_for(re.compile(pattern + r" *┃\n[^\n]*┗"))


def requests(service):
    return service.objects("approvals", "list", "--all")


def test_cd_sticks_for_each_vm_and_paths_complete(service, sshd):
    for name in ("web1", "web2"):
        service.add_vm(name, sshd, "--tag", "web", "--policy", "reviewed")
    logs = sshd.dir / "old logs"
    logs.mkdir()
    (logs / "app.log").write_text("the cause\n")
    (logs / "z\x1b[2J\n$(id)").write_text("hostile\n")
    terminal = at_prompt(service)

    terminal.type(f"cd {sshd.dir}/ol\t")
    terminal.wait_for("old\\ logs/")
    terminal.type("\r")
    typed(terminal, r"web1:\S*/old logs \$")
    terminal.type("cat ap\t")
    typed(terminal, r"cat app\.log")
    step(terminal, "Enter", "the cause")
    terminal.type("cat z\t")
    terminal.wait_for("\\$\\(id\\)")
    step(terminal, "Enter", "hostile")
    assert b"z\x1b[2J" not in terminal.raw_output()
    assert "--prefix" not in terminal.wait_for(re.compile(r"History.*cat app\.log", re.S))
    assert len(service.objects("runs", "list", "--kind", "list")) == 3

    enter(terminal, "cd absent\recho typed ahead", "was not sent")
    assert "There is no directory" in typed(terminal, r"/old logs \$")
    terminal.type("cd /usr/share\rcd ..\r")
    typed(terminal, r"web1:/usr \$")
    terminal.type("cd -\r")
    typed(terminal, r"web1:/usr/share \$")
    enter(terminal, "cd /e?c && echo in $PWD", "in /etc")
    terminal.press("M-Down")
    typed(terminal, r"web2 \$")

    enter(terminal, "@web rm -f absent", "Reason:")
    enter(terminal, "tidy up", "held for approval")
    [request] = requests(service)
    assert [target["cwd"] for target in request["target_details"]] == ["/etc", None]
    assert "/etc on web1, ~ on web2" in unwrapped(step(terminal, "C-o", "Directory"))
    leave(terminal, "Directory")
    terminal.type("@web cd\r")
    terminal.press("M-Up")
    typed(terminal, r"web1 \$")
    assert service.objects("runs", "list", "--search", "typed ahead") == []


def test_the_home_is_a_tilde_and_a_cd_that_cannot_last_says_so(service, sshd):
    for name in ("web1", "web2"):
        service.add_vm(name, sshd, "--tag", "web")
    home = service.exec("web1", "echo ~")["stdout"].strip()
    pathlib.Path(home, "shop").mkdir(mode=0o755)
    terminal = at_prompt(service)

    enter(terminal, "cd $HOME/shop; echo in ${PWD##*/}", "in shop")
    typed(terminal, r"web1:~/shop \$")
    history = terminal.wait_for("(in ~/shop)").split("History")[-1]
    assert "pwd" not in history
    [lookup] = service.objects("runs", "list", "--kind", "lookup")
    assert (lookup["command"], lookup["status"]) == ("pwd", "succeeded")
    assert service.objects("runs", "list", "--kind", "command")[0]["cwd"] == f"{home}/shop"

    enter(terminal, "@web echo at $PWD", "2 distinct results")
    terminal.wait_for("(in each VM's own")
    terminal.type("cd ..\r")
    typed(terminal, r"web1 \$")
    terminal.press("Escape")
    terminal.wait_for("Search")
    step(terminal, "4", "shows each")
    step(terminal, "r", "Each VM is back")
    terminal.press("Enter")

    def places():
        return [(run["vm"], run["cwd"]) for run in service.objects("runs", "list", "--search",
                                                                   "echo at")]

    wait_until(lambda: len(places()) == 4, "the fleet to run again")
    assert places() == [("web2", None), ("web1", f"{home}/shop")] * 2

    enter(terminal, "true && cd /usr\recho typed ahead", "was not sent")
    terminal.wait_for("This cd holds only for its own line")
    enter(terminal, "export D=/usr", "What this sets holds only")
    assert service.objects("runs", "list", "--search", "typed ahead") == []


def test_a_stopped_line_wakes_nobody_before_its_reason(lab, service, web1):
    if not service.json("vm", "show", "web1")["guard"]:
        raise Unavailable("this machine has no guard")
    terminal = at_prompt(service)

    def change(name):
        return f"python3 -c 'open(\"{web1.dir}/{name}\", \"w\")'"

    enter(terminal, change("a"), "Reason:")
    terminal.wait_for("nobody is asked yet")
    leave(terminal, "nobody is asked yet")
    enter(terminal, change("b"), "Reason:")
    assert requests(service) == []
    enter(terminal, "password=tulipgarden9 expired", "held for approval")
    [request] = requests(service)
    assert request["justification"] == "password=[masked] expired"
    run = service.objects("runs", "list")[0]
    assert (run["status"], run["reason"], run["approval"], run["stopped"]["action"]) == (
        "blocked", "needs_approval", request["id"], "create")

    terminal.type(change("c") + "\recho ke")
    terminal.wait_for("nobody is asked yet")
    enter(terminal, "pt | tr a-z A-Z", "KEPT")
    step(terminal, "C-x", "Reason:")
    assert len(requests(service)) == 1
    terminal.close()
    wait_until(lambda: len(requests(service)) == 2, "the request of a console that has gone")


def test_a_typo_is_never_a_request_and_a_request_has_its_reason(service, sshd):
    service.add_vm("web1", sshd, "--policy", "reviewed", "--sudo", "on")
    terminal = at_prompt(service)

    for line, rest, output in (("echo 'a", "b' | wc -l | sed s/^/lines=/", "lines=2"),
                               ("echo con\\", "tinued", "continued"),
                               ("echo abc |", "tr a-c x-z", "xyz"),
                               ("for i in 4 5; do", "echo n$i\rdone", "n5"),
                               ("tr a-z A-Z <<END", "here\rEND", "HERE")):
        terminal.type(line + "\r")
        typed(terminal, "┃ >")
        enter(terminal, rest, output)
    terminal.type("rm x &&\r")
    typed(terminal, "┃ >")
    terminal.press("C-c")
    typed(terminal, r"web1 \$")

    enter(terminal, "rm x; fi", "Syntax error: `fi` is out of place")
    terminal.press("C-c")
    for line, program in (("systemclt restart x", "systemclt"), ("sl", "sl"),
                          ("sudo sytemctl x", "sytemctl"), ("./fxi.sh", "./fxi.sh")):
        enter(terminal, line, f" {program}: not found")

    made = sshd.dir / "made"
    enter(terminal, f"touch {made}\recho later", "Reason:")
    step(terminal, "Escape", "was not sent")
    terminal.wait_for("needs approval")
    assert requests(service) == []

    step(terminal, "M-t", "Such as INC-204")
    enter(terminal, "INC-9", "ticket INC-9")
    step(terminal, "Enter", "Reason:")
    enter(terminal, "the disk is full", "held for approval")
    enter(terminal, f"touch {made}2", "Up: the last one")
    terminal.press("Up", "Enter")
    wait_until(lambda: len(requests(service)) == 2, "the second request")
    assert {(request["justification"], request["ticket"]) for request in requests(service)} == {
        ("the disk is full", "INC-9")}
