"""What the renderers all say about results."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from claude_canary.report import Check, Report, Result

_FIGURES = {"toolCalls": "tool calls: {:,.0f}", "totalTokens": "tokens: {:,.0f}", "durationMs": "{:,.0f} ms"}


def judged(report: Report) -> list[Result]:
    """The results, and one more for the report's own verdict where they would look better than it is."""
    verdicts = {result.verdict for result in report.results}
    if report.verdict in verdicts or (verdicts and report.verdict == "pass"):
        return list(report.results)
    check = Check(report.kind, report.verdict, "", "\n".join(report.summary))
    file = next((result.file for result in report.results if result.file), None)
    return [*report.results, Result(report.kind, report.verdict, [check], file=file, created_at=report.created_at)]


def setting(result: Result) -> str:
    """What tells this result from others of its name."""
    attempt, label = result.data.get("attempt"), result.data.get("label")
    parts = [label, result.release, result.model, None if attempt in (None, 1) else f"attempt {attempt}"]
    return ", ".join(dict.fromkeys(str(part) for part in parts if part))


def heading(result: Result) -> str:
    return f"{result.name} ({setting(result)})" if setting(result) else result.name


def problems(result: Result) -> list[Check]:
    return [check for check in result.checks if check.verdict != "pass"]


def explained(check: Check) -> str:
    sides = (("expected", check.expected), ("actual", check.actual))
    return "\n".join([check.id, *(f"  {title}: {text}" for title, text in sides if text)])


def usage(result: Result) -> str:
    return ", ".join(
        form.format(result.metrics[key]) for key, form in _FIGURES.items() if result.metrics.get(key) is not None
    )


def tally(results: Iterable[Result]) -> str:
    counts = Counter(result.verdict for result in results)
    return f"{counts['pass']:,} passed, {counts['fail']:,} failed, {counts['error']:,} could not be measured"
