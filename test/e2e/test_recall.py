"""Recall, subagents' pins and carrying on, in the requests that the real Claude Code sends."""

import re

import pytest

from claude_canary.host import sandbox
from claude_canary.host.script import Reply, ToolCall
from rig import LATEST, RELEASES, ROOT
from rig.terminal import eventually, terminal
from rig.watched import answer, notices, watched

PIN = "Never touch billing/."
RULE = "Use tabs in this repository."
SKILL = Reply(calls=[ToolCall("Skill", {"skill": "canary:recall", "args": "staging database"})])
latest_only = pytest.mark.parametrize("host", [LATEST], indirect=True)


@pytest.fixture(params=RELEASES)
def host(request, releases, home, project):
    (project / "staging.env").write_text("# The staging database\nPGDATABASE=heron_7\n")
    with watched(releases / request.param / "claude", home, project) as running:
        yield running


def see_the_fact(host, session):
    call = ToolCall("Bash", {"command": "cut -c1-80 staging.env"})  # a file that `cat` read is attached again
    host.script.add(Reply(calls=[call]))
    session.say(RULE)
    assert "heron_7" in host.sent


def recall(host, session, session_id):
    """As a model would: it loads the skill, and runs the command that the skill gives."""
    command = f'"{ROOT}/bin/canary" context recall --session {session_id}'
    host.script.add(SKILL, Reply(calls=[ToolCall("Bash", {"command": f"{command} staging database"})]))
    events = session.say("Which one was it?")
    assert f"{command} WORDS" in host.sent
    assert not any(event.get("permission_denials") for event in events)


def test_a_fact_from_two_compactions_ago_and_a_pin_for_a_subagent(host):
    with host.conversation("--permission-mode", "default") as session:
        see_the_fact(host, session)
        session.say(f"/canary:pin {PIN}")
        host.compact(session, "manual")
        host.compact(session, "auto")
        assert "heron_7" not in host.sent
        assert "canary:recall skill" in host.sent
        recall(host, session, session.id)
        assert re.search(r"output .* before compaction 1 .*\n.*\n\| PGDATABASE=heron_7", host.sent)

        task = {"description": "Look", "prompt": "Look around.", "subagent_type": "general-purpose"}
        host.script.add(
            Reply(calls=[ToolCall("Agent", task)]),
            Reply(calls=[host.read_call()], to="subagent"),
            Reply(calls=[host.read_call()], usage={"input_tokens": 190_000}, to="subagent"),
        )
        session.say("Delegate it.")
        compacted = eventually(lambda: after_its_compaction(host))
    for sent in (host.requests("subagent")[0], compacted):
        assert sent.count(f"<pinned n=1>{PIN}</pinned>") == 1
        assert RULE not in sent
        assert "CANARY-" not in sent


def after_its_compaction(host):
    """The subagent's first request after the third compaction, which is its own."""
    requests = list(host.model.requests)
    compactions = [place for place, each in enumerate(requests) if each.kind == "compaction"]
    if len(compactions) < 3:
        return None
    return next((each.text for each in requests[compactions[2] + 1 :] if "<canary-pins>" in each.text), None)


@latest_only
def test_a_deny_rule_outranks_the_hook(host):
    with host.conversation("--disallowedTools", "Skill(canary:recall)") as session:
        host.script.add(SKILL)
        session.say("Which one was it?")
    assert "context recall --session" not in host.sent


@pytest.mark.parametrize("host", RELEASES[1:], indirect=True)  # 2.1.113 has no /clear without a terminal
def test_clear_leaves_nothing_until_carry_and_two_sessions_keep_apart(host):
    with host.conversation() as one, host.conversation() as other:
        see_the_fact(host, one)
        one.say(f"/canary:pin {PIN}")
        other.say("/canary:pin Reply in French.")
        assert "did not begin with /clear" in answer(one.say("/canary:carry"))
        told = one.say("/clear")
        other.say("/clear")
        told += one.say("Afresh.")
        assert "Canary: 1 pin stayed behind; /canary:carry brings it back." in notices(told)
        assert not re.search("billing/|Use tabs|heron", host.sent)

        session_id = one.say("/canary:carry")[-1]["session_id"]
        assert PIN in host.sent
        host.compact(one, "auto")
        assert PIN in host.sent
        assert RULE in host.sent
        assert "French" not in host.sent
        recall(host, one, session_id)
        assert "heron_7" in host.sent


def present_a_plan(host, window, prompt):
    window.type(prompt)
    eventually(lambda: prompt in host.sent)
    plan = {"file_path": re.search(r"/\S+/plans/\S+\.md", host.sent)[0], "content": "# Plan\nBuild it."}
    host.script.add(Reply(calls=[ToolCall("Write", plan)]), Reply(calls=[ToolCall("ExitPlanMode")]))
    window.type("Show it to me.")
    window.wait_for("clear context")
    window.press("Down", "Up")


@latest_only
def test_accepting_a_plan_carries_on_and_refusing_one_does_not(host):
    sandbox.skip_onboarding(host.home, host.project)
    settings = '{"showClearContextOnPlanAccept": true}'
    argv = [host.executable, "--plugin-dir", ROOT, "--permission-mode", "plan", "--settings", settings]
    with terminal(argv, host.project, host.env) as window:
        window.type(f"/canary:pin {PIN}")
        window.wait_for("Done.")
        present_a_plan(host, window, "Plan a shop.")
        window.press("Escape")
        window.type("/clear")
        window.wait_for("/canary:carry brings it back")
        window.type("/canary:pin Reply in French.")
        eventually(lambda: "French" in host.sent)
        assert PIN not in host.sent

        present_a_plan(host, window, RULE)
        window.press("Enter")
        window.wait_for("Canary: carried 1 pin and 2 messages")
        eventually(lambda: "Implement the following plan" in host.sent)
    assert "<pinned n=1>Reply in French.</pinned>" in host.sent
    assert f"<said n=1>{RULE}</said>" in host.sent
    assert PIN not in host.sent
