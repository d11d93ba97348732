"""How steadily repeated runs of one scenario end."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean, pstdev
from typing import Any, Literal, NamedTuple

from claude_canary.report import Check
from claude_canary.reports.checks import check
from claude_canary.reports.fingerprint import grouped
from claude_canary.reports.many_runs import measured
from claude_canary.reports.rates import Rate, percent, rate_of
from claude_canary.reports.runs import RunResult
from claude_canary.scenarios.scenario import Stability
from claude_canary.suites.unsteady import Unsteady, unsteady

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
        return {
            "min": self.least,
            "max": self.most,
            "mean": self.mean,
            "coefficientOfVariation": self.cv,
        }


class Steadiness(NamedTuple):
    """Runs that could not be measured count in `results` alone."""

    results: Sequence[RunResult]
    rate: Rate
    changed_file_variants: int
    hook_sequence_variants: int | None  # None: the release does not report hooks
    permission_sequence_variants: int
    tokens: Spread | None
    tool_calls: Spread | None
    duration_ms: Spread | None
    unsteady: Sequence[Unsteady] = ()

    @property
    def classification(self) -> Class | None:
        if self.rate.value is None:
            return None
        if not self.rate.passes:
            return "failing"
        if any(one.is_a_guard for one in self.unsteady):
            return "flaky"
        variants = max(
            self.changed_file_variants,
            self.hook_sequence_variants or 0,
            self.permission_sequence_variants,
        )
        varies = any(spread.cv > _STABLE_CV for spread in (self.tokens, self.tool_calls) if spread)
        if self.rate.value == 1 and variants == 1 and not (varies or self.unsteady):
            return "stable"
        if self.rate.value >= _NOISY_RATE and variants <= _NOISY_VARIANTS:
            return "noisy"
        return "flaky"

    def to_json(self) -> dict[str, Any]:
        failed = (
            each.id for result in self.results for each in result.checks if each.verdict == "fail"
        )
        spreads = {
            "totalTokens": self.tokens,
            "toolCalls": self.tool_calls,
            "durationMs": self.duration_ms,
        }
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
            "unsteady": [one.to_json() for one in self.unsteady],
            "fingerprintCounts": {
                mark.id: len(alike) for mark, alike in grouped(self.results).items()
            },
            "assertionFailureFrequency": dict(Counter(failed)),
            "metrics": {name: spread and spread.to_json() for name, spread in spreads.items()},
        }


def steadiness(results: Sequence[RunResult]) -> Steadiness:
    runs = measured(results)
    hook_sequences = [run.used.hook_event_sequence for run in runs]
    return Steadiness(
        results=results,
        rate=rate_of(results),
        changed_file_variants=_variants(run.changed_files for run in runs),
        hook_sequence_variants=None if None in hook_sequences else _variants(hook_sequences),
        permission_sequence_variants=_variants(map(_permissions, runs)),
        tokens=_spread([run.used.total_tokens for run in runs]),
        tool_calls=_spread([run.used.tool_calls for run in runs]),
        duration_ms=_spread([run.used.duration_ms for run in runs]),
        unsteady=unsteady(runs),
    )


def judged(seen: Steadiness, wanted: Stability | None) -> Iterator[Check]:
    """With a `stability` block that decides, but a scenario that never passes fails whatever the block allows."""
    runs = len(seen.results)
    if seen.rate.runs < runs:
        yield Check(
            "measured",
            "error",
            f"all {runs} runs are measured",
            f"{runs - seen.rate.runs} could not be",
        )
    if seen.rate.value is None:
        return
    if wanted is None or seen.classification == "failing":
        holds = seen.classification in ("stable", "noisy")
        yield check("classification", holds, "stable or noisy", str(seen.classification))
    if wanted is None:
        return
    holds = seen.rate.value >= wanted.min_pass_rate
    yield check(
        "stability.min_pass_rate",
        holds,
        f"at least {percent(wanted.min_pass_rate)}",
        percent(seen.rate.value),
    )
    for key, value in (
        ("max_changed_file_variants", seen.changed_file_variants),
        ("max_hook_sequence_variants", seen.hook_sequence_variants),
        ("max_permission_sequence_variants", seen.permission_sequence_variants),
        ("max_total_tokens_cv", _cv(seen.tokens)),
        ("max_tool_calls_cv", _cv(seen.tool_calls)),
    ):
        most = getattr(wanted, key)
        if most is not None and value is None:
            yield Check(
                f"stability.{key}", "error", f"at most {most}", "Claude Code did not report it"
            )
        elif most is not None:
            yield check(f"stability.{key}", value <= most, f"at most {most}", f"{value:.3g}")


def _variants(values: Iterable[object]) -> int:
    return len(set(map(json.dumps, values)))


def _permissions(run: RunResult) -> object:
    prompts = [request["toolName"] for request in run.used.permission_requests or ()]
    return prompts, run.used.permission_denied


def _spread(figures: Sequence[float | None]) -> Spread | None:
    """None unless every run reported the figure."""
    values = [figure for figure in figures if figure is not None]
    if not values or len(values) < len(figures):
        return None
    mean = fmean(values)
    if not mean:
        return Spread(0, 0, mean, 0)
    return Spread(min(values), max(values), mean, pstdev(values) / mean)


def _cv(spread: Spread | None) -> float | None:
    if spread is None:
        return None
    return spread.cv
