"""The bearer token that guards the API."""

from __future__ import annotations

import os
import re
import secrets
from dataclasses import dataclass, field
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.system import files

VARIABLE = "CANARY_API_TOKEN"
SHORTEST_BEYOND_LOOPBACK = 16


@dataclass(frozen=True)
class Token:
    value: str = field(repr=False)
    source: str


def load(folder: Path, *, loopback: bool) -> Token:
    """From the environment, or else from a file that is made on first use."""
    if VARIABLE in os.environ:
        token = Token(os.environ[VARIABLE].strip(), f"${VARIABLE}")
    else:
        path = folder / "api-token"
        if not path.exists():
            files.write_text(path, secrets.token_urlsafe(32) + "\n", 0o600)
        token = Token(files.read_text(path).strip(), str(path))
    if not re.fullmatch("[!-~]+", token.value):
        raise CanaryError("INVALID_TOKEN", f"{token.source} must hold one word of ASCII text")
    if not loopback and len(token.value) < SHORTEST_BEYOND_LOOPBACK:
        needed = f"{SHORTEST_BEYOND_LOOPBACK} characters or more"
        message = f"beyond loopback, the token in {token.source} needs {needed}"
        raise CanaryError("INVALID_TOKEN", message)
    return token
