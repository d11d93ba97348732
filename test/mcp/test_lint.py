"""Each rule of the lint, beside what the real Claude Code does. One run of a release takes every case."""

from pathlib import Path

import pytest

from claude_canary.mcp.contracts import Contract
from claude_canary.mcp.hosts.asking import Host, ask
from claude_canary.mcp.hosts.differences import differences
from claude_canary.mcp.inventory import Options, take_inventory
from claude_canary.mcp.lint import text
from claude_canary.mcp.lint.problems import RULES
from claude_canary.mcp.targets import Remote
from rig import LATEST, mcp_cases
from rig.mcp_servers import serving, tool

OLDER = "2.1.213"
TOOLS = [{**tool(f"t{number}"), **fields} for number, (_, fields) in enumerate(mcp_cases.TOOLS)]
FATAL = [(codes, {"tools": [mcp_cases.SOUND, {**tool("t"), **fields}]}) for codes, fields in mcp_cases.FATAL_TOOLS]
CASES = {f"s{number}": case for number, case in enumerate([*FATAL, *mcp_cases.SERVERS])}
OFFERS = {"tools": {"tools": TOOLS}, **{name: offer for name, (_, offer) in CASES.items()}}


@pytest.fixture(scope="module")
def contracts():
    with serving(lambda request: mcp_cases.handle(request, OFFERS[request.path[1:]])) as server:
        yield {name: Contract(name, Remote(f"{server.url}/{name}"), Path("a.mcp.yml")) for name in OFFERS}


@pytest.fixture(scope="module")
def inventories(contracts):
    return {name: take_inventory(contract, Options()) for name, contract in contracts.items()}


def test_each_case_has_its_codes_and_each_rule_a_case(inventories):
    problems = inventories["tools"].problems
    for listed, (codes, _) in zip(TOOLS, mcp_cases.TOOLS):
        assert [one.code for one in problems if one.tool == listed["name"]] == codes.split(), listed
    for name, (codes, offer) in CASES.items():
        assert [one.code for one in inventories[name].problems] == codes.split(), offer
    assert {one.code for inventory in inventories.values() for one in inventory.problems} == set(RULES)


@pytest.mark.parametrize("release", [LATEST, OLDER])
def test_claude_code_loses_what_the_lint_says_and_no_more(release, releases, contracts, inventories):
    targets = {name: contract.target for name, contract in contracts.items()}
    received = ask(Host(release, releases / release / "claude"), targets)
    for name, inventory in inventories.items():
        losses = {}
        for problem in inventory.problems:
            loss = problem.rule.on_newer if release == LATEST else problem.rule.on_older
            losses.setdefault(loss, set()).add(problem.tool)
        found = list(differences(contracts[name], inventory, received[name]))
        lost = {one.tool for one in found if one.severity == "fail" or one.code == "tool_hidden"}
        if "server" in losses:
            assert (lost, received[name].tools) == ({None}, {}), OFFERS[name]
        else:
            assert lost == losses.get("tool", set()), OFFERS[name]
        assert all(one.is_explained for one in found), found

        # The rules that lose no tool.
        seen = {(one.code, one.tool) for one in found}
        said = {(one.code, one.tool) for one in inventory.problems}
        for code in ("tool_renamed", "description_cut", "instructions_cut"):
            assert {pair for pair in seen if pair[0] == code} <= said
            if release == OLDER:  # whose limit is the lower
                assert {pair for pair in said if pair[0] == code} <= seen
        if release == LATEST:
            is_filled_in = any("omits required fields" in entry.text for entry in received[name].log)
            assert is_filled_in == (("list_incomplete", None) in said)
        assert not {code for code, _ in seen} & {"description_rewritten", "instructions_rewritten"}
    assert "Adds." in [sent["description"] for sent in received["tools"].tools.values()]


@pytest.mark.parametrize("written", ["⚠️ Careful", "👩‍💻 and 1️⃣", "می‌خواهم", "a\r\n\tb", "🏳️‍🌈"])
def test_what_a_script_needs_is_not_called_invisible(written):
    assert text.invisible_in(written) == []


@pytest.mark.parametrize(
    "hidden", ["\u200b", "\u200d", "\u202e", "\U000e0041", "\x1b", "\u3164", "\ufe00", "\U000e0100"]
)
def test_invisible_characters_are_found_and_spelled_out(hidden):
    assert text.invisible_in(f"a{hidden}b") == [hidden]
    assert text.escaped(f"é{hidden}") == "é" + ascii(hidden)[1:-1]
