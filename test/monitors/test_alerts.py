"""Which changes and refusals open an incident, what ends it, and pauses."""

import pytest

from rig.mcp_servers import serving
from rig.monitored import HEALTHY, SICK, tool


@pytest.fixture
def incidents(cli):
    return lambda: [(one["cause"], one["resolution"]) for one in cli("incident", "list")["incidents"]]


def test_only_the_chosen_class_alerts_and_the_others_become_the_contract(watch, tick, incidents, target):
    watch("--alert-on", "breaking")
    usual = target.tools
    target.tools = [*usual, tool("search")]
    assert tick()["exit"] == 0
    target.tools = [*usual, tool("search", description="New words")]
    assert (tick()["exit"], incidents()) == (0, [])
    target.tools = usual
    assert (tick()["exit"], incidents()) == (1, [("contract_changed", None)])


def test_a_held_incident_stays_open_until_it_is_accepted(watch, cli, tick, incidents, target, receiver):
    cli("webhook", "set", "ops", "--url", receiver.url, "--event", "incident.*")
    watch("--hold")
    assert not cli("monitor", "accept", "docs")["accepted"]
    usual = target.tools
    target.tools = [tool("health")]
    tick()
    assert [check["trigger"] for check in tick()["checks"]] == ["schedule"]
    incident_id = cli("monitor", "get", "docs")["monitor"]["openIncidents"][0]
    for tools, told in [(usual, "undone"), ([tool("health"), tool("search")], "tools.search")]:
        target.tools = tools
        assert tick()["exit"] == 1
        assert told in cli("incident", "get", incident_id, text=True)

    accepted = cli("monitor", "accept", "docs")
    assert [change["code"] for change in accepted["contractChanges"]] == ["tool_removed", "tool_added"]
    assert (tick()["exit"], incidents()) == (0, [("contract_changed", "contract_accepted")])
    assert receiver.types == ["incident.opened", "incident.resolved"]


def test_an_outage_during_a_hold_ends_by_itself_and_lifting_the_hold_alerts_no_more(watch, tick, incidents, target):
    watch("--hold")
    target.tools = [tool("health")]
    for result in (HEALTHY, SICK, HEALTHY):
        target.results = [result]
        tick()
    assert incidents() == [("check_failed", "recovered"), ("contract_changed", None)]
    watch("--alert-on", "breaking")
    tick()
    assert incidents() == [("check_failed", "recovered"), ("contract_changed", "contract_adopted")]


def test_a_refusal_is_no_outage_and_does_not_hide_one(cli, tick, incidents):
    statuses = [403]
    challenge = 'Bearer error="insufficient_scope", scope="files:read"'
    with serving(lambda request: request.reply(statuses[-1], WWW_Authenticate=challenge)) as server:
        failure = cli("monitor", "set", "docs", "--url", server.url)["check"]["failure"]
        assert (failure["code"], "files:read" in failure["message"]) == ("TARGET_FORBIDDEN", True)
        tick()
        assert cli("monitor", "get", "docs")["statistics"]["uptimePercent"] is None
        statuses.append(503)
        tick()
    assert incidents() == [("check_failed", None), ("no_access", None)]


def test_a_paused_monitor_is_neither_checked_nor_green(watch, cli, tick, sql, incidents, target):
    watch()
    target.results = [SICK]
    assert cli("monitor", "pause", "docs")["changed"]
    assert not cli("monitor", "pause", "docs")["changed"]
    assert watch("--interval", "1")["monitor"]["paused"]
    run = tick()
    assert (run["exit"], run["checks"]) == (3, [])
    assert "paused" in cli("monitor", "list", text=True)
    assert not cli("monitor", "get", "docs")["monitor"]["overdue"]
    assert cli("monitor", "resume", "docs")["changed"]
    assert tick()["exit"] == 1

    assert cli("monitor", "pause", "docs", "--for", "0")["exit"] == 2
    cli("monitor", "pause", "docs", "--for", "2h")
    target.results = [HEALTHY]
    assert (tick()["checks"], incidents()) == ([], [("check_failed", None)])
    sql("UPDATE monitors SET paused_until = paused_until - 7200")
    assert tick()["exit"] == 0


def test_a_pause_during_a_check_opens_no_incident(watch, tick, sql, incidents, target):
    watch()
    target.results = [SICK]
    target.on_call = lambda: sql("UPDATE monitors SET paused_until = 1e18")
    tick()
    assert incidents() == []


def test_uptime_counts_confirmed_rounds_and_p95_passing_checks(watch, cli, tick, sql, target):
    watch()
    assert "uptime:        unknown" in cli("monitor", "get", "docs", text=True)
    for results in ([HEALTHY], [SICK, HEALTHY], [SICK]):
        target.results = results
        tick()
    cli("monitor", "test", "docs")
    sql("UPDATE checks SET document = json_set(document, '$.durationMs', number * 10)")
    statistics = cli("monitor", "get", "docs")["statistics"]
    assert [statistics[key] for key in ("up", "down", "uptimePercent", "p95Ms")] == [2, 1, 66.66, 40]
    assert "66.66% of 3 scheduled checks" in cli("monitor", "get", "docs", text=True)


def test_a_manual_check_says_that_a_change_will_alert_until_it_has(watch, cli, tick, target):
    usual = target.tools
    target.tools = [*usual, tool("search")]
    assert "alerts on" not in str(watch("--alert-on", "breaking")["summaryLines"])
    target.tools = usual
    for _ in range(2):
        report = cli("monitor", "test", "docs")
        assert (report["exit"], "alerts on: tools.search" in report["summaryLines"][-1]) == (0, True)
    tick()
    assert "alerts on" not in cli("monitor", "test", "docs", text=True)
