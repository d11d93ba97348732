# Changed in 2.1.207: a plugin's hook is no longer run if its shell command holds ${user_config.NAME}.
version: 1
name: plugin-option-in-hook
prompt: Tell the team when you are done.
files:
  notifier/.claude-plugin/plugin.json: |
    {"name": "notifier", "version": "0.1.0", "userConfig": {
      "channel": {"type": "string", "title": "Channel", "description": "Where to post"}
    }}
  notifier/hooks/hooks.json: |
    {"hooks": {"Stop": [{"hooks": [
      {"type": "command", "command": "echo ${user_config.channel} > posted.txt"}
    ]}]}}
  ~/.claude/settings.json: '{"pluginConfigs": {"notifier@inline": {"options": {"channel": "builds"}}}}'
claude:
  permission_mode: default
  args: [--plugin-dir, notifier]
script:
  - text: Done.
expect:
  plugins_loaded: [notifier]
  file_contains: [{path: posted.txt, text: builds}]
