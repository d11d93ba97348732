from pathlib import Path

import pytest

from claude_canary.cli.action.modes import MODES, arguments, parse, unused
from claude_canary.errors import CanaryError
from rig.github import ACTION

DEFAULTS = {name: spec["default"] for name, spec in ACTION["inputs"].items() if "default" in spec}
NUMBERS = ("last", "max-runs", "concurrency", "runs", "max-budget-usd")
EVERYTHING = {
    **dict.fromkeys(ACTION["inputs"].keys() - DEFAULTS.keys() - {"versions"}, "a value"),
    **DEFAULTS,
    **dict.fromkeys(NUMBERS, "2"),
    "from": "2.1.179",
    "to": "2.1.358",
    "platform": "linux-x64",
    "shard": "1/2",
    "reuse-results": "true",
    "check-only": "true",
    "fail-on-incompatible": "false",
}


@pytest.mark.parametrize("mode", MODES)
def test_the_real_parser_accepts_each_mode_with_few_inputs_and_with_all(mode):
    assert {*MODES[mode].options, *MODES[mode].switches, MODES[mode].subject} - {None} <= ACTION["inputs"].keys()
    assert parse({**DEFAULTS, "mode": mode, "from": "2.1.179", "plugin": "."}).handler
    assert parse({**EVERYTHING, "mode": mode}).handler


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        ({"from": "1.0.0"}, "--from=1.0.0 --to=latest"),
        ({"mode": "mcp-check"}, "--require-baseline"),
        ({"mode": "mcp-check", "mcp-require-baseline": "False", "mcp-contract": "c"}, "-- c"),
        ({"mode": "plugin-matrix", "plugin": "p"}, "--plugin=p --last=10"),
        ({"mode": "plugin-matrix", "plugin": "p", "from": "1", "to": "2"}, "--plugin=p --from=1 --to=2"),
        ({"mode": "plugin-matrix", "plugin": "p", "from": "1", "versions": "3, 4 5"}, "--plugin=p --versions 3 4 5"),
        ({"mode": "watch", "watch-accept": "true"}, "--accept"),
        ({"mode": "watch-setup", "watch-good": "1.0.0", "suite": "a"}, "--from=1.0.0 --setup"),
    ],
)
def test_argument_lists(inputs, expected):
    assert arguments({**DEFAULTS, **inputs}) == expected.split()


@pytest.mark.parametrize("text", ["--help", "combine", "a b; $(c) `d` 'e\n"])
def test_an_input_stays_one_value(text):
    args = parse({"mode": "suite", "suite": text, "tag": text})
    assert (args.suite, args.tag) == (Path(text), text)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"mode": "suit"}, 'did you mean "suite"'),
        ({}, 'needs the input "from"'),
        ({"mode": "plugin-suite"}, 'needs the input "plugin"'),
        ({"mode": "plugin-suite", "plugin": "p", "versions": "1.0.0 --allow-incompatible"}, "must list releases"),
        ({"mode": "suite", "reuse-results": "yes"}, "must be true or false"),
    ],
)
def test_wrong_inputs_are_named(inputs, message):
    with pytest.raises(CanaryError, match=message):
        parse(inputs)


def test_an_input_that_says_what_to_check_is_named_if_the_mode_ignores_it():
    assert unused({**DEFAULTS, "mode": "suite", "scenario": "a.yml", "to": "latest"}) == ["scenario", "to"]
    assert unused({**DEFAULTS, "mode": "plugin-matrix", "plugin": ".", "scenario": "a.yml", "from": "2.1.9"}) == []
