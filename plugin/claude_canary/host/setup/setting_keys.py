"""Keys of the settings that are a slip for one that Claude Code reads. It keeps them in silence."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from claude_canary.system.text import is_slip

# By the place of their section. Without one of these, a session may do more than was meant.
_LIMITS: Mapping[tuple[str, ...], Sequence[str]] = {
    (): ("sandbox", "disabledMcpjsonServers", "deniedMcpServers", "allowedMcpServers"),
    ("permissions",): ("defaultMode", "disableBypassPermissionsMode"),
    ("sandbox",): ("enabled", "allowUnsandboxedCommands", "failIfUnavailable", "filesystem"),
    ("sandbox", "filesystem"): ("denyRead", "denyWrite"),
    ("sandbox", "network"): ("deniedDomains",),
}
_OTHERS: Mapping[tuple[str, ...], Sequence[str]] = {
    (): (
        *("apiKeyHelper", "attribution", "cleanupPeriodDays", "disableAllHooks", "effortLevel"),
        *("enableAllProjectMcpServers", "enabledMcpjsonServers", "enabledPlugins", "outputStyle"),
        *("extraKnownMarketplaces", "includeCoAuthoredBy", "statusLine", "availableModels"),
    ),
    ("permissions",): ("additionalDirectories",),
    ("sandbox",): ("autoAllowBashIfSandboxed", "excludedCommands", "network"),
    ("sandbox", "filesystem"): ("allowRead", "allowWrite"),
    ("sandbox", "network"): ("allowedDomains", "allowUnixSockets", "allowLocalBinding"),
}


class Misspelt(NamedTuple):
    section: tuple[str, ...]
    key: str
    meant: str
    is_a_limit: bool


def misspelt(settings: Mapping[str, Any]) -> Iterator[Misspelt]:
    """Not beside the right key, nor one that is set aside, as "_sandbox" is."""
    for place, limits in _LIMITS.items():
        written = section(settings, place)
        for key in written:
            if not (key[:1].isalpha() and key[-1].isalpha()) or key.startswith("x"):
                continue
            for meant in (*limits, *_OTHERS[place]):
                if meant not in written and _is_alike(key, meant):
                    yield Misspelt(place, key, meant, meant in limits)


def section(settings: Mapping[str, Any], place: Sequence[str]) -> Mapping[str, Any]:
    for key in place:
        inner = settings.get(key)
        settings = inner if isinstance(inner, dict) else {}
    return settings


def _is_alike(key: str, meant: str) -> bool:
    folded = re.sub("[-_ ]", "", key.lower())
    return folded == meant.lower() or is_slip(folded, meant.lower())
