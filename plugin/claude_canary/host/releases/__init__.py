"""Claude Code's releases: which there are, and a verified copy of any, apart from the user's own `claude`."""

from claude_canary.host.releases.catalogue import after, between, find, install, published, resolve
from claude_canary.host.releases.executables import version_of
from claude_canary.host.releases.names import PLATFORMS, is_version, order, own_platform
from claude_canary.host.releases.records import Release

__all__ = [
    "PLATFORMS",
    "Release",
    "after",
    "between",
    "find",
    "install",
    "is_version",
    "order",
    "own_platform",
    "published",
    "resolve",
    "version_of",
]
