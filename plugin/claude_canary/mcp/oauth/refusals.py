"""What a server says with a 401 or a 403, and the errors that mean "no access" and not "down"."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.system.redaction import redact

UNAUTHORIZED = "TARGET_UNAUTHORIZED"
FORBIDDEN = "TARGET_FORBIDDEN"
LOGIN_UNAVAILABLE = "TARGET_LOGIN_UNAVAILABLE"  # no token could be had, and nobody refused one
CODES = (UNAUTHORIZED, FORBIDDEN, LOGIN_UNAVAILABLE)
STATUSES = (401, 403)

_LONGEST_HEADER = 16_000
_LONGEST_REASON = 200
_MOST_SCOPES = 200
_PART = re.compile(r'(?P<name>[^\s,="]+)(?:\s*=\s*(?P<value>"(?:[^"\\]|\\.)*"|[^\s,]*))?')
_SCOPE = re.compile(r"[!#-\[\]-~]{1,200}")


class Challenge(NamedTuple):
    """The Bearer part of WWW-Authenticate."""

    status: int = 401
    error: str = ""
    description: str = ""
    scopes: Sequence[str] = ()
    metadata_url: str | None = None

    @property
    def wants_more_scope(self) -> bool:
        return self.error == "insufficient_scope" and bool(self.scopes)


def challenge_in(status: int, header: str) -> Challenge:
    """The header may offer other schemes too, before or after."""
    parameters = {}
    scheme = "bearer"  # some servers leave it out
    for part in _PART.finditer(header[:_LONGEST_HEADER]):
        if part["value"] is None:
            scheme = part["name"].lower()
        elif scheme == "bearer":
            parameters[part["name"].lower()] = _unquoted(part["value"])
    return Challenge(
        status,
        parameters.get("error", ""),
        parameters.get("error_description", ""),
        scopes_in(parameters.get("scope", "")),
        parameters.get("resource_metadata"),
    )


def scopes_in(*texts: object) -> tuple[str, ...]:
    """Each once, in order, without what cannot be a scope."""
    words = " ".join(text for text in texts if isinstance(text, str)).split()
    return tuple(dict.fromkeys(filter(_SCOPE.fullmatch, words)))[:_MOST_SCOPES]


def refused(challenge: Challenge, advice: str, secrets: Sequence[str]) -> CanaryError:
    message = f"the server refused access with HTTP {challenge.status}"
    details: dict[str, object] = {"httpStatus": challenge.status}
    if said := reason(challenge.error, challenge.description, secrets):
        message += f" ({said})"
    if challenge.error:
        details["oauthError"] = reason(challenge.error, "", secrets)
    if challenge.scopes:
        details["scope"] = redact(" ".join(challenge.scopes), secrets)
        message += f", and wants the scope {details['scope']}"
    code = UNAUTHORIZED
    if challenge.status == 403:
        code = FORBIDDEN
    hint = redact(advice, secrets)
    return CanaryError(code, message, hint=hint, unmeasured=True, details=details)


def reason(error: object, description: object, secrets: Sequence[str]) -> str:
    """An OAuth error and its description, masked and short."""
    parts = [part for part in (error, description) if part and isinstance(part, str)]
    return " ".join(redact(": ".join(parts), secrets).split())[:_LONGEST_REASON]


def unauthorized(message: str, hint: str = "", **details: object) -> CanaryError:
    return CanaryError(UNAUTHORIZED, message, hint=hint, unmeasured=True, details=details)


def login_unavailable(message: str, hint: str = "") -> CanaryError:
    return CanaryError(LOGIN_UNAVAILABLE, message, hint=hint, unmeasured=True, retryable=True)


def _unquoted(value: str) -> str:
    if len(value) > 1 and value[0] == value[-1] == '"':
        return re.sub(r"\\(.)", r"\1", value[1:-1])
    return value
