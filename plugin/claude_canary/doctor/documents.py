"""Skills, commands and agents whose description gets lost, so that the model cannot tell when to use them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

from claude_canary.doctor.findings import Lack, Remark
from claude_canary.guards.reading.asking import Doubt, Reading
from claude_canary.host.setup import descriptions, front_matter
from claude_canary.host.setup.components import Document
from claude_canary.host.setup.descriptions import Description
from claude_canary.host.setup.discovery import Setup

_MOST_BYTES = 1024 * 1024  # in which the front matter is looked for


def doubts_of(setup: Setup) -> list[Doubt]:
    """All but those whose front matter is plainly right."""
    everything = []
    for scope in setup.scopes:
        everything += [Doubt(document, None) for document in scope.surface.documents]
    for _, plugin in setup.plugins:
        everything += [Doubt(document, plugin) for document in plugin.documents]
    return [doubt for doubt in everything if _is_doubtful(doubt)]


def examine(doubts: Sequence[Doubt], reading: Reading) -> Iterator[Remark]:
    listed = descriptions.condensed(reading.descriptions or "")
    for doubt in doubts:
        document = doubt.document
        meant = descriptions.meant(document)
        lack = meant and _lack(doubt, meant, reading, listed)
        if lack:
            name = f"{document.kind} {document.invoked(doubt.plugin)}"
            yield Remark(lack.level, name, lack.detail, lack.fix, str(document.path))


def _lack(doubt: Doubt, meant: Description, reading: Reading, listed: str) -> Lack | None:
    document = doubt.document
    if _is_misplaced(document):
        return Lack(
            "warning",
            "it is not loaded, as it lies in the wrong place",
            "move it to skills/NAME/SKILL.md",
        )
    if meant.mistake:
        return Lack("warning", f"its description is lost, as {meant.mistake}", meant.fix)
    if _lacks_name(doubt):
        return Lack("warning", 'it is not loaded, as its front matter has no "name"', "add one")
    is_shown = document.flag("user-invocable", True) and not document.front.get("paths")
    if reading.descriptions is not None and is_shown:
        if meant.is_in(listed):
            return None
        return Lack(
            "warning", f"{reading.release} loses its description, or a part of it", meant.fix
        )
    if not _is_read_whole(document, meant):
        return Lack("warning", "its front matter loses its description, or a part of it", meant.fix)
    return Lack(
        "note", "its front matter is not plain YAML, so its description may be lost", meant.fix
    )


def _is_doubtful(doubt: Doubt) -> bool:
    document = doubt.document
    meant = descriptions.meant(document)
    if meant is None:
        return False
    if (
        meant.mistake
        or _is_misplaced(document)
        or _lacks_name(doubt)
        or not _is_read_whole(document, meant)
    ):
        return True
    with suppress(OSError), document.path.open(encoding="utf-8", errors="replace") as file:
        # with its BOM, which releases may trip over
        return not front_matter.is_valid(file.read(_MOST_BYTES))
    return False


def _is_read_whole(document: Document, meant: Description) -> bool:
    read = document.front.get("description")
    return isinstance(read, str) and meant.is_in(descriptions.condensed(read))


def _is_misplaced(document: Document) -> bool:
    return document.kind == "skill" and document.path.name != "SKILL.md"


def _lacks_name(doubt: Doubt) -> bool:
    """A plugin's agent is named after its file instead."""
    return (
        doubt.document.kind == "agent"
        and doubt.plugin is None
        and not doubt.document.front.get("name")
    )
