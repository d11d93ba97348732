"""Every released schema is there, and takes what it took. So do the loaders, and scenarios keep their hashes."""

import pytest
from jsonschema import Draft202012Validator

from released.recordings import GIVEN, read_json, recorded
from released.shapes import broken_in_schema, shape_of_schema, shape_of_value
from released.user import write

# Valid files that users write, by the name of their schema.
SAMPLES = read_json(GIVEN / "samples.json")
FILE_NAMES = {
    "scenario": "sample.canary.yml",
    "team": "sample.team.yml",
    "suite": "sample.suite.yml",
    "rules": "claudemd.test.json",
    "gateway-matrix": "gateways.yml",
    "trust-policy": "sample.trust.yml",
    "lanes": "lanes.yml",
    "mcp-contract": "sample.mcp.yml",
    "pack": "canary-pack.yml",
    "config": ".canary/config.json",
}


@pytest.fixture
def released_schemas(user):
    def find():
        names = [one["name"] for one in user.json("schema")["schemas"]]
        return {name: shape_of_schema(user.json(f"schema {name}")) for name in names}

    return recorded("schemas", find)


def test_every_schema_keeps_its_name_keys_types_and_values(user, released_schemas):
    listed = {one["name"] for one in user.json("schema")["schemas"]}
    assert released_schemas.keys() - listed == set()
    problems = []
    for name, released in released_schemas.items():
        today = shape_of_schema(user.json(f"schema {name}"))
        problems += [f"{name}: {problem}" for problem in broken_in_schema(released, today)]
    assert not problems, "\n".join(problems)


@pytest.mark.parametrize("kind", FILE_NAMES)
def test_the_files_that_users_wrote_are_still_valid(user, kind):
    write("fixture/a.txt", "x")
    write("text", SAMPLES["scenario"][0])
    write("all.suite.yml", {"version": 1, "name": "all", "include": ["text"]})
    validator = Draft202012Validator(user.json(f"schema {kind}"))
    for sample in SAMPLES[kind]:
        validator.validate(sample)
        write(FILE_NAMES[kind], sample)
        user.json(f"validate {FILE_NAMES[kind]}")


def test_the_sample_scenarios_use_every_released_key(released_schemas):
    used = shape_of_value({"samples": SAMPLES["scenario"]})
    for parent, keys in released_schemas["scenario"].items():
        assert keys.keys() - used[".samples[]" + parent.rstrip(".")].keys() <= {"*"}, parent


def test_scenarios_keep_their_hashes(user):
    def hashes():
        found = {}
        for scenario in SAMPLES["scenario"]:
            write("sample.canary.yml", scenario)
            found[scenario["name"]] = user.json("run sample.canary.yml -e ./absent", status=3)["scenarioHash"]
        return {"scenarioHash": found}

    assert hashes() == recorded("hashes", hashes)
