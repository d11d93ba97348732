"""What a permission hook's code shows, of branches that no call may have reached."""

from __future__ import annotations

import re
from collections.abc import Iterator

from claude_canary.formats.tree import Mistake
from claude_canary.host.hook_sources import OTHER_PATH_FIELD, without_comments
from claude_canary.host.setup.components import Hook

_BLOCKS_WITH_ONE = re.compile(
    r"""(?i)["']\W*(?:blocked|denied)\b(?:(?!exit|return).)*"""
    r"(?:\n(?:(?!exit|return|\b(?:fi|else|elif|except|catch)\b).)*){0,2}?\bexit[ (]1\b"
)
_CAMEL_CASE = re.compile(r"""(?:\.|\[["']|get\(["'])(toolName|toolInput)\b""")
_REAL_FIELD = re.compile(r"""file_path|[."'](?:content|new_string)\b""")
_AT_THE_TOP = re.compile(r"""\bjq(?: -\w+)* ["']?\.(command|file_path)\b""")
_OTHER_CODE = re.compile(r"(?m)tool_input|^\s*(?:source|\.) ")
# Not indented, so in no branch, and with no input but the hook's own.
_TAKES_THE_INPUT = re.compile(
    r"""(?m)^(\w+)="?\$\((?:cat|(?:cat \| )?jq(?: -[rce]+)* ('[^'\n]*'|"[^"\n]*"|\.[\w.]+))"""
    r"""(?: 2>/dev/null)?\)"?$"""
)
_PARTS_THE_READS = re.compile(r"(?m)^#!|\b(?:else|elif|fi|exec|done)\b|;;|^\}|\(\) *\{")
_INTO_A_LOG = re.compile(r"[^|;&\n]+(?:2>&1 *)?\| *tee [^|;&\n]+")
_BY_STATUS = re.compile(r"\bexit[ (]2\b")
_BY_ANSWER = re.compile(r"(?i)decision|behavior|\bcontinue\W+false")


def doubts(hook: Hook, source: str) -> Iterator[Mistake]:
    code = without_comments(source)
    has_another_way = "onFailure" in hook.handler or _BY_ANSWER.search(code)
    if _BLOCKS_WITH_ONE.search(code) and not has_another_way:
        problem = "its code says that it blocked a call and then exits with 1, which stops none"
        yield Mistake(problem, "exit with 2")
    field = _CAMEL_CASE.search(code)
    if field and not re.search("tool_(?:name|input)", code):
        problem = f"its code reads {field[1]}, which its input does not have"
        yield Mistake(problem, "write tool_name and tool_input")


def wrong_path_field(source: str) -> str | None:
    """What it reads in place of `file_path`. One that judges the text may only quote the path."""
    field = OTHER_PATH_FIELD.search(without_comments(source))
    return field[1] if field and not _REAL_FIELD.search(source) else None


def field_at_the_top(source: str) -> Mistake | None:
    """A field of `tool_input` that it looks for beside it."""
    code = without_comments(source)
    field = _AT_THE_TOP.search(code)
    if field is None or _OTHER_CODE.search(code):
        return None
    problem = f"it decides by .{field[1]}, which its input does not have"
    return Mistake(problem, f"write .tool_input.{field[1]}")


def second_read(source: str) -> Mistake | None:
    """A variable that it tests, and fills from an input that an earlier line has used up."""
    reads = list(_TAKES_THE_INPUT.finditer(source))
    for first, second in zip(reads, reads[1:]):
        name = second[1]
        rest = without_comments(source[second.end() :])
        is_tested = re.search(rf"(?:\[|\bcase|\bif) .*\$\{{?{name}\b|\${name}\b.*\| *grep", rest)
        is_lost = ".tool_" in (second[2] or "") and not re.search(rf"\b{name}=", rest)
        if (
            is_tested
            and is_lost
            and not _PARTS_THE_READS.search(source, first.end(), second.start())
        ):
            problem = f"it decides by ${name}, which is empty, as ${first[1]} has used up the input"
            return Mistake(problem, 'read it once with input=$(cat), and give jq <<<"$input"')
    return None


def reads_a_path(source: str) -> bool:
    return bool(re.search(r"""[."']file_path\b""", without_comments(source)))


def loses_its_status(command: str, source: str) -> bool:
    """A pipe ends as its last program does."""
    has_no_other_way = _BY_STATUS.search(source) and not _BY_ANSWER.search(source)
    return bool(_INTO_A_LOG.fullmatch(command) and "pipefail" not in command and has_no_other_way)
