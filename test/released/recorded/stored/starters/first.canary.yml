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
