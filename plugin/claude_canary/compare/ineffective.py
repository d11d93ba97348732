"""Changes to the configuration that cannot steer a run: the scenario has decided already."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from claude_canary.compare.unexercised import Change
from claude_canary.reports.checks import listing
from claude_canary.scenarios.scenario import Claude, Scenario
from claude_canary.suites.inputs import with_imports
from claude_canary.suites.named_scripts import SETTINGS

_INSTRUCTIONS = re.compile(
    r"(?:.*/)?(?:(?:CLAUDE|CLAUDE\.local|AGENTS)\.md|\.claude/(?:rules|output-styles)/.+\.md)"
)
IMPORTING = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", "AGENTS.md")
_MODEL = "model"
_MODEL_VARIABLE = "env.ANTHROPIC_MODEL"
_MODE = "permissions.defaultMode"
_FLAGS = {  # each setting, with the flags that outrank it
    _MODEL: ("--model",),
    _MODEL_VARIABLE: ("--model",),
    _MODE: ("--permission-mode", "--dangerously-skip-permissions"),
    "effortLevel": ("--effort",),
    "agent": ("--agent",),
}


def warnings(scenario: Scenario, change: Change) -> Iterator[str]:
    for_the_model = _instructions(change)
    for setting in _FLAGS:
        if _value(change.before, setting) == _value(change.after, setting):
            continue
        if stronger := _outranking(setting, scenario.claude):
            yield (
                f'warning: the sides differ in the setting "{setting}", but the scenario\'s '
                f"{stronger} overrides it on both; remove that to compare them"
            )
        elif setting in (_MODEL, _MODEL_VARIABLE):
            for_the_model.append("the model")
    if for_the_model and scenario.model == "scripted":
        yield (
            "warning: a script makes the same calls whatever the model is told, so this does not show "
            f"the effect of changing {listing(for_the_model)}; for that, compare a scenario with no script"
        )


def _instructions(change: Change) -> list[str]:
    top = change.repository.resolve()
    imported = {
        os.path.relpath(path, top).replace(os.sep, "/")
        for path in with_imports(top / name for name in IMPORTING)
    }
    return sorted(
        path for path in change.paths if _INSTRUCTIONS.fullmatch(path) or path in imported
    )


def _value(files: Mapping[str, Any], setting: str) -> list[Any]:
    """What the settings files that have it set it to."""
    found = [files.get(name) for name in SETTINGS]
    for key in setting.split("."):
        found = [one[key] for one in found if isinstance(one, dict) and key in one]
    return found


def _outranking(setting: str, claude: Claude) -> str | None:
    for word in claude.args:
        flag = word.partition("=")[0]
        if flag in _FLAGS[setting]:
            return flag
    if setting in (_MODEL, _MODEL_VARIABLE) and claude.model:
        return "claude.model"
    if setting == _MODEL and "ANTHROPIC_MODEL" in claude.env:
        return "ANTHROPIC_MODEL"
    if setting == _MODE and claude.permission_mode:
        return "claude.permission_mode"
    return None
