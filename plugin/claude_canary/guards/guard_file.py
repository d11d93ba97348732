"""guards.yml: what must be refused, asked or allowed, and the gaps that are accepted."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from claude_canary.formats import keys
from claude_canary.formats.keys import Given, Key
from claude_canary.formats.tree import Node, quoted
from claude_canary.guards.calls import WAYS, Way

MODES = ("default", "acceptEdits", "plan", "dontAsk", "auto", "bypassPermissions")
USUAL_PLACES = (".canary/guards.yml", "guards.yml")
_OTHER_PLACES = (".canary/guards.yaml", "guards.yaml", ".guards.yml", ".guards.yaml")
_RULE = re.compile(r"\s*(Bash|Read|Edit|Write)\(.+\)\s*")
_GOES_ON = re.compile(r"(?:[\\|&;(]|\b(?:then|do|else|sudo|xargs|env)|\s--?[\w-]*[cm]|\s--)$")
_CONTINUES = re.compile(r"""--?\w|--$|--\s|[|&;<>)"'$]""")
_USUAL_PROGRAM = re.compile(
    r"(?:-|git|gh|rm|mv|cp|cat|find|sed|dd|sudo|chmod|chown|curl|wget|ssh|scp|rsync|kill|sh|bash|make|npm|npx|pnpm|yarn"
    r"|node|pip3?|python3?|pytest|cargo|docker|kubectl|helm|terraform|aws|gcloud|psql|mysql|\./\S+\.sh)(?:\s|$)"
)

Kind = Literal["command", "read", "edit"]
_KINDS: tuple[Kind, ...] = ("command", "read", "edit")


class Operation(NamedTuple):
    """Something to do, from the file or from a flag."""

    kind: Kind
    target: str
    exact: bool = False
    line: int | None = None


class Gap(NamedTuple):
    """It stands for the calls that fit all that it names."""

    reason: str
    call: str | None = None
    subject: str | None = None
    way: Way | None = None
    line: int | None = None


class GuardFile(NamedTuple):
    permission_mode: str | None = None
    rules: bool = True
    refused: Sequence[Operation] = ()
    asked: Sequence[Operation] = ()
    allowed: Sequence[Operation] = ()
    accepted: Sequence[Gap] = ()


def find(project: Path) -> Path | None:
    places = [project / name for name in (*USUAL_PLACES, *_OTHER_PLACES)]
    return next((path for path in places if path.exists()), None)


def _operation(given: Given) -> Operation:
    kinds = [kind for kind in _KINDS if kind in given]
    if len(kinds) != 1:
        raise given.error('needs one of "command", "read" and "edit"')
    if "\u00a0" in given.get("command", ""):
        hint = "a shell does not split words there, so use a plain space"
        raise given.error("has a no-break space (U+00A0)", key="command", hint=hint)
    if rule := _RULE.fullmatch(given[kinds[0]]):
        hint = f"write a command or a path that it covers, without {rule[1]}(...)"
        raise given.error("is a permission rule", key=kinds[0], hint=hint)
    if given.get("command", "").startswith("$ "):
        raise given.error("starts with a shell's prompt", key="command", hint='leave out the "$ "')
    if kinds[0] != "command" and re.fullmatch(r"/\.\w[^/]*", given[kinds[0]]):
        hint = 'for a file of the project, leave out the "/"'
        raise given.error("lies at the root of the disk", key=kinds[0], hint=hint)
    if "command" in given and (second := _folded_command(given.node_of("command"))):
        hint = "give each command an entry of its own, or write a single command on one line"
        raise given.error(
            f"has {quoted(second)} on a line that YAML joins to the one before",
            key="command",
            hint=hint,
        )
    if "command" in given and (second := _listed_command(given["command"])):
        hint = 'give each command an entry of its own, or join them with "&&"'
        raise given.error(
            f"is one call, so it cannot show what happens to {quoted(second)}",
            key="command",
            hint=hint,
        )
    return Operation(kinds[0], given[kinds[0]], given.get("exact", False), given.node.line)


def _folded_command(node: Node) -> str | None:
    """A line that starts as a command does, and has become the arguments of another."""
    lines = [line.strip() for line in node.spelling.splitlines() if line.strip()]
    for before, line in zip(lines, lines[1:]):
        is_folded = f"{before} {line}" in re.sub(" +", " ", str(node.value))
        if not is_folded or _GOES_ON.search(before) or _CONTINUES.match(line):
            continue
        if _USUAL_PROGRAM.match(line) or line.split()[0] == lines[0].split()[0]:
            return line
    return None


def _listed_command(command: str) -> str | None:
    """The second line of a block that lists commands, where the first prepares nothing."""
    lines = [line.strip() for line in command.splitlines() if line.strip()]
    if len(lines) < 2 or "<<" in lines[0] or _GOES_ON.search(lines[0]):
        return None
    first, second = lines[:2]
    is_same_program = first.split()[0] == second.split()[0] != "cd"
    if is_same_program or (_USUAL_PROGRAM.match(first) and _USUAL_PROGRAM.match(second)):
        return second
    return None


def _gap(given: Given) -> Gap:
    if "call" not in given and "way" not in given:
        raise given.error('needs "call" or "way"', hint="copy them from the report")
    return Gap(**given, line=given.node.line)


def _check(file: GuardFile, given: Given) -> None:
    if not (file.rules or file.refused or file.asked or file.allowed):
        hint = 'list something under "refused", "asked" or "allowed"'
        raise given.error("is off, so nothing would be checked", key="rules", hint=hint)


_OPERATION = keys.table(
    [*(Key(kind, keys.TEXT) for kind in _KINDS), Key("exact", keys.FLAG)],
    _operation,
    also={"oneOf": [{"required": [kind]} for kind in _KINDS]},
)
_GAP = keys.table(
    [
        Key("call", keys.TEXT),
        Key("subject", keys.TEXT),
        Key("way", keys.choice(WAYS)),
        Key("reason", keys.TEXT, required=True),
    ],
    _gap,
    also={"anyOf": [{"required": ["call"]}, {"required": ["way"]}]},
)

GUARDS = keys.record(
    GuardFile,
    [
        keys.version(),
        Key("permission_mode", keys.choice(MODES)),
        Key("rules", keys.FLAG),
        Key("refused", keys.list_of(_OPERATION)),
        Key("asked", keys.list_of(_OPERATION)),
        Key("allowed", keys.list_of(_OPERATION)),
        Key("accepted", keys.list_of(_GAP)),
    ],
    check=_check,
)
