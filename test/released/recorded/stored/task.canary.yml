version: 1
name: task
prompt: Go.
claude:
  permission_mode: acceptEdits
  max_turns: 10
verify:
  commands:
    - "true"
expect:
  changed_files:
    allow:
      - made.txt
    require:
      - made.txt
  files_exist:
    - made.txt
recording:
  git_commit: 94f5826e7910384a17aa6d61aff11cd505822475
  recorded_at: "2026-12-25T15:47:11.416Z"
  claude_version: "2.1.358"
  executable: claude
  config_files:
    - CLAUDE.md
