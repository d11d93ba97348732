# Written by `canary plugin-init`. Run it with `canary plugin-suite` or `plugin-matrix`, which load the plugin.
version: 1
name: load
prompt: Start.
tags:
  - plugin
claude:
  permission_mode: default
  timeout_seconds: 120
script: []
expect:
  plugins_loaded:
    - greeter
