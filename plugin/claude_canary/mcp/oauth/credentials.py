"""What a user states about getting tokens, and the source of tokens that follows from it."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.mcp.targets import Remote, TokenSource, value_of


class Credentials(NamedTuple):
    """With the names of variables, never their values."""

    client_id_env: str | None = None
    client_secret_env: str | None = None
    scope: str | None = None
    issuer: str | None = None
    token_command: str | None = None

    @property
    def are_given(self) -> bool:
        return self != Credentials()

    @property
    def variables(self) -> list[str]:
        return [name for name in (self.client_id_env, self.client_secret_env) if name is not None]

    @property
    def fault(self) -> str | None:
        """Why these make no sense together."""
        if any(value is not None and not value.strip() for value in self):
            return "a client's variable, a scope, an issuer or a token command is empty"
        if len(self.variables) == 1:
            return "client credentials need the variables of both the id and the secret"
        if self.variables and self.token_command:
            return "give either client credentials or a token command"
        if (self.scope or self.issuer) and not self.variables:
            return "a scope or an issuer goes with client credentials, or with `canary mcp-login`"
        return None


def authorized(target: Remote, credentials: Credentials, *, may_use_login: bool = True) -> Remote:
    """With its source of tokens. A stored login is the last resort."""
    if credentials.fault:
        raise CanaryError("USAGE", credentials.fault)
    if "authorization" not in map(str.lower, target.headers):
        return replace(target, tokens=_source(target.url, credentials, may_use_login))
    if credentials.are_given:
        message = "the Authorization header is given twice"
        hint = "keep one of a bearer, a header, client credentials and a token command"
        raise CanaryError("USAGE", message, hint=hint)
    return target


def with_token_in_headers(target: Remote, seconds: float) -> Remote:
    """For another program, which cannot renew it. So the token is first seen to work."""
    if target.tokens is None:
        return target
    import time

    from claude_canary.mcp.client import connect

    try:
        with connect(target, seconds) as client:
            client.tools()
        token = target.tokens.token(time.monotonic() + seconds)
    except CanaryError:
        return target  # whoever reads the server reports it
    if token is None:
        return target
    return replace(target, headers={**target.headers, "Authorization": f"Bearer {token}"})


def _source(url: str, credentials: Credentials, may_use_login: bool) -> TokenSource | None:
    from claude_canary.mcp.oauth import sources, store

    if credentials.token_command:
        return sources.TokenCommand(credentials.token_command)
    if credentials.variables:
        client_id, secret = map(value_of, credentials.variables)
        return sources.ClientCredentials(
            url,
            client_id,
            secret,
            credentials.scope,
            credentials.issuer,
        )
    if may_use_login and store.path_of(url).exists():
        return sources.BrowserLogin(store.path_of(url))
    return None
