"""The description that the author of a skill, command or agent meant, whatever Claude Code makes of it."""

from __future__ import annotations

import re
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.formats import documents
from claude_canary.host.setup.components import Document
from claude_canary.system import files

_COMPARED = 200  # characters; some releases cut a description at 250
_HEAD_LINES = 200
_FENCE = re.compile(r"\s*[-–—]{2,}\s*")
_KEY = re.compile(r"""(?i)(\s*)["']?(description)["']?\s*:(.*)""")
_ANY_KEY = re.compile(r"\s*[\w-]+:(?:\s|$)")
_IGNORED = re.compile(r"\\+[nrt]|[\W_]")
_LITERAL_HASH = re.compile(r"\s#\S")


class Description(NamedTuple):
    text: str
    mistake: str = ""  # one that loses it on every release
    fix: str = "make the front matter valid YAML, with the description in double quotes"

    def is_in(self, condensed_text: str) -> bool:
        return condensed(self.text[:_COMPARED]) in condensed_text


def condensed(text: str) -> str:
    """Only its letters and digits, as releases differ in quotes, escapes and line breaks."""
    return _IGNORED.sub("", text)


def meant(document: Document) -> Description | None:
    """None if its file evidently has none."""
    if document.path.suffix != ".md":  # it is written in a manifest
        return None
    try:
        lines = files.read_text(document.path).splitlines()[:_HEAD_LINES]
    except CanaryError:
        return None
    fences = [number for number, line in enumerate(lines) if _FENCE.fullmatch(line)]
    start, end = _block(lines, fences)
    keyed = [number for number in range(start, end) if _KEY.fullmatch(lines[number])]
    if not keyed:
        return None
    at = min(keyed, key=lambda number: _indent(lines[number]))
    if any(_indent(line) < _indent(lines[at]) for line in lines[start:at] if _ANY_KEY.match(line)):
        return None  # it belongs to something else, such as an argument
    written = _written_value(lines[at:end])
    text = _value(written)
    if not condensed(text):
        return None

    if lines[0].rstrip() != "---":
        fix = "make --- the very first line of the file, and close the front matter with another"
        return Description(text, "the file does not start with ---", fix)
    if not document.front and len(fences) < 2:
        return Description(text, "its front matter is never closed", "end it with a line of ---")
    if not re.match(r"""\s*["']?description["']?\s*:(?:\s|$)""", lines[at]):
        return Description(
            text, "its key is misspelt", 'write "description: ", in lower case and with the space'
        )
    return Description(text)


def _block(lines: list[str], fences: list[int]) -> tuple[int, int]:
    """The lines that are meant as front matter."""
    filled = [number for number, line in enumerate(lines) if line.strip()]
    if fences and fences[0] in filled[:3] and "```" not in "".join(lines[: fences[0]]):
        following = "".join(lines[fences[0] + 1 : fences[0] + 2])
        if fences[0] == filled[0] or _ANY_KEY.match(following):
            return fences[0] + 1, [*fences, len(lines)][1]
    if filled and re.match("(?:name|description):", lines[filled[0]]):
        return filled[0], [*fences, len(lines)][0]
    return 0, 0


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _written_value(lines: list[str]) -> str:
    """Of the key in the first line, with the indented lines that continue it."""
    value = [lines[0].partition(":")[2].strip()]
    for line in lines[1:]:
        if line.strip() and _indent(line) <= _indent(lines[0]):
            break
        value.append(line)
    return "\n".join(value).strip()


def _value(written: str) -> str:
    if written.startswith(("'", '"', "|", ">")):
        try:
            return str(
                documents.parse(f"value: {written}\n", "front matter", "yaml").plain()["value"]
            )
        except CanaryError:
            return written
    if _LITERAL_HASH.search(written):  # as in "issue #12", which YAML takes for a comment
        return written
    return re.sub(r"(?:^|\s)#(?:\s.*|$)", "", written)
