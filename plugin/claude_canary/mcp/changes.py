"""One difference between two snapshots, and how much it matters."""

from __future__ import annotations

from typing import Literal, NamedTuple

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
_MOST_LINES_MATCHED = 2000  # difflib takes quadratic time


class Change(NamedTuple):
    path: str
    code: str
    kind: Class
    message: str
    diff: str | None = None

    def to_json(self) -> Json:
        return {"path": self.path, "code": self.code, "class": self.kind, "message": self.message, "diff": self.diff}


def reworded(path: str, field: str, old: str, new: str) -> Change:
    from difflib import unified_diff

    before, after = (text.split("\n") if text else [] for text in (old, new))
    if max(len(before), len(after)) > _MOST_LINES_MATCHED:
        lines = [*(f"-{line}" for line in before), *(f"+{line}" for line in after)]
    else:
        lines = ["..." if line.startswith("@@") else line for line in unified_diff(before, after, n=1, lineterm="")][3:]
    code = field if field in ("description", "title", "name", "instructions", "default") else "annotation"
    verb = "changed" if old and new else "added" if new else "removed"
    return Change(path, f"{code}_changed", "wording", f"{field} {verb}", "\n".join(lines))
