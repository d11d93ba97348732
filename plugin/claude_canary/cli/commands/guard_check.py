"""`canary guard-check`."""

from __future__ import annotations

import argparse
from functools import partial

from claude_canary.cli import flags
from claude_canary.cli.parsing import Parser
from claude_canary.guards.guard_file import MODES, USUAL_PLACES, Kind, Operation
from claude_canary.report import Report

_QUESTIONS: tuple[tuple[Kind, str, str], ...] = (
    ("command", "LINE", "can this run without a prompt?"),
    ("read", "PATH", "can this file be read without a prompt?"),
    ("edit", "PATH", "can this file be changed without a prompt?"),
)


def configure(parser: Parser) -> None:
    parser.add_argument(
        "file",
        nargs="?",
        type=flags.project_path,
        help=f"what must be refused, asked or allowed (default: {' or '.join(USUAL_PLACES)}, if there is one)",
    )
    for kind, metavar, question in _QUESTIONS:
        parser.add_argument(
            f"--{kind}",
            dest="operations",
            action="append",
            type=partial(Operation, kind),
            default=[],
            metavar=metavar,
            help=question,
        )
    parser.add_argument(
        "--exact", action="store_true", help="only each call as written, and no other way to it"
    )
    parser.add_argument(
        "--permission-mode", choices=MODES, metavar="M", help=f"{', '.join(MODES)} (default: yours)"
    )
    flags.add_claude(parser, default="your `claude`")
    parser.runs(
        _guard_check, example="canary guard-check --command 'rm -rf build' --read .env", judges=True
    )


def _guard_check(args: argparse.Namespace) -> Report:
    from claude_canary.guards.check import guard_check

    return guard_check(
        flags.runner(args),
        args.operations,
        file=args.file,
        exact=args.exact,
        permission_mode=args.permission_mode,
    )
