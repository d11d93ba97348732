"""Commands whose output is only counted, so that nothing found and a crash both give 0."""

from __future__ import annotations

import re
from collections.abc import Iterator

from claude_canary.system.sh import statuses
from claude_canary.system.sh.syntax import Command, Statement, parts

_COUNTING_SEARCH = re.compile(r"[ef]?grep(?: .*)? (?:-[a-zA-Z]*c[a-zA-Z]*|--count) .*", re.DOTALL)
_TESTS = re.compile(r"(?:\[\[?|test) ")


def sources(statement: Statement) -> Iterator[Command]:
    """Those whose failure the statement passes over, as in `test "$(lint | wc -l)" = 0`."""
    inner = [one for command in parts(statement) for each in command.substitutions for one in each]
    for one in (statement, *inner):
        for pipeline in one.pipelines:
            source, *readers = pipeline.commands
            is_counted = any(statuses.program(each) == "wc" or _counts(each) for each in readers)
            is_excused = statuses.may_fail(source) or statuses.is_shrugged_off(one)
            if source.words and is_counted and not is_excused:
                yield source


def answering_search(statement: Statement, following: Statement) -> Command | None:
    """The grep of `n=$(grep -c a b); [ $n = 0 ]`, whose status of 1 is for the test to judge."""
    command = statement.last
    if command is not statement.first or not statuses.only_assigns(command):
        return None
    if len(command.words) != 1 or [*map(len, command.substitutions)] != [1]:
        return None
    [[inner]] = command.substitutions
    search = inner.last
    if inner.joiners or not statuses.is_search(search):
        return None
    name = re.escape(command.words[0].partition("=")[0])
    before = "" if _counts(search) else "-z "
    asking = following.first
    if asking.opener == "if":
        asking = asking.conditions[0][0].first
    test = " ".join(asking.words)
    if _TESTS.match(test) and re.search(rf'{before}"?\$\{{?{name}\b', test):
        return search
    return None


def _counts(command: Command) -> bool:
    return bool(_COUNTING_SEARCH.fullmatch(" ".join(command.words) + " "))
