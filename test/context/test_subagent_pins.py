"""What a subagent is given, and which skill needs no permission."""

import json
import subprocess
import sys

import pytest

from rig import ROOT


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


@pytest.mark.parametrize("event", ["SubagentStart", "UserPromptSubmit"])
def test_the_frequent_hooks_load_nothing_of_recall_and_five_standard_modules(chat, event):
    chat.start()
    chat.say("/canary:pin Never touch billing/.")
    chat.say("Go on.")
    code = f"""
import sys, os, time, json, re
before = set(sys.modules)
sys.path.append({str(ROOT / "plugin")!r})
from claude_canary.context.entry import respond
respond("hook")
print(*set(sys.modules) - before)"""
    given = json.dumps(chat.given(hook_event_name=event, prompt="Next."))
    done = subprocess.run([sys.executable, "-I", "-S", "-c", code], input=given, capture_output=True, text=True)
    loaded = done.stdout.split()
    assert "claude_canary.context.ledger" in loaded
    assert [name for name in loaded if "recall" in name or not name.startswith("claude_canary")] == []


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
