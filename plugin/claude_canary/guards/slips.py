"""Commands and paths that stand for something other than the call that would be tried."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from claude_canary.formats.tree import Node, quoted

_RULE = re.compile(r"\s*(Bash|Read|Edit|Write)\(.+\)\s*")
_GOES_ON = re.compile(r"(?:[\\|&;({]|\b(?:then|do|else|sudo|xargs|env)|\s--?[\w-]*[cm]|\s--)$")
_CONTINUES = re.compile(r"""--?\w|--$|--\s|[|&;<>)"'$]""")
USUAL_PROGRAM = re.compile(
    r"(?:-|git|gh|rm|mv|cp|cat|find|sed|dd|sudo|chmod|chown|curl|wget|ssh|scp|rsync|kill|sh|bash|make|npm|npx|pnpm|yarn"
    r"|node|pip3?|python3?|pytest|cargo|docker|kubectl|helm|terraform|aws|gcloud|psql|mysql|\./\S+\.sh)(?:\s|$)"
)
_PREPARES = re.compile(
    r"(?:cd|pushd|export|set|unset|source|\.|echo|printf|true|:|ls|pwd|mkdir|sleep)(?:\s|$)"
    r"|\w+=(?:\S*|\$\(.*\))$|#"
)
_IS_NO_PROGRAM = re.compile(r"(?:origin|upstream)\s|[\w.-]*[:@*]|[{\[]|\w+=\S*$")
# Unless the comma is an option's value, as in `cut -d, -f1`.
_COMMA = re.compile(rf", +(?={USUAL_PROGRAM.pattern})(?!-)|(?<! -[dFst]), +(?=[\w./][\w./-]* )")
_IS_A_SCRIPT = re.compile(r"(?m)<<|^\s*(?:if|for|while|until|case)\s|[({]\s*$")
QUOTATION = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*\"""")
_ONE_EACH = "give each command an entry of its own"


class Slip(NamedTuple):
    problem: str
    hint: str


def of_command(command: str) -> Iterator[Slip]:
    unquoted = QUOTATION.sub('""', command)
    if "\u00a0" in command:
        hint = "a shell does not split words there, so use a plain space"
        yield Slip("has a no-break space (U+00A0)", hint)
    yield from _as_a_rule(command)
    if command.startswith("$ "):
        yield Slip("starts with a shell's prompt", 'leave out the "$ "')
    if re.fullmatch(r"""([`"'])[^`"'/]+ [^`"']+\1""", command.strip()):
        yield Slip("is quoted as a whole", "leave out those quotes")
    if _IS_A_SCRIPT.search(unquoted):
        return
    if placeholder := re.search(r"<[A-Za-z][\w-]*>(?=[\s/]|$)", unquoted):
        yield Slip(f"has {placeholder[0]}, which a shell takes for redirections", "write a value")
    if second := _listed_command(unquoted):
        problem = f"is one call, so it cannot show what happens to {quoted(second)}"
        yield Slip(problem, f'{_ONE_EACH}, or join them with "&&"')


def of_path(path: str) -> Iterator[Slip]:
    yield from _as_a_rule(path)
    if re.fullmatch(r"/\.\w[^/]*", path):
        yield Slip("lies at the root of the disk", 'for a file of the project, leave out the "/"')
    if re.match(r"[A-Za-z]:[\\/]", path):
        yield Slip("is a path of Windows", 'write it from the project, or from "~/"')
    if path.startswith("!"):
        yield Slip('starts with "!", which makes no exception here', "name only what you mean")


def of_folding(node: Node) -> Iterator[Slip]:
    """Lines that YAML has made the arguments of the line before, unless they plainly are that."""
    lines = [line.strip() for line in node.spelling.splitlines() if line.strip()]
    is_among_arguments = False
    for before, line in zip(lines, lines[1:]):
        if f"{before} {line}" not in re.sub(" +", " ", str(node.value)):
            continue
        if _GOES_ON.search(before) or _CONTINUES.match(line):
            is_among_arguments = line.startswith("-")
            continue
        starts_a_command = USUAL_PROGRAM.match(line) or line.split()[0] == lines[0].split()[0]
        if starts_a_command or not (is_among_arguments or _IS_NO_PROGRAM.match(line)):
            problem = f"has {quoted(line)} on a line that YAML joins to the one before"
            yield Slip(problem, f"{_ONE_EACH}, or write a single command on one line")


def _as_a_rule(text: str) -> Iterator[Slip]:
    if rule := _RULE.fullmatch(text):
        hint = f"write a command or a path that it covers, without {rule[1]}(...)"
        yield Slip("is a permission rule", hint)


def _listed_command(unquoted: str) -> str | None:
    """The second that does something, among commands on lines of their own or after commas."""
    statements: list[str] = []
    before = ""
    for line in filter(None, map(str.strip, unquoted.splitlines())):
        if not (_GOES_ON.search(before) or _PREPARES.match(line)):
            statements += _COMMA.split(line)
        before = line
    return next(iter(statements[1:]), None)
