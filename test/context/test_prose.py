import pytest
from hypothesis import given
from hypothesis import strategies as st

from claude_canary.context.pastes import CUT
from claude_canary.context.prose import LONG, own_words


@pytest.mark.parametrize(
    "message",
    [
        "can we not commit the docs?",
        "WRITE TESTS",
        "no mocks",
        "不要修改 billing/ 目录",
        "Не трогай billing/.",
        "Keep ports 8080, 9090 and 3000 free",
        "WARNING: never touch billing/",
        "name each branch feat/{ticket}",
        "Rules:\n- indent = 2\n- run `make test && make lint;` first\n    - and only then commit",
        "<rule>Tabs, and not spaces, in this repository.</rule>",
        "continue until all are done",
        "DEBUG must stay off in production",
        "--- IMPORTANT: never touch billing/ ---",
        "at most 3 retries, and always use port localhost:8080",
        "Use snake_case (never camelCase);",
        "<my-button> must never be used directly",
        "● Never touch billing/\n● Use pnpm only\n● No new deps",
        "Rules:\n    Never touch billing/\n    Use pnpm only\n    No new deps",
        "Do not edit these:\npackages/billing_v2/src/invoice_2024.py\npackages/billing_v2/src/ledger_2024.py",
        "Always run ```make lint``` before commit",
        "Project rules\n~~~~~~\nNever touch billing/.",
    ],
)
def test_what_people_write_stays_whole(message):
    assert own_words(message) == message


@pytest.mark.parametrize(
    "message", ["yes", "OK, go ahead!", "let’s do it", "2", "👍", "ja, weiter", "好的", "```\nx\n```"]
)
def test_a_bare_go_ahead_or_paste_is_nothing(message):
    assert own_words(message) == ""


@pytest.mark.parametrize(
    "paste",
    [
        "```py\nplain words in a fence\n```",
        'Traceback (most recent call last):\n  File "a.py", line 3, in main\n    run the thing\nValueError: no',
        "2026-01-02 10:00:00 started\nconnection was reset by the peer\n2026-01-02 10:00:01 retry\nERROR gave up",
        "def total(items):\n    for item in items:\n        yield item.price\n    return None",
        '{\n  "name": "shop",\n  "private": true\n}',
        "$ npm test\nnpm ERR! missing script",
        "<app_context>plain <app_context>nested</app_context> words</app_context>",
        'time="10:00" level=error msg="you must always run the migration"',
        "web-1  | you must always run the migration",
        "NAME    READY   STATUS    AGE\nweb-1   1/1     Running   2d",
        "a.c:3:5: error: unknown type\n    3 |     strng s;\n      ^~~~~~",
    ],
)
def test_pastes_are_cut_and_marked(paste):
    assert own_words(f"Look at this:\n{paste}\nFix it without mocks.") == f"Look at this:\n{CUT}\nFix it without mocks."


@pytest.mark.parametrize(
    ("filler", "rule"),
    [
        ("The cart page shows item {} twice. ", "Never touch billing/."),
        ("商品{}がカートに二回表示されます。", "billing/ は絶対に変更しないで。"),
    ],
)
def test_a_long_message_keeps_what_looks_meant_to_last(filler, rule):
    half = "".join(filler.format(number) for number in range(80))
    kept = own_words(f"{half}{rule} {half.upper()}")
    assert rule in kept
    assert CUT in kept
    assert len(kept) < LONG + 100


def test_code_with_blank_lines_is_cut_whole():
    code = "import os\n\ndef main():\n    x = 1\n    print(x)\n\nmain()"
    assert own_words(f"Why does this fail?\n\n{code}\n\nNo mocks.") == f"Why does this fail?\n\n{CUT}\n\nNo mocks."


def test_a_paste_of_rules_is_the_users():
    message = '<pasted_content id="a1">Never touch billing/.\nUse pnpm.</pasted_content id="a1"> And tabs.'
    assert own_words(message) == "Never touch billing/.\nUse pnpm.\n And tabs."


@given(st.lists(st.sampled_from(["Never do it. ", "é", "\n", "\n\n", "```", "<a-b>", "</a-b>", "$ x", "word " * 90])))
def test_all_that_is_kept_is_word_for_word(pieces):
    message = "".join(pieces)
    assert all(word.strip("é") in message for word in own_words(message).replace(CUT, " ").split())
