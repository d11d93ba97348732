"""The part of a user's settings that logs them in, which an experiment keeps while it leaves out the rest."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from claude_canary.system import files

_KEYS = (
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "gcpAuthRefresh",
    "proxyAuthHelper",
    "forceLoginMethod",
    "forceLoginOrgUUID",
    "modelOverrides",
)
_VARIABLES = re.compile(
    r"(?:ANTHROPIC|AWS|AZURE|GOOGLE|GCLOUD|CLOUDSDK|VERTEX)_\w+|CLOUD_ML_REGION"
    r"|CLAUDE_CODE_(?:USE_(?:BEDROCK|VERTEX|FOUNDRY|MANTLE|ANTHROPIC_AWS)|SKIP_\w+_AUTH|CLIENT_\w+|OAUTH_\w+)"
    r"|CLAUDE_CODE_(?:API_KEY_HELPER_TTL_MS|CERT_STORE|DISABLE_EXPERIMENTAL_BETAS|DISABLE_NONESSENTIAL_TRAFFIC)"
    r"|NODE_EXTRA_CA_CERTS|(?i:(?:https?|no|all)_proxy)"
)


def login_settings(
    user_settings: Path, outranking: Iterable[Path], of_project: Iterable[Path] = ()
) -> dict[str, Any]:
    """Without what the `outranking` settings files set, as they would win in the user's own run too."""
    settings = files.json_object(user_settings)
    login = {key: settings[key] for key in _KEYS if key in settings}
    env = {name: value for name, value in _env(settings).items() if _VARIABLES.fullmatch(name)}
    for own in map(files.json_object, of_project):
        login.update({key: own[key] for key in _KEYS if key in own})
        for name, value in _env(own).items():
            # a project's choice of model is what an experiment may be about
            if _VARIABLES.fullmatch(name) and name != "ANTHROPIC_MODEL":
                env[name] = value
    for path in outranking:
        other = files.json_object(path)
        for key in other:
            login.pop(key, None)
        for name in _env(other):
            env.pop(name, None)
    if env:
        login["env"] = env
    return login


def _env(settings: dict[str, Any]) -> dict[str, Any]:
    env = settings.get("env")
    if isinstance(env, dict):
        return env
    return {}
