"""Canary's client, driven as the conformance suite's scenarios ask. The server's URL is the last argument."""

import json
import os
import sys

from claude_canary.mcp.client import connect
from claude_canary.mcp.lists import KINDS, PROMPTS, RESOURCES
from claude_canary.mcp.targets import Remote

scenario = os.environ["MCP_CONFORMANCE_SCENARIO"]
calls = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}")).get("toolCalls")
EXAMPLES = {"number": 1, "integer": 1, "string": "text", "boolean": True}


def example(tool):
    properties = tool["inputSchema"].get("properties", {})
    return {name: EXAMPLES[schema["type"]] for name, schema in properties.items() if schema.get("type") in EXAMPLES}


with connect(Remote(sys.argv[-1]), 20) as client:
    for kind in KINDS:
        client.items(kind)
    tools = {tool["name"]: tool for tool in client.tools()}
    if scenario == "json-schema-2020-12-preservation":
        calls = [
            {"name": "json_schema_echo", "arguments": {"schema": tools["json_schema_2020_12_tool"]["inputSchema"]}}
        ]
    elif scenario == "json-schema-ref-no-deref":
        calls = []
    for call in (
        [{"name": name, "arguments": example(tool)} for name, tool in tools.items()] if calls is None else calls
    ):
        client.call_tool(call["name"], call["arguments"])
    if scenario == "http-standard-headers":
        client.ask("resources/read", {"uri": client.items(RESOURCES)[0]["uri"]})
        client.ask("prompts/get", {"name": client.items(PROMPTS)[0]["name"]})
