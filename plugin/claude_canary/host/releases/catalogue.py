"""Which releases there are, and getting one from whichever source applies."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import partial
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.host.releases import cache, names, npm, provided
from claude_canary.host.releases.records import Download, Progress, Release, unavailable


def resolve(name: str) -> str:
    """The exact version for a version, `latest` or `stable`. An alias is never answered from memory."""
    if name not in names.ALIASES:
        return names.exact(name)
    if folder := provided.folder():
        return provided.tagged(folder, name)
    if _uses_npm():
        return npm.tagged(name)
    from claude_canary.host.releases import site

    return site.tagged(name)


def published() -> list[str]:
    """Every release as of now, oldest first."""
    if folder := provided.folder():
        return provided.published(folder)
    versions = npm.published()
    cache.keep_listing(versions)
    return versions


def between(first: str, last: str) -> list[str]:
    """The releases from `first` to `last`, both included. It needs no network if both were listed before."""
    ends = resolve(first), resolve(last)
    if names.order(ends[0]) > names.order(ends[1]):
        raise CanaryError(
            "USAGE", f"{ends[0]} is newer than {ends[1]}", hint="name the older release first"
        )
    versions = _listing(*ends)
    for end in ends:
        if end not in versions:
            raise unavailable(f"there is no release {end}", _nearest(end, versions))
    return versions[versions.index(ends[0]) : versions.index(ends[1]) + 1]


def after(first: str, last: str) -> list[str]:
    """The releases newer than the version `first`, up to the version `last`. `first` may have been withdrawn."""
    return [
        each
        for each in _listing(last)
        if names.order(first) < names.order(each) <= names.order(last)
    ]


def find(name: str, platform: str | None = None) -> Release | None:
    """The release if it is at hand; nothing is downloaded."""
    platform = names.platform_or_own(platform)
    version = resolve(name)
    if folder := provided.folder():
        return provided.release(folder, version, platform)
    return cache.find(version, platform)


def install(name: str, platform: str | None = None, progress: Progress = lambda _: None) -> Release:
    """The release, which is downloaded and verified unless it is at hand."""
    platform = names.platform_or_own(platform)
    version = resolve(name)
    return find(version, platform) or cache.add(
        version, platform, partial(_download, version, platform, progress), progress
    )


def _download(version: str, platform: str, progress: Progress, scratch: Path) -> Download:
    if not _uses_npm():
        from claude_canary.host.releases import site

        return site.download(version, platform, scratch, progress)
    download = npm.download(version, platform, scratch, progress)
    with suppress(CanaryError):  # the list only lets `between` work offline later
        if version not in cache.last_listing():
            published()
    return download


def _listing(*wanted: str) -> list[str]:
    """The list as it was last seen, if it has these versions."""
    versions = [] if provided.folder() else cache.last_listing()
    if all(version in versions for version in wanted):
        return versions
    return published()


def _uses_npm() -> bool:
    return npm.is_present() and not os.environ.get("CANARY_DOWNLOAD_SITE")


def _nearest(missing: str, versions: list[str]) -> str:
    merged = names.in_order([*versions, missing])
    place = merged.index(missing)
    neighbours = merged[:place][-1:] + merged[place + 1 :][:1]
    if not neighbours:
        return ""
    return f"try {' or '.join(neighbours)}"
