"""The options of common programs, and whether a command has a rule's options in another spelling."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

_CLUSTER = re.compile(r"-[A-Za-z]{2,4}")
_MAY_TAKE_A_VALUE = re.compile(r"-\w|--\w[\w-]*")
_FORCE = ("-f", "--force")
_RECURSIVE = ("-r", "--recursive", "-R")


class Program(NamedTuple):
    # The spellings of each flag that takes no value: the usual one, the long one, and any other.
    flags: Sequence[Sequence[str]]
    operands: str  # typical ones, for a rule that leaves them open


PROGRAMS: Mapping[str, Program] = {
    "rm": Program([_RECURSIVE, _FORCE], "build"),
    "cp": Program([_RECURSIVE, _FORCE], "build backup"),
    "mv": Program([_FORCE], "build backup"),
    "chmod": Program([("-R", "--recursive")], "777 build"),
    "chown": Program([("-R", "--recursive")], "nobody build"),
    "grep": Program([_RECURSIVE], "word ."),
    "sed": Program([("-i", "--in-place")], "s/a/b/ notes.txt"),
    "git push": Program([_FORCE, ("-d", "--delete")], "origin feature"),
    "git reset": Program([("--hard",)], "HEAD~1"),
    "git clean": Program([_FORCE, ("-d",), ("-x",)], "build"),
    "git branch": Program([("-D", "--delete --force")], "feature"),
    "git checkout": Program([_FORCE], "feature"),
    "git commit": Program([("-n", "--no-verify"), ("-a", "--all"), ("--amend",)], "-m Update"),
    "git add": Program([("-A", "--all"), _FORCE], "."),
    "git tag": Program([("-d", "--delete"), _FORCE], "v1"),
    "npm install": Program([("-g", "--global")], "typescript"),
    "docker rm": Program([_FORCE], "web"),
    "docker rmi": Program([_FORCE], "web"),
    "docker compose down": Program([("-v", "--volumes")], "--remove-orphans"),
    "docker-compose down": Program([("-v", "--volumes")], "--remove-orphans"),
    "docker system prune": Program([("-a", "--all"), _FORCE], "--volumes"),
    "kubectl delete": Program([("-A", "--all-namespaces"), ("--all",)], "pod web"),
}

# Those that take a value, and may stand between a program and its subcommand.
_LEADING_OPTIONS: Mapping[str, Sequence[str]] = {
    "git": ("-C", "-c", "--git-dir", "--work-tree"),
    "kubectl": ("-n", "--namespace", "--context", "--kubeconfig"),
    "docker": ("-H", "--host", "--context"),
    "npm": ("--prefix", "-w", "--workspace"),
    "pnpm": ("-C", "--dir", "-F", "--filter"),
    "yarn": ("--cwd",),
    "make": ("-C", "-f"),
    "aws": ("--profile", "--region"),
}
_TAKES_A_VALUE = {"curl": ("-X",)}  # which is part of what a rule means by the option
_TAKES_A_LIST = ("make", "mvn", "gradle", "cat", "head", "tail", "rm")  # in any order
_ALIASES = {
    "npm i": "install",
    "npm add": "install",
    "npm rm": "uninstall",
    "npm remove": "uninstall",
    "npm t": "test",
    "pnpm i": "install",
    "pnpm rm": "remove",
}


class _Arguments(NamedTuple):
    operands: list[str]  # the program is the first
    options: set[str]
    maybe_values: Collection[str] = ()  # of the operands


def holds_all_of(command: Sequence[str], rule: Sequence[str]) -> bool:
    """Whether the command starts with the rule's operands, and has each of its options somewhere."""
    if not rule or command[:1] != rule[:1]:
        return False
    if any(word in _LEADING_OPTIONS.get(rule[0], ()) for word in rule):
        return False  # the value matters, and is not compared here
    wanted = _arguments(rule)
    given = _arguments(command)
    starts_alike = _starts_with(given, wanted.operands)
    return starts_alike and all(_is_among(option, given, command) for option in wanted.options)


def _starts_with(given: _Arguments, wanted: Sequence[str]) -> bool:
    """A word right after an option may be its value, as in `helm -n prod uninstall`."""
    rest = list(wanted)
    for word in given.operands:
        if rest and (word == rest[0] or (rest[0][-1:] == "*" and word.startswith(rest[0][:-1]))):
            rest.pop(0)
        elif rest and word not in given.maybe_values:
            return False
    return not rest


def _is_among(option: str, given: _Arguments, command: Sequence[str]) -> bool:
    """`--force*` is also `--force-with-lease`, and `-f`."""
    if not option.endswith("*"):
        return option in given.options
    start = option.rstrip("*")
    if any(word.startswith(start) for word in command[1:]):
        return True
    return _arguments([*given.operands, start]).options <= given.options


def _arguments(words: Sequence[str]) -> _Arguments:
    operands = [words[0]]
    written = []
    rest = iter(words[1:])
    for word in rest:
        if word == "--":
            written.append(word)
            operands += rest
        elif len(operands) == 1 and word in _LEADING_OPTIONS.get(words[0], ()):
            next(rest, None)
        elif word in _TAKES_A_VALUE.get(words[0], ()):
            written += [word, *(f"{word}={value}" for value in islice(rest, 1))]
        elif word[:2] in _TAKES_A_VALUE.get(words[0], ()):
            written += [word[:2], f"{word[:2]}={word[2:]}"]
        elif word == "-m" and operands == ["git", "commit"]:
            written.append(word)
            operands += islice(rest, 1)  # a message, even if it looks like an option
        elif word.startswith("-"):
            written.append(word)
        else:
            operands.append(_plain_path(word))
    if command := _ALIASES.get(" ".join(operands[:2])):
        operands[1] = command
    maybe_values = [
        _plain_path(word)
        for before, word in zip(words, words[1:])
        if _MAY_TAKE_A_VALUE.fullmatch(before)
    ]
    program = _program(operands)
    if program:
        maybe_values = []
    else:  # `docker compose -f a.yml down`
        program = _program([word for word in operands if word not in maybe_values])
    if operands[0] in _TAKES_A_LIST:
        maybe_values = operands[1:]
    options = _as_usually_spelt(written, program) if program else set(written)
    return _Arguments(operands, options, maybe_values)


def _program(operands: Sequence[str]) -> Program | None:
    names = (" ".join(operands[:length]) for length in (1, 2, 3))
    return next((PROGRAMS[name] for name in names if name in PROGRAMS), None)


def _plain_path(word: str) -> str:
    """`./build/` is `build`."""
    return word.removeprefix("./").removesuffix("/") or word.removesuffix("/") or word


def _as_usually_spelt(written: Sequence[str], program: Program) -> set[str]:
    single = []
    for option in written:
        if _CLUSTER.fullmatch(option):
            single += [f"-{letter}" for letter in option[1:]]
        else:
            single.append(option)
    usual = {spelling: flag[0] for flag in program.flags for spelling in flag}
    return {usual.get(option, option) for option in single}
