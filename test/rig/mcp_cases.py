"""Servers that Claude Code loses something of, each with the lint's codes for it, and servers that only look so."""

from rig.mcp_servers import MODERN, answer, tool, usual

STRING = {"type": "string"}
DRAFT_7 = "http://json-schema.org/draft-07/schema#"
DRAFT_2020 = "https://json-schema.org/draft/2020-12/schema"
INFO = {"name": "n", "version": "1"}
SOUND = tool("sound")


def with_argument(schema, **top):
    return {"inputSchema": {"type": "object", "properties": {"a": schema}, **top}}


def with_input(**keywords):
    return {"inputSchema": {"type": "object", **keywords}}


BAD_KEYWORDS = [
    *({"type": wrong} for wrong in ("int", None, [], ["string", "string"])),
    *({"required": wrong} for wrong in (None, True, ["a", "a"])),
    *({"items": wrong} for wrong in ([STRING], None, {"type": "str"})),
    *({"anyOf": wrong} for wrong in ([], {}, [None])),
    *({"minLength": wrong} for wrong in (-1, 1.5)),
    *({"properties": wrong} for wrong in ([], None, {"b": "string"})),
    *({name: None} for name in ("description", "enum", "additionalProperties", "pattern", "$ref", "not")),
    *({name: "x"} for name in ("minimum", "examples", "deprecated", "uniqueItems", "$vocabulary")),
    *({name: {"a": {"type": "int"}}} for name in ("$defs", "definitions", "dependencies", "patternProperties")),
    {"prefixItems": []},
    {"exclusiveMinimum": True},
    {"multipleOf": 0},
    {"$id": "#/properties/a"},
    {"$anchor": "1 x"},
    {"dependentRequired": {"a": "b"}},
    {"$schema": DRAFT_7, "type": "int"},
]
HARMLESS_KEYWORDS = [
    {"type": "array"},
    {"prefixItems": [STRING], "minLength": 1.0},
    {"enum": [], "default": None, "const": None},
    {"pattern": "(", "format": "unheard-of", "nullable": "x"},
    {"$ref": "#/$defs/absent"},
    {"properties": {"ids[]": STRING, "b": True}},
    {"x-extension": {"type": "int"}, "additionalItems": 5},
    {"dependencies": {"a": ["b"], "c": STRING}},
]

# (the lint's codes, a tool's fields). No release loses another tool for these, so one server has them all.
TOOLS = [
    *(("keyword_invalid", with_argument(schema)) for schema in BAD_KEYWORDS),
    *(("", with_argument(schema)) for schema in HARMLESS_KEYWORDS),
    ("keyword_invalid", with_argument({"type": "int"}, **{"$schema": DRAFT_2020})),
    ("", with_argument({"items": [STRING]}, **{"$schema": DRAFT_7})),
    *(
        ("argument_name_invalid", with_input(properties={name: STRING}))
        for name in ("ids[]", "$top", "é", "", "a" * 65)
    ),
    ("argument_name_invalid", with_input(properties={"a b": STRING}, **{"$schema": DRAFT_7})),
    ("", with_input(properties={"a" * 64: STRING, "a.b-c": STRING})),
    *(("input_is_union", with_input(**{name: [{"required": ["a"]}]})) for name in ("anyOf", "oneOf", "allOf")),
    ("input_is_union", with_input(anyOf=[{"properties": {"ids[]": STRING}, "minimum": "x"}])),
    ("input_is_union keyword_invalid", with_input(anyOf=[{"properties": {"a": {"type": "int"}}}])),
    ("", with_input(**{"not": {"required": ["a"]}})),
    ("", {"name": "n" * 116}),
    ("tool_name_too_long", {"name": "n" * 117}),
    ("tool_renamed", {"name": "a.b"}),
    ("tool_name_collides", {"name": "a_b", "description": "Second."}),
    ("tool_renamed", {"name": "搜索"}),
    ("tool_name_collides", {"name": "查询", "description": "Second."}),
    ("tool_renamed", {"name": "😀ｆ"}),
    ("tool_hidden", {"_meta": {"ui": {"visibility": ["app"]}}}),
    ("visibility_invalid", {"_meta": {"ui": {"visibility": "model"}}}),
    ("", {"_meta": {"ui": {"visibility": ["app", "model"]}}}),
    ("", {"description": "x" * 2048, "execution": {"taskSupport": "required"}}),
    ("description_cut", {"description": "x" * 2049}),
    ("description_cut", {"description": "😀" * 2049}),
    ("invisible_characters", {"description": "Adds.\U000e0041\u200b"}),
]

# (the lint's codes, a tool's fields). Older releases lose the whole server, so each has one to itself.
FATAL_TOOLS = [
    *(("input_schema_invalid", {"inputSchema": schema}) for schema in ({}, None, {"type": ["object"]})),
    ("tool_malformed", with_input(required=True)),
    ("tool_malformed", with_argument("string")),
    ("tool_malformed", {"annotations": {"readOnlyHint": "true"}}),
    ("tool_malformed", {"icons": [{"src": "a", "sizes": "48x48"}]}),
    ("tool_malformed", {"execution": {"taskSupport": "always"}}),
    ("field_null", with_input(required=None)),
    ("field_null", with_input(properties=None)),
    *(("field_null", {name: None}) for name in ("description", "annotations", "outputSchema")),
    ("argument_schema_boolean", with_argument(True)),
    ("output_schema_invalid", {"outputSchema": {"type": "array"}}),
    ("", {"outputSchema": {"type": "object", "properties": {"a": {"type": "int"}}}, "unknown": None}),
]

# (the lint's codes, what `handle` is to do).
SERVERS = [
    ("handshake_malformed", {"greeting": {"serverInfo": {"name": "n"}}}),
    ("handshake_malformed", {"greeting": {"serverInfo": {**INFO, "title": None}}}),
    ("handshake_malformed", {"greeting": {"instructions": None}}),
    ("handshake_malformed", {"greeting": {"capabilities": {"tools": True}}}),
    ("handshake_malformed list_malformed", {"envelope": {"error": None}}),
    ("handshake_malformed list_malformed", {"content_type": "text/plain"}),
    ("", {"greeting": {"serverInfo": {"name": "", "version": ""}}}),
    ("handshake_missing", {"version": MODERN}),
    ("", {"version": MODERN, "both_eras": True}),
    ("list_incomplete", {"version": MODERN, "both_eras": True, "page": {}}),
    ("", {"discover_status": 500}),
    ("tools_undeclared", {"greeting": {"capabilities": {}}}),
    ("list_malformed", {"page": {"_meta": None}}),
    ("cursor_null", {"page": {"nextCursor": None}}),
    ("", {"cursors": list(map(str, range(19)))}),
    ("page_not_read", {"cursors": list(map(str, range(20)))}),
    ("page_not_read", {"cursors": [""]}),
    ("instructions_cut", {"greeting": {"instructions": "word " * 1000}}),
    ("invisible_characters", {"greeting": {"instructions": "Be\u200b kind."}}),
    (
        "header_mark_invalid",
        {"version": MODERN, "both_eras": True, "tools": [SOUND, tool("t", {"a": {**STRING, "x-mcp-header": "a b"}})]},
    ),
]


def handle(request, offer):
    """Answers an HTTP request as the server that `offer` describes."""
    if request.command != "POST":
        return request.reply(405)
    if request.method == "server/discover" and "discover_status" in offer:
        return request.reply(offer["discover_status"])
    if offer.get("version") == MODERN:
        offer = {"page": {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}, **offer}
    served = {"tools": [SOUND], **offer}
    if request.method == "initialize" and offer.get("both_eras"):
        del served["version"]
    reply = usual(request.message, served)
    if reply is None:
        return request.reply(202)
    if request.method == "tools/list" and "cursors" in offer:
        reply = answer(request.message, _page(offer["cursors"], request.message.get("params", {}).get("cursor")))
    if "result" in reply:
        reply["result"].update(offer.get("page" if request.method == "tools/list" else "greeting", {}))
        reply.update(offer.get("envelope", {}))
    return request.reply(200, reply, Content_Type=offer.get("content_type", "application/json"))


def _page(cursors, cursor):
    number = [None, *cursors].index(cursor)
    page = {"tools": [tool(f"t{number}")]}
    if number < len(cursors):
        page["nextCursor"] = cursors[number]
    return page
