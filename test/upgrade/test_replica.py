import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claude_canary.host.setup import project
from claude_canary.host.setup.discovery import discover_setup
from claude_canary.probes import rule_triggers, samples, stand_ins, triggers
from claude_canary.upgrade import batches, replica
from rig.setups import group, lay_out

KEY = "sk-ant-api03-" + "a1B2" * 12


@pytest.fixture
def plan_of(home, tmp_path):
    def make(files):
        folder = lay_out(tmp_path, files)
        setup = discover_setup(folder, home / ".claude", found_folders=project.plugin_folders(folder))
        return replica.plan(setup, home, project.file_names(folder))

    return make


def conversations(plan):
    return {batch.name: batches.conversation(plan, batch) for batch in batches.deal(plan)}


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
        **dict.fromkeys(["apiKeyHelper", "language", "newHelper"], "BODY"),
        "statusLine": {"type": "command", "command": "BODY"},
        "attribution": {"commit": "BODY"},
        "env": dict.fromkeys(["MINE", "CLAUDE_CODE_MINE", "BASH_ENV", "ANTHROPIC_BASE_URL"], "BODY"),
    }
    plan = plan_of(
        {
            ".claude/settings.json": settings,
            ".mcp.json": {"mcpServers": {"db": {"command": "BODY", "headersHelper": "BODY", "env": {"A": "BODY"}}}},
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
    everything = repr(list(conversations(plan).values()))
    assert not re.search(f"BODY|{KEY}|{tmp_path}|{home}", everything)
    assert KEY not in repr(plan)


def test_what_cannot_be_probed_or_cannot_work_is_said(plan_of):
    settings = {
        "hooks": {"Notification": [group()], "PreTooluse": [group()], "SessionStart": [group(matcher="fork")]},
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
        "SessionStart hook `matcher: fork` (`true`)",
    ]


def test_a_file_is_not_written_where_it_is_read_or_is_a_folder(plan_of):
    rules = ["Read(.env)", "Edit(.env)", "Read(keys)", "Read(keys/**)"]
    held = conversations(plan_of({".claude/settings.json": {"permissions": {"deny": rules}}}))
    assert ".env" in held["rules"].scenario.files and ".env" not in held["edits"].scenario.files
    assert "keys/a.txt" in held["rules"].scenario.files and "keys" not in held["rules"].scenario.files


def test_links_stay_links_and_a_file_linked_twice_is_probed_once(plan_of, home, tmp_path):
    lay_out(home, {"shared/style.md": "Plain.", "shared/agents/a.md": "---\nname: a\n---\nAct."})
    for link, target in {
        tmp_path / ".claude/rules/style.md": home / "shared/style.md",
        tmp_path / ".claude/agents": home / "shared/agents",
        home / ".claude/agents/a.md": "../../shared/agents/a.md",
        tmp_path / "CLAUDE.md": "AGENTS.md",
    }.items():
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(target)
    plan = plan_of({"AGENTS.md": "Be brief."})
    assert plan.replica.links == {
        ".claude/rules/style.md": "~/shared/style.md",
        ".claude/agents": "~/shared/agents",
        "~/.claude/agents/a.md": "~/shared/agents/a.md",
        "CLAUDE.md": "AGENTS.md",
    }
    assert all(map(plan.replica.has, [".claude/rules/style.md", ".claude/agents/a.md", "CLAUDE.md"]))
    assert len({probe.subject for probe in plan.probes if probe.subject.kind == "agent"}) == 1


def test_settings_stay_in_their_scope_and_variables_keep_their_names(plan_of, home):
    lay_out(home, {".claude/settings.json": {"model": "opus", "remoteControlAtStartup": True}})
    env = {"OTEL_SERVICE_NAME": "shop", "MAX_THINKING_TOKENS": "0", "ANTHROPIC_MODEL": "sonnet[1m]"}
    unsafe = ["PATH", "NODE_OPTIONS", "https_proxy", "CLAUDE_CODE_ENABLE_TELEMETRY", "CLAUDE_CONFIG_DIR"]
    local = {"env": {**env, **dict.fromkeys(unsafe, "1")}, "alwaysThinkingEnabled": False}
    plan = plan_of({".claude/settings.local.json": local})
    assert json.loads(plan.replica.files["~/.claude/settings.json"]) == {"model": "opus", **stand_ins.SAFE_SETTINGS}
    assert json.loads(plan.replica.files[".claude/settings.local.json"]) == {
        "env": {**env, "OTEL_SERVICE_NAME": "canary-value"},
        "alwaysThinkingEnabled": False,
    }
    assert [note.subject.name for note in plan.not_probed] == [
        "`remoteControlAtStartup`",
        ", ".join(f"`env.{name}`" for name in unsafe),
    ]


def test_a_body_keeps_its_shape_and_what_is_filled_in(plan_of):
    body = f"# Fix 7 für $1\n\nCosts \\$5, see @/etc/x. !`git status` !`{stand_ins.OWN}` ${{CLAUDE_SKILL_DIR}}"
    text = plan_of({".claude/commands/fix.md": body}).replica.files[".claude/commands/fix.md"]
    kept = "# xxx x xéx $1\n\nxxxxx \\$5, xxx x/xxx/x. !`git status` !`xxxxxx-xxx-xxxxxxx` ${CLAUDE_SKILL_DIR}"
    assert kept in text


def test_no_conversation_grows_with_the_setup(plan_of):
    skills = {f".claude/commands/c{number}.md": "Go." for number in range(200)}
    rules = [f"Bash(tool{number} *)" for number in range(300)]
    plan = plan_of({**skills, ".claude/settings.json": {"permissions": {"allow": rules}}})
    dealt = batches.deal(plan)
    assert sorted(place for batch in dealt for place in batch.places) == list(range(len(plan.probes)))
    for conversation in conversations(plan).values():
        calls = sum(len(step.tools) for _, steps in conversation.turns for step in steps)
        assert calls < 320 and len(conversation.turns) < 60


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
    return json.loads(plan.replica.files[".claude/settings.json"])["permissions"]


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
    text = plan.replica.files[".claude/settings.json"]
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
    assert json.loads(plan.replica.files[".claude/settings.json"]) == {
        "permissions": {"ask": ["Bash"], "deny": ""},
        "hooks": {"Stop": [{}], "SessionEnd": ""},
    }
    assert plan.not_probed[0].subject.name == "`permissions.deny`"


def test_the_settings_of_a_project_below_are_named_as_not_probed(plan_of):
    plan = plan_of({".claude/settings.json": {}, "packages/web/.claude/settings.json": {}})
    [note] = [note for note in plan.not_probed if "run the check there" in note.reason]
    assert "packages/web/.claude/settings.json" in note.subject
