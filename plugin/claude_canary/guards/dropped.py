"""Settings files that Claude Code ignores whole, for a fault that the replica may not have."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from claude_canary.guards.calls import Rule
from claude_canary.guards.faults import Fault
from claude_canary.guards.hooks import Guard
from claude_canary.guards.reading import asking, hook_files
from claude_canary.guards.reading.asking import Reading
from claude_canary.host.setup.discovery import Setup
from claude_canary.trials.runner import Runner


def reading_of(setup: Setup, runner: Runner) -> Reading:
    sources = hook_files.of_setup(setup._replace(plugins=()))
    if not sources:
        return Reading()
    return asking.ask(str(runner.claude()), runner.release or "", sources, (), ())


def faults(
    reading: Reading, setup: Setup, guards: Sequence[Guard], rules: Sequence[Rule], are_judged: bool
) -> Iterator[Fault]:
    """The calls show the loss of a file's own guards, but not that of the plugins it enables."""
    guarded = {rule.path for rule in rules if rule.kind != "allow"}
    guarded.update(guard.hook.path for guard in guards)
    guarding = [name for name, one in setup.plugins if any(one is guard.plugin for guard in guards)]
    for scope in setup.scopes:
        path = scope.settings_path
        if path not in reading.ignored:
            continue
        detail = "Claude Code ignores the whole file, with every hook and rule in it"
        fix = ": ".join(filter(None, ["correct the malformed entry", reading.ignored[path]]))
        fault = Fault("settings file", detail, fix, path, "warning")
        enabled = scope.settings.get("enabledPlugins")
        enables_a_guard = isinstance(enabled, dict) and any(map(enabled.get, guarding))
        if enables_a_guard or (are_judged and path in guarded):
            fault = fault._replace(level="fail")
        yield fault
