"""What a shell text did on its way to success, as told by marks that its parts leave in a file."""

from __future__ import annotations

import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from claude_canary.system.sh import dead_ends, demands, denials, statuses
from claude_canary.system.sh.demands import Text
from claude_canary.system.sh.syntax import Command, Statement, all_statements, parts
from claude_canary.system.sh.wraps import Wrap

_CHECKS_NOTHING = ("cd", "cat", "head", "tail", "cp", "mv", "ln", "read", "wait", "trap", "shift")
_SUCCESS = re.compile(r"(?i)pass|\bok\b|success|\b0 (?:fail|error)")
_OTHER_KIND = {"-f": ("-d", "a folder"), "-d": ("-f", "a file")}


class Probe(NamedTuple):
    """Each of its places is a command, with what goes before and after it. MARK there leaves the mark."""

    places: Sequence[tuple[Command, str, str]]
    doubt: str
    needs_the_mark: bool  # else the doubt is raised by its mark


def probes(statements: Sequence[Statement], text: Text) -> list[Probe]:
    if "PIPESTATUS" in text.source:  # a mark would overwrite it
        return []
    demanded = demands.Demands(statements, text).statements
    found = list(_of_skipped_work(statements, text))
    for statement in demanded:
        found += _of_another_kind(statement)
        found += _of_a_failed_source(statement, text)
    return found


def wraps(found: Sequence[Probe], trace: Path) -> Iterator[Wrap]:
    for number, probe in enumerate(found):
        mark = f"canary_mark $? {number} {shlex.quote(str(trace))}"
        for command, before, after in probe.places:
            opening = "{ " + before.replace("MARK;", f"{mark} && :;")
            yield Wrap(command.start, command.end, opening, after.replace("MARK", mark) + "; }")


def doubts(found: Sequence[Probe], marks: Collection[str]) -> list[str]:
    raised = (one for n, one in enumerate(found) if (str(n) in marks) != one.needs_the_mark)
    return list(dict.fromkeys(one.doubt for one in raised))


def _of_skipped_work(statements: Sequence[Statement], text: Text) -> Iterator[Probe]:
    """Earlier work may only prepare, but the last is what the text is there for."""
    if not statements or statuses.ends_in_failure(statements[-1].last):
        return
    working = [(one, work) for one in statements if (work := _work(one, text))]
    for statement, work in working:
        is_last = statement is working[-1][0]
        if demands.is_an_if(statement, text):
            cure = 'its condition did not hold; give that a line of its own, or write it with "if"'
        elif is_last and (work != [statement.first] or _may_end_early(statements, statement)):
            cure = (
                "a condition or an empty list kept it from that; test for that too, or add || true"
            )
        else:
            continue
        doubt = f"never ran {_shown(work[0], text)}, as {cure}"
        yield Probe([(one, "MARK; ", "") for one in work], doubt, needs_the_mark=True)


def _may_end_early(statements: Sequence[Statement], last: Statement) -> bool:
    earlier = all_statements(statements[: statements.index(last)])
    return any(one.last.words in (["exit"], ["exit", "0"]) for one in earlier)


def _work(statement: Statement, text: Text) -> list[Command]:
    """The commands of which one must be reached for the statement to check anything."""
    last = statement.last
    if statement.in_background or statuses.is_shrugged_off(statement) or last.function:
        return []
    if _can_object(statement):
        return [statement.first]
    if statement.joiners and statuses.jumps(last):
        return []
    is_conditional = demands.is_an_if(statement, text)
    deciding = statement.pipelines[-1].commands if is_conditional else list(parts(statement))
    if last.opener and not any(map(_is_work, deciding[: -len(statement.pipelines[-1].commands)])):
        return [one for body in last.bodies for inner in body for one in _work(inner, text)]
    return deciding[:1] if any(map(_is_work, deciding)) else []


def _can_object(statement: Statement) -> bool:
    """Then its condition is the check, as in `if grep -q TODO a; then exit 1; fi`."""
    ends = [body[-1] for body in statement.last.bodies if body]
    return (
        statuses.ends_in_failure(statement.last)
        or any(statuses.ends_in_failure(end.first) for end in ends)
        or bool(dead_ends.complaints(statement))
    )


def _is_work(command: Command) -> bool:
    if statuses.declares(command) or statuses.cannot_fail(command) or statuses.jumps(command):
        return False
    return not (statuses.tidies(command) or statuses.program(command) in _CHECKS_NOTHING)


def _of_another_kind(statement: Statement) -> Iterator[Probe]:
    for command in denials.tests_of_absence(statement):
        words = [word for word in command.words if word not in ("!", "]", "]]")]
        if len(words) == 3 and words[1] in _OTHER_KIND and not command.substitutions:
            test, kind = _OTHER_KIND[words[1]]
            before = f"[ {test} {words[2]} ] 2>/dev/null && MARK; "
            doubt = f"does not see {words[2]}, which is {kind}; write -e for {words[1]}"
            yield Probe([(command, before, "")], doubt, needs_the_mark=False)


def _of_a_failed_source(statement: Statement, text: Text) -> Iterator[Probe]:
    """In `a | grep x` only grep counts, and `a` may be meant to fail if x is its complaint."""
    denied = list(denials.what_must_not_succeed(statement))
    for pipeline in statement.pipelines:
        source, search = pipeline.commands[0], pipeline.commands[-1]
        if not source.words or statuses.is_question(source):
            continue
        if (
            source is search
            or "2>/dev/null" in source.redirections
            or not statuses.is_search(search)
        ):
            continue
        if search in denied or _SUCCESS.search(" ".join(search.words)):
            doubt = (
                f"passed over a failure of {_shown(source, text)} before its pipe; check that apart"
            )
            yield Probe([(source, "", " || MARK")], doubt, needs_the_mark=False)


def _shown(command: Command, text: Text) -> str:
    line = text.source[command.start : command.end].partition("\n")[0]
    return f'"{line}"'
