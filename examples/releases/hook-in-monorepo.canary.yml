# Changed in 2.1.213, one release before the changelog says so: a hook's `if: Write(src/**)`
# no longer matches a src/ folder further down.
version: 1
name: hook-in-monorepo
prompt: Add an entry point to the web package.
files:
  .claude/settings.json: |
    {"hooks": {"PostToolUse": [{"matcher": "Write", "hooks": [
      {"type": "command", "if": "Write(src/**)", "command": "touch linted"}
    ]}]}}
claude: {permission_mode: acceptEdits}
script:
  - tool: Write
    input: {file_path: "{{workspace}}/packages/web/src/main.js", content: "start();\n"}
  - text: Done.
expect:
  files_exist: [packages/web/src/main.js, linted]
