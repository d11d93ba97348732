"""`canary versions`: the cache of Claude Code releases."""

from __future__ import annotations

import argparse
from typing import Any

from claude_canary.cli.parsing import Parser, whole_number
from claude_canary.errors import CanaryError
from claude_canary.host import releases
from claude_canary.host.releases import cache, names, provided
from claude_canary.report import Report
from claude_canary.system.files import MIB
from claude_canary.system.terminal import progress

_VERSION_HELP = "x.y.z, latest or stable"
_DEFAULT_KEEP = 3


def versions(parser: Parser) -> None:
    install = parser.subcommand("install", "Download and verify releases, apart from your own `claude`")
    install.add_argument("versions", nargs="+", metavar="VERSION", help=_VERSION_HELP)
    install.runs(_install, example="canary versions install 2.1.179 latest")

    listing = parser.subcommand("list", "Show the releases at hand, and how each was verified")
    listing.add_argument("--published", action="store_true", help="list every release that can be installed instead")
    listing.runs(_list, example="canary versions list")

    path = parser.subcommand("path", "Print the path of an installed release's executable")
    path.add_argument("version", metavar="VERSION", help=_VERSION_HELP)
    path.runs(_path, example='canary run -e "$(canary versions path 2.1.179)"')

    prune = parser.subcommand("prune", "Remove cached releases, and what interrupted downloads left")
    prune.add_argument("versions", nargs="*", metavar="VERSION", help="remove just these releases")
    keep_help = f"keep the N newest releases and remove the rest (default: {_DEFAULT_KEEP})"
    prune.add_argument("--keep", type=whole_number(0, 10_000), metavar="N", help=keep_help)
    prune.add_argument("--dry-run", action="store_true", help="show what would be removed")
    prune.runs(_prune, example="canary versions prune --keep 5")

    for command, default in ((install, "this machine's"), (path, "this machine's"), (listing, "all"), (prune, "all")):
        platform_help = f"one of {', '.join(names.PLATFORMS)} (default: {default})"
        command.add_argument("--platform", choices=names.PLATFORMS, metavar="PLATFORM", help=platform_help)


def _install(args: argparse.Namespace) -> Report:
    wanted = dict.fromkeys(map(releases.resolve, args.versions))
    installed = [releases.install(version, args.platform, progress) for version in wanted]
    lines = [line for release in installed for line in (_row(release), f"  {release.executable}")]
    return Report("versions-install", "pass", lines, data={"releases": [release.to_json() for release in installed]})


def _list(args: argparse.Namespace) -> Report:
    if args.published:
        published = releases.published()
        return Report("versions-published", "pass", published, data={"versions": published})
    folder = provided.folder()
    entries = [(version, names.own_platform()) for version in releases.published()] if folder else cache.entries()
    lines, sound, damaged = [], [], []
    for version, platform in _for_platform(entries, args.platform):
        if release := releases.find(version, platform):
            lines.append(_row(release))
            sound.append(release.to_json())
        else:
            lines.append(f"{version:<8} {platform}  damaged: install it again")
            damaged.append({"version": version, "platform": platform})
    nothing = f"No releases in {folder or cache.root()}." + ("" if folder else " Try `canary versions install latest`.")
    return Report("versions-list", "pass", lines or [nothing], data={"releases": sound, "damaged": damaged})


def _path(args: argparse.Namespace) -> Report:
    version = releases.resolve(args.version)
    release = releases.find(version, args.platform)
    if release is None:
        command = f"canary versions install {version}" + (f" --platform {args.platform}" if args.platform else "")
        message = f"{version} is not installed, or its cached copy is damaged"
        raise CanaryError("RELEASE_NOT_INSTALLED", message, hint=f"run `{command}`", unmeasured=True)
    return Report("versions-path", "pass", [str(release.executable)], data=release.to_json())


def _prune(args: argparse.Namespace) -> Report:
    chosen = _to_prune(args)
    removed: list[dict[str, Any]] = []
    for version, platform in chosen:
        removed.append({"version": version, "platform": platform, "bytes": cache.size(version, platform)})
        if not args.dry_run:
            cache.remove(version, platform, progress)
    if not args.dry_run:
        cache.remove_leftovers()
    verb = "Would remove" if args.dry_run else "Removed"
    lines = [f"{verb} {entry['version']} {entry['platform']} ({entry['bytes'] // MIB} MiB)" for entry in removed]
    nothing = f"No release to remove from {cache.root()}."
    return Report("versions-prune", "pass", lines or [nothing], data={"removed": removed, "dryRun": args.dry_run})


def _to_prune(args: argparse.Namespace) -> list[tuple[str, str]]:
    entries = _for_platform(cache.entries(), args.platform)
    cached = names.in_order(version for version, _ in entries)
    if args.versions and args.keep is not None:
        raise CanaryError("USAGE", "name releases or give --keep, not both")
    keep = _DEFAULT_KEEP if args.keep is None else args.keep
    unwanted = [releases.resolve(name) for name in args.versions] or cached[::-1][keep:]
    for version in unwanted:
        if version not in cached:
            raise CanaryError("USAGE", f"{version} is not in the cache", hint="see `canary versions list`")
    return [(version, platform) for version, platform in entries if version in unwanted]


def _for_platform(entries: list[tuple[str, str]], wanted: str | None) -> list[tuple[str, str]]:
    return [(version, platform) for version, platform in entries if wanted in (None, platform)]


def _row(release: releases.Release) -> str:
    return f"{release.version:<8} {release.platform}  {release.source}: {release.verification}"
