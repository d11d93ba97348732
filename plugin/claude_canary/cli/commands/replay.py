"""`canary replay`."""

from __future__ import annotations

from argparse import Namespace

from claude_canary.cli import flags
from claude_canary.cli.parsing import Parser
from claude_canary.report import Report
from claude_canary.scenarios import recorded_tasks
from claude_canary.scenarios.loading import load_scenario
from claude_canary.system.terminal import progress
from claude_canary.trials.single import run_once


def configure(parser: Parser) -> None:
    flags.add_scenario(parser)
    flags.add_claude(parser)
    flags.add_spending(parser)
    flags.add_save_script(parser)
    parser.runs(
        _replay,
        example="canary replay .canary/fix-login.canary.yml --max-budget-usd 1",
        judges=True,
    )


def _replay(args: Namespace) -> Report:
    scenario = load_scenario(args.scenario)
    args.ref = recorded_tasks.starting_commit(scenario)
    if scenario.recording and scenario.recording.prompt_redacted:
        progress(recorded_tasks.REWORDED)
    return run_once(
        flags.runner(args), scenario, dry_run=args.dry_run, save_script=args.save_script
    )
