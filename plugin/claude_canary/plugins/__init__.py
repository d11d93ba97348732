"""Testing a plugin: its generated suite, matrices of releases, and trust policies for its hooks."""
