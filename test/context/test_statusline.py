import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claude_canary.context import statusline
from claude_canary.context.config import Config
from claude_canary.context.health import assess
from claude_canary.context.ledger import Compaction


def after(lost, total=3):
    compaction = Compaction(2, [str(number) for number in range(total)], {})
    compaction.lost = compaction.anchors[:lost]
    return compaction


@pytest.mark.parametrize(
    ("last", "tokens", "used", "line"),
    [
        (None, 44_000, 11, "🟢 Context 94%"),
        (None, 110_000, 28, "🟢 Context 85% · 110k tokens"),
        (None, 256_000, 26, "🟡 Context 69% · 256k tokens, recall may suffer"),
        (None, 950_000, 50, "🔴 Context 38% · 950k tokens, recall may suffer"),
        (None, 90_000, 90, "🟡 Context 54% · 90% of the way to compaction"),
        (None, None, None, "⚪ Context unknown · size unknown"),
        (after(0), 20_000, 5, "🟢 Context 95% · 3 anchors kept in compaction 2"),
        (after(1), 20_000, 5, "🟡 Context 68% · 1 of 3 anchors lost in compaction 2"),
        (after(3), None, None, "🔴 Context 35% · 3 of 3 anchors lost in compaction 2 · size unknown"),
        (after(0, 0), 20_000, 5, "⚪ Context unknown · no anchors went into compaction 2"),
    ],
)
def test_lines(last, tokens, used, line):
    assert statusline.render(assess(last, True, {}, tokens, used, Config()), 0, 200) == line


@given(st.integers(1, 20), st.integers(0, 100), st.none() | st.integers(1, 10**7), st.integers(0, 120))
def test_a_loss_is_never_green_and_the_line_fits(total, threshold, tokens, columns):
    config = Config()
    config.warning_below, config.critical_below = threshold, 0
    health = assess(after(1, total), True, {}, tokens, None, config)
    line = statusline.render(health, 12, columns)
    assert health.level == "warning"
    assert len(line) + len(line[:1]) <= columns


def test_a_narrow_line_keeps_the_loss():
    health = assess(after(2), True, {}, 150_000, None, Config())
    assert statusline.render(health, 3, 40) == "🟡 Context 52% · 2 of 3 anchors lost"


def test_the_false_zero_after_compact_is_not_a_size(chat):
    chat.start()
    chat.say("Start.")
    chat.compact(chat.context)
    assert chat.line(0, 0).endswith("size unknown")


def test_the_command_prints_utf8_whatever_the_locale(chat, canary):
    chat.start()
    chat.say("Start.")
    done = canary("statusline", input=json.dumps(chat.given()), env={"LANG": "C", "LC_ALL": "C", "COLUMNS": "10"})
    assert (done.returncode, done.stdout) == (0, "🟢 97%\n")
    done = canary("statusline", input="not JSON")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
