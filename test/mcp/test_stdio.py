import sys

import pytest

from claude_canary.errors import CanaryError
from claude_canary.mcp import handshake
from claude_canary.mcp.client import connect
from claude_canary.mcp.targets import Local
from claude_canary.mcp.wire import VERSIONS
from rig.mcp_servers import MODERN, is_running, program, tool


def names(client):
    return [item["name"] for item in client.tools()]


def failure(target, timeout=30, **options):
    with pytest.raises(CanaryError) as raised, connect(target, timeout, **options) as client:
        client.tools()
    return raised.value


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("prefer", [None, "2025-11-25"])
def test_settles_on_the_revision_that_the_server_speaks(version, prefer):
    with connect(Local(program(version=version)), 30, prefer=prefer) as client:
        assert client.greeting.version == version
        sent = client.call_tool("one", {"a": 1})["structuredContent"]
    assert sent["arguments"] == {"a": 1}
    assert ("_meta" in sent) == (version == MODERN)


def test_refuses_an_unknown_revision():
    assert "1999-01-01" in failure(Local(program(version="1999-01-01"))).message


@pytest.mark.parametrize(
    "fault",
    [
        "if method == 'server/discover': sys.exit(1)",
        "if method == 'server/discover': reply = None",
        "if method == 'server/discover': reply = answer(message, {})",
        "reply = reply and [{'jsonrpc': '2.0', 'method': 'notifications/message'}, reply]",
        "sys.stderr.write('x' * 300_000)",
        "if method == 'notifications/initialized': reply = answer(message, code=-32601)",
    ],
    ids=["exits on probe", "ignores probe", "empty result", "batch", "chatty stderr", "answers a notification"],
)
def test_copes_with(fault, monkeypatch):
    monkeypatch.setattr(handshake, "_PROBE_SECONDS", 0.2)
    with connect(Local(program(fault)), 30) as client:
        assert (client.greeting.version, names(client)) == ("2025-11-25", ["one"])


@pytest.mark.long
def test_starts_again_when_the_probe_hangs_the_server():
    with connect(Local(program("if method == 'server/discover': time.sleep(60)")), 8) as client:
        assert names(client) == ["one"]


def test_a_slow_start_does_not_decide_the_era(monkeypatch):
    monkeypatch.setattr(handshake, "_PROBE_SECONDS", 0.01)
    both_eras = """
if method == 'server/discover': time.sleep(0.1)
if method == 'initialize': reply = answer(message, {'protocolVersion': '2025-11-25'})"""
    for fault in (both_eras, "time.sleep(0.05)"):
        with connect(Local(program(fault, version=MODERN)), 30) as client:
            assert client.greeting.version == MODERN


def test_skips_and_reports_text_on_stdout():
    fault = r"""print('Server v1.2\n{\n  level: 1\n}\n{"method": "GET", "id": 3}\n42', flush=True)"""
    with connect(Local(program(fault)), 30) as client:
        assert names(client) == ["one"]
        assert client.warnings == ["skipped text on stdout that is not MCP: Server v1.2"]


def test_answers_the_servers_own_requests_whatever_their_ids():
    fault = """
if method == 'tools/list':
    asked, reply, got = message, None, []
    send({'jsonrpc': '2.0', 'id': message['id'], 'method': 'ping'})
    send({'jsonrpc': '2.0', 'id': 0, 'method': 'roots/list'})
elif method is None:
    got.append(str(message.get('result', message.get('error', {}).get('code'))))
    reply = len(got) == 2 and answer(asked, {'tools': [tool(name) for name in got]})"""
    with connect(Local(program(fault)), 30) as client:
        assert names(client) == ["{}", "-32601"]


def test_reads_a_long_line_up_to_the_limit():
    target = Local(program("if method == 'tools/list': reply['result']['tools'][0]['description'] = 'é' * 1_000_000"))
    with connect(target, 30) as client:
        assert len(client.tools()[0]["description"]) == 1_000_000
    assert "limit of 100,000 bytes" in failure(target, size_limit=100_000).message


def test_a_flood_of_notifications_does_not_put_off_the_deadline():
    fault = "while method == 'initialize': send({'jsonrpc': '2.0', 'method': 'notifications/progress'})"
    assert failure(Local(program(fault)), 0.3, prefer="2025-11-25").code == "TARGET_TIMEOUT"


def test_a_crash_shows_its_stderr_without_secrets():
    target = Local([sys.executable, "-c", "raise SystemExit('bad key hunter2-hunter2')"], secrets=["hunter2-hunter2"])
    error = failure(target)
    assert (error.code, error.unmeasured) == ("TARGET_UNAVAILABLE", True)
    assert "exited with status 1" in error.message
    assert "bad key [redacted]" in error.message


def test_leaves_no_process_behind():
    fault = """
if method == 'tools/call':
    import signal, subprocess
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    child = subprocess.Popen(['sleep', '60'])
    send(answer(message, {'pids': [os.getpid(), child.pid]}))
    time.sleep(60)"""
    with connect(Local(program(fault)), 30) as client:
        pids = client.call_tool("one", {})["pids"]
        assert all(map(is_running, pids))
    assert not any(map(is_running, pids))


def test_lists_again_after_a_change_signal():
    fault = """
if method == 'tools/list' and 'tools' not in offer:
    offer['tools'] = [tool('late')]
    send({'jsonrpc': '2.0', 'method': 'notifications/tools/list_changed'})"""
    with connect(Local(program(fault)), 30) as client:
        assert names(client) == ["late"]
        assert client.signals == ["notifications/tools/list_changed"]


@pytest.mark.parametrize(
    ("reply", "code", "words"),
    [
        ("answer(message, code=-32602, message='No such tool')", "TOOL_RETURNED_ERROR", "No such tool"),
        ("answer(message, {'resultType': 'input_required'})", "TOOL_RETURNED_ERROR", "8 rounds"),
        ("answer(message, {'resultType': 'later'})", "TARGET_UNAVAILABLE", "unknown type later"),
    ],
)
def test_a_call_without_a_result_is_an_error(reply, code, words):
    target = Local(program(f"if method == 'tools/call': reply = {reply}", version=MODERN, tools=[tool("one")]))
    with pytest.raises(CanaryError, match=words) as raised, connect(target, 30) as client:
        client.call_tool("one", {})
    assert raised.value.code == code


def test_declines_a_request_for_input_and_returns_the_state():
    fault = """
if method == 'tools/call' and 'requestState' not in message['params']:
    reply = answer(message, {'resultType': 'input_required', 'inputRequests': {'q': {}}, 'requestState': 's'})"""
    with connect(Local(program(fault, version=MODERN)), 30) as client:
        sent = client.call_tool("one", {})["structuredContent"]
    assert (sent["requestState"], sent["inputResponses"]) == ("s", {"q": {"action": "decline"}})


def test_a_call_that_times_out_is_cancelled(tmp_path):
    fault = f"""
if method == 'tools/call': reply, call = None, message['id']
if method == 'notifications/cancelled' and message['params']['requestId'] == call:
    open({str(tmp_path / "told")!r}, 'w')"""
    with connect(Local(program(fault)), 30) as client:
        client._request_timeout = 0.1
        with pytest.raises(CanaryError, match="in time"):
            client.call_tool("one", {})
        client._request_timeout = 30
        client.tools()
    assert (tmp_path / "told").exists()


def test_a_missing_capability_is_no_reason_to_initialize():
    fault = "if method == 'server/discover': reply = answer(message, code=-32021, message='Needs roots')"
    with pytest.raises(CanaryError, match=r"Needs roots.*declares none"), connect(Local(program(fault)), 30):
        pass
