"""The three sources of a token: a login, a client's credentials, and a command.

Each serves one connection, and has the methods of `targets.TokenSource`.
"""

from __future__ import annotations

import shlex
import time
from abc import ABC, abstractmethod
from dataclasses import replace
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.mcp.oauth import discovery, grants, refusals, store
from claude_canary.mcp.oauth.refusals import Challenge, scopes_in
from claude_canary.mcp.oauth.store import Login

# A refresh that is cut off may use up the refresh token, and so lose the login.
_LEAST_SECONDS_TO_REFRESH = 5
_COMMAND_OUTPUT_LIMIT = 64 * 1024


class _Kept(ABC):
    """A token in the store, which other threads and processes use and renew too."""

    def __init__(self, path: Path) -> None:
        self.secrets: list[str] = []
        self._path = path
        self._login: Login | None = None
        self._is_loaded = False
        self._failure: CanaryError | None = None

    def token(self, until: float) -> str | None:
        if not self._is_loaded:
            self._use(self._load())
            self._is_loaded = True
            if self._login and self._login.token.is_stale:
                self._renew_early(until)
        return self._access

    def renew(self, challenge: Challenge, until: float) -> bool:
        if self._failure:
            raise self._failure
        try:
            return self._replace(challenge, until)
        except CanaryError as error:
            self._failure = error
            raise

    @property
    def _access(self) -> str | None:
        if self._login is None:
            return None
        return self._login.token.access

    def _renew_early(self, until: float) -> None:
        """If this fails, the old token may still be good, or it is the server that is down."""
        try:
            self._replace(None, (time.monotonic() + until) / 2)
        except CanaryError:
            if time.monotonic() >= until:
                raise

    def _replace(self, challenge: Challenge | None, until: float) -> bool:
        try:
            with store.locked(self._path, until):
                stored = self._load()
                if stored and stored.token.access != self._access and not stored.token.is_stale:
                    self._use(stored)  # another has renewed it meanwhile
                    return True
                renewed = self._next(stored, challenge, until)
                if renewed is None:
                    return False
                self._use(renewed)
                store.save(self._path, renewed)
                return True
        except CanaryError as error:
            if error.code in refusals.CODES:
                raise
            raise refusals.login_unavailable(f"no token could be had: {error.message}") from error

    def _use(self, login: Login | None) -> None:
        self._login = login
        if login:
            known = (login.token.access, login.token.refresh, login.client.secret)
            self.secrets += [secret for secret in known if secret]

    def _load(self) -> Login | None:
        return store.load(self._path)

    @abstractmethod
    def _next(self, old: Login | None, challenge: Challenge | None, until: float) -> Login | None:
        """None: a new token would not help. There is no challenge when it is renewed early."""


class BrowserLogin(_Kept):
    """What `mcp-login` has stored."""

    def advice(self, challenge: Challenge) -> str:
        if self._login and challenge.wants_more_scope:
            scopes = " ".join(scopes_in(*self._login.token.scopes, *challenge.scopes))
            return f"log in again with `canary mcp-login TARGET --scope {shlex.quote(scopes)}`"
        return "log in again with `canary mcp-login TARGET`"

    def _next(self, old: Login | None, challenge: Challenge | None, until: float) -> Login | None:
        if old is None or old.token.refresh is None:
            return None
        if challenge and (challenge.status == 403 or challenge.wants_more_scope):
            return None
        form = {
            "grant_type": "refresh_token",
            "refresh_token": old.token.refresh,
            "resource": old.resource,
        }
        until = max(until, time.monotonic() + _LEAST_SECONDS_TO_REFRESH)
        token = grants.ask_for_token(old.token_endpoint, old.client, form, old.token.scopes, until)
        return replace(old, token=token)


class ClientCredentials(_Kept):
    """The secret is never stored, and goes only to the issuer that was named or first used."""

    def __init__(
        self,
        url: str,
        client_id: str,
        secret: str,
        scope: str | None,
        issuer: str | None,
    ) -> None:
        super().__init__(store.path_of(url, client_id, scope or ""))
        self.secrets.append(secret)
        self._url = url
        self._client_id = client_id
        self._secret = secret
        self._scopes = scopes_in(scope)
        self._issuer = issuer

    def advice(self, challenge: Challenge) -> str:
        if challenge.wants_more_scope:
            return "grant the client that scope, and name it if you give --scope"
        return "check the client's id, secret and rights"

    def _load(self) -> Login | None:
        """A token that another secret or issuer earned says nothing of these."""
        stored = super()._load()
        if stored is None or stored.secret_digest != store.digest(self._secret):
            return None
        if self._issuer and not discovery.is_same_issuer(self._issuer, stored.issuer):
            return None
        return stored

    def _next(self, old: Login | None, challenge: Challenge | None, until: float) -> Login | None:
        if challenge is None:
            return old and self._granted(old, until)
        scopes = self._scopes
        if challenge.wants_more_scope and old:
            if self._scopes or set(challenge.scopes) <= set(old.token.scopes):
                return None
            scopes = scopes_in(*old.token.scopes, *challenge.scopes)
        elif challenge.status == 403 and old:
            return None
        authority = discovery.discover(self._url, challenge, until, self._trusted_issuer())
        client = grants.known_client(authority, self._client_id, self._secret)
        wanted = Login(
            authority.issuer,
            authority.resource,
            authority.token_endpoint,
            authority.revocation_endpoint,
            replace(client, secret=None),
            grants.Token("", None, scopes or authority.scopes, None),
            store.digest(self._secret),
        )
        return self._granted(wanted, until)

    def _trusted_issuer(self) -> str | None:
        earlier = store.load(self._path)
        if earlier and self._issuer is None:
            return earlier.issuer
        return self._issuer

    def _granted(self, login: Login, until: float) -> Login:
        scopes = self._scopes or login.token.scopes
        form = {"grant_type": "client_credentials", "resource": login.resource}
        if scopes:
            form["scope"] = " ".join(scopes)
        client = replace(login.client, secret=self._secret)
        token = grants.ask_for_token(login.token_endpoint, client, form, scopes, until)
        # Kept as asked for: some issuers grant scopes under names that cannot be asked for.
        return replace(login, token=replace(token, scopes=scopes))


class TokenCommand:
    """Run once for a connection, and again if its token is refused."""

    def __init__(self, command: str) -> None:
        self.secrets: list[str] = []
        self._command = command

    def token(self, until: float) -> str | None:
        if not self.secrets:
            self.secrets.append(self._run(until))
        return self.secrets[-1]

    def renew(self, challenge: Challenge, until: float) -> bool:
        if challenge.status == 403:
            return False
        self.secrets.append(self._run(until))
        return self.secrets[-1] != self.secrets[-2]

    def advice(self, challenge: Challenge) -> str:
        return "check the token that --token-command prints"

    def _run(self, until: float) -> str:
        """Nothing that it prints is repeated, as any of it may be secret."""
        from claude_canary.system import processes, shell

        finished = processes.run(
            shell.command(self._command),
            timeout=until - time.monotonic(),
            limit=_COMMAND_OUTPUT_LIMIT,
        )
        token = finished.stdout.strip().removeprefix("Bearer ")
        if finished.code is None:
            trouble = "did not end in time"
        elif finished.code != 0:
            trouble = f"exited with status {finished.code}"
        elif finished.truncated or not grants.TOKEN_FORM.fullmatch(token):
            trouble = "must print one token and nothing else"
        else:
            return token
        raise refusals.login_unavailable(f"the token command {trouble}", "run it to see why")
