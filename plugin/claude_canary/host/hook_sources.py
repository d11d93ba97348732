"""What the code of a hook shows that it is for."""

from __future__ import annotations

from claude_canary.system import lazy

REFUSES = lazy.pattern(r"""\bexit[ (]2\b|["'](?:deny|block)\\?["']""")
OTHER_PATH_FIELD = lazy.pattern(
    r"""tool_input[\]'"?]*(?:\.get\(|[.\[])['"]?(filePath|filepath|filename|file|path)\b"""
)
ASKS_FOR_THE_BRANCH = lazy.pattern(r"abbrev-ref|show-current|symbolic-ref")
_COMMENT = lazy.pattern(r"(?m)^\s*(?:#|//).*")
_ASKS = lazy.pattern(r"""["']ask\\?["']""")


def is_written_to_stop(source: str) -> bool:
    return bool(REFUSES.search(source) or _ASKS.search(source))


def without_comments(source: str) -> str:
    return _COMMENT.sub("", source)
