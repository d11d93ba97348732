import pytest

from claude_canary.host.setup.plugin import discover_plugin
from claude_canary.plugins import generator, mistakes, suites
from rig.setups import group, lay_out

SHORT = "mcp__notes__add"
FULL = "mcp__plugin_demo_notes__add"


def front(path, lines):
    return {path: f"---\n{lines}\n---\nDo the work."}


def hooks(*matchers):
    return {"hooks/hooks.json": {"hooks": {"PreToolUse": [{**group(), "matcher": one} for one in matchers]}}}


def using_an_option(**option):
    return {
        ".claude-plugin/plugin.json": {"name": "demo", "userConfig": {"level": {"type": "string", **option}}},
        "hooks/hooks.json": {"hooks": {"Stop": [group("echo", args=["${user_config.level}"])]}},
    }


def remarks(tmp_path, files):
    plugin = discover_plugin(lay_out(tmp_path / "demo", {".mcp.json": {"notes": {"command": "a"}}, **files}))
    warnings = suites.warnings(plugin, generator.generate(plugin)._replace(uncovered=()))
    return [check.actual for check in mistakes.checks(plugin)], warnings


@pytest.mark.parametrize(
    ("files", "fix"),
    [
        (front("skills/a/SKILL.md", "descripton: Greets"), '"description"'),
        (front("agents/a.md", "allowed-tools: Read"), '"tools"'),
        (front("agents/a.md", "disallowed_tools: Bash"), '"disallowedTools"'),
        (front("agents/a.md", "disallowedTools: write, Bash, edit"), "Write for write, Edit for edit"),
        (front("agents/a.md", "disallowedTools: [web_fetch]"), "WebFetch for web_fetch"),
        (hooks(f"Bash|{SHORT}"), FULL),
        (hooks("Write|Eidt"), "Edit"),
        (hooks("mcp__notes__.*"), "mcp__plugin_demo_notes__"),
        (front("skills/a/SKILL.md", "disable_model_invocation: true"), '"disable-model-invocation"'),
        ({"commands/a.md": "Status: !`git stauts`"}, "git status"),
        ({"commands/a.md": "See !`sh $CLAUDE_PLUGIN_ROOT/a.sh`", "a.sh": ""}, "${CLAUDE_PLUGIN_ROOT}"),
        ({".mcp.json": {"notes": {"command": "a", "env": {"A": "$NOTES_TOKEN"}}}}, "${NOTES_TOKEN}"),
    ],
)
def test_a_name_that_evidently_loses_something_fails(tmp_path, files, fix):
    [failure], warnings = remarks(tmp_path, files)
    assert failure.endswith(f"write {fix}")
    assert not warnings


@pytest.mark.parametrize(
    ("files", "fix"),
    [
        (front("commands/a.md", "allowed_tools: Read"), 'write "allowed-tools"'),
        (front("agents/a.md", f"tools: Read, {SHORT}"), f"write {FULL}"),
        (front("agents/a.md", "tools: Read, grep"), "write Grep for grep"),
        (front("commands/a.md", "allowed-tools: bash(git status) Read"), "write Bash for bash"),
        (front("agents/a.md", "hooks: {Stop: [{hooks: [{type: command, command: a}]}]}"), "never run"),
        (hooks("Edit|Eidt"), "write Edit"),
        ({"commands/a.md": "Run $CLAUDE_PLUGIN_ROOT/a.sh.", "a.sh": ""}, "write ${CLAUDE_PLUGIN_ROOT}"),
        ({"agents/a.md": "Read ${CLAUDE_PLUGIN_DIR}/a.md", "a.md": ""}, "write ${CLAUDE_PLUGIN_ROOT}"),
        ({"commands/a.md": "Read ${CLAUDE_SKILL_DIR}/a.md", "a.md": ""}, "write ${CLAUDE_PLUGIN_ROOT}"),
        ({"skills/a/SKILL.md": 'Run `cd "$CLAUDE_SKILL_DIR"`'}, "write ${CLAUDE_SKILL_DIR}"),
        ({"commands/a.md": "Pods: !`kubctl get pods`"}, "write kubectl"),
        ({"settings.json": {"permissions": {"deny": ["Bash"]}}}, 'does not read "permissions"'),
        ({"CLAUDE.md": "Use pnpm."}, "does not load a plugin's CLAUDE.md"),
        (using_an_option(default="low"), "$CLAUDE_PLUGIN_OPTION_LEVEL"),
    ],
)
def test_a_name_that_may_lose_something_gets_a_warning(tmp_path, files, fix):
    failures, [warning] = remarks(tmp_path, files)
    assert fix in warning
    assert not failures


@pytest.mark.parametrize(
    "files",
    [
        front("agents/a.md", f"tools: {SHORT}, {FULL}\nallowed-tools: Read\nmode: subagent"),
        front("skills/a/SKILL.md", "description: Greets\ndescriptions: Greet\nallowed-tools: Read"),
        hooks(f"{SHORT}|{FULL}"),
        front("agents/a.md", "tools: Bash(grep read, write), Agent(edit)\ndisallowedTools: Write, write"),
        front("skills/a/SKILL.md", "hooks: {Stop: [{hooks: [{type: command, command: a}]}]}"),
        hooks(SHORT, FULL),
        {"commands/a.md": "Run ${CLAUDE_PLUGIN_ROOT}/a.sh, or ${CLAUDE_PLUGIN_ROOT:-.}/a.sh", "a.sh": ""},
        {"commands/a.md": "A hook has $CLAUDE_PLUGIN_ROOT, as in $CLAUDE_PLUGIN_ROOT/example.sh"},
        {"commands/a.md": "See !`git lfs ls-files`, !`git gui` and !`npm run lnt`", "package.json": {"name": "a"}},
        {"settings.json": {"agent": "a", "level": 1}, "CLAUDE.md": "For its authors.", ".git": ""},
        hooks(f"{SHORT}|mcp__.*_notes__add"),
        hooks("mcp__other__add"),
        using_an_option(default="low", required=True),
    ],
)
def test_sound_names_have_no_remark(tmp_path, files):
    assert remarks(tmp_path, files) == ([], [])


def test_tools_that_the_plugins_server_does_not_offer(tmp_path):
    prefix = FULL.removesuffix("add")
    matchers = (FULL, f"{prefix}.*", f"{prefix}(add|drop)", f"{prefix}del.*", "mcp__other__a")
    files = {**hooks(*matchers), **front("agents/a.md", f"tools: [{prefix}*, {prefix}ad]")}
    plugin = discover_plugin(lay_out(tmp_path / "demo", {".mcp.json": {"notes": {"command": "a"}}, **files}))
    doubts = mistakes.unoffered_tools(plugin, plugin.mcp_servers[0], [FULL])
    assert [one.partition(",")[0] for one in doubts] == [
        "hook PreToolUse names the tool drop",
        "hook PreToolUse names the tool del*",
        "agent a names the tool ad",
    ]


def test_a_hook_that_takes_a_variable_for_its_input_fails(tmp_path):
    listed = {"hooks": {"PreToolUse": [group('sh "${CLAUDE_PLUGIN_ROOT}/a.sh" "$CLAUDE_MY_LEVEL"', "Bash")]}}
    files = {"hooks/hooks.json": listed, "a.sh": 'echo "$CLAUDE_TOOL_INPUT" | grep -q rm && exit 2'}
    [failure], _ = remarks(tmp_path, files)
    assert failure.startswith("a.sh reads CLAUDE_TOOL_INPUT, which nothing sets")


GUARD = 'grep -q "rm -rf" && { echo Blocked >&2; exit 2; }'
TWICE = 'a=$(jq -r .tool_name)\nb=$(jq -r .tool_input.command)\n[ "$b" = rm ] && exit 2'


@pytest.mark.parametrize(
    ("groups", "said"),
    [
        ([group(GUARD, **{"async": True})], ["fail"]),
        ([group(GUARD, **{"async": True}), group(GUARD)], ["warning"]),
        ([group("log || exit 2", **{"async": True})], ["warning"]),
        ([group(GUARD, asyncRewake=True), group(GUARD)], []),
        ([group(TWICE)], ["fail"]),
        ([group(TWICE.replace("command)", 'command <<<"$input")'))], []),
        ([group("if true; then\n" + TWICE.replace("\nb=", "\nelse\nb=") + "\nfi")], []),
    ],
)
def test_a_guard_whose_code_shows_that_it_stops_nothing(tmp_path, groups, said):
    plugin = discover_plugin(lay_out(tmp_path, {"hooks/hooks.json": {"hooks": {"PreToolUse": groups}}}))
    assert [getattr(one, "verdict", "warning") for one in mistakes.of_guards(plugin)] == said
