"""Writing a scenario that Canary made to a file of the user's."""

from __future__ import annotations

import os
from pathlib import Path

from claude_canary.errors import CanaryError
from claude_canary.scenarios.scenario import Scenario
from claude_canary.scenarios.writing import to_document, to_yaml
from claude_canary.system import files


def check_target(path: Path, if_it_exists: str | None) -> None:
    """`if_it_exists` is the hint with which an existing file is refused; None lets it be replaced."""
    if path.suffix.lower() not in (".yml", ".yaml", ".json"):
        raise CanaryError(
            "USAGE",
            f"{path}: a scenario is saved as YAML or JSON",
            hint="end the name in .canary.yml",
        )
    if if_it_exists and os.path.lexists(path):
        raise CanaryError("FILE_EXISTS", f"{path} exists", hint=if_it_exists)
    folder = next(place for place in path.absolute().parents if place.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise CanaryError(
            "UNWRITABLE_FILE", f"cannot write {path}: {folder} is no folder that you may write to"
        )


def save_scenario(scenario: Scenario, path: Path) -> None:
    if path.suffix.lower() == ".json":
        files.write_json(path, to_document(scenario))
    else:
        files.write_text(path, to_yaml(scenario))
