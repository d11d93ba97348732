"""Comparing two JSON Schemas by the values that they accept."""
