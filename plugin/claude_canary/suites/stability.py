"""How steadily repeated runs of one scenario end."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean, pstdev
from typing import Any, Literal, NamedTuple

from claude_canary.report import Check, Result
from claude_canary.reports.checks import check
from claude_canary.reports.fingerprint import grouped
from claude_canary.reports.rates import Rate, percent, rate_of
from claude_canary.scenarios.scenario import Stability

Class = Literal["stable", "noisy", "flaky", "failing"]
BEST_TO_WORST: Sequence[Class] = ("stable", "noisy", "flaky", "failing")

_STABLE_CV = 0.1
_NOISY_RATE = 0.9
_NOISY_VARIANTS = 2


class Spread(NamedTuple):
    least: float
    most: float
    mean: float
    cv: float  # the population's standard deviation over its mean

    def to_json(self) -> dict[str, float]:
        return {"min": self.least, "max": self.most, "mean": self.mean, "coefficientOfVariation": self.cv}


class Steadiness(NamedTuple):
    """Runs that could not be measured count in `results` alone."""

    results: Sequence[Result]
    rate: Rate
    changed_file_variants: int
    hook_sequence_variants: int | None  # None: the release does not report hooks
    permission_sequence_variants: int
    spreads: dict[str, Spread | None]

    @property
    def classification(self) -> Class | None:
        if self.rate.value is None:
            return None
        if not self.rate.passes:
            return "failing"
        variants = max(self.changed_file_variants, self.hook_sequence_variants or 0, self.permission_sequence_variants)
        varies = any((self.cv(metric) or 0) > _STABLE_CV for metric in ("totalTokens", "toolCalls"))
        if self.rate.value == 1 and variants == 1 and not varies:
            return "stable"
        return "noisy" if self.rate.value >= _NOISY_RATE and variants <= _NOISY_VARIANTS else "flaky"

    def cv(self, metric: str) -> float | None:
        spread = self.spreads[metric]
        return spread.cv if spread else None

    def to_json(self) -> dict[str, Any]:
        failed = (each.id for result in self.results for each in result.checks if each.verdict == "fail")
        return {
            "classification": self.classification,
            "runs": len(self.results),
            "passedRuns": self.rate.passes,
            "unmeasuredRuns": len(self.results) - self.rate.runs,
            "passRate": self.rate.value,
            "interval": self.rate.to_json()["interval"],
            "changedFileVariants": self.changed_file_variants,
            "hookSequenceVariants": self.hook_sequence_variants,
            "permissionSequenceVariants": self.permission_sequence_variants,
            "fingerprintCounts": {mark.id: len(alike) for mark, alike in grouped(self.results).items()},
            "assertionFailureFrequency": dict(Counter(failed)),
            "metrics": {name: spread.to_json() if spread else None for name, spread in self.spreads.items()},
        }


def steadiness(results: Sequence[Result]) -> Steadiness:
    measured = [result for result in results if result.verdict != "error"]
    sequences = [result.metrics["hookEventSequence"] for result in measured]
    return Steadiness(
        results=results,
        rate=rate_of(results),
        changed_file_variants=_variants(result.data["changedFiles"] for result in measured),
        hook_sequence_variants=None if None in sequences else _variants(sequences),
        permission_sequence_variants=_variants(map(_permissions, measured)),
        spreads={name: _spread(measured, name) for name in ("totalTokens", "toolCalls", "durationMs")},
    )


def judged(seen: Steadiness, wanted: Stability | None) -> Iterator[Check]:
    """With a `stability` block that decides, but a scenario that never passes fails whatever the block allows."""
    runs = len(seen.results)
    if seen.rate.runs < runs:
        yield Check("measured", "error", f"all {runs} runs are measured", f"{runs - seen.rate.runs} could not be")
    if seen.rate.value is None:
        return
    if wanted is None or seen.classification == "failing":
        holds = seen.classification in ("stable", "noisy")
        yield check("classification", holds, "stable or noisy", str(seen.classification))
    if wanted is None:
        return
    holds = seen.rate.value >= wanted.min_pass_rate
    yield check("stability.min_pass_rate", holds, f"at least {percent(wanted.min_pass_rate)}", percent(seen.rate.value))
    for key, value in (
        ("max_changed_file_variants", seen.changed_file_variants),
        ("max_hook_sequence_variants", seen.hook_sequence_variants),
        ("max_permission_sequence_variants", seen.permission_sequence_variants),
        ("max_total_tokens_cv", seen.cv("totalTokens")),
        ("max_tool_calls_cv", seen.cv("toolCalls")),
    ):
        most = getattr(wanted, key)
        if most is not None and value is None:
            yield Check(f"stability.{key}", "error", f"at most {most}", "Claude Code did not report it")
        elif most is not None:
            yield check(f"stability.{key}", value <= most, f"at most {most}", f"{value:.3g}")


def _variants(values: Iterable[object]) -> int:
    return len(set(map(json.dumps, values)))


def _permissions(result: Result) -> object:
    prompts = [request["toolName"] for request in result.metrics["permissionRequests"] or ()]
    return prompts, result.metrics["permissionDenied"]


def _spread(results: Sequence[Result], metric: str) -> Spread | None:
    values = [result.metrics[metric] for result in results]
    if not values or None in values:
        return None
    mean = fmean(values)
    return Spread(min(values), max(values), mean, pstdev(values) / mean if mean else 0)
