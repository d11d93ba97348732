import json

import pytest

from claude_canary.errors import CanaryError
from claude_canary.mcp import snapshots
from claude_canary.mcp.contracts import load_contract
from claude_canary.mcp.expectations import check_expectations, misspelt_denials
from claude_canary.mcp.lookup import baseline_path, find_contract, with_secrets
from claude_canary.mcp.targets import secrets_of
from rig.mcp_servers import tool

HEAD = "version: 1\nname: n\nserver: {command: x}\n"
OFFER = {
    "capabilities": {"tools": {"listChanged": True}},
    "tools": [tool("look", annotations={"readOnlyHint": True}), tool("add", annotations={"destructiveHint": False})],
    "prompts": [{"name": "p"}],
    "resources": [{"uri": "a:b"}],
    "resourceTemplates": [{"uriTemplate": "a:{b}"}],
}


@pytest.fixture(autouse=True)
def in_project(project, monkeypatch):
    monkeypatch.chdir(project)


def load(project, text):
    (project / "a.mcp.yml").write_text(text, encoding="utf-8")
    return load_contract(project / "a.mcp.yml")


@pytest.mark.parametrize(
    ("met", "unmet"),
    [
        ("tools: {require: [look]}", "tools: {require: ['loo*']}"),
        ("tools: {deny: [drop]}", "tools: {deny: [add]}"),
        ("tools: {deny: ['drop_*']}", "tools: {deny: ['a*']}"),
        ("tools: {deny: ['*'], require: [look, add]}", "tools: {deny: [Add]}"),
        ("tools: {deny: ['drop|cut']}", "tools: {deny: ['drop, add']}"),
        ("tools: {deny: [mcp__n__drop]}", "tools: {deny: [mcp__n__add]}"),
        ("resources: {deny: ['b:*']}", "resources: {deny: ['a:.*']}"),
        ("tools: {require: [look, add], exact: true}", "tools: {require: [look], exact: true}"),
        ("tools: {require_read_only: [look]}", "tools: {require_read_only: [add]}"),
        ("tools: {require_read_only: [look]}", "tools: {require_read_only: [gone]}"),
        ("prompts: {require: [p]}", "prompts: {exact: true}"),
        ("resources: {require: ['a:b']}", "resources: {deny: ['a:b']}"),
        ("resource_templates: {require: ['a:{b}']}", "resource_templates: {require: ['a:b']}"),
        ("capabilities: {tools_list_changed: true}", "capabilities: {tools_list_changed: false}"),
        ("capabilities: {resources_subscribe: false}", "capabilities: {prompts_list_changed: true}"),
    ],
)
def test_expectations(project, met, unmet):
    for block, fails in ((met, False), (unmet, True)):
        checks = list(check_expectations(load(project, f"{HEAD}expect:\n  {block}").expect, OFFER))
        assert checks
        assert any(check.verdict == "fail" for check in checks) == fails


def test_a_tool_without_hints_is_destructive(project):
    expect = load(project, f"{HEAD}expect:\n  tools: {{deny_destructive: true}}").expect
    assert [check.verdict for check in check_expectations(expect, OFFER)] == ["pass"]
    [check] = check_expectations(expect, {**OFFER, "tools": [tool("delete_all")]})
    assert check.verdict == "fail"
    assert "delete_all (by default" in check.actual


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "expect:\n  tools:\n    requir: [a]", r'a.mcp.yml:6: unknown key "requir".*"require"'),
        (HEAD + "expect:\n  tools: {require: [a], deny: [a]}", ":5: .*both required and denied"),
        (HEAD.replace("1", "2"), "newer"),
        (HEAD + "hosts: [newest]", ':4: "newest" names no release'),
        (HEAD + "severity:\n  tool_aded: breaking", ':5: "tool_aded" is not the code.*"tool_added"'),
        (HEAD + "ignore: {resource: ['*']}", ':4: .*"resources"'),
        (HEAD + "calls:\n- tool: a\n  assertions: [a == 1]", ":6: cannot read the assertion"),
        (HEAD.replace("command: x", "url: ftp://x"), ":3: a URL must start"),
        (HEAD.replace("command: x", "command: x, protocol_version: 2020-01-01"), "2026-07-28"),
        (HEAD.replace("command: x", "url: 'http://x', headers: {a: b}"), 'unknown key "headers"'),
    ],
)
def test_an_invalid_contract_names_its_line(project, text, message):
    with pytest.raises(CanaryError, match=message):
        load(project, text)


def test_a_contract_loads_without_its_secrets(project, monkeypatch):
    contract = load(project, HEAD.replace("command: x", "url: 'http://x', bearer_env: T, header_env: {X-Key: K}"))
    monkeypatch.setenv("K", "key\n")
    with pytest.raises(CanaryError, match="variable T is not set"):
        with_secrets(contract, None, {})
    assert with_secrets(contract, "K", {}).headers == {"x-key": "key", "authorization": "Bearer key"}
    with pytest.raises(CanaryError) as raised:
        with_secrets(contract, "ghp_abc123", {})
    assert "abc123" not in str(raised.value)


def test_servers_of_the_project(project, monkeypatch):
    servers = {
        "local": {"command": "node", "args": ["${ENTRY:-main.js}"], "env": {"A": "${MY_TOKEN}"}, "disabled": False},
        "remote": {"type": "sse", "url": "http://localhost/sse", "headers": {"X-Key": "k=${MY_TOKEN}"}},
        "unset": {"command": "${NOT_SET}"},
    }
    (project / ".mcp.json").write_text(json.dumps({"mcpServers": servers}, indent=1))
    (project / "local").mkdir()
    monkeypatch.chdir(project / "local")
    monkeypatch.setenv("MY_TOKEN", "hunter2")
    local, remote = find_contract("local").target, find_contract("remote").target
    assert (local.argv, local.cwd) == (["node", "main.js"], project)
    assert local.env == {"A": "hunter2", "CLAUDE_PROJECT_DIR": str(project)}
    assert (remote.sse, remote.headers) == (True, {"X-Key": "k=hunter2"})
    assert "hunter2" in local.secrets
    assert "hunter2" in remote.secrets
    with pytest.raises(CanaryError, match=r"\.mcp\.json:\d+: .*NOT_SET is not set"):
        find_contract("unset")
    with pytest.raises(CanaryError, match="local, remote, unset"):
        find_contract("remot")


def test_settings_are_not_taken_for_secrets(project):
    servers = {
        "remote": {"url": "http://localhost", "headers": {"X-Toolsets": "issues", "Authorization": "Bearer hunter"}},
        "local": {"command": "x", "env": {"KEY_TYPE": "string", "API_KEY": "hunter2"}},
    }
    (project / ".mcp.json").write_text(json.dumps(servers))
    remote, local = (secrets_of(with_secrets(find_contract(name), None, {})) for name in servers)
    assert (remote, local) == (["Bearer hunter", "hunter"], ["hunter2"])


@pytest.mark.parametrize(
    ("pattern", "ignored", "kept"),
    [
        ("a:?b[1]", "a:?b[1]", "a:xb1"),
        ("file:*", "file:///a/b", "x:file:"),
        ("a*b*a", "abba", "ab"),
        ("a*a", "aa", "a"),
    ],
)
def test_only_a_star_is_special_in_what_is_ignored(project, pattern, ignored, kept):
    policy = load(project, f"{HEAD}ignore: {{resources: ['{pattern}']}}").policy
    assert policy.applied_to({**OFFER, "resources": [{"uri": ignored}, {"uri": kept}]})["resources"] == [{"uri": kept}]


def test_names_of_snapshots():
    assert baseline_path("../My Server!").name == "..-my-server.json"
    assert baseline_path("первый") != baseline_path("второй")
    name = find_contract("https://example.invalid/s/0123456789abcdef01234567/mcp?key=hunter2").name
    assert name.startswith("example.invalid/s/")
    assert "hunter2" not in name
    assert "0123456789" not in name


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n"a": ', r"s.json:2: not JSON"),
        ("[]", "not an MCP snapshot"),
        ('{"schemaVersion": 2}', "schemaVersion 2 is newer"),
        ('{"schemaVersion": 1, "protocolVersion": "x", "tools": [1]}', '"tools" must be a list'),
        ("[" * 200_000, "too deep"),
    ],
    ids=["cut", "list", "newer", "items", "deep"],
)
def test_an_invalid_snapshot_is_refused(project, text, message):
    (project / "s.json").write_text(text)
    with pytest.raises(CanaryError, match=message):
        snapshots.load(project / "s.json")


def test_a_mistyped_denial_is_named(project):
    expect = load(project, f"{HEAD}expect:\n  tools: {{deny: [loko, drop]}}").expect
    assert list(misspelt_denials(expect, OFFER)) == ['expect.tools.deny: loko is not offered; did you mean "look"?']


def denying(project, denial, section="tools"):
    return load(project, f"{HEAD}expect:\n  {section}: {{deny: [{json.dumps(denial)}]}}").expect


@pytest.mark.parametrize("denial", ["^drop", "/DROP/", "_all$", "drop_?ll", "drop_{all,one}", "drop_all()", "[dD]rop*"])
def test_a_name_is_denied_by_a_glob_or_a_regular_expression(project, denial):
    expect = denying(project, denial)
    assert [one.verdict for one in check_expectations(expect, OFFER)] == ["pass"]
    assert [one.verdict for one in check_expectations(expect, {**OFFER, "tools": [tool("drop_all")]})] == ["fail"]


@pytest.mark.parametrize(("denial", "section"), [("drop", "tools"), ("n.drop_all", "tools"), ("drop_all", "resources")])
def test_a_denial_that_nearly_names_a_tool_is_named(project, denial, section):
    [warning] = misspelt_denials(denying(project, denial, section), {**OFFER, "tools": [tool("drop_all")]})
    assert "drop_all" in warning


def test_an_assertion_that_cannot_fail_is_refused_with_its_line(project):
    with pytest.raises(CanaryError, match=r"yml:4: .* holds of any text"):
        load(project, HEAD + """calls: [{tool: look, assertions: ['$.a contains ""']}]""")


def verdicts(expect, **offer):
    return [one.verdict for one in check_expectations(expect, {**OFFER, **offer})]


@pytest.mark.parametrize(
    "denial", ["cut drop.all", "cut - drop.all", "drop_all", "drop.all(*)", "n:drop.all", "/drop.all", "(cut|drop).+"]
)
def test_a_tool_is_denied_however_it_is_written(project, denial):
    assert verdicts(denying(project, denial)) == ["pass"]
    assert verdicts(denying(project, denial), tools=[tool("drop.all")]) == ["fail"]


def test_a_server_as_a_permission_rule_names_it_denies_every_tool(project):
    assert verdicts(denying(project, "mcp__n")) == ["fail"]


@pytest.mark.parametrize(
    "denial",
    ["file:///etc/keys/", "file:///etc/keys", "/etc/keys/**", "keys/", "etc\\keys", "file://", "file:", "Vault"],
)
def test_a_resource_is_denied_by_its_folder_scheme_or_name(project, denial):
    expect = denying(project, denial, "resources")
    assert verdicts(expect, resources=[{"uri": "note://etc/keys2/a", "name": "Keys 2"}]) == ["pass"]
    assert verdicts(expect, resources=[{"uri": "file:///etc/keys/a", "name": "vault"}]) == ["fail"]


def test_a_template_is_denied_whatever_its_variable_is_called(project):
    assert verdicts(denying(project, "a:{other}", "resource_templates")) == ["fail"]


@pytest.mark.parametrize("text", ['expect: {tools: {deny: ["!look"]}}', 'ignore: {tools: ["*", "!look"]}'])
def test_an_exception_as_in_gitignore_is_refused(project, text):
    with pytest.raises(CanaryError, match=r"yml:4: .* no exception"):
        load(project, HEAD + text)


def test_a_server_that_lists_nothing_is_no_evidence_for_a_denial(project):
    nothing = {"tools": [], "prompts": [], "resources": [], "resourceTemplates": []}
    assert "error" in verdicts(denying(project, "drop"), **nothing)
    assert verdicts(denying(project, "drop"), **{**nothing, "prompts": [{"name": "a"}]}) == ["pass"]
    assert verdicts(denying(project, "*"), tools=[]) == ["pass"]
