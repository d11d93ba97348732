from dataclasses import replace

import pytest

from claude_canary.report import Result
from claude_canary.reports.runs import as_run
from claude_canary.reports.scripted_calls import Ending, ScriptedCall
from claude_canary.scenarios.scenario import Stability
from claude_canary.suites.stability import judged, steadiness


def run(verdict="pass", files=(), **metrics):
    usual = {"totalTokens": 100, "toolCalls": 2, "durationMs": 5, "permissionDenied": 0}
    sequences = {"hookEventSequence": [], "permissionRequests": []}
    return as_run(Result("a", verdict, metrics={**usual, **sequences, **metrics}, data={"changedFiles": files}))


def unmet(results, wanted=None):
    return {check.id: check.verdict for check in judged(steadiness(results), wanted) if check.verdict != "pass"}


@pytest.mark.parametrize(
    ("results", "classification", "problems"),
    [
        ([run(), run(totalTokens=110, durationMs=900)], "stable", {}),
        ([run(), run(totalTokens=200)], "noisy", {}),
        ([run(), run(files=["a"])], "noisy", {}),
        ([run()] * 9 + [run("fail")], "noisy", {}),
        ([run()] * 8 + [run("fail")], "flaky", {"classification": "fail"}),
        ([run(files=[name]) for name in "abc"], "flaky", {"classification": "fail"}),
        ([run("fail")] * 2, "failing", {"classification": "fail"}),
        ([run(), run(), run("error")], "stable", {"measured": "error"}),
        ([run("error")] * 2, None, {"measured": "error"}),
    ],
)
def test_classes(results, classification, problems):
    assert (steadiness(results).classification, unmet(results)) == (classification, problems)


@pytest.mark.parametrize(
    ("key", "limit", "other"),
    [
        ("min_pass_rate", 0.6, run("fail")),
        ("max_changed_file_variants", 1, run(files=["a"])),
        ("max_hook_sequence_variants", 1, run(hookEventSequence=["Stop"])),
        ("max_permission_sequence_variants", 1, run(permissionRequests=[{"toolName": "Bash"}])),
        ("max_total_tokens_cv", 0.49, run(totalTokens=300)),
        ("max_tool_calls_cv", 0.49, run(toolCalls=6)),
    ],
)
def test_each_key_of_the_stability_block(key, limit, other):
    wanted = Stability(**{key: limit})
    assert unmet([run(), run()], wanted) == {}
    assert unmet([run(), other], wanted) == {f"stability.{key}": "fail"}


def test_the_block_passes_neither_an_unknown_figure_nor_a_scenario_that_never_passes():
    unknown = [run(), run(totalTokens=None)]
    assert unmet(unknown, Stability(max_total_tokens_cv=1)) == {"stability.max_total_tokens_cv": "error"}
    assert unmet([run("fail")] * 2, Stability(min_pass_rate=0)) == {"classification": "fail"}


def test_hooks_that_were_not_reported_are_not_steady():
    results = [run(hookEventSequence=None)] * 2
    assert unmet(results, Stability(max_hook_sequence_variants=1)) == {"stability.max_hook_sequence_variants": "error"}


def scripted(verdict="pass", ending=("succeeded",), **metrics):
    calls = [ScriptedCall(1, 1, "Bash(make)", Ending(*ending)).to_json()]
    return replace(run(verdict, scriptedCalls=calls, **metrics), model="scripted")


@pytest.mark.parametrize(
    ("usual", "other", "classification", "named"),
    [
        ({}, {}, "stable", []),
        ({}, {"verdict": "fail"}, "noisy", []),
        ({"ending": ("refused", "hook")}, {"ending": ("refused", "prompt")}, "flaky", ["Bash(make) of step 1"]),
        ({"ending": ("refused", "hook")}, {"ending": ("refused",)}, "noisy", ["Bash(make) of step 1"]),
        ({}, {"ending": ("failed",)}, "noisy", ["Bash(make) of step 1"]),
        ({"hookEndings": {}}, {"hookEndings": {"Stop": {"failed": 1}}}, "noisy", ["the Stop hooks"]),
        ({"hookEndings": {"Stop": {"silent": 1}}}, {"hookEndings": {"Stop": {"unfinished": 1}}}, "stable", []),
        ({"fileEdits": {"a": "1"}}, {"fileEdits": {"a": "2"}}, "noisy", ["what became of a"]),
    ],
)
def test_a_script_is_to_end_alike_each_time(usual, other, classification, named):
    results = [scripted(**usual)] * 9 + [scripted(**other)]
    seen = steadiness(results)
    assert (seen.classification, [one.subject for one in seen.unsteady]) == (classification, named)
    assert unmet(results, Stability()) == {}
