"""Variables that a hook takes for its input, and is not given."""

from __future__ import annotations

import re

FIX = "a hook gets its event as JSON on standard input; read that, as with jq -r .tool_input.file_path"
# Names for what a hook gets on its standard input. They are a mistake even with a default.
NAME = re.compile(
    r"CLAUDE_(?:CODE_)?(?:TOOL_(?:INPUT|OUTPUT|NAME|ARGS|RESULT|RESPONSE|PARAM)\w*|(?:CHANGED_)?FILE(?:S|_?PATHS?)?"
    r"|SESSION_ID|(?:USER_)?PROMPT|NOTIFICATION\w*|TRANSCRIPT_PATH|HOOK_(?:EVENT|INPUT)\w*|(?:BASH_)?COMMAND)"
)
COMMENT = re.compile(r"(?m)^\s*(?:#|//|\*).*")
READS_INPUT = re.compile(r"stdin|\$\(cat\b|\bjq\b|readFileSync\(0|\bread -r\b")
_COMPARED = re.compile(r'\bcase "?\$\{?(\w+)\}?"? in\b|\$\{?(\w+)\}?"? *(?:=~|==|\| *grep\b)')
_MAY_SET_ANY = re.compile(r"(?m)\b(?:source|eval|read|export)\b|(?:^|[;&|]|then)\s*\. ")


def compared(source: str) -> list[str]:
    """Those that a hook with no other input decides by. One in a message does little harm."""
    code = COMMENT.sub("", source)
    if READS_INPUT.search(code) or _MAY_SET_ANY.search(code):
        return []
    names = {first or second for first, second in _COMPARED.findall(code)}
    names.discard("CLAUDE_CODE_SESSION_ID")  # newer releases do set it
    return sorted(name for name in names if NAME.fullmatch(name) and f"{name}=" not in code)
