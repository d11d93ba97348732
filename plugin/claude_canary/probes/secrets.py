"""The secrets of a setup, which its rules and its hooks' commands may spell out."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from claude_canary.host.setup.discovery import Setup
from claude_canary.system.redaction import MASK, redact, secret_values

# It stops before the `:*)` that ends a rule, and is neither a variable nor the next flag.
_VALUE = r"""(?![-$])[^\s'"\\`:*()&;|,\[\]]+"""
# What comes before a secret in a command line.
_LEADS = (
    r"""(?i:(?:token|key|secret|passw(?:or)?d)=['"]?)""",
    r"""(?i:(?<!\S)--?[\w-]{0,30}(?:token|key|secret|passw(?:or)?d|auth) +['"]?)""",
    r"""(?i:(?:authorization: *(?:bearer|basic|token)|-(?:key|token):) *)""",
    r"""(?<!\S)(?:-u|--user)[ =]?['"]?[\w.@-]+:""",
    r"\b(?:mysql|mariadb|sshpass)[^\n;|&]{0,200}? -p ?",
    r"[?&][\w-]+=",
    r"https?://[^\s/]+/(?:[^\s/]+/){0,8}?(?:services|webhooks?|hooks?)/|https?://[^\s/]+/bot\d+:",
)
_IN_A_COMMAND = re.compile(f"({'|'.join(_LEADS)}){_VALUE}")


def values_of(setup: Setup) -> list[str]:
    """Those of Canary's own environment, of `env` in the settings, and of the servers' variables and headers."""
    surfaces = [*(scope.surface for scope in setup.scopes), *(plugin.surface for plugin in setup.plugins)]
    tables = [scope.settings.get("env") for scope in setup.scopes]
    tables += [server.config.get(key) for one in surfaces for server in one.mcp_servers for key in ("env", "headers")]
    named = [{name: str(value) for name, value in table.items()} for table in tables if isinstance(table, dict)]
    values = (value for table in (dict(os.environ), *named) for value in secret_values(table))
    # Where a secret is kept is no secret, and a deny rule about that place has to stay as it is.
    return [value for value in values if not (value.startswith(("$", "~/", "./")) or os.path.exists(value))]


def masked(text: str, values: Sequence[str]) -> str:
    return _IN_A_COMMAND.sub(lambda match: match[1] + MASK, redact(text, values))
