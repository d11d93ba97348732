"""Finding a server's authorization server, from the metadata that the two publish."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple
from urllib.parse import urlsplit

from claude_canary.errors import CanaryError
from claude_canary.formats.tree import quoted
from claude_canary.mcp.oauth import requests
from claude_canary.mcp.oauth.refusals import (
    Challenge,
    login_unavailable,
    scopes_in,
    unauthorized,
)
from claude_canary.mcp.oauth.requests import Answer
from claude_canary.mcp.wire import sequence
from claude_canary.system import http

_OF_RESOURCE = "/.well-known/oauth-protected-resource"
_OF_OAUTH = "/.well-known/oauth-authorization-server"
_OF_OPENID = "/.well-known/openid-configuration"


class Authority(NamedTuple):
    """An authorization server, and what to ask it for."""

    issuer: str
    resource: str
    scopes: Sequence[str]  # what the server wants, if the user names none
    token_endpoint: str
    authorization_endpoint: str | None
    registration_endpoint: str | None
    revocation_endpoint: str | None = None
    auth_methods: Sequence[str] = ()  # of the token endpoint
    has_pkce: bool = True
    names_itself: bool = False  # with `iss`, when it sends the browser back
    has_offline_access: bool = False
    is_guessed: bool = False  # nothing is published, as revision 2025-03-26 allows


def resource_of(url: str) -> str:
    """The server's canonical URL, which has no query and no slash at its end."""
    return f"{http.origin(url)}{_path(url)}"


def is_same_issuer(one: str, other: str) -> bool:
    """SDKs differ on a slash at the end."""
    return one.rstrip("/") == other.rstrip("/")


def discover(url: str, challenge: Challenge, until: float, issuer: str | None = None) -> Authority:
    """With `issuer`, no other authorization server is accepted."""
    requests.secure(url, "the server", url)
    described = _first(_resource_places(url, challenge), "resource", until)
    if described is None:
        return _without_resource_metadata(url, challenge, until, issuer)
    resource = str(described.text("resource"))
    if not _covers(resource, url):
        message = f"the server's metadata is for another resource, {quoted(resource)}"
        raise login_unavailable(message, "a token for that one is not sent to this one")
    chosen = _chosen_issuer(described, issuer)
    metadata = _metadata_of(chosen, url, until)
    if metadata is None:
        raise login_unavailable(f"the authorization server {quoted(chosen)} publishes no metadata")
    if not is_same_issuer(metadata.text("issuer") or "", chosen):
        raise _impostor(chosen, metadata)
    supported = scopes_in(*sequence(described.document.get("scopes_supported")))
    return _authority(metadata, url, resource, challenge.scopes or supported)


def _without_resource_metadata(
    url: str,
    challenge: Challenge,
    until: float,
    issuer: str | None,
) -> Authority:
    """In revision 2025-03-26, a server is its own authorization server."""
    own = str(http.origin(url))
    metadata = _metadata_of(issuer or own, url, until)
    if metadata is None and issuer:  # its issuer may have a path, and the metadata none
        metadata = _metadata_of(own, url, until)
    if metadata:
        named = metadata.text("issuer") or ""
        is_own = issuer is None and _covers(own, named)
        if not (is_own or is_same_issuer(named, issuer or own)):
            raise _impostor(issuer or own, metadata)
        return _authority(metadata, url, resource_of(url), challenge.scopes)
    if issuer and not is_same_issuer(issuer, own):
        raise login_unavailable(f"the authorization server {quoted(issuer)} publishes no metadata")
    return Authority(
        own,
        resource_of(url),
        challenge.scopes,
        token_endpoint=f"{own}/token",
        authorization_endpoint=f"{own}/authorize",
        registration_endpoint=f"{own}/register",
        is_guessed=True,
    )


def _resource_places(url: str, challenge: Challenge) -> list[str]:
    origin = http.origin(url)
    places = [f"{origin}{_OF_RESOURCE}{_path(url)}", f"{origin}{_OF_RESOURCE}"]
    if challenge.metadata_url:
        places.insert(0, requests.secure(challenge.metadata_url, "the server's metadata", url))
    return places


def _metadata_of(issuer: str, url: str, until: float) -> Answer | None:
    origin = http.origin(requests.secure(issuer, "the authorization server", url))
    path = _path(issuer)
    places = [
        f"{origin}{_OF_OAUTH}{path}",
        f"{origin}{_OF_OPENID}{path}",
        f"{origin}{path}{_OF_OPENID}",
    ]
    return _first(places, "token_endpoint", until)


def _first(places: Iterable[str], key: str, until: float) -> Answer | None:
    """The first document with this key. Some hosts answer any path with a page."""
    for place in dict.fromkeys(places):
        answer = requests.get(place, until)
        if answer.status == 200 and answer.text(key):
            return answer
    return None


def _chosen_issuer(described: Answer, wanted: str | None) -> str:
    listed = sequence(described.document.get("authorization_servers"))
    issuers = [issuer for issuer in listed if isinstance(issuer, str)]
    if not issuers:
        raise login_unavailable("the server's metadata names no authorization server")
    for issuer in issuers:
        if wanted is None or is_same_issuer(issuer, wanted):
            return issuer
    message = f"the server names the authorization server {quoted(issuers[0])}, not {wanted}"
    raise unauthorized(message, "nothing was sent to it; if you trust it, name it with --issuer")


def _authority(metadata: Answer, url: str, resource: str, scopes: Sequence[str]) -> Authority:
    def endpoint(key: str) -> str | None:
        written = metadata.text(key)
        return written and requests.secure(written, f"the {key}", url)

    def listed(key: str) -> list[str]:
        return [str(word) for word in sequence(metadata.document.get(key))]

    names_itself = metadata.document.get("authorization_response_iss_parameter_supported")
    return Authority(
        str(metadata.text("issuer")),
        resource,
        scopes,
        token_endpoint=str(endpoint("token_endpoint")),
        authorization_endpoint=endpoint("authorization_endpoint"),
        registration_endpoint=endpoint("registration_endpoint"),
        revocation_endpoint=endpoint("revocation_endpoint"),
        auth_methods=listed("token_endpoint_auth_methods_supported"),
        has_pkce="S256" in listed("code_challenge_methods_supported"),
        names_itself=names_itself is True,
        has_offline_access="offline_access" in listed("scopes_supported"),
    )


def _covers(resource: str, url: str) -> bool:
    """Whether the URL is the resource, or lies below it."""
    try:
        return f"{resource_of(url)}/".startswith(f"{resource_of(resource)}/")
    except CanaryError:
        return False


def _path(url: str) -> str:
    return urlsplit(url).path.rstrip("/")


def _impostor(issuer: str, metadata: Answer) -> CanaryError:
    named = quoted(metadata.text("issuer") or "")
    return login_unavailable(f"the metadata of {quoted(issuer)} is that of another issuer, {named}")
