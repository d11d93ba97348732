"""What a user states about a monitor, and whether it makes sense."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from claude_canary.errors import CanaryError
from claude_canary.formats.tree import quoted
from claude_canary.mcp import assertions
from claude_canary.mcp.targets import secret_parameters
from claude_canary.monitors.times import DAY, spelled
from claude_canary.system import http
from claude_canary.system.redaction import SHORTEST_VALUE, redact

DEFAULT_INTERVAL = 300
DEFAULT_TIMEOUT = 30
LONGEST_INTERVAL = 30 * DAY
LONGEST_TIMEOUT = 600
LONGEST_NAME = 100
LONGEST_URL = 4000
MOST_ASSERTIONS = 100
MOST_CHARACTERS = 100_000

URL_VARIABLE = re.compile(r"\$\{([^{}]*)\}")
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


@dataclass(frozen=True)
class Settings:
    url: str
    tool: str | None = None
    args: Mapping[str, Any] = field(default_factory=dict)
    assertions: Sequence[str] = ()
    interval: int = DEFAULT_INTERVAL
    timeout: int = DEFAULT_TIMEOUT
    allow_side_effects: bool = False
    alert_on_change: bool = False
    bearer_env: str | None = None
    header_env: Mapping[str, str] = field(default_factory=dict)

    @property
    def variables(self) -> list[str]:
        bearer = [] if self.bearer_env is None else [self.bearer_env]
        return [*bearer, *self.header_env.values(), *URL_VARIABLE.findall(self.url)]

    def to_json(self) -> dict[str, Any]:
        return {
            "url": self.url,
            "tool": self.tool,
            "args": dict(self.args),
            "assertions": list(self.assertions),
            "intervalSeconds": self.interval,
            "timeoutSeconds": self.timeout,
            "allowSideEffects": self.allow_side_effects,
            "alertOnChange": self.alert_on_change,
            "bearerEnv": self.bearer_env,
            "headerEnv": dict(self.header_env),
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Settings:
        return cls(
            stored["url"],
            stored["tool"],
            stored["args"],
            stored["assertions"],
            stored["intervalSeconds"],
            stored["timeoutSeconds"],
            stored["allowSideEffects"],
            stored["alertOnChange"],
            stored["bearerEnv"],
            stored["headerEnv"],
        )

    def same_as(self, other: Settings) -> bool:
        """Compared as text, since Python holds that 1 equals true."""
        return json.dumps(self.to_json(), sort_keys=True) == json.dumps(other.to_json(), sort_keys=True)


def check(settings: Settings) -> None:
    check_url(settings.url)
    _check_url_secrets(settings.url)
    if len(json.dumps(settings.to_json(), ensure_ascii=False)) > MOST_CHARACTERS:
        raise _invalid(f"a monitor's settings are over the limit of {MOST_CHARACTERS:,} characters")
    _check_duration("interval", settings.interval, LONGEST_INTERVAL)
    _check_duration("timeout", settings.timeout, LONGEST_TIMEOUT)
    _check_call(settings)
    if not all(map(_VARIABLE.fullmatch, settings.variables)):  # not quoted: it may be the secret itself
        raise _invalid("a header takes the name of an environment variable, not its value", "write it with no $")


def check_name(name: str) -> None:
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable() and name == name.strip()):
        raise _invalid(f"a name must be 1 to {LONGEST_NAME} printable characters, with no space at either end")


def check_url(url: str) -> None:
    if len(url) > LONGEST_URL or not url.isprintable():
        raise _invalid(f"a URL must be at most {LONGEST_URL:,} printable characters")
    http.origin(url)


def _check_url_secrets(url: str) -> None:
    if "${" in http.origin(url).host or not all(map(_VARIABLE.fullmatch, URL_VARIABLE.findall(url))):
        raise _invalid("a URL takes a variable only as ${NAME}, in its path or query")
    literal = URL_VARIABLE.sub("", url)
    if redact(literal) != literal or any(len(value) >= SHORTEST_VALUE for value in secret_parameters(literal).values()):
        hint = "put it in an environment variable and write ${NAME} in its place, in single quotes in a shell"
        raise _invalid("the URL seems to hold a secret, which would be stored", hint)


def _check_duration(what: str, seconds: int, longest: int) -> None:
    if not 1 <= seconds <= longest:
        raise _invalid(f"the {what} must be from 1s to {spelled(longest)}")


def _check_call(settings: Settings) -> None:
    if len(settings.assertions) > MOST_ASSERTIONS:
        raise _invalid(f"a monitor may have at most {MOST_ASSERTIONS} assertions")
    if settings.tool is not None and not settings.tool.strip():
        raise _invalid("the tool's name is empty")
    if settings.args and settings.tool is None:
        raise _invalid("there are arguments, but no tool to call with them", "name a tool")
    for text in settings.assertions:
        if assertions.parse(text).needs_result and settings.tool is None:
            raise _invalid(f"the assertion {quoted(text)} is about a result, but no tool is called", "name a tool")


def _invalid(message: str, hint: str = "") -> CanaryError:
    return CanaryError("INVALID_ARGUMENT", message, hint=hint)
