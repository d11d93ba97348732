"""Where a shell text takes note of a failure, and then does nothing about it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from claude_canary.system.sh import statuses
from claude_canary.system.sh.syntax import Command, Statement, all_commands, all_statements, parts

_WORD = re.compile(r"\w+")
_SAVED_STATUS = re.compile(r'(\w+)="?\$\?"?')
_RAISED_FLAG = re.compile(r'(\w+)="?(?:[1-9]|true|yes|\$\(\(.*\)\))"?')
_COMPLAINT = re.compile(r"(?i)fail|error|missing|\bnot\b|\bbad\b|broken|wrong|mismatch|❌|✗")
_NO_COMPLAINT = re.compile(
    r"(?i)\b(?:no|0|without) (?:error|fail)|\b(?:ok|good|pass(?:ed)?|fine|as expected|correctly)\b(?<!not ok)"
    r"|skip|optional|\bmay\b|ignor|warn|retry|again|continu|✅|✓"
)
_REMEDY = re.compile(
    r"(?i)\b(?:will|going to) (?!fail|not|exit|abort|stop|break)|\byet\b"
    r"|[,;:.(-] *(?:so )?(?!miss|fail|exit|abort|stopp|noth|someth|expect)[a-z]{2,}ing\b(?![./])"
)
_VERDICT = re.compile(r"""\S+ ["']?(?:FAIL(?:ED)?\b|ERROR:|❌|✗)""")


class Note(NamedTuple):
    """An assignment, as in `a; status=$?` or `a || failed=1`."""

    command: Command
    variable: str
    is_a_status: bool


def jobs_that_are_only_waited_for(statements: Sequence[Statement], source: str) -> list[Statement]:
    """A bare `wait` succeeds. A job that the text ends itself, such as a server, may end as it likes."""
    commands = list(all_commands(statements))
    if not any(command.words == ["wait"] for command in commands):
        return []
    if "$!" in source or any("kill" in statuses.program(command) for command in commands):
        return []
    return [statement for statement in all_statements(statements) if statement.in_background]


def notes_that_nothing_reads(statements: Sequence[Statement], source: str) -> dict[Statement, Note]:
    return dict(_unread_notes(statements, _words_in_use(statements, source), source))


def _unread_notes(
    statements: Sequence[Statement], in_use: Counter[str], source: str
) -> Iterator[tuple[Statement, Note]]:
    """A variable that is set in a pipe or a subshell ends with it."""
    for statement in statements:
        note = _note(statement)
        if note and not in_use[note.variable]:
            yield statement, note
        for pipeline in statement.pipelines:
            for command in pipeline.commands:
                inner = [one for body in (*command.conditions, *command.bodies) for one in body]
                if command.opener == "(" or len(pipeline.commands) > 1:
                    yield from notes_that_nothing_reads(inner, source).items()
                else:
                    yield from _unread_notes(inner, in_use, source)


def _note(statement: Statement) -> Note | None:
    if saved := _SAVED_STATUS.fullmatch(" ".join(statement.last.words)):
        return Note(statement.last, saved[1], is_a_status=True)
    if statement.joiners[-1:] == ["||"]:
        for command in _leaves(statement.last):
            if raised := _RAISED_FLAG.fullmatch(" ".join(command.words)):
                return Note(command, raised[1], is_a_status=False)
    return None


def _words_in_use(statements: Sequence[Statement], source: str) -> Counter[str]:
    """Without those of remarks, and without a variable in its own assignment."""
    if not statements:
        return Counter()
    in_use = Counter(_WORD.findall(source, statements[0].start, statements[-1].end))
    for statement in all_statements(statements):
        for pipeline in statement.pipelines:
            command = pipeline.commands[-1]
            if statuses.is_remark(command):
                in_use.subtract(_WORD.findall(source, command.start, command.end))
            elif statuses.only_assigns(command):
                words = _WORD.findall(command.words[0])
                in_use[words[0]] -= words.count(words[0])
    return in_use


def complaints(statement: Statement) -> list[Command]:
    """The remarks of failure, if its branches are all remarks, as in `a && echo ok || echo FAILED`."""
    if statement.joiners[-1:] == ["&&"]:  # `grep -q error log && echo "error is logged"` claims
        last = statement.last
        is_a_verdict = statuses.is_remark(last) and _VERDICT.match(" ".join(last.words))
        return [last] if is_a_verdict and complains(last) else []
    if any(map(statuses.jumps, list(parts(statement))[1:])):  # as in a loop that tries again
        return []
    branches = _branches(statement)
    if _announces_a_remedy(statement):
        return []
    if not all(
        statuses.cannot_fail(command) and not statuses.diverts_its_output(command)
        for command in branches
    ):
        return []
    return [command for command in branches if statuses.is_remark(command) and complains(command)]


def _announces_a_remedy(statement: Statement) -> bool:
    """As in `test -d dist || echo "dist is missing, will build it"`."""
    asked = statement.first
    if asked.conditions and asked.conditions[0]:
        asked = asked.conditions[0][0].first
    said = [" ".join(one.words) for one in _branches(statement) if complains(one)]
    return statuses.is_question(asked) and all(
        _REMEDY.search(one) and not _VERDICT.match(one) for one in said
    )


def _branches(statement: Statement) -> list[Command]:
    if not statement.joiners:
        return list(_leaves(statement.last)) if statement.last.opener in ("if", "case") else []
    first = len(statement.pipelines) - 1
    if first > 1 and statuses.cannot_fail(statement.pipelines[first - 1].commands[-1]):
        first -= 1
    return [leaf for one in statement.pipelines[first:] for leaf in _leaves(one.commands[0])]


def _leaves(command: Command) -> Iterator[Command]:
    if not command.opener:
        yield command
    for body in command.bodies:
        for statement in body:
            for inner in parts(statement):
                yield from _leaves(inner)


def complains(command: Command) -> bool:
    words = " ".join(command.words[1:])
    return bool(_COMPLAINT.search(words)) and not _NO_COMPLAINT.search(words)
