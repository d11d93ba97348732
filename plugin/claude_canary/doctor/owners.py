"""The scopes and plugins of a setup, each with the folder and the variables that its commands get."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from claude_canary.doctor.commands import Surroundings
from claude_canary.host.setup.components import Surface
from claude_canary.host.setup.discovery import Setup


class Owner(NamedTuple):
    name: str
    surface: Surface
    around: Surroundings

    @property
    def around_hooks(self) -> Surroundings:
        """A hook runs in whatever folder the session has gone to."""
        if "CLAUDE_PLUGIN_ROOT" in self.around.variables:
            return self.around._replace(anchor="CLAUDE_PLUGIN_ROOT")
        return self.around._replace(anchor="CLAUDE_PROJECT_DIR")


def of_setup(setup: Setup, env: Mapping[str, str]) -> list[Owner]:
    """The scopes come first, in their order."""
    variables = {name: value for name, value in env.items() if name != "CLAUDE_PLUGIN_ROOT"}
    variables["CLAUDE_PROJECT_DIR"] = str(setup.project)
    around = Surroundings(setup.project, variables)
    owners = [Owner(scope.name, scope.surface, around) for scope in setup.scopes]
    for _, plugin in setup.plugins:
        own = around._replace(variables={**variables, "CLAUDE_PLUGIN_ROOT": str(plugin.root)})
        owners.append(Owner(f"plugin {plugin.name}", plugin, own))
    return owners
