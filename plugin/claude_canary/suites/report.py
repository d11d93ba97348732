"""The report of a suite, from one run or from all its shards."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from claude_canary.report import Report, Result, overall
from claude_canary.reports.checks import listing
from claude_canary.reports.fingerprint import fingerprint, grouped
from claude_canary.suites.selection import Shard
from claude_canary.trials.budget import cost

_REASONS = {
    "tag": "without the tag",
    "unaffected": "unaffected by the changes",
    "shard": "in other shards",
    "fail-fast": "after the first failure",
}


class Heading(NamedTuple):
    suite: str
    path: str
    discovered: int
    selection_hash: str  # the same in each shard of one run
    commit: str | None
    dirty: bool
    shard: Shard | None
    tag: str | None
    executable: str | None


def suite_report(heading: Heading, results: Sequence[Result], skipped: Mapping[str, str]) -> Report:
    """With no results it passes: a change that affects nothing, or a spare shard, must not fail a build."""
    verdicts = Counter(result.verdict for result in results)
    data = {
        "suite": heading.suite,
        "suitePath": heading.path,
        "shard": str(heading.shard) if heading.shard else None,
        "tag": heading.tag,
        "executable": heading.executable,
        "gitCommit": heading.commit,
        "dirty": heading.dirty,
        "selectionHash": heading.selection_hash,
        "total": len(results),
        "discoveredTotal": heading.discovered,
        "passedCount": verdicts["pass"],
        "failedCount": len(results) - verdicts["pass"],
        "infrastructureFailedCount": verdicts["error"],
        "cacheHitCount": _reused(results),
        "costUsd": total_cost(results),
        "skippedBySelection": sum(reason != "fail-fast" for reason in skipped.values()),
        "skipped": [{"path": path, "reason": reason} for path, reason in sorted(skipped.items())],
        "scenarios": [_entry(result) for result in results],
        "failureClusters": [
            {"fingerprint": mark.to_json(), "count": len(alike), "scenarios": [result.file for result in alike]}
            for mark, alike in grouped(results).items()
        ],
    }
    verdict = overall(verdicts) if results else "pass"
    return Report("suite", verdict, list(_summary(heading, results, skipped)), results, data)


def total_cost(results: Sequence[Result]) -> float | None:
    costs = [cost(result) for result in results]
    return None if None in costs else sum(filter(None, costs))


def spending(results: Sequence[Result]) -> list[str]:
    if all(result.model == "scripted" for result in results):
        return []
    known = sum(filter(None, map(cost, results)))
    return [f"Cost: ${known:.4f}" + (", and more that was not reported" if total_cost(results) is None else "")]


def warnings(results: Sequence[Result]) -> list[str]:
    lines = (f"warning: {result.name}: {text}" for result in results for text in result.data.get("warnings", ()))
    return list(dict.fromkeys(lines))


def _reused(results: Sequence[Result]) -> int:
    return sum(bool(result.data.get("cacheHit")) for result in results)


def _entry(result: Result) -> dict[str, Any]:
    """As readers of claude-code-canary's suites expect it."""
    entry = {
        "path": result.file,
        "verdict": result.verdict,
        "passed": result.verdict == "pass",
        "cacheHit": bool(result.data.get("cacheHit")),
        "result": {key: value for key, value in result.to_json().items() if key not in ("evidence", "checks")},
    }
    if result.verdict != "pass":
        entry["fingerprint"] = fingerprint(result).to_json()
    if result.verdict == "error":
        entry["infrastructureError"] = "; ".join(check.actual for check in result.checks if check.verdict == "error")
    return entry


def _summary(heading: Heading, results: Sequence[Result], skipped: Mapping[str, str]) -> Iterator[str]:
    yield from warnings(results)
    for mark, alike in grouped(results).items():
        if len(alike) > 1:
            yield f"{len(alike)} went wrong the same way ({mark.id}): {listing([str(each.file) for each in alike])}"
    verdicts = Counter(result.verdict for result in results)
    counts = {"failed": verdicts["fail"], "could not be measured": verdicts["error"], "reused": _reused(results)}
    parts = [f"{verdicts['pass']} of {len(results)} passed" if results else "nothing was selected, so nothing ran"]
    parts += [f"{number} {what}" for what, number in counts.items() if number]
    yield f"Suite {heading.suite}{f', shard {heading.shard}' if heading.shard else ''}: {', '.join(parts)}"
    if skipped:
        reasons = Counter(skipped.values())
        yield "Not run: " + ", ".join(f"{reasons[key]} {text}" for key, text in _REASONS.items() if reasons[key])
    yield from spending(results)
