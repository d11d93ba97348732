"""What a running Claude Code says that it made of its settings."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from claude_canary.host.requests import leaves
from claude_canary.system import lazy

REQUEST = "get_settings"
_FILE_IN_A_DIALOG = lazy.pattern(r"(?m)^[ │]*(/.*\.json)[ │]*$")
_ONLY_A_VALUE = lazy.pattern(r"skipped|ignored")


class Applied(NamedTuple):
    """Only what is judged: the whole answer holds the user's secrets."""

    sources: Sequence[str]  # those that it read, as projectSettings
    faults: Mapping[str, str]  # by the file's path
    rules: Mapping[str, Sequence[str]] | None = None  # under ask and deny, of all sources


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


def of_dialog(text: str) -> Applied | None:
    """A terminal names the files that it drops at its start, beside those that only lose a value."""
    listed, is_an_error, _ = text.partition("Files with errors are skipped entirely")
    if not is_an_error:
        return None
    parts = _FILE_IN_A_DIALOG.split(listed)
    faults = {
        path: " ".join(said.replace("└", "").split())
        for path, said in zip(parts[1::2], parts[2::2])
    }
    if len(faults) > 1:
        faults = {path: said for path, said in faults.items() if not _ONLY_A_VALUE.search(said)}
    return Applied((), faults)
