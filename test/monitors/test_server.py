import json
import socket
import stat
import subprocess

import jsonschema
import pytest

from claude_canary.monitors import schedule, server
from claude_canary.monitors.api import ROUTES, Service
from claude_canary.monitors.database import opened
from claude_canary.monitors.registry import Allowance
from claude_canary.system import http
from claude_canary.system.sockets import Origin
from rig.monitored import SICK, serving, tool


def closed(schema):
    """The document leaves room for new fields. Here none may be missing from it."""
    if isinstance(schema, list):
        return [closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    inner = {key: closed(value) for key, value in schema.items()}
    return {"additionalProperties": False, **inner} if "properties" in schema else inner


@pytest.mark.long
def test_the_openapi_document_is_valid_and_true_of_every_route(tools, tmp_path, tick, target, receiver):
    covered = set()

    def call(method, template, key="", body=None, query="", expect=200):
        status, answer = api(method, template.replace("{id}", key) + query, body)
        assert status == expect, answer
        operation = document["paths"][template][method.lower()]
        pairs = [(operation["responses"]["default" if status >= 400 else str(status)], answer)]
        if body and status < 400:
            pairs.append((operation["requestBody"], body))
        for described, value in pairs:
            schema = {**described["content"]["application/json"]["schema"], "components": document["components"]}
            jsonschema.Draft202012Validator(closed(schema)).validate(value)
        covered.add((method, template))
        return answer

    name, monitor, webhook = "my%20%E6%96%87%2Fdocs", "/v1/monitors/{id}", "/v1/webhooks/{id}"
    wanted = {"url": target.url, "tool": "health", "args": {"a": None}, "assertions": ['$.status == "ok"']}
    with serving() as api:
        document = api("GET", "/v1/openapi.json")[1]
        assert call("PUT", webhook, "ops", {"url": receiver.url, "events": ["*"]}, expect=201)["secret"]
        assert "secret" not in call("PUT", webhook, "ops", {"url": receiver.url})
        assert call("PUT", monitor, name, wanted, expect=201)["monitor"]["name"] == "my 文/docs"
        assert not call("PUT", monitor, name, wanted)["changed"]
        assert call("PUT", monitor, name, {**wanted, "alertOnChange": True, "intervalSeconds": 600})["changed"]
        more = {"alertOn": "wording", "hold": True, "ignore": {"resources": ["*"]}, "protocol": "2025-11-25"}
        assert call("PUT", monitor, name, {**wanted, **more})["monitor"].items() >= more.items()
        target.tools, target.results = [tool("health", description="New words")], [SICK]
        assert call("POST", monitor + "/test", name)["status"] == "failed"
        assert call("POST", monitor + "/pause", name, query="?seconds=60")["monitor"]["paused"]
        assert call("POST", monitor + "/pause", name)["monitor"]["nextCheckAt"] is None
        assert call("POST", monitor + "/resume", name)["changed"]
    tick()
    with serving() as api:
        found = call("GET", "/v1/incidents", query=f"?status=open&monitor={name}")["incidents"]
        assert len(found) == 2
        assert call("GET", "/v1/incidents/{id}", found[0]["id"])["incident"] == found[0]
        assert call("GET", "/v1/monitors")["monitors"] == [call("GET", monitor, name)["monitor"]]
        assert call("GET", "/v1/webhooks")["webhooks"] == [call("GET", webhook, "ops")["webhook"]]
        assert len(call("GET", monitor + "/checks", name, query="?limit=2")["checks"]) == 2
        assert len(call("GET", webhook + "/deliveries", "ops")["deliveries"]) == 3
        assert call("POST", webhook + "/test", "ops")["delivery"]["status"] == "succeeded"
        assert call("POST", monitor + "/accept", name)["accepted"]
        call("DELETE", monitor, name), call("DELETE", webhook, "ops"), call("GET", "/v1/openapi.json")
        assert call("GET", "/v1/incidents", query="?status=resolved")["incidents"]
        assert call("GET", monitor, name, expect=404)["code"] == "NOT_FOUND"
    assert covered == {(route.method, route.path) for route in ROUTES}
    (tmp_path / "openapi.json").write_text(json.dumps(document))
    subprocess.run(
        [tools / "openapi/bin/python", "-m", "openapi_spec_validator", tmp_path / "openapi.json"], check=True
    )


def test_without_a_token_of_the_users_one_is_made_and_always_required(home, canary):
    with serving(token=None) as api:
        path = home / ".claude/canary/api-token"
        token = path.read_text().strip()
        assert api.address.startswith("127.0.0.1:")
        assert (str(path) in api.banner, token in api.banner, stat.S_IMODE(path.stat().st_mode)) == (True, False, 0o600)
        for route in ROUTES:
            assert api(route.method, route.path, headers={})[0] == 401
        for wrong in ("Bearer", f"Bearer {token[:-1]}", f"Basic {token}", token, "Bearer é"):
            assert api("GET", "/v1/monitors", headers={"Authorization": wrong})[0] == 401
        assert api("GET", "/v1/monitors", headers={"Authorization": f"bearer {token}"}) == (200, {"monitors": []})
        taken = canary("serve", "--port", api.address.split(":")[1])
        assert (taken.returncode, "cannot listen" in taken.stderr) == (3, True)
    assert canary("serve", env={"CANARY_API_TOKEN": " "}).returncode == 2


def test_the_api_starts_no_program_and_names_only_allowed_variables(watch, target, tmp_path, monkeypatch):
    monkeypatch.setenv("SHARED", "shared-value")
    monkeypatch.setenv("PRIVATE", "private-value")
    watch("--bearer-env", "PRIVATE")
    target.headers.clear()
    contract = tmp_path / "a.mcp.yml"
    contract.write_text(f"version: 1\nname: a\nserver: {{command: touch, args: [{tmp_path}/ran]}}\n")
    with serving("--allow-env", "SHARED") as api:

        def put(name, **body):
            return api("PUT", f"/v1/monitors/{name}", {"url": target.url, **body})[0]

        assert put("a", url=str(contract)) == put("a", url=contract.as_uri()) == put("a", command="touch") == 400
        assert put("a", bearerEnv="PRIVATE") == put("a", headerEnv={"X-Key": "CANARY_API_TOKEN"}) == 403
        assert put("a", bearerEnv="NOT_SET") == put("a", url=target.url + "?x=${PRIVATE}") == 403
        assert put("docs", url=target.url + "other") == 403
        assert target.headers == []
        assert put("docs", bearerEnv=None, headerEnv={"X-Key": "SHARED"}) == put("docs") == 200
    assert {(sent["Authorization"], sent["X-Key"]) for sent in target.headers} == {(None, "shared-value")}
    assert not (tmp_path / "ran").exists()


def test_bad_requests_get_an_error_that_names_the_cause(target):
    put = ("PUT", "/v1/monitors/a")
    cases = [
        (*put, b"{", 400, "invalid JSON"),
        (*put, b"[" * 100_000, 400, "nested deeper"),
        (*put, b" " * 8_000_000, 413, "over the limit"),
        (*put, b"\xff", 400, "not UTF-8"),
        (*put, [], 400, "mapping"),
        (*put, {}, 400, "url"),
        (*put, {"url": target.url, "alertOnChang": True}, 400, "alertOnChange"),
        (*put, {"url": target.url, "intervalSeconds": "5m"}, 400, "whole number"),
        (*put, {"url": target.url, "tool": "health", "args": []}, 400, "args"),
        (*put, {"url": target.url + "\ud800"}, 400, "URL"),
        ("PUT", "/v1/monitors/%FF", {"url": target.url}, 400, "printable"),
        ("GET", "/v1/incidents?limit=0", None, 400, "limit"),
        ("GET", "/v1/incidents?status=closed", None, 400, "open or resolved"),
        ("GET", "/v1/incidents?state=open", None, 400, "unknown parameter"),
        ("POST", "/v1/monitors/a", None, 405, "GET, PUT, DELETE"),
        ("GET", "/monitors", None, 404, "openapi.json"),
        ("BREW", "/v1/monitors", None, 501, "Not Implemented"),
    ]
    with serving() as api, socket.create_connection(api.address.split(":")):  # a silent client blocks nobody
        for method, path, body, expected, cause in cases:
            status, answer = api(method, path, body)
            assert (status, cause in answer["message"]) == (expected, True), answer
        assert api(*put, headers={"Authorization": f"Bearer {api.token}", "Content-Length": "-1"})[0] == 411
        assert api("GET", "/v1/monitors") == (200, {"monitors": []})
        assert api(*put, b"\xef\xbb\xbf{\r\n" + f'"url": "{target.url}"}}\r\n'.encode())[0] == 201


def test_three_pages_need_no_token_and_health_follows_the_schedule():
    pulse = schedule.Pulse()
    with opened() as database:
        service = Service(database, "a-made-up-token", Allowance(), pulse, print)
        with server.listening(Origin("http", "127.0.0.1", 0), service) as origin:

            def get(path, method="GET"):
                return http.request(method, f"{origin}{path}", timeout=60)

            assert get("/healthz").status == get("/healthz?at=1", "HEAD").status == 200
            assert json.loads(get("/openapi.json").body)["paths"]["/healthz"]["get"]["security"] == []
            guide = get("/llms.txt")
            assert guide.headers["content-type"].startswith("text/plain")
            assert all(f"{route.method} {route.path}" in guide.body.decode() for route in ROUTES)
            assert get("/healthz/../v1/monitors").status == get("/healthz", "POST").status == 401
            pulse._beat_at -= 61
            assert get("/healthz").status == 503
            pulse.beat()
            assert get("/healthz").status == 200
            pulse.note_trouble()
            assert get("/healthz").status == 503
