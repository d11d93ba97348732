"""Which of a suite's scenarios run."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.formats import globs
from claude_canary.report import Report
from claude_canary.suites.suite_file import Member, Suite, from_here


class Shard(NamedTuple):
    number: int
    of: int

    def __str__(self) -> str:
        return f"{self.number}/{self.of}"


class Filters(NamedTuple):
    tag: str | None = None
    changed: Sequence[str] | None = None  # None: run all. Empty: nothing changed
    shard: Shard | None = None


class Selection(NamedTuple):
    selected: Sequence[Member]
    skipped: Mapping[str, str]  # path -> tag, unaffected or shard
    all_shards: Sequence[Member]  # what the shards run between them


EVERYTHING = Filters()


def parse_shard(text: str) -> Shard:
    match = re.fullmatch(r"(\d{1,4})/(\d{1,4})", text.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise CanaryError("USAGE", f'"{text}" is not a shard', hint="write N/M, such as 2/4, with N from 1 to M")
    return Shard(int(match[1]), int(match[2]))


def select(suite: Suite, filters: Filters = EVERYTHING) -> Selection:
    """By tag, then by what changed, then by shard. A tag that nothing has is taken for a mistake."""
    tags = sorted({tag for member in suite.members for tag in member.tags})
    if filters.tag is not None and filters.tag not in tags:
        hint = f"its tags are {', '.join(tags)}" if tags else "none of them has a tag"
        raise CanaryError("USAGE", f'no scenario of {suite.path} has the tag "{filters.tag}"', hint=hint)
    changed = None if filters.changed is None else {from_here(path.replace("\\", "/")) for path in filters.changed}
    skipped = {}
    for member in suite.members:
        if filters.tag is not None and filters.tag not in member.tags:
            skipped[member.path] = "tag"
        elif changed is not None and suite.path not in changed and not _affected(member, changed):
            skipped[member.path] = "unaffected"
    wanted = [member for member in suite.members if member.path not in skipped]
    number, of = filters.shard or Shard(1, 1)
    skipped.update((member.path, "shard") for index, member in enumerate(wanted) if index % of != number - 1)
    return Selection(wanted[number - 1 :: of], skipped, wanted)


def list_report(suite: Suite, selection: Selection) -> Report:
    lines = [
        f"SKIP {member.path} ({selection.skipped[member.path]})"
        if member.path in selection.skipped
        else f"RUN  {member.path} ({', '.join([member.scenario.model, *member.tags])})"
        for member in suite.members
    ]
    data = {
        "discovered": [_listed(member) for member in suite.members],
        "selected": [_listed(member) for member in selection.selected],
        "skipped": [{"path": path, "reason": reason} for path, reason in sorted(selection.skipped.items())],
    }
    return Report("selection", "pass", lines, data=data)


def _listed(member: Member) -> dict[str, Any]:
    choice = {"tags": member.tags, "affects": member.affects, "always": member.always}
    return {"path": member.path, "model": member.scenario.model, **choice}


def _affected(member: Member, changed: set[str]) -> bool:
    if member.always or not member.affects or member.path in changed:
        return True
    return any(globs.matches(pattern, path) for pattern in member.affects for path in changed)
