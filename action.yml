name: Canary for Claude Code
description: Tells you, early and truthfully, when Claude Code stops doing what you rely on.
branding:
  icon: feather
  color: yellow

inputs:
  mode:
    description: >-
      What to run: compare, run, pr-check, baseline-check, mcp-check, plugin-matrix, plugin-suite, suite, watch,
      watch-setup, upgrade-check, guard-check, rules or lane.
    default: compare
  scenario:
    description: The scenario file. Blank is the command's own default.
  from:
    description: The older release, for compare and upgrade-check, or the start of a range for the plugin modes.
  to:
    description: The newer release. Blank is latest.
  base-ref:
    description: The ref that pr-check starts from. Blank is the pull request's base commit, or else origin/main.
  head-ref:
    description: The ref that pr-check judges. Blank is the pull request's head commit, or else HEAD.
  comment-pr:
    description: Keep one comment on the pull request up to date. The job needs write access to pull requests.
    default: "false"
  github-token:
    description: The token for that comment. No other step is given it.
    default: ${{ github.token }}
  baseline:
    description: The baseline file for baseline-check, mcp-check or rules.
  mcp-contract:
    description: The contract file for mcp-check.
  mcp-require-baseline:
    description: Whether mcp-check needs a stored snapshot to pass.
    default: "true"
  plugin:
    description: The plugin's folder, for the plugin modes.
  versions:
    description: Releases for the plugin modes, with spaces or commas between. It outranks from, to and last.
  last:
    description: How many of the newest releases the plugin modes test.
    default: "10"
  platform:
    description: The build of Claude Code to fetch, for the plugin modes and watch.
  fail-on-incompatible:
    description: Whether an incompatible release fails a plugin mode.
    default: "true"
  suite:
    description: The suite file for suite and watch, or the generated folder for plugin-suite.
  max-runs:
    description: The most runs that suite or plugin-suite may start.
    default: "200"
  tag:
    description: Only the scenarios with this tag, for suite and watch.
  shard:
    description: Only the share N/M of the scenarios, for suite, watch and plugin-suite.
  concurrency:
    description: How many runs go at once, for suite, watch and rules.
  reuse-results:
    description: Have suite skip what already passed on the same inputs.
    default: "false"
  watch-state:
    description: The file in which watch remembers what it has tested.
  watch-good:
    description: The release that watch tests first, while none is known to be good.
  watch-accept:
    description: Have watch accept its open failures, and run nothing.
    default: "false"
  check-only:
    description: Have watch say what is new, and run nothing.
    default: "false"
  guards:
    description: The list of guards for guard-check. Blank is .canary/guards.yml or guards.yml, if there is one.
  rules-spec:
    description: The probes for rules. Blank is claudemd.test.json.
  runs:
    description: How often rules runs each probe.
  lane:
    description: The lane to run.
  lane-manifest:
    description: The file that names the lanes. Blank is .canary/lanes.yml.
  cases:
    description: Only these cases of the lane, with commas between.
  provider:
    description: The provider to run the lane for.
  previous-ref:
    description: The ref at which an upgrade lane creates its data.
  current-ref:
    description: The ref at which an upgrade lane verifies it. Blank is HEAD.
  max-budget-usd:
    description: Stop at this cost, in the modes that can spend money.
  claude-version:
    description: The release to put on the PATH. Blank keeps the claude that is there, or else takes latest.
  cache-releases:
    description: Keep downloaded releases in the Actions cache.
    default: "true"
  node-version:
    description: >-
      A Node.js to set up, whose npm fetches the releases. It stays for the job's later steps. Blank keeps the job's
      own, and sets one up only if the job has no npm.
  upload-results:
    description: Scrub .canary/results/ and, if it is clean, upload it.
    default: "true"
  artifact-name:
    description: The name of that artifact. Blank makes a unique one.
  retention-days:
    description: How long the artifact is kept.
    default: "14"

outputs:
  results-path:
    description: The folder that holds the results.
    value: ${{ steps.canary.outputs.results-path }}
  report-path:
    description: The report, as a Markdown file.
    value: ${{ steps.canary.outputs.report-path }}
  passed:
    description: true or false.
    value: ${{ steps.canary.outputs.passed }}
  exit-code:
    description: 0 pass, 1 fail, 2 wrong usage or an invalid file, 3 could not measure.
    value: ${{ steps.canary.outputs.exit-code }}
  artifact-name:
    description: The name under which the results are uploaded.
    value: ${{ steps.canary.outputs.artifact-name }}

runs:
  using: composite
  steps:
    - name: Look for npm
      id: npm
      shell: bash
      run: if command -v npm >/dev/null; then echo found=true >>"$GITHUB_OUTPUT"; fi

    # setup-node changes the PATH of every later step, so a Node.js that the job has chosen is left alone.
    - name: Set up Node.js
      if: inputs.node-version != '' || steps.npm.outputs.found != 'true'
      uses: actions/setup-node@v6
      with:
        node-version: ${{ inputs.node-version || '22' }}
        package-manager-cache: false

    # Which releases a run needs is known only after it, so the newest cache is restored and saved anew if it changed.
    - name: Restore Claude Code releases
      id: restore
      if: inputs.cache-releases == 'true'
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/canary-cache/releases
        key: canary-releases-${{ runner.os }}-${{ runner.arch }}-${{ github.job }}-${{ inputs.mode }}-
        restore-keys: canary-releases-${{ runner.os }}-${{ runner.arch }}-${{ github.job }}-${{ inputs.mode }}-

    - name: Run Canary
      id: canary
      shell: bash
      env:
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_SCENARIO: ${{ inputs.scenario }}
        INPUT_FROM: ${{ inputs.from }}
        INPUT_TO: ${{ inputs.to }}
        INPUT_BASE_REF: ${{ inputs.base-ref }}
        INPUT_HEAD_REF: ${{ inputs.head-ref }}
        INPUT_COMMENT_PR: ${{ inputs.comment-pr }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_MCP_CONTRACT: ${{ inputs.mcp-contract }}
        INPUT_MCP_REQUIRE_BASELINE: ${{ inputs.mcp-require-baseline }}
        INPUT_PLUGIN: ${{ inputs.plugin }}
        INPUT_VERSIONS: ${{ inputs.versions }}
        INPUT_LAST: ${{ inputs.last }}
        INPUT_PLATFORM: ${{ inputs.platform }}
        INPUT_FAIL_ON_INCOMPATIBLE: ${{ inputs.fail-on-incompatible }}
        INPUT_SUITE: ${{ inputs.suite }}
        INPUT_MAX_RUNS: ${{ inputs.max-runs }}
        INPUT_TAG: ${{ inputs.tag }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_CONCURRENCY: ${{ inputs.concurrency }}
        INPUT_REUSE_RESULTS: ${{ inputs.reuse-results }}
        INPUT_WATCH_STATE: ${{ inputs.watch-state }}
        INPUT_WATCH_GOOD: ${{ inputs.watch-good }}
        INPUT_WATCH_ACCEPT: ${{ inputs.watch-accept }}
        INPUT_CHECK_ONLY: ${{ inputs.check-only }}
        INPUT_GUARDS: ${{ inputs.guards }}
        INPUT_RULES_SPEC: ${{ inputs.rules-spec }}
        INPUT_RUNS: ${{ inputs.runs }}
        INPUT_LANE: ${{ inputs.lane }}
        INPUT_LANE_MANIFEST: ${{ inputs.lane-manifest }}
        INPUT_CASES: ${{ inputs.cases }}
        INPUT_PROVIDER: ${{ inputs.provider }}
        INPUT_PREVIOUS_REF: ${{ inputs.previous-ref }}
        INPUT_CURRENT_REF: ${{ inputs.current-ref }}
        INPUT_MAX_BUDGET_USD: ${{ inputs.max-budget-usd }}
        INPUT_CLAUDE_VERSION: ${{ inputs.claude-version }}
        INPUT_CACHE_RELEASES: ${{ inputs.cache-releases }}
        INPUT_UPLOAD_RESULTS: ${{ inputs.upload-results }}
        INPUT_ARTIFACT_NAME: ${{ inputs.artifact-name }}
        INPUT_CACHE_PATH: ${{ runner.temp }}/canary-cache
      run: exec sh "$GITHUB_ACTION_PATH/plugin/claude_canary/cli/action/launch.sh" run

    - name: Comment on the pull request
      if: ${{ !cancelled() && inputs.comment-pr == 'true' && steps.canary.outputs.report-path != '' }}
      shell: bash
      env:
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_REPORT_PATH: ${{ steps.canary.outputs.report-path }}
        INPUT_CHECK: ${{ steps.canary.outputs.check }}
      run: exec sh "$GITHUB_ACTION_PATH/plugin/claude_canary/cli/action/launch.sh" comment

    - name: Upload the scrubbed results
      if: ${{ !cancelled() && steps.canary.outputs.upload == 'true' }}
      uses: actions/upload-artifact@v6
      with:
        name: ${{ steps.canary.outputs.artifact-name }}
        path: ${{ steps.canary.outputs.results-path }}
        include-hidden-files: true
        retention-days: ${{ inputs.retention-days }}

    - name: Save Claude Code releases
      if: >-
        !cancelled() && inputs.cache-releases == 'true' && steps.canary.outputs.cache-key != ''
        && !endsWith(steps.restore.outputs.cache-matched-key, steps.canary.outputs.cache-key)
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/canary-cache/releases
        key: ${{ steps.restore.outputs.cache-primary-key }}${{ github.run_id }}-${{ steps.canary.outputs.cache-key }}
