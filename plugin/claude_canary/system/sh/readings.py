"""Commands that as written succeed whatever they find, given the one meaning that they can have in a check."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import zip_longest

from claude_canary.system.sh import statuses
from claude_canary.system.sh.demands import Demands, Text
from claude_canary.system.sh.syntax import Command, Statement
from claude_canary.system.sh.wraps import Wrap

_UNQUOTED_OPERAND = re.compile(r"(?:test|\[) -[defnrswx] (?:\$\w+|\$\{\w+\}|\$\(.*\))(?: \])?")
_COMPARISON_IN_JQ = re.compile(r"jq .*(?:[=!]=| [<>]=? |has\(|contains\(|test\()", re.DOTALL)
_GREP = re.compile(r"(?:git )?e?grep ")
_WORDS_OR_WORDS = re.compile(r"""(["'])[\w .@/-]+(?:\|[\w.@/-][\w .@/-]*)+\1""")
_IS_EXTENDED = re.compile(r"egrep|-[a-zA-Z]*E[a-zA-Z]*|--extended.*")
_HAS_OWN_SYNTAX = re.compile(r"-[a-zA-Z]*[FGP][a-zA-Z]*|--(?:basic|fixed|perl).*")
_DIGITS = re.compile(r"(?<![\\\[])\\d(\+|\{\d+,?\d*\})?")
_END_OF_EXEC = (r"\;", "';'", '";"')


def wraps(demands: Demands, text: Text) -> Iterator[Wrap]:
    for statement in demands.statements:
        for pipeline in statement.pipelines:
            command = pipeline.commands[-1]
            if command in demands.commands:
                yield from _in_a_claim(command)
            if pipeline.commands == [command] and command in demands.commands:
                yield from _what_find_runs(command, text)
        if statement.pipelines[-1].is_negated:
            yield from _in_a_denial(statement.last)
        for command in _what_must_not_succeed(statement):
            yield from _in_a_denied_search(command, text)


def _in_a_claim(command: Command) -> Iterator[Wrap]:
    line = " ".join(command.words)
    if _UNQUOTED_OPERAND.fullmatch(line):  # if it is empty, `test -f` is left, which holds
        yield Wrap(*command.word_spans[2], '"', '"')
    if _COMPARISON_IN_JQ.match(line) and not statuses.diverts_its_output(command):
        yield Wrap(*command.word_spans[0], "", " -e")


def _in_a_denial(command: Command) -> Iterator[Wrap]:
    """`ls a b` fails if one of them is missing, and `! ls a b` means that both are."""
    operands = [word for word in command.words[1:] if not word.startswith("-")]
    if (
        command.words[:1] == ["ls"]
        and len(operands) > 1
        and command.word_spans[0].start == command.start
    ):
        yield Wrap(command.start, command.word_spans[-1].end, "{ ", " 2>/dev/null | grep .; }")


def _what_must_not_succeed(statement: Statement) -> Iterator[Command]:
    """The `a` of `! a`, of `a && exit 1`, and of `if a; then exit 1; fi`."""
    pipelines = statement.pipelines
    for pipeline, joiner, following in zip_longest(pipelines, statement.joiners, pipelines[1:]):
        ends_it = joiner == "&&" and statuses.ends_in_failure(following.commands[-1])
        if pipeline.is_negated != ends_it:
            yield pipeline.commands[-1]
    command = statement.last
    if command.opener == "if" and command.conditions[0] and command.bodies[0]:
        asked = command.conditions[0][-1].pipelines[-1]
        if not asked.is_negated and statuses.ends_in_failure(command.bodies[0][-1].last):
            yield asked.commands[-1]


def _in_a_denied_search(command: Command, text: Text) -> Iterator[Wrap]:
    """For grep, `a|b` and `\\d` are plain text, which is hardly ever there."""
    words = command.words
    program = _GREP.match(" ".join(words))
    if not program or any(map(_HAS_OWN_SYNTAX.fullmatch, words)):
        return
    is_extended = any(map(_IS_EXTENDED.fullmatch, words))
    quoted = [span for word, span in zip(words, command.word_spans) if word[0] in "'\""]
    if not is_extended and any(map(_WORDS_OR_WORDS.fullmatch, words)):
        yield Wrap(*command.word_spans[program[0].count(" ") - 1], "", " -E")
        return
    for span in quoted[:1]:
        for digits in _DIGITS.finditer(text.source, *span):
            repeat = (digits[1] or "").replace("+", "{1,}")
            if not is_extended:
                repeat = re.sub(r"[{}]", r"\\\g<0>", repeat)
            yield Wrap(*digits.span(), f"[0-9]{repeat}", "", replaces=True)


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
