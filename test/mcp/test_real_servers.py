"""The reference servers from npm and the official SDKs, over each transport and in both eras."""

import socket
import subprocess
import time
from contextlib import contextmanager

import pytest

from claude_canary.mcp import snapshots
from claude_canary.mcp.client import connect
from claude_canary.mcp.comparison import compare
from claude_canary.mcp.targets import Local, Remote
from claude_canary.mcp.wire import MODERN_VERSION, VERSIONS
from claude_canary.system import processes
from rig import ROOT

LEGACY = "2025-11-25"
TYPESCRIPT_SERVER = """
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
serveStdio(() => {
  const server = new McpServer({ name: "typescript-sdk", version: "1" });
  server.registerTool("hello", {}, async () => ({ content: [{ type: "text", text: "hi" }] }));
  return server;
});
"""


@pytest.fixture
def reference(tools):
    folder = tools / "mcp-servers" / "node_modules" / "@modelcontextprotocol"
    return lambda name: ["node", str(folder / f"server-{name}" / "dist" / "index.js")]


@pytest.fixture
def python_sdk(tools):
    python = str(tools / "mcp-python" / "bin" / "python")
    if subprocess.run([python, "-c", "import sys; sys.exit(sys.version_info < (3, 10))"]).returncode:
        pytest.skip("the Python SDK needs Python 3.10")
    return [python, "-I", str(ROOT / "test" / "rig" / "python_sdk_server.py")]


@contextmanager
def listening(argv):
    """Starts a server that takes its port from PORT."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    with processes.started(["env", f"PORT={port}", *argv]) as process:
        output = processes.Tail(process.stdout), processes.Tail(process.stderr)
        while not is_open(port):
            assert process.poll() is None, output[1].text()
            time.sleep(0.05)
        yield f"http://127.0.0.1:{port}"


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def visit(target, call, arguments, prefer=None):
    with connect(target, 120, prefer=prefer) as client:
        text = client.call_tool(call, arguments)["content"][0]["text"]
        return (client.transport, client.greeting.version, text), snapshots.capture(client)


def test_everything_gives_one_snapshot_over_each_transport(reference):
    command, echo = reference("everything"), ("echo", {"message": "é"})
    seen, first = visit(Local(command), *echo)
    assert seen == ("stdio", LEGACY, "Echo: é")
    assert [len(first[field]) for field in ("tools", "prompts", "resources", "resourceTemplates")] == [13, 4, 7, 2]
    with listening([*command, "sse"]) as url:
        assert visit(Remote(f"{url}/sse"), *echo) == (("sse", LEGACY, "Echo: é"), first)
    with listening([*command, "streamableHttp"]) as url:
        assert visit(Remote(f"{url}/mcp"), *echo) == (("http", LEGACY, "Echo: é"), first)
        for version in VERSIONS[:3]:
            assert visit(Remote(f"{url}/mcp"), *echo, prefer=version)[0] == ("http", version, "Echo: é")


@pytest.mark.parametrize(("name", "count"), [("filesystem", 14), ("memory", 9), ("sequential-thinking", 1)])
def test_the_other_reference_servers(reference, tmp_path, name, count):
    with connect(Local([*reference(name), str(tmp_path)]), 120) as client:
        snapshot = snapshots.capture(client)
        losses = [problem for problem in snapshots.problems(snapshot) if problem.rule.loses_tools]
        assert (len(snapshot["tools"]), losses, client.warnings) == (count, [], [])


@pytest.mark.long
def test_the_python_sdk(python_sdk):
    ship = (
        "ship",
        {"to": {"city": "Oslo"}, "region": "Øst"},
    )  # over HTTP, it refuses a call that does not mirror `region`
    seen, modern = visit(Local(python_sdk), *ship)
    assert seen == ("stdio", MODERN_VERSION, "Oslo Øst")
    seen, legacy = visit(Local(python_sdk), *ship, prefer=LEGACY)
    assert seen == ("stdio", LEGACY, "Oslo Øst")
    assert "protocol_era_changed" in {change.code for change in compare(legacy, modern)}
    with listening([*python_sdk, "streamable-http"]) as url:
        assert visit(Remote(f"{url}/mcp/"), *ship) == (("http", MODERN_VERSION, "Oslo Øst"), modern)
        assert visit(Remote(f"{url}/mcp"), *ship, prefer=LEGACY) == (("http", LEGACY, "Oslo Øst"), legacy)
    with listening([*python_sdk, "sse"]) as url:
        assert visit(Remote(f"{url}/sse"), *ship) == (("sse", LEGACY, "Oslo Øst"), legacy)


@pytest.mark.parametrize("version", [LEGACY, MODERN_VERSION])
def test_the_typescript_sdk(tools, version):
    target = Local(["node", "--input-type=module", "-e", TYPESCRIPT_SERVER], cwd=tools / "mcp-servers")
    assert visit(target, "hello", {}, prefer=version)[0] == ("stdio", version, "hi")
