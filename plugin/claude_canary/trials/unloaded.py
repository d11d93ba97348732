"""The plugins that a run was given and that did not load. Claude Code goes on without them."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.host import sandbox
from claude_canary.report import Check
from claude_canary.system import files
from claude_canary.trials.observation import Observation
from claude_canary.trials.workspace import filled


def checks(seen: Observation, args: Sequence[str]) -> Iterator[Check]:
    """`fail` and not `error`, so that a change which repairs the plugin can pass a comparison."""
    folders = _folders(seen, args)
    if not folders:
        return
    errors = seen.stream.init.get("plugin_errors") or ()
    reasons = [str(one.get("message")) for one in errors if _is_fatal(str(one.get("plugin")))]
    # 2.1.113 reports no errors, and nor does a terminal session
    reasons = reasons or [reason for folder in folders for reason in _malformed(folder)]
    if reasons:
        yield Check("plugins", "fail", "each plugin of the run loads", "; ".join(reasons))


def warnings(seen: Observation) -> Iterator[str]:
    init = seen.stream.init
    errors = init.get("plugin_errors") or ()
    for error in errors:
        name, _, source = str(error.get("plugin")).partition("@")
        if source == "inline":
            yield f"the plugin {name} did not load in full: {error.get('message')}"
    args = [*seen.trial.scenario.claude.args, *seen.trial.args]
    if "plugins" not in init or seen.trial.scenario.expect.plugins_loaded:
        return
    if any(_is_fatal(str(error.get("plugin"))) for error in errors):
        return
    loaded = [Path(os.path.realpath(str(one.get("path")))) for one in init["plugins"]]
    for folder in filter(os.path.isdir, _folders(seen, args)):
        if not any(path.is_relative_to(folder) for path in loaded):
            yield f"Claude Code loaded no plugin from the folder {folder.name}"


def _is_fatal(plugin: str) -> bool:
    """One that did not load has no name, only its place among the flags."""
    return plugin.startswith("inline[")


def _folders(seen: Observation, args: Sequence[str]) -> list[Path]:
    """Those that exist: a missing one has a check of its own."""
    named = sandbox.values("--plugin-dir", filled(args, seen.workspace))
    paths = (Path(os.path.realpath(seen.workspace.root / name)) for name in named)
    return [path for path in paths if os.path.exists(path)]


def _malformed(folder: Path) -> Iterator[str]:
    manifest = folder / ".claude-plugin" / "plugin.json"
    try:
        if os.path.isfile(manifest):
            json.loads(files.read_text(manifest))
    except (CanaryError, ValueError, RecursionError) as error:
        yield f"the plugin.json of {folder.name} is not valid JSON: {error}"
