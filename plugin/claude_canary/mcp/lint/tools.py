"""The problems of a server's tools, and of its instructions."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import Any

from claude_canary.host.setup.components import tool_prefix
from claude_canary.mcp.lint import input_schemas, shapes, text
from claude_canary.mcp.lint.problems import NEWER, OLDER, Problem
from claude_canary.mcp.schemas.keywords import COMBINATORS, texts_in
from claude_canary.mcp.schemas.validation import first_mismatch, shown
from claude_canary.mcp.wire import Json, mapping, sequence

ANY_SERVER = "server"  # stands for the name under which users will add a server
_LONGEST_NAME = 128
_LONGEST_TEXT = {NEWER: 4096, OLDER: 2048}
_MOST_CHARACTERS_SHOWN = 5
_OBJECTS_WITHOUT_NULLS = ("inputSchema", "outputSchema", "annotations", "execution")
_MOST_REMEMBERED = 20_000

_Fault = tuple[str, str]  # a code and a message
_remembered: dict[bytes, list[_Fault]] = {}


def tool_problems(tools: Sequence[Json], server: str, is_modern: bool) -> list[Problem]:
    """`tools` are in the server's order, in which the first of two with one name is kept."""
    problems = []
    kept: dict[str, str] = {}  # the model's name -> the server's
    for tool in tools:
        name = tool["name"]
        found = [Problem(code, name, message) for code, message in _known_faults(tool, is_modern)]
        full_name = text.name_for_model(server, name)
        short_name = full_name.removeprefix(tool_prefix(server))
        if len(full_name) > _LONGEST_NAME:
            message = (
                f"with {tool_prefix(server)} before it, the name has {len(full_name)} characters,"
                f" and {_LONGEST_NAME} are allowed"
            )
            found.append(Problem("tool_name_too_long", name, message))
        if full_name in kept:
            message = f"the tool {shown(kept[full_name])} has the same name for the model"
            found.append(Problem("tool_name_collides", name, message))
        elif short_name != name:
            found.append(Problem("tool_renamed", name, f"the model knows it as {short_name}"))
        if not any(problem.rule.on_newer == "tool" for problem in found):
            kept[full_name] = name
        problems += found
    return problems


def instruction_problems(instructions: Any) -> Iterator[Problem]:
    if not isinstance(instructions, str):
        return
    if cut := _cut(instructions):
        yield Problem("instructions_cut", None, f"the instructions have {cut}")
    if hidden := invisible_text({"instructions": instructions}):
        yield Problem("invisible_characters", None, hidden)


def invisible_text(item: Json) -> str | None:
    """Where the item's texts have characters that a reviewer would not see, and which."""
    places = set()
    characters = []
    for place, written in texts_in(item):
        if found := text.invisible_in(written):
            places.add(place.removeprefix("."))
            characters += found
    if not characters:
        return None
    distinct = sorted(set(characters))
    examples = " ".join(map(text.escaped, distinct[:_MOST_CHARACTERS_SHOWN]))
    if len(distinct) > _MOST_CHARACTERS_SHOWN:
        examples += " ..."
    return f"invisible characters ({len(characters):,}) in {_first(sorted(places))}: {examples}"


def without_nulls(tool: Json) -> Json:
    """Newer releases read a null as an absent field, but no deeper than this."""
    loose: Json = _present(tool)
    for field in _OBJECTS_WITHOUT_NULLS:
        if field in loose:
            loose[field] = _present(loose[field])
    if isinstance(loose.get("icons"), list):
        loose["icons"] = [_present(icon) for icon in loose["icons"]]
    return loose


def _present(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: item for key, item in value.items() if item is not None}
    return value


def _known_faults(tool: Json, is_modern: bool) -> list[_Fault]:
    """A monitor sees the same tools at every check, and would spend most of its time here."""
    digest = sha256(json.dumps([tool, is_modern]).encode()).digest()
    faults = _remembered.get(digest)
    if faults is None:
        faults = list(_faults(tool, is_modern))
        if len(_remembered) >= _MOST_REMEMBERED:
            _remembered.clear()
        _remembered[digest] = faults
    return faults


def _faults(listed: Json, is_modern: bool) -> Iterator[_Fault]:
    if hidden := invisible_text(listed):
        yield "invisible_characters", hidden
    tool = text.cleaned(without_nulls(listed))
    if isinstance(tool.get("description"), str) and (cut := _cut(tool["description"])):
        yield "description_cut", f"the description has {cut}"
    if mapping(tool.get("inputSchema")).get("type") != "object":
        yield "input_schema_invalid", 'its input schema does not have the type "object"'
    elif mismatch := first_mismatch(shapes.TOOL, tool):
        yield "tool_malformed", mismatch.sentence("the tool")
    else:
        yield from _input_faults(tool["inputSchema"])
        yield from _visibility_faults(tool.get("_meta", {}))
        yield from _faults_for_older_releases(listed, is_modern)


def _input_faults(schema: Json) -> Iterator[_Fault]:
    if unions := [keyword for keyword in COMBINATORS if keyword in schema]:
        yield "input_is_union", f"its input schema has {unions[0]} at the top ({NEWER} flattens it)"
        schema = input_schemas.flattened(schema)
    if names := input_schemas.bad_argument_names(schema):
        rule = "1 to 64 ASCII letters, digits, _, . or -"
        quoted = [shown(name) for name in names]
        yield "argument_name_invalid", f"the argument name {_first(quoted)} is not {rule}"
    if faults := input_schemas.keyword_faults(schema):
        yield "keyword_invalid", _first(faults)


def _visibility_faults(meta: Json) -> Iterator[_Fault]:
    visibility = mapping(meta.get("ui")).get("visibility")
    if mismatch := first_mismatch(shapes.VISIBILITY, meta):
        yield "visibility_invalid", f"_meta{mismatch.path} {mismatch.message}"
    elif visibility is not None and "model" not in sequence(visibility):
        yield "tool_hidden", '_meta.ui.visibility leaves out "model"'


def _faults_for_older_releases(tool: Json, is_modern: bool) -> Iterator[_Fault]:
    if tool != without_nulls(tool) and (mismatch := first_mismatch(shapes.TOOL, tool)):
        yield "field_null", mismatch.sentence("the tool")
    arguments = mapping(tool["inputSchema"].get("properties"))
    if names := sorted(name for name, schema in arguments.items() if isinstance(schema, bool)):
        message = f"the schema of the argument {_first(names)} is true or false, not an object"
        yield "argument_schema_boolean", message
    # A modern server may have any output, and wraps it for the clients of the handshake.
    if tool.get("outputSchema") is None or is_modern:
        return
    if mismatch := first_mismatch(shapes.LEGACY_OUTPUT_SCHEMA, tool["outputSchema"]):
        yield "output_schema_invalid", f"outputSchema{mismatch.path} {mismatch.message}"


def _cut(written: str) -> str | None:
    size = text.length(written)
    passed = {release: most for release, most in _LONGEST_TEXT.items() if size > most}
    if not passed:
        return None
    limits = " and ".join(f"at {most:,} on {release}" for release, most in passed.items())
    return f"{size:,} characters, which Claude Code cuts {limits}"


def _first(texts: Sequence[str]) -> str:
    if len(texts) == 1:
        return texts[0]
    return f"{texts[0]} (and {len(texts) - 1} more)"
