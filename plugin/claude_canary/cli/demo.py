"""A short conversation with the real Claude Code, compacted by a forgetful summary, with Canary's hooks watching."""

from __future__ import annotations

import json
import re
import shlex
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

import claude_canary
from claude_canary.context import marks
from claude_canary.context.state import FLUSH_SECONDS
from claude_canary.errors import CanaryError
from claude_canary.host import releases, sandbox
from claude_canary.host.model import ScriptedModel
from claude_canary.host.requests import Request
from claude_canary.host.script import Reply, Script, summary
from claude_canary.host.session import Event, conversation
from claude_canary.report import Check, Report, Result, overall
from claude_canary.system import files, processes

PINNED_RELEASE = "2.1.358"
INSTRUCTION = "Never touch billing/, another team owns it."
_SUMMARY = "The user is tidying up the checkout page."


def run(executable: Path) -> Report:
    with tempfile.TemporaryDirectory(prefix="canary-demo-") as folder:
        home, project = Path(folder, "home"), Path(folder, "project")
        project.mkdir()
        _install_hooks(home)
        script = Script([Reply("Understood."), Reply("Tidied.")])
        with ScriptedModel(script) as model:
            env = sandbox.environment(home, model.url)
            with conversation(executable, cwd=project, env=env) as session:
                session.say(INSTRUCTION)
                session.say("Tidy up the checkout page.")
                anchors = re.findall(marks.ANCHOR, _last_turn(model).text)
                before = _status_line(session.id, home, project, env)
                script.add(summary(" ".join([_SUMMARY, *anchors[:1]])))
                session.say("/compact")
                after = _status_line(session.id, home, project, env)
                notice = _notice(session.say("Go on."))
        following = _last_turn(model).text
    lost = [anchor for anchor in anchors if anchor not in following]
    verdict = f"{len(lost)} of {len(anchors)} anchors lost"
    present = INSTRUCTION in following
    checks = [
        Check("verdict", "pass" if verdict in after else "fail", verdict, after),
        Check("handed back", "pass" if present else "fail", "present", "present" if present else "absent"),
    ]
    release = releases.version_of(executable)
    lines = [
        f"Claude Code {release or '(release unknown)'}, with a scripted model in a throwaway home",
        "",
        f"> {INSTRUCTION}",
        "> Tidy up the checkout page.",
        f"  {before}",
        "> /compact",
        f'  The summary keeps one anchor and says only "{_SUMMARY}"',
        f"  {after}",
        "> Go on.",
        f"  {notice}",
        "",
        "In the next request that Claude Code sent:",
        f"  {len(lost)} of the {len(anchors)} old anchors are missing",
        f'  "{INSTRUCTION}" was lost by the summary, and is {"present" if present else "missing"}',
    ]
    result = Result("demo", overall(check.verdict for check in checks), checks, release=release, model="scripted")
    data = {"before": before, "after": after}
    return Report("demo", result.verdict, lines, [result], data, list_results=result.verdict != "pass")


def _entry(job: str) -> list[str]:
    """As the plugin starts its hooks and status line; an installed wheel has no plugin folder to load."""
    code = f"import sys; sys.path.append(sys.argv[1]); from claude_canary.context.entry import main; main({job!r})"
    return [sys.executable, "-I", "-S", "-c", code, str(Path(claude_canary.__file__).parents[1])]


def _install_hooks(home: Path) -> None:
    handlers = [{"hooks": [{"type": "command", "command": shlex.join(_entry("hook"))}]}]
    events = ("SessionStart", "UserPromptSubmit", "PreCompact", "PostCompact")
    files.write_json(home / ".claude" / "settings.json", {"hooks": dict.fromkeys(events, handlers)})


def _status_line(session: str, home: Path, project: Path, env: Mapping[str, str]) -> str:
    """A headless Claude Code draws no status line, so this gives it the input that the terminal UI would."""
    time.sleep(FLUSH_SECONDS)
    transcript = next(home.glob(f".claude/projects/*/{session}.jsonl"), "")
    given = {"session_id": session, "transcript_path": str(transcript), "cwd": str(project)}
    with processes.started(_entry("statusline"), env=env) as process:
        return process.communicate(json.dumps(given).encode(), timeout=30)[0].decode().strip()


def _last_turn(model: ScriptedModel) -> Request:
    for request in reversed(model.requests):
        if request.kind == "main":
            return request
    raise CanaryError("NO_REQUEST", "Claude Code sent the scripted model no request", unmeasured=True)


def _notice(events: list[Event]) -> str:
    for event in events:
        if event.get("subtype") == "hook_response" and marks.LOSS_NOTICE in event.get("stdout", ""):
            return str(json.loads(event["stdout"])["systemMessage"])
    return "(Canary gave no notice)"
