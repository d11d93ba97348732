"""Commands that as written succeed whatever they find, given the one meaning that they can have in a check."""

from __future__ import annotations

import re
from collections.abc import Iterator

from claude_canary.system.sh import dead_ends, statuses
from claude_canary.system.sh.demands import Demands, Text
from claude_canary.system.sh.syntax import Command, Statement
from claude_canary.system.sh.wraps import Wrap

_UNQUOTED_OPERAND = re.compile(r"(?:test|\[) -[defnrswx] (?:\$\w+|\$\{\w+\}|\$\(.*\)|`.*`)(?: \])?")
_COMPARISON_IN_JQ = re.compile(r"jq .*(?:[=!]=| [<>]=? |has\(|contains\(|test\()", re.DOTALL)
_CHECKS_ITS_FIRST_FILE = r"(?:node (?:--check|-c)|(?:ba|z)?sh -n|(?:ruby|perl) -w?cw?|php -l)"
_OF_SEVERAL_FILES = re.compile(rf"{_CHECKS_ITS_FIRST_FILE}(?: [^\s-]\S*| --?\w\S*(?=.*[)`]))+")
_AFTER_XARGS = re.compile(rf"xargs(?: -[0r]+)* {_CHECKS_ITS_FIRST_FILE}")
_AFTER_EXEC = re.compile(rf"find .* -exec {_CHECKS_ITS_FIRST_FILE} \{{\}} \+")
_COUNTS = re.compile(r"\(\( *\w+\+\+ *\)\)")
_END_OF_EXEC = (r"\;", "';'", '";"')


def wraps(demands: Demands, text: Text) -> Iterator[Wrap]:
    for statement in demands.statements:
        yield from _at_a_bare_exit(statement)
        if statement.last in demands.commands:
            yield from _after_the_last_try(statement.last, text)
        for pipeline in statement.pipelines:
            command = pipeline.commands[-1]
            if command in demands.commands:
                yield from _in_a_claim(command)
            if pipeline.commands == [command] and command in demands.commands:
                yield from _what_find_runs(command, text)


def _at_a_bare_exit(statement: Statement) -> Iterator[Wrap]:
    """In `a || { echo failed; exit; }` it would pass on the status of `echo`."""
    if statement.joiners[-1:] != ["||"] or statement.last.opener != "{":
        return
    body = [inner.last for inner in statement.last.bodies[0]]
    if len(body) > 1 and body[-1].words == ["exit"] and dead_ends.complains(body[-2]):
        yield Wrap(*body[-1].word_spans[0], "", " 1")


def _after_the_last_try(loop: Command, text: Text) -> Iterator[Wrap]:
    """`for i in 1 2 3; do a && break; sleep 1; done` succeeds also if `a` never did."""
    if loop.opener != "for" or loop.redirections:
        return
    body = loop.bodies[0]
    tries = [one for one in body if one.joiners[-1:] == ["&&"] and one.last.words == ["break"]]
    if len(tries) != 1 or body[-1].last.words[:1] != ["sleep"] or body[-1].joiners:
        return
    if statuses.is_question(tries[0].first):
        return  # it waits for something, and what follows may do without
    line = text.line_of(tries[0].start)
    yield Wrap(
        loop.start, loop.end, "{ canary_tried=1; ", f"; canary_lost $canary_tried {line}; }}"
    )
    yield Wrap(tries[0].last.start, tries[0].last.end, "{ canary_tried=0; ", "; }")


def _in_a_claim(command: Command) -> Iterator[Wrap]:
    line = " ".join(command.words)
    if _UNQUOTED_OPERAND.fullmatch(line):  # if it is empty, `test -f` is left, which holds
        yield Wrap(*command.word_spans[2], '"', '"')
    if _COUNTS.fullmatch(line):  # its status is 1 where the count was 0
        yield Wrap(command.start, command.end, "{ ", " || :; }")
    if _COMPARISON_IN_JQ.match(line) and not statuses.diverts_its_output(command):
        yield Wrap(*command.word_spans[0], "", " -e")
    if _OF_SEVERAL_FILES.fullmatch(line) and (len(command.words) > 3 or re.search("[*$`]", line)):
        yield Wrap(*command.word_spans[0], "canary_each ", "")
    if _AFTER_XARGS.fullmatch(line):
        yield Wrap(*command.word_spans[0], "", " -n 1")


def _what_find_runs(command: Command, text: Text) -> Iterator[Wrap]:
    """For find, a failure of `-exec` only means that the file is no match."""
    words = command.words
    if _AFTER_EXEC.fullmatch(" ".join(words)) and not statuses.diverts_its_output(command):
        yield Wrap(*command.word_spans[-1], r"\;", "", replaces=True)
    elif words[:1] != ["find"] or "-exec" not in words or words[-1] not in _END_OF_EXEC:
        return
    if statuses.diverts_its_output(command):
        return
    start = max(span.start for word, span in zip(words, command.word_spans) if word == "-exec")
    report = f'echo "canary: line {text.line_of(start)}: -exec failed for $1" >&2; kill -s USR1 $0'
    otherwise = rf" -o -exec sh -c '{report}' $$ {{}} \; \)"
    yield Wrap(start, command.word_spans[-1].end, r"\( ", otherwise)
