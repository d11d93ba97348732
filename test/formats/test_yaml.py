import json
import math
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claude_canary.errors import CanaryError
from claude_canary.formats import tree, yaml


def read(text):
    return yaml.parse(text, "a.yml").plain()


def test_the_yaml_test_suite_is_read_right_or_refused(corpus):
    outcomes = Counter()
    for line in (corpus / "yaml-test-suite.jsonl").read_text(encoding="utf-8").split("\n")[:-1]:
        case = json.loads(line)
        try:
            value = read(case["yaml"])
        except CanaryError as error:
            assert case.get("invalid") or "are not supported" in error.message, case["id"]
            outcomes["invalid" if case.get("invalid") else error.message.split()[1]] += 1
        else:
            assert not case.get("invalid") and value == case["value"], case["id"]
            outcomes["right"] += 1
    assert outcomes == {"right": 215, "tags": 24, "directives": 17, "invalid": 94}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("allow: &a1\n  - src/**\nrequire: *a1", {"allow": ["src/**"], "require": ["src/**"]}),
        ('a: "one\n  two\\\n  \\ three\n\n  four"', {"a": "one two three\nfour"}),
        ("a: one\n  two # not three", {"a": "one two"}),
        ("a: |-\n  one\n\n    two\nb: >\n  one\n  two\n\n  three\n", {"a": "one\n\n  two", "b": "one two\nthree\n"}),
        ("a: |+\n  # kept\n\nb: |2\n    c", {"a": "# kept\n\n", "b": "  c\n"}),
        ("- repo://fixture/{path}\n- Bash(rm *)\n- a#b", ["repo://fixture/{path}", "Bash(rm *)", "a#b"]),
        ("[2025-11-25, 1.0.0, yes, on, 100_000, 1:30]", ["2025-11-25", "1.0.0", "yes", "on", "100_000", "1:30"]),
        ("[010, 0x1F, 0o17, 1e3, -.inf, TRUE, ~, '1']", [10, 31, 15, 1000.0, -math.inf, True, None, "1"]),
        ("1.10: a\nNULL: {007: b}", {"1.10": "a", "NULL": {"007": "b"}}),
        ("a: [\n  b, # why\n  c: d,\n]\ne:\n- f", {"a": ["b", {"c": "d"}], "e": ["f"]}),
        ('{\n\t"a":"\\ud83d\\udc24\\/",\n\t"b":[]\n}', {"a": "🐤/", "b": []}),
        ("\ufeff---\r\nназвание: |\r\n  試験\r\n...\r\n", {"название": "試験\n"}),
        ("# nothing", None),
    ],
)
def test_reads(text, value):
    assert repr(read(text)) == repr(value)


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("a: 1\nb: 2\na: 3", 3, 'duplicate key "a"; it is already set on line 1'),
        ("{a: 1,\n'a': 2}", 2, "duplicate key"),
        ("a: 1\nprompt: Fix this: now", 2, 'put text that holds ": " in quotes'),
        ("a:\n  - **/*.ts", 2, "put it in quotes"),
        ("a: {{workspace}}/b", 1, "put it in quotes"),
        ("a: [ -f x ] && y", 1, "put the whole value in quotes"),
        ("a: @file", 1, "put it in quotes"),
        ('a: "C:\\dir"', 1, "unknown escape \\d"),
        ('a: "b\nc: d', 1, 'this " is not closed'),
        ("a: [b,\nc: d\n", 1, "is not closed"),
        ("a:\n\tb: 1", 2, "a tab cannot indent"),
        ("a:\n    b: 'c'\n  d: 2", 3, "check its indentation"),
        ("a: 1\nb:2", 2, "put a space after the colon"),
        ("a:\xa01\nb: 2", 1, "no-break space"),
        ("a: 1\nb:\xa02", 2, "no-break space"),
        ("a: 1\n- b", 2, "a list item stands among keys"),
        ("a: &a [*a]", 1, "no finished anchor"),
        ("a: 1\nb: \x1b", 2, "control character"),
        ("a: !!str b", 1, "tags"),
        ("%YAML 1.2\n---\na", 1, "directives"),
        ("a: 1\n---\nb: 2", 2, "multiple documents"),
        ("[a]: b", 1, "complex keys"),
        ("? - a\n: b", 1, "complex keys"),
        (": b", 1, "empty keys"),
        ("a: &a {b: 1}\nc:\n  <<: *a", 3, "merge keys"),
    ],
)
def test_refuses_with_line_and_fix(text, line, message):
    with pytest.raises(CanaryError) as raised:
        read(text)
    assert str(raised.value).startswith(f"a.yml:{line}: ")
    assert message in str(raised.value)


def chain(count, first, template):
    return f"a0: &a0 {first}\n" + "".join(
        f"a{n + 1}: &a{n + 1} {template.replace('*', f'*a{n}')}\n" for n in range(count)
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[" * 10_000, tree.TOO_DEEP),
        ("&a {a: " * 10_000, tree.TOO_DEEP),
        ("- " * 10_000, tree.TOO_DEEP),
        ("".join(" " * level + "a: &a\n" for level in range(500)), tree.TOO_DEEP),
        (chain(200, "x", "[*]"), tree.TOO_DEEP),
        (chain(20, "x", "[*, *, *, *]"), tree.TOO_MANY),
        (chain(10, "x" * 100_000, "[*, *]"), tree.TOO_LONG),
        ("9" * 5000, tree.TOO_MANY_DIGITS),
    ],
    ids=range(8),
)
def test_limits(text, message):
    with pytest.raises(CanaryError, match=message):
        read(text)


def test_dump_is_readable():
    value = {"name": "a b", "prompt": "One.\n  Two.\n", "script": [{"tool": "Read", "input": {}}], "x": ["**", "no", 1]}
    assert yaml.dump(value).splitlines() == [
        "name: a b",
        "prompt: |",
        "  One.",
        "    Two.",
        "script:",
        "  - tool: Read",
        "    input: {}",
        "x:",
        '  - "**"',
        '  - "no"',
        "  - 1",
    ]


PIECES = [
    *" \t\n\r-?:,[]{}#&*!|>'\"%\\a1.\x85\u2028\ufeff",
    "\n  ",
    ": ",
    "- ",
    "---",
    "...",
    "<<",
    "null",
    "&a ",
    "*a",
]
AWKWARD = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
TEXTS = AWKWARD | st.text(st.characters(exclude_categories=["Cs"]), max_size=10) | st.just("k" * 1100)
SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | TEXTS
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=12)


@given(VALUES)
def test_what_is_dumped_or_written_as_json_reads_back_the_same(value):
    assert repr(read(yaml.dump(value))) == repr(value)
    if "Infinity" not in json.dumps(value):
        assert repr(read(json.dumps(value, indent=1))) == repr(value)


@given(AWKWARD)
def test_any_text_is_read_or_refused_with_a_line(text):
    try:
        value = read(text)
    except CanaryError as error:
        assert error.details["line"] >= 1
    else:
        assert read(yaml.dump(value)) == value
