"""A monitor's life against the reference server from npm."""

import socket

from claude_canary.system import processes
from rig.monitored import eventually


def test_stopping_the_server_opens_an_incident_and_its_contract_is_steady(cli, tick, tools):
    program = tools / "mcp-servers/node_modules/@modelcontextprotocol/server-everything/dist/index.js"
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    call = ["--tool", "get-structured-content", "--args", '{"location": "Chicago"}', "--assert", "$.humidity exists"]
    stating = ["monitor", "set", "weather", "--url", f"http://127.0.0.1:{port}/mcp", "--alert-on-change", *call]
    with processes.started(["env", f"PORT={port}", "node", str(program), "streamableHttp"]):
        eventually(lambda: cli(*stating)["passed"])
        [check] = tick()["checks"]
    assert (check["status"], check["toolCount"], check["contractChanges"]) == ("passed", 13, [])
    tick()
    assert [each["failure"]["code"] for each in cli("incident", "list")["incidents"]] == ["TARGET_UNAVAILABLE"]
