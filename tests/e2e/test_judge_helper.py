"""sandboxvm-judge as a process: what becomes of runs when it dies, stops or takes too long."""

import os
import signal
from pathlib import Path

import pytest

from support import alive, contents, wait_until

# Each of these takes about half a second on the slow line, and no time on any other.
SLOW_PATTERNS = "mask_patterns = [" + ", ".join(f'"q+z{n}"' for n in range(200)) + "];"
SLOW = " # password=hunter2 " + "q" * 60000


def ticks(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11])


def wait_at_work(pid):
    before = ticks(pid)
    wait_until(lambda: ticks(pid) > before + 5)


@pytest.fixture
def slow(lab, sshd):
    service = lab.service(config=SLOW_PATTERNS)
    service.add_vm("web1", sshd)
    return service


def assert_refused(service, answer, words):
    [run] = answer.results
    assert (run["status"], run["reason"]) == ("blocked", "failed")
    assert run["message"] == f"The judge failed. The helper sandboxvm-judge {words} Try again."
    assert service.json("runs", "show", run["id"])["command"].startswith("# not recorded")
    assert not any(b"hunter2" in path.read_bytes() for path in service.home.glob("*.db*"))


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGSTOP])
def test_an_idle_judge_is_replaced_with_the_rules_and_the_secrets(lab, sshd, sent):
    secret = "h3Jf6YsG1uEa5oXi0MkWx7Kq2m"
    service = lab.service(config='rules = ({action = "forbid"; pattern = "uptime";});')
    service.add_vm("web1", sshd)
    service.ok("credential", "add", "cloud", "aws", "--key-id=K", stdin=secret)
    [judge] = service.helpers("judge")
    os.kill(judge, sent)
    if sent == signal.SIGSTOP:
        wait_until(lambda: b"T (stopped)" in contents(f"/proc/{judge}/status"))

    assert service.exec("web1", f"echo {secret}", code=0)["command"] == "echo [masked]"
    assert service.exec("web1", "uptime", code=77)["reason"] == "forbidden"
    assert not alive(judge)


def test_a_stopped_judge_refuses_its_own_run_and_holds_up_no_other(slow, sshd):
    caller, other = slow.connect(), slow.connect()
    other.ok("status")
    [judge] = slow.helpers("judge")
    call = caller.send("exec", targets="web1", command=f"touch {sshd.dir}/ran{SLOW}",
                       break_glass=True, why="An outage")
    wait_at_work(judge)
    os.kill(judge, signal.SIGSTOP)

    other.ok("status")
    assert alive(judge)
    assert slow.exec("web1", "echo fine", code=0)["stdout"] == "fine\n"
    assert_refused(slow, caller.wait(call), "stopped answering, and was ended.")
    assert not alive(judge) and not (sshd.dir / "ran").exists()


def test_a_line_that_kills_two_judges_is_refused(slow):
    caller = slow.connect()
    [first] = slow.helpers("judge")
    call = caller.send("exec", targets="web1", command="id" + SLOW)
    wait_at_work(first)
    os.kill(first, signal.SIGKILL)
    [second] = wait_until(lambda: [pid for pid in slow.helpers("judge") if pid != first])
    wait_at_work(second)
    os.kill(second, signal.SIGKILL)

    assert_refused(slow, caller.wait(call), "died of signal 9.")
    assert caller.call("exec", targets="web1", command="id").results[0]["exit_code"] == 0


def test_a_busy_judge_does_not_outlive_the_service(slow):
    [judge] = slow.helpers("judge")
    slow.connect().send("exec", targets="web1", command="id" + SLOW)
    wait_at_work(judge)
    slow.kill()
    wait_until(lambda: not alive(judge))
