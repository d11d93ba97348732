import json

import pytest

from claude_canary.host.ignored_answers import losses


def inside(**keys):
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **keys}}


def lost(answer, event="PreToolUse"):
    return [(loss.is_refusal, loss.is_for_claude_code) for loss in losses(event, json.dumps(answer))]


@pytest.mark.parametrize(
    "answer",
    [
        inside(permission_decision="deny"),
        {"hook_specific_output": {"permissionDecision": "deny"}},
        {"hookSpecificOutputs": {"permission_decision": "ask"}},
        {"block": True, "message": "Frozen."},
        {"action": "block"},
        {"allow": False},
    ],
)
def test_a_refusal_under_another_name_is_lost(answer):
    assert lost(answer) == [(True, True)]


def test_a_misspelt_key_beside_a_real_one_is_certain_only_under_claude_codes_own_key():
    assert lost(inside(permissionDecision="allow", updated_input={"command": "a"})) == [(False, True)]
    assert lost({**inside(permissionDecision="allow"), "updated_input": {"command": "a"}}) == [(False, False)]


@pytest.mark.parametrize(
    ("event", "answer"),
    [
        ("PreToolUse", {**inside(permissionDecision="deny"), "block": True, "permission": "deny"}),
        ("PreToolUse", {"status": ["ok"], "blocked": False, "context": None}),
        ("PreToolUse", inside(permissionDecision="allow", context={"rule": 7})),
        ("PostToolUse", {"ok": False, "message": "2 files left"}),
        ("SessionStart", {"blocked": True}),
    ],
)
def test_a_log_or_a_second_shape_loses_nothing(event, answer):
    assert lost(answer, event) == []
