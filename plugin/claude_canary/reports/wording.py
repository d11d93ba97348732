"""What the renderers all say about results."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from claude_canary.report import Check, Report, Result
from claude_canary.reports.runs import as_run

OUTCOMES = {"pass": "passed", "fail": "failed", "error": "could not be measured"}


def is_plan(report: Report) -> bool:
    return bool(report.data.get("dryRun")) or report.kind == "plan"


def is_empty_pass(report: Report) -> bool:
    """A dry run, a listing or an answer passes, and has judged nothing."""
    return report.verdict == "pass" and (is_plan(report) or not report.results)


def judged(report: Report) -> list[Result]:
    """The results, and one more for the report's own verdict where they would look better than it is."""
    verdicts = {result.verdict for result in report.results}
    if report.verdict in verdicts or (verdicts and report.verdict == "pass"):
        return list(report.results)
    check = Check(report.kind, report.verdict, "", "\n".join(report.summary))
    file = next((result.file for result in report.results if result.file), None)
    return [
        *report.results,
        Result(report.kind, report.verdict, [check], file=file, created_at=report.created_at),
    ]


def label(result: Result) -> str | None:
    """The side or variant, unless the result's name or release already says it."""
    given = as_run(result).label
    if not given or given == result.release or result.name.startswith(f"{given}: "):
        return None
    return given


def setting(result: Result) -> str:
    """What tells this result from others of its name."""
    parts = [label(result), result.release, result.model]
    attempt = as_run(result).attempt
    if attempt > 1:
        parts.append(f"attempt {attempt}")
    return ", ".join(filter(None, parts))


def heading(result: Result) -> str:
    if setting(result):
        return f"{result.name} ({setting(result)})"
    return result.name


def problems(result: Result) -> list[Check]:
    return [check for check in result.checks if check.verdict != "pass"]


def explained(check: Check) -> str:
    sides = (("expected", check.expected), ("actual", check.actual))
    return "\n".join([check.id, *(f"  {title}: {text}" for title, text in sides if text)])


def usage(result: Result) -> str:
    used = as_run(result).used
    figures = (
        ("tool calls: {:,.0f}", used.tool_calls),
        ("tokens: {:,.0f}", used.total_tokens),
        ("{:,.0f} ms", used.duration_ms),
    )
    return ", ".join(form.format(value) for form, value in figures if value is not None)


def tally(results: Sequence[Result]) -> str:
    counts = Counter(result.verdict for result in results)
    flakes = sum(result.data.get("retry_outcome") == "flake" for result in results)
    retried = f" ({flakes:,} only on a retry)" if flakes else ""
    return f"{counts['pass']:,} passed{retried}, {counts['fail']:,} failed, {counts['error']:,} could not be measured"
