"""A server on the official Python SDK. It speaks stdio, or the transport that it is given, on PORT."""

import os
import sys
from typing import Annotated, Optional

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field

server = MCPServer("python-sdk")


class Address(BaseModel):
    city: str
    floor: Optional[int] = None


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def add(a: int, b: int = 1) -> int:
    """Adds two numbers."""
    return a + b


@server.tool()
def ship(to: Address, region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
    """Sends a parcel."""
    return f"{to.city} {region}"


@server.prompt()
def greet(name: str) -> str:
    return f"Hello {name}"


@server.resource("notes://today")
def today() -> str:
    return "nothing"


@server.resource("notes://day/{day}")
def some_day(day: str) -> str:
    return day


if sys.argv[1:]:
    server.run(sys.argv[1], host="127.0.0.1", port=int(os.environ["PORT"]))
else:
    server.run()
