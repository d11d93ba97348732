# Written by `canary plugin-init`. Run it with `canary plugin-suite` or `plugin-matrix`, which load the plugin.
version: 1
name: command-greet
prompt: /greeter:greet canary-by-slash
tags:
  - plugin
claude:
  permission_mode: default
  timeout_seconds: 120
script: []
expect:
  request_contains:
    - Wish them a splendid morning.
    - <command-name>/greeter:greet<
