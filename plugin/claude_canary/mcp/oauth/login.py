"""Logging in to a server in a browser, and forgetting that login."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.mcp.client import connect
from claude_canary.mcp.contracts import Contract
from claude_canary.mcp.lookup import find_contract
from claude_canary.mcp.oauth import browser, discovery, grants, refusals, store
from claude_canary.mcp.oauth.discovery import Authority
from claude_canary.mcp.oauth.refusals import Challenge, scopes_in
from claude_canary.mcp.oauth.sources import BrowserLogin
from claude_canary.mcp.oauth.store import Login
from claude_canary.mcp.targets import Remote, headers_from, value_of
from claude_canary.report import Report
from claude_canary.system.terminal import progress
from claude_canary.system.text import counted

DEFAULT_WAIT_SECONDS = 300


class Options(NamedTuple):
    scope: str | None = None
    issuer: str | None = None
    client_id_env: str | None = None
    client_secret_env: str | None = None
    header_env: Mapping[str, str] = {}
    port: int = 0
    wait_seconds: float = DEFAULT_WAIT_SECONDS
    open_page: Callable[[str], None] | None = browser.open_page


class _NoToken:
    """A source of tokens that only notes what the server asks for."""

    def __init__(self) -> None:
        self.secrets: list[str] = []
        self.challenge: Challenge | None = None

    def token(self, until: float) -> str | None:
        return None

    def renew(self, challenge: Challenge, until: float) -> bool:
        self.challenge = challenge
        return False

    def advice(self, challenge: Challenge) -> str:
        return ""


def log_in(word: str | None, options: Options) -> Report:
    """Passes only once the server has taken the token."""
    if options.client_secret_env and not options.client_id_env:
        raise CanaryError("USAGE", "--client-secret-env needs --client-id-env")
    contract = find_contract(word)
    target = _without_authorization(contract, options.header_env)
    login = _consented(_authority(target, contract, options), options, contract.timeout)
    path = store.path_of(target.url)
    with store.locked(path, time.monotonic() + contract.timeout):
        store.save(path, login)
    try:
        with connect(replace(target, tokens=BrowserLogin(path)), contract.timeout) as client:
            tool_count = len(client.tools())
    except CanaryError as error:
        error.message = f"the login is stored, but {error.message}"
        raise

    summary = [f"Logged in to {contract.name}, which lists {counted(tool_count, 'tool')}."]
    if login.token.scopes:
        summary.append(f"Scope: {' '.join(login.token.scopes)}")
    if login.token.refresh:
        summary.append("Commands and monitors use this login, and renew it as it expires.")
    else:
        summary.append("There is no refresh token: log in again when this one expires.")
    if contract.bearer_env or contract.credentials.are_given:
        summary.append(f"The credentials in {contract.file} outrank the login.")
    data = {
        "target": contract.name,
        "issuer": login.issuer,
        "scopes": list(login.token.scopes),
        "renews": login.token.refresh is not None,
        "toolCount": tool_count,
    }
    return Report("mcp-login", "pass", summary, data=data)


def forget(word: str | None) -> Report:
    contract = find_contract(word)
    path = store.path_of(_remote(contract).url)
    if not path.exists():
        raise CanaryError("NOT_FOUND", f"there is no login to {contract.name}")
    until = time.monotonic() + contract.timeout
    is_revoked = False
    with store.locked(path, until):
        with suppress(CanaryError):
            login = store.load(path)
            if login and login.revocation_endpoint:
                endpoint = login.revocation_endpoint
                is_revoked = grants.revoke(endpoint, login.client, login.token, until)
        path.unlink(missing_ok=True)
    line = f"The login to {contract.name} is forgotten, but its issuer has not revoked it."
    if is_revoked:
        line = f"The login to {contract.name} is revoked and forgotten."
    data = {"target": contract.name, "forgotten": True, "revoked": is_revoked}
    return Report("mcp-login", "pass", [line], data=data)


def _remote(contract: Contract) -> Remote:
    if not isinstance(contract.target, Remote):
        raise CanaryError("USAGE", f"{contract.name} is a program, and only a URL has a login")
    return contract.target


def _without_authorization(contract: Contract, header_env: Mapping[str, str]) -> Remote:
    target = _remote(contract)
    headers = {**target.headers, **headers_from(None, {**contract.header_env, **header_env})}
    others = {name: value for name, value in headers.items() if name.lower() != "authorization"}
    return replace(target, headers=others)


def _authority(target: Remote, contract: Contract, options: Options) -> Authority:
    """A server may list its tools for anybody, and want a login only for calls."""
    listener = _NoToken()
    try:
        with connect(replace(target, tokens=listener), contract.timeout) as client:
            client.tools()
    except CanaryError as error:
        if error.code not in refusals.CODES:
            raise
    until = time.monotonic() + contract.timeout
    challenge = listener.challenge or Challenge()
    authority = discovery.discover(target.url, challenge, until, options.issuer)
    if authority.is_guessed and listener.challenge is None:
        raise CanaryError("USAGE", f"{contract.name} asks for no login, and offers none")
    browser.require_support(authority)
    return authority


def _consented(authority: Authority, options: Options, request_seconds: float) -> Login:
    def show(url: str) -> None:
        progress(f"Log in at this address, in a browser on this machine:\n{url}")
        if options.open_page:
            options.open_page(url)

    scopes = scopes_in(options.scope) or authority.scopes
    if scopes and authority.has_offline_access:
        scopes = scopes_in(*scopes, "offline_access")
    with browser.listening(options.port) as callback:
        if options.client_id_env:
            secret = options.client_secret_env and value_of(options.client_secret_env)
            client = grants.known_client(authority, value_of(options.client_id_env), secret or None)
        else:
            client = grants.register(authority, callback.uri, time.monotonic() + request_seconds)
        token = browser.consent(authority, client, scopes, callback, show, options.wait_seconds)
    return Login(
        authority.issuer,
        authority.resource,
        authority.token_endpoint,
        authority.revocation_endpoint,
        client,
        token,
    )
