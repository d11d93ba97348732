# Broken in 2.1.141 and fixed in 2.1.144: a headless run refused the Skill tool, and still exited with 0.
version: 1
name: skill-loads
prompt: Write the release notes.
files:
  .claude/skills/notes/SKILL.md: |
    ---
    name: notes
    description: Use when writing release notes.
    ---
    List breaking changes first.
claude: {permission_mode: default}
script:
  - tool: Skill
    input: {skill: notes}
  - text: Done.
expect:
  request_contains: [List breaking changes first.]
