"""Script files that a shell text runs, and that cannot pass a failure on to it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.system import files
from claude_canary.system.sh import statuses, syntax
from claude_canary.system.sh.syntax import Statement

_CALL = re.compile(r"(?:(?:ba)?sh ([\w./-]+)|([\w.-]*/[\w./-]+\.sh))(?: |$)")
_MOVE = re.compile(r"cd ([\w./][\w./-]*)")
_PYTHON = re.compile(
    r"(?:(?:uv|poetry) run )?(?:\S*/)?python[\d.]*(?: -[uBI])* ([\w./-]+\.py)(?: |$)"
)
_TEST = re.compile(r"(?m)^[ \t]*(?:async )?def (test\w*)\(")
_FINDS_ITS_TESTS = re.compile(
    r"__main__|\bmain\(|\b(?:globals|locals|vars|dir)\(|Runner|getmembers"
)
_HEEDS_FAILURES = re.compile(
    r"(?m)^#!.* -\w*e|\bset .*(?:-\w*e|errexit)|\bERR\b|\$\?|\bexit (?!0\b)|^\s*(?:source|\.) "
)


def doubts(statements: Sequence[Statement], folder: Path) -> Iterator[str]:
    for command in syntax.all_commands(statements):
        line = " ".join(command.words)
        if move := _MOVE.fullmatch(line):
            folder /= move[1]
        if (module := _PYTHON.match(line)) and _only_defines_tests(folder / module[1]):
            yield f"runs {module[1]}, which defines tests and calls none; run it with pytest"
        call = _CALL.match(line)
        if call and _loses_failures(folder / (call[1] or call[2])):
            yield f"runs {call[1] or call[2]}, which goes on after a failure; start that with set -e"


def _only_defines_tests(script: Path) -> bool:
    with suppress(CanaryError):
        source = files.read_text(script, files.MIB)
        tests = _TEST.findall(source)
        uses = Counter(re.findall(r"\w+", source))
        is_called = any(uses[name] > tests.count(name) for name in tests)
        return bool(tests) and not is_called and not _FINDS_ITS_TESTS.search(source)
    return False


def _loses_failures(script: Path) -> bool:
    with suppress(CanaryError):
        source = files.read_text(script, files.MIB)
        if not _HEEDS_FAILURES.search(source):
            statements = syntax.parse(source) or ()
            return statuses.hides_all_but_the_last([one for one in statements if _is_work(one)])
    return False


def _is_work(statement: Statement) -> bool:
    return not statement.last.function and statuses.program(statement.last) != "cd"
