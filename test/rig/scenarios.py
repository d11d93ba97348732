"""Writing and running scenarios in tests."""

import json
import sys
import time
from pathlib import Path

from claude_canary.formats import documents
from claude_canary.host import sandbox
from claude_canary.scenarios.loading import read_scenario


def document(**fields):
    return {"version": 1, "name": "test", **({} if "prompts" in fields else {"prompt": "Go."}), **fields}


def scenario(**fields):
    """A Scenario from the keys of its file."""
    return read_scenario(documents.from_value(document(**fields), "test"))


def write_scenario(path, **fields):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document(**fields), indent=2))
    return path


def bash(command):
    return {"tool": "Bash", "input": {"command": command}}


def write(path, content="x"):
    return {"tool": "Write", "input": {"file_path": "{{workspace}}/" + path, "content": content}}


def read(path):
    return {"tool": "Read", "input": {"file_path": "{{workspace}}/" + path}}


def hooks(**events):
    """Settings with a command hook for each event=(matcher, command), or for each of a list of those."""
    lists = {event: given if isinstance(given, list) else [given] for event, given in events.items()}
    return {
        "hooks": {
            event: [{"matcher": matcher, "hooks": [{"type": "command", "command": line}]} for matcher, line in pairs]
            for event, pairs in lists.items()
        }
    }


def gateway(model):
    """The variables that send a live run to a ScriptedModel."""
    return {
        "ANTHROPIC_BASE_URL": model.url,
        "ANTHROPIC_API_KEY": sandbox.MADE_UP_KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
    }


def not_passed(result):
    """The verdict of each check that did not pass, by id."""
    return {check.id: check.verdict for check in result.checks if check.verdict != "pass"}


def stand_in(path, body):
    """An executable for faults that the real Claude Code cannot be made to show. `body` is Python."""
    path.write_text(
        f"#!{sys.executable}\n"
        "import json, os, subprocess, sys, time\n"
        "def emit(**event): print(json.dumps(event), flush=True)\n"
        "def say(text): emit(type='assistant', message={'content': [{'type': 'text', 'text': text}]})\n"
        "def end(**more): emit(**{'type': 'result', 'subtype': 'success', **more})\n"
        f"{body}\n"
    )
    path.chmod(0o755)
    return path


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False
