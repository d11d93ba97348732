"""What the released commit stored opens whole. The tests of each command's JSON use these files too."""

import json
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import pytest
from jsonschema import Draft202012Validator

import claude_canary as canary
from released import monitor_api
from released.recordings import ROOT, read_json
from released.stored import CHECKOUT, HOME, PYTHON, SERVER, SESSION, STORED, missing, restore, text_of
from released.user import write

SCHEMA_OF_FILE = {
    "attestations/signed.json": "attestation",
    "attestations/unsigned.json": "attestation",
    "baseline.json": "baseline",
    "bundle/manifest.json": "repro-bundle",
    "canary.lock": "lock",
    "good.compat.json": "manifest",
    "lane/results.json": "lane-result",
    "mcp-snapshot.json": "mcp-snapshot",
    "proposal.json": "baseline",
    "registry.json": "registry",
    "results/bisect.json": "bisect-result",
    "results/compare.json": "compare-result",
    "results/flake.json": "flake-result",
    "results/rules.json": "rules-result",
    "results/run-failed.json": "run-result",
    "results/suite-1.json": "suite-result",
    "results/team.json": "team-result",
    "results/upgrade-check.json": "upgrade-check-result",
    "results/watch.json": "watch-result",
    "rules-baseline.json": "rules-baseline",
    "watch-state-accepted.json": "watch-state",
    "watch-state.json": "watch-state",
}


def test_stored_files_are_valid_and_fit_their_schemas(user):
    for name, schema in SCHEMA_OF_FILE.items():
        user.json(f"validate {restore(name)}")
        Draft202012Validator(user.json(f"schema {schema}")).validate(read_json(name))
    explanation = json.loads(text_of("lane/green-run-explanation.json"))
    Draft202012Validator(user.json("schema green-run-explanation")).validate(explanation)


def test_written_scenarios_are_valid(user):
    names = [path.relative_to(STORED) for path in STORED.rglob("*.canary.yml")]
    assert names
    for name in names:
        user.json(f"validate {restore(name)}")


def test_results_of_every_kind_are_read_whole(user):
    paths = [*restore("results").iterdir(), restore("lane/results.json"), restore("reuse-entry.json")]
    for path in paths:
        stored = read_json(path)
        report = canary.load_report(path)
        assert missing(stored, json.loads(json.dumps(report.to_json()))) == [], path
        assert (report.kind, report.verdict) == (stored["kind"], stored["verdict"])
        page = ElementTree.fromstring(user.run(f"report {path} --format junit").stdout)
        names = " ".join(element.get("name", "") for element in page.iter())
        assert all(result.name in names for result in report.results), path


def test_a_stored_result_has_its_other_fields_in_data(user):
    (stored,) = read_json(restore("results/run.json"))["results"]
    (result,) = canary.load_report("results/run.json").results
    for key in ("scenario", "scenarioHash", "gitCommit", "dirty", "modelName", "changedFiles", "warnings", "errorCode"):
        assert json.dumps(result.data[key]) == json.dumps(stored[key]), key
    assert missing(stored["metrics"], json.loads(json.dumps(dict(result.metrics)))) == []
    assert (result.file, result.release, result.model) == (stored["file"], stored["release"], "scripted")
    assert result.created_at == stored["createdAt"]


def test_manifests_are_read_whole_and_answer_questions(user):
    good = read_json(restore("good.compat.json"))
    manifests = canary.load_manifests(restore("registry.json"), "good.compat.json")
    assert len(manifests) == 2
    ours = canary.query(manifests, component="hooks", component_version="1.0", platform="linux-x64", result="pass")
    found = canary.latest_good(ours)
    assert missing(good, found.to_json()) == []
    assert (found.release, found.suite_hash) == (good["claudeCode"], good["suiteHash"])
    assert canary.first_bad(ours) is None
    assert canary.first_bad(canary.query(manifests, component="other")).result == "fail"
    assert canary.explain(ours).keys() >= {"status", "newestGood", "firstBad"}


@pytest.fixture
def database(user, home, peer):
    folder = home / ".claude" / "canary"
    restore("monitors/api-token", folder / "api-token")
    with closing(sqlite3.connect(folder / "monitors.db")) as connection:
        connection.executescript(text_of("monitors/database.sql").replace(SERVER, peer.url))


def test_the_monitor_database_is_listed_as_it_was(user, database, peer):
    for line, released in json.loads(text_of("monitors/listings.json").replace(SERVER, peer.url)).items():
        del released["createdAt"]
        changed = missing(released, user.json(line))
        # Whether a check is overdue goes by the clock.
        assert [path for path in changed if not path.endswith(".overdue")] == [], line


def test_a_stored_monitor_checks_against_its_stored_contract(user, database, peer, monkeypatch):
    monkeypatch.setenv("DOCS_TOKEN", "a-made-up-token")
    assert user.json("monitor test docs")["contractChanges"] == []
    peer.tools.pop()
    assert user.json("monitor test docs")["contractChanges"]


def test_the_stored_token_opens_the_api(database):
    with monitor_api.serving() as request:
        status, answer = request("GET", "/v1/monitors", text_of("monitors/api-token").strip())
    assert status == 200
    assert {monitor["name"] for monitor in answer["monitors"]} == {"docs", "gone", "sick"}


@pytest.fixture
def conversation(user):
    """What Claude Code tells hooks and the status line of the stored conversation."""
    restore("context/conversation.jsonl", "conversation.jsonl")
    return {"session_id": SESSION, "transcript_path": "conversation.jsonl", "cwd": str(Path.cwd())}


@pytest.mark.parametrize("state", ["with its state", "without"])
def test_a_transcript_keeps_its_pins_words_and_compactions(user, conversation, home, state):
    if state == "with its state":
        restore("context/state", home / ".claude" / "canary" / "sessions" / SESSION)
    given = json.dumps(conversation)
    line = subprocess.run([ROOT / "bin" / "canary", "statusline"], input=given.encode(), capture_output=True)
    assert re.search(r"Context \d+%", line.stdout.decode())

    status = user.json(f"context status {restore('context/conversation.jsonl', f'{SESSION}.jsonl')}")
    assert [(one["number"], one["trigger"]) for one in status["compactions"]] == [(1, "manual")]
    assert status["compactions"][0]["messagesHandedBack"]
    assert "Always use port 8123." in status["restore"]
    assert "Never touch billing/." in status["restore"]
    pins = [one["text"] for one in user.json("context audit conversation.jsonl")["compactions"][0]["tracked"]]
    assert "Always use port 8123." in pins
    assert "Always answer in French." not in pins


def test_a_wired_status_line_still_draws_and_can_be_unwired(user, conversation, home):
    folder = home / ".claude"
    places = {HOME: str(home), CHECKOUT: str(ROOT), PYTHON: sys.executable}
    for name, target in (("settings.json", "settings.json"), ("statusline.sh", "canary/statusline.sh")):
        text = text_of(f"context/{name}")
        for stand_in, place in places.items():
            text = text.replace(stand_in, place)
        write(folder / target, text)
    command = read_json(folder / "settings.json")["statusLine"]["command"]
    drawn = subprocess.run(["sh", "-c", command], input=json.dumps(conversation).encode(), capture_output=True)
    assert re.fullmatch(r"my own line\n.*Context \d+%.*\n", drawn.stdout.decode())
    user.json("context unwire")
    assert read_json(folder / "settings.json")["statusLine"]["command"] == "echo my own line"
