"""`canary demo`."""

from __future__ import annotations

import argparse
import shutil
from pathlib import Path

from claude_canary.cli.demo import PINNED_RELEASE, run
from claude_canary.cli.parsing import Parser
from claude_canary.errors import CanaryError
from claude_canary.host import releases
from claude_canary.report import Report
from claude_canary.system.terminal import progress


def demo(parser: Parser) -> None:
    parser.add_argument(
        "-e", "--executable", metavar="PATH", help=f"the Claude Code to run (default: yours, else {PINNED_RELEASE})"
    )
    parser.runs(_demo, example="canary demo")


def _demo(args: argparse.Namespace) -> Report:
    if found := shutil.which(args.executable or "claude"):
        return run(Path(found).absolute())
    if args.executable:
        raise CanaryError("CANNOT_START", f"{args.executable}: no such program", unmeasured=True)
    return run(releases.install(PINNED_RELEASE, progress=progress).executable)
