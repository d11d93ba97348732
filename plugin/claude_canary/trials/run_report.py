"""The report of one run."""

from __future__ import annotations

from collections.abc import Sequence

from claude_canary.report import Report
from claude_canary.reports.runs import RunResult


def run_report(result: RunResult, notes: Sequence[str] = ()) -> Report:
    """The result's fields also stand at the top, where readers of claude-code-canary's runs look for them."""
    fields = result.to_json()
    del fields["evidence"]
    summary = [f"warning: {text}" for text in result.warnings]
    if usage := _usage(result):
        summary.insert(0, usage)
    return Report(
        "run", result.verdict, [*summary, *notes], [result], fields, created_at=result.created_at
    )


def _usage(result: RunResult) -> str:
    used = result.used
    parts = []
    if used.tool_calls is not None:
        parts.append(f"tool calls: {used.tool_calls}")
        if used.permission_denied:
            parts[-1] += f" ({used.permission_denied} refused)"
    if used.total_tokens is not None:
        parts.append(f"tokens: {used.total_tokens:,}")
    if used.cost_usd is not None:
        parts.append("no cost" if result.model == "scripted" else f"${used.cost_usd:.4f}")
    if used.duration_ms is not None:
        parts.append(f"{used.duration_ms:,} ms")
    return ", ".join(parts)
