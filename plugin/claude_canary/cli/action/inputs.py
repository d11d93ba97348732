"""The Action's inputs, which action.yml hands over as INPUT_* variables."""

from __future__ import annotations

import os
from collections.abc import Mapping

from claude_canary.errors import CanaryError
from claude_canary.formats.tree import quoted

Inputs = Mapping[str, str]  # by the names in action.yml; a blank one is absent

_PREFIX = "INPUT_"


def take_inputs() -> Inputs:
    """They leave the environment, so that nothing that Canary starts takes them for its own."""
    given = {
        name: os.environ.pop(name).strip() for name in list(os.environ) if name.startswith(_PREFIX)
    }
    return {
        name.removeprefix(_PREFIX).lower().replace("_", "-"): value
        for name, value in given.items()
        if value
    }


def switch(inputs: Inputs, name: str, default: bool = False) -> bool:
    value = inputs.get(name, str(default)).lower()
    if value not in ("true", "false"):
        raise CanaryError(
            "USAGE", f'the input "{name}" must be true or false, not {quoted(inputs[name])}'
        )
    return value == "true"


def required(inputs: Inputs, name: str) -> str:
    if name not in inputs:
        raise CanaryError("USAGE", f'the mode {mode_of(inputs)} needs the input "{name}"')
    return inputs[name]


def mode_of(inputs: Inputs) -> str:
    return inputs.get("mode", "compare")
