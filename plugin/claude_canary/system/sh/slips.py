"""Slips in a shell text by which a statement holds whatever it finds."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from claude_canary.system.sh import dead_ends, demands, denials, one_liners, statuses
from claude_canary.system.sh.syntax import Command, Statement, all_commands

_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\$\([^)]*\)|\$\{[^}]*\}|`[^`]*`""")
_GREP_OF_ITS_INPUT = re.compile(r"""e?grep(?: -[EFHPhinoqswx]+)* (?:'[^']*'|"[^"]*"|\w[\w.-]*)""")
_NO_SUCH_PATH = {
    r"""["'][^$]*\*.*""": "a glob is plain text in quotes, so use files_absent",
    r"""["']~/.*""": 'write "$HOME", as ~ is plain text in quotes',
    r"[\w.]+(?:\\[\w.]+)+": 'write "/" between folders',
}
_SEARCHED_VARIABLE = re.compile(r'grep(?: -[a-zA-Z]+)* "\$\{?([A-Z][A-Z0-9_]*)\}?"')
_PRINTS_ITS_ANSWER = re.compile(r"""jq(?: -r)? ["']?\.\w[\w.]*["']? \S+$|wc -l$""")
_QUOTED_GLOB = re.compile(r"""\S+ .* != (["'])\*.*\*\1(?: \]\]?)?""")
_RUNS_CHECKS = re.compile(
    rf"(?:(?:npm|pnpm|yarn|bun|make|go|cargo)(?: run)? {statuses.CHECKING_TARGET}|pytest)(?: |$)"
)
_QUIET_SEARCH = re.compile(r"grep(?: -\w+)* -\w*q")
_DENIALS = ("! grep ", r"(?:! (?:test|\[)|(?:test|\[) !) -[efd] ")
_NO_GLOB = 'a * is plain text there, so use "! grep"'
_DENIED_GLOB = re.compile(r"""(?:test|\[\[?) .* ==? (["'])\*.*\*\1(?: \]\]?)?""")
# By the whole line of a command whose success is claimed.
_WEAK_CLAIMS = {
    r"grep(?: -\S+)* -[a-zA-Z]*L.*": (
        'lists the files that lack the text, and its status is not about them; write "! grep" without -L'
    ),
    r"(?:node|python[\d.]*|ruby|perl|(?:ba)?sh) [\w./-]*\*\S*|\./[\w./-]*\*\S*": (
        'runs only the first file of its glob; write "for f in ...; do ...; done"'
    ),
    r"curl(?!.* (?:-[a-zA-Z]*f|--fail|-o (?!/dev/null)|-O)) .*(?:http|localhost).*": (
        "succeeds for an answer such as 404 or 500 too; add -f"
    ),
    r"""(?:test|\[\[?) (?:-n )?(?:"?[\w./-]+"?|'[^']*')(?: != [\w"']+)?(?: \]\]?)?""": (
        'tests its own words; write "$name" for a variable, or -e for a file'
    ),
}
# By a part of any command's line.
_WEAK_COMMANDS = {
    r"""^find .* -i?name ["']?(?:\S*/|\S*\{\S*,|\.(?:[jt]sx?|py|log|tmp|bak|orig|md)["']?(?: |$))""": (
        "gives -name what no file is called; write one name, such as '*.js'"
    ),
    r"""^find \.(?: -.*)? -i?path ["']?\w""": 'gives -path what no path starts with; put "./" before it',
    r"""^(?:test|\[\[?) (?:-n )?"?\$\((?:[^()]*\| *)?"""
    r"""(?:wc|grep -\w*c\w*|jq(?![^|]*(?:empty|select| -\w*e))) [^|]*\)"?(?: \]\]?)?$""": (
        'holds for "0" and "null" too; compare it with a value'
    ),
    r"""^(?:test|\[\[?) .* (?:-o|\|\|) "?[\w.]+"?(?: \]\]?)?$""": (
        "ends in a bare word, which always holds; repeat the comparison"
    ),
    r"""^\[\[ ! .* =~ ["'].*(?:\.[*+]|[|^\\]).*["'] \]\]|^\[\[ ! -\w \S*\*|^(?:test|\[) .* != \*\S*\*""": (
        'takes its pattern as plain text there; use "! grep" or "! ls"'
    ),
    r"""^grep(?: -[^F\s]+)* ["'][^\\]*\[(?:OK|PASS(?:ED)?|DONE|SUCCESS|INFO)\]""": (
        "takes the word in [ ] for any one of its letters; add -F"
    ),
    r"^(?:ba)?sh -\w*c [\w./-]+ (?!_ )|^cd [\w./][\w./-]* \w": (
        'drops its further words; put a command in quotes, and "&&" between two'
    ),
    r"""^\[\[ .*(?:(?<=\s)[<>] "?\d+"? |(?:(?<=\s)"?\d+|\$\{#.*\}|\b(?:wc|grep -c) .*\))"? [<>] )""": (
        "compares texts, so 10 is less than 9; write -gt and -lt"
    ),
    r"^trap .*exit 0.* EXIT": 'always ends with 0; leave "exit 0" out of its trap',
}


def broken_test(statements: Sequence[Statement], source: str) -> str:
    """The cure for a `test` or a search that compares nothing. Empty if there is none."""
    if any(map(_denies_with_no_input, statements)):
        return 'give grep a file, or "-r" and a folder'
    for statement in statements:
        for command in denials.tests_of_absence(statement):
            for path, cure in _NO_SUCH_PATH.items():
                if any(re.fullmatch(path, word) for word in command.words):
                    return cure
        for command in denials.what_must_not_succeed(statement):
            if _DENIED_GLOB.fullmatch(" ".join(command.words)):
                return _NO_GLOB
    for command in all_commands(statements):
        if cure := one_liners.cure_for_a_dropped_answer(command, source):
            return cure
        if command.words[:1] not in (["["], ["[["], ["test"]):
            continue
        operands = [word for word in command.words[1:] if word not in ("]", "]]")]
        if _QUOTED_GLOB.fullmatch(" ".join(command.words)):
            return _NO_GLOB
        if len(operands) != 1:
            continue
        if "=" in _QUOTED.sub("", operands[0]):
            return "put a space on each side of the ="
        if any(
            one.startswith((">", "<")) and "/dev/null" not in one for one in command.redirections
        ):
            return "> and < redirect, so write -gt and -lt"
    return ""


def _denies_with_no_input(statement: Statement) -> bool:
    command = statement.first
    if not statement.pipelines[0].is_negated or any("<" in one for one in command.redirections):
        return False
    return bool(_GREP_OF_ITS_INPUT.fullmatch(" ".join(command.words)))


def doubts(statements: Sequence[Statement], source: str) -> Iterator[str]:
    """Each follows the text in a sentence, and ends in the cure."""
    commands = list(all_commands(statements))
    if not any(map(_can_fail, statements)) or _ends_in_a_remark_without_e(commands):
        yield 'succeeds whatever it finds; use "test" or "grep -q", and end a branch that reports with "exit 1"'
    if statements and statements[-1].joiners[-2:] == ["||", "&&"] and _ends_well(statements[-1]):
        yield 'succeeds after its "||" too; end that branch with "exit 1"'
    for command in commands:
        line = " ".join(command.words)
        yield from (doubt for slip, doubt in _WEAK_COMMANDS.items() if re.search(slip, line))
        if variable := _SEARCHED_VARIABLE.match(" ".join(command.words)):
            yield f'finds every line if ${variable[1]} is not set; write "${{{variable[1]}:?}}"'
    for statement, following in demands.with_the_next(statements):
        yield from _in_a_claim(statement, source)
        if _denies_only_one(statement):
            yield 'holds if only one of them is there; join the denials with "&&"'
        tests_the_status = following and "$?" in " ".join(following.first.words)
        if tests_the_status and statuses.is_shrugged_off(statement):
            yield 'reads the status of "true"; write "|| status=$?"'


def only_lists(statements: Sequence[Statement]) -> bool:
    """As `git status` does. With `|| true` it is not meant as a check."""
    if any(one.joiners or one.pipelines[0].is_negated for one in statements):
        return False
    commands = [one for one in all_commands(statements) if not statuses.is_remark(one)]
    return bool(commands) and all(map(statuses.only_lists, commands))


def excuses_all(statements: Sequence[Statement]) -> bool:
    """Whether each statement ends in `|| true` or `|| exit 0`, and nothing before that can end the text."""
    for statement in statements:
        if statement.joiners[-1:] != ["||"] or dead_ends.complaints(statement):
            return False
        if statement.last.opener or not statuses.cannot_fail(statement.last):
            return False
    return not any(map(statuses.ends_in_failure, all_commands(statements)))


def excuses_a_check(statement: Statement) -> bool:
    """As `npm test || true` does, and `docker compose down || true` does not."""
    excused = statement.pipelines[-2].commands[-1]
    if statuses.is_search(excused) or statuses.is_test(excused):
        return True
    return bool(_RUNS_CHECKS.match(" ".join(excused.words)))


def _can_fail(statement: Statement) -> bool:
    if dead_ends.complaints(statement):
        return True
    if statement.last.function:
        return False
    if statement.last.opener == "case" and statement.last is statement.first:
        return any(_can_fail(inner) for body in statement.last.bodies for inner in body)
    return statuses.can_fail(statement) and not _only_reports(statement)


def _only_reports(statement: Statement) -> bool:
    """Also after a `cd` or before a filter, as in `cd web && git status | head`."""
    sources = []
    for pipeline in statement.pipelines:
        commands = pipeline.commands
        if pipeline.is_negated or any(one.substitutions or one.redirections for one in commands):
            return False
        sources.append(commands[statuses.source_of(commands, through_readers=False)])
    working = [one for one in sources if statuses.program(one) != "cd"]
    return bool(working) and all(map(statuses.only_reports, working))


def _in_a_claim(statement: Statement, source: str) -> Iterator[str]:
    command = statement.last
    line = " ".join(command.words)
    if any(map(_prints_nothing, statement.pipelines[-1].commands[:-1])):
        yield "pipes the output of a command that prints none; leave out its -q or its >"
    if statement.pipelines[-1].is_negated or statement.joiners[-1:] == ["||"]:
        return
    if statuses.diverts_its_output(command):
        if not any("/dev/null" in one for one in command.redirections):
            return
    elif _PRINTS_ITS_ANSWER.match(line) or one_liners.only_asks(command, source):
        yield "prints its answer or drops it, and succeeds whatever that is; make it an assertion"
    yield from (doubt for claim, doubt in _WEAK_CLAIMS.items() if re.fullmatch(claim, line))
    is_alone = len(statement.pipelines[-1].commands) == 1
    if statuses.keeps_other_lines(command) and is_alone:
        yield 'holds if any one line lacks the text; write "! grep" without -v'


def _denies_only_one(statement: Statement) -> bool:
    """As `! grep a f || ! grep b f` does. In `! test -f f || ! grep a f` the first is a condition."""
    lines = [
        " ".join(["!"] * one.is_negated + one.commands[-1].words) for one in statement.pipelines
    ]
    are_alike = any(all(re.match(denial, line) for line in lines) for denial in _DENIALS)
    return set(statement.joiners) == {"||"} and are_alike


def _prints_nothing(command: Command) -> bool:
    if command.redirections[:1] == [">/dev/null"]:
        return True
    return bool(_QUIET_SEARCH.match(" ".join(command.words)))


def _ends_well(statement: Statement) -> bool:
    return all(statuses.cannot_fail(pipeline.commands[-1]) for pipeline in statement.pipelines[-2:])


def _ends_in_a_remark_without_e(commands: Sequence[Command]) -> bool:
    settings = [command.words for command in commands if command.words[:1] == ["set"]]
    if settings[-1:] != [["set", "+e"]] or any(map(statuses.ends_in_failure, commands)):
        return False
    return statuses.is_remark(commands[-1])
