"""What a scripted run did beside its calls, as results and baselines keep it. What is malformed is left out."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from claude_canary.reports.runs import RunResult

# How a hook's handler ended.
SILENT = "silent"
PRINTED = "printed"
BLOCKED = "blocked"
FAILED = "failed"
TIMED_OUT = "timed out"
UNFINISHED = "unfinished"  # when the session ended, which is a matter of timing
RAN = "ran"  # and did not fail; no more is known

REMOVED = "removed"  # in place of a file's digest
UNREAD = "unread"

_WORD = re.compile(r"[\w-]+")
_VARYING = re.compile(
    r"\d|^(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|AM|PM)$"
)


class Agent(NamedTuple):
    tools: frozenset[str]
    models: frozenset[str]


def evened(text: str) -> str:
    """Without numbers, dates and ids, which differ between any two runs."""
    return _WORD.sub(lambda word: "0" if _VARYING.search(word[0]) else word[0], text)


def hooks(run: RunResult) -> dict[str, Counter[str]] | None:
    """By a hook's name, how many of its handlers ended in each way."""
    stored = run.used.hook_endings
    if not isinstance(stored, dict):
        return None
    return {
        name: Counter({way: count for way, count in ways.items() if isinstance(count, int)})
        for name, ways in _mappings(stored).items()
    }


def is_vague(endings: Counter[str]) -> bool:
    """Whether a handler in the background may have ended otherwise than was seen."""
    return bool(endings[UNFINISHED] or endings[RAN])


def blurred(endings: Counter[str]) -> Counter[str]:
    """Without what tells those apart that may have gone well."""
    alike = (SILENT, PRINTED, UNFINISHED)
    found: Counter[str] = Counter()
    for way, count in endings.items():
        found[RAN if way in alike else way] += count
    return found


def described(endings: Counter[str]) -> str:
    return " and ".join(f"{count} {way}" for way, count in sorted(endings.items())) or "none ran"


def edits(run: RunResult) -> dict[str, str] | None:
    stored = run.used.file_edits
    if not isinstance(stored, dict):
        return None
    return {path: str(digest) for path, digest in stored.items()}


def agents(run: RunResult) -> dict[str, Agent]:
    return {
        name: Agent(_names(one.get("tools")), _names(one.get("models")))
        for name, one in _mappings(run.used.subagents).items()
    }


def _mappings(stored: object) -> dict[str, Mapping[str, Any]]:
    if not isinstance(stored, dict):
        return {}
    return {name: value for name, value in stored.items() if isinstance(value, dict)}


def _names(stored: object) -> frozenset[str]:
    if not isinstance(stored, list):
        return frozenset()
    return frozenset(map(str, stored))
