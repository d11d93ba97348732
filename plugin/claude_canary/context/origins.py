"""Finding transcripts: a project's latest, a conversation's own, and a fork's original."""

import os
import re

from claude_canary.context import places, transcript

SEARCH_LIMIT = 1024**3  # bytes of other transcripts that are searched for a fork's origin
_LONGEST_FOLDER_NAME = 200  # Claude Code cuts longer names there and adds a hash


def latest_of_project(project: str) -> "str | None":
    """The newest transcript of this folder, or of the nearest folder above it that has any."""
    folder = os.path.realpath(project)
    while True:
        # Claude Code replaces UTF-16 units, so an emoji counts twice.
        name = re.sub("[^a-zA-Z0-9]", lambda match: "--" if match[0] > "\uffff" else "-", folder)
        cut = name[:_LONGEST_FOLDER_NAME]
        for entry in _projects():
            own = entry.name == name or (cut != name and entry.name.startswith(cut))
            if own and (paths := newest_first(entry.path)):
                return paths[0]
        if os.path.lexists(os.path.join(folder, ".git")) or os.path.dirname(folder) == folder:
            return None
        folder = os.path.dirname(folder)


def of_session(session: str) -> "str | None":
    name = f"{os.path.basename(session)}.jsonl"
    paths = (os.path.join(entry.path, name) for entry in _projects())
    return next(filter(os.path.isfile, paths), None)


def session_of(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def near(path: str, session: str) -> str:
    """Where another conversation's transcript is, or was. A worktree's is in a folder of its own."""
    beside = os.path.join(os.path.dirname(path), f"{os.path.basename(session)}.jsonl")
    if os.path.isfile(beside):
        return beside
    return of_session(session) or beside


def find_origin(path: str, compaction: str) -> "tuple[str, int] | None":
    """The transcript beside `path` in which this compaction happened, and its offset there."""
    allowance = SEARCH_LIMIT
    for other in newest_first(os.path.dirname(path) or "."):
        if allowance > 0 and os.path.basename(other) != os.path.basename(path):
            allowance -= os.path.getsize(other)
            if offset := _offset_after_history(other, compaction):
                return other, offset
    return None


def _offset_after_history(path: str, compaction: str) -> "int | None":
    """Another fork holds the same record, but with no conversation before it."""
    offset = 0
    history = False
    with open(path, "rb", transcript.PIECE) as file:
        while line := file.readline(transcript.PIECE):
            is_boundary = line.find(b'"compact_boundary"', 0, 1024) > 0
            if is_boundary and transcript.parse(line).get("uuid") == compaction:
                return offset if history else None
            history = history or b'"parentUuid":' in line
            offset += len(line)
    return None


def _projects() -> "list[os.DirEntry[str]]":
    return _entries(os.path.join(places.claude_folder(), "projects"))


def newest_first(folder: str) -> list[str]:
    entries = [
        entry
        for entry in _entries(folder)
        if entry.name.endswith(".jsonl") and not entry.name.startswith("agent-") and entry.is_file()
    ]
    return [entry.path for entry in sorted(entries, key=lambda entry: -entry.stat().st_mtime)]


def _entries(folder: str) -> "list[os.DirEntry[str]]":
    try:
        return list(os.scandir(folder))
    except OSError:
        return []
