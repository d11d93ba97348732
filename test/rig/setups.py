"""Plugins and setups for tests."""

import json
import sys

from claude_canary.probes import stand_ins

LANGUAGE_SERVER = f"""#!{sys.executable}
import json, sys
while header := sys.stdin.buffer.readline():
    while sys.stdin.buffer.readline().strip():
        pass
    message = json.loads(sys.stdin.buffer.read(int(header.split()[1])))
    if "id" in message:
        result = {{"capabilities": {{}}}} if message["method"] == "initialize" else {{"contents": "A sample"}}
        body = json.dumps({{"jsonrpc": "2.0", "id": message["id"], "result": result}})
        print(f"Content-Length: {{len(body)}}\\r\\n\\r\\n{{body}}", end="", flush=True)
"""


def lay_out(folder, files):
    """Write texts as they are, and anything else as JSON."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
        if isinstance(content, str) and content.startswith("#!"):
            path.chmod(0o755)
    return folder


def group(command="true", matcher="", **handler):
    """An item of an event's list of hooks. `if_` stands for `if`."""
    handler = {key.rstrip("_"): value for key, value in handler.items()}
    return {"matcher": matcher, "hooks": [{"type": "command", "command": command, **handler}]}


# One of each kind of component.
PLUGIN = {
    ".claude-plugin/plugin.json": {"name": "demo", "dependencies": ["absent"]},
    "commands/git/ship.md": "---\ndescription: Ships it\n---\nShip $ARGUMENTS with the utmost care.\n",
    "skills/greet/SKILL.md": "---\ndescription: Greets\n---\nGreet the user warmly.\n",
    "agents/review.md": "---\nname: reviewer\ndescription: Reviews. Example: this\n---\nReview every line.\n",
    "hooks/hooks.json": {
        "hooks": {
            "PreToolUse": [group('"${CLAUDE_PLUGIN_ROOT}/guard.sh"', "Bash", if_="Bash(git push *)")],
            "SessionEnd": [group('sh "${CLAUDE_PLUGIN_ROOT}/guard.sh"')],
        }
    },
    "guard.sh": '#!/bin/sh\ntouch "${0%/*}/written-by-a-hook"\n',
    ".mcp.json": {"mcpServers": {"db": {"command": "${CLAUDE_PLUGIN_ROOT}/server.sh", "args": ["db", "query"]}}},
    "server.sh": stand_ins.SCRIPTS[stand_ins.SERVER],
    ".lsp.json": {"abc": {"command": "${CLAUDE_PLUGIN_ROOT}/lsp.py", "extensionToLanguage": {".abc": "abc"}}},
    "lsp.py": LANGUAGE_SERVER,
    "monitors/monitors.json": [{"name": "tail", "command": "tail -f log", "description": "Follows the log"}],
}
