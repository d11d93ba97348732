import pytest

from claude_canary.errors import CanaryError
from claude_canary.mcp import snapshots
from claude_canary.mcp.client import connect
from claude_canary.mcp.contracts import load_contract
from claude_canary.mcp.fixtures import write_fixture
from claude_canary.mcp.safety import safety_class


@pytest.fixture
def fixture(tmp_path):
    def start(kind):
        write_fixture(kind, tmp_path / "a b")
        return connect(load_contract(tmp_path / "a b" / "server.mcp.yml").target, 30)

    return start


@pytest.mark.parametrize(
    ("kind", "tools"),
    [
        ("read", {"read_state": "read-only"}),
        ("dynamic-tools", {"read_state": "read-only", "dynamic": "read-only"}),
        ("pagination", {"read_state": "read-only", "page_2": "read-only", "page_3": "read-only"}),
        (
            "annotations",
            {
                "read_state": "read-only",
                "safe_write": "write",
                "declared_mutation": "destructive",
                "unannotated": "destructive",
            },
        ),
    ],
)
def test_what_each_kind_offers(fixture, kind, tools):
    with fixture(kind) as client:
        assert {tool["name"]: safety_class(tool) for tool in snapshots.capture(client)["tools"]} == tools


def test_write_stays_in_its_folder(fixture, tmp_path):
    with fixture("write") as client:
        client.call_tool("write_state", {"value": "é"})
        assert client.call_tool("read_state", {})["content"][0]["text"] == "é"
    assert (tmp_path / "a b" / "state.txt").exists()


def test_malformed_schema(fixture):
    with fixture("malformed-schema") as client:
        [problem] = snapshots.problems(snapshots.capture(client))
    assert (problem.tool, problem.code) == ("broken", "input_schema_invalid")


def test_disconnect(fixture):
    with fixture("disconnect") as client, pytest.raises(CanaryError, match="exited"):
        client.call_tool("disconnect", {})


def test_timeout(fixture, monkeypatch):
    with fixture("timeout") as client, pytest.raises(CanaryError, match="tools/call in time"):
        monkeypatch.setattr(client, "_request_timeout", 0.1)
        client.call_tool("slow", {})


def test_overwrites_nothing(tmp_path):
    (tmp_path / "server.py").write_text("mine")
    with pytest.raises(CanaryError, match="exists"):
        write_fixture("read", tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
