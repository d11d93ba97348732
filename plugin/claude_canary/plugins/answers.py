"""What a hook answered in a run, and whether it answers alike installed and from its folder."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from claude_canary.host.setup.components import Hook
from claude_canary.plugins import generator
from claude_canary.probes import triggers
from claude_canary.report import Check
from claude_canary.reports.checks import check
from claude_canary.system.files import MIB
from claude_canary.system.redaction import tail
from claude_canary.trials.observation import Observation
from claude_canary.trials.trial import Trial, Workspace
from claude_canary.trials.workspace import locate, write_file

_NAME = "as installed"
_EXPECTED = "the hook answers as it does from the plugin's own folder"
_SHOWN = 300
_DECIDING_KEYS = ("decision", "permissionDecision", "behavior", "continue")
_MISSES_SOMETHING = re.compile(
    r"(?i)traceback|no module named|cannot find (?:module|package)|no such file|not found|enoent"
    r"|can't open|cannot open|cannot load|import ?error"
)

LISTENER = "~/canary-stand-ins/listen"
_LISTENER_TEXT = """#!/bin/sh
# Stands before the tracer, and keeps what the hook under test prints, which Claude Code does not report.
tracer=${{0%/*}}/{tracer}
case $1 in
  {command}) input=$(cat) ;;
  *) exec "$tracer" "$1" ;;
esac
run() {{ printf '%s\\n' "$input" | "$tracer" "$1" 3>&- 4>&-; }}
case $input in
  *'"hook_event_name":"{event}"'*) ;;
  *) run "$1"; exit ;;
esac
kept=$0.$$
"""
# The end of a script that has set `kept`, and has a function `run`.
KEEPING = f""": > "$kept.started"
# `head` would hold back a first line by which the hook says that it is async.
keep() {{ {{ dd bs=4096 count=1 2>/dev/null; head -c {MIB}; }} | tee "$kept.$1"; }}
{{ {{ {{ run "$@"; echo $? > "$kept.ending"; }} 2>&3 | keep stdout >&4; }} 3>&1 | keep stderr >&2; }} 4>&1
mv "$kept.ending" "$kept.status"
exit "$(cat "$kept.status")"
"""


class HookAnswer(NamedTuple):
    status: int | None  # None: it was cut off
    stdout: str
    stderr: str

    @property
    def misses_something(self) -> bool:
        return bool(_MISSES_SOMETHING.search(self.stdout + self.stderr))

    @property
    def texts(self) -> list[str]:
        """Those in its JSON, or else all of its stdout."""
        found: list[str] = []

        def collect(pairs: Sequence[tuple[str, object]]) -> None:
            found.extend(value for _, value in pairs if isinstance(value, str))

        try:
            json.loads(self.stdout, object_pairs_hook=collect)
        except (ValueError, RecursionError):
            return [self.stdout]
        return found

    @property
    def outline(self) -> tuple[object, ...]:
        """All that must not depend on the plugin's place. Texts may: they hold paths and times."""
        return self.status, _keys(self.stdout), bool(self.stderr.strip()), self.misses_something

    def __str__(self) -> str:
        parts = [f"exit status {self.status}"]
        if self.status is None:
            parts = ["cut off"]
        parts.append(f"printed {tail(self.stdout.strip(), _SHOWN) or 'nothing'}")
        if self.stderr.strip():
            parts.append(f"on stderr {tail(self.stderr.strip(), _SHOWN)}")
        return ", ".join(parts)


def listened_to(trial: Trial, hook: Hook) -> Trial:
    """The trial, so that `heard` finds the hook's answers. Its scenario stays as it was saved."""
    if not _needs_listener(trial, hook):
        return trial
    text = _LISTENER_TEXT.format(
        tracer=Path(generator.TRACER).name,
        command=generator.shell_pattern(hook),
        event=hook.event,
    )

    def prepare(workspace: Workspace) -> None:
        if trial.prepare:
            trial.prepare(workspace)
        write_file(LISTENER, text + KEEPING, workspace)

    env = {**trial.env, "CLAUDE_CODE_SHELL_PREFIX": triggers.absolute(LISTENER)}
    return trial._replace(env=env, prepare=prepare)


def heard(seen: Observation, hook: Hook) -> list[HookAnswer]:
    if generator.is_async(hook) or _needs_listener(seen.trial, hook):
        return list(_kept(locate(LISTENER, seen.workspace)))
    return reported(seen, hook.event)


def has_started(seen: Observation) -> bool:
    """Of a hook that was listened to."""
    listener = locate(LISTENER, seen.workspace)
    return any(listener.parent.glob(f"{listener.name}.*.started"))


def reported(seen: Observation, hook_event: str) -> list[HookAnswer]:
    """The answers of all the event's hooks, as Claude Code reports them."""
    answers = []
    for event in seen.stream.events():
        if event.get("subtype") == "hook_response" and event.get("hook_event") == hook_event:
            stdout = str(event.get("stdout") or "")
            stderr = str(event.get("stderr") or "")
            answers.append(HookAnswer(event.get("exit_code"), stdout, stderr))
    return answers


def compared(
    hook: Hook, installed: Sequence[HookAnswer], at_home: Sequence[HookAnswer] | None
) -> list[Check]:
    """`at_home` is None if the run from the plugin's folder could not be measured."""
    if at_home is None:
        return [Check(_NAME, "error", _EXPECTED, "the run from its folder did not reach its end")]
    if not (installed or at_home):
        return []  # the scenario's own checks say whether it had to
    if generator.is_async(hook) and not (installed and at_home):
        return []
    only_installed = _unmatched(installed, at_home)
    only_at_home = _unmatched(at_home, installed)
    if not (only_installed or only_at_home):
        return [Check(_NAME, "pass", _EXPECTED, "it does")]
    lines = [
        f"installed: {_first([*only_installed, *installed])}",
        f"from its folder: {_first([*only_at_home, *at_home])}",
    ]
    return [check(_NAME, False, _EXPECTED, "; ".join(lines))]


def _needs_listener(trial: Trial, hook: Hook) -> bool:
    is_shown = generator.is_reported(hook) and not (
        generator.is_async(hook) or trial.scenario.terminal
    )
    return not is_shown and generator.TRACER in trial.scenario.files


def _kept(listener: Path) -> Iterator[HookAnswer]:
    for path in sorted(listener.parent.glob(f"{listener.name}.*.status")):
        stdout = path.with_suffix(".stdout").read_text(encoding="utf-8", errors="replace")
        stderr = path.with_suffix(".stderr").read_text(encoding="utf-8", errors="replace")
        yield HookAnswer(int(path.read_bytes()), stdout, stderr)


def _unmatched(answers: Sequence[HookAnswer], others: Sequence[HookAnswer]) -> list[HookAnswer]:
    outlines = {other.outline for other in others}
    return [answer for answer in answers if answer.outline not in outlines]


def _first(answers: Sequence[HookAnswer]) -> str:
    if not answers:
        return "it never answered"
    return str(answers[0])


def _keys(stdout: str) -> frozenset[str]:
    """Those of a JSON answer, and the decisions in it. Silence is an answer with none."""
    with suppress(ValueError, RecursionError):
        answer = json.loads(stdout.strip() or "{}")
        if isinstance(answer, dict):
            return frozenset(_keys_of(answer))
    return frozenset(["plain text"])


def _keys_of(answer: Mapping[str, Any]) -> Iterator[str]:
    for key, value in answer.items():
        yield key
        if isinstance(value, dict):
            yield from (f"{key}.{inner}" for inner in _keys_of(value))
        elif key in _DECIDING_KEYS:
            yield f"{key}={value}"
