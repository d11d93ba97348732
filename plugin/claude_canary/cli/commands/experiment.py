"""`canary experiment`."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from claude_canary.cli import flags
from claude_canary.cli.parsing import Parser
from claude_canary.compare.experiment import run_experiment
from claude_canary.report import Report
from claude_canary.scenarios.loading import load_scenario


def configure(parser: Parser) -> None:
    flags.add_scenario(parser)
    for side in ("baseline", "candidate"):
        described = f"the {side}'s CLAUDE.md, .mcp.json, .claude/ and plugins/"
        parser.add_argument(
            f"--{side}-config", type=Path, required=True, metavar="DIR", help=described
        )
    flags.add_claude(parser)
    flags.add_workspace(parser)
    flags.add_runs_per_side(parser, default=3)
    flags.add_spending(parser)
    parser.runs(
        _experiment,
        example="canary experiment --baseline-config a --candidate-config b",
        judges=True,
    )


def _experiment(args: Namespace) -> Report:
    return run_experiment(
        flags.runner(args),
        load_scenario(args.scenario),
        args.baseline_config,
        args.candidate_config,
        runs=args.runs,
        dry_run=args.dry_run,
    )
