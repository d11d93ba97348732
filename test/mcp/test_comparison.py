import pytest

from claude_canary.mcp.changes import CODES
from claude_canary.mcp.comparison import compare
from rig.mcp_servers import MODERN, tool


def snapshot(**parts):
    lists = {"tools": [], "prompts": [], "resources": [], "resourceTemplates": []}
    return {"kind": "mcp-snapshot", "protocolVersion": "2025-11-25", "capabilities": {}, **lists, **parts}


def found(old, new):
    changes = compare(snapshot(**old), snapshot(**new))
    assert {change.code for change in changes} <= set(CODES)
    return [(change.path, change.code, change.kind) for change in changes]


def hinted(**hints):
    return {"tools": [tool("t", annotations=hints)]}


def prompt(*arguments):
    return {"prompts": [{"name": "p", "arguments": list(arguments)}]}


@pytest.mark.parametrize(
    ("old", "new", "path", "forward", "backward"),
    [
        ({"tools": [tool("t")]}, {}, "tools.t", "tool_removed", "tool_added"),
        (prompt(), {}, "prompts.p", "prompt_removed", "prompt_added"),
        ({"resources": [{"uri": "a:b"}]}, {}, "resources.a:b", "resource_removed", "resource_added"),
        (
            {"resourceTemplates": [{"uriTemplate": "a:{b}"}]},
            {},
            "resourceTemplates.a:{b}",
            "resource_template_removed",
            "resource_template_added",
        ),
        (prompt({"name": "a"}), prompt(), "prompts.p.arguments.a", "argument_removed", "argument_added"),
        (
            prompt({"name": "a"}),
            prompt({"name": "a", "required": True}),
            "prompts.p.arguments.a",
            "argument_now_required",
            "argument_now_optional",
        ),
        (
            {"capabilities": {"tools": {"listChanged": True}}},
            {"capabilities": {"tools": {"listChanged": False}}},
            "capabilities.tools.listChanged",
            "capability_removed",
            "capability_added",
        ),
        ({"capabilities": {"logging": {}}}, {}, "capabilities.logging", "capability_removed", "capability_added"),
        (
            {"tools": [tool("t", outputSchema={"type": "object"})]},
            {"tools": [tool("t")]},
            "tools.t.output",
            "output_schema_removed",
            "output_schema_added",
        ),
        (
            {"tools": [tool("t")]},
            {"tools": [{"name": "t", "inputSchema": {"$schema": "x"}}]},
            "tools.t.input",
            "input_schema_invalid",
            "input_schema_repaired",
        ),
        (
            {"tools": [tool("t", execution={"taskSupport": "optional"})]},
            {"tools": [tool("t", execution={"taskSupport": "required"})]},
            "tools.t.execution.taskSupport",
            "task_support_changed",
            "task_support_changed",
        ),
        (
            {"resources": [{"uri": "a", "mimeType": "text/plain"}]},
            {"resources": [{"uri": "a"}]},
            "resources.a.mimeType",
            "mime_type_changed",
            "mime_type_changed",
        ),
    ],
)
def test_breaking_one_way_and_compatible_the_other(old, new, path, forward, backward):
    assert found(old, new) == [(path, forward, "breaking")]
    assert found(new, old) == [(path, backward, "compatible")]


@pytest.mark.parametrize(
    ("hint", "safe"),
    [("readOnlyHint", True), ("destructiveHint", False), ("idempotentHint", True), ("openWorldHint", False)],
)
def test_hints_are_compared_after_their_defaults(hint, safe):
    change = (f"tools.t.annotations.{hint}", "safety_hint_changed")
    assert found(hinted(**{hint: safe}), hinted()) == [(*change, "breaking")]
    assert found(hinted(), hinted(**{hint: safe})) == [(*change, "compatible")]
    assert found(hinted(), hinted(**{hint: not safe})) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (hinted(readOnlyHint=True, destructiveHint=False), hinted(readOnlyHint=True, destructiveHint=True)),
        ({"capabilities": {"tools": {}}}, {"capabilities": {"tools": {"listChanged": False}}}),
        ({"capabilities": {"experimental": {}}}, {}),
        ({"serverInfo": {"version": "1"}}, {"serverInfo": {"version": "2"}}),
        (hinted(title="T"), {"tools": [tool("t", title="T", execution={"taskSupport": "forbidden"})]}),
    ],
)
def test_no_change(old, new):
    assert found(old, new) == []


def test_wording():
    old = {"instructions": "a", "tools": [tool("t", description="a")], **prompt({"name": "a", "description": "a"})}
    new = {"instructions": "b", "tools": [tool("t", description="b")], **prompt({"name": "a", "description": "b"})}
    assert found(old, new) == [
        ("instructions", "instructions_changed", "wording"),
        ("prompts.p.arguments.a", "description_changed", "wording"),
        ("tools.t", "description_changed", "wording"),
    ]


def test_revisions():
    assert found({"protocolVersion": "2025-03-26"}, {})[0][1:] == ("protocol_version_changed", "compatible")
    assert found({"protocolVersion": MODERN}, {})[0][1:] == ("protocol_era_changed", "undecided")


def test_a_second_tool_of_one_name_is_undecided():
    new = {"tools": [tool("t"), tool("t", description="other")]}
    assert found({"tools": [tool("t")]}, new) == [("tools.t", "tool_duplicated", "undecided")]


def test_true_is_not_one():
    old, new = ({"tools": [tool("t", {"x": {"const": value}})]} for value in (1, True))
    assert found(old, new) == [("tools.t.input.x", "argument_type_changed", "breaking")]


def test_a_change_that_makes_a_tool_vanish_is_breaking():
    def offering(schema, name="a"):
        return {"tools": [tool("t", {name: schema})]}

    lost = ("tools.t.input", "argument_name_invalid", "breaking")
    assert found({"tools": [tool("t")]}, offering({}, "ids[]"))[0] == lost
    assert found({}, offering({}, "ids[]"))[0] == lost
    assert found(offering({}, "ids[]"), offering({}, "ids[]")) == []
    tuples = offering({"prefixItems": [{"type": "string"}]}), offering({"items": [{"type": "string"}]})
    assert found(*tuples) == [("tools.t.input", "keyword_invalid", "breaking")]
    assert found(*reversed(tuples)) == [("tools.t.input", "problem_repaired", "compatible")]


def test_hiding_a_tool_breaks_only_if_it_was_there():
    hidden = {"tools": [tool("t")], "problems": [{"code": "tool_hidden", "tool": "t", "message": "hidden"}]}
    assert found({"tools": [tool("t")], "problems": []}, hidden) == [("tools.t", "tool_hidden", "breaking")]
    assert found({"problems": []}, hidden) == [("tools.t", "tool_added", "compatible")]


def test_a_list_that_failed_has_lost_nothing():
    assert found({"resources": [{"uri": "a:b"}]}, {"unread": {"resources": "it failed"}}) == []
