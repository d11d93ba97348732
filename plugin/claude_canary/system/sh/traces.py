"""What a shell text did on its way to success, as told by marks that its parts leave in a file."""

from __future__ import annotations

import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from claude_canary.system.sh import counts, dead_ends, demands, denials, second_looks, statuses
from claude_canary.system.sh.demands import Text
from claude_canary.system.sh.findings import Doubt, Weight
from claude_canary.system.sh.syntax import Command, Statement, all_statements, parts
from claude_canary.system.sh.wraps import Probe, Wrap

_CHECKS_NOTHING = ("cd", "cat", "head", "tail", "cp", "mv", "ln", "read", "wait", "trap", "shift")
_LOOKS_AFTER_JOBS = re.compile(r"\$!|kill|\b(?:wait|jobs)\b")
_TAKES_ANY_TEXT = re.compile(r"(?:test|\[\[?) (?:-n |! -z |.* != )")
_SUCCESS = re.compile(r"(?i)pass|\bok\b|success|\b0 (?:fail|error)")
# Not with -q or -m, which close the pipe and so can cause the failure; nor with a count, which may allow for one.
_ASKS_ONLY_FOR_SUCCESS = re.compile(
    r"""(?i)grep(?: -[EFiw]+)* ["']?(?:pass(?:ed|ing)?|0 (?:failed|failures|errors))["']?"""
)


def probes(statements: Sequence[Statement], text: Text, earlier: str = "") -> list[Probe]:
    """`earlier` are the texts whose jobs still run."""
    if "PIPESTATUS" in text.source:  # a mark would overwrite it
        return []
    found = [*_of_skipped_work(statements, text), *_of_failed_jobs(statements, text, earlier)]
    for statement in demands.Demands(statements, text).statements:
        found += second_looks.probes(statement)
        found += _of_a_failed_source(statement, text)
        found += _of_a_failed_operand(statement, text)
        found += _of_a_failed_count(statement, text)
    return found


def wraps(found: Sequence[Probe], trace: Path) -> Iterator[Wrap]:
    for number, probe in enumerate(found):
        mark = f"$? {number} {shlex.quote(str(trace))}"
        before = f"canary_mark {mark} && :; "  # which keeps the status
        after = ""
        if probe.question:
            before = f"( {probe.question} ) </dev/null >/dev/null 2>&1 && {before}"
        if probe.when == "failed":
            before = ""
            after = f" || canary_blame {mark}"
        for command in probe.commands:
            yield Wrap(command.start, command.end, f"{{ {before}", f"{after}; }}")


def doubts(found: Sequence[Probe], marks: Collection[str], crash: str) -> Iterator[Doubt]:
    for number, probe in enumerate(found):
        if (str(number) in marks) != (probe.when == "never reached"):
            if crash and probe.fails_by_a_crash:
                yield Doubt(f'printed "{crash}" and {probe.doubt}', "fail")
            else:
                yield Doubt(probe.doubt, probe.verdict)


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
        yield Probe(work, "never reached", doubt)


def _may_end_early(statements: Sequence[Statement], last: Statement) -> bool:
    earlier = all_statements(statements[: statements.index(last)])
    lines = (" ".join(one.last.words) for one in earlier)
    return any(line in ("exit", "exit 0") or line.startswith("exec ") for line in lines)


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
    last = statement.last
    ends = [body[-1] for body in last.bodies if body]
    if last.opener in ("while", "until") and any(_is_work(one.first) for one in last.conditions[0]):
        return True
    return (
        statuses.ends_in_failure(statement.last)
        or any(map(_always_fails, ends))
        or bool(dead_ends.complaints(statement))
    )


def _always_fails(statement: Statement) -> bool:
    *earlier, last = parts(statement)
    return statuses.ends_in_failure(last) and all(map(statuses.cannot_fail, earlier))


def _is_work(command: Command) -> bool:
    if statuses.declares(command) or statuses.cannot_fail(command) or statuses.jumps(command):
        return False
    return not (statuses.tidies(command) or statuses.program(command) in _CHECKS_NOTHING)


def _of_failed_jobs(statements: Sequence[Statement], text: Text, earlier: str) -> Iterator[Probe]:
    """A single & may be a slip for two. A job that the text looks after itself is left alone."""
    if _LOOKS_AFTER_JOBS.search(text.source):
        return
    for job in statements:
        if job.in_background and job.last.words:
            cure = 'write "&&", or add || true'
            doubt = (
                f'passed over a failure of {_shown(job.last, text)}, as "&" does not wait; {cure}'
            )
            line = text.source[job.last.start : job.last.end]
            runs_already = re.search(rf"{re.escape(line)} *&(?!&)", earlier)  # and holds the port
            yield Probe([job.last], "failed", doubt, verdict="pass" if runs_already else "fail")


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
            doubt = f"passed over a failure of {_shown(source, text)} before its pipe; run it apart"
            is_lost = (
                search not in denied
                and len(pipeline.commands) == 2
                and ("||" not in statement.joiners or statuses.ends_in_failure(statement.last))
                and _ASKS_ONLY_FOR_SUCCESS.fullmatch(" ".join(search.words))
            )
            verdict: Weight = "fail" if is_lost else "pass"
            yield Probe([source], "failed", doubt, verdict=verdict)


def _of_a_failed_operand(statement: Statement, text: Text) -> Iterator[Probe]:
    """`test -n "$(a)"` and `diff <(a) <(b)` hold for a complaint too, which may be what they are about."""
    denied = list(denials.what_must_not_succeed(statement))
    for command in parts(statement):
        line = " ".join(command.words)
        operands = command.streams
        is_bare = statuses.is_test(command) and len({*command.words[1:]} - {"]"}) == 1
        if is_bare or _TAKES_ANY_TEXT.match(line):
            operands = command.substitutions
        elif "grep" in statuses.program(command) and command not in denied:
            continue
        for inner in (one for statements in operands for one in statements[-1:]):
            source = inner.pipelines[-1].commands[0]
            if source.words and "||" not in inner.joiners and not statuses.may_fail(source):
                doubt = (
                    f"passed over a failure of {_shown(source, text)}; if it may fail, add || true"
                )
                yield Probe([source], "failed", doubt)


def _of_a_failed_count(statement: Statement, text: Text) -> Iterator[Probe]:
    """A linter fails for what it finds, and the count may allow for some."""
    for source in counts.sources(statement):
        doubt = f"passed over a failure of {_shown(source, text)}, whose output it counts"
        yield Probe(
            [source], "failed", f"{doubt}; if it may fail, add || true", fails_by_a_crash=True
        )


def _shown(command: Command, text: Text) -> str:
    line = text.source[command.start : command.end].partition("\n")[0]
    return f'"{line}"'
