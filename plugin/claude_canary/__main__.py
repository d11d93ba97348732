"""`python -m claude_canary`."""

import gc
import sys

# Looking for garbage while modules load, and again at the exit, would take as long as a short command does.
gc.set_threshold(100_000)
# Modules load on another thread while this one waits for git, and must give way at once when git has answered.
sys.setswitchinterval(0.0005)

from claude_canary.cli.main import main  # noqa: E402

status = main()
gc.freeze()
raise SystemExit(status)
