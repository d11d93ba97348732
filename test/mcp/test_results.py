import json

import pytest

from claude_canary.host import sandbox
from claude_canary.host.model import ScriptedModel
from claude_canary.host.requests import texts
from claude_canary.host.script import Reply, Script, ToolCall
from claude_canary.host.session import conversation
from claude_canary.mcp.results import result_faults
from rig import mcp_cases
from rig.mcp_servers import answer, serving, tool


def saying(text, **more):
    return {"content": [{"type": "text", "text": text}], **more}


def holding(**block):
    return {"content": [block]}


def raised_to(limit):
    return {"_meta": {"anthropic/maxResultSizeChars": limit}}


# (the fault, the result, the tool's fields)
CASES = [
    (None, saying("x" * 50_000), {}),
    ("result_too_large", saying("x" * 50_001), {}),
    ("result_too_large", saying("x" * 480_000), {}),
    ("result_too_large", saying("x", structuredContent={"a": "x" * 50_000}), {}),
    (None, saying("x" * 60_000, structuredContent={"a": 1}), {}),
    (None, saying("x" * 60_000), raised_to(60_000)),
    ("result_too_large", saying("x" * 500_001), raised_to(900_000)),
    (None, {}, {}),
    (None, holding(type="resource_link", uri="a:b", name="b"), {}),
    ("result_malformed", {"content": "x"}, {}),
    ("result_malformed", holding(type="text"), {}),
    ("result_malformed", holding(type="json", json={}), {}),
    ("result_malformed", holding(type="text", text="x", annotations=None), {}),
    ("result_malformed", holding(type="image", data="AAAA"), {}),
    ("result_malformed", holding(type="image", data="!!!", mimeType="image/png"), {}),
    ("result_malformed", holding(type="resource", resource={"uri": "a:b"}), {}),
    ("result_malformed", saying("x", isError=None), {}),
    ("result_malformed", saying("x", structuredContent=[1]), {}),
]


def codes(listed, result):
    return [fault.code for fault in result_faults(listed, result, is_modern=False)]


def test_claude_code_refuses_or_sets_aside_just_these_results(claude, tmp_path):
    tools = [tool(f"t{number}", **fields) for number, (_, _, fields) in enumerate(CASES)]

    def handle(request):
        if request.method == "tools/call":
            return request.reply(200, answer(request.message, CASES[int(request.message["params"]["name"][1:])][1]))
        return mcp_cases.handle(request, {"tools": tools})

    script = Script(Reply(calls=[ToolCall(f"mcp__s__{listed['name']}")]) for listed in tools)
    with serving(handle) as server, ScriptedModel(script) as model:
        servers = json.dumps({"mcpServers": {"s": {"type": "http", "url": server.url}}})
        env = {**sandbox.environment(tmp_path / "home", model.url), "ENABLE_TOOL_SEARCH": "false"}
        args = ["--mcp-config", servers, "--allowedTools", "mcp__s"]
        with conversation(claude, cwd=tmp_path, env=env, args=args) as session:
            list(session.wait_for_server("s"))
            events = session.say("Call them.")
    blocks = [event["message"]["content"][0] for event in events if event["type"] == "user"]
    assert len(blocks) == len(CASES)
    for listed, (fault, result, _), block in zip(tools, CASES, blocks):
        sent = "".join(texts(block["content"]))
        seen = {"result_malformed": "malformed result" in sent, "result_too_large": "saved to" in sent}
        assert [code for code in seen if seen[code]] == codes(listed, result) == [fault] * bool(fault), sent[:200]


@pytest.mark.parametrize(
    ("result", "said"),
    [
        (saying("x"), "has no structuredContent"),
        (saying("x", structuredContent={}), "structuredContent.n is missing"),
        (saying("x", structuredContent={"n": "1"}), 'structuredContent.n must be of type integer, not "1"'),
    ],
)
def test_a_result_that_breaks_its_output_schema(result, said):
    promising = tool("t", outputSchema={"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]})
    assert codes(promising, saying("x", structuredContent={"n": 1})) == []
    [fault] = result_faults(promising, result, is_modern=False)
    assert (fault.code, fault.is_certain, said in fault.message) == ("result_schema", True, True)


def test_a_circular_schema_is_not_judged():
    [fault] = result_faults(tool("t", outputSchema={"$ref": "#"}), {"structuredContent": [1]}, is_modern=True)
    assert not fault.is_certain


def test_text_that_reads_as_an_error_warns_unless_it_is_judged(canary, tmp_path):
    broken = ["Error: connect ECONNREFUSED", "TypeError: x", "Error executing tool a: x", '{"error": "down"}']
    sound = ["Error handling in Go", "No error: fine", '{"error": null}', "Errors: 0"]
    broken += ['{"ok": false}', '{"success": false}', '{"message": "Bad credentials", "status": "401"}']
    sound += ['{"status": 404}', '{"ok": true, "status": 200, "message": "fine"}', '{"error": 0.02}']
    broken += ["Unknown tool: search", "401 Unauthorized", "[object Object]", "HTTP 404: Not Found", "Forbidden"]
    sound += ["404 notes", "Forbidden Planet", "Unknown tools of the trade", "Not found", "undefined behaviour"]
    calls = [{"tool": "echo", "args": {"text": text}} for text in (*broken, *sound)]
    calls.append({**calls[0], "assertions": ['$ contains "Error"']})
    calls.append({"tool": "echo", "args": {"text": '{"ok": false}'}, "assertions": ["$.ok == false"]})
    met = {"Error searching for milk: x": '$ contains "milk"', '{"notes": null, "error": "x"}': "$.notes exists"}
    calls += [{"tool": "echo", "args": {"text": text}, "assertions": [one]} for text, one in met.items()]
    calls.append({"tool": "echo", "args": {"text": "a", "txet": "b"}})

    def handle(request):
        if request.method == "tools/call":
            return request.reply(200, answer(request.message, saying(request.message["params"]["arguments"]["text"])))
        return mcp_cases.handle(request, {"tools": [tool("echo", {"text": {}}, annotations={"readOnlyHint": True})]})

    with serving(handle) as server:
        contract = {"version": 1, "name": "s", "server": {"url": server.url}, "calls": calls}
        (tmp_path / "s.mcp.yml").write_text(json.dumps(contract))
        done = canary("mcp-check", "s.mcp.yml", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert [line.partition("reads as an error: ")[2] for line in done.stdout.splitlines() if "isError" in line] == [
        *broken,
        *met,
    ]
    assert (done.stdout.count("declares no argument"), 'no argument "txet"' in done.stdout) == (1, True)
