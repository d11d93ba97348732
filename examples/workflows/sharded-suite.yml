# Splits a suite over four jobs. Make `combine` the required check: it also fails when a shard is missing.
name: Canary suite
on: pull_request

permissions:
  contents: read

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: OWNER/canary@main
        with:
          mode: suite
          suite: .canary/release.suite.yml
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}
          # The attempt is in the name, so `combine` never mixes two. To try again, re-run all jobs.
          artifact-name: canary-shard-${{ github.run_attempt }}-${{ matrix.shard }}

  combine:
    needs: shard
    if: always() # a required check that is skipped counts as passed
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          repository: OWNER/canary
          ref: main
          path: canary
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          pattern: canary-shard-${{ github.run_attempt }}-*
          path: shards
      - name: Combine
        run: canary/bin/canary suite combine shards/*/*-suite.json --output combined.json
