"""One difference between two snapshots, and how much it matters."""

from __future__ import annotations

from typing import Literal, NamedTuple

from claude_canary.mcp.lint.problems import RULES
from claude_canary.mcp.lint.text import escaped
from claude_canary.mcp.lists import KINDS
from claude_canary.mcp.wire import Json

Class = Literal["breaking", "undecided", "wording", "compatible"]
CLASSES: tuple[Class, ...] = ("breaking", "undecided", "wording", "compatible")

# --fail-on LEVEL -> the classes that fail.
FAILING: dict[str, tuple[Class, ...]] = {
    "breaking": ("breaking", "undecided"),
    "compatible": ("breaking", "undecided", "compatible"),
    "wording": ("breaking", "undecided", "wording"),
    "any": CLASSES,
}

_WORDED_FIELDS = ("description", "title", "name", "instructions", "default")
_ASPECTS = ("type", "values", "constraint")
_FATES = ("added", "removed", "now_required", "now_optional")
CODES = (
    *(f"{kind.code}_added" for kind in KINDS),
    *(f"{kind.code}_removed" for kind in KINDS),
    *(f"{kind.code}_duplicated" for kind in KINDS),
    *("capability_added", "capability_removed", "capability_changed"),
    *(f"argument_{fate}" for fate in _FATES),
    *(f"argument_{aspect}_changed" for aspect in _ASPECTS),
    *("output_schema_added", "output_schema_removed"),
    *(f"output_field_{fate}" for fate in _FATES),
    *(f"output_{aspect}_changed" for aspect in _ASPECTS),
    *(f"{field}_changed" for field in (*_WORDED_FIELDS, "annotation")),
    *("safety_hint_changed", "task_support_changed", "mime_type_changed", "schema_undecided"),
    *("protocol_version_changed", "protocol_era_changed"),
    *("input_schema_repaired", "problem_repaired"),
    *(code for code, rule in RULES.items() if rule.loses_tools),
)
_MOST_LINES_MATCHED = 2000  # difflib takes quadratic time
_DIFF_HEADER_LINES = 3


class Change(NamedTuple):
    path: str
    code: str
    kind: Class
    message: str
    diff: str | None = None

    def to_json(self) -> Json:
        return {
            "path": self.path,
            "code": self.code,
            "class": self.kind,
            "message": self.message,
            "diff": self.diff,
        }


def gravest_first(change: Change) -> tuple[int, str, str]:
    """A key to sort by."""
    return CLASSES.index(change.kind), change.path, change.code


def reworded(path: str, field: str, old: str, new: str) -> Change:
    code = "annotation_changed"
    if field in _WORDED_FIELDS:
        code = f"{field}_changed"
    if old and new:
        verb = "changed"
    elif new:
        verb = "added"
    else:
        verb = "removed"
    diff = "\n".join(_diff(_lines(old), _lines(new)))
    return Change(path, code, "wording", f"{field} {verb}", escaped(diff))


def _lines(text: str) -> list[str]:
    if not text:
        return []
    return text.split("\n")


def _diff(before: list[str], after: list[str]) -> list[str]:
    from difflib import unified_diff

    if max(len(before), len(after)) > _MOST_LINES_MATCHED:
        return [*(f"-{line}" for line in before), *(f"+{line}" for line in after)]
    lines = list(unified_diff(before, after, n=1, lineterm=""))[_DIFF_HEADER_LINES:]
    for index, line in enumerate(lines):
        if line.startswith("@@"):
            lines[index] = "..."
    return lines
