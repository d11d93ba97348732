"""`canary schema`."""

from __future__ import annotations

import argparse
import json

from claude_canary.cli.parsing import Parser
from claude_canary.report import Report


def schema(parser: Parser) -> None:
    parser.add_argument("name", nargs="?", help="the format, such as scenario or run-result (default: list them)")
    parser.runs(_schema, example="canary schema scenario > scenario.schema.json")


def _schema(args: argparse.Namespace) -> Report | None:
    from claude_canary.cli.schemas import FORMATS, GROUPS, schema_of

    if args.name is not None:
        print(json.dumps(schema_of(args.name), indent=2), flush=True)
        return None
    lines = []
    for purpose, formats in GROUPS.items():
        lines += [f"{purpose}:", *(f"  {name:<23}{title}" for name, (title, _) in formats.items()), ""]
    listed = [{"name": name, "title": title} for name, (title, _) in FORMATS.items()]
    return Report("schema-list", "pass", [*lines, "`canary schema NAME` prints one."], data={"schemas": listed})
