"""Random JSON Schemas, edits of them, and values to try them on."""

import copy
import itertools

NAMES = ("a", "b")
SCALARS = [None, True, False, -1, 0, 1, 2, 3, 4, 6, 7, 0.5, 1.5, 2.5, -0.5, "", "a", "b", "ab", "ba", "abc", "abcde"]
_FEW = [None, True, 0, 1, 2.5, 7, "", "a", "abcde", [], {}, [1], {"a": 1}, {"a": "a", "b": None}]
VALUES = [
    *SCALARS,
    *([item] for item in [*SCALARS, *_FEW]),
    *([one, other] for one, other in itertools.product(_FEW[:8], repeat=2)),
    *([[], {}, [1, 2, 3], ["a", "a", "a"], [None, 1, "a", True]]),
    *({name: item} for name in (*NAMES, "z") for item in [*SCALARS, *_FEW]),
    *({"a": one, "b": other} for one, other in itertools.product(_FEW[:9], repeat=2)),
    {"a": 1, "b": 1, "z": 1},
]
_TYPES = ["null", "boolean", "integer", "number", "string", "array", "object"]


def schema(random, depth=2):
    """Every object declares the same names or none, as an added or removed property has a rule of its own."""
    kind = random.choice(["scalar"] * 3 + (["array", "object", "object", "mix", "mix"] if depth else []))
    if kind == "mix":
        keyword = random.choice(["anyOf", "anyOf", "oneOf", "allOf", "not", "$ref"])
        if keyword == "$ref":
            return {"$ref": "#/$defs/shared"}
        inner = [schema(random, depth - 1) for _ in range(random.randint(2, 3))]
        return {keyword: inner[0] if keyword == "not" else inner}
    if kind == "scalar":
        found = {"type": random.choice([*_TYPES[:5], random.sample(_TYPES[:5], 2)])} if random.random() < 0.85 else {}
    elif kind == "array":
        found = {"type": "array", "items": schema(random, depth - 1)}
    else:
        found = {"type": "object", "properties": {name: schema(random, depth - 1) for name in NAMES}}
    for _ in range(random.randint(0, 2)):
        found.update(_constraint(random, kind))
    return found


def _constraint(random, kind):
    small, leaf = random.randint(0, 3), schema(random, 0) if kind != "scalar" else None
    choices = {
        "scalar": [
            *({key: small} for key in ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")),
            *({key: small} for key in ("minLength", "maxLength")),
            {"multipleOf": random.choice([0.5, 1, 2, 3])},
            {"pattern": random.choice(["^a", "b$"])},
            {"enum": random.sample(SCALARS, 4)},
            {"const": random.choice(SCALARS)},
        ],
        "array": [{"minItems": small}, {"maxItems": small}, {"uniqueItems": True}, {"prefixItems": [leaf]}],
        "object": [
            *({"required": random.sample(NAMES, count)} for count in (0, 1, 1, 2)),
            *({"additionalProperties": value} for value in (False, True, leaf)),
            *({key: small} for key in ("minProperties", "maxProperties")),
            {"patternProperties": {"^z": leaf}},
        ],
    }
    return random.choice(choices[kind])


def document(random):
    """A tool's schema with one argument, `x`, and a definition that may be recursive."""
    shared = schema(random, 0)
    if random.random() < 0.5:
        shared = {"anyOf": [shared, {"type": "array", "items": {"$ref": "#/$defs/shared"}}]}
    return {"type": "object", "properties": {"x": schema(random)}, "$defs": {"shared": shared}}


def subschemas(node):
    yield node
    children = [node.get(key) for key in ("items", "not", "additionalProperties")]
    children += [child for key in ("anyOf", "oneOf", "allOf", "prefixItems") for child in node.get(key, ())]
    children += [child for key in ("properties", "$defs") for child in node.get(key, {}).values()]
    for child in children:
        if isinstance(child, dict):
            yield from subschemas(child)


def edited(random, root):
    """The schema after one small edit."""
    root = copy.deepcopy(root)
    node = random.choice(list(subschemas(root))[1:])
    removable = [key for key in node if key != "properties"]
    unions = [node[key] for key in ("anyOf", "oneOf", "allOf") if key in node]
    step = random.random()
    if step < 0.25 and removable:
        del node[random.choice(removable)]
    elif step < 0.6 and unions:
        unions[0][random.randrange(len(unions[0])) :] = [schema(random, 0) for _ in range(random.randint(1, 2))]
    elif step < 0.85:
        node.update(_constraint(random, node["type"] if node.get("type") in ("array", "object") else "scalar"))
    else:
        node.clear()
        node.update(schema(random, 0))
    return root


def respelled(random, root):
    """The same values, with some parts moved to `$defs`, wrapped, split or put in another order."""
    root = copy.deepcopy(root)
    # What lies inside these is compared as written.
    fixed = {
        id(inner)
        for node in subschemas(root)
        if node.keys() & {"not", "oneOf", "patternProperties"}
        for inner in [*subschemas(node), *subschemas(root["$defs"]["shared"])]
    }
    for node in [node for node in list(subschemas(root))[1:] if id(node) not in fixed]:
        for key in node.keys() & {"anyOf", "allOf", "enum", "required"}:
            node[key] = node[key][::-1]
        inner, step = dict(node), random.randrange(5)
        node.clear()
        if step == 0:
            name = f"moved{len(root['$defs'])}"
            root["$defs"][name] = inner
            node["$ref"] = f"#/$defs/{name}"
        elif step == 1:
            node[random.choice(["allOf", "anyOf"])] = [inner]
        elif isinstance(inner.get("type"), list):
            node["anyOf"] = [{**inner, "type": name} for name in inner["type"]]
        else:
            node.update(inner)
    return root
