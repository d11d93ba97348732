import jsonschema
import pytest

from claude_canary.mcp.schemas.validation import first_mismatch

STRING = {"type": "string"}
VALUES = [
    *(None, True, False, 0, 1, 1.0, 2.5, 6, -1, "", "a", "abc", "😀"),
    *([], [1], [1, 1.0], [1, True], ["a", 2], [[1], [1]]),
    *({}, {"a": 1}, {"a": "x"}, {"b": 1}, {"a": 1, "b": "x"}, {"a": {"a": 1}}),
]
SCHEMAS = [
    False,
    *({"type": name} for name in ("null", "boolean", "integer", "number", ["string", "array"], "object")),
    *({name: 1} for name in ("const", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")),
    *({name: 1} for name in ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")),
    {"enum": [True, [1], {"a": 1}]},
    {"multipleOf": 2},
    {"pattern": "^a.+"},
    {"uniqueItems": True},
    {"prefixItems": [STRING], "items": False},
    {"contains": {"type": "integer"}, "maxContains": 1},
    {"properties": {"a": STRING}, "required": ["a"], "additionalProperties": False},
    {"patternProperties": {"^b": STRING}, "additionalProperties": {"type": "integer"}},
    {"propertyNames": {"const": "a"}},
    {"dependentRequired": {"a": ["b"]}, "dependentSchemas": {"b": {"minProperties": 2}}},
    {"type": "object", "additionalProperties": {"anyOf": [{"$ref": "#"}, {"type": "integer"}]}},
    {"oneOf": [{"type": "integer"}, {"minimum": 1}]},
    {"allOf": [{"not": STRING}, {"if": {"type": "number"}, "then": {"minimum": 1}, "else": {"type": "array"}}]},
]
OLDER_SCHEMAS = [{"minimum": 1, "exclusiveMinimum": True}, {"items": [STRING], "additionalItems": STRING}]


@pytest.mark.parametrize("schema", [*SCHEMAS, *OLDER_SCHEMAS], ids=str)
def test_agrees_with_the_jsonschema_package(schema):
    judge = jsonschema.Draft4Validator if schema in OLDER_SCHEMAS else jsonschema.Draft202012Validator
    accepted = [value for value in VALUES if first_mismatch(schema, value) is None]
    assert repr(accepted) == repr(list(filter(judge(schema).is_valid, VALUES)))
    assert len(accepted) < len(VALUES)


def test_what_cannot_be_read_refuses_nothing():
    for schema in ({"pattern": r"^\p{Lu}"}, {"$ref": "https://example.invalid/a"}, {"type": "str"}):
        assert first_mismatch(schema, "a") is None
