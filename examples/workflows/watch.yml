# Tests each new Claude Code release against a suite, and stays red until a regression is fixed or accepted.
name: Canary watch
on:
  schedule:
    - cron: "23 */6 * * *"
  workflow_dispatch:
    inputs:
      accept:
        description: Accept the open failures
        type: boolean
        default: false

permissions:
  contents: read

concurrency:
  group: canary-watch

jobs:
  watch:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/cache/restore@v5
        with:
          path: .canary/watch-state.json
          key: canary-watch-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: canary-watch-
      - uses: OWNER/canary@main
        with:
          mode: watch
          suite: .canary/release.suite.yml
          watch-accept: ${{ inputs.accept }}
      # Also after a failure: the state is what remembers the regression.
      - uses: actions/cache/save@v5
        if: ${{ !cancelled() && hashFiles('.canary/watch-state.json') != '' }}
        with:
          path: .canary/watch-state.json
          key: canary-watch-${{ github.run_id }}-${{ github.run_attempt }}
