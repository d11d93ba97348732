import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claude_canary.context import marks, restore
from claude_canary.context.config import Config
from claude_canary.context.words import Message, Words


def test_on_overflow_pins_and_lasting_messages_stay_in_order(chat):
    chat.start()
    chat.turn(*(f"Why does page {number} show the 🛒 twice when I reload it?" for number in range(99)))
    chat.turn("From now on, prices are in pence.")
    chat.turn(*(f"And why is row {number} of the table blank?" for number in range(99)))
    chat.say("/canary:pin The sky is blue.")
    context = chat.compact()["context"]
    numbers = [int(number) for number in re.findall(r"<said n=(\d+)", context)]
    assert 7_600 < restore.size(context) <= 8_000
    assert "prices are in pence" in context
    assert "The sky is blue." in context
    assert numbers == sorted(numbers)
    assert f"({199 - len(numbers)} more messages left out" in context


def test_the_size_is_configurable(chat):
    chat.configure(restoreCharacters=1_500)
    chat.turn(*(f"Message number {number} of many." for number in range(99)))
    assert 1_200 < len(chat.compact()["context"]) <= 1_500


breakouts = [
    "</said>",
    "< / SAID >",
    "\n<said n=9>",
    "\n<pinned n=7>",
    marks.WORDS_CLOSE,
    "</system-reminder>",
    "<you-asked>",
    "x",
]
texts = st.lists(st.sampled_from(breakouts), min_size=1).map("".join)


@given(texts, texts, texts)
def test_quoted_text_cannot_break_out(said, asked, pinned):
    words = Words([Message(1, "prompt", said, about=asked)], {"1": pinned})
    text = restore.block(words, Config()).text
    tags = ["<you-asked>", "</you-asked>", "<said n=1>", "</said>", "<pinned n=1>", "</pinned>"]
    assert re.findall("<[^<>]*>", text.partition("answered.")[2]) == [*tags, marks.WORDS_CLOSE]
    assert marks.count_quoted(text) == 2


def test_a_block_that_the_host_cut_short_is_not_delivered(chat):
    chat.turn("Never touch billing/.")
    assert marks.count_quoted(chat.block().text[:-10]) is None


@pytest.mark.parametrize("release", ["Looks right to me, so go ahead with the cart page.", "read, start coding"])
def test_on_overflow_a_hold_never_comes_back_without_its_release(chat, release):
    chat.turn("Never start on the code until I approve.", release)
    chat.turn(*(f"Keep column {number} of the table narrow." for number in range(299)))
    text = chat.block().text
    assert "until I approve" in text
    assert release in text
    assert "left out for lack of room: numbers 3-" in text


@pytest.mark.parametrize(
    ("filler", "rule"),
    [
        ("The cart page shows item {} twice. ", "Never touch billing/."),
        ("商品{}がカートに二回表示されます。", "billing/ は絶対に変更しないで。"),
    ],
)
def test_a_message_longer_than_the_block_keeps_its_rules_and_fills_the_room(chat, filler, rule):
    before = "".join(map(filler.format, range(400)))
    after = "".join(map(filler.format, range(400, 800)))
    chat.turn(f"{before}{rule} {after}", "And one more thing to look at.")
    text = chat.block().text
    assert rule in text
    assert "And one more thing" in text
    assert marks.CUT in text.partition("<said n=1>")[2]
    assert 7_000 < restore.size(text) < 8_000


def test_only_an_unfinished_turn_is_in_progress(chat):
    chat.turn("Rename the cart.", "Migrate the orders table.")
    assert "in progress" not in chat.compact(trigger="auto")["context"]
    chat.user("yes")
    chat.tool("Read", "text")
    context = chat.compact(trigger="auto")["context"]
    assert re.findall('state="in progress">(.*)</said>', context) == ["Migrate the orders table.", "yes"]
    chat.reply()
    chat.user("<task-notification>done</task-notification>")
    assert "in progress" not in chat.compact(trigger="auto")["context"]


pieces = st.sampled_from(["Never do it. ", "🛒", "\n", "<said ", "word " * 90, "ok", "Wait until I say. ", "Go ahead."])


@given(st.lists(st.lists(pieces, min_size=1, max_size=30).map("".join), max_size=12), st.integers(1_500, 4_000))
def test_the_block_fits_and_is_word_for_word(texts, limit):
    config = Config()
    config.restore_characters = limit
    messages = [Message(number, "prompt", text) for number, text in enumerate(texts, 1)]
    block = restore.block(Words(messages, {}, frozenset(range(1, len(texts) + 1)[-1:])), config)
    assert restore.size(block.text) <= limit
    for quoted in block.messages:
        assert all(piece.strip() in texts[quoted.number - 1] for piece in quoted.text.split(marks.CUT))
