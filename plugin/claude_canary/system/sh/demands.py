"""Which parts of a shell text its author means to succeed, and which only choose what comes next."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from claude_canary.system.sh import dead_ends, statuses
from claude_canary.system.sh.syntax import Command, Pipeline, Statement, all_commands

Role = Literal["asserts", "decides", "prepares"]

_READS_THE_STATUS = re.compile(r"""(?:[^'"]|'[^']*'|"[^"]*")*?(?:"[^"]*)?\$\{?\?""")
_OF_THE_ENVIRONMENT = re.compile(
    r'(?:test|\[\[?) (?:-[nz] )?"?\$\{?([A-Z][A-Z0-9_]*)(?::?-\w*)?\}?"?(?: [=!]?= [^\s$`]+)?(?: \]\]?)?'
)
_SETS_VARIABLES = r"(?:^|[\s;&(])(?:source|\.|eval|read|for|export \S*\$\S*)\s"
_CONFIRMS = re.compile(r"(?i)\b(?:ok|pass(?:ed)?|good|set|present|found|success)\b|✅|✓")
_LOOPS = ("for", "while", "until")


class Text(NamedTuple):
    source: str
    role: Role
    first_line: int = 1
    is_evaluated: bool = False  # then -e may be off, and its variables outlive it

    def line_of(self, offset: int) -> int:
        return self.first_line + self.source.count("\n", 0, offset)


class Demands:
    """Only these parts may be made to fail sooner: elsewhere, as after `!`, a failure can make the text succeed."""

    def __init__(self, statements: Sequence[Statement], text: Text) -> None:
        self.statements: list[Statement] = []
        self.commands: set[Command] = set()
        self.overlooked: list[Statement] = []  # by -e, which is off before && and ||
        self.jobs: list[Statement] = []
        self.notes: dict[Statement, dead_ends.Note] = {}
        self._unguarded: set[Command] = set()
        self._text = text
        if text.role != "prepares":
            self.jobs = dead_ends.jobs_that_are_only_waited_for(statements, text.source)
            if not text.is_evaluated:
                self.notes = dead_ends.notes_that_nothing_reads(statements, text.source)
            self._add_list(statements, is_guarded=not text.is_evaluated)
            self._add_functions(list(all_commands(statements)))

    def excuses(self, statement: Statement) -> bool:
        if statement.in_background and statement not in self.jobs:
            return True
        return statuses.is_shrugged_off(statement)

    def _add_functions(self, commands: Sequence[Command]) -> None:
        calls: dict[str, set[Command]] = {}
        for command in commands:
            calls.setdefault(statuses.program(command), set()).add(command)
        # A function ends before its calls, so its callers come first.
        for command in sorted(commands, key=lambda one: -one.end):
            own = calls.get(command.function)
            if command.function and own and own <= self.commands:
                self._add_bodies(command, is_guarded=own.isdisjoint(self._unguarded))

    def _add_list(
        self, statements: Sequence[Statement], is_guarded: bool, repeats: bool = False
    ) -> None:
        for statement, following in with_the_next(statements):
            is_read = following is not None and reads_the_status(following, self._text)
            if self.excuses(statement) or (is_read and following not in self.notes):
                continue
            self.statements.append(statement)
            is_passed_over = (following or repeats) and not (is_guarded or statement.in_background)
            if is_passed_over and not (is_read or is_an_if(statement, self._text)):
                self.overlooked.append(statement)
            for pipeline in self._must_succeed(statement):
                is_last = pipeline is statement.pipelines[-1]
                if not pipeline.is_negated:
                    self._add_pipeline(pipeline, is_guarded and is_last and not is_read)

    def _must_succeed(self, statement: Statement) -> Sequence[Pipeline]:
        pipelines = statement.pipelines
        joiners = statement.joiners
        if joiners[-1:] == ["||"] and self._ends_in_failure(statement):
            pipelines = pipelines[:-1]
            joiners = joiners[:-1]
            if joiners and statuses.jumps(pipelines[-1].commands[-1]):
                return []
        elif is_an_if(statement, self._text):
            return pipelines[-1:]
        start = len(joiners)
        while start and joiners[start - 1] == "&&":
            start -= 1
        return pipelines[start:]

    def _ends_in_failure(self, statement: Statement) -> bool:
        if statement in self.notes or statuses.ends_in_failure(statement.last):
            return True
        return any(one.start >= statement.last.start for one in dead_ends.complaints(statement))

    def _add_pipeline(self, pipeline: Pipeline, is_guarded: bool) -> None:
        source = statuses.source_of(pipeline.commands, through_readers=True)
        for command in pipeline.commands[source:]:
            if command.function:
                continue
            self.commands.add(command)
            if not is_guarded:
                self._unguarded.add(command)
            self._add_bodies(command, is_guarded)
            if condition := _condition_that_must_succeed(command):
                self._add_pipeline(condition, is_guarded=False)

    def _add_bodies(self, command: Command, is_guarded: bool) -> None:
        for body in command.bodies:
            self._add_list(body, is_guarded, repeats=command.opener in _LOOPS)


def with_the_next(statements: Sequence[Statement]) -> Iterator[tuple[Statement, Statement | None]]:
    return zip(statements, [*statements[1:], None])


def reads_the_status(statement: Statement, text: Text) -> bool:
    """Whether it begins by using `$?`. To print it is no use."""
    command = statement.first
    if command.conditions and command.conditions[0]:
        return reads_the_status(command.conditions[0][0], text)
    is_alone = len(statement.pipelines[0].commands) == 1
    if is_alone and statuses.cannot_fail(command) and not statuses.diverts_its_output(command):
        return False
    first_line = text.source[command.start : command.end].partition("\n")[0]
    return bool(_READS_THE_STATUS.match(first_line))


def is_a_claim(statement: Statement, text: Text) -> bool:
    """Whether it must hold, although -e would let it fail."""
    if statement.joiners[-1:] == ["&&"]:
        return not is_an_if(statement, text)
    return statement.pipelines[-1].is_negated


def is_an_if(statement: Statement, text: Text) -> bool:
    """Whether `a && b` is short for `if a; then b; fi`."""
    if "&&" not in statement.joiners:
        return False
    if statuses.jumps(statement.last):
        return True
    if not statuses.is_question(statement.pipelines[0].commands[-1]):
        return False
    if text.role == "asserts":
        return statuses.declares(statement.last) or _remarks_on_its_environment(statement, text)
    return text.role == "prepares" or not statuses.is_question(statement.last)


def _remarks_on_its_environment(statement: Statement, text: Text) -> bool:
    """As `[ -n "$CI" ] && echo "in CI"` does. No run can make that true or false."""
    test = _OF_THE_ENVIRONMENT.fullmatch(" ".join(statement.first.words))
    if not test or len(statement.pipelines) > 2 or not statuses.is_remark(statement.last):
        return False
    may_set_it = re.search(rf"(?<![$\w{{]){test[1]}\+?=|{_SETS_VARIABLES}", text.source)
    return not (may_set_it or _CONFIRMS.search(" ".join(statement.last.words)))


def _condition_that_must_succeed(command: Command) -> Pipeline | None:
    """That of `if ! a; then exit 1; fi`, or of `if a; then ...; else exit 1; fi`."""
    if command.opener != "if" or [len(one) for one in command.conditions] != [1]:
        return None
    condition = command.conditions[0][0]
    pipeline = condition.pipelines[0]
    on_failure = command.bodies[:1] if pipeline.is_negated else command.bodies[1:]
    if condition.joiners or not any(on_failure):
        return None
    last = on_failure[0][-1]
    if last.joiners or not statuses.ends_in_failure(last.last):
        return None
    return pipeline
