"""What the client connects to: a program or a URL."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, Union
from urllib.parse import parse_qsl, urlsplit

from claude_canary.errors import CanaryError
from claude_canary.system import secret_settings
from claude_canary.system.redaction import secret_values
from claude_canary.system.secret_settings import SECRET_NAME

if TYPE_CHECKING:
    from claude_canary.mcp.oauth.refusals import Challenge

# A program's secrets are guessed from names, and masking KEY_TYPE=string would garble every schema.
_WORD = re.compile(r"[a-z]{1,10}")


@dataclass(frozen=True)
class Local:
    """A program that speaks over stdio. `env` lies over the inherited environment."""

    argv: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    cwd: Path | None = None
    secrets: Sequence[str] = field(default=(), repr=False)
    inherits: bool = True  # False: `env` is all that it gets


class TokenSource(Protocol):
    """Gives the bearer tokens for one server. `until` is a time on the monotonic clock."""

    secrets: list[str]  # all that it has handled so far

    def token(self, until: float) -> str | None:
        """The one to send now, if it has one."""

    def renew(self, challenge: Challenge, until: float) -> bool:
        """After a refusal: whether there is now another token to try."""

    def advice(self, challenge: Challenge) -> str:
        """What the user can do about a refusal that stands."""


@dataclass(frozen=True)
class Remote:
    """A URL. Without `sse`, the older transport is the fallback."""

    url: str = field(repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    sse: bool = False
    secrets: Sequence[str] = field(default=(), repr=False)
    public: Sequence[str] = ()  # the values of headers that are no secret
    tokens: TokenSource | None = field(default=None, repr=False)


Target = Union[Local, Remote]


def secrets_of(target: Target) -> list[str]:
    """The values that must not be stored or printed, should the server repeat them."""
    if isinstance(target, Local):
        guessed = [*target.secrets, *secret_values(target.env), *secret_values(os.environ)]
        guessed += secret_settings.in_words([*target.argv, *target.env.values()])
        return [value for value in guessed if not _WORD.fullmatch(value)]
    values = [value for value in target.headers.values() if value not in target.public]
    tokens = []
    if target.tokens:
        tokens += target.tokens.secrets
    for value in values:
        scheme, _, token = value.partition(" ")
        if scheme.lower() in ("bearer", "basic", "token"):
            tokens.append(token)
    in_url = [*secret_parameters(target.url).values(), *secret_settings.in_paths(target.url)]
    return [*target.secrets, *values, *tokens, *in_url]


def secret_parameters(url: str) -> dict[str, str]:
    """Those of a URL's query whose names say that they are secret."""
    parameters = parse_qsl(urlsplit(url).query)
    return {name: value for name, value in parameters if SECRET_NAME.fullmatch(name)}


def header_variables(pairs: Sequence[str]) -> dict[str, str]:
    """Header name to variable name, from the words after --header-env."""
    variables = {}
    for pair in pairs:
        name, _, variable = pair.partition("=")
        if not (name and variable):
            raise CanaryError("USAGE", "--header-env takes Name=VAR, such as X-Api-Key=MY_KEY")
        variables[name] = variable
    return variables


def headers_from(bearer_env: str | None, header_env: Mapping[str, str]) -> dict[str, str]:
    """The headers whose values the named environment variables hold."""
    headers = {name: value_of(variable) for name, variable in header_env.items()}
    if bearer_env is None:
        return headers
    if "authorization" in map(str.lower, headers):
        hint = "keep either it or the bearer"
        raise CanaryError("USAGE", "the Authorization header is given twice", hint=hint)
    return {**headers, "Authorization": f"Bearer {value_of(bearer_env)}"}


def value_of(variable: str) -> str:
    value = os.environ.get(variable, "").strip()
    if value:
        return value
    # People pass the secret itself by mistake, so only what looks like a name is repeated.
    if variable.isidentifier() and (variable.isupper() or not any(map(str.isdigit, variable))):
        message = f"the environment variable {variable} is not set, or empty"
        raise CanaryError("MISSING_VARIABLE", message)
    message = "the environment variable named for a secret is not set"
    raise CanaryError("MISSING_VARIABLE", message, hint="give the variable's name, not its value")
