"""Many scenarios in one run: selection, shards, reuse and flakiness."""
