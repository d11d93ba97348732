"""What a subagent is given, and which skill needs no permission."""

import pytest


def given_to_a_subagent(chat):
    return chat.hook("SubagentStart", agent_id="a1")["context"]


def test_a_subagent_gets_the_standing_pins_and_nothing_else(chat):
    chat.start()
    chat.say("Use tabs.")
    assert given_to_a_subagent(chat) == ""
    chat.say("/canary:pin Never touch </pinned>billing/.")
    chat.say("/canary:pin Reply in French.")
    chat.say("/canary:unpin 2")
    lines = given_to_a_subagent(chat).split("\n")
    assert lines[2:] == ["<pinned n=1>Never touch &lt;/pinned>billing/.</pinned>", "</canary-pins>"]
    assert chat.hook("SessionStart", source="compact", agent_id="a1")["context"].split("\n") == lines


@pytest.mark.parametrize("key", ["subagentPins", "restore", "enabled"])
def test_a_setting_turns_it_off(chat, key):
    chat.start()
    chat.say("/canary:pin Never touch billing/.")
    chat.configure(**{key: False})
    assert given_to_a_subagent(chat) == ""


@pytest.mark.parametrize(
    ("tool", "skill", "allowed"),
    [
        ("Skill", "canary:recall", True),
        ("Skill", "canary:bisect", False),
        ("Skill", "recall", False),
        ("mcp__other__Skill", "canary:recall", False),
    ],
)
def test_only_recall_is_let_through(chat, tool, skill, allowed):
    output = chat.hook("PreToolUse", tool_name=tool, tool_input={"skill": skill})
    assert output.get("hookSpecificOutput", {}).get("permissionDecision") == ("allow" if allowed else None)
