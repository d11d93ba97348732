"""Monitors, checks, incidents and webhooks as lines for people."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence

from claude_canary.mcp.changes import FAILING
from claude_canary.mcp.lint.problems import RULES, Problem
from claude_canary.mcp.wire import Json
from claude_canary.monitors.times import spelled
from claude_canary.system.text import counted

_Labelled = tuple[str, "str | None"]  # one without a value is left out


def of_check(check: Json) -> list[str]:
    line = f"The check {check['status']} in {check['durationMs']} ms"
    if check["callDurationMs"] is not None:
        line += f" ({check['callDurationMs']} ms in the call)"
    if check["toolCount"] is not None:
        line += f", {counted(check['toolCount'], 'tool')} listed"
    warnings = [f"Warning: {warning}" for warning in warnings_of(check)]
    return [f"{line}.", *of_changes(check["contractChanges"]), *warnings]


def warnings_of(check: Json) -> list[str]:
    texts = [*(problem.sentence for problem in _problems(check)), *check["warnings"]]
    return [" ".join(text.split()) for text in texts]


def of_changes(changes: Sequence[Json]) -> Iterator[str]:
    for change in changes:
        yield f"Contract change ({change['class']}): {change['path']}: {change['message']}"
        for line in (change["diff"] or "").splitlines():
            yield f"    {line}"


def of_monitor(monitor: Json, statistics: Json) -> list[str]:
    side_effects = "not allowed"
    if monitor["allowSideEffects"]:
        side_effects = "allowed"
    pairs = [
        ("monitor", f"{monitor['name']} ({monitor['id']})"),
        ("status", _standing(monitor)),
        ("url", monitor["url"]),
        ("protocol", monitor["protocol"]),
        *_access(monitor),
        ("calls", _call(monitor)),
        *(("asserts", assertion) for assertion in monitor["assertions"]),
        ("interval", spelled(monitor["intervalSeconds"])),
        ("timeout", spelled(monitor["timeoutSeconds"])),
        ("side effects", side_effects),
        ("on change", _on_change(monitor)),
        *(("ignores", f"{name}: {', '.join(some)}") for name, some in monitor["ignore"].items()),
        ("uptime", _uptime(statistics)),
        ("p95", _p95(statistics)),
    ]
    if last := monitor["lastCheck"]:
        pairs.append(("last check", f"{moment(last['startedAt'])} {_finding(last)}"))
        pairs += [("warning", warning) for warning in warnings_of(last)]
    pairs.append(("next check", next_check(monitor)))
    pairs += [("open incident", incident) for incident in monitor["openIncidents"]]
    return _labelled(pairs)


def next_check(monitor: Json) -> str:
    if monitor["nextCheckAt"] is None:
        return "after `canary monitor resume`"
    return moment(monitor["nextCheckAt"])


def of_incident(incident: Json) -> list[str]:
    pairs = [
        ("incident", incident["id"]),
        ("monitor", incident["monitorName"]),
        ("status", incident["status"]),
        ("opened", moment(incident["openedAt"])),
    ]
    if incident["resolvedAt"]:
        how = f"{incident['resolution']}: {incident['resolutionMessage']}"
        pairs.append(("resolved", f"{moment(incident['resolvedAt'])} ({how})"))
    pairs.append(("cause", _finding(incident)))
    return [*_labelled(pairs), *of_changes(incident["contractChanges"]), *_hold(incident)]


def of_webhook(webhook: Json) -> list[str]:
    pairs = [
        ("webhook", f"{webhook['name']} ({webhook['id']})"),
        ("url", webhook["url"]),
        ("format", webhook["format"]),
        ("events", " ".join(webhook["events"])),
    ]
    return _labelled(pairs)


def monitor_table(monitors: Sequence[Json]) -> list[str]:
    if not monitors:
        return ["No monitors. `canary monitor set` adds one."]
    rows = [("NAME", "STATUS", "EVERY", "URL")]
    for monitor in monitors:
        interval = spelled(monitor["intervalSeconds"])
        rows.append((monitor["name"], _standing(monitor), interval, monitor["url"]))
    lines = _aligned(rows)
    if any(monitor["overdue"] for monitor in monitors):
        lines.append(
            "Checks are overdue: they run only under `canary serve` or `canary monitor run`."
        )
    return lines


def check_table(checks: Sequence[Json]) -> list[str]:
    if not checks:
        return ["No checks."]
    rows = [("STARTED", "TRIGGER", "STATUS", "TOOK", "FOUND")]
    for check in checks:
        started = moment(check["startedAt"])
        took = f"{check['durationMs']} ms"
        rows.append((started, check["trigger"], check["status"], took, _finding(check)))
    return _aligned(rows)


def incident_table(incidents: Sequence[Json]) -> list[str]:
    if not incidents:
        return ["No incidents."]
    rows = [("ID", "MONITOR", "STATUS", "OPENED", "CAUSE")]
    for incident in incidents:
        status = incident["status"]
        if incident["resolution"]:
            status += f" ({incident['resolution']})"
        opened = moment(incident["openedAt"])
        rows.append((incident["id"], incident["monitorName"], status, opened, _finding(incident)))
    return _aligned(rows)


def webhook_table(webhooks: Sequence[Json]) -> list[str]:
    if not webhooks:
        return ["No webhooks. `canary webhook set` adds one."]
    rows = [("NAME", "EVENTS", "FORMAT", "URL")]
    for webhook in webhooks:
        rows.append(
            (webhook["name"], " ".join(webhook["events"]), webhook["format"], webhook["url"])
        )
    return _aligned(rows)


def delivery_table(deliveries: Sequence[Json]) -> list[str]:
    if not deliveries:
        return ["No deliveries."]
    rows = [("QUEUED", "EVENT", "STATUS", "ATTEMPTS", "LAST ERROR")]
    for delivery in deliveries:
        queued = moment(delivery["createdAt"])
        attempts = str(delivery["attempts"])
        error = delivery["lastError"] or ""
        rows.append((queued, delivery["event"], delivery["status"], attempts, error))
    return _aligned(rows)


def moment(stamp: str) -> str:
    return f"{stamp[:19]}Z"


def _problems(check: Json) -> list[Problem]:
    known = [one for one in check["problems"] if one["code"] in RULES]
    return [Problem(one["code"], one["tool"], one["message"]) for one in known]


def _standing(monitor: Json) -> str:
    marks = [monitor["status"]]
    if monitor["paused"]:
        marks.append("paused")
    if monitor["openIncidents"]:
        marks.append("incident open")
    if monitor["overdue"]:
        marks.append("overdue")
    if monitor["lastCheck"] and any(one.is_fault for one in _problems(monitor["lastCheck"])):
        marks.append("Claude Code loses tools")
    return ", ".join(marks)


def _access(monitor: Json) -> Iterator[_Labelled]:
    if monitor["bearerEnv"]:
        yield "bearer", f"from ${monitor['bearerEnv']}"
    if monitor["clientIdEnv"]:
        yield "client", f"from ${monitor['clientIdEnv']} and ${monitor['clientSecretEnv']}"
    yield "scope", monitor["scope"]
    yield "issuer", monitor["issuer"]
    yield "token command", monitor["tokenCommand"]
    for name, variable in monitor["headerEnv"].items():
        yield "header", f"{name} from ${variable}"


def _call(monitor: Json) -> str:
    if monitor["tool"] is None:
        return "no tool"
    return f"{monitor['tool']} {json.dumps(monitor['args'], ensure_ascii=False)}"


def _on_change(monitor: Json) -> str:
    if monitor["alertOn"] is None:
        return "records it"
    line = f"opens an incident ({', '.join(FAILING[monitor['alertOn']])})"
    if monitor["hold"]:
        line += ", held until `canary monitor accept`"
    return line


def _uptime(statistics: Json) -> str:
    line = "unknown"
    if statistics["uptimePercent"] is not None:
        rounds = counted(statistics["up"] + statistics["down"], "scheduled check")
        line = f"{statistics['uptimePercent']:g}% of {rounds} since {moment(statistics['since'])}"
    if statistics["withoutAccess"]:
        line += f"; {statistics['withoutAccess']:,} without access not counted"
    return line


def _p95(statistics: Json) -> str:
    if statistics["p95Ms"] is None:
        return "unknown"
    if statistics["callP95Ms"] is None:
        return f"{statistics['p95Ms']} ms"
    return f"{statistics['p95Ms']} ms, and {statistics['callP95Ms']} ms for the call alone"


def _hold(incident: Json) -> Iterator[str]:
    held = incident["heldChanges"]
    if held is None or incident["resolvedAt"]:
        return
    if not held:
        yield "The server has since undone the change."
    elif held != incident["contractChanges"]:
        yield "The server has changed again, and now differs like this:"
        yield from of_changes(held)
    yield "The incident stays open until `canary monitor accept`."


def _finding(document: Json) -> str:
    """Of a check or an incident, on one line."""
    findings = []
    if failure := document["failure"]:
        findings.append(f"{failure['code']}: {' '.join(failure['message'].split())}")
    if changes := document["contractChanges"]:
        findings.append(counted(len(changes), "contract change"))
    return "; ".join(findings)


def _labelled(pairs: Iterable[_Labelled]) -> list[str]:
    return _aligned([(f"{label}:", value) for label, value in pairs if value])


def _aligned(rows: Sequence[Iterable[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
