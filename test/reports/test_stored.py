import json
from dataclasses import replace

import pytest

from claude_canary.compare.report import Side, comparison_report
from claude_canary.errors import CanaryError
from claude_canary.reports import history, stored
from claude_canary.scenarios.scenario import Regressions
from claude_canary.trials.run_report import run_report
from rig.reports import MARKUP, report_of, run, save, save_json
from rig.scenarios import scenario


def test_a_report_loads_as_it_was_stored_also_with_a_bom_and_crlf(tmp_path):
    report = report_of(run(MARKUP, "fail", file="a b.yml"), run("b", "error"), summary=["A line"], data={"suite": "s"})
    path = tmp_path / "r.json"
    path.write_bytes(b"\xef\xbb\xbf" + json.dumps(report.to_json(), indent=2).replace("\n", "\r\n").encode())
    assert stored.load_report(path) == report


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"schemaVersion": 2}, "schemaVersion 2 is newer"),
        ({"verdict": "green"}, '"verdict" must be pass, fail or error'),
        ({"createdAt": "yesterday"}, '"createdAt" must be a time'),
        ({"results": [3]}, r'"results\[\]" must be an object'),
        ({"results": [{**run().to_json(), "name": 3}]}, '"name" must be text'),
        ({"results": [{**run().to_json(), "model": "<b>"}]}, '"model" must be scripted or live'),
        ({"results": [{**run().to_json(), "metrics": {"durationMs": float("nan")}}]}, '"durationMs" must be a number'),
    ],
)
def test_a_damaged_report_is_refused_by_name(tmp_path, change, message):
    path = save_json(tmp_path / "r.json", {**report_of(run()).to_json(), **change})
    with pytest.raises(CanaryError, match=f"r.json: {message}"):
        stored.load_report(path)


@pytest.mark.parametrize(("text", "message"), [("{\n\n", ":3: not JSON"), ("[" * 200_000, "nested"), ("[]", "not a")])
def test_what_is_no_report_is_refused(tmp_path, text, message):
    (tmp_path / "r.json").write_text(text)
    with pytest.raises(CanaryError, match=message):
        stored.load_report(tmp_path / "r.json")


def test_a_trial_counts_once_wherever_it_is_stored(tmp_path):
    first, second = run("a", data={"warnings": []}), run("b", "fail")
    save_json(tmp_path / "run.json", run_report(first).to_json())
    save(tmp_path / "shard" / "1.json", first)
    save(tmp_path / "combined.json", replace(first, data={"cacheHit": True}), second)
    save(tmp_path / "twins.json", run("c"), run("c"))
    save_json(tmp_path / "baseline.json", {"schemaVersion": 1, "scenario": "a", "metrics": {}})
    found = stored.find_reports([tmp_path, tmp_path / "twins.json"])
    assert sorted(result.name for result in stored.distinct_results(found.reports)) == ["a", "b", "c", "c"]
    assert found.unreadable == []


def test_a_comparison_unfolds_into_its_runs_and_keeps_a_regression_that_no_run_shows(tmp_path):
    data = {"warnings": [], "scenarioHash": "0" * 64}
    sides = Side("old", [run(data=data)]), Side("new", [run(release="2.1.358", tokens=900, day=2, data=data)])
    strict = scenario()._replace(regressions=Regressions(max_total_tokens_increase_pct=5))
    path = save_json(tmp_path / "c.json", comparison_report("compare", strict, *sides).to_json())
    results = stored.unfolded(stored.load_report(path)).results
    assert [(one.release, one.verdict) for one in results] == [
        ("2.1.179", "pass"),
        ("2.1.358", "pass"),
        ("2.1.358", "fail"),
    ]
    assert history.runs_among(results) == results[:2]


THEIR_TIME = {"schemaVersion": 1, "createdAt": "2026-03-01T10:00:00.000Z"}
THEIR_RUN = {**THEIR_TIME, "scenario": "s", "passed": True, "claudeExitCode": 0, "claudeTimedOut": False}
THEIR_ENTRY = {"version": "2.1.9", "passed": False, "failures": ["No file"], "durationMs": 5, "totalTokens": 7}
THEIR_SUITE = {"suitePath": "s.yml", "scenarios": [{"path": "a.yml", "result": THEIR_RUN}, {"path": "b.yml"}]}


@pytest.mark.parametrize(
    ("document", "verdict", "results"),
    [
        ({"incompatible": 1, "scenario": "s", "entries": [THEIR_ENTRY]}, "fail", [("2.1.9", "fail")]),
        (
            {"versionResults": [], "scenarios": [{"scenario": "s", "entries": [THEIR_ENTRY]}]},
            "fail",
            [("2.1.9", "fail")],
        ),
        (
            {"unseen": [], "candidate": "2.1.9", "suite": {**THEIR_TIME, **THEIR_SUITE}},
            "error",
            [("2.1.9", "pass"), ("2.1.9", "error")],
        ),
        ({"experimental": True, "scenario": "s", "status": "unsupported"}, "error", [(None, "error")]),
        ({"regressions": {}, "baseline": {}, "candidate": THEIR_RUN, "passed": False}, "fail", [(None, "pass")]),
    ],
)
def test_the_other_results_of_claude_code_canary_load(document, verdict, results):
    report = stored.read_report({**THEIR_TIME, **document}, "r.json")
    assert (report.kind == "agent-team-run") == ("experimental" in document)
    assert (report.verdict, [(one.release, one.verdict) for one in report.results]) == (verdict, results)
