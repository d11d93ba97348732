# Each night, compares a new Claude Code with the last one on this repository's own setup. It needs no suite and no key.
name: Canary watch setup
on:
  schedule:
    - cron: "41 5 * * *"
  workflow_dispatch:
    inputs:
      accept:
        description: Accept the open differences
        type: boolean
        default: false

permissions:
  contents: read

concurrency:
  group: canary-watch-setup

jobs:
  watch:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/cache/restore@v5
        with:
          path: .canary/watch-setup-state.json
          key: canary-setup-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: canary-setup-
      - uses: OWNER/canary@main
        with:
          mode: watch-setup
          watch-accept: ${{ inputs.accept }}
      # Also after a failure: the state is what remembers the difference.
      - uses: actions/cache/save@v5
        if: ${{ !cancelled() && hashFiles('.canary/watch-setup-state.json') != '' }}
        with:
          path: .canary/watch-setup-state.json
          key: canary-setup-${{ github.run_id }}-${{ github.run_attempt }}
