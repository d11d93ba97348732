"""Finding the transport and the protocol revision that a server speaks."""

from __future__ import annotations

import time
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.mcp.channel import CLIENT_INFO, META, Channel
from claude_canary.mcp.targets import Local, Remote, Target
from claude_canary.mcp.wire import (
    LEGACY_VERSIONS,
    MODERN_VERSION,
    UNSUPPORTED_VERSION,
    Json,
    Meter,
    Transport,
    error_code,
    error_text,
    mapping,
    unavailable,
)

_PROBE_SECONDS = 3
_ACCEPTED_LEGACY = (*LEGACY_VERSIONS, "2024-10-07")  # the TypeScript SDK still lists this draft


class Greeting(NamedTuple):
    """What a server says of itself."""

    version: str
    capabilities: Json
    server_info: Json
    instructions: str | None


class Handshake:
    """Owns the channel, which it replaces when a first way of connecting leads nowhere."""

    channel: Channel

    def __init__(self, target: Target, meter: Meter, deadline: float, warnings: list[str]) -> None:
        self._target = target
        self._meter = meter
        self._deadline = deadline
        self._warnings = warnings
        self._transport: Transport | None = None
        self._refusal: Json = {}

    def greet(self, prefer: str | None, until: float) -> Greeting:
        """Starts with the newest revision, or with `prefer`, and settles for any that the server speaks."""
        self._connect(until, sse=isinstance(self._target, Remote) and self._target.sse)
        legacy = prefer if prefer in LEGACY_VERSIONS else LEGACY_VERSIONS[-1]
        if prefer in LEGACY_VERSIONS or self.channel.transport.name == "sse":
            greeting = self._initialize(legacy, until)
        elif isinstance(self._target, Local):
            greeting = self._probe_program(until)
        else:
            greeting = self._discover(until) or self._initialize(legacy, until)
        return greeting or self._after_refusal(legacy, until)

    def renew(self, version: str, until: float) -> None:
        """Open another session in place of one that the server has forgotten."""
        if not self._initialize(version, until):
            raise self._refused(self._refusal)

    def close(self) -> None:
        transport, self._transport = self._transport, None
        if transport:
            transport.close()

    def _connect(self, until: float, sse: bool = False) -> None:
        self.close()
        # Imported here, as each kind of target has no use for the other's costly modules.
        if isinstance(self._target, Local):
            from claude_canary.mcp.stdio import Stdio

            self._transport = Stdio(self._target, self._meter, self._warnings)
        else:
            from claude_canary.mcp.remote import Sse, Streamable

            target, meter = self._target, self._meter
            self._transport = Sse(target, meter, until) if sse else Streamable(target, meter, self._deadline)
        self.channel = Channel(self._transport)

    def _probe_program(self, until: float) -> Greeting | None:
        """Older programs refuse the probe, ignore it, hang on it or exit; and any program may be slow to start."""
        allowed = until - time.monotonic()
        reserve = 0.0
        try:
            if greeting := self._discover(time.monotonic() + min(_PROBE_SECONDS, allowed / 4)):
                return greeting
        except CanaryError:
            reserve = allowed / 4  # for a second start, should the probe have hung this process
        try:
            greeting = self._initialize(LEGACY_VERSIONS[-1], until - reserve)
        except CanaryError:
            if time.monotonic() >= until:
                raise
            self._connect(until)
            return self._initialize(LEGACY_VERSIONS[-1], until)
        if greeting and _is_modern(self.channel.late_answer):
            self._connect(until)  # it was only slow, and `initialize` has tied this process to the older era
            return self._discover(until)
        return greeting

    def _after_refusal(self, legacy: str, until: float) -> Greeting:
        refusal = self._refusal
        if self.channel.transport.name != "sse" and (greeting := self._discover(until)):
            return greeting
        if refusal.get("httpStatus") in (400, 404, 405) and error_code(refusal) != UNSUPPORTED_VERSION:
            try:
                self._connect(until, sse=True)
            except CanaryError as error:
                raise self._refused(refusal) if "httpStatus" in error.details else error from None
            if greeting := self._initialize(legacy, until):
                return greeting
        raise self._refused(self._refusal)

    def _discover(self, until: float) -> Greeting | None:
        self.channel.version = MODERN_VERSION
        response = self.channel.ask("server/discover", {}, until)
        if MODERN_VERSION in _supported(response):  # refused while naming the very version: worth one more try
            response = self.channel.ask("server/discover", {}, until)
        return _greeting(MODERN_VERSION, response["result"]) if _is_modern(response) else None

    def _initialize(self, version: str, until: float) -> Greeting | None:
        self.channel.version = None
        params = {"protocolVersion": version, "capabilities": {}, "clientInfo": CLIENT_INFO}
        response = self.channel.ask("initialize", params, until)
        if older := [known for known in LEGACY_VERSIONS if known in _supported(response)]:
            response = self.channel.ask("initialize", {**params, "protocolVersion": older[-1]}, until)
        result = response.get("result")
        if not isinstance(result, dict):
            self._refusal = response
            return None
        agreed = result.get("protocolVersion")
        if agreed not in _ACCEPTED_LEGACY:
            self._refusal = {"error": f"it names the protocol revision {agreed}, which Canary does not know"}
            return None
        self.channel.version = agreed
        self.channel.notify("notifications/initialized", until)
        return _greeting(agreed, result)

    def _refused(self, refusal: Json) -> CanaryError:
        message = f"the server did not accept the MCP handshake: {error_text(refusal)}"
        if versions := _supported(refusal):
            message += f"; it speaks {', '.join(map(str, versions))}"
        if "httpStatus" not in refusal:
            return unavailable(message)
        return unavailable(message, "check the URL's path, often /mcp or /sse", httpStatus=refusal["httpStatus"])


def _is_modern(response: Json) -> bool:
    """Some legacy servers answer any method with an empty result."""
    versions = mapping(response.get("result")).get("supportedVersions")
    return isinstance(versions, list) and MODERN_VERSION in versions


def _supported(response: Json) -> list[object]:
    versions = mapping(mapping(response.get("error")).get("data")).get("supported")
    return versions if isinstance(versions, list) else []


def _greeting(version: str, result: Json) -> Greeting:
    identity = mapping(result.get("_meta")).get(f"{META}serverInfo") or result.get("serverInfo")
    instructions = result.get("instructions")
    return Greeting(
        version,
        mapping(result.get("capabilities")),
        mapping(identity),
        instructions if isinstance(instructions, str) else None,
    )
