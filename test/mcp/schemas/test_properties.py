"""The comparison against the values that each schema accepts, with the jsonschema package as the judge."""

from collections import Counter
from random import Random

import pytest
from jsonschema import Draft202012Validator

from claude_canary.mcp.changes import CLASSES
from claude_canary.mcp.schemas.comparison import input_changes, output_changes
from claude_canary.mcp.schemas.keywords import CONSTRAINING
from rig import schema_samples

PAIRS = 250


def accepted(schema):
    validator = Draft202012Validator(schema)
    return {index for index, value in enumerate(schema_samples.VALUES) if validator.is_valid({"x": value})}


def classes(changes):
    return {change.kind for change in changes}


@pytest.mark.long
def test_a_lost_value_never_passes_and_a_gained_one_is_never_silent():
    seen = Counter()
    for seed in range(PAIRS):
        random = Random(seed)
        old = schema_samples.document(random)
        new = schema_samples.edited(random, old)
        before, after = accepted(old), accepted(new)
        found = classes(input_changes("input", old, new))
        for lost, verdict in ((before - after, found), (after - before, classes(output_changes("output", old, new)))):
            assert not lost or verdict & {"breaking", "undecided"}, (seed, old, new)
            assert before == after or verdict, (seed, old, new)
        if "breaking" in found:
            seen["breaking, shown by a value" if before - after else "breaking, with no value at hand"] += 1
        else:
            seen["undecided" if "undecided" in found else "passed"] += 1
    # Failing everything would satisfy the above. The values at hand are few, so some real losses have no example.
    assert seen["passed"] > PAIRS * 0.45, seen
    assert seen["undecided"] < PAIRS * 0.15, seen
    assert seen["breaking, with no value at hand"] < seen["breaking, shown by a value"] * 0.35, seen


def test_another_spelling_is_no_change():
    for seed in range(PAIRS):
        random = Random(seed)
        old = schema_samples.document(random)
        new = schema_samples.respelled(random, old)
        assert input_changes("input", old, new) == [], (seed, old, new)
        assert output_changes("output", old, new) == [], (seed, old, new)


def test_a_malformed_schema_gets_a_verdict():
    junk = [None, True, False, -1, 1.5, 1e308, 10**30, float("nan"), "", "#", "#/x", [], [1], [[]], [{}], {}, {"a": 1}]
    keywords = sorted({*CONSTRAINING, "description", "title", "default"})
    for seed in range(PAIRS * 4):
        random = Random(seed)
        old = schema_samples.document(random)
        new = schema_samples.edited(random, old)
        for node in random.choices([*schema_samples.subschemas(old), *schema_samples.subschemas(new)], k=4):
            node[random.choice(keywords)] = random.choice(junk)
        assert classes(input_changes("", old, new) + output_changes("", old, new)) <= set(CLASSES), seed
