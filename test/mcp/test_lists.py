import itertools

import pytest

from claude_canary.errors import CanaryError
from claude_canary.mcp.lists import TEMPLATES, TOOLS, read_list
from claude_canary.mcp.wire import Message

REFUSED = Message({"error": {"code": -32602, "message": "Invalid cursor"}})
UNKNOWN = Message({"error": {"code": -32601, "message": "Method not found"}})


def page(names, **more):
    return Message({"result": {"tools": [{"name": name} for name in names], **more}})


def read(pages, declared=True):
    found = read_list(TOOLS, lambda params: pages[params.get("cursor")], declared, [])
    return "".join(item["name"] for item in found)


@pytest.mark.parametrize(
    "pages",
    [
        {None: page("a", nextCursor="x"), "x": page("", nextCursor="y"), "y": page("bc", nextCursor=None)},
        {None: page("ab", nextCursor=""), "": page("c")},
        {None: page("ab", nextCursor="x"), "x": page("c", nextCursor=""), "": page("ab", nextCursor="x")},
        {None: page("abc", nextCursor=""), "": page("abc", nextCursor="")},
        {None: page("abc", nextCursor=""), "": REFUSED},
        {None: page("abc", nextCursor="x"), "x": page("abc", nextCursor="x")},
        {None: page("ab", nextCursor="x"), "x": page("bc")},
    ],
    ids=["empty page", "real empty cursor", "empty as end", "one page", "empty refused", "stuck cursor", "overlap"],
)
def test_reads_each_item_once(pages):
    assert read(pages) == "abc"


def test_follows_one_cursor_while_its_pages_advance():
    answers = iter([page("a", nextCursor="x"), page("b", nextCursor="x"), page("c")])
    assert len(read_list(TOOLS, lambda params: next(answers), True, [])) == 3


@pytest.mark.parametrize(
    "pages",
    [
        {None: page("a", nextCursor="x"), "x": REFUSED},
        {None: page("a", nextCursor="x"), "x": page("b", nextCursor="y"), "y": page("c", nextCursor="x")},
        {None: UNKNOWN},
        {None: Message({"result": {}})},
        {None: Message({"result": {"tools": [{"title": "no name"}]}})},
        {None: page("a", resultType="partial")},
    ],
)
def test_a_cut_off_list_is_an_error(pages):
    with pytest.raises(CanaryError, match="tools/list"):
        read(pages)


def test_an_endless_list_is_an_error():
    count = itertools.count()
    with pytest.raises(CanaryError, match="1,000 pages"):
        read_list(TOOLS, lambda params: page([str(next(count))], nextCursor=str(next(count))), True, [])


def test_what_a_server_does_not_have_is_empty():
    assert read({None: UNKNOWN}, declared=False) == ""
    assert read({None: Message({"result": {"tools": None}})}) == ""
    assert read_list(TEMPLATES, lambda params: UNKNOWN, True, []) == []
