"""Asking the installed Claude Code what it makes of a setup.

It gets copies that can run nothing, in a throwaway home, and no prompt.
"""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.guards.reading import hook_files, other_keys
from claude_canary.guards.reading.hook_files import HookFile
from claude_canary.host import managed, sandbox, session
from claude_canary.host.session import Event
from claude_canary.host.setup.components import Document, Surface
from claude_canary.system import files, processes

_SECONDS = 120
_OUTPUT_LIMIT = 32 * files.MIB
_SIGNAL = re.compile(r"canary-file-(\d+)")
_ALIVE = "canary-alive"
_SETTINGS = {
    "user": "home/.claude/settings.json",
    "project": "project/.claude/settings.json",
    "local": "project/.claude/settings.local.json",
}
_SOURCES = {"user": "userSettings", "project": "projectSettings", "local": "localSettings"}
_RUN_BY_MANAGED_SETTINGS = (
    "hooks",
    "apiKeyHelper",
    "policyHelper",
    "otelHeadersHelper",
    "enabledPlugins",
)


class Doubt(NamedTuple):
    """A component whose description may get lost."""

    document: Document
    plugin: Surface | None


class Reading(NamedTuple):
    """How a release reads a setup. What it did not say is empty, or None."""

    release: str = "Claude Code"
    problem: str = ""  # why it could not be asked
    events: Collection[str] | None = None  # those that it knows, of the ones asked about
    variables: Collection[str] = ()  # the CLAUDE_ ones that it gives a hook
    kept: Collection[Path] = ()
    # each file that it drops whole, with its reason if it gives one
    ignored: Mapping[Path, str] = {}
    rules: Mapping[Path, Collection[str]] = {}  # the permission rules that it keeps of each file
    descriptions: str | None = None  # all that it lists


def ask(
    executable: str,
    release: str,
    sources: Sequence[HookFile],
    events: Collection[str],
    doubts: Sequence[Doubt],
) -> Reading:
    for policy in managed.read_all():
        if any(key in policy.settings for key in _RUN_BY_MANAGED_SETTINGS):
            return Reading(problem=f"it would run what {policy.source} names")
    further = [source for source in sources if source.kind == "local"][1:]
    others = [source for source in sources if source not in further]
    reading = _ask(executable, release, others, events, doubts)
    for source in further:  # the copy has one place for local settings
        more = _ask(executable, release, [source], (), ())
        reading = reading._replace(
            problem=reading.problem or more.problem,
            kept=[*reading.kept, *more.kept],
            ignored={**reading.ignored, **more.ignored},
            rules={**reading.rules, **more.rules},
        )
    return reading


def _ask(
    executable: str,
    release: str,
    sources: Sequence[HookFile],
    events: Collection[str],
    doubts: Sequence[Doubt],
) -> Reading:
    try:
        with files.scratch_folder() as scratch:
            (scratch / "project").mkdir()
            asked = _lay_out_hooks(sources, scratch)
            _lay_out_documents(doubts, scratch)
            said = _said(executable, events, scratch)
        spoilt = _spoilt_by_other_keys(executable, sources)
    except CanaryError as error:
        return Reading(problem=error.message)
    except (OSError, RecursionError) as error:
        return Reading(problem=str(error))
    reading = _reading(f"Claude Code {release}", said, asked, scratch)
    if reading.problem:
        return reading
    return reading._replace(ignored={**reading.ignored, **spoilt})


def _spoilt_by_other_keys(executable: str, sources: Sequence[HookFile]) -> dict[Path, str]:
    """The settings files that it drops for a key other than their hooks and rules, with reasons."""
    copies = [
        (source, copy)
        for source in sources
        if source.kind in _SETTINGS and (copy := other_keys.copy_of(source.content))
    ]
    if not copies:
        return {}
    with files.scratch_folder() as scratch:
        (scratch / "project").mkdir()
        for source, copy in copies:
            files.write_json(scratch / _SETTINGS[source.kind], copy.content)
        settings = _response(_said(executable, (), scratch), "get_settings")
    spoilt = {}
    for source, copy in copies:
        complaints = dict(_complaints(settings, scratch / _SETTINGS[source.kind]))
        if faults := other_keys.faults(copy, complaints):
            spoilt[source.path] = "; ".join(map(": ".join, faults.items()))
    return spoilt


def _lay_out_hooks(sources: Sequence[HookFile], scratch: Path) -> dict[int, HookFile]:
    """Each copy has one hook that prints its number, and that is silent if the file is dropped."""
    asked = {}
    for number, source in enumerate(sources):
        copy = hook_files.inert(source, _printing(f"echo canary-file-{number}"))
        if copy is None:
            continue
        asked[number] = source
        if source.kind in _SETTINGS:
            files.write_json(scratch / _SETTINGS[source.kind], copy)
            continue
        plugin = scratch / "plugins" / f"hooks-{number}"
        manifest = {"name": plugin.name}
        if source.kind == "manifest":
            manifest["hooks"] = copy["hooks"]
        else:
            files.write_json(plugin / "hooks" / "hooks.json", {"hooks": copy["hooks"]})
        files.write_json(plugin / ".claude-plugin" / "plugin.json", manifest)
    return asked


def _lay_out_documents(doubts: Sequence[Doubt], scratch: Path) -> None:
    """Byte for byte. None is invoked, so nothing that their front matter declares is started."""
    for number, (document, plugin) in enumerate(doubts):
        top = scratch / "project" / ".claude"
        if plugin:
            top = scratch / "plugins" / f"of-{re.sub('[^a-z0-9]', '-', plugin.name.lower())}"
            files.write_json(top / ".claude-plugin" / "plugin.json", {"name": top.name})
        target = top / f"{document.kind}s" / f"doubt-{number}.md"
        if document.kind == "skill":
            target = target.with_suffix("") / "SKILL.md"
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(document.path, target)


def _printing(command: str) -> dict[str, str]:
    return {"type": "command", "command": command}


def _said(executable: str, events: Collection[str], scratch: Path) -> list[Event]:
    """Of the hooks in our own settings, it keeps those whose event it knows."""
    idle = {"matcher": hook_files.NEVER, "hooks": [_printing("true")]}
    hooks: dict[str, list[Any]] = {event: [idle] for event in events}
    hooks["SessionStart"] = [
        {"hooks": [_printing(f"echo {_ALIVE}; env | grep -o '^CLAUDE_[A-Z_]*'")]}
    ]
    files.write_json(scratch / "own.json", {"hooks": hooks})

    argv = [executable, *session.HEADLESS, session.SHOW_HOOKS, "--strict-mcp-config"]
    argv += ["--permission-mode", "default", "--settings", str(scratch / "own.json")]
    for plugin in sorted(scratch.glob("plugins/*")):
        argv += ["--plugin-dir", str(plugin)]
    sandbox.skip_onboarding(scratch / "home", scratch / "project")
    env = sandbox.environment(scratch / "home", hook_files.NOWHERE)
    # 2.1.113 takes requests from a pipe, and none from a file.
    with (
        processes.started(argv, env=env, cwd=scratch / "project") as process,
        processes.deadline(process, _SECONDS),
    ):
        assert process.stdin
        printed = processes.Tail(process.stdout, _OUTPUT_LIMIT)
        processes.Tail(process.stderr)
        with (
            suppress(OSError),
            process.stdin,
        ):  # a program that has ended says nothing, which is noted
            process.stdin.write(_request("initialize") + _request("get_settings"))
        process.wait()
    return list(_events(printed.text()))


def _request(subtype: str) -> bytes:
    request = {"type": "control_request", "request_id": subtype, "request": {"subtype": subtype}}
    return json.dumps(request).encode() + b"\n"


def _events(printed: str) -> Iterator[Event]:
    for line in printed.split("\n"):
        with suppress(ValueError):
            event = json.loads(line)
            if isinstance(event, dict):
                yield event


def _reading(
    release: str, said: Sequence[Event], asked: Mapping[int, HookFile], scratch: Path
) -> Reading:
    started = [event for event in said if event.get("subtype") == "hook_started"]
    ended = [event for event in said if event.get("subtype") == "hook_response"]
    printed = "\n".join(str(event.get("stdout", "")) for event in ended)
    if _ALIVE not in printed or len(ended) < len(started):
        return Reading(problem="it gave no whole answer")

    settings = _response(said, "get_settings")
    by_source = {one.get("source"): one.get("settings", {}) for one in settings.get("sources", ())}
    heard = set(map(int, _SIGNAL.findall(printed)))
    kept = []
    ignored = {}
    rules = {}
    for number, source in asked.items():
        if number not in heard:
            ignored[source.path] = _complaint(settings, scratch / _SETTINGS.get(source.kind, ""))
            continue
        kept.append(source.path)
        if applied := by_source.get(_SOURCES.get(source.kind, "")):
            rules[source.path] = _rules(applied)
    return Reading(
        release=release,
        events=by_source.get("flagSettings", {}).get("hooks"),
        variables=re.findall(r"CLAUDE_\w+", printed),
        kept=kept,
        ignored=ignored,
        rules=rules,
        descriptions=_descriptions(_response(said, "initialize")),
    )


def _response(said: Sequence[Event], request: str) -> Event:
    for event in said:
        if (
            event.get("type") == "control_response"
            and event["response"].get("request_id") == request
        ):
            return event["response"].get("response") or {}
    return {}


def _complaint(settings: Event, copy: Path) -> str:
    """The last is the most exact."""
    complaints = _complaints(settings, copy)
    if not complaints:
        return ""
    return ": ".join(complaints[-1])


def _complaints(settings: Event, copy: Path) -> list[tuple[str, str]]:
    """Each with its place in the file."""
    errors = [error for error in settings.get("errors", ()) if error.get("file") == str(copy)]
    return [(str(error.get("path")), str(error.get("message"))) for error in errors]


def _rules(settings: Mapping[str, Any]) -> list[str]:
    rules = []
    for kind in ("allow", "ask", "deny"):
        rules += settings.get("permissions", {}).get(kind, ())
    return rules


def _descriptions(listed: Event) -> str | None:
    if "commands" not in listed or "agents" not in listed:
        return None
    return "\n".join(
        str(one.get("description")) for one in [*listed["commands"], *listed["agents"]]
    )
