"""`canary gateway-matrix`."""

from __future__ import annotations

import sys
from argparse import Namespace

from claude_canary.cli import flags
from claude_canary.cli.parsing import Parser
from claude_canary.compare.gateway_file import load_matrix
from claude_canary.compare.gateway_matrix import run_matrix
from claude_canary.report import Report


def configure(parser: Parser) -> None:
    described = "the file that names the suite and each gateway's variables"
    parser.add_argument("matrix", type=flags.project_path, help=described)
    flags.add_claude(parser)
    flags.add_concurrency(parser)
    flags.add_workspace(parser)
    flags.add_spending(parser)
    parser.runs(_gateway_matrix, example="canary gateway-matrix .canary/gateways.yml", judges=True)


def _gateway_matrix(args: Namespace) -> Report:
    if not (args.dry_run or sys.stdout.isatty()):
        args.json = True  # claude-code-canary prints JSON unasked, and scripts read it
    return run_matrix(flags.runner(args), load_matrix(args.matrix), dry_run=args.dry_run)
