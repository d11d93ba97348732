"""The one comparison: the runs of a baseline against the runs of a candidate."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from claude_canary.compare.difference import Difference
from claude_canary.compare.differences import differences
from claude_canary.compare.thresholds import check_thresholds
from claude_canary.report import Check, Verdict, overall
from claude_canary.reports import rates
from claude_canary.reports.many_runs import faults, measured, unmeasured
from claude_canary.reports.rates import Rate
from claude_canary.reports.runs import RunResult
from claude_canary.scenarios.scenario import Regressions

PASS_RATE = "candidate.passes"

MoreChecks = Callable[[Sequence[RunResult], Sequence[RunResult]], Iterable[Check]]


class Comparison(NamedTuple):
    verdict: Verdict
    checks: Sequence[Check]  # the candidate's pass rate, each threshold, each harmful difference
    baseline: Rate
    candidate: Rate
    differences: Sequence[Difference] = ()

    @property
    def inconclusive(self) -> bool:
        """The candidate looks worse, but only more runs can tell. The verdict is then `error`."""
        unjudged = [check for check in self.checks if check.verdict == "error"]
        return self.verdict == "error" and any(check.reason == "inconclusive" for check in unjudged)


def compare(
    baseline: Sequence[RunResult],
    candidate: Sequence[RunResult],
    limits: Regressions,
    more_checks: MoreChecks | None = None,
    failing_hooks: int | None = None,
) -> Comparison:
    """Each side is one or more runs of the same scenario.

    The candidate fails if it never passes, if it really passes less often, if it really breaks a threshold,
    if a scripted call ends worse, or if a hook breaks while more fail than `failing_hooks`.
    A side with no measured run makes the verdict `error`, whatever the other did.
    """
    before = rates.rate_of(baseline)
    after = rates.rate_of(candidate)
    checks = [*unmeasured("baseline", baseline), *unmeasured("candidate", candidate)]
    found = []
    if before.runs and after.runs:
        checks.append(_passing(before, after, candidate))
        checks += check_thresholds(measured(baseline), measured(candidate), limits)
        found = differences(measured(baseline), measured(candidate), limits, failing_hooks)
        checks += (one.as_check() for one in found if one.verdict != "pass")
        if more_checks:
            checks += more_checks(measured(baseline), measured(candidate))
    return Comparison(overall(check.verdict for check in checks), checks, before, after, found)


def _passing(before: Rate, after: Rate, candidate: Sequence[RunResult]) -> Check:
    if before.runs == after.runs == 1:
        expected = "the candidate passes"
        actual = "it passes" if after.passes else "it fails"
    else:
        expected = "the candidate passes, and no less often than the baseline"
        actual = f"{before} → {after}"
    if failed := faults(candidate, "fail"):
        actual += ": " + "; ".join(dict.fromkeys(check.id for check in failed))

    if not after.passes or rates.change(before, after) == "lower":
        return Check(PASS_RATE, "fail", expected, actual)
    if rates.fell(before, after):
        actual = f"inconclusive, as chance could explain it: {actual}"
        return Check(PASS_RATE, "error", expected, actual, "inconclusive")
    return Check(PASS_RATE, "pass", expected, actual)
