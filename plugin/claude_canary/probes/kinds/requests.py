"""What an agent's first request is like: model, parameters, roles, tools, size and wording."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from claude_canary.host.requests import BYTES_PER_TOKEN, Request, content_blocks, texts
from claude_canary.probes.kinds import causes
from claude_canary.probes.normalising import flattened
from claude_canary.probes.playing import Played
from claude_canary.probes.probe import Category, Probe, ReleasePair, Shift, Subject, Watch
from claude_canary.probes.triggers import Trigger

# What a setting of the user's can be about.
Aspect = Literal["model", "effort", "thinking", "max_tokens", "cache", "tools", "gateway"]

_FAMILIES = ("haiku", "sonnet", "opus", "fable", "mythos")  # the cheapest first
_STEERING: Sequence[Aspect] = ("effort", "thinking", "max_tokens", "cache")
_USUAL_ROLES = ("user", "assistant")
_GROWTH = 0.1  # a request that grows by this share, and by the tokens below, costs more
_GROWTH_TOKENS = 1000
# A name on each line. From 2.1.347 a hint may follow it.
_DEFERRED = re.compile(r"deferred[ -]tools[^\n]*\n((?:[\w.-]+(?::[^\n]*)?(?:\n|$))+)")
_PLACEHOLDER = "DeferredToolPlaceholder"
# These are offered only while some server is still connecting.
_TRANSIENT = ("WaitForMcpServers",)


class Shape(NamedTuple):
    model: str
    parameters: Mapping[str, str]  # values as JSON, by their path
    betas: Sequence[str]
    roles: Sequence[str]
    tools: Sequence[str]
    inputs: Mapping[str, Sequence[str]]  # of each tool that is defined in full
    wording: Mapping[str, str]  # a digest of the system prompt, and of each such definition
    tokens: int


@dataclass(frozen=True)
class Requested(Watch[Shape]):
    agent: str  # as `Request.agent_name` has it; "" for any but the main one
    marker: str = ""  # a text that tells the agent's requests from others
    granted: Sequence[str] | None = None  # the only tools that the user gives it
    withheld: Sequence[str] = ()
    owners: Mapping[Aspect, Subject] = field(default_factory=dict, repr=False, compare=False)

    def read(self, played: Played, trigger: Trigger) -> Shape | None:
        requests = [one for one in played.exchange(trigger).requests if self._is_own(one)]
        if not requests:
            return None
        first = requests[0]
        wording = {"the system prompt": _digest(played, "\n".join(_system_prompt(first)))}
        inputs = {}
        for name, tool in _defined_tools(first).items():
            wording[f"`{name}`"] = _digest(played, json.dumps(tool, sort_keys=True))
            inputs[name] = sorted(tool.get("input_schema", {}).get("properties", ()))
        return Shape(
            model=first.model,
            parameters=_parameters(first),
            betas=first.betas,
            roles=sorted({role for request in requests for role in request.roles}),
            tools=[name for name in offered_tools(first) if not name.startswith("mcp__")],
            inputs=inputs,
            wording=wording,
            tokens=_tokens(played, first),
        )

    def restored(self, stored: Any) -> Shape:
        return Shape(*stored)

    def shifts(self, probe: Probe, old: Shape, new: Shape, sides: ReleasePair) -> Iterator[Shift]:
        yield from self._about(probe, "model", _model_shifts(old, new, sides))
        yield from self._parameter_shifts(probe, old, new, sides)
        yield from self._about(probe, "gateway", self._protocol_shifts(old, new, sides))
        yield from self._about(probe, "tools", self._tool_shifts(old, new, sides))
        yield from _definition_shifts(old, new, sides)
        yield from _size_shifts(old, new, sides)

    def _is_own(self, request: Request) -> bool:
        if self.agent:
            is_agent = request.agent_name == self.agent
        else:
            is_agent = request.kind != "compaction"
        return is_agent and (not self.marker or self.marker in request.text)

    def _about(self, probe: Probe, aspect: Aspect, shifts: Iterator[Shift]) -> Iterator[Shift]:
        """Named after the user's setting for that aspect, if there is one."""
        owner = self.owners.get(aspect)
        for shift in shifts:
            if owner and not probe.subject.is_users:
                shift = shift._replace(
                    subject=owner._replace(name=f"{probe.subject.name} ({owner.name})"),
                )
            yield shift

    def _parameter_shifts(
        self,
        probe: Probe,
        old: Shape,
        new: Shape,
        sides: ReleasePair,
    ) -> Iterator[Shift]:
        for path in sorted({*old.parameters, *new.parameters}):
            was = old.parameters.get(path)
            now = new.parameters.get(path)
            if was == now:
                continue
            aspect = next((one for one in _STEERING if one in path.lower()), None)
            steers = aspect is not None and not path.startswith("context_management")
            category: Category = "note"
            if steers or (was is None and "gateway" in self.owners):
                category = "changed"
            cause = "parameters"
            if old.model != new.model:
                cause = causes.MODEL
            detail = f"{was or 'unset'} → {now or 'unset'}"
            closing = f" on {sides.new} than on {sides.old}"
            shift = Shift(
                category,
                cause,
                " sends another ",
                f"`{path}`",
                closing,
                was,
                now,
                detail=detail,
            )
            yield from self._about(probe, aspect or "gateway", iter([shift]))

    def _protocol_shifts(self, old: Shape, new: Shape, sides: ReleasePair) -> Iterator[Shift]:
        refusable = f" on {sides.new}, unlike on {sides.old}, which a gateway may refuse"
        opening = " sends messages with the role "
        for role in sorted(set(new.roles) - {*old.roles, *_USUAL_ROLES}):
            yield Shift("lost", "role", opening, f"`{role}`", refusable, False, True)
        for role in sorted(set(old.roles) - {*new.roles, *_USUAL_ROLES}):
            closing = f" on {sides.old} only"
            yield Shift("note", "role", opening, f"`{role}`", closing, True, False)
        category: Category = "note"
        if "gateway" in self.owners:
            category = "changed"
        opening = " sends the `anthropic-beta` header "
        for beta in sorted(set(new.betas) - set(old.betas)):
            yield Shift(category, "beta", opening, f"`{beta}`", refusable, False, True)
        for beta in sorted(set(old.betas) - set(new.betas)):
            yield Shift("note", "beta", opening, f"`{beta}`", f" on {sides.old} only", True, False)

    def _tool_shifts(self, old: Shape, new: Shape, sides: ReleasePair) -> Iterator[Shift]:
        for name in sorted(set(old.tools) - set(new.tools)):
            closing = sides.contrast("", "does not")
            yield Shift("lost", causes.TOOL_GONE, " got the tool ", name, closing, True, False)
        for name in sorted(set(new.tools) - set(old.tools)):
            category: Category = "note"
            if name in self.withheld or (self.granted is not None and name not in self.granted):
                category = "weaker"
            closing = sides.contrast("", "does")
            yield Shift(
                category,
                causes.TOOL_ADDED,
                " did not get the tool ",
                name,
                closing,
                False,
                True,
            )


def offered_tools(request: Request) -> list[str]:
    """Those that it defines, and those that it only names for the model to search for."""
    names = set(request.tools)
    for text in texts(request.messages):
        for listed in _DEFERRED.findall(text):
            names.update(line.partition(":")[0] for line in listed.splitlines())
    return sorted(names - {_PLACEHOLDER, *_TRANSIENT})


def _model_shifts(old: Shape, new: Shape, sides: ReleasePair) -> Iterator[Shift]:
    if old.model == new.model:
        return
    closing = sides.contrast(old.model, f"uses {new.model}")
    if 0 <= _price_rank(old.model) < _price_rank(new.model):
        closing += ", a dearer model"
        yield Shift("costlier", causes.MODEL, " used the model ", "", closing, old.model, new.model)
    else:
        yield Shift("changed", causes.MODEL, " used the model ", "", closing, old.model, new.model)


def _definition_shifts(old: Shape, new: Shape, sides: ReleasePair) -> Iterator[Shift]:
    on_new = f" on {sides.new}"
    for name in sorted(set(old.tools) & set(new.tools)):
        if name in old.inputs and name not in new.inputs:
            yield Shift("note", "deferred", " has to search for the tool ", name, on_new)
        if name in new.inputs and name not in old.inputs:
            yield Shift("note", "deferred", " no longer has to search for the tool ", name, on_new)
    for name in sorted(set(old.inputs) & set(new.inputs)):
        for key in sorted(set(old.inputs[name]) - set(new.inputs[name])):
            closing = sides.contrast("", "does not")
            opening = " had the tool parameter "
            yield Shift("lost", "tool-input", opening, f"`{name}.{key}`", closing, True, False)
        for key in sorted(set(new.inputs[name]) - set(old.inputs[name])):
            yield Shift(
                "note",
                "tool-input",
                " gains the tool parameter ",
                f"`{name}.{key}`",
                on_new,
            )
    for name, digest in old.wording.items():
        if new.wording.get(name, digest) != digest:
            yield Shift("note", "wording", " gets other wording in ", name, on_new)


def _size_shifts(old: Shape, new: Shape, sides: ReleasePair) -> Iterator[Shift]:
    growth = new.tokens - old.tokens
    if abs(growth) < max(old.tokens * _GROWTH, _GROWTH_TOKENS):
        return
    closing = sides.contrast(f"{round(old.tokens, -2):,} tokens", f"{round(new.tokens, -2):,}")
    category: Category = "note"
    if growth > 0:
        category = "costlier"
    yield Shift(category, "size", ": the size of its first request is about ", "", closing)


def _price_rank(model: str) -> int:
    return next((rank for rank, family in enumerate(_FAMILIES) if family in model), -1)


def _parameters(request: Request) -> dict[str, str]:
    found = {path: json.dumps(value) for path, value in flattened(request.parameters)}
    for block in content_blocks(request.body.get("system")):
        for path, value in flattened(block.get("cache_control"), "cache_control"):
            if value not in (None, "ephemeral"):
                found[path] = json.dumps(value)
    return found


def _defined_tools(request: Request) -> dict[str, dict[str, Any]]:
    found = {}
    for name, tool in request.tool_definitions.items():
        if not (tool.get("defer_loading") or name.startswith("mcp__") or name in _TRANSIENT):
            found[name] = tool
    return found


def _system_prompt(request: Request) -> Iterator[str]:
    for text in texts(request.body.get("system")):
        if not text.startswith("x-anthropic-billing-header"):
            yield text


def _tokens(played: Played, request: Request) -> int:
    """Of what every conversation starts with. Later messages are Canary's own."""
    opening = []
    for message in request.messages:
        if message.get("role") == "assistant":
            break
        opening.append(message)
    parts = [*_system_prompt(request), *texts(opening), json.dumps(_defined_tools(request))]
    return sum(len(played.normalised(part)) for part in parts) // BYTES_PER_TOKEN


def _digest(played: Played, text: str) -> str:
    return hashlib.sha256(played.normalised(text).encode(errors="replace")).hexdigest()[:12]
