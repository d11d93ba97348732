"""Putting Canary's line into the user's status line, and taking it out again.

A plugin cannot ship a status line, so the user's settings name a small script in the plugin's data
folder. Each start points that script at the running code, which moves with every update. An
uninstall deletes it. The user's own command stays whole inside the setting, so it goes on working
without the script and needs no backup.
"""

from __future__ import annotations

import os
import shlex
import sys

from claude_canary.context import places, settings
from claude_canary.context.config import Config

_KEY = "statusLine"
_OPENING = "canary_own_line="
_LEFT_ALONE = "Canary: your status line is left as it is; /canary:wire adds context health to it."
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
    """Keep a wiring current and, at the first interactive start, offer one. Gives the notices."""
    if _under_powershell():
        return []
    interactive = os.environ.get("CLAUDE_CODE_ENTRYPOINT", "cli") == "cli"
    first = interactive and config.auto_wire and not os.path.exists(_offer_marker())
    notices = []
    try:
        line = _status_line_in(settings_path())
        if _own_command(line) is not None:
            wire(project)
        elif not first:
            return []
        elif line:
            notices.append(_LEFT_ALONE)
        else:
            notices.append(f"Canary: {wire(project)} /canary:unwire takes it out.")
    except settings.Untouchable as error:
        if first:  # it leaves no marker, so the offer stands until the file is mended
            notices.append(f"Canary: {error}. It is left untouched; mend it and run /canary:wire.")
        return notices
    if not os.path.exists(_offer_marker()):
        places.write(_offer_marker(), "1\n")
    return notices


def wire(project: str) -> str:
    if _under_powershell():
        raise settings.Untouchable("the status line needs sh, which Git for Windows brings")
    path = settings_path()
    text, values = settings.read(path)
    line = values.get(_KEY)
    current = _command_of(line)
    if line and current is None:
        raise settings.Untouchable(f"{path}: its {_KEY} has no command that Canary could join")
    own = _own_command(line)
    if own is None:
        own = current or ""
    command = _command(own, _write_script())
    if not line:
        text = settings.with_member(text, _KEY, {"type": "command", "command": command})
        settings.write(path, text)
    elif current != command:
        settings.write(path, settings.with_inner_string(text, _KEY, "command", command))
    shown = "the status line now shows context health"
    if own:
        shown = "your own status line now has context health under it"
    return f"{shown} ({path}).{hidden_by(project)}"


def unwire() -> str:
    path = settings_path()
    text, values = settings.read(path)
    own = _own_command(values.get(_KEY))
    if own is None:
        return f"the status line in {path} is not Canary's, so nothing changed."
    places.write(_offer_marker(), "1\n")
    if own:
        settings.write(path, settings.with_inner_string(text, _KEY, "command", own))
        return f"your own status line is back as it was ({path})."
    settings.write(path, settings.without_member(text, _KEY))
    return f"the status line is removed ({path})."


def is_wired() -> bool:
    return _own_command(_status_line_in(settings_path())) is not None


def settings_path() -> str:
    return os.path.join(places.claude_folder(), "settings.json")


def hidden_by(project: str) -> str:
    """A sentence, if the project has a status line of its own, which hides the user's."""
    for name in ("settings.local.json", "settings.json"):
        path = os.path.join(project, ".claude", name)
        try:
            is_the_users = os.path.realpath(path) == os.path.realpath(settings_path())
            if _status_line_in(path) and not is_the_users:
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


def _status_line_in(path: str) -> object:
    _, values = settings.read(path)
    return values.get(_KEY)


def _command_of(line: object) -> str | None:
    if isinstance(line, dict) and isinstance(command := line.get("command"), str):
        return command
    return None


def _own_command(line: object) -> str | None:
    """The user's own command inside a wired setting; None if the setting is not wired."""
    command = _command_of(line)
    if command is None or not command.startswith(_OPENING):
        return None
    try:
        return shlex.split(command)[0].removeprefix(_OPENING).removesuffix(";")
    except ValueError:
        return None


def _write_script() -> str:
    installed = os.path.join(places.claude_folder(), "plugins", "data", "canary-canary")
    if not os.path.isdir(installed):
        installed = places.home()
    folder = os.environ.get("CANARY_PLUGIN_DATA") or installed
    path = os.path.join(folder, "statusline.sh")
    code = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    places.write(path, _SCRIPT.format(python=shlex.quote(sys.executable), code=shlex.quote(code)))
    return path
