"""The one comparison: the runs of a baseline against the runs of a candidate."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from claude_canary.compare.thresholds import INCONCLUSIVE, check_thresholds
from claude_canary.report import Check, Result, Verdict, overall
from claude_canary.reports import rates
from claude_canary.reports.rates import Rate
from claude_canary.scenarios.scenario import Regressions


class Comparison(NamedTuple):
    verdict: Verdict
    checks: Sequence[Check]  # the candidate's pass rate, then each threshold
    baseline: Rate
    candidate: Rate

    @property
    def inconclusive(self) -> bool:
        """The candidate looks worse, but only more runs can tell. The verdict is then `error`."""
        unjudged = [check for check in self.checks if check.verdict == "error"]
        return self.verdict == "error" and any(check.actual.startswith(INCONCLUSIVE) for check in unjudged)


def compare(baseline: Sequence[Result], candidate: Sequence[Result], limits: Regressions) -> Comparison:
    """Each side is one or more runs of the same scenario.

    The candidate fails if it never passes, if it really passes less often, or if it really breaks a threshold.
    A side with no measured run makes the verdict `error`, whatever the other did.
    """
    before, after = rates.rate_of(baseline), rates.rate_of(candidate)
    checks = [*unmeasured("baseline", baseline), *unmeasured("candidate", candidate)]
    if before.runs and after.runs:
        checks.append(_passing(before, after, candidate))
        checks += check_thresholds(measured(baseline), measured(candidate), limits)
    return Comparison(overall(check.verdict for check in checks), checks, before, after)


def measured(results: Sequence[Result]) -> list[Result]:
    return [result for result in results if result.verdict != "error"]


def telling(results: Sequence[Result]) -> Result:
    """The run that best explains a side: the first that failed, else that could not be measured, else that passed."""
    return min(results, key=lambda result: ("fail", "error", "pass").index(result.verdict))


def faults(results: Sequence[Result], verdict: Verdict) -> list[Check]:
    """The checks with this verdict, the first of each id."""
    found: dict[str, Check] = {}
    for check in (check for result in results for check in result.checks if check.verdict == verdict):
        found.setdefault(check.id, check)
    return list(found.values())


def unmeasured(side: str, results: Sequence[Result]) -> list[Check]:
    lost = [result for result in results if result.verdict == "error"]
    if results and not lost:
        return []
    count = f"{len(lost)} of {len(results)} runs could not be measured: " if len(results) > 1 else ""
    reasons = "; ".join(check.actual for check in faults(lost, "error")) or "it has no result"
    return [Check(f"{side}.measured", "error", "every run can be measured", count + reasons)]


def _passing(before: Rate, after: Rate, candidate: Sequence[Result]) -> Check:
    single = before.runs == after.runs == 1
    expected = "the candidate passes" + ("" if single else ", and no less often than the baseline")
    actual = ("it passes" if after.passes else "it fails") if single else f"{before} → {after}"
    if failed := faults(candidate, "fail"):
        actual += ": " + "; ".join(check.id for check in failed)
    if not after.passes or rates.change(before, after) == "lower":
        return Check("candidate.passes", "fail", expected, actual)
    if rates.fell(before, after):
        return Check("candidate.passes", "error", expected, f"{INCONCLUSIVE}, as chance could explain it: {actual}")
    return Check("candidate.passes", "pass", expected, actual)
