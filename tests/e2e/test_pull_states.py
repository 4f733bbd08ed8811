"""A pull request's state is the forge's, or is marked stale."""

import re

from support.gitea import Gitea
from support.github import GitHub
from test_pull_requests import REPOSITORY, Team


def states(service):
    return [(pull["state"], pull["stale"]) for pull in service.objects("pr", "list")]


def test_a_merge_or_a_close_on_gitea_shows(lab):
    team = Team(lab, Gitea, private=True)
    service = team.service
    for branch in "first", "second":
        team.commit(f"echo 1 > {branch}", branch)
        run = team.publish(title=branch, fixes=["OPS-7"])
    assert states(service) == [("open", False)] * 2

    team.forge.merge_pull(REPOSITORY, 1)
    team.forge.close_pull(REPOSITORY, 2)
    assert service.json("runs", "show", run["id"])["pull_request"]["state"] == "closed"
    assert states(service) == [("closed", False), ("merged", False)]
    team.forge.api("PATCH", f"/repos/{REPOSITORY}/pulls/2", {"state": "open"})
    assert service.json("pr", "show", f"{REPOSITORY}#2")["state"] == "open"

    assert len(service.objects("pr", "list", "--fixes", "ops-7", "--repository", "Acme/App")) == 2
    assert "OWNER/NAME" in service.run("pr", "list", "--repository", "app", code=2).err
    service.ok("runs", "redact", run["id"])
    assert service.json("pr", "show", f"{REPOSITORY}#2")["title"] == "[redacted]"
    # A proposal asks the forge too, and only a new title that is published ends the redaction.
    held = team.hold("pr_update", number=2, title="[redacted]", push=False)
    assert service.json("pr", "show", f"{REPOSITORY}#2")["title"] == "[redacted]"
    assert team.approve(held)["status"] == "succeeded"
    team.forge.api("PATCH", f"/repos/{REPOSITORY}/pulls/2", {"title": "Theirs"})
    assert service.json("pr", "show", f"{REPOSITORY}#2")["title"] == "Theirs"


def test_a_forge_that_fails_or_hangs_leaves_a_stale_state(lab):
    team = Team(lab, GitHub)
    service = team.service
    team.commit("echo 1 > first", "first")
    team.publish(title="First")
    team.forge.merge_pull(REPOSITORY, 1)

    team.forge.fail(r"GET .*/pulls/1")
    shown = service.json("pr", "show", f"{REPOSITORY}#1")
    assert (shown["state"], shown["stale"]) == ("open", True) and "HTTP 500" in shown["stale_why"]

    fault = team.forge.hang(r"GET .*/pulls/1")
    listing = service.spawn("pr", "list")
    fault.wait()
    service.ok("status")
    listed = service.finish(listing, code=0)
    assert re.search(r"#1 +open \(stale\)", listed.out) and "took too long" in listed.err
    fault.release()

    assert states(service) == [("merged", False)]
    assert all(token.revoked for token in team.forge.minted)
