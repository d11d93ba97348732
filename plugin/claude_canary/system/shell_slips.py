"""Slips in a shell text by which a statement holds whatever it finds."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from claude_canary.system import shell_statuses
from claude_canary.system.shell_syntax import Command, Statement

_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\$\([^)]*\)|\$\{[^}]*\}|`[^`]*`""")
_WORDS_OR_WORDS = re.compile(r"""(["'])[\w .-]+(?:\|[\w.-][\w .-]*)+\1""")
_CHOOSES_A_SYNTAX = re.compile(r"-[a-zA-Z]*[EFP].*|--(?:extended|fixed|perl).*")
_RUNS_A_CHORE = re.compile(r"-exec (?:rm|chmod|touch|cp|mv|cat|echo|ls) ")


def broken_test(statements: Sequence[Statement]) -> str:
    """The cure for a `test` that compares nothing. Empty if there is none."""
    for command in _commands(statements):
        if command.words[:1] not in (["["], ["test"]):
            continue
        operands = [word for word in command.words[1:] if word != "]"]
        if len(operands) != 1:
            continue
        if "=" in _QUOTED.sub("", operands[0]):
            return "put a space on each side of the ="
        if any(
            one.startswith((">", "<")) and "/dev/null" not in one for one in command.redirections
        ):
            return "> and < redirect, so write -gt and -lt"
    return ""


def doubts(statements: Sequence[Statement]) -> Iterator[str]:
    """Each follows the text in a sentence, and ends in the cure."""
    commands = list(_commands(statements))
    ends_a_server = any(command.words[:1] == ["kill"] for command in commands)
    if not ends_a_server and any(command.words == ["wait"] for command in commands):
        yield 'does not see a job fail, as a bare "wait" succeeds; write "wait $!" for each job'
    if statements and statements[-1].joiners[-2:] == ["||", "&&"] and _ends_well(statements[-1]):
        yield 'succeeds after its "||" too; end that branch with "exit 1"'
    if _only_prints_a_status(commands):
        yield 'only prints its status after "set +e"; end it with "exit $?"'
    for statement in statements:
        words = statement.last.words
        if _loses_what_find_runs(statement.last):
            yield r'does not see -exec fail; write "-exec ... {} +", or a "for" loop'
        if words[:1] != ["grep"]:
            continue
        if statement.pipelines[-1].is_negated and _searches_for_a_bar(words):
            yield 'searches for a plain "|"; add -E for "or", or -F to keep this'
        if _keeps_other_lines(statement):
            yield 'holds if any one line lacks the text; write "! grep" without -v'


def _commands(statements: Sequence[Statement]) -> Iterator[Command]:
    for statement in statements:
        for pipeline in statement.pipelines:
            for command in pipeline.commands:
                yield command
                for inner in (*command.conditions, *command.bodies):
                    yield from _commands(inner)


def _ends_well(statement: Statement) -> bool:
    return all(
        shell_statuses.cannot_fail(pipeline.commands[-1]) for pipeline in statement.pipelines[-2:]
    )


def _only_prints_a_status(commands: Sequence[Command]) -> bool:
    if not any(command.words == ["set", "+e"] for command in commands):
        return False
    last = commands[-1]
    return (
        shell_statuses.cannot_fail(last) and "$?" in " ".join(last.words) and not last.redirections
    )


def _loses_what_find_runs(command: Command) -> bool:
    words = command.words
    if words[:1] != ["find"] or "-exec" not in words or command.redirections:
        return False
    return words[-1] in (r"\;", "';'", '";"') and not _RUNS_A_CHORE.search(" ".join(words))


def _searches_for_a_bar(words: Sequence[str]) -> bool:
    return any(map(_WORDS_OR_WORDS.fullmatch, words)) and not any(
        map(_CHOOSES_A_SYNTAX.fullmatch, words)
    )


def _keeps_other_lines(statement: Statement) -> bool:
    command = statement.last
    if command is not statement.first or statement.pipelines[0].is_negated or command.redirections:
        return False
    return any(re.fullmatch(r"-[a-zA-Z]*v[a-zA-Z]*", word) for word in command.words)
