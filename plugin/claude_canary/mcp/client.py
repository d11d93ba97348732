"""The MCP client. Connections share nothing, so each thread may have its own.

Errors: TARGET_TIMEOUT, TARGET_UNAVAILABLE, CANNOT_START for a program, and TOOL_RETURNED_ERROR for a refused call.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from claude_canary.errors import CanaryError
from claude_canary.mcp.handshake import Handshake
from claude_canary.mcp.lists import KINDS, TOOLS, Kind, read_list
from claude_canary.mcp.targets import Remote, Target, secrets_of
from claude_canary.mcp.wire import (
    HEADER_MISMATCH,
    MODERN_VERSION,
    SIZE_LIMIT,
    Json,
    Meter,
    error_code,
    error_text,
    mapping,
    unavailable,
)

_MOST_ROUNDS = 8
_MOST_READINGS = 3
_LONGEST_ERROR, _LONGEST_WARNING = 2000, 300


@contextmanager
def connect(
    target: Target,
    timeout: float,
    *,
    request_timeout: float | None = None,
    prefer: str | None = None,
    size_limit: int = SIZE_LIMIT,
) -> Iterator[Client]:
    """`timeout` and `size_limit` cover everything done with the connection. `prefer` is a revision to try first."""
    if isinstance(target, Remote):
        from claude_canary.system import http

        http.origin(target.url)
        http.check_headers(target.headers)
    deadline = time.monotonic() + timeout
    warnings: list[str] = []
    secrets = secrets_of(target)
    try:
        with closing(Handshake(target, Meter(size_limit), deadline, warnings)) as handshake:
            yield Client(handshake, prefer, deadline, request_timeout or timeout, warnings, secrets)
    except CanaryError as error:
        error.message = _fit_to_show(error.message, secrets, _LONGEST_ERROR)
        error.args = (error.message,)
        raise


class Client:
    def __init__(
        self,
        handshake: Handshake,
        prefer: str | None,
        deadline: float,
        request_timeout: float,
        warnings: list[str],
        secrets: list[str],
    ) -> None:
        self.secrets = secrets
        self._handshake = handshake
        self._deadline = deadline
        self._request_timeout = request_timeout
        self._warnings = warnings
        self._lists: dict[Kind, tuple[int, list[Json]]] = {}  # with the count of change signals before the reading
        self.greeting = handshake.greet(prefer, self._until())
        self._channel = handshake.channel
        self.transport = self._channel.transport.name
        self._mirrors = self.transport == "http" and self.greeting.version == MODERN_VERSION

    @property
    def warnings(self) -> list[str]:
        """The faults of the server that were worked around."""
        return [_fit_to_show(warning, self.secrets, _LONGEST_WARNING) for warning in dict.fromkeys(self._warnings)]

    @property
    def signals(self) -> list[str]:
        """The list-changed notifications seen so far."""
        return sorted({kind.signal for kind in KINDS if self._channel.notifications[kind.signal]})

    def tools(self) -> list[Json]:
        return self.items(TOOLS)

    def items(self, kind: Kind) -> list[Json]:
        """A whole list. It is read again only if the server has signalled a change since."""
        for _ in range(_MOST_READINGS):
            signals = self._channel.notifications[kind.signal]
            if kind in self._lists and self._lists[kind][0] == signals:
                break
            self._lists[kind] = signals, self._read(kind)
        return self._lists[kind][1]

    def settle_tools(self) -> None:
        """Read the tools until two readings agree, if the server says that they can change.

        Its signal may come too late, or over HTTP on a stream that we do not hold open.
        """
        if mapping(self.greeting.capabilities.get("tools")).get("listChanged"):
            for _ in range(_MOST_READINGS):
                names = {tool["name"] for tool in self.tools()}
                del self._lists[TOOLS]
                if names == {tool["name"] for tool in self.tools()}:
                    return
            self._warnings.append("the list of tools kept changing while it was read")

    def call_tool(self, name: str, arguments: Json) -> Json:
        """The call's result, which may have `isError`."""
        params = {"name": name, "arguments": arguments}
        response = self.ask("tools/call", params)
        if self._mirrors and error_code(response) == HEADER_MISMATCH:  # refused unrun, as the marks have changed
            del self._lists[TOOLS]
            response = self.ask("tools/call", params)
        for _ in range(_MOST_ROUNDS):
            result = _call_result(name, response)
            if result.get("resultType", "complete") == "complete":
                return result
            response = self.ask("tools/call", {**params, **_declined(result)})
        raise CanaryError("TOOL_RETURNED_ERROR", f"{name} still asks for input after {_MOST_ROUNDS} rounds")

    def ask(self, method: str, params: Json) -> Json:
        """The whole response, with its `result` or `error`."""
        headers = self._mirrored(method, params)
        response = self._channel.ask(method, params, self._until(), headers)
        if response.get("sessionExpired"):
            self._handshake.renew(self.greeting.version, self._until())
            response = self._channel.ask(method, params, self._until(), headers)
        return response

    def _read(self, kind: Kind) -> list[Json]:
        declared = self.greeting.capabilities.get(kind.capability) is not None
        if not declared and kind is not TOOLS:  # some servers have tools and forget to say so
            return []
        items = read_list(kind, lambda params: self.ask(kind.method, params), declared, self._warnings)
        if items and not declared:
            self._warnings.append("the server does not declare the tools capability, so clients may not ask for them")
        return [item for item in items if not (self._mirrors and kind is TOOLS) or self._has_sound_marks(item)]

    def _has_sound_marks(self, tool: Json) -> bool:
        from claude_canary.mcp.mirroring import mark_fault

        if fault := mark_fault(tool):
            self._warnings.append(f"left out the tool {tool['name']}, as clients must: {fault}")
        return not fault

    def _mirrored(self, method: str, params: Json) -> dict[str, str]:
        """The headers that repeat what a request names, and a tool's marked arguments."""
        name = params.get("name", params.get("uri"))
        if not self._mirrors or name is None:
            return {}
        from claude_canary.mcp.mirroring import argument_headers, header_value

        tool = next((tool for tool in self.tools() if tool["name"] == name), {}) if method == "tools/call" else {}
        return {"Mcp-Name": header_value(name), **argument_headers(tool, mapping(params.get("arguments")))}

    def _until(self) -> float:
        return min(self._deadline, time.monotonic() + self._request_timeout)


def _call_result(name: str, response: Json) -> Json:
    result = response.get("result")
    if not isinstance(result, dict):
        if error_code(response) is None:
            raise unavailable(f"tools/call failed: {error_text(response)}")
        raise CanaryError("TOOL_RETURNED_ERROR", f"the server refused to call {name}: {error_text(response)}")
    if result.get("resultType", "complete") not in ("complete", "input_required"):
        raise unavailable(f"the result of {name} has the unknown type {result['resultType']}")
    return result


def _declined(result: Json) -> Json:
    """What goes with the retry of a call that asked for input. Nobody is there to give any."""
    answers = {key: {"action": "decline"} for key in mapping(result.get("inputRequests"))}
    state = {"requestState": result["requestState"]} if "requestState" in result else {}
    return {"inputResponses": answers, **state} if answers else state


def _fit_to_show(text: str, secrets: list[str], longest: int) -> str:
    """Shortened only after masking, which a cut secret would escape."""
    from claude_canary.system.redaction import redact

    text = redact(text, secrets)
    return text if len(text) <= longest else f"{text[:longest]}..."
