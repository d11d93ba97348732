"""How releases and their platforms are named."""

from __future__ import annotations

import platform as python_platform
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from claude_canary.errors import CanaryError

ALIASES = ("latest", "stable")
PLATFORMS = (
    "linux-x64",
    "linux-arm64",
    "linux-x64-musl",
    "linux-arm64-musl",
    "darwin-x64",
    "darwin-arm64",
    "win32-x64",
    "win32-arm64",
)

_VERSION = re.compile(r"[0-9]{1,9}\.[0-9]{1,9}\.[0-9]{1,9}")
_PROCESSORS = {"x86_64": "x64", "amd64": "x64", "aarch64": "arm64"}


def is_version(text: str) -> bool:
    return bool(_VERSION.fullmatch(text))


def order(version: str) -> tuple[int, ...]:
    """The key that sorts 2.1.9 before 2.1.10."""
    return tuple(map(int, version.split(".")))


def in_order(names: Iterable[str]) -> list[str]:
    """Those of the names that are versions, oldest first."""
    return sorted(set(filter(is_version, names)), key=order)


def exact(text: str) -> str:
    version = text.removeprefix("v")
    if not is_version(version):
        raise CanaryError(
            "USAGE", f'"{text}" names no release', hint="write a version such as 2.1.179, or latest"
        )
    return version


def platform_or_own(platform: str | None) -> str:
    chosen = platform or own_platform()
    if chosen not in PLATFORMS:
        hint = f"the platforms are {', '.join(PLATFORMS)}"
        raise CanaryError("USAGE", f'Claude Code is not built for "{chosen}"', hint=hint)
    return chosen


def own_platform() -> str:
    processor = python_platform.machine().lower()
    name = f"{sys.platform}-{_PROCESSORS.get(processor, processor)}"
    # A glibc system may have musl's loader installed beside its own.
    uses_musl = any(Path("/lib").glob("ld-musl-*")) and python_platform.libc_ver()[0] != "glibc"
    if uses_musl:
        return f"{name}-musl"
    return name


def program(platform: str) -> str:
    if platform.startswith("win32"):
        return "claude.exe"
    return "claude"
