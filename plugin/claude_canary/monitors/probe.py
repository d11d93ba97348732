"""One look at a server: connect, list, call the tool if that is safe, and judge the result."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import quote

from claude_canary.errors import CanaryError
from claude_canary.mcp import assertions, snapshots
from claude_canary.mcp.calls import Answer, Call, call_safely
from claude_canary.mcp.client import Client, connect, fit_to_show
from claude_canary.mcp.inventory import era_of
from claude_canary.mcp.lint.problems import Problem
from claude_canary.mcp.lint.text import escaped
from claude_canary.mcp.lists import KINDS, TOOLS
from claude_canary.mcp.oauth import refusals
from claude_canary.mcp.oauth.credentials import authorized
from claude_canary.mcp.results import result_faults
from claude_canary.mcp.targets import Remote, headers_from, secrets_of, value_of
from claude_canary.mcp.wire import MODERN_VERSION, Json, unavailable
from claude_canary.monitors.settings import URL_VARIABLE, Settings
from claude_canary.report import now
from claude_canary.system import http
from claude_canary.system.files import MIB
from claude_canary.system.redaction import secret_values

FAILURE_CODES = (
    "TARGET_UNAVAILABLE",
    "TARGET_TIMEOUT",
    *refusals.CODES,
    "TOOL_RETURNED_ERROR",
    "RESULT_INVALID",
    "ASSERTION_FAILED",
    "SIDE_EFFECTS_NOT_ALLOWED",
)
SIZE_LIMIT = 16 * MIB
LONGEST_EVIDENCE = 500
MOST_PROBLEMS = 20
MOST_WARNINGS = 10
_SHARE_OF_A_SIDE_LIST = 0.25  # of the time that is left
_HOW_TO_ALLOW = "--allow-side-effects calls it anyway, at every check"
_LOGIN_WITHHELD = "set it on the command line, or see --allow-login in `canary serve --help`"


class Failure(NamedTuple):
    code: str
    message: str
    details: Json


class Judgement(NamedTuple):
    assertion: str
    passed: bool
    actual: str | None  # what a healthy server returns is its owner's business, and is not kept


@dataclass
class Observation:
    started_at: str
    duration_ms: int = 0  # of connecting, listing the tools and calling
    call_duration_ms: int | None = None
    contract: Json | None = None  # None: the server could not be listed
    is_handshake_unknown: bool = False
    failure: Failure | None = None
    judgements: Sequence[Judgement] = ()
    problems: Sequence[Problem] = ()
    warnings: list[str] = field(default_factory=list)
    # By the text of a stored contract.
    changes_from: Mapping[str, list[Json]] = field(default_factory=dict)

    @property
    def tool_count(self) -> int | None:
        if self.contract is None:
            return None
        return len(self.contract["tools"])


def target_of(settings: Settings, may_use_login: bool) -> Remote:
    """With the values of its variables, and its source of tokens."""
    headers = headers_from(settings.bearer_env, settings.header_env)
    http.check_headers(headers)
    values = {name: value_of(name) for name in URL_VARIABLE.findall(settings.url)}
    url = settings.url
    for name, value in values.items():
        url = url.replace(f"${{{name}}}", quote(value, safe="", errors="surrogateescape"))
    target = Remote(url, headers, secrets=list(values.values()))
    return authorized(target, settings.credentials, may_use_login=may_use_login)


def observe(settings: Settings, may_use_login: bool, before: Json | None) -> Observation:
    """Asks in the era of the contract seen `before`, as a server's differs between eras."""
    seen = Observation(now())
    seen.warnings += filter(None, map(assertions.weakness, settings.assertions))
    began = time.monotonic()
    target = None
    answer = None
    error = None
    try:
        target = target_of(settings, may_use_login)
        prefer = settings.protocol or era_of(before)
        with connect(target, settings.timeout, prefer=prefer, size_limit=SIZE_LIMIT) as client:
            answer = _visit(client, settings, seen, began)
    except CanaryError as caught:
        error = caught
    except RecursionError:
        error = unavailable("the server sent JSON that is nested too deeply")

    secrets = secret_values(os.environ)
    if target:
        secrets += secrets_of(target)
    if error is None:
        seen.judgements = _judged(settings.assertions, answer, seen.duration_ms, secrets)
        seen.failure = _assertion_failure(seen.judgements)
    else:
        names_token = settings.bearer_env or settings.credentials.are_given
        if error.code == refusals.UNAUTHORIZED and not (may_use_login or names_token):
            error.hint += f"; a monitor that the API set uses no login: {_LOGIN_WITHHELD}"
        seen.duration_ms = seen.duration_ms or _ms_since(began)
        seen.failure = _failure(error, secrets)
    seen.warnings = [_evidence(text, secrets) for text in seen.warnings[:MOST_WARNINGS]]
    return seen


def _visit(client: Client, settings: Settings, seen: Observation, began: float) -> Answer | None:
    """The call comes before the other lists, so that none of them can use up its time."""
    client.tools()
    client.settle_tools()
    try:
        return _called(client, settings, seen)
    finally:
        seen.duration_ms = _ms_since(began)
        _note_contract(client, settings, seen)


def _called(client: Client, settings: Settings, seen: Observation) -> Answer | None:
    if settings.tool is None:
        return None
    call = Call(settings.tool, settings.args, allow_side_effects=settings.allow_side_effects)
    answer = call_safely(client, call, _HOW_TO_ALLOW)
    seen.call_duration_ms = answer.duration_ms
    is_modern = client.greeting.version == MODERN_VERSION
    for fault in result_faults(answer.tool, answer.result, is_modern):
        if fault.is_certain and fault.code != "result_too_large":
            details = {"tool": settings.tool, "fault": fault.code}
            raise CanaryError("RESULT_INVALID", fault.message, details=details)
        seen.warnings.append(fault.message)
    return answer


def _note_contract(client: Client, settings: Settings, seen: Observation) -> None:
    policy = settings.policy
    side_lists = [kind for kind in KINDS if kind is not TOOLS]
    skipped = [kind for kind in side_lists if policy.ignores_all(kind)]
    for kind in side_lists:
        if kind not in skipped:
            client.read_ahead(kind, _SHARE_OF_A_SIDE_LIST)
    contract = snapshots.capture(client, settings.protocol, skip=skipped)
    for kind, reason in snapshots.unread(contract).items():
        seen.warnings.append(f"its {kind.noun}s could not be read: {reason}")
    if not skipped and snapshots.offers_nothing(contract):
        seen.warnings.append("it lists no tool, prompt or resource; to fail on that, give --tool")
    for kind in skipped:
        contract.setdefault("unread", {})[kind.field] = "it is ignored"
    if settings.protocol not in (None, contract["protocolVersion"]):
        chosen = contract["protocolVersion"]
        seen.warnings.append(
            f"asked for revision {settings.protocol}, and the server chose {chosen}"
        )
    seen.warnings += client.warnings
    seen.contract = contract
    seen.is_handshake_unknown = client.is_handshake_unknown
    problems = [one for one in snapshots.problems(contract) if not policy.ignores_tool(one.tool)]
    problems.sort(key=lambda one: not one.is_fault)
    seen.problems = [_shortened(problem) for problem in problems[:MOST_PROBLEMS]]
    if len(problems) > MOST_PROBLEMS:
        seen.warnings.insert(
            0, f"the lint found {len(problems)} problems; `canary inspect` has all"
        )


def _shortened(problem: Problem) -> Problem:
    tool = problem.tool and escaped(problem.tool[:LONGEST_EVIDENCE])
    return Problem(problem.code, tool, escaped(problem.message[:LONGEST_EVIDENCE]))


def _judged(
    texts: Sequence[str],
    answer: Answer | None,
    duration_ms: int,
    secrets: list[str],
) -> list[Judgement]:
    """`duration` is the call's own, if there is one."""
    root = None
    if answer:
        root = assertions.subject(answer.result)
        duration_ms = answer.duration_ms
    judgements = []
    for text in texts:
        try:
            holds, found = assertions.judge(assertions.parse(text), root, duration_ms)
        except RecursionError:
            holds = False
            found = "a value that is nested too deeply"
        if holds:
            judgements.append(Judgement(text, True, None))
        else:
            judgements.append(Judgement(text, False, _evidence(found, secrets)))
    return judgements


def _assertion_failure(judgements: Sequence[Judgement]) -> Failure | None:
    failed = [judgement for judgement in judgements if not judgement.passed]
    if not failed:
        return None
    message = f"{failed[0].assertion} does not hold: found {failed[0].actual}"
    if len(failed) > 1:
        message += f" (and {len(failed) - 1} more)"
    return Failure("ASSERTION_FAILED", message, {"assertions": [one._asdict() for one in failed]})


def _failure(error: CanaryError, secrets: list[str]) -> Failure:
    code = "TARGET_UNAVAILABLE"
    if error.code in FAILURE_CODES:
        code = error.code
    return Failure(code, _evidence(str(error), secrets), error.details)


def _evidence(text: str, secrets: list[str]) -> str:
    return fit_to_show(text, secrets, LONGEST_EVIDENCE)


def _ms_since(began: float) -> int:
    return round((time.monotonic() - began) * 1000)
