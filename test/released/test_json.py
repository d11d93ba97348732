"""The commands that need no Claude Code keep their exit statuses and the keys of their JSON.

Where one reads a stored file, it is given the one that the released commit wrote.
"""

import json
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

from released import monitor_api
from released.peer import tool
from released.project import keep_only
from released.recordings import RECORDING, read_json
from released.stored import SERVER, SESSION, keep, keep_text, missing, restore


def test_starting_and_errors(prints):
    prints("init other/first.canary.yml")
    keep("other", "starters")
    prints("validate .canary/basic.canary.yml .canary/release.suite.yml")
    prints("validate CLAUDE.md", 2)
    prints("schema")
    prints("run absent.canary.yml", 2)
    prints("run --no-such-flag", 2)
    prints("no-such-command", 2)
    prints("versions path 2.1.1", 3)
    prints("doctor -e ./absent", 1)


def test_reading_results(prints):
    restore("results")
    prints("suite combine results/suite-1.json results/suite-2.json", 1)
    prints("trust results/run.json --policy .canary/hooks.trust.yml")
    prints("team-compare results/team.json results/team.json")
    prints("trend results")
    prints("report results")
    for name in ("markdown", "junit", "sarif"):
        prints(f"report results --format {name} --output report.{name}")
    prints("baseline apply {proposal}", proposal=restore("proposal.json"))
    keep_only(".canary/bad.canary.yml", "greeter/commands")
    prints("repro results/run-failed.json")


def test_compatibility(prints, user):
    restore("results")
    claim = "--component hooks --component-version 1.0 --platform linux-x64"
    prints(f"compat manifest results/run.json {claim} -o good.compat.json")
    prints("compat manifest results/run-failed.json --component other --platform linux-x64 -o bad.compat.json")
    prints("compat merge good.compat.json bad.compat.json -o registry.json")
    prints("lock create good.compat.json")
    for name in ("good.compat.json", "bad.compat.json", "registry.json", "canary.lock"):
        keep(name, name)
        restore(name)
    bare = {}
    for question in (
        "query registry.json",
        "latest-good registry.json --component hooks",
        "first-bad registry.json --component other",
        "explain registry.json --component hooks",
        "explain registry.json --component other",
        "graph registry.json",
    ):
        prints(f"compat {question}")
        answer = json.loads(user.run(f"compat {question}").stdout)
        prints.hold(f"compat {question}, without --json", answer)
        bare[question.split()[0]] = answer
    assert len(bare["query"]) == 2
    assert missing(read_json("good.compat.json"), bare["latest-good"]) == []
    assert missing(read_json("bad.compat.json"), bare["first-bad"]) == []
    prints("compat badge good.compat.json -o badge.svg")
    release = read_json("good.compat.json")["claudeCode"]
    prints("lock check --claude {release} --platform linux-x64 --manifests registry.json", release=release)
    prints("lock check --claude 2.1.1 --platform linux-x64", 1)

    # The same evidence still gives the hashes that locks hold.
    user.json(f"compat manifest results/run.json {claim} -o today.compat.json")
    user.json(f"lock check --claude {release} --platform linux-x64 --manifests today.compat.json")


def test_context(prints, home):
    restore("context/conversation.jsonl", home / ".claude" / "projects" / "project" / f"{SESSION}.jsonl")
    prints(f"context status --session {SESSION}")
    prints(f"context audit --session {SESSION} --track 'port 8123'")
    prints(f"context check CANARY-0123456789 --session {SESSION}", 1)
    prints("context status")
    prints("context wire")
    prints("context unwire")


def test_cached_releases(prints, monkeypatch):
    monkeypatch.delenv("CANARY_RELEASES")
    monkeypatch.setenv("CANARY_CACHE", str(restore("cache").absolute()))
    for executable in Path("cache").glob("releases/*/*/claude"):
        executable.chmod(0o755)
    record = read_json("cache/releases/2.1.120/linux-x64/canary-release.json")
    prints("versions list")
    found = prints("versions path 2.1.120 --platform linux-x64")
    assert (found["sha256"], found["verification"]) == (record["sha256"], record["verification"])
    prints("versions prune 2.1.120 --dry-run")
    prints("versions prune 2.1.120")


def test_packs(prints):
    prints("pack inspect pack")
    prints("pack install pack --target installed")
    assert Path("installed/packed.canary.yml").read_bytes() == Path("pack/packed.canary.yml").read_bytes()


def test_attestations(prints):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "test", "-f", "key"], check=True)
    prints("attest create pack -o unsigned.json")
    prints("attest create pack -o signed.json --private-key key")
    for name in ("unsigned.json", "signed.json", "key.pub"):
        keep(name, f"attestations/{name}")
    restore("attestations")
    signed = "attest verify pack --attestation attestations/signed.json --public-key attestations/key.pub"
    prints("attest verify pack --attestation attestations/unsigned.json")
    prints(signed)
    Path("pack/packed.canary.yml").write_text("changed")
    prints(signed, 1)


def test_lanes(prints):
    prints("lane list")
    folder = Path(prints("lane run commands", 1)["artifactsDirectory"])
    for name in ("results.json", "green-run-explanation.json"):
        prints.hold(name, read_json(folder / name))
        keep(folder / name, f"lane/{name}")
    prints("scrub {folder} --strict", folder=restore("lane"))


def test_mcp(prints, peer):
    url = f"{peer.url}/mcp"
    prints("mcp-fixture annotations -o fixture")
    prints("mcp-snapshot fixture/server.mcp.yml")
    prints("mcp-check fixture/server.mcp.yml --require-baseline")
    prints("inspect {url}", url=url)
    prints("mcp-snapshot {url} -o snapshot.json", url=url)
    keep_text(Path("snapshot.json").read_text().replace(peer.url, SERVER), "mcp-snapshot.json")
    restore("mcp-snapshot.json")
    assert prints("mcp-check {url} --baseline mcp-snapshot.json --fail-on any", url=url)["changes"] == []
    peer.tools = [tool("health"), tool("find")]
    prints("mcp-check {url} --baseline mcp-snapshot.json", 1, url=url)
    prints("mcp-compare mcp-snapshot.json {url}", 1, url=url)
    prints("mcp-check {url} --baseline mcp-snapshot.json", 3, url=f"{peer.url}/absent")


def test_monitors(prints, user, peer, home, monkeypatch):
    monkeypatch.setenv("DOCS_TOKEN", "a-made-up-token")
    url = f"{peer.url}/mcp"
    call = "--tool health --args '{{\"deep\": true}}' --assert '$.status == \"ok\"'"
    options = "--interval 1h --alert-on-change --bearer-env DOCS_TOKEN --header-env X-Key=DOCS_TOKEN"
    prints("webhook set ops --url {url} --event 'incident.*'", url=f"{peer.url}/hook")
    prints(f"monitor set docs --url {{url}} {call} {options}", url=url)
    prints("monitor test docs")
    peer.health = "down"
    prints(f"monitor set sick --url {{url}} {call} --interval 1", 1, url=url)
    prints("monitor set gone --url {url} --interval 1", 1, url=f"{peer.url}/absent")
    time.sleep(1)  # the interval, after which both are due
    prints("monitor run", 1)
    peer.health = "ok"
    time.sleep(1)
    user.json("monitor run", 1)
    events = {event["type"]: event for event in peer.events}
    prints.hold("the event incident.resolved", events["incident.resolved"])
    (incident,) = prints("incident list --status resolved")["incidents"]
    prints("incident get {id}", id=incident["id"])
    listings = {
        line: prints(line)
        for line in (
            "monitor list",
            "monitor get docs",
            "monitor checks docs",
            "monitor checks gone",
            "incident list --limit 10",
            "webhook list",
            "webhook get ops",
            "webhook deliveries ops",
        )
    }
    if RECORDING:
        keep_database(home / ".claude" / "canary" / "monitors.db", listings, peer.url)
    prints("monitor delete docs")
    prints("webhook delete ops")
    prints("monitor get docs", 2)


def keep_database(path, listings, url):
    with closing(sqlite3.connect(path)) as connection:
        dump = "\n".join(connection.iterdump()) + "\n"
    keep_text(dump.replace(url, SERVER), "monitors/database.sql")
    keep_text(json.dumps(listings, indent=1).replace(url, SERVER) + "\n", "monitors/listings.json")


def test_monitor_routes(prints, peer, home):
    monitor = {
        "url": f"{peer.url}/mcp",
        "tool": "health",
        "args": {"deep": True},
        "assertions": ['$.status == "down"'],
        "intervalSeconds": 1,
        "timeoutSeconds": 30,
        "allowSideEffects": False,
        "alertOnChange": True,
        "bearerEnv": None,
        "headerEnv": None,
    }
    with monitor_api.serving() as request:
        token_file = home / ".claude" / "canary" / "api-token"
        keep(token_file, "monitors/api-token")

        def answers(route, status=200, body=None, token=None, **unsteady):
            method, path = route.format(**unsteady).split()
            found, value = request(method, path, token or token_file.read_text().strip(), body)
            assert found == status, (route, value)
            prints.hold(f"{route} {status}", value)
            return value

        answers("PUT /v1/webhooks/ops", 201, {"url": f"{peer.url}/hook", "events": ["incident.*"]})
        answers("PUT /v1/monitors/docs", 201, {**monitor, "intervalSeconds": 3600})
        answers("PUT /v1/monitors/docs", 200, monitor)
        deadline = time.monotonic() + 60
        while not any(one["status"] != "pending" for one in deliveries(request, token_file)):
            assert time.monotonic() < deadline, "no incident was told of"
            time.sleep(0.05)
        answers("GET /v1/monitors")
        answers("GET /v1/monitors/docs")
        answers("POST /v1/monitors/docs/test")
        answers("GET /v1/monitors/docs/checks?limit=5")
        (incident,) = answers("GET /v1/incidents?status=open&monitor=docs&limit=5")["incidents"]
        answers("GET /v1/incidents/{id}", id=incident["id"])
        answers("GET /v1/webhooks")
        answers("GET /v1/webhooks/ops")
        answers("GET /v1/webhooks/ops/deliveries?limit=5")
        answers("PUT /v1/monitors/docs", 400, {"tool": "health"})
        answers("GET /v1/monitors", 401, token="a-wrong-token")
        answers("PUT /v1/monitors/docs", 403, {**monitor, "bearerEnv": "DOCS_TOKEN"})
        answers("POST /v1/monitors", 405)
        answers("DELETE /v1/monitors/docs")
        answers("DELETE /v1/webhooks/ops")
        answers("GET /v1/monitors/docs", 404)
        status, document = request("GET", "/v1/openapi.json", token_file.read_text().strip())
    assert status == 200
    routes = {path: dict.fromkeys(methods, True) for path, methods in document["paths"].items()}
    prints.hold("the routes of /v1/openapi.json", routes)


def deliveries(request, token_file):
    return request("GET", "/v1/webhooks/ops/deliveries", token_file.read_text().strip())[1]["deliveries"]
