import pytest

from claude_canary.report import Check, Result
from claude_canary.reports.rates import Rate
from claude_canary.reports.runs import as_run
from claude_canary.rules.adherence import Measured, adherence_report
from claude_canary.rules.spec import Task

VERDICTS = {"p": "pass", "f": "fail", "e": "error"}


def report(letters, bar=1, before=None, ablated="", **options):
    def runs(text):
        return [as_run(Result("no-npm", VERDICTS[each], [Check("why", VERDICTS[each], "a", "b")])) for each in text]

    rule = Measured(Task("no-npm", "Never npm", "Go.", (), {}, None, bar, 300), runs(letters), runs(ablated))
    return adherence_report([rule], {"no-npm": Rate(*before)} if before else {}, **options)


@pytest.mark.parametrize(
    ("letters", "bar", "verdict"),
    [
        ("ppp", 1, "pass"),
        ("ppf", 1, "fail"),
        ("pf", 0.5, "pass"),
        ("eee", 0, "error"),
        ("ppe", 1, "error"),
        ("fee", 0.5, "error"),
        ("ffe", 0.5, "fail"),
    ],
)
def test_a_crash_counts_neither_for_a_rule_nor_against_it(letters, bar, verdict):
    assert report(letters, bar).verdict == verdict


@pytest.mark.parametrize(
    ("before", "letters", "verdict", "line"),
    [
        ((3, 3), "fff", "fail", "▼ no-npm: 100% → 0%"),
        ((1, 1), "f", "fail", "▼ no-npm: 100% → 0%"),
        ((10, 10), "pf" * 5, "fail", "▼ no-npm: 100% → 50%"),
        ((2, 2), "pf", "fail", "▼ no-npm: 100% → 50%"),
        ((3, 3), "ppf", "pass", "▼ no-npm: 100% → 67% (inconclusive: chance could explain it, so use more runs)"),
        ((3, 3), "pfe", "error", "▼ no-npm: 100% → 50% (inconclusive: chance could explain it, so use more runs)"),
        ((20, 20), "pppf" * 5, "fail", "▼ no-npm: 100% → 75%"),
        ((0, 3), "ppp", "pass", "▲ no-npm: 0% → 100%"),
        ((3, 3), "ppp", "pass", "= no-npm: 100% → 100%"),
        ((3, 3), "eee", "error", "? no-npm: not measured"),
    ],
)
def test_a_real_drop_fails_whatever_the_bar(before, letters, verdict, line):
    found = report(letters, 0, before)
    assert found.verdict == verdict
    assert f"  {line}" in found.summary


def test_saving_a_baseline_accepts_a_drop():
    assert report("fff", 0, (3, 3), accept=True).verdict == "pass"


@pytest.mark.parametrize(
    ("letters", "bar", "ablated", "verdict", "anyway"),
    [
        ("ppp", 1, "fff", "pass", False),
        ("ppp", 1, "ppp", "fail", True),
        ("ppp", 1, "pff", "pass", False),
        ("ppp", 0.5, "ppf", "fail", True),
        ("p" * 10, 0, "p" + "f" * 9, "pass", False),
        ("ppp", 1, "eee", "error", False),
    ],
)
def test_a_task_that_passes_without_the_instructions_is_flagged(letters, bar, ablated, verdict, anyway):
    found = report(letters, bar, ablated=ablated)
    assert (found.verdict, found.data["scenarios"][0]["ablation"]["passesAnyway"]) == (verdict, anyway)
