"""Commands that a check wants to fail, and that would fail for a slip as well as for the right reason."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from itertools import zip_longest

from claude_canary.system.sh import statuses
from claude_canary.system.sh.demands import Demands, Text
from claude_canary.system.sh.syntax import Command, Statement
from claude_canary.system.sh.wraps import Wrap

_GREP = re.compile(r"(?:git )?e?grep ")
_WORDS_OR_WORDS = re.compile(r"""(["'])[\w .@/-]+(?:\|[\w.@/-][\w .@/-]*)+\1""")
_IS_EXTENDED = re.compile(r"egrep|-[a-zA-Z]*E[a-zA-Z]*|--extended.*")
_HAS_OWN_SYNTAX = re.compile(r"-[a-zA-Z]*[FGP][a-zA-Z]*|--(?:basic|fixed|perl).*")
_ESCAPED_BAR = re.compile(r"(?<=\w{3})\\\|(?=\w{3})")
_COUNT = re.compile(r"(?<=\])\{(\d+,?\d*)\}")
_DIGITS = re.compile(r"(?<![\\\[])\\d(\+|\{\d+,?\d*\})?")
_INCLUDES = re.compile(r"""--include=(["'])(?P<stem>[^{}$]*)\{(?P<endings>[\w,]+)\}\1""")
_LISTS_NAMES = re.compile(r"(?:ls|find|git (?:status|ls-\w+|.*--name-(?:only|status)))\b")
_GREP_FOR_A_GLOB = re.compile(
    r"""e?grep(?: -[Eiq]+)* (["'])(?P<glob>(?:[\w./-]*/)?(?:\*\*/)?\*[\w.-]*\.\w+)\1"""
)
_FILE_TEST = re.compile(r"(?:test|\[\[?) (! )?-[defhsL] ")
_VARIABLE = re.compile(r"""'[^']*'|\\.|\$(?:\{([A-Za-z_]\w*)\}|([A-Za-z_]\w*))""")
_SCRIPT = re.compile(r"(?:python[\d.]*|node|ruby|perl|(?:ba)?sh) ([\w./-]+\.\w+)(?: |$)")


def wraps(demands: Demands, text: Text) -> Iterator[Wrap]:
    for statement in demands.statements:
        for command in what_must_not_succeed(statement):
            if command.word_spans and command.word_spans[0].start == command.start:
                yield from _with_what_it_names(command, text)
                yield from _in_a_listing(command)
                yield from _in_its_files(command)
                yield from _in_its_pattern(command, text)
                yield from _in_a_list_of_names(command, statement)
        if _is_inverted(statement.last) and statement.last in demands.commands:
            yield from _with_what_it_names(statement.last, text)


def tests_of_absence(statement: Statement) -> list[Command]:
    """`test ! -e a`, and `test -e a` where it must not succeed."""
    denied = [
        one for one in what_must_not_succeed(statement) if _FILE_TEST.match(" ".join(one.words))
    ]
    return [one for one in (*denied, statement.last) if _is_inverted(one) != (one in denied)]


def _is_inverted(command: Command) -> bool:
    test = _FILE_TEST.match(" ".join(command.words))
    return bool(test and test[1])


def what_must_not_succeed(statement: Statement) -> Iterator[Command]:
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


def _with_what_it_names(command: Command, text: Text) -> Iterator[Wrap]:
    line = " ".join(command.words)
    needs = {}
    if _GREP.match(line) or _FILE_TEST.match(line):
        for name in filter(None, map("".join, _VARIABLE.findall(line))):
            needs[f'[ -n "${{{name}+set}}" ]'] = f"{name} is not set"
    if script := _SCRIPT.match(line):
        needs[f"[ -e {script[1]} ]"] = f"there is no {script[1]}"
    for test, lack in needs.items():
        before = f"{{ {test} || canary_end 1 {text.line_of(command.start)} '{lack}'; "
        yield Wrap(command.start, command.end, before, "; }")


def _in_a_listing(command: Command) -> Iterator[Wrap]:
    """`ls a b` fails if one of them is missing, and `! ls a b` means that both are."""
    operands = [word for word in command.words[1:] if not word.startswith("-")]
    if command.words[0] == "ls" and (len(operands) > 1 or "," in "".join(operands)):
        yield Wrap(command.start, command.word_spans[-1].end, "{ ", " 2>/dev/null | grep .; }")


def _in_its_files(command: Command) -> Iterator[Wrap]:
    """grep knows no braces."""
    line = " ".join(command.words)
    for word, span in zip(command.words, command.word_spans):
        if _GREP.match(line) and (listed := _INCLUDES.fullmatch(word)):
            globs = [listed["stem"] + ending for ending in listed["endings"].split(",")]
            options = shlex.join(f"--include={glob}" for glob in globs)
            yield Wrap(*span, options, "", replaces=True)


def _in_a_list_of_names(command: Command, statement: Statement) -> Iterator[Wrap]:
    """For grep, `*.js` starts with a star."""
    source = next((one.commands[0] for one in statement.pipelines if command in one.commands), None)
    if source is None or not _LISTS_NAMES.match(" ".join(source.words)):
        return
    search = _GREP_FOR_A_GLOB.fullmatch(" ".join(command.words))
    if search:
        pattern = search["glob"].replace(".", "[.]").replace("**/", "*").replace("*", ".*")
        yield Wrap(*command.word_spans[-1], f"'{pattern}$'", "", replaces=True)


def _in_its_pattern(command: Command, text: Text) -> Iterator[Wrap]:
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
        if is_extended:
            for bar in _ESCAPED_BAR.finditer(text.source, *span):
                yield Wrap(*bar.span(), "|", "", replaces=True)
        else:
            for count in _COUNT.finditer(text.source, *span):
                yield Wrap(*count.span(), rf"\{{{count[1]}\}}", "", replaces=True)
        for digits in _DIGITS.finditer(text.source, *span):
            repeat = (digits[1] or "").replace("+", "{1,}")
            if not is_extended:
                repeat = re.sub(r"[{}]", r"\\\g<0>", repeat)
            yield Wrap(*digits.span(), f"[0-9]{repeat}", "", replaces=True)
