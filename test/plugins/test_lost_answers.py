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
        ("SessionStart", 0, '{"additionalContext": "Hi"}', [str]),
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
def test_a_lost_refusal_fails_and_another_lost_answer_is_a_doubt(tmp_path, event, status, printed, outcome):
    [hook] = discover_plugin(lay_out(tmp_path, {"hooks/hooks.json": {"hooks": {event: [group()]}}})).hooks
    assert list(map(type, lost_answers.remarks(hook, [HookAnswer(status, printed, "")] * 2))) == outcome
