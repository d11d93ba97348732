"""What `watch` remembers between calls."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from claude_canary.formats import documents
from claude_canary.formats.fields import Fields, as_text
from claude_canary.formats.tree import Node, quoted
from claude_canary.host import releases
from claude_canary.report import now
from claude_canary.system import files

_FORMAT = 1

Standing = Literal["pass", "fail", "accepted"]
_STANDINGS: tuple[Standing, ...] = ("pass", "fail", "accepted")


class Record(NamedTuple):
    """A scenario's last measured outcome."""

    hash: str
    release: str
    outcome: Standing
    good: str | None = None  # where a search starts, and what `regressions` are measured from
    first_bad: str | None = None
    checks: tuple[str, ...] = ()  # the ids of those that fail
    marks: tuple[str, ...] = ()  # what tells each of those failures from another of its id


class State(NamedTuple):
    observed: str | None = None
    known_good: str | None = None
    last_result: str | None = None
    records: Mapping[str, Record] = {}  # by the scenario's path
    unproven: str | None = (
        None  # what claude-code-canary called good, which it does without testing
    )
    setup: str | None = None  # a digest of the project's setup when the suite last ran

    def paths(self, outcome: Standing) -> list[str]:
        return [path for path, record in self.records.items() if record.outcome == outcome]


def load_state(path: Path) -> State:
    """Only a file that is absent is a fresh start: a damaged one may have held an open regression."""
    if not path.exists():
        return State()
    return read_state(documents.parse(files.read_text(path), str(path), "json"))


def read_state(node: Node) -> State:
    with Fields(node, skip_nulls=True) as fields:
        fields.version(newest=_FORMAT)
        fields.ignore("updatedAt")
        good = fields.read("lastKnownGood", _as_version, None)
        state = State(
            fields.read("lastObserved", _as_version, None),
            last_result=fields.text("lastResult", None),
            setup=fields.text("setup", None),
        )
        scenarios = fields.mapping("scenarios")
        records = {path: _record(scenarios.mapping(path)) for path in scenarios.keys()}  # noqa: SIM118
        if records:
            return state._replace(known_good=good, records=records)
        return state._replace(unproven=good)


def save_state(path: Path, state: State) -> None:
    document = {
        "version": _FORMAT,
        "lastObserved": state.observed,
        "lastKnownGood": state.known_good,
        "lastResult": state.last_result,
        "updatedAt": now(),
        "scenarios": {name: _written(record) for name, record in sorted(state.records.items())},
    }
    if state.setup:
        document["setup"] = state.setup
    files.write_json(path, document)


def _record(fields: Fields) -> Record:
    return Record(
        hash=fields.text("hash"),
        release=fields.read("release", _as_version),
        outcome=fields.choice("outcome", _STANDINGS),
        good=fields.read("lastGood", _as_version, None),
        first_bad=fields.read("firstBad", _as_version, None),
        checks=fields.strings("checks", ()),
        marks=fields.strings("marks", ()),
    )


def _written(record: Record) -> dict[str, Any]:
    return {
        "hash": record.hash,
        "release": record.release,
        "outcome": record.outcome,
        "lastGood": record.good,
        "firstBad": record.first_bad,
        "checks": record.checks,
        "marks": record.marks,
    }


def _as_version(node: Node, name: str) -> str:
    text = as_text(node, name)
    if not releases.is_version(text):
        raise node.error(f'"{name}" must be a version such as 2.1.179, not {quoted(text)}')
    return text
