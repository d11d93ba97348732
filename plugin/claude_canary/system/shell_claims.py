"""Rewriting a shell text so that none of its statements hides a failure.

Each line stays where it is, and only what POSIX sh has is added.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from claude_canary.system import shell_statuses as statuses
from claude_canary.system.shell_syntax import Command, Pipeline, Statement

Role = Literal["asserts", "decides", "prepares"]
_Place = Literal["body", "condition", "substitution"]

# A command in a pipe, a condition or $(...) has no way to end the text but to signal its shell.
_FUNCTIONS = (
    "trap 'exit 1' USR1",
    "trap 'exit 127' USR2",
    'canary_say() { echo "canary: line $1: $2" >&2; }',
    'canary_stop() { canary_say "$2" "a command could not do its work (exit status $1)"; '
    "case $1 in 126|127) kill -s USR2 $$;; *) kill -s USR1 $$;; esac; }",
    'canary_watch() { case " $3 " in *" $1 "*) canary_stop "$1" "$2";; esac; return "$1"; }',
    'canary_print() { [ "$1" = 0 ] || [ -n "$3" ] || canary_stop "$1" "$2"; printf %s "$3"; return "$1"; }',
    'canary_claim() { [ "$1" = 0 ] || canary_say "$2" "this does not hold; write a mere condition with if"; '
    'return "$1"; }',
    'canary_note() { case $1 in 0|141) ;; *) echo "$1" >&8;; esac; }',
    'canary_first() { [ -z "$1" ] || return "${1%%[!0-9]*}"; }',
)
_PREAMBLE = "".join(f"{function}; " for function in _FUNCTIONS)
# What `head` leaves is read too, as a test run that it cut short would have no status. 141 is SIGPIPE's, past this.
_READ_THE_REST = "head -c 4000000 >/dev/null"
_READS_THE_STATUS = re.compile(r"""(?:[^'"]|'[^']*'|"[^"]*")*?(?:"[^"]*)?\$\{?\?""")
_OWN_PIPE_STATUS = re.compile("pipefail|PIPESTATUS")
_BREAKS_A_SUBSTITUTION = re.compile(r"<<|\bcase\b")  # the latter in macOS's sh


class _Wrap(NamedTuple):
    start: int
    end: int
    before: str
    after: str
    blanks_its_start: bool = False


class _Text(NamedTuple):
    source: str
    role: Role

    def line_of(self, offset: int) -> int:
        return self.source.count("\n", 0, offset) + 1


def without_hidden_failures(text: str, statements: Sequence[Statement], role: Role) -> str:
    """For `sh -e`, which alone lets a negation, an && list, a pipe and a substitution fail unseen."""
    wraps = list(_in_list(statements, "body", _Text(text, role), is_whole=True))
    if not wraps:
        return text
    for wrap in wraps:
        if wrap.blanks_its_start:
            text = f"{text[: wrap.start]} {text[wrap.start + 1 :]}"
    # The wraps come outermost first.
    inserts = [(wrap.end, 0, -number, wrap.after) for number, wrap in enumerate(wraps)]
    inserts += [(wrap.start, 1, number, wrap.before) for number, wrap in enumerate(wraps)]
    for offset, _, _, inserted in sorted(inserts, reverse=True):
        text = text[:offset] + inserted + text[offset:]
    return _PREAMBLE + text


def _reads_the_status(statement: Statement, source: str) -> bool:
    """Whether it begins by using `$?`. To print it is no use."""
    command = statement.first
    if command.conditions and command.conditions[0]:
        return _reads_the_status(command.conditions[0][0], source)
    is_alone = len(statement.pipelines[0].commands) == 1
    if is_alone and statuses.cannot_fail(command) and not command.redirections:
        return False
    first_line = source[command.start : command.end].partition("\n")[0]
    return bool(_READS_THE_STATUS.match(first_line))


def _in_list(
    statements: Sequence[Statement], place: _Place, text: _Text, is_whole: bool = False
) -> Iterator[_Wrap]:
    for statement, following in zip(statements, [*statements[1:], None]):
        if statement.in_background or statuses.is_shrugged_off(statement):
            continue
        if following and _reads_the_status(following, text.source):
            # keeps the status, and -e off it
            yield _Wrap(statement.start, statement.end, "", " && :")
        elif place == "body" and (following or not is_whole) and _is_a_claim(statement, text.role):
            yield _Wrap(
                statement.start,
                statement.end,
                "",
                f"; canary_claim $? {text.line_of(statement.start)}",
            )
        for pipeline in statement.pipelines:
            is_asked = place == "condition" or (
                pipeline is not statement.pipelines[-1] and _is_an_if(statement, text)
            )
            yield from _in_pipeline(pipeline, place, is_asked, text)


def _is_a_claim(statement: Statement, role: Role) -> bool:
    """Whether it must hold, although -e would let it fail."""
    if statement.joiners[-1:] == ["&&"]:
        return not _is_conditional(statement, role)
    return statement.pipelines[-1].is_negated


def _is_an_if(statement: Statement, text: _Text) -> bool:
    return "&&" in statement.joiners and _is_conditional(statement, text.role)


def _is_conditional(statement: Statement, role: Role) -> bool:
    """Whether `a && b` is short for `if a; then b; fi`."""
    if statuses.jumps(statement.last):
        return True
    if not statuses.is_question(statement.pipelines[0].commands[-1]):
        return False
    if role == "asserts":
        return statuses.declares(statement.last)
    return role == "prepares" or not statuses.is_question(statement.last)


def _in_pipeline(pipeline: Pipeline, place: _Place, is_asked: bool, text: _Text) -> Iterator[_Wrap]:
    """Where it `is_asked`, as in a condition, its failure only chooses what comes next."""
    commands = pipeline.commands
    is_skipped_by_failing = is_asked and not pipeline.is_negated
    if not is_skipped_by_failing:
        yield from _with_the_status_of_its_source(commands, place, text)
    for command in commands:
        is_last = command is commands[-1]
        if not is_last and text.role != "prepares":
            yield from _watched(command, statuses.trouble(command), text)
        elif statuses.needs_bash(command):
            yield from _watched(command, f"2 {statuses.COULD_NOT_RUN}", text)
        elif statuses.is_search(command) and (
            is_asked or pipeline.is_negated or place == "substitution"
        ):
            yield from _watched(command, _trouble_in_a_search(command, text), text)
        elif pipeline.is_negated and not is_asked and statuses.trouble(command):
            yield from _watched(command, statuses.COULD_NOT_RUN, text)
        yield from _in_command(command, place, text)


def _trouble_in_a_search(command: Command, text: _Text) -> str:
    """A setup may look for a line in order to add it, to a file that is not there yet."""
    if text.role == "prepares":
        return statuses.COULD_NOT_RUN
    return statuses.trouble(command)


def _in_command(command: Command, place: _Place, text: _Text) -> Iterator[_Wrap]:
    for start, end in command.joint_redirections:  # dash would run the command in the background
        yield _Wrap(start, end, "", " 2>&1", blanks_its_start=True)
    for statements in command.substitutions:
        shows_the_status = statuses.only_assigns(command)
        if not shows_the_status and _must_print_or_succeed(statements):
            start = statements[0].start
            after = f') && :; canary_print $? {text.line_of(start)} "$canary_output"'
            if not _BREAKS_A_SUBSTITUTION.search(text.source, start, statements[0].end):
                yield _Wrap(start, statements[0].end, "canary_output=$( ", after)
        yield from _in_list(statements, "substitution", text)
    for statements in command.conditions:
        yield from _in_list(statements, "condition", text)
    for statements in command.bodies:
        yield from _in_list(statements, place, text)


def _must_print_or_succeed(statements: Sequence[Statement]) -> bool:
    """A command that fails with nothing to show would pass for an empty answer."""
    if len(statements) != 1 or "||" in statements[0].joiners or statements[0].in_background:
        return False
    ends = [pipeline.commands[-1] for pipeline in statements[0].pipelines]
    return all(end.words and not _may_fail(end) for end in ends)


def _may_fail(command: Command) -> bool:
    return statuses.is_question(command) or statuses.is_silenced(command)


def _watched(command: Command, trouble: str, text: _Text) -> Iterator[_Wrap]:
    if trouble:
        line = text.line_of(command.start)
        yield _Wrap(command.start, command.end, "{ ", f" || canary_watch $? {line} '{trouble}'; }}")


def _with_the_status_of_its_source(
    commands: Sequence[Command], place: _Place, text: _Text
) -> Iterator[_Wrap]:
    """As `pipefail` would, but only through filters: in `a | grep -q x`, it is grep that judges."""
    source = len(commands) - 1
    while source and statuses.is_filter(commands[source]):
        source -= 1
    start = commands[0].start
    end = commands[-1].end
    if source == len(commands) - 1 or _OWN_PIPE_STATUS.search(text.source):
        return
    if place == "substitution" and _may_fail(commands[source]):
        return
    if _BREAKS_A_SUBSTITUTION.search(text.source, start, end):
        yield from _watched(commands[source], "1 2 3", text)
        return
    is_kept = any(
        one.startswith(">") and "/dev/null" not in one for one in commands[-1].redirections
    )
    if statuses.is_question(commands[source]) and (is_kept or text.role == "prepares"):
        return  # it makes a list, which may be empty
    yield _Wrap(start, end, "{ ", '; canary_first "$canary_statuses"; }')
    yield _Wrap(start, end, "{ canary_statuses=$( { ", " >&9; } 8>&1; : ); } 9>&1")
    is_endless = any(map(statuses.may_never_end, commands))
    for command in commands[source:]:
        yield _Wrap(
            command.start, command.end, "( trap 'canary_note $?' EXIT; ( ", " ) 8>&- 9>&- )"
        )
        if command is not commands[source] and statuses.stops_reading(command) and not is_endless:
            yield _Wrap(command.start, command.end, "", f" && {_READ_THE_REST}")
