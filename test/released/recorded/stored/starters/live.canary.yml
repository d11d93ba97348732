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
