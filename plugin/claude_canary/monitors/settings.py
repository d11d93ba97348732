"""What a user states about a monitor, and whether it makes sense."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from claude_canary.errors import CanaryError
from claude_canary.formats import documents
from claude_canary.formats.fields import Fields
from claude_canary.formats.tree import quoted
from claude_canary.mcp import assertions
from claude_canary.mcp.lists import KINDS
from claude_canary.mcp.oauth.credentials import Credentials
from claude_canary.mcp.policy import Policy
from claude_canary.mcp.targets import secret_parameters
from claude_canary.mcp.wire import Json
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
LISTS = tuple(kind.section for kind in KINDS)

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
    protocol: str | None = None
    allow_side_effects: bool = False
    alert_on: str | None = None  # a key of changes.FAILING
    hold: bool = False
    ignore: Mapping[str, Sequence[str]] = field(default_factory=dict)
    bearer_env: str | None = None
    header_env: Mapping[str, str] = field(default_factory=dict)
    credentials: Credentials = field(default_factory=Credentials)

    @property
    def variables(self) -> list[str]:
        names = [*self.header_env.values(), *URL_VARIABLE.findall(self.url)]
        if self.bearer_env is not None:
            names.insert(0, self.bearer_env)
        return [*names, *self.credentials.variables]

    @property
    def policy(self) -> Policy:
        return Policy(ignore=self.ignore)

    def to_json(self) -> Json:
        return {
            "url": self.url,
            "tool": self.tool,
            "args": dict(self.args),
            "assertions": list(self.assertions),
            "intervalSeconds": self.interval,
            "timeoutSeconds": self.timeout,
            "protocol": self.protocol,
            "allowSideEffects": self.allow_side_effects,
            "alertOnChange": self.alert_on is not None,
            "alertOn": self.alert_on,
            "hold": self.hold,
            "ignore": dict(self.ignore),
            "bearerEnv": self.bearer_env,
            "headerEnv": dict(self.header_env),
            "clientIdEnv": self.credentials.client_id_env,
            "clientSecretEnv": self.credentials.client_secret_env,
            "scope": self.credentials.scope,
            "issuer": self.credentials.issuer,
            "tokenCommand": self.credentials.token_command,
        }

    @classmethod
    def from_json(cls, stored: Json) -> Settings:
        """Older databases lack the keys that are read with `get`."""
        return cls(
            url=stored["url"],
            tool=stored["tool"],
            args=stored["args"],
            assertions=stored["assertions"],
            interval=stored["intervalSeconds"],
            timeout=stored["timeoutSeconds"],
            protocol=stored.get("protocol"),
            allow_side_effects=stored["allowSideEffects"],
            alert_on=alert_level(stored.get("alertOn"), stored["alertOnChange"], hold=False),
            hold=stored.get("hold", False),
            ignore=stored.get("ignore", {}),
            bearer_env=stored["bearerEnv"],
            header_env=stored["headerEnv"],
            credentials=Credentials(
                stored.get("clientIdEnv"),
                stored.get("clientSecretEnv"),
                stored.get("scope"),
                stored.get("issuer"),
                stored.get("tokenCommand"),
            ),
        )

    def same_as(self, other: Settings) -> bool:
        """Compared as text, since Python holds that 1 equals true."""
        own = json.dumps(self.to_json(), sort_keys=True)
        return own == json.dumps(other.to_json(), sort_keys=True)


def alert_level(alert_on: str | None, alert_on_change: bool, hold: bool) -> str | None:
    if alert_on:
        return alert_on
    if alert_on_change:
        return "any"
    if hold:
        return "breaking"
    return None


def tool_arguments(text: str) -> dict[str, Any]:
    """From the word after --args."""
    try:
        return dict(Fields(documents.parse(text, "--args", "json")).node.plain())
    except CanaryError as error:
        raise _invalid(error.message, error.hint) from error


def ignored(pairs: Sequence[str]) -> dict[str, list[str]]:
    """From the words after --ignore. A list's name alone stands for all of it."""
    patterns: dict[str, list[str]] = {}
    for pair in pairs:
        section, has_pattern, pattern = pair.partition("=")
        if not has_pattern:
            pattern = "*"
        patterns.setdefault(section, []).append(pattern)
    return patterns


def check(settings: Settings, stored_assertions: Collection[str] = ()) -> None:
    check_url(settings.url)
    _check_url_secrets(settings.url)
    if len(json.dumps(settings.to_json(), ensure_ascii=False)) > MOST_CHARACTERS:
        raise _invalid(f"a monitor's settings are over the limit of {MOST_CHARACTERS:,} characters")
    check_duration("interval", settings.interval, LONGEST_INTERVAL)
    check_duration("timeout", settings.timeout, LONGEST_TIMEOUT)
    _check_call(settings, stored_assertions)
    _check_ignore(settings.ignore)
    _check_credentials(settings.credentials)
    if not all(map(_VARIABLE.fullmatch, settings.variables)):
        # Not quoted: it may be the secret itself.
        message = "a header or a client takes the name of an environment variable, not its value"
        raise _invalid(message, "write it with no $")


def check_name(name: str) -> None:
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable() and name == name.strip()):
        rule = f"1 to {LONGEST_NAME} printable characters, with no space at either end"
        raise _invalid(f"a name must be {rule}")


def check_url(url: str) -> None:
    if len(url) > LONGEST_URL or not url.isprintable():
        raise _invalid(f"a URL must be at most {LONGEST_URL:,} printable characters")
    http.origin(url)


def check_duration(what: str, seconds: int, longest: int) -> None:
    if not 1 <= seconds <= longest:
        raise _invalid(f"the {what} must be from 1s to {spelled(longest)}")


def _check_url_secrets(url: str) -> None:
    names = URL_VARIABLE.findall(url)
    if "${" in http.origin(url).host or not all(map(_VARIABLE.fullmatch, names)):
        raise _invalid("a URL takes a variable only as ${NAME}, in its path or query")
    literal = URL_VARIABLE.sub("", url)
    named_secrets = secret_parameters(literal).values()
    if redact(literal) != literal or any(len(value) >= SHORTEST_VALUE for value in named_secrets):
        hint = "put it in an environment variable and write ${NAME} in its place"
        message = "the URL seems to hold a secret, which would be stored"
        raise _invalid(message, f"{hint}, in single quotes in a shell")


def _check_call(settings: Settings, stored_assertions: Collection[str]) -> None:
    if len(settings.assertions) > MOST_ASSERTIONS:
        raise _invalid(f"a monitor may have at most {MOST_ASSERTIONS} assertions")
    if settings.tool is not None and not settings.tool.strip():
        raise _invalid("the tool's name is empty")
    if settings.args and settings.tool is None:
        raise _invalid("there are arguments, but no tool to call with them", "name a tool")
    for text in settings.assertions:
        parse = assertions.parse_new
        if text in stored_assertions:
            parse = assertions.parse
        if parse(text).needs_result and settings.tool is None:
            message = f"the assertion {quoted(text)} is about a result, but no tool is called"
            raise _invalid(message, "name a tool")


def _check_ignore(ignore: Mapping[str, Sequence[str]]) -> None:
    for section, patterns in ignore.items():
        if section not in LISTS:
            hint = f"the lists are {', '.join(LISTS)}"
            raise _invalid(f"there is no list {quoted(section)} to ignore", hint)
        if not all(patterns):
            raise _invalid(f"a pattern for {section} is empty", "* stands for any text")


def _check_credentials(credentials: Credentials) -> None:
    if credentials.fault:
        raise _invalid(credentials.fault)
    if credentials.issuer:
        check_url(credentials.issuer)
    command = credentials.token_command
    if command and redact(command) != command:
        message = "the token command seems to hold a secret, which would be stored"
        raise _invalid(message, "let it read the secret from a variable or a file")


def _invalid(message: str, hint: str = "") -> CanaryError:
    return CanaryError("INVALID_ARGUMENT", message, hint=hint)
