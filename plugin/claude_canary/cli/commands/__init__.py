"""The commands, by purpose.

`foo-bar` is set up by `configure(parser)` in foo_bar.py beside this file, which is imported only when chosen.
"""

from __future__ import annotations

# purpose -> command -> summary
GROUPS: dict[str, dict[str, str]] = {
    "In a conversation": {
        "demo": "Watch a compaction lose context, in the real Claude Code, with no key",
        "context": "Context health: its status, an audit of compactions, and the status line's wiring",
        "statusline": "Print the context health line for Claude Code's status line",
    },
    "Scenarios": {
        "init": "Write a scripted and a live starter scenario",
        "validate": "Check any Canary file without running it",
        "run": "Run one scenario",
        "suite": "Run many scenarios, or combine the results of shards",
        "flake": "Repeat a scenario and measure how steadily it passes",
        "rules": "Measure how often the rules of a CLAUDE.md are followed",
        "record": "Start recording a real task",
        "save": "Turn the recorded task into a scenario",
        "replay": "Run a recorded scenario at its starting commit",
    },
    "What broke, and where": {
        "upgrade-check": "Show what another Claude Code release changes for your own setup",
        "compare": "Compare two releases or executables",
        "pr-check": "Compare two git refs",
        "baseline": "Store a known-good run and check against it",
        "experiment": "Compare two configurations",
        "gateway-matrix": "Run a suite through several gateways",
        "bisect": "Find the release that changed a scenario's outcome",
        "watch": "Test new releases on a schedule",
        "versions": "Manage the cache of Claude Code releases",
    },
    "Your setup, plugins and teams": {
        "guard-check": "Ask whether your permission rules and hooks stop ordinary accidents",
        "plugin-init": "Generate scenarios for a plugin's components",
        "plugin-matrix": "Run one scenario with a plugin on several releases",
        "plugin-suite": "Run a plugin's generated scenarios on several releases",
        "trust": "Check a run's hook events against a policy",
        "team-run": "Observe an agent team in a terminal",
        "team-compare": "Compare two team runs",
        "doctor": "Find what is missing or broken in this setup",
    },
    "MCP servers": {
        "inspect": "List a server's tools, and see which of them Claude Code loses",
        "mcp-snapshot": "Store a server's contract",
        "mcp-check": "Check a server against its contract and snapshot",
        "mcp-compare": "Compare two servers",
        "mcp-login": "Log in to a server that uses OAuth, in a browser",
        "mcp-fixture": "Write an isolated test server",
        "monitor": "Check servers on a schedule",
        "incident": "Show the incidents that monitors opened",
        "webhook": "Send monitor events to a URL",
        "serve": "Run the monitors' schedule and HTTP API",
    },
    "Evidence": {
        "report": "Render stored results as HTML, Markdown, JUnit or SARIF",
        "trend": "Show pass rate, tokens and duration over time",
        "repro": "Bundle a failure so that someone else can reproduce it",
        "compat": "Record and query compatibility claims",
        "lock": "Pin the release and the evidence that a project relies on",
        "pack": "Inspect or install a pack of scenarios",
        "attest": "Hash and sign a folder of evidence, or verify one",
        "lane": "Run a project's own live checks",
        "scrub": "Scan artifacts for secrets",
        "schema": "Print the JSON Schema of a Canary format",
    },
}

COMMANDS = {name: summary for group in GROUPS.values() for name, summary in group.items()}

# What most people need, in the order in which they come to need it.
FIRST = (
    "demo",
    "doctor",
    "guard-check",
    "upgrade-check",
    "init",
    "run",
    "suite",
    "bisect",
    "mcp-check",
)
