"""Reading the manual's Markdown."""

import re
from textwrap import dedent

from rig import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

_FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def blocks(page, *languages):
    found = _FENCE.findall(page.read_text(encoding="utf-8"))
    return [(language, dedent(text)) for language, text in found if language in languages]


def prose(page):
    return _FENCE.sub("", page.read_text(encoding="utf-8"))


def example_files(page):
    """The suffix and text of each block that is a whole file of Canary's, and not a part of one."""
    whole = re.compile(r'^(  "|\{ ?"?)?(version|schemaVersion|scenarios|require_events|canaryCount)"?:', re.MULTILINE)
    return [(language, text) for language, text in blocks(page, "yaml", "json") if whole.search(text)]
