"""A simulation of the API's prompt cache, from the requests' prefixes and `cache_control` markers.

A request is a row of blocks: tools, system prompt, messages. A marker stores the row up to its
block, and a later request reads the longest stored row that it starts with. Nothing expires here,
and tokens are estimated from bytes.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, takewhile, zip_longest
from typing import Any, NamedTuple

from claude_canary.host.requests import BYTES_PER_TOKEN, Request, content_blocks, leaves

LOOKBACK = 20  # the blocks that the API searches from each marker back, the marked one included
SHORTEST = 1024  # tokens; a shorter prefix is not stored

_LEAD_IN = 40
_MARKER = "cache_control"
# This line differs from one request to the next, and the API takes it out of the prompt.
_BILLING_HEADER = "x-anthropic-billing-header:"
# A change of these leaves tools and system prompt in the cache, and no message.
_MESSAGE_PARAMETERS = ("thinking", "tool_choice")


class Block(NamedTuple):
    place: str  # "tool Agent", "system 2", "message 3 (user)"
    content: object
    digest: bytes
    tokens: int  # 0 for the model and the parameters, which count only as part of the key
    marked: bool

    @property
    def text(self) -> str:
        content = self.content
        if isinstance(content, dict):
            content = {key: value for key, value in content.items() if key not in ("type", _MARKER)}
        return "\n".join(leaves(content))


class Break(NamedTuple):
    """The first block that is not what the same agent's last request had stored."""

    before: Block
    after: Block | None  # None: the request ends before it

    @property
    def place(self) -> str:
        return self.before.place

    @property
    def lines(self) -> tuple[str, str]:
        """The first line that differs, as it was and as it is."""
        if self.after is None:
            return _first_difference(self.before.text, "")
        if self.before.text != self.after.text:
            return _first_difference(self.before.text, self.after.text)
        old = json.dumps(self.before.content, indent=0)
        new = json.dumps(self.after.content, indent=0)
        return _first_difference(old, new)

    @property
    def excerpts(self) -> tuple[str, str]:
        """As `lines`, from shortly before they part."""
        was, now = self.lines
        common = takewhile(lambda pair: pair[0] == pair[1], zip(was, now))
        start = max(0, len(list(common)) - _LEAD_IN)
        return was[start:], now[start:]


class RequestUse(NamedTuple):
    request: Request
    blocks: int
    blocks_kept: int  # at its start, in common with the same agent's last request
    blocks_read: int
    tokens: int
    read_tokens: int
    written_tokens: int
    unmarked: tuple[Block, ...]  # after the last marker, so neither read nor stored
    broke: Break | None

    @property
    def unmarked_tokens(self) -> int:
        return _tokens(self.unmarked)


class CacheUse(NamedTuple):
    requests: list[RequestUse]

    @property
    def tokens(self) -> int:
        return sum(use.tokens for use in self.requests)

    @property
    def read_tokens(self) -> int:
        return sum(use.read_tokens for use in self.requests)

    @property
    def uncached_tokens(self) -> int:
        """Input that was not read from the cache, whether or not it was then written to it."""
        return self.tokens - self.read_tokens

    @property
    def read_share(self) -> float | None:
        """From 0 to 1, or None without a request."""
        if not self.tokens:
            return None
        return self.read_tokens / self.tokens


class PromptCache:
    """Starts empty. It holds digests, and each agent's last request."""

    def __init__(self) -> None:
        self._stored: set[bytes] = set()
        self._last_by_speaker: dict[tuple[str, str], list[Block]] = {}

    def use(self, request: Request) -> RequestUse:
        if request.kind == "side":  # each of those is a conversation of its own
            return _use(request, list(_blocks(request, _Digests(()))), (), self._stored)
        speaker = _speaker(request)
        earlier = self._last_by_speaker.get(speaker, [])
        blocks = list(_blocks(request, _Digests(earlier)))
        self._last_by_speaker[speaker] = blocks
        return _use(request, blocks, earlier, self._stored)


def simulate(requests: Iterable[Request]) -> CacheUse:
    """What each request would read and write, in order."""
    cache = PromptCache()
    return CacheUse([cache.use(request) for request in requests])


def of_agents(requests: Iterable[Request]) -> CacheUse:
    """Without side requests, which come at moments of their own and would make the figures vary."""
    return simulate(request for request in requests if request.kind != "side")


def _speaker(request: Request) -> tuple[str, str]:
    if not request.agent:
        return "", ""
    return request.agent, request.opening  # before 2.1.140 subagents have no ids


def _use(
    request: Request,
    blocks: Sequence[Block],
    earlier: Sequence[Block],
    stored: set[bytes],
) -> RequestUse:
    prefixes = list(accumulate((block.digest for block in blocks), _joined))
    totals = list(accumulate(block.tokens for block in blocks))
    markers = [index for index, block in enumerate(blocks) if block.marked]

    read = 0
    for marker in markers:
        for index in range(max(0, marker - LOOKBACK + 1), marker + 1):
            if prefixes[index] in stored:
                read = max(read, index + 1)

    cached = read
    for marker in markers:
        if totals[marker] >= SHORTEST:
            stored.add(prefixes[marker])
            cached = max(cached, marker + 1)

    kept = _common_length(earlier, blocks)
    return RequestUse(
        request=request,
        blocks=_count(blocks),
        blocks_kept=_count(blocks[:kept]),
        blocks_read=_count(blocks[:read]),
        tokens=_tokens(blocks),
        read_tokens=_tokens(blocks[:read]),
        written_tokens=_tokens(blocks[read:cached]),
        unmarked=tuple(block for block in blocks[_marked_length(blocks) :] if block.tokens),
        broke=_break(earlier, blocks, kept),
    )


def _break(earlier: Sequence[Block], blocks: Sequence[Block], kept: int) -> Break | None:
    if kept >= _marked_length(earlier):
        return None
    if kept == len(blocks):
        return Break(earlier[kept], None)
    return Break(earlier[kept], blocks[kept])


class _Digests:
    """The scripted model keeps equal parts of requests as one object, which need be digested only once."""

    def __init__(self, earlier: Iterable[Block]) -> None:
        self._by_identity = {(block.place, id(block.content)): block for block in earlier}

    def block(self, place: str, content: Mapping[str, Any], section: str) -> Block:
        if known := self._by_identity.get((place, id(content))):
            # it may have had its request's marker
            return known._replace(marked=bool(content.get(_MARKER)))
        return _block(place, content, section)


def _blocks(request: Request, digests: _Digests) -> Iterator[Block]:
    yield _setting("model", request.model)
    for name, tool in request.tool_definitions.items():
        if not tool.get("defer_loading"):  # such a tool enters where a search finds it
            yield digests.block(f"tool {name}", tool, "tool")
    system = content_blocks(request.body.get("system"))
    for number, block in enumerate(system, 1):
        if not str(block.get("text")).startswith(_BILLING_HEADER):
            yield digests.block(f"system {number}", block, "system prompt")
    for name in _MESSAGE_PARAMETERS:
        yield _setting(f"parameter {name}", request.body.get(name))
    messages = list(_message_blocks(request, digests))
    if messages and request.body.get(_MARKER):  # a marker on the request stands for one at its end
        messages[-1] = messages[-1]._replace(marked=True)
    yield from messages


def _message_blocks(request: Request, digests: _Digests) -> Iterator[Block]:
    for number, message in enumerate(request.messages, 1):
        role = str(message.get("role"))
        for block in content_blocks(message.get("content")):
            yield digests.block(f"message {number} ({role})", block, role)


def _block(place: str, content: Mapping[str, Any], section: str) -> Block:
    unmarked = {key: value for key, value in content.items() if key != _MARKER}
    data = json.dumps(dict(sorted(unmarked.items())), ensure_ascii=False).encode(errors="replace")
    digest = _joined(section.encode(), data)
    tokens = max(1, len(data) // BYTES_PER_TOKEN)
    return Block(place, content, digest, tokens, marked=bool(content.get(_MARKER)))


def _setting(place: str, value: object) -> Block:
    digest = _joined(place.encode(), json.dumps(value, sort_keys=True).encode())
    return Block(place, value, digest, tokens=0, marked=False)


def _joined(first: bytes, second: bytes) -> bytes:
    return hashlib.sha256(first + second).digest()


def _common_length(first: Sequence[Block], second: Sequence[Block]) -> int:
    for index, (one, other) in enumerate(zip(first, second)):
        if one.digest != other.digest:
            return index
    return min(len(first), len(second))


def _marked_length(blocks: Sequence[Block]) -> int:
    return max((index + 1 for index, block in enumerate(blocks) if block.marked), default=0)


def _count(blocks: Iterable[Block]) -> int:
    return sum(1 for block in blocks if block.tokens)


def _tokens(blocks: Iterable[Block]) -> int:
    return sum(block.tokens for block in blocks)


def _first_difference(old: str, new: str) -> tuple[str, str]:
    for was, now in zip_longest(old.split("\n"), new.split("\n"), fillvalue=""):
        if was != now:
            return was, now
    return "", ""
