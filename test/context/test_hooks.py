import os
import shutil

import pytest

from claude_canary.context import state, transcript
from rig.transcripts import Chat


@pytest.fixture
def sessions(home):
    return home / ".claude" / "canary" / "sessions"


@pytest.fixture
def begun(chat):
    chat.start()
    chat.say("Never touch billing/.")
    return chat


def test_anchors_are_planted_once(chat):
    assert chat.line() == ""
    chat.start()
    assert len(set(chat.anchors)) == 3
    assert chat.line() == "🟢 Context 100% · health, not fullness"
    assert [chat.say(prompt)["context"] for prompt in ("One.", "Two.")] == ["", ""]
    assert chat.start("resume")["context"] == ""


def test_installed_in_mid_conversation_it_plants_at_the_first_prompt(chat):
    chat.turn("Never touch billing/.")
    chat.boundary("Nothing.")
    chat.turn("Something later.")
    context = chat.say("Hello there, again.")["context"]
    assert len(chat.anchors) == 3
    assert "Never touch billing/." in context
    assert "Something later." not in context
    assert chat.line() == "🟢 Context 95% · compaction 1: nothing missing"


def test_the_verdict_is_there_before_the_transcript_has_it(begun):
    old = begun.anchors
    begun.hook("SessionStart", source="compact")
    assert begun.line(190_000, 95).startswith("⚪ Context unknown · compaction 1: no summary seen")
    begun.hook("PostCompact", compact_summary=f"<analysis>{old}</analysis><summary>{old[0]}</summary>")
    assert begun.line(190_000, 95).startswith("🟡 Context 65% · compaction 1: 2 of 3 anchors lost")


def test_a_compaction_that_never_reaches_the_transcript_is_forgotten(begun):
    begun.hook("SessionStart", source="compact")
    begun.hook("PostCompact", compact_summary="A subagent's.")
    begun.reply()
    assert begun.line() == "🟢 Context 97% · healthy"
    assert "systemMessage" not in begun.say("Next.")


def test_a_subagents_hooks_do_nothing(begun):
    assert begun.hook("SessionStart", source="compact", agent_id="a1")["context"] == ""


def test_fresh_anchors_and_records_that_are_not_context_are_no_survivors(begun):
    old = begun.anchors
    output = begun.compact(delivered=False)
    begun.append({"type": "api-request-blob", "message": {"role": "user", "content": str(old)}})
    begun.add(attachment={"type": "hook_success", "content": "", "stdout": str(old)}, type="attachment")
    begun.record(output)
    begun.reply(str(old))
    assert "3 of 3 anchors lost" in begun.line()


def test_anchors_that_the_user_pasted_are_not_handed_back(begun):
    old = begun.anchors
    begun.say(f"What is {old[0]} supposed to be?")
    assert old[0] not in begun.compact()["context"]


def test_a_summary_that_quotes_our_block_plants_nothing(begun):
    planting = begun.context
    for number in (1, 2):
        begun.compact(planting)
        assert begun.say("Next.")["context"] == ""
        assert f"compaction {number}: nothing missing" in begun.line()


@pytest.mark.parametrize("listed", [True, False])
def test_preserved_messages_count(begun, listed):
    begun.reply(begun.anchors[1])
    head = begun.reply(begun.anchors[0] + "x" * 3 * transcript.PIECE)
    tail = begun.tool("Read", "text")
    details = {"preservedSegment": {"headUuid": head, "tailUuid": tail}}
    begun.compact(**({"preservedMessages": {"uuids": [head, tail]}} if listed else details))
    assert "2 of 3 anchors lost" in begun.line()


@pytest.mark.parametrize(
    "damage", [lambda text: "", lambda text: text[:-20], lambda text: "[]", lambda text: text.replace("CANARY", "X")]
)
def test_damaged_state_is_rebuilt_and_the_loss_is_told_once(begun, sessions, damage):
    begun.compact(begun.anchors[0])
    assert "lost 2 of 3 anchors" in begun.say("Next.")["systemMessage"]
    line = begun.line()
    (sessions / "one").write_text(damage((sessions / "one").read_text()))
    assert begun.line() == line
    assert begun.say("And next.") == {"context": "", "event": "UserPromptSubmit"}


def test_only_the_new_part_of_the_transcript_is_read(begun):
    begun.compact()
    begun.say("Next.")
    begun.turn(*["Some filler."] * 9)
    begun.say("Next.")
    begun.path.write_bytes(begun.path.read_bytes().replace(b"compact_boundary", b"unknown_boundary"))
    assert "3 of 3 anchors lost" in begun.line()


def test_a_replaced_transcript_is_read_afresh(begun):
    early = begun.path.read_bytes()
    begun.compact()
    begun.say("Next.")
    begun.path.write_bytes(early)
    assert begun.line() == "🟢 Context 97% · healthy"


def test_a_half_written_line_waits(begun):
    before = begun.path.read_bytes()
    begun.boundary("Nothing.")
    whole = begun.path.read_bytes()
    begun.path.write_bytes(whole[: len(before) + 150])
    begun.hook("UserPromptSubmit", prompt="Next.")
    assert begun.line() == "🟢 Context 97% · healthy"
    begun.path.write_bytes(whole)
    assert "1 rule missing" in begun.line()


def test_a_rewind_past_a_compaction_undoes_its_verdict(begun):
    point = begun.tip
    begun.say("A dead end.")
    begun.compact()
    begun.say("Next.")
    begun.tip = point
    begun.turn("Another way.")
    assert begun.line() == "🟢 Context 97% · healthy"
    assert begun.said() == ["Never touch billing/.", "Another way."]


def test_a_rewind_past_the_planting_plants_again(chat):
    chat.turn("Before the install.")
    point = chat.tip
    chat.say("After it.")
    chat.say("And more.")
    chat.tip = point
    chat.turn("Another way.")
    assert "canary-markers" in chat.say("Next.")["context"]


def test_a_rewind_right_before_a_compaction_is_corrected_with_the_next_prompt(begun):
    point = begun.tip
    begun.say("Delete everything.")
    begun.tip = point
    begun.compact()
    correction = begun.say("Next.")["context"]
    assert "replaces the previous one" in correction
    assert "Delete everything." not in correction
    assert begun.say("And next.")["context"] == ""


@pytest.mark.parametrize("first_wanted", [b'{"parentUuid":null', b'{"parentUuid":null,"isSidechain":false,"logical'])
def test_old_records_written_a_second_time_change_nothing(begun, first_wanted):
    begun.summarise()
    early = begun.path.read_bytes()
    begun.say("Use tabs, please.")
    current = begun.anchors
    begun.hook("SessionStart", source="compact")
    begun.path.write_bytes(begun.path.read_bytes() + early[early.index(first_wanted) :])
    begun.boundary(" ".join([*current, *begun.said()]), trigger="auto")
    assert "compaction 2: nothing missing" in begun.line()
    assert begun.said() == ["Never touch billing/.", "Use tabs, please."]


def test_going_on_from_a_preserved_message_is_no_rewind(begun):
    preserved = begun.tip
    begun.compact(preservedMessages={"uuids": [preserved]})
    begun.tip = preserved
    begun.turn("Next.")
    assert "3 of 3 anchors lost" in begun.line()


def test_a_fork_whose_file_is_still_being_written_gets_no_second_planting(begun, tmp_path, monkeypatch):
    fork = Chat(tmp_path, "two")
    fork.queue("enqueue", "Hello there.")
    monkeypatch.setattr(state, "FLUSH_SECONDS", 60)
    monkeypatch.setattr(state.time, "sleep", lambda _: shutil.copy(begun.path, fork.path))
    assert fork.hook("UserPromptSubmit", prompt="Next.")["context"] == ""


def test_a_fork_without_its_origin_is_unknown(begun, tmp_path):
    start = len(begun.path.read_bytes())
    begun.compact()
    begun.reply()
    fork = Chat(tmp_path, "two")
    fork.queue("enqueue", "Hello there.")
    fork.path.write_bytes(fork.path.read_bytes() + begun.path.read_bytes()[start:])
    assert "3 of 3 anchors lost" in fork.line()
    begun.path.unlink()
    assert fork.line().startswith("⚪ Context unknown")


def test_an_undelivered_block_comes_with_the_next_prompt(begun):
    begun.summarise(delivered=False)
    assert "1 rule missing" in begun.line()
    output = begun.say("Next.")
    assert "Never touch billing/." in output["context"]
    assert "systemMessage" not in output
    assert "nothing missing" in begun.line()
    assert begun.say("And next.")["context"] == ""


def test_a_host_that_records_no_hook_context_is_not_flooded(chat):
    contexts = [chat.hook("SessionStart", source="startup")["context"]]
    for _ in range(4):
        chat.turn("A prompt.")
        contexts.append(chat.hook("UserPromptSubmit", prompt="Next.")["context"])
    assert contexts == [contexts[0], contexts[0], "", "", ""]
    chat.compact(contexts[0], delivered=False)
    assert "compaction 1: nothing missing" in chat.line()


def test_without_replanting_the_survivors_are_judged_again(chat):
    chat.configure(reinjectOnCompact=False, canaryCount=4, restore=False)
    chat.start()
    chat.say("Start here.")
    assert chat.compact(" ".join(chat.anchors[:2]))["context"] == ""
    assert chat.say("Next.")["context"] == ""
    chat.compact(chat.anchors[0])
    assert "compaction 2: 1 of 2 anchors lost" in chat.line()


def test_turned_off_it_does_nothing(chat, sessions):
    chat.configure(enabled=False)
    assert chat.start()["context"] == chat.say("Hello.")["context"] == chat.line() == ""
    assert not sessions.exists()


def test_the_summariser_is_asked_only_while_restoring_is_on(chat):
    assert "word for word" in chat.hook("PreCompact", trigger="auto")["text"]
    chat.configure(restore=False)
    assert "text" not in chat.hook("PreCompact", trigger="auto")


def test_state_is_private_and_pruned(begun, sessions, tmp_path):
    assert [path.stat().st_mode & 0o077 for path in (sessions.parent, sessions, sessions / "one")] == [0, 0, 0]
    os.utime(sessions / "one", (0, 0))
    Chat(tmp_path, "two").start()
    assert os.listdir(sessions) == ["two"]


def test_a_session_id_cannot_name_a_path(chat, sessions):
    chat.session = "../../escape"
    chat.start()
    assert len(os.listdir(sessions)) == 1


def test_the_status_line_writes_nothing(begun, sessions):
    shutil.rmtree(sessions.parent)
    assert begun.line().startswith("🟢")
    assert not sessions.parent.exists()
