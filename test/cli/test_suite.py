import json

import pytest

from rig import git
from rig.scenarios import stand_in
from rig.suites import FAILING, PASSING, quick_host, write_suite


@pytest.fixture
def suite(canary, project, tmp_path):
    """Runs `canary suite --json`, and gives the exit status, the JSON and how often the host ran."""
    host, runs = quick_host(tmp_path), tmp_path / "runs"

    def run(*args, command="suite"):
        runs.write_text("")
        done = canary(command, *args, "-e", host, "--json", cwd=project)
        return done.returncode, json.loads(done.stdout), len(runs.read_text().splitlines())

    return run


def test_equal_failures_are_grouped_and_one_report_is_stored(suite, project):
    noisy = {"script": [], "verify": {"commands": ["echo broke in $PWD/x at $(date +%T.%N); exit 1"]}}
    write_suite(project, {"a": PASSING, "b": noisy, "c": noisy, "d": FAILING})
    code, report, _ = suite("--junit", "new/folder/junit.xml")
    assert (code, report["passedCount"], report["failedCount"]) == (1, 1, 3)
    assert [cluster["count"] for cluster in report["failureClusters"]] == [2, 1]
    assert [entry["result"]["scenario"] for entry in report["scenarios"]] == list("abcd")
    assert 'failures="3"' in (project / "new/folder/junit.xml").read_text()
    [stored] = project.glob(".canary/results/*.json")
    assert report["markdownArtifactPath"] == str(stored.with_suffix(".md"))
    assert "never.txt exists" in stored.with_suffix(".md").read_text(encoding="utf-8")


def test_looking_and_mistakes_run_nothing(suite, project):
    write_suite(project, {"a": {"affects": ["src/**"]}, "b": {"affects": ["src/**"], "script": []}})
    for args, code, key, value in (
        (["--list", "--shard", "2/2"], 0, "skipped", [{"path": ".canary/a.canary.yml", "reason": "shard"}]),
        (["--dry-run"], 0, "liveRuns", 1),
        (["--changed", "README.md,docs/a.md"], 0, "total", 0),
        (["--lsit"], 2, "code", "USAGE"),
        (["--max-runs", "1"], 2, "code", "OVER_BUDGET"),
    ):
        status, report, runs = suite(*args)
        assert (status, report[key], runs) == (code, value, 0)


@pytest.mark.long
def test_the_files_own_fail_fast_and_reuse_apply(suite, project):
    write_suite(project, {"a": PASSING, "b": FAILING, "c": PASSING}, fail_fast=True, reuse_results=True, concurrency=1)
    code, report, runs = suite()
    assert (code, runs, report["skipped"]) == (1, 2, [{"path": ".canary/c.canary.yml", "reason": "fail-fast"}])
    code, report, runs = suite("--no-fail-fast")
    assert (code, runs, [entry["cacheHit"] for entry in report["scenarios"]]) == (1, 2, [True, False, False])
    assert "cache" not in git(project, "status", "--porcelain", "-uall")


def test_a_spent_budget_stops_live_runs_and_is_no_pass(suite, project, tmp_path):
    write_suite(project, {"a": {}, "b": {}, "c": {}, "d": PASSING}, max_budget_usd=0.4)
    code, report, _ = suite()
    assert [entry["verdict"] for entry in report["scenarios"]] == ["pass", "pass", "error", "pass"]
    assert (code, report["costUsd"]) == (3, 0.5)
    assert "--max-budget-usd 0.15" in (tmp_path / "runs").read_text()


def test_runs_at_once_are_not_given_the_same_money(suite, project):
    write_suite(project, {"a": {}, "b": {}, "c": {}, "d": {}}, max_budget_usd=0.5, concurrency=4)
    code, report, runs = suite()
    assert (code, runs, report["costUsd"]) == (3, 2, 0.5)


def test_runs_whose_own_caps_fit_the_budget_go_at_once(suite, project, tmp_path):
    meeting = tmp_path / "meeting"
    meeting.mkdir()
    body = f"""
open(f"{meeting}/{{os.getpid()}}", "w")
while len(os.listdir("{meeting}")) < 2: time.sleep(0.01)
end(total_cost_usd=0.1)"""
    stand_in(tmp_path / "host", body)
    capped = {"claude": {"max_budget_usd": 0.25, "timeout_seconds": 60}}
    write_suite(project, {"a": capped, "b": capped}, max_budget_usd=0.5, concurrency=2)
    assert suite()[0] == 0


def test_a_budget_is_not_kept_on_trust(suite, project, tmp_path):
    quick_host(tmp_path, cost=None)
    write_suite(project, {"a": {}, "b": {}})
    code, report, runs = suite("--max-budget-usd", "5")
    assert (code, runs, report["costUsd"]) == (3, 1, None)


@pytest.mark.parametrize("command", [["suite"], ["flake", ".canary/a.canary.yml"]])
def test_a_missing_executable_is_no_regression(canary, project, command):
    write_suite(project, {"a": PASSING})
    done = canary(*command, "-e", "absent", cwd=project)
    assert done.returncode == 3
    assert 'cannot find or run "absent"' in done.stdout


def test_combine_takes_all_shards_of_one_run_or_nothing(suite, canary, project):
    write_suite(project, {"a": PASSING, "b": FAILING})
    shards = [suite("--shard", f"{number}/3") for number in (1, 2, 3)]
    assert [code for code, _, _ in shards] == [0, 1, 0]
    first, second, spare = (report["artifactPath"] for _, report, _ in shards)

    done = canary("suite", "combine", spare, second, first, "--output", "out/all.json", cwd=project)
    whole = json.loads((project / "out/all.json").read_text())
    assert (done.returncode, whole["total"], whole["shard"], whole["skipped"]) == (1, 2, None, [])

    write_suite(project, {"b": PASSING})
    mended = suite("--shard", "2/3")[1]["artifactPath"]
    for given, message in (
        ([first, spare], "shard 2/3 is missing"),
        ([first, first, spare], "shard 1/3 is given more than once"),
        ([first, mended, spare], "different scenarios"),
        ([first, "README.md"], "README.md:1: not JSON"),
    ):
        done = canary("suite", "combine", *given, cwd=project)
        assert (done.returncode, message in done.stderr) == (2, True), done.stderr


def test_flake_judges_each_scenario_of_a_suite(suite, project, tmp_path):
    every_other = {"commands": [f"! rm '{tmp_path}/seen' && touch '{tmp_path}/seen'"]}
    tolerant = {"script": [], "verify": every_other, "stability": {"min_pass_rate": 0.5}}
    write_suite(project, {"a": PASSING, "b": tolerant, "c": FAILING}, reuse_results=True, fail_fast=True)
    args = ("--suite", ".canary/release.suite.yml", "--runs", "2", "--concurrency", "1")
    code, report, runs = suite(*args, command="flake")
    assert (code, runs, report["classification"], report["passRate"]) == (1, 6, "failing", 0)
    found = [(each["classification"], each["verdict"]) for each in report["scenarioStability"]]
    assert found == [("stable", "pass"), ("flaky", "pass"), ("failing", "fail")]
    assert suite(*args, "--dry-run", command="flake")[1]["runs"] == 6
