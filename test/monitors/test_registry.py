import pytest

from rig.monitored import SICK


def test_set_states_the_whole_monitor(watch, cli, target):
    first = watch("--interval", "90", "--timeout", "1m", "--allow-side-effects", "--alert-on-change")
    assert (first["created"], first["changed"], first["check"]["trigger"]) == (True, True, "set")
    again = watch("--interval", "90s", "--timeout", "60", "--allow-side-effects", "--alert-on-change")
    assert (again["created"], again["changed"]) == (False, False)
    assert again["monitor"]["updatedAt"] == first["monitor"]["updatedAt"]

    bare = cli("monitor", "set", "docs", "--url", target.url)
    defaults = {
        "id": first["monitor"]["id"],
        "tool": None,
        "assertions": [],
        "intervalSeconds": 300,
        "timeoutSeconds": 30,
        "allowSideEffects": False,
        "alertOnChange": False,
    }
    assert bare["changed"]
    assert {key: bare["monitor"][key] for key in defaults} == defaults


def test_arguments_are_compared_as_json(watch):
    watch("--args", '{"a": 1, "b": 2}')
    assert not watch("--args", '{"b":2,"a":1}')["changed"]
    assert watch("--args", '{"a": true, "b": 2}')["changed"]


def test_header_variables_stay_until_they_are_cleared(watch, target, monkeypatch):
    monkeypatch.setenv("LOGIN", "first-value")
    monkeypatch.setenv("TEAM", "second-value")
    watch("--bearer-env", "LOGIN")
    watch("--header-env", "X-Team=TEAM")
    assert not watch()["changed"]
    assert (target.headers[-1]["Authorization"], target.headers[-1]["X-Team"]) == ("Bearer first-value", "second-value")
    assert watch("--clear-headers")["changed"]
    assert (target.headers[-1]["Authorization"], target.headers[-1]["X-Team"]) == (None, None)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--url", "npx some-server"], "must start with http"),
        (["--url", "http://127.0.0.1/mcp?a=1&apiKey=plum-walrus"], "write ${NAME} in its place"),
        (["--url", f"http://127.0.0.1/ghp_{'a' * 36}/mcp"], "seems to hold a secret"),
        (["--url", "http://${HOME}/mcp"], "in its path or query"),
        (["--url", "http://127.0.0.1/${A:-b}"], "only as ${NAME}"),
        (["--url", "http://127.0.0.1/${NOT_SET}"], "NOT_SET is not set"),
        (["--url", "http://me:pw@127.0.0.1/"], "user name or password"),
        (["--interval", "0"], "from 1s to 30d"),
        (["--interval", "soon"], "not a duration"),
        (["--timeout", "1h"], "from 1s to 10m"),
        (["--args", "[1]"], "--args"),
        (["--args", "{a: 1}"], "invalid JSON"),
        (["--args", '{"a": "%s"}' % ("x" * 100_000)], "over the limit"),
        (["--assert", "$.a = 1"], "cannot read the assertion"),
        (["--tool", ""], "name is empty"),
        (["--bearer-env", "NOT_SET"], "NOT_SET is not set"),
        (["--bearer-env", "a-secret"], "not its value"),
        (["--header-env", "Bad Name=HOME"], "one word"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_is_refused_and_changes_nothing(watch, cli, words, message):
    before = watch()["monitor"]
    refusal = watch(*words)
    assert (refusal["exit"], refusal["ok"]) == (2, False)
    assert message in refusal["message"]
    assert cli("monitor", "get", "docs")["monitor"] == before


@pytest.mark.parametrize("words", [["docs", "--assert", "$.a exists"], ["docs", "--args", '{"a": 1}'], ["a\nb"], [""]])
def test_a_monitor_needs_a_plain_name_and_a_tool_for_its_call(cli, target, words):
    assert cli("monitor", "set", *words, "--url", target.url)["exit"] == 2
    assert cli("monitor", "list")["monitors"] == []


def test_an_id_is_a_name_or_an_id(cli, target):
    name = "文档'; DROP TABLE monitors; --"
    monitor_id = cli("monitor", "set", name, "--url", target.url)["monitor"]["id"]
    assert cli("monitor", "get", monitor_id)["monitor"]["name"] == name
    assert cli("monitor", "test", monitor_id)["status"] == "passed"
    assert [check["trigger"] for check in cli("monitor", "checks", name)["checks"]] == ["manual", "set"]
    assert len(cli("monitor", "checks", name, "--limit", "1")["checks"]) == 1
    assert cli("monitor", "delete", monitor_id)["deleted"]
    for verb in ("get", "test", "checks", "delete"):
        assert cli("monitor", verb, name)["code"] == "NOT_FOUND"
    assert cli("monitor", "get", "\udcff")["code"] == "NOT_FOUND"


def test_people_see_what_fails_and_that_nothing_runs_the_schedule(watch, cli, sql, target):
    target.results = [SICK]
    watch()
    assert "overdue" not in cli("monitor", "list", text=True)
    sql("UPDATE monitors SET due = due - 3600")
    assert "docs  failed, overdue  5m" in cli("monitor", "list", text=True)
    assert "ASSERTION_FAILED" in cli("monitor", "get", "docs", text=True)


def test_set_names_what_it_drops(watch, cli, target):
    watch("--alert-on", "breaking")
    assert "no longer" not in str(watch("--alert-on", "any", "--interval", "1m")["summaryLines"])
    printed = cli("monitor", "set", "docs", "--url", target.url, text=True)
    assert """no longer has --tool health, --assert '$.status == "ok"', --alert-on any.""" in printed
