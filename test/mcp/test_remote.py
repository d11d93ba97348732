import json
import queue
from concurrent.futures import ThreadPoolExecutor

import pytest

from claude_canary.errors import CanaryError
from claude_canary.mcp.client import connect
from claude_canary.mcp.events import events_in
from claude_canary.mcp.targets import Remote
from claude_canary.mcp.wire import LEGACY_VERSIONS
from rig.mcp_servers import MODERN, answer, event, serving, tool, usual

SECRET = {"Authorization": "Bearer hunter2-hunter2"}


def names(url, **options):
    with connect(Remote(url, SECRET), options.pop("timeout", 30), **options) as client:
        return [item["name"] for item in client.tools()]


def failure(url, **options):
    with pytest.raises(CanaryError) as raised:
        names(url, **options)
    return raised.value


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("size", [1, 1000])
def test_events_do_not_depend_on_line_ends_or_chunks(ending, size):
    text = "\ufeff: hello\n\nid: 7\nretry: 50\ndata:\n\nevent: x\ndata: é\u2028\ndata:b\n\ndata: last".replace(
        "\n", ending
    )
    data = text.encode()
    found = events_in(data[at : at + size] for at in range(0, len(data), size))
    assert [(one.name, one.data.decode(), one.id, one.retry_seconds) for one in found] == [
        ("message", "", "7", 0.05),
        ("x", "é\u2028\nb", None, None),
        ("message", "last", None, None),
    ]


@pytest.mark.parametrize("version", LEGACY_VERSIONS)
def test_keeps_and_ends_a_session(version):
    def handle(request):
        if request.method == "server/discover":
            return request.reply(400, answer({}, code=-32000, message="No session"))
        return request.as_usual({"Mcp-Session-Id": "s1"}, version=version)

    with serving(handle) as server:
        assert names(server.url) == ["one"]
    assert [seen.method or seen.command for seen in server.seen[2:]] == [
        "notifications/initialized",
        "tools/list",
        "DELETE",
    ]
    for seen in server.seen[2:]:
        assert (seen.headers["Mcp-Session-Id"], seen.headers["MCP-Protocol-Version"]) == ("s1", version)
        assert seen.headers["Authorization"] == SECRET["Authorization"]


def test_opens_another_session_when_one_has_expired():
    sessions = iter(["old", "new"])

    def handle(request):
        if request.method == "tools/list" and request.headers["Mcp-Session-Id"] == "old":
            return request.reply(404)
        return request.as_usual({"Mcp-Session-Id": next(sessions)} if request.method == "initialize" else {})

    with serving(handle) as server:
        assert names(server.url) == ["one"]


def test_takes_its_answer_from_a_stream_that_stays_open():
    def handle(request):
        if reply := usual(request.message, {}):
            request.stream("id: 1\ndata: \n\n", event({"jsonrpc": "2.0", "method": "notifications/x"}), event(reply))
            request.server.over.wait()
        else:
            request.reply(202)

    with serving(handle) as server:
        assert names(server.url) == ["one"]


def test_resumes_a_legacy_stream():
    def handle(request):
        if request.method == "tools/list":
            request.stream("id: e1\nretry: 10\ndata:\n\n")
        elif request.headers["Last-Event-ID"] == "e1":
            request.stream(event(usual(request.server.seen[-2].message, {})))
        else:
            request.as_usual()

    with serving(handle) as server:
        assert names(server.url) == ["one"]


def test_repeats_a_dropped_list_but_never_a_call():
    def handle(request):
        is_first = [seen.method for seen in request.server.seen].count(request.method) == 1
        if is_first and request.method.startswith("tools/"):
            return request.stream("id: 1\ndata:\n\n")
        return request.as_usual(version=MODERN)

    dropped = pytest.raises(CanaryError, match="before it answered tools/call")
    with serving(handle) as server, dropped, connect(Remote(server.url), 30) as client:
        client.call_tool("one", {})
    assert [seen.method for seen in server.seen] == ["server/discover", "tools/list", "tools/list", "tools/call"]


def test_mirrors_marked_arguments_and_leaves_out_badly_marked_tools():
    marked = {name: {"type": kind, "x-mcp-header": name} for name, kind in (("A", "string"), ("B", "boolean"))}
    tools = [
        tool("héllo", {**marked, "C": {"type": "string", "x-mcp-header": "C"}}),
        tool("space", {"a": {"type": "string", "x-mcp-header": "a b"}}),
        tool("twice", {**marked, "a": {"type": "string", "x-mcp-header": "a"}}),
        tool("number", {"a": {"type": "number", "x-mcp-header": "a"}}),
        tool("nested", {"a": {"type": "array", "items": marked["A"]}}),
    ]
    with (
        serving(lambda request: request.as_usual(version=MODERN, tools=tools)) as server,
        connect(Remote(server.url), 30) as client,
    ):
        client.ask("resources/read", {"uri": "file:///a"})
        assert server.seen[-1].headers["Mcp-Name"] == "file:///a"
        client.call_tool("héllo", {"A": "a\r\nX: y", "B": False, "C": None})
        assert len(client.tools()) == 1
        assert list(client.left_out) == ["space", "twice", "number", "nested"]
    assert {name: value for name, value in server.seen[-1].headers.items() if name.lower().startswith("mcp-")} == {
        "MCP-Protocol-Version": MODERN,
        "Mcp-Method": "tools/call",
        "Mcp-Name": "=?base64?aMOpbGxv?=",
        "Mcp-Param-A": "=?base64?YQ0KWDogeQ==?=",
        "Mcp-Param-B": "false",
    }


def old_transport(endpoint):
    replies = queue.SimpleQueue()

    def handle(request):
        if request.command == "GET":
            request.stream(f"event: endpoint\ndata: {endpoint}\n\n")
            while not request.server.over.is_set():
                request.wfile.write(event(replies.get()).encode())
        elif request.path == "/sse":
            request.reply(405, b"Method Not Allowed")
        else:
            request.reply(202, b"Accepted")
            replies.put(usual(request.message, {"version": "2024-11-05"}))

    return handle


def test_falls_back_to_the_older_transport():
    with serving(old_transport("/messages?session=1")) as server:
        assert names(f"{server.url}/sse") == ["one"]
    assert server.seen[-1].path == "/messages?session=1"


def test_follows_a_redirect_within_the_origin():
    def handle(request):
        return request.reply(307, Location="/mcp/") if request.path == "/mcp" else request.as_usual()

    with serving(handle) as server:
        assert names(f"{server.url}/mcp") == ["one"]


def test_sends_nothing_to_another_origin():
    with serving(lambda request: request.as_usual()) as other:
        for handle in (old_transport(other.url), lambda request: request.reply(307, Location=other.url)):
            with serving(handle) as server:
                assert "another origin" in failure(f"{server.url}/sse").message
    assert other.seen == []


@pytest.mark.parametrize("status", [429, 500, 503])
def test_an_outage_is_named_by_its_status(status):
    with serving(lambda request: request.reply(status)) as server:
        error = failure(server.url)
    assert (error.code, error.details, len(server.seen)) == ("TARGET_UNAVAILABLE", {"httpStatus": status}, 2)


@pytest.mark.parametrize("status", [403, 429, 500, 503])
def test_a_failed_probe_leads_to_the_handshake(status):
    def handle(request):
        if request.method == "server/discover":
            return request.reply(status)
        return request.as_usual()

    with serving(handle) as server, connect(Remote(server.url), 30) as client:
        assert len(client.tools()) == 1
        assert f"HTTP {status}" in client.warnings[0]


def test_one_failed_probe_does_not_change_a_known_era():
    def handle(request):
        if len(request.server.seen) == 1:
            return request.reply(503)
        if request.method == "initialize":
            return request.as_usual()
        return request.as_usual(version=MODERN)

    with serving(handle) as server, connect(Remote(server.url), 30, prefer=MODERN) as client:
        assert client.greeting.version == MODERN


def test_a_missing_capability_is_named_and_nothing_else_is_tried():
    def handle(request):
        wanted = {"requiredCapabilities": {"elicitation": {}}}
        request.reply(400, answer(request.message, code=-32021, message="Missing", data=wanted))

    with serving(handle) as server:
        error = failure(server.url)
    assert [seen.method for seen in server.seen] == ["server/discover"]
    assert "a client with elicitation" in str(error)
    assert "URL" not in str(error)


@pytest.mark.parametrize(("version", "cancels"), [("2025-11-25", True), (MODERN, False)])
def test_a_request_that_times_out_is_cancelled_where_closing_does_not_do_it(version, cancels):
    def handle(request):
        if request.method == "tools/call":
            return request.server.over.wait()
        return request.as_usual(version=version)

    with serving(handle) as server, connect(Remote(server.url), 30) as client:
        client.tools()
        client._request_timeout = 0.3
        with pytest.raises(CanaryError, match="in time"):
            client.call_tool("one", {})
    [call] = [seen.message["id"] for seen in server.seen if seen.method == "tools/call"]
    cancelled = [seen.message["params"]["requestId"] for seen in server.seen if "cancelled" in str(seen.method)]
    assert cancelled == [call] * cancels


def test_tells_a_timeout_from_an_absent_server():
    def keep_alive(request):
        request.stream()
        while not request.server.over.wait(0.02):
            request.wfile.write(b": still here\n\n")

    with serving(keep_alive) as server:
        assert failure(server.url, timeout=0.2).code == "TARGET_TIMEOUT"
    assert failure(server.url).code == "TARGET_UNAVAILABLE"


def test_a_web_page_is_no_server():
    with serving(lambda request: request.reply(200, b"<html>")) as server:
        assert "without an MCP message" in failure(server.url).message


def test_a_secret_that_the_server_repeats_is_masked():
    def handle(request):
        request.reply(200, answer(request.message, code=1, message="x" * 1940 + " hunter2-hunter2 is wrong"))

    with serving(handle) as server:
        error = failure(server.url)
    assert "hunte" not in json.dumps(error.to_json()) + repr(error)


def test_threads_do_not_share_connections():
    with serving(lambda request: request.as_usual(tools=[tool(request.path)])) as server, ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda index: names(f"{server.url}/{index}"), range(16)))
    assert found == [[f"/{index}"] for index in range(16)]
