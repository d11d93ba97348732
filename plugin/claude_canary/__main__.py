"""`python -m claude_canary`."""

import gc

from claude_canary.cli.main import main

status = main()
gc.freeze()  # spares the exit a search for garbage, which takes as long as a short command
raise SystemExit(status)
