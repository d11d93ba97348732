"""The manifest that names a project's lanes and their cases."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Union

from claude_canary.errors import CanaryError
from claude_canary.formats import keys, schema
from claude_canary.formats.fields import did_you_mean
from claude_canary.formats.keys import Given, Key
from claude_canary.formats.tree import Node, quoted
from claude_canary.scenarios import values
from claude_canary.system import shell

DEFAULT_PATH = Path(".canary/lanes.yml")
MOST_RETRIES = 10
# each becomes a folder, and 60 characters of any script fit in one
NAME = re.compile(r"[^\W_][\w.-]{0,59}")
NAME_RULE = 'up to 60 letters, digits, ".", "_" and "-", starting with a letter or digit'
_MOST_CASES = 1000
_LONGEST_TIMEOUT = 86_400
_VARIABLE = "^[A-Za-z_][A-Za-z0-9_]*$"
# It names what is refused, as the dialects of regular expressions differ on which letters `\w` takes.
_NAME_IN_SCHEMAS = r"^(?![_.-])[^\x00-,/:-@\[-^`{-\x7f]{1,60}$"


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
    spelling: str = ""  # of the command that decides it

    @property
    def kind(self) -> str:
        return {Command: "command", ScenarioFile: "scenario", Upgrade: "upgrade"}[type(self.work)]

    @property
    def warnings(self) -> list[str]:
        """About a command whose status would say nothing."""
        if isinstance(self.work, ScenarioFile):
            return []
        deciding = self.work.line if isinstance(self.work, Command) else self.work.verify
        if weakness := shell.weakness(deciding, "decides", self.spelling):
            return [f"its command {weakness}"]
        return []

    @property
    def most_attempts(self) -> int:
        if self.settings.retry_policy == "never":
            return 1
        return 1 + self.settings.retries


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
    return Manifest(path, LANES.load(path))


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


def _lanes(given: Given) -> dict[str, Lane]:
    lanes: dict[str, Lane] = given["lanes"]
    if not lanes:
        raise given.error('"lanes" names no lane', key="lanes")
    return {name: lane._replace(name=name) for name, lane in lanes.items()}


def _lane(given: Given) -> Lane:
    """With no name yet, as that is its key."""
    if not 0 < len(given["cases"]) <= _MOST_CASES:
        raise given.error(f'"{given.name}" must have from 1 to {_MOST_CASES:,} cases', key="cases")
    settings = _settings(given, Settings())
    cases: dict[str, Case] = {}
    for entry in given["cases"]:
        spelling = "".join(
            entry.node_of(key).spelling for key in ("command", "verify") if key in entry
        )
        case = Case(entry["name"], _work(entry), _settings(entry, settings), spelling)
        if case.name.casefold() in cases:  # on macOS and Windows they would share a folder
            raise entry.error(f'"{given.name}" has two cases named "{case.name}"', key="name")
        cases[case.name.casefold()] = case
    return Lane(
        name="",
        description=given.get("description", ""),
        provider=given.get("provider", "default"),
        previous_ref=given.get("previous_ref"),
        cases=tuple(cases.values()),
    )


def _work(given: Given) -> Work:
    chosen = given.keys() & {"command", "scenario", "create", "verify"}
    if chosen == {"command"}:
        return Command(given["command"])
    if chosen == {"create", "verify"}:
        return Upgrade(given["create"], given["verify"])
    if chosen != {"scenario"}:
        raise given.error(
            f'"{given.name}" needs one of: "command", "scenario", or "create" with "verify"'
        )
    if "timeout_seconds" in given:
        hint = "set claude.timeout_seconds in the scenario"
        raise given.error("a scenario keeps its own time limit", key="timeout_seconds", hint=hint)
    return ScenarioFile(Path(given["scenario"]))


def _settings(given: Given, outer: Settings) -> Settings:
    """Variables add to the outer ones, and the other settings replace theirs."""
    own = keys.arguments(_SETTINGS, given)
    variables = [*outer.required_env, *given.get("required_env", ())]
    own["required_env"] = tuple(dict.fromkeys(variables))
    return outer._replace(**own)


def _folder_name(text: str, node: Node, name: str) -> str:
    if not NAME.fullmatch(text):
        raise node.error(f'"{name}" must be {NAME_RULE}, not {quoted(text)}')
    return text


def _lane_name(text: str, node: Node, name: str) -> str:
    if not NAME.fullmatch(text):
        raise node.error(f"a lane's name must be {NAME_RULE}, not {quoted(text)}")
    return text


def _variable(text: str, node: Node, name: str) -> str:
    if not re.fullmatch(_VARIABLE, text):  # not quoted, as it may be NAME=secret
        hint = 'write it with no "$" and no value'
        raise node.error(f'"{name}" must be the name of a variable', hint)
    return text


_FOLDER_NAME = keys.TEXT.then(_folder_name, pattern=_NAME_IN_SCHEMAS)
_SETTINGS = [
    Key("required_env", keys.list_of(keys.TEXT.then(_variable, pattern=_VARIABLE))),
    Key("retry_policy", keys.choice(["on_failure", "never"])),
    Key("retries", keys.whole(0, MOST_RETRIES)),
    Key("timeout_seconds", keys.whole(1, _LONGEST_TIMEOUT)),
]
_CASE = keys.table(
    [
        Key("name", _FOLDER_NAME, required=True),
        Key("command", values.JUDGING_COMMAND),
        Key("scenario", values.LOCAL_PATH),
        Key("create", keys.TEXT),
        Key("verify", values.JUDGING_COMMAND),
        *_SETTINGS,
    ],
    lambda given: given,  # its lane builds it, with the lane's settings
    also={
        "oneOf": [schema.needs("command"), schema.needs("scenario"), schema.needs("create")],
        "dependentRequired": {"create": ["verify"], "verify": ["create"]},
        "not": schema.needs("scenario", "timeout_seconds"),
    },
)
_LANE = keys.table(
    [
        Key("cases", keys.list_of(_CASE).with_schema(minItems=1), required=True),
        Key("description", keys.TEXT),
        Key("provider", _FOLDER_NAME),
        Key("previous_ref", keys.TEXT),
        *_SETTINGS,
    ],
    _lane,
)
_NAMED_LANES = keys.map_of(_LANE, names=keys.TEXT.then(_lane_name, pattern=_NAME_IN_SCHEMAS))
LANES = keys.table(
    [keys.version(), Key("lanes", _NAMED_LANES.with_schema(minProperties=1), required=True)],
    _lanes,
)
