"""A suite file, and the scenarios that it names."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.formats import documents, globs
from claude_canary.formats.fields import Fields
from claude_canary.formats.tree import Node, quoted
from claude_canary.scenarios.loading import load_scenario
from claude_canary.scenarios.scenario import Scenario, Texts

DEFAULT_PATH = Path(".canary", "release.suite.yml")
MAX_CONCURRENCY = 32
MAX_RUNS = 10_000

_NOT_SEARCHED = (".git", "node_modules", "dist", "coverage", "results")
_WILDCARD = re.compile(r"[*?\[{(!\\]")


class Member(NamedTuple):
    """A scenario, with what its own file and the suite say about selecting it."""

    path: str  # from the current folder, with forward slashes
    scenario: Scenario
    tags: Texts
    affects: Texts
    always: bool


class Suite(NamedTuple):
    name: str
    path: str
    members: Sequence[Member]
    concurrency: int | None = None
    fail_fast: bool = False
    reuse_results: bool = False
    max_runs: int = 500
    max_budget_usd: float | None = None


class _Entry(NamedTuple):
    pattern: Node
    tags: Texts = ()
    affects: Texts = ()
    always: bool = False


def load_suite(path: Path) -> Suite:
    """Loads every scenario too, so that a mistake in one is found before anything is spent."""
    if path == DEFAULT_PATH and not path.exists():
        hint = "name a suite, or write this there: {version: 1, name: release, include: [.canary/basic.canary.yml]}"
        raise CanaryError("UNREADABLE_FILE", f"{path}: no such file", hint=hint)
    return read_suite(documents.load(path))


def read_suite(node: Node) -> Suite:
    with Fields(node) as fields:
        if "prompt" in fields or "prompts" in fields:
            raise fields.error("this is a scenario, not a suite", hint="use `canary run`, or list it in a suite")
        fields.version()
        tags, exclude = fields.strings("tags", ()), fields.each("exclude", globs.as_glob, ())
        entries = [_Entry(pattern, tags) for pattern in fields.each("include", _as_pattern, ())]
        entries += map(_entry, fields.mappings("scenarios"))
        suite = Suite(
            name=fields.text("name"),
            path=from_here(node.source),
            members=(),
            concurrency=fields.integer("concurrency", None, least=1, most=MAX_CONCURRENCY),
            fail_fast=fields.boolean("fail_fast", False),
            reuse_results=fields.boolean("reuse_results", False),
            max_runs=fields.integer("max_runs", Suite._field_defaults["max_runs"], least=1, most=MAX_RUNS),
            max_budget_usd=fields.number("max_budget_usd", None, above=0),
        )
    if not entries:
        raise fields.error("the suite names no scenario", hint='give it "include" or "scenarios"')
    members = _members(entries, exclude, suite.path)
    if not members:
        raise fields.error("every scenario of the suite is excluded", key="exclude")
    return suite._replace(members=members)


def from_here(path: str | Path) -> str:
    """A path as a suite spells it."""
    return Path(os.path.relpath(path)).as_posix()


def path_order(path: str) -> tuple[str, str]:
    """A sort key that no locale changes, so that every CI job deals out the same shards."""
    return path.casefold(), path


def _as_pattern(node: Node, name: str) -> Node:
    globs.as_glob(node, name)
    return node


def _entry(fields: Fields) -> _Entry:
    return _Entry(
        pattern=fields.read("path", _as_pattern),
        tags=fields.strings("tags", ()),
        affects=fields.each("affects", globs.as_glob, ()),
        always=fields.boolean("always", False),
    )


def _members(entries: Sequence[_Entry], exclude: Texts, own_path: str) -> list[Member]:
    naming: dict[str, list[_Entry]] = {}
    for entry in entries:
        pattern = str(entry.pattern.value)
        paths = [path for path in map(from_here, _matching(pattern)) if path != own_path]
        if not paths:
            hint = f"correct or remove it; paths start at the current folder, {Path.cwd()}"
            raise entry.pattern.error(f"{quoted(pattern)} matches no file", hint)
        for path in paths:
            naming.setdefault(path, []).append(entry)
    kept = [path for path in naming if not any(globs.matches(pattern, path) for pattern in exclude)]
    return [_member(path, naming[path]) for path in sorted(kept, key=path_order)]


def _member(path: str, entries: Sequence[_Entry]) -> Member:
    scenario = load_scenario(Path(path))
    tags = set(scenario.tags).union(*(entry.tags for entry in entries))
    affects = set(scenario.affects).union(*(entry.affects for entry in entries))
    always = scenario.always_run or any(entry.always for entry in entries)
    return Member(path, scenario, tuple(sorted(tags)), tuple(sorted(affects)), always)


def _matching(pattern: str) -> Iterator[str]:
    if os.path.isfile(pattern):
        yield pattern
        return
    # Only the folder that the pattern spells out is searched, which spares a large repository a walk.
    top = Path(*takewhile(lambda name: not _WILDCARD.search(name), Path(pattern).parts[:-1]))
    for folder, below, names in os.walk(top):
        below[:] = [name for name in below if name not in _NOT_SEARCHED]
        paths = (Path(folder, name).as_posix() for name in names)
        yield from (path for path in paths if globs.matches(pattern, path))
