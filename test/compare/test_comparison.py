import pytest

from claude_canary.compare.comparison import compare
from claude_canary.compare.report import Side, comparison_report
from claude_canary.report import Check, Result
from claude_canary.reports.runs import as_run
from claude_canary.scenarios.scenario import Regressions
from rig.scenarios import scenario

VERDICTS = {"p": "pass", "f": "fail", "e": "error"}


def runs(letters):
    return [as_run(Result("x", VERDICTS[letter], [Check("why", VERDICTS[letter], "a", "b")])) for letter in letters]


def using(metric, *values):
    return [as_run(Result("x", "pass", metrics={metric: value})) for value in values]


@pytest.mark.parametrize(
    ("baseline", "candidate", "verdict", "inconclusive"),
    [
        ("p", "p", "pass", False),
        ("p", "f", "fail", False),
        ("f", "p", "pass", False),
        ("f", "f", "fail", False),
        ("e", "p", "error", False),
        ("e", "f", "error", False),
        ("p", "e", "error", False),
        ("", "p", "error", False),
        ("fff", "fff", "fail", False),
        ("ppp", "ppf", "error", True),
        ("ppf", "ppf", "pass", False),
        ("pppppppppp", "pppppfffff", "fail", False),
        ("ppp", "ppe", "error", False),
        ("ppp", "ffe", "fail", False),
    ],
)
def test_verdicts(baseline, candidate, verdict, inconclusive):
    found = compare(runs(baseline), runs(candidate), Regressions())
    assert (found.verdict, found.inconclusive) == (verdict, inconclusive)


@pytest.mark.parametrize(
    ("key", "metric", "at_the_limit"),
    [
        ("max_total_tokens_increase_pct", "totalTokens", 55),
        ("max_input_tokens_increase_pct", "inputTokens", 55),
        ("max_output_tokens_increase_pct", "outputTokens", 55),
        ("max_reported_cost_increase_pct", "costUsd", 55),
        ("max_tool_calls_increase_pct", "toolCalls", 55),
        ("max_permission_prompts_increase", "permissionPrompts", 60),
        ("max_permission_denied_increase", "permissionDenied", 60),
    ],
)
def test_a_threshold_is_inclusive_and_needs_both_figures(key, metric, at_the_limit):
    def verdict(before, after):
        return compare(using(metric, before), using(metric, after), Regressions(**{key: 10})).verdict

    assert [verdict(50, at_the_limit), verdict(50, at_the_limit + 1), verdict(50, 0)] == ["pass", "fail", "pass"]
    assert [verdict(None, 1), verdict(1, None)] == ["error", "error"]


def test_rounding_does_not_break_a_threshold_and_any_rise_from_zero_does():
    limits = Regressions(max_reported_cost_increase_pct=10)
    assert compare(using("costUsd", 0.7), using("costUsd", 0.77), limits).verdict == "pass"
    assert compare(using("costUsd", 0), using("costUsd", 0), limits).verdict == "pass"
    assert compare(using("costUsd", 0), using("costUsd", 0.01), limits).verdict == "fail"


def test_a_rise_within_the_noise_of_the_runs_is_inconclusive():
    limits, before = Regressions(max_total_tokens_increase_pct=10), using("totalTokens", 900, 1000, 1100)
    noisy = compare(before, using("totalTokens", 800, 1200, 1600), limits)
    assert noisy.inconclusive
    assert "1,000 (95% interval 751.2 to 1,248.8)" in noisy.checks[-1].actual
    assert compare(before, using("totalTokens", 1900, 2000, 2100), limits).verdict == "fail"
    within = compare(before, using("totalTokens", 600, 1000, 1400), limits)
    assert (within.verdict, within.checks[-1].actual.startswith("inconclusive")) == ("pass", True)


@pytest.mark.parametrize(
    ("sequence", "failures", "verdict"),
    [(["A", "B"], 0, "pass"), (["B", "A"], 0, "fail"), ([], 0, "fail"), (["A", "B"], 1, "fail"), (None, None, "error")],
)
def test_the_same_hook_sequence_means_hooks_that_still_work(sequence, failures, verdict):
    after = as_run(Result("x", "pass", metrics={"hookEventSequence": sequence, "hookFailures": failures}))
    limits = Regressions(require_same_hook_sequence=True)
    assert compare(using("hookEventSequence", ["A", "B"]), [after], limits).verdict == verdict


@pytest.mark.parametrize(
    ("baseline", "candidate", "words"),
    [("p", "f", "regressed"), ("pff", "fff", "differ is inconclusive"), ("ff", "ff", "and so does the baseline")],
)
def test_a_failure_is_called_a_regression_only_with_evidence(baseline, candidate, words):
    report = comparison_report("compare", scenario(), Side("a", runs(baseline)), Side("b", runs(candidate)))
    assert (report.verdict, words in " ".join(report.summary)) == ("fail", True)


def test_a_rise_that_fails_is_never_shown_as_none():
    limits = Regressions(max_total_tokens_increase_pct=0)
    check = compare(using("totalTokens", 38_562), using("totalTokens", 38_568), limits).checks[-1]
    assert (check.verdict, check.actual) == ("fail", "38,562 → 38,568: up by less than 0.1%")
