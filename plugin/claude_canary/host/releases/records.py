"""A release that is ready to run, and what every source of downloads shares."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from claude_canary.errors import CanaryError
from claude_canary.system.files import MIB

MAX_BYTES = 1024 * MIB
MAX_SECONDS = 1800

Progress = Callable[[str], None]
Source = Literal["npm", "download-site", "CANARY_RELEASES"]


@dataclass(frozen=True)
class Release:
    version: str
    platform: str
    executable: Path
    source: Source
    verification: str  # what was checked when it was downloaded
    sha256: str | None = None

    def to_json(self) -> dict[str, Any]:
        return {
            "version": self.version,
            "platform": self.platform,
            "path": str(self.executable),
            "source": self.source,
            "verification": self.verification,
            "sha256": self.sha256,
        }


@dataclass(frozen=True)
class Download:
    executable: Path
    source: Source
    verification: str


class Meter:
    """Tells of a download's progress, a line for each 20 MiB."""

    def __init__(self, version: str, progress: Progress) -> None:
        self._version = version
        self._progress = progress
        self._told = 0

    def reached(self, size: int) -> None:
        if size - self._told >= 20 * MIB:
            self._told = size
            self._progress(f"{self._version}: {size // MIB} MiB received")


def unavailable(message: str, hint: str = "", retryable: bool = False) -> CanaryError:
    return CanaryError(
        "RELEASE_UNAVAILABLE", message, hint=hint, unmeasured=True, retryable=retryable
    )


def unverified(version: str, reason: str) -> CanaryError:
    message = f"{version} could not be verified: {reason}"
    return CanaryError("RELEASE_UNVERIFIED", message, hint="nothing was installed", unmeasured=True)


def too_large(version: str) -> CanaryError:
    return unavailable(f"{version} is over the limit of {MAX_BYTES // MIB:,} MiB")
