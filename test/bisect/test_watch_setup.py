"""The state of `watch --setup` from night to night. test/e2e/test_after_update.py has the real check."""

import json

import pytest

from claude_canary.bisect import watch_setup
from claude_canary.cli.main import main
from claude_canary.report import Report
from rig.histories import History


class Nights:
    def __init__(self, history, capsys):
        self.history = history
        self.verdict = "pass"
        self.compared = []
        self._capsys = capsys

    def check(self, runner, old, new, bisect):
        assert bisect
        self.compared.append((old, new))
        differences = [{"subject": "Stop hook", "firstBad": "3.0.3"}] * (self.verdict == "fail")
        return Report("upgrade-check", self.verdict, [], data={"differences": differences})

    def watch(self, *flags):
        status = main(["watch", "--setup", *flags, "--json"])
        self.report = json.loads(self._capsys.readouterr().out)
        return status, self.report.get("status")


@pytest.fixture
def nights(tmp_path, monkeypatch, capsys):
    made = Nights(History(tmp_path / "releases"), capsys)
    made.history.publish("good", "good")
    monkeypatch.setenv("CANARY_RELEASES", str(made.history.folder))
    monkeypatch.setattr(watch_setup, "upgrade_check", made.check)
    monkeypatch.chdir(tmp_path)
    return made


def test_a_difference_stays_red_until_it_is_accepted(nights):
    assert nights.watch("--dry-run") == (0, "new-release")
    assert nights.watch() == (0, "initialized")
    assert nights.watch() == (0, "no-change")
    nights.history.publish("good", "good")
    nights.verdict = "fail"
    assert nights.watch() == (1, "regression")
    assert (nights.report["firstBadRelease"], nights.report["lastKnownGood"]) == ("3.0.3", "3.0.2")
    assert nights.watch("--dry-run") == (1, "regression")
    nights.verdict = "error"
    assert nights.watch() == (1, "regression")
    assert nights.watch("--accept") == (0, "accepted")
    assert nights.watch() == (0, "no-change")
    nights.history.publish("good")
    nights.verdict = "pass"
    assert nights.watch() == (0, "compatible")
    assert nights.compared == [("3.0.1", "3.0.2"), ("3.0.2", "3.0.4"), ("3.0.2", "3.0.4"), ("3.0.4", "3.0.5")]


def test_a_night_that_could_not_measure_skips_no_release(nights):
    nights.verdict = "error"
    assert nights.watch() == (3, "unmeasured")
    nights.history.publish("good")
    assert nights.watch() == (3, "unmeasured")
    assert nights.compared == [("3.0.1", "3.0.2"), ("3.0.1", "3.0.3")]


def test_a_mended_setup_is_green_again(nights):
    nights.verdict = "fail"
    assert nights.watch("--from", "3.0.1") == (1, "regression")
    nights.verdict = "pass"
    assert nights.watch() == (0, "compatible")


def test_a_suite_s_state_and_flags_are_refused(nights, tmp_path):
    state = tmp_path / "state.json"
    state.write_text('{"version": 1, "lastKnownGood": "3.0.1"}')
    assert nights.watch("--state", str(state))[0] == 2
    assert nights.watch("--tag", "fast")[0] == 2
    assert nights.compared == []


def test_a_release_that_was_compared_with_itself_does_not_outrank_from(nights):
    assert nights.watch("--from", "latest") == (0, "initialized")
    assert nights.watch("--from", "3.0.1") == (0, "compatible")
    assert nights.watch("--from", "3.0.1") == (0, "no-change")
    assert nights.compared == [("3.0.2", "3.0.2"), ("3.0.1", "3.0.2")]
