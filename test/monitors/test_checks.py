import json
from types import SimpleNamespace

import pytest

from claude_canary.monitors import checks, contracts, registry
from claude_canary.monitors.database import opened
from rig.monitored import HEALTHY, SICK, tool


@pytest.fixture
def incidents(cli):
    return lambda *words: [(each["cause"], each["status"]) for each in cli("incident", "list", *words)["incidents"]]


def test_an_outage_is_one_incident_from_confirmation_to_recovery(watch, cli, tick, incidents, target, receiver):
    cli("webhook", "set", "ops", "--url", receiver.url)
    target.results = [SICK]
    watch()
    cli("monitor", "test", "docs")
    assert incidents() == []

    assert (tick()["exit"], tick()["exit"]) == (1, 1)
    triggers = [check["trigger"] for check in cli("monitor", "checks", "docs")["checks"]]
    assert triggers == ["schedule", "confirmation", "schedule", "manual", "set"]
    target.results = [HEALTHY]
    assert cli("monitor", "test", "docs")["exit"] == watch()["exit"] == 0
    assert incidents() == [("check_failed", "open")]
    assert cli("monitor", "run")["exit"] == 1

    assert tick()["exit"] == 0
    assert incidents() == [("check_failed", "resolved")]
    assert receiver.types == ["incident.opened", "incident.resolved"]
    incident = receiver.accepted[1]["data"]["incident"]
    assert cli("incident", "get", incident["id"])["incident"] == incident
    assert "ASSERTION_FAILED" in cli("incident", "get", incident["id"], text=True)


def test_a_blip_opens_nothing(watch, cli, tick, incidents, target):
    watch()
    target.results = [SICK, HEALTHY]
    assert tick()["exit"] == 0
    assert [check["status"] for check in cli("monitor", "checks", "docs")["checks"]] == ["passed", "failed", "passed"]
    assert incidents() == []


def test_incidents_can_be_filtered_and_outlive_their_monitor(watch, cli, tick, incidents, target):
    cli("monitor", "set", "other", "--url", target.url + "down")
    watch()
    for result in (SICK, HEALTHY, SICK):
        target.results = [result]
        tick()
    assert (len(incidents()), len(incidents("--status", "open")), len(incidents("--limit", "1"))) == (3, 2, 1)
    assert [status for _, status in incidents("--monitor", "docs")] == ["open", "resolved"]
    assert cli("incident", "list", "--monitor", "dogs")["code"] == cli("incident", "get", "x")["code"] == "NOT_FOUND"
    cli("monitor", "delete", "other")
    assert cli("incident", "list", "--monitor", "other")["incidents"][0]["resolution"] == "monitor_deleted"
    assert "TARGET_UNAVAILABLE" in cli("incident", "list", text=True)


def test_a_contract_change_is_recorded_once_and_opens_nothing_unasked(watch, cli, tick, incidents, target, receiver):
    cli("webhook", "set", "ops", "--url", receiver.url)
    watch()
    target.tools = [tool("health"), tool("search")]
    changes = tick()["checks"][0]["contractChanges"]
    assert {(each["code"], each["class"]) for each in changes} == {
        ("tool_added", "compatible"),
        ("tool_removed", "breaking"),
    }
    assert tick()["checks"][0]["contractChanges"] == []
    assert (incidents(), receiver.types) == ([], ["contract.changed"])


def test_a_manual_check_does_not_use_up_the_alert(watch, cli, tick, incidents, target, receiver):
    cli("webhook", "set", "ops", "--url", receiver.url)
    watch("--alert-on-change")
    target.tools = [tool("health")]
    assert cli("monitor", "test", "docs")["contractChanges"][0]["code"] == "tool_removed"
    assert incidents() == []
    assert tick()["exit"] == 1
    assert cli("incident", "list")["incidents"][0]["contractChanges"][0]["code"] == "tool_removed"
    assert tick()["exit"] == 0
    assert receiver.types == ["contract.changed", "incident.opened", "incident.resolved"]
    incident = receiver.accepted[-1]["data"]["incident"]
    assert incident["resolution"] == "contract_adopted"
    assert "taken as the new contract" in cli("incident", "get", incident["id"], text=True)


def test_a_change_during_an_outage_is_not_lost(watch, tick, incidents, target):
    watch("--alert-on-change")
    target.results = [SICK]
    for names in (["health"], ["health", "search"]):
        target.tools = [tool(name) for name in names]
        tick()
    assert incidents() == [("contract_changed", "open"), ("check_failed", "open")]
    target.results = [HEALTHY]
    tick()
    assert [status for _, status in incidents()] == ["open", "resolved", "resolved"]


def test_a_change_that_is_gone_at_the_second_look_opens_nothing(watch, tick, incidents, target):
    watch("--alert-on-change")
    usual, target.tools = target.tools, [tool("health")]
    target.on_call = lambda: setattr(target, "tools", usual)
    tick()
    assert incidents() == []


def test_a_failure_seen_only_by_the_second_look_is_not_confirmed(watch, tick, incidents, target):
    watch("--alert-on-change")
    target.tools, target.results = [tool("health")], [HEALTHY, SICK]
    tick()
    assert incidents() == [("contract_changed", "open")]


def test_another_url_has_a_contract_of_its_own(watch, tick, incidents, target):
    watch("--alert-on-change")
    target.tools = [tool("health")]
    assert watch("--alert-on-change", "--url", target.url + "v2")["check"]["contractChanges"] == []
    tick()
    assert incidents() == []


def test_a_monitor_deleted_during_its_check_leaves_nothing(watch, tick, incidents, target, sql):
    def delete():
        target.on_call = lambda: None
        with opened() as database:
            registry.delete(database, "docs")

    watch()
    target.results, target.on_call = [SICK], delete
    tick()
    assert (incidents(), sql("SELECT * FROM checks")) == ([], [])


def test_cron_at_the_same_interval_finds_the_monitor_due_each_time():
    monitor = SimpleNamespace(due=0, settings=SimpleNamespace(interval=300))
    for turn, jitter in enumerate([120, 121, 119, 122, 118, 120]):
        began = turn * 300 + jitter
        assert monitor.due <= began
        monitor.due = checks.next_due(monitor, began)
        assert monitor.due >= began + 270


def test_a_run_tells_of_the_change_that_its_re_check_confirmed(watch, cli, sql, target):
    watch("--alert-on-change")
    target.tools = [tool("health")]
    sql("UPDATE monitors SET due = 0")
    printed = cli("monitor", "run", text=True)
    assert "docs: Contract change (breaking): tools.wipe: removed" in printed
    assert "Checked 1 of 1" in printed


def test_contracts_are_compared_while_the_database_is_free(watch, sql, incidents, target, monkeypatch):
    monitor_id = watch("--alert-on-change")["monitor"]["id"]
    target.tools = [tool("health")]
    sql("UPDATE monitors SET due = 0")
    compare, held = contracts.compare, []
    with opened() as database:
        monkeypatch.setattr(contracts, "compare", lambda *both: held.append(database._turn.locked()) or compare(*both))
        checks.run_scheduled(database, monitor_id, 1)
    assert (held, incidents()) == ([False, False], [("contract_changed", "open")])


@pytest.mark.parametrize("weak", ['$.status contains ""', '$.status matches ".*"'])
def test_a_stored_assertion_that_holds_of_any_text_warns_and_opens_nothing(watch, cli, sql, tick, incidents, weak):
    watch()
    assert watch("--assert", weak)["exit"] == 2
    [(stored,)] = sql("SELECT settings FROM monitors")
    sql("UPDATE monitors SET settings = ?", json.dumps({**json.loads(stored), "assertions": [weak]}))

    assert cli("monitor", "list")["monitors"][0]["assertions"] == [weak]
    assert tick()["exit"] == 0
    assert incidents() == []
    assert "holds of any text" in cli("monitor", "get", "docs", text=True)
    assert watch("--assert", weak)["exit"] == 0
