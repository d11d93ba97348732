"""The secrets of a setup, which its rules and its hooks' commands may spell out."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from claude_canary.host.requests import leaves
from claude_canary.host.setup.discovery import Setup
from claude_canary.system.redaction import redact, secret_values

# Each program has its own flag for a password. So after any flag, a value that is no plain word counts.
_AFTER_A_FLAG = re.compile(
    r"""(?:\s--?[A-Za-z][\w-]*[ =](?=["']?\S*[a-z])(?=\S*[A-Z])(?=\S*\d)"""
    r"""|\s--(?:pass|pwd?)[ =]|\b(?:redis|valkey)-cli\b[^;|&]* -a |\b(?:login|mongo\w*)\b[^;|&]* -p """
    r"""|\b(?:sqlcmd|bcp)\b[^;|&]* -P |\bldap\w+[^;|&]* -w )"""
    r"""["']?(?![-$])([\w!@#$%^&+=-]+)(?=[\s"')*]|:\*|$)"""
)


def values_of(setup: Setup) -> list[str]:
    """Those of Canary's own environment, of `env` in the settings, and of the servers and of rules."""
    surfaces = [
        *(scope.surface for scope in setup.scopes),
        *(plugin.surface for plugin in setup.plugins),
    ]
    tables = [scope.settings.get("env") for scope in setup.scopes]
    tables += [
        server.config.get(key)
        for one in surfaces
        for server in one.mcp_servers
        for key in ("env", "headers")
    ]
    named = [
        {name: str(value) for name, value in table.items()}
        for table in tables
        if isinstance(table, dict)
    ]
    values = [value for table in (dict(os.environ), *named) for value in secret_values(table)]
    for text in leaves([scope.settings.get("permissions") for scope in setup.scopes]):
        values += _AFTER_A_FLAG.findall(str(text))
    # Where a secret is kept is no secret, and a deny rule about that place has to stay as it is.
    return [
        value
        for value in values
        if not (value.startswith(("$", "~/", "./")) or os.path.exists(value))
    ]


def masked(text: str, values: Sequence[str]) -> str:
    return redact(text, values, is_command=True)
