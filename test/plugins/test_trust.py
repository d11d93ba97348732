import json

import pytest

from claude_canary.errors import CanaryError
from claude_canary.plugins.trust import judge_trust
from claude_canary.report import Report, Result

EVENTS = ["SessionStart", "PreToolUse", "PostToolUse", "PreToolUse"]


def ours(sequence=EVENTS, kind="run"):
    result = Result("a", "pass", metrics={"hookEventSequence": sequence, "hookFailures": 0})
    return Report(kind, "pass", results=[result]).to_json()


def imported(sequence, **fields):
    head = {"schemaVersion": 1, "scenario": "a", "passed": True, "createdAt": "2026-01-01T00:00:00.000Z"}
    return {**head, "claudeTimedOut": False, "claudeExitCode": 0, "metrics": {"hookEventSequence": sequence}, **fields}


@pytest.fixture
def judge(tmp_path):
    def run(policy, result):
        (tmp_path / "policy.yml").write_text(policy, encoding="utf-8")
        (tmp_path / "run.json").write_text(json.dumps(result))
        return judge_trust(tmp_path / "run.json", tmp_path / "policy.yml")

    return run


@pytest.mark.parametrize(
    ("policy", "verdict"),
    [
        ("\ufeffrequire_events:\r\n\r\n  - Session*\r\n", "pass"),
        ("require_events: [Stop]", "fail"),
        ("forbid_events: [Stop]", "pass"),
        ("forbid_events: ['{Stop,PostToolUse}']", "fail"),
        ("max_occurrences: {'*ToolUse': 3}", "pass"),
        ("max_occurrences: {'*ToolUse': 2}", "fail"),
        ("{deny_unexpected: true, require_events: [SessionStart], max_occurrences: {'P*': 9}}", "pass"),
        ("{deny_unexpected: true, require_events: [SessionStart]}", "fail"),
        ("forbid_events: [SessionEnd]", "error"),
        ("require_events: [SessionEnd]", "error"),
    ],
)
def test_rules(judge, policy, verdict):
    assert judge(policy, ours()).verdict == judge(policy, imported(EVENTS)).verdict == verdict


@pytest.mark.parametrize(
    "result",
    [
        ours(None),
        imported([]),
        imported(EVENTS, passed=False, claudeExitCode=1),
        imported(EVENTS, passed=False, claudeTimedOut=True),
    ],
)
def test_a_run_without_evidence_does_not_pass(judge, result):
    assert judge("forbid_events: [Stop]", result).verdict == "error"


def test_a_whole_run_of_ours_with_no_hook_passes_and_a_misspelling_is_named(judge):
    assert judge("forbid_events: [PreToolUse]", ours([])).verdict == "pass"
    assert 'did you mean "PreToolUse"' in judge("require_events: [PreToolUs]", ours([])).summary[-1]
    with pytest.raises(CanaryError, match='did you mean "PreToolUse"'):
        judge("forbid_events: [PreToolUs]", ours([]))


@pytest.mark.parametrize(
    "policy",
    [
        "forbid_events: [PreTooluse]",
        "forbid_events: [pre*]",
        "forbid_events: [Stop|PreToolUse]",
        "max_occurrences: {pre_tool_use: 0}",
    ],
)
def test_an_event_is_forbidden_in_any_spelling(judge, policy):
    assert judge(policy, ours(["PreToolUse"])).verdict == "fail"


def test_an_event_that_is_never_reported_cannot_be_forbidden(judge):
    assert judge("forbid_events: [PreCompact]", ours(["Stop"])).verdict == "error"


@pytest.mark.parametrize(
    ("policy", "result", "message"),
    [
        ("{}", ours(), "no rule"),
        ("forbid_event: [Stop]", ours(), 'policy.yml:1: .*did you mean "forbid_events"'),
        ("\nforbid_events: ['PreToolUse:Bash']", ours(), "policy.yml:2: .*can match no event"),
        ("max_occurrences: {Stop: -1}", ours(), "at least 0"),
        ("version: 2", ours(), "newer"),
        ("forbid_events: [Stop]", ours(kind="suite"), "not that of one run"),
        ("forbid_events: [Stop]", ours("Stop"), "must be a list"),
        ("forbid_events: [Stop]", [], "not a result"),
    ],
)
def test_bad_input(judge, policy, result, message):
    with pytest.raises(CanaryError, match=message):
        judge(policy, result)


@pytest.mark.parametrize(("failed", "verdict"), [(["Stop"], "pass"), (["PreToolUse"], "fail"), (None, "fail")])
def test_a_failed_hook_counts_against_its_own_event_or_if_unnamed_against_all(judge, failed, verdict):
    run = ours([*EVENTS, "Stop"])
    run["results"][0]["metrics"].update(hookFailures=1, failedHookEvents=failed)
    assert judge("require_events: [PreToolUse]", run).verdict == verdict
