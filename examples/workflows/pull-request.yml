# Runs a scenario at a pull request's base and at its head, and keeps one comment up to date.
# A scripted scenario needs no secret, so this works for forks too, less the comment.
name: Canary
on: pull_request

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: canary-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  pr-check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: OWNER/canary@main
        with:
          mode: pr-check
          scenario: .canary/basic.canary.yml
          comment-pr: true
