# From 2.1.139 a hook has no controlling terminal, so a bell or a title written to /dev/tty fails.
version: 1
name: hook-has-terminal
terminal: true
prompt: Go.
files:
  .claude/settings.json: |
    {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "(printf '\\a' > /dev/tty) && touch rang; true"}]}]}}
script: []
expect:
  files_exist: [rang]
