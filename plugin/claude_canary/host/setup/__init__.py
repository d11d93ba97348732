"""Finding what a user, a project and its plugins add to Claude Code. Nothing of it is run."""

OWN_PLUGIN = "canary@canary"
