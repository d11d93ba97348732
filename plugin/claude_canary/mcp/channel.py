"""JSON-RPC over a transport: matching answers to requests, and answering the server's own."""

from __future__ import annotations

import itertools
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import closing, suppress

from claude_canary import __version__
from claude_canary.errors import CanaryError
from claude_canary.mcp.wire import (
    METHOD_NOT_FOUND,
    MODERN_VERSION,
    Json,
    Message,
    Transport,
    unavailable,
)

CLIENT_INFO = {"name": "canary", "version": __version__}
META = "io.modelcontextprotocol/"
_MODERN_META = {
    f"{META}protocolVersion": MODERN_VERSION,
    f"{META}clientCapabilities": {},
    f"{META}clientInfo": CLIENT_INFO,
}
# The protocol forbids cancelling the first, and the second may have gone to a server that is
# still waiting for its handshake.
_NEVER_CANCELLED = ("initialize", "server/discover")
_CANCEL_SECONDS = 0.5


class Channel:
    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        self.version: str | None = None
        self.notifications: Counter[str] = Counter()
        self.late_answer = Message({})  # to the last request that we had stopped waiting for
        self._ids = itertools.count(1)

    @property
    def is_stateless_http(self) -> bool:
        return self.transport.name == "http" and self.version == MODERN_VERSION

    def ask(
        self,
        method: str,
        params: Json,
        until: float,
        headers: Mapping[str, str] | None = None,
    ) -> Message:
        sent = {**self._headers(), **(headers or {})}
        if self.version == MODERN_VERSION:
            params = {**params, "_meta": _MODERN_META}
            sent["Mcp-Method"] = method
        answer = self._ask_once(method, params, sent, until)
        # A stream may end before its answer. A tool may have run by then, so no call is repeated.
        if answer is None and method != "tools/call":
            answer = self._ask_once(method, params, sent, until)
        if answer is None:
            raise unavailable(f"the server ended its response before it answered {method}")
        return answer

    def notify(self, method: str, until: float) -> None:
        self._send({"method": method}, until)

    def _ask_once(self, method: str, params: Json, headers: Json, until: float) -> Message | None:
        number = next(self._ids)
        request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
        try:
            with closing(self.transport.exchange(request, headers, until)) as messages:
                for message in messages:
                    if "method" in message.body:
                        self._attend(message.body, until)
                    elif message.body.get("id") == number:
                        return message
                    else:
                        self.late_answer = message
        except CanaryError as error:
            if error.code == "TARGET_TIMEOUT" and method not in _NEVER_CANCELLED:
                self._cancel(number)
            raise
        return None

    def _cancel(self, number: int) -> None:
        if self.is_stateless_http:  # there, closing the stream is the cancellation
            return
        params = {"requestId": number, "reason": "timed out"}
        until = time.monotonic() + _CANCEL_SECONDS
        with suppress(CanaryError):
            self._send({"method": "notifications/cancelled", "params": params}, until)

    def _attend(self, message: Json, until: float) -> None:
        if "id" not in message:
            self.notifications[str(message["method"])] += 1
        elif message["method"] == "ping":
            self._send({"id": message["id"], "result": {}}, until)
        else:
            error = {"code": METHOD_NOT_FOUND, "message": "Canary offers no client capabilities"}
            self._send({"id": message["id"], "error": error}, until)

    def _send(self, message: Json, until: float) -> None:
        self.transport.send({"jsonrpc": "2.0", **message}, self._headers(), until)

    def _headers(self) -> dict[str, str]:
        if self.version is None:
            return {}
        return {"MCP-Protocol-Version": self.version}
