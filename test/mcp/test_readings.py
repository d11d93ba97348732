from claude_canary.mcp.comparison import compare
from claude_canary.mcp.contracts import Contract
from claude_canary.mcp.readings import Options, read_both, read_server
from claude_canary.mcp.targets import Local
from rig.mcp_servers import MODERN, program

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
