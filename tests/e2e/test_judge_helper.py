"""sandboxvm-judge as a process: what becomes of runs when it dies, stops or takes too long."""

import contextlib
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


def kill_two_judges(service, first):
    wait_at_work(first)
    os.kill(first, signal.SIGKILL)
    [second] = wait_until(lambda: [pid for pid in service.helpers("judge") if pid != first])
    wait_at_work(second)
    os.kill(second, signal.SIGKILL)


def test_a_line_that_kills_two_judges_is_refused(slow):
    caller = slow.connect()
    [first] = slow.helpers("judge")
    call = caller.send("exec", targets="web1", command="id" + SLOW)
    kill_two_judges(slow, first)

    assert_refused(slow, caller.wait(call), "died of signal 9.")
    assert caller.call("exec", targets="web1", command="id").results[0]["exit_code"] == 0


def test_a_busy_judge_does_not_outlive_the_service(slow):
    [judge] = slow.helpers("judge")
    slow.connect().send("exec", targets="web1", command="id" + SLOW)
    wait_at_work(judge)
    slow.kill()
    wait_until(lambda: not alive(judge))


def test_an_approval_that_gets_no_verdict_is_not_spent(service, web1):
    request = service.hold("web1", f"touch {web1.dir}/ran{SLOW}")
    service.configure(SLOW_PATTERNS)
    service.restart()
    approver = service.connect()
    [first] = service.helpers("judge")
    call = approver.send("approvals.approve", id=request)
    kill_two_judges(service, first)

    assert approver.wait(call).failure["message"].startswith("The judge failed.")
    waiting = service.request(request)
    assert (waiting["state"], waiting["decisions"], waiting["runs"]) == ("pending", [], [])
    assert not (web1.dir / "ran").exists()

    service.configure("")
    service.restart()
    assert service.approve(request)[0]["exit_code"] == 0
    assert (web1.dir / "ran").exists()


def test_one_account_takes_four_judges_and_another_gets_its_own(lab):
    service = lab.service(shared=True, config=SLOW_PATTERNS)
    busy, other = service.member("bob", "operator"), service.member("alice", "operator").connect()
    connections = [busy.connect() for _ in range(8)]
    for connection in connections:
        connection.ok("status")
        for _ in range(4):
            connection.send("exec", targets="web1", command="id" + SLOW)
        connection.ok("status")

    def judges_after_an_answer():
        assert other.ok("classify", command="id")["verdict"] == "read-only"
        judges = service.helpers("judge")
        return len(judges) > 4 and judges

    try:
        # One more may have masked a refusal for the main thread.
        assert len(wait_until(judges_after_an_answer)) <= 6
    finally:
        judges = service.helpers("judge")
        service.kill()
        for judge in judges:
            with contextlib.suppress(ProcessLookupError):
                os.kill(judge, signal.SIGKILL)


def test_the_text_of_someone_who_may_run_nothing_is_not_judged_or_stored(lab, sshd):
    service = lab.service(shared=True, config=SLOW_PATTERNS)
    service.add_vm("web1", sshd)
    auditor = service.member("audrey", "auditor").connect()

    answer = auditor.call("exec", targets="web1,web2", command="id" + SLOW, why="hunter2",
                          input="hunter2")
    assert [run["vm"] for run in answer.results] == ["web1", "web2"]
    for result in answer.results:
        run = service.json("runs", "show", result["id"])
        assert (run["status"], run["reason"]) == ("blocked", "permission_denied")
        assert run["message"].startswith(f"audrey lacks sandbox.exec for {run['vm']}.")
        assert run["command"] == "# not recorded: the caller may not run anything"
        assert (run["verdict"], run["justification"], run["input_sha256"]) == (None, None, None)


def test_an_upload_whose_caller_left_before_the_verdict_is_dropped(slow):
    caller = slow.connect()
    [first] = slow.helpers("judge")
    line = caller.send("exec", targets="web1", command="id" + SLOW)
    upload = caller.send("box.upload", name="absent", path="/tmp/f", size=10)
    caller.abort(upload)
    caller.ok("status")
    kill_two_judges(slow, first)

    assert caller.wait(line).ended and caller.wait(upload).ended
    assert slow.objects("runs", "list", "--kind", "put") == []
