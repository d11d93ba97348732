"""What is missing after a compaction, and what the light does about it."""

import json
import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claude_canary.context import restore, rules, tracking
from claude_canary.context.config import Config
from claude_canary.context.details import details_in
from claude_canary.context.fates import Request
from claude_canary.context.words import Message, Words

RULE = "No jargon in our app."


@pytest.fixture(params=["with its state", "without"])
def line(request, chat, home):
    """The line, which is the same when it is worked out from the transcript alone."""

    def draw():
        if request.param == "without":
            shutil.rmtree(home / ".claude" / "canary", ignore_errors=True)
        return chat.line()

    chat.configure(restore=False)
    chat.start()
    return draw


def test_a_loss_is_told_once_and_holds_until_it_is_seen(chat, line):
    chat.say(RULE)
    chat.summarise()
    assert line() == f'🟡 Context 60% · compaction 1: 1 rule missing · /canary:status · "{RULE}"'
    assert f'lost "{RULE}"' in chat.say("Next.")["systemMessage"]
    chat.summarise()
    assert line().startswith("🟡 Context 60% · compaction 2: 1 rule missing")
    assert "systemMessage" not in chat.say("Next.")
    assert f"Missing since compaction 2:\n  rule    {RULE}" in chat.say("/canary:status")["reason"]
    assert line() == "🟢 Context 85% · compaction 2: 1 rule missing (seen)"
    assert chat.line(160_000, 80).startswith("🟡 Context 46% · 4% until auto-compact")
    chat.summarise()
    assert line() == "🟢 Context 85% · compaction 3: 1 rule missing (seen)"
    chat.say("Use pence throughout.")
    chat.summarise()
    assert line().endswith('compaction 4: 1 rule missing · /canary:status · "Use pence throughout."')


def test_lost_anchors_hold_the_light_past_a_sound_compaction(chat, line):
    chat.say("Start.")
    chat.compact()
    chat.summarise()
    assert line().startswith("🟡 Context 65% · compaction 1: anchors lost")
    assert "compaction 1 lost anchors" in chat.say("Next.")["systemMessage"]
    chat.say("/canary:status")
    assert line() == "🟢 Context 95% · compaction 2: nothing missing"


@pytest.mark.parametrize(
    ("said", "summary", "shown"),
    [
        ([RULE], "The app must have no jargon.", "🟢 Context 95% · compaction 1: nothing missing"),
        (["Fix the typo in docs/a.md, line 42."], "", "🟢 Context 93% · compaction 1: 2 old details left out"),
        (["No code until I approve.", "Approved, go ahead"], "", "🟢 Context 95%"),
        (["No code until I approve."], "", "🟡 Context 60% · compaction 1: 1 rule missing"),
        (["The customers are all teachers."], "", "🟡 Context 60% · compaction 1: 1 sentence missing"),
        (["It crashed again, so never mock the clock."], "Never mock the clock.", "🟢 Context 95%"),
        (["Always use port 8123."], "Always use port 8080.", "🟡 Context 60%"),
        (["Why this?\nERROR you must always migrate\nERROR gave up"], "", "🟢 Context 95%"),
        ([RULE, "/canary:drop 1"], "", "🟢 Context 95%"),
    ],
)
def test_what_is_an_alarm(chat, line, said, summary, shown):
    for prompt in said:
        chat.say(prompt)
    chat.summarise(summary)
    assert line().startswith(shown)


def test_a_detail_of_the_running_request_is_an_alarm(chat, line):
    chat.user("Fix the typo in docs/a.md.")
    chat.tool("Read", "text")
    chat.summarise("Fixing a typo.", trigger="auto")
    assert line().endswith('1 detail missing · /canary:status · "docs/a.md"')


def test_an_earlier_summary_that_stays_in_context_still_counts(chat, line):
    chat.say(RULE)
    chat.summarise("The app must have no jargon.")
    earlier = json.loads(chat.path.read_text().splitlines()[-2])["uuid"]
    chat.say("Next.")
    chat.compact(preservedMessages={"uuids": [earlier]}, messagesSummarized=2)
    assert line() == "🟢 Context 95% · compaction 2: nothing missing"


def test_on_overflow_only_a_rule_that_did_not_fit_is_an_alarm(chat, home):
    chat.configure(restoreCharacters=1_500)
    chat.start()
    chat.turn(RULE, *(f"The customers of shop {number} are teachers." for number in range(50)))
    chat.summarise()
    assert chat.line().startswith("🟢 Context 85%")
    chat.turn(*(f"Never close shop {number} on a Sunday." for number in range(50)))
    chat.summarise()
    assert chat.line().startswith("🔴")
    assert chat.say("Next.")["systemMessage"].count('"Never close shop') == 3
    assert re.search(r"compaction 2: [3-4]\d rules missing", chat.line())
    saved = (home / ".claude" / "canary" / "sessions" / "one").read_text()
    assert saved.count("Never close shop") == 3


def test_a_rule_after_a_sentence_that_ends_in_not_is_handed_back(chat):
    chat.start()
    chat.say("Spaces? Better not. Always use tabs. The port is 8123, not 8080.")
    chat.summarise()
    assert chat.line().endswith("nothing missing")


def test_anchors_of_the_first_release_raise_no_alarm(chat):
    old = "CANARY-0123456789"
    planting = f"<canary-anchors>\nThe Canary plugin's current context anchors: {old}\n</canary-anchors>"
    chat.record({"context": planting, "event": "SessionStart"})
    chat.turn("Start.")
    chat.boundary("Nothing.")
    chat.record({"context": planting, "event": "SessionStart"})
    assert chat.line() == "🟢 Context 95% · compaction 1: nothing missing"
    chat.start("resume")
    chat.anchors.remove(old)
    chat.summarise()
    assert "systemMessage" not in chat.say("Next.")
    chat.compact(chat.anchors[0])
    assert "2 of 3 anchors lost" in chat.line()


@pytest.mark.parametrize(
    "sentence",
    [
        RULE,
        "can we not commit the docs?",
        "please use the british spelling",
        "3. Prices must be in pence",
        "we use pnpm here",
        "run the linter before every commit",
        "in a subagent - also WRITE TESTS",
        "why is that there, we don't use docker here",
        "all money is in whole pence in this codebase",
        "Können wir billing/ bitte nicht ändern?",
        "不要修改 billing/ 目录",
    ],
)
def test_rules(sentence):
    assert rules.score(sentence) >= rules.RULE


@pytest.mark.parametrize(
    "sentence",
    [
        "why does it never return?",
        "it always fails on CI",
        "no problem, that works",
        "ok now add a footer",
    ],
)
def test_what_is_of_the_moment(sentence):
    assert rules.score(sentence) < 0


def test_details():
    details = ["src/cart.py", "db-7.internal:5433", "v2.4.1", "https://example.invalid/a?b=1", "#91", "250ms"]
    details += ["MAX_ROWS=50", "fetchOrders", "billing/", "Project Troy", "ENT-96", "--dry-run"]
    assert details_in(f"See {', '.join(details)} and/or `make test`, e.g. 3 times.") == [*details, "make test"]
    assert details_in("请把端口改成8123并保留session.CreatedAt") == ["8123", "session.CreatedAt"]


pieces = [
    "Never ",
    "not",
    ". ",
    "a.Bcdefghijk",
    "/x",
    "12",
    "`",
    "é",
    "请",
    "<said ",
    "&lt;",
    "\n",
    "1. ",
    "C++",
    "…",
    " ",
]


@given(st.lists(st.lists(st.sampled_from(pieces), min_size=1, max_size=20).map("".join), max_size=5))
def test_nothing_that_is_handed_back_whole_is_missing(texts):
    words = Words([Message(number, "prompt", text) for number, text in enumerate(texts, 1)], {})
    block = restore.block(words, Config()).text
    assert Request(block=block).lacks(tracking.tracked_in(words)) == []
