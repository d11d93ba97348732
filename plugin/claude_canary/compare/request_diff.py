"""How two releases differ in what they show the model."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import unified_diff
from typing import Any

from claude_canary.compare.request_parts import RequestParts, request_parts
from claude_canary.report import Check, Report
from claude_canary.reports.checks import listing
from claude_canary.reports.runs import RunResult
from claude_canary.trials.observation import Observation
from claude_canary.trials.runner import Runner
from claude_canary.trials.trial import Trial

_MOST_COMPARED = 5_000  # lines of one part: a diff takes quadratic time at worst
_MOST_PRINTED = 400  # lines of one part's diff
_MOST_TOOLS_PRINTED = 3


class Recorder:
    """Runs trials, and keeps what each label's first complete run showed the model."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self.parts: dict[str | None, RequestParts] = {}

    def run(self, trial: Trial) -> RunResult:
        def keep(seen: Observation) -> Sequence[Check]:
            self.parts.setdefault(trial.label, request_parts(seen))
            return ()

        return self._runner.run(trial, keep)


def with_requests(
    report: Report, before: RequestParts | None, after: RequestParts | None
) -> Report:
    """A difference is something to read, so the verdict stays that of the runs."""
    if before is None or after is None:
        return report.with_data({"requests": None})
    found = differences(before, after)
    return replace(
        report,
        summary=[*_lines(found), "", *report.summary],
        data={**report.data, "requests": found},
    )


def differences(before: RequestParts, after: RequestParts) -> dict[str, Any]:
    """Sizes are in characters."""
    parts = [
        _part(name, text, after.parts[name])
        for name, text in before.parts.items()
        if text or after.parts[name]
    ]
    names = sorted({*before.tools, *after.tools})
    tools = [_part(name, before.tools.get(name, ""), after.tools.get(name, "")) for name in names]
    changed = [tool for tool in tools if tool["diff"]]
    known = [{*side.tools, *side.by_name_only} for side in (before, after)]
    return {
        "identical": not changed
        and known[0] == known[1]
        and not any(part["diff"] for part in parts),
        "parts": [
            *parts,
            {
                "name": "tool definitions",
                "baseline": _size(before),
                "candidate": _size(after),
                "diff": "",
            },
        ],
        "tools": {
            "added": sorted(known[1] - known[0]),
            "removed": sorted(known[0] - known[1]),
            "changed": [tool["name"] for tool in changed if tool["baseline"] and tool["candidate"]],
            "nowByNameOnly": sorted(before.tools.keys() & after.by_name_only),
            "nowInFull": sorted(after.tools.keys() & before.by_name_only),
            "definitions": sorted(
                changed, key=lambda tool: -abs(tool["candidate"] - tool["baseline"])
            ),
        },
    }


def _size(shown: RequestParts) -> int:
    return sum(map(len, shown.tools.values()))


def _part(name: str, before: str, after: str) -> dict[str, Any]:
    lines = list(
        unified_diff(
            _sentences(before)[:_MOST_COMPARED],
            _sentences(after)[:_MOST_COMPARED],
            n=1,
            lineterm="",
        )
    )
    diff = "\n".join("..." if line.startswith("@@") else line for line in lines[3:])
    if before != after and not diff:
        diff = f"(only in spacing, or after sentence {_MOST_COMPARED:,})"
    return {"name": name, "baseline": len(before), "candidate": len(after), "diff": diff}


def _sentences(text: str) -> list[str]:
    """A paragraph is one long line, in which a changed word could not be found."""
    return [line for line in re.split(r"\n|(?<=[a-z)`][.!?]) (?=[A-Z])", text) if line.strip()]


def _lines(found: Mapping[str, Any]) -> Iterator[str]:
    tools = found["tools"]
    for part in found["parts"]:
        yield from _diff(f"the {part['name']}", part["diff"])
    for tool in tools["definitions"]:
        if tool["name"] in tools["changed"] and len(tools["changed"]) <= _MOST_TOOLS_PRINTED:
            yield from _diff(f"the tool {tool['name']}", tool["diff"])
    yield from ("", "What the model is shown, in characters:")
    yield from (_sizes(part) for part in found["parts"] if part["name"] != "settings")
    if found["identical"]:
        yield "No differences in what the model is shown."
        return
    if tools["definitions"]:
        yield "Tool definitions that differ, in characters:"
        yield from map(_sizes, tools["definitions"])
    titles = {"nowByNameOnly": "now offered by name only", "nowInFull": "now defined in full"}
    for key in ("added", "removed", "changed", *titles):
        if tools[key]:
            yield f"Tools {titles.get(key, key)}: {listing(tools[key])}"
    if len(tools["changed"]) > _MOST_TOOLS_PRINTED:
        yield "The result file has the diff of each tool."


def _diff(subject: str, diff: str) -> Iterator[str]:
    lines = diff.splitlines()
    if lines:
        yield from ("", f"Changes to {subject}:", *(f"  {line}" for line in lines[:_MOST_PRINTED]))
    if len(lines) > _MOST_PRINTED:
        yield f"  and {len(lines) - _MOST_PRINTED:,} more lines"


def _sizes(part: Mapping[str, Any]) -> str:
    gap = part["candidate"] - part["baseline"]
    change = ""
    if gap:
        change = f"{gap:+,}"
    elif part["diff"]:
        change = "reworded"
    return (
        f"  {part['name']:<28}{part['baseline']:>8,} → {part['candidate']:>8,}{change:>10}".rstrip()
    )
