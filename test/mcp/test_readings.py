import json
from base64 import b64encode
from urllib.parse import quote

from claude_canary.mcp.comparison import compare
from claude_canary.mcp.contracts import Contract
from claude_canary.mcp.lookup import baseline_path, find_contract
from claude_canary.mcp.readings import Options, read_both, read_server
from claude_canary.mcp.targets import Local
from rig.mcp_servers import MODERN, program, serving, tool

BOTH_ERAS = """
if method == 'initialize':
    reply = answer(message, {'protocolVersion': message['params']['protocolVersion'], 'capabilities': {'tools': {}}})"""


def server(fault="", **offer):
    return Contract("fake", Local(program(fault, **offer)))


def test_asks_as_the_snapshot_was_asked():
    both = server(BOTH_ERAS, version=MODERN)
    assert read_server(both, Options()).snapshot["protocolVersion"] == MODERN
    for protocol in (None, "2025-03-26"):
        stored = read_server(server(), Options(protocol=protocol)).snapshot
        assert compare(stored, read_server(both, Options(), like=stored).snapshot) == []


def test_two_servers_meet_in_the_era_that_they_share():
    before, after = read_both(server(BOTH_ERAS, version=MODERN), server(), Options())
    assert compare(before.snapshot, after.snapshot) == []
    assert MODERN in after.warnings[0]
    before, after = read_both(server(version=MODERN), server(), Options())
    assert [change.code for change in compare(before.snapshot, after.snapshot)] == ["protocol_era_changed"]


def test_tools_that_may_change_are_read_until_they_are_steady():
    grows = "if method == 'tools/list': offer['tools'] = [*offer['tools'], tool(str(len(offer['tools'])))][:%d]"
    steady, restless = (
        read_server(server(grows % most, tools=[], capabilities={"tools": {"listChanged": True}}), Options())
        for most in (2, 99)
    )
    assert ([tool["name"] for tool in steady.snapshot["tools"]], steady.warnings) == (["0", "1"], [])
    assert "kept changing" in restless.warnings[0]


def test_a_repeated_secret_is_masked_in_any_spelling_and_place(monkeypatch):
    secret = "s3cr/et+value=9"
    monkeypatch.setenv("T", secret)
    echoes = [quote(secret, safe=""), b64encode(secret.encode()).decode(), "from-the-query"]
    offer = [tool("who", {secret: {}}, description=" ".join([*echoes, "created_at"]))]
    with serving(lambda request: request.as_usual(tools=offer)) as remote:
        contract = find_contract(f"{remote.url}/mcp?apiKey=from-the-query&sort_key=created_at")
        text = json.dumps(read_server(contract, Options("T")).snapshot)
    assert [word for word in (secret, *echoes, "created_at") if word in text] == ["created_at"]


def test_another_query_has_another_snapshot_and_another_key_does_not():
    queries = ["", "?token=one", "?tools=a&token=one", "?token=two&tools=a", "?tools=b"]
    paths = [baseline_path(find_contract(f"http://127.0.0.1/mcp{query}").name) for query in queries]
    assert [paths.index(path) for path in paths] == [0, 0, 2, 2, 4]
