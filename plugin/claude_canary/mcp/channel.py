"""JSON-RPC over a transport: matching answers to requests, and answering the server's own."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Mapping
from contextlib import closing

from claude_canary import __version__
from claude_canary.mcp.wire import METHOD_NOT_FOUND, MODERN_VERSION, Json, Transport, unavailable

CLIENT_INFO = {"name": "canary", "version": __version__}
META = "io.modelcontextprotocol/"
_MODERN_META = {
    f"{META}protocolVersion": MODERN_VERSION,
    f"{META}clientCapabilities": {},
    f"{META}clientInfo": CLIENT_INFO,
}


class Channel:
    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        self.version: str | None = None
        self.notifications: Counter[str] = Counter()
        self.late_answer: Json = {}  # the last answer to a request that we had stopped waiting for
        self._ids = itertools.count(1)

    def ask(self, method: str, params: Json, until: float, headers: Mapping[str, str] | None = None) -> Json:
        """The whole response, with its `result` or `error`."""
        sent = {**self._headers(), **(headers or {})}
        if self.version == MODERN_VERSION:
            params = {**params, "_meta": _MODERN_META}
            sent["Mcp-Method"] = method
        # A stream may end before its answer. A tool may have run by then, so only other requests are repeated.
        for _ in range(1 if method == "tools/call" else 2):
            request = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}
            with closing(self.transport.exchange(request, sent, until)) as messages:
                for message in messages:
                    if "method" in message:
                        self._attend(message, until)
                    elif message.get("id") == request["id"]:
                        return message
                    else:
                        self.late_answer = message
        raise unavailable(f"the server ended its response before it answered {method}")

    def notify(self, method: str, until: float) -> None:
        self.transport.send({"jsonrpc": "2.0", "method": method}, self._headers(), until)

    def _attend(self, message: Json, until: float) -> None:
        if "id" not in message:
            self.notifications[str(message["method"])] += 1
            return
        refusal = {"error": {"code": METHOD_NOT_FOUND, "message": "Canary offers no client capabilities"}}
        answer: Json = {"result": {}} if message["method"] == "ping" else refusal
        self.transport.send({"jsonrpc": "2.0", "id": message["id"], **answer}, self._headers(), until)

    def _headers(self) -> dict[str, str]:
        return {"MCP-Protocol-Version": self.version} if self.version else {}
