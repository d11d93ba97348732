"""The part of a Markdown text in which Claude Code looks for imports."""

from __future__ import annotations

import re

_CODE_OR_COMMENT = re.compile(r"(?s)```.*?(?:```|\Z)|`[^`\n]*`|<!--.*?(?:-->|\Z)")


def prose_of(text: str) -> str:
    return _CODE_OR_COMMENT.sub("", text)
