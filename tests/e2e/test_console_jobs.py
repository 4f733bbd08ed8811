"""A newcomer, an administrator, an approver and an auditor, each at work in the console."""

import base64
import csv
import json
import re

from console_driver import (approve, enter, leave, open_console, run, selected, step, to_prompt,
                            unwrapped)
from support import wait_until


def test_a_newcomer_is_guided_by_the_screen_alone(service, sshd):
    service.add_vm("web1", sshd, pin=False)
    victim = sshd.home / "old.log"
    victim.touch()
    command = f"rm {victim}"
    terminal = open_console(service, "Next: press t to Test web1")
    for title in ("1 VMs", "2 Approvals", "3 Run", "4 History"):
        assert title in terminal.screen()

    screen = step(terminal, "t", "Type yes")
    for part in (sshd.fingerprint, "ssh-ed25519", "+----[SHA256]-----+", "ssh-keygen -l"):
        assert part in screen
    assert sshd.auth_attempts() == 0
    enter(terminal, "y", "Type the whole word yes")
    enter(terminal, "yes", "Next: type uptime and Enter")
    terminal.type("l")
    terminal.wait_gone("Next: type uptime")
    step(terminal, "C-u", "Next: type uptime")
    assert "load average" in run(terminal, "uptime", 2)
    terminal.type(command)
    terminal.wait_for("destructive, needs approval")
    step(terminal, "Enter", "Reason:")
    enter(terminal, "it is in the way", "held for approval")
    terminal.wait_for("Ctrl-O opens it")
    assert victim.exists()
    terminal.press("C-o")
    approve(terminal)
    terminal.wait_for("succeeded in")
    assert not victim.exists()
    step(terminal, "Escape", "Recall")
    screen = step(terminal, "M-4", "Enter Open")
    assert re.search(r"succeeded +rm .*\n.*approved +rm .*\n.*succeeded +uptime", screen)
    terminal.press("q")
    assert terminal.wait_exit() == 0


def test_an_administrator_adds_tests_edits_and_deletes_a_vm(service, sshd):
    service.user.write("key", sshd.key.private)
    terminal = open_console(service, "Press a to add one")
    step(terminal, "a", "Add a VM")
    enter(terminal, "web 1", "can't be a VM name")
    terminal.type("\x15web1\rnonsense\r")
    terminal.wait_for("! Address")
    enter(terminal, f"\x15{sshd.address}\r\r~/absent", "No such file")
    terminal.type("\x15~/key\t\tweb, prod\r")
    terminal.wait_for("Next: press t to Test web1")
    assert sorted(service.json("vm", "show", "web1")["tags"]) == ["prod", "web"]

    step(terminal, "t", "Type yes")
    terminal.paste("SHA256:" + "A" * 43)
    step(terminal, "Enter", "NOT the key")
    terminal.paste(f"256 {sshd.fingerprint} root@web1 (ED25519)\n")
    step(terminal, "Enter", "host key is pinned")
    step(terminal, "M-1", "e Edit")
    assert sshd.fingerprint in step(terminal, "i", "Found by Test")

    step(terminal, "e", "Edit web1")
    terminal.press(*["Tab"] * 5, "Space")
    terminal.wait_for("Off for")
    assert "AI agents too" in unwrapped(step(terminal, "Enter", "Turn strict mode off?"))
    leave(terminal, "[y/N]", "Enter")
    assert service.json("vm", "show", "web1")["strict"]
    step(terminal, "Enter", "[y/N]")
    step(terminal, "y", "STRICT OFF")
    assert service.exec("web1", f"touch {sshd.dir}/made")["status"] == "succeeded"

    step(terminal, "Escape", "1 VMs")
    step(terminal, "x", "Disable this VM?")
    step(terminal, "y", re.compile("web1 +disabled"))
    step(terminal, "x", "Enable this VM?")
    step(terminal, "y", re.compile("web1 +ok"))
    step(terminal, "D", "Delete this VM?")
    step(terminal, "y", "No VMs yet")


def test_a_pasted_key_is_never_shown_and_a_restricted_console_reads_no_file(service, sshd):
    terminal = open_console(service, "No VMs yet", env={"SANDBOXVM_RESTRICTED": "1"})
    step(terminal, "a", "[pasted key]")
    terminal.type(f"web1\t{sshd.address}\tk\t/etc/hostname\r")
    terminal.wait_for("This console reads no files")
    terminal.type("p\t")
    terminal.paste(sshd.key.private)
    terminal.wait_for("••••")
    step(terminal, "Enter", "untested")
    assert service.json("vm", "test", "web1", "--fingerprint", sshd.fingerprint)["state"] == "ok"
    assert sshd.key.private.splitlines()[2][:20].encode() not in terminal.raw_output()

    terminal.wait_for("(Test)")
    terminal.press("C-z", "4", "e", "Enter")
    screen = terminal.wait_for("Record")
    assert "c Copy" in screen and "s Save" not in screen
    terminal.type("s:save")
    terminal.wait_for("No action here matches")


def test_a_generated_key_is_shown_for_the_vm_and_a_long_name_is_shown_whole(service, sshd):
    name = "payments-db-replica-02"
    terminal = open_console(service, "No VMs yet")
    enter(terminal, f"a{name}\r{sshd.address}\rn", "authorized_keys")
    step(terminal, "s", "Save this")
    enter(terminal, "\x15key.pub", "Saved ")
    public_key = service.json("vm", "show", name)["public_key"]
    assert (service.user.home / "key.pub").read_text() == public_key + "\n"
    step(terminal, "Escape", f"{name}  untested  strict")


def test_a_changed_host_key_is_a_stop_screen(service, web1):
    pinned = web1.fingerprint
    terminal = open_console(service)
    web1.replace_host_key()
    screen = step(terminal, "t", "THE HOST KEY OF web1 HAS CHANGED")
    assert "STOP" in screen and pinned in screen and web1.fingerprint in screen
    enter(terminal, "yes", "key mismatch")
    assert service.json("vm", "show", "web1")["fingerprint"] == pinned


def test_the_prompt_edits_recalls_and_completes(service, web1):
    service.exec("web1", "echo from-before")
    terminal = open_console(service, "from-before")
    to_prompt(terminal)
    terminal.type("two one\x17\x01\x19 \x01echo \x05")
    assert "read-only" in terminal.wait_for(re.compile(r"\$ echo one two .*\n.*read-only"))
    run(terminal, "", 3)
    terminal.type("draft\x1b[A\x1b[A")
    terminal.wait_for("$ echo from-before ")
    terminal.type("\x1b[B\x1b[B")
    terminal.wait_for("$ draft ")
    terminal.type("\x03\x12from")
    terminal.wait_for("recall 'from': echo from-before")
    step(terminal, "Enter", "web1 $ echo from-before")
    terminal.type("\x15@w\tupti\tfrom-b\t")
    terminal.wait_for("$ @web1 uptime from-before ")
    assert [run["kind"] for run in service.objects("runs", "list") if run["kind"] != "list"] \
        == ["command", "command", "probe"]


def test_several_commands_run_at_once_and_the_latest_can_be_stopped(service, web1, lab):
    first, second = lab.latch(), lab.latch()
    terminal = open_console(service, size=(100, 40))
    to_prompt(terminal)
    terminal.type(f"{first.command}\r{second.command}\r")
    second.say("second speaks\n")
    first.say("first speaks\n")
    terminal.wait_for(re.compile("2 in flight.*first speaks.*second speaks", re.S))
    step(terminal, "C-c", "1 in flight")
    second.wait_abandoned()

    first.say("".join(f"line {number}\n" for number in range(100)))
    terminal.wait_for("line 99")
    leave(terminal, "line 99", "PgUp")
    first.say("late\nlater\n")
    assert "later" not in terminal.wait_for("paused, 2 new lines")
    leave(terminal, "Recall")
    step(terminal, "G", "later")


def test_output_can_be_searched_unwrapped_saved_and_copied(service, web1):
    terminal = open_console(service)
    to_prompt(terminal)
    run(terminal, "seq -f 'row %g' 300; seq -s '' 50", 2)
    leave(terminal, "Recall")
    terminal.type("/row 12\r")
    terminal.wait_for("row 12 ")
    step(terminal, "n", "row 120")
    step(terminal, "G", "484950")
    leave(terminal, "484950", "w")
    step(terminal, "l", "484950")

    step(terminal, "s", "Save this")
    enter(terminal, "\x15~/saved", "Saved ")
    saved = service.user.home / "saved"
    assert "row 1\nrow 2\n" in saved.read_text() and saved.stat().st_mode & 0o777 == 0o600
    step(terminal, "s", "Save this")
    enter(terminal, "\x15~/saved", "File exists")
    leave(terminal, "Save this")
    step(terminal, "c", "clipboard")
    copied = wait_until(lambda: re.search(rb"\x1b\]52;c;(.*?)\x07", terminal.raw_output()))
    assert base64.b64decode(copied[1]) == saved.read_bytes()


def test_a_flood_of_output_leaves_its_end_in_view(service, web1):
    terminal = open_console(service)
    to_prompt(terminal)
    assert " 1000000 " in enter(terminal, "head -c 300000 /dev/zero; seq 1000000", "succeeded in")
    leave(terminal, "Recall")
    step(terminal, "g", "earlier output is not kept here")


def test_fleet_results_are_grouped(service, web1, lab):
    service.add_vm("web2", web1)
    service.add_vm("web3", lab.sshd())
    terminal = open_console(service, "web3", size=(100, 40))
    terminal.press("Space", "Space", "Space", "Enter")
    terminal.wait_for("web1,web2,web3 $")
    screen = enter(terminal, 'echo "port ${SSH_CLIENT##* }"', "3 of 3 done · 2 distinct results")
    assert re.search(rf"web1, web2 \(2 VMs\) · succeeded.*\n.*port {web1.port} .*\n.*web3", screen)


def test_a_command_stays_addressed_to_a_vm_that_is_deleted(service, web1):
    service.add_vm("web2", web1)
    terminal = open_console(service, "web2")
    to_prompt(terminal)
    terminal.type("uptime")
    terminal.wait_for("web1 $ uptime")
    service.ok("vm", "rm", "web1")
    terminal.wait_for(re.compile(r"\$ @web1 uptime.*\n.*refused"))


def test_an_approver_notices_reads_and_decides(shared, sshd):
    shared.add_vm("web1", sshd)
    alice, bob = shared.member("alice", "operator"), shared.member("bob", "approver")
    alice.exec("web1", "df -h /")
    asking, deciding = open_console(alice), open_console(bob)
    step(deciding, "A", "Audit log")
    to_prompt(asking)
    asking.type(f"touch {sshd.dir}/made; echo it is done\x18the disk is full\r")
    asking.wait_for("held for approval")
    deciding.wait_for("1 waiting")
    wait_until(lambda: b"\a" in deciding.raw_output(), "the bell")

    screen = step(deciding, "C-o", "df -h /")
    for part in ("alice", '"the disk is full"', "59 min left", "web1 (", "`touch`", "$ touch "):
        assert part in screen
    assert re.search(r"\x1b\[31m(\x1b\[49m)?touch", deciding.screen(colours=True))
    asking.press("M-2", "Enter")
    assert "a Approve" not in asking.wait_for("W Withdraw")
    step(deciding, "a", "[y/N]")
    step(deciding, "Tab", "Your note")
    enter(deciding, "go ahead", "Note: go ahead")
    step(deciding, "y", re.compile("^it is done", re.M))
    asking.press("3")
    asking.wait_for("approved by bob")

    request = alice.hold("web1", f"rm {sshd.dir}/made")
    deciding.wait_for("Another request is waiting")
    step(deciding, "C-o", "seen all of it")
    step(deciding, "d", "Deny, with")
    enter(deciding, "not tonight", "denied")
    assert alice.request(request)["decisions"][0]["note"] == "not tonight"
    assert (sshd.dir / "made").exists()


def test_approving_is_impossible_until_all_of_it_was_on_screen(service, web1):
    command = f"cat; echo {'word ' * 900}\u200b; touch {web1.dir}/last"
    request = service.hold("web1", command, "--stdin", stdin="first\n" + "more\n" * 30 + "final")
    terminal = open_console(service, "waiting for you")
    step(terminal, "C-o", "There is more of the command")
    step(terminal, "G", "final")
    screens = step(terminal, "a", "Not yet")
    assert "[y/N]" not in screens
    while "seen all of it" not in screens:
        before = terminal.screen()
        terminal.press("Space")
        screens += terminal.wait_for(lambda now: now != before and "Not yet" not in now)
    assert r"\u200b" in screens and "Its input" in screens and r"first\n" in screens
    assert service.request(request)["state"] == "pending"
    approve(terminal)
    wait_until((web1.dir / "last").exists)


def test_break_glass_stays_flagged_until_someone_else_reviews_it(shared, sshd):
    shared.add_vm("web1", sshd)
    alice, bob = shared.member("alice", "admin"), shared.member("bob", "approver")
    breaking, reviewing = open_console(alice), open_console(bob)
    to_prompt(breaking)
    breaking.type(f"touch {sshd.dir}/made\x18\x1b[Zy\r")
    breaking.wait_for("needs a reason")
    enter(breaking, "nobody is awake", "break-glass")
    reviewing.wait_for("waiting for you")
    assert "nobody is awake" in step(reviewing, "Enter", "a Mark reviewed")
    step(reviewing, "a", "[y/N]")
    step(reviewing, "y", "without approval, reviewed")
    breaking.wait_for("Nothing is waiting")


def test_an_auditor_filters_reads_compares_and_exports(shared, sshd):
    shared.add_vm("web1", sshd)
    alice, carol = shared.member("alice", "operator"), shared.member("carol", "auditor")
    for text in ("same\nbefore\n", "same\nafter\n"):
        (sshd.dir / "state").write_text(text)
        alice.exec("web1", f"cat {sshd.dir}/state")
    alice.exec("web1", "ls /nonexistent")
    terminal = open_console(carol, "nonexistent")
    terminal.wait_for(re.compile("runs .* 4 .*\n.*failed .* 1 "))

    terminal.type("/stauts:failed")
    terminal.wait_for('Try "status:"')
    assert "cat " not in enter(terminal, "\x15user:alice status:failed since:2h", "1 found")
    alice.exec("web1", "false")
    terminal.wait_for("2 found")
    step(terminal, "e", "Export every")
    enter(terminal, "\x15failed.txt", "End the name in .csv or .jsonl")
    enter(terminal, "\x15failed.csv", "Exported 2 records")
    with (carol.user.home / "failed.csv").open(encoding="utf-8-sig") as file:
        assert {row["command"] for row in csv.DictReader(file)} == {"false", "ls /nonexistent"}

    enter(terminal, "/\x15after", "1 found")
    screen = step(terminal, "Enter", "Record")
    assert re.search("^same\nafter$", screen, re.M) and "Re-run" not in screen
    step(terminal, "d", re.compile("^  same\n- before\n\\+ after$", re.M))

    step(terminal, "A", "role.grant")
    enter(terminal, "/action:vm.upsert", "1 found")
    step(terminal, "v", "is intact")
    step(terminal, "e", "Export every")
    enter(terminal, "\x15audit.jsonl", "Exported 1 record ")
    assert json.loads((carol.user.home / "audit.jsonl").read_text())["target"] == "web1"
    step(terminal, "Enter", "After")


def test_history_of_any_length_scrolls_and_a_run_goes_back_to_the_prompt(service, web1):
    connection = service.connect()
    for number in range(450):
        connection.ok("exec", targets="web1", command=f"sudo echo {number}")
    terminal = open_console(service, "sudo echo 449")
    terminal.press("4", "z", "j")
    terminal.wait_for("paused")
    service.exec("web1", "echo fresh")
    assert selected(terminal.wait_for("paused, 1 new")) == ["450"]
    # Keys that arrive together are all handled before the service can send a page.
    for keys, wanted in [("j" * 99, 351), ("j" * 320 + "kk", 33), ("k" * 400, 433), ("Gkkk", 4),
                         ("gG", 1), ("k" * 350, 351), ("Ggkjj", 450), ("j" * 500, 1),
                         ("k" * 500, 452), ("Gjk", 2)]:
        terminal.type(keys)
        terminal.wait_for(f"▸ {wanted} ")
    step(terminal, "g", "▸ 452 ")
    page = 452 - int(selected(step(terminal, "NPage", re.compile("▸ 4[0-4]")))[0])
    terminal.type("\x1b[6~" * 14)
    terminal.wait_for(f"▸ {452 - 15 * page} ")
    step(terminal, "g", "▸ 452 ")
    step(terminal, "G", "▸ 1 ")
    step(terminal, "k", "▸ 2 ")
    step(terminal, "r", "web1 $ sudo echo 0")


def test_each_role_sees_only_what_it_can_use(shared, sshd):
    shared.add_vm("web1", sshd)
    expected = {"operator": {"vm-add", "pane-run"}, "approver": {"audit", "tools-off"},
                "auditor": {"audit"},
                "admin": {"vm-add", "pane-run", "audit", "tools-off", "vm-edit"}}
    for role, actions in expected.items():
        terminal = open_console(shared.member(f"an-{role}", role), size=(100, 500))
        assert ("3 Run" in terminal.screen()) == ("pane-run" in actions)
        named = set(re.findall(r" :([a-z-]+)", step(terminal, "?", "Editing a line")))
        assert named & expected["admin"] == actions, role

    terminal = open_console(shared.member("dave"), "dave has no role")
    shared.ok("role", "grant", "dave", "auditor")
    terminal.wait_for("web1")
    step(terminal, "A", "Audit log")
    shared.ok("role", "revoke", "dave", "auditor")
    assert "web1" not in terminal.wait_for("dave has no role")


def test_a_chat_is_read_in_order_and_stopped(service, web1):
    agent = service.connect()
    agent.ok("chat.open", chat="triage", on_behalf_of="erin")
    agent.ok("exec", targets="web1", command="echo looked")
    held = agent.call("exec", targets="web1", command=f"rm -f {web1.dir}/x", why="to free space")
    terminal = open_console(service, size=(100, 30))
    step(terminal, "C", re.compile("erin .* 2 +triage"))
    step(terminal, "Enter", re.compile(r"\$ echo looked\nlooked\n.*\$ rm .*to free space", re.S))
    step(terminal, "x", "Stop this chat?")
    step(terminal, "y", "x Resume chat")
    terminal.wait_for(re.compile(r"held · request a-\w+: withdrawn"))
    assert service.request(held.results[0]["approval"])["state"] == "withdrawn"


def test_settings_roles_and_the_kill_switch(service, web1):
    terminal = open_console(service, size=(100, 30))
    enter(terminal, ":settings", "sandbox_max_sessions")
    terminal.type("/max_sess\r\r7\r")
    terminal.wait_for("sessions 0/7")
    terminal.wait_for("u Unset")
    step(terminal, "u", "[y/N]")
    step(terminal, "y", "sessions 0/4")
    step(terminal, "K", "Switch all tools off?")
    step(terminal, "y", "TOOLS OFF")
    assert service.exec("web1", "true")["reason"] == "tools_disabled"

    enter(terminal, ":roles", "a Grant")
    enter(terminal, "adaemon\t ", re.compile("daemon +approver"))
    terminal.type("/daemon\rD")
    terminal.wait_for("Revoke this role?")
    step(terminal, "y", "Nothing matches")


def test_a_restart_is_announced_and_loses_nothing(service, web1):
    terminal = open_console(service)
    to_prompt(terminal)
    enter(terminal, f"touch {web1.dir}/made", "Reason:")
    enter(terminal, "a test", "held for approval")
    terminal.type("echo half")
    terminal.wait_for("$ echo half")
    service.stop()
    assert "DISCONNECTED" in terminal.wait_for("The service stopped")
    service.start()
    terminal.wait_for(lambda screen: "Reconnected" in screen and "held for approval" in screen)
    service.approve(service.json("approvals", "list")["id"])
    terminal.wait_for("approved by")
    enter(terminal, " and half", "┃ half and half ")
