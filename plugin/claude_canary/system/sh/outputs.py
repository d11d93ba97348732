"""What a command printed that its exit status of 0 does not bear out."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from claude_canary.system.sh import demands, denials, statuses
from claude_canary.system.sh.syntax import Command, Statement, all_statements

_SUMMARY_LINES = 15  # earlier ones may be those of a retry, or of a test of a failure
_LONGEST_SUMMARY = 200
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_MAY_MEAN_A_FAILURE = re.compile(r"(?:^|[\s(])! |\$\?|\|\||\b(?:if|until|for|grep|cat|tail|diff) ")
_DENIED_IN_A_PIPE = re.compile(
    r"""(?m)(?:^|[;&] )! [^|\n]+\| grep(?: -q)? ["']?(\w[\w :]*)["']?$"""
)
_FAILED = re.compile(
    r"^(?:|Tests?(?: Suites| Files)?:? +|\d+ \w+, )[1-9]\d* (?:fail(?:ed|ing|ures?))\b"
    r"|^[#ℹ] fail [1-9]|^FAILED \(|^--- FAIL: |^test result: FAILED"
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
    r"^g?make: (?=.*(?:is up to date|Nothing to be done)).*[`'‘](?:test|check|lint|spec|e2e|verify)[\w-]*['’]"
)
_NOT_OF_A_SCRIPT = re.compile(r"(?m)^npm (?:notice|warn|WARN).*|^Scope: .*")
_CRASH = re.compile(
    r"(?m)^(?:Error(?: \[\w+\])?: Cannot find (?:module|package)"
    r"|(?:ModuleNotFound|Import|Syntax|Indentation|Reference|Name|Type|Attribute)Error: (?!.*JSON)).*"
)
_ASKS_WHETHER_IT_LOADS = re.compile(r"(?:python[\d.]*|node) (?:-[cep] |--check|-m \w*compile)")


def doubts(text: str, outputs: Sequence[str]) -> Iterator[str]:
    """A script or a wrapper can lose a status where the text itself shows nothing of it.

    The outputs are the standard one and that of errors.
    """
    plain = [_COLOUR.sub("", output) for output in outputs]
    ends = [line for output in plain for line in output.splitlines()[-_SUMMARY_LINES:]]
    ends = [line.strip(" =") for line in ends if len(line) <= _LONGEST_SUMMARY]
    if not _MAY_MEAN_A_FAILURE.search(text):
        for line in [one for one in ends if _FAILED.search(one) or _NOT_FOUND.match(one)][:1]:
            yield f'printed "{line}" and succeeded; have its script pass that on, as with set -e'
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
    if idle := next(filter(_IDLE_MAKE.search, ends), None):
        yield f'printed "{idle}", so it ran nothing; give the target a recipe, and declare it .PHONY'
    if any(_SOME_TEST.search(_ALL_SKIPPED.sub("", output)) for output in plain):
        return
    if empty := next(filter(_NO_TEST.search, ends), None):
        yield f'printed "{empty}", so it tested nothing; check its folder and its filter'
    elif any(map(_ALL_SKIPPED.search, plain)):
        yield "skipped every test; check its filter, and the variables that the tests need"


def crashes(statements: Sequence[Statement], outputs: Sequence[str]) -> Iterator[str]:
    """A program that is meant to fail does so too if it is broken."""
    crash = _CRASH.search(_COLOUR.sub("", "\n".join(outputs)))
    programs = [
        " ".join(one.words) for one in _meant_to_fail(statements) if not statuses.is_question(one)
    ]
    if crash and programs and not any(map(_ASKS_WHETHER_IT_LOADS.search, programs)):
        said = crash[0][:_LONGEST_SUMMARY]
        yield f'printed "{said}", so what should fail may only have crashed; ask for its message'


def _meant_to_fail(statements: Sequence[Statement]) -> Iterator[Command]:
    for statement, following in demands.with_the_next(list(all_statements(statements))):
        yield from denials.what_must_not_succeed(statement)
        if following and "$?" in " ".join(following.first.words):
            yield statement.last
