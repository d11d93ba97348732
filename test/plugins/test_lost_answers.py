import json

import pytest

from claude_canary.host.setup.plugin import discover_plugin
from claude_canary.plugins import lost_answers
from claude_canary.plugins.answers import HookAnswer
from claude_canary.report import Check
from rig.setups import group, lay_out


def said(event, top=(), **specific):
    return json.dumps({**dict(top), "hookSpecificOutput": {"hookEventName": event, **specific}}, indent=1)


DENY = said("PreToolUse", permissionDecision="deny")


@pytest.mark.parametrize(
    ("event", "status", "printed", "outcome"),
    [
        ("PreToolUse", 0, '{"permissionDecision": "deny"}', [Check]),
        ("PreToolUse", 0, '{"permission": "ask"}', [Check]),
        ("PreToolUse", 0, f"checking...\n{DENY}", [Check]),
        ("PreToolUse", 0, f"{DENY}\ndone", [Check]),
        ("PreToolUse", 0, f"{{}}\n{DENY}", [Check]),
        ("Stop", 0, said("Stop", decision="block"), [Check]),
        ("PreToolUse", 0, '{"permissionDecision": "allow"}', [str]),
        ("SessionStart", 0, '{"additionalContext": "Hi"}', [Check]),
        ("SessionStart", 0, '{"additionalContext": "Shown anyway"}', [str]),
        ("SessionStart", 0, "loading\n" + said("SessionStart", additionalContext="Hi"), [str]),
        ("PreToolUse", 0, DENY, []),
        ("PreToolUse", 2, '{"permissionDecision": "deny"}', []),
        ("PreToolUse", 0, '{"permissionDecision": "deny", "decision": "block"}', []),
        ("Stop", 0, said("Stop", {"decision": "block"}, decision="block"), []),
        ("SessionStart", 0, said("SessionStart", {"additional_context": "Hi"}, additionalContext="Hi"), []),
        ("UserPromptSubmit", 0, 'A hook prints\n{"decision": "block"}\nto refuse.', []),
        ("PermissionRequest", 0, said("PermissionRequest", decision={"behavior": "deny"}), []),
        ("Stop", 0, "[1]", []),
        ("Stop", 0, "", []),
    ],
)
def test_a_lost_refusal_or_context_fails_and_another_lost_answer_is_a_doubt(tmp_path, event, status, printed, outcome):
    assert kinds(tmp_path, event, HookAnswer(status, printed, "")) == outcome


def test_context_may_be_for_another_agent_that_the_plugin_serves(tmp_path):
    lay_out(tmp_path, {".cursor-plugin/plugin.json": {}})
    assert kinds(tmp_path, "SessionStart", HookAnswer(0, '{"additional_context": "Hi"}', "")) == [str]


def kinds(folder, event, answer):
    plugin = discover_plugin(lay_out(folder, {"hooks/hooks.json": {"hooks": {event: [group()]}}}))
    return list(map(type, lost_answers.remarks(plugin, plugin.hooks[0], [answer] * 2, "Shown anyway")))
