"""Monitors, checks, incidents and webhooks as results and as lines for people."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from claude_canary.monitors.times import spelled
from claude_canary.report import Check, Result, Verdict, overall

Document = Mapping[str, Any]


def check_result(check: Document) -> Result:
    return _result(check["monitorName"], list(_judgements(check)), check)


def monitor_result(monitor: Document) -> Result:
    """How a monitor stands: it passes on a timely check that passed, with no incident open."""
    check = monitor["lastCheck"]
    judgements = list(_judgements(check)) if check else []
    judgements += [Check("incident", "fail", "none open", f"{name} is open") for name in monitor["openIncidents"]]
    if check is None or monitor["overdue"]:
        judgements.append(Check("schedule", "error", "a recent check", f"none yet; due at {monitor['nextCheckAt']}"))
    return _result(monitor["name"], judgements, check or {})


def check_lines(check: Document) -> list[str]:
    tools = "" if check["toolCount"] is None else f", {counted(check['toolCount'], 'tool')} listed"
    return [f"The check {check['status']} in {check['durationMs']} ms{tools}.", *change_lines(check)]


def change_lines(document: Document) -> Iterator[str]:
    for change in document["contractChanges"]:
        yield f"Contract change ({change['class']}): {change['path']}: {change['message']}"
        yield from (f"    {line}" for line in (change["diff"] or "").splitlines())


def monitor_lines(monitor: Document) -> list[str]:
    headers = [f"{name} from ${variable}" for name, variable in monitor["headerEnv"].items()]
    call = monitor["tool"] and f"{monitor['tool']} {json.dumps(monitor['args'], ensure_ascii=False)}"
    last = monitor["lastCheck"]
    return _labelled(
        ("monitor", f"{monitor['name']} ({monitor['id']})"),
        ("status", _standing(monitor)),
        ("url", monitor["url"]),
        ("bearer", monitor["bearerEnv"] and f"from ${monitor['bearerEnv']}"),
        *(("header", header) for header in headers),
        ("calls", call or "no tool"),
        *(("asserts", assertion) for assertion in monitor["assertions"]),
        ("interval", spelled(monitor["intervalSeconds"])),
        ("timeout", spelled(monitor["timeoutSeconds"])),
        ("side effects", "allowed" if monitor["allowSideEffects"] else "not allowed"),
        ("on change", "opens an incident" if monitor["alertOnChange"] else "records it"),
        ("last check", last and f"{_moment(last['startedAt'])} {_finding(last)}"),
        ("next check", _moment(monitor["nextCheckAt"])),
        *(("open incident", incident) for incident in monitor["openIncidents"]),
    )


def incident_lines(incident: Document) -> list[str]:
    resolved = incident["resolvedAt"] and f"{_moment(incident['resolvedAt'])} ({incident['resolution']})"
    lines = _labelled(
        ("incident", incident["id"]),
        ("monitor", incident["monitorName"]),
        ("status", incident["status"]),
        ("opened", _moment(incident["openedAt"])),
        ("resolved", resolved),
        ("cause", _finding(incident)),
    )
    return [*lines, *change_lines(incident)]


def webhook_lines(webhook: Document) -> list[str]:
    return _labelled(
        ("webhook", f"{webhook['name']} ({webhook['id']})"),
        ("url", webhook["url"]),
        ("events", " ".join(webhook["events"])),
    )


def monitor_table(monitors: Sequence[Document]) -> list[str]:
    rows = [(each["name"], _standing(each), spelled(each["intervalSeconds"]), each["url"]) for each in monitors]
    lines = _table(("NAME", "STATUS", "EVERY", "URL"), rows, "No monitors. `canary monitor set` adds one.")
    if any(monitor["overdue"] for monitor in monitors):
        lines.append("Checks are overdue: they run only under `canary serve` or `canary monitor run`.")
    return lines


def check_table(checks: Sequence[Document]) -> list[str]:
    rows = [
        (_moment(each["startedAt"]), each["trigger"], each["status"], f"{each['durationMs']} ms", _finding(each))
        for each in checks
    ]
    return _table(("STARTED", "TRIGGER", "STATUS", "TOOK", "FOUND"), rows, "No checks.")


def incident_table(incidents: Sequence[Document]) -> list[str]:
    rows = [
        (each["id"], each["monitorName"], each["status"], _moment(each["openedAt"]), _finding(each))
        for each in incidents
    ]
    return _table(("ID", "MONITOR", "STATUS", "OPENED", "CAUSE"), rows, "No incidents.")


def webhook_table(webhooks: Sequence[Document]) -> list[str]:
    rows = [(each["name"], " ".join(each["events"]), each["url"]) for each in webhooks]
    return _table(("NAME", "EVENTS", "URL"), rows, "No webhooks. `canary webhook set` adds one.")


def delivery_table(deliveries: Sequence[Document]) -> list[str]:
    rows = [
        (_moment(each["createdAt"]), each["event"], each["status"], str(each["attempts"]), each["lastError"] or "")
        for each in deliveries
    ]
    return _table(("QUEUED", "EVENT", "STATUS", "ATTEMPTS", "LAST ERROR"), rows, "No deliveries.")


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _result(name: str, judgements: Sequence[Check], check: Document) -> Result:
    verdict = overall(judgement.verdict for judgement in judgements)
    return Result(name, verdict, judgements, metrics={"durationMs": check.get("durationMs")})


def _judgements(check: Document) -> Iterator[Check]:
    failure = check["failure"]
    if failure is None:
        yield Check("server", "pass", "an answer", "an answer")
    elif failure["code"] != "ASSERTION_FAILED":
        yield Check(failure["code"], "fail", "a check that passes", failure["message"])
    for each in check["assertions"]:
        verdict: Verdict = "pass" if each["passed"] else "fail"
        yield Check("assertion", verdict, each["assertion"], each["actual"] or "it holds")


def _standing(monitor: Document) -> str:
    marks = ["incident open" if monitor["openIncidents"] else "", "overdue" if monitor["overdue"] else ""]
    return ", ".join(filter(None, [monitor["status"], *marks]))


def _finding(document: Document) -> str:
    """Of a check or an incident, on one line."""
    failure, changes = document["failure"], document["contractChanges"]
    findings = [
        f"{failure['code']}: {' '.join(failure['message'].split())}" if failure else "",
        counted(len(changes), "contract change") if changes else "",
    ]
    return "; ".join(filter(None, findings))


def _moment(stamp: str) -> str:
    return f"{stamp[:19]}Z"


def _labelled(*pairs: tuple[str, str | None]) -> list[str]:
    return _aligned([(f"{label}:", value) for label, value in pairs if value])


def _table(head: Sequence[str], rows: Sequence[Sequence[str]], if_empty: str) -> list[str]:
    return _aligned([head, *rows]) if rows else [if_empty]


def _aligned(rows: Sequence[Iterable[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
