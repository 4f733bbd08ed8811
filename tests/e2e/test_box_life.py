"""A sandbox from creation to deletion, on real Podman. The tests share one VM and one group."""

import itertools
import json
import signal

import pytest

from support import Lab, wait_until
from support.podman import BASE, PodmanVM

NUMBERS = itertools.count(1)


@pytest.fixture(scope="module")
def site():
    with Lab() as lab:
        lab.vm = PodmanVM(lab, programs=["bash"])
        lab.cli = lab.service()
        lab.group = lab.vm.add_group(lab.cli)
        yield lab


@pytest.fixture
def cli(site):
    return site.cli


@pytest.fixture
def create(cli):
    def create(*flags, origin=("--image", "base")):
        return cli.json("box", "create", f"b{next(NUMBERS)}", "--group", "lab", *origin, *flags)
    return create


@pytest.fixture(scope="module")
def box(site):
    """For tests that leave it running."""
    return site.cli.json("box", "create", "common", "--group=lab", "--image=base", "--tier=XS")


def output(cli, box, command):
    return cli.ok("box", "exec", box["name"], "--", command).out


def sleepers(cli, box):
    return output(cli, box, "ps -o args | grep '^sleep 7[0-9][0-9]$' | sort").split()[1::2]


def test_commands_run_inside_without_approval(cli, box):
    assert (box["state"], box["tier"], box["exposure"]) == ("running", "XS", None)
    run = cli.exec("box:common", "rm -f /etc/x; hostname\necho \"$0 it's\" >&2; exit 3", code=3)
    assert (run["vm"], run["kind"], run["verdict"]) == ("box:common", "command", "destructive")
    assert (run["stdout"], run["stderr"], run["approval"]) == ("common\n", "bash it's\n", None)
    assert cli.ok("box", "exec", "--stdin", "common", "--", "cat", stdin=b"\0\xff\n1").stdout == \
        b"\0\xff\n1"
    assert output(cli, box, "cat; echo 'a\\' \\\nb") == "a\\ b\n"
    cli.ok("put", "box:common", "-", "/tmp/a file", stdin="content")
    assert cli.ok("read", "box:common", "/tmp/a file").out == "content"
    assert cli.json("read", "box:common", "/absent", code=1)["reason"] == "not_found"
    assert [run["vm"] for run in cli.objects("exec", "box:common,host1", "--", "true")] in (
        ["box:common", "host1"], ["host1", "box:common"])
    assert "box:common" in cli.exec("box:comon", "true", code=77)["message"]


def test_it_is_confined_and_its_limits_are_the_ones_reported(site, cli, box):
    status = dict(line.split(":\t") for line in output(cli, box, "cat /proc/self/status")
                  .splitlines() if ":\t" in line)
    assert (status["CapBnd"], status["NoNewPrivs"]) == ("00000000000004fb", "1")
    assert output(cli, box, f"test -e {site.dir} || echo apart") == "apart\n"
    files = {"cpu": ("cpu/cpu.cfs_quota_us", "cpu.max", "25000"),
             "memory": ("memory/memory.limit_in_bytes", "memory.max", str(512 << 20)),
             "processes": ("pids/pids.max", "pids.max", "2048")}
    seen = {limit: value in output(cli, box, f"cd /sys/fs/cgroup; cat {old} {new}; true").split()
            for limit, (old, new, value) in files.items()}
    assert seen == {limit: box["enforces"][limit] for limit in files}
    settings = json.loads(site.vm.podman("inspect", box["container"]))[0]
    assert settings["Mounts"] == []
    assert ("size=5G" in settings["Config"]["CreateCommand"]) == box["enforces"]["disk"]
    assert site.vm.images() - {BASE} and "probe" not in str(site.vm.containers() | site.vm.images())


def test_a_timeout_ends_the_command_and_nothing_else(cli, box):
    output(cli, box, "sleep 700 >/dev/null 2>&1 &")
    run = cli.exec("box:common", "trap '' TERM; setsid sleep 701 & (sleep 702 &); "
                   "(setsid sleep 704 &); sleep 703", "--timeout=3", code=124)
    assert (run["status"], run["exit_code"], run["may_be_running"]) == ("timeout", None, False)
    assert sleepers(cli, box) == ["700"]
    output(cli, box, "kill $(ps -o pid,args | awk '$3 == 700 { print $1 }')")


@pytest.mark.parametrize("ending", ["cancel", "kill switch", "crash"])
def test_every_other_ending_ends_the_command_too(site, cli, box, ending):
    process = cli.spawn("box", "exec", "common", "--", "echo started; sleep 710")
    assert process.stdout.readline() == b"started\n"
    if ending == "cancel":
        process.send_signal(signal.SIGINT)
    elif ending == "kill switch":
        cli.ok("settings", "set", "sandbox_tools_enabled", "false")
        assert cli.json("box", "rm", "common", code=77)["reason"] == "tools_disabled"
        cli.ok("settings", "unset", "sandbox_tools_enabled")
    else:
        cli.kill()
        cli.start()
    assert cli.finish(process).code != 0
    wait_until(lambda: sleepers(cli, box) == [], "the command to end")


def test_a_sandbox_that_cannot_end_a_command_is_stopped(site, cli, create):
    box = create()
    run = cli.exec(f"box:{box['name']}", "mv /bin/sh /bin/away; sleep 720", "--timeout=3", code=124)
    assert not run["may_be_running"]
    assert site.vm.state(box["container"]) != "running"


def test_disk_mode_keeps_files_and_memory_mode_keeps_processes(site, cli, create):
    box = create()
    name, can = box["name"], site.group["enforces"]
    output(cli, box, "echo kept >/file; sleep 730 >/dev/null 2>&1 &")
    suspended = cli.json("box", "suspend", name, "--mode=memory")
    assert suspended["suspend_mode"] == ("memory" if can["checkpoint"] else "frozen")
    assert site.vm.state(box["container"]) != "running"
    assert sleepers(cli, box) == ["730"]
    assert cli.json("box", "show", name)["state"] == "running"
    suspended = cli.json("box", "suspend", name)
    assert (suspended["state"], suspended["suspend_mode"]) == ("suspended", "disk")
    assert suspended["delete_at"] is None
    assert site.vm.state(box["container"]) == "exited"
    assert cli.json("box", "resume", name)["delete_at"] is None
    assert site.vm.state(box["container"]) == "running"
    assert output(cli, box, "cat /file; ps -o args | grep -c '^sleep 730'; true") == "kept\n0\n"


def test_a_busy_sandbox_is_not_suspended_but_can_be_deleted(site, cli, create):
    box = create()
    process = cli.spawn("box", "exec", box["name"], "--", "echo started; sleep 740")
    assert process.stdout.readline() == b"started\n"
    assert cli.json("box", "suspend", box["name"], code=1)["reason"] == "busy"
    assert cli.json("box", "rm", box["name"])["state"] == "deleted"
    assert cli.finish(process).code != 0
    assert box["container"] not in site.vm.containers()
    assert cli.json("box", "show", box["name"], code=1)["reason"] == "not_found"
    assert len(cli.objects("runs", "list", "--vm", f"box:{box['name']}")) == 3


def test_commands_that_race_with_suspension_all_run(cli, create):
    box = create()
    processes = [cli.spawn("box", *words) for _ in range(3) for words in (
        ("suspend", box["name"], "--mode=memory"), ("exec", box["name"], "--", "echo x >>/count"))]
    results = [cli.finish(process) for process in processes]
    assert [str(result) for result in results[1::2] if result.code] == []
    assert output(cli, box, "wc -l </count") == "3\n"


def test_idle_sandboxes_are_suspended_and_then_deleted(site, cli, create):
    kept, brief = create("--idle=2", "--delete-after=never"), create("--idle=1", "--delete-after=1")
    assert output(cli, kept, "sleep 3; echo undisturbed") == "undisturbed\n"
    wait_until(lambda: cli.json("box", "show", kept["name"])["state"] == "suspended", "suspension")
    wait_until(lambda: cli.run("box", "show", brief["name"]).code == 1, "deletion")
    assert brief["container"] not in site.vm.containers()
    assert site.vm.state(kept["container"]) == "exited"
    reasons = [run["justification"] for run in
               cli.objects("runs", "list", "--vm", f"box:{brief['name']}")]
    assert reasons[:2] == ["It has been suspended for 1s.", "It has been idle for 1s."]
    assert output(cli, kept, "echo back") == "back\n"


def test_a_clone_has_the_snapshots_files_and_its_own_life(site, cli, box, create):
    output(cli, box, "echo then >/version")
    images = site.vm.images()
    assert cli.json("box", "snapshot", "common", "v1")["bytes"] > 0
    output(cli, box, "echo now >/version")
    assert cli.json("box", "snapshot", "common", "v1", code=2)["reason"] == "invalid"
    clone = create(origin=("--snapshot", "v1"))
    assert output(cli, clone, "cat /version; echo $0") == "then\nbash\n"
    assert clone["name"] in cli.json("snapshot", "rm", "lab", "v1", code=1)["message"]
    cli.ok("box", "rm", clone["name"])
    cli.ok("snapshot", "rm", "lab", "v1")
    assert site.vm.images() == images and cli.objects("snapshot", "list") == []


def test_volumes_are_shared_or_exclusive_and_outlive_sandboxes(site, cli, create):
    cli.ok("volume", "add", "lab", "both")
    cli.ok("volume", "add", "lab", "one", "--exclusive")
    first = create("--volume=both:/both", "--volume=one:/one")
    output(cli, first, "echo b >/both/f; echo o >/one/f")
    refusal = cli.json("box", "create", "x", "--group=lab", "--image=base", "--volume=one:/o",
                       code=1)
    assert refusal["reason"] == "busy" and first["name"] in refusal["message"]
    assert cli.json("volume", "rm", "lab", "both", code=1)["reason"] == "busy"
    cli.ok("box", "rm", first["name"])
    second = create("--volume=both:/both:ro", "--volume=one:/one")
    assert output(cli, second, "cat /both/f /one/f; touch /both/g || echo ro") == "b\no\nro\n"
    cli.ok("box", "rm", second["name"])
    for name in "both", "one":
        cli.ok("volume", "rm", "lab", name)
    assert site.vm.podman("volume", "ls", "--quiet") == ""


@pytest.mark.parametrize("words, reason, said", [
    ("common --image=base", "invalid", "already"),
    ("a;b --image=base", "invalid", "name"),
    ("new --image=bsae", "not_found", "Did you mean base?"),
    ("new --snapshot=base", "not_found", "snapshot list"),
    ("new --image=base --tier=4XL", "invalid", "3XL"),
    ("new --image=base --volume=/etc:/host", "not_found", "no volume /etc"),
    ("new --image=base --volume=data", "invalid", "VOLUME:/PATH"),
    ("new --image=base --idle=soon", "invalid", "--idle"),
])
def test_bad_input_creates_nothing(cli, box, words, reason, said):
    before = cli.objects("box", "list")
    refusal = cli.json("box", "create", "--group=lab", *words.split(), code=None)
    assert refusal["reason"] == reason and said in refusal["message"]
    assert [box["name"] for box in cli.objects("box", "list")] == [box["name"] for box in before]


def test_quotas_count_every_sandbox(site, cli, box):
    boxes = cli.objects("box", "list")
    for option, limit in (("--max-boxes", len(boxes)),
                          ("--max-cores", int(sum(box["cores"] for box in boxes)) + 1),
                          ("--max-memory", sum(box["memory_mib"] for box in boxes) // 1024 + 3)):
        cli.ok("group", "edit", "lab", option, limit)
        refusal = cli.json("box", "create", "big", "--group=lab", "--image=base", "--tier=L",
                           code=1)
        assert refusal["reason"] == "quota_exceeded" and option in refusal["message"]
        cli.ok("group", "edit", "lab", option, 0)
    cli.ok("group", "edit", "lab", "--max-images", 1)
    assert cli.json("image", "adopt", "lab", "more", BASE, code=1)["reason"] == "quota_exceeded"
    cli.ok("group", "edit", "lab", "--max-images", 0)
