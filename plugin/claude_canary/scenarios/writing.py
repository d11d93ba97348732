"""A scenario as a document again, and the hash of what it means."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from claude_canary.scenarios.scenario import Scenario, Step

# These choose a scenario or compare its runs; they cannot change how one run ends.
_BESIDE_THE_RUN = ("tags", "affects", "always_run", "regressions", "stability", "recording")


def to_document(scenario: Scenario) -> dict[str, Any]:
    """The shortest document that loads as this scenario."""
    document: dict[str, Any] = {"version": 1}
    for key, value in _plain(scenario._replace(path=None, resumes=())).items():
        if key == "prompts" and scenario.resumes:
            for place in reversed(scenario.resumes):
                value.insert(place, {"resume": True})
            document[key] = value
        elif key == "prompts" and len(value) == 1:
            document["prompt"] = value[0]
        else:
            document[key] = {"commands": value} if key in ("setup", "verify") else value
    return document


def to_yaml(scenario: Scenario) -> str:
    from claude_canary.formats import yaml

    return yaml.dump(to_document(scenario))


def scenario_hash(scenario: Scenario) -> str:
    """SHA-256 of what can change a run, whatever the file's syntax, comments, key order and spelt-out defaults."""
    meaning = {key: value for key, value in to_document(scenario).items() if key not in _BESIDE_THE_RUN}
    return hashlib.sha256(json.dumps([meaning, scenario.watches_prompts], sort_keys=True).encode()).hexdigest()


def _plain(value: Any) -> Any:
    if isinstance(value, Step):
        return _step(value)
    if hasattr(value, "_asdict"):
        return _record(value)
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_plain(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _record(record: Any) -> dict[str, Any]:
    """Without its defaults, so that a key added to the format later leaves every hash as it was."""
    defaults = record._field_defaults
    return {key: _plain(item) for key, item in record._asdict().items() if key not in defaults or item != defaults[key]}


def _step(step: Step) -> dict[str, Any]:
    written = _record(step)
    if len(step.tools) == 1:
        written.update(written.pop("tools")[0])
    return written if step.tools or step.summary else {"text": "", **written}
