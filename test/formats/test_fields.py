import pytest

from claude_canary.errors import CanaryError
from claude_canary.formats import documents
from claude_canary.formats.fields import Fields


def load(text, **options):
    with Fields(documents.parse(text, "a.yml", "yaml"), **options) as fields:
        fields.ignore("$schema")
        return {
            "version": fields.version(default=1),
            "name": fields.text("name"),
            "always": fields.boolean("always", False),
            "rate": fields.number("rate", 0.9, above=0, most=1),
            "mode": fields.choice("mode", ("plan", "acceptEdits"), None),
            "commands": fields.mapping("verify").strings("commands", ()),
            "turns": fields.mapping("claude").integer("max_turns", None, least=1),
            "env": fields.mapping("claude").string_map("env"),
            "steps": [step.raw("input") for step in fields.mappings("steps")],
        }


def test_defaults():
    assert list(load("name: a").values()) == [1, "a", False, 0.9, None, (), None, {}, []]


def test_values():
    text = """{$schema: 1, name: a, always: true, rate: 1, mode: plan, verify: {commands: [b]},
        claude: {max_turns: 2.0, env: {A: ''}}, steps: [{input: {c: [null]}}]}"""
    assert repr(list(load(text).values())) == repr([1, "a", True, 1, "plan", ("b",), 2, {"A": ""}, [{"c": [None]}]])


def test_nulls_are_absent_only_on_request():
    assert load("{name: a, rate: null, claude: {max_turns: null}}", skip_nulls=True) == load("name: a")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("verfy:\n  commands: []", '2: unknown key "verfy"; did you mean "verify"?'),
        ("claude:\n  maxTurns: 1", '3: unknown key "maxTurns" in "claude"; did you mean "max_turns"?'),
        ("steps:\n- input: 1\n  zzz: 2", '4: unknown key "zzz" in "steps[0]"; the keys here are input'),
        ("steps:\n- inptu: 1", '3: unknown key "inptu" in "steps[0]"; did you mean "input"?'),
        ("steps:\n- {}", '3: missing key "steps[0].input"'),
        ("steps: [a]", '2: "steps[0]" must be a mapping of keys to values, not the text "a"'),
        ("claude:\n  env: {A: 1}", '3: "claude.env.A" must be text, not 1; put it in quotes'),
        ("claude: {max_turns: '3'}", "with no quotes"),
        ("claude: {max_turns: 0}", "must be a whole number of at least 1, not 0"),
        ("claude: {max_turns: 1.5}", "must be a whole number of at least 1, not 1.5"),
        ("claude: {max_turns: true}", "not true"),
        ("claude: {max_turns: .inf}", "not Infinity"),
        ("rate: 0", "must be a number above 0 up to 1, not 0"),
        ("rate: .nan", "not NaN"),
        ("rate:", "but is empty; give it a value or remove it"),
        ("always: yes", 'must be true or false, not the text "yes"'),
        ("always: 'true'", "remove the quotes"),
        ("mode: acceptedits", 'did you mean "acceptEdits"?'),
        ("verify: {commands: npm test}", 'must be a list, not the text "npm test"; put it in [brackets]'),
        ("verify: {commands: [a, ' ']}", '"verify.commands[1]" must not be empty'),
        ("verify:\n  commands:\n  - echo a: b", '4: "verify.commands[0]" must be text, not a mapping; if it holds'),
        ("version: 2", "2: version 2 is newer than this Canary reads (up to 1); update Canary"),
    ],
)
def test_refuses(text, message):
    with pytest.raises(CanaryError) as raised:
        load(f"name: a\n{text}")
    assert message in str(raised.value)


def test_an_empty_file_is_named_as_that():
    with pytest.raises(CanaryError, match=r"a\.yml:1: the document must be a mapping of keys to values, but is empty"):
        load("")
