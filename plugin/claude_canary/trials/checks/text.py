"""Checks on the text of files, of the reply, and of what the model was shown."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from claude_canary.errors import CanaryError
from claude_canary.host.requests import Request
from claude_canary.report import Check
from claude_canary.reports.checks import check
from claude_canary.system import patterns
from claude_canary.system.files import MIB
from claude_canary.system.redaction import head, tail
from claude_canary.trials.observation import Observation
from claude_canary.trials.workspace import locate

FILE_LIMIT = 64 * MIB
_SHOWN = 4000


def in_files(seen: Observation) -> Iterator[Check]:
    expect = seen.trial.scenario.expect
    for key in ("file_contains", "file_matches", "file_not_matches"):
        for path, needle in getattr(expect, key):
            name, file = f"{key}: {path}", locate(path, seen.workspace)
            try:
                if not file.is_file():
                    yield Check(name, "fail", _expected(key, path, needle), "there is no such file")
                elif file.stat().st_size > FILE_LIMIT:
                    yield Check(name, "error", _expected(key, path, needle), f"it is over {FILE_LIMIT // MIB} MiB")
                else:
                    yield _search(name, path, needle, [file.read_bytes().decode(errors="replace")])
            except OSError as error:
                yield Check(name, "fail", _expected(key, path, needle), f"it cannot be read: {error.strerror}")


def in_reply(seen: Observation) -> Iterator[Check]:
    for key in ("claude_output_contains", "claude_output_absent", "claude_output_matches", "claude_output_not_matches"):
        for needle in getattr(seen.trial.scenario.expect, key):
            yield _search(f"{key}: {needle}", "the reply", needle, seen.stream.replies())


def in_requests(seen: Observation) -> Iterator[Check]:
    expect, requests = seen.trial.scenario.expect, seen.conversation.requests
    last = [request for request in requests if request.kind == "main"][-1:]
    for key in ("request_contains", "request_absent"):
        for needle in getattr(expect, key):
            yield _search_requests(key, "what the model was shown", needle, requests)
    for key in ("last_request_contains", "last_request_absent"):
        for needle in getattr(expect, key):
            yield _search_requests(key, "the last request", needle, last)


def _search_requests(key: str, subject: str, needle: str, requests: Sequence[Request]) -> Check:
    name, expected = f"{key}: {needle}", _expected(key, subject, needle)
    for request in requests:
        for text in (request.text, request.tool_text):
            if needle in text:
                return check(name, _wants_it(key), expected, _found(needle, text))
    if key == "last_request_absent" and not requests:
        return Check(name, "error", expected, "the model got no request")
    return check(name, not _wants_it(key), expected, f"not there ({len(requests)} searched)")


def _search(name: str, subject: str, needle: str, texts: Iterable[str]) -> Check:
    key = name.partition(":")[0]
    expected, last = _expected(key, subject, needle), ""

    def remembered() -> Iterator[str]:
        nonlocal last
        for text in texts:
            last = head(text, _SHOWN)
            yield text

    if key.endswith("matches"):
        try:
            matches = patterns.search(needle, remembered(), re.MULTILINE)
        except CanaryError as error:
            return Check(name, "error", expected, str(error))
        found = next((f"found: {head(line, _SHOWN)}" for line in matches.values()), None)
    else:
        found = next((_found(needle, text) for text in remembered() if needle in text), None)
    return check(
        name, bool(found) == _wants_it(key), expected, found or (f"it reads: {last}" if last else "it is empty")
    )


def _wants_it(key: str) -> bool:
    return not key.endswith(("absent", "not_matches"))


def _expected(key: str, subject: str, needle: str) -> str:
    if key.endswith("matches"):
        return f"{subject} {'matches' if _wants_it(key) else 'does not match'} /{needle}/"
    return f'{subject} {"contains" if _wants_it(key) else "does not contain"} "{needle}"'


def _found(needle: str, text: str) -> str:
    """With the words around it, whole, so that redaction still knows a secret among them."""
    start = text.index(needle)
    before = tail(text[:start], _SHOWN).rpartition("\n")[2].split(" ")[-8:]
    after = head(text[start + len(needle) :], _SHOWN).partition("\n")[0].split(" ")[:8]
    return f"found: {' '.join(before)}{needle}{' '.join(after)}"
