"""Where an environment sends Claude Code's requests, and which credentials it holds.

No value is kept.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": "bedrock",
    "CLAUDE_CODE_USE_VERTEX": "vertex",
    "CLAUDE_CODE_USE_FOUNDRY": "foundry",
    "CLAUDE_CODE_USE_MANTLE": "mantle",
    "CLAUDE_CODE_USE_ANTHROPIC_AWS": "anthropic-aws",
}
KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")


class Provider(NamedTuple):
    mode: str  # first-party, custom-base-url, one of CLOUDS, or ambiguous
    indicators: tuple[str, ...]  # the names of the variables that decide it


def is_on(value: object) -> bool:
    return str(value).strip().lower() in ("1", "true", "yes", "on")


def provider_of(env: Mapping[str, str]) -> Provider:
    chosen = tuple(name for name in CLOUDS if is_on(env.get(name)))
    modes = {CLOUDS[name] for name in chosen}
    if modes == {
        "bedrock",
        "mantle",
    }:  # Mantle is an endpoint of Bedrock, and the two may be used together
        return Provider("mantle", chosen)
    if len(modes) > 1:
        return Provider("ambiguous", chosen)
    if modes:
        return Provider(modes.pop(), chosen)
    if env.get("ANTHROPIC_BASE_URL"):
        return Provider("custom-base-url", ("ANTHROPIC_BASE_URL",))
    return Provider("first-party", ())


def needs_login(env: Mapping[str, str]) -> bool:
    """Whether the environment leaves Claude Code with nothing but its stored login."""
    return not any(env.get(name) for name in KEYS) and not any(
        is_on(env.get(name)) for name in CLOUDS
    )
