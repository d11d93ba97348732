# Changed in 2.1.232, undone in 2.1.233 and changed again by 2.1.258: an allow rule no longer
# covers a command that reads a file outside the project through `<`.
version: 1
name: redirect-from-home
prompt: Sort my shopping list.
files:
  ~/shopping.txt: |
    quinces
    artichokes
  .claude/settings.json: '{"permissions": {"allow": ["Bash(sort)", "Bash(sort *)"]}}'
claude: {permission_mode: default}
script:
  - tool: Bash
    input: {command: "sort < {{home}}/shopping.txt"}
  - text: Done.
expect:
  request_contains: [artichokes]
