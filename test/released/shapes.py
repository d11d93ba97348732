"""The keys of a JSON value or a JSON Schema, each with its types.

A shape maps the path of each object to its keys: {".results[]": {"name": "string", "tags[]": "string"}}.
"""

import json
from collections import defaultdict

_TYPE_NAMES = {
    dict: "object",
    list: "array",
    tuple: "array",
    str: "string",
    int: "number",
    float: "number",
    bool: "boolean",
    type(None): "null",
}

# Their keys are made from the wording of failures, which may change.
_TALLIES = ("assertionFailureFrequency", "fingerprintCounts")

# These had other types too in the released commit, by the kind of difference or of conversation.
_OF_ANY_TYPE = (".differences[].before", ".differences[].after", ".anchorsLost")


def shape_of_value(value):
    return _gathered(_types_in_value(value, "", ""))


def shape_of_schema(schema):
    """A key's types are the names of types, and the JSON of each value where the schema lists values."""
    return _gathered(_types_in_schema(schema, schema, "", ""))


def broken_in_value(released, today):
    """What a reader of the released value would miss. What was null is unknown, and may be anything."""
    problems = []
    for path, old, new in _pairs(released, today):
        known = old - {"null"}
        if new is None:
            # A list of warnings or lines may be empty today. A list of records may not.
            if not path.endswith("[]") or "object" in old:
                problems.append(f"{path} is gone")
        elif path.endswith(_OF_ANY_TYPE):
            continue
        elif known and (not new & known or new - old - {"null"}):
            problems.append(f"{path} was {_spelt(old)}, and is {_spelt(new)}")
    return problems


def broken_in_schema(released, today):
    """The keys that the released schema named, and the types and values that it took, which today's does not."""
    problems = []
    for path, old, new in _pairs(released, today):
        if new is None:
            problems.append(f"{path} is gone")
        elif refused := {one for one in old if not _takes(new, one)}:
            problems.append(f"{path} no longer takes {_spelt(refused)}")
    return problems


def _types_in_value(value, parent, key):
    yield parent, key, _TYPE_NAMES[type(value)]
    if isinstance(value, dict):
        for name, member in value.items():
            yield from _types_in_value(member, _joined(parent, key), "*" if key in _TALLIES else name)
    elif isinstance(value, (list, tuple)):
        for item in value:
            yield from _types_in_value(item, parent, f"{key}[]")


def _types_in_schema(schema, root, parent, key):
    if not isinstance(schema, dict):
        return
    yield parent, key, None
    for name in _accepted(schema):
        yield parent, key, name
    for name, member in schema.get("properties", {}).items():
        yield from _types_in_schema(member, root, _joined(parent, key), name)
    yield from _types_in_schema(schema.get("additionalProperties"), root, _joined(parent, key), "*")
    yield from _types_in_schema(schema.get("items"), root, parent, f"{key}[]")
    for branch in _branches(schema, root):
        yield from _types_in_schema(branch, root, parent, key)


def _accepted(schema):
    if "const" in schema:
        return [json.dumps(schema["const"])]
    if "enum" in schema:
        return [json.dumps(value) for value in schema["enum"]]
    names = schema.get("type", [])
    if isinstance(names, str):
        return [names]
    return names


def _branches(schema, root):
    for keyword in ("anyOf", "oneOf", "allOf"):
        yield from schema.get(keyword, [])
    yield schema.get("then")
    yield schema.get("else")
    if "$ref" in schema:
        target = root
        for name in schema["$ref"].split("/")[1:]:
            target = target[name]
        yield target


def _takes(today, released):
    if not today or released in today:
        return True
    if released == "integer":
        return "number" in today
    if released in _TYPE_NAMES.values():
        return False
    value = json.loads(released)
    return _TYPE_NAMES[type(value)] in today or (type(value) is int and "integer" in today)


def _gathered(found):
    types = defaultdict(set)
    for parent, key, name in found:
        types[parent, key].add(name)
    shape = defaultdict(dict)
    for (parent, key), names in types.items():
        if key:
            shape[parent or "."][key] = _spelt(names - {None})
    return dict(shape)


def _pairs(released, today):
    """Each released path with its types then and today, without the paths below one that is gone."""
    gone = []
    for parent, keys in released.items():
        for key, old in keys.items():
            path = _joined(parent.rstrip("."), key)
            if path.startswith(tuple(gone)):
                continue
            new = today.get(parent, {}).get(key)
            if new is None:
                gone += [f"{path}.", f"{path}["]
                yield path, _unspelt(old), None
            else:
                yield path, _unspelt(old), _unspelt(new)


def _joined(parent, key):
    if not key:
        return parent
    return f"{parent}.{key}"


def _spelt(names):
    return "|".join(sorted(names)).replace('"', "'")


def _unspelt(text):
    return set(text.replace("'", '"').split("|")) - {""}
