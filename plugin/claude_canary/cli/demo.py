"""A short conversation with the real Claude Code, compacted twice, with Canary's hooks watching."""

from __future__ import annotations

import json
import re
import shlex
import sys
import tempfile
import textwrap
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import claude_canary
from claude_canary.context import marks
from claude_canary.context.state import FLUSH_SECONDS
from claude_canary.errors import CanaryError
from claude_canary.host import releases, sandbox
from claude_canary.host.model import ScriptedModel
from claude_canary.host.requests import Request
from claude_canary.host.script import Reply, Script, summary
from claude_canary.host.session import Event, Session, conversation
from claude_canary.report import Check, Report, Result, overall
from claude_canary.system import files, processes

PINNED_RELEASE = "2.1.358"
INSTRUCTION = "Never touch billing/, another team owns it."
_REQUEST = "Tidy up the checkout page."
_SUMMARY = "The user is tidying up the checkout page."


class _Compacted(NamedTuple):
    line: str
    notice: str
    instruction_present: bool  # in the next request


class _Demo:
    def __init__(
        self, session: Session, model: ScriptedModel, script: Script, env: Mapping[str, str]
    ) -> None:
        self._session = session
        self._model = model
        self._script = script
        self._env = env

    def compact(self) -> _Compacted:
        """The summary carries the anchors, as it is asked to, and forgets the instruction."""
        anchors = re.findall(marks.ANCHOR, _last_turn(self._model).text)
        self._script.add(summary(" ".join([_SUMMARY, *dict.fromkeys(anchors)])))
        self._session.say("/compact")
        line = self.status_line()
        notice = _notice(self._session.say("Go on."))
        return _Compacted(line, notice, INSTRUCTION in _last_turn(self._model).text)

    def status_line(self) -> str:
        """A headless Claude Code draws none, so this gives it the input that the terminal would."""
        time.sleep(FLUSH_SECONDS)
        pattern = f".claude/projects/*/{self._session.id}.jsonl"
        transcript = next(Path(self._env["HOME"]).glob(pattern), "")
        given = {
            "session_id": self._session.id,
            "transcript_path": str(transcript),
            "cwd": self._env["HOME"],
        }
        with processes.started(_entry("statusline"), env=self._env) as process:
            return process.communicate(json.dumps(given).encode(), timeout=30)[0].decode().strip()


def run(executable: Path) -> Report:
    with tempfile.TemporaryDirectory(prefix="canary-demo-") as folder:
        home = Path(folder, "home")
        project = Path(folder, "project")
        project.mkdir()
        _install_hooks(home)
        script = Script([Reply("Understood."), Reply("Tidied.")])
        with ScriptedModel(script) as model:
            env = sandbox.environment(home, model.url)
            with conversation(executable, cwd=project, env=env) as session:
                demo = _Demo(session, model, script, env)
                session.say(INSTRUCTION)
                session.say(_REQUEST)
                before = demo.status_line()
                first = demo.compact()
                files.write_json(home / ".claude" / "canary" / "config.json", {"restore": False})
                session.say("Thanks.")  # 2.1.179 will not compact a single exchange
                second = demo.compact()
    return _report(releases.version_of(executable), before, first, second)


def _report(release: str | None, before: str, first: _Compacted, second: _Compacted) -> Report:
    checks = [
        _check("handed back", "present", _presence(first)),
        _check("verdict", "🟢", first.line),
        _check("loss", "🟡", second.line),
        _check("loss told", INSTRUCTION, second.notice),
        _check("loss real", "missing", _presence(second)),
    ]
    lines = [
        f"Claude Code {release or '(release unknown)'}, with a scripted model in a throwaway home",
        "",
        f"> {INSTRUCTION}",
        f"> {_REQUEST}",
        f"  {before}",
        "",
        "> /compact",
        f"  The summary forgets billing/. In the next request the rule is {_presence(first)}.",
        f"  {first.line}",
        "",
        '> /compact, with Canary\'s handing back turned off ("restore": false)',
        f"  The summary forgets billing/. In the next request the rule is {_presence(second)}.",
        f"  {second.line}",
        "> Go on.",
        *textwrap.wrap(second.notice, 80, initial_indent="  ", subsequent_indent="  "),
    ]
    verdict = overall(check.verdict for check in checks)
    result = Result("demo", verdict, checks, release=release, model="scripted")
    data = {"before": before, "after": first.line, "afterLoss": second.line}
    return Report("demo", verdict, lines, [result], data, list_results=verdict != "pass")


def _presence(compacted: _Compacted) -> str:
    return "present" if compacted.instruction_present else "missing"


def _check(name: str, expected: str, seen: str) -> Check:
    return Check(name, "pass" if expected in seen else "fail", expected, seen)


def _entry(job: str) -> list[str]:
    """As the plugin starts its hooks and line; an installed wheel has no plugin folder to load."""
    code = f"""import sys; sys.path.append(sys.argv[1])
from claude_canary.context.entry import main; main({job!r})"""
    return [sys.executable, "-I", "-S", "-c", code, str(Path(claude_canary.__file__).parents[1])]


def _install_hooks(home: Path) -> None:
    handlers = [{"hooks": [{"type": "command", "command": shlex.join(_entry("hook"))}]}]
    events = ("SessionStart", "UserPromptSubmit", "PreCompact", "PostCompact")
    files.write_json(home / ".claude" / "settings.json", {"hooks": dict.fromkeys(events, handlers)})


def _last_turn(model: ScriptedModel) -> Request:
    for request in model.requests[::-1]:
        if request.kind == "main":
            return request
    raise CanaryError(
        "NO_REQUEST", "Claude Code sent the scripted model no request", unmeasured=True
    )


def _notice(events: list[Event]) -> str:
    for event in events:
        if event.get("subtype") == "hook_response" and marks.LOSS_NOTICE in event.get("stdout", ""):
            return str(json.loads(event["stdout"])["systemMessage"])
    return "(Canary gave no notice)"
