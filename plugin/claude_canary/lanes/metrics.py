"""What a case used: numbers under fixed names, so that no prompt or reply can travel with them."""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Optional

from claude_canary.errors import CanaryError
from claude_canary.reports.runs import RunResult
from claude_canary.system import files

Metrics = dict[str, Optional[float]]

REPORTED = (
    *("modelCalls", "toolCalls"),
    *(
        "inputTokens",
        "uncachedInputTokens",
        "outputTokens",
        "cacheReadTokens",
        "cacheCreationTokens",
        "totalTokens",
    ),
    "costUsd",
)
NAMES = (*REPORTED, "durationMs")
_FILE_LIMIT = 64 * 1024


def scalars(given: Mapping[str, Any]) -> Metrics:
    return {name: given[name] if _is_amount(given.get(name)) else None for name in NAMES}


def of_run(run: RunResult) -> Metrics:
    used = run.used
    figures = {
        **used.to_json(),
        "modelCalls": used.model_calls,
        "uncachedInputTokens": used.input_tokens,  # Claude Code counts what it reads from the cache, or writes, apart
    }
    if run.model == "scripted":
        figures["costUsd"] = 0  # Claude Code puts a price on the made-up tokens
    return scalars(figures)


def total(parts: Sequence[Mapping[str, Any]]) -> Metrics:
    """A sum with an unknown part is unknown."""
    known = [name for name in NAMES if parts and all(part.get(name) is not None for part in parts)]
    return scalars({name: round(sum(part[name] for part in parts), 9) for name in known})


def read(path: Path) -> tuple[Metrics, list[str]]:
    """What a command wrote to CANARY_METRICS, and warnings that repeat nothing of it."""
    if not path.is_file():
        return scalars({}), []
    try:
        given = json.loads(files.read_text(path, _FILE_LIMIT))
    except (CanaryError, ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        return scalars({}), [
            f"CANARY_METRICS was ignored: it is not a JSON object of up to {_FILE_LIMIT:,} characters"
        ]
    kept = {name: given[name] for name in REPORTED if name in given and _is_amount(given[name])}
    if all(name in kept or value is None for name, value in given.items()):
        return scalars(kept), []
    return scalars(kept), [
        f"part of CANARY_METRICS was ignored: it takes only numbers, as {', '.join(REPORTED)}"
    ]


def _is_amount(value: object) -> bool:
    return (
        isinstance(value, (int, float))
        and not isinstance(value, bool)
        and 0 <= value <= sys.float_info.max
    )
