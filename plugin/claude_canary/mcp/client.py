"""The MCP client. Connections share nothing, so each thread may have its own.

Errors: TARGET_TIMEOUT, TARGET_UNAVAILABLE, those of oauth/refusals.py, CANNOT_START for a program,
and TOOL_RETURNED_ERROR for a refused call.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.mcp.handshake import Greeting, Handshake
from claude_canary.mcp.lists import KINDS, TOOLS, Kind, read_list
from claude_canary.mcp.targets import Remote, Target, secrets_of
from claude_canary.mcp.wire import (
    HEADER_MISMATCH,
    MODERN_VERSION,
    SIZE_LIMIT,
    Json,
    Message,
    Meter,
    mapping,
    unavailable,
)

_MOST_ROUNDS = 8
_MOST_READS = 3
_LONGEST_ERROR = 2000
_LONGEST_WARNING = 300
_LEAST_SECONDS_TO_GREET = 3


class _List(NamedTuple):
    items: list[Json]
    pages: list[Message]
    signals_before: int  # how many changes the server had signalled when it was read


@contextmanager
def connect(
    target: Target,
    timeout: float,
    *,
    request_timeout: float | None = None,
    prefer: str | None = None,
    size_limit: int = SIZE_LIMIT,
) -> Iterator[Client]:
    """`timeout` and `size_limit` cover the whole connection. `prefer` is the revision tried first."""
    if isinstance(target, Remote):
        from claude_canary.system import http

        http.origin(target.url)
        http.check_headers(target.headers)
    deadline = time.monotonic() + timeout
    warnings: list[str] = []
    try:
        with closing(Handshake(target, Meter(size_limit), deadline, warnings)) as handshake:
            yield Client(handshake, prefer, deadline, request_timeout or timeout, warnings, target)
    except CanaryError as error:
        error.message = fit_to_show(error.message, secrets_of(target), _LONGEST_ERROR)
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
        target: Target,
    ) -> None:
        self.left_out: dict[str, str] = {}  # tools that the protocol bids clients drop, and why
        self.is_handshake_unknown = False  # `legacy_greeting` got no answer
        self._target = target
        self._handshake = handshake
        self._deadline = deadline
        self._request_timeout = request_timeout
        self._warnings = warnings
        self._lists: dict[Kind, _List] = {}
        self._given_up: dict[Kind, CanaryError] = {}
        self._are_tools_settled = False
        began = time.monotonic()
        self.greeting = handshake.greet(prefer, self._until())
        self._seconds_to_greet = time.monotonic() - began
        self._channel = handshake.channel
        self.transport = self._channel.transport.name

    @property
    def secrets(self) -> list[str]:
        """They grow with each token that is renewed."""
        return secrets_of(self._target)

    @property
    def warnings(self) -> list[str]:
        """The faults of the server that were worked around."""
        distinct = dict.fromkeys(self._warnings)
        return [fit_to_show(warning, self.secrets, _LONGEST_WARNING) for warning in distinct]

    @property
    def signals(self) -> list[str]:
        """The list-changed notifications seen so far."""
        return sorted({kind.signal for kind in KINDS if self._channel.notifications[kind.signal]})

    def warn(self, warning: str) -> None:
        self._warnings.append(warning)

    def tools(self) -> list[Json]:
        return self.items(TOOLS)

    def tool_pages(self) -> list[Message]:
        """The answers that the tools came in."""
        self.tools()
        return self._lists[TOOLS].pages

    def items(self, kind: Kind) -> list[Json]:
        """A whole list. It is read again only if the server has signalled a change since."""
        if kind in self._given_up:
            raise self._given_up[kind]
        for _ in range(_MOST_READS):
            signals = self._channel.notifications[kind.signal]
            if kind in self._lists and self._lists[kind].signals_before == signals:
                break
            self._lists[kind] = self._read(kind, signals)
        return self._lists[kind].items

    def read_ahead(self, kind: Kind, share: float) -> None:
        """Give a list this share of the time that is left. If it fails, `items` raises at once."""
        deadline = self._deadline
        self._deadline = time.monotonic() + share * (deadline - time.monotonic())
        try:
            self.items(kind)
        except CanaryError as error:
            self._given_up[kind] = error
        finally:
            self._deadline = deadline

    def settle_tools(self) -> None:
        """Read the tools until they are the same twice, if the server says that they can change.

        Its signal may come too late, or over HTTP on a stream that we do not hold open.
        """
        can_change = mapping(self.greeting.capabilities.get("tools")).get("listChanged")
        if self._are_tools_settled or not can_change:
            return
        self._are_tools_settled = True
        for _ in range(_MOST_READS):
            names = {tool["name"] for tool in self.tools()}
            del self._lists[TOOLS]
            if names == {tool["name"] for tool in self.tools()}:
                return
        self.warn("the list of tools kept changing while it was read")

    def legacy_greeting(self) -> Greeting | None:
        """What a client that knows only `initialize` is told. None: it is refused.

        A stateless server is asked on a second connection, as a process keeps to one era.
        """
        if self.greeting.version != MODERN_VERSION:
            return self.greeting
        patience = max(_LEAST_SECONDS_TO_GREET, 3 * self._seconds_to_greet)
        until = min(self._until(), time.monotonic() + patience)
        try:
            return self._handshake.initialize_afresh(until)
        except CanaryError:
            self.is_handshake_unknown = True
            raise

    def call_tool(self, name: str, arguments: Json) -> Json:
        """The call's result, which may have `isError`."""
        params = {"name": name, "arguments": arguments}
        answer = self.ask("tools/call", params)
        if self._channel.is_stateless_http and answer.error_code == HEADER_MISMATCH:
            del self._lists[TOOLS]  # it was refused unrun, as the tool's marks have changed
            answer = self.ask("tools/call", params)
        for _ in range(_MOST_ROUNDS):
            result = _call_result(name, answer)
            if result.get("resultType", "complete") == "complete":
                return result
            answer = self.ask("tools/call", {**params, **_declined(result)})
        message = f"{name} still asks for input after {_MOST_ROUNDS} rounds"
        raise CanaryError("TOOL_RETURNED_ERROR", message)

    def ask(self, method: str, params: Json) -> Message:
        headers = self._mirrored(method, params)
        answer = self._channel.ask(method, params, self._until(), headers)
        if answer.session_expired:
            self._handshake.renew(self.greeting.version, self._until())
            answer = self._channel.ask(method, params, self._until(), headers)
        return answer

    def _read(self, kind: Kind, signals: int) -> _List:
        pages: list[Message] = []

        def ask_for_page(params: Json) -> Message:
            pages.append(self.ask(kind.method, params))
            return pages[-1]

        declared = self.greeting.capabilities.get(kind.capability) is not None
        items = []
        if declared or kind is TOOLS:  # some servers have tools and forget to say so
            items = read_list(kind, ask_for_page, declared, self._warnings)
        if kind is TOOLS and self._channel.is_stateless_http:
            items = self._without_bad_marks(items)
        return _List(items, pages, signals)

    def _without_bad_marks(self, tools: list[Json]) -> list[Json]:
        from claude_canary.mcp.mirroring import mark_fault

        self.left_out = {}
        kept = []
        for tool in tools:
            if fault := mark_fault(tool):
                self.left_out[tool["name"]] = fault
            else:
                kept.append(tool)
        return kept

    def _mirrored(self, method: str, params: Json) -> dict[str, str]:
        """The headers that repeat what a request names, and a tool's marked arguments."""
        name = params.get("name", params.get("uri"))
        if not self._channel.is_stateless_http or name is None:
            return {}
        from claude_canary.mcp.mirroring import argument_headers, header_value

        headers = {"Mcp-Name": header_value(name)}
        if method == "tools/call":
            tool = next((tool for tool in self.tools() if tool["name"] == name), {})
            headers.update(argument_headers(tool, mapping(params.get("arguments"))))
        return headers

    def _until(self) -> float:
        return min(self._deadline, time.monotonic() + self._request_timeout)


def _call_result(name: str, answer: Message) -> Json:
    result = answer.result
    if not isinstance(result, dict):
        if answer.error_code is None:
            raise unavailable(f"tools/call failed: {answer.error_text}")
        message = f"the server refused to call {name}: {answer.error_text}"
        raise CanaryError("TOOL_RETURNED_ERROR", message)
    if result.get("resultType", "complete") not in ("complete", "input_required"):
        raise unavailable(f"the result of {name} has the unknown type {result['resultType']}")
    return result


def _declined(result: Json) -> Json:
    """What goes with the retry of a call that asked for input. Nobody is there to give any."""
    params: Json = {}
    if questions := mapping(result.get("inputRequests")):
        params["inputResponses"] = {key: {"action": "decline"} for key in questions}
    if "requestState" in result:
        params["requestState"] = result["requestState"]
    return params


def fit_to_show(text: str, secrets: list[str], longest: int) -> str:
    """A server's text, masked and only then shortened: a cut secret would escape the mask."""
    from claude_canary.system.redaction import redact

    text = redact(text, secrets)
    if len(text) <= longest:
        return text
    return f"{text[:longest]}..."
