"""`canary validate`."""

from __future__ import annotations

from pathlib import Path

from claude_canary.cli.parsing import Parser
from claude_canary.scenarios.scenario import DEFAULT_PATH
from claude_canary.validation.checking import validate
from claude_canary.validation.kinds import KINDS


def configure(parser: Parser) -> None:
    kinds = ", ".join(sorted((kind.name for kind in KINDS), key=str.lower))
    parser.add_argument(
        "files",
        nargs="*",
        type=Path,
        default=[DEFAULT_PATH],
        metavar="FILE",
        help=f"any of: {kinds} (default: {DEFAULT_PATH})",
    )
    parser.runs(lambda args: validate(args.files), example="canary validate .canary/*.yml")
