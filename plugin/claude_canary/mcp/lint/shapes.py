"""The protocol's messages, as strictly as Claude Code reads them. An absent field is never null."""

from __future__ import annotations

from claude_canary.formats import schema as s

ENVELOPE = s.only({"jsonrpc": {"const": "2.0"}, "id": s.ANYTHING, "result": s.MAPPING})

_ICON = s.having(
    {"src": s.STRING},
    mimeType=s.STRING,
    sizes=s.STRINGS,
    theme=s.choice(["light", "dark"]),
)
_ICONS = s.list_of(_ICON)

_CAPABILITIES = s.having(
    tools=s.having(listChanged=s.FLAG),
    prompts=s.having(listChanged=s.FLAG),
    resources=s.having(listChanged=s.FLAG, subscribe=s.FLAG),
    **s.each(s.MAPPING, "logging completions tasks"),
    **s.each(s.map_of(s.MAPPING), "experimental extensions"),
)
_SERVER_INFO = s.having(
    {"name": s.STRING, "version": s.STRING},
    icons=_ICONS,
    **s.each(s.STRING, "title description websiteUrl"),
)
INITIALIZE_RESULT = s.having(
    {"serverInfo": _SERVER_INFO, "capabilities": _CAPABILITIES},
    instructions=s.STRING,
    _meta=s.MAPPING,
)
DISCOVER_RESULT = s.having({"capabilities": _CAPABILITIES}, instructions=s.STRING)

PAGE = s.having(nextCursor=s.or_null(s.STRING), _meta=s.MAPPING)
MODERN_PAGE = {"allOf": [PAGE, s.having(ttlMs=s.COUNT, cacheScope=s.choice(["public", "private"]))]}

_HINTS = "readOnlyHint destructiveHint idempotentHint openWorldHint"
TOOL = s.having(
    title=s.STRING,
    description=s.STRING,
    inputSchema=s.having(properties=s.map_of({"type": ["object", "boolean"]}), required=s.STRINGS),
    outputSchema=s.MAPPING,
    annotations=s.having(title=s.STRING, **s.each(s.FLAG, _HINTS)),
    execution=s.having(taskSupport=s.choice(["forbidden", "optional", "required"])),
    icons=_ICONS,
    _meta=s.MAPPING,
)
LEGACY_OUTPUT_SCHEMA = s.having(
    {"type": {"const": "object"}},
    properties=s.map_of(s.MAPPING),
    required=s.STRINGS,
)
VISIBILITY = s.having(ui=s.or_null(s.having(visibility=s.or_null({"type": "array"}))))

_ANNOTATIONS = s.having(
    audience=s.list_of(s.choice(["user", "assistant"])),
    priority=s.SHARE,
    lastModified=s.STRING,
)
_RESOURCE = {
    **s.having({"uri": s.STRING}, **s.each(s.STRING, "mimeType text blob")),
    "anyOf": [s.needs("text"), s.needs("blob")],
}
_MEDIA = s.having(s.each(s.STRING, "data mimeType"))
BLOCKS = {
    "text": s.having({"text": s.STRING}),
    "image": _MEDIA,
    "audio": _MEDIA,
    "resource": s.having({"resource": _RESOURCE}),
    "resource_link": s.having(
        s.each(s.STRING, "uri name"),
        icons=_ICONS,
        **s.each(s.STRING, "title description mimeType"),
    ),
}
_BLOCK = s.having({"type": s.choice(BLOCKS)}, annotations=_ANNOTATIONS, _meta=s.MAPPING)
CALL_RESULT = s.having(content=s.list_of(_BLOCK), isError=s.FLAG, _meta=s.MAPPING)
LEGACY_CALL_RESULT: s.Shape = {"allOf": [CALL_RESULT, s.having(structuredContent=s.MAPPING)]}
