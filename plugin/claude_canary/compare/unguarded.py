"""Files that a change moves out of the reach of a rule that it keeps."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from claude_canary.compare.unexercised import Change, rules_in
from claude_canary.reports.checks import listing
from claude_canary.scenarios.permission_rules import Places, touches
from claude_canary.suites.named_scripts import SETTINGS


def warnings(change: Change) -> Iterator[str]:
    """It may be the purpose of the move, as from vendor/ to src/."""
    places = Places(change.repository, Path.home())

    def covers(rule: str, tool: str, path: str) -> bool:
        return touches(rule, tool, {"file_path": str(change.repository / path)}, places)

    rules = _guards(change.after)
    for rule in sorted(rules & _guards(change.before)):
        tool = rule.partition("(")[0]
        if tool not in ("Read", "Edit"):
            continue
        moved = [
            new
            for old, new in change.moves.items()
            if covers(rule, tool, old) and not any(covers(one, tool, new) for one in rules)
        ]
        if moved:
            yield f"warning: the change moves files out of the rule {rule}, and none guards them now: {listing(moved)}"


def _guards(settings: Mapping[str, Any]) -> set[str]:
    return {
        rule
        for name in SETTINGS
        for kind in ("deny", "ask")
        for rule in rules_in(settings[name], kind)
    }
