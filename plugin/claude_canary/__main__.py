"""`python -m claude_canary`."""

import gc

# Looking for garbage while modules load, and again at the exit, would take as long as a short command does.
gc.set_threshold(100_000)

from claude_canary.cli.main import main  # noqa: E402

status = main()
gc.freeze()
raise SystemExit(status)
