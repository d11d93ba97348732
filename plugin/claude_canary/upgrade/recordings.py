"""What a release did in one conversation, and keeping that for the next check."""

from __future__ import annotations

import hashlib
import json
import time
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.host.requests import Kind
from claude_canary.probes.playing import Conversation, Stop, play
from claude_canary.probes.probe import Probe
from claude_canary.system import files

_VERSION = 1
_KEPT_SECONDS = 30 * 24 * 3600
_RECORDING_CODE = ("probes", "host")


class Recording(NamedTuple):
    outcomes: Mapping[int, Any]  # by the probe's place in the plan; None where nothing was seen
    request_kinds: Mapping[str, Sequence[Kind]]  # by prompt
    warnings: Sequence[str]
    stop: Stop | None = None


def record(
    conversation: Conversation,
    probes: Mapping[int, Probe],
    executable: Path,
    version: str,
) -> Recording:
    with play(conversation, executable, version) as played:
        outcomes = dict.fromkeys(probes)
        for place, probe in probes.items():
            if probe.trigger.turn.prompt in played.exchanges:
                outcomes[place] = probe.watch.read(played, probe.trigger)
        kinds = {}
        for prompt, exchange in played.exchanges.items():
            kinds[prompt] = [request.kind for request in exchange.requests]
        return Recording(outcomes, kinds, played.warnings(), played.stop)


class Shelf:
    """One executable's recordings. A shelf that cannot be read or written only costs time."""

    def __init__(self, executable: Path, in_use: bool) -> None:
        self._folder = None
        # A wrapper script stays the same while the release behind it changes.
        if in_use and executable.stat().st_size >= files.MIB:
            self._folder = _root() / _checksum(executable)

    def has_passed(self, check: str) -> bool:
        return self._read(key_of(check)) is not None

    def note_passed(self, check: str) -> None:
        self._write(key_of(check), {})

    def load(self, key: str, probes: Mapping[int, Probe]) -> Recording | None:
        stored = self._read(key)
        if stored is None:
            return None
        outcomes = dict.fromkeys(probes)
        try:
            for index, (place, probe) in enumerate(probes.items()):
                if stored["outcomes"][index] is not None:
                    outcomes[place] = probe.watch.restored(stored["outcomes"][index])
            return Recording(outcomes, stored["requestKinds"], stored["warnings"])
        except (LookupError, TypeError):
            return None

    def keep(self, key: str, recording: Recording) -> None:
        if recording.stop:  # it may be the machine's fault
            return
        stored = {
            "outcomes": list(recording.outcomes.values()),
            "requestKinds": recording.request_kinds,
            "warnings": recording.warnings,
        }
        self._write(key, stored)

    def _read(self, key: str) -> dict[str, Any] | None:
        if self._folder is None:
            return None
        with suppress(CanaryError, ValueError):
            stored = json.loads(files.read_text(self._folder / f"{key}.json"))
            if isinstance(stored, dict) and stored.get("schemaVersion") == _VERSION:
                return stored
        return None

    def _write(self, key: str, stored: Mapping[str, object]) -> None:
        if self._folder:
            text = json.dumps({"schemaVersion": _VERSION, **stored})
            with suppress(CanaryError):
                files.write_text(self._folder / f"{key}.json", text, mode=0o600)


def key_of(*parts: object) -> str:
    """For all that decides a recording. The code that makes it is part of that."""
    return hashlib.sha256(repr((_code_digest(), parts)).encode(errors="replace")).hexdigest()


def forget_old() -> None:
    for path in _root().glob("*/*"):
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - _KEPT_SECONDS:
                path.unlink()
                path.parent.rmdir()  # if that was the last


def _root() -> Path:
    return files.cache_folder() / "recordings"


def _checksum(executable: Path) -> str:
    """Worked out once for a file."""
    status = executable.stat()
    identity = (str(executable.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    note = _root() / "checksums" / hashlib.sha256(repr(identity).encode()).hexdigest()
    with suppress(CanaryError):
        known = files.read_text(note)
        if known.isalnum():
            return known
    checksum = f"{status.st_size:x}{_crc(executable):08x}"
    with suppress(CanaryError):
        files.write_text(note, checksum)
    return checksum


def _crc(path: Path) -> int:
    """It only has to tell builds of one size apart, and SHA-256 can take longer than a run."""
    crc = 0
    with path.open("rb") as file:
        while chunk := file.read(files.MIB):
            crc = zlib.crc32(chunk, crc)
    return crc


@cache
def _code_digest() -> str:
    package = Path(__file__).parents[1]
    hashed = hashlib.sha256()
    for folder in _RECORDING_CODE:
        for path in sorted((package / folder).rglob("*.py")):
            hashed.update(path.read_bytes())
    return hashed.hexdigest()
