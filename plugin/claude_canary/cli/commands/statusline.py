"""`canary statusline`."""

from __future__ import annotations

import argparse

from claude_canary.cli.parsing import Parser
from claude_canary.context import entry


def configure(parser: Parser) -> None:
    example = "canary statusline < input-from-claude-code.json"
    parser.runs(_statusline, example=example, reports=False)


def _statusline(args: argparse.Namespace) -> None:
    if line := entry.respond("statusline"):
        print(line)
