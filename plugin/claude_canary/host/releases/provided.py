"""Releases that the user provides: with CANARY_RELEASES=DIR, `DIR/<version>/claude` are the only ones there are."""

from __future__ import annotations

import os
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.host.releases import names
from claude_canary.host.releases.records import Release, unavailable


def folder() -> Path | None:
    setting = os.environ.get("CANARY_RELEASES")
    if not setting:
        return None
    if not Path(setting).is_dir():
        raise CanaryError("USAGE", f"CANARY_RELEASES is not a folder: {setting}")
    return Path(setting).absolute()


def published(root: Path) -> list[str]:
    return names.in_order(
        path.parent.name for path in root.glob(f"*/{_program()}") if path.is_file()
    )


def tagged(root: Path, alias: str) -> str:
    """`latest` is the highest version. A link such as `DIR/stable -> 2.1.179` sets either alias."""
    target = (root / alias).resolve().name
    versions = published(root)
    if target in versions:
        return target
    if alias == "latest" and versions:
        return versions[-1]
    hint = f"put releases at {root / 'VERSION' / _program()}, and link {root / alias} to one of their folders"
    raise unavailable(f'CANARY_RELEASES has no "{alias}" release', hint)


def release(root: Path, version: str, platform: str) -> Release:
    executable = root / version / _program()
    if platform != names.own_platform():
        raise unavailable(
            f"CANARY_RELEASES holds releases for this machine only, not for {platform}"
        )
    if not executable.is_file():
        raise unavailable(
            f"CANARY_RELEASES has no release {version}",
            f"put it at {executable}, or unset the variable",
        )
    return Release(version, platform, executable, "CANARY_RELEASES", "not verified")


def _program() -> str:
    return names.program(names.own_platform())
