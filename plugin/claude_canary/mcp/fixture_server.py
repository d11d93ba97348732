"""An MCP test server over stdio. It needs only Python, and writes only `state.txt` beside it."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

KIND = "read"
STATE = Path(__file__).with_name("state.txt")
VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
NOTHING = {"type": "object", "properties": {}, "additionalProperties": False}
A_VALUE = {**NOTHING, "properties": {"value": {"type": "string"}}, "required": ["value"]}
PAGES = 3

Json = dict[str, Any]


def tool(name: str, description: str, schema: Any = NOTHING, **hints: bool) -> Json:
    return {"name": name, "description": description, "inputSchema": schema, "annotations": hints}


READ = tool("read_state", "Returns the stored text.", readOnlyHint=True, openWorldHint=False)
DYNAMIC = tool("dynamic", "Is offered once the tools have been listed.", readOnlyHint=True)
WRITE = tool("write_state", "Stores a text.", A_VALUE, destructiveHint=False)
SLOW = tool("slow", "Never answers.", readOnlyHint=True)
BROKEN = tool("broken", "Has a text where its input schema belongs.", "a text")
DISCONNECT = tool("disconnect", "Makes the server exit without an answer.", readOnlyHint=True)
LATER = [tool(f"page_{n}", "Is on a later page.", readOnlyHint=True) for n in range(2, PAGES + 1)]
HINTED = [
    tool(
        "safe_write",
        "Stores a text, and claims no harm.",
        A_VALUE,
        destructiveHint=False,
        idempotentHint=True,
    ),
    tool("declared_mutation", "Stores a text, and admits harm.", A_VALUE, destructiveHint=True),
    {"name": "unannotated", "description": "Claims nothing.", "inputSchema": NOTHING},
]
TOOLS = {
    "write": [READ, WRITE],
    "timeout": [READ, SLOW],
    "malformed-schema": [BROKEN],
    "disconnect": [READ, DISCONNECT],
    "pagination": [READ, *LATER],
    "annotations": [READ, *HINTED],
}.get(KIND, [READ])
RESOURCES = [{"uri": f"fixture://page/{n}", "name": f"page-{n}"} for n in range(1, PAGES + 1)]


def send(**message: Any) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def initialize(params: Json) -> Json:
    version = params.get("protocolVersion")
    if version not in VERSIONS:
        version = VERSIONS[-1]
    capabilities: Json = {"tools": {"listChanged": KIND == "dynamic-tools"}}
    if KIND == "pagination":
        capabilities["resources"] = {}
    return {
        "protocolVersion": version,
        "capabilities": capabilities,
        "serverInfo": {"name": f"fixture-{KIND}", "version": "1"},
    }


def page(field: str, items: list[Json], params: Json) -> Json:
    if KIND != "pagination":
        return {field: items}
    at = ["", *map(str, range(1, PAGES))].index(params.get("cursor") or "")
    if at + 1 == PAGES:
        return {field: [items[at]]}
    return {field: [items[at]], "nextCursor": str(at + 1)}


def call(params: Json) -> Json | None:
    name = params.get("name")
    schemas = [offered["inputSchema"] for offered in TOOLS if offered["name"] == name]
    if not schemas:
        raise ValueError(f"there is no tool {name}")
    if name == "disconnect":
        sys.exit()
    if name == "slow":
        return None
    if schemas == [A_VALUE]:
        STATE.write_text(params["arguments"]["value"], encoding="utf-8")
    text = ""
    if STATE.exists():
        text = STATE.read_text(encoding="utf-8")
    return {"content": [{"type": "text", "text": text}]}


METHODS = {
    "initialize": initialize,
    "ping": lambda params: {},
    "tools/list": lambda params: page("tools", TOOLS, params),
    "tools/call": call,
}
if KIND == "pagination":
    METHODS["resources/list"] = lambda params: page("resources", RESOURCES, params)


def answer(request: Json) -> None:
    method = request["method"]
    if method not in METHODS:
        send(id=request["id"], error={"code": -32601, "message": f"there is no method {method}"})
        return
    try:
        result = METHODS[method](request.get("params") or {})
    except (KeyError, TypeError, ValueError) as error:
        send(id=request["id"], error={"code": -32602, "message": f"wrong parameters: {error}"})
        return
    if result is not None:
        send(id=request["id"], result=result)
    if KIND == "dynamic-tools" and method == "tools/list" and DYNAMIC not in TOOLS:
        TOOLS.append(DYNAMIC)
        send(method="notifications/tools/list_changed")


def main() -> None:
    for line in sys.stdin.buffer:
        try:
            message = json.loads(line)
        except ValueError:
            send(id=None, error={"code": -32700, "message": "not JSON"})
            continue
        if isinstance(message, dict) and {"id", "method"} <= message.keys():
            answer(message)


if __name__ == "__main__":
    main()
