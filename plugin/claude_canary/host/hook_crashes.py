"""Telling a hook that crashed from one that refuses on purpose.

Exit status 2 is how a hook blocks, and also how shells and many programs give up. They do that in
forms of their own, which name the file at fault: the hook's script, or one that it was to check.
"""

from __future__ import annotations

from collections.abc import Callable

from claude_canary.system import lazy

IsOwn = Callable[[str], bool]  # whether a path is that of a script that makes up the hook

_END_READ = 8000
_LINE_READ = 500
_SCRIPT = lazy.pattern(r"(?:\.(?:sh|bash|py|[cm]?[jt]s)|/[\w-]+)$")
_SHELL = lazy.pattern(r"(?:\S*/)?(?:ba|da|z|k)?sh")
# As in `guard.sh: line 2: ...`, `/bin/sh: 1: ...` and `bash: -c: line 1: ...`.
_BY_A_SHELL = lazy.pattern(r"([^:]+): (?:(?:-c|eval|command substitution): )?(?:line )?\d+: ")
_OF_ITS_INPUT = lazy.pattern(r"bash: line \d+: (?:syntax error|unexpected EOF|`)")
# A program that lacks a file or cannot use its arguments, in a line that begins with its name.
_GAVE_UP = lazy.pattern(
    r"[a-z/][\w./-]*: .*(?:No such file or directory|Is a directory|command not found)\)?$"
    r"|(?:\S*/)?(?:ba|da|z)?sh: .*(?:: Permission denied$|[Cc]an(?:not|'t) (?:open|execute))"
    # Not just any words of these, as a guard may say "grep: use rg".
    r"|(?:[ef]?grep|sed|[gm]?awk): .*(?i:unmatched|invalid|balanced|unterminated|missing|error"
    r"|-e expression|trailing backslash|no such file)"
    r"|jq: (?:\d+ compile error|error \(at <stdin>|error: Could not open)"
    r"|\S*[Pp]ython[\d.]*: (?:can't |No module named|Error while)|Can't open perl script"
    r"|g?make\S*: \*\*\* (?:No rule to make|No targets|.* Error 12[67]$)|\S+:\d+: \*\*\* .*Stop\.$"
)
# In the words of argparse, click, getopt, clap, Go, uv and npm, which go on to give advice.
_WRONG_USE = lazy.pattern(
    r"[\w. -]+: error: (?:unrecognized arguments|the following arguments are|argument \S+: )"
    r"|(?i:error: (?:no such (?:option|command)|unexpected argument|failed to spawn))"
    # A guard's own words on a flag go on to give a reason.
    r"|(?:[a-z./][\w./-]*: |Error: )*(?i:(?:invalid|unrecognized|unknown|illegal(?! flag))"
    r" (?:option|flag):? ['`\"]?-(?:- )?\S*$)"
    r"|flag provided but not defined|npm \S+ Missing script"
    r"|Try ['`].* (?:--help|-h)' for (?:help|more information)"
)
# What make adds to the last words of a recipe.
_PASSED_ON = lazy.pattern(r"g?make\S*: (?:\*\*\* .* Error (?!12[67]$)\d+$|Leaving directory)")
_PYTHON_FRAME = lazy.pattern(r'(?m)^ +File "(.+)", line \d+')
_NODE_FRAME = lazy.pattern(r"(?m)(?:^|^ +at (?:.* \()?)(?:file://)?(/[^:\n]+):\d+")
# Those that nobody raises in order to refuse.
_SLIP = lazy.pattern(
    r"(?m)^(?:(?:ModuleNotFound|Import|Name|UnboundLocal|Reference|Syntax|Indentation|Tab|Key"
    r"|Index|Type|Attribute|FileNotFound)Error\b|Error.*: (?:Cannot find|ENOENT))"
)
_NO_MODULE = ("ModuleNotFoundError: ", "ImportError: ")
_NOT_FOUND = lazy.pattern(r": command not found$|: \d+: \S+: not found$")
_MISSING_PROGRAM = lazy.pattern(r": ([^\s:]+): (?:command )?not found$")
_LOOKS_AT_A_STATUS = lazy.pattern(r"\|\||\b(?:if|elif|while|until)\b")


def is_any_script(path: str) -> bool:
    """For where the hook's command is not known."""
    return bool(_SCRIPT.search(path))


def crashed(stderr: str, is_own: IsOwn = is_any_script) -> bool:
    """Of a hook that exited with 2: whether it ended in an error of its own."""
    lines = _lines(stderr)
    if not lines:
        return False
    if any(map(_WRONG_USE.match, [lines[0], *lines[-3:]])):
        return True
    return _is_an_error(lines[-1], is_own) or _ends_in_a_slip(lines, is_own)


def complaint(stderr: str, is_own: IsOwn = is_any_script) -> str:
    """An error after which the hook went on, so that its refusal may or may not come of it."""
    lines = _lines(stderr)
    for number, line in enumerate(lines, 1):
        is_last_of_a_report = _SLIP.match(line) or line.startswith("Node.js v")
        if _is_an_error(line, is_own) or _NOT_FOUND.search(line):
            return line
        if is_last_of_a_report and _ends_in_a_slip(lines[:number], is_own):
            return next(filter(_SLIP.match, lines))
    return ""


def missing_program(stdout: str) -> str:
    """A shell's line on that, which `2>&1` has sent to the output."""
    return next(filter(_MISSING_PROGRAM.search, _lines(stdout)), "")


def is_unforeseen(said: str, source: str) -> bool:
    """Of a complaint: whether the hook's source shows that it has no other way to do its work."""
    missing = _MISSING_PROGRAM.search(said)
    if not missing:
        return bool(_SLIP.match(said))
    uses = [line for line in source.replace("\\\n", " ").split("\n") if missing[1] in line]
    return bool(uses) and "$?" not in source and not any(map(_LOOKS_AT_A_STATUS.search, uses))


def _lines(stderr: str) -> list[str]:
    lines = (line[:_LINE_READ].rstrip() for line in stderr[-_END_READ:].split("\n"))
    return [line for line in lines if line and not _PASSED_ON.match(line)]


def _is_an_error(line: str, is_own: IsOwn) -> bool:
    if place := _BY_A_SHELL.match(line):
        if _SHELL.fullmatch(place[1]):
            return not _OF_ITS_INPUT.match(line)
        if is_own(place[1]):
            return True
    return bool(_GAVE_UP.match(line))


def _ends_in_a_slip(lines: list[str], is_own: IsOwn) -> bool:
    """An exception that Python or Node reports, and that arose in the hook's own code."""
    text = "\n".join(lines)
    if lines[-1].startswith("Node.js v"):
        places = _NODE_FRAME.findall(text)
        if not places:  # the script itself is missing, or a package that a module imports
            return "Cannot find " in text
        return bool(_SLIP.search(text)) and is_own(places[0])
    if not _SLIP.match(lines[-1]):
        return False
    places = _PYTHON_FRAME.findall(text)
    if places[-1:] == ["<string>"]:  # of `python -c`, or of a text that the hook parses
        return lines[-1].startswith(_NO_MODULE)
    return bool(places) and is_own(places[-1])
