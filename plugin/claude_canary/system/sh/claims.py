"""Rewriting a shell text so that none of its statements hides a failure."""

from __future__ import annotations

import os
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from claude_canary.system.sh import (
    counts,
    dead_ends,
    demands,
    denials,
    inner_shells,
    readings,
    statuses,
    syntax,
)
from claude_canary.system.sh.demands import Demands, Role, Text
from claude_canary.system.sh.syntax import Command, Pipeline, Span, Statement
from claude_canary.system.sh.wraps import PREAMBLE, Wrap, applied

_Place = Literal["body", "condition", "substitution"]

# What `head` leaves is read too, as a test run that it cut short would have no status. 141 is SIGPIPE's, past this.
_READ_THE_REST = "head -c 4000000 >/dev/null"
_CALLS_MAIN = (
    "import sys; sys.path.insert(0, sys.argv[1]); "
    "from claude_canary.system.sh.claims import main; main(*sys.argv[2:])"
)
_OWN_PIPE_STATUS = re.compile(r"\bset [^\n;]*pipefail|PIPESTATUS")
_BREAKS_A_SUBSTITUTION = re.compile(r"<<|\bcase\b")  # the latter in macOS's sh


def without_hidden_failures(
    statements: Sequence[Statement], text: Text, marks: Sequence[Wrap] = ()
) -> str:
    """For `sh -e`, which alone lets a negation, an && list, a pipe and a substitution fail unseen."""
    return applied(_Rewriter(statements, text).wraps(marks), text.source)


def main(role: Role, line: str, is_eval: str) -> None:
    """Called by a running text, for one that it holds in a variable."""
    source = os.fsdecode(sys.stdin.buffer.read())
    statements = syntax.parse(source) or []
    # Functions are what a tool such as conda prints to set up a shell, and no claim of the user's.
    if statements and not any(one.function for one in syntax.all_commands(statements)):
        source = without_hidden_failures(statements, Text(source, role, int(line), bool(is_eval)))
    sys.stdout.buffer.write(os.fsencode(source))


class _Rewriter:
    def __init__(self, statements: Sequence[Statement], text: Text, is_exact: bool = True) -> None:
        self._statements = statements
        self._text = text
        self._is_exact = is_exact
        self._demands = Demands(statements, text)

    def wraps(self, marks: Sequence[Wrap] = ()) -> list[Wrap]:
        found = [
            *(self._followed_by("canary_must", one) for one in self._demands.overlooked),
            *self._in_list(self._statements, "body", is_whole=True),
            *self._at_dead_ends(),
            *marks,
            *readings.wraps(self._demands, self._text),
            *denials.wraps(self._demands, self._text),
        ]
        if not found:
            return []
        return [Wrap(0, len(self._text.source), PREAMBLE, ""), *found]

    def _followed_by(self, function: str, statement: Statement) -> Wrap:
        line = self._text.line_of(statement.start)
        return Wrap(statement.start, statement.end, "", f"; {function} $? {line}")

    def _at_dead_ends(self) -> Iterator[Wrap]:
        for job in self._demands.jobs:
            trap = f"trap 'canary_lost $? {self._text.line_of(job.start)}' EXIT"
            yield Wrap(job.start, job.end, f"( {trap}; ( ", " ) )")
        for note in self._demands.notes.values():
            yield self._ending(note.command, f'"${note.variable}"' if note.is_a_status else "1")
        for statement in self._demands.statements:
            for command in dead_ends.complaints(statement):
                yield self._ending(command, "1")

    def _ending(self, command: Command, status: str) -> Wrap:
        line = self._text.line_of(command.start)
        return Wrap(command.start, command.end, "{ ", f"; canary_lost {status} {line}; }}")

    def _in_list(
        self, statements: Sequence[Statement], place: _Place, is_whole: bool = False
    ) -> Iterator[Wrap]:
        text = self._text
        for statement, following in demands.with_the_next(statements):
            if self._demands.excuses(statement):
                continue
            if following and (search := counts.answering_search(statement, following)):
                yield Wrap(search.start, search.end, "{ ", " || [ $? = 1 ]; }")
            would_be_passed_over = place == "body" and (following or not is_whole)
            if following and demands.reads_the_status(following, text):
                # keeps the status, and -e off it
                yield Wrap(statement.start, statement.end, "", " && :")
            elif would_be_passed_over and demands.is_a_claim(statement, text):
                yield self._followed_by("canary_claim", statement)
            for pipeline in statement.pipelines:
                is_asked = place == "condition" or (
                    pipeline is not statement.pipelines[-1] and demands.is_an_if(statement, text)
                )
                yield from self._in_pipeline(pipeline, place, is_asked)

    def _in_pipeline(self, pipeline: Pipeline, place: _Place, is_asked: bool) -> Iterator[Wrap]:
        """Where it `is_asked`, as in a condition, its failure only chooses what comes next."""
        commands = pipeline.commands
        is_demanded = commands[-1] in self._demands.commands
        if is_demanded or pipeline.is_negated or not is_asked:
            yield from self._with_the_status_of_its_source(commands, place, is_demanded)
        for command in commands:
            trouble = self._trouble(command, pipeline, place, is_asked)
            yield from self._watched(command, trouble)
            yield from self._in_command(command, place)

    def _trouble(self, command: Command, pipeline: Pipeline, place: _Place, is_asked: bool) -> str:
        """The statuses at which the text ends, although they would be passed over."""
        prepares = self._text.role == "prepares"
        is_an_answer = is_asked or pipeline.is_negated
        if command is not pipeline.commands[-1] and not prepares:
            return statuses.trouble(command)
        if statuses.needs_bash(command):
            return f"2 {statuses.COULD_NOT_RUN}"
        if statuses.is_search(command) and (is_an_answer or place == "substitution"):
            # A setup may look for a line in order to add it, to a file that is not there yet.
            return statuses.COULD_NOT_RUN if prepares else statuses.trouble(command)
        if statuses.is_test(command) and is_an_answer and not prepares:
            return statuses.trouble(command)
        if pipeline.is_negated and not is_asked and statuses.trouble(command):
            return statuses.COULD_NOT_RUN
        return ""

    def _in_command(self, command: Command, place: _Place) -> Iterator[Wrap]:
        for span in command.joint_redirections:  # dash would run the command in the background
            yield Wrap(span.start, span.end, "", " 2>&1")
            yield Wrap(span.start, span.start + 1, " ", "", replaces=True)
        if command in self._demands.commands:
            yield from self._in_an_inner_shell(command)
        for statements in command.substitutions:
            if statements in command.streams:
                yield from self._streamed(statements)
            elif not statuses.only_assigns(command) and _must_print_or_succeed(statements):
                yield from self._substituted(statements[0], command)
            yield from self._in_list(statements, "substitution")
        for statements in command.conditions:
            yield from self._in_list(statements, "condition")
        for statements in command.bodies:
            yield from self._in_list(statements, place)

    def _streamed(self, statements: Sequence[Statement]) -> Iterator[Wrap]:
        """What `<(...)` prints cannot be held back to see whether it is empty."""
        for statement in statements:
            if "||" not in statement.joiners:
                yield from self._watched(statement.last, statuses.trouble(statement.last))

    def _substituted(self, statement: Statement, command: Command) -> Iterator[Wrap]:
        line = self._text.line_of(statement.start)
        if command in self._demands.commands and statuses.drops_a_substitutions_status(command):
            yield Wrap(statement.start, statement.end, "", f" || canary_lost $? {line}")
        elif not _BREAKS_A_SUBSTITUTION.search(self._text.source, statement.start, statement.end):
            after = f') && :; canary_print $? {line} "$canary_output"'
            yield Wrap(statement.start, statement.end, "canary_output=$( ", after)

    def _in_an_inner_shell(self, command: Command) -> Iterator[Wrap]:
        is_eval = command.words[:1] == ["eval"]
        if self._is_exact and (span := inner_shells.in_a_variable(command)):
            yield self._rewritten_when_known(span, is_eval)
            return
        inner = inner_shells.handed_over(command, self._text.source)
        if inner is None:
            return
        whole = Wrap(0, len(inner.source), "" if is_eval else "set -e; ", "")
        if statements := syntax.parse(inner.source):
            line = self._text.line_of(inner.offsets[0])
            text = Text(inner.source, self._text.role, line, is_evaluated=is_eval)
            rewriter = _Rewriter(statements, text, self._is_exact and inner.is_exact)
            yield from map(inner.outside, [whole, *rewriter.wraps()])
        elif "$?" not in self._text.source[inner.offsets[0] : max(inner.offsets[-1], command.end)]:
            options = "set -eo pipefail; " if inner.has_pipefail else whole.before
            yield inner.outside(whole._replace(before=options))

    def _rewritten_when_known(self, words: Span, is_eval: bool) -> Wrap:
        """Where this Python is out of reach, as in a container, the text runs as it is."""
        text = self._text
        given = [text.role, str(text.line_of(words.start)), "eval" * is_eval]
        home = str(Path(__file__).parents[3])
        rewrite = shlex.join([sys.executable, "-ISBc", _CALLS_MAIN, home, *given])
        as_it_is = 'printf "%s " "$@"'
        before = '"$( set -- ' if is_eval else '"set -e; $( set -- '
        return Wrap(*words, before, f'; {as_it_is} | {rewrite} 2>/dev/null || {as_it_is} )"')

    def _watched(self, command: Command, trouble: str) -> Iterator[Wrap]:
        if trouble:
            watch = f"canary_watch $? {self._text.line_of(command.start)} '{trouble}'"
            yield Wrap(command.start, command.end, "{ ", f" || {watch}; }}")

    def _with_the_status_of_its_source(
        self, commands: Sequence[Command], place: _Place, is_demanded: bool
    ) -> Iterator[Wrap]:
        """As `pipefail` would, but not through a program that judges."""
        text = self._text
        source = statuses.source_of(commands, through_readers=is_demanded)
        start = commands[0].start
        end = commands[-1].end
        if source == len(commands) - 1 or _OWN_PIPE_STATUS.search(text.source):
            return
        if place == "substitution" and statuses.may_fail(commands[source]):
            return
        if _BREAKS_A_SUBSTITUTION.search(text.source, start, end):
            yield from self._watched(commands[source], "1 2 3")
            return
        is_kept = any(
            one.startswith(">") and "/dev/null" not in one for one in commands[-1].redirections
        )
        if statuses.is_question(commands[source]) and (is_kept or text.role == "prepares"):
            return  # it makes a list, which may be empty
        noted = "{ canary_options=$-; canary_statuses=$( canary_inherit; { "
        yield Wrap(start, end, "{ ", '; canary_first "$canary_statuses"; }')
        yield Wrap(start, end, noted, " >&9; } 8>&1; : ); } 9>&1")
        is_endless = any(map(statuses.may_never_end, commands))
        for command in commands[source:]:
            noting = "( trap 'canary_note $?' EXIT; ( "
            yield Wrap(command.start, command.end, noting, " ) 8>&- 9>&- )")
            if (
                command is not commands[source]
                and statuses.stops_reading(command)
                and not is_endless
            ):
                yield Wrap(command.start, command.end, "", f" && {_READ_THE_REST}")


def _must_print_or_succeed(statements: Sequence[Statement]) -> bool:
    """A command that fails with nothing to show would pass for an empty answer."""
    if len(statements) != 1 or "||" in statements[0].joiners or statements[0].in_background:
        return False
    ends = [pipeline.commands[-1] for pipeline in statements[0].pipelines]
    return all(end.words and not statuses.may_fail(end) for end in ends)
