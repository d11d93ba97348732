"""An administrator's settings, which outrank the environment and every flag, and which no throwaway home hides."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.host.provider import CLOUDS, is_on
from claude_canary.system import files

FOLDERS = (
    Path("/etc/claude-code"),
    Path("/Library/Application Support/ClaudeCode"),
    Path("C:/Program Files/ClaudeCode"),
)
_PROFILES = Path("/Library/Managed Preferences")
_PROFILE = "com.anthropic.claudecode.plist"
_POLICY_KEY = r"SOFTWARE\Policies\ClaudeCode"

_ENDPOINTS = ("ANTHROPIC_BASE_URL", "ANTHROPIC_UNIX_SOCKET")
_PROXIES = ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy")
_ELSEWHERE = "its requests would go to your organisation's provider, and may cost money"
_NOT_LOADED = "the project's configuration would not be loaded"
_WITHOUT_CONFIGURATION = (
    "CLAUDE_CODE_SIMPLE",
    "CLAUDE_CODE_SAFE_MODE",
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS",
)
# key -> what it would do to a scripted run
_IN_THE_WAY = {
    "policyHelper": "a program could send its requests to your organisation's provider",
    "forceLoginMethod": "Claude Code would refuse its made-up key",
    "forceLoginOrgUUID": "Claude Code would refuse its made-up key",
    "allowManagedHooksOnly": "the hooks under test would never run",
    "disableAllHooks": "the hooks under test would never run",
    "allowManagedPermissionRulesOnly": "the permission rules under test would not apply",
    "strictPluginOnlyCustomization": _NOT_LOADED,
}


class Managed(NamedTuple):
    source: str  # a file, or a key of the registry
    settings: Mapping[str, Any]


def read_all() -> list[Managed]:
    """Each place that holds some. What Claude Code fetches for a login never reaches a throwaway home."""
    found = []
    for folder in filter(Path.is_absolute, FOLDERS):
        for path in (
            folder / "managed-settings.json",
            *sorted(folder.glob("managed-settings.d/*.json")),
        ):
            with suppress(CanaryError):
                found += _parsed(str(path), files.read_text(path))
    return [*found, *_from_profiles(), *_from_registry()]


def check_scripted_run() -> None:
    """Raise if a run would not be the scripted one that was asked for. An administrator is never overridden."""
    for managed in read_all():
        for name, effect in _obstacles(managed.settings):
            message = (
                f"a scripted run cannot be made here: {managed.source} sets {name}, so {effect}"
            )
            hint = "run it in CI or in a container, where no managed settings apply"
            details = {"file": managed.source, "setting": name}
            raise CanaryError(
                "MANAGED_SETTINGS", message, hint=hint, unmeasured=True, details=details
            )


def _obstacles(settings: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    env = settings.get("env")
    if not isinstance(env, dict):
        env = {}
    for name, value in env.items():
        if (name in _ENDPOINTS and value) or (name in CLOUDS and is_on(value)):
            yield name, _ELSEWHERE
        if name in _PROXIES and value and not _spares_loopback(env):
            yield name, "its requests would go to that proxy"
        if name in _WITHOUT_CONFIGURATION and is_on(value):
            yield name, _NOT_LOADED
    for key, effect in _IN_THE_WAY.items():
        if settings.get(key):
            yield key, effect


def _spares_loopback(env: Mapping[str, Any]) -> bool:
    lists = [
        str(env[name]).replace(",", " ").split() for name in ("no_proxy", "NO_PROXY") if name in env
    ]
    return bool(lists) and all("127.0.0.1" in hosts or hosts == ["*"] for hosts in lists)


def _parsed(source: str, text: str) -> list[Managed]:
    with suppress(ValueError, RecursionError):
        settings = json.loads(text)
        if isinstance(settings, dict):
            return [Managed(source, settings)]
    return []


def _from_profiles() -> Iterator[Managed]:
    """What device management leaves on macOS, for the machine or for this user."""
    for path in (_PROFILES / _PROFILE, _PROFILES / os.environ.get("USER", "") / _PROFILE):
        if os.path.isfile(path):
            import plistlib

            with suppress(OSError, ValueError):
                yield Managed(str(path), plistlib.loads(path.read_bytes()))


def _from_registry() -> list[Managed]:
    found: list[Managed] = []
    if sys.platform == "win32":
        import winreg

        for name, hive in (("HKLM", winreg.HKEY_LOCAL_MACHINE), ("HKCU", winreg.HKEY_CURRENT_USER)):
            with suppress(OSError), winreg.OpenKey(hive, _POLICY_KEY) as key:
                found += _parsed(
                    rf"{name}\{_POLICY_KEY}", str(winreg.QueryValueEx(key, "Settings")[0])
                )
    return found
