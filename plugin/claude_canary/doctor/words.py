"""Which words of a simple command are its programs, and which is the script that they are given."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

SHELLS = ("sh", "bash", "zsh", "dash")
ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(?:\[[^]]*\])?\+?=")

_KEYWORDS = ("if", "then", "elif", "else", "while", "until", "do", "coproc", "{", "!")
_BUILT_IN = {
    *(":", "}", "[", "[[", "fi", "done", "for", "select", "case", "esac", "in", "function"),
    *("test", "true", "false", "echo", "printf", "read", "mapfile", "readarray", "getopts", "let"),
    *("set", "unset", "export", "local", "declare", "typeset", "readonly", "shift", "shopt"),
    *("exit", "return", "break", "continue", "eval", "trap", "wait", "kill", "times", "builtin"),
    *("cd", "pwd", "pushd", "popd", "dirs", "type", "hash", "umask", "ulimit", "alias", "unalias"),
    *("jobs", "bg", "fg", "disown", "caller", "compgen", "enable", "history", "logout"),
}
# Each starts the program that follows. With it stand its options that take a value.
_WRAPPERS: Mapping[str, Sequence[str]] = {
    "env": ("-u", "--unset"),
    "timeout": ("-s", "--signal", "-k", "--kill-after"),
    "nice": ("-n", "--adjustment"),
    "stdbuf": ("-i", "-o", "-e"),
    "xargs": (
        *("-I", "-J", "-n", "-P", "-d", "-L", "-s", "-a", "-E", "-R", "-S"),
        *("--max-args", "--max-procs", "--max-chars", "--delimiter", "--arg-file"),
    ),
    "time": ("-f", "-o", "--format", "--output"),
    "exec": ("-a",),
    "command": (),
    "nohup": (),
    "setsid": (),
}
_WRAPPERS_OF_THE_SHELL = ("exec", "command", "time")
# With these, what follows is only looked up, or is looked for elsewhere.
_NOT_FOLLOWED = {
    "command": re.compile(r"-p?[vV]"),
    "env": re.compile(r"-[iCS].*|-|--(?:chdir|split-string|ignore-environment).*|PATH=.*"),
}
_INTERPRETER = re.compile(r"python[\d.]*|node|ruby|perl|php|bun|deno|uv|tsx|ts-node")
_NO_SCRIPT_FOLLOWS = re.compile(
    r"-[a-zA-Z]*[ceEmp]|--(?:eval|print|directory|cwd|module)(?:=.*)?|-"
)
_SHELL_READS_NO_SCRIPT = re.compile(r"-[a-z]*[cs][a-z]*|-")
_INTERPRETER_OPTIONS_WITH_VALUE = {
    *("-X", "-W", "-I", "-r", "-o", "-O", "-d", "--require", "--import", "--loader", "--config"),
    *("--with", "--with-requirements", "--with-editable", "--python", "--project", "--env-file"),
    *("--rcfile", "--tsconfig", "--preload", "--experimental-loader"),
}
_SCRIPT = re.compile(r"\.(?:sh|bash|zsh|py|[cm]?[jt]s|rb|pl|php)$")
_PATH = re.compile(r"[.~$][^/]*/|/")


class Needed(NamedTuple):
    word: str
    runs: bool  # whether it is started itself, and so must be executable


def from_program(words: Sequence[str]) -> Sequence[str]:
    """Without the keywords and variables before it."""
    start = 0
    while start < len(words):
        if words[start] == "function" and words[start + 2 : start + 3] == ["{"]:
            start += 2
        elif words[start] in _KEYWORDS or ASSIGNMENT.match(words[start]):
            start += 1
        else:
            break
    return words[start:]


def layers(words: Sequence[str]) -> Iterator[Sequence[str]]:
    """The command, and then what each wrapper such as `env` starts."""
    while words and words[0] not in _BUILT_IN:
        if words[0] not in _WRAPPERS_OF_THE_SHELL:
            yield words
        words = _wrapped(words)


def needed(words: Sequence[str]) -> Iterator[Needed]:
    for program, *arguments in layers(words):
        if program in ("source", "."):
            yield from (Needed(word, runs=False) for word in arguments[:1] if "/" in word)
            continue
        yield Needed(program, runs=True)
        if script := _script(os.path.basename(program), arguments):
            yield Needed(script, runs=False)


def _wrapped(words: Sequence[str]) -> Sequence[str]:
    wrapper = os.path.basename(words[0])
    if wrapper not in _WRAPPERS:
        return ()
    start = 1
    while start < len(words) and (words[start].startswith("-") or ASSIGNMENT.match(words[start])):
        if wrapper in _NOT_FOLLOWED and _NOT_FOLLOWED[wrapper].fullmatch(words[start]):
            return ()
        if _takes_value(words[start], _WRAPPERS[wrapper]):
            start += 1
        start += 1
    if wrapper == "timeout":
        start += 1  # the duration
    return from_program(words[start:])


def _takes_value(option: str, those_that_do: Sequence[str]) -> bool:
    """Also as the last of several, as in `xargs -rn 1`."""
    bundle = re.fullmatch(r"-[0rtvpx]+(\w)", option)
    return option in those_that_do or (bundle is not None and f"-{bundle[1]}" in those_that_do)


def _script(program: str, arguments: Sequence[str]) -> str | None:
    """Only the first operand can be it: later ones are the script's own, and need not exist."""
    if program in ("npx", "bunx"):
        started = [word for word in arguments if word not in ("-y", "--yes")]
        if not started:
            return None
        program, *arguments = started
    if not (program in SHELLS or _INTERPRETER.fullmatch(program)):
        return None
    inline = _NO_SCRIPT_FOLLOWS
    if program in SHELLS:
        inline = _SHELL_READS_NO_SCRIPT
    previous = ""
    for word in arguments:
        is_value = previous in _INTERPRETER_OPTIONS_WITH_VALUE and (previous, program[:6]) != (
            "-I",
            "python",
        )
        is_value = is_value or (
            program in SHELLS and re.fullmatch(r"-[a-z]*o", previous) is not None
        )
        after_option = previous.startswith("-")
        previous = word
        if inline.fullmatch(word) or (program, word) == ("php", "-r"):
            return None
        if is_value or word.startswith("-") or (word == "run" and program in ("uv", "bun", "deno")):
            continue
        if program == "uv" and word in ("python", "python3"):
            continue
        if re.match(r"\w\w+:", word):  # an address, or a package
            return None
        is_path = _PATH.match(word) or ("/" in word and not after_option)
        if is_path or _SCRIPT.search(word):
            return word
        return None
    return None
