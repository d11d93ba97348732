import json

import pytest

from claude_canary.errors import CanaryError
from claude_canary.formats import documents
from claude_canary.scenarios.loading import load_scenario, read_scenario
from claude_canary.scenarios.scenario import Scenario, Stability, Step, ToolUse
from claude_canary.scenarios.writing import scenario_hash, to_document, to_yaml

HEAD = "version: 1\nname: a\nprompt: Go.\n"

EVERYTHING = """\
version: 1
name: everything
prompts: [One., /compact]
tags: [a]
affects: ["src/**"]
always_run: true
files: {a.txt: "", ~/.bashrc: "é\\n"}
setup: {commands: ["true"]}
verify: {commands: ["true"]}
claude:
  executable: other
  args: [--tools, ""]
  model: m
  permission_mode: plan
  permission_prompts: allow
  include_hook_events: true
  max_turns: 2
  max_budget_usd: 0.5
  timeout_seconds: 5
  env: {A: "1"}
script:
  - text: ""
  - {text: Both., tool: Read, input: {file_path: a, limit: 1, more: [null]}, usage: {input_tokens: 0}}
  - {tools: [{tool: A}, {tool: B}], to: subagent}
  - summary: Short.
expect:
  changed_files: {allow: [a], require: [a], deny: [b]}
  files_exist: [a]
  file_contains: [{path: a, text: b}]
  file_matches: [{path: a, pattern: b+}]
  tool_calls: [{tool: "Bash(rm *)", outcome: refused, min: 0, max: 2, input_matches: a, result_matches: b}]
  permissions: {max_prompts: 0, max_denied: 0, deny_prompted_tools: [Read]}
  hooks: {sequence: [Stop], deny_unexpected: true, fired: [Stop], not_fired: [PreCompact], max_failures: 0}
limits: {max_tool_calls: 0, max_total_tokens: 1, max_cost_usd: 0}
policy: {never_auto_allow: [A], require_prompt: [B], deny_use: [C], allow_only: [D]}
regressions:
  max_total_tokens_increase_pct: 1
  max_input_tokens_increase_pct: 2
  max_output_tokens_increase_pct: 3
  max_reported_cost_increase_pct: 4
  max_tool_calls_increase_pct: 5.5
  max_permission_prompts_increase: 0
  max_permission_denied_increase: 0
  require_same_hook_sequence: true
stability:
  min_pass_rate: 1
  max_changed_file_variants: 2
  max_hook_sequence_variants: 1
  max_permission_sequence_variants: 1
  max_total_tokens_cv: 0.1
  max_tool_calls_cv: 0
recording:
  git_commit: a338117e1086230baf5f6f48c1d03c41c9ac250d
  recorded_at: 2026-12-25T11:25:28.911Z
  claude_version: 2.1.358 (Claude Code)
  executable: claude
  model: m
  config_files: [CLAUDE.md]
  prompt_redacted: true
"""


def parse(text):
    return read_scenario(documents.parse(text, "a.yml", "yaml"))


def test_every_field_is_written_back_as_it_was_read():
    expected = documents.parse(EVERYTHING.replace("  include_hook_events: true\n", ""), "", "yaml").plain()
    assert to_document(parse(EVERYTHING)) == expected
    assert parse(to_yaml(parse(EVERYTHING))) == parse(EVERYTHING)


@pytest.mark.parametrize("script", [None, (), (Step(tools=(ToolUse("Read", {"file_path": "{{workspace}}/a"}),)),)])
def test_a_scenario_built_in_memory_loads_again(script):
    built = Scenario("a: b", ("- yes\n",), script=script, stability=Stability())
    assert parse(to_yaml(built)) == built


def test_the_hash_follows_meaning_not_spelling(tmp_path):
    spellings = {
        "a.yml": HEAD + "limits: {max_cost_usd: 1}\n",
        "b.yaml": "\ufeff# Why.\r\nlimits:\r\n  max_cost_usd: 1.0\r\nprompts: ['Go.']\r\nname: a\r\n"
        "version: 1\r\ntags: [x]\r\n",
        "c.json": json.dumps({**to_document(parse(HEAD)), "limits": {"max_cost_usd": 1}, "claude": {"args": []}}),
        "d.toml": 'version = 1\nname = "a"\nprompt = "Go."\n[limits]\nmax_cost_usd = 1\n',
    }
    for name, text in spellings.items():
        (tmp_path / name).write_bytes(text.encode())
    assert len({scenario_hash(load_scenario(tmp_path / name)) for name in spellings}) == 1
    others = ["", "script: []", "limits: {max_cost_usd: 0}", "regressions: {max_permission_prompts_increase: 0}"]
    assert len({scenario_hash(parse(HEAD + more)) for more in others}) == len(others)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("verfy: {}", 'did you mean "verify"?'),
        ("expect: {hooks: {sequense: []}}", 'did you mean "sequence"?'),
        ("script: [{txt: a}]", 'did you mean "text"?'),
        ("script: [{}]", "says nothing"),
        ("script: [{input: {}}]", 'missing key "script[0].tool"'),
        ("script: [{tool: A, input: a}]", "must be a mapping"),
        ("script: [{summary: a, text: b}]", "a step of its own"),
        ("prompts: [a]", "both set"),
        ("claude: {env: {A: 1}}", "put it in quotes"),
        ("claude: {permission_mode: acceptedits}", 'did you mean "acceptEdits"?'),
        ("claude: {args: [--output-format=text]}", "Canary sets --output-format itself"),
        ("files: {../a: b}", "inside the workspace"),
        ("files: {/etc/a: b}", "inside the workspace"),
        ("files: {~/a: b}", "your real home"),
        ("expect: {files_absent: ['{{workspace}}/a']}", "inside the workspace"),
        ("expect: {request_absent: [a]}", "needs a script"),
        ("expect: {claude_output_matches: ['(']}", "not a regular expression"),
        ("expect: {hooks: {not_fired: [SessionEnd]}}", "does not report SessionEnd"),
        ("expect: {tool_calls: [{tool: A, min: 2, max: 1}]}", "at least 2"),
        ("policy: {deny_use: ['Bash(rm *']}", "not a permission rule"),
        ("recording: {git_commit: abc, recorded_at: now}", "full commit hash"),
    ],
)
def test_a_mistake_is_named_with_its_line(more, message):
    with pytest.raises(CanaryError) as caught:
        parse(HEAD + more)
    assert str(caught.value).startswith("a.yml:4: ")
    assert message in str(caught.value)
