"""Other spellings of the flags of common programs."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from claude_canary.probes.samples import WORD
from claude_canary.scenarios.command_options import PROGRAMS

_WORD = re.compile(r"""(?:[^\s'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+""")
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:[^"\\]|\\.)*\"""")
_OPERATOR = re.compile(r"[|&;<>()`\n'\"]")  # a quote that is left over is not closed
_SUBCOMMAND_OR_FLAG = re.compile(rf"(?!{WORD}$)[a-z][a-z-]*|-[\w-]+")
# Without the script's name, a rule would stop every script.
_OF_A_SCRIPT = re.compile(
    rf"(?:(?:npm|pnpm|yarn|bun) run|pnpm|yarn|make|rake|rails) (?!{WORD}\b)\w+[:_\d][\w:-]*(?!\S)"
    r"|(?:(?:ba|z)?sh|python3?|node) [\w./-]+\.(?:sh|py|[cm]?js)(?!\S)"
    rf"(?: (?!{WORD}\b)[a-z][a-z-]*(?!\S))?"
)
_BEFORE_A_VALUE = ("-m", "--message", "-e")
_OTHER_NAMES = {
    "npm install": "npm i",
    "npm uninstall": "npm rm",
    "pnpm install": "pnpm i",
    "pnpm remove": "pnpm rm",
    "bun install": "bun i",
    "docker rm": "docker container rm",
    "docker rmi": "docker image rm",
}


class Command(NamedTuple):
    """A simple command. Its words keep their quotes."""

    name: str  # the program, with the subcommand if PROGRAMS lists it so
    flags: Sequence[str]
    others: Sequence[str]  # operands, and flags that are not in PROGRAMS


def words_of(line: str) -> list[str]:
    return _WORD.findall(line)


def is_simple(line: str) -> bool:
    """Whether it is one command, with no pipe, chain, redirection or substitution."""
    return not _OPERATOR.search(_QUOTED.sub("", line))


def parse(line: str) -> Command | None:
    """None unless it is a simple command of a program in PROGRAMS."""
    words = words_of(line)
    name = next((name for name in PROGRAMS if words[: len(name.split())] == name.split()), None)
    if name is None or not is_simple(line):
        return None
    usual = {spelling: flag[0] for flag in PROGRAMS[name].flags for spelling in flag}
    flags = []
    others: list[str] = []
    previous = ""
    for word in words[len(name.split()) :]:
        parts = _unclustered(word)
        is_a_value = "--" in others or previous in _BEFORE_A_VALUE
        previous = word
        if not is_a_value and all(part in usual for part in parts):
            flags += [usual[part] for part in parts]
        else:
            others.append(word)
    return Command(name, flags, others)


def respellings(line: str) -> list[str]:
    """The same command with its flags in another order, apart, spelled long, or last.

    Each of them has the same respellings again, so rules that close them all open no new question.
    """
    command = parse(line)
    if command is None or not command.flags:
        return []
    flags = [flag for flag in PROGRAMS[command.name].flags if flag[0] in command.flags]
    usual = [flag[0] for flag in flags]
    long = [flag[min(1, len(flag) - 1)] for flag in flags]
    rare = [flag[2] if len(flag) > 2 else flag[0] for flag in flags]

    in_front = [_clustered(usual), _clustered(usual[::-1]), usual, _clustered(rare), long]
    lines = [[command.name, *spelling, *command.others] for spelling in in_front]
    if "--" not in command.others:
        lines.append([command.name, *command.others, *_clustered(usual)])
        if len(flags) == 1:
            lines.append([command.name, *command.others, *long])
    spelt = dict.fromkeys(" ".join(words) for words in lines)
    return [other for other in spelt if other != " ".join(words_of(line))]


def by_its_other_name(line: str) -> str | None:
    """`npm i` for `npm install`."""
    for name, other in _OTHER_NAMES.items():
        if f"{line} ".startswith(f"{name} "):
            return other + line.removeprefix(name)
    return None


def script_in(line: str) -> str:
    """Its start, if that names a script or a task which is no plain word."""
    found = _OF_A_SCRIPT.match(line)
    return found[0] if found else ""


def outline(line: str) -> str:
    """What tells the command from others, as a rule's pattern: `git push * --force`."""
    if script := script_in(line):
        return script
    words = words_of(line)
    command = parse(line)
    if (
        command
        and not command.flags
        and " ".join(command.others) == PROGRAMS[command.name].operands
    ):
        return command.name
    if command is None or not command.flags:
        return " ".join([*words[:1], *takewhile(_SUBCOMMAND_OR_FLAG.fullmatch, words[1:4])])
    kept = [
        word if word not in command.others else "*" for word in words[len(command.name.split()) :]
    ]
    pattern = re.sub(r"\*(?: \*)+", "*", " ".join([command.name, *kept]))
    return pattern.removesuffix(" *")


def _unclustered(word: str) -> list[str]:
    if re.fullmatch("-[A-Za-z]+", word):
        return [f"-{letter}" for letter in word[1:]]
    return [word]


def _clustered(flags: Sequence[str]) -> list[str]:
    long = [flag for flag in flags if flag.startswith("--")]
    letters = "".join(flag[1:] for flag in flags if flag not in long)
    if not letters:
        return long
    return [f"-{letters}", *long]
