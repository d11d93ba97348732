"""The commands that need the real Claude Code keep their exit statuses and the keys of their JSON.

While recording, these tests also keep what the commands store, so this file's name sorts before those that open it.
"""

import json
from pathlib import Path

import pytest

import claude_canary as canary
from released.project import BAD, GOOD, keep_only
from released.recordings import RECORDING
from released.stored import keep, keep_text, restore
from released.user import git, write

pytestmark = pytest.mark.usefixtures("with_claude")


def keep_result(report, name):
    keep(report["artifactPath"], f"results/{name}.json")


def test_dry_runs(prints):
    prints("plugin-init greeter")
    for line in (
        "run",
        "run .canary/live.canary.yml --max-budget-usd 1",
        "suite",
        "flake --runs 2",
        "flake --suite .canary/release.suite.yml --runs 2",
        "rules",
        f"compare --from {GOOD} --to {BAD}",
        "pr-check --base main",
        "baseline update",
        "baseline propose",
        "experiment --baseline-config configs/a --candidate-config configs/b",
        "gateway-matrix .canary/gateways.yml",
        f"bisect --good {GOOD} --bad {BAD}",
        "watch",
        "plugin-matrix .canary/basic.canary.yml --plugin greeter --last 1",
        "plugin-suite --plugin greeter --last 1",
        "team-run",
        "lane run commands",
        "lane run scenarios",
    ):
        prints(f"{line} --dry-run")
    prints("suite --list --shard 1/2")
    prints("versions list")
    prints("versions list --published")
    prints(f"versions path {GOOD}")
    prints(f"versions install {GOOD}")


def test_run(prints):
    keep_result(prints("run"), "run")
    keep_result(prints("run -e ./absent", 3), "run-error")
    prints("run .canary/live.canary.yml --save-script saved.canary.yml")
    keep("saved.canary.yml", "saved.canary.yml")


@pytest.mark.long
def test_suite(prints):
    keep_result(prints("suite --shard 1/2", 1), "suite-1")
    keep_result(prints("suite --shard 2/2 --reuse-results"), "suite-2")
    (entry,) = Path(".canary/cache/results").glob("*.json")
    keep(entry, "reuse-entry.json")
    # An entry's name may change with what it depends on. Its content must still be read.
    restore("reuse-entry.json", entry)
    (result,) = prints("suite --shard 2/2 --reuse-results")["results"]
    assert result["cacheHit"]
    assert result["createdAt"] == canary.load_report(restore("reuse-entry.json")).results[0].created_at


def test_flake(prints):
    keep_result(prints("flake .canary/bad.canary.yml --runs 2", 1), "flake")
    prints("flake --suite .canary/basic.suite.yml --runs 2 -e ./absent", 3)


def test_rules(prints, user):
    if RECORDING:
        user.json("rules --save-baseline")
        keep(".claudemd-baseline.json", "rules-baseline.json")
    restore("rules-baseline.json", ".claudemd-baseline.json")
    keep_result(prints("rules --save-baseline"), "rules")


def test_recording(prints):
    prints("record task --prompt Go. --verify true")
    keep(".git/cc-canary/recordings/task.json", "recording.json")
    restore("recording.json", ".git/cc-canary/recordings/task.json")
    write("made.txt", "made")
    prints("save task")
    keep(".canary/task.canary.yml", "task.canary.yml")
    saved = canary.load_scenario(".canary/task.canary.yml")
    released = canary.load_scenario(restore("task.canary.yml"))
    assert (saved.prompts, saved.verify) == (released.prompts, released.verify)
    assert saved.recording._replace(recorded_at="") == released.recording._replace(recorded_at="")
    prints("replay task.canary.yml --dry-run")
    prints("replay task.canary.yml", 1)


@pytest.mark.long
def test_compare(prints):
    keep_result(prints(f"compare .canary/notify.canary.yml --from {GOOD} --to {BAD} --requests", 1), "compare")


def test_pr_check(prints):
    git("checkout", "-qb", "change")
    write("CLAUDE.md", "Never use yarn.\n")
    git("commit", "-qam", "Change")
    keep_result(prints("pr-check --base main"), "pr-check")


def test_baseline(prints):
    path = prints("baseline update")["baselinePath"]
    keep(path, "baseline.json")
    restore("baseline.json", ".canary/baselines/basic.json")
    prints("baseline check --dry-run")
    keep_result(prints("baseline check"), "baseline-check")
    keep(prints("baseline propose")["proposalPath"], "proposal.json")


def test_experiment(prints):
    report = prints("experiment --baseline-config configs/a --candidate-config configs/b --runs 1")
    keep_result(report, "experiment")


def test_gateway_matrix(prints):
    keep_result(prints("gateway-matrix .canary/gateways.yml"), "gateway-matrix")


def test_bisect(prints):
    report = prints(f"bisect .canary/notify.canary.yml --good {GOOD} --bad {BAD}")
    assert (report["lastGood"], report["firstBad"]) == (GOOD, BAD)
    keep_result(report, "bisect")


@pytest.mark.long
def test_watch(prints):
    watch = "watch --suite .canary/notify.suite.yml"
    keep_result(prints(f"{watch} --good {GOOD}", 1), "watch")
    keep(".canary/watch-state.json", "watch-state.json")
    restore("watch-state.json", ".canary/watch-state.json")
    assert prints(f"{watch} --check-only", 1)["firstBadRelease"] == BAD
    prints(watch, 1)
    prints(f"{watch} --accept")
    keep(".canary/watch-state.json", "watch-state-accepted.json")
    restore("watch-state-accepted.json", ".canary/watch-state.json")
    prints(watch)


@pytest.mark.long
def test_upgrade_check(prints):
    keep_only("notifier")
    report = prints(f"upgrade-check --from {GOOD} --to {BAD} --plugin-dir notifier", 1)
    keep_text(json.dumps(report, indent=2) + "\n", "results/upgrade-check.json")


def test_plugins(prints):
    prints("plugin-init greeter -o generated")
    keep("generated", "plugin-suite")
    restore("plugin-suite", ".canary/plugins/greeter")
    keep_result(prints(f"plugin-suite --plugin greeter --versions {BAD}"), "plugin-suite")
    load = ".canary/plugins/greeter/load.canary.yml"
    keep_result(prints(f"plugin-matrix {load} --plugin greeter --versions {BAD}"), "plugin-matrix")
    prints("plugin-init greeter --force")


def test_team(prints):
    keep_result(prints("team-run"), "team")


def test_lane_of_scenarios(prints):
    prints("lane run scenarios")


def test_a_failure_and_its_bundle(prints):
    keep_only(".canary/bad.canary.yml", "greeter/commands")
    failed = prints("run .canary/bad.canary.yml", 1)
    keep_result(failed, "run-failed")
    prints("repro {result} -o today", result=failed["artifactPath"])
    keep("today", "bundle")
    restore("bundle")
    prints("repro run bundle --dry-run")
    assert prints("repro run bundle", 1)["reproduced"]


def test_doctor(prints):
    prints("doctor --plugin greeter")


def test_demo(prints):
    prints("demo")


def test_python_api(prints):
    result = canary.run_scenario(".canary/basic.canary.yml")
    assert isinstance(result, canary.Result)
    assert result.passed
    prints.hold("run_scenario().data", dict(result.data))
    prints.hold("run_scenario().metrics", dict(result.metrics))
    prints.hold("run_scenario().to_json()", result.to_json())
    report = canary.run_suite(".canary/release.suite.yml", executable="./absent")
    assert isinstance(report, canary.Report)
    prints.hold("run_suite().data", dict(report.data))
    prints.hold("run_suite().to_json()", report.to_json())
