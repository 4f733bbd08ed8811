"""What a refused caller can make the service store."""

TARGETS = ",".join(f"box:b{number}" for number in range(256))
COMMAND = "echo " + "guess " * 10_000


def stored(service, user):
    """The number of runs, and the bytes of their commands."""
    return tuple(service.sql("SELECT count(*), total(length(command)) FROM runs WHERE user = ?",
                             user)[0])


def test_a_caller_without_a_role_leaves_one_small_record(shared):
    eve = shared.member("eve").connect()
    answer = eve.call("exec", targets=TARGETS, command=COMMAND, why="guess")
    [run] = answer.results
    assert (run["status"], run["reason"], run["verdict"]) == ("blocked", "permission_denied", None)
    assert "guess" not in str(answer.items) + str(shared.objects("runs", "list"))
    assert stored(shared, "eve")[0] == 1
    assert eve.call("exec", targets="x" * 100_000, command="id").reason == "permission_denied"
    for _ in range(150):
        answer = eve.call("read", targets=TARGETS, path="/guess")
    assert answer.reason == "permission_denied"
    runs, size = stored(shared, "eve")
    assert runs <= 120 and size < 10_000


def test_refusals_of_a_caller_with_a_role_are_bounded(shared, sshd):
    shared.add_vm("web1", sshd)
    alice = shared.member("alice", "operator").connect()
    assert len(alice.call("exec", targets=TARGETS, command=COMMAND).results) == 256
    runs, size = stored(shared, "alice")
    assert runs == 256 and len(COMMAND) < size < 2 * len(COMMAND)
    reasons = [alice.call("exec", targets=TARGETS, command=COMMAND, why="x" * 2000).reason
               for _ in range(8)]
    assert (reasons[0], reasons[-1]) == (None, "vm_not_found")
    # A target that is refused still doesn't keep the others from running.
    runs = alice.call("exec", targets="web1,box:gone", command="uname").results
    assert {run["vm"]: run["status"] for run in runs} == {
        "web1": "succeeded", "box:gone": "blocked"}
