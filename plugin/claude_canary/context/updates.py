"""Noticing an update of Claude Code: which releases were run, and a check of the new one.

In Canary's home, `updates/releases.json` lists the releases. Each project has a folder beside it,
with a file for each release that it was opened on and the line that waits for the next prompt.
"""

import json
import os
import re
import sys

from claude_canary.context import places
from claude_canary.context.config import Config

FORMAT = 1
NOTICE = "notice"
_FOR_A_PERSON = "notice-for-a-person"
_KEPT_RELEASES = 20
_MOST_SESSIONS = 200
_VERSION = r"[0-9]{1,9}\.[0-9]{1,9}\.[0-9]{1,9}"
_LARGE_PRIME = 2**89 - 1
_CHECK = (
    "import sys; sys.path.insert(0, sys.argv[1]); "
    "from claude_canary.upgrade.after_update import main; main(*sys.argv[2:])"
)
_OFFER = (
    "Canary: Claude Code went from {old} to {new}. /canary:upgrade-check shows what that changes "
    'for your setup. With "checkAfterUpdate": true in {path}, each update is checked by itself.'
)


def on_start(session_id: str, project: str, config: Config) -> list[str]:
    """Note the release, and start or offer its check. Gives the notices."""
    release = running_release(session_id)
    if release is None:
        return []
    known = releases_run()
    if known[-1:] != [release]:
        known = [*(other for other in known if other != release), release]
        document = {"version": FORMAT, "releases": known[-_KEPT_RELEASES:]}
        places.write(_releases_file(), json.dumps(document) + "\n")
    earlier = predecessors(release, known)
    if config.check_after_update:
        _check_once(project, release, earlier, config.download_after_update)
    elif earlier and "checkAfterUpdate" not in config.chosen and _has_a_person():
        return _offer(earlier[0], release)
    return []


def take_notice(project: str) -> list[str]:
    """What a finished check has to say, once.

    A headless run may have no reader, so it leaves a copy.
    """
    folder = project_folder(project)
    fresh = os.path.join(folder, NOTICE)
    seen_headless = os.path.join(folder, _FOR_A_PERSON)
    if not _has_a_person():
        return _taken(fresh, seen_headless)
    shown = os.path.join(folder, "notice-shown")
    return [*_taken(seen_headless, shown), *_taken(fresh, shown)][-1:]


def releases_run() -> list[str]:
    """The one that was started last comes last."""
    document = _read(_releases_file())
    listed = document.get("releases")
    if document.get("version") != FORMAT or not isinstance(listed, list):
        return []
    return [release for release in listed if _is_version(release)]


def predecessors(release: str, known: list[str]) -> list[str]:
    """What it may be compared with, best first: an editor and a terminal can run two
    releases by turns.
    """
    older = [other for other in known if _order(other) < _order(release)]
    if older:
        return sorted(older, key=_order, reverse=True)
    return [other for other in reversed(known) if other != release]


def running_release(session_id: str) -> "str | None":
    """No hook is told. Claude Code lists its sessions, and later releases also set AI_AGENT."""
    folder = os.path.join(places.claude_folder(), "sessions")
    names = [f"{os.getppid()}.json", *_listing(folder)[:_MOST_SESSIONS]]
    for name in names:
        if name.endswith(".json"):
            session = _read(os.path.join(folder, name))
            if session.get("sessionId") == session_id and _is_version(session.get("version")):
                return str(session["version"])
    named = re.match(r"claude-code[_/](\d+)-(\d+)-(\d+)", os.environ.get("AI_AGENT", ""))
    if named:
        return ".".join(named.groups())
    return None


def project_folder(project: str) -> str:
    """hashlib is not among the modules that a prompt's hook may load."""
    number = int.from_bytes(os.fsencode(os.path.realpath(project)), "big") % _LARGE_PRIME
    return os.path.join(places.home(), "updates", f"{number:x}")


def outcome_file(project: str, release: str) -> str:
    return os.path.join(project_folder(project), f"{release}.json")


def _check_once(project: str, release: str, earlier: list[str], may_download: bool) -> None:
    claim = outcome_file(project, release)
    if os.path.exists(claim):
        return
    folder = project_folder(project)
    names = [name.removesuffix(".json") for name in _listing(folder)]
    # A project that was not opened for a while is compared with what it last ran on.
    own = predecessors(release, [name for name in names if _is_version(name)])
    candidates = list(dict.fromkeys([*own[:1], *earlier]))
    os.makedirs(folder, 0o700, exist_ok=True)
    try:
        # of two sessions that start together, one wins
        with open(claim, "x", encoding="utf-8") as file:
            json.dump(
                {"version": FORMAT, "status": "started" if candidates else "first-release"}, file
            )
    except FileExistsError:
        return
    if candidates:
        _start(project, ["download" if may_download else "offline", release, *candidates])


def _start(project: str, arguments: list[str]) -> None:
    import subprocess

    code = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    subprocess.Popen(
        [sys.executable, "-I", "-c", _CHECK, code, *arguments],
        cwd=project,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,  # Claude Code waits for whoever holds the hook's output
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _offer(old: str, new: str) -> list[str]:
    marker = os.path.join(places.home(), "updates", "offered")
    if os.path.exists(marker):
        return []
    places.write(marker, "1\n")
    return [_OFFER.format(old=old, new=new, path=os.path.join(places.home(), "config.json"))]


def _taken(path: str, new_path: str) -> list[str]:
    try:
        os.replace(path, new_path)  # only one session's can succeed
        with open(new_path, encoding="utf-8", errors="replace") as file:
            return [file.readline().strip()]
    except OSError:
        return []


def _has_a_person() -> bool:
    return not os.environ.get("CLAUDE_CODE_ENTRYPOINT", "cli").startswith("sdk")


def _releases_file() -> str:
    return os.path.join(places.home(), "updates", "releases.json")


def _is_version(value: object) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(_VERSION, value))


def _order(release: str) -> list[int]:
    return [int(part) for part in release.split(".")]


def _listing(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _read(path: str) -> dict[str, object]:
    try:
        with open(path, "rb") as file:
            document = json.load(file)
    except (OSError, ValueError):
        return {}
    if isinstance(document, dict):
        return document
    return {}
