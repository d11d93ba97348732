"""The report of one run, and keeping reports in .canary/results/."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.report import Report, Result
from claude_canary.system import files


def run_report(result: Result, notes: Sequence[str] = ()) -> Report:
    """The result's fields also stand at the top, where readers of claude-code-canary's runs look for them."""
    fields = {key: value for key, value in result.to_json().items() if key != "evidence"}
    summary = [*filter(None, [_usage(result)]), *(f"warning: {text}" for text in result.data["warnings"]), *notes]
    return Report("run", result.verdict, summary, [result], fields, created_at=result.created_at)


def results_folder(project: Path) -> Path:
    return self_ignoring(project / ".canary" / "results")


def self_ignoring(folder: Path) -> Path:
    """Made if need be, in a way that leaves `git status` as it was."""
    if not (folder / ".gitignore").exists():
        files.write_text(folder / ".gitignore", "*\n")
    return folder


def slug(name: str) -> str:
    return re.sub(r"[^a-z0-9._-]+", "-", name.lower()).strip("-")[:80] or "scenario"


def store(report: Report, project: Path, name: str) -> Path:
    """Write the report's JSON as TIME-NAME.json, never over another."""
    folder, stem = results_folder(project), f"{re.sub('[:.]', '-', report.created_at)}-{slug(name)}"
    numbers = count(2)
    path = folder / f"{stem}.json"
    while not _claim(path):
        path = folder / f"{stem}-{next(numbers)}.json"
    files.write_json(path, report.to_json())
    return path


def stored(report: Report, project: Path, name: str) -> Report:
    """Store the report, and have it say where. A run that was paid for is not lost to a folder that is read-only."""
    try:
        path = store(report, project, name)
    except (CanaryError, OSError) as error:
        return replace(report, summary=[*report.summary, f"warning: the result was not stored: {error}"])
    shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    return replace(
        report, summary=[*report.summary, f"Result: {shown}"], data={**report.data, "artifactPath": str(path)}
    )


def _claim(path: Path) -> bool:
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def _usage(result: Result) -> str:
    cost = "no cost" if result.model == "scripted" else "${:.4f}"
    forms = {"toolCalls": "tool calls: {}", "totalTokens": "tokens: {:,}", "costUsd": cost, "durationMs": "{:,} ms"}
    if refused := result.metrics.get("permissionDenied"):
        forms["toolCalls"] += f" ({refused} refused)"
    return ", ".join(
        form.format(result.metrics[key]) for key, form in forms.items() if result.metrics.get(key) is not None
    )
