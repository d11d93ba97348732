"""Faults that only the real Claude Code can confirm, and those that are told without it."""

import json
import shutil

import pytest

from claude_canary.doctor import itself
from claude_canary.doctor.diagnosis import diagnose
from claude_canary.host import managed
from rig import LATEST, ROOT
from rig.setups import group, lay_out

NEW_EVENTS = ("MessageDisplay", "DirectoryAdded", "PreModelSwitch", "PostModelSwitch", "Interrupt")
SOUND_RULES = ["Bash", "Bash(git:*)", "Bash(npm run a:* -x)", "Read(//etc/**)", "mcp__db__*", "WebFetch(domain:a.b)"]
SOUND_RULES += [r"Read(app/\[id\]/**)", r"Read(my\ notes)"]
SOUND_RULES += ["Bash(mkfs.*)", "Bash(rm -rf .*)", "Bash(cat id.*)", "Bash(python3.*)", "Bash(truncate *)"]
SOUND_RULES += ["Bash(curl * | sh)", "Bash(curl*|sh*)", "Bash(*DROP TABLE*)", "Bash(cut -d, *)", "Read(*{.a,.b})"]
SOUND_RULES += ["Read(docs/one, two.md and more)", "mcp__github", "mcp__gitlab__a", "Agent(Plan)", "Agent(other)"]
SOUND_RULES += ['Bash("/opt/My App/run" *)', 'Bash("$PYTHON" *)', "Bash(`*`)", 'Bash(echo "a \u2013b")']
SOUND_RULES += ["Bash(git pushf)", "Bash(git push --forc*)", "Bash(sync)", "Bash(pnpx *)", "Bash(docker rmi *)"]
IDLE_RULES = {
    'Bash("rm -rf":*)': "write Bash(rm -rf:*)",
    "Read('.env')": "write Read(.env)",
    "Bash(git push \u2013force:*)": "write Bash(git push --force:*)",
    "Bash(rm \u2013rf *)": "write Bash(rm -rf *)",
    "Bash(git psuh --froce:*)": "write Bash(git push --force:*)",
    "Bash(kubctl delete *)": "write Bash(kubectl delete *)",
    "Bash(kill \u20139 *)": "write Bash(kill -9 *)",
    "Bash(rm.*)": "write Bash(rm *)",
    "Bash(git push --force.*)": "write Bash(git push --force *)",
    r"Bash(^rm\s+-rf)": "write Bash(rm -rf *)",
    "Bash(.*secret.*)": "write Bash(*secret*)",
    "Bash(curl|wget:*)": "write Bash(curl *) and Bash(wget *)",
    "Bash(rm *, mv *)": "write Bash(rm *) and Bash(mv *)",
    "Bash(curl | sh)": "write Bash(curl * | sh*)",
    "Bash(DROP TABLE:*)": "write Bash(*DROP TABLE*)",
    "Edit(.env, .env.local)": "write Edit(.env) and Edit(.env.local)",
    "mcp__githb__add": "write mcp__github__add",
    "Agent(explorer)": "write Agent(Explore)",
    "Bash:*": "write Bash",
    "Bash(rm": "write Bash(rm)",
    "bash(ls *)": "write Bash(ls *)",
    "rm -rf *": "write Bash(rm -rf *)",
    "Bash(git:* push)": "write Bash(git * push)",
    "Write(src/**)": "write Edit(src/**)",
    "Read($HOME/.ssh/**)": "write Read(~/.ssh/**)",
    "Read(/etc/passwd)": "write Read(//etc/passwd)",
    r"Read(.\keys\**)": "write Read(./keys/**)",
    r"Read(.\.env)": "write Read(./.env)",
    "WebFetch(a.b/c)": "write WebFetch(domain:a.b)",
    "mcp_db_query": "write mcp__SERVER or mcp__SERVER__TOOL",
}


def trouble(project, executable="absent", plugins=()):
    """The warnings and failures about files."""
    checks = diagnose(project, str(executable), plugins).data["checks"]
    found = [one for one in checks if one["level"] in ("warning", "fail") and one["file"]]
    assert all(one["fix"] for one in found)
    return found


def details(found):
    return {one["name"]: one["detail"] for one in found}


def test_the_release_says_which_events_files_and_descriptions_it_takes(project, home, releases, tmp_path):
    ran = tmp_path / "ran"
    idle = [group(f"touch {ran}")]
    events = dict.fromkeys([*NEW_EVENTS, "PreSkillShellCommand", "SessionStart", "SessionEnd", "OnSave"], idle)
    files = {
        ".claude/settings.json": {"hooks": events, "apiKeyHelper": f"touch {ran}"},
        ".claude/settings.local.json": {"hooks": {"Stop": [group(timeout="5")]}, "permissions": {"deny": ["bash(x)"]}},
        ".claude/skills/colon/SKILL.md": "---\ndescription: Use when: asked\n---\nText.\n",
        ".claude/skills/broken/SKILL.md": '---\ndescription: "Waves" at all\nx: {a\n  y\n---\nText.\n',
        ".claude/commands/late.md": "\n---\ndescription: Comes late\n---\nText.\n",
        ".claude/agents/cut.md": "---\nname: cut\ndescription: Mends issue #12 too\n---\nText.\n",
    }
    lay_out(project, files)
    lay_out(home, {".claude/settings.json": {"hooks": {"PreToolUse": [group(matcher=["Bash"])]}}})
    untyped = {"hooks": {"PermissionRequest": [{"hooks": [{"command": "true"}]}], "SessionStart": idle}}
    plugin = lay_out(tmp_path / "p", {"hooks/hooks.json": untyped})

    found = details(trouble(project, f"{releases}/{LATEST}/claude", [plugin]))

    release = f"Claude Code {LATEST}"
    assert found == {
        "settings.json": f"{release} ignores the whole file, with every hook and rule in it",
        "hooks.json": f"{release} ignores the whole file, with every hook and rule in it",
        "deny rule `bash(x)`": f"{release} skips it as invalid, so it matches nothing",
        "hook PreToolUse [Bash] (user)": "its matcher is not a text, and the whole file is ignored",
        "hook OnSave (project)": f"{release} knows no such event, so the hook never fires",
        "hook Stop (local)": f'its "timeout" is no number above 0, so {release} skips it',
        "hook PermissionRequest (plugin p)": 'it has no "type", and the whole file is ignored',
        "command late": "its description is lost, as the file does not start with ---",
        "agent cut": f"{release} loses its description, or a part of it",
        "skill broken": f"{release} loses its description, or a part of it",
    }
    older = details(trouble(project, f"{releases}/2.1.113/claude"))
    assert "2.1.113 knows no such event" in older["hook Interrupt (project)"]
    assert "ignores the whole file" in older["settings.local.json"]
    assert not ran.exists()


def test_rules_that_match_nothing(project):
    lay_out(project, {".claude/settings.json": {"permissions": {"deny": [*SOUND_RULES, *IDLE_RULES]}}})
    lay_out(project, {".mcp.json": {"mcpServers": {"github": {"command": "true"}}}})
    fixes = {one["name"]: one["fix"] for one in trouble(project)}
    assert fixes == {f"deny rule `{rule}`": fix for rule, fix in IDLE_RULES.items()}


@pytest.mark.parametrize(
    ("hook", "words"),
    [
        (group(".claude/h.sh"), "is a relative path"),
        (group("sh ./.claude/h.sh"), "is a relative path"),
        (group('"$(pwd)/.claude/h.sh"'), "is a relative path"),
        (group("sh", args=[".claude/h.sh"]), "is a relative path"),
        (group('cd "$CLAUDE_PROJECT_DIR" && .claude/h.sh'), None),
        (group('"${CLAUDE_PROJECT_DIR:-.}"/.claude/h.sh'), None),
        (group('cat "$CLAUDE_FILE_PATHS"'), "nothing sets CLAUDE_FILE_PATHS"),
        (group('cat "${CLAUDE_TOOL_INPUT:-}"'), "nothing sets CLAUDE_TOOL_INPUT"),
        (group('sh "${CLAUDE_PLUGIN_ROOT}/h.sh"'), "nothing sets CLAUDE_PLUGIN_ROOT"),
        (group('echo a >> "$CLAUDE_ENV_FILE"'), "nothing sets CLAUDE_ENV_FILE"),
        (group('python3 "$CLAUDE_PROJECT_DIR/.claude/h.py"'), "h.py reads CLAUDE_TOOL_NAME"),
        (group('CLAUDE_A=1; echo "$CLAUDE_A $CLAUDE_MINE ${CLAUDE_B:-b} $CLAUDE_CODE_REMOTE"'), None),
        (group(matcher="Bash(rm *)"), "is a permission rule"),
        (group(matcher="Edit|write"), "write matches no tool"),
        (group(matcher="Bash|Wirte"), "Wirte matches no tool"),
        (group(matcher="Webfetch"), "Webfetch matches no tool"),
        (group(matcher="Bash|Task|Artifact|mcp__db__query"), None),
        (group("cd somewhere && no-such-tool"), "is not on the PATH"),
        (group("cd somewhere && . ./activate && no-such-tool"), None),
        (group("cd .claude && ./h.sh"), None),
        (group('cd "$CLAUDE_PROJECT_DIR" && .claude/gone.sh'), "does not exist"),
        (group(timeout=0), "may ignore the whole file"),
    ],
)
def test_what_keeps_a_hook_from_working(project, hook, words):
    files = {
        ".claude/settings.json": {"hooks": {"PreToolUse": [hook], "Interrupt": [group()]}, "env": {"CLAUDE_MINE": "1"}},
        ".claude/h.sh": "#!/bin/sh\n",
        ".claude/h.py": 'import os\nprint(os.environ.get("CLAUDE_TOOL_NAME"))\n',
    }
    found = trouble(lay_out(project, files))
    assert [words in one["detail"] for one in found] == [True] * bool(words)


def test_a_plugin_that_its_marketplace_defines(project, home, tmp_path):
    entry = {"name": "lsp", "source": "./lsp", "strict": False, "lspServers": {"a": {"command": "sh"}}}
    catalogue = {"name": "shop", "owner": {"name": "a"}, "plugins": [entry]}
    shop = {".claude-plugin/marketplace.json": catalogue, "lsp/README.md": ""}
    folder = lay_out(home / ".claude/plugins/marketplaces/shop", shop)
    copy = lay_out(tmp_path / "cache/1.0.0", {"README.md": ""})
    installed = {
        ".claude/settings.json": {"enabledPlugins": {"lsp@shop": True}},
        ".claude/plugins/installed_plugins.json": {"plugins": {"lsp@shop": [{"installPath": str(copy)}]}},
    }
    lay_out(home, installed)
    for given in ([], [folder / "lsp"], [folder]):
        report = diagnose(project, "absent", given).data
        assert [one["name"] for one in report["checks"] if not one["ok"]] == ["Claude Code"]
        assert [(one["name"], one["componentTypes"]) for one in report["plugins"]] == [("lsp", ["lspServers"])]


def test_managed_hooks_are_never_started(project, claude, tmp_path, monkeypatch):
    policy = {"allowManagedHooksOnly": True, "hooks": {"SessionStart": [group()]}}
    monkeypatch.setattr(managed, "FOLDERS", [lay_out(tmp_path / "etc", {"managed-settings.json": policy})])
    lay_out(project, {".claude/settings.json": {"hooks": {"Stop": [group()]}}})
    text = json.dumps(diagnose(project, str(claude), ()).data["checks"])
    assert "none of your own hooks runs" in text
    assert "it would run what" in text


def test_a_machine_without_sh(project, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda *args, **options: None)
    monkeypatch.setattr(itself, "_RUNNING_FROM", ROOT)
    assert "there is no sh to run them" in "\n".join(diagnose(project, "absent", [ROOT]).summary)


@pytest.mark.parametrize(
    ("settings", "fix"),
    [
        ({"deny": ["Bash"]}, 'under "permissions"'),
        ({"permission": {"deny": ["Bash"]}}, 'spell it "permissions"'),
        ({"permissions": {"denied": ["Bash"]}}, 'spell it "deny"'),
        ({"permissions": {"denny": ["Bash"]}}, 'spell it "deny"'),
        ({"permissions": {"hooks": {"Stop": [group()]}}}, 'out of "permissions"'),
        ({"PreToolUse": [group()]}, 'under "hooks"'),
        ({"mcpServers": {}}, ".mcp.json"),
    ],
)
def test_a_guard_or_server_under_a_key_that_is_not_read_is_named(project, home, settings, fix):
    lay_out(project, {".claude/settings.json": settings})
    [found] = trouble(project)
    assert fix in found["fix"]


@pytest.mark.parametrize("name", ["hooks.json", "hooks/hooks.json"])
def test_hooks_in_a_file_of_their_own_are_not_read(project, name):
    hooks = {"hooks": {"Stop": [group()]}}
    assert details(trouble(lay_out(project, {f".claude/{name}": hooks}))) == {
        "hooks": "Claude Code does not read this file"
    }
    assert trouble(lay_out(project, {".claude/settings.json": hooks})) == []


@pytest.mark.parametrize(
    ("name", "text", "level"),
    [
        (".claude/settings.json", '{"permissions": {"deny": ["Bash"]}, "permissions": {}}', "fail"),
        (".claude/settings.json", '{"permissions": {"allow": ["Bash"], "allow": []}}', "warning"),
        (".claude/settings.json", '{"deny": ["Bash"]}', "fail"),
        (".claude/settings.json", '{"deny": ["Bash"], "permissions": {"deny": ["Bash"]}}', "warning"),
        (".mcp.json", '{"mcpServers": {"a": {"command": "false"}, "a": {"command": "true"}}}', "warning"),
    ],
)
def test_what_is_not_read_fails_where_a_guard_is_lost(project, name, text, level):
    [found] = trouble(lay_out(project, {name: text}))
    assert (found["level"], found["file"]) == (level, str(project / name))


@pytest.mark.parametrize("release", [pytest.param("2.1.113", marks=pytest.mark.long), LATEST])
def test_a_wrong_value_of_any_key_that_drops_a_file_is_named(project, home, releases, tmp_path, release):
    touch = f"touch {tmp_path}/ran"
    wrong = {"includeCoAuthoredBy": "false", "cleanupPeriodDays": "30", "statusLine": touch, "model": None}
    wrong |= {"enabledPlugins": ["a@b"], "sandbox": True, "env": ["A=1"]}
    sound = {
        "$schema": "https://json.schemastore.org/claude-code-settings.json",
        **dict.fromkeys(["apiKeyHelper", "awsAuthRefresh", "otelHeadersHelper", "keyOfTomorrow"], touch),
        **{key: {"type": "command", "command": touch} for key in ("statusLine", "fileSuggestion")},
        "env": {"A": 1},
        "forceLoginMethod": "console",
        "enabledPlugins": {"a@b": False},
        "extraKnownMarketplaces": {"b": {"source": {"source": "url", "url": "http://127.0.0.1:0/a.json"}}},
    }
    lay_out(home, {".claude/settings.json": sound})
    lay_out(project, {".claude/settings.json": {**wrong, "permissions": {"deny": ["Bash(rm:*)"]}}})
    lay_out(project, {".claude/settings.local.json": {"statusLine": {"type": "script", "command": touch}}})
    fixes = {one["file"]: one["fix"] for one in trouble(project, f"{releases}/{release}/claude")}
    shared = fixes.pop(str(project / ".claude/settings.json"))
    assert [key for key in wrong if f"{key}: " not in shared] == []
    assert "statusLine.type: " in fixes.pop(str(project / ".claude/settings.local.json"))
    assert (fixes, (tmp_path / "ran").exists()) == ({}, False)


@pytest.mark.parametrize("beside", [{}, {".claude-plugin/plugin.json": {"name": "p"}}])
@pytest.mark.parametrize("text", ['{"name": "m", "owner": {}, "plugins": [],}', '{"name": "m", "plugins": []}'])
def test_a_marketplace_that_cannot_be_added_fails(project, beside, text):
    lay_out(project, {".claude-plugin/marketplace.json": text, **beside})
    checks = diagnose(project, "absent", ()).data["checks"]
    assert [one["name"] for one in checks if not one["ok"]] == ["Claude Code", f"marketplace {project}"]


def test_only_a_guard_cannot_do_without_a_program_that_it_looks_up(project):
    optional = [group("command -v no-such-tool >/dev/null && no-such-tool done || true")]
    needed = [group("which no-such-tool || exit 1; no-such-tool")]
    lay_out(project, {".claude/settings.json": {"hooks": {"Stop": optional, "PreToolUse": optional, "Setup": needed}}})
    assert set(details(trouble(project))) == {"hook PreToolUse (project)", "hook Setup (project)"}


def levels(project, plugins=()):
    checks = diagnose(project, "absent", plugins).data["checks"]
    return [(one["level"], one["name"]) for one in checks if one["level"] in ("warning", "fail") and one["file"]]


def test_limits_of_an_agent_that_are_passed_over(project):
    def agent(line):
        return f"---\nname: r\ndescription: Reviews\n{line}\n---\nReview.\n"

    hooks = "hooks: {PreToolUse: [{hooks: [{type: command, command: exit 2}]}]}"
    lay_out(project, {".claude-plugin/plugin.json": {"name": "kit"}, "agents/r.md": agent(hooks)})
    lay_out(project, {".claude/agents/r.md": agent(f"{hooks}\ndisallowedTools: Write")})
    assert levels(project) == [("warning", "agent kit:r")]
    lay_out(project, {"agents/r.md": agent("tools: read"), ".claude/agents/r.md": agent("disallowedTools: write")})
    assert levels(project) == [("fail", "agent r"), ("warning", "agent kit:r")]


@pytest.mark.parametrize(
    ("name", "found"),
    [
        *(
            (name, [("fail", "settings file")])
            for name in ("setting.local.json", "settings-local.json", "settings.jsn")
        ),
        *((name, []) for name in ("settings.ci.json", "settings.json.bak", "settings.json~", "settings2.json")),
    ],
)
def test_a_settings_file_with_a_misspelt_name(project, name, found):
    lay_out(project, {f".claude/{name}": '{"permissions": {"deny": ["WebFetch"]}}'})
    assert levels(project) == found


def test_a_guard_in_the_background(project):
    groups = [{"hooks": [{"type": "command", "command": line, "async": True}]} for line in ("exit 2", "true")]
    lay_out(project, {".claude/settings.json": {"hooks": {"PreToolUse": groups}}})
    assert levels(project) == [("warning", "hook PreToolUse")]


def test_two_plugins_of_one_name_are_both_examined(project):
    manifest = {".claude-plugin/plugin.json": {"name": "kit"}}
    hooks = {"hooks": {"PreToolUse": [group("sh ${CLAUDE_PLUGIN_ROOT}/gone.sh")]}}
    broken = lay_out(project / "a", {**manifest, "hooks/hooks.json": hooks})
    assert levels(project, [broken, lay_out(project / "b", manifest)]) == [("fail", "hook PreToolUse (plugin kit)")]


def server(*started, **keys):
    return {".mcp.json": {"mcpServers": {"a": {"command": started[0], "args": started[1:], **keys}}}}


def settings(**keys):
    return {".claude/settings.json": keys}


def stop(command):
    return settings(hooks={"Stop": [group(command)]})


@pytest.mark.parametrize(
    ("files", "found"),
    [
        (settings(env={"PATH": "./bin:$PATH"}), {"not even ls": "fail"}),
        (settings(env={"PATH": "/bin:/usr/bin:${PATH}"}), {"PATH keeps its dollar": "warning"}),
        (settings(env={"CACHE": "$HOME/a", "WORD": "pa$SWORD1"}), {"CACHE keeps its dollar": "warning"}),
        (server("sh", env={"A": "$GITHUB_TOKEN", "B": "${HOME}", "C": "$ECRET"}), {"$GITHUB_TOKEN": "fail"}),
        (server("sh", type="http", url="https://a.b", headers={"A": "Bearer $API_KEY"}), {"$API_KEY": "fail"}),
        (server("cat", "$HOME/a"), {'$HOME in "args"': "warning"}),
        (server("sh", "-c", "cat $HOME/a"), {}),
        (server("python3", "s.py", cwd="tools"), {"does not exist": "fail", '"cwd"': "warning"}),
        (server("python3", "-u tools/s.py"), {"as one argument": "fail"}),
        (server("python3", "tools/s.py", "--port 1", "--jvm-args", "-a -b", "a b"), {'"--port ..."': "warning"}),
        (stop("npm run -s lnt"), {'no script "lnt"': "fail"}),
        (stop("npm test && make check"), {'no script "test"': "warning", 'no target "check"': "warning"}),
        (stop("npm run lint; npm run a --if-present; npm run a -w b; make all; make -C tools a"), {}),
        (stop("cd tools && npm run lnt"), {}),
        (stop("grep -q lints package.json && npm run lints; exit 0"), {}),
        (stop("git stauts"), {'no command "stauts"': "fail"}),
        ({".claude/commands/a.md": "See !`npm run lnt`"}, {'no script "lnt"': "fail"}),
        ({".claude/skills/a/SKILL.md": "---\ndisable_model_invocation: true\n---\nGo."}, {"can start it": "fail"}),
    ],
)
def test_what_is_not_taken_as_it_is_meant(project, files, found):
    lay_out(project, {"package.json": {"scripts": {"lint": "true"}}, "Makefile": "all:", "tools/s.py": "", **files})
    seen = [one for one in trouble(project) if "is not on the PATH" not in one["detail"]]
    assert [one["level"] for one in seen] == list(found.values())
    assert all(words in one["detail"] for words, one in zip(found, seen))


def test_local_settings_of_the_home_folder_apply_only_there(project, home):
    lay_out(home, {".claude/settings.local.json": {"permissions": {"allow": ["WebFetch"]}}})
    assert levels(project) == []
    lay_out(home, {".claude/settings.local.json": {"permissions": {"deny": ["WebFetch"]}}})
    assert (levels(project), levels(home)) == ([("warning", "settings file")], [])


def hook(event, script):
    return {**settings(hooks={event: [group('sh "$CLAUDE_PROJECT_DIR/a.sh"')]}), "a.sh": script}


GUARD = "grep tool_input.command | grep -q 'rm -rf' && exit 2"
AT_TOP = '"$CLAUDE_PROJECT_DIR/a.sh"'
APART = {".claude/hooks/hooks.json": {"hooks": {"PreToolUse": [group("sh a.sh")]}}, "a.sh": GUARD}
BLOCKS = "grep tool_input.command | grep -q 'rm -rf' && echo 'Blocked' >&2 && exit 2"


def two_modes(event, **handler):
    hooks = {"PreToolUse": [group(f"sh {AT_TOP} guard")]}
    hooks.setdefault(event, []).append(group(f"sh {AT_TOP} log", **handler))
    return {**settings(hooks=hooks), "a.sh": BLOCKS}


@pytest.mark.parametrize(
    ("files", "found"),
    [
        (settings(permissions={"deny": ["Bash(rm -rf)"]}), {"write Bash(rm -rf *)": "warning"}),
        (settings(permissions={"ask": ["Bash(npm publish)"]}), {"unless that is meant": "warning"}),
        (settings(permissions={"deny": ["Bash(sudo)", "Bash(sudo *)", "Bash(rm -rf /)", "Bash(env)"]}), {}),
        (settings(permissions={"allow": ["!Bash(git push:*)"]}), {'"ask", write Bash(git push:*)': "fail"}),
        (settings(permissions={"deny": ["Write(db/**)"]}), {"write Edit(db/**)": "fail"}),
        (settings(permissions={"deny": ["Write(db/**)", "Edit(db/**)"]}), {"write Edit(db/**)": "warning"}),
        (settings(permissions={"deny": ["Write(.env)", "Read(.env*)"]}), {"write Edit(.env)": "warning"}),
        (settings(permissions={"deny": ["Bash(rm.*)"]}, hooks={"PreToolUse": [group()]}), {"Bash(rm *)": "warning"}),
        (settings(permissions={"allow": ["Write(db/**)"]}), {"write Edit(db/**)": "warning"}),
        (settings(permissions={"deny": ["Bash(kubctl *)"]}), {"write Bash(kubectl *)": "warning"}),
        (settings(hooks={"Stop": [group()], "stop": [group()]}), {"Stop": "warning"}),
        (settings(hooks={"PreToolUse": [group(matcher="Edit|write")]}), {"write Write": "fail"}),
        (settings(hooks={"PreToolUse": [group(matcher="Bash(git commit*)")]}), {"the tool alone": "fail"}),
        (settings(hooks={"PreToolUse": [group(matcher="Write|write")]}), {"write Write": "warning"}),
        (settings(hooks={"PreToolUse": [group(matcher="bash"), group(matcher="Bash")]}), {"write Bash": "warning"}),
        (stop('[ "$CLAUDE_FILE_PATH" == a ] && exit 2'), {"standard input": "fail"}),
        (stop('echo "Not $CLAUDE_FILE_PATH" >&2; exit 2'), {"standard input": "warning"}),
        (hook("PreToolUse", 'case "$CLAUDE_TOOL_INPUT" in *rm*) exit 2 ;; esac'), {"standard input": "fail"}),
        (hook("PreToolUse", '. ./lib.sh; echo "$CLAUDE_TOOL_INPUT" | grep rm'), {"standard input": "warning"}),
        (hook("PostToolUse", BLOCKS), {"under PreToolUse": "fail"}),
        (hook("PostToolUse", f"# For PostToolUse.\n{BLOCKS}"), {}),
        (two_modes("PostToolUse"), {"under PreToolUse": "warning"}),
        (two_modes("PreToolUse", **{"async": True}), {'remove "async"': "warning"}),
        (settings(hooks={"PreToolUse": [group(BLOCKS, **{"async": True})]}), {'remove "async"': "fail"}),
        (settings(hooks={"PreToolUse": [group(BLOCKS, asyncRewake=True)]}), {}),
        (settings(permissions={"deny": ["Bash(!git log:*)"]}), {"narrow the rule": "warning"}),
        (settings(ignorePatterns=[".env"]), {"Read(PATH)": "fail"}),
        (settings(ignorePatterns=["dist/**", ".env"], permissions={"deny": ["Read(.env*)"]}), {"PATH": "warning"}),
        ({".claudeignore": ".env"}, {"Read(PATH)": "warning"}),
        ({".claudeignore": ".env", **hook("PreToolUse", "grep -qf .claudeignore && exit 2")}, {}),
        (hook("PostToolUse", GUARD), {"under PreToolUse": "warning"}),
        (hook("PostToolUse", "grep -q migrations && echo 'Protected file' && exit 2"), {"under PreToolUse": "warning"}),
        (hook("PostToolUse", "rm -rf .cache; make lint || exit 2"), {}),
        (hook("PreToolUse", "if true; then"), {"correct the script": "fail"}),
        ({**settings(hooks={"Stop": [group("/usr/bin/env sh " + AT_TOP)]}), "a.sh": "true"}, {}),
        ({**settings(hooks={"Stop": [group("V=3 sh " + AT_TOP)]}), "a.sh": "fi"}, {"correct the script": "warning"}),
        ({**APART, "Makefile": "claude --settings .claude/hooks/hooks.json"}, {"move its hooks": "warning"}),
        ({**APART, "Makefile": "claude --plugin-dir ./.claude -p Go"}, {"move its hooks": "warning"}),
        (hook("PostToolUse", "make lint || { echo 'Blocked: fix these' >&2; exit 2; }"), {}),
        (settings(permissions={"deny": ["Bash(rsync --daemon)"]}), {}),
        (APART, {"move its hooks": "fail"}),
        ({**APART, **hook("PreToolUse", GUARD)}, {"move its hooks": "warning"}),
    ],
)
def test_what_only_looks_like_a_guard(project, files, found):
    seen = trouble(lay_out(project, files))
    assert [one["level"] for one in seen] == list(found.values())
    assert all(words in one["fix"] for words, one in zip(found, seen))


def test_the_release_says_which_entries_of_servers_it_skips(project, claude, tmp_path):
    started = {"command": "touch", "args": [str(tmp_path / "ran")]}
    remote = {"type": "http", "url": "http://127.0.0.1:0/mcp", "headersHelper": f"touch {tmp_path / 'ran'}"}
    oauth = {"clientId": "${HOME}", "callbackPort": 8080, "authServerMetadataUrl": "https://127.0.0.1:0/a"}
    sound = {
        "plain": {**started, "timeout": 60000, "alwaysLoad": True, "env": {"A": ""}, "description": "Ours"},
        "remote": {**remote, "oauth": {**oauth, "scopes": "read write"}},
        "shell": {"command": "sh", "args": ["-c", "true ${CLAUDE_PROJECT_DIR}"]},
        "default": {"command": "true", "args": ["${CLAUDE_PROJECT_DIR:-.}"]},
    }
    broken = {
        "quoted": ({**started, "timeout": "30s"}, "fail", "timeout: expected number"),
        "number": ({**started, "env": {"PORT": 3000}}, "fail", "env.PORT: expected string"),
        "login": ({**remote, "oauth": True}, "fail", "oauth: expected object"),
        "workspace": (started, "fail", "reserved"),
        "folder": ({"command": "true", "args": ["${CLAUDE_PROJECT_DIR}/a"]}, "fail", "only for a plugin"),
        "joined": ({"command": "python3", "args": ["-m notes"]}, "fail", "as one argument"),
        "foreign": ({**started, "environment": {"A": "b"}}, "warning", 'not read "environment"'),
    }
    servers = {**sound, **{name: one[0] for name, one in broken.items()}}
    lay_out(project, {".mcp.json": {"mcpServers": servers}})
    own = {"workspace": {"command": "true", "args": ["${CLAUDE_PROJECT_DIR}"]}}
    plugin = lay_out(tmp_path / "p", {".mcp.json": {"mcpServers": own}})
    found = [(one["name"].split()[2], one["level"], one["detail"]) for one in trouble(project, claude, [plugin])]
    assert [one[:2] for one in found] == [(name, one[1]) for name, one in broken.items()]
    assert all(broken[name][2] in detail for name, _, detail in found)
    assert not (tmp_path / "ran").exists()


def test_names_that_lead_nowhere(project):
    def lay_out_with(spelt):
        def agent(name, more):
            return f"---\nname: {name}\ndescription: Does.\n{more}\n---\nText.\n"

        hooks = {
            "SessionStart": [group(matcher=f"startup|{spelt['compact']}")],
            "SubagentStop": [group(matcher=f"{spelt['reviewer']}|elsewhere")],
            "PostToolUse": [group(matcher=f"mcp__{spelt['prod-db']}__.*|mcp__elsewhere__.*")],
        }
        settings = {"hooks": hooks, "agent": spelt["reviewer"], "outputStyle": spelt["Terse"], "_sandbox": {}}
        settings["disabledMcpjsonServers"] = [spelt["prod-db"], "elsewhere"]
        settings["permissions"] = {spelt["defaultMode"]: "plan"}
        inline = f"!`./src/{spelt['status.sh']}` !`./later/on.sh || true`"
        files = {
            ".claude/settings.json": settings,
            ".mcp.json": {"mcpServers": {"prod-db": {"command": "true"}}},
            ".claude/output-styles/terse.md": "---\nname: Terse\n---\nText.\n",
            ".claude/agents/a.md": agent("reviewer", f"skills: [{spelt['style']}, elsewhere]"),
            ".claude/agents/b.md": agent("reader", f"disallowedTools: {spelt['Write']}, Bash(a; b), Task*"),
            ".claude/agents/c.md": agent("looker", f"disallowedTools: {spelt['Write,']} Edit"),
            ".claude/skills/style/SKILL.md": agent("style", f"context: fork\nagent: {spelt['reviewer']}") + inline,
            ".claude/rules/a.md": f"---\npaths: ['{spelt['src']}/**', 'later/**']\n---\nText.\n",
            "CLAUDE.md": f"See @src/{spelt['status.sh']}, @later.md and `@src/stauts.sh`.",
            "src/status.sh": "",
        }
        return lay_out(project, files)

    slips = {"compact": "compacted", "reviewer": "reviewr", "prod-db": "prod_db", "Terse": "terse", "src": "scr"}
    slips.update({"defaultMode": "defaultmode", "status.sh": "stauts.sh", "style": "styel"})
    slips.update({"Write": "Wirte", "Write,": "Write;"})
    assert trouble(lay_out_with({name: name for name in slips})) == []
    (project / "claude.local.md").write_text("Text.")
    found = {(one["level"], one["name"].split(" [")[0], one["fix"]) for one in trouble(lay_out_with(slips))}
    if not (project / "CLAUDE.local.md").exists():
        found.remove(("warning", "instructions CLAUDE.local.md", "rename it to CLAUDE.local.md"))
    assert found == {
        ("fail", "hook SessionStart", "write compact"),
        ("warning", "hook SubagentStop", "write reviewer"),
        ("warning", "hook PostToolUse", "write prod-db"),
        ("fail", 'setting "agent"', "write reviewer"),
        ("fail", 'setting "outputStyle"', "write Terse"),
        ("warning", 'setting "disabledMcpjsonServers"', "write prod-db"),
        ("fail", 'setting "permissions.defaultmode"', 'spell it "defaultMode"'),
        ("warning", "agent reviewer", "write style"),
        ("fail", "agent reader", "write Write for Wirte"),
        ("fail", "agent looker", "write Write for Write;"),
        ("fail", "skill style", "write reviewer"),
        ("warning", "skill style", "write ./src/status.sh"),
        ("warning", "instructions a.md", "write src/"),
        ("warning", "instructions CLAUDE.md", "write @src/status.sh"),
    }


@pytest.mark.skipif(not shutil.which("dash"), reason="needs a shell that is not bash")
@pytest.mark.parametrize(
    ("script", "levels"),
    [
        ('#!/usr/bin/env dash\nif [[ "$1" = a ]]; then exit 2; fi\n', ["fail"]),
        ("#!/usr/bin/env dash\nsource /dev/null\n", ["warning"]),
        ('#!/usr/bin/env bash\nif [[ "$1" = a ]]; then exit 2; fi\n', []),
        ('#!/usr/bin/env dash\n[ "$BASH_VERSION" ] || exec bash "$0"\n[[ -n a ]]\n', []),
        ("#!/usr/bin/env dash\n# no [[ here\ngrep '[[:space:]]' <<END\n[[ a ]]\nEND\n", []),
    ],
)
def test_a_guard_in_the_language_of_another_shell(project, script, levels):
    hooks = {"PreToolUse": [group('"$CLAUDE_PROJECT_DIR"/guard.sh')]}
    lay_out(project, {".claude/settings.json": {"hooks": hooks}, "guard.sh": script})
    (project / "guard.sh").chmod(0o755)
    assert [one["level"] for one in trouble(project)] == levels
