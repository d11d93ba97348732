# What an earlier Canary stored must open in this one. Run it with:
#   test/isolated bin/canary lane run upgrade --previous-ref REF
version: 1
lanes:
  upgrade:
    description: Canary's own stored formats
    previous_ref: HEAD~1
    retry_policy: never # nothing here depends on chance, so a retry could only hide a fault
    cases:
      - name: scenarios
        create: python3 "$CANARY_PROJECT/test/upgrade/formats.py" create
        verify: python3 "$CANARY_PROJECT/test/upgrade/formats.py" verify
      - name: mcp-snapshot
        create: python3 "$CANARY_PROJECT/test/upgrade/formats.py" create
        verify: python3 "$CANARY_PROJECT/test/upgrade/formats.py" verify
      - name: monitors
        create: python3 "$CANARY_PROJECT/test/upgrade/formats.py" create
        verify: python3 "$CANARY_PROJECT/test/upgrade/formats.py" verify
      - name: lane-results
        create: python3 "$CANARY_PROJECT/test/upgrade/formats.py" create
        verify: python3 "$CANARY_PROJECT/test/upgrade/formats.py" verify
      - name: baseline
        create: python3 "$CANARY_PROJECT/test/upgrade/formats.py" create
        verify: python3 "$CANARY_PROJECT/test/upgrade/formats.py" verify
        required_env: [CANARY_RELEASES]
      - name: watch-state
        create: python3 "$CANARY_PROJECT/test/upgrade/formats.py" create
        verify: python3 "$CANARY_PROJECT/test/upgrade/formats.py" verify
        required_env: [CANARY_RELEASES]
      - name: compatibility
        create: python3 "$CANARY_PROJECT/test/upgrade/formats.py" create
        verify: python3 "$CANARY_PROJECT/test/upgrade/formats.py" verify
        required_env: [CANARY_RELEASES]
