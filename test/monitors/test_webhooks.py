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
    for command in ("pause", "resume", "delete"):
        cli("monitor", command, "docs")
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


def test_a_test_event_is_sent_once_whatever_was_asked_for(hook, cli, tick, receiver):
    hook()
    receiver.statuses = [500, 200]
    failed = cli("webhook", "test", "ops")
    assert (failed["exit"], failed["delivery"]["lastHttpStatus"]) == (1, 500)
    tick()
    assert cli("webhook", "test", "ops")["exit"] == 0
    assert (len(receiver.requests), receiver.types) == (2, ["webhook.test"])
    assert receiver.requests[1][1]["X-McpCanary-Signature"]


def test_in_slack_a_servers_text_stays_text(cli, watch, tick, target, receiver):
    stating = ["webhook", "set", "ops", "--url", receiver.url + "T0/B0/plum", "--format", "slack", "--event", "*"]
    assert "plum" not in json.dumps(cli(*stating))
    cli("webhook", "test", "ops")
    watch("--hold")
    usual = target.tools
    target.tools = [tool("health"), *(tool("&" * 900 + str(number)) for number in range(60))]
    hostile = "<!channel> <https://a.example|click> *bold* \u202e\ud800"
    target.results = [{"content": [{"type": "text", "text": hostile}], "isError": True}]
    tick()
    target.tools = usual
    target.results = [HEALTHY]
    for command in ("pause", "resume", "test", "accept", "delete"):
        cli("monitor", command, "docs")
    tick()
    texts = []
    for message in receiver.accepted:
        assert ("click" in message["text"], len(message["blocks"]) <= 50) == (False, True)
        for block in message["blocks"]:
            texts += block.get("elements") or [block["text"]]
    assert {text["type"] for text in texts} == {"plain_text"}
    assert max(len(text["text"].encode("utf-16-le")) for text in texts) <= 6000
    assert "&lt;!channel&gt;" in json.dumps(texts)
    assert not {"<", "\u202e"} & set(json.dumps(receiver.accepted, ensure_ascii=False))
    assert "Incident on docs: its checks fail." in [message["text"] for message in receiver.accepted]
