"""What a running Claude Code says that it made of its settings."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from claude_canary.host.requests import leaves

REQUEST = "get_settings"


class Applied(NamedTuple):
    """Only what is judged: the whole answer holds the user's secrets."""

    sources: Sequence[str]  # those that it read, as projectSettings
    faults: Mapping[str, str]  # by the file's path
    rules: Mapping[str, Sequence[str]]  # under ask and deny, of all sources


def read(answer: Mapping[str, Any]) -> Applied | None:
    """None if the release is too old to say."""
    if "sources" not in answer:
        return None
    permissions = (answer.get("effective") or {}).get("permissions") or {}
    faults = {}
    for error in answer.get("errors") or ():  # the last is the most exact
        words = filter(None, [error.get("path"), error.get("message")])
        faults[str(error.get("file"))] = ": ".join(map(str, words))
    return Applied(
        sources=[str(one.get("source")) for one in answer["sources"]],
        faults=faults,
        rules={key: list(leaves(permissions.get(key))) for key in ("ask", "deny")},
    )
