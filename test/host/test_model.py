import json
from http.client import HTTPConnection

import pytest

from claude_canary.host import messages_api
from claude_canary.host.model import ScriptedModel
from claude_canary.host.script import Reply, Script

ASKS = json.dumps({"tools": [{"name": "Read"}], "messages": [{"role": "user", "content": "Go."}]})


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("HEAD", "/", None, 404),
        ("POST", "/other", "{}", 404),
        ("POST", "/v1/messages", "[]", 400),
        ("POST", "/v1/messages", json.dumps({"padding": "x" * 200}), 400),
        ("POST", "/v1/messages/count_tokens", "{}", 200),
    ],
)
def test_only_messages_take_a_step_of_the_script(method, path, body, status, monkeypatch):
    monkeypatch.setattr(messages_api, "KEPT_LIMIT", 200)
    with ScriptedModel(Script([Reply("First.")])) as model:
        connection = HTTPConnection(*model.server_address)
        connection.request(method, path, body)
        with connection.getresponse() as response:
            assert response.status == status
            response.read()
        monkeypatch.setattr(messages_api, "KEPT_LIMIT", 1000)
        connection.request("POST", "/v1/messages?beta=true", ASKS)
        assert json.load(connection.getresponse())["content"] == [{"type": "text", "text": "First."}]
        connection.close()
