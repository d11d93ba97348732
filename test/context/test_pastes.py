import pytest
from hypothesis import given
from hypothesis import strategies as st

from claude_canary.context.marks import CUT
from claude_canary.context.words import own_words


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
        "<hard_rules>\nNo new packages.\n</hard_rules>",
        "It says:\nTraceback (most recent call last):\nValueError: no\nexit status 1",
        "Goals\n" + "".join(f"  Page {number} loads fast\n  Soon\n" for number in range(50)).strip(),
        "Settings:\n" + "\n".join(f"SHOP_LIMIT_{number}={number * 7}" for number in range(50)),
        "Before each commit:\n" + "\n".join(f"$ make check-part-{number}" for number in range(50)),
        "```\n" + "\n".join(f"Never edit part {number} of the shop" for number in range(50)) + "\n```",
        "\n".join(f"{number}. Page {number} loads in 2 s (p95);" for number in range(50)),
        "\n".join(f"| page {number}  | GET /v1/{number}  | 200  | x |" for number in range(50)),
    ],
)
def test_what_people_write_stays_whole(message):
    assert own_words(message) == message


@pytest.mark.parametrize(
    "paste",
    [
        'Traceback (most recent call last):\n  File "a.py", line 3, in main\n    run(thing)\nValueError: no',
        "2026-01-02 10:00:00 started\nconnection was reset by the peer\n2026-01-02 10:00:01 retry\nERROR gave up",
        "def total(items):\n    for item in items:\n        yield item.price\n    return None",
        "import os\n\ndef main():\n    x = 1\n    print(x)\n\nmain()",
        '{\n  "name": "shop",\n  "private": true\n}',
        "npm ERR! missing script",
        'time="10:00" level=error msg="you must always run the migration"',
        "web-1  | you must always run the migration",
        "NAME    READY   STATUS    AGE\nweb-1   1/1     Running   2d",
        "a.c:3:5: error: unknown type\n    3 |     strng s;\n      ^~~~~~",
        "Name:      api-1\nEvents so far are these\n  Image:     shop:1.22\n  Ready:     False",
        "==402== Invalid write of size 2\n==402==    at 0x10A4F2: copy (a.c:88)",
        "--- FAIL: TestCart (0.00s)\n    cart_test.go:9: got 2\nFAIL\nexit status 1",
    ],
)
@pytest.mark.parametrize("fence", ["", "```"])
def test_a_long_paste_is_cut_whole_and_marked(paste, fence):
    lines = ["Look at this:", fence, *[paste] * 40, "exit status 1", fence, "Fix it without mocks."]
    assert own_words("\n".join(filter(None, lines))) == f"Look at this:\n{CUT}\nFix it without mocks."


def test_words_between_two_pastes_stay():
    log = "2026-01-02 10:00:00 retry\n" * 30
    between = "The second server shows the same thing."
    assert own_words(f"{log}\n{between}\n\n{log}and I want no mocks\n{log}").split() == (
        f"{CUT} {between} {CUT} and I want no mocks {CUT}".split()
    )


def test_words_on_the_line_of_a_paste_stay():
    packed = '{"id":1,"rows":[' + '{"a":1},' * 99 + "]}"
    assert own_words(f"I get {packed} so never touch billing/.") == f"I get {CUT} so never touch billing/."


def test_a_known_wrapper_leaves_no_mark():
    wrapper = "<app_context>plain <app_context>nested</app_context> words</app_context>"
    assert own_words(f"{wrapper}\nUse tabs.<ide_selection>x</ide_selection>") == "Use tabs."


def test_a_paste_of_rules_is_the_users():
    message = '<pasted_content id="a1">Never touch billing/.\nUse pnpm.</pasted_content id="a1"> And tabs.'
    assert own_words(message) == "Never touch billing/.\nUse pnpm.\n And tabs."


@given(
    st.lists(
        st.sampled_from(
            ["Never do it. ", "é", "\n", "\n\n", "```", "<ide_a>", "</ide_a>", "x = 1;\n" * 50, "word " * 90]
        )
    )
)
def test_all_that_is_kept_is_word_for_word(pieces):
    message = "".join(pieces)
    assert all(word in message for word in own_words(message).replace(CUT, " ").split())
