"""One command with a credential, in real Podman. A small script stands for each CLI."""

import base64
import json
import signal
import urllib.parse

import pytest

from credentials import command_lines, leftovers, new_secret, service_account_key, traces
from support import contents, wait_until
from support.processes import send_signal
from workspaces import Chat, set_up_workspaces

# It tells all that it was given, backwards so that no mask hides that. A last argument "hold-X"
# makes it leave a daemon and wait for /tmp/X; "leak" makes it print the secret as a CLI might.
STAND_IN = r"""#!/bin/sh
for last; do :; done
printf '%s\n' "${0##*/} $*" >>"$HOME/calls"
case $1 in auth | login | account) exit ;; esac
case $last in
hold-*)
    setsid sleep 999 </dev/null >/dev/null 2>&1 &
    printf %s "$AWS_SECRET_ACCESS_KEY" >"$HOME/cache"
    : >"/tmp/${last#hold-}.started"
    until [ -e "/tmp/${last#hold-}" ]; do sleep 0.05; done ;;
leak)
    for before in '' a ab; do printf %s "$before$AWS_SECRET_ACCESS_KEY" | base64; done
    cat /etc/encoded
    echo "it is $AWS_SECRET_ACCESS_KEY." | tee /dev/stderr
    exit 3 ;;
esac
{
    env
    echo "uid=$(id -u)"
    grep CapEff /proc/self/status | tr ':\t' '= '
    for file in "$HOME"/*; do
        [ ! -f "$file" ] || echo "file ${file##*/}=$(base64 -w0 "$file")"
    done
} | rev
"""
CLIS = ["aws", "gcloud", "az", "scw", "databricks", "gh"]
SECRET = new_secret()
AWS = "aws ec2 describe-instances --query "
FORGES = """forges = (
  { name = "hub"; kind = "github"; url = "https://github.com"; repositories = []; },
  { name = "corp"; kind = "github"; url = "https://git.corp.test"; repositories = []; });
"""


@pytest.fixture
def service(lab):
    return lab.service(config=FORGES)


@pytest.fixture
def vm(lab, service):
    vm = set_up_workspaces(lab, service, files={
        **{f"/usr/bin/{name}": STAND_IN for name in CLIS},
        "/etc/encoded": "".join(f"%{byte:02X}" if not chr(byte).isalnum() and byte != 126
                                else chr(byte) for byte in SECRET.encode()) + "\n"})
    service.ok("settings", "set", "workspace_programs", "setsid,ps")
    return vm


@pytest.fixture
def chat(service, vm):
    add(service, "prod", "aws", "--key-id=AKID", "--region=eu-west-1")
    return Chat.launch(service, "--chat", "c1")


def add(cli, *words, secret=SECRET):
    cli.ok("credential", "add", *words, stdin=secret + "\n")


def given(run):
    assert run["exit_code"] == 0, run
    told = dict(line[::-1].split("=", 1) for line in run["stdout"].splitlines())
    return {key: base64.b64decode(value).decode() if key.startswith("file ") else value.strip()
            for key, value in told.items()}


def hold(chat, name, **arguments):
    """Starts a command, and returns its call once it has the secret."""
    call = chat.start("workspace_exec", command=f"{AWS}hold-{name}", **arguments)
    wait_until(lambda: f"{name}.started" in chat.sh("ls /tmp"))
    return call


def running(service):
    (run,) = service.sql("SELECT id FROM runs WHERE status = 'running'")
    return run["id"]


def test_each_cli_gets_its_own_credential_and_nothing_stays(service, vm, chat):
    key, token = service_account_key(), new_secret()
    add(service, "gcp", "gcloud", secret=key)
    add(service, "azure", "az", "--client-id=app", "--tenant=corp.test", "--subscription=sub")
    add(service, "paris", "scw", "--key-id=SCWK", "--organization=org", "--project=web")
    add(service, "lake", "databricks", "--host=dbc.example.test")
    add(service, "corp", "forge-read", "--forge=corp", secret=token)
    chat.sh("git init -q api && git -C api remote add origin https://git.corp.test/acme/api.git")

    def ask(command, credential):
        run = chat.run(command)
        assert run["credential"] == credential
        assert service.json("runs", "show", run["id"])["credential"] == credential
        return given(run)

    aws = ask(AWS + "'a $(b) \"c\"; d'", "prod")
    assert aws["file calls"] == 'aws ec2 describe-instances --query a $(b) "c"; d\n'
    assert (aws["AWS_ACCESS_KEY_ID"], aws["AWS_SECRET_ACCESS_KEY"], aws["AWS_DEFAULT_REGION"]) == (
        "AKID", SECRET, "eu-west-1")
    assert int(aws["uid"]) >= 20000 and aws["CapEff"] == "0" * 16
    assert aws["PWD"].startswith(aws["HOME"]) and aws["HOME"].startswith("/dev/sandboxvm-")
    assert not {"container", "HOSTNAME"} & set(aws), "the image's environment"

    gcloud = ask("gcloud compute instances list", "gcp")
    assert gcloud["file key.json"] == key and gcloud["CLOUDSDK_CORE_PROJECT"] == "from-key"
    assert gcloud["file calls"].startswith(
        f"gcloud auth activate-service-account --key-file {gcloud['HOME']}/key.json")
    az = ask("az vm list", "azure")
    login, choice, _ = az["file calls"].splitlines()
    assert f"--password=@{az['HOME']}/secret --username app --tenant corp.test" in login
    assert (az["file secret"], choice) == (SECRET, "az account set --subscription sub")
    scw = ask("scw instance server list", "paris")
    assert [scw[f"SCW_{name}"] for name in (
        "ACCESS_KEY", "SECRET_KEY", "DEFAULT_ORGANIZATION_ID", "DEFAULT_PROJECT_ID")] == [
        "SCWK", SECRET, "org", "web"]
    lake = ask("databricks clusters list", "lake")
    assert (lake["DATABRICKS_HOST"], lake["DATABRICKS_TOKEN"]) == (
        "https://dbc.example.test", SECRET)
    add(service, "lake", "databricks", "--host=dbc.example.test", "--client-id=sp", "--replace")
    lake = ask("databricks clusters list", "lake")
    assert lake["DATABRICKS_CLIENT_SECRET"] == SECRET and "DATABRICKS_TOKEN" not in lake

    gh = ask("gh pr list", "corp")
    assert json.loads(gh["file hosts.yml"]) == {"git.corp.test": {"oauth_token": token}}
    assert gh["GH_REPO"] == "git.corp.test/acme/api" and SECRET not in gh.values()
    add(service, "hub", "forge-read", "--forge=hub")
    gh = ask("gh pr list", "hub")
    assert (gh["GH_HOST"], gh["GH_TOKEN"]) == ("github.com", SECRET) and "GH_REPO" not in gh

    key_line = json.loads(key)["private_key"].splitlines()[3]
    assert leftovers(vm) == [] and list(traces(service, vm, SECRET, token, key_line)) == []
    chat.write_file("found", token[:-1] + "-")
    assert list(traces(service, vm, token[:-1] + "-")), "the search finds what is there"
    service.ok("audit", "verify")


def test_any_other_line_runs_without_it_and_output_is_masked(service, vm, chat):
    for line in f"{AWS}x | cat", f"true; {AWS}x", f"A=b {AWS}x":
        run = chat.run(line)
        assert given(run)["uid"] == "1000" and "AWS_SECRET_ACCESS_KEY" not in given(run)
        assert run["credential"] is None and "alone on its line" in run["message"]
    assert "add one of kind scw" in chat.run("scw instance server list")["message"]
    for line in "aws ec2 terminate-instances", "aws configure export-credentials", "wget x":
        run = chat.run(line)
        assert (run["status"], run["reason"], run["credential"]) == ("blocked", "forbidden", None)

    leaked = chat.run(AWS + "leak")
    assert leaked["exit_code"] == 3 and leaked["stderr"] == "it is [masked].\n"
    raw = service.connect()
    raw.ok("chat.open", chat="c1")
    live = raw.call("workspace.exec", command=AWS + "leak", stream=True).output[0].decode()
    for shown in live, leaked["stdout"], service.json("runs", "show", leaked["id"])["stdout"]:
        assert shown.count("[masked]") == 5
        assert max(len(line.replace("[masked]", "")) for line in shown.splitlines()) <= 8
    assert list(traces(service, vm, SECRET, urllib.parse.quote(SECRET))) == []


def test_meanwhile_nothing_else_reads_it_and_two_run_at_once(service, vm, chat):
    chat.write_file("look", "#!/bin/sh\ncat /proc/[0-9]*/environ /proc/[0-9]*/cmdline "
                            "/dev/sandboxvm-*/home/cache 2>/dev/null | tr '\\0' '\\n' | rev\n")
    calls = [hold(chat, name) for name in ("one", "two")]
    seen = chat.sh("chmod +x look; ./look")
    assert "hold-one"[::-1] in seen and SECRET[::-1] not in seen
    assert SECRET.encode() not in command_lines(vm)
    in_use = list(traces(service, vm, SECRET))
    assert in_use and all(place.startswith("/proc/") for place in in_use), "only in memory"

    chat.sh("touch /tmp/one")
    first = given(chat.finish(calls[0]))
    assert any("hold-two" in line for line in leftovers(vm))
    chat.sh("touch /tmp/two")
    assert given(chat.finish(calls[1]))["uid"] != first["uid"]
    assert leftovers(vm) == [] and list(traces(service, vm, SECRET)) == []


def test_it_is_gone_however_the_command_ends(service, vm, chat):
    def assert_gone():
        assert leftovers(vm) == [] and list(traces(service, vm, SECRET)) == []

    chat.sh("true")
    assert chat.run(f"{AWS}hold-late", timeout_seconds=2)["status"] == "timeout"
    assert_gone()
    for name, stop in {
        "cancel": lambda: service.ok("runs", "cancel", running(service)),
        "replace": lambda: add(service, "prod", "aws", "--key-id=NEW", "--replace"),
        "revoke": lambda: service.ok("credential", "revoke", "prod", service.user.name),
    }.items():
        call = hold(chat, name)
        stop()
        run = chat.finish(call, True)
        assert (run["reason"], run["may_be_running"]) == ("cancelled", False)
        assert_gone()

    service.ok("credential", "grant", "prod", "*")
    call = hold(chat, "cut")
    for pid in vm.sshd.processes():
        if b"@notty" in contents(f"/proc/{pid}/cmdline"):
            send_signal(pid, signal.SIGKILL)
    assert chat.finish(call, True)["reason"] == "connection_lost"
    wait_until(lambda: not leftovers(vm))
    assert_gone()

    hold(chat, "crash")
    service.kill()
    wait_until(lambda: not leftovers(vm))
    assert_gone()


def test_it_is_gone_even_if_nothing_is_left_on_the_vm_to_see_to_it(service, vm, chat):
    hold(chat, "orphan", timeout_seconds=600)
    (container,) = vm.containers()
    for pid in vm.sshd.processes():
        if b"sv_last" in contents(f"/proc/{pid}/cmdline"):
            send_signal(pid, signal.SIGSTOP)
    assert leftovers(vm)
    # The guard's sleep stands for the time limit.
    (sleep,) = [line.split()[0] for line in vm.podman(
        "exec", container, "ps", "-o", "pid,args").splitlines() if line.endswith("sleep 610")]
    vm.podman("exec", container, "kill", sleep)
    wait_until(lambda: not leftovers(vm))
    assert list(traces(service, vm, SECRET)) == []


def test_the_closest_grant_decides(lab, shared):
    admin = shared.member("admin", "admin")
    set_up_workspaces(lab, admin, files={"/usr/bin/aws": STAND_IN})
    bot = shared.member("bot", "agent", groups=["oncall"])
    shared.member("alice", "auditor")
    chat = Chat.launch(bot, "--chat", "c1", "--for", "alice")
    add(admin, "admins-own", "aws", "--key-id=own")
    assert admin.json("credential", "list")["granted"] == ["admin"]
    assert chat.run(AWS + "x")["credential"] is None
    for name, subject, chosen in (("a", "alice", None), ("b", "*", "b"), ("c", "%oncall", "c"),
                                  ("d", "bot", "d"), ("e", "bot", "d")):
        add(admin, name, "aws", f"--key-id={name}", f"--to={subject}")
        run = chat.run(AWS + "x")
        assert run["credential"] == given(run).get("AWS_ACCESS_KEY_ID") == chosen
        assert bool(chosen) != ("grant one to bot" in (run["message"] or ""))
    assert [item["message"] for item in admin.objects("doctor", code=None)
            if item.get("check") == "credentials"] == ["Everyone's agent can use the credential b."]
