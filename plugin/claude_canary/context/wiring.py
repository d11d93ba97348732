"""Putting Canary's line into the user's status line, and taking it out again.

A plugin cannot ship a status line, so the user's settings name a small script in the plugin's data folder. Each start
points that script at the running code, which moves with every update. An uninstall deletes it. The user's own
command stays whole inside the setting, so it goes on working without the script and needs no backup.
"""

from __future__ import annotations

import os
import shlex
import sys
from typing import Any

from claude_canary.context import places, settings
from claude_canary.context.config import Config

_KEY = "statusLine"
_OPENING = "canary_own_line="
_SCRIPT = """\
# Written by Canary at each start, and sourced by the statusLine command in Claude Code's settings.
canary_python={python}
[ -x "$canary_python" ] || canary_python=python3
canary_line() {{
    exec "$canary_python" -I -S -c 'import sys; sys.path.append(sys.argv[1])
from claude_canary.context.entry import main; main("statusline")' {code} 2>/dev/null
}}
[ -n "$canary_own_line" ] || canary_line
canary_input=$(cat)
canary_shown=$(printf '%s\\n' "$canary_input" | eval "$canary_own_line")
[ -z "$canary_shown" ] || printf '%s\\n' "$canary_shown"
printf '%s' "$canary_input" | canary_line
exit 0
"""


def on_start(config: Config, project: str) -> list[str]:
    """Keep an existing wiring current and, at the first interactive start only, offer one. Gives the notices."""
    interactive = os.environ.get("CLAUDE_CODE_ENTRYPOINT", "cli") == "cli"
    if _under_powershell():
        return []
    first = interactive and config.auto_wire and not os.path.exists(_offer_marker())
    try:
        line = settings.read(settings_path())[1].get(_KEY)
        if _own_command(line) is not None:
            wire(project)
            notice = ""
        elif not first:
            return []
        elif line:
            notice = "you have a status line, which is left as it is. Run /canary:wire to show context health under it."
        else:
            notice = wire(project) + " /canary:unwire takes it out."
    except settings.Untouchable as error:
        # No marker, so the offer stands until the file is mended.
        return [f"Canary: {error}. It is left untouched; mend it and run /canary:wire."] if first else []
    if not os.path.exists(_offer_marker()):
        places.write(_offer_marker(), "1\n")
    return [f"Canary: {notice}"] if notice else []


def wire(project: str) -> str:
    path = settings_path()
    if _under_powershell():
        raise settings.Untouchable("the status line needs a POSIX shell, so install Git for Windows")
    text, values = settings.read(path)
    line = values.get(_KEY)
    if line and not (isinstance(line, dict) and isinstance(line.get("command"), str)):
        raise settings.Untouchable(f"{path}: its {_KEY} has no command that Canary could join")
    own = _own_command(line)
    if own is None:
        own = line["command"] if line else ""
    command = _command(own, _write_script())
    if not line:
        settings.write(path, settings.with_member(text, _KEY, {"type": "command", "command": command}))
    elif line["command"] != command:
        settings.write(path, settings.with_inner_string(text, _KEY, "command", command))
    shown = (
        "your own status line now has context health under it" if own else "the status line now shows context health"
    )
    return f"{shown} ({path}).{hidden_by(project)}"


def unwire() -> str:
    path = settings_path()
    text, values = settings.read(path)
    own = _own_command(values.get(_KEY))
    if own is None:
        return f"the status line in {path} is not Canary's, so nothing changed."
    places.write(_offer_marker(), "1\n")
    settings.write(
        path, settings.with_inner_string(text, _KEY, "command", own) if own else settings.without_member(text, _KEY)
    )
    return f"your own status line is back as it was ({path})." if own else f"the status line is removed ({path})."


def is_wired() -> bool:
    return _own_command(settings.read(settings_path())[1].get(_KEY)) is not None


def settings_path() -> str:
    return os.path.join(places.claude_folder(), "settings.json")


def hidden_by(project: str) -> str:
    """A sentence, if the project has a status line: that hides the user's, and Canary writes nothing into projects."""
    for name in ("settings.local.json", "settings.json"):
        path = os.path.join(project, ".claude", name)
        try:
            if settings.read(path)[1].get(_KEY) and os.path.realpath(path) != os.path.realpath(settings_path()):
                return f" In this project the status line of {path} hides it."
        except settings.Untouchable:
            continue  # Claude Code cannot read it either
    return ""


def _under_powershell() -> bool:
    """hooks/launch.ps1 says so. Claude Code then has no shell that could run our status line."""
    return os.environ.get("CANARY_SHELL") == "powershell"


def _offer_marker() -> str:
    """Once this file exists, no start wires the line or mentions it again."""
    return os.path.join(places.home(), "statusline-offered")


def _command(own: str, script: str) -> str:
    return (
        f"{_OPENING}{shlex.quote(own)}; canary_script={shlex.quote(script)}; "
        'if [ -r "$canary_script" ]; then . "$canary_script"; else eval "$canary_own_line"; fi'
    )


def _own_command(line: Any) -> str | None:
    """The user's own command inside a wired setting; None if the setting is not wired."""
    command = line.get("command") if isinstance(line, dict) else None
    if not isinstance(command, str) or not command.startswith(_OPENING):
        return None
    try:
        return shlex.split(command)[0].removeprefix(_OPENING).removesuffix(";")
    except ValueError:
        return None


def _write_script() -> str:
    installed = os.path.join(places.claude_folder(), "plugins", "data", "canary-canary")
    folder = os.environ.get("CANARY_PLUGIN_DATA") or (installed if os.path.isdir(installed) else places.home())
    path = os.path.join(folder, "statusline.sh")
    code = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    places.write(path, _SCRIPT.format(python=shlex.quote(sys.executable), code=shlex.quote(code)))
    return path
