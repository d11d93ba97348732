version: 1
name: live-scripted
prompt: Go.
script:
  - text: Done.
expect:
  claude_output_contains:
    - Done
