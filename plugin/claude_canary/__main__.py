"""`python -m claude_canary`."""

from claude_canary.cli.main import main

raise SystemExit(main())
