"""Telling a subagent's compaction from the conversation's own, where Claude Code does not say (up to 2.1.179)."""

import os
import time

from claude_canary.context import transcript

_ACTIVE_SECONDS = 60


def is_compacting(path: str) -> bool:
    """For an automatic compaction: is a subagent at work, while the conversation itself has nothing to send?"""
    cutoff = time.time() - _ACTIVE_SECONDS
    files = (
        os.path.join(folder, name)
        for folder, _, names in os.walk(os.path.join(os.path.splitext(path)[0], "subagents"))
        for name in names
    )
    return any(os.path.getmtime(file) > cutoff for file in files) and os.path.isfile(path) and not _about_to_send(path)


def _about_to_send(path: str) -> bool:
    """A conversation compacts itself only ahead of a request: after a prompt, or once all tool calls are answered."""
    answered: set[object] = set()
    reply = None  # one reply is spread over a record for each of its blocks
    for record in transcript.backward(path, os.path.getsize(path)):
        blocks = transcript.blocks(record)
        if record.get("type") == "user":
            results = [block.get("tool_use_id") for block in blocks if block.get("type") == "tool_result"]
            if not results and not record.get("isMeta"):
                return True
            answered.update(results)
        elif record.get("type") == "assistant":
            message = transcript.part(record, "message").get("id")
            if reply not in (None, message):
                return True
            reply = message
            if not answered or any(
                block.get("id") not in answered for block in blocks if block.get("type") == "tool_use"
            ):
                return False
    return True
