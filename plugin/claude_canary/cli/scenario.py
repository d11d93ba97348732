"""`canary init` and `canary run`."""

from __future__ import annotations

import argparse
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from claude_canary.cli.parsing import Parser
from claude_canary.errors import CanaryError
from claude_canary.report import Report
from claude_canary.scenarios.scenario import DEFAULT_PATH
from claude_canary.system import files

if TYPE_CHECKING:
    from claude_canary.trials.trial import Trial


def add_scenario(parser: Parser) -> None:
    parser.add_argument("scenario", nargs="?", type=Path, default=DEFAULT_PATH, help="default: %(default)s")


def add_executable(parser: Parser) -> None:
    parser.add_argument("-e", "--executable", metavar="PATH", help="the Claude Code to run, instead of the scenario's")


def dollars(text: str) -> float:
    """An argument type."""
    if not 0 < float(text) < float("inf"):
        raise argparse.ArgumentTypeError(f"{text!r} is not an amount above 0")
    return float(text)


def init(parser: Parser) -> None:
    add_scenario(parser)
    parser.add_argument("-f", "--force", action="store_true", help="replace the starters if they exist")
    parser.runs(_init, example="canary init && canary run")


def run(parser: Parser) -> None:
    add_scenario(parser)
    add_executable(parser)
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--ref", default="HEAD", help="the commit to run at (default: %(default)s)")
    where.add_argument("--dirty", action="store_true", help="run on HEAD with your uncommitted edits")
    parser.add_argument("--max-budget-usd", type=dollars, metavar="USD", help="have Claude Code stop at this cost")
    parser.add_argument("--dry-run", action="store_true", help="say what would run, and run nothing")
    parser.runs(_run, example="canary run .canary/hook.canary.yml --dirty", judges=True)


def _init(args: argparse.Namespace) -> Report:
    from claude_canary.scenarios import starters

    scripted: Path = args.scenario
    if scripted.suffix not in (".yml", ".yaml"):
        raise CanaryError("USAGE", f"{scripted}: the starter is YAML", hint="name a file that ends in .canary.yml")
    if scripted.exists() and not args.force:
        raise CanaryError("FILE_EXISTS", f"{scripted} exists", hint="choose another name, or replace it with --force")
    live = scripted.with_name("live.canary.yml")
    written = {scripted: starters.SCRIPTED}
    if live != scripted and (not live.exists() or (args.force and scripted.name == DEFAULT_PATH.name)):
        written[live] = starters.LIVE
    ignore = scripted.with_name(".gitignore")
    if scripted.absolute().parent.name == ".canary" and not ignore.exists():
        written[ignore] = "results/\n"
    for path, text in written.items():
        files.write_text(path, text)
    command = "canary run" if scripted == DEFAULT_PATH else f"canary run {shlex.quote(str(scripted))}"
    summary = [*(f"Wrote {path}" for path in written), f"Next: `{command}`, which needs no key and costs nothing."]
    return Report("init", "pass", summary, data={"files": [path.as_posix() for path in written]})


def _run(args: argparse.Namespace) -> Report:
    from claude_canary.scenarios.loading import load_scenario
    from claude_canary.system import git
    from claude_canary.system.terminal import progress
    from claude_canary.trials import results
    from claude_canary.trials.runner import run_trial
    from claude_canary.trials.trial import Trial

    scenario = load_scenario(args.scenario)
    if args.max_budget_usd:
        scenario = scenario._replace(claude=scenario.claude._replace(max_budget_usd=args.max_budget_usd))
    repository = git.root(Path.cwd())
    if repository is None and (args.dirty or args.ref != "HEAD"):
        raise CanaryError("USAGE", "--dirty and --ref need a git repository, and this folder is in none")
    trial = Trial(scenario, args.executable, repository, args.ref, args.dirty)
    if args.dry_run:
        return _plan(trial)
    progress(f"Running {scenario.name} with a {scenario.model} model")
    result = run_trial(trial)
    notes = _setting(trial, result.data["gitCommit"]) if result.metrics else []
    return results.stored(results.run_report(result, notes), repository or Path.cwd(), scenario.name)


def _plan(trial: Trial) -> Report:
    from claude_canary.trials.launch import find_executable
    from claude_canary.trials.workspace import commit_of

    scenario, executable, commit = trial.scenario, find_executable(trial), commit_of(trial)
    cap = scenario.claude.max_budget_usd
    cost = f"It spends money, {f'up to about ${cap:g}' if cap else 'with no cap: set --max-budget-usd'}."
    summary = [
        f"Would make 1 run of {scenario.name} on {executable}, with a {scenario.model} model.",
        cost if scenario.model == "live" else "It costs nothing.",
        *_setting(trial, commit),
    ]
    data = {"dryRun": True, "runs": 1, "model": scenario.model, "maxBudgetUsd": cap, "gitCommit": commit}
    return Report("plan", "pass", summary, data=data)


def _setting(trial: Trial, commit: str | None) -> list[str]:
    """What the workspace holds, and what of the user's it lacks."""
    from claude_canary.trials.checks.wording import listing
    from claude_canary.trials.workspace import uncommitted

    if trial.repository is None:
        return ["Workspace: an empty folder, as this is not a git repository"]
    clone = f"a clone at commit {commit[:12]}" if commit else "an empty repository (nothing is committed yet)"
    if trial.dirty:
        return [f"Workspace: {clone}, with your uncommitted edits (dirty)"]
    edits = uncommitted(trial.repository) if trial.ref == "HEAD" else []
    left_out = [path for path in edits if not path.startswith(".canary/")]
    left_out.sort(key=lambda path: "claude" not in path.lower())
    note = [f"Uncommitted, so left out (use --dirty): {listing(left_out)}"] if left_out else []
    return [f"Workspace: {clone}", *note]
