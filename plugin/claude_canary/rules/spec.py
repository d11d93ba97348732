"""`claudemd.test.json`: probes that tell whether a rule was followed."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.formats import documents, javascript_patterns
from claude_canary.formats.fields import Fields
from claude_canary.formats.tree import Node, quoted
from claude_canary.scenarios import values
from claude_canary.scenarios.scenario import Claude, Scenario

DEFAULT_PATH = Path("claudemd.test.json")
MAX_RUNS = 1000

_TOOLS = ("Write", "Edit", "Read", "Bash", "Glob", "Grep")
_SEARCHES = ("transcript_match", "transcript_not_match", "file_contains", "file_not_contains")
_TYPES = (*_SEARCHES, "file_exists", "file_absent", "command")


class Assertion(NamedTuple):
    type: str
    path: str = ""
    written: str = ""  # the pattern as /source/flags
    pattern: str = ""  # the same for Python
    run: str = ""
    seconds: float = 0


class Probe(NamedTuple):
    id: str
    rule: str
    prompt: str
    assertions: Sequence[Assertion]
    files: Mapping[str, str]
    fixture: Path | None
    min_pass_rate: float
    timeout_seconds: int


class Spec(NamedTuple):
    path: Path
    probes: Sequence[Probe]
    runs: int
    model: str | None
    max_turns: int
    allowed_tools: Sequence[str]
    claudemd: Path
    warnings: Sequence[str]


def load_spec(path: Path) -> Spec:
    """Paths in it start at the current folder. An unknown key is only a warning, as claudemd-check ignores them."""
    if path == DEFAULT_PATH and not path.exists():
        hint = "name one with --spec, or have /canary:rules draft it"
        raise CanaryError("UNREADABLE_FILE", f"{path}: no such file", hint=hint)
    fields = Fields(documents.load(path), skip_nulls=True)
    fields.version(default=1)
    entries = _listed(fields, "scenarios")
    probes: dict[str, Probe] = {}
    for entry in entries:
        probe = _probe(entry)
        if probes.setdefault(probe.id, probe) is not probe:
            raise entry.error(f"the id {quoted(probe.id)} is used twice", key="id")
    spec = Spec(
        path=path,
        probes=tuple(probes.values()),
        runs=fields.integer("runsPerScenario", 3, least=1, most=MAX_RUNS),
        model=fields.text("model", None),
        max_turns=fields.integer("maxTurns", 10, least=1),
        allowed_tools=fields.strings("allowedTools", _TOOLS),
        claudemd=Path(fields.text("claudemd", "CLAUDE.md")),
        warnings=(),
    )
    return spec._replace(warnings=tuple(dict.fromkeys(_unknown_keys([fields, *entries]))))


def scenario_of(probe: Probe, spec: Spec, earlier_prompts: Sequence[str] = ()) -> Scenario:
    """Without the probe's files, which hold no {{placeholders}} and are written as they are."""
    claude = Claude(
        args=("--allowedTools", ",".join(spec.allowed_tools)) if spec.allowed_tools else (),
        model=spec.model,
        max_turns=spec.max_turns,
        timeout_seconds=probe.timeout_seconds,
        # Auto-memory would leave a folder for each workspace in the user's home.
        env={"CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"},
    )
    return Scenario(probe.id, (*earlier_prompts, probe.prompt), claude=claude, path=spec.path)


def _listed(fields: Fields, key: str) -> Sequence[Fields]:
    entries = fields.mappings(key, required=True)
    if not entries:
        raise fields.error(f'"{key}" must not be empty', key=key)
    return entries


def _probe(fields: Fields) -> Probe:
    listing = fields.mapping("files").node
    files = fields.string_map("files")
    for path in files:
        _as_path(Node(path, listing.source, listing.key_lines.get(path, listing.line)), "files")
    fixture = fields.text("fixture", None)
    if fixture and not Path(fixture).is_dir():
        hint = "paths start at the current folder"
        raise fields.error(f"the fixture {quoted(fixture)} is not a folder", key="fixture", hint=hint)
    return Probe(
        id=fields.text("id"),
        rule=fields.text("rule"),
        prompt=fields.text("prompt"),
        assertions=tuple(map(_assertion, _listed(fields, "assert"))),
        files=files,
        fixture=Path(fixture) if fixture else None,
        min_pass_rate=fields.number("minPassRate", 1, least=0, most=1),
        timeout_seconds=math.ceil(fields.number("timeoutSec", 300, above=0)),
    )


def _assertion(fields: Fields) -> Assertion:
    kind = fields.choice("type", _TYPES)
    if kind == "command":
        return Assertion(kind, run=fields.text("run"), seconds=fields.number("timeout", 60_000, above=0) / 1000)
    assertion = Assertion(kind, fields.read("path", _as_path) if kind.startswith("file") else "")
    if kind not in _SEARCHES:
        return assertion
    source, flags = fields.text("pattern", empty=True), fields.text("flags", "i", empty=True)
    if set(flags) - set(javascript_patterns.FLAGS):
        raise fields.error(f"{quoted(flags)} are not flags of a regular expression", key="flags", hint="use i, m or s")
    if "\b" in source:
        raise fields.error("the pattern holds a backspace", key="pattern", hint=r"in JSON, write \b as \\b")
    try:
        return assertion._replace(written=f"/{source}/{flags}", pattern=javascript_patterns.translate(source, flags))
    except (re.error, ValueError, RecursionError, OverflowError) as error:
        reason = error.msg if isinstance(error, re.error) else error
        raise fields.error(f"cannot use the regular expression {quoted(source)}: {reason}", key="pattern") from error


def _as_path(node: Node, name: str) -> str:
    return values.path(scripted=False).read(node, name)


def _unknown_keys(mappings: Sequence[Fields]) -> Iterator[str]:
    for fields in mappings:
        fields.ignore("$schema", "$comment", "//")
    for fields in mappings:
        try:
            fields.refuse_unknown()
        except CanaryError as error:
            yield f"ignored: {error}"
