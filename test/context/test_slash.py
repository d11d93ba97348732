import pytest


@pytest.fixture
def begun(chat):
    chat.start()
    for prompt in ("Use tabs here.", "Use pence here.", "/canary:pin Never touch billing/."):
        chat.say(prompt)
    return chat


def test_a_pin_that_did_not_reach_the_model_lowers_health(begun):
    begun.compact(begun.context, delivered=False)
    assert begun.line().startswith("🔴 Context 35% · 1 pin not present")
    assert "Pin 1 is not present" in begun.say("/canary:status")["reason"]
    begun.say("Next.")
    assert begun.line() == "🟢 Context 95% · 3 anchors kept in compaction 1 · 3 messages handed back"


def test_dropped_one_off_requests_do_not_lower_health(begun):
    begun.configure(restore=False)
    begun.compact(f"{begun.context} Never touch billing/.")
    assert begun.line().startswith("🟢 Context 95%")


@pytest.mark.parametrize(
    ("command", "answer"),
    [
        ("/canary:pin", "say what to pin"),
        ("/canary:pin " + "x" * 6_000, "would not fit"),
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
    assert begun.block().text == ""
    begun.say("Use tabs here.")
    assert begun.said() == ["Use tabs here."]


def test_status_shows_what_the_next_compaction_hands_back(begun):
    begun.say("Colour it \x1b[31mred.")
    shown = begun.say("/canary:status")["reason"]
    block = begun.block().text
    assert block.replace("\x1b", "\\x1b") in shown
    assert f"({len(block)} characters" in shown
    assert begun.compact()["context"].endswith(block)
