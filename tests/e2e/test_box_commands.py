"""How a command in a sandbox ends."""

from boxes import inside, make_box
from remote import cancel_running
from support import wait_until
from tunnels import read_until


def test_filters_are_waited_for_and_daemons_are_stopped(lab, service):
    make_box(lab, service, ["bash"])
    run = service.exec("box:b1", "exec > >(sleep 1; tee /log); sleep 300 & echo one; exit 3")
    assert (run["exit_code"], run["stdout"], inside(service, "cat /log")) == (3, "one\n", "one\n")
    assert service.ok("box", "exec", "b1", "--cwd", "/bin", "--", "pwd").out == "/bin\n"
    assert service.exec("box:b1", "pwd", "--cwd", "/absent")["reason"] == "not_found"

    process = service.spawn("exec", "--json", "box:b1", "--",
                            "(env -i /bin/setsid /bin/sleep 301 &); sleep 302")
    wait_until(lambda: inside(service, "ps | grep -c 'sleep 30[12]$' || true") == "2\n", "both")
    cancel_running(service)
    assert not service.finish(process).json["may_be_running"]
    assert inside(service, "ps | grep -o 'sleep 30[0-2]$'") == "sleep 300\n"

    service.ok("settings", "set", "max_box_sessions", 1)
    follow = service.spawn("exec", "box:b1", "--", "tail -f /log")
    read_until(follow.stdout, "one\n")
    inside(service, "echo two >>/log")
    read_until(follow.stdout, "two\n")
    cancel_running(service)
    assert "Cancelled by" in service.finish(follow, code=125).err
