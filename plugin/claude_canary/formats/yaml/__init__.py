"""YAML 1.2 with the core schema: one document, with text keys and no tags."""

from claude_canary.formats.yaml.reader import parse
from claude_canary.formats.yaml.writer import dump

__all__ = ["dump", "parse"]
