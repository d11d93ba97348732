import json
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claude_canary.context import state, statusline
from claude_canary.context.config import Config
from claude_canary.context.health import assess
from claude_canary.context.ledger import DETAIL, RULE, Compaction, Ledger, Tracked


def after(anchors_lost=0, rules=0, details=0, text="No jargon."):
    compaction = Compaction(2, ["a", "b", "c"], {})
    compaction.lost = compaction.anchors[:anchors_lost]
    compaction.missing = [Tracked(RULE, text, 1)] * rules + [Tracked(DETAIL, "8080", 1, False)] * details
    for each in compaction.missing:
        each.since = 2
    return compaction


def health(last, tokens=None, left=None, config=None):
    return assess(last, Ledger(), True, tokens, left, config or Config())


@pytest.mark.parametrize(
    ("last", "tokens", "left", "line"),
    [
        (None, None, None, "🟢 Context 100% · health, not fullness"),
        (None, 44_000, 88, "🟢 Context 94% · healthy"),
        (None, 110_000, 70, "🟢 Context 85% · 110k tokens"),
        (None, 256_000, 70, "🟡 Context 69% · 256k tokens, recall may suffer"),
        (None, 950_000, 50, "🔴 Context 38% · 950k tokens, recall may suffer"),
        (None, 90_000, 10, "🟡 Context 54% · 10% until auto-compact"),
        (after(), None, None, "🟢 Context 95% · compaction 2: nothing missing"),
        (after(details=40), None, None, "🟢 Context 85% · compaction 2: 40 old details left out"),
        (after(1), 20_000, 90, "🟡 Context 65% · compaction 2: 1 of 3 anchors lost · /canary:status"),
        (after(3), 20_000, 90, "🟡 Context 65% · compaction 2: 3 of 3 anchors lost · /canary:status"),
        (after(rules=1), None, None, '🟡 Context 60% · compaction 2: 1 rule missing · /canary:status · "No jargon."'),
        (after(3, 4), None, None, '🔴 Context 35% · compaction 2: 4 rules missing · /canary:status · "No jargon."'),
        (
            after(1),
            150_000,
            4,
            "🟡 Context 46% · compaction 2: 1 of 3 anchors lost · 4% until auto-compact · 150k tokens",
        ),
    ],
)
def test_lines(last, tokens, left, line):
    assert statusline.render(health(last, tokens, left), 96) == line


@given(st.integers(0, 100), st.none() | st.integers(1, 10**7), st.integers(0, 160), st.text(min_size=1))
def test_a_loss_is_never_green_and_the_line_fits(threshold, tokens, columns, rule):
    config = Config()
    config.warning_below = threshold
    config.critical_below = 0
    found = health(after(rules=1, text=rule), tokens, config=config)
    line = statusline.render(found, columns)
    assert found.level == "warning"
    assert line.isprintable()
    assert len(line) + len(line[:1]) <= columns


def test_a_narrow_line_keeps_the_loss():
    assert statusline.render(health(after(2), 150_000), 40) == "🟡 Context 65% · 2 of 3 anchors lost"


@pytest.fixture
def begun(chat):
    chat.start()
    chat.say("Start.")
    return chat


@pytest.mark.parametrize(
    ("tokens", "used", "size", "variables", "left"),
    [
        (160_000, 80, 200_000, {}, 4),
        (333_000, 83, 1_000_000, {}, 9),  # it compacts at 400k, which only the share tells
        (64_000, 32, 200_000, {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "100000"}, 4),
        (81_000, 41, 200_000, {"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "50"}, 10),
        (160_000, 80, 200_000, {"CLAUDE_CODE_MAX_OUTPUT_TOKENS": "8000"}, 11),
        (160_000, 80, None, {"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "soon"}, 4),
    ],
)
def test_the_countdown(begun, monkeypatch, tokens, used, size, variables, left):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert f" {left}% until auto-compact" in begun.line(tokens, used, size)


@pytest.mark.parametrize("way", ["DISABLE_COMPACT", "DISABLE_AUTO_COMPACT", ".claude.json", ".claude/settings.json"])
def test_no_countdown_without_automatic_compaction(begun, home, monkeypatch, way):
    if way.startswith("."):
        (home / way).write_text('\ufeff{\r\n  "autoCompactEnabled": false\r\n}', encoding="utf-8")
    else:
        monkeypatch.setenv(way, "1")
    assert begun.line(160_000, 80, 200_000) == "🟢 Context 80% · 160k tokens"


def test_a_reply_of_unknown_size_is_not_green(begun):
    begun.reply(tokens=0)
    assert begun.line() == "⚪ Context unknown · size unknown"


def test_the_first_draw_waits_for_the_first_hook(chat, monkeypatch):
    monkeypatch.setattr(state, "FLUSH_SECONDS", 15)
    hook = threading.Timer(0.05, chat.hook, ["SessionStart"], {"source": "startup"})
    hook.start()
    assert chat.line().startswith("🟢 Context 100%")
    hook.join()


def test_the_command_prints_utf8_whatever_the_locale(begun, canary):
    env = {"LANG": "C", "LC_ALL": "C", "COLUMNS": "12"}
    done = canary("statusline", input=json.dumps(begun.given()), env=env)
    assert (done.returncode, done.stdout) == (0, "🟢 97%\n")
    done = canary("statusline", input="not JSON")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
