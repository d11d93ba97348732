"""Records as several releases write them, for what one real terminal session cannot show."""

import json

import pytest

from claude_canary.host.stream import Stream
from claude_canary.host.terminal_records import Transcripts

REJECTED = {"permissionDecision": {"decision": "reject", "source": "hook"}}
ACCEPTED = {"permissionDecision": {"decision": "accept", "source": "config"}}


class Writer:
    def __init__(self, folder):
        self.transcripts = Transcripts(folder)
        self.path = folder / "projects" / "a" / "one.jsonl"
        self.path.parent.mkdir(parents=True)
        self.count = 0

    def add(self, kind, content=None, **fields):
        self.count += 1
        record = {"type": kind, "uuid": self.count, "sessionId": "one", "message": {"content": content}, **fields}
        with self.path.open("a") as file:
            print(json.dumps(record), file=file)


@pytest.mark.parametrize(
    ("text", "fields", "permission"),
    [
        ("Not here.", {}, None),
        ("Not here.", REJECTED, "refused"),
        ("Not here.", ACCEPTED, "allowed"),
        ("Exit code 1", {}, "allowed"),
        ("Permission to use Bash with command rm a has been denied.", {}, "refused"),
    ],
)
def test_a_failed_call_is_undecided_unless_its_record_tells(text, fields, permission, tmp_path):
    writer = Writer(tmp_path)
    writer.add("assistant", [{"type": "tool_use", "id": "1", "name": "Bash", "input": {}}])
    writer.add("user", [{"type": "tool_result", "tool_use_id": "1", "is_error": True, "content": text}], **fields)
    stream = Stream(tmp_path / "events")
    with stream.path.open("w") as file:
        for event in [*writer.transcripts.read(), writer.transcripts.result()]:
            stream.add(event, file)
    assert [stream.permission(call) for call in stream.calls()] == [permission]
    assert bool(stream.undecided) == (permission is None)


def test_a_late_record_of_the_last_turn_does_not_end_the_next(tmp_path):
    writer = Writer(tmp_path)
    turn = writer.transcripts
    writer.add("system", subtype="turn_duration")
    turn.read()
    assert not turn.opened
    writer.add("user", "Go.")
    with writer.path.open("a") as file:
        file.write('{"type": "system", "subtype": "turn_')
    turn.read()
    assert turn.opened and turn.reply_due and not turn.closed
    with writer.path.open("a") as file:
        file.write('duration", "uuid": "last"}\n')
    turn.read()
    assert turn.closed
