"""The verdict on a compaction, against the next request that the real Claude Code sends."""

import re
import shutil

import pytest

from claude_canary.context.audit import audit
from claude_canary.context.marks import ANCHOR
from claude_canary.host.script import Reply, ToolCall, summary
from claude_canary.host.session import conversation
from rig import LATEST, RELEASES, ROOT, git
from rig.watched import answer, notices, watched


@pytest.fixture(params=RELEASES)
def host(request, releases, home, project):
    with watched(releases / request.param / "claude", home, project) as running:
        yield running
    assert git(project, "status", "--porcelain", "--ignored") == ""


newest = pytest.mark.parametrize("host", [LATEST], indirect=True)


def lost_by(line):
    match = re.search(r"(\d) of 3 anchors lost|nothing missing", line)
    return int(match[1] or 0)


@pytest.mark.parametrize("trigger", ["manual", "auto"])
def test_the_verdict_matches_the_next_request(host, trigger):
    with host.conversation() as session:
        session.say("Start.")
        assert host.line(session).startswith("🟢 Context 9")
        for number, (kept, light) in enumerate([(3, "🟢"), (1, "🟡"), (0, "🟡")], 1):
            anchors = host.anchors
            # The analysis names them all, and never reaches the model.
            host.compact(session, trigger, " ".join(["Summary.", *anchors[:kept]]), analysis=" ".join(anchors))
            assert "Carry " in host.requests("compaction")[-1].partition("<canary-markers>")[2]
            line = host.line(session, settle=0)
            told = notices(session.say("Next."))
            assert line.startswith(light)
            assert f"compaction {number}: " in line
            assert lost_by(line) == sum(anchor not in host.sent for anchor in anchors) == 3 - kept
            assert len(told) == (kept < 3)
            assert all(f"lost {3 - kept} of 3 anchors" in notice for notice in told)
            assert len(host.anchors) == 3  # only the lost ones are replaced
        assert not notices(session.say("Once more."))
        assert len(re.findall(ANCHOR, host.sent)) == 3
        line = host.line(session)
        shutil.rmtree(host.home / ".claude" / "canary")
        assert host.line(session) == line
        assert not notices(session.say("And again."))


def test_with_handing_back_off_a_lost_rule_holds_the_light_until_it_is_seen(host):
    (host.home / ".claude" / "canary").mkdir(parents=True)
    (host.home / ".claude" / "canary" / "config.json").write_text('{"restore": false}')
    rule = "No jargon in our app."
    with host.conversation() as session:
        session.say(f"{rule} Fix the typo in docs/faq.md.")
        host.compact(session, "auto", f"{' '.join(host.anchors)}\nThe app must have no jargon.")
        assert host.line(session) == "🟢 Context 94% · compaction 1: 1 old detail left out\n"
        host.compact(session, "auto", " ".join(host.anchors))
        assert "no jargon" not in host.sent.lower()
        assert host.line(session).startswith("🟡 Context 60% · compaction 2: 1 rule missing")
        (told,) = notices(session.say("Next.") + session.say("And next."))
        assert f'lost "{rule}"' in told
        shown = answer(session.say("/canary:status"))
        assert f"Missing since compaction 2:\n  rule    {rule}\n  details docs/faq.md\n" in shown
        assert host.line(session) == "🟢 Context 85% · compaction 2: 1 rule missing (seen)\n"
    shutil.rmtree(host.home / ".claude" / "canary" / "sessions")
    assert host.line(session, settle=0).startswith("🟢")
    audited = audit(str(host.transcript(session)), []).compactions[1].fates
    assert [fate.tracked.text for fate in audited if fate.missing] == [rule, "docs/faq.md"]


def test_an_anchor_in_a_preserved_reply_counts_where_the_release_sends_it(host):
    with host.conversation() as session:
        session.say("Start.")
        anchors = host.anchors
        host.script.add(Reply(f"I remember {anchors[0]}."))
        session.say("Which do you remember?")
        host.compact(session, "manual")
        line = host.line(session, settle=0)
        session.say("Next.")
    assert lost_by(line) == sum(anchor not in host.sent for anchor in anchors)
    assert lost_by(line) == (3 if "2.1.113" in str(host.executable) else 2)


def test_resume_and_fork_keep_the_verdict_and_plant_nothing_twice(host):
    with host.conversation() as first:
        first.say("Start.")
        host.compact(first, "manual", host.anchors[0])
        first.say("Next.")
    anchors = re.findall(ANCHOR, host.sent)
    for flags in ([], ["--fork-session"]):
        with host.conversation("--resume", first.id, *flags) as session:
            assert not notices(session.say("Back again.") + session.say("Still here."))
            assert re.findall(ANCHOR, host.sent) == anchors
            assert "compaction 1: 2 of 3 anchors lost" in host.line(session)
            if flags:
                session.say("/canary:status")
                host.compact(session, "manual", " ".join(host.anchors))
                assert "compaction 2: nothing missing" in host.line(session)
    assert "compaction 1: 2 of 3 anchors lost" in host.line(first)


def test_a_subagents_compaction_is_not_the_conversations(host):
    task = {"description": "Look", "prompt": "Read it.", "subagent_type": "general-purpose", "run_in_background": False}
    with host.conversation() as session:
        session.say("Never touch billing/.")
        host.script.add(
            Reply(calls=[ToolCall("Agent", task)]),
            Reply(calls=[host.read_call()], to="subagent"),
            Reply(calls=[host.read_call()], usage={"input_tokens": 190_000}, to="subagent"),
            summary("THE SUBAGENT'S SUMMARY"),
        )
        session.say("Delegate.")
        assert re.fullmatch(r"🟢 Context \d+% · healthy\n", host.line(session))
        assert not notices(session.say("Next."))
    (inside,) = [text for text in host.requests("subagent") + host.requests() if "THE SUBAGENT'S SUMMARY" in text]
    assert "canary-" not in inside.replace(str(host.home), "")


@newest
def test_two_conversations_cd_and_clear(host):
    (host.project / "sub").mkdir()
    with host.conversation("--allowedTools", "Bash") as one, host.conversation() as two:
        host.script.add(Reply(calls=[ToolCall("Bash", {"command": "cd sub"})]))
        one.say("Start.")
        two.say("Start.")
        host.compact(one, "manual")
        assert "compaction 1: 3 of 3 anchors lost" in host.line(one)
        assert re.fullmatch(r"🟢 Context \d+% · healthy\n", host.line(two))
        one.say("/clear")
        assert not notices(one.say("Afresh."))
        assert len(re.findall(ANCHOR, host.sent)) == 3
        assert re.fullmatch(r"🟢 Context \d+% · healthy\n", host.line(one))
    (host.project / "sub").rmdir()


@newest
def test_a_conversation_that_began_without_the_plugin(host):
    with conversation(host.executable, cwd=host.project, env=host.env) as before:
        before.say("Start.")
    assert host.line(before) == ""
    with host.conversation("--resume", before.id) as session:
        session.say("One.")
        session.say("Two.")
        assert len(re.findall(ANCHOR, host.sent)) == 3
        assert host.line(session).startswith("🟢")


def test_status_asks_the_model_nothing_and_check_hands_it_no_answers(host):
    with host.conversation("--permission-mode", "default") as session:
        session.say("Start.")
        host.compact(session, "manual")
        session.say("Next.")
        count, anchors = len(host.model.requests), host.anchors
        shown = answer(session.say("/canary:status"))
        assert len(host.model.requests) == count
        assert re.search(r"1\. manual, at [\d,]+ tokens: nothing missing; 3 of 3 anchors lost", shown)

        command = f'"{ROOT}/bin/canary" context check --session {session.id}'
        host.script.add(Reply(calls=[ToolCall("Bash", {"command": f"{command} {anchors[0]}"})]))
        session.say("/canary:check")
    assert command in host.requests()[-2]
    assert "Recalled 1 of 3 anchors." in host.sent
    assert [host.sent.count(anchor) for anchor in anchors] == [2, 1, 1]
    assert "lowest of these scores" not in host.sent


def test_the_demo(canary, releases, tmp_path):
    done = canary("demo", env={"CANARY_RELEASES": releases})
    assert done.returncode == 0, done.stdout + done.stderr
    assert "the rule is present.\n  🟢 Context 95% · compaction 1: nothing missing" in done.stdout
    assert "the rule is missing.\n  🟡 Context 60% · compaction 2: 1 rule missing" in done.stdout


@newest
def test_loading_the_plugin_folder_says_what_to_type(host):
    args = ["--plugin-dir", str(ROOT / "plugin")]
    with conversation(host.executable, cwd=host.project, env=host.env, args=args) as session:
        (told,) = notices(session.say("Start."))
    assert told.endswith("claude --plugin-dir .")


def test_the_demo_fails_where_the_hooks_do_not_run(canary, claude, tmp_path):
    wrapper = tmp_path / "claude"
    wrapper.write_text(f'#!/bin/sh\nCANARY_DISABLE=1 exec "{claude}" "$@"\n')
    wrapper.chmod(0o755)
    done = canary("demo", "-e", wrapper)
    assert done.returncode == 1
    assert "FAIL verdict" in done.stdout
    assert "FAIL handed back" in done.stdout
