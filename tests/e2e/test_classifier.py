"""Verdicts as a user meets them: held or run on a real VM, with the site's own rules."""

RULES = """rules = (
  { action = "read-only"; pattern = "acmectl status"; },
  { action = "hold"; pattern = "uname -a"; note = "Ask first."; },
  { action = "forbid"; pattern = "rm -r *"; }
);
"""


def test_a_hidden_write_is_held_and_named(service, web1):
    victim = web1.dir / "f"
    victim.write_text("kept")
    for line in (f"ls; rm {victim}", f"ls && rm {victim}", f"ls\nrm {victim}",
                 f"echo $(rm {victim})", f"timeout 5 rm {victim}", f"env rm {victim}",
                 f"echo {victim} | xargs rm", f"sh -c 'rm {victim}'",
                 f"find {victim} -exec rm {{}} +"):
        run = service.exec("web1", line)
        assert run["reason"] == "needs_approval", line
        assert "`rm`" in run["message"], line
    assert service.exec("web1", f"ls > {victim}")["reason"] == "needs_approval"
    assert victim.read_text() == "kept"


def test_reading_lines_run_even_in_a_read_only_context(service, web1):
    (web1.dir / "log").write_text("reboot\n")
    for line in (f"grep reboot {web1.dir}/log", "echo 'rm -rf x'", "ls 2>/dev/null | head",
                 "timeout 5 uname", "for i in 1 2; do echo $((i * 2)); done"):
        run = service.exec("web1", line, "--read-only")
        assert (run["verdict"], run["status"]) == ("read-only", "succeeded"), line


def test_site_rules_apply_with_strict_off(lab, sshd):
    service = lab.service(config=RULES)
    service.add_vm("web1", sshd, "--strict", "off")
    kept = sshd.dir / "kept"
    kept.mkdir()
    assert service.exec("web1", f"nice /bin/'rm' -fr {kept}")["reason"] == "forbidden"
    assert kept.exists()
    held = service.exec("web1", "sh -c 'uname -sa'")
    assert held["reason"] == "needs_approval" and "Ask first." in held["message"]
    verdicts = [service.json("classify", "--vm", "web1", "--", line, code=None)["verdict"]
                for line in ("acmectl status", "acmectl status; touch f", "acmectl other")]
    assert verdicts == ["read-only", "destructive", "unrecognized"]
