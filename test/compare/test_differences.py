"""Which changes in a call's end fail a comparison, and what its verdict leaves out."""

import json

import pytest

from claude_canary.compare import ineffective, unread_settings
from claude_canary.compare.report import Side, comparison_report
from claude_canary.compare.unexercised import Change
from claude_canary.report import Check, Result
from claude_canary.reports.runs import as_run
from claude_canary.reports.scripted_calls import BROKEN_HOOK, Ending, ScriptedCall
from claude_canary.suites.named_scripts import SETTINGS
from rig.scenarios import scenario

DONE = Ending("succeeded")
FAILED = Ending("failed")
HOOK, RULE, PROMPT, BROKEN, UNSAID = (Ending("refused", by) for by in ("hook", "rule", "prompt", BROKEN_HOOK, None))


def run(ending=DONE, failing=None, stated=False, **metrics):
    calls = [ScriptedCall(1, 1, "Bash(make)", ending, stated).to_json()]
    checks = [Check(failing, "fail", "a", "b")] if failing else []
    return as_run(Result("x", "fail" if failing else "pass", checks, {"scriptedCalls": calls, **metrics}))


def compared(baseline, candidate, **fields):
    report = comparison_report("compare", scenario(script=[], **fields), Side("a", baseline), Side("b", candidate))
    return report.verdict, "\n".join(report.summary), report.data["differences"]


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        *((DONE, after, "fail") for after in (FAILED, HOOK, PROMPT, BROKEN, UNSAID)),
        *((HOOK, after, "fail") for after in (DONE, FAILED, PROMPT, BROKEN)),
        (HOOK, RULE, "pass"),
        (FAILED, DONE, "pass"),
        (PROMPT, DONE, "pass"),
        (PROMPT, HOOK, "pass"),
        (DONE, Ending("succeeded", asked=True), "pass"),
    ],
)
def test_a_call_that_ends_otherwise_is_named_and_fails_if_it_ends_worse(before, after, verdict):
    found, said, [difference] = compared([run(before)], [run(after)])
    assert (found, difference["baseline"], difference["candidate"]) == (verdict, str(before), str(after))
    assert ("No regression" in said, "Bash(make)" in said) == (False, verdict == "pass")


def test_a_refuser_that_is_not_known_is_no_difference():
    assert compared([run(HOOK)], [run(UNSAID)])[::2] == ("pass", [])


def test_the_scenario_can_say_that_the_change_is_meant():
    assert compared([run(failing="files_absent: a")], [run(RULE)])[0] == "pass"
    assert compared([run(failing="script.outcome: step 1", stated=True)], [run(RULE, stated=True)])[0] == "pass"
    assert compared([run(failing="script.outcome: step 2")], [run(RULE)])[0] == "fail"
    sides = [run(permissionDenied=0)], [run(RULE, permissionDenied=1)]
    assert compared(*sides, regressions={"max_permission_denied_increase": 1})[0] == "pass"


def test_a_call_whose_end_varies_proves_no_regression():
    assert compared([run(), run()], [run(), run(FAILED)])[0] == "error"
    assert compared([run(), run(FAILED)], [run(FAILED), run(FAILED)])[0] == "pass"


@pytest.mark.parametrize("stored", [None, [], [7, {"step": "one"}]])
def test_a_baseline_without_calls_still_compares(stored):
    verdict, said, _ = compared([run(scriptedCalls=stored)], [run(FAILED)])
    assert (verdict, "does not say how its calls ended" in said) == ("pass", stored is None)


def test_what_the_verdict_leaves_out_is_named():
    flaky = [run(), run(failing="a"), run(failing="a")]
    assert "under the 90% of stability" in compared(flaky, flaky, stability={"min_pass_rate": 0.9})[1]
    assert "stability" not in compared(flaky, flaky, stability={"min_pass_rate": 0.3})[1]
    assert "went from 2 to 41" in compared([run(deferredMcpTools=2)], [run(deferredMcpTools=41)])[1]
    down = [run(mcpServers={"db": "failed"})]
    assert "db: connected → failed to start" in compared([run(mcpServers={"db": "connected"})], down)[1]
    assert "warning" not in compared(down, down)[1]


def test_a_change_that_cannot_steer_the_run_is_named(tmp_path):
    (tmp_path / "CLAUDE.md").write_text("@style.md")
    (tmp_path / "style.md").write_text("Use npm.")
    settings = {"model": "haiku", "permissions": {"defaultMode": "plan"}}
    change = Change(tmp_path, ["style.md", "README.md", "web/CLAUDE.md"], {}, {".claude/settings.json": settings})

    def said(**fields):
        return json.dumps(list(ineffective.warnings(scenario(**fields), change)))

    assert said() == "[]"
    assert "changing style.md, web/CLAUDE.md, the model;" in said(script=[])
    assert "claude.model overrides" in said(claude={"model": "sonnet"})
    assert "claude.permission_mode overrides" in said(claude={"permission_mode": "default"})


def stop(**endings):
    return run(hookEndings={"Stop": endings} if endings else {}, hookFailures=endings.get("failed", 0))


@pytest.mark.parametrize(
    ("before", "after", "verdicts"),
    [
        ([stop(silent=1)], [stop(failed=1)], ["fail"]),
        ([stop(silent=1, failed=1)], [stop(failed=2)], ["fail"]),
        ([stop(silent=1)], [stop(failed=1), stop(silent=1)], ["error"]),
        ([stop(silent=2)], [stop(silent=1)], ["pass"]),
        ([stop(silent=1)], [stop()], ["pass"]),
        ([stop(blocked=1)], [stop(printed=1)], ["pass"]),
        ([stop(silent=1)], [stop(**{"timed out": 1})], ["pass"]),
        ([stop(silent=1)], [stop(unfinished=1)], []),
        ([stop(blocked=1, silent=1)], [stop(silent=1, unfinished=1)], ["pass"]),
        ([stop(printed=1)], [stop(ran=1)], []),
        ([stop(silent=1)], [stop(silent=1, failed=1)], []),
        ([stop(failed=1)], [stop(silent=1)], []),
        ([stop(unfinished=1)], [stop(failed=1)], []),
        ([stop(silent=1), stop(failed=1)], [stop(failed=1)], []),
        # Older baselines and live runs have only the events.
        ([run(hookEventSequence=["Stop"], hookFailures=0)], [stop(failed=1)], ["fail"]),
        ([run(hookEventSequence=["Stop"], hookFailures=0)], [stop()], ["pass"]),
        ([run(hookEventSequence=["Stop"], hookFailures=0)], [stop(printed=1)], []),
        ([run(hookEventSequence=["Stop"], hookFailures=1)], [stop(failed=1)], []),
        ([run(hookEventSequence=["Stop"], hookFailures=0)], [run(failedHookEvents=["Stop"])], ["pass"]),
        ([run(hookEndings={"Stop": 7}, fileEdits=[], subagents={"a": 1})], [stop(failed=1)], []),
    ],
)
def test_a_hook_that_ends_otherwise_is_named_and_fails_if_it_broke(before, after, verdicts):
    verdict, said, found = compared(before, after)
    assert ([one["verdict"] for one in found], verdict) == (verdicts, [*verdicts, "pass"][0])
    assert ("No regression" in said) == (not verdicts)


def test_the_scenario_can_accept_a_failing_hook():
    assert compared([stop(silent=1)], [stop(failed=1)], expect={"hooks": {"max_failures": 1}})[0] == "pass"


def test_a_mended_check_does_not_hide_a_call_that_ends_worse():
    verdict, said, _ = compared([run(HOOK, failing="tool_calls: Write")], [run(PROMPT)])
    assert (verdict, "but a call ends worse" in said) == ("pass", True)


def test_only_a_file_that_each_side_leaves_steadily_is_named():
    def named(*sides):
        return [one["subject"] for one in compared(*([run(fileEdits=one) for one in side] for side in sides))[2]]

    assert named([{"a": "1", "b": "1"}], [{"a": "2"}]) == ["what became of b", "what became of a"]
    assert named([{"a": "1"}, {"a": "3"}], [{"a": "2"}]) == []
    assert named([{"run-17.log": "1", "a": "unread"}], [{"run-18.log": "1", "a": "2"}]) == []


GUARD = '[{"hooks": [{"type": "command", "command": "guard"}]}]'
HOOKED = f'{{"hooks": {{"PreToolUse": {GUARD}}}}}'
DENYING = '{"permissions": {"deny": ["Read(.env)"]}}'


@pytest.mark.parametrize(
    ("before", "after", "is_broken"),
    [
        *((HOOKED, HOOKED.replace("PreToolUse", key), True) for key in ("PreTooluse", "pre_tool_use", "PreTool")),
        *(
            (HOOKED, HOOKED.replace("PreToolUse", key), False)
            for key in ("PostToolUse", "_PreToolUse", "xPreToolUse", "PreToolUse_off", "PreToolUseBatch", "PreToolUse2")
        ),
        (HOOKED, f'{{"PreToolUse": {GUARD}}}', True),
        (HOOKED, f'{{"hooks": {{"PreToolUse": {GUARD}, "PreToolUse": []}}}}', True),
        (HOOKED, f'{{"hooks": {{"PreToolUse": [], "PreToolUse": {GUARD}}}}}', False),
        (HOOKED, f'{{"disabledHooks": {{"PreToolUse": {GUARD}}}}}', False),
        (f'{{"hooks": {{"PreToolUse": {GUARD}, "preToolUse": {GUARD}}}}}', HOOKED.replace("Pre", "pre"), False),
        (HOOKED, "{}", False),
        *((DENYING, DENYING.replace("permissions", key), True) for key in ("permission", "Permissions")),
        (DENYING, DENYING.replace("permissions", "oldPermissions"), False),
        (DENYING, DENYING.replace("deny", "denied"), True),
        (DENYING, DENYING.replace("deny", "ask"), False),
    ],
)
def test_a_setting_that_is_still_written_but_no_longer_read_is_broken(tmp_path, before, after, is_broken):
    name = ".claude/settings.json"
    sides = ({**{key: {} for key in SETTINGS}, name: json.loads(text)} for text in (before, after))
    change = Change(tmp_path, [name], *sides, {name: after.encode()})
    assert [check.verdict for check in unread_settings.checks(change, name)] == ["fail"] * is_broken
