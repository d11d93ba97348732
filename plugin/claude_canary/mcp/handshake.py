"""Finding the transport and the protocol revision that a server speaks."""

from __future__ import annotations

import time
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.mcp.channel import CLIENT_INFO, META, Channel
from claude_canary.mcp.targets import Local, Remote, Target
from claude_canary.mcp.wire import (
    LEGACY_VERSIONS,
    MISSING_CAPABILITY,
    MODERN_VERSION,
    UNSUPPORTED_VERSION,
    Json,
    Message,
    Meter,
    Transport,
    mapping,
    sequence,
    unavailable,
)

_PROBE_SECONDS = 3
_NEWEST_LEGACY = LEGACY_VERSIONS[-1]
_ACCEPTED_LEGACY = (*LEGACY_VERSIONS, "2024-10-07")  # the TypeScript SDK still lists this draft
_MAY_BE_SSE = (400, 404, 405)
# A gateway that lists the methods it allows refuses the probe, and lets `initialize` through.
_PROBE_FAILURES = ("TARGET_UNAVAILABLE", "TARGET_UNAUTHORIZED", "TARGET_FORBIDDEN")


class Greeting(NamedTuple):
    """What a server says of itself, in its answer to `initialize` or `server/discover`."""

    version: str
    answer: Message

    @property
    def capabilities(self) -> Json:
        return mapping(self.answer.result.get("capabilities"))

    @property
    def server_info(self) -> Json:
        result = self.answer.result
        in_meta = mapping(result.get("_meta")).get(f"{META}serverInfo")
        return mapping(in_meta or result.get("serverInfo"))

    @property
    def instructions(self) -> str | None:
        instructions = self.answer.result.get("instructions")
        if isinstance(instructions, str):
            return instructions
        return None


class Handshake:
    """Owns the channel, which it replaces when a first way of connecting leads nowhere."""

    channel: Channel

    def __init__(self, target: Target, meter: Meter, deadline: float, warnings: list[str]) -> None:
        self._target = target
        self._meter = meter
        self._deadline = deadline
        self._warnings = warnings
        self._transport: Transport | None = None
        self._refusal = Message({})

    def greet(self, prefer: str | None, until: float) -> Greeting:
        """Starts with the newest revision, or `prefer`, and settles for any that the server has."""
        is_sse = isinstance(self._target, Remote) and self._target.sse
        self._connect(until, sse=is_sse)
        legacy = _NEWEST_LEGACY
        if prefer in LEGACY_VERSIONS:
            legacy = prefer
        if prefer in LEGACY_VERSIONS or is_sse:
            greeting = self._initialize(legacy, until)
        elif isinstance(self._target, Local):
            greeting = self._probe_program(until)
        else:
            greeting = self._probe_url(until, was_modern=prefer == MODERN_VERSION)
        return greeting or self._after_refusal(legacy, until)

    def initialize_afresh(self, until: float) -> Greeting | None:
        """What a client that knows only `initialize` is told, on a connection of its own."""
        other = Handshake(self._target, self._meter, until, [])
        try:
            other._connect(until)
            return other._initialize(_NEWEST_LEGACY, until)
        finally:
            other.close()

    def renew(self, version: str, until: float) -> None:
        """Open another session in place of one that the server has forgotten."""
        if not self._initialize(version, until):
            raise _refused(self._refusal)

    def close(self) -> None:
        transport = self._transport
        self._transport = None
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

            if sse:
                self._transport = Sse(self._target, self._meter, until)
            else:
                self._transport = Streamable(self._target, self._meter, self._deadline)
        self.channel = Channel(self._transport)

    def _probe_program(self, until: float) -> Greeting | None:
        """Older programs refuse the probe, ignore it, hang on it or exit. Any may start slowly."""
        quarter = (until - time.monotonic()) / 4
        reserve = 0.0
        try:
            answer = self._ask_to_discover(time.monotonic() + min(_PROBE_SECONDS, quarter))
        except CanaryError:
            reserve = quarter  # for a second start, should the probe have hung this process
        else:
            if greeting := _discovered(answer):
                return greeting
        try:
            greeting = self._initialize(_NEWEST_LEGACY, until - reserve)
        except CanaryError:
            if time.monotonic() >= until:
                raise
            self._connect(until)
            return self._initialize(_NEWEST_LEGACY, until)
        if greeting and _discovered(self.channel.late_answer):
            # It was only slow, and `initialize` has tied this process to the older era.
            self._connect(until)
            return _discovered(self._ask_to_discover(until))
        return greeting

    def _probe_url(self, until: float, was_modern: bool) -> Greeting | None:
        """Like Claude Code, takes a failed probe for a sign of an older server, not an outage."""
        try:
            answer = self._ask_to_discover(until)
        except CanaryError as error:
            if error.code not in _PROBE_FAILURES:
                raise
            if was_modern:  # one bad moment must not pass for a change of era
                return self._probe_url(until, was_modern=False)
            self._warnings.append(f"used initialize, as server/discover failed: {error.message}")
            return self._initialize(_NEWEST_LEGACY, until)
        return _discovered(answer) or self._initialize(_NEWEST_LEGACY, until)

    def _after_refusal(self, legacy: str, until: float) -> Greeting:
        refusal = self._refusal
        if self.channel.transport.name != "sse":
            greeting = _discovered(self._ask_to_discover(until))
            if greeting:
                return greeting
        if refusal.refused_status in _MAY_BE_SSE and not _is_from_mcp(refusal):
            try:
                self._connect(until, sse=True)
            except CanaryError as error:
                if "httpStatus" in error.details:
                    raise _refused(refusal) from None
                raise
            if greeting := self._initialize(legacy, until):
                return greeting
        raise _refused(self._refusal)

    def _ask_to_discover(self, until: float) -> Message:
        self.channel.version = MODERN_VERSION
        answer = self.channel.ask("server/discover", {}, until)
        if MODERN_VERSION in _supported(answer):  # refused while naming the very version
            answer = self.channel.ask("server/discover", {}, until)
        return answer

    def _initialize(self, version: str, until: float) -> Greeting | None:
        self.channel.version = None
        params = {"protocolVersion": version, "capabilities": {}, "clientInfo": CLIENT_INFO}
        answer = self.channel.ask("initialize", params, until)
        if older := [known for known in LEGACY_VERSIONS if known in _supported(answer)]:
            answer = self.channel.ask("initialize", {**params, "protocolVersion": older[-1]}, until)
        if not isinstance(answer.result, dict):
            self._refusal = answer
            return None
        agreed = answer.result.get("protocolVersion")
        if agreed not in _ACCEPTED_LEGACY:
            reason = f"it names the protocol revision {agreed}, which Canary does not know"
            self._refusal = Message({"error": reason})
            return None
        self.channel.version = agreed
        self.channel.notify("notifications/initialized", until)
        return Greeting(agreed, answer)


def _discovered(answer: Message) -> Greeting | None:
    """None for an older server, some of which answer any method with an empty result."""
    if answer.error_code == MISSING_CAPABILITY:  # only a modern server says this
        raise _refused(answer)
    if MODERN_VERSION in sequence(mapping(answer.result).get("supportedVersions")):
        return Greeting(MODERN_VERSION, answer)
    return None


def _supported(answer: Message) -> list[object]:
    return sequence(answer.error_data.get("supported"))


def _is_from_mcp(refusal: Message) -> bool:
    """Whether the refusal shows that the URL is right."""
    return refusal.error_code in (UNSUPPORTED_VERSION, MISSING_CAPABILITY)


def _refused(refusal: Message) -> CanaryError:
    message = f"the server did not accept the MCP handshake: {refusal.error_text}"
    if versions := _supported(refusal):
        message += f"; it speaks {', '.join(map(str, versions))}"
    hint = ""
    if refusal.error_code == MISSING_CAPABILITY:
        hint = "it needs a client capability, and Canary declares none"
    if refusal.refused_status is None:
        return unavailable(message, hint)
    if not _is_from_mcp(refusal):
        hint = "check the URL's path, often /mcp or /sse"
    return unavailable(message, hint, httpStatus=refusal.refused_status)
