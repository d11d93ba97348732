"""`canary trust`."""

from __future__ import annotations

import argparse

from claude_canary.cli import flags
from claude_canary.cli.parsing import Parser
from claude_canary.plugins.trust import judge_trust
from claude_canary.report import Report


def configure(parser: Parser) -> None:
    parser.add_argument(
        "result", type=flags.project_path, metavar="RUN.json", help="the stored result of one run"
    )
    described = "which hook events are required, forbidden or limited"
    parser.add_argument(
        "--policy", type=flags.project_path, required=True, metavar="FILE", help=described
    )
    parser.runs(
        _trust, example="canary trust run.json --policy .canary/hooks.trust.yml", judges=True
    )


def _trust(args: argparse.Namespace) -> Report:
    return judge_trust(args.result, args.policy)
