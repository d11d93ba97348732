import hashlib
import hmac
import json
import time
from datetime import datetime

import pytest

from claude_canary.monitors import deliveries, webhooks
from rig.monitored import HEALTHY, SICK, tool


@pytest.fixture
def hook(cli, receiver):
    return lambda *more: cli("webhook", "set", "ops", "--url", receiver.url, *more)


@pytest.fixture
def newest(cli):
    return lambda: cli("webhook", "deliveries", "ops")["deliveries"][0]


def test_the_secret_is_shown_once_and_signs_each_event(hook, cli, watch, receiver):
    secret = hook()["secret"]
    later = [hook(), hook("--event", "monitor.created"), cli("webhook", "list"), cli("webhook", "get", "ops")]
    assert [answer["changed"] for answer in later[:2]] == [False, True]
    assert secret not in json.dumps(later) + cli("webhook", "get", "ops", text=True)
    watch()
    cli("monitor", "run")
    [(_, headers, body)] = receiver.requests
    parts = dict(part.split("=") for part in headers["X-McpCanary-Signature"].split(","))
    assert parts["v1"] == hmac.new(secret.encode(), parts["t"].encode() + b"." + body, hashlib.sha256).hexdigest()
    assert abs(int(parts["t"]) - time.time()) < 600


def test_people_are_shown_the_secret_too(cli, sql, receiver):
    printed = cli("webhook", "set", "ops", "--url", receiver.url, text=True)
    assert sql("SELECT secret FROM webhooks")[0][0] in printed


def test_every_event_is_sent_to_those_that_asked(hook, cli, watch, tick, target, receiver):
    hook("--event", "*")
    cli("webhook", "set", "some", "--url", receiver.url + "some", "--event", "*.failed", "--event", "check.f*")
    watch(), watch(), watch("--interval", "1h")
    target.tools, target.results = [tool("health")], [SICK, SICK, HEALTHY]
    tick(), tick()
    cli("monitor", "delete", "docs")
    tick()
    sent = [(path, json.loads(body)["type"]) for path, _, body in receiver.requests]
    assert {event for path, event in sent if path == "/"} == set(webhooks.EVENTS)
    assert sent.count(("/", "monitor.updated")) == 1
    assert [event for path, event in sent if path == "/some"] == ["check.failed"] * 2


def test_a_failed_delivery_backs_off_and_keeps_its_event_id(hook, cli, watch, tick, newest, receiver):
    hook("--event", "monitor.created")
    watch()
    receiver.statuses = [500, 307, 404, 200]
    waits = []
    for _ in range(3):
        assert tick()["pendingDeliveries"] == 1
        last, following = (datetime.fromisoformat(newest()[key][:-1]) for key in ("lastAttemptAt", "nextAttemptAt"))
        waits.append(round((following - last).total_seconds()))
    assert waits == [2, 4, 8]
    assert "HTTP 404" in cli("webhook", "deliveries", "ops", text=True)
    tick(), tick()
    assert (newest()["status"], newest()["attempts"], newest()["lastError"]) == ("succeeded", 4, None)
    assert {(path, json.loads(body)["id"]) for path, _, body in receiver.requests} == {("/", newest()["eventId"])}


def test_a_delivery_waits_its_turn_and_is_given_up_after_days(hook, cli, watch, tick, newest, receiver, sql):
    hook("--event", "monitor.created")
    watch()
    receiver.statuses = [500]
    sql("UPDATE deliveries SET created_at = '2001-01-01', due = due + 3600")
    cli("monitor", "run")
    assert receiver.requests == []
    tick(), tick(), tick()
    assert (newest()["status"], newest()["attempts"], newest()["nextAttemptAt"]) == ("failed", 2, None)


def test_a_resolution_never_overtakes_its_incident(hook, cli, watch, tick, target, receiver, sql):
    hook()
    watch()
    target.results, receiver.statuses = [SICK, SICK, HEALTHY], [500, 500, 200]
    tick()
    sql("UPDATE monitors SET due = 0")
    sql("UPDATE deliveries SET due = due + 3600")
    assert cli("monitor", "run")["pendingDeliveries"] == tick()["pendingDeliveries"] == 2
    tick()
    assert receiver.types == ["incident.opened", "incident.resolved"]


def test_a_silent_receiver_costs_a_run_one_timeout(hook, cli, watch, receiver, sql, monkeypatch):
    monkeypatch.setattr(deliveries, "TIMEOUT_SECONDS", 0.2)
    receiver.on_request = receiver.closing.wait
    hook("--event", "*")
    watch()
    assert cli("monitor", "run")["pendingDeliveries"] == 2
    assert sql("SELECT attempts FROM deliveries ORDER BY number") == [(1,), (0,)]

    sql("UPDATE deliveries SET created_at = '2001-01-01', due = number")
    watch()
    assert cli("monitor", "run")["pendingDeliveries"] == 1
    assert sql("SELECT status FROM deliveries ORDER BY number") == [("failed",), ("failed",), ("pending",)]


def test_mistakes_are_refused_and_a_deleted_webhook_gets_nothing(hook, cli, watch, tick, receiver):
    assert "incident.opened" in hook("--event", "incidents.*")["message"]
    assert hook("--url", "file:///tmp/x")["exit"] == 2
    webhook_id = hook("--event", "*")["webhook"]["id"]
    watch()
    assert cli("webhook", "delete", webhook_id)["deleted"]
    assert (tick()["pendingDeliveries"], receiver.requests) == (0, [])
    assert cli("webhook", "deliveries", "ops")["code"] == "NOT_FOUND"
