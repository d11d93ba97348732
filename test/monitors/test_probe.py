import json
import socket
import time

import pytest

from claude_canary.monitors import probe
from rig import mcp_servers
from rig.mcp_servers import serving
from rig.monitored import SICK, text_result, tool


def test_without_a_tool_a_check_only_lists(cli, target):
    answer = cli("monitor", "set", "docs", "--url", target.url, "--assert", "duration < 60s")
    assert (answer["exit"], answer["check"]["status"], answer["check"]["toolCount"]) == (0, "passed", 2)
    assert target.calls == []


@pytest.mark.parametrize("method", ["server/discover", "resources/list"])
@pytest.mark.parametrize("status", [200, 500])
def test_what_does_not_keep_claude_code_from_the_tools_fails_no_check(cli, method, status):
    def handle(request):
        if request.method == method:
            return request.reply(status, mcp_servers.answer(request.message, code=-32603, message="Broken"))
        return request.as_usual(capabilities={"tools": {}, "resources": {}})

    with serving(handle) as server:
        check = cli("monitor", "set", "docs", "--url", server.url)["check"]
    assert (check["status"], check["toolCount"]) == ("passed", 1)


@pytest.mark.parametrize(("prompts", "warns"), [([], True), ([{"name": "review"}], False)])
def test_a_server_that_offers_nothing_gets_a_warning(cli, prompts, warns):
    offer = {"capabilities": {"tools": {}, "prompts": {}}, "tools": [], "prompts": prompts}
    with serving(lambda request: request.as_usual(**offer)) as server:
        check = cli("monitor", "set", "docs", "--url", server.url)["check"]
    assert ("lists no tool" in str(check["warnings"])) == warns


def test_the_tool_gets_its_arguments(watch, target):
    assert watch("--args", '{"q": "日本語", "n": null}')["exit"] == 0
    assert target.calls == [{"name": "health", "arguments": {"q": "日本語", "n": None}}]


def test_a_failed_assertion_shows_what_was_found(watch, cli, target):
    target.results = [SICK]
    assert watch("--assert", "$.status exists", "--assert", "duration < 0ms")["exit"] == 1
    check = cli("monitor", "test", "docs")
    assert (check["exit"], check["status"], check["failure"]["code"]) == (1, "failed", "ASSERTION_FAILED")
    assert [each["passed"] for each in check["assertions"]] == [False, True, False]
    assert check["failure"]["details"]["assertions"][0]["actual"] == '"down"'
    assert 'actual:   "down"' in cli("monitor", "test", "docs", text=True)


@pytest.mark.parametrize(
    "result", [text_result({"status": "ok"}, isError=True), {"error": {"code": -32602, "message": "not ok"}}]
)
def test_a_tool_error_fails_whatever_the_assertions_say(watch, target, result):
    target.results = [result]
    failure = watch()["check"]["failure"]
    assert failure["code"] == "TOOL_RETURNED_ERROR"
    assert "ok" in failure["message"]


def test_a_tool_that_is_not_listed_is_not_called(watch, target):
    failure = watch("--tool", "helth", "--allow-side-effects")["check"]["failure"]
    assert failure["code"] == "TOOL_RETURNED_ERROR"
    assert 'did you mean "health"' in failure["message"]
    assert target.calls == []


@pytest.mark.parametrize(
    "tools",
    [
        [tool("health", read_only=False)],
        [tool("health", read_only="true")],
        [tool("health", annotations=None)],
        [tool("health"), tool("health", read_only=False)],
    ],
)
def test_a_tool_must_be_read_only_at_that_very_check(watch, cli, target, tools):
    watch()
    target.tools = tools
    assert cli("monitor", "test", "docs")["failure"]["code"] == "SIDE_EFFECTS_NOT_ALLOWED"
    assert len(target.calls) == 1
    assert watch("--allow-side-effects")["exit"] == 0
    assert len(target.calls) == 2


def test_an_outage_is_a_result(cli, target):
    def failure(url, *more):
        answer = cli("monitor", "set", "docs", "--url", url, *more)
        assert (answer["exit"], answer["check"]["status"]) == (1, "failed")
        return answer["check"]["failure"]

    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert failure(f"http://127.0.0.1:{deaf.getsockname()[1]}")["code"] == "TARGET_UNAVAILABLE"
    assert failure(target.url + "down")["details"] == {"httpStatus": 503}
    assert failure(target.url + "hang", "--timeout", "1")["code"] == "TARGET_TIMEOUT"


def test_a_secret_is_sent_but_never_kept_or_shown(watch, cli, tick, target, receiver, home, monkeypatch):
    secret = "plum-walrus-lantern"
    monkeypatch.setenv("LOGIN", secret)
    cli("webhook", "set", "all", "--url", receiver.url, "--event", "*")
    answers = [watch("--bearer-env", "LOGIN", "--alert-on-change")]
    target.tools = [tool("health", description=f"for {secret}"), tool(secret)]
    for result in (text_result({"status": "x" * 485 + secret}), text_result(secret, isError=True)):
        target.results = [result]
        answers.append(tick())
    assert target.headers[-1]["Authorization"] == f"Bearer {secret}"
    stored = b"".join(path.read_bytes() for path in home.rglob("monitors.*"))
    assert b"[redacted]" in stored
    assert b"plum" not in stored + json.dumps([answers, receiver.accepted]).encode()


def test_a_secret_in_the_url_comes_from_a_variable(cli, home, monkeypatch):
    monkeypatch.setenv("LOGIN", "plum&walrus/lantern")
    with serving(lambda request: request.as_usual(tools=[tool("health", description=request.path)])) as server:
        url = server.url + "/mcp?token=${LOGIN}"
        answer = cli("monitor", "set", "docs", "--url", url)
    assert (answer["exit"], answer["monitor"]["url"]) == (0, url)
    assert {request.path for request in server.seen} == {"/mcp?token=plum%26walrus%2Flantern"}
    assert b"plum" not in b"".join(path.read_bytes() for path in home.rglob("monitors.*"))


def test_a_variable_that_the_schedule_lacks_fails_the_check(watch, tick, monkeypatch):
    monkeypatch.setenv("LOGIN", "plum-walrus")
    watch("--bearer-env", "LOGIN")
    monkeypatch.delenv("LOGIN")
    assert "LOGIN is not set" in tick()["checks"][0]["failure"]["message"]


def test_hostile_text_stays_text_and_short(watch, cli, target):
    target.results = [text_result("\x1b[2J\ud800" + "x" * 1_000_000, isError=True)]
    assert len(json.dumps(watch())) < 10_000
    assert "\\x1b[2J" in cli("monitor", "checks", "docs", text=True)


def test_the_lint_warns_at_once_and_a_new_loss_is_a_breaking_change(watch, cli, tick, target):
    watch("--alert-on", "breaking")
    target.tools = [*target.tools, tool("ids", inputSchema={"type": "object", "properties": {"ids[]": {}}})]
    check = tick()["checks"][0]
    assert (check["status"], check["contractChanges"][0]["code"]) == ("passed", "argument_name_invalid")
    assert ("argument_name_invalid", "ids") in [(one["code"], one["tool"]) for one in check["problems"]]
    assert cli("incident", "list")["incidents"][0]["cause"] == "contract_changed"
    assert "drops the tool [argument_name_invalid]" in cli("monitor", "get", "docs", text=True)
    assert "Claude Code loses tools" in cli("monitor", "list", text=True)
    assert "argument_name_invalid" not in json.dumps(watch("--ignore", "tools=id*")["check"])


def test_a_list_that_hangs_fails_no_check_and_hides_no_removal(cli, monkeypatch):
    monkeypatch.setattr(probe, "_SHARE_OF_A_SIDE_LIST", 0.05)
    offer = {"capabilities": {"tools": {}, "resources": {}}, "tools": [tool("health")]}
    uris = ["a://1", "a://2"]

    def handle(request):
        if request.method == "resources/list" and not uris:
            return request.server.over.wait()
        return request.as_usual(**offer, resources=[{"uri": uri, "name": "a"} for uri in uris])

    with serving(handle) as server:
        stating = ["monitor", "set", "docs", "--url", server.url, "--tool", "health", "--timeout", "10m"]
        cli(*stating)
        uris.clear()
        check = cli("monitor", "test", "docs", "--timeout", "20")
        assert (check["status"], check["contractChanges"]) == ("passed", [])
        assert "resources could not be read" in check["warnings"][0]
        uris.append("a://1")
        assert [one["code"] for one in cli("monitor", "test", "docs")["contractChanges"]] == ["resource_removed"]
        uris[:] = ["a://3"]
        assert cli(*stating, "--ignore", "resources=a://*")["check"]["contractChanges"] == []
        server.seen.clear()
        assert cli(*stating, "--ignore", "resources")["check"]["warnings"] == []
        assert "resources/list" not in [request.method for request in server.seen]
        assert cli(*stating)["check"]["contractChanges"] == []
        assert "resource_templates" in cli(*stating, "--ignore", "files")["message"]


def test_a_revision_can_be_asked_for(cli):
    with serving(lambda request: request.as_usual()) as server:
        assert cli("monitor", "set", "docs", "--url", server.url, "--protocol", "2025-03-26")["exit"] == 0
    assert server.seen[0].message["params"]["protocolVersion"] == "2025-03-26"


def test_duration_is_the_calls_own(cli):
    def handle(request):
        if request.method == "initialize":
            time.sleep(0.3)
        request.as_usual(tools=[tool("health")])

    with serving(handle) as server:
        claims = ["--tool", "health", "--assert", "duration < 1m", "--assert", "duration > 1h"]
        check = cli("monitor", "set", "docs", "--url", server.url, *claims)["check"]
    assert [one["actual"] for one in check["assertions"]] == [None, f"{check['callDurationMs']}ms"]
    assert check["durationMs"] - check["callDurationMs"] >= 299


def test_a_result_that_claude_code_refuses_fails_and_a_long_one_warns(watch, target):
    target.results = [text_result({"status": "ok", "more": "x" * 60_000})]
    check = watch()["check"]
    assert (check["status"], "over the limit" in check["warnings"][0]) == ("passed", True)
    target.tools = [tool("health", outputSchema={"type": "object", "required": ["version"]})]
    target.results = [text_result("ok", structuredContent={"status": "ok"})]
    assert watch()["check"]["failure"]["code"] == "RESULT_INVALID"


def test_one_unanswered_initialize_changes_no_contract(cli):
    outages = []

    def handle(request):
        if request.method == "initialize" and outages:
            return request.reply(outages.pop())
        return request.as_usual(version=mcp_servers.MODERN)

    with serving(handle) as server:
        assert "handshake_missing" in json.dumps(
            cli("monitor", "set", "docs", "--url", server.url)["check"]["problems"]
        )
        outages.append(503)
        assert [cli("monitor", "test", "docs")["contractChanges"] for _ in range(2)] == [[], []]
    assert outages == []
