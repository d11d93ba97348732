import shutil

import pytest


@pytest.fixture
def begun(chat):
    chat.start()
    for prompt in ("Use tabs here.", "Use pence here.", "/canary:pin Never touch billing/."):
        chat.say(prompt)
    return chat


def test_a_pin_that_did_not_reach_the_model_lowers_health(begun):
    begun.summarise("Use tabs here. Use pence here.", delivered=False)
    assert begun.line().startswith("🔴 Context 35% · compaction 1: 1 pin missing")
    begun.say("Next.")
    assert begun.line() == "🟢 Context 95% · compaction 1: nothing missing"


@pytest.mark.parametrize(
    ("command", "answer"),
    [
        ("/canary:pin", "say what to pin"),
        ("/canary:pin " + "x" * 8_000, "would not fit"),
        ("/canary:unpin 4", "1. Never touch billing/."),
        ("/canary:drop", "name a message"),
        ("/canary:drop 1 9", "name a message"),
        ("/canary:drop here", "several messages"),
    ],
)
def test_a_command_that_cannot_be_followed_changes_nothing(begun, command, answer):
    before = begun.block()
    assert answer in begun.say(command)["reason"]
    assert begun.block() == before


def test_a_fork_with_no_transcript_yet_says_so(chat):
    chat.start("fork")
    assert "send one and try again" in chat.say("/canary:unpin 1")["reason"]


def test_nothing_is_pinned_while_restoring_is_off(chat):
    chat.configure(restore=False)
    assert "nothing was pinned" in chat.say("/canary:pin Tabs.")["reason"]


def test_any_line_can_be_dropped_until_it_is_said_again(begun):
    for command in ("/canary:drop TABS", "/canary:drop 2", "/canary:drop billing"):
        begun.say(command)
    assert begun.block().messages == begun.block().pins == []
    begun.say("Use tabs here.")
    assert begun.said() == ["Use tabs here."]


def test_status_shows_what_the_next_compaction_hands_back(begun):
    begun.say("Colour it \x1b[31mred.")
    shown = begun.say("/canary:status")["reason"]
    block = begun.block().text
    assert "  2. Use pence here.\n  3. Colour it \\x1b[31mred.\n  Pin 1. Never touch billing/." in shown
    assert "<" not in shown
    assert f"({len(block)} of 8,000 characters" in shown
    assert begun.compact()["context"].endswith(block)


def test_a_withdrawal_is_told_once_also_with_no_saved_state(begun, home):
    begun.say("/canary:unpin 1")
    begun.say("/canary:drop tabs")
    shutil.rmtree(home / ".claude" / "canary")
    told = begun.say("Next.")["context"]
    assert 'withdrawn this pin: "Never touch billing/."' in told
    assert "n=1, or 2 from the end" in told
    assert "tabs" not in told
    shutil.rmtree(home / ".claude" / "canary")
    assert begun.say("And next.")["context"] == ""


def test_a_pin_that_is_made_again_is_not_withdrawn(begun):
    begun.turn("Never touch billing/.")
    begun.say("/canary:unpin 1")
    assert "Never touch billing/." not in begun.said()
    begun.command("/canary:pin", "Never touch billing/.")
    assert begun.say("Next.")["context"] == ""


def test_a_drop_by_an_earlier_canary_finds_its_message_under_another_number(chat):
    chat.turn("ok", "Use tabs here.", "Use pence here.")
    reason = "Canary: dropped 2. No longer handed back after a compaction:\n  2. Use pence here."
    chat.record({"decision": "block", "reason": reason, "context": ""})
    assert chat.said() == ["Use tabs here."]
