"""Cloud scopes, against a TLS stand-in on loopback. Every service here is pointed at it."""

import csv
import datetime
import io
import json
import threading
import time

import pytest

from endpoints import CLIENT, GROUP, SECRET, SUBSCRIPTION, TENANT, Authority, Azure, Web
from mcp_client import Agent
from support import alive, wait_until

USERS = "/v1.0/users"
NETWORK = f"{GROUP}/providers/Microsoft.Network"
BINDING = ["--tenant", TENANT, "--subscription", SUBSCRIPTION, "--resource-group", "web"]


@pytest.fixture
def azure(lab):
    azure = Azure(lab)
    azure.lists[USERS] = [{"id": str(number), "displayName": f"User {number}", "mobilePhone": "555",
                           "accountEnabled": True} for number in range(5)]
    return azure


def start(lab, config, **options):
    service = lab.service(config=config, **options)
    service.ok("scope", "add", "prod", *BINDING, "--client-id", CLIENT, "--secret-stdin",
               stdin=SECRET + "\n")
    return service


@pytest.fixture
def service(lab, azure):
    return start(lab, azure.config)


def run(cli, *words, code=0, scope="prod"):
    return cli.json("catalog", "run", "--scope", scope, *(words or ["entra.users"]), code=code)


def values(report):
    return [list(row.values()) for row in report["rows"]]


def test_graph_is_asked_for_only_what_is_needed(service, azure):
    words = ["entra.users", "name_prefix=O'Neil&$top=9') or ('", "enabled=true", "limit=7"]
    preview = run(service, *words, "--preview")["preview"]
    assert preview.startswith(f"GET {azure.url}{USERS}?$select=") and not azure.requests
    report = run(service, *words)
    assert [request["query"] for request in azure.gets] == [{
        "$select": "id,displayName,userPrincipalName,accountEnabled,userType", "$top": "7",
        "$filter": "startswith(displayName,'O''Neil&$top=9'') or (''') and accountEnabled eq true"}]
    assert values(report)[0] == ["User 0", None, True, None, "0"] and not report["partial"]
    recorded = service.json("runs", "show", report["run"])
    assert [recorded[name] for name in ("vm", "status", "exit_code")] == ["prod", "succeeded", None]


def test_groups_applications_and_expiry(service, azure):
    def credential(name, days):
        end = datetime.datetime.now(datetime.timezone.utc) + datetime.timedelta(days, hours=1)
        return {"displayName": name, "keyId": "k", "hint": "abc",
                "endDateTime": end.strftime("%Y-%m-%dT%H:%M:%S.1234567Z")}

    azure.lists["/v1.0/groups"] = [{"id": "g", "displayName": "ops", "securityEnabled": True,
                                    "mailEnabled": "mistyped", "groupTypes": ["Unified"]}]
    azure.lists["/v1.0/applications"] = [{
        "appId": CLIENT, "displayName": "billing", "createdDateTime": "2026-01-05T08:00:00Z",
        "passwordCredentials": [credential("old", -3), credential("new", 300)],
        "keyCredentials": [credential("signing", 12)]}]
    assert values(run(service, "entra.groups")) == [["ops", True, None, ["Unified"], "g"]]
    assert values(run(service, "entra.applications", f"app_id={CLIENT}")) == \
        [["billing", CLIENT, None, "2026-01-05T08:00:00.000Z"]]
    assert azure.gets[-1]["query"]["$filter"] == f"appId eq '{CLIENT}'"
    report = run(service, "entra.credentials", "expires_within_days=30")
    assert [(row["kind"], row["name"], row["days_left"]) for row in report["rows"]] == \
        [("secret", "old", -3), ("certificate", "signing", 12)]
    assert report["attention"] and "1 expired, 1 expiring" in report["summary"]
    azure.script = [(500, {}, {})]
    assert "Try again" in run(service, code=1)["message"]


def test_resource_manager(service, azure):
    def rule(name, priority, **more):
        return {"name": name, "properties": {
            "priority": priority, "direction": "Inbound", "access": "Allow", "protocol": "Tcp",
            "sourcePortRange": "*", "destinationAddressPrefix": "*", **more}}

    azure.lists.update({
        f"{GROUP}/resources": [{"name": name, "type": "t", "location": "l"}
                               for name in ("Kv", "x")],
        f"{GROUP}/providers/Microsoft.Compute/virtualMachines": [{"name": "web1", "properties": {
            "hardwareProfile": {"vmSize": "B2s"}, "storageProfile": {"osDisk": {"osType": "Linux"}},
            "osProfile": {"customData": "private"}, "provisioningState": "Succeeded",
            "networkProfile": {"networkInterfaces": [{"id": "/a/nic1"}]}}}],
        f"{NETWORK}/privateEndpoints": [{"name": "pe", "properties": {
            "subnet": {"id": "/a/data"}, "privateLinkServiceConnections": [],
            "customDnsConfigs": [{"fqdn": "kv.test", "ipAddresses": ["10.0.0.5"]}],
            "manualPrivateLinkServiceConnections": [{"properties": {
                "privateLinkServiceId": "/a/kv", "groupIds": ["vault"],
                "privateLinkServiceConnectionState": {"status": "Pending"}}}]}}],
        f"{NETWORK}/privateDnsZones": [{"name": "z.test", "properties": {
            "numberOfRecordSets": 3, "numberOfVirtualNetworkLinks": 0}}],
        f"{NETWORK}/networkSecurityGroups": [{"name": "nsg", "properties": {
            "securityRules": [rule("ssh", 200, sourceAddressPrefix="*", destinationPortRange="22"),
                              rule("web", 100, sourceAddressPrefixes=["10.0.0.0/8"],
                                   destinationPortRanges=["80", "443"])],
            "defaultSecurityRules": [rule("DenyAllInBound", 65500, access="Deny")]}}],
    })
    assert values(run(service, "azure.resources", "name_prefix=k", "type=A.b/c")) == \
        [["Kv", "t", "l"]]
    assert azure.gets[-1]["query"]["$filter"] == "resourceType eq 'A.b/c'"
    assert values(run(service, "azure.vms")) == \
        [["web1", "B2s", "Linux", "Succeeded", None, ["nic1"]]]
    assert values(run(service, "azure.private_endpoints")) == \
        [["pe", "kv", "Pending", ["10.0.0.5"], ["kv.test"], ["vault"], "data"]]
    assert values(run(service, "azure.private_dns_zones")) == [["z.test", 3, 0, None]]
    assert [(row["name"], row["sources"], row["ports"])
            for row in run(service, "azure.security_rules")["rows"]] == [
        ("web", ["10.0.0.0/8"], ["80", "443"]), ("ssh", ["*"], ["22"]), ("DenyAllInBound", [], [])]
    assert len(run(service, "azure.security_rules", "access=deny")["rows"]) == 1


def test_an_endpoint_with_a_zone_group_has_its_address_and_names(service, azure):
    def interface(number):
        return {"name": f"pe{number}.NIC", "properties": {"ipConfigurations": [{"properties": {
            "privateIPAddress": f"10.0.0.{number}",
            "privateLinkConnectionProperties": {"fqdns": [f"kv{number}.test"]}}}]}}

    def found(*words):
        report = run(service, "azure.private_endpoints", *words)
        return report, [(row["addresses"], row["fqdns"]) for row in report["rows"]]

    azure.page_size = 1
    azure.lists[f"{NETWORK}/networkInterfaces"] = [interface(1), interface(2)]
    azure.lists[f"{NETWORK}/privateEndpoints"] = [{"name": f"pe{number}", "properties": {
        "customDnsConfigs": [], "networkInterfaces": [{"id": f"/elsewhere/pe{number}.nic"}]}}
        for number in (1, 2)]
    for number in (1, 2):
        azure.lists[f"{NETWORK}/privateEndpoints/pe{number}/privateDnsZoneGroups"] = [
            {"properties": {"privateDnsZoneConfigs": [{"properties": {"recordSets": [
                {"fqdn": f"kv{number}.privatelink.test", "ipAddresses": [f"10.0.0.{number}"]}]}}]}}]
    report, rows = found()
    assert rows == [([f"10.0.0.{n}"], [f"kv{n}.test", f"kv{n}.privatelink.test"]) for n in (1, 2)]
    assert not report["partial"] and len(azure.gets) == 6
    assert all(request["path"].startswith(NETWORK) for request in azure.gets)

    azure.script = [None, (403, {}, {}), (200, interface(1), {}), (403, {}, {})]
    report, rows = found("name_prefix=pe1")
    assert rows == [(["10.0.0.1"], ["kv1.test"])]
    assert report["partial"] and "zone groups of pe1" in report["caveats"][0]


def test_pages_rows_and_bytes_are_capped(service, azure):
    def summary(*words):
        report = run(service, "entra.users", *words)
        assert report["partial"] == bool(report["limits"]["applied"])
        return len(report["rows"]), report["returned"]["pages"], report["limits"]["applied"]

    azure.page_size = 2
    assert summary() == summary("limit=5") == (5, 3, [])
    assert summary("limit=3") == (3, 2, ["rows"]) and summary("limit=2") == (2, 1, ["rows"])
    azure.lists[USERS] *= 20
    assert summary() == (40, 20, ["pages"])
    azure.script = [None, (200, b" " * (17 << 20), {})]
    assert summary() == (2, 1, ["bytes"])
    azure.page_size, azure.lists[USERS] = 1000, [{"displayName": "n" * 900}] * 400
    assert summary("limit=1000")[2] == ["bytes"]
    fitted = Agent.launch(service, "--scope", "prod").call("catalog_run", operation="entra.users")
    assert fitted["partial"] and "result" in fitted["limits"]["applied"]
    assert 0 < len(fitted["rows"]) == fitted["returned"]["rows"] < 100


def test_a_link_or_redirect_out_of_the_scope_is_not_followed(lab, service, azure):
    other, plain = Web(lab, azure.authority.issue()), Web(lab)
    path = f"{GROUP}/resources"
    for link in [other.url + path, plain.url + path, f"http://127.0.0.1:{azure.port}{path}",
                 f"https://localhost:{azure.port}{path}", f"{azure.url}@{other.url[8:]}{path}",
                 azure.url + path.replace("/web/", "/payroll/"), f"{azure.url}{path}/../../x",
                 path]:
        azure.requests.clear()
        azure.script = [(200, {"value": [{"name": "a"}], "nextLink": link + "?api-version=1"}, {})]
        report = run(service, "azure.resources")
        assert report["partial"] and "not followed" in report["caveats"][0], link
        assert len(azure.gets) == len(report["rows"]) == 1
    azure.script = [(302, {}, {"Location": other.url + USERS})]
    assert "302" in run(service, code=1)["message"]
    assert other.requests == plain.requests == []
    azure.script = [(200, {"value": [], "nextLink": f"{azure.url}{path.lower()}?$filter=a b"}, {}),
                    (200, {"value": [], "nextLink": None}, {})]
    assert not run(service, "azure.resources")["partial"]
    assert (azure.gets[-1]["path"], azure.gets[-1]["query"]) == (path, {"$filter": "a b"})


def test_throttling(service, azure):
    times = []
    azure.script = [lambda _: times.append(time.monotonic()) or (429, {}, {"Retry-After": "1"}),
                    lambda _: times.append(time.monotonic())]
    assert len(run(service)["rows"]) == 5 and times[1] - times[0] >= 0.99
    azure.script = [(503, {}, {})]
    assert len(run(service)["rows"]) == 5
    azure.script = [(429, {}, {"Retry-After": "600"})]
    refusal = run(service, code=1)
    assert refusal["reason"] == "busy" and "600 s" in refusal["message"] and "rows" not in refusal
    azure.page_size, azure.script = 2, [None, (429, {}, {"Retry-After": "600"})]
    report = run(service)
    assert report["partial"] and len(report["rows"]) == 2 and "throttling" in report["caveats"][0]


def test_tokens_are_renewed(service, azure):
    azure.page_size, azure.script = 2, [None, (401, {}, {})]
    assert len(run(service)["rows"]) == 5
    assert [request["token"] for request in azure.gets] == ["issued-0"] * 2 + ["issued-1"] * 2
    azure.token_seconds = 0
    run(service)
    assert len({request["token"] for request in azure.gets[4:]}) == 3
    azure.script = [lambda request: (401, {"error": {"message": request["token"]}}, {})] * 2
    refusal = run(service, code=255)
    assert refusal["reason"] == "auth_failed" and "issued-" not in refusal["message"]


def test_a_failure_never_reads_as_an_empty_list(lab, service, azure):
    for reply, cause in [((403, {"error": {"code": "Authorization_RequestDenied"}}, {}), "Denied"),
                         ((200, b"<html>", {}), "not a list"), ((200, {}, {}), "not a list")]:
        azure.script = [reply]
        refusal = run(service, code=1)
        assert cause in refusal["message"] and "rows" not in refusal
    azure.requests.clear()
    other_ca = Authority(lab).path
    distrustful = start(lab, azure.config.replace(str(azure.authority.path), str(other_ca)))
    assert run(distrustful, code=255)["reason"] == "connect_failed" and not azure.requests


def test_the_secret_is_sealed_masked_and_survives_a_new_key(service, azure):
    azure.lists[USERS] = [{"displayName": f"note: {SECRET}"}]
    service.ok("key", "rotate")
    service.ok("scope", "edit", "prod", "--resource-group", "other")
    service.restart()
    assert run(service)["rows"][0]["name"] == "note: [masked]"
    service.ok("scope", "edit", "prod", "--secret-stdin", stdin="mistaken words\n")
    refusal = run(service, code=255)
    assert "AADSTS7000215" in refusal["message"]
    everything = b"".join(path.read_bytes() for path in service.home.glob("sandboxvm.db*")) + \
        str([refusal, service.objects("audit", "list"), service.objects("scope", "list")]).encode()
    assert not [text for text in (b"plain words", b"mistaken", b"issued-") if text in everything]
    service.ok("scope", "rm", "prod")
    assert service.sql("SELECT * FROM secrets WHERE owner LIKE 'scope:%'") == []
    assert run(service, code=1)["reason"] == "not_found"
    assert len(service.objects("runs", "list", "--vm", "prod")) == 3


def test_text_from_the_cloud_stays_text(service, azure):
    name = "=1+1|<img src=x>[a](http://b)\n\x1b[2J"
    azure.lists[USERS] = [{"displayName": name}]
    report = run(service)
    assert report["rows"][0]["name"] == name
    exported = {form: service.ok("catalog", "show", report["run"], "--format", form).out
                for form in ("table", "csv", "markdown")}
    assert not any("\x1b" in text for text in exported.values())
    assert next(csv.DictReader(io.StringIO(exported["csv"])))["name"].startswith("'=1+1")
    assert r"| =1+1\|\<img src=x\>\[a\](http\://b)\\n" in exported["markdown"]


def test_a_helper_gives_the_token(lab, azure):
    directory = lab.directory()
    helper = directory / "helper"
    helper.write_text(f'#!/bin/sh\necho "$@" >{directory}/arguments\n. {directory}/behaviour\n')
    helper.chmod(0o755)
    service = start(lab, azure.config + f'command_allowlist = ["{helper}"];\n')
    refusal = service.json("scope", "edit", "prod", "--helper", directory / "other", code=2)
    assert "command_allowlist" in refusal["message"]
    assert service.json("scope", "edit", "prod", "--helper", helper)["client_id"] is None
    azure.tokens.append("helped")
    for behaviour, code in [("""echo '{"accessToken": "helped"}'""", 0), ("exit 3", 255),
                            ("yes", 255),
                            (r"""printf %s '{"accessToken": "a\r\nX: y"}'""", 255)]:
        (directory / "behaviour").write_text(behaviour)
        run(service, code=code)
    assert (directory / "arguments").read_text().split() == [
        "account", "get-access-token", "--tenant", TENANT, "--resource", azure.url,
        "--output", "json"]
    assert len(azure.requests) == 1
    (directory / "behaviour").write_text(f"echo $$ >{directory}/pid; sleep 600")
    service.ok("settings", "set", "sandbox_command_timeout_seconds", 2)
    assert run(service, code=124)["limits"]["applied"] == ["seconds"]
    assert not alive(int((directory / "pid").read_text()))
    service.configure(azure.config)
    service.restart()
    assert run(service, code=77)["reason"] == "forbidden"


def test_a_scope_is_checked_and_has_a_name_of_its_own(service, sshd):
    service.add_vm("web1", sshd)
    for name, *words in [("prod", *BINDING), ("web1", *BINDING), ("a",),
                         ("a", "--tenant", "x/../y"), ("a", *BINDING[:4]),
                         ("a", *BINDING[:5], ".."), ("a", *BINDING[:5], "a/b")]:
        service.run("scope", "add", name, *words, "--helper", "az", code=2)
    service.run("scope", "add", "a", *BINDING, "--client-id", CLIENT, code=2)
    service.run("vm", "add", "prod", sshd.address, "--generate-key", code=2)
    for name in "azure_graph_url", "azure_ca_file":
        assert service.run("settings", "set", name, "https://127.0.0.1").code
    service.ok("scope", "edit", "prod", "--subscription=", "--resource-group=")
    for scope, operation in ("prod", "host.memory"), ("prod", "azure.vms"), ("@all", "entra.users"):
        assert run(service, operation, scope=scope, code=2)["reason"] == "invalid"


def test_it_is_recorded_first_and_shares_the_queue_and_the_kill_switch(lab, service, azure):
    release = threading.Event()
    lab.defer(release.set)
    azure.script = [lambda _: release.wait() and None]
    service.ok("settings", "set", "sandbox_max_sessions", 1)
    clients = [service.spawn("catalog", "run", "--scope=prod", "entra.users", "--json")
               for _ in range(2)]
    wait_until(lambda: azure.gets and service.json("status")["queued"])
    assert sorted(row["status"] for row in service.sql("SELECT status FROM runs")) == \
        ["queued", "running"]
    service.ok("settings", "set", "sandbox_tools_enabled", "false")
    assert [service.finish(client).json["reason"] for client in clients] == ["tools_disabled"] * 2
    assert run(service, code=77)["reason"] == "tools_disabled" and len(azure.gets) == 1


def test_only_those_granted_use_a_scope_and_read_its_runs(lab, azure):
    shared = start(lab, azure.config, shared=True)
    alice, bob = (shared.member(name, "operator") for name in ("alice", "bob"))
    auditor, bot = shared.member("audrey", "auditor"), shared.member("bot", "agent")
    for name in "alice", "audrey", "bot":
        shared.ok("scope", "grant", "prod", name)
    for cli in bob, auditor:
        assert run(cli, code=77)["reason"] == "permission_denied"
    assert run(bob, "entra.users", "--preview", code=77) and bob.objects("scope", "list") == []
    elsewhere = Agent.launch(bot, "--scope", "other")
    assert elsewhere.call("catalog_run", True, operation="entra.users", scope="prod")["reason"] == \
        "permission_denied"
    assert not azure.requests
    assert run(bot)["rows"]
    first = run(shared)["run"]
    connection = shared.connect()
    for _ in range(70):
        connection.ok("catalog.run", scope="prod", plan=json.dumps({"operation": "entra.users"}))
    shared.restart()

    def seen(cli):
        return len(cli.objects("runs", "list", "--limit=0", "--status=succeeded")), \
            cli.run("catalog", "show", first).code

    assert [seen(cli) for cli in (alice, auditor, bob, bot)] == [(72, 0), (72, 0), (0, 77), (1, 77)]
    shared.ok("scope", "revoke", "prod", "alice")
    assert seen(alice) == (0, 77) and run(alice, code=77)
