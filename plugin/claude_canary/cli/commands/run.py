"""`canary run`."""

from __future__ import annotations

from argparse import Namespace
from typing import TYPE_CHECKING

from claude_canary.cli import flags
from claude_canary.cli.parsing import Parser
from claude_canary.scenarios.loading import load_scenario
from claude_canary.trials.single import run_once

if TYPE_CHECKING:
    from claude_canary.report import Report


def configure(parser: Parser) -> None:
    flags.add_scenario(parser)
    flags.add_claude(parser)
    flags.add_workspace(parser)
    flags.add_spending(parser)
    flags.add_save_script(parser)
    parser.runs(_run, example="canary run .canary/hook.canary.yml --dirty", judges=True)


def _run(args: Namespace) -> Report:
    scenario = load_scenario(args.scenario)
    return run_once(
        flags.runner(args), scenario, dry_run=args.dry_run, save_script=args.save_script
    )
