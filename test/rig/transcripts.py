"""A made-up conversation, recorded the way that Claude Code records one, for driving the hooks without it."""

import json
import re
import uuid

from claude_canary.context import hooks, restore, statusline, words
from claude_canary.context.config import Config
from claude_canary.context.marks import ANCHOR

REFUSAL = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it was a file edit, the "
    "new_string was NOT written to the file). To tell you how to proceed, the user said:\n"
)


class Chat:
    def __init__(self, folder, session="one"):
        self.folder, self.session = folder, session
        self.path = folder / f"{session}.jsonl"
        self.tip = None
        self.context = ""
        self.anchors = []  # those in context

    def append(self, record):
        with self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(record, separators=(",", ":"), ensure_ascii=False) + "\n")

    def add(self, **fields):
        parent, self.tip = self.tip, str(uuid.uuid4())
        self.append({"parentUuid": parent, "isSidechain": False, **fields, "uuid": self.tip})
        return self.tip

    def user(self, content, **fields):
        return self.add(type="user", message={"role": "user", "content": content}, **fields)

    def reply(self, content="Done.", tokens=20_000):
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        message = {"id": str(uuid.uuid4()), "role": "assistant", "content": blocks, "usage": {"input_tokens": tokens}}
        return self.add(message=message, type="assistant")

    def turn(self, *prompts):
        for prompt in prompts:
            self.user(prompt)
            self.reply()

    def tool(self, name, output, is_error=False, input=None, note=None, **fields):
        call = str(uuid.uuid4())
        self.reply([{"type": "tool_use", "id": call, "name": name, "input": input or {}}])
        result = {"type": "tool_result", "content": output, "is_error": is_error, "tool_use_id": call}
        notes = [{"type": "text", "text": note}] if note else []
        return self.user([result, *notes], **{"toolUseResult": f"Error: {output}", **fields})

    def command(self, name, arguments):
        self.turn(f"<command-name>{name}</command-name>\n<command-args>{arguments}</command-args>")

    def queue(self, operation, content=None, **fields):
        self.append({"type": "queue-operation", "operation": operation, "content": content, **fields})

    def boundary(self, summary, **details):
        last, self.tip = self.tip, None
        details = {"trigger": "manual", "preTokens": 150_000, **details}
        self.add(logicalParentUuid=last, type="system", subtype="compact_boundary", compactMetadata=details)
        self.user(summary, isCompactSummary=True)
        self.anchors = [anchor for anchor in self.anchors if anchor in summary]

    def given(self, **fields):
        return {"session_id": self.session, "transcript_path": str(self.path), "cwd": str(self.folder), **fields}

    def hook(self, event, **fields):
        text = hooks.answer(self.given(hook_event_name=event, **fields))
        output = json.loads(text) if text.startswith("{") else {"text": text} if text else {}
        output["context"] = output.get("hookSpecificOutput", {}).get("additionalContext", "")
        output["event"] = event
        return output

    def record(self, output):
        if output.get("decision") == "block":
            notice = f"UserPromptSubmit operation blocked by hook:\n{output['reason']}\n\nOriginal prompt: /canary:"
            self.add(type="system", subtype="informational", content=notice)
        if "systemMessage" in output:
            self.add(attachment={"type": "hook_system_message", "content": output["systemMessage"]}, type="attachment")
        if output["context"]:
            self.context = output["context"]
            self.anchors = self.anchors + re.findall(ANCHOR, self.context)
            attachment = {"type": "hook_additional_context", "content": [self.context], "hookEvent": output["event"]}
            self.add(attachment=attachment, type="attachment")
        return output

    def start(self, source="startup"):
        return self.record(self.hook("SessionStart", source=source))

    def say(self, prompt):
        output = self.hook("UserPromptSubmit", prompt=prompt)
        if "decision" in output:
            return self.record(output)
        if prompt.startswith("/"):
            name, _, arguments = prompt.partition(" ")
            prompt = f"<command-name>{name}</command-name>\n<command-args>{arguments}</command-args>"
        self.user(prompt)
        self.record(output)
        self.reply()
        return output

    def compact(self, summary="Nothing.", delivered=True, **details):
        trigger = details.get("trigger", "manual")
        self.hook("PreCompact", trigger=trigger)
        output = self.hook("SessionStart", source="compact")
        if trigger == "auto":
            self.hook("PostCompact", compact_summary=f"<summary>{summary}</summary>")
        self.boundary(summary, **details)
        return self.record(output) if delivered else output

    def summarise(self, text="", **details):
        """Compact with a summary that carries the anchors."""
        return self.compact(" ".join([*self.anchors, "\n", text]), **details)

    def line(self, tokens=None, used=None, size=None):
        window = {"current_usage": tokens and {"input_tokens": tokens}, "used_percentage": used}
        window["context_window_size"] = size
        return statusline.answer(self.given(context_window=window))

    def configure(self, **values):
        (self.folder / ".canary").mkdir(exist_ok=True)
        (self.folder / ".canary" / "config.json").write_text(json.dumps(values))

    def said(self):
        return [message.text for message in words.read(str(self.path)).now().messages]

    def block(self, mid_turn=False):
        return restore.block(words.read(str(self.path)).now(mid_turn), Config())
