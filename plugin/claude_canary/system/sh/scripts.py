"""Script files that a shell text runs, and that cannot pass a failure on to it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.system import files
from claude_canary.system.sh import outputs, statuses, syntax
from claude_canary.system.sh.findings import Doubt
from claude_canary.system.sh.syntax import Statement

_CALL = re.compile(r"(?:(?:ba)?sh ([\w./-]+)|([\w.-]*/[\w./-]+\.sh))(?: |$)")
_TASK = re.compile(r"(?:npm|pnpm|yarn|bun) (?:run(?:-script)? )?(?:-s |--silent )?([\w:.-]+)(.*)")
_MOVE = re.compile(r"cd ([\w./][\w./-]*)")
_PYTHON = re.compile(
    r"(?:(?:uv|poetry) run )?(?:\S*/)?python[\d.]*(?: -[uBI])* ([\w./-]+\.py)(?: |$)"
)
_TEST = re.compile(r"(?m)^[ \t]*(?:async )?def (test\w*)\(")
_FINDS_ITS_TESTS = re.compile(
    r"__main__|\bmain\(|\b(?:globals|locals|vars|dir)\(|Runner|getmembers"
)
_RETRIES = re.compile(r"--(?:lf|last-failed|only-?[fF]ailures)\b")
_HEEDS_FAILURES = re.compile(
    r"(?m)^#!.* -\w*e|\bset .*(?:-\w*e|errexit)|\bERR\b|\$\?|\bexit (?!0\b)|^\s*(?:source|\.) "
)


def doubts(statements: Sequence[Statement], folder: Path, failed: str) -> Iterator[Doubt]:
    """`failed` is what the text printed of tests that failed."""
    for command in syntax.all_commands(statements):
        line = " ".join(command.words)
        if move := _MOVE.fullmatch(line):
            folder /= move[1]
        if (module := _PYTHON.match(line)) and _only_defines_tests(folder / module[1]):
            yield Doubt(f"runs {module[1]}, which defines tests and calls none; run it with pytest")
        if call := _CALL.match(line):
            yield from _of_a_script(call[1] or call[2], folder, failed)
        if task := _TASK.fullmatch(line):
            yield from map(Doubt, _of_a_task(task[1], task[2].split(), folder))


def _of_a_task(name: str, arguments: Sequence[str], folder: Path) -> Iterator[str]:
    tasks = files.json_object(folder / "package.json").get("scripts")
    if not isinstance(tasks, dict) or name not in tasks:
        return
    if _loses_failures(str(tasks[name])):
        yield f'runs the script "{name}", which goes on after a failure; join its commands with "&&"'
    if arguments and all(one in tasks for one in arguments):
        yield f'gives "{arguments[0]}" to the script "{name}", and does not run the script of that name'


def _of_a_script(name: str, folder: Path, failed: str) -> Iterator[Doubt]:
    try:
        source = files.read_text(folder / name, files.MIB)
    except CanaryError:
        return
    if not _loses_failures(source):
        if program := _hidden_by_tee(source):
            yield Doubt(f"runs {name}, where tee hides a failure of {program}; add set -o pipefail")
        return
    doubt = f"runs {name}, which goes on after a failure; start that with set -e"
    if failed and not (outputs.may_mean_a_failure(source) or _RETRIES.search(source)):
        yield Doubt(f'printed "{failed}" and {doubt}', "fail")
    else:
        yield Doubt(doubt)


def _only_defines_tests(script: Path) -> bool:
    with suppress(CanaryError):
        source = files.read_text(script, files.MIB)
        tests = _TEST.findall(source)
        uses = Counter(re.findall(r"\w+", source))
        is_called = any(uses[name] > tests.count(name) for name in tests)
        return bool(tests) and not is_called and not _FINDS_ITS_TESTS.search(source)
    return False


def _loses_failures(source: str) -> bool:
    if _HEEDS_FAILURES.search(source):
        return False
    statements = syntax.parse(source) or ()
    return statuses.hides_all_but_the_last([one for one in statements if _is_work(one)])


def _hidden_by_tee(source: str) -> str:
    if re.search(r"(?im)pipefail|pipestatus|^\s*(?:source|\.) |\bgrep\b", source):
        return ""  # with grep, it may judge the log
    for statement in syntax.parse(source) or ():
        is_logged = not statement.joiners and statuses.program(statement.last) == "tee"
        program = statuses.program(statement.first)
        if is_logged and program not in ("tee", "echo", "printf", "cat", "date"):
            return program
    return ""


def _is_work(statement: Statement) -> bool:
    return not statement.last.function and statuses.program(statement.last) != "cd"
