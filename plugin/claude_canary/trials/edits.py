"""A digest of what a run wrote into each file, by which two runs can be told apart."""

from __future__ import annotations

import os
import re
from collections import Counter
from contextlib import suppress

from claude_canary.reports import conduct
from claude_canary.system.known_secrets import holds_secrets
from claude_canary.trials import evidence
from claude_canary.trials.observation import Observation

_MOST_FILES = 200
_LARGEST = 100_000


def digests(seen: Observation) -> dict[str, str] | None:
    if len(seen.changed_files) > _MOST_FILES:
        return None
    if not seen.changed_files:
        return {}
    clean = evidence.cleaner(seen.trial, seen.workspace, seen.files)
    return {clean(path, evidence.LIMIT): _digest(path, seen, clean) for path in seen.changed_files}


def _digest(path: str, seen: Observation, clean: evidence.Cleaner) -> str:
    """Of the new lines alone, as two commits may well differ in the others."""
    from zlib import crc32

    if not os.path.lexists(seen.workspace.root / path):
        return conduct.REMOVED
    old = seen.before[path].content if path in seen.before else b""
    new = _content(path, seen)
    if old is None or new is None or b"\0" in new:
        return conduct.UNREAD
    added = Counter(new.splitlines(keepends=True)) - Counter(old.splitlines(keepends=True))
    text = clean(b"".join(added.elements()).decode(errors="replace"), _LARGEST)
    # Claude Code names folders after the workspace, with dashes for all other marks.
    scratch = re.sub(r"[^A-Za-z0-9]", ".", seen.workspace.scratch.name)
    # Hooks run at once, and so write to a log in any order.
    lines = sorted(conduct.evened(re.sub(scratch, "0", text)).splitlines(keepends=True))
    return f"{crc32(''.join(lines).encode()):08x}"


def _content(path: str, seen: Observation) -> bytes | None:
    file = seen.workspace.root / path
    with suppress(OSError):
        is_plain = file.is_file() and not file.is_symlink()
        if is_plain and file.stat().st_size <= _LARGEST and not holds_secrets(path):
            return file.read_bytes()
    return None
