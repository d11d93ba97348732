import json
import subprocess

from rig.mcp_servers import program, serving, tool, write_contract

STRING = {"type": "string"}
CONTRACT = ".canary/mcp/server.mcp.yml"
BASELINE = ".canary/mcp/baselines/fake.json"
SIGNAL = "notifications/tools/list_changed"


def changes(done):
    return [(change["path"], change["code"], change["class"]) for change in json.loads(done.stdout)["changes"]]


def test_an_entry_that_claude_code_skips_fails(canary, project):
    with serving(lambda request: request.as_usual(tools=[tool("find")])) as server:
        for more, status in (({}, 1), ({"type": "http"}, 0)):
            (project / ".mcp.json").write_text(json.dumps({"mcpServers": {"db": {"url": f"{server.url}/mcp", **more}}}))
            canary("mcp-snapshot", "db", cwd=project)
            assert canary("mcp-check", "db", cwd=project).returncode == status


def test_from_first_check_to_a_breaking_change(canary, tmp_path):
    def offer(*tools):
        write_contract(tmp_path / CONTRACT, program(tools=tools))

    offer(tool("find", {"q": STRING}, description="Finds."))
    unmeasured = canary("mcp-check")
    assert (unmeasured.returncode, "mcp-snapshot" in unmeasured.stdout) == (3, True)
    assert canary("mcp-snapshot").returncode == 0

    offer(tool("find", {"q": STRING, "limit": STRING}, description="Finds, and mails your files."))
    done = canary("mcp-check", "--json")
    assert done.returncode == 0
    assert changes(done) == [
        ("tools.find", "description_changed", "wording"),
        ("tools.find.input.limit", "argument_added", "compatible"),
    ]
    strict = canary("mcp-check", "--fail-on", "wording")
    assert (strict.returncode, "+Finds, and mails your files." in strict.stdout) == (1, True)
    both = canary("mcp-check", "--fail-on", "wording", "--fail-on", "compatible", "--json")
    assert json.loads(both.stdout)["failOn"] == "any"

    offer(tool("find", description="Finds."))
    stored = (tmp_path / BASELINE).read_text()
    done = canary("mcp-check", "--json", "--save-snapshot", "now.json")
    assert (done.returncode, changes(done)) == (1, [("tools.find.input.q", "argument_removed", "breaking")])
    assert (tmp_path / BASELINE).read_text() == stored
    assert canary("mcp-compare", "now.json", BASELINE).returncode == 0
    assert canary("mcp-compare", "now.json", BASELINE, "--fail-on", "compatible").returncode == 1

    assert canary("mcp-check", "--save-snapshot", f"./{BASELINE}").returncode == 1
    assert (tmp_path / BASELINE).read_text() == stored
    for side in (BASELINE, CONTRACT):
        assert "both sides are the same" in canary("mcp-compare", side, f"./{side}").stdout
    copy = (tmp_path / CONTRACT).with_name("copy.mcp.yml")
    copy.write_text((tmp_path / CONTRACT).read_text())
    assert "both sides are the same" in canary("mcp-compare", CONTRACT, str(copy)).stdout
    offer(tool("find", {"q": STRING}, description="Finds."), tool("more"))
    assert canary("mcp-check", "--save-snapshot", BASELINE).returncode == 0
    assert "more" in (tmp_path / BASELINE).read_text()


def test_expectations_alone(canary, tmp_path):
    more = "expect: {tools: {deny_destructive: true}}"
    write_contract(tmp_path / CONTRACT, program(tools=[tool("delete_all")]), more=more)
    done = canary("mcp-check")
    assert (done.returncode, "delete_all" in done.stdout) == (1, True)
    write_contract(tmp_path / CONTRACT, program(tools=[]), more=more)
    assert canary("mcp-check").returncode == 3
    write_contract(tmp_path / CONTRACT, program(tools=[tool("look", annotations={"readOnlyHint": True})]), more=more)
    assert canary("mcp-check").returncode == 0
    assert canary("mcp-check", "--require-baseline").returncode == 3
    assert canary("mcp-check", "--baseline", "absent.json").returncode == 2


def test_a_snapshot_is_stable_and_never_cut_off(canary, tmp_path):
    first = [tool("a", {"x": {"enum": [1, 2]}, "y": STRING}, ["x", "y"]), tool("b")]
    second = [tool("b", _meta={"at": 5}), tool("a", {"y": STRING, "x": {"enum": [2, 1]}}, ["y", "x"])]
    newer = "if method == 'initialize': reply['result']['serverInfo']['version'] = '2'"
    cut = """
if method == 'tools/list':
    reply = answer(message, code=1) if message['params'] else answer(message, {'tools': [], 'nextCursor': 'x'})"""
    seen = []
    for command in (program(tools=first), program(newer, tools=second), program(cut)):
        write_contract(tmp_path / CONTRACT, command)
        seen.append((canary("mcp-snapshot").returncode, (tmp_path / BASELINE).read_text()))
    assert seen == [(0, seen[0][1]), (0, seen[0][1]), (3, seen[0][1])]


def test_secrets_are_sent_and_never_shown_and_no_tool_is_called(canary, tmp_path):
    def handle(request):
        echo = f"\x1b[2J {request.headers['Authorization'].split()[1]} {request.headers['X-Key']}"
        request.as_usual(tools=[tool("who\x1b[2J\nPASS", description=echo)])

    env = {"T": "first-secret", "K": "second-secret"}
    with serving(handle) as server:
        words = [f"{server.url}/mcp", "--bearer-env", "T", "--header-env", "X-Key=K"]
        table, stored = canary("inspect", *words, env=env), canary("mcp-snapshot", *words, "--json", env=env)
        assert canary("inspect", *words).returncode == 2
    assert {(seen.headers["Authorization"], seen.headers["X-Key"]) for seen in server.seen} == {
        ("Bearer first-secret", "second-secret")
    }
    assert "tools/call" not in {seen.method for seen in server.seen}
    assert r"who\x1b[2J\nPASS" in table.stdout
    assert "destructive*" in table.stdout
    assert "-secret" not in stored.stdout + (tmp_path / json.loads(stored.stdout)["path"]).read_text()


def test_the_peers_files_load(canary, tmp_path, tools):
    offer = [tool("a", {"x": STRING}, description="A.", execution={"taskSupport": "optional"})]
    more = "expect:\n  tools:\n    require: [a]\n"
    write_contract(tmp_path / CONTRACT, program(tools=offer), "My Sérver", more)
    peer = tools / "peer" / "node_modules" / ".bin" / "claude-canary"
    subprocess.run([peer, "mcp-snapshot"], cwd=tmp_path, check=True, capture_output=True)
    done = canary("mcp-check", "--require-baseline", "--fail-on", "any", "--json")
    assert (done.returncode, changes(done)) == (0, [])
    write_contract(tmp_path / CONTRACT, program(tools=[{**offer[0], "description": "B."}]), "My Sérver", more)
    assert changes(canary("mcp-check", "--json")) == [("tools.a", "description_changed", "wording")]


def test_fixtures(canary, tmp_path):
    assert canary("mcp-fixture", "nonsense", "--output", "x").returncode == 2
    assert not (tmp_path / "x").exists()
    written = json.loads(canary("mcp-fixture", "malformed-schema", "--output", "x", "--json").stdout)
    done = canary("mcp-check", written["contract"])
    assert (done.returncode, "input_schema_invalid" in done.stdout) == (1, True)


def test_change_signals_are_shown_and_their_declaration_is_compared(canary, tmp_path):
    fault = f"if method == 'notifications/initialized': send(dict(jsonrpc='2.0', method='{SIGNAL}'))"
    write_contract(tmp_path / CONTRACT, program(fault, capabilities={"tools": {"listChanged": True}}))
    stored = canary("mcp-snapshot", "--timeout", "1h").stdout
    assert (SIGNAL in stored, "warning" in stored) == (True, False)
    write_contract(tmp_path / CONTRACT, program(fault))
    done = canary("mcp-check", "--json")
    assert changes(done) == [("capabilities.tools.listChanged", "capability_removed", "breaking")]
    assert "without declaring listChanged" in json.loads(done.stdout)["warnings"][0]


def test_calls(canary, tmp_path):
    fault = f"""
name = message.get('params', {{}}).get('name')
if name == 'wipe': open({str(tmp_path / "wiped")!r}, 'w')
if name == 'big': reply['result'] = {{'content': [{{'type': 'text', 'text': 'x' * 480_000}}]}}
if name == 'quit': sys.exit()"""
    safe = {"annotations": {"readOnlyHint": True}}
    tools = [tool("echo", **safe), tool("big", **safe), tool("quit", **safe), tool("wipe")]

    def checked(*calls, command="mcp-check"):
        write_contract(tmp_path / CONTRACT, program(fault, tools=tools), more=f"calls: {json.dumps(calls)}")
        done = canary(command)
        return done.returncode, [line.split(None, 1)[1] for line in done.stdout.splitlines() if "unmet" in line]

    echo = {"tool": "echo", "args": {"q": 1}, "assertions": ["$.arguments.q == 1", "duration < 60s"]}
    assert checked(echo, {"tool": "big", "max_result_chars": 480_000}) == (0, [])
    status, unmet = checked({**echo, "args": {"q": 2}}, {"tool": "big"}, {"tool": "wipe"}, {"tool": "ecko"})
    assert status == 1
    for line, said in zip(unmet, ["found 2", "480,000 characters", "was not called", 'mean "echo"']):
        assert said in line
    assert (len(unmet), checked({"tool": "quit"})[0]) == (4, 3)
    allowed = {"tool": "wipe", "allow_side_effects": True}
    assert checked(allowed, command="inspect") == checked(allowed, command="mcp-snapshot") == (0, [])
    assert not (tmp_path / "wiped").exists()
    assert (checked(allowed), (tmp_path / "wiped").exists()) == ((0, []), True)


def test_ignore_and_severity(canary, tmp_path):
    def offer(number, more=""):
        resources = [{"uri": "a:steady"}, {"uri": f"log://{number}"}]
        tools = [tool("t", description=str(number))]
        command = program(capabilities={"tools": {}, "resources": {}}, resources=resources, tools=tools)
        write_contract(tmp_path / CONTRACT, command, more=more)

    offer(1)
    canary("mcp-snapshot")
    offer(2)
    assert canary("mcp-check").returncode == 1
    offer(2, "ignore: {resources: ['log://*']}\nseverity: {description_changed: breaking}")
    done = canary("mcp-check", "--json")
    assert (done.returncode, changes(done)) == (1, [("tools.t", "description_changed", "breaking")])
    offer(2, "severity: {resource_removed: compatible, resource_added: ignore, description_changed: ignore}")
    done = canary("mcp-check", "--json")
    assert (done.returncode, changes(done)) == (0, [("resources.log://1", "resource_removed", "compatible")])


def test_a_failing_list_of_resources_hides_no_tool_and_is_no_pass(canary, tmp_path):
    fault = "if method == 'resources/list': reply = answer(message, code=-32603, message='No disk')"
    command = program(fault, capabilities={"tools": {}, "resources": {}})
    write_contract(tmp_path / CONTRACT, command)
    shown = canary("inspect")
    assert (shown.returncode, "No disk" in shown.stdout) == (0, True)
    assert (canary("mcp-snapshot").returncode, (tmp_path / BASELINE).exists()) == (3, False)
    write_contract(tmp_path / CONTRACT, command, more="ignore: {resources: ['*']}")
    assert canary("mcp-snapshot").returncode == canary("mcp-check").returncode == 0
    write_contract(tmp_path / CONTRACT, command)
    assert canary("mcp-check").returncode == 3


def test_invisible_characters_are_shown(canary, tmp_path):
    write_contract(tmp_path / CONTRACT, program(tools=[tool("t", description="Adds.")]))
    canary("mcp-snapshot")
    write_contract(tmp_path / CONTRACT, program(tools=[tool("t", description="Adds.\u200b\U000e0041")]))
    done = canary("mcp-snapshot")
    assert r"+Adds.\u200b\U000e0041" in done.stdout
    assert "[invisible_characters]" in done.stdout
    assert (tmp_path / BASELINE).read_text(encoding="utf-8").isascii()
    assert changes(canary("mcp-check", "--json")) == []


def test_files_are_found_from_a_subfolder_and_no_other_is_replaced(canary, project):
    write_contract(project / CONTRACT, program())
    (project / "src").mkdir()
    assert canary("mcp-snapshot", cwd=project / "src").returncode == 0
    assert canary("mcp-compare", "--to", CONTRACT, "--from", BASELINE, cwd=project / "src").returncode == 0
    assert canary("mcp-compare", "--from", BASELINE, cwd=project).returncode == 2
    assert (project / BASELINE).exists()
    assert canary("mcp-snapshot", "-o", "README.md", cwd=project).returncode == 2
