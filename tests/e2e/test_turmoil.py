"""Seeded storms of requests from several clients at once, after which the books must balance."""

import collections
import concurrent.futures
import os
import random

from support import wait_until

STEPS = int(os.environ.get("SANDBOXVM_TURMOIL_STEPS", "120"))
VMS = ["strict", "lax", "other"]


def random_request(dice, tally, mark, requests, runs):
    vm, request, run = dice.choice(VMS), dice.choice(requests[-4:]), dice.choice(runs[-6:])
    watching = {name: dice.random() < 0.5 for name in ("wait", "stream", "with_output")}
    order = {"targets": dice.choice([*VMS, "@all", "strict,absent"]), "parallel": dice.randrange(3),
             "stop_on_failure": dice.random() < 0.3, **watching}
    choices = [
        (8, "exec", {**order, "command": f"echo {mark} >> {tally}"}),
        (3, "exec", {**order, "command": dice.choice(["sleep 0.05", "false", "seq 50000"])}),
        (6, "approvals.approve", {"id": request}),
        (1, "approvals.deny", {"id": request}),
        (1, "approvals.withdraw", {"id": request}),
        (2, "runs.cancel", {"id": run}),
        (2, "runs.follow", {"id": run, **watching}),
        (1, "subscribe", {}),
        (0.3, "vm.test", {"name": vm}),
        (0.3, "vm.edit", {"name": vm, "allow_sudo": dice.random() < 0.5}),
        (0.2, "vm.disable", {"name": vm}),
        (2, "vm.enable", {"name": vm}),
        (0.2, "settings.set", {"name": "sandbox_tools_enabled", "value": "false"}),
        (2, "settings.unset", {"name": "sandbox_tools_enabled"}),
        (0.5, "settings.set", {"name": "sandbox_max_sessions", "value": str(dice.randint(1, 6))}),
    ]
    return dice.choices(choices, [weight for weight, *_ in choices])[0][1:]


def test_each_change_on_a_vm_has_its_record_and_its_approval(service, sshd):
    tally = sshd.dir / "tally"
    for name in VMS:
        service.add_vm(name, sshd, "--strict", "off" if name == "lax" else "on")
    requests = [service.hold("strict", f"echo first >> {tally}")]
    runs = [service.approve(requests[0])[0]["id"]]

    def client(seed):
        dice = random.Random(seed)
        connection = service.connect()
        for step in range(STEPS):
            method, params = random_request(dice, tally, f"m{seed}-{step}", requests, runs)
            call = connection.send(method, **params)
            patient = dice.random() < 0.5 and not params.get("wait") and method != "subscribe"
            answer = connection.wait(call, lambda so_far: not patient and len(so_far.items) > (
                method != "subscribe"))
            requests.extend(each["id"] for each in answer.events("approval"))
            runs.extend(each["id"] for each in answer.events("run") + answer.results)
            if not answer.ended and dice.random() < 0.2:
                connection.abort(call, interrupt=dice.random() < 0.5)
            if dice.random() < 0.1:
                connection.close()
                connection = service.connect()
        connection.close()

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(client, range(4)))
    wait_until(lambda: not any(map(service.json("status").get, ("sessions_running", "queued"))))

    history = service.objects("runs", "list", "--limit", 0)
    assert not [run for run in history if run["status"] in ("queued", "running")]
    writes = [run for run in history if run["command"].startswith("echo") and run["started_at"]]
    assert all(run["approved_by"] for run in writes if run["vm"] != "lax")
    assert len({(run["vm"], run["command"]) for run in writes}) == len(writes)
    happened = collections.Counter(tally.read_text().split())
    started = collections.Counter(run["command"].split()[1] for run in writes)
    succeeded = collections.Counter(run["command"].split()[1] for run in writes
                                    if run["status"] == "succeeded")
    assert len(succeeded) > 1 and succeeded <= happened <= started
    service.ok("audit", "verify")
