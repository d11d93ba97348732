"""`canary init` and `canary run`."""

from __future__ import annotations

import argparse
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from claude_canary.cli.parsing import Parser
from claude_canary.errors import CanaryError
from claude_canary.report import Report, Result
from claude_canary.scenarios.scenario import DEFAULT_PATH, Scenario
from claude_canary.system import files
from claude_canary.system.terminal import progress

if TYPE_CHECKING:
    from claude_canary.trials.trial import Trial


def add_scenario(parser: Parser) -> None:
    parser.add_argument("scenario", nargs="?", type=Path, default=DEFAULT_PATH, help="default: %(default)s")


def add_executable(parser: Parser) -> None:
    parser.add_argument("-e", "--executable", metavar="PATH", help="the Claude Code to run, instead of the scenario's")


def add_workspace(parser: Parser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--ref", default="HEAD", help="the commit to run at (default: %(default)s)")
    where.add_argument("--dirty", action="store_true", help="run on HEAD with your uncommitted edits")


def add_spending(parser: Parser) -> None:
    parser.add_argument("--max-budget-usd", type=dollars, metavar="USD", help="stop at this cost, over all runs")
    parser.add_argument("--dry-run", action="store_true", help="say what would run, and run nothing")


def add_save_script(parser: Parser) -> None:
    explained = "if the live run passes, save it as a scripted scenario (default: NAME-scripted.canary.yml beside it)"
    parser.add_argument("--save-script", nargs="?", const="", metavar="FILE", help=explained)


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
    add_workspace(parser)
    add_spending(parser)
    add_save_script(parser)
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


def trial_of(scenario: Scenario, args: argparse.Namespace) -> Trial:
    """As the flags of `add_executable` and `add_workspace` ask."""
    from claude_canary.system import git
    from claude_canary.trials.trial import Trial

    repository = git.root(Path.cwd())
    if repository is None and (args.dirty or args.ref != "HEAD"):
        raise CanaryError("USAGE", "--dirty and --ref need a git repository, and this folder is in none")
    return Trial(scenario, args.executable, repository, args.ref, args.dirty)


def run_once(trial: Trial, args: argparse.Namespace) -> Report:
    """As the flags of `add_spending` and `add_save_script` ask."""
    from claude_canary.system.background import meanwhile
    from claude_canary.trials import plans, results
    from claude_canary.trials.budget import Budget

    scenario, budget = trial.scenario, Budget(args.max_budget_usd)
    if args.dry_run:
        return plans.plan([trial], args.max_budget_usd)
    target = None if args.save_script is None else _script_target(scenario, args)
    progress(f"Running {scenario.name} with a {scenario.model} model")
    left_out = meanwhile(lambda: plans.left_out(trial))

    def reported(result: Result) -> Report:
        notes = [plans.contents(trial, result.data["gitCommit"]), *left_out()] if result.metrics else []
        return results.run_report(result, notes)

    if target is None:
        report = reported(budget.run(trial))
    else:
        from claude_canary.trials.saved_script import run_and_script, with_saved

        result, script = run_and_script(trial, budget)
        report = with_saved(reported(result), trial, script, target, progress)
    return results.stored(report, trial.repository or Path.cwd(), scenario.name)


def _run(args: argparse.Namespace) -> Report:
    from claude_canary.scenarios.loading import load_scenario

    return run_once(trial_of(load_scenario(args.scenario), args), args)


def _script_target(scenario: Scenario, args: argparse.Namespace) -> Path:
    from claude_canary.scenarios.saving import check_target

    if scenario.model == "scripted":
        raise CanaryError("USAGE", f"{args.scenario} has a script already", hint="--save-script is for a live run")
    beside = f"{args.scenario.stem.removesuffix('.canary')}-scripted.canary.yml"
    target = Path(args.save_script or args.scenario.with_name(beside))
    check_target(target, "name another file, or remove it")
    return target
