"""Calling a tool under the read-only rule, and a contract's `calls`."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.formats import keys
from claude_canary.formats.fields import did_you_mean
from claude_canary.formats.keys import Key
from claude_canary.formats.tree import Node
from claude_canary.mcp.safety import safety_class
from claude_canary.mcp.schemas.keywords import COMBINATORS
from claude_canary.mcp.wire import MODERN_VERSION, Json, mapping
from claude_canary.report import Check, Verdict

if TYPE_CHECKING:
    from claude_canary.mcp.assertions import Assertion
    from claude_canary.mcp.client import Client

_LONGEST_EVIDENCE = 500
_REFUSALS = (
    "(?:bad request|unauthori[sz]ed|forbidden|(?:access|permission) denied|invalid api key"
    "|too many requests|(?:internal )?server error|client error|bad gateway|service unavailable"
    "|gateway time-?out|not implemented)"
)
_READS_AS_AN_ERROR = re.compile(
    r"\W*(?:\w*(?:error|exception)(?: -?\d+| \w+ing [^:\n]*)?[:\]]"
    r"|failed to |an error occurred|traceback \(most recent|mcp error )"
    r"|\W*(?:(?:unknown|no such) (?:tool|method)\b|(?:tool|method)(?: \S+)? not found)"
    rf"|\W*(?:HTTP\S* )?(?:[45]\d\d\W+(?:{_REFUSALS}|not found)\b|{_REFUSALS}\W*$)"
    r"|\W*(?:request|authentication|fetch) failed\b|\s*undefined\s*$"
    r"|.{0,40}(?:\[object (?:Object|Promise)\]|<coroutine object )"
    r"""|\s*\{\s*"error"\s*:\s*(?:"[^"]|\{\s*"|true)""",
    re.IGNORECASE,
)
_OF_AN_ERROR = re.compile(r"(?i)error|exception|fail|traceback")
_FAILED_STATUS = re.compile(r"[45]\d\d|error")


class Call(NamedTuple):
    tool: str
    args: Mapping[str, Any] = {}
    assertions: Sequence[Assertion] = ()
    allow_side_effects: bool = False
    max_result_chars: int | None = None  # in place of Claude Code's limit


class Answer(NamedTuple):
    tool: Json  # as the server lists it
    result: Json
    duration_ms: int  # of the call alone


def _assertion(text: str, node: Node, name: str) -> Assertion:
    from claude_canary.mcp import assertions

    try:
        return assertions.parse_new(text)
    except CanaryError as error:
        hint = error.hint.removesuffix(assertions.SHELL_HINT)
        raise node.error(error.message, hint) from None


CALL = keys.record(
    Call,
    [
        Key("tool", keys.TEXT, required=True),
        Key("args", keys.MAPPING),
        Key("assertions", keys.list_of(keys.TEXT.then(_assertion))),
        Key("allow_side_effects", keys.FLAG),
        Key("max_result_chars", keys.whole(least=1)),
    ],
)


def call_safely(client: Client, call: Call, how_to_allow: str) -> Answer:
    """Raises SIDE_EFFECTS_NOT_ALLOWED with that hint, TOOL_RETURNED_ERROR, or a client's error."""
    from claude_canary.mcp.assertions import first_text

    listed = [tool for tool in client.tools() if tool["name"] == call.tool]
    details = {"tool": call.tool}
    if not listed:
        message = f"the server lists no tool named {call.tool}"
        hint = did_you_mean(call.tool, (tool["name"] for tool in client.tools()))
        raise CanaryError("TOOL_RETURNED_ERROR", message, hint=hint, details=details)
    if not call.allow_side_effects and any(safety_class(tool) != "read-only" for tool in listed):
        message = f"{call.tool} does not declare readOnlyHint: true, so it was not called"
        raise CanaryError("SIDE_EFFECTS_NOT_ALLOWED", message, hint=how_to_allow, details=details)
    began = time.monotonic()
    result = client.call_tool(call.tool, dict(call.args))
    duration_ms = round((time.monotonic() - began) * 1000)
    if result.get("isError") or result.get("is_error") is True:  # a slip of a server in Python
        message = f"{call.tool} returned an error: {first_text(result) or 'it gave no text'}"
        raise CanaryError("TOOL_RETURNED_ERROR", message, details=details)
    return Answer(listed[0], result, duration_ms)


def check_calls(client: Client, calls: Sequence[Call]) -> tuple[list[Check], list[str]]:
    """In order, with warnings. What a healthy tool returns is not kept, only what failed."""
    from claude_canary.mcp.client import fit_to_show

    checks = []
    doubts: list[str] = []
    for index, call in enumerate(calls):
        for check in _checks(client, call, f"calls[{index}] {call.tool}", doubts):
            actual = fit_to_show(check.actual, client.secrets, _LONGEST_EVIDENCE)
            checks.append(Check(check.id, check.verdict, check.expected, actual))
    return checks, [fit_to_show(doubt, client.secrets, _LONGEST_EVIDENCE) for doubt in doubts]


def _checks(client: Client, call: Call, name: str, doubts: list[str]) -> Iterator[Check]:
    from claude_canary.mcp import assertions
    from claude_canary.mcp.results import result_faults

    try:
        answer = call_safely(client, call, "`allow_side_effects: true` calls it anyway")
    except CanaryError as error:
        yield Check(name, _failure(is_certain=not error.unmeasured), "a result", str(error))
        return
    is_modern = client.greeting.version == MODERN_VERSION
    faults = result_faults(answer.tool, answer.result, is_modern, call.max_result_chars)
    for fault in faults:
        verdict = _failure(fault.is_certain)
        yield Check(f"{name} {fault.code}", verdict, "a sound result", fault.message)
    if not faults:
        yield Check(name, "pass", "a sound result", "as expected")
    subject = assertions.subject(answer.result)
    is_judged = any(map(_may_expect_an_error, call.assertions))
    for number, assertion in enumerate(call.assertions):
        holds, found = assertions.judge(assertion, subject, answer.duration_ms)
        if holds:
            yield Check(f"{name} assertions[{number}]", "pass", assertion.text, "as expected")
        else:
            yield Check(f"{name} assertions[{number}]", "fail", assertion.text, f"found {found}")
            is_judged = is_judged or assertion.needs_result
    text = assertions.first_text(answer.result) or ""
    # Only a doubt, as a tool that searches logs may rightly answer so.
    if not is_judged and (_READS_AS_AN_ERROR.match(text[:_LONGEST_EVIDENCE]) or _failed(subject)):
        shown = text.strip() or json.dumps(subject)
        doubts.append(f"the result of {name} lacks isError, but reads as an error: {shown}")
    doubts += (f"{name}: {doubt}" for doubt in _undeclared(call, answer.tool))


def _may_expect_an_error(assertion: Assertion) -> bool:
    return assertion.operator == "==" or bool(_OF_AN_ERROR.search(assertion.text))


def _failed(subject: Any) -> bool:
    """As web APIs say so."""
    said = mapping(subject)
    if said.get("ok") is False or said.get("success") is False:
        return True
    if said.get("error") and isinstance(said["error"], (str, dict, bool)):
        return True
    statuses = (str(said.get(key)) for key in ("status", "statusCode", "status_code"))
    return "message" in said and any(map(_FAILED_STATUS.fullmatch, statuses))


def _undeclared(call: Call, tool: Json) -> Iterator[str]:
    """Only a doubt, as a tool may take more than it declares."""
    schema = mapping(tool.get("inputSchema"))
    declared = mapping(schema.get("properties"))
    is_open = schema.get("additionalProperties", False) is not False
    if not declared or is_open or schema.keys() & {*COMBINATORS, "patternProperties", "$ref"}:
        return
    for key in call.args:
        if key not in declared:
            hint = did_you_mean(key, declared)
            yield "; ".join(filter(None, [f'the tool declares no argument "{key}"', hint]))


def _failure(is_certain: bool) -> Verdict:
    if is_certain:
        return "fail"
    return "error"
