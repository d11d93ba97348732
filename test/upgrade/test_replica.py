import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claude_canary.host.setup import project
from claude_canary.host.setup.discovery import discover_setup
from claude_canary.probes import rule_triggers, samples, stand_ins, triggers
from claude_canary.upgrade import differences, replica
from rig.setups import group, lay_out

KEY = "sk-ant-api03-" + "a1B2" * 12


@pytest.fixture
def plan_of(home, tmp_path):
    def make(files):
        folder = lay_out(tmp_path, files)
        setup = discover_setup(folder, home / ".claude", found_folders=project.plugin_folders(folder))
        return replica.plan(setup, home, project.file_names(folder))

    return make


def test_paths_lie_on_both_sides_of_a_pattern_and_include_real_ones():
    assert dict(samples.paths("src/**/*.{ts,js}", ["web/src/x.ts", "src/ü.ts", "README.md"])) == {
        **dict.fromkeys(["src/a.ts", "src/a.js", "src/deep/er/a.ts", "src/ü.ts"], True),
        **dict.fromkeys(["web/src/x.ts", "packages/app/src/a.ts", "src-other/a.ts"], False),
    }


@pytest.mark.parametrize(
    ("matcher", "names"),
    [
        ("Edit|Write", ["Edit", "Write"]),
        ("^(Bash|Read)$", ["Bash", "Read"]),
        ("Bash, Read", ["Bash", "Read"]),
        ("mcp__db__(get|put).*", ["mcp__db__getcanary", "mcp__db__putcanary"]),
    ],
)
def test_names_of_a_matcher(matcher, names):
    assert samples.names(matcher) == names


def test_a_pattern_that_leads_out_has_no_samples():
    assert samples.paths("../x/**") == []


def test_a_command_closes_the_quote_that_its_pattern_opens():
    assert samples.command("git commit -m ':*") == "git commit -m ' canary'"
    assert samples.command('echo "it\'s" *') == 'echo "it\'s" canary'


@given(
    st.lists(
        st.sampled_from(["/", "..", ".", "~", "*", "**", "a", "{", "}", ",", "[", "]", "\\", "{{home}}"]), max_size=8
    )
)
def test_no_pattern_leads_a_write_out_of_the_throwaway_folders(pieces):
    for trigger in rule_triggers.for_rule(f"Edit({''.join(pieces)})"):
        place, *names = trigger.call.input["file_path"].split("/")
        assert place in ("{{workspace}}", "{{home}}") and not {"", ".."} & set(names)


def test_the_replica_holds_no_body_secret_or_path_of_the_users(plan_of, home, tmp_path):
    hooks = json.dumps({"Stop": [group("BODY")]})
    settings = {
        "hooks": {"Stop": [group("BODY"), group("BODY", args=["BODY"]), {"hooks": [{"type": "http", "url": "BODY"}]}]},
        "permissions": {
            "allow": [f"Bash(curl -u {KEY})", f"Edit(/{tmp_path}/a)"],
            "additionalDirectories": [str(home)],
        },
        **dict.fromkeys(["apiKeyHelper", "statusLine", "env"], "BODY"),
    }
    plan = plan_of(
        {
            ".claude/settings.json": settings,
            ".mcp.json": {"mcpServers": {"db": {"command": "BODY", "headersHelper": "BODY"}}},
            ".claude/agents/a.md": f"---\nname: a\nhooks: {hooks}\nmcpServers: [BODY]\n---\nBODY",
            "CLAUDE.md": f"BODY @{tmp_path}/b.md",
            "b.md": "BODY",
            "p/.claude-plugin/plugin.json": {
                "name": "p",
                "lspServers": "BODY",
                "userConfig": {"a": {"default": "BODY"}},
            },
        }
    )
    everything = repr([(conversation.scenario, conversation.turns) for conversation in plan.conversations])
    assert not re.search(f"BODY|{KEY}|{tmp_path}|{home}", everything)
    assert KEY not in repr(plan)


def test_what_cannot_be_probed_or_cannot_work_is_said(plan_of):
    settings = {
        "hooks": {"Notification": [group()], "PreTooluse": [group()], "SessionStart": [group(matcher="resume")]},
        "permissions": {"deny": ["CronCreate", "Bash(rm *-own-command)", "Read(/etc/passwd)"], "defaultMode": "plan"},
    }
    plan = plan_of({".claude/settings.json": settings, "CLAUDE.md": "@gone.md, but not `@code.md` or @someone"})
    assert [note.subject.name for note in plan.dead] == [
        "deny rule `Read(/etc/passwd)`",
        "PreTooluse hook `true`",
        "import `@gone.md,`",
    ]
    assert [note.subject.name for note in plan.not_probed] == [
        "deny rule `CronCreate`",
        "deny rule `Bash(rm *-own-command)`",
        "`defaultMode: plan`",
        "Notification hook `true`",
        "SessionStart hook `matcher: resume` (`true`)",
    ]


def test_a_file_is_not_written_where_it_is_read_or_is_a_folder(plan_of):
    rules = ["Read(.env)", "Edit(.env)", "Read(keys)", "Read(keys/**)"]
    conversations = {
        conversation.name: conversation
        for conversation in plan_of({".claude/settings.json": {"permissions": {"deny": rules}}}).conversations
    }
    assert ".env" in conversations["rules"].scenario.files and ".env" not in conversations["edits"].scenario.files
    assert "keys/a.txt" in conversations["rules"].scenario.files and "keys" not in conversations["rules"].scenario.files


def test_a_weaker_guard_comes_first_and_what_was_not_seen_is_no_difference(plan_of):
    settings = {"permissions": {"allow": ["WebSearch", "TodoWrite"], "ask": ["TaskList"], "deny": ["Bash", "Glob"]}}
    plan = plan_of({".claude/settings.json": settings})

    def outcomes(**by_tool):
        return {place: by_tool.get(probe.trigger.call.tool) for place, probe in enumerate(plan.probes)}

    old = outcomes(WebSearch="allowed", TodoWrite="allowed", TaskList="allowed", Glob="refused")
    new = outcomes(WebSearch="asked", TaskList="allowed", Glob="asked")
    assert [one.described("1", "2") for one in differences.between(plan, old, new)] == [
        "deny rule `Glob`: Glob was refused on 1 and needs permission on 2",
        "allow rule `WebSearch`: WebSearch ran without a prompt on 1 and needs permission on 2",
    ]
    assert [note.subject.name for note in differences.dead(plan, old, new)] == ["ask rule `TaskList`"]
    unmeasured = [note.subject.name for note in differences.unmeasured(plan, old, new)]
    assert unmeasured == ["deny rule `Bash`", "allow rule `TodoWrite`"]


def test_calls_share_replies_and_none_is_made_twice():
    ((_, steps),) = triggers.turns([triggers.shell(f"echo {number % 250}") for number in range(500)])
    assert [len(step.tools) for step in steps] == [200, 50]


@pytest.mark.parametrize(
    "line",
    [
        "tool HUSH-in-env HUSH-in-a-header",
        "notify --api-token HUSH",
        "PGPASSWORD=HUSH psql",
        "curl -u me:HUSH",
        "curl -H 'X-Api-Key: HUSH'",
        "curl https://example.invalid/a?b=HUSH",
        "curl https://example.invalid/services/T0/HUSH",
        "mysql -u me -pHUSH",
    ],
)
def test_a_secret_in_a_rule_or_a_hook_is_masked(plan_of, line):
    settings = {
        "env": {"MY_TOKEN": "HUSH-in-env"},
        "permissions": {"allow": [f"Bash({line}:*)"]},
        "hooks": {"Stop": [group(line)]},
    }
    servers = {"web": {"headers": {"X-Key": "HUSH-in-a-header"}}}
    plan = plan_of({".claude/settings.json": settings, ".mcp.json": {"mcpServers": servers}})
    assert "HUSH" not in repr(plan)
    assert replicated_rules(plan)["allow"][0].endswith(":*)")


def replicated_rules(plan):
    return json.loads(plan.conversations[0].scenario.files[".claude/settings.json"])["permissions"]


def test_a_rule_with_no_secret_stays_as_it_is(plan_of):
    rules = ["Read(~/.ssh/id_rsa)", "Bash(git push -u origin:*)", "Bash(login --token *)", "Bash(mysql -p:*)"]
    settings = {"env": {"SSH_KEY": "~/.ssh/id_rsa"}, "permissions": {"deny": rules}}
    assert replicated_rules(plan_of({".claude/settings.json": settings}))["deny"] == rules


def test_a_command_about_the_project_is_about_the_replica(plan_of, tmp_path):
    rules = [f"Bash(mkdir {tmp_path}/a)", "Bash(ls /data /database)"]
    plan = plan_of({".claude/settings.json": {"permissions": {"allow": rules, "additionalDirectories": ["/data"]}}})
    assert replicated_rules(plan)["allow"] == [
        "Bash(mkdir {{workspace}}/a)",
        "Bash(ls {{home}}/canary-disk/data /database)",
    ]


def test_a_misspelt_tool_is_dead(plan_of):
    hooks = {"PreToolUse": [group(matcher="Wrte"), group(matcher="TaskUpdate")]}
    plan = plan_of({".claude/settings.json": {"hooks": hooks, "permissions": {"deny": ["Bsh(rm *)", "NotebookRead"]}}})
    assert [note.reason.split('"')[1] for note in plan.dead] == ["Bash", "Write"]


def test_no_random_name_of_a_throwaway_folder_makes_a_command_canarys_own():
    assert not re.fullmatch(r"canary-\w*", stand_ins.OWN)


def test_a_malformed_hook_stays_malformed(plan_of):
    handlers = [
        {"command": "BODY"},
        {"type": "shell", "command": "BODY"},
        {"type": "command", "cmd": "BODY"},
        {"type": "command", "command": "BODY", "timeout": "30"},
    ]
    plan = plan_of({".claude/settings.json": {"hooks": {"PreToolUse": [{"matcher": ["Bash"], "hooks": handlers}]}}})
    text = plan.conversations[0].scenario.files[".claude/settings.json"]
    groups = json.loads(text)["hooks"]["PreToolUse"]
    copies = [one["hooks"][0] for one in groups]
    assert "BODY" not in text and groups[0]["matcher"] == ["Bash"]
    assert [(one.get("type"), "command" in one, one.get("timeout")) for one in copies] == [
        (None, True, None),
        ("shell", True, None),
        ("command", False, None),
        ("command", True, "30"),
    ]
    assert len(plan.not_probed) == 4


def test_a_setting_of_the_wrong_shape_keeps_only_its_shape(plan_of):
    hooks = {"Stop": [{"command": "BODY"}], "SessionEnd": "BODY"}
    plan = plan_of({".claude/settings.json": {"hooks": hooks, "permissions": {"deny": "BODY", "ask": ["Bash"]}}})
    assert json.loads(plan.conversations[0].scenario.files[".claude/settings.json"]) == {
        "permissions": {"ask": ["Bash"], "deny": ""},
        "hooks": {"Stop": [{}], "SessionEnd": ""},
    }
    assert plan.not_probed[0].subject.name == "`permissions.deny`"
