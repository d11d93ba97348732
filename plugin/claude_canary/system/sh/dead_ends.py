"""Failures that a shell text takes note of and then does nothing about."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from claude_canary.system.sh import statuses
from claude_canary.system.sh.demands import Demands, Text
from claude_canary.system.sh.syntax import Command, Statement, all_commands, all_statements, parts
from claude_canary.system.sh.wraps import Wrap

_SAVED_STATUS = re.compile(r'(\w+)="?\$\?"?')
_RAISED_FLAG = re.compile(r'(\w+)="?(?:[1-9]|true|yes|\$\(\(.*\)\))"?')
_COMPLAINT = re.compile(r"(?i)fail|error|missing|\bnot\b|\bbad\b|broken|wrong|mismatch|❌|✗")
_NO_COMPLAINT = re.compile(
    r"(?i)\b(?:no|0|without) (?:error|fail)|\b(?:ok|good|pass(?:ed)?|fine|as expected|correctly)\b(?<!not ok)"
    r"|skip|optional|\bmay\b|ignor|warn|retry|again|continu|✅|✓"
)
_VERDICT = re.compile(r"""\S+ ["']?(?:FAIL(?:ED)?\b|ERROR:|❌|✗)""")
_END_OF_EXEC = (r"\;", "';'", '";"')


def wraps(statements: Sequence[Statement], text: Text, demands: Demands) -> Iterator[Wrap]:
    if text.role == "prepares":
        return
    yield from _jobs_that_are_only_waited_for(statements, text)
    yield from _notes_that_nothing_reads(statements, statements, text)
    for statement in demands.statements:
        for command in _complaints(statement):
            ending = f"canary_lost 1 {text.line_of(command.start)}"
            yield Wrap(command.start, command.end, "{ ", f"; {ending}; }}")
        command = statement.last
        if command in demands.commands and len(statement.pipelines[-1].commands) == 1:
            yield from _what_find_runs(command, text)


def reports_a_failure(statement: Statement) -> bool:
    """Whether a branch of it only prints that something failed, which then ends the text."""
    return bool(_complaints(statement))


def _jobs_that_are_only_waited_for(statements: Sequence[Statement], text: Text) -> Iterator[Wrap]:
    """A bare `wait` succeeds. A job that the text ends itself, such as a server, may end as it likes."""
    commands = list(all_commands(statements))
    if not any(command.words == ["wait"] for command in commands):
        return
    if "$!" in text.source or any("kill" in statuses.program(command) for command in commands):
        return
    for statement in all_statements(statements):
        if statement.in_background:
            trap = f"trap 'canary_lost $? {text.line_of(statement.start)}' EXIT"
            yield Wrap(statement.start, statement.end, f"( {trap}; ( ", " ) )")


def _notes_that_nothing_reads(
    statements: Sequence[Statement], shell: Sequence[Statement], text: Text
) -> Iterator[Wrap]:
    """As `a; status=$?` or `a || failed=1`. A variable that is set in a pipe or a subshell ends with it."""
    for statement in statements:
        if note := _note(statement):
            command, name, status = note
            if not _is_read(name, shell, text):
                ending = f"canary_lost {status} {text.line_of(command.start)}"
                yield Wrap(command.start, command.end, "{ ", f"; {ending}; }}")
        for pipeline in statement.pipelines:
            for command in pipeline.commands:
                own_shell = shell
                if command.opener == "(" or len(pipeline.commands) > 1:
                    lists = (*command.conditions, *command.bodies)
                    own_shell = [inner for one in lists for inner in one]
                for body in command.bodies:
                    yield from _notes_that_nothing_reads(body, own_shell, text)


def _note(statement: Statement) -> tuple[Command, str, str] | None:
    """The assignment, its variable, and the status that it stands for."""
    if saved := _SAVED_STATUS.fullmatch(" ".join(statement.last.words)):
        return statement.last, saved[1], f'"${saved[1]}"'
    if statement.joiners[-1:] == ["||"]:
        for command in _leaves(statement.last):
            if raised := _RAISED_FLAG.fullmatch(" ".join(command.words)):
                return command, raised[1], "1"
    return None


def _is_read(name: str, shell: Sequence[Statement], text: Text) -> bool:
    """By anything but a remark or its own assignment."""
    mention = re.compile(rf"\b{name}\b")
    mentions = len(mention.findall(text.source, shell[0].start, shell[-1].end))
    for statement in all_statements(shell):
        for pipeline in statement.pipelines:
            command = pipeline.commands[-1]
            sets_it = statuses.only_assigns(command) and command.words[0].startswith(f"{name}=")
            if sets_it or statuses.is_remark(command):
                mentions -= len(mention.findall(text.source, command.start, command.end))
    return mentions != 0


def _complaints(statement: Statement) -> list[Command]:
    """The remarks of failure, if its branches are all remarks, as in `a && echo ok || echo FAILED`."""
    if statement.joiners[-1:] == ["&&"]:  # `grep -q error log && echo "error is logged"` claims
        last = statement.last
        is_a_verdict = statuses.is_remark(last) and _VERDICT.match(" ".join(last.words))
        return [last] if is_a_verdict and _complains(last) else []
    if any(map(statuses.jumps, list(parts(statement))[1:])):  # as in a loop that tries again
        return []
    branches = _branches(statement)
    if not all(
        statuses.cannot_fail(command) and not statuses.diverts_its_output(command)
        for command in branches
    ):
        return []
    return [command for command in branches if statuses.is_remark(command) and _complains(command)]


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


def _complains(command: Command) -> bool:
    words = " ".join(command.words[1:])
    return bool(_COMPLAINT.search(words)) and not _NO_COMPLAINT.search(words)


def _what_find_runs(command: Command, text: Text) -> Iterator[Wrap]:
    """For find, a failure of `-exec` only means that the file is no match."""
    words = command.words
    if words[:1] != ["find"] or "-exec" not in words or words[-1] not in _END_OF_EXEC:
        return
    if statuses.diverts_its_output(command):
        return
    start = max(span.start for word, span in zip(words, command.word_spans) if word == "-exec")
    report = f'echo "canary: line {text.line_of(start)}: -exec failed for $1" >&2; kill -s USR1 $0'
    otherwise = rf" -o -exec sh -c '{report}' $$ {{}} \; \)"
    yield Wrap(start, command.word_spans[-1].end, r"\( ", otherwise)
