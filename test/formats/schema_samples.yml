# Valid files, by the name of their schema. Between them they use every key.
scenario:
  - version: 1
    name: a
    prompts: [Go.]
    terminal: true
    script: []
    expect:
      screen_contains: [a]
      requests: [{agent: Explore, model: haiku, roles: [user], tools_offered: [Read], tools_not_offered: [Write]}]
    limits: {min_cache_read_share: 1, max_uncached_tokens: 3}
    regressions: {max_cache_read_share_decrease: 1, max_uncached_tokens_increase_pct: 3}
  - version: 1
    name: a
    prompts: [Go.]
    tags: [fast]
    affects: [src/**]
    always_run: true
    files: {a.txt: x}
    setup: {commands: [make]}
    verify: {commands: [make test]}
    limits: {max_tool_calls: 3, max_total_tokens: 3, max_cost_usd: 1}
    policy: {never_auto_allow: [Bash], require_prompt: [Bash], deny_use: [Bash], allow_only: [Bash]}
  - version: 1
    name: a
    prompt: Go.
    claude:
      executable: claude
      args: [--verbose]
      model: haiku
      permission_mode: plan
      permission_prompts: deny
      max_turns: 3
      max_budget_usd: 1
      timeout_seconds: 3
      env: {A: b}
      include_hook_events: true
  - version: 1
    name: a
    prompt: Go.
    script: &script
      - text: Hello.
        to: main
        usage: {input_tokens: 3, output_tokens: 3, cache_read_input_tokens: 3, cache_creation_input_tokens: 3}
      - {tool: Read, input: {}}
      - {text: Two., tools: [{tool: Read, input: {}}]}
      - summary: Nothing.
  - version: 1
    name: a
    prompt: Go.
    script:
      - {tool: Read, input: {}, outcome: refused, refused_by: hook}
      - {text: Two., tools: [{tool: Read, input: {}, outcome: refused, refused_by: rule}]}
  - version: 1
    name: a
    prompt: Go.
    expect:
      changed_files: {allow: [a], require: [a], deny: [b]}
      files_exist: [a]
      files_absent: [b]
      file_contains: [{path: a, text: x}]
      file_matches: [{path: a, pattern: x}]
      file_not_matches: [{path: a, pattern: y}]
  - version: 1
    name: a
    prompt: Go.
    script: []
    expect:
      claude_output_contains: [a]
      claude_output_absent: [b]
      claude_output_matches: [a]
      claude_output_not_matches: [b]
      request_contains: [a]
      request_absent: [b]
      last_request_contains: [a]
      last_request_absent: [b]
      tools_offered: [Read]
      tools_not_offered: [Write]
      plugins_loaded: [a]
      mcp_connected: [a]
  - version: 1
    name: a
    prompt: Go.
    expect:
      tool_calls:
        - {tool: Read, input_matches: a, result_matches: a, outcome: failed, permission: asked, min: 3}
        - {tool: Read, max: 3, refused_by: hook}
      unanswered_prompts: 3
      permissions: {max_prompts: 3, max_denied: 3, deny_prompted_tools: [Read]}
      hooks: {sequence: [Stop], deny_unexpected: true, fired: [Stop], not_fired: [Setup], max_failures: 3}
  - version: 1
    name: a
    prompt: Go.
    regressions:
      max_total_tokens_increase_pct: 3
      max_input_tokens_increase_pct: 3
      max_output_tokens_increase_pct: 3
      max_reported_cost_increase_pct: 3
      max_tool_calls_increase_pct: 3
      max_permission_prompts_increase: 3
      max_permission_denied_increase: 3
      require_same_hook_sequence: true
  - version: 1
    name: a
    prompt: Go.
    stability:
      min_pass_rate: 1
      max_changed_file_variants: 3
      max_hook_sequence_variants: 3
      max_permission_sequence_variants: 3
      max_total_tokens_cv: 1
      max_tool_calls_cv: 1
    recording:
      git_commit: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
      recorded_at: today
      claude_version: 2.1.179
      executable: claude
      model: haiku
      config_files: [CLAUDE.md]
      prompt_redacted: true

team:
  - version: 1
    name: a
    prompt: Go.
    files: {a.txt: x}
    claude:
      executable: claude
      args: [--verbose]
      model: haiku
      permission_mode: plan
      max_budget_usd: 1
      timeout_seconds: 3
      env: {A: b}
      include_hook_events: true
    expect:
      expected_teammates: [a]
      deny_unexpected_teammates: true
      deny_duplicate_spawns: true
      require_all_tasks_completed: true
      require_all_teammates_idle: true
      min_teammates: 3
      min_tasks_created: 3
      min_tasks_completed: 3
      min_messages_sent: 3
      max_stop_failures: 3
  - {version: 1, name: a, prompt: Go., script: *script, teammates: {}, expect: {max_teammates: 3}}
  - {version: 1, name: a, prompt: Go., script: [], teammates: {reviewer: *script}}

suite:
  - {version: 1, name: a, include: [text], exclude: [b], tags: [a], concurrency: 3, fail_fast: true}
  - version: 1
    name: a
    scenarios: [{path: text, tags: [a], affects: [a], always: true}]
    reuse_results: true
    max_runs: 3
    max_budget_usd: 1

rules:
  - version: 1
    runsPerScenario: 3
    model: haiku
    maxTurns: 3
    allowedTools: [Read]
    claudemd: CLAUDE.md
    scenarios:
      - id: a
        rule: No npm
        prompt: Go.
        files: {a.txt: x}
        fixture: fixture
        minPassRate: 1
        timeoutSec: 3
        assert: [{type: file_exists, path: a}]
  - scenarios:
      - id: a
        rule: No npm
        prompt: Go.
        assert:
          - {type: transcript_match, pattern: a, flags: i}
          - {type: file_contains, path: a, pattern: a, flags: i}
          - {type: command, run: make, timeout: 3}

gateway-matrix:
  - {schemaVersion: 1, name: a, suite: all.suite.yml, variants: [{name: a, env: {A: b}, tags: [a]}]}

trust-policy:
  - {version: 1, require_events: [Stop], forbid_events: [Setup], max_occurrences: {Stop: 3}, deny_unexpected: true}

guards:
  - version: 1
    permission_mode: acceptEdits
    rules: false
    refused: [{command: rm -rf build}, {read: .env, exact: true}, {edit: LICENSE}]
    asked: [{command: git push, exact: true}, {read: ~/notes.txt}, {edit: migrations/1.sql}]
    allowed: [{command: npm test, exact: true}, {read: README.md}, {edit: src/a.py}]
    accepted: [{way: search, subject: .env, reason: Local values}, {call: cat .en*, reason: Likewise}]

lanes:
  - version: 1
    lanes:
      smoke:
        description: Quick
        provider: 云
        previous_ref: v1
        required_env: [KEY]
        retry_policy: never
        retries: 3
        timeout_seconds: 3
        cases: [{name: a, scenario: text}, {name: b, create: make, verify: make test}]
  - version: 1
    lanes:
      smoke:
        cases: [{name: a, command: make, required_env: [KEY], retry_policy: never, retries: 3, timeout_seconds: 3}]

mcp-contract:
  - version: 1
    name: a
    server: {transport: stdio, command: a, args: [a], env: {A: b}, cwd: ., timeout_seconds: 3, protocol_version: 2025-06-18}
  - version: 1
    name: a
    server: {transport: sse, url: "http://localhost/", bearer_env: KEY, header_env: {A: B}}
  - version: 1
    name: a
    server: {url: "http://localhost/", client_id_env: ID, client_secret_env: KEY, scope: a, issuer: "http://localhost/"}
  - version: 1
    name: a
    server: {command: a}
    expect:
      tools: {require: [a], deny: [b], exact: true, require_read_only: [a], deny_destructive: true}
      prompts: &names {require: [a], deny: [b], exact: true}
      resources: *names
      resource_templates: *names
      capabilities:
        {tools_list_changed: true, prompts_list_changed: true, resources_list_changed: true, resources_subscribe: true}
  - version: 1
    name: a
    server: {command: a}
    hosts: [latest]
    calls: [{tool: a, args: {b: 1}, assertions: ["$.a exists"], allow_side_effects: true, max_result_chars: 3}]
    ignore: {tools: [a], prompts: [a], resources: [a], resource_templates: [a]}
    severity: {tool_added: breaking}

pack:
  - schemaVersion: 1
    name: a
    version: "1.0"
    description: Checks
    capabilities: {network: true, mutating: true}
    files: [{path: a, sha256: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}]

config:
  - {version: 1, enabled: true, canaryCount: 3, warningThreshold: 70, reinjectOnCompact: true, noticeTokens: 1000}
  - {criticalThreshold: 40, autoWireStatusline: true, warningTokens: 1000, restore: true, restoreCharacters: 2000}
  - {checkAfterUpdate: true, downloadAfterUpdate: true}
  - {subagentPins: true, checkAfterUpdate: true, downloadAfterUpdate: true}
