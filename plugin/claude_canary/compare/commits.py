"""One scenario at two commits: a change, and where it started."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from claude_canary.compare import (
    broken_parts,
    ineffective,
    lost_documents,
    running,
    unexercised,
    unguarded,
)
from claude_canary.compare.running import Contender
from claude_canary.errors import CanaryError
from claude_canary.report import Check, Report
from claude_canary.reports.checks import listing
from claude_canary.reports.runs import RunResult
from claude_canary.scenarios.scenario import Scenario
from claude_canary.suites import named_scripts
from claude_canary.system import files, git
from claude_canary.trials.observation import Observation
from claude_canary.trials.runner import Runner
from claude_canary.trials.trial import Trial

_SETUP = ("CLAUDE.md", "*/CLAUDE.md", ".claude", ".mcp.json")


def check_change(
    runner: Runner,
    scenario: Scenario,
    base: str,
    head: str,
    *,
    runs: int = 1,
    dry_run: bool = False,
) -> Report:
    """The baseline is where `head` left `base`, so that a change is not blamed for lacking what `base` has gained."""
    repository = runner.repository
    if repository is None:
        raise CanaryError(
            "USAGE", "pr-check compares two git refs, and this folder is in no repository"
        )
    base_commit = git.commit(repository, base)
    head_commit = git.commit(repository, head)
    parted_at = git.merge_base(repository, base_commit, head_commit)

    notes = []
    start = base_commit
    if base_commit == head_commit and not runner.dirty:
        if head_commit == runner.commit:
            _refuse_uncommitted_setup(repository, base)
        notes.append(f"warning: {base} and {head} are the same commit")
    elif parted_at is None:
        notes.append(
            f"warning: the commit where {head} left {base} was not fetched, so all that {base} has gained since "
            "counts against the change; fetch more history"
        )
    elif parted_at == head_commit and not runner.dirty:
        raise CanaryError(
            "USAGE",
            f"{base} already contains {head}, so there is no change to check",
            hint="swap the two, or give as --base the commit before the change",
        )
    elif parted_at != base_commit:
        start = parted_at
        notes.append(f"{head} is behind {base}, so the baseline is the commit where they parted.")
    notes += _edits_to_itself(scenario, repository, start)
    change = unexercised.change_between(repository, start, head_commit, runner.dirty)
    notes += unexercised.replaced(scenario, change)
    notes += ineffective.warnings(scenario, change)
    notes += unguarded.warnings(change)

    trial = runner.trial(scenario)
    baseline = Contender(f"{base} ({start[:12]})", trial._replace(ref=start, dirty=False))
    candidate = Contender(f"{head} ({head_commit[:12]})", trial._replace(ref=head_commit))
    if runner.dirty and head_commit != runner.commit:
        raise CanaryError(
            "USAGE", "--dirty lays your edits over HEAD, so it cannot go with another --head"
        )
    if dry_run:
        return running.plan(runner, scenario, [baseline.name, candidate.name], runs).with_lines(
            *notes
        )

    ran: list[RunResult] = []
    loaded: dict[str | None, list[lost_documents.Loaded]] = {"baseline": [], "candidate": []}
    losses: list[lost_documents.Loss] = []

    def note(seen: Observation) -> list[Check]:
        if seen.stream.init:
            with suppress(CanaryError, OSError):  # too many files, or unreadable ones
                loaded[seen.trial.label].append(lost_documents.loaded_in(seen))
        return []

    def run(trial: Trial) -> RunResult:
        ran.append(runner.run(trial, note))
        return ran[-1]

    def broken(before: Sequence[RunResult], after: Sequence[RunResult]) -> Iterator[Check]:
        losses.extend(lost_documents.between(change, loaded["baseline"], loaded["candidate"]))
        yield from broken_parts.checks(scenario, change, before, after)
        yield from lost_documents.checks(losses)

    report = running.run_both(runner, "pr-check", baseline, candidate, runs, run, broken)
    notes += lost_documents.warnings(losses)
    if report.passed:
        notes += unexercised.never_reached(scenario, change, ran)
    if head_commit == runner.commit and not runner.dirty:
        notes = [*running.edits_in_neither(runner), *notes]
    report = report.with_lines(*notes).with_data({"baseRef": base, "headRef": head})
    return running.store(runner, report, scenario, page=True)


def _refuse_uncommitted_setup(repository: Path, base: str) -> None:
    """Two equal commits are right on the base branch itself, but not while the change is still in the work tree."""
    edited = git.paths(repository, "diff", "--name-only", "HEAD", "--", *_SETUP)
    others = set(git.paths(repository, "diff", "--name-only", "HEAD", "--")).difference(edited)
    settings = [files.json_object(repository / name) for name in named_scripts.SETTINGS]
    edited += named_scripts.among(others, settings, repository)
    if edited:
        message = f"HEAD is the same commit as {base}, so your edits to {listing(edited)} would not be checked"
        raise CanaryError("USAGE", message, hint="add --dirty, or commit them")


def _edits_to_itself(scenario: Scenario, repository: Path, start: str) -> Iterator[str]:
    """Both sides run the scenario as it reads now, so a change could drop the check that it breaks."""
    if scenario.path is None or repository not in Path(scenario.path).resolve().parents:
        return
    file = Path(scenario.path).resolve()
    path = file.relative_to(repository).as_posix()
    before = git.content(repository, start, path)
    if before is not None and before.split() != file.read_bytes().split():
        yield f"warning: {path} was edited too, and both sides are judged by its new checks"
