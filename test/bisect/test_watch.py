import json
from pathlib import Path

import pytest

from claude_canary.bisect import watching
from claude_canary.cli.main import main
from claude_canary.trials.runner import Runner
from rig import git
from rig.histories import EXPECT, History
from rig.reports import in_process
from rig.scenarios import write_scenario

STATE = Path(".canary/watch-state.json")
ONE = ".canary/one.canary.yml"
TOKENS = {"max_total_tokens_increase_pct": 25}


@pytest.fixture
def history(tmp_path, monkeypatch):
    made = History(tmp_path / "releases")
    monkeypatch.setenv("CANARY_RELEASES", str(made.folder))
    monkeypatch.chdir(tmp_path)
    scenario("one")
    Path(".canary/release.suite.yml").write_text("{version: 1, name: all, include: [.canary/*.canary.yml]}")
    return made


@pytest.fixture
def watch(history, capsys):
    """Gives the exit status, the status and the stored known-good release. `watch.report` is the whole JSON."""

    def run(*args):
        status = main(["watch", *map(str, args), "--json"])
        run.report = json.loads(capsys.readouterr().out)
        run.text = "\n".join(run.report.get("summaryLines", ()))
        known = json.loads(STATE.read_text())["lastKnownGood"] if STATE.exists() else None
        return status, run.report.get("status"), known

    return run


def scenario(name, live=False, **fields):
    fields = {"expect": EXPECT, **({} if live else {"script": []}), **fields}
    write_scenario(Path(f".canary/{name}.canary.yml"), name=name, **fields)


def test_a_regression_is_bisected_and_stays_red_until_a_release_fixes_it(history, watch):
    history.publish("good")
    assert watch() == (0, "initialized", "3.0.1")
    assert watch() == (0, "no-change", "3.0.1")
    assert history.runs == ["3.0.1"]

    history.publish("good", "bad", "bad")
    assert watch() == (1, "regression", "3.0.1")
    assert (watch.report["firstBadRelease"], watch.report["firstFailingScenario"]) == ("3.0.3", ONE)
    assert watch.report["unseen"] == ["3.0.2", "3.0.3", "3.0.4"]
    assert f"Reproduce: canary compare {ONE} --from 3.0.2 --to 3.0.3" in watch.text
    assert watch() == watch("--check-only") == (1, "regression", "3.0.1")
    assert watch.report["firstBadRelease"] == "3.0.3"

    history.publish("crash")
    assert watch() == (1, "regression", "3.0.1")

    history.publish("bad", "good")
    assert watch() == (0, "compatible", "3.0.7")
    assert watch.report["untested"] == ["3.0.5", "3.0.6"]


def test_a_fix_in_the_project_turns_it_green(history, watch):
    history.publish("good", "bad")
    assert watch("--good", "3.0.1") == (1, "regression", "3.0.1")
    scenario("one", expect={"claude_output_contains": ["beta"]})
    assert watch() == (0, "compatible", "3.0.2")


@pytest.mark.parametrize(("act", "expected"), [("bad", (1, "failing", None)), ("crash", (3, "unmeasured", None))])
def test_a_first_call_records_nothing_as_good_that_did_not_pass(history, watch, act, expected):
    history.publish(act, act)
    assert watch() == watch() == watch("--good", "3.0.1") == watch("--good", "3.0.2") == expected


def test_a_start_that_fails_is_named(history, watch):
    history.publish("bad", "good")
    assert watch("--good", "3.0.1") == (0, "compatible", "3.0.2")
    assert "3.0.1 is not taken as good" in watch.text


def test_a_release_that_could_not_be_measured_is_tried_again(history, watch):
    history.publish("good", "crash good")
    assert watch("--good", "3.0.1") == (3, "unmeasured", "3.0.1")
    assert watch() == (0, "compatible", "3.0.2")


def test_accepting_covers_that_failure_only_and_makes_no_release_good(history, watch):
    history.publish("good", "bad")
    assert watch("--accept") == (2, None, None)
    watch("--good", "3.0.1")
    assert watch("--accept") == (0, "accepted", "3.0.1")
    assert watch() == (0, "no-change", "3.0.1")
    assert watch.report["accepted"] == [ONE]

    history.publish("bad")
    assert watch() == (0, "accepted", "3.0.1")
    assert "results" not in watch.report  # or a JUnit reader would fail the job
    history.publish("worse")
    assert watch() == (1, "regression", "3.0.1")


def test_thresholds_hold_against_the_last_good_release_and_accepting_moves_them(history, watch):
    scenario("one", regressions=TOKENS)
    history.publish("100", "110", "200", "200")
    assert watch("--good", "3.0.1") == (1, "regression", "3.0.1")
    assert watch.report["firstBadRelease"] == "3.0.3"
    watch("--accept")
    history.publish("210")
    assert watch() == (0, "compatible", "3.0.5")
    history.publish("400")
    assert watch() == (1, "regression", "3.0.5")


def test_a_threshold_with_nothing_to_compare_with_is_no_pass(history, watch):
    scenario("one", regressions=TOKENS)
    history.publish("100 crash", "100")
    assert watch("--good", "3.0.1") == (3, "unmeasured", "3.0.1")


def test_a_live_flake_is_no_regression(history, watch):
    scenario("one", live=True)
    history.publish("good", "bad good")
    assert watch("--good", "3.0.1") == (0, "compatible", "3.0.2")
    assert "it failed once" in watch.text


def test_the_budget_covers_the_searches_too(history, watch):
    scenario("one", live=True)
    history.publish("good", "bad", "bad")
    status, _, known = watch("--good", "3.0.1", "--max-budget-usd", 4)
    assert (status, known, len(history.runs), watch.report["costUsd"]) == (1, "3.0.1", 4, 4)


def test_a_new_scenario_is_tested_with_no_new_release(history, watch):
    history.publish("bad")
    scenario("one", expect={"claude_output_contains": ["beta"]})
    watch()
    scenario("two")
    assert watch("--check-only") == (0, "untested", "3.0.1")
    assert watch() == (1, "failing", None)
    Path(".canary/two.canary.yml").unlink()
    assert watch() == (0, "compatible", "3.0.1")


def test_one_shard_does_not_vouch_for_another(history, watch):
    scenario("one", expect={"claude_output_contains": ["beta"]})
    scenario("two")
    history.publish("good")
    watch()
    history.publish("bad")
    assert watch("--shard", "1/2") == (0, "compatible", "3.0.1")
    assert watch("--shard", "2/2") == watch("--shard", "1/2") == (1, "regression", "3.0.1")
    assert watch("--shard", "3/3")[0] == 2


def test_a_broken_project_is_not_blamed_on_the_release(history, watch):
    history.publish("good bad", "bad")
    assert watch("--good", "3.0.1")[:2] == (1, "failing")
    assert watch.report["firstBadRelease"] is None
    assert "3.0.1 fails it too" in watch.text


def test_check_only_runs_and_stores_nothing(history, watch):
    history.publish("good")
    assert watch("--check-only") == watch("--dry-run") == (0, "new-release", None)
    assert history.runs == []


def test_what_the_earlier_tool_called_good_is_tested(history, watch):
    history.publish("good", "bad")
    state = {"version": 1, "lastObserved": "3.0.2", "lastKnownGood": "3.0.2", "updatedAt": "2026-01-01T00:00:00.000Z"}
    STATE.write_text(json.dumps({**state, "lastResult": "initialized"}))
    assert watch() == (1, "failing", None)
    STATE.write_text(json.dumps({**state, "lastKnownGood": "3.0.1", "lastResult": "regression"}))
    assert watch("--check-only") == watch() == (1, "regression", "3.0.1")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"version": 1, "lastKn', "watch-state.json:1"),
        ("", "watch-state.json"),
        ('{"version": 2}', "version 2 is newer"),
        ('{"version": 1,\n"lastKnownGood": "../x"}', 'json:2: "lastKnownGood" must be a version'),
    ],
)
def test_a_state_that_cannot_be_read_is_left_as_it_is(history, capsys, content, message):
    history.publish("good")
    STATE.write_text(content)
    assert main(["watch"]) == 2
    assert message in capsys.readouterr().err
    assert (STATE.read_text(), history.runs) == (content, [])


def test_a_call_that_is_stopped_leaves_the_release_to_the_next(history, watch, canary):
    history.publish("good")
    watch()
    before = STATE.read_text()
    history.publish("bad")
    history.path("3.0.2").write_text("#!/bin/sh\nkill -TERM $PPID\nsleep 1\n")
    assert canary("watch").returncode == 130
    assert STATE.read_text() == before


def test_two_calls_do_not_share_a_state_at_once(history, watch, monkeypatch):
    history.publish("good")
    monkeypatch.setattr(watching, "_WAIT_SECONDS", 0)
    with watching.locked(Runner(), STATE.absolute()):
        assert watch() == (3, None, None)
    assert watch.report["code"] == "LOCKED"


def test_accepting_one_failure_does_not_hide_another_of_the_same_id(history, watch):
    checks = [{"path": "notes.txt", "text": "first"}, {"path": "notes.txt", "text": "second"}]
    scenario("one", expect={"file_contains": checks})

    def publish(text):
        history.publish("good")
        path = history.path(max(folder.name for folder in history.folder.glob("3.*")))
        path.write_text(path.read_text() + f"\nopen('notes.txt', 'w').write({text!r})\n")

    publish("second")
    assert watch()[0] == 1
    watch("--accept")
    publish("second, and more")
    assert watch()[:2] == (0, "accepted")
    publish("first")
    assert watch()[0] == 1


@pytest.mark.parametrize("narrowed", [("--tag", "known"), ("--shard", "1/2")])
def test_accepting_a_tag_or_a_shard_leaves_the_other_failures_open(history, watch, narrowed):
    scenario("one", tags=["known"])
    scenario("two")
    history.publish("bad")
    watch()
    accepted, still_open = in_process("watch", "--accept", *narrowed).stdout.splitlines()
    assert ONE in accepted
    assert still_open == "Still open: .canary/two.canary.yml"
    assert watch()[0] == 1
    assert watch.report["accepted"] == [ONE]


def test_edits_that_were_not_tested_as_nothing_was_due_are_named(history, watch):
    history.publish("good")
    watch()
    git(Path.cwd(), "init", "-q")
    assert "was not tested" in in_process("watch", "--dirty").stdout


def test_an_open_failure_that_another_suite_drops_is_named(history, watch):
    history.publish("bad")
    assert watch()[0] == 1
    scenario("two")
    Path(".canary/other.suite.yml").write_text("{version: 1, name: other, include: [.canary/two.canary.yml]}")
    assert f"{ONE} is not in" in in_process("watch", "--suite", ".canary/other.suite.yml").stdout


def test_an_open_failure_follows_a_renamed_scenario(history, watch):
    history.publish("good", "bad")
    scenario("two", expect={"claude_output_contains": ["beta"]})
    assert watch("--good", "3.0.1") == (1, "regression", "3.0.1")
    Path(ONE).rename(".canary/one.yml")
    assert watch() == watch("--check-only") == (1, "regression", "3.0.1")
    assert watch.report["failing"] == [".canary/one.yml"]
    Path(".canary/one.yml").rename(".canary/new.canary.yml")
    assert watch() == (1, "regression", "3.0.1")
    assert "no longer counts" not in watch.text
    Path(".canary/new.canary.yml").unlink()
    assert watch() == (0, "compatible", "3.0.2")
    assert "its open failure no longer counts" in watch.text


def test_what_the_suite_and_the_commit_leave_out_is_named(history, watch):
    history.publish("good")
    scenario("two")
    Path(".canary/two.canary.yml").rename(".canary/two.yml")
    Path("guard.sh").write_text("exit 2")
    git(Path.cwd(), "init")
    git(Path.cwd(), "add", "-A")
    git(Path.cwd(), "commit", "-m", "Start")
    Path("guard.sh").write_text("exit 0")
    assert watch()[:2] == (0, "initialized")
    assert "two.yml is left out" in watch.text
    assert "Uncommitted, so left out (use --dirty): guard.sh" in watch.text
    assert watch()[:2] == (0, "no-change")
    assert "two.yml is left out" in watch.text


def test_a_setup_that_changed_since_the_last_run_is_named(history, watch):
    def commit(path):
        Path(path).write_text("Be brief.")
        git(Path.cwd(), "add", path, ONE)
        git(Path.cwd(), "commit", "-m", path)

    history.publish("good")
    git(Path.cwd(), "init")
    commit("a.txt")
    assert watch()[:2] == (0, "initialized")
    for path, is_named in (("b.txt", False), ("CLAUDE.md", True)):
        commit(path)
        assert (watch()[1], "setup has changed" in watch.text) == ("no-change", is_named)
