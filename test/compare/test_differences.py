"""Which changes in a call's end fail a comparison, and what its verdict leaves out."""

import json

import pytest

from claude_canary.compare import ineffective
from claude_canary.compare.report import Side, comparison_report
from claude_canary.compare.unexercised import Change
from claude_canary.report import Check, Result
from claude_canary.reports.runs import as_run
from claude_canary.reports.scripted_calls import BROKEN_HOOK, Ending, ScriptedCall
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
