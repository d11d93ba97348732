import json
from http.client import HTTPConnection

import pytest

from claude_canary.host import messages_api
from claude_canary.host.model import ScriptedModel
from claude_canary.host.requests import Request
from claude_canary.host.script import Reply, Script, ToolCall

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


def asking(prompt, agent=None):
    return Request({"tools": [{"name": "Read"}], "messages": [{"role": "user", "content": prompt}]}, agent)


def test_a_subagent_is_named_by_the_call_that_started_it():
    started = [("Review.", "reviewer"), ("Look.", None), ("Same.", "Plan"), ("Same.", "Explore")]
    calls = [ToolCall("Agent", {"prompt": prompt, "subagent_type": kind}) for prompt, kind in started]
    with ScriptedModel(Script([Reply(calls=calls)])) as model:
        for request in (asking("Go."), asking("Review.", "a1"), asking("Look."), asking("Same.", "a2")):
            model.answer(request)
    assert [request.agent_name for request in model.requests] == ["main", "reviewer", "general-purpose", "subagent"]


def test_what_requests_repeat_is_kept_once_and_as_it_was_sent():
    reordered = {"messages": [{"content": "Go.", "role": "user"}]}
    with ScriptedModel(Script()) as model:
        for request in (asking("Go."), asking("Go."), Request(reordered)):
            model.answer(request)
    first, second, third = model.requests
    assert first.messages[0] is second.messages[0]
    assert json.dumps(third.body) == json.dumps(reordered)


def test_a_title_takes_no_step():
    script = Script([Reply("For the hook.", to="side")])
    title = Request({"output_config": {"format": {"schema": {"properties": {"title": {}}}}}})
    assert "title" in script(title).text
    assert script(Request({})).text == "For the hook."
