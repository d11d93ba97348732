"""What each of `canary monitor`, `incident` and `webhook` does, and its report."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence

from claude_canary.mcp.wire import Json
from claude_canary.monitors import (
    checks,
    deliveries,
    history,
    incidents,
    lines,
    registry,
    schedule,
    webhooks,
)
from claude_canary.monitors.database import Database, opened
from claude_canary.monitors.settings import Settings
from claude_canary.monitors.times import spelled
from claude_canary.report import Check, Report, Result, Verdict, now, overall
from claude_canary.reports.checks import listing
from claude_canary.system.text import counted

_RUNNERS = "`canary serve` or `canary monitor run`"


def set_monitor(name: str, wanted: Settings, keep: registry.Keep) -> Report:
    with opened() as database:
        stated = registry.put(database, name, wanted, keep)
        answer = checks.run_first(database, stated)
        alarm = _alarm_lines(database, stated.monitor.id)
    outcome = "unchanged"
    if stated.created:
        outcome = "created"
    elif stated.changed:
        outcome = "updated"
    plan = f"{_RUNNERS} checks it every {spelled(wanted.interval)}."
    if stated.monitor.is_paused:
        plan = f"It is paused; next check: {lines.next_check(answer['monitor'])}."
    summary = [*lines.of_check(answer["check"]), *alarm]
    if dropped := list(_dropped(stated.replaced or wanted, wanted)):
        summary.append(
            f"Warning: `set` states a whole monitor, so it no longer has {', '.join(dropped)}."
        )
    summary.append(f"Monitor {stated.monitor.name} {outcome}. {plan}")
    result = _check_result(answer["check"])
    return Report("monitor-set", result.verdict, summary, [result], answer)


def list_monitors() -> Report:
    with opened() as database:
        monitors = registry.listing(database)
    return Report(
        "monitor-list",
        "pass",
        lines.monitor_table(monitors),
        data={"monitors": monitors},
    )


def get_monitor(name_or_id: str) -> Report:
    with opened() as database:
        answer = registry.get_with_statistics(database, name_or_id)
    summary = lines.of_monitor(answer["monitor"], answer["statistics"])
    return Report("monitor-get", "pass", summary, data=answer)


def delete_monitor(name_or_id: str) -> Report:
    with opened() as database:
        answer = registry.delete(database, name_or_id)
    return Report("monitor-delete", "pass", [f"Monitor {answer['name']} deleted."], data=answer)


def pause_monitor(name_or_id: str, seconds: int | None) -> Report:
    with opened() as database:
        answer = registry.pause(database, name_or_id, seconds)
    monitor = answer["monitor"]
    line = f"Monitor {monitor['name']} is paused; next check: {lines.next_check(monitor)}."
    return Report("monitor-pause", "pass", [line], data=answer)


def resume_monitor(name_or_id: str) -> Report:
    with opened() as database:
        answer = registry.resume(database, name_or_id)
    monitor = answer["monitor"]
    outcome = "was not paused"
    if answer["changed"]:
        outcome = "is resumed"
    line = f"Monitor {monitor['name']} {outcome}; next check: {lines.next_check(monitor)}."
    return Report("monitor-resume", "pass", [line], data=answer)


def accept_contract(name_or_id: str) -> Report:
    with opened() as database:
        answer = registry.accept(database, name_or_id)
    name = answer["monitor"]["name"]
    summary = list(lines.of_changes(answer["contractChanges"]))
    if answer["accepted"]:
        summary.append(f"What the last check saw is now the contract of {name}.")
    else:
        summary.append(f"Nothing to accept: the last check of {name} saw its accepted contract.")
    if answer["incidentId"]:
        summary.append(f"Incident {answer['incidentId']} is resolved.")
    return Report("monitor-accept", "pass", summary, data=answer)


def test_monitor(name_or_id: str, timeout: int | None) -> Report:
    with opened() as database:
        check = checks.run_manual(database, name_or_id, timeout)
        summary = [*lines.of_check(check), *_alarm_lines(database, name_or_id)]
    result = _check_result(check)
    return Report("monitor-test", result.verdict, summary, [result], check)


def list_checks(name_or_id: str, limit: int) -> Report:
    with opened() as database:
        found = checks.listing(database, name_or_id, limit)
    return Report("monitor-checks", "pass", lines.check_table(found), data={"checks": found})


def run_monitors() -> Report:
    began = now()
    with opened() as database:
        schedule.run_once(database)
        monitors = registry.listing(database)
        pending = deliveries.pending(database)
        ran = history.of_all_since(database, began)
    active = [monitor for monitor in monitors if not monitor["paused"]]
    summary = list(_run_lines(ran, len(active), len(monitors) - len(active)))
    if pending:
        events = counted(pending, "event")
        summary.append(f"{events} not yet delivered; see `canary webhook deliveries`.")
    results = [_monitor_result(monitor) for monitor in active]
    verdict = overall(result.verdict for result in results)
    data = {"checks": ran, "pendingDeliveries": pending}
    return Report("monitor-run", verdict, summary, results, data)


def list_incidents(status: str | None, monitor: str | None, limit: int) -> Report:
    with opened() as database:
        found = incidents.listing(database, status, monitor, limit)
    return Report("incident-list", "pass", lines.incident_table(found), data={"incidents": found})


def get_incident(incident_id: str) -> Report:
    with opened() as database:
        found = incidents.get(database, incident_id)
    return Report("incident-get", "pass", lines.of_incident(found), data={"incident": found})


def set_webhook(name: str, url: str, events: Sequence[str], form: str | None) -> Report:
    with opened() as database:
        answer = webhooks.put(database, name, url, events, form)
    summary = lines.of_webhook(answer["webhook"])
    if answer["created"]:
        summary.append(f"Created. Its signing secret is shown only this once: {answer['secret']}")
        summary.append(f"{_RUNNERS} sends its events, and `canary webhook test` tries it now.")
    elif answer["changed"]:
        summary.append("Updated; the signing secret is the same.")
    else:
        summary.append("Unchanged.")
    return Report("webhook-set", "pass", summary, data=answer)


def list_webhooks() -> Report:
    with opened() as database:
        found = webhooks.listing(database)
    return Report("webhook-list", "pass", lines.webhook_table(found), data={"webhooks": found})


def get_webhook(name_or_id: str) -> Report:
    with opened() as database:
        found = webhooks.get(database, name_or_id)
    return Report("webhook-get", "pass", lines.of_webhook(found), data={"webhook": found})


def delete_webhook(name_or_id: str) -> Report:
    with opened() as database:
        answer = webhooks.delete(database, name_or_id)
    return Report("webhook-delete", "pass", [f"Webhook {answer['name']} deleted."], data=answer)


def test_webhook(name_or_id: str) -> Report:
    with opened() as database:
        answer = deliveries.send_test(database, name_or_id)
    delivery = answer["delivery"]
    if delivery["lastError"]:
        line = f"The test event was not delivered: {delivery['lastError']}."
        return Report("webhook-test", "fail", [line], data=answer)
    line = f"The receiver took the test event, with HTTP {delivery['lastHttpStatus']}."
    return Report("webhook-test", "pass", [line], data=answer)


def list_deliveries(name_or_id: str, limit: int) -> Report:
    with opened() as database:
        found = deliveries.listing(database, name_or_id, limit)
    summary = lines.delivery_table(found)
    return Report("webhook-deliveries", "pass", summary, data={"deliveries": found})


def _dropped(before: Settings, after: Settings) -> Iterator[str]:
    """What could have made it fail or alert."""
    if before.tool and not after.tool:
        yield f"--tool {before.tool}"
    yield from (
        f"--assert {shlex.quote(one)}" for one in before.assertions if one not in after.assertions
    )
    if before.alert_on and not after.alert_on:
        yield f"--alert-on {before.alert_on}"
    if before.hold and not after.hold:
        yield "--hold"


def _alarm_lines(database: Database, name_or_id: str) -> list[str]:
    changes = checks.alarming_changes(database, name_or_id)
    if not changes:
        return []
    paths = listing(change["path"] for change in changes)
    return [
        f"Warning: the contract has {counted(len(changes), 'change')} that this monitor alerts on: "
        f"{paths}. No check fails for that, but a scheduled one opens an incident."
    ]


def _run_lines(ran: Sequence[Json], active: int, paused: int) -> Iterator[str]:
    for check in ran:
        for line in lines.of_changes(check["contractChanges"]):
            yield f"{check['monitorName']}: {line}"
    last_checks = {check["monitorName"]: check for check in ran}
    for name, check in last_checks.items():
        if warnings := lines.warnings_of(check):
            yield f"{name}: {counted(len(warnings), 'warning')}; see `canary monitor get`."
    if active or paused:
        yield f"Checked {len(last_checks)} of {counted(active + paused, 'monitor')}."
    else:
        yield "There are no monitors, so nothing was checked. `canary monitor set` adds one."
    if len(last_checks) < active:
        yield "Where no check was due, the last one counts."
    if paused:
        yield f"{counted(paused, 'monitor')} paused, and not counted."


def _check_result(check: Json) -> Result:
    return _result(check["monitorName"], list(_judgements(check)), check)


def _monitor_result(monitor: Json) -> Result:
    """How a monitor stands: it passes on a timely check that passed, with no incident open."""
    check = monitor["lastCheck"]
    judgements: list[Check] = []
    if check:
        judgements += _judgements(check)
    for incident_id in monitor["openIncidents"]:
        judgements.append(Check("incident", "fail", "none open", f"{incident_id} is open"))
    if check is None or monitor["overdue"]:
        actual = f"none yet; due at {monitor['nextCheckAt']}"
        judgements.append(Check("schedule", "error", "a recent check", actual))
    return _result(monitor["name"], judgements, check or {})


def _result(name: str, judgements: Sequence[Check], check: Json) -> Result:
    verdict = overall(judgement.verdict for judgement in judgements)
    return Result(name, verdict, judgements, metrics={"durationMs": check.get("durationMs")})


def _judgements(check: Json) -> Iterator[Check]:
    failure = check["failure"]
    if failure is None:
        yield Check("server", "pass", "an answer", "an answer")
    elif failure["code"] != "ASSERTION_FAILED":
        yield Check(failure["code"], "fail", "a check that passes", failure["message"])
    for judged in check["assertions"]:
        verdict: Verdict = "fail"
        if judged["passed"]:
            verdict = "pass"
        yield Check("assertion", verdict, judged["assertion"], judged["actual"] or "it holds")
