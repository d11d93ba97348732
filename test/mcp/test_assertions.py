import pytest

from claude_canary.errors import CanaryError
from claude_canary.mcp import assertions

VALUE = {
    "a": [{"b": "x"}, 2, True],
    "none": None,
    "one": 1,
    "text": "build 42 done",
    "it's == odd": "a]b",
    "größe": {"x-y": 0},
    "path": "C:\\tmp",
}


def judged(text, result=None, duration_ms=100):
    root = assertions.subject(result or {"structuredContent": VALUE})
    return assertions.judge(assertions.parse(text), root, duration_ms)


@pytest.mark.parametrize(
    ("holds", "fails"),
    [
        ("""$.a[0]['b'] == "x\"""", """$.a[0]['b'] == "X\""""),
        ("""$["a"][0].b=='x'""", "$.a[3] == null"),
        ("$.a[-1] == true", "$.a[-1] == 1"),
        ('$.text matches "[ok|done]"', '$.text matches "[ok|healthy]"'),
        ('$.text matches "[a-c|x-z]"', '$.text matches "[200, 204]"'),
        ("$.one<1.5", "$.one < 1"),
        ("$.one > -1", "$.a[2] > 0"),
        ("$.one <= 1", "$.text < 100"),
        ("$.one >= 1e0", "$.missing >= 0"),
        ("$.one == 1.0", "$.one == true"),
        ("$.one != false", "$.one != 1"),
        ('$.one != "2"', "$.missing != 1"),
        ('$.a == [{"b": "x"}, 2, true]', '$.a == [{"b": "x"}, 2, 1]'),
        ("$.none exists", "$.missing exists"),
        ("$.none == null", "$.missing == null"),
        ("$.größe.x-y exists", "$.text[0] exists"),
        (r"""$['it\'s == odd'] == "a]b" """, "$.none.deeper exists"),
        ('$.text contains "42"', "$.text contains 42"),
        ('$.a contains {"b": "x"}', '$.a contains "x"'),
        ("$.a contains 2", "$.a contains 1"),
        (r'$.path == "C:\\tmp"', '$ contains "a"'),
        (r'$.text matches "\b\d+ done$"', r'$.text matches "^\d+"'),
        (r'$.text matches "d \\d{2}"', '$.a matches "x"'),
        (r"$.path matches ':\\\\t'", '$.none matches "null"'),
        ("$.one matches '^1$'", "$.missing matches ''"),
        ("duration < 101ms", "duration < 100ms"),
        ("duration < 0.01m", "duration > 1h"),
        ("duration >= 100ms", "duration > 100ms"),
        ("  duration<0.2s ", "duration < 0.05 s"),
    ],
)
def test_each_form_can_hold_and_fail(holds, fails):
    assert judged(holds)[0]
    assert not judged(fails)[0]


def test_the_subject_is_structured_content_or_else_the_first_text_block():
    blocks = [{"type": "image"}, {"type": "text", "text": '{"n": 1}'}, {"type": "text", "text": '{"n": 2}'}]
    assert judged("$.n == 1", {"content": blocks})[0]
    assert judged("$.n == 3", {"content": blocks, "structuredContent": {"n": 3}})[0]
    assert judged("$ == []", {"content": blocks, "structuredContent": []})[0]
    assert judged("$ exists", {"content": blocks[:1]}) == (False, "the result has no structuredContent and no text")


def test_a_text_that_is_not_json_stands_for_itself():
    result = {"content": [{"type": "text", "text": "Echo: hi"}]}
    assert judged('$ contains "hi"', result)[0]
    assert judged("$.status exists", result) == (False, 'no ["status"] in "Echo: hi"')


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        (".a == 1", "single quotes"),
        ("$.a", "followed by"),
        ("$.a ==", "followed by"),
        ("$.a = 1", "followed by"),
        ("$.a exists 1", "followed by"),
        ("$.a[x] exists", "followed by"),
        ("$.aexists", "followed by"),
        ("duration < 3000", "3000ms"),
        ('$.a < "2"', "compare numbers"),
        ("$.a > 3s", "compare numbers"),
        ("$.a == ok", "in quotes"),
        ("$.a == NaN", "must be JSON"),
        ("$.a == " + "[" * 5000, "must be JSON"),
        (r'$.a == "\q"', "backslash"),
        ("$.a matches x", "in quotes"),
        ('$.a matches "("', "regular expression is invalid"),
    ],
    ids=lambda text: text[:20],
)
def test_what_cannot_be_read_is_refused_with_a_way_out(text, hint):
    with pytest.raises(CanaryError, match=hint):
        assertions.parse(text)


def test_a_pattern_that_backtracks_for_ever_fails(monkeypatch):
    monkeypatch.setattr("claude_canary.system.patterns.SECONDS", 0.3)
    holds, found = judged('$ matches "(a+)+$"', {"structuredContent": "a" * 60 + "!"})
    assert not holds
    assert "regular expression" in found


@pytest.mark.parametrize(
    ("value", "alike", "other"),
    [
        (0, ['"0"', "false"], ['"1"', "null", '""']),
        ("500", ["500"], ["50", '"500.0"']),
        (False, ['"false"', '"False"', "0"], ["true", "null"]),
        (None, ['"null"', '""', "0", "false"], ["1", "true"]),
        ("db down", ["true"], ["false", "null"]),
        (503, ["true"], ["false"]),
        ("None", ["false"], ["true"]),
        ([], ['"[]"', '""', "{}", "0"], ["null", "[0]", "1", '"x"']),
        ({}, ["0"], ["1"]),
        (["X", 5], ['"x"', "5", "2"], ["0", '"y"', "null"]),
        ("Error", ['"error"'], ['"errors"', '""']),
        ("Error: db down", ['"Error"', '"failed|error"'], ['"db"', '"Err"']),
        ("[ERROR] db down", ['"error"'], ['"down"']),
        ("errors: 0", [], ['"errors"']),
        ("http://a", [], ['"http"']),
    ],
)
def test_a_value_does_not_differ_by_its_quotes_or_case_alone(value, alike, other):
    result = {"structuredContent": {"a": value}}
    assert [operand for operand in (*alike, *other) if judged(f"$.a != {operand}", result)[0]] == other


@pytest.mark.parametrize("claim", ['contains ""', 'matches ""', 'matches "ok|"', 'matches "ok || fine"'])
def test_what_holds_of_any_text_is_refused_and_only_doubted_where_it_is_stored(claim):
    with pytest.raises(CanaryError, match="holds of any text"):
        assertions.parse_new(f"$.text {claim}")
    assert judged(f"$.text {claim}")[0]
    assert "holds of any text" in assertions.weakness(f"$.text {claim}")


def test_a_label_in_brackets_is_no_class():
    assert not judged('$.text matches "[ok]"')[0]
    assert judged('$ matches "^[ok]"', {"structuredContent": "[ok] up"})[0]


@pytest.mark.parametrize(
    ("value", "alike", "other"),
    [
        ({"state": "down"}, ['"down"', '"state"', "true"], ['"up"', "false", "null", "{}", '""', '{"state": "up"}']),
        ([{"state": "down"}], ['"down"'], ['"up"', "[]", "0"]),
        ({"db": {"ok": False}, "error": None}, ["false"], ['"error"']),
        ("not found", ['"not*"', '"not.*"', '"gone|not found"', '["gone", "not found"]'], ['"*"', '"no"', '"x*"']),
        (["disk full"], ['"disk*"', "true"], ['"net*"']),
        ("error\n", ['"error"', '"fail,error"', '"/error/"'], ['"err"']),
        (503, ['"5*"', "[500, 503]"], ['"4*"', "[500]"]),
    ],
)
def test_a_difference_that_was_certain_shows_nothing(value, alike, other):
    result = {"structuredContent": {"a": value}}
    assert [operand for operand in (*alike, *other) if judged(f"$.a != {operand}", result)[0]] == other


@pytest.mark.parametrize(("weak", "sound"), [("(ok)?", "^(ok)?$"), (r"\w*", r"\w+"), ("[^x]*", "^[^x]*$")])
def test_a_pattern_that_needs_nothing_is_refused(weak, sound):
    assertions.parse_new(f'$.text matches "{sound}"')
    with pytest.raises(CanaryError, match="holds of any text"):
        assertions.parse_new(f'$.text matches "{weak}"')


def test_a_pattern_that_starts_by_forbidding_is_about_the_start():
    assert not judged('$.text matches "(?!build).+"')[0]
    assert judged('$.text matches "(?!error).+"')[0]


def test_a_value_under_a_secret_key_is_not_shown():
    result = {"structuredContent": {"password": "madeUp12345", "state": "down"}}
    assert "madeUp" not in judged('$.password == "x"', result)[1]
    assert judged('$.state == "up"', result)[1] == '"down"'


def test_a_pattern_in_another_dialect_is_understood_or_refused():
    assert judged('$.text matches "/BUILD/i"')[0]
    assert judged('$.text matches "bu*"')[0] and not judged('$.text matches "ok*"')[0]
    with pytest.raises(CanaryError, match="Python has no classes"):
        assertions.parse('$.text matches "[[:digit:]]"')


@pytest.mark.parametrize(
    ("part", "saying", "denying"),
    [
        ("healthy", ["db healthy", "unhealthy, then healthy"], ["unhealthy", "Not healthy", "non-healthy"]),
        ("ok", ["ok", "okay", "status_ok", "\x1b[32mok"], ["broken token", "not ok"]),
        ("Ready", ["isReady"], ["NotReady"]),
        ("connected", ["reconnected"], ["Disconnected"]),
        ("found", ["not found", "unfounded"], []),
    ],
)
def test_a_text_does_not_contain_a_good_state_that_it_denies(part, saying, denying):
    holding = [one for one in (*saying, *denying) if judged(f'$ contains "{part}"', {"structuredContent": one})[0]]
    assert holding == saying
