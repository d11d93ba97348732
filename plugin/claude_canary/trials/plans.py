"""Saying what trials would cost, and what their workspace holds."""

from __future__ import annotations

from collections.abc import Sequence

from claude_canary.report import Report
from claude_canary.trials.checks.wording import listing
from claude_canary.trials.launch import find_executable
from claude_canary.trials.trial import Trial
from claude_canary.trials.workspace import commit_of, uncommitted


def plan(trials: Sequence[Trial], cap: float | None = None) -> Report:
    """The answer to --dry-run. `cap` is for all the trials together."""
    live = [trial.scenario for trial in trials if trial.scenario.model == "live"]
    own_caps = [scenario.claude.max_budget_usd for scenario in live]
    if live and None not in own_caps:
        cap = min(filter(None, [cap, sum(filter(None, own_caps))]))
    commit = commit_of(trials[0]) if trials else None
    model = "live" if live else "scripted"
    cost = f"It spends money, {f'up to about ${cap:g}' if cap else 'with no cap: set --max-budget-usd'}."
    summary = [
        _intent(trials, len(live)),
        cost if live else "It costs nothing.",
        *(setting(trials[0], commit) if trials else ()),
    ]
    counts = {"runs": len(trials), "liveRuns": len(live)}
    data = {"dryRun": True, **counts, "model": model, "maxBudgetUsd": cap, "gitCommit": commit}
    return Report("plan", "pass", summary, data=data)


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


def _intent(trials: Sequence[Trial], live: int) -> str:
    if not trials:
        return "Would run nothing."
    names = listing(dict.fromkeys(trial.scenario.name for trial in trials))
    executables = listing(dict.fromkeys(str(find_executable(trial)) for trial in trials))
    model = f"{live} of them with a live" if 0 < live < len(trials) else f"with a {trials[0].scenario.model}"
    return f"Would make {len(trials)} run{'s' * (len(trials) > 1)} of {names} on {executables}, {model} model."
