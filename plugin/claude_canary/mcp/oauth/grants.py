"""Asking an authorization server for a client and for tokens."""

from __future__ import annotations

import json
import re
import time
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import quote_plus, urlencode

from claude_canary.errors import CanaryError
from claude_canary.mcp.oauth import requests
from claude_canary.mcp.oauth.discovery import Authority
from claude_canary.mcp.oauth.refusals import login_unavailable, reason, scopes_in, unauthorized
from claude_canary.mcp.oauth.requests import Answer

TOKEN_FORM = re.compile(r"[!-~]{1,16000}")
_PUBLIC = "none"
_BASIC = "client_secret_basic"
_POST = "client_secret_post"
_EARLY_SECONDS = 60
_PASSING_TROUBLES = ("server_error", "temporarily_unavailable", "slow_down")
_SECRET_FIELDS = ("code", "code_verifier", "refresh_token")


@dataclass(frozen=True)
class Client:
    id: str
    secret: str | None = field(default=None, repr=False)
    auth_method: str = _PUBLIC


@dataclass(frozen=True)
class Token:
    access: str = field(repr=False)
    refresh: str | None = field(repr=False)
    scopes: Sequence[str]
    renew_at: float | None  # in Unix seconds, a little before it expires

    @property
    def is_stale(self) -> bool:
        return self.renew_at is not None and time.time() >= self.renew_at


def known_client(authority: Authority, client_id: str, secret: str | None) -> Client:
    """One that the user has registered."""
    if secret is None:
        return Client(client_id)
    if _POST in authority.auth_methods and _BASIC not in authority.auth_methods:
        return Client(client_id, secret, _POST)
    return Client(client_id, secret, _BASIC)


def register(authority: Authority, redirect_uri: str, until: float) -> Client:
    hint = f"register {redirect_uri} with it, and give --client-id-env and --port"
    if authority.registration_endpoint is None:
        raise unauthorized(f"{authority.issuer} does not let a client register itself", hint)
    methods = [one for one in (_PUBLIC, _BASIC, _POST) if one in authority.auth_methods]
    method = next(iter(methods), _PUBLIC)
    wanted = {
        "client_name": "Canary",
        "application_type": "native",
        "redirect_uris": [redirect_uri],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": method,
    }
    headers = {"Content-Type": "application/json"}
    answer = requests.post(authority.registration_endpoint, headers, json.dumps(wanted), until)
    client_id = answer.text("client_id")
    if answer.status >= 300 or client_id is None:
        if authority.is_guessed:
            raise _no_oauth()
        raise unauthorized(f"{authority.issuer} registered no client: {_said(answer, ())}", hint)
    secret = answer.text("client_secret")
    granted = answer.text("token_endpoint_auth_method")
    if secret and granted in (_PUBLIC, _BASIC, _POST):
        return Client(client_id, secret, granted)
    if secret and list(authority.auth_methods) == [_PUBLIC]:
        return Client(client_id)
    return known_client(authority, client_id, secret)


def ask_for_token(
    endpoint: str,
    client: Client,
    form: Mapping[str, str],
    scopes: Sequence[str],
    until: float,
) -> Token:
    """`scopes` are those that the token has unless the answer says otherwise."""
    asked_at = time.time()
    answer = _post_form(endpoint, client, form, until)
    access = answer.text("access_token")
    if answer.status != 200 or access is None:
        secrets = [client.secret or "", *(form.get(name, "") for name in _SECRET_FIELDS)]
        raise _no_token(answer, secrets)
    is_bearer = (answer.text("token_type") or "bearer").lower() == "bearer"
    if not (is_bearer and TOKEN_FORM.fullmatch(access)):
        raise login_unavailable("the authorization server gave something other than a bearer token")
    return Token(
        access,
        answer.text("refresh_token") or form.get("refresh_token"),
        scopes_in(answer.text("scope")) or tuple(scopes),
        _renewal_time(answer, asked_at),
    )


def revoke(endpoint: str, client: Client, token: Token, until: float) -> bool:
    form = {"token": token.refresh or token.access}
    return _post_form(endpoint, client, form, until).status == 200


def _post_form(endpoint: str, client: Client, form: Mapping[str, str], until: float) -> Answer:
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    fields = {**form, "client_id": client.id}
    if client.secret and client.auth_method == _BASIC:
        pair = ":".join(quote_plus(part, errors="replace") for part in (client.id, client.secret))
        headers["Authorization"] = f"Basic {b64encode(pair.encode()).decode()}"
    elif client.secret and client.auth_method == _POST:
        fields["client_secret"] = client.secret
    return requests.post(endpoint, headers, urlencode(fields, errors="replace"), until)


def _renewal_time(answer: Answer, asked_at: float) -> float | None:
    written = str(answer.document.get("expires_in"))  # some servers send the number as text
    if not re.fullmatch(r"[0-9]{1,10}(\.[0-9]+)?", written):
        return None
    lifetime = float(written)
    return asked_at + lifetime - min(_EARLY_SECONDS, lifetime / 2)


def _no_token(answer: Answer, secrets: Sequence[str]) -> CanaryError:
    error = answer.text("error")
    said = _said(answer, secrets)
    is_refusal = bool(error) or answer.status in (400, 401, 403)
    if error in _PASSING_TROUBLES or not is_refusal:
        return login_unavailable(f"the authorization server gave no token: {said}")
    refusal = unauthorized(f"the authorization server refused a token: {said}")
    if error:
        refusal.details["oauthError"] = reason(error, "", secrets)
    return refusal


def _said(answer: Answer, secrets: Sequence[str]) -> str:
    said = reason(answer.text("error"), answer.text("error_description"), secrets)
    return said or f"HTTP {answer.status}"


def _no_oauth() -> CanaryError:
    hint = "if it takes a fixed key, give that with --bearer-env VAR or --header-env Name=VAR"
    return unauthorized("the server publishes no OAuth metadata, and registers no client", hint)
