import json
import sys
from base64 import b64encode
from urllib.parse import quote

import pytest

from claude_canary.mcp.checking import compare_two
from claude_canary.mcp.comparison import compare
from claude_canary.mcp.contracts import Contract
from claude_canary.mcp.inventory import Options, take_inventory
from claude_canary.mcp.lookup import baseline_path, find_contract
from claude_canary.mcp.targets import Local, secrets_of
from claude_canary.mcp.visiting import Hosts
from rig.mcp_servers import MODERN, program, serving, tool, write_contract

BOTH_ERAS = """
if method == 'initialize':
    about = {'capabilities': {'tools': {}}, 'serverInfo': {'name': 'fake', 'version': '1'}}
    reply = answer(message, {'protocolVersion': message['params']['protocolVersion'], **about})"""


def server(fault="", **offer):
    return Contract("fake", Local(program(fault, **offer)))


def test_asks_as_the_snapshot_was_asked():
    both = server(BOTH_ERAS, version=MODERN)
    assert take_inventory(both, Options()).snapshot["protocolVersion"] == MODERN
    for protocol in (None, "2025-03-26"):
        stored = take_inventory(server(), Options(protocol=protocol)).snapshot
        assert compare(stored, take_inventory(both, Options(), like=stored).snapshot) == []


def test_two_servers_meet_in_the_era_that_they_share(tmp_path):
    def compared(old, new):
        files = [str(write_contract(tmp_path / name, command)) for name, command in (("a.yml", old), ("b.yml", new))]
        return compare_two(*files, Options(), Hosts((), None)).to_json()

    report = compared(program(BOTH_ERAS, version=MODERN), program())
    assert (report["changes"], MODERN in report["warnings"][0]) == ([], True)
    report = compared(program(version=MODERN), program())
    assert [change["code"] for change in report["changes"]] == ["protocol_era_changed", "problem_repaired"]


@pytest.mark.parametrize("old", [server(), server(BOTH_ERAS, version=MODERN)], ids=["legacy", "both eras"])
def test_dropping_the_handshake_is_breaking(old):
    stored = take_inventory(old, Options()).snapshot
    first = compare(stored, take_inventory(server(version=MODERN), Options(), like=stored).snapshot)[0]
    assert (first.code, first.kind) == ("handshake_missing", "breaking")


def test_a_snapshot_from_before_the_lint_is_judged_by_what_it_can_show():
    unversioned = "if method == 'initialize': del reply['result']['serverInfo']['version']"
    now = take_inventory(server(unversioned, tools=[tool("t", {"ids[]": {}}, description=None)]), Options()).snapshot
    stored = {key: value for key, value in now.items() if key != "problems"}
    assert (len(now["problems"]), compare(stored, now), compare(now, stored)) == (3, [], [])
    sound = take_inventory(server(tools=[tool("t")]), Options()).snapshot
    breaking = [change.code for change in compare(sound, now) if change.kind == "breaking"]
    assert breaking == ["handshake_malformed", "field_null", "argument_name_invalid"]


def test_tools_that_may_change_are_read_until_they_are_steady():
    grows = "if method == 'tools/list': offer['tools'] = [*offer['tools'], tool(str(len(offer['tools'])))][:%d]"
    steady, restless = (
        take_inventory(server(grows % most, tools=[], capabilities={"tools": {"listChanged": True}}), Options())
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
        text = json.dumps(take_inventory(contract, Options("T")).snapshot)
    assert [word for word in (secret, *echoes, "created_at") if word in text] == ["created_at"]


@pytest.mark.parametrize(
    "args",
    [
        ["--api-key", "KEY"],
        ["--stripe-key=KEY"],
        ["-e", "DB_PASS=KEY"],
        ["--header", "Authorization: Bearer KEY"],
        ["--config", '{"apiKey": "KEY"}'],
        ["serve --verbose --token 'KEY'"],
        ["postgres://me:KEY@localhost/db"],
        ["http://localhost/mcp?a=b&token=KEY"],
        ["http://localhost/s/KEY/mcp"],
    ],
)
def test_a_secret_among_the_arguments_is_masked_and_a_setting_is_not(args):
    secret = "hunter2hunter2hunter2"
    settings = ["--sort-key", "created_at", "--token-limit", "100000", "--key-file", "/keys/a1.pem", "-p", "8080:80"]
    argv = [*(word.replace("KEY", secret) for word in args), *settings]
    assert set(secrets_of(Local(argv))) - set(secrets_of(Local([]))) == {secret}


def test_a_server_that_repeats_its_arguments_shows_no_secret(canary, tmp_path):
    echo = [sys.executable, "-c", "import sys; sys.exit(str(sys.argv))", "--api-key", "hunter2hunter2"]
    write_contract(tmp_path / "a.mcp.yml", echo)
    for command in ("inspect", "mcp-snapshot", "mcp-check"):
        assert "'--api-key', '[redacted]'" in canary(command, "a.mcp.yml").stderr


def test_sides_that_seem_swapped_are_named_with_what_would_break(canary, tmp_path):
    write_contract(tmp_path / "a.mcp.yml", program(tools=[tool("find"), tool("add")]))
    canary("mcp-snapshot", "a.mcp.yml", "-o", "old.json")
    assert "warning" not in canary("mcp-compare", "a.mcp.yml", "old.json").stdout
    write_contract(tmp_path / "a.mcp.yml", program(tools=[tool("find")]))
    assert "breaks callers: tools.add: removed" in canary("mcp-compare", "a.mcp.yml", "old.json").stdout


def test_another_query_has_another_snapshot_and_another_key_does_not():
    queries = ["", "?token=one", "?tools=a&token=one", "?token=two&tools=a", "?tools=b"]
    paths = [baseline_path(find_contract(f"http://127.0.0.1/mcp{query}").name) for query in queries]
    assert [paths.index(path) for path in paths] == [0, 0, 2, 2, 4]
