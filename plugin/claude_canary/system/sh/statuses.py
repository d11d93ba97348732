"""What common programs are for, and so what their exit status means."""

from __future__ import annotations

import re
from collections.abc import Sequence

from claude_canary.system.sh.syntax import Command, Statement, parts

COULD_NOT_RUN = "126 127"
CHECKING_TARGET = r"(?:test|check|lint|spec|e2e|verify)s?"  # of make

_SETTING = re.compile(r"[A-Za-z_]\w*\+?=")
_USUAL_FOLDER = re.compile(r"^(?:/usr)?/bin/")
_SEARCH = re.compile(r"(?:[ef]?grep|rg|git grep|diff|cmp) ")
_INVERTED_SEARCH = re.compile(r"[ef]?grep (?:.* )?(?:-[a-zA-Z]*v[a-zA-Z]*|--invert-match) ")
_LOOKUP = re.compile(r"(?:command -v|type|hash|which) ")
_QUESTION = re.compile(
    r"(?:\[\[?|\(\(.*\)\)|test|ls|pgrep|pidof|lsof|printenv|expr|git (?:config|check-ignore)|\S+ .*--quiet) "
)
_BASH_ONLY = re.compile(r"\[\[ |(?:\[|test) .* == ")
_READER = re.compile(r"(?:cat|head|tail|find|sort|sed|cut|wc|jq(?!.* -\w*e)) ")
_FILTER = re.compile(
    r"(?:tee|tail|head|cat|less|more|sort|uniq|sed|cut|tr|wc|column|jq|awk(?!.*exit)|grep -v) ",
    re.DOTALL,
)
_JUDGE = re.compile(r"(?:jq|awk) ")  # where it is no filter
_TEST = re.compile(r"(?:\[|test) ")
_ENDLESS = re.compile(r"(?:tail|logs) .*-[fF] |--follow ")
_SILENT_SEARCH = re.compile(r"[ef]?grep.* (?:-[a-zA-Z]*s|--no-messages)")
_JUMP = re.compile(r"(?:exit|return|continue|break|false) ")
_FAILING_END = re.compile(r"(?:exit|return) (?!0 )|false ")
_ECHO = re.compile(r"(?:echo|printf) ")
_EXPORT = re.compile(r"(?:export|local|readonly|declare) ")
_NO_FAILURE = re.compile(r"(?:true|:|echo|printf|exit 0) ")
_PRINT = re.compile(
    r"(?:echo|printf|wc|find \S+ -(?!.*-(?:exec|delete)).*|"
    r"git (?:status|diff(?!.* --(?:exit-code|quiet|check)))) "
)
_REPORT = re.compile(
    r"(?:git (?:log|ls-files(?!.*--error-unmatch)|stash list|(?:branch|tag) (?:-l|--list|--contains))"
    r"|gofmt -l|awk(?!.*(?:exit|-f ))|sed -n(?!.*[qQ] ?\d)"
    r"|(?:npx )?(?:prettier|black|isort|ruff format|(?:cargo|go|terraform) fmt)"
    r"(?!.* (?:--?check|-[cl] |--list-d|--diff))) ",
    re.DOTALL,
)
# Not with an operand whose absence is an error, as in `git diff v1` or `find dist`.
_ONLY_LISTS = re.compile(
    r"(?:git (?:status|ls-files(?!.*--error-unmatch)|stash list|(?:branch|tag) (?:-l|--list))(?: .*)?"
    r"|git diff(?: --(?:stat|name-only|name-status|cached|staged)| HEAD)*(?: -- .*)?"
    r"|find \. -(?!.*-(?:exec|ok|delete|fp|fls)).*|gofmt -l \.) "
)
_SHOWS_A_FILE = re.compile(r"(?:cat|head|tail) ")
_SHRUG = re.compile(r"(?:true|:) ")
_DECLARATION = re.compile(r"(?:export|unset|set|source|\.) ")
_CHORE = re.compile(r"(?:p?kill|killall|rm|rmdir|mkdir|touch|chmod|sleep) ")


def trouble(command: Command) -> str:
    """The statuses that say that it could not do its work, whatever the answer would have been."""
    line = _line(command)
    if not line or _LOOKUP.match(line):
        return ""
    if is_silenced(command):
        return COULD_NOT_RUN
    if is_search(command):
        return f"2 128 129 {COULD_NOT_RUN}"
    if is_test(command):
        return f"2 {COULD_NOT_RUN}"
    if line.startswith("git "):
        return f"128 129 {COULD_NOT_RUN}"
    if _READER.match(line):
        return f"1 2 3 5 {COULD_NOT_RUN}"
    return COULD_NOT_RUN


def is_search(command: Command) -> bool:
    return bool(_SEARCH.match(_line(command)))


def keeps_other_lines(command: Command) -> bool:
    return bool(_INVERTED_SEARCH.match(_line(command)))


def needs_bash(command: Command) -> bool:
    """Where sh is dash, such a test never holds."""
    return bool(_BASH_ONLY.match(_line(command)))


def is_question(command: Command) -> bool:
    """Whether its failure is an answer."""
    line = _line(command)
    return any(kind.match(line) for kind in (_SEARCH, _LOOKUP, _QUESTION))


def is_silenced(command: Command) -> bool:
    """Who hides a command's complaints expects some."""
    hiding = [one for one in command.redirections if one.startswith(("2>", "&>"))]
    if hiding == ["2>&1"] and not diverts_its_output(command):
        hiding = []
    return bool(hiding or _SILENT_SEARCH.match(_line(command)))


def may_fail(command: Command) -> bool:
    return is_question(command) or is_silenced(command)


def is_test(command: Command) -> bool:
    return bool(_TEST.match(_line(command)))


def diverts_its_output(command: Command) -> bool:
    return any(
        one.startswith((">", "1>", "&>")) and not one.endswith(("&2", "/dev/stderr"))
        for one in command.redirections
    )


def is_remark(command: Command) -> bool:
    """Whether it prints a text for people."""
    return bool(_ECHO.match(_line(command))) and not diverts_its_output(command)


def drops_a_substitutions_status(command: Command) -> bool:
    """Whether it succeeds whatever its `$(...)` gives."""
    line = _line(command)
    return bool(_ECHO.match(line) or _EXPORT.match(line))


def source_of(commands: Sequence[Command], through_readers: bool) -> int:
    """The first of a pipe's commands whose status counts. In `a | grep -q x`, it is grep that judges.

    A reader, such as `xargs` or `while read`, works on what it is given, and that may be an empty list.
    """
    source = len(commands) - 1
    while source and is_filter(commands[source]):
        source -= 1
    if not (source and through_readers) or _judges(commands[source]):
        return source
    earlier = source_of(commands[:source], through_readers)
    if any(map(may_fail, commands[earlier:source])):
        return source
    return earlier


def _judges(command: Command) -> bool:
    return is_question(command) or bool(_JUDGE.match(_line(command)))


def is_filter(command: Command) -> bool:
    """Whether it passes on what it is given, and does not judge it."""
    return bool(_FILTER.match(_line(command)))


def stops_reading(command: Command) -> bool:
    return _line(command).startswith("head ")


def may_never_end(command: Command) -> bool:
    return bool(command.conditions or _ENDLESS.search(_line(command)))


def only_assigns(command: Command) -> bool:
    return bool(command.words) and not _line(command)


def declares(command: Command) -> bool:
    return only_assigns(command) or bool(_DECLARATION.match(_line(command)))


def is_chore(command: Command) -> bool:
    """Whether it hardly ever fails, or its failure hardly ever matters."""
    return declares(command) or cannot_fail(command) or is_silenced(command) or tidies(command)


def tidies(command: Command) -> bool:
    return bool(_CHORE.match(_line(command)))


def only_reports(command: Command) -> bool:
    """Whether it lists or mends what it finds, and succeeds either way."""
    line = _line(command)
    return bool(_PRINT.match(line) or _REPORT.match(line))


def only_lists(command: Command) -> bool:
    """Whether it changes nothing, and succeeds whatever it lists."""
    does_more = command.substitutions or command.redirections
    return bool(_ONLY_LISTS.fullmatch(_line(command))) and not does_more


def jumps(command: Command) -> bool:
    """Whether it ends in leaving the text, the function or the loop."""
    return bool(_JUMP.match(_line(_innermost_last(command))))


def ends_in_failure(command: Command) -> bool:
    return bool(_FAILING_END.match(_line(_innermost_last(command))))


def cannot_fail(command: Command) -> bool:
    return bool(_NO_FAILURE.match(_line(_innermost_last(command))))


def is_shrugged_off(statement: Statement) -> bool:
    """Whether it ends in `|| true`."""
    return statement.joiners[-1:] == ["||"] and bool(_SHRUG.match(_line(statement.last)))


def can_fail(statement: Statement) -> bool:
    if statement.in_background:
        return False
    command = statement.last
    if statement.joiners[-1:] == ["||"]:
        if any(ends_in_failure(one) and program(one) != "false" for one in parts(statement)):
            return True
        return not (cannot_fail(command) or _SHOWS_A_FILE.match(_line(command)))
    is_alone = command is statement.first and not statement.pipelines[0].is_negated
    if is_alone and command.conditions:
        return any(can_fail(inner) for body in command.bodies for inner in body)
    does_more = command.substitutions or command.redirections
    return not (is_alone and _PRINT.match(_line(command)) and not does_more)


def hides_all_but_the_last(statements: Sequence[Statement]) -> bool:
    """Without -e. A text that ends in `|| true` says that it may fail."""
    if not statements or is_shrugged_off(statements[-1]):
        return False
    earlier = [statement for statement in statements[:-1] if can_fail(statement)]
    return not all(is_chore(command) for statement in earlier for command in parts(statement))


def _innermost_last(command: Command) -> Command:
    if len(command.bodies) == 1 and command.bodies[0] and not command.conditions:
        last = command.bodies[0][-1]
        if not last.joiners:
            return _innermost_last(last.last)
    return command


def program(command: Command) -> str:
    return _line(command).partition(" ")[0]


def _line(command: Command) -> str:
    """From its program on, with a space after each word."""
    words = command.words
    while words and _SETTING.match(words[0]):
        words = words[1:]
    return _USUAL_FOLDER.sub("", "".join(f"{word} " for word in words))
