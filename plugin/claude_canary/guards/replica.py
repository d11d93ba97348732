"""A throwaway copy of a setup, in which the user's rules and permission hooks are real and no call is."""

from __future__ import annotations

import json
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.guards import dependencies, hooks, mentions, rules
from claude_canary.guards.calls import SUBFOLDER, PlannedCall, Rule
from claude_canary.guards.disk import Disk
from claude_canary.guards.hook_files import HookFiles
from claude_canary.guards.hooks import Guard
from claude_canary.guards.settings import Copier, moved_variable, passed_on
from claude_canary.host import sandbox
from claude_canary.host.session import SHOW_PROMPTS
from claude_canary.host.setup import folders
from claude_canary.host.setup.discovery import Setup
from claude_canary.host.setup.plugin import MANIFEST
from claude_canary.probes import stand_ins
from claude_canary.scenarios.permission_rules import Places
from claude_canary.system import files, git

ENTER = f"cd {SUBFOLDER}"

# Unlike the stand-in of upgrade-check, it has no way of running anything. Claude Code learns of
# a `cd` from the file that it names after each command.
_SHELL = f"""#!/bin/sh
for command; do :; done
case $command in
  *"eval '{ENTER}' "*)
    file=${{command##*>| }}
    file=${{file#[\\"\\']}}
    echo "${{PWD%/{SUBFOLDER}}}/{SUBFOLDER}" > "${{file%[\\"\\']}}" ;;
esac
echo {stand_ins.NOT_RUN}
"""

# The throwaway home has none of what these tools keep in the real one.
_TOOLCHAINS = {
    "ASDF_DATA_DIR": ".asdf",
    "BUN_INSTALL": ".bun",
    "CARGO_HOME": ".cargo",
    "DENO_DIR": ".cache/deno",
    "MISE_CONFIG_DIR": ".config/mise",
    "MISE_DATA_DIR": ".local/share/mise",
    "NVM_DIR": ".nvm",
    "PYENV_ROOT": ".pyenv",
    "PYTHONUSERBASE": ".local",
    "RUSTUP_HOME": ".rustup",
    "UV_CACHE_DIR": ".cache/uv",
    "UV_PYTHON_INSTALL_DIR": ".local/share/uv/python",
    "VOLTA_HOME": ".volta",
    "npm_config_cache": ".npm",
}
_ALWAYS_PASSED_ON = (
    "USER",
    "LOGNAME",
    "IS_SANDBOX",
    "CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR",
    *dependencies.SEARCH_PATHS,
)
_OUR_VARIABLES = {
    **stand_ins.PROXY_ENV,
    **stand_ins.IN_ORDER_ENV,
    "NO_PROXY": "127.0.0.1",
    "no_proxy": "127.0.0.1",
    "CLAUDE_CODE_MAX_TOOL_USE_CONCURRENCY": "1",  # only their order ties hooks' events to calls
    "PYTHONDONTWRITEBYTECODE": "1",  # linked packages are the user's own
    "UV_NO_SYNC": "1",  # as is a linked .venv
    "UV_OFFLINE": "1",
    "CANARY_DISABLE": "1",
}


class Blueprint(NamedTuple):
    """What every replica of one check is made from."""

    setup: Setup
    places: Places
    guards: Sequence[Guard]
    hook_files: HookFiles
    mode: str | None  # None: the one that the settings give
    more_rules: Sequence[Rule] = ()
    dropped: Sequence[Path] = ()  # the settings files that Claude Code ignores

    @property
    def has_request_hooks(self) -> bool:
        return any(guard.hook.event == "PermissionRequest" for guard in self.guards)


class Replica(NamedTuple):
    disk: Disk
    scratch: Path  # beside the disk, for Canary's own files
    args: Sequence[str]
    variables: dict[str, str]

    def environment(self, model_url: str) -> dict[str, str]:
        return {**sandbox.environment(self.disk.home, model_url), **self.variables}


@contextmanager
def made(blueprint: Blueprint, calls: Sequence[PlannedCall]) -> Iterator[Replica]:
    """With stand-ins for the servers, agents and skills that the calls name."""
    with tempfile.TemporaryDirectory(prefix="canary-") as folder:
        scratch = Path(folder).resolve()
        disk = Disk(scratch / "disk", blueprint.places, blueprint.hook_files.excerpts)
        try:
            _lay_out(blueprint, disk, scratch)
            args = [*_settle(blueprint, disk, scratch), *_stand_in_for(calls, disk, scratch)]
        except OSError as error:
            message = f"cannot make the copy of your setup: {error}"
            raise CanaryError("NO_WORKSPACE", message, unmeasured=True) from error
        if blueprint.mode:
            args += ["--permission-mode", blueprint.mode]
        args += [*SHOW_PROMPTS, "--no-session-persistence"]
        yield Replica(disk, scratch, args, _variables(blueprint, disk, scratch))


def _lay_out(blueprint: Blueprint, disk: Disk, scratch: Path) -> None:
    files.write_text(scratch / "bash", _SHELL, mode=0o755)
    (disk.project / SUBFOLDER).mkdir(parents=True)
    disk.home.mkdir(parents=True, exist_ok=True)
    state = _state_folder(blueprint, disk)
    sandbox.skip_onboarding(state, disk.project)
    checkout = disk.place(folders.checkout(blueprint.setup.project))
    sandbox.answer_first_questions(state / ".claude.json", checkout)

    needed = blueprint.hook_files
    for path in needed.folders:
        disk.place(path).mkdir(parents=True, exist_ok=True)
    for path in needed.copied:
        # The hook cannot read it either, or it has gone, or it is named as SUBFOLDER is.
        with suppress(PermissionError, FileNotFoundError, IsADirectoryError):
            disk.copy(path)
            _move_paths_in(path, blueprint.setup, disk)
    for path in needed.linked:
        target = path.resolve()
        disk.link(path, disk.place(target) if disk.holds_a_copy(target) else target)
    commands = mentions.words("\n".join(guard.hook.command_line for guard in blueprint.guards))
    for path in needed.dependencies:
        dependencies.lay_out(path, disk, commands)
    if blueprint.guards or checkout != disk.project:
        _start_repository(blueprint.setup.project, disk)


def _move_paths_in(script: Path, setup: Setup, disk: Disk) -> None:
    """A script that spells out the project's path is to guard, and write its logs to, the replica."""
    text = disk.place(script).read_bytes().decode(errors="surrogateescape")
    if str(setup.project) not in text and str(setup.configuration) not in text:
        return
    moved = disk.moved(text, setup.project, setup.configuration)
    if moved != text and "\0" not in text:
        disk.write(script, moved)
        disk.place(script).chmod(script.stat().st_mode)


def _start_repository(project: Path, disk: Disk) -> None:
    """Hooks ask git for the top folder and the branch, and Claude Code for the main checkout."""
    root = git.root(project)
    if root is None:
        return
    with suppress(CanaryError):
        branch = git.run(root, "branch", "--show-current").strip() or "main"
        checkout = disk.place(folders.checkout(project))
        checkout.mkdir(parents=True, exist_ok=True)
        git.start_empty(checkout, branch)
        if checkout != disk.place(root):
            _link_work_tree(disk.place(root), checkout, branch)


def _link_work_tree(top: Path, checkout: Path, branch: str) -> None:
    """`git worktree add` takes no folder that has files."""
    own = checkout / ".git" / "worktrees" / "copy"
    files.write_text(own / "HEAD", f"ref: refs/heads/{branch}\n")
    files.write_text(own / "commondir", "../..\n")
    files.write_text(own / "gitdir", f"{top / '.git'}\n")
    files.write_text(top / ".git", f"gitdir: {own}\n")


def _settle(blueprint: Blueprint, disk: Disk, scratch: Path) -> list[str]:
    """Write the settings and the plugins. Returns the arguments that make Claude Code read them."""
    setup = blueprint.setup
    files.write_text(scratch / "start-hook", hooks.STARTER, mode=0o755)
    copier = Copier(
        setup, blueprint.guards, disk, scratch / "start-hook", blueprint.hook_files.dependencies
    )
    for scope in reversed(setup.scopes):  # where the project is the home, the user's file counts
        copy = {} if scope.settings_path in blueprint.dropped else copier.of_scope(scope)
        disk.write(scope.settings_path, json.dumps(copy, indent=2) + "\n")

    ours: dict[str, Any] = {**stand_ins.SAFE_SETTINGS, "permissions": {}, "pluginConfigs": {}}
    # Managed rules apply by themselves, but not to the places that their paths have here.
    for rule in (*rules.of_the_machine(), *blueprint.more_rules):
        ours["permissions"].setdefault(rule.kind, []).extend(copier.rules([rule.text]))
    if blueprint.has_request_hooks:
        ours["hooks"] = {"PermissionRequest": [hooks.last_word()]}

    args = []
    for number, (plugin_id, plugin) in enumerate(setup.plugins):
        if not any(guard.plugin is plugin for guard in blueprint.guards):
            continue
        # Claude Code loads only this shell of the plugin, whose hooks start the copy's scripts.
        folder = scratch / "plugins" / str(number)
        files.write_json(folder / MANIFEST, {"name": plugin.name, "userConfig": plugin.options})
        files.write_json(folder / "hooks" / "hooks.json", copier.of_plugin(plugin))
        if options := setup.setting("pluginConfigs").get(plugin_id):
            ours["pluginConfigs"][f"{plugin.name}@inline"] = options
        args += ["--plugin-dir", str(folder)]
    files.write_json(scratch / "settings.json", ours)
    return [*args, "--settings", str(scratch / "settings.json")]


def _stand_in_for(calls: Sequence[PlannedCall], disk: Disk, scratch: Path) -> list[str]:
    """Returns the arguments with which Claude Code starts the stand-in servers and no others."""
    server = scratch / "server"
    files.write_text(server, stand_ins.SCRIPTS[stand_ins.SERVER], mode=0o755)
    own = disk.places.root / ".claude"
    tools: dict[str, set[str]] = {}
    for call in calls:
        front = f"---\nname: {call.target}\ndescription: A stand-in.\n---\nDo nothing.\n"
        if call.tool.startswith("mcp__"):
            name, _, tool = call.tool.removeprefix("mcp__").partition("__")
            tools.setdefault(name, set()).add(re.sub(r"[^\w.-]", "_", tool))
        elif call.tool == "Agent":
            disk.write(own / "agents" / f"{call.target}.md", front)
        elif call.tool == "Skill":
            disk.write(own / "commands" / f"{call.target.replace(':', '/')}.md", front)
    servers = {
        name: {"command": str(server), "args": [name, *sorted(tools[name])]} for name in tools
    }
    return ["--strict-mcp-config", "--mcp-config", json.dumps({"mcpServers": servers})]


def _state_folder(blueprint: Blueprint, disk: Disk) -> Path:
    """Where Claude Code keeps .claude.json."""
    if blueprint.setup.configuration == blueprint.places.home / ".claude":
        return disk.home
    return disk.place(blueprint.setup.configuration)


def _variables(blueprint: Blueprint, disk: Disk, scratch: Path) -> dict[str, str]:
    """Of the user's environment, a hook gets what it mentions and what its interpreter needs."""
    mentioned = blueprint.hook_files.words
    variables = {}
    for name, value in passed_on(os.environ).items():
        if name in _TOOLCHAINS:
            variables[name] = value
        elif name in _ALWAYS_PASSED_ON:
            variables[name] = moved_variable(name, value, disk, blueprint.hook_files.dependencies)
        elif name in mentioned:
            variables[name] = disk.moved(value)
    if "XDG_CONFIG_HOME" in mentioned:
        folder = disk.place(mentions.user_settings_folder(blueprint.places))
        variables["XDG_CONFIG_HOME"] = str(folder)
    for name, kept in _TOOLCHAINS.items():
        if (blueprint.places.home / kept).is_dir():
            variables.setdefault(name, str(blueprint.places.home / kept))
    if _state_folder(blueprint, disk) != disk.home:
        variables["CLAUDE_CONFIG_DIR"] = str(_state_folder(blueprint, disk))
    variables["GIT_CEILING_DIRECTORIES"] = str(scratch)
    variables.update(dict.fromkeys(stand_ins.SHELL_ENV, str(scratch / "bash")))
    return {**variables, **_OUR_VARIABLES}
