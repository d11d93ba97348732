import pytest

from claude_canary.host.setup.plugin import discover_plugin
from claude_canary.plugins import broken_hooks, copies
from claude_canary.plugins.answers import HookAnswer
from claude_canary.report import Check
from rig.setups import group, lay_out


@pytest.mark.parametrize(
    ("said", "is_broken"),
    [
        ("usage: check [-h]\ncheck: error: unrecognized arguments: --fast", True),
        ("Usage: /cache/demo/guard.sh FILE", True),
        ("grep: unrecognized option '--fast'", True),
        ("Error: No such option: --fast", True),
        ("flag provided but not defined: -fast", True),
        ("Blocked: rm is not allowed", False),
        ("Wrong message.\nUsage: git commit -m 'type: subject'", False),
        ("Do not deploy by hand.\nUsage: ./deploy.sh ENV", False),
    ],
)
def test_a_wrong_command_line_is_no_refusal(tmp_path, said, is_broken):
    files = {"hooks/hooks.json": {"hooks": {"PreToolUse": [group("${CLAUDE_PLUGIN_ROOT}/guard.sh")]}}}
    [hook] = discover_plugin(lay_out(tmp_path, files)).hooks
    assert bool(broken_hooks.of_answers(hook, [HookAnswer(2, "", said)])) == is_broken


@pytest.mark.parametrize(
    ("said", "outcome"),
    [
        ("ROOT/a.sh: line 1: ROOT/lib.sh: No such file or directory", [Check]),
        ("bash: ROOT/b.sh: No such file or directory", [Check]),
        ("sh: 0: cannot open ROOT/b.sh: No such file", [Check]),
        ("ROOT/a.sh: 3: ROOT/b.sh: Permission denied", [Check]),
        ("python3: can't open file 'ROOT/b.py': [Errno 2] No such file or directory", [Check]),
        ("Error: Cannot find module 'ROOT/b.js'", [Check]),
        ("ROOT/a.sh: line 1: ROOT/config.local.sh: No such file or directory", [str]),
        ("ROOT/a.sh: line 1: /home/a/own.sh: No such file or directory", [str]),
        ("ROOT/a.sh: line 2: jq: command not found", [str]),
        ("No formatter was found, so nothing is formatted", []),
    ],
)
def test_errors_of_a_hook_that_exits_with_0_fail_or_are_doubts(tmp_path, said, outcome):
    plugin = discover_plugin(lay_out(tmp_path, {"hooks/hooks.json": {"hooks": {"Stop": [group()]}}}))
    answer = HookAnswer(0, "", said.replace("ROOT", f"/tmp/{copies.installed_place(plugin)}"))
    assert list(map(type, broken_hooks.of_complaints(plugin, plugin.hooks[0], [answer]))) == outcome


@pytest.mark.parametrize(
    ("printed", "outcome"),
    [
        ('{"systemMessage": "bash: ROOT/b.sh: No such file or directory"}', [Check]),
        ("""{"systemMessage": "import failed: No module named 'core'"}""", [str]),
        ('{"hookSpecificOutput": {"additionalContext": "Hello.\\nError reading the skill"}}', [str]),
        ("cat: ROOT/a.md: No such file or directory", [str]),
        ("Mend each syntax error, and say so if there is no such file.", []),
        ('{"systemMessage": "If you see\\nError: no login\\nthen log in."}', []),
    ],
)
def test_errors_on_stdout_count_unless_they_are_the_plugins_own_text(tmp_path, printed, outcome):
    files = {"hooks/hooks.json": {"hooks": {"Stop": [group()]}}, "skills/a/SKILL.md": "If you see\nError: no login"}
    plugin = discover_plugin(lay_out(tmp_path, files))
    answer = HookAnswer(0, printed.replace("ROOT", f"/tmp/{copies.installed_place(plugin)}"), "")
    assert list(map(type, broken_hooks.of_complaints(plugin, plugin.hooks[0], [answer]))) == outcome
