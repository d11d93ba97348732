"""Saying what trials would cost, and what their workspace holds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from claude_canary.report import Report
from claude_canary.reports.checks import listing
from claude_canary.trials.estimates import estimate
from claude_canary.trials.launch import find_executable
from claude_canary.trials.trial import Trial
from claude_canary.trials.workspace import commit_of, uncommitted


def plan(trials: Sequence[Trial], cap: float | None = None) -> Report:
    """The answer to --dry-run, for trials that are ready to run."""
    commit = commit_of(trials[0]) if trials else None
    lines = [*_subjects(trials), *setting(trials[0], commit)] if trials else []
    report = estimate([trial.scenario for trial in trials], cap, lines)
    return replace(report, data={**report.data, "gitCommit": commit})


def setting(trial: Trial, commit: str | None) -> list[str]:
    return [contents(trial, commit), *left_out(trial)]


def contents(trial: Trial, commit: str | None) -> str:
    if trial.repository is None:
        return "Workspace: an empty folder, as this is not a git repository"
    clone = f"a clone at commit {commit[:12]}" if commit else "an empty repository (nothing is committed yet)"
    return f"Workspace: {clone}{', with your uncommitted edits (dirty)' if trial.dirty else ''}"


def left_out(trial: Trial) -> list[str]:
    """A line that names what of the user's work tree the workspace lacks, Claude Code's own files first."""
    if trial.repository is None or trial.dirty or trial.ref != "HEAD":
        return []
    paths = [path for path in uncommitted(trial.repository) if not path.startswith(".canary/")]
    paths.sort(key=lambda path: "claude" not in path.lower())
    return [f"Uncommitted, so left out (use --dirty): {listing(paths)}"] if paths else []


def _subjects(trials: Sequence[Trial]) -> list[str]:
    names = listing(dict.fromkeys(trial.scenario.name for trial in trials))
    executables = listing(dict.fromkeys(str(find_executable(trial)) for trial in trials))
    return [f"Scenarios: {names}", f"Claude Code: {executables}"]
