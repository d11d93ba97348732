"""The light on summaries that a model wrote, played to the real Claude Code.

Each conversation is a real transcript in three parts, and is compacted after each part.

  test/isolated python bench/summaries.py request TRANSCRIPT FOLDER
      writes FOLDER/request-N.txt, the next compaction request, for a model to answer in
      FOLDER/reply-N.txt. The replies that are there already are played first.
  test/isolated python bench/summaries.py measure TRANSCRIPT FOLDER RULE
      plays the three replies as they are; with handing back off; and with handing back off
      and RULE, which the user said in the first part, cut out of them.
"""

from __future__ import annotations

import gzip
import json
import os
import re
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT / "plugin"), str(ROOT / "test")]

from claude_canary.context import state, transcript, words  # noqa: E402
from claude_canary.context.marks import ANCHOR  # noqa: E402
from claude_canary.context.presence import Wording  # noqa: E402
from claude_canary.host.requests import Request, texts  # noqa: E402
from claude_canary.host.script import Reply  # noqa: E402
from rig import LATEST  # noqa: E402
from rig.watched import Watched, watched  # noqa: E402

ROUNDS = 3
Record = dict[str, Any]


class Round(NamedTuple):
    request: str
    line: str
    missing: list[str]  # what the light holds against this compaction
    wrongly_missing: list[str]  # those of them that the next request holds word for word


class Markers:
    """Anchors differ from run to run, so requests and replies are stored with fixed ones."""

    def __init__(self) -> None:
        self._fixed: dict[str, str] = {}

    def to_fixed(self, text: str) -> str:
        for anchor in re.findall(ANCHOR, text):
            fixed = uuid.uuid5(uuid.NAMESPACE_OID, str(len(self._fixed))).hex[:10].upper()
            self._fixed.setdefault(anchor, f"CANARY-{fixed}")
        return re.sub(ANCHOR, lambda match: self._fixed[match[0]], text)

    def to_live(self, text: str) -> str:
        live = {fixed: anchor for anchor, fixed in self._fixed.items()}
        return re.sub(ANCHOR, lambda match: live.get(match[0], match[0]), text)


def parts_of(source: Path) -> list[list[Record]]:
    """In three parts of about one size, each beginning with a prompt."""
    records = list(conversation_in(source))
    sizes = [len(json.dumps(record.get("message", ""))) for record in records]
    parts: list[list[Record]] = [[]]
    for index, record in enumerate(records):
        due = sum(sizes[:index]) * ROUNDS >= sum(sizes) * len(parts)
        prompt = isinstance(record.get("message", {}).get("content"), str)
        if due and prompt and records[index - 1]["type"] == "assistant":
            parts.append([])
        parts[-1].append(record)
    if len(parts) != ROUNDS:
        sys.exit(f"{source} has too few prompts for {ROUNDS} parts")
    return parts


def conversation_in(source: Path) -> Iterator[Record]:
    """Without its own compactions, and with queued messages recorded as they are today."""
    with tempfile.NamedTemporaryFile(suffix=".jsonl") as file:
        data = source.read_bytes()
        data = gzip.decompress(data) if source.suffix == ".gz" else data
        file.write(data)
        file.flush()
        said = {message.offset for message in words.read(file.name).messages}
    offset = 0
    queued = []
    for line in data.splitlines(keepends=True):
        record = transcript.parse(line)
        if record.get("type") == "queue-operation" and offset in said:
            queued.append({"type": "queued_command", "prompt": record["content"]})
        offset += len(line)
        if record.get("type") not in ("user", "assistant") or record.get("isCompactSummary"):
            continue
        if record["type"] == "assistant":
            blocks = [each for each in transcript.blocks(record) if each["type"] != "thinking"]
            record["message"].update(content=blocks, usage={"input_tokens": 1, "output_tokens": 1})
        if record["message"]["content"] and not record.get("isSidechain"):
            yield record
        while queued and record["type"] == "user":
            yield {"type": "attachment", "attachment": queued.pop(0)}


def append(path: Path, records: list[Record]) -> None:
    last = [each for each in transcript.forward(str(path), 0) if "parentUuid" in each][-1]
    shared = {key: last[key] for key in ("sessionId", "cwd", "timestamp")}
    parent = last["uuid"]
    with path.open("a", encoding="utf-8") as file:
        for record in records:
            own = record.get("uuid", str(uuid.uuid4()))
            linked = {"parentUuid": parent, **record, **shared, "uuid": own}
            linked["parentUuid"] = parent
            print(json.dumps(linked, separators=(",", ":")), file=file)
            parent = own
        print(json.dumps({"type": "last-prompt", "leafUuid": parent, **shared}), file=file)


def readable(request: Request) -> str:
    lines = []
    for message in request.body["messages"]:
        lines.append(f"\n======== {message['role']} ========")
        for block in transcript.content_blocks(message["content"]):
            if block["type"] == "tool_use":
                lines.append(f"[tool call {block['name']}] {json.dumps(block['input'])}")
            elif block["type"] == "tool_result":
                lines.append("[tool result] " + "\n".join(texts(block)))
            else:
                lines += texts(block)
    return "\n".join(lines)


def play(source: Path, replies: list[str], restore: bool = True) -> list[Round]:
    claude = Path(os.environ["CANARY_RELEASES"], LATEST, "claude")
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch, "home")
        project = Path(scratch, "project")
        (project / ".canary").mkdir(parents=True)
        (project / ".canary" / "config.json").write_text(json.dumps({"restore": restore}))
        with watched(claude, home, project) as host:
            host.env["DISABLE_AUTO_COMPACT"] = "1"
            return list(rounds(host, parts_of(source), replies))


def rounds(host: Watched, parts: list[list[Record]], replies: list[str]) -> Iterator[Round]:
    markers = Markers()
    with host.conversation() as first:
        first.say("Hello.")
    markers.to_fixed(host.sent)
    path = host.transcript(first)
    for part, reply in zip(parts, replies):
        append(path, part)
        with host.conversation("--resume", first.id) as session:
            host.script.add(Reply(markers.to_live(reply), to="compaction"))
            session.say("/compact")
            line = host.line(session).strip()
            session.say("Go on.")
        request = [each for each in host.model.requests if each.kind == "compaction"][-1]
        shown = markers.to_fixed(readable(request))
        markers.to_fixed(host.sent)
        missing = alarms(str(path))
        yield Round(shown, line, missing, list(filter(Wording(host.sent).has, missing)))


def alarms(path: str) -> list[str]:
    rebuilt = state.State("measuring", path)
    rebuilt.catch_up()
    rebuilt.judge()
    return [each.text for each in rebuilt.latest.missing or () if each.matters]


def cutting(rule: str) -> Callable[[str], str]:
    """Takes out each line that has two thirds of the rule's longer words, so its paraphrases too."""
    stems = {word[:5] for word in re.findall(r"\w{4,}", rule.lower())}

    def has_the_rule(line: str) -> bool:
        return 3 * sum(stem in line.lower() for stem in stems) >= 2 * len(stems)

    return lambda reply: "\n".join(line for line in reply.split("\n") if not has_the_rule(line))


def replies_in(folder: Path) -> list[str]:
    return [path.read_text(encoding="utf-8") for path in sorted(folder.glob("reply-?.txt"))]


def request(source: Path, folder: Path) -> None:
    replies = replies_in(folder)
    if len(replies) >= ROUNDS:
        print("All replies are there.")
        return
    folder.mkdir(parents=True, exist_ok=True)
    text = play(source, [*replies, "<summary>Pending.</summary>"])[-1].request
    path = folder / f"request-{len(replies) + 1}.txt"
    path.write_text(text, encoding="utf-8")
    print(f"{path}: {len(text):,} characters, {text.count(chr(10)) + 1:,} lines")


def measure(source: Path, folder: Path, rule: str) -> None:
    replies = replies_in(folder)
    for name, played in (
        ("as written", play(source, replies)),
        ("handing back off", play(source, replies, restore=False)),
        ("off, rule cut", play(source, list(map(cutting(rule), replies)), restore=False)),
    ):
        for each in played:
            named = any(Wording(text).has(rule) for text in each.missing)
            print(f"{name:<18}{each.line}")
            if each.missing:
                print(f"{'':<21}rule named: {named}; in the request: {each.wrongly_missing}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["request"] and len(sys.argv) == 4:
        request(Path(sys.argv[2]), Path(sys.argv[3]))
    elif sys.argv[1:2] == ["measure"] and len(sys.argv) == 5:
        measure(Path(sys.argv[2]), Path(sys.argv[3]), sys.argv[4])
    else:
        sys.exit(__doc__)
