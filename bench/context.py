"""The cost of the prompt hook, the status line, a first read and a compaction, each beside its floor.

Run: test/isolated python bench/context.py
"""

from __future__ import annotations

import json
import os
import random
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
PYTHON = [sys.executable, "-I", "-S", "-c"]
PARSE_EVERY_LINE = "import json, sys\nfor line in open(sys.argv[1], 'rb'): json.loads(line)"
# A forked child starts out with its parent's peak, so the parent has to be smaller than what it measures.
PEAK = "import os, sys; print(os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"
COMPACT_EVERY = 4_000_000
# Every prompt reads like a rule and no summary keeps one, which is the most work for the hooks.
SUMMARY = (ROOT / "spec.md").read_text(encoding="utf-8")[:9000]
COMPACTION = (
    {"event": "PreCompact", "trigger": "auto"},
    {"event": "SessionStart", "source": "compact"},
    {"event": "PostCompact", "compact_summary": SUMMARY},
)


class Conversation:
    """A transcript in the shape of a real one: mostly tool calls and their output, of very mixed sizes."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "transcript.jsonl"
        self.home = folder / "home"
        self._random = random.Random(0)
        self._parent: str | None = None
        self._source = (ROOT / "plugin/claude_canary/context/hooks.py").read_text(encoding="utf-8") * 10
        self._env = {"HOME": str(self.home), "PATH": os.environ["PATH"], "CLAUDE_PLUGIN_ROOT": str(ROOT)}
        hooks = json.loads((ROOT / "hooks/hooks.json").read_text(encoding="utf-8"))["hooks"]
        self.hook = ["/bin/sh", "-c", hooks["UserPromptSubmit"][0]["hooks"][0]["command"]]
        self._start("startup")
        wired = json.loads((self.home / ".claude/settings.json").read_text(encoding="utf-8"))
        self.status_line = ["/bin/sh", "-c", wired["statusLine"]["command"]]

    def run(self, argv: list[str], event: str = "UserPromptSubmit", **fields: str) -> str:
        window = {"current_usage": {"input_tokens": 90_000}, "used_percentage": 22}
        window["context_window_size"] = 1_000_000
        given = {"session_id": "bench", "transcript_path": str(self.path), "cwd": str(self.home), "prompt": "Go on."}
        text = json.dumps({**given, "hook_event_name": event, "context_window": window, **fields})
        return subprocess.run(argv, input=text, env=self._env, capture_output=True, encoding="utf-8").stdout

    def cpu(self, argv: list[str], **fields: str) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        self.run(argv, **fields)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    def mebibytes(self, argv: list[str], **fields: str) -> float:
        peak = int(self.run([*PYTHON, PEAK, *argv], **fields).split()[-1])
        return peak / (1024**2 if sys.platform == "darwin" else 1024)

    def forget(self) -> None:
        shutil.rmtree(self.home / ".claude/canary/sessions")

    def grow(self, size: int) -> None:
        next_compaction = min(COMPACT_EVERY, size // 2)
        while self.path.stat().st_size < size:
            self.turn()
            if next_compaction < self.path.stat().st_size < size * 0.99:
                next_compaction += COMPACT_EVERY
                self._start("compact")

    def turn(self) -> None:
        words = self._random.choices(["please", "fix", "the", "test", "in", "cart", "and", "keep", "names"], k=25)
        self._add(type="user", message={"role": "user", "content": " ".join(words)})
        for _ in range(self._random.randint(1, 15)):
            call = f"toolu_{self._random.getrandbits(96):x}"
            self._reply({"type": "thinking", "thinking": self._text(), "signature": "E" * 400})
            self._reply({"type": "tool_use", "id": call, "name": "Bash", "input": {"command": "make test"}})
            output = self._text()
            result = {"tool_use_id": call, "type": "tool_result", "content": output}
            self._add(type="user", message={"role": "user", "content": [result]}, toolUseResult={"stdout": output})
        self._reply({"type": "text", "text": self._text()})
        self._add(type="system", subtype="turn_duration", durationMs=1000)

    def _start(self, source: str) -> None:
        context = json.loads(self.run(self.hook, "SessionStart", source=source))["hookSpecificOutput"]
        if source == "compact":
            last, self._parent = self._parent, None
            details = {"trigger": "auto", "preTokens": 170_000}
            self._add(logicalParentUuid=last, type="system", subtype="compact_boundary", compactMetadata=details)
            self._add(type="user", message={"role": "user", "content": SUMMARY}, isCompactSummary=True)
        attachment = {"type": "hook_additional_context", "content": [context["additionalContext"]]}
        self._add(attachment=attachment, type="attachment")

    def _text(self) -> str:
        return self._source[: int(self._random.lognormvariate(6, 1.5))]

    def _reply(self, block: dict[str, Any]) -> None:
        usage = {"input_tokens": 2, "cache_read_input_tokens": 90_000, "output_tokens": 100, "service_tier": "standard"}
        message = {"id": "msg_1", "type": "message", "role": "assistant", "content": [block], "usage": usage}
        self._add(message=message, type="assistant")

    def _add(self, **fields: Any) -> None:
        own = str(uuid.UUID(int=self._random.getrandbits(128)))
        record = {"parentUuid": self._parent, "isSidechain": False, **fields, "uuid": own}
        record.update(timestamp="2026-01-01T00:00:00.000Z", userType="external", cwd="/home/user/project")
        record.update(sessionId=str(uuid.UUID(int=1)), version="2.1.358", gitBranch="main")
        with self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(record, separators=(",", ":")) + "\n")
        self._parent = own


def ratio(ours: Callable[[], float], floor: Callable[[], float], rounds: int) -> float:
    return statistics.median(ours() / floor() for _ in range(rounds))


def measure(conversation: Conversation, size: int) -> None:
    def bare() -> float:
        return conversation.cpu([*PYTHON, "import json, os"])

    def after_a_turn(argv: list[str]) -> float:
        conversation.run(conversation.hook)
        conversation.turn()
        return conversation.cpu(argv)

    def first_read() -> float:
        conversation.forget()
        return conversation.cpu(conversation.hook)

    def parse_all() -> float:
        return conversation.cpu([*PYTHON, PARSE_EVERY_LINE, str(conversation.path)])

    def compaction() -> float:
        conversation.forget()
        return sum(conversation.cpu(conversation.hook, **fields) for fields in COMPACTION)

    def show(name: str, times: float, floor: str, mebibytes: float) -> None:
        print(f"{size // 10**6:>4} MB  {name:<24}{times:5.2f} x {floor:<26}{mebibytes:5.1f} MiB", flush=True)

    conversation.grow(size)
    assert "compaction" in conversation.run(conversation.status_line)
    for name, argv in (("prompt hook", conversation.hook), ("wired status line", conversation.status_line)):
        times = ratio(partial(after_a_turn, argv), bare, 41)
        show(name, times, "import json, os", conversation.mebibytes(argv))
    if size > 10**7:
        floor = "json.loads on each line"
        times = ratio(first_read, parse_all, 7)
        conversation.forget()
        show("first read", times, floor, conversation.mebibytes(conversation.hook))
        times = ratio(compaction, parse_all, 7)
        peak = max(conversation.mebibytes(conversation.hook, **fields) for fields in COMPACTION)
        show("a compaction's hooks", times, floor, peak)


if __name__ == "__main__":
    for megabytes in (1, 100):
        with tempfile.TemporaryDirectory() as scratch:
            measure(Conversation(Path(scratch)), megabytes * 10**6)
