"""One hash of all that can change how a trial ends."""

from __future__ import annotations

import hashlib
import json
import os
import platform
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from claude_canary import __version__
from claude_canary.errors import CanaryError
from claude_canary.host import managed, releases
from claude_canary.host.sandbox import configuration_folder
from claude_canary.scenarios.writing import scenario_hash
from claude_canary.system import files, git
from claude_canary.trials import trust
from claude_canary.trials.executable import find_executable
from claude_canary.trials.trial import Trial
from claude_canary.trials.workspace import commit_of, uncommitted

MAX_FILES = 5000  # in one folder that a scenario or a setting names

_PROJECT_SETTINGS = (".claude/settings.json", ".claude/settings.local.json", ".mcp.json")
_PROJECT_MEMORIES = (
    "CLAUDE.md",
    "CLAUDE.local.md",
    ".claude/CLAUDE.md",
)  # they may import from outside
_USER_SETTINGS = (
    "settings.json",
    "plugins/installed_plugins.json",
    "plugins/known_marketplaces.json",
)
_USER_FOLDERS = ("agents", "commands", "hooks", "output-styles", "rules", "skills")
_LINK_MODE = "120000"
_NOT_INPUTS = (".git", ".canary", "__pycache__")

# These differ from one shell or CI job to the next. Any other variable counts.
_INCIDENTAL = re.compile(
    r"_|SHLVL|(?:OLD)?PWD|COLUMNS|LINES|WINDOWID|TMUX\w*|TERM_SESSION_ID|HOSTNAME|INVOCATION_ID|JOURNAL_STREAM"
    r"|SYSTEMD_EXEC_PID|CANARY_PROCESS_TREE|CLAUDE_CODE_(?:SESSION_ID|SSE_PORT)"
    r"|(?:SSH|XDG_SESSION|GITHUB|RUNNER|ACTIONS|CI|BUILDKITE|CIRCLE)_\w+"
)
# An absolute path, bare or in quotes. What follows ">" is written, not read.
_START = r"(?:~|\$HOME|\$\{HOME\})?/(?!dev/|proc/|sys/)[\w.]"
_PATHS = re.compile(
    rf""">+\s*\\?["']?[^\s"';&|]+|(?<=["'=])({_START}[^"'\\\n]*)|(?<![\w/}}.*])({_START}[^\s"'\\;&|)]*)"""
)


def inputs_hash(trial: Trial) -> str:
    """Raises CanaryError or OSError if something that it depends on cannot be taken in."""
    scenario = trial.scenario
    executable = find_executable(trial)
    live = scenario.model == "live"
    instructions = [
        scenario.prompts,
        scenario.files,
        scenario.setup,
        scenario.verify,
        scenario.script,
    ]
    options = [scenario.claude.args, scenario.claude.env, list(trial.args), dict(trial.env)]
    linked = _linked_from_outside(trial)
    settings = list(_project_settings(trial, linked))
    if live:
        settings += _user_settings(trial)
    text = json.dumps(
        [instructions, options, *map(_without_permissions, settings)], ensure_ascii=False
    )
    places = [
        *managed.FOLDERS,
        *_named_paths(_with_folders_filled(text), live),
        *with_imports(linked.values()),
    ]
    if live:
        places += _user_files(trial)
    inputs = [
        [__version__, sys.platform, platform.machine()],
        [scenario_hash(scenario), options, settings],
        [commit_of(trial), trial.dirty, _states(_edits(trial))],
        [_digest(executable.resolve(), _stamp(executable)), releases.version_of(executable)],
        _variables(trial, text),
        _states(places),
        _refs(trial, text),
    ]
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()


def _variables(trial: Trial, text: str) -> dict[str, str]:
    scenario = trial.scenario
    if scenario.model == "scripted" and not (scenario.setup or scenario.verify):
        return {"PATH": os.environ.get("PATH", "")}
    named = re.findall(r"\$\{?(\w+)", text)
    return {
        name: value
        for name, value in os.environ.items()
        if name in named or not _INCIDENTAL.fullmatch(name)
    }


def _with_folders_filled(text: str) -> str:
    """`$TOOLS/check.sh` names a file as much as its absolute path does. A trial has a home and a folder of its own."""
    variable = r"\$\{?(?!HOME\b|PWD\b)(\w+)\}?(?=/)"
    return re.sub(variable, lambda match: os.environ.get(match[1], match[0]), text)


def _refs(trial: Trial, text: str) -> str | None:
    """The clone has the branches and tags, so `git diff origin/main` can change while the commit does not."""
    if trial.repository is None or not re.search(r"\bgit ", text):
        return None
    return git.refs(trial.repository)


def _edits(trial: Trial) -> list[Path]:
    if trial.repository is None or not trial.dirty:
        return []
    return [trial.repository / path for path in uncommitted(trial.repository)]


def _linked_from_outside(trial: Trial) -> dict[str, Path]:
    """What the commit's symbolic links lead to, by the link's name. A commit holds only where they point."""
    commit = commit_of(trial)
    if trial.repository is None or commit is None:
        return {}
    targets = _links(trial.repository, commit)
    return {name: Path(target) for name, target in targets.items() if os.path.isabs(target)}


@lru_cache(maxsize=4)
def _links(repository: Path, commit: str) -> dict[str, str]:
    targets = {}
    for entry in git.paths(repository, "ls-tree", "-r", commit):
        details, _, name = entry.partition("\t")
        if details.startswith(_LINK_MODE):
            targets[name] = os.fsdecode(git.content(repository, commit, name) or b"")
    return targets


def _project_settings(trial: Trial, linked: Mapping[str, Path]) -> Iterator[Any]:
    commit = commit_of(trial)
    for name in (*_PROJECT_SETTINGS, *_PROJECT_MEMORIES):
        if trial.repository and trial.dirty:
            yield _json_in(trial.repository / name)
        elif name in linked:
            yield _json_in(linked[name])
        elif trial.repository and commit:
            yield _json(git.content(trial.repository, commit, name) or b"")


def _user_settings(trial: Trial) -> Iterator[Any]:
    env = _environment(trial)
    yield from (_json_in(configuration_folder(env) / name) for name in _USER_SETTINGS)
    # The rest of this file is bookkeeping, which every run rewrites.
    state = _json_in(Path(env.get("CLAUDE_CONFIG_DIR") or Path.home(), ".claude.json"))
    yield state.get("mcpServers") if isinstance(state, dict) else None
    yield trial.repository and trust.is_trusted(trial.repository, env)


def _user_files(trial: Trial) -> list[Path]:
    folder = configuration_folder(_environment(trial))
    return [*with_imports([folder / "CLAUDE.md"]), *(folder / name for name in _USER_FOLDERS)]


def with_imports(paths: Iterable[Path]) -> list[Path]:
    """These paths, and all that the Markdown files among them import with @."""
    found = list(paths)
    for path in found:  # grows as imports are found
        if path.suffix != ".md":
            continue
        with suppress(CanaryError):
            names = re.findall(r"(?<!\S)@(\S+)", files.read_text(path))
            imported = {
                Path(os.path.realpath(path.parent / os.path.expanduser(name))) for name in names
            }
            found += sorted(each for each in imported.difference(found) if os.path.isfile(each))
    return found


def _environment(trial: Trial) -> Mapping[str, str]:
    return {**os.environ, **trial.scenario.claude.env, **trial.env}


def _json_in(path: Path) -> Any:
    if path.is_file():
        return _json(path.read_bytes())
    return None


def _json(content: bytes) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError):
        return content.decode(errors="replace")


def _without_permissions(settings: Any) -> Any:
    """A rule names a folder, often a large one, without depending on what is in it."""
    if isinstance(settings, dict):
        return {**settings, "permissions": None}
    return settings


def _named_paths(text: str, live: bool) -> Iterator[Path]:
    """Such as a --plugin-dir or a hook's script. A scripted run's home is not the user's."""
    for quoted, bare in _PATHS.findall(text):
        for name in filter(None, [quoted, bare, *re.split(r"[\s;&|)]+", quoted)]):
            if name.startswith("/"):
                yield Path(name)
            elif live and re.match(_START, name):
                yield Path.home() / name.partition("/")[2]


def _states(paths: Iterable[Path]) -> dict[str, Any]:
    return {str(file): _state(file) for path in set(paths) for file in _files_at(path)}


def _files_at(path: Path) -> list[Path]:
    if not os.path.isdir(path):
        return [path]
    found: list[Path] = []
    for folder, below, names in os.walk(path, followlinks=True):
        below[:] = [name for name in below if name not in _NOT_INPUTS]
        found += [Path(folder, name) for name in (*names, *below)]
        if len(found) > MAX_FILES:
            raise CanaryError(
                "TOO_MANY_FILES", f"it depends on {path}, which holds over {MAX_FILES:,} files"
            )
    return found


def _state(path: Path) -> Any:
    if not os.path.isfile(path):
        return os.path.lexists(path)
    return [os.access(path, os.X_OK), _digest(path, _stamp(path))]


def _stamp(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


@lru_cache(maxsize=4 * MAX_FILES)
def _digest(path: Path, stamp: tuple[int, ...]) -> str:
    return files.digest(path)
