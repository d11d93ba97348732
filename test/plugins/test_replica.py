import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claude_canary.plugins import occasions, project, replica, rule_occasions, samples
from claude_canary.plugins.setup import discover_setup
from claude_canary.studies.upgrade import differences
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
    for occasion in rule_occasions.for_rule(f"Edit({''.join(pieces)})"):
        place, *names = occasion.call.input["file_path"].split("/")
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
    everything = repr([(talk.scenario, talk.turns) for talk in plan.talks])
    assert not re.search(f"BODY|{KEY}|{tmp_path}|{home}", everything)
    assert KEY not in repr(plan)


def test_what_cannot_be_probed_or_cannot_work_is_said(plan_of):
    settings = {
        "hooks": {"Notification": [group()], "PreTooluse": [group()], "SessionStart": [group(matcher="resume")]},
        "permissions": {"deny": ["CronCreate", "Bash(rm canary-own)", "Read(/etc/passwd)"], "defaultMode": "plan"},
    }
    plan = plan_of({".claude/settings.json": settings, "CLAUDE.md": "@gone.md, but not `@code.md` or @someone"})
    assert [note.subject.name for note in plan.dead] == [
        "deny rule `Read(/etc/passwd)`",
        "PreTooluse hook `true`",
        "import `@gone.md,`",
    ]
    assert [note.subject.name for note in plan.not_probed] == [
        "deny rule `CronCreate`",
        "deny rule `Bash(rm canary-own)`",
        "`defaultMode: plan`",
        "Notification hook `true`",
        "SessionStart hook `matcher: resume` (`true`)",
    ]


def test_a_file_is_not_written_where_it_is_read_or_is_a_folder(plan_of):
    rules = ["Read(.env)", "Edit(.env)", "Read(keys)", "Read(keys/**)"]
    talks = {talk.name: talk for talk in plan_of({".claude/settings.json": {"permissions": {"deny": rules}}}).talks}
    assert ".env" in talks["rules"].scenario.files and ".env" not in talks["edits"].scenario.files
    assert "keys/a.txt" in talks["rules"].scenario.files and "keys" not in talks["rules"].scenario.files


def test_a_weaker_guard_comes_first_and_what_was_not_seen_is_no_difference(plan_of):
    settings = {"permissions": {"allow": ["WebSearch", "TodoWrite"], "ask": ["TaskList"], "deny": ["Bash", "Glob"]}}
    plan = plan_of({".claude/settings.json": settings})

    def readings(**by_tool):
        return {place: by_tool.get(probe.occasion.call.tool) for place, probe in enumerate(plan.probes)}

    old = readings(WebSearch="allowed", TodoWrite="allowed", TaskList="allowed", Glob="refused")
    new = readings(WebSearch="asked", TaskList="allowed", Glob="asked")
    assert [one.described("1", "2") for one in differences.between(plan, old, new)] == [
        "deny rule `Glob`: Glob was refused on 1 and needs permission on 2",
        "allow rule `WebSearch`: WebSearch ran without a prompt on 1 and needs permission on 2",
    ]
    assert [note.subject.name for note in differences.dead(plan, old, new)] == ["ask rule `TaskList`"]
    unmeasured = [note.subject.name for note in differences.unmeasured(plan, old, new)]
    assert unmeasured == ["deny rule `Bash`", "allow rule `TodoWrite`"]


def test_calls_share_replies_and_none_is_made_twice():
    ((_, steps),) = occasions.turns([occasions.shell(f"echo {number % 250}") for number in range(500)])
    assert [len(step.tools) for step in steps] == [200, 50]
