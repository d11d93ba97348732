"""The kinds of probe. Each file holds how its outcomes are read, compared, worded and saved."""
