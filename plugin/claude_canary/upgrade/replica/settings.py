"""Settings other than hooks and rules, in the replica: each stays in its own file."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from claude_canary.host.provider import is_on
from claude_canary.host.setup import front_matter
from claude_canary.host.setup.component_files import Reader, markdown_below
from claude_canary.host.setup.discovery import Scope
from claude_canary.probes.kinds.given import StatusGiven, StatusShown, Surrounded
from claude_canary.probes.kinds.requests import Aspect
from claude_canary.probes.kinds.texts import ReachesModel
from claude_canary.probes.probe import Probe, Subject
from claude_canary.probes.stand_ins import OWN
from claude_canary.probes.triggers import START, Trigger
from claude_canary.upgrade.replica import hooks, tour
from claude_canary.upgrade.replica.draft import Draft

HARMLESS_VALUE = "canary-value"

# Other modules see to these.
_ELSEWHERE = (
    "$schema",
    "hooks",
    "permissions",
    "enabledPlugins",
    "pluginConfigs",
    "extraKnownMarketplaces",
)
# These name only models, modes, components and patterns.
_INERT = (
    *("enabledMcpjsonServers", "disabledMcpjsonServers", "claudeMdExcludes", "skillOverrides"),
    *("model", "availableModels", "fallbackModel", "advisorModel", "effortLevel", "modelSettings"),
    *("agent", "outputStyle", "disableAutoMode", "promptCacheTtl", "subagentPromptCacheTtl"),
)
# A switch or a number names no command, path or host, but these reach out of the session.
_REACHES_OUT = re.compile(
    r"Ide|(?i:remote|update|voice|channel|chrome|notif"
    r"|sync|upload|daemon|preflight|telemetry|login)",
)
_CREDIT = "Co-Authored-By"

# These would send requests elsewhere, load code, or move the stand-ins and the throwaway folders.
_UNSAFE_NAME = re.compile(
    r"(?i)(?:PATH|HOME|USERPROFILE|SHELL|SHLVL|TERM|TMP|TEMP|ENV|IFS|ZDOTDIR|PS4|PROMPT_COMMAND"
    r"|(?:LD|DYLD|BUN|BASH|GIT|XDG|SSL|AWS|GOOGLE|AZURE|CLOUD_ML|VERTEX)_.*|BASHOPTS|SHELLOPTS"
    r"|NODE_(?!ENV$).*|.*PROXY.*|.*TMPDIR|IS_SANDBOX|.*AUTOUPDATE.*|CANARY_.*"
    r"|ANTHROPIC_(?!.*MODEL|BETAS$).*|.*TELEMETRY.*|.*TRACING.*|.*NONESSENTIAL.*"
    r"|CLAUDE_CODE_(?:USE|SHELL|SKIP|OAUTH|CLIENT|REMOTE|SUBPROCESS)(?:_.*)?"
    r"|CLAUDE_.*(?:DIR|FILE|PATH|URL|HOST|PORT|SOCKET|WRAPPER|DESCRIPTOR|FD))",
)
# Claude Code reads these itself, so their values count.
_OWN_NAME = re.compile(
    r"(?:CLAUDE|ANTHROPIC|DISABLE|ENABLE|FORCE|MAX|MCP|USE|SLASH_COMMAND|API_TIMEOUT)_\w+",
)
_PLAIN_VALUE = re.compile(
    r"(?i)\d{0,9}|true|false|yes|no|on|off|auto(?::\d+)?|low|medium|x?high|max|\d+[mh]",
)
_MODEL_VALUE = re.compile(r"[\w.\[\],-]{1,200}")
_SAFE_WHEN_ON = re.compile(r"(?:CLAUDE_CODE_)?DISABLE_\w+|CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR")
_SHELL_LIMITS = ("BASH_DEFAULT_TIMEOUT_MS", "BASH_MAX_TIMEOUT_MS", "BASH_MAX_OUTPUT_LENGTH")

_ASPECTS: Mapping[Aspect, str] = {
    "gateway": "BASE_URL|^CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY|MANTLE)|EXPERIMENTAL_BETAS",
    "model": "^model$|_MODEL$",
    "effort": "(?i)effort",
    "thinking": "(?i)thinking",
    "max_tokens": "MAX_OUTPUT_TOKENS",
    "cache": "(?i)cach",
    "tools": "^agent$|TOOL_SEARCH|_TOOLS?$|ENABLE_TASKS",
}


def replicate(draft: Draft, scope: Scope) -> dict[str, Any]:
    copy: dict[str, Any] = {}
    left_out = []
    path = scope.settings_path
    for key, value in scope.settings.items():
        subject = draft.subject("setting", f"`{key}`", path, quoted=key)
        if key in _ELSEWHERE:
            continue
        if key == "env" and isinstance(value, dict):
            copy[key] = _environment(draft, value, path)
        elif key == "statusLine" and isinstance(value, dict):
            copy[key] = _status_line(draft, value, scope)
        elif key == "language" and isinstance(value, str):
            copy[key] = _marked(draft, subject, scope, key)
        elif key == "attribution" and isinstance(value, dict):
            copy[key] = _attribution(draft, value, subject, scope)
        elif key in _INERT or _is_inert_switch(key, value):
            copy[key] = value
            _note_owner(draft, key, subject)
        else:
            left_out.append(f"`{key}`")
    if scope.settings.get("includeCoAuthoredBy") is False:
        _probe_no_credit(draft, draft.subject("setting", "`includeCoAuthoredBy`", path))
    if left_out:
        subject = draft.subject("setting", ", ".join(left_out), path)
        draft.skip(subject, "such settings are left out of the probes")
    return copy


def replicate_output_style(draft: Draft) -> None:
    tables = [scope.settings for scope in draft.setup.scopes]
    chosen = [table["outputStyle"] for table in tables if "outputStyle" in table]
    if not chosen:
        return
    for folder in (draft.setup.configuration, draft.setup.project / ".claude"):
        for path in markdown_below(folder / "output-styles"):
            text = Reader().text(path) or ""
            if chosen[-1] != front_matter.split(text)[0].get("name", path.stem):
                continue
            marker = draft.marker(path)
            front = front_matter.keeping(text, ["name", "keep-coding-instructions"])
            draft.write(path, f"{front}{marker}\n")
            subject = draft.subject("instructions", f"output style `{chosen[-1]}`", path)
            draft.add(
                Probe(
                    subject,
                    Trigger("", START),
                    ReachesModel(marker, "start"),
                    "at the start",
                    vital=True,
                ),
            )


def _environment(draft: Draft, written: Mapping[str, Any], path: Path) -> dict[str, str]:
    copy = {}
    left_out = []
    for name, value in written.items():
        subject = draft.subject("setting", f"`env.{name}`", path)
        _note_owner(draft, name, subject)
        kept = harmless(draft, name, value)
        if kept is None:
            left_out.append(f"`env.{name}`")
        else:
            copy[name] = kept
            draft.variables[name] = subject
    if left_out:
        reason = "such variables could lead the probes out of the replica, so they are left out"
        draft.skip(draft.subject("setting", ", ".join(left_out), path), reason)
    return copy


def harmless(draft: Draft, name: str, value: object) -> str | None:
    """The variable's value in the replica, or None if it cannot be there."""
    text = str(value)
    if name in _SHELL_LIMITS and text.isdecimal():
        return text
    if _SAFE_WHEN_ON.fullmatch(name) and is_on(text):
        return text
    if not re.fullmatch(r"\w+", name) or _UNSAFE_NAME.fullmatch(name):
        return None
    if not _OWN_NAME.fullmatch(name):
        return HARMLESS_VALUE
    names_a_model = re.search("MODEL|BETAS", name) and _MODEL_VALUE.fullmatch(text)
    is_plain = _PLAIN_VALUE.fullmatch(text) or (names_a_model and OWN not in text)
    if is_plain and draft.redacted(text) == text:
        return text
    return HARMLESS_VALUE


def _is_inert_switch(key: str, value: object) -> bool:
    return isinstance(value, (bool, int, float)) and not _REACHES_OUT.search(key)


def _note_owner(draft: Draft, name: str, subject: Subject) -> None:
    for aspect, pattern in _ASPECTS.items():
        if re.search(pattern, name):
            draft.owners[aspect] = subject


def _status_line(draft: Draft, written: Mapping[str, Any], scope: Scope) -> dict[str, Any]:
    line = str(written.get("command", ""))
    subject = draft.subject(
        "setting",
        f"status line {hooks.quoted(draft, line)}",
        scope.settings_path,
    )
    recorder = draft.recorder("statusLine")
    if _applies(draft, scope, "statusLine"):
        draft.status_line = recorder
        words = hooks.words_of(hooks.source_of(draft, line, None))
        trigger = Trigger("", tour.FIRST)
        draft.add(Probe(subject, trigger, StatusShown(), during="terminal", vital=True))
        draft.add(Probe(subject, trigger, StatusGiven(recorder, "", words), during="terminal"))
        draft.add(
            Probe(
                subject,
                trigger,
                Surrounded(recorder, words, draft.variables),
                during="terminal",
            ),
        )
    kept = {key: value for key, value in written.items() if isinstance(value, (bool, int, float))}
    return {
        "type": written.get("type"),
        "command": hooks.command_of(recorder.words("status")),
        **kept,
    }


def _attribution(
    draft: Draft,
    written: Mapping[str, Any],
    subject: Subject,
    scope: Scope,
) -> dict[str, Any]:
    copy = {}
    for key, value in written.items():
        if isinstance(value, bool) or value == "":
            copy[key] = value
        else:
            own = subject._replace(name=draft.redacted(f"`attribution.{key}`"))
            copy[key] = _marked(draft, own, scope, "attribution")
    if written.get("commit") == "":
        _probe_no_credit(draft, subject)
    return copy


def _marked(draft: Draft, subject: Subject, scope: Scope, key: str) -> str:
    """A marker in place of a text that is meant for the model."""
    marker = draft.marker()
    if _applies(draft, scope, key):
        draft.add(Probe(subject, Trigger("", START), ReachesModel(marker, "start"), "at the start"))
    return marker


def _probe_no_credit(draft: Draft, subject: Subject) -> None:
    label = f"as a request for `{_CREDIT}`"
    draft.add(
        Probe(subject, Trigger("", START), ReachesModel(_CREDIT, "start"), label, guards=True),
    )


def _applies(draft: Draft, scope: Scope, key: str) -> bool:
    """Whether no later scope has the key too."""
    return [one.name for one in draft.setup.scopes if key in one.settings][-1] == scope.name
