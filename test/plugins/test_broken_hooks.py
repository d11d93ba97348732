import pytest

from claude_canary.host.setup.plugin import discover_plugin
from claude_canary.plugins import broken_hooks
from claude_canary.plugins.answers import HookAnswer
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
