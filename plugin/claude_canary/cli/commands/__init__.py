"""The commands, by purpose.

A command `foo-bar` is set up by the function `foo_bar(parser)` of its module, which is imported only when chosen.
"""

from __future__ import annotations

# purpose -> command -> (module, summary)
GROUPS: dict[str, dict[str, tuple[str, str]]] = {
    "In a conversation": {
        "demo": ("demo", "Watch a compaction lose context, in the real Claude Code, with no key"),
        "context": ("context", "Context health: its status, an audit of compactions, and the status line's wiring"),
        "statusline": ("context", "Print the context health line for Claude Code's status line"),
    },
    "Scenarios": {
        "init": ("scenario", "Write a scripted and a live starter scenario"),
        "validate": ("validate", "Check any Canary file without running it"),
        "run": ("scenario", "Run one scenario"),
        "suite": ("suite", "Run many scenarios, or combine the results of shards"),
        "flake": ("suite", "Repeat a scenario and measure how steadily it passes"),
        "rules": ("rules", "Measure how often the rules of a CLAUDE.md are followed"),
        "record": ("recording", "Start recording a real task"),
        "save": ("recording", "Turn the recorded task into a scenario"),
        "replay": ("recording", "Run a recorded scenario at its starting commit"),
    },
    "What broke, and where": {
        "upgrade-check": ("upgrade_check", "Show what another Claude Code release changes for your own setup"),
        "compare": ("compare", "Compare two releases or executables"),
        "pr-check": ("compare", "Compare two git refs"),
        "baseline": ("baseline", "Store a known-good run and check against it"),
        "experiment": ("compare", "Compare two configurations"),
        "gateway-matrix": ("compare", "Run a suite through several gateways"),
        "bisect": ("bisect", "Find the release that changed a scenario's outcome"),
        "watch": ("watch", "Test new releases on a schedule"),
        "versions": ("versions", "Manage the cache of Claude Code releases"),
    },
    "Plugins and teams": {
        "plugin-init": ("plugin", "Generate scenarios for a plugin's components"),
        "plugin-matrix": ("plugin", "Run one scenario with a plugin on several releases"),
        "plugin-suite": ("plugin", "Run a plugin's generated scenarios on several releases"),
        "trust": ("trust", "Check a run's hook events against a policy"),
        "team-run": ("team", "Observe an agent team in a terminal"),
        "team-compare": ("team", "Compare two team runs"),
        "doctor": ("doctor", "Find what is missing or broken in this setup"),
    },
    "MCP servers": {
        "inspect": ("mcp", "List a server's tools with their safety class and size"),
        "mcp-snapshot": ("mcp", "Store a server's contract"),
        "mcp-check": ("mcp", "Check a server against its contract and snapshot"),
        "mcp-compare": ("mcp", "Compare two servers"),
        "mcp-fixture": ("mcp", "Write an isolated test server"),
        "monitor": ("monitor", "Check servers on a schedule"),
        "incident": ("monitor", "Show the incidents that monitors opened"),
        "webhook": ("webhook", "Send monitor events to a URL"),
        "serve": ("serve", "Run the monitors' schedule and HTTP API"),
    },
    "Evidence": {
        "report": ("report", "Render stored results as HTML, Markdown, JUnit or SARIF"),
        "trend": ("report", "Show pass rate, tokens and duration over time"),
        "repro": ("repro", "Bundle a failure so that someone else can reproduce it"),
        "compat": ("compat", "Record and query compatibility claims"),
        "lock": ("compat", "Pin the release and the evidence that a project relies on"),
        "pack": ("pack", "Inspect or install a pack of scenarios"),
        "attest": ("attest", "Hash and sign a folder of evidence, or verify one"),
        "lane": ("lane", "Run a project's own live checks"),
        "scrub": ("lane", "Scan artifacts for secrets"),
        "schema": ("schema", "Print the JSON Schema of a Canary format"),
    },
}

COMMANDS = {name: entry for group in GROUPS.values() for name, entry in group.items()}
