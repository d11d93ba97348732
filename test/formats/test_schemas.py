"""The schemas of the files that users write agree with the loaders."""

import json
import re

import pytest
from jsonschema import Draft202012Validator

from claude_canary.cli.commands.schema import FORMATS, GROUPS, schema_of
from claude_canary.errors import CanaryError
from claude_canary.validation.kinds import KINDS
from rig.formats import SAMPLES, SCHEMA_OF_KIND, lay_out_what_samples_name, validator
from rig.reports import in_process

WRITTEN = [one.name for one in GROUPS["Files that you write"]]
NUMBERS = (-1, 0, 0.5, 2, 10**9, "1")
# What a loader refuses and no schema can know.
BEYOND_A_SCHEMA = (
    "needs a scr|and the lead has none|is not a folder|there is no suite|not a suite|is excluded"
    "|names no tool|names no hook|any number of calls|has no .refused_by|followed by == VALUE"
)


@pytest.fixture
def refusal(tmp_path, monkeypatch):
    """Why the loader refuses a document, or None."""
    monkeypatch.chdir(tmp_path)
    lay_out_what_samples_name(tmp_path)

    def load(name, document):
        kind = next(kind for kind in KINDS if SCHEMA_OF_KIND[kind.name] == name)
        path = tmp_path / "sample.json"
        path.unlink(missing_ok=True)
        path.write_text(json.dumps(document))
        try:
            kind.load(path)
        except CanaryError as error:
            return str(error)

    return load


def changes(value, place=""):
    """Each copy of the value that has one thing changed, with what that is."""
    if isinstance(value, dict):
        yield f"{place} with a new key", {**value, "unheard": "text"}
        for key in value:
            yield f"{place} without {key}", {other: value[other] for other in value if other != key}
            yield from ((what, {**value, key: new}) for what, new in changes(value[key], f"{place}.{key}"))
    if isinstance(value, list):
        for index, item in enumerate(value):
            for what, new in changes(item, f"{place}[{index}]"):
                yield what, [*value[:index], new, *value[index + 1 :]]
    others = {dict: [[]], list: [[], "text"], str: [" ", "text", 1], bool: ["true"], int: NUMBERS}[type(value)]
    yield from ((f"{place} = {other!r}", other) for other in (None, *others))


def keys_of(shape, place=""):
    """Every key that a schema names, as a path in which * is any item or any key."""
    for key, inner in shape.get("properties", {}).items():
        yield f"{place}.{key}"
        yield from keys_of(inner, f"{place}.{key}")
    for inner in (shape.get("items"), shape.get("additionalProperties")):
        yield from keys_of(inner, f"{place}.*") if inner else ()
    for option in shape.get("oneOf", ()):
        yield from keys_of(option, place)


def has(value, path):
    if not path:
        return True
    children = value.values() if isinstance(value, dict) else value
    if path[0] == "*":
        return any(has(child, path[1:]) for child in children)
    return path[0] in value and has(value[path[0]], path[1:])


@pytest.mark.parametrize("name", WRITTEN)
def test_a_schema_and_its_loader_take_and_refuse_the_same(name, refusal):
    disagreements, refused = [], 0
    for sample in SAMPLES[name]:
        assert refusal(name, sample) is None
        validator(name).validate(sample)
        for what, document in changes(sample):
            reason, fits = refusal(name, document), validator(name).is_valid(document)
            refused += not fits
            if fits != (reason is None) and not re.search(BEYOND_A_SCHEMA, reason or ""):
                disagreements.append(f"{what}: {reason or 'only the schema refuses it'}")
    assert disagreements == []
    assert refused > 20


@pytest.mark.parametrize("name", WRITTEN)
def test_the_samples_use_every_key_of_the_schema(name):
    keys = [key.split(".")[1:] for key in keys_of(schema_of(name))]
    assert [key for key in keys if not any(has(sample, key) for sample in SAMPLES[name])] == []


def test_every_schema_is_listed_and_printed_as_a_versioned_json_schema():
    assert [one["name"] for one in json.loads(in_process("schema", "--json").stdout)["schemas"]] == list(FORMATS)
    for name in FORMATS:
        printed = json.loads(in_process("schema", name).stdout)
        Draft202012Validator.check_schema(printed)
        assert printed["$id"].endswith(f":{name}:v1")


def test_an_unknown_schema(canary):
    done = canary("schema", "scenarios")
    assert (done.returncode, done.stdout) == (2, "")
    assert 'did you mean "scenario"?' in done.stderr
