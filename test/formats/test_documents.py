import sys

import pytest

from claude_canary.errors import CanaryError
from claude_canary.formats import documents, tree

SAME = {
    "a.yml": 'name: é\n\nsteps:\n  - text: "x"\n  -\n    count: 2\n    day: 2025-11-25\n',
    "a.JSON": '{"name": "é",\n\n"steps": [\n{"text": "x"},\n{\n"count": 2,\n"day": "2025-11-25"}]}',
    "a.toml": 'name = "é"\n\n[[steps]]\ntext = "x"\n[[steps]]\ncount = 2\nday = 2025-11-25\n',
}


@pytest.mark.parametrize(("name", "text"), [*SAME.items(), ("json.yaml", SAME["a.JSON"])], ids=[*SAME, "json.yaml"])
@pytest.mark.parametrize(("start", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_each_format_gives_the_same_values_and_lines(tmp_path, name, text, start, line_end):
    path = tmp_path / name
    path.write_bytes((start + text.replace("\n", line_end)).encode())
    root = documents.load(path)
    assert root.plain() == {"name": "é", "steps": [{"text": "x"}, {"count": 2, "day": "2025-11-25"}]}
    count = root.value["steps"].value[1].value["count"]
    assert str(count.error("too few", "add some")) == f"{path}:6: too few; add some"


def test_toml_lines_follow_nested_tables_and_skip_long_strings():
    text = '[[a]]\n[[a]]\ntext = """\nb.c = 1\n"""\nb.c = 2\n[a."d.e"]\nf = [\n  3,\n]\n'
    second = documents.parse(text, "a", "toml").value["a"].value[1].value
    assert second["b"].value["c"].line == 6
    assert second["d.e"].value["f"].value[0].line == 8


@pytest.mark.parametrize(
    ("syntax", "text", "message"),
    [
        ("json", '{"a": 1,\n"a": 2}', 'a:2: duplicate key "a"; it is already set on line 1'),
        ("json", '{"a": 1,\n}', "a:1: invalid JSON: a comma before '}'; remove it"),
        ("json", "[1\n2]", "a:2: invalid JSON: expected ',' or ']'"),
        ("json", "[\n// why\n]", "JSON has no comments"),
        ("json", "{'a': 1}", "double quotes only"),
        ("json", '{"a" 1}', "expected ':'"),
        ("json", '["C:\\dir"]', "unknown escape"),
        ("json", '["a\nb"]', "a:1: invalid JSON: a string is not closed"),
        ("json", "[NaN]", "expected a value"),
        ("json", "", "found the end of the file"),
        ("json", "{} {}", "expected the end of the file"),
        ("json", "[" * 5000, tree.TOO_DEEP),
        ("json", "9" * 5000, tree.TOO_MANY_DIGITS),
        ("toml", "a = 1\na = 2\nb = 3", "a:2: invalid TOML: Cannot overwrite"),
        ("toml", "a = " + "[" * 5000 + "]" * 5000, tree.TOO_DEEP),
        ("toml", "a." * 50_000 + "a = 1", tree.TOO_DEEP),
        ("yaml", " " * (tree.MAX_CHARACTERS + 1), tree.TOO_LONG),
    ],
    ids=lambda value: value[:20],
)
def test_refuses(syntax, text, message):
    with pytest.raises(CanaryError) as raised:
        documents.parse(text, "a", syntax)
    assert message in str(raised.value)


@pytest.mark.parametrize(("syntax", "text"), [("yaml", "[1, 2, 3]"), ("json", "[1, 2, 3]"), ("toml", "a = [1, 2]")])
def test_values_are_counted(monkeypatch, syntax, text):
    monkeypatch.setattr(tree, "MAX_VALUES", 3)
    with pytest.raises(CanaryError, match=tree.TOO_MANY):
        documents.parse(text, "a", syntax)


def test_toml_without_a_parser_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "tomllib", None)
    monkeypatch.setitem(sys.modules, "tomli", None)
    with pytest.raises(CanaryError, match="pip install tomli"):
        documents.parse("", "a.toml", "toml")


def test_a_value_in_memory_has_no_lines_and_the_same_limits():
    root = documents.from_value({"a": (1, None)}, "the request")
    assert root.plain() == {"a": [1, None]}
    assert str(root.value["a"].error("wrong")) == "the request: wrong"
    endless = []
    endless.append(endless)
    with pytest.raises(CanaryError, match=tree.TOO_DEEP):
        documents.from_value(endless, "the request")
