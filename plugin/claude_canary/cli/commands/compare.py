"""`canary compare`, `pr-check`, `experiment` and `gateway-matrix`."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from claude_canary.cli.commands.scenario import add_executable, add_scenario, add_spending
from claude_canary.cli.parsing import Parser, whole_number
from claude_canary.errors import CanaryError
from claude_canary.report import Report, Result
from claude_canary.system.terminal import progress
from claude_canary.trials.estimates import estimate

if TYPE_CHECKING:
    from claude_canary.trials.trial import Trial


def add_runs(parser: Parser, default: int = 1) -> None:
    described = "how often to run the scenario on each side (default: %(default)s)"
    parser.add_argument("--runs", type=whole_number(1, 50), default=default, metavar="N", help=described)
    add_spending(parser)


def add_dirty(parser: Parser) -> None:
    parser.add_argument("--dirty", action="store_true", help="run on HEAD with your uncommitted edits")


def compare(parser: Parser) -> None:
    add_scenario(parser)
    old, new = parser.add_mutually_exclusive_group(required=True), parser.add_mutually_exclusive_group()
    old.add_argument("--from", dest="old", metavar="VERSION", help="the baseline release: x.y.z, stable or latest")
    old.add_argument("--baseline", metavar="PATH", help="the baseline executable")
    new.add_argument("--to", metavar="VERSION", help="the candidate release (default with --from: latest)")
    new.add_argument("--candidate", metavar="PATH", help="the candidate executable")
    parser.add_argument("--requests", action="store_true", help="show how they differ in what the model is shown")
    add_dirty(parser)
    add_runs(parser)
    parser.runs(_compare, example="canary compare --from 2.1.179 --to latest --requests", judges=True)


def pr_check(parser: Parser) -> None:
    add_scenario(parser)
    parser.add_argument("--base", default="origin/main", metavar="REF", help="the baseline (default: %(default)s)")
    parser.add_argument("--head", default="HEAD", metavar="REF", help="the candidate (default: %(default)s)")
    add_executable(parser)
    add_runs(parser)
    parser.runs(_pr_check, example="canary pr-check .canary/hook.canary.yml --base main", judges=True)


def experiment(parser: Parser) -> None:
    add_scenario(parser)
    for side in ("baseline", "candidate"):
        described = f"the {side}'s CLAUDE.md, .mcp.json, .claude/ and plugins/"
        parser.add_argument(f"--{side}-config", type=Path, required=True, metavar="DIR", help=described)
    add_executable(parser)
    add_dirty(parser)
    add_runs(parser, default=3)
    parser.runs(_experiment, example="canary experiment --baseline-config a --candidate-config b", judges=True)


def gateway_matrix(parser: Parser) -> None:
    parser.add_argument("matrix", type=Path, help="the file that names the suite and each gateway's variables")
    add_executable(parser)
    parser.add_argument("--concurrency", type=whole_number(1, 32), metavar="N", help="runs at once within a gateway")
    add_dirty(parser)
    add_spending(parser)
    parser.runs(_gateway_matrix, example="canary gateway-matrix .canary/gateways.yml", judges=True)


def trial_of(args: argparse.Namespace) -> Trial:
    """The named scenario at HEAD of the current folder's repository."""
    from claude_canary.scenarios.loading import load_scenario
    from claude_canary.system import git
    from claude_canary.trials.trial import Trial
    from claude_canary.trials.workspace import commit_of

    repository, dirty = git.root(Path.cwd()), getattr(args, "dirty", False)
    if dirty and repository is None:
        raise CanaryError("USAGE", "--dirty needs a git repository, and this folder is in none")
    trial = Trial(load_scenario(args.scenario), getattr(args, "executable", None), repository, dirty=dirty)
    return replace(trial, ref=commit_of(trial) or "HEAD")  # a commit made meanwhile must not reach one side only


def plan_of(trial: Trial, sides: Sequence[str], args: argparse.Namespace) -> Report:
    runs = [trial.scenario] * len(sides) * args.runs
    return estimate(runs, args.max_budget_usd, [f"{trial.scenario.name}: {' against '.join(sides)}"])


def workspace_notes(trial: Trial) -> list[str]:
    from claude_canary.trials.plans import setting

    return setting(replace(trial, ref="HEAD"), None if trial.ref == "HEAD" else trial.ref)


def kept(report: Report, trial: Trial, notes: Sequence[str] = (), *, markdown: bool = False) -> Report:
    """Store the report, and with `markdown` also a page for a pull request."""
    from claude_canary.reports.stored_page import with_page
    from claude_canary.trials.results import stored

    report = replace(report, summary=[*report.summary, *notes])
    saved = stored(report, trial.repository or Path.cwd(), f"{trial.scenario.name[:60]}-{report.kind}")
    if not markdown:
        return saved
    paged = with_page(saved)
    return replace(paged, data={**paged.data, "reportPath": paged.data["markdownArtifactPath"]})


def _compared(
    kind: str,
    trials: Sequence[Trial],
    names: Sequence[str],
    args: argparse.Namespace,
    work: Callable[[Trial], Result] | None = None,
) -> Report:
    from claude_canary.compare.report import Side, comparison_report, run_interleaved
    from claude_canary.trials.budget import Budget

    labelled = [replace(trial, label=label) for trial, label in zip(trials, ("baseline", "candidate"))]
    before, after = run_interleaved(work or Budget(args.max_budget_usd).run, labelled, args.runs, progress)
    return comparison_report(kind, trials[0].scenario, Side(names[0], before), Side(names[1], after))


def _edits_left_out(trial: Trial, *read_in_place: Path) -> list[str]:
    from claude_canary.reports.checks import listing
    from claude_canary.system import git

    if trial.repository is None:
        return []
    exempt = {trial.repository / ".canary", *(folder.resolve() for folder in read_in_place)}
    paths = [path for path in git.uncommitted(trial.repository) if exempt.isdisjoint((trial.repository / path).parents)]
    return [f"Uncommitted, so in neither side: {listing(paths)}"] if paths else []


def _compare(args: argparse.Namespace) -> Report:
    from claude_canary.compare.request_diff import Recorder, with_requests
    from claude_canary.host import releases

    if args.baseline is not None and not (args.candidate or args.to):
        raise CanaryError("USAGE", "--baseline needs --candidate or --to", hint="see `canary compare --help`")
    trial = trial_of(args)
    if args.requests and trial.scenario.model == "live":
        message = f"{args.scenario} has no script, and Canary does not see the requests of a live run"
        raise CanaryError("USAGE", message, hint="add `script: []` for a model that only says Done")
    sides = [(args.baseline, args.old or ""), (args.candidate, args.to or "latest")]
    names = [path or releases.resolve(version) for path, version in sides]
    if args.dry_run:
        return plan_of(trial, names, args)
    trials = [
        replace(trial, executable=path or releases.install(name, progress=progress).executable)
        for (path, _), name in zip(sides, names)
    ]
    recorder = Recorder()
    report = _compared("compare", trials, names, args, recorder.run if args.requests else None)
    if args.requests:
        report = with_requests(report, recorder.shown.get("baseline"), recorder.shown.get("candidate"))
    return kept(report, trial, workspace_notes(trial))


def _pr_check(args: argparse.Namespace) -> Report:
    from claude_canary.system import git

    trial, refs = trial_of(args), (args.base, args.head)
    if trial.repository is None:
        raise CanaryError("USAGE", "pr-check compares two git refs, and this folder is in no repository")
    commits = [git.commit(trial.repository, ref) for ref in refs]
    names = [f"{ref} ({commit[:12]})" for ref, commit in zip(refs, commits)]
    if args.dry_run:
        return plan_of(trial, names, args)
    report = _compared("pr-check", [replace(trial, ref=commit) for commit in commits], names, args)
    notes = _edits_left_out(trial) if commits[1] == trial.ref else []
    if commits[0] == commits[1]:
        notes.append(f"warning: {args.base} and {args.head} are the same commit")
    report = replace(report, data={**report.data, "baseRef": args.base, "headRef": args.head})
    return kept(report, trial, notes, markdown=True)


def _experiment(args: argparse.Namespace) -> Report:
    from claude_canary.compare.configurations import configured, unused

    trial, folders = trial_of(args), (args.baseline_config, args.candidate_config)
    trials, names = [configured(trial, folder) for folder in folders], [str(folder) for folder in folders]
    for warning in (warning for folder in folders for warning in unused(folder)):
        progress(warning)
    if args.dry_run:
        return plan_of(trial, names, args)
    report = _compared("experiment", trials, names, args)
    data = {**report.data, "runsPerVariant": args.runs, "gitCommit": report.data["candidate"]["gitCommit"]}
    notes = [] if args.dirty else _edits_left_out(trial, *folders)
    return kept(replace(report, data=data), trial, notes)


def _gateway_matrix(args: argparse.Namespace) -> Report:
    from claude_canary.compare.gateway_file import environment, load_matrix
    from claude_canary.compare.gateway_matrix import run_matrix
    from claude_canary.system import git
    from claude_canary.trials.results import stored

    matrix = load_matrix(args.matrix)
    if args.dry_run:
        runs = [member.scenario for member in matrix.suite.members] * len(matrix.variants)
        lines = [f"{variant.name}: sets {', '.join(environment(variant)) or 'nothing'}" for variant in matrix.variants]
        caps = [args.max_budget_usd, (matrix.suite.max_budget_usd or 0) * len(matrix.variants)]
        return estimate(runs, min(filter(None, caps), default=None), lines)
    args.json = args.json or not sys.stdout.isatty()  # claude-code-canary prints JSON unasked, and scripts read it
    matrix = matrix._replace(suite=matrix.suite._replace(concurrency=args.concurrency or matrix.suite.concurrency))
    report = run_matrix(
        matrix, executable=args.executable, dirty=args.dirty, max_budget_usd=args.max_budget_usd, progress=progress
    )
    return stored(report, git.root(Path.cwd()) or Path.cwd(), f"{matrix.name[:60]}-gateway-matrix")
