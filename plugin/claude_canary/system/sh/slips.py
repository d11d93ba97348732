"""Slips in a shell text by which a statement holds whatever it finds."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from claude_canary.system.sh import dead_ends, demands, denials, statuses
from claude_canary.system.sh.syntax import Command, Statement, all_commands

_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\$\([^)]*\)|\$\{[^}]*\}|`[^`]*`""")
_GREP_OF_ITS_INPUT = re.compile(r"""e?grep(?: -[EFHPhinoqswx]+)* (?:'[^']*'|"[^"]*"|\w[\w.-]*)""")
_NO_SUCH_PATH = {
    r"""["'][^$]*\*.*""": "a glob is plain text in quotes, so use files_absent",
    r"""["']~/.*""": 'write "$HOME", as ~ is plain text in quotes',
    r"[\w.]+(?:\\[\w.]+)+": 'write "/" between folders',
}
_SEARCHED_VARIABLE = re.compile(r'grep(?: -[a-zA-Z]+)* "\$\{?([A-Z][A-Z0-9_]*)\}?"')
_PRINTS_ITS_ANSWER = re.compile(
    r"""python[\d.]* -c (?!.*(?:assert|exit|raise)).*print\(.*(?:[=!]=| in )|"""
    r"""node -[ep] (?!.*(?:(?<!console\.)assert|exit|throw)).*(?:[=!]=|console\.assert)|"""
    r"""jq(?: -r)? ["']?\.\w[\w.]*["']? \S+$|wc -l$""",
    re.DOTALL,
)


def broken_test(statements: Sequence[Statement]) -> str:
    """The cure for a `test` or a search that compares nothing. Empty if there is none."""
    if any(map(_denies_with_no_input, statements)):
        return 'give grep a file, or "-r" and a folder'
    for statement in statements:
        for command in denials.tests_of_absence(statement):
            for path, cure in _NO_SUCH_PATH.items():
                if any(re.fullmatch(path, word) for word in command.words):
                    return cure
    for command in all_commands(statements):
        if command.words[:1] not in (["["], ["test"]):
            continue
        operands = [word for word in command.words[1:] if word != "]"]
        if operands[1:2] == ["!="] and re.fullmatch(r"""["']\*.*\*["']""", operands[-1]):
            return 'a * is plain text there, so use "! grep"'
        if len(operands) != 1:
            continue
        if "=" in _QUOTED.sub("", operands[0]):
            return "put a space on each side of the ="
        if any(
            one.startswith((">", "<")) and "/dev/null" not in one for one in command.redirections
        ):
            return "> and < redirect, so write -gt and -lt"
    return ""


def _denies_with_no_input(statement: Statement) -> bool:
    command = statement.first
    if not statement.pipelines[0].is_negated or any("<" in one for one in command.redirections):
        return False
    return bool(_GREP_OF_ITS_INPUT.fullmatch(" ".join(command.words)))


def doubts(statements: Sequence[Statement]) -> Iterator[str]:
    """Each follows the text in a sentence, and ends in the cure."""
    commands = list(all_commands(statements))
    if not any(map(_can_fail, statements)) or _ends_in_a_remark_without_e(commands):
        yield 'succeeds whatever it finds; use "test" or "grep -q", and end a branch that reports with "exit 1"'
    if statements and statements[-1].joiners[-2:] == ["||", "&&"] and _ends_well(statements[-1]):
        yield 'succeeds after its "||" too; end that branch with "exit 1"'
    for command in commands:
        if variable := _SEARCHED_VARIABLE.match(" ".join(command.words)):
            yield f'finds every line if ${variable[1]} is not set; write "${{{variable[1]}:?}}"'
    for statement, following in demands.with_the_next(statements):
        yield from _in_a_claim(statement)
        tests_the_status = following and "$?" in " ".join(following.first.words)
        if tests_the_status and statuses.is_shrugged_off(statement):
            yield 'reads the status of "true"; write "|| status=$?"'


def _can_fail(statement: Statement) -> bool:
    return statuses.can_fail(statement) or bool(dead_ends.complaints(statement))


def _in_a_claim(statement: Statement) -> Iterator[str]:
    command = statement.last
    if statement.pipelines[-1].is_negated or statuses.diverts_its_output(command):
        return
    if _PRINTS_ITS_ANSWER.match(" ".join(command.words)):
        yield "prints its answer, and succeeds whatever that is; make it an assertion"
    keeps_other_lines = any(re.fullmatch(r"-[a-zA-Z]*v[a-zA-Z]*", word) for word in command.words)
    if command is statement.first and command.words[:1] == ["grep"] and keeps_other_lines:
        yield 'holds if any one line lacks the text; write "! grep" without -v'


def _ends_well(statement: Statement) -> bool:
    return all(statuses.cannot_fail(pipeline.commands[-1]) for pipeline in statement.pipelines[-2:])


def _ends_in_a_remark_without_e(commands: Sequence[Command]) -> bool:
    settings = [command.words for command in commands if command.words[:1] == ["set"]]
    if settings[-1:] != [["set", "+e"]] or any(map(statuses.ends_in_failure, commands)):
        return False
    return statuses.is_remark(commands[-1])
