"""What a command printed that its exit status of 0 does not bear out."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.system import files
from claude_canary.system.sh import demands, denials, statuses
from claude_canary.system.sh.findings import Doubt, Weight
from claude_canary.system.sh.syntax import Command, Statement, all_statements

_SUMMARY_LINES = 15  # earlier ones may be those of a retry, or of a test of a failure
_LONGEST_SUMMARY = 200
_SURELY_WHOLE = 16_000  # a longer output may have lost its start, and with it the tests that ran
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_MAY_MEAN_A_FAILURE = re.compile(r"(?:^|[\s(])! |\$\?|\|\||\b(?:if|until|for|grep|cat|tail|diff) ")
_DENIED_IN_A_PIPE = re.compile(
    r"""(?m)(?:^|[;&] )! [^|\n]+\| grep(?: -q)? ["']?(\w[\w :]*)["']?$"""
)
_FAILED = re.compile(
    r"^(?:|Tests?(?: Suites| Files)?:? +|\d+ \w+, )[1-9]\d* (?:fail(?:ed|ing|ures?))\b"
    r"|^[#ℹ] fail [1-9]|^FAILED \(|^--- FAIL: |^test result: FAILED"
)
# A script's own words, which a test of a failure may print too.
_SAYS_IT_FAILED = re.compile(
    r"^Assertion failed(?::|$)|^not ok \d+(?!.*# (?i:todo|skip))"
    r"|^\W{0,3}FAIL(?:ED|URE)?\b(?!\W*(?:0|none)\b)(?!.*(?i:expected\)|as expected))"
)
_WAS_NOT_SET = re.compile(
    r"(?=.*\b(?i:skip(?:ping|ped)?)\b).*(?:\b(?i:no|missing) \$?[A-Z][A-Z\d_]{3,}\b"
    r"|\b[A-Z][A-Z\d_]{2,} (?:is )?(?:not (?:set|defined|configured)|unset|missing|empty)\b)"
)
_NOT_FOUND = re.compile(r"^\S+: (?:line )?\d+: \S+: (?:command )?not found$")
_COULD_NOT_WORK = re.compile(
    r"^(?:cat|e?grep|head|tail|wc|find|sed|sort|jq|diff): .*(?:No such file or directory|Is a directory)$"
    r"|^(?:find|grep): warning: (?!stray)|\[: .*(?:expected|Illegal number)|^Can't list '"
    r"|^npm .*Missing script|No rule to make target|is not a git command|^\S*python\S*: No module named"
)
_SILENCED = re.compile(r" (?:-s|--silent)\b|>")
_NO_TEST = re.compile(
    r"(?i)^[#ℹ] tests 0$|^Ran 0 tests|^0 (?:passing|examples)|^running 0 tests"
    r"|\bno test(?:s| files) (?:found|ran|to run)|\[no test files\]"
)
# Jest and pytest fail with no test unless they were told not to, and other words may be a script's own.
_BY_A_RUNNER = re.compile(
    r"[#ℹ] tests 0$|Ran 0 tests in |0 passing \(|0 examples, 0 failures|running 0 tests$"
    r"|(?:ok|\?)\s.*\[no test(?:s to run| files)\]$"
)
_MAY_MEAN_NO_TEST = re.compile(
    r"(?i)pass-?with-?no-?tests|\^\$|-(?:bench|fuzz|list)|\| *(?!tee )\w+ "
)
# As typed, or as make and npm echo it: it only compiles, or it visits parts of which some have no test.
_NEEDS_NO_TEST = re.compile(
    r"""\bgo test .*(?:-run[= ]["']?(?:\^\$|(?i:none|xxx)\b)|(?<= )-c\b)|\bcargo test .*--doc\b"""
    r"|\b(?:npm|yarn) .*(?:workspaces|-ws)\b|\bpnpm (?:.* )?(?:-r|--recursive)\b"
    r"|\b(?:turbo|lerna|nx) (?:run|affected)"
)
_RUNS_TESTS = re.compile(
    r"(?m)(?:^|[;&]) *(?!cd |test |echo |export )(?:[^\s;&]+ +){0,3}?(?:\S*/)?"
    r"(?:test|pytest|unittest|jest|vitest|mocha|rspec|--test)(?![^\s:;])"
)
_CARGO_STARTS = re.compile(r"(?m)^ +(?:Running \S.* \(.*\)|Doc-tests \S+)$")
_CARGO_COUNTS = re.compile(r"(?m)^running \d+ tests?$")
_BARE_COUNT = re.compile(r"[= ]*\d+ skipped")
_ALL_SKIPPED = re.compile(
    r"(?m)^[= ]*(?:Tests:? +)?[1-9]\d* skipped(?:, \d+ (?:deselected|warnings?|total))*"
    r"(?: in [\d.]+s| \(\d+\)|$)|^[#ℹ] pass 0\n(?:[#ℹ] .*\n)*[#ℹ] skipped [1-9]"
    r"|^Ran (\d+) tests? in .*\s+OK \(skipped=\1\)|^(\d+) examples?, 0 failures, \2 pending"
    r"|^running \d+ tests?\s+(?:test .* ignored.*\s+)+"
)
_SOME_TEST = re.compile(
    r"(?m)\b[1-9]\d* (?:pass|test|example)|^[#ℹ] pass [1-9]|^ok\s+(?!\s|\d+ |.*no tests to run)"
)
_IDLE_MAKE = re.compile(
    r"^g?make: (?=.*(?:is up to date|Nothing to be done)).*[`'‘]((?:test|check|lint|spec|e2e|verify)[\w-]*)['’]"
)
_NOT_OF_A_SCRIPT = re.compile(r"(?m)^npm (?:notice|warn|WARN).*|^Scope: .*")
_CRASH = re.compile(
    r"(?m)^(?:Error(?: \[\w+\])?: Cannot find (?:module|package)"
    r"|(?:ModuleNotFound|Import|Syntax|Indentation|Reference|Name|Type|Attribute)Error: (?!.*JSON)).*"
)
_STACK_TRACE = re.compile(
    r"(?m)^(\w*Error\b.*)\n +at .|^Traceback \(most recent call last\):\n(?: .*\n)+(\w.*)"
)
_ASKS_WHETHER_IT_LOADS = re.compile(r"(?:python[\d.]*|node) (?:-[cep] |--check|-m \w*compile)")


def doubts(text: str, outputs: Sequence[str], folder: Path) -> Iterator[Doubt]:
    """A script or a wrapper can lose a status where the text itself shows nothing of it.

    The outputs are the standard one and that of errors.
    """
    plain = [_COLOUR.sub("", output) for output in outputs]
    ends = _ends(outputs)
    yield from map(Doubt, _of_lost_failures(text, plain, ends))
    if idle := next(filter(None, map(_IDLE_MAKE.search, ends)), None):
        yield Doubt(
            f'printed "{idle.string}", so it ran nothing; give the target a recipe, and declare it .PHONY',
            _if_certain(_is_hidden(idle, text, folder), text),
        )
    yield from _of_no_test(text, plain, ends)


def may_mean_a_failure(text: str) -> bool:
    return bool(_MAY_MEAN_A_FAILURE.search(text))


def failed_tests(text: str, outputs: Sequence[str]) -> str:
    """The line in which a runner counts them, unless the text may be about just that."""
    if may_mean_a_failure(text):
        return ""
    return next(filter(_FAILED.search, _ends(outputs)), "")


def _ends(outputs: Sequence[str]) -> list[str]:
    lines = [_COLOUR.sub("", output).splitlines()[-_SUMMARY_LINES:] for output in outputs]
    return [line.strip(" =") for end in lines for line in end if len(line) <= _LONGEST_SUMMARY]


def _is_hidden(idle: re.Match[str], text: str, folder: Path) -> bool:
    """By a folder of the target's name. A file of that name, or a prerequisite, may be a stamp."""
    target = idle[1]
    if not (re.fullmatch(statuses.CHECKING_TARGET, target) and (folder / target).is_dir()):
        return False
    if "is up to date" in idle.string:
        return True
    with suppress(CanaryError):
        rules = files.read_text(folder / "Makefile", files.MIB)
        return "cd " not in text and not re.search(rf"(?m)^{target} *:.*\w", rules)
    return False


def _if_certain(is_certain: bool, text: str) -> Weight:
    return "error" if is_certain and not may_mean_a_failure(text) else "pass"


def _of_lost_failures(text: str, plain: Sequence[str], ends: Sequence[str]) -> Iterator[str]:
    if not _MAY_MEAN_A_FAILURE.search(text):
        signs = (_FAILED, _NOT_FOUND, _SAYS_IT_FAILED)
        for line in [one for sign in signs for one in filter(sign.search, ends)][:1]:
            yield f'printed "{line}" and succeeded; have its script pass that on, as with set -e'
        trace = _STACK_TRACE.search(plain[-1])
        if trace and not any(map(_SOME_TEST.search, plain)):  # a passing test may log one
            said = (trace[1] or trace[2])[:_LONGEST_SUMMARY]
            yield f'printed a stack trace of "{said}" and succeeded; have its program pass that on'
    if "||" not in text and (complaint := next(filter(_COULD_NOT_WORK.search, ends), None)):
        yield f'printed "{complaint}", so a part of it could not do its work'
    for word in _DENIED_IN_A_PIPE.findall(text):
        if word in plain[-1] and "set -" not in text:
            yield f'printed "{word}" as an error, which its pipe does not carry; put 2>&1 before that'
    if (
        "--if-present" in text
        and not _NOT_OF_A_SCRIPT.sub("", "\n".join(plain)).strip()
        and not _SILENCED.search(text)
    ):
        yield "printed nothing, so --if-present may have found no such script; leave that out"


def _of_no_test(text: str, plain: Sequence[str], ends: Sequence[str]) -> Iterator[Doubt]:
    if any(_SOME_TEST.search(_ALL_SKIPPED.sub("", output)) for output in plain):
        return
    if unset := next(filter(_WAS_NOT_SET.match, ends), None):
        yield Doubt(f'printed "{unset}", so it may have checked nothing; set what it needs')
    is_whole = all(len(output) < _SURELY_WHOLE for output in plain)
    wants_tests = is_whole and _speaks_for_all(text, "\n".join(plain))
    if empty := next(filter(_NO_TEST.search, ends), None):
        yield Doubt(
            f'printed "{empty}", so it tested nothing; check its folder and its filter',
            _if_certain(wants_tests and any(map(_BY_A_RUNNER.match, ends)), text),
        )
    elif skipped := next(filter(None, map(_ALL_SKIPPED.search, plain)), None):
        yield Doubt(
            "skipped every test; check its filter, and the variables that the tests need",
            _if_certain(wants_tests and not _BARE_COUNT.fullmatch(skipped[0]), text),
        )


def _speaks_for_all(text: str, printed: str) -> bool:
    """Whether a count of no test is all that was to run. A second runner or harness may print no count."""
    if _MAY_MEAN_NO_TEST.search(text) or _NEEDS_NO_TEST.search(f"{text}\n{printed}"):
        return False
    has_own_harness = len(_CARGO_STARTS.findall(printed)) > len(_CARGO_COUNTS.findall(printed))
    return len(_RUNS_TESTS.findall(text)) < 2 and not has_own_harness


def crash_in(outputs: Sequence[str]) -> str:
    """The line that says that a program is itself broken."""
    crash = _CRASH.search(_COLOUR.sub("", "\n".join(outputs)))
    return crash[0][:_LONGEST_SUMMARY] if crash else ""


def crashes(statements: Sequence[Statement], outputs: Sequence[str]) -> Iterator[str]:
    """A program that is meant to fail does so too if it is broken."""
    crash = crash_in(outputs)
    programs = [
        " ".join(one.words) for one in _meant_to_fail(statements) if not statuses.is_question(one)
    ]
    if crash and programs and not any(map(_ASKS_WHETHER_IT_LOADS.search, programs)):
        yield f'printed "{crash}", so what should fail may only have crashed; ask for its message'


def _meant_to_fail(statements: Sequence[Statement]) -> Iterator[Command]:
    for statement, following in demands.with_the_next(list(all_statements(statements))):
        yield from denials.what_must_not_succeed(statement)
        if following and "$?" in " ".join(following.first.words):
            yield statement.last
