"""Taking out of a recorded text what varies from run to run: places, ids, times and the release."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

_VARYING = re.compile(
    r"(?P<id>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|\b(?:toolu|msg|req)_\w+|\b[0-9a-f]{16,}\b)"
    r"|(?P<time>\b\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.]*Z?)?|\b1\d{12}\b)"
    r"|(?P<port>(?<=127\.0\.0\.1:)\d{4,5})",
)
# The names of fields and variables whose values are measured or drawn by lot.
_VARYING_NAME = re.compile(
    r"(?i)duration|elapsed|seconds|cost|(?:^|[._])(?:pid|ms|at|id|port|time|token|socket|key)$"
    r"|(?-i:[a-z](?:Ms|At|Id|Time))$",
)


class Normaliser:
    def __init__(self, places: Mapping[str, str]) -> None:
        """`places` has the name that stands for each text of this run, such as a folder."""
        self._places = sorted(places.items(), key=lambda place: -len(place[0]))
        self._known: dict[str, str] = {}  # each agent is given the same long texts

    def __call__(self, text: str) -> str:
        if text not in self._known:
            self._known[text] = self._normalised(text)
        return self._known[text]

    def _normalised(self, text: str) -> str:
        for own, name in self._places:
            text = text.replace(own, name)
        return _VARYING.sub(lambda found: f"<{found.lastgroup}>", text)

    def value(self, name: str, text: str) -> str:
        """Of a field or a variable."""
        if text and _VARYING_NAME.search(name):
            return "<varies>"
        return self(text)


def flattened(value: object, path: str = "") -> Iterator[tuple[str, object]]:
    """The leaves of a JSON value, each with a path such as `edits[0].type`."""
    if isinstance(value, dict) and value:
        for key, item in value.items():
            yield from flattened(item, f"{path}.{key}".removeprefix("."))
    elif isinstance(value, list) and value:
        for index, item in enumerate(value):
            yield from flattened(item, f"{path}[{index}]")
    elif path:
        yield path, value
