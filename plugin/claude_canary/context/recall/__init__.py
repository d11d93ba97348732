"""Searching what a conversation said, before its compactions too. The transcript is the only store.

A search has two stages, because parsing every record would take several times as long. `sieve`
reads the file once, as bytes, and notes which records seem to hold which words. `search` then
parses the most promising of those, and ranks their passages.
"""
