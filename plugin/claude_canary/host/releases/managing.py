"""What `canary versions` does with the cache of releases."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from claude_canary.errors import CanaryError
from claude_canary.host import releases
from claude_canary.host.releases import cache, names, provided
from claude_canary.report import Report
from claude_canary.system.files import MIB

USUALLY_KEPT = 3

Progress = Callable[[str], None]
Build = tuple[str, str]  # a version and a platform


def install(wanted: Sequence[str], platform: str | None, progress: Progress) -> Report:
    versions = dict.fromkeys(map(releases.resolve, wanted))
    installed = [releases.install(version, platform, progress) for version in versions]
    lines = []
    for release in installed:
        lines += [_row(release), f"  {release.executable}"]
    return Report(
        "versions-install",
        "pass",
        lines,
        data={"releases": [release.to_json() for release in installed]},
    )


def list_published() -> Report:
    published = releases.published()
    return Report("versions-published", "pass", published, data={"versions": published})


def list_at_hand(platform: str | None) -> Report:
    if folder := provided.folder():
        builds = [(version, names.own_platform()) for version in releases.published()]
        nothing = f"No releases in {folder}."
    else:
        builds = cache.entries()
        nothing = f"No releases in {cache.root()}. Try `canary versions install latest`."
    lines = []
    sound = []
    damaged = []
    for version, built_for in _for_platform(builds, platform):
        if release := releases.find(version, built_for):
            lines.append(_row(release))
            sound.append(release.to_json())
        else:
            lines.append(f"{version:<8} {built_for}  damaged: install it again")
            damaged.append({"version": version, "platform": built_for})
    return Report(
        "versions-list", "pass", lines or [nothing], data={"releases": sound, "damaged": damaged}
    )


def locate(name: str, platform: str | None) -> Report:
    version = releases.resolve(name)
    release = releases.find(version, platform)
    if release is None:
        command = f"canary versions install {version}"
        if platform:
            command += f" --platform {platform}"
        message = f"{version} is not installed, or its cached copy is damaged"
        raise CanaryError(
            "RELEASE_NOT_INSTALLED", message, hint=f"run `{command}`", unmeasured=True
        )
    return Report("versions-path", "pass", [str(release.executable)], data=release.to_json())


def prune(
    unwanted: Sequence[str],
    keep: int | None,
    platform: str | None,
    progress: Progress,
    *,
    dry_run: bool = False,
) -> Report:
    verb = "Would remove" if dry_run else "Removed"
    lines = []
    removed = []
    for version, built_for in _to_prune(unwanted, keep, platform):
        size = cache.size(version, built_for)
        lines.append(f"{verb} {version} {built_for} ({size // MIB} MiB)")
        removed.append({"version": version, "platform": built_for, "bytes": size})
        if not dry_run:
            cache.remove(version, built_for, progress)
    if not dry_run:
        cache.remove_leftovers()
    nothing = f"No release to remove from {cache.root()}."
    return Report(
        "versions-prune", "pass", lines or [nothing], data={"removed": removed, "dryRun": dry_run}
    )


def _to_prune(named: Sequence[str], keep: int | None, platform: str | None) -> list[Build]:
    if named and keep is not None:
        raise CanaryError("USAGE", "name releases or give --keep, not both")
    if keep is None:
        keep = USUALLY_KEPT
    builds = _for_platform(cache.entries(), platform)
    newest_first = names.in_order(version for version, _ in builds)[::-1]
    unwanted = [releases.resolve(name) for name in named] or newest_first[keep:]
    for version in unwanted:
        if version not in newest_first:
            raise CanaryError(
                "USAGE", f"{version} is not in the cache", hint="see `canary versions list`"
            )
    return [(version, built_for) for version, built_for in builds if version in unwanted]


def _for_platform(builds: Sequence[Build], wanted: str | None) -> list[Build]:
    return [(version, platform) for version, platform in builds if wanted in (None, platform)]


def _row(release: releases.Release) -> str:
    return f"{release.version:<8} {release.platform}  {release.source}: {release.verification}"
