"""`sandboxvm credential`: what is accepted, and what becomes of the secret."""

import json
import subprocess

import pytest

from credentials import new_secret, service_account_key
from support import program
from support.github import app_key

FORGES = """forges = (
  { name = "hub"; kind = "github"; url = "https://github.com"; repositories = []; },
  { name = "ops"; kind = "gitea"; url = "https://git.corp.test"; repositories = []; });
"""
SECRET = new_secret()
AWS = ["prod", "aws", "--key-id=AKID"]


@pytest.fixture
def service(lab):
    return lab.service(config=FORGES)


def add(cli, *words, secret=SECRET, code=0):
    return cli.json("credential", "add", *words, stdin=secret, code=code)


def errors(service):
    return [item["message"] for item in service.objects("doctor", code=None)
            if item.get("level") == "error"]


def test_a_mistake_is_named_and_saves_nothing(service):
    key = app_key().read_text()
    for words, secret, said in (
        (["no good", "aws"], SECRET, "can't be a credential"),
        (["a", "aws"], SECRET, "needs --key-id"),
        (["a", "aws", "--key-id=K", "--host=x.test"], SECRET, "takes no --host"),
        (["a", "aws", "--key-id=K; id"], SECRET, "letters, digits"),
        (["a", "databricks", "--host=https://x.test"], SECRET, "name alone"),
        ([*AWS, "--to=%"], SECRET, "group"),
        (AWS, " \n", "is empty"),
        (AWS, "short", "one word"),
        (AWS, f"{SECRET}\n{SECRET}", "one word"),
        (AWS, f"{SECRET}\0", "one word"),
        (AWS, "x" * 20000, "longer than"),
        ([*AWS, "--secret-file=/nonexistent"], "", "--secret-file names: No such file"),
        (["a", "forge-read", "--forge=hib"], SECRET, "hib"),
        (["a", "forge-write", "--forge=hub"], SECRET, "is an App"),
        (["a", "forge-write", "--forge=hub", "--app-id=1"], key[:-200], "private key"),
        (["a", "forge-write", "--forge=ops", "--app-id=1"], key, "is a token"),
        (["a", "gcloud"], json.dumps({"type": "external_account"}), "service account"),
    ):
        refused = service.run("credential", "add", *words, stdin=secret)
        assert refused.code in (1, 2) and said in refused.err, (words, refused)
        assert SECRET not in refused.err
    assert service.objects("credential", "list") == []


def test_the_write_token_is_never_one_that_enters_a_workspace(service):
    other = new_secret()
    add(service, "read", "forge-read", "--forge=ops")
    assert "secret of read" in add(service, "write", "forge-write", "--forge=ops",
                                   secret=f"\ufeff{SECRET}\r\n", code=2)["message"]
    add(service, "write", "forge-write", "--forge=ops", secret=other)
    for words in ["read", "forge-read", "--forge=ops", "--replace"], AWS:
        assert "secret of write" in add(service, *words, secret=other, code=2)["message"]
    assert "of kind forge-write" in add(service, "write", "forge-read", "--forge=ops", "--replace",
                                        code=2)["message"]


def test_grants_are_kept_audited_and_checked_by_doctor(service):
    assert add(service, *AWS, "--to=*")["granted"] == ["*"]
    assert "--replace" in add(service, *AWS, code=2)["message"]
    assert "everyone" in service.json("credential", "revoke", "prod", "bob", code=1)["message"]
    service.ok("credential", "grant", "prod", "%oncall")
    service.ok("credential", "revoke", "prod", "*")
    assert add(service, *AWS, "--replace", secret=new_secret())["granted"] == ["%oncall"]
    assert service.json("credential", "revoke", "prod", "%oncall")["granted"] == []
    assert "mean prod" in service.json("credential", "rm", "prd", code=1)["message"]
    assert [row["action"] for row in service.sql("SELECT action FROM audit WHERE target = 'prod'")
            ] == [f"credential.{verb}" for verb in ("add", "grant", "revoke", "add", "revoke")]
    assert errors(service) == []

    service.sql("""UPDATE credentials SET granted = '["*"]'""")
    assert errors(service) == ["The stored credential prod is not as the audit log left it."]
    service.ok("credential", "rm", "prod")
    assert errors(service) == []


def test_a_secret_is_sealed_survives_rotation_and_restore_and_is_erased(lab, service, web1):
    gcloud = service_account_key()
    terminal = service.terminal("credential", "add", *AWS)
    terminal.wait_for("Secret:")
    terminal.paste(SECRET)
    terminal.press("Enter")
    assert terminal.wait_exit() == 0 and SECRET.encode() not in terminal.raw_output()
    add(service, "app", "forge-write", "--forge=hub", "--app-id=7", "--secret-file", app_key())
    add(service, "gcp", "gcloud", secret=gcloud)
    lines = [SECRET, app_key().read_text().splitlines()[4],
             json.loads(gcloud)["private_key"].splitlines()[4]]
    (web1.dir / "lines").write_text("".join(f"{line}\n" for line in lines))

    def assert_unsealed():
        run = service.exec("web1", f"cat {web1.dir}/lines")
        assert service.json("runs", "show", run["id"])["stdout"] == "[masked]\n" * 3

    backup = lab.directory() / "backup.db"
    service.ok("backup", backup)
    retired = service.json("key", "rotate")["retired_key_file"]
    service.restart()
    assert_unsealed()
    shown = "".join(service.ok(group, "list", "--json").out for group in ("credential", "audit"))
    kept = b"".join(path.read_bytes() for path in (backup, *service.home.glob("sandboxvm.db*")))
    assert not any(line[:24] in shown or line[:24].encode() in kept for line in lines)

    sealed = [row["sealed"] for row in service.sql(
        "SELECT sealed FROM secrets WHERE field = 'credential'")]
    for name in "prod", "app", "gcp":
        service.ok("credential", "rm", name)
    service.stop()
    kept = b"".join(path.read_bytes() for path in service.home.glob("sandboxvm.db*"))
    assert len(sealed) == 3 and not any(value[:40] in kept for value in sealed)

    # With the store at hand, a restore would keep them removed.
    for path in service.home.glob("sandboxvm.db*"):
        path.unlink()
    subprocess.run([program("sandboxvmd"), "--restore", backup, "--key-file", retired], check=True,
                   env=service.environment(), capture_output=True)
    service.start()
    assert_unsealed()
