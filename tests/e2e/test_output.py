"""Long output keeps both ends, and results are shown as the same only if they were the same."""

import csv
import io
import re

import pytest
from console_driver import enter, leave, open_console, step, to_prompt, unwrapped

NUMBERS = "".join(f"{number}\n" for number in range(1, 60001))


def stored(text, cut):
    return f"{text[:cut['offset']]}[... {cut['length']} bytes cut ...]\n{text[-cut['tail']:]}"


def test_long_output_keeps_its_end_and_states_the_cut_wherever_it_is_shown(lab, service, web1):
    latch = lab.latch()
    errors = "a warning\n" * 1000 + "FATAL: no space left\n"
    (web1.dir / "errors").write_text(errors)
    number = service.submit("web1", f"{latch.command}; seq 60000; cat {web1.dir}/errors >&2")
    follower = service.connect()
    call = follower.send("runs.follow", id=number, stream=True)
    follower.wait(call, lambda so_far: so_far.events("run"))
    latch.release()
    followed = follower.wait(call).output
    assert followed[0].endswith(b"\n59999\n60000\n") and followed[1].endswith(b"space left\n")

    run = service.wait_run(number)
    for name, text, cap in ("stdout", NUMBERS, 200000), ("stderr", errors, 8000):
        cut = run[f"{name}_cut"]
        assert run[name] == stored(text, cut) and 0.95 * cap < len(run[name]) <= cap
        assert sum(cut.values()) == run[f"{name}_bytes"] == len(text) and run[f"{name}_truncated"]
    assert run["stderr"] in service.ok("runs", "show", number).out
    assert service.ok("runs", "follow", number).out == run["stdout"]
    assert service.json("runs", "list", "--search", "no space left")["id"] == number
    exported = service.ok("runs", "export", "--format", "csv", "--kind", "command").out
    csv.field_size_limit(len(exported))
    assert next(csv.DictReader(io.StringIO(exported)))["stderr"] == run["stderr"]

    terminal = open_console(service, "succeeded  cat")
    terminal.press("4")
    step(terminal, "Enter", "Output")
    enter(terminal, "/FATAL: no", "FATAL: no space left")

    euros = service.exec("web1", "yes € | head -n 70000 | tr -d '\\n'")
    assert re.fullmatch(r"€+\n\[\.\.\. \d+ bytes cut \.\.\.\]\n€+", euros["stdout"])
    assert not euros["stdout_lossy"]
    service.ok("audit", "verify")


# What a and c print, what b prints, and where the difference is said to be.
LOOK_ALIKES = {
    "secret": (b"DB_PASSWORD=hunter2-aaaa\n", b"DB_PASSWORD=hunter2-bbbb\n", "a masked secret"),
    "longer": (b"DB_PASSWORD=hunter2-aaaa\n", b"DB_PASSWORD=hunter2-aaaaa\n", "a masked secret"),
    "middle": (NUMBERS.encode(), NUMBERS.replace("\n38000\n", "\n38001\n").encode(),
               "the part that was cut"),
    "invalid": (b"caf\xe9\n", b"caf\xe8\n", "bytes that are not UTF-8"),
    "newline": (b"ok\n", b"ok\r\n", "white space"),
}


@pytest.fixture
def fleet(lab, service, sshd):
    """The VMs a, b and c, and a function that gives a command which prints one of LOOK_ALIKES."""
    other = lab.sshd()
    for name, server in ("a", sshd), ("b", other), ("c", sshd):
        service.add_vm(name, server)
    files = lab.directory("files")
    for name, (usual, odd, _) in LOOK_ALIKES.items():
        (files / f"{name}.{sshd.port}").write_bytes(usual)
        (files / f"{name}.{other.port}").write_bytes(odd)
    return lambda name: f"cat {files}/{name}.${{SSH_CONNECTION##* }}"


def test_results_are_shown_as_the_same_only_if_they_were_the_same(service, fleet):
    for name, (_, _, where) in LOOK_ALIKES.items():
        for redirection in "", " >&2":
            result = service.ok("exec", "a,b,c", "--", fleet(name) + redirection)
            assert re.findall("^--- (.*):", result.out, re.M) == ["a,c (2)", "b"], name
            assert f"b: This looks like the output of a, but differs in {where}" in result.err

    terminal = open_console(service, "succeeded")
    to_prompt(terminal)
    screen = enter(terminal, "@a,b,c " + fleet("secret"), "3 of 3 done · 2 distinct results")
    assert "output of a, but differs in a masked secret" in unwrapped(screen)

    terminal = open_console(service, "succeeded  cat")
    step(terminal, "4", "Enter shows each")
    step(terminal, "Enter", re.compile(r"▸ .* c +root"))
    step(terminal, "Space", re.compile(r"▸ .* b +root"))
    step(terminal, "d", "They look alike, but differ in a masked secret")
    leave(terminal, "look alike")
    step(terminal, "j", re.compile(r"▸ .* a +root"))
    step(terminal, "d", "The two outputs are the same")


def test_no_later_run_can_be_compared_with_a_masked_secret(service, fleet):
    def record(command):
        runs = service.objects("exec", "a,c", "--", command)
        assert runs[0]["output_group"] == runs[1]["output_group"] == runs[0]["output_set"]
        return runs[0]

    real = record(fleet("secret"))
    guess = record("echo DB_PASSWORD=hunter2-aaaa")
    assert real["stdout"] == guess["stdout"] and real["output_group"] != guess["output_group"]

    service.exec("a", fleet("secret"))
    terminal = open_console(service, "succeeded")
    terminal.press("4")
    screen = step(terminal, "d", "They may differ in a masked secret")
    assert "are the same" not in screen
