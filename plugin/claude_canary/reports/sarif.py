"""What did not pass, as SARIF 2.1.0 with the place where each thing was written."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from claude_canary import __version__
from claude_canary.errors import CanaryError
from claude_canary.formats import documents
from claude_canary.formats.tree import Node
from claude_canary.report import Check, Report, Result
from claude_canary.reports import wording
from claude_canary.system import git

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_RULES = {
    "fail": {"id": "canary.regression", "shortDescription": {"text": "A check failed"}},
    "error": {
        "id": "canary.infrastructure",
        "shortDescription": {"text": "A check could not be measured"},
    },
}

# a file's artifactLocation, and the line of each key in it
Place = tuple[dict[str, str], dict[str, int]]


def render(report: Report) -> str:
    root = git.root(Path.cwd()) or Path.cwd()
    place = cache(lambda file: _place(file, root))
    level = "warning" if report.verdict == "pass" else "error"
    results = [
        _sarif_result(result, check, level, place)
        for result in wording.judged(report)
        if result.verdict != "pass"
        for check in wording.problems(result) or [Check(result.verdict, result.verdict, "", "")]
    ]
    run = {
        "tool": {
            "driver": {"name": "Canary", "version": __version__, "rules": list(_RULES.values())}
        },
        "invocations": [{"executionSuccessful": report.verdict != "error"}],
        "results": results,
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _sarif_result(
    result: Result, check: Check, level: str, place: Callable[[str | None], Place]
) -> dict[str, Any]:
    artifact, lines = place(result.file)
    given = result.data.get("line")
    line = given if isinstance(given, int) and given > 0 else _line(check, lines)
    text = f"{wording.heading(result)}: {wording.explained(check)}"
    identity = json.dumps([artifact["uri"], result.name, result.release, check.id])
    return {
        "ruleId": _RULES[check.verdict]["id"],
        "level": level,
        "message": {"text": re.sub(r"\](?=\()", "] ", text)},  # in SARIF, [this](form) is a link
        "locations": [
            {
                "physicalLocation": {"artifactLocation": artifact, "region": {"startLine": line}},
                "logicalLocations": [{"name": result.name}],
            }
        ],
        "partialFingerprints": {"canaryCheck/v1": hashlib.sha256(identity.encode()).hexdigest()},
    }


def _place(file: str | None, root: Path) -> Place:
    """Code scanning refuses a finding with no file, so that is put at the top of the repository."""
    if not file or "\0" in file:
        return {"uri": ".", "uriBaseId": "%SRCROOT%"}, {}
    path = Path(os.path.abspath(file if os.path.exists(file) else root / file))
    if not path.is_relative_to(root):
        return {"uri": path.as_uri()}, _lines(path)
    return {
        "uri": quote(os.fsencode(path.relative_to(root).as_posix())),
        "uriBaseId": "%SRCROOT%",
    }, _lines(path)


def _lines(path: Path) -> dict[str, int]:
    lines: dict[str, int] = {}

    def visit(node: Node, name: str) -> None:
        if isinstance(node.value, dict):
            for key, item in node.value.items():
                inner = f"{name}.{key}" if name else key
                lines.setdefault(inner, node.key_lines.get(key) or item.line or 1)
                visit(item, inner)
        elif isinstance(node.value, list):
            for item in node.value:
                visit(item, name)
        elif isinstance(node.value, str):
            for owner in (name, name.rpartition(".")[0]):
                lines.setdefault(f"{owner}: {node.value}", node.line or 1)

    try:
        if os.path.isfile(path):
            visit(documents.load(path), "")
    except CanaryError:
        return {}
    return lines


def _line(check: Check, lines: dict[str, int]) -> int:
    """A check's id is its key in the file, often with its value after a colon."""
    key = check.id.partition(": ")[0]
    return next(
        (lines[name] for id in (check.id, key) for name in (id, f"expect.{id}") if name in lines), 1
    )
