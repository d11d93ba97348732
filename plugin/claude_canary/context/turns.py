"""Whose turn it is at a compaction: is the conversation at work, or only one of its subagents?"""

import os
import time

from claude_canary.context import transcript

_ACTIVE_SECONDS = 60


def subagent_is_compacting(path: str) -> bool:
    """For an automatic compaction: is a subagent at work while the conversation has none to send?

    Up to 2.1.179 Claude Code does not tell a hook that a compaction is a subagent's.
    """
    if not (os.path.isfile(path) and _has_active_subagent(path)):
        return False
    return not is_about_to_send(path, os.path.getsize(path))


def is_about_to_send(path: str, end: int) -> bool:
    """Whether the transcript, up to `end`, stops at a prompt or with all tool calls answered."""
    answered: set[object] = set()
    reply = None  # one reply is spread over a record for each of its blocks
    for record in transcript.backward(path, end):
        blocks = transcript.blocks(record)
        if record.get("type") == "user":
            results = [block for block in blocks if block.get("type") == "tool_result"]
            if not results and not record.get("isMeta"):
                return True
            answered.update(result.get("tool_use_id") for result in results)
        elif record.get("type") == "assistant":
            message = transcript.part(record, "message").get("id")
            if reply not in (None, message):
                return True
            reply = message
            calls = {block.get("id") for block in blocks if block.get("type") == "tool_use"}
            if not answered or not calls <= answered:
                return False
    return True


def _has_active_subagent(path: str) -> bool:
    cutoff = time.time() - _ACTIVE_SECONDS
    for folder, _, names in os.walk(os.path.join(os.path.splitext(path)[0], "subagents")):
        if any(os.path.getmtime(os.path.join(folder, name)) > cutoff for name in names):
            return True
    return False
