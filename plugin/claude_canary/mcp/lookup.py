"""What a word on the command line names: a URL, a contract file or a server of the project's `.mcp.json`."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

from claude_canary.errors import CanaryError
from claude_canary.mcp import snapshots
from claude_canary.mcp.contracts import Contract, load_contract
from claude_canary.mcp.targets import Remote, Target, headers_from, secret_parameters
from claude_canary.system import files

DEFAULT_CONTRACT = ".canary/mcp/server.mcp.yml"
_BASELINES = Path(".canary/mcp/baselines")
_LONGEST_PLAIN_SEGMENT = 19  # a longer part of a URL's path may be a token
# A program's secrets are guessed from their variables' names, and masking KEY_TYPE=string would garble every schema.
_WORD = re.compile(r"[a-z]{1,10}")


def find_contract(word: str | None) -> Contract:
    if word and "://" in word:
        return Contract(_name_of(word), Remote(word))
    path = Path(word or DEFAULT_CONTRACT)
    if path.suffix.lower() in (".yml", ".yaml", ".json") and os.path.isfile(path) and path.name != ".mcp.json":
        return load_contract(path)
    from claude_canary.mcp import project

    file = project.find_file(Path.cwd())
    names = project.server_names(file) if file else []
    if file and word in names:
        return project.load_server(file, str(word))
    if os.path.isfile(path) and path.name != ".mcp.json":
        return load_contract(path)
    hint = "give a URL that starts with http:// or https://, a contract file, or a server's name in .mcp.json"
    message = f'no contract file or server named "{word}"' if word else f"no target given, and no {DEFAULT_CONTRACT}"
    raise CanaryError("UNKNOWN_TARGET", message, hint=f"{hint}: {', '.join(names)}" if names else hint)


def find_source(word: str) -> Contract | Path:
    """A contract, or the path of a stored snapshot. Contracts may be JSON too, but have no `schemaVersion`."""
    text = files.read_text(Path(word), snapshots.FILE_LIMIT) if word.endswith(".json") and os.path.isfile(word) else ""
    return Path(word) if '"schemaVersion"' in text else find_contract(word)


def with_secrets(contract: Contract, bearer_env: str | None, header_env: Mapping[str, str]) -> Target:
    """The contract's target, ready to connect to. The given variables outrank the contract's own."""
    target = contract.target
    if not isinstance(target, Remote):
        from claude_canary.system.redaction import secret_values

        guessed = [*target.secrets, *secret_values(target.env), *secret_values(os.environ)]
        return replace(target, secrets=[value for value in guessed if not _WORD.fullmatch(value)])
    variables = {name.lower(): variable for name, variable in {**contract.header_env, **header_env}.items()}
    given = headers_from(bearer_env or contract.bearer_env, variables)
    headers = {name.lower(): value for name, value in (*target.headers.items(), *given.items())}
    return replace(target, headers=headers)


def baseline_path(name: str) -> Path:
    """claude-code-canary keeps only ASCII letters, which gives different names one file. Its files are still found."""
    theirs, ours = (
        _BASELINES / f"{re.sub(others, '-', name.lower()).strip('-')[:80] or 'server'}.json"
        for others in (r"[^a-z0-9._-]+", r"[^\w.-]+")
    )
    return theirs if theirs != ours and not ours.exists() and _is_snapshot_of(theirs, name) else ours


def _is_snapshot_of(path: Path, name: str) -> bool:
    return path.exists() and snapshots.load(path).get("contract") == name


def _name_of(url: str) -> str:
    """Without the parts of a URL in which people put keys."""
    from claude_canary.system import http

    authority = http.origin(url).authority
    segments = urlsplit(url).path.rstrip("/").split("/")
    path = "/".join(part if len(part) <= _LONGEST_PLAIN_SEGMENT else _digest(part) for part in segments)
    secret = secret_parameters(url)  # a new key is the same server
    query = sorted(pair for pair in parse_qsl(urlsplit(url).query, keep_blank_values=True) if pair[0] not in secret)
    return authority + path + (f"?{_digest(urlencode(query))}" if query else "")


def _digest(text: str) -> str:
    from hashlib import sha256

    return "~" + sha256(text.encode(errors="replace")).hexdigest()[:8]
