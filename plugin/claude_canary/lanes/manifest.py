"""The manifest that names a project's lanes and their cases."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Union

from claude_canary.errors import CanaryError
from claude_canary.formats import documents
from claude_canary.formats.fields import Fields, as_text, did_you_mean
from claude_canary.formats.tree import Node, quoted

DEFAULT_PATH = Path(".canary/lanes.yml")
MOST_RETRIES = 10
NAME = re.compile(r"[^\W_][\w.-]{0,59}")  # each becomes a folder, and 60 characters of any script fit in one
NAME_RULE = 'up to 60 letters, digits, ".", "_" and "-", starting with a letter or digit'
_MOST_CASES = 1000
_LONGEST_TIMEOUT = 86_400
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


class Command(NamedTuple):
    line: str


class ScenarioFile(NamedTuple):
    path: Path


class Upgrade(NamedTuple):
    create: str
    verify: str


Work = Union[Command, ScenarioFile, Upgrade]


class Settings(NamedTuple):
    """What a lane sets for its cases, and a case for itself."""

    required_env: tuple[str, ...] = ()
    retry_policy: str = "on_failure"
    retries: int = 1
    timeout_seconds: int = 600


class Case(NamedTuple):
    name: str
    work: Work
    settings: Settings

    @property
    def kind(self) -> str:
        return {Command: "command", ScenarioFile: "scenario", Upgrade: "upgrade"}[type(self.work)]

    @property
    def most_attempts(self) -> int:
        return 1 if self.settings.retry_policy == "never" else 1 + self.settings.retries


class Lane(NamedTuple):
    name: str
    description: str
    provider: str
    previous_ref: str | None
    cases: tuple[Case, ...]


class Manifest(NamedTuple):
    path: Path
    lanes: Mapping[str, Lane]

    @property
    def variables(self) -> list[str]:
        cases = (case for lane in self.lanes.values() for case in lane.cases)
        return sorted({name for case in cases for name in case.settings.required_env})


def load_manifest(path: Path) -> Manifest:
    if not path.exists():
        hint = 'write one, such as `{version: 1, lanes: {smoke: {cases: [{name: tests, command: "make test"}]}}}`'
        raise CanaryError("UNREADABLE_FILE", f"{path}: there is no lane manifest", hint=hint)
    with Fields(documents.load(path)) as fields:
        fields.version()
        named = fields.mapping("lanes", required=True)
        lanes = {name: _lane(name, named) for name in named.keys()}  # noqa: SIM118
        if not lanes:
            raise fields.error('"lanes" names no lane', key="lanes")
    return Manifest(path, lanes)


def select(manifest: Manifest, name: str, cases: Sequence[str] = ()) -> Lane:
    """The lane with just these cases, in the manifest's order. None, or "all", means every case."""
    if name not in manifest.lanes:
        raise _unknown(f"{manifest.path} has no lane", name, list(manifest.lanes))
    lane = manifest.lanes[name]
    known = [case.name for case in lane.cases]
    if not cases or (list(cases) == ["all"] and "all" not in known):
        return lane
    for case in cases:
        if case not in known:
            raise _unknown(f'the lane "{name}" has no case', case, known)
    return lane._replace(cases=tuple(case for case in lane.cases if case.name in cases))


def _unknown(lacks: str, name: str, known: Sequence[str]) -> CanaryError:
    hint = did_you_mean(name, known) or f"it has {', '.join(known[:20])}"
    return CanaryError("USAGE", f"{lacks} {quoted(name)}", hint=hint)


def _lane(name: str, named: Fields) -> Lane:
    if not NAME.fullmatch(name):
        raise named.error(f"a lane's name must be {NAME_RULE}, not {quoted(name)}", key=name)
    fields = named.mapping(name)
    settings = _settings(fields, Settings())
    listed = fields.mappings("cases", required=True)
    if not 0 < len(listed) <= _MOST_CASES:
        raise fields.error(f'the lane "{name}" must have from 1 to {_MOST_CASES:,} cases', key="cases")
    cases: dict[str, Case] = {}
    for entry in listed:
        case = Case(entry.read("name", _as_name), _work(entry), _settings(entry, settings))
        if case.name.casefold() in cases:  # on macOS and Windows they would share a folder
            raise entry.error(f'the lane "{name}" has two cases named "{case.name}"', key="name")
        cases[case.name.casefold()] = case
    description, provider = fields.text("description", ""), fields.read("provider", _as_name, "default")
    return Lane(name, description, provider, fields.text("previous_ref", None), tuple(cases.values()))


def _work(fields: Fields) -> Work:
    command, scenario = fields.text("command", None), fields.text("scenario", None)
    create, verify = fields.text("create", None), fields.text("verify", None)
    if command and not (scenario or create or verify):
        return Command(command)
    if scenario and not (command or create or verify):
        if "timeout_seconds" in fields:
            hint = "set claude.timeout_seconds in the scenario"
            raise fields.error("a scenario keeps its own time limit", key="timeout_seconds", hint=hint)
        return ScenarioFile(Path(scenario))
    if create and verify and not (command or scenario):
        return Upgrade(create, verify)
    raise fields.error(f'"{fields.name}" needs one of: "command", "scenario", or "create" with "verify"')


def _settings(fields: Fields, outer: Settings) -> Settings:
    return Settings(
        tuple(dict.fromkeys([*outer.required_env, *fields.each("required_env", _as_variable, ())])),
        fields.choice("retry_policy", ("on_failure", "never"), outer.retry_policy),
        fields.integer("retries", outer.retries, least=0, most=MOST_RETRIES),
        fields.integer("timeout_seconds", outer.timeout_seconds, least=1, most=_LONGEST_TIMEOUT),
    )


def _as_name(node: Node, name: str) -> str:
    text = as_text(node, name)
    if not NAME.fullmatch(text):
        raise node.error(f'"{name}" must be {NAME_RULE}, not {quoted(text)}')
    return text


def _as_variable(node: Node, name: str) -> str:
    text = as_text(node, name)
    if not _VARIABLE.fullmatch(text):  # not quoted, as it may be NAME=secret
        raise node.error(f'"{name}" must be the name of a variable', 'write it with no "$" and no value')
    return text
