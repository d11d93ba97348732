import pytest

from claude_canary.host.prompt_cache import LOOKBACK, simulate
from claude_canary.host.requests import Request

MARK = {"cache_control": {"type": "ephemeral"}}
LONG = "word " * 2000


def request(*said, tool="Reads.\nAny file.", agent=None, marked=-1, header="a", **more):
    messages = [{"role": "user", "content": text} for text in said]
    messages[marked]["content"] = [{"type": "text", "text": said[marked], **MARK}]
    body = {
        "model": "opus",
        "tools": [{"name": "Bash", "description": "Runs."}, {"name": "Read", "description": tool}],
        "system": [
            {"type": "text", "text": f"x-anthropic-billing-header: cch={header};"},
            {"type": "text", "text": LONG, **MARK},
        ],
        "messages": messages,
    }
    return Request({**body, **more}, agent)


def test_a_growing_conversation_reads_all_that_came_before():
    use = simulate([request("one"), request("one", "two", header="b")])
    first, second = use.requests
    assert (first.read_tokens, first.written_tokens) == (0, first.tokens)
    assert (second.read_tokens, second.blocks_read, second.blocks) == (first.tokens, 4, 5)
    assert second.broke is None
    assert use.uncached_tokens == second.tokens
    assert 0.49 < use.read_share < 0.5


def test_a_shared_block_does_not_keep_the_marker_of_its_request():
    body = {"tools": [{"name": "Read"}], "messages": [{"role": "user", "content": [{"type": "text", "text": LONG}]}]}
    marked, unmarked = simulate([Request({**body, **MARK}), Request(body)]).requests
    assert marked.written_tokens and not unmarked.read_tokens


def test_one_changed_line_of_a_tool_loses_everything_and_is_named():
    second = simulate([request("one"), request("one", "two", tool="Reads.\nSome files.")]).requests[1]
    assert (second.read_tokens, second.blocks_kept) == (0, 1)
    assert (second.broke.place, second.broke.lines) == ("tool Read", ("Any file.", "Some files."))


@pytest.mark.parametrize(
    ("change", "place", "blocks_read"),
    [({"model": "haiku"}, "model", 0), ({"thinking": {"type": "adaptive"}}, "parameter thinking", 3)],
)
def test_the_model_and_thinking_are_part_of_the_key(change, place, blocks_read):
    second = simulate([request("one"), request("one", "two", **change)]).requests[1]
    assert (second.broke.place, second.blocks_read) == (place, blocks_read)


def test_what_follows_the_last_marker_is_not_stored_and_may_change_freely():
    first, second = simulate([request("one", "notes", marked=0), request("one", "other")]).requests
    assert [block.text for block in first.unmarked] == ["notes"]
    assert second.read_tokens == first.tokens - first.unmarked_tokens
    assert second.broke is None


@pytest.mark.parametrize(("added", "blocks_read"), [(LOOKBACK - 1, 4), (LOOKBACK, 3)])
def test_a_stored_prefix_is_found_only_near_a_marker(added, blocks_read):
    use = simulate([request("one"), request("one", *["more"] * added)])
    assert use.requests[1].blocks_read == blocks_read


def test_a_short_prefix_is_not_stored():
    assert simulate([request("one", system="Hi."), request("one", system="Hi.")]).read_tokens == 0


def test_a_deferred_tool_is_no_part_of_the_prefix():
    later = request("one", "two")
    later.body["tools"].append({"name": "mcp__docs__lookup", "defer_loading": True})
    assert simulate([request("one"), later]).requests[1].blocks_read == 4


def test_agents_share_the_cache_and_are_each_compared_with_themselves():
    use = simulate([request("one"), request("task", agent="a1"), request("one", "two")])
    assert [one.blocks_read for one in use.requests] == [0, 3, 4]
    assert [one.broke for one in use.requests] == [None, None, None]


def test_no_request_has_no_share():
    assert simulate([]).read_share is None
