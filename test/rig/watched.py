"""A real Claude Code with the plugin loaded, and a view of what it sends."""

import json
import os
import re
import subprocess
import time
from contextlib import contextmanager

from claude_canary.context.marks import ANCHOR
from claude_canary.host import sandbox
from claude_canary.host.model import ScriptedModel
from claude_canary.host.script import Reply, Script, ToolCall, summary
from claude_canary.host.session import conversation
from rig import ROOT


class Watched:
    def __init__(self, executable, home, project, model, script):
        self.executable, self.home, self.project, self.model, self.script = executable, home, project, model, script
        self.env = {**sandbox.environment(home, model.url), "CLAUDE_CODE_AUTO_COMPACT_WINDOW": "100000"}

    def conversation(self, *args, timeout=120):
        args = ["--plugin-dir", str(ROOT), *args]
        return conversation(self.executable, cwd=self.project, env=self.env, args=args, timeout=timeout)

    def requests(self, kind="main"):
        return [request.text for request in self.model.requests if request.kind == kind]

    @property
    def sent(self):
        return self.requests()[-1]

    @property
    def anchors(self):
        """Those in the last request."""
        return list(dict.fromkeys(re.findall(ANCHOR, self.sent)))

    def read_call(self):
        return ToolCall("Read", {"file_path": str(self.project / "README.md")})

    def compact(self, session, trigger, text="Nothing.", analysis=""):
        """Compact by /compact, or in the middle of a turn."""
        before = len(self.requests("compaction"))
        if trigger == "manual" and len(self.requests()) == 1:
            session.say("ok")  # 2.1.179 will not compact a single exchange
        self.script.add(summary(text, analysis))
        if trigger == "auto":
            self.script.add(Reply(calls=[self.read_call()], usage={"input_tokens": 190_000}))
        session.say("/compact" if trigger == "manual" else "ok")
        assert len(self.requests("compaction")) == before + 1

    def transcript(self, session):
        return next(self.home.glob(f".claude/projects/*/{session.id}.jsonl"))

    def line(self, session, settle=0.5):
        time.sleep(settle)
        given = {"session_id": session.id, "transcript_path": str(self.transcript(session)), "cwd": str(self.project)}
        command = [ROOT / "bin" / "canary", "statusline"]
        env = {"HOME": str(self.home), "PATH": os.environ["PATH"]}
        return subprocess.run(command, input=json.dumps(given), env=env, capture_output=True, encoding="utf-8").stdout


@contextmanager
def watched(executable, home, project):
    script = Script()
    with ScriptedModel(script) as model:
        yield Watched(executable, home, project, model, script)
    assert not (home / ".claude" / "canary" / "failures.log").exists()


def hook_outputs(events):
    texts = [event.get("stdout", "") for event in events if event.get("subtype") == "hook_response"]
    return [json.loads(text) for text in texts if text.startswith("{")]


def notices(events):
    return [output["systemMessage"] for output in hook_outputs(events) if "systemMessage" in output]


def answer(events):
    return "".join(output.get("reason", "") for output in hook_outputs(events))
