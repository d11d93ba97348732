"""`canary demo`."""

from __future__ import annotations

import argparse
import shutil

from claude_canary.cli import flags
from claude_canary.cli.demo import PINNED_RELEASE, run
from claude_canary.cli.parsing import Parser
from claude_canary.errors import CanaryError
from claude_canary.report import Report


def configure(parser: Parser) -> None:
    flags.add_claude(parser, f"yours, else {PINNED_RELEASE}")
    parser.runs(_demo, example="canary demo")


def _demo(args: argparse.Namespace) -> Report:
    if args.executable and not shutil.which(args.executable):
        raise CanaryError("CANNOT_START", f"{args.executable}: no such program", unmeasured=True)
    if not (args.executable or args.release or shutil.which("claude")):
        args.release = PINNED_RELEASE
    return run(flags.runner(args).claude())
