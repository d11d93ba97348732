"""Bundles with which someone else can reproduce a failure."""
