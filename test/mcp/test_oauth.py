"""OAuth against the official SDK, and against a stand-in for the faults that it cannot be made to show."""

import json
import stat
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from claude_canary.errors import CanaryError
from claude_canary.mcp.client import connect
from claude_canary.mcp.contracts import load_contract
from claude_canary.mcp.inventory import Options, take_inventory
from claude_canary.mcp.lookup import find_contract
from claude_canary.mcp.oauth import login, requests, store
from claude_canary.mcp.oauth.credentials import Credentials, authorized
from claude_canary.mcp.oauth.refusals import Challenge, challenge_in
from claude_canary.mcp.targets import Remote
from claude_canary.system import http
from rig import LATEST
from rig.mcp_servers import serving
from rig.oauth import CLIENT, CLIENT_FLAGS, browse, log_in, sdk_server

ROBOT = Credentials("ROBOT_ID", "ROBOT_WORD")


@pytest.fixture(scope="module")
def running(tools):
    with sdk_server(tools) as server:
        yield server


@pytest.fixture(autouse=True)
def client_variables(monkeypatch):
    for name, value in CLIENT.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def sdk(running):
    running.control("reset")
    return running


def listed(url, credentials=Credentials()):  # noqa: B008
    with connect(authorized(Remote(url), credentials), 60) as client:
        return [tool["name"] for tool in client.tools()]


def failure(work, *args, **options):
    with pytest.raises(CanaryError) as caught:
        work(*args, **options)
    assert "plum" not in json.dumps(caught.value.to_json())
    return caught.value


def test_the_command_logs_in_through_the_users_browser_and_forgets(sdk, canary, home, tmp_path):
    refusal = json.loads(canary("inspect", sdk.url, "--json").stdout)
    assert (refusal["code"], refusal["details"]["scope"]) == ("TARGET_UNAUTHORIZED", "read")
    assert "mcp-login" in refusal["message"]

    browser = tmp_path / "browser"
    browser.write_text(f"#!{sys.executable}\nimport sys, urllib.request as r\nprint(r.urlopen(sys.argv[1]).read())")
    browser.chmod(0o755)
    done = canary("mcp-login", sdk.url, "--json", env={"BROWSER": browser})
    report = json.loads(done.stdout)
    assert (done.returncode, report["scopes"], report["renews"], report["toolCount"]) == (0, ["read"], True, 1)
    assert "plum" not in done.stdout + done.stderr
    path = store.path_of(sdk.url)
    assert [stat.S_IMODE(one.stat().st_mode) for one in (path, path.parent)] == [0o600, 0o700]
    assert listed(sdk.url + "?toolset=a") == ["whoami"]

    assert login.forget(sdk.url).data["revoked"]
    assert sdk.grants == ["code", "revoked true"]
    assert failure(listed, sdk.url).code == "TARGET_UNAUTHORIZED"


def test_many_connections_share_one_refresh_of_a_token_that_is_good_once(sdk):
    log_in(sdk.url)
    sdk.control("expire")
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(listed, [sdk.url] * 6)) == [["whoami"]] * 6
    assert sdk.grants == ["code", "refresh"]


def test_a_token_that_expires_within_a_connection_is_renewed_and_masked(sdk):
    log_in(sdk.url)
    with connect(authorized(Remote(sdk.url), Credentials()), 60) as client:
        for number in (1, 2):
            sdk.control("expire")
            token = client.call_tool("whoami", {})["content"][0]["text"]
            assert token == sdk.control()["issued"][number]
            assert token in client.secrets


def test_a_token_is_renewed_early_and_still_used_while_its_issuer_is_down(sdk):
    sdk.control(lifetime=0)
    listed(sdk.url, ROBOT)
    listed(sdk.url, ROBOT)
    assert sdk.grants == ["client", "client"]
    sdk.control(tokensDown=True)
    assert listed(sdk.url, ROBOT) == ["whoami"]
    sdk.control("expire")
    assert failure(listed, sdk.url, ROBOT).code == "TARGET_LOGIN_UNAVAILABLE"


def test_more_scope_is_named_for_a_login_and_asked_for_by_a_client(sdk):
    log_in(sdk.url)
    listed(sdk.url, ROBOT)
    sdk.control(scopes=["admin"])
    error = failure(listed, sdk.url)
    assert (error.code, error.details["scope"]) == ("TARGET_FORBIDDEN", "admin")
    assert "--scope 'read admin'" in error.hint
    assert listed(sdk.url, ROBOT) == ["whoami"]
    assert failure(listed, sdk.url, ROBOT._replace(scope="read")).code == "TARGET_FORBIDDEN"
    assert "stored, but" in failure(log_in, sdk.url, scope="read").message
    assert log_in(sdk.url, scope="read admin").passed


def test_a_contract_names_a_client_whose_secret_is_not_kept(sdk, home, tmp_path, monkeypatch):
    path = tmp_path / "a.mcp.yml"
    server = {"url": sdk.url, "client_id_env": "ROBOT_ID", "client_secret_env": "ROBOT_WORD"}
    calls = [{"tool": "whoami", "assertions": ['$ == "me"']}]
    path.write_text(json.dumps({"version": 1, "name": "a", "server": server, "calls": calls}))
    inventory = take_inventory(load_contract(path), Options(), with_calls=True)
    assert inventory.calls[-1].actual == 'found "[redacted]"'
    assert b"walrus" not in b"".join(one.read_bytes() for one in home.rglob("*.json"))

    monkeypatch.setenv("ROBOT_WORD", "plum-wrong")
    error = failure(take_inventory, load_contract(path), Options())
    assert (error.code, error.details["oauthError"]) == ("TARGET_UNAUTHORIZED", "invalid_client")
    for wrong in ({"token_command": "true"}, {"bearer_env": "A"}, {"scope": " "}):
        path.write_text(json.dumps({"version": 1, "name": "a", "server": {**server, **wrong}}))
        assert failure(load_contract, path).code == "INVALID_FILE"


def test_claude_code_is_handed_a_token_that_works(sdk, canary, releases):
    done = canary("inspect", sdk.url, *CLIENT_FLAGS, "--host", LATEST, "--json", env={"CANARY_RELEASES": releases})
    assert (done.returncode, json.loads(done.stdout)["hosts"][0]["differences"]) == (0, [])
    assert "plum" not in done.stdout + done.stderr


def test_a_command_is_run_again_when_its_token_is_refused(sdk, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    listed(sdk.url, ROBOT)
    (tmp_path / "next").write_text(sdk.control()["issued"][0] + "\r\n")
    (tmp_path / "now").write_text("plum-stale")
    options = Options(credentials=Credentials(token_command="cat now; cp next now"))
    assert take_inventory(find_contract(sdk.url), options).raw_tools
    for command, code in [
        ("echo plum-stale", "TARGET_UNAUTHORIZED"),
        ("echo plum-leak >&2; exit 4", "TARGET_LOGIN_UNAVAILABLE"),
        ("echo token: plum-leak", "TARGET_LOGIN_UNAVAILABLE"),
    ]:
        assert failure(listed, sdk.url, Credentials(token_command=command)).code == code


def test_a_login_goes_to_no_other_url_and_a_damaged_one_is_named(sdk):
    log_in(sdk.url)
    assert authorized(Remote(sdk.url + "2"), Credentials()).tokens is None
    with serving(lambda request: request.reply(401)) as other:
        failure(listed, other.url + "/mcp")
    assert {request.headers["Authorization"] for request in other.seen} == {None}
    for text, cause in [("[", "not a login"), ('{"schemaVersion": 2}', "newer Canary")]:
        store.path_of(sdk.url).write_text(text)
        assert cause in failure(listed, sdk.url).message


@contextmanager
def stand_in(resource=(), metadata=(), sent_back=()):
    """The three may be changed while it runs, and lie over what a sound server says."""

    def handle(request):
        own = request.server.url
        path, _, query = request.path.partition("?")
        if path == "/.well-known/oauth-protected-resource":
            request.reply(200, {"resource": own, "authorization_servers": [own], **dict(resource)})
        elif path.startswith("/.well-known/openid-configuration"):
            sound = {"issuer": own + path.partition("configuration")[2], "code_challenge_methods_supported": ["S256"]}
            endpoints = {f"{name}_endpoint": f"{own}/{name}" for name in ("token", "authorization")}
            request.reply(200, {**sound, **endpoints, **dict(metadata)})
        elif path == "/authorization":
            asked = dict(parse_qsl(query))
            answer = {"code": "a-code", "state": asked["state"], **dict(sent_back)}
            request.reply(302, Location=f"{asked['redirect_uri']}?{urlencode(answer)}")
        elif path == "/token":
            request.reply(200, {"access_token": "plum-token"})
        elif path != "/mcp":
            request.reply(200, b"<html>")
        elif request.headers["Authorization"] == "Bearer plum-token" and not request.server.refuses:
            request.as_usual()
        else:
            request.reply(401)

    with serving(handle) as server:
        server.refuses = False
        yield server


def token_requests(server):
    return [request for request in server.seen if request.path == "/token"]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"resource": {"resource": "http://127.0.0.1:1/mcp"}}, "another resource"),
        ({"resource": {"authorization_servers": "x"}}, "names no authorization server"),
        ({"metadata": {"issuer": "http://127.0.0.1:1"}}, "another issuer"),
        ({"metadata": {"code_challenge_methods_supported": ["plain"]}}, "PKCE"),
        ({"metadata": {"authorization_endpoint": "file:///tmp/a"}}, "not an http"),
        ({"metadata": {"authorization_response_iss_parameter_supported": True}}, "as its issuer"),
        ({"sent_back": {"iss": "http://127.0.0.1:1"}}, "as its issuer"),
        ({"sent_back": {"error": "access_denied"}}, "access_denied"),
    ],
)
def test_a_login_that_cannot_be_trusted_ends_before_a_token_is_asked_for(fault, cause):
    with stand_in(**fault) as server:
        assert cause in failure(log_in, server.url + "/mcp", client_id_env="ROBOT_ID").message
    assert token_requests(server) == []


def test_an_answer_with_another_state_is_turned_away_and_the_login_goes_on():
    def stray_then_real(url):
        callback = dict(parse_qsl(urlsplit(url).query))["redirect_uri"]
        assert http.request("GET", f"{callback}?code=stray&state=%C3%A9", timeout=60).status == 400
        browse(url)

    with stand_in() as server:
        assert "--client-id-env" in failure(log_in, server.url + "/mcp").hint
        waiting = {"client_id_env": "ROBOT_ID", "open_page": None, "wait_seconds": 0.01}
        assert "did not come back" in failure(log_in, server.url + "/mcp", **waiting).message
        assert log_in(server.url + "/mcp", client_id_env="ROBOT_ID", open_page=stray_then_real).passed
    assert [dict(parse_qsl(request.body.decode()))["code"] for request in token_requests(server)] == ["a-code"]


def test_a_clients_secret_does_not_follow_the_server_to_another_issuer():
    resource = {}
    with stand_in(resource) as server:
        url = server.url + "/mcp"
        listed(url, ROBOT)
        resource["authorization_servers"] = [server.url + "/other"]
        server.refuses = True
        assert "--issuer" in failure(listed, url, ROBOT).hint
        assert len(token_requests(server)) == 1
        server.refuses = False
        assert listed(url, ROBOT._replace(issuer=server.url + "/other")) == ["one"]
    assert token_requests(server)[0].headers["Authorization"] == "Basic cm9ib3Q6cGx1bSt3YWxydXMlMjZsYW50ZXJu"


def test_a_server_that_wants_no_login_is_told_apart():
    with serving(lambda request: request.as_usual()) as server:
        assert "asks for no login" in failure(log_in, server.url).message


def test_secrets_go_neither_over_plain_http_nor_from_afar_to_this_machine():
    assert "https" in failure(requests.secure, "http://a.example/t", "it", "https://a.example").message
    assert "this machine" in failure(requests.secure, "http://localhost/t", "it", "https://a.example").message
    assert requests.secure("https://b.example/t", "it", "https://a.example")


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("", Challenge()),
        ('Basic realm="a, b", scope="no", Bearer scope="a b a", DPoP scope="no"', Challenge(scopes=("a", "b"))),
        (r'bearer ERROR = bad,error_description="a \"b\", scope=c"', Challenge(401, "bad", 'a "b", scope=c')),
        ("Bearer resource_metadata=https://a.example/m?a=b", Challenge(metadata_url="https://a.example/m?a=b")),
        ('Bearer scope="ok \x1b[2J"', Challenge(scopes=("ok",))),
    ],
)
def test_the_challenge_is_read_as_servers_write_it(header, expected):
    assert challenge_in(401, header) == expected


@pytest.mark.parametrize(
    "credentials",
    [Credentials("ROBOT_ID"), Credentials(scope="a"), ROBOT._replace(token_command="true"), ROBOT],
)
def test_credentials_that_contradict_each_other_are_refused(credentials):
    target = Remote("http://127.0.0.1:1", {"authorization": "Bearer a"})
    assert failure(authorized, target, credentials).code == "USAGE"
