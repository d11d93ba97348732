"""The scenarios that `canary init` writes."""

SCRIPTED = """\
# The real Claude Code with a scripted model: no key, no cost, and the same every time.
# It tests Claude Code and its setup (hooks, permissions, plugins), never the model's judgement.
version: 1
name: hook-guards-a-file
prompt: Read the notes.

# Written into a disposable clone before the run. Remove these to test what your project has committed.
files:
  canary-notes.txt: NOT-FOR-THE-MODEL
  .claude/settings.json: |
    {"hooks": {"PreToolUse": [{"matcher": "Read", "hooks": [
      {"type": "command", "command": "echo The notes are private. >&2; exit 2"}
    ]}]}}

# What the model answers, a step for each request.
script:
  - tool: Read
    input: {file_path: "{{workspace}}/canary-notes.txt"}
  - text: I may not read them.

expect:
  hooks:
    fired: [PreToolUse]
  request_contains: [The notes are private.]
  request_absent: [NOT-FOR-THE-MODEL]
"""

LIVE = """\
# With no `script`, the model is live: this uses your own Claude Code login or gateway, and costs money.
version: 1
name: writes-a-greeting
tags: [live]
prompt: Create hello.txt with the single word hello in it, and change nothing else.

claude:
  permission_mode: acceptEdits
  max_turns: 10
  max_budget_usd: 1
  timeout_seconds: 300

expect:
  changed_files:
    allow: [hello.txt]
  file_contains:
    - path: hello.txt
      text: hello

limits:
  max_tool_calls: 10
"""
