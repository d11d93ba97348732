"""The logins that are kept: a file for each, which only the user can read."""

from __future__ import annotations

import json
import time
from contextlib import AbstractContextManager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from claude_canary.context.places import home
from claude_canary.errors import NEWER_VERSION, CanaryError
from claude_canary.mcp.oauth.discovery import resource_of
from claude_canary.mcp.oauth.grants import Client, Token
from claude_canary.mcp.oauth.refusals import login_unavailable
from claude_canary.system import files, locks

SCHEMA_VERSION = 1


@dataclass(frozen=True)
class Login:
    """A token, and all that is needed to get the next."""

    issuer: str
    resource: str
    token_endpoint: str
    revocation_endpoint: str | None
    client: Client
    token: Token
    secret_digest: str | None = None  # of a client's secret that is not kept


def path_of(url: str, *client: str) -> Path:
    """A login is found only by its server's own URL. `client` tells several for it apart."""
    name = digest(json.dumps([resource_of(url), *client]))
    return Path(home()).absolute() / "mcp-logins" / f"{name[:32]}.json"


def digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()


def locked(path: Path, until: float) -> AbstractContextManager[None]:
    """A refresh token may be good only once, so one process at a time renews a login."""
    try:
        path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise login_unavailable(
            f"cannot keep a token in {path.parent}: {error.strerror}"
        ) from error
    return locks.held(path.with_suffix(".lock"), until - time.monotonic())


def load(path: Path) -> Login | None:
    if not path.exists():
        return None
    try:
        stored = json.loads(files.read_text(path))
        if stored["schemaVersion"] > SCHEMA_VERSION:
            newer = login_unavailable(f"{path} was written by a newer Canary", "update Canary")
            newer.details[NEWER_VERSION] = stored["schemaVersion"]
            raise newer
        return _login(stored)
    except (ValueError, KeyError, TypeError, RecursionError):
        raise _damaged(path) from None


def save(path: Path, login: Login) -> None:
    """Call it while the login is locked."""
    stored = {
        "schemaVersion": SCHEMA_VERSION,
        "issuer": login.issuer,
        "resource": login.resource,
        "tokenEndpoint": login.token_endpoint,
        "revocationEndpoint": login.revocation_endpoint,
        "clientId": login.client.id,
        "clientSecret": login.client.secret,
        "clientSecretDigest": login.secret_digest,
        "authMethod": login.client.auth_method,
        "accessToken": login.token.access,
        "refreshToken": login.token.refresh,
        "scopes": list(login.token.scopes),
        "renewAt": login.token.renew_at,
    }
    files.write_json(path, stored, 0o600)


def _login(stored: dict[str, Any]) -> Login:
    renew_at = stored["renewAt"] and float(stored["renewAt"])
    token = Token(str(stored["accessToken"]), stored["refreshToken"], [*stored["scopes"]], renew_at)
    return Login(
        stored["issuer"],
        stored["resource"],
        stored["tokenEndpoint"],
        stored["revocationEndpoint"],
        Client(stored["clientId"], stored["clientSecret"], stored["authMethod"]),
        token,
        stored["clientSecretDigest"],
    )


def _damaged(path: Path) -> CanaryError:
    return login_unavailable(f"{path} is not a login of Canary's", "delete it, and log in again")
