"""A scenario as a document again, and the hash of what it means."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from claude_canary.scenarios.scenario import ChangedFiles, Policy, Scenario, Step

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
        elif key in ("setup", "verify"):
            document[key] = {"commands": value}
        else:
            document[key] = value
    return document


def to_yaml(scenario: Scenario) -> str:
    from claude_canary.formats import yaml

    return yaml.dump(to_document(scenario))


def scenario_hash(scenario: Scenario) -> str:
    """SHA-256 of what can change a run, whatever the syntax, comments, key order and defaults."""
    document = to_document(_without_empty_allow_lists(scenario))
    meaning = {key: value for key, value in document.items() if key not in _BESIDE_THE_RUN}
    text = json.dumps([meaning, scenario.watches_prompts], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()


def _without_empty_allow_lists(scenario: Scenario) -> Scenario:
    """Stored hashes were made with such a list counted as an absent one."""
    changed_files = scenario.expect.changed_files._replace(allow_nothing=False)
    return scenario._replace(
        expect=scenario.expect._replace(changed_files=changed_files),
        policy=scenario.policy._replace(allow_nothing=False),
    )


def _plain(value: Any) -> Any:
    if isinstance(value, Step):
        return _step(value)
    if isinstance(value, ChangedFiles):
        return _with_allow_list(value, "allow")
    if isinstance(value, Policy):
        return _with_allow_list(value, "allow_only")
    if hasattr(value, "_asdict"):
        return _record(value)
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_plain(item) for item in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value


def _record(record: Any) -> dict[str, Any]:
    """Without its defaults, so that a key added to the format later leaves every hash as it was."""
    defaults = record._field_defaults
    written = {}
    for key, item in record._asdict().items():
        if key not in defaults or item != defaults[key]:
            written[key] = _plain(item)
    return written


def _with_allow_list(record: ChangedFiles | Policy, key: str) -> dict[str, Any]:
    written = _record(record)
    if written.pop("allow_nothing", False):
        written.setdefault(key, [])
    return written


def _step(step: Step) -> dict[str, Any]:
    written = _record(step)
    if len(step.tools) == 1:
        written.update(written.pop("tools")[0])
    if step.tools or step.summary:
        return written
    return {"text": "", **written}
