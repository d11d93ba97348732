"""`canary baseline`."""

from __future__ import annotations

from argparse import Namespace

from claude_canary.cli import flags
from claude_canary.cli.parsing import Parser
from claude_canary.compare import baseline_runs
from claude_canary.report import Report
from claude_canary.scenarios.loading import load_scenario


def configure(parser: Parser) -> None:
    update = parser.subcommand(
        "update", "Run a scenario and, if it passes, store it as the baseline"
    )
    _add_running(update)
    _add_file(update, "-o", "--output")
    update.set_defaults(work=baseline_runs.update)
    update.runs(
        _run, example="canary baseline update .canary/basic.canary.yml --runs 3", judges=True
    )

    check = parser.subcommand("check", "Run a scenario and compare it with its baseline")
    _add_running(check)
    _add_file(check, "--baseline")
    check.set_defaults(work=baseline_runs.check)
    check.runs(_run, example="canary baseline check .canary/basic.canary.yml", judges=True)

    propose = parser.subcommand("propose", "Write a new baseline for review, and leave the old one")
    _add_running(propose)
    _add_file(propose, "--target")
    propose.set_defaults(work=baseline_runs.propose)
    propose.runs(_run, example="canary baseline propose .canary/basic.canary.yml", judges=True)

    apply = parser.subcommand("apply", "Make a proposal the baseline")
    apply.add_argument(
        "proposal", type=flags.project_path, help="the file that `baseline propose` wrote"
    )
    _add_file(apply, "--target")
    apply.runs(
        _apply, example="canary baseline apply PROPOSAL.json --target .canary/baselines/basic.json"
    )


def _add_running(parser: Parser) -> None:
    flags.add_scenario(parser)
    flags.add_claude(parser)
    flags.add_workspace(parser)
    flags.add_runs_per_side(parser)
    flags.add_spending(parser)


def _add_file(parser: Parser, *spellings: str) -> None:
    described = "the baseline's file (default: .canary/baselines/NAME.json)"
    parser.add_argument(
        *spellings, dest="file", type=flags.project_path, metavar="FILE", help=described
    )


def _run(args: Namespace) -> Report:
    scenario = load_scenario(args.scenario)
    report: Report = args.work(
        flags.runner(args), scenario, args.file, runs=args.runs, dry_run=args.dry_run
    )
    return report


def _apply(args: Namespace) -> Report:
    return baseline_runs.apply(flags.runner(args).project, args.proposal, args.file)
