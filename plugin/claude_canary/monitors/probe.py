"""One look at a server: connect, list, call the tool if that is safe, and judge the result."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import quote

from claude_canary.errors import CanaryError
from claude_canary.formats.fields import did_you_mean
from claude_canary.mcp import assertions, snapshots
from claude_canary.mcp.client import Client, connect
from claude_canary.mcp.safety import safety_class
from claude_canary.mcp.targets import Remote, headers_from, secrets_of, value_of
from claude_canary.mcp.wire import Json, unavailable
from claude_canary.monitors.settings import URL_VARIABLE, Settings
from claude_canary.report import now
from claude_canary.system import http
from claude_canary.system.files import MIB
from claude_canary.system.redaction import redact, secret_values

FAILURE_CODES = (
    "TARGET_UNAVAILABLE",
    "TARGET_TIMEOUT",
    "TOOL_RETURNED_ERROR",
    "ASSERTION_FAILED",
    "SIDE_EFFECTS_NOT_ALLOWED",
)
SIZE_LIMIT = 16 * MIB
LONGEST_EVIDENCE = 500


@dataclass(frozen=True)
class Observation:
    started_at: str
    duration_ms: int
    contract: Json | None  # None: the server could not be listed
    failure: Json | None
    assertions: Sequence[Json] = ()
    changes_from: Mapping[str, list[Json]] = field(default_factory=dict)  # by the text of a stored contract

    @property
    def tool_count(self) -> int | None:
        return None if self.contract is None else len(self.contract["tools"])


def target_of(settings: Settings) -> Remote:
    """With the values of its variables."""
    headers = headers_from(settings.bearer_env, settings.header_env)
    http.check_headers(headers)
    values = {name: value_of(name) for name in URL_VARIABLE.findall(settings.url)}
    url = URL_VARIABLE.sub(lambda found: quote(values[found[1]], safe="", errors="surrogateescape"), settings.url)
    return Remote(url, headers, secrets=list(values.values()))


def observe(settings: Settings) -> Observation:
    started_at, began = now(), time.monotonic()
    contract, secrets = None, secret_values(os.environ)
    try:
        target = target_of(settings)
        secrets += secrets_of(target)
        with connect(target, settings.timeout, size_limit=SIZE_LIMIT) as client:
            contract = snapshots.capture(client)
            result = {} if settings.tool is None else _call(client, settings.tool, settings)
            duration_ms = _ms_since(began)
        judged = _judged(settings.assertions, result, duration_ms, secrets)
    except CanaryError as error:
        return Observation(started_at, _ms_since(began), contract, _failure(error, secrets))
    except RecursionError:
        too_deep = unavailable("the server sent JSON that is nested too deeply")
        return Observation(started_at, _ms_since(began), contract, _failure(too_deep, secrets))
    return Observation(started_at, duration_ms, contract, _assertion_failure(judged), judged)


def _call(client: Client, name: str, settings: Settings) -> Json:
    listed = [tool for tool in client.tools() if tool["name"] == name]
    details = {"tool": name}
    if not listed:
        hint = did_you_mean(name, (tool["name"] for tool in client.tools()))
        raise CanaryError("TOOL_RETURNED_ERROR", f"the server lists no tool named {name}", hint=hint, details=details)
    if not settings.allow_side_effects and any(safety_class(tool) != "read-only" for tool in listed):
        message = f"{name} does not declare readOnlyHint: true, so it was not called"
        hint = "--allow-side-effects calls it anyway, at every check"
        raise CanaryError("SIDE_EFFECTS_NOT_ALLOWED", message, hint=hint, details=details)
    result = client.call_tool(name, dict(settings.args))
    if result.get("isError"):
        said = assertions.first_text(result) or "it gave no text"
        raise CanaryError("TOOL_RETURNED_ERROR", f"{name} returned an error: {said}", details=details)
    return result


def _judged(texts: Sequence[str], result: Json, duration_ms: int, secrets: Sequence[str]) -> list[Json]:
    """What a healthy server returns is its owner's business, so only what failed is kept."""
    root, judged = assertions.subject(result), []
    for text in texts:
        holds, found = assertions.judge(assertions.parse(text), root, duration_ms)
        judged.append({"assertion": text, "passed": holds, "actual": None if holds else _evidence(found, secrets)})
    return judged


def _assertion_failure(judged: Sequence[Json]) -> Json | None:
    failed = [each for each in judged if not each["passed"]]
    if not failed:
        return None
    others = f" (and {len(failed) - 1} more)" if len(failed) > 1 else ""
    message = f"{failed[0]['assertion']} does not hold: found {failed[0]['actual']}{others}"
    return {"code": "ASSERTION_FAILED", "message": message, "details": {"assertions": failed}}


def _failure(error: CanaryError, secrets: Sequence[str]) -> Json:
    code = error.code if error.code in FAILURE_CODES else "TARGET_UNAVAILABLE"
    return {"code": code, "message": _evidence(str(error), secrets), "details": error.details}


def _evidence(text: str, secrets: Sequence[str]) -> str:
    """Shortened only after masking, which a cut secret would escape."""
    masked = redact(text, secrets)
    return masked if len(masked) <= LONGEST_EVIDENCE else f"{masked[:LONGEST_EVIDENCE]}..."


def _ms_since(began: float) -> int:
    return round((time.monotonic() - began) * 1000)
