"""What a word on the command line names: a URL, a contract file or a server of Claude Code's."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

from claude_canary.errors import CanaryError
from claude_canary.mcp import snapshots
from claude_canary.mcp.contracts import Contract, load_contract
from claude_canary.mcp.targets import Remote, Target, headers_from, secret_parameters
from claude_canary.system import files
from claude_canary.system.project import in_project

DEFAULT_CONTRACT = ".canary/mcp/server.mcp.yml"
_BASELINES = Path(".canary/mcp/baselines")
_LONGEST_SLUG = 80
_LONGEST_PLAIN_SEGMENT = 19  # a longer part of a URL's path may be a token


def default_contract() -> Path:
    return in_project(Path(DEFAULT_CONTRACT))


def find_contract(word: str | None) -> Contract:
    if word and "://" in word:
        return Contract(_name_of(word), Remote(word))
    path = in_project(Path(word or DEFAULT_CONTRACT))
    is_file = os.path.isfile(path) and path.name != ".mcp.json"
    if is_file and path.suffix.lower() in (".yml", ".yaml", ".json"):
        return load_contract(path)
    from claude_canary.mcp import project

    names = []
    if file := project.find_file(Path.cwd()):
        names = project.server_names(file)
        if word and word in names:
            return project.load_server(file, word)
    if is_file:
        return load_contract(path)
    if word and (contract := _configured(word)):
        return contract
    message = f"no target given, and no {DEFAULT_CONTRACT}"
    if word:
        message = f'no contract file or server named "{word}"'
    hint = "give a URL that starts with http:// or https://, a contract file, or a server's name"
    if names:
        hint += f": {', '.join(names)}"
    raise CanaryError("UNKNOWN_TARGET", message, hint=hint)


def passed_over(contract: Contract) -> Iterator[str]:
    """Of a server that is given by its name, and shares that and its snapshot with a contract."""
    if contract.written is None:
        return
    for path in sorted(default_contract().parent.glob("*.y*ml")):
        with suppress(CanaryError):
            other = load_contract(path)
            if other.name == contract.name and (other.calls or other.expect != contract.expect):
                yield (
                    f"the expect and calls of {os.path.relpath(path)} were not checked, "
                    f"as {contract.name} names Claude Code's entry; give that file instead"
                )


def find_source(word: str) -> Contract | Path:
    """A contract, or the path of a snapshot. A contract in JSON has no `schemaVersion`."""
    path = in_project(Path(word))
    is_json = word.endswith(".json") and os.path.isfile(path)
    if is_json and '"schemaVersion"' in files.read_text(path, snapshots.FILE_LIMIT):
        return path
    return find_contract(word)


def with_secrets(
    contract: Contract,
    bearer_env: str | None,
    header_env: Mapping[str, str],
) -> Target:
    """The contract's target, ready to connect to. The given variables outrank its own."""
    target = contract.target
    if not isinstance(target, Remote):
        return target
    variables = _lower_keys({**contract.header_env, **header_env})
    given = headers_from(bearer_env or contract.bearer_env, variables)
    return replace(target, headers={**_lower_keys(target.headers), **_lower_keys(given)})


def baseline_path(name: str) -> Path:
    """claude-code-canary's is found too. It keeps only ASCII, so different names share a file."""
    ours = _baseline_without(r"[^\w.-]+", name)
    theirs = _baseline_without(r"[^a-z0-9._-]+", name)
    if ours.exists() or not theirs.exists():
        return ours
    if snapshots.load(theirs).get("contract") == name:
        return theirs
    return ours


def _baseline_without(characters: str, name: str) -> Path:
    slug = re.sub(characters, "-", name.lower()).strip("-")[:_LONGEST_SLUG]
    return in_project(_BASELINES / f"{slug or 'server'}.json")


def _lower_keys(headers: Mapping[str, str]) -> dict[str, str]:
    return {name.lower(): value for name, value in headers.items()}


def _configured(name: str) -> Contract | None:
    from claude_canary.mcp.configured import configured_servers

    configured = configured_servers()
    for unusable in configured.unusable:
        if unusable.contract.name == name:
            raise unusable.error
    return next((contract for contract in configured.contracts if contract.name == name), None)


def _name_of(url: str) -> str:
    """Without the parts of a URL in which people put keys."""
    from claude_canary.system import http

    authority = http.origin(url).authority
    parts = urlsplit(url)
    name = authority + "/".join(map(_unless_token, parts.path.rstrip("/").split("/")))
    secret = secret_parameters(url)  # a new key is the same server
    pairs = parse_qsl(parts.query, keep_blank_values=True)
    if query := sorted((key, value) for key, value in pairs if key not in secret):
        name += f"?{_digest(urlencode(query))}"
    return name


def _unless_token(segment: str) -> str:
    if len(segment) > _LONGEST_PLAIN_SEGMENT:
        return _digest(segment)
    return segment


def _digest(text: str) -> str:
    from hashlib import sha256

    return "~" + sha256(text.encode(errors="replace")).hexdigest()[:8]
