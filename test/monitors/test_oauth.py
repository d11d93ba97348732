"""Monitors of a server behind the official SDK's authorization."""

import json

import pytest

from rig.monitored import serving
from rig.oauth import CLIENT, CLIENT_FLAGS, log_in, sdk_server


@pytest.fixture(scope="module")
def running(tools):
    with sdk_server(tools) as server:
        yield server


@pytest.fixture
def sdk(running, monkeypatch):
    for name, value in CLIENT.items():
        monkeypatch.setenv(name, value)
    running.control("reset")
    return running


@pytest.mark.parametrize("grants", [["client"] * 4, ["code", "refresh", "refresh", "refresh"]])
def test_it_outlives_three_expired_tokens_and_tells_of_a_revoked_client(sdk, cli, tick, receiver, home, grants):
    cli("webhook", "set", "all", "--url", receiver.url, "--event", "*")
    stating = ["monitor", "set", "docs", "--url", sdk.url, "--tool", "whoami", "--alert-on", "any"]
    if "code" in grants:
        log_in(sdk.url)
    else:
        cli(*stating, *CLIENT_FLAGS)
    assert cli(*stating)["exit"] == 0
    for _ in range(3):
        sdk.control("expire")
        assert [check["status"] for check in tick()["checks"]] == ["passed"]
    assert (sdk.grants, cli("incident", "list")["incidents"]) == (grants, [])

    sdk.control("revoke")
    assert tick()["exit"] == 1
    [incident] = cli("incident", "list")["incidents"]
    assert (incident["cause"], incident["failure"]["code"]) == ("no_access", "TARGET_UNAUTHORIZED")
    assert incident["failure"]["details"] == {"httpStatus": 401, "oauthError": "invalid_client", "scope": "read"}
    statistics = cli("monitor", "get", "docs")["statistics"]
    assert (statistics["uptimePercent"], statistics["withoutAccess"]) == (100, 1)

    sdk.control("reset")
    log_in(sdk.url)
    assert tick()["exit"] == 0
    assert "plum" in cli(*stating, "--assert", '$ == "plum"')["check"]["failure"]["message"]
    kept = b"".join(path.read_bytes() for path in home.rglob("monitors.*")) + json.dumps(receiver.accepted).encode()
    assert (b"plum-" in kept, b"walrus" in kept) == (False, False)


def test_the_api_gets_no_login_client_or_command_that_the_operator_has_not_allowed(sdk, cli, tmp_path):
    def put(name, **body):
        status, answer = api("PUT", f"/v1/monitors/{name}", {"url": sdk.url, **body})
        return status, answer.get("code") or answer["check"]["status"]

    client = {"clientIdEnv": "ROBOT_ID", "clientSecretEnv": "ROBOT_WORD"}
    cli("monitor", "set", "command", "--url", sdk.url, "--token-command", "echo made-up")
    with serving("--allow-env", "ROBOT_ID") as api:
        assert put("early") == (201, "failed")
        log_in(sdk.url)
        assert "--allow-login" in api("POST", "/v1/monitors/early/test")[1]["failure"]["message"]
        assert put("late") == (403, "LOGIN_NOT_ALLOWED")
        assert put("late", **client) == (403, "ENV_NOT_ALLOWED")
        assert put("late", tokenCommand="true") == (400, "INVALID_ARGUMENT")
        assert put("command", tool="whoami") == (403, "COMMAND_NOT_ALLOWED")
    with serving("--allow-login", sdk.url, "--allow-env", "ROBOT_ID", "--allow-env", "ROBOT_WORD") as api:
        assert put("early") == put("command", **client) == (200, "passed")
