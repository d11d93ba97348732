"""--host and `hosts:`, on the real Claude Code."""

import json
import os

import pytest

from claude_canary.mcp.configured import configured_servers
from claude_canary.mcp.project import load_server
from rig import LATEST, mcp_cases
from rig.mcp_servers import program, serving, tool, write_contract
from rig.setups import lay_out

STRING = {"type": "string"}
NO_CALL = "assert method != 'tools/call'\n"


@pytest.fixture
def env(releases, claude, tmp_path):
    """With the releases at hand, and the newest as the user's own."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "claude").symlink_to(claude)
    return {"CANARY_RELEASES": releases, "PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}"}


def found(host):
    return {(one["tool"], one["code"], one["severity"]) for one in host["differences"]}


def entry(command, **more):
    return {"command": command[0], "args": command[1:], **more}


def test_a_contract_asks_its_hosts_and_they_give_their_reasons(canary, tmp_path, env):
    union = {"type": "object", "oneOf": [{"properties": {"a": STRING, "b[]": STRING}}]}
    tools = [
        tool("ids", {"ids[]": STRING}),
        tool("long", description="x" * 5000),
        tool("union", inputSchema=union),
        tool("widget", _meta={"ui": {"visibility": ["app"]}}),
        tool("debug_ids", {"ids[]": STRING}),
    ]
    more = f"hosts: [{LATEST}]\nignore: {{tools: ['debug_*']}}"
    write_contract(tmp_path / "a.mcp.yml", program(NO_CALL, tools=tools), more=more)
    assert canary("mcp-snapshot", "a.mcp.yml").returncode == 0
    done = canary("mcp-check", "a.mcp.yml", "--json", env=env)
    report = json.loads(done.stdout)
    [host] = report["hosts"]
    assert (done.returncode, report["changes"], host["listed"], host["sent"]) == (1, [], 5, 2)
    assert found(host) == {
        ("ids", "tool_dropped", "fail"),
        ("long", "description_cut", "warning"),
        ("union", "schema_rewritten", "warning"),
        ("widget", "tool_hidden", "warning"),
    }
    assert 1024 < host["estimatedTokens"] < 1250
    lines = "\n".join(report["summaryLines"])
    for said in ('property key "ids[]" does not match', "from 5,000 to 4,096 characters", "not told of b[]"):
        assert said in lines


def test_a_server_that_offers_nothing_shows_nothing(canary, tmp_path, env):
    prompts = program(capabilities={"prompts": {}}, tools=[], prompts=[{"name": "review"}])
    servers = {"empty": entry(program(tools=[])), "prompts": entry(prompts)}
    (tmp_path / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))
    done = canary("inspect", "--host", "--json", env=env)
    seen = [found(server["hosts"][0]) for server in json.loads(done.stdout)["servers"]]
    assert (done.returncode, seen) == (3, [{(None, "nothing_offered", "error")}, set()])


def test_cut_text_passes_and_secrets_reach_only_the_server(canary, env):
    def handle(request):
        secret = request.headers["Authorization"].split()[1]
        offer = {"tools": [tool(f"who.{secret}")], "greeting": {"instructions": "x" * 5000}}
        mcp_cases.handle(request, offer)

    with serving(handle) as server:
        done = canary("inspect", "--host", f"{server.url}/mcp", "--bearer-env", "T", env={**env, "T": "made-up-token"})
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"Claude Code {LATEST} sends the model 1 of 1 tool" in done.stdout
    assert "instructions cut from 5,000 to 4,096" in done.stdout
    assert "made-up-token" not in done.stdout
    assert any("claude-code" in seen.headers.get("User-Agent", "") for seen in server.seen)
    assert "tools/call" not in {seen.method for seen in server.seen}


def test_every_configured_server(canary, project, home, env):
    at_home = f"assert (os.environ['HOME'], os.getcwd(), os.environ['A']) == {(str(home), str(project), 'b')!r}"
    slow = "if method == 'initialize': time.sleep(1)"
    unversioned = "if method == 'initialize': del reply['result']['serverInfo']['version']"
    started = f"open({str(project / 'started')!r}, 'w')"
    with serving(lambda request: request.reply(401)) as locked:
        shared = {
            "slow": entry(program(slow)),
            "unversioned": entry(program(unversioned)),
            "absent": {"command": "no-such-program"},
            "untyped": {"url": f"{locked.url}/mcp"},
            "locked": {"type": "http", "url": f"{locked.url}/mcp"},
            "unset": {"command": "${NOT_SET}"},
            "off": entry(program(started)),
        }
        (project / ".mcp.json").write_text(json.dumps({"mcpServers": shared}))
        own = {"own": entry(program(at_home), env={"A": "b"}), "slow": {"command": "outranked"}}
        state = json.dumps({"mcpServers": own, "projects": {str(project): {"disabledMcpServers": ["off"]}}})
        (home / ".claude.json").write_text(state)
        done = canary("inspect", "--host", "--json", cwd=project, env=env)
    report = json.loads(done.stdout)
    assert {result["name"]: result["verdict"] for result in report["results"]} == {
        **dict.fromkeys(("own", "slow"), "pass"),
        **dict.fromkeys(("unversioned", "absent", "untyped"), "fail"),
        **dict.fromkeys(("locked", "unset"), "error"),
    }
    assert (done.returncode, report["disabled"]) == (1, ["off"])
    assert "serverInfo.version: Invalid input" in "\n".join(report["summaryLines"])
    assert not (project / "started").exists()
    assert [path.name for path in home.iterdir() if path.name.startswith(".claude")] == [".claude.json"]
    assert (home / ".claude.json").read_text() == state


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"mcpServers": {"b": {"command": "x"},}}', "not valid JSON"),
        ('{"servers": {"b": {"command": "x"}}}', 'no server outside "mcpServers": b'),
        ('{"b": {"command": "x"}}', 'no server outside "mcpServers": b'),
        ('{"mcpServers": {"b": {"command": "x"}}, "mcpServers": {}}', "set more than once"),
        ('{"mcpServers": {"b": {"command": "x"}}, "servers": {"b": {"command": "x"}}}', None),
    ],
)
def test_a_file_whose_servers_are_lost_counts_against_all_servers(project, monkeypatch, text, words):
    monkeypatch.chdir(project)
    (project / ".mcp.json").write_text(text)
    lost = [(one.contract.name, words in str(one.error)) for one in configured_servers().unusable]
    assert lost == [(".mcp.json", True)] * bool(words)


def test_a_renamed_contract_is_told_of_its_old_snapshot(canary, project):
    def check(command, name, *tools):
        server = entry(program(tools=list(map(tool, tools))))
        contract = {"version": 1, "name": name, "server": server, "expect": {"tools": {"require": ["a"]}}}
        (project / "a.mcp.yml").write_text(json.dumps(contract))
        return canary(command, "a.mcp.yml", cwd=project)

    check("mcp-snapshot", "old", "a", "b")
    done = check("mcp-check", "new", "a")
    assert done.returncode == 0
    assert "old.json is of a server of the same name, and shows 1 breaking change" in done.stdout
    (project / ".canary/mcp/baselines/old.json").rename(project / "elsewhere.json")
    assert "warning: elsewhere.json is of a server of the same name" in check("mcp-check", "new", "a").stdout


def test_a_server_that_runs_only_once_at_a_time_is_not_lost(canary, tmp_path, env):
    exclusive = f"""
import fcntl
if 'lock' not in globals():
    lock = open({str(tmp_path / "lock")!r}, 'w')
    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
if method == 'tools/list' and message['id'] == 3: time.sleep(1.5)"""
    write_contract(tmp_path / "a.mcp.yml", program(exclusive))
    write_contract(tmp_path / "old.mcp.yml", program())
    done = canary("mcp-compare", "--from", "old.mcp.yml", "--to", "a.mcp.yml", "--host", LATEST, env=env)
    assert (done.returncode, "loses no tool" in done.stdout) == (0, True), done.stdout + done.stderr


def test_what_cannot_be_asked(canary, tmp_path, env):
    write_contract(tmp_path / "a.mcp.yml", program())
    assert canary("mcp-snapshot", "a.mcp.yml", "-o", "a.json").returncode == 0
    assert canary("mcp-compare", "a.mcp.yml", "a.json", "--host", env=env).returncode == 2
    assert canary("inspect", "a.mcp.yml", "--host", "2.1", env=env).returncode == 2
    assert canary("inspect", "--host", env=env).returncode == 3
    done = canary("inspect", "a.mcp.yml", "--host")
    assert (done.returncode, "--host latest" in done.stderr) == (3, True)


def test_a_disabled_server_and_an_error_in_snake_case_are_named(canary, project, env):
    fault = "if method == 'tools/call': reply = answer(message, {'content': [], 'is_error': True})"
    command = program(fault, tools=[tool("one")])
    (project / ".mcp.json").write_text(json.dumps({"mcpServers": {"notes": entry(command)}}))
    (project / ".claude").mkdir(exist_ok=True)
    (project / ".claude/settings.json").write_text('{"disabledMcpjsonServers": ["notes"]}')
    assert "your settings disable this server" in canary("mcp-check", "notes", "--host", env=env, cwd=project).stdout
    write_contract(project / "a.mcp.yml", command, more="calls: [{tool: one, allow_side_effects: true}]")
    done = canary("mcp-check", "a.mcp.yml", cwd=project)
    assert (done.returncode, "one returned an error" in done.stdout) == (1, True)


@pytest.mark.parametrize(
    ("rule", "is_named"),
    [("mcp__notes", True), ("mcp__notes__*", True), ("mcp__*", True), ("mcp__note", False), ("mcp__notes__a*", False)],
)
def test_a_rule_that_denies_a_whole_server_is_named(project, monkeypatch, rule, is_named):
    servers = {"mcpServers": {"notes": entry(program(tools=[tool("one")]))}}
    lay_out(project, {".mcp.json": servers, ".claude/settings.json": {"permissions": {"deny": [rule]}}})
    monkeypatch.chdir(project)
    assert (f"the deny rule {rule} covers notes" in "".join(configured_servers().warnings)) == is_named


def test_a_name_says_which_contract_it_passes_over(canary, project):
    command = program(tools=[tool("one")])
    contract = {"version": 1, "name": "notes", "server": entry(command)}
    lay_out(project, {".mcp.json": {"mcpServers": {"notes": entry(command)}}})
    assert canary("mcp-snapshot", "notes", cwd=project).returncode == 0
    for more in ({}, {"expect": {"tools": {"deny": ["one"]}}}):
        lay_out(project, {".canary/mcp/server.mcp.yml": json.dumps({**contract, **more})})
        done = canary("mcp-check", "notes", cwd=project)
        assert (done.returncode, "server.mcp.yml were not checked" in done.stdout) == (0, bool(more))


@pytest.mark.parametrize(
    ("args", "warns"),
    [
        (["true ${CLAUDE_PROJECT_DIR}"], False),
        (["true '${CLAUDE_PROJECT_DIR}'"], True),
        (["true", "${CLAUDE_PROJECT_DIR}"], True),
        (["true ${CLAUDE_PLUGIN_ROOT}"], True),
    ],
)
def test_a_shell_fills_in_the_projects_folder(project, args, warns):
    lay_out(project, {".mcp.json": {"mcpServers": {"notes": entry(["sh", "-c", *args])}}})
    assert bool(load_server(project / ".mcp.json", "notes").written.unexpanded) == warns


@pytest.mark.long
def test_claude_code_gets_an_entry_as_it_is_written(canary, project, env):
    command = program(f"assert os.environ['CLAUDE_PROJECT_DIR'] == {str(project)!r}")
    picky = program("assert os.path.isdir(os.environ['DATA']) and os.environ.get('EMPTY', '') == ''")
    servers = {
        "reads": entry(command, timeout=60000, alwaysLoad=True, note="for the team"),
        "default": entry(picky, env={"DATA": "${CLAUDE_PROJECT_DIR:-.}", "EMPTY": "${EMPTY:-x}"}),
        "unfilled": entry(picky, env={"DATA": "${CLAUDE_PROJECT_DIR}"}),
        "shell": entry(["sh", "-c", 'cd "${CLAUDE_PROJECT_DIR}/.claude" && exec "$@"', "sh", *command]),
        "quoted": entry(command, timeout="60000"),
        "null": entry(command, env=None),
    }
    (project / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))
    (project / ".claude").mkdir(exist_ok=True)
    (project / ".claude/settings.json").write_text('{"deniedMcpServers": [{"serverName": "reads"}]}')

    def inspect(*words, release=LATEST):
        return canary("inspect", *words, "--host", release, cwd=project, env={**env, "EMPTY": ""})

    report = json.loads(inspect("--json").stdout)
    assert {one["target"]: found(one["hosts"][0]) for one in report["servers"]} == {
        **{name: set() for name in ("reads", "default", "shell")},
        **{name: {(None, "not_loaded", "fail")} for name in ("quoted", "null")},
        "unfilled": {(None, "no_connection", "fail")},
    }
    said = "\n".join(report["summaryLines"])
    assert "timeout: expected number" in said
    assert (said.count("only for a plugin"), said.count("deniedMcpServers keeps")) == (1, 1)
    done = inspect("reads")
    assert (done.returncode, "deniedMcpServers keeps reads out" in done.stdout) == (0, True)
    assert "[not_loaded]" in inspect("null", release="2.1.113").stdout

    rooted = entry(picky, env={"DATA": "${CLAUDE_PLUGIN_ROOT}"})
    (project / ".mcp.json").write_text(json.dumps({"mcpServers": {"rooted": rooted}}))
    assert inspect("rooted").returncode == 1
    (project / ".claude-plugin").mkdir()
    assert inspect("rooted").returncode == 0
