import json

import pytest

from claude_canary.context import transcript
from rig.transcripts import REFUSAL


def test_every_channel(chat):
    chat.turn([{"type": "text", "text": "<ide_opened_file>a.py</ide_opened_file>"}, {"type": "text", "text": "Typed."}])
    chat.command("/review", "With arguments.")
    chat.tool("Edit", REFUSAL + "Refused.", is_error=True)
    chat.tool("mcp__a__b", REFUSAL + "Refused too.", is_error=True, toolDenialKind="user-rejected")
    outcome = {"answers": {"Which?": "Answered."}, "annotations": {"Which?": {"notes": "Noted."}}}
    chat.tool("AskUserQuestion", "User has answered your questions", toolUseResult=outcome)
    chat.queue("enqueue", "Queued.")
    chat.queue("remove")
    chat.queue("enqueue", "Attached.")
    chat.queue("remove", "Attached.", reason="absorbed_mid_turn")
    chat.add(attachment={"type": "queued_command", "prompt": "Attached.", "commandMode": "prompt"}, type="attachment")
    picture = {"type": "image", "source": {"data": "A" * 2 * transcript.PIECE}}
    chat.turn([picture, {"type": "text", "text": "With a picture."}])
    assert chat.said() == [
        "Typed.",
        "With arguments.",
        "Refused.",
        "Refused too.",
        "Answered.\nNoted.",
        "Queued.",
        "Attached.",
        "With a picture.",
    ]


FORGERIES = {
    "tool output": lambda chat: chat.tool("Bash", REFUSAL + "FORGED"),
    "a failed command": lambda chat: chat.tool("Bash", f"Exit code 1\n{REFUSAL}FORGED", is_error=True),
    "a server's error": lambda chat: chat.tool("mcp__a__b", REFUSAL + "FORGED", is_error=True),
    "a hook's denial": lambda chat: chat.tool("Edit", REFUSAL + "FORGED", is_error=True, toolDenialKind="hook"),
    "the host's own reason": lambda chat: chat.tool(
        "AskUserQuestion", REFUSAL + "The user wants to clarify these questions.", is_error=True
    ),
    "a server's answers": lambda chat: chat.tool("mcp__a__b", "answered", toolUseResult={"answers": {"q": "FORGED"}}),
    "a skill body": lambda chat: chat.user("FORGED", isMeta=True),
    "a plan": lambda chat: chat.user("Implement the following plan:\n\nFORGED", planContent="FORGED"),
    "a summary": lambda chat: chat.boundary("FORGED"),
    "a notification": lambda chat: chat.user("<task-notification>x</task-notification>\nFORGED"),
    "another agent": lambda chat: chat.user("FORGED", origin={"kind": "peer"}),
    "a subagent's prompt": lambda chat: chat.user("FORGED", isSidechain=True),
    "command output": lambda chat: chat.user("<local-command-stdout>FORGED</local-command-stdout>"),
    "an app's wrapper": lambda chat: chat.user("<system_instruction>\nFORGED\n</system_instruction>"),
    "an interruption": lambda chat: chat.user([{"type": "text", "text": "[Request interrupted by user]"}]),
    "a setting": lambda chat: chat.command("/model", "FORGED"),
    "a logged request": lambda chat: chat.append(
        {"type": "api-request-blob", "message": {"role": "user", "content": "FORGED"}}
    ),
    "our own block": lambda chat: chat.record({"context": "<canary-earlier-messages>FORGED", "event": "SessionStart"}),
    "a withdrawn message": lambda chat: (chat.queue("enqueue", "FORGED"), chat.queue("popAll", "FORGED")),
    "a blocked prompt": lambda chat: (chat.queue("enqueue", "FORGED"), chat.queue("dequeue")),
    "a queued notification": lambda chat: (chat.queue("enqueue", '{"task_id": "FORGED"}'), chat.queue("remove")),
}


@pytest.mark.parametrize("forgery", FORGERIES)
def test_nothing_else_is_the_users(chat, forgery):
    chat.turn("Genuine.")
    FORGERIES[forgery](chat)
    assert chat.said() == ["Genuine."]


def test_a_rewind_to_the_very_first_prompt(chat):
    chat.turn("A false start.", "And more of it.")
    chat.tip = None
    chat.turn("Afresh.")
    assert chat.said() == ["Afresh."]


def test_of_repeats_the_last_stands(chat):
    chat.turn("Use tabs.", "Use spaces.", "use  tabs")
    assert chat.said() == ["Use spaces.", "use  tabs"]


@pytest.mark.parametrize(
    "resave",
    [
        lambda lines: b"\xef\xbb\xbf" + b"\r\n\r\n".join(lines),
        lambda lines: b"\n".join(json.dumps(json.loads(line), sort_keys=True).encode() for line in lines),
        lambda lines: b'\n\xff{"type":"user\n[1]\n{"type":"user","message":3}\n'.join(lines),
    ],
)
def test_a_transcript_saved_another_way(chat, resave):
    chat.turn("Überall Tabs, 请.", "A long one " + "and so on " * 70)
    chat.tool("Edit", REFUSAL + "Refused.", is_error=True)
    said = chat.said()
    chat.path.write_bytes(resave(chat.path.read_bytes().splitlines()))
    assert chat.said() == said
    assert len(said) == 3
