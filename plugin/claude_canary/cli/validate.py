"""`canary validate`."""

from __future__ import annotations

import argparse
import importlib
from pathlib import Path
from typing import NamedTuple

from claude_canary.cli.parsing import Parser
from claude_canary.report import Report
from claude_canary.scenarios.scenario import DEFAULT_PATH
from claude_canary.system import documents


class Kind(NamedTuple):
    name: str
    stem: str  # how the file's name ends, before .yml, .yaml, .json or .toml
    keys: tuple[str, ...]  # any of these at the top tells the kind, where the name does not
    loader: str  # module:function below claude_canary; it takes the path and raises CanaryError


# The first that fits is taken. The scenario stays last: a file that none fits is read as one.
KINDS = (
    Kind("MCP contract", ".mcp", ("server",), "mcp.contracts:load_contract"),
    Kind("scenario", ".canary", ("prompt", "prompts", "script"), "scenarios.loading:load_scenario"),
)


def validate(parser: Parser) -> None:
    described = f"any of: {', '.join(kind.name for kind in KINDS)} (default: {DEFAULT_PATH})"
    parser.add_argument("files", nargs="*", type=Path, default=[DEFAULT_PATH], metavar="FILE", help=described)
    parser.runs(_validate, example="canary validate .canary/*.yml")


def _validate(args: argparse.Namespace) -> Report:
    found = []
    for path in args.files:
        kind = _kind_of(path)
        module, function = kind.loader.split(":")
        getattr(importlib.import_module(f"claude_canary.{module}"), function)(path)
        found.append({"file": path.as_posix(), "kind": kind.name})
    return Report("validate", "pass", [f"{one['file']}: valid {one['kind']}" for one in found], data={"files": found})


def _kind_of(path: Path) -> Kind:
    for kind in KINDS:
        if f".{path.stem}".endswith(kind.stem) or path.name == kind.stem:
            return kind
    top = documents.load(path).value
    keys = top.keys() if isinstance(top, dict) else set()
    return next((kind for kind in KINDS if keys & set(kind.keys)), KINDS[-1])
