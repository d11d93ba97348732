"""Running a user's shell text, the same way for setup, verify, lanes and rules."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from claude_canary.system import lazy
from claude_canary.system.sh.findings import Doubt

if TYPE_CHECKING:
    from claude_canary.system.sh.demands import Role
    from claude_canary.system.sh.folding import Folded

_QUOTED_FOR_CMD = re.compile(r'"[^"]*"|\^.|\d?>&\d|&&|\|\|')
_PLAIN = r"(?:[^;&|`#(\n]|\(pwd\))"
# Nothing that would do harm if it ran again for each later command.
_ONLY_SETS_UP_ITS_SHELL = lazy.pattern(
    rf"(?:cd|export|unset) {_PLAIN}+|\w+=(?:(?! ){_PLAIN})*|(?:source|\.) \S*(?:/activate|\.env)"
)
_MAY_TEST = lazy.pattern(r"\[ |test |grep |python|node ")
_LISTS_FOR_PEOPLE = lazy.pattern(r"(?s)(?!.*--(?:porcelain|name-))git (?:status|diff)\b.*")
_LOSES_A_STATUS_IN_CMD = re.compile(r"&|\|(?! *(?:findstr|find|grep|rg)\b)")
_ONLY_LISTS = Doubt(
    'succeeds whatever it lists; write test -z "$(...)", or pipe it to grep', "error"
)
_EXCUSED = Doubt('cannot fail, and nothing else is checked; leave out its last "||"', "error")


def command(text: str, role: Role | None = None, trace: Path | None = None) -> Sequence[str] | str:
    """What to start. The text stops at its first failure, so that it cannot pass on its last line alone.

    With a role it also fails where a `!`, an `&&`, a pipe or a substitution would hide that something went wrong.
    Where it `asserts`, each statement is a claim. Where it `decides` a verdict or `prepares` a run,
    `test -f a && rm a` is a condition. One line that `prepares`, as `pkill old; start new`, goes on after a failure.
    It notes in the file `trace` what `doubts` needs to know.
    """
    if sys.platform == "win32":
        return for_cmd(text)
    from claude_canary.system.sh import bash, claims, demands, syntax, traces

    text = text.replace("\r\n", "\n")
    goes_on = role == "prepares" and _is_one_line(text)
    statements = syntax.parse(text)
    is_for_bash = role and (statements is None or bash.is_meant(statements, text))
    if role and statements:
        whole = demands.Text(text, role)
        marks = list(traces.wraps(traces.probes(statements, whole), trace)) if trace else []
        text = claims.without_hidden_failures(statements, whole, marks)
    elif "$?" in text:
        goes_on = True
    options = "-c" if goes_on else "-ec"
    if is_for_bash and (program := shutil.which("bash")):
        if statements is None and role != "prepares":
            text = f"set -o pipefail; {text}"
        return [program, options, bash.OPTIONS + text]
    return ["/bin/sh", options, text]


def doubts(
    text: str, role: Role, trace: Path, outputs: Sequence[str], folder: Path, earlier: str = ""
) -> list[Doubt]:
    """Why the success of its `command` proves nothing, or may not. Jobs of `earlier` still run."""
    from claude_canary.system.sh import demands, scripts, slips, syntax, traces
    from claude_canary.system.sh import outputs as printed

    text = text.replace("\r\n", "\n")
    found = list(printed.doubts(text, outputs, folder))
    if sys.platform != "win32" and (statements := syntax.parse(text)):
        marks = trace.read_text(errors="replace").split() if trace.exists() else []
        probes = traces.probes(statements, demands.Text(text, role), earlier)
        found += traces.doubts(probes, marks, printed.crash_in(outputs[-1:]))
        found += scripts.doubts(statements, folder, printed.failed_tests(text, outputs))
        found += map(Doubt, printed.crashes(statements, outputs))
        is_a_log = role != "asserts" or _LISTS_FOR_PEOPLE.fullmatch(text.strip())
        if slips.only_lists(statements) and not is_a_log:
            found.append(_ONLY_LISTS)
    return list(dict.fromkeys(found))


def of_sole_checks(texts: Sequence[str]) -> list[Doubt]:
    """For texts beside which nothing is checked."""
    from claude_canary.system.sh import slips, syntax

    parsed = [syntax.parse(text.replace("\r\n", "\n")) or () for text in texts]
    if all(map(slips.only_lists, parsed)):
        return [_ONLY_LISTS] if parsed else []
    if not all(one and slips.excuses_all(one) for one in parsed):
        return []
    return [_EXCUSED] if any(slips.excuses_a_check(one) for each in parsed for one in each) else []


def folded(text: str, spelling: str) -> Folded | None:
    """A command that YAML has made the arguments of the one before it."""
    if "\n" not in spelling.strip():
        return None
    from claude_canary.system.sh import folding

    return folding.swallowed(text, spelling)


def after(earlier: Sequence[str], text: str) -> str:
    """Each text of a list has a shell of its own, so a lone `cd` or `export` would be lost."""
    separator = "\n" if sys.platform == "win32" else "; "
    return separator.join([*(one.strip() for one in earlier if only_sets_up_its_shell(one)), text])


def only_sets_up_its_shell(text: str) -> bool:
    return bool(_ONLY_SETS_UP_ITS_SHELL.fullmatch(text.strip()))


def weakness(text: str, role: Role, spelling: str = "") -> str:
    """Why the text would succeed although something in it failed, and the cure. Empty if it would not."""
    if lost := folded(text, spelling):
        return f"{lost.problem}; {lost.cure}"
    if sys.platform == "win32":
        return weakness_in_cmd(text)
    from claude_canary.system.sh import slips, statuses, syntax

    text = text.replace("\r\n", "\n")
    statements = syntax.parse(text)
    if statements is None:
        return "has syntax that Canary cannot read, so a failure after ! or before && can go unseen; split it up"
    if role == "prepares":
        if _is_one_line(text) and statuses.hides_all_but_the_last(statements):
            return 'goes on after a failure; join its commands with "&&", or give each a line'
        return ""
    return next(slips.doubts(statements, text), "")


def broken_test(text: str) -> str:
    """The cure for a `test` in the text that compares nothing, and so always holds. Empty if there is none."""
    if sys.platform == "win32" or not _MAY_TEST.search(text):
        return ""
    from claude_canary.system.sh import slips, syntax

    text = text.replace("\r\n", "\n")
    return slips.broken_test(syntax.parse(text) or (), text)


def _is_one_line(text: str) -> bool:
    return "\n" not in text.strip()


def weakness_in_cmd(text: str) -> str:
    if _LOSES_A_STATUS_IN_CMD.search(_QUOTED_FOR_CMD.sub("", text)):
        return 'goes on in cmd.exe after a failure before "|" or "&"; use "&&", and ">" to keep the output'
    return ""


def for_cmd(text: str) -> str:
    """One command line: from a list, Python would put in backslashes that cmd.exe does not know.

    cmd.exe also reads only the first line that it is given, so the lines are chained.
    """
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if len(lines) > 1:
        lines = [f"({line})" for line in lines]  # or an || in one of them would take in the next
    return f'"{os.environ.get("COMSPEC", "cmd.exe")}" /d /s /c "{" && ".join(lines)}"'
