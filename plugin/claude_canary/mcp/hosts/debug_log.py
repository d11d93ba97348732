"""What Claude Code's debug log says about MCP servers."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from claude_canary.mcp.wire import mapping, sequence

_LINE = re.compile(r"\S+ \[(?P<level>[A-Z]+)\] (?P<text>.*)")
_ABOUT_SERVER = re.compile(r'(?s)MCP server "(?P<server>.*?)":? (?P<text>.*)')
_ABOUT_ENTRY = re.compile(r"(?s)--mcp-config: .*?mcpServers\.(?P<server>.*?): (?P<text>.*)")
_ABOUT_LIST = ("Failed to fetch tools", "tools/list still", "tools/list failed")
_FILLER = " Other tools from this server remain available."


class Entry(NamedTuple):
    is_error: bool
    text: str


def read(path: Path) -> dict[str, list[Entry]]:
    """By server."""
    entries = defaultdict(list)
    with suppress(FileNotFoundError), path.open(encoding="utf-8", errors="replace") as file:
        for written in file:
            line = _LINE.match(written)
            if not line:
                continue
            text = _unquoted(line["text"])
            if about := _ABOUT_SERVER.match(text) or _ABOUT_ENTRY.match(text):
                entry = Entry(line["level"] != "DEBUG", about["text"].removesuffix(_FILLER))
                entries[about["server"]].append(entry)
    return entries


def about_tool(entries: Sequence[Entry], *names: str) -> list[str]:
    """What is said of a tool under any of its names, less the notes on what was done to it."""
    marks = [f'ool "{name}"' for name in names]
    found = []
    for entry in entries:
        is_note = entry.text.startswith("Normalized") or " truncated from " in entry.text
        if not is_note and any(mark in entry.text for mark in marks):
            found.append(entry.text)
    return found


def skipped_tools(entries: Sequence[Entry]) -> list[str]:
    matches = [re.match(r'(?s)Skipping tool "(.*?)": ', entry.text) for entry in entries]
    return [match[1] for match in matches if match]


def about_list(entries: Sequence[Entry]) -> str | None:
    """Why the list of tools was refused or not read to its end."""
    for entry in reversed(entries):
        if entry.text.startswith(_ABOUT_LIST):
            return condensed(entry.text)
    return None


def last_error(entries: Sequence[Entry]) -> str | None:
    errors = [entry.text for entry in entries if entry.is_error]
    if not errors:
        return None
    return condensed(errors[-1])


def condensed(text: str) -> str:
    """With a validator's page of JSON made into one line."""
    start = text.find("[\n")
    if start < 0:
        return text
    try:
        issues, _ = json.JSONDecoder().raw_decode(text, start)
    except ValueError:
        return " ".join(text.split())
    sentences = []
    for issue in map(mapping, issues):
        place = ".".join(map(str, sequence(issue.get("path")))) or "the message"
        sentences.append(f"{place}: {issue.get('message')}")
    return text[:start] + "; ".join(sentences)


def _unquoted(text: str) -> str:
    """An entry of several lines is written as a JSON string."""
    if text.startswith('"'):
        with suppress(ValueError):
            return str(json.loads(text))
    return text
