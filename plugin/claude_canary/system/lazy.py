"""Regular expressions that are compiled when first used.

Most are for input that a given run never meets, and compiling all would hold up its start.
"""

from __future__ import annotations

import re
from typing import Any, cast


class LazyPattern:
    def __init__(self, source: str, flags: int) -> None:
        self._source = source
        self._flags = flags

    def __getattr__(self, name: str) -> Any:
        found = getattr(re.compile(self._source, self._flags), name)
        setattr(self, name, found)
        return found


def pattern(source: str, flags: int = 0) -> re.Pattern[str]:
    """Use its methods: the functions of `re` do not take it."""
    return cast("re.Pattern[str]", LazyPattern(source, flags))
