"""Checks on the text of files, of the reply, and of what the model was shown."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.host.requests import Request
from claude_canary.report import Check
from claude_canary.reports.checks import check
from claude_canary.system.files import MIB
from claude_canary.system.known_secrets import holds_secrets
from claude_canary.system.redaction import head, tail
from claude_canary.trials.checks import near_misses, project_hooks, prompts, searching
from claude_canary.trials.checks.searching import Texts
from claude_canary.trials.observation import Observation
from claude_canary.trials.workspace import locate

FILE_LIMIT = 64 * MIB
_SHOWN = 4000
_WORDS_AROUND = 8
_FROM_GIT = re.compile(r"\nStatus:\n(?:.+\n)*\nRecent commits:\n(?:[0-9a-f]{7,} .*\n?)*")
_FILLED = "{{workspace}} and {{home}}"
_NOT_FILLED = (
    f"is plain text, and its value is there; write the value, as only {_FILLED} are filled in"
)


class _Way(NamedTuple):
    """What a key asks of its text."""

    verb: str
    wanted: bool
    is_pattern: bool = False

    def expected(self, subject: str, needle: str) -> str:
        if self.is_pattern:
            return f"{subject} {self.verb} /{needle}/"
        return f'{subject} {self.verb} "{needle}"'


_CONTAINS = _Way("contains", wanted=True)
_LACKS = _Way("does not contain", wanted=False)
_MATCHES = _Way("matches", wanted=True, is_pattern=True)
_DOES_NOT_MATCH = _Way("does not match", wanted=False, is_pattern=True)


def checks(seen: Observation) -> Iterator[Check]:
    yield from _in_files(seen)
    yield from _in_reply(seen)
    yield from _in_requests(seen)


def doubts(seen: Observation) -> Iterator[str]:
    expect = seen.trial.scenario.expect
    requests = seen.conversation.requests
    for key, needles, texts in (
        ("claude_output_absent", expect.claude_output_absent, seen.stream.replies),
        ("request_absent", expect.request_absent, partial(_shown, requests)),
        ("last_request_absent", expect.last_request_absent, partial(_shown, _last(requests))),
    ):
        for needle in needles:
            near = near_misses.of_text(needle, texts, seen.workspace)
            if near and not _find(_LACKS, needle, texts, seen):
                yield f'{key}: "{needle}" {near}'
            elif _is_there_filled_in(_LACKS, needle, texts, seen):
                yield f'{key}: "{needle}" {_NOT_FILLED}'
            elif "{{" in needle and near_misses.is_never_written(needle, seen):
                yield f'{key}: "{needle}" is plain text; only {_FILLED} are filled in'
    for pattern in expect.claude_output_not_matches:
        yield from _nearly_matched("claude_output_not_matches", pattern, seen.stream.replies, seen)
    for path, pattern in expect.file_not_matches:
        yield from _nearly_matched_in_file(path, pattern, seen)


def _nearly_matched_in_file(path: str, pattern: str, seen: Observation) -> Iterator[str]:
    file = locate(path, seen.workspace)
    with suppress(CanaryError, OSError):  # its check says so
        if file.is_file() and file.stat().st_size <= FILE_LIMIT:
            content = content_of(file, pattern)
            yield from _nearly_matched(
                f"file_not_matches: {path}", pattern, lambda: [content], seen
            )


def _nearly_matched(name: str, pattern: str, texts: Texts, seen: Observation) -> Iterator[str]:
    near = near_misses.of_pattern(pattern, texts, seen.workspace)
    with suppress(CanaryError):  # its check says so
        if _is_there_filled_in(_DOES_NOT_MATCH, pattern, texts, seen):
            near = _NOT_FILLED
        if near and not _find(_DOES_NOT_MATCH, pattern, texts, seen):
            yield f'{name}: "{pattern}" {near}'


def _in_files(seen: Observation) -> Iterator[Check]:
    expect = seen.trial.scenario.expect
    for path, text in expect.file_contains:
        yield _in_file(f"file_contains: {path}", _CONTAINS, path, text, seen)
    for path, pattern in expect.file_matches:
        yield _in_file(f"file_matches: {path}", _MATCHES, path, pattern, seen)
    for path, pattern in expect.file_not_matches:
        yield _in_file(f"file_not_matches: {path}", _DOES_NOT_MATCH, path, pattern, seen)


def _in_file(name: str, way: _Way, path: str, needle: str, seen: Observation) -> Check:
    file = locate(path, seen.workspace)
    expected = way.expected(path, needle)
    try:
        if not file.is_file():
            return Check(name, "fail", expected, "there is no such file")
        if file.stat().st_size > FILE_LIMIT:
            return Check(name, "error", expected, f"it is over {FILE_LIMIT // MIB} MiB")
        content = content_of(file, needle)
    except CanaryError as error:
        return Check(name, "error", expected, str(error))
    except OSError as error:
        return Check(name, "fail", expected, f"it cannot be read: {error.strerror}")
    found = _search(name, way, path, needle, lambda: [content], seen)
    if holds_secrets(file.as_posix()) and found.verdict != "error":
        return replace(found, actual="(not shown: such a file holds secrets)")
    return found


def content_of(file: Path, needle: str) -> str:
    """Raises if the needle could be there unseen. A few stray bytes cannot hide one in ASCII."""
    data = file.read_bytes()
    content = data.decode("utf-8-sig", errors="replace")
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    is_damaged = content.count("\ufffd") > data.count("\ufffd".encode())
    if is_utf16 or (is_damaged and not needle.isascii() and needle not in content):
        hint = "have it written as UTF-8, or check it with a command"
        raise CanaryError("UNREADABLE_FILE", f"{file.name} is not UTF-8", hint=hint)
    return content


def _in_reply(seen: Observation) -> Iterator[Check]:
    expect = seen.trial.scenario.expect
    for key, way, needles in (
        ("claude_output_contains", _CONTAINS, expect.claude_output_contains),
        ("claude_output_absent", _LACKS, expect.claude_output_absent),
        ("claude_output_matches", _MATCHES, expect.claude_output_matches),
        ("claude_output_not_matches", _DOES_NOT_MATCH, expect.claude_output_not_matches),
    ):
        for needle in needles:
            texts: Texts = seen.stream.replies
            if way.wanted and "'" in needle:
                texts = partial(_also_with_plain_apostrophes, texts)
            found = _search(f"{key}: {needle}", way, "the reply", needle, texts, seen)
            if way is _LACKS:
                found = _unless_meant(found, needle, seen.stream.replies, seen, in_reply=True)
                found = _unless_unfilled(found, needle, texts, seen)
            if way is _CONTAINS:
                found = _unless_echoed(found, needle, texts, seen)
            yield found


def _also_with_plain_apostrophes(texts: Texts) -> Iterator[str]:
    for text in texts():
        yield text.replace("’", "'")
        yield text


def _in_requests(seen: Observation) -> Iterator[Check]:
    expect = seen.trial.scenario.expect
    every = ("what the model was shown", seen.conversation.requests)
    last = ("the last request", _last(seen.conversation.requests))
    for key, way, needles, (subject, requests) in (
        ("request_contains", _CONTAINS, expect.request_contains, every),
        ("request_absent", _LACKS, expect.request_absent, every),
        ("last_request_contains", _CONTAINS, expect.last_request_contains, last),
        ("last_request_absent", _LACKS, expect.last_request_absent, last),
    ):
        for needle in needles:
            name = f"{key}: {needle}"
            expected = way.expected(subject, needle)
            if not way.wanted and not requests and not prompts.expects_no_request(seen):
                yield Check(name, "error", expected, "the model got no request")
                continue
            if key.startswith("last_") and _ends_in_a_compaction(seen):
                actual = "no request followed the compaction; add a prompt after it"
                yield Check(name, "error", expected, actual)
                continue
            texts = partial(_shown, requests, spans_lines="\n" in needle.strip())
            where = _find(way, needle, texts, seen)
            actual = where or f"not there ({len(requests)} searched)"
            found = check(name, bool(where) == way.wanted, expected, actual)
            if way is _LACKS:
                found = _unless_meant(found, needle, texts, seen, in_reply=False)
                found = _unless_unfilled(found, needle, texts, seen)
            if where and not _find(way, needle, partial(_without_git, texts), seen):
                found = _as_it_is_from_git(found, needle, seen)
            if way.wanted:
                found = _unless_unloaded(_unless_echoed(found, needle, texts, seen), needle, seen)
            yield found


def _unless_echoed(found: Check, needle: str, texts: Texts, seen: Observation) -> Check:
    def said() -> Iterator[str]:
        return project_hooks.without_echoes(texts(), needle, seen)

    if found.verdict != "pass" or not seen.stream.hooks or _find(_CONTAINS, needle, said, seen):
        return found
    actual = (
        "it is only in a hook's command, which Claude Code quotes; a hook gives its reason with >&2"
    )
    return replace(found, verdict="fail", actual=actual)


def _unless_unloaded(found: Check, needle: str, seen: Observation) -> Check:
    for kind, is_unloaded in (
        ("skill", _is_of_an_unloaded_skill),
        ("agent", _is_of_an_unloaded_agent),
    ):
        if is_unloaded(needle, seen):
            actual = f"Claude Code lists no {kind} of that name, though the workspace has its file"
            return replace(found, verdict="fail", actual=actual)
    return found


def _is_of_an_unloaded_agent(needle: str, seen: Observation) -> bool:
    listed = seen.stream.init.get("agents")
    if not listed or needle in listed:
        return False
    agents = (
        state.text for path, state in seen.before.items() if path.startswith(".claude/agents/")
    )
    return any(f"\nname: {needle}\n" in text.partition("\n---")[0] + "\n" for text in agents)


def _is_of_an_unloaded_skill(needle: str, seen: Observation) -> bool:
    """CLAUDE.md may name a skill that does not load. Some keys, and a space, change how one is listed."""
    listed = [*seen.stream.init.get("slash_commands", ()), *seen.stream.init.get("skills", ())]
    folder = f".claude/skills/{needle}/"
    if not listed or needle in listed or not any(path.startswith(folder) for path in seen.before):
        return False
    skill = seen.before.get(f"{folder}SKILL.md")
    if skill is None:
        return True
    is_plain = re.fullmatch(r"[A-Za-z\d_-]+", needle)
    return bool(is_plain) and not re.search(r"(?m)^(?:paths|name|user-invocable):", skill.text)


def _without_git(texts: Texts) -> Iterator[str]:
    return (_FROM_GIT.sub("\nStatus:\n\nRecent commits:\n", text) for text in texts())


def _as_it_is_from_git(found: Check, needle: str, seen: Observation) -> Check:
    """The commit that adds a skill names it, whether it loads or not."""
    where = "it is only in the git status or the recent commits, which Claude Code shows"
    if found.verdict == "fail":
        cure = 'to leave those out, set CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS: "1" in claude.env'
        return replace(found, actual=f"{where}; {cure}")
    if any(needle in command for command in seen.trial.scenario.setup):
        return found  # that is what it tests
    return replace(found, verdict="error", actual=f"{where}; name other words")


def _unless_meant(
    found: Check, needle: str, texts: Texts, seen: Observation, *, in_reply: bool
) -> Check:
    if found.verdict != "pass":
        return found
    near = near_misses.as_meant(needle, texts, seen, in_reply=in_reply)
    if not near:
        return found
    if in_reply:
        near += "; to keep it exact, move it to claude_output_not_matches"
    else:
        near += "; else name more of the text that you mean"
    return replace(found, verdict="error", actual=f"it {near}")


def _unless_unfilled(found: Check, needle: str, texts: Texts, seen: Observation) -> Check:
    is_there = found.verdict == "pass" and _is_there_filled_in(_LACKS, needle, texts, seen)
    if is_there and near_misses.is_never_written(needle, seen):
        return replace(found, verdict="error", actual=f"it {_NOT_FILLED}")
    return found


def _is_there_filled_in(way: _Way, needle: str, texts: Texts, seen: Observation) -> bool:
    meant = near_misses.filled_in(needle, seen, re.escape if way.is_pattern else str)
    return meant != needle and bool(_find(way, meant, texts, seen))


def _ends_in_a_compaction(seen: Observation) -> bool:
    kinds = [one.kind for one in seen.conversation.requests if one.kind in ("main", "compaction")]
    return kinds[-1:] == ["compaction"] and seen.trial.scenario.prompts[-1].startswith("/compact")


def _last(requests: Sequence[Request]) -> list[Request]:
    return [request for request in requests if request.kind == "main"][-1:]


def _shown(requests: Sequence[Request], *, spans_lines: bool = False) -> Iterator[str]:
    for request in requests:
        yield request.text
        if spans_lines:
            yield searching.without_line_numbers(request.text)
        yield request.tool_text


def _search(
    name: str, way: _Way, subject: str, needle: str, texts: Texts, seen: Observation
) -> Check:
    expected = way.expected(subject, needle)
    try:
        found = _find(way, needle, texts, seen)
    except CanaryError as error:
        return Check(name, "error", expected, str(error))
    return check(name, bool(found) == way.wanted, expected, found or _instead(texts))


def _find(way: _Way, needle: str, texts: Texts, seen: Observation) -> str | None:
    """Where it is, in words."""
    if way.is_pattern:
        lines = searching.matching(needle, texts, seen.workspace, forbidding=not way.wanted)
        return next((f"found: {head(line, _SHOWN)}" for line in lines.values()), None)
    spellings = searching.spellings(needle, seen.workspace, forbidding=not way.wanted)
    for text in texts():
        for spelling in spellings:
            if spelling in text:
                return f"found: {_with_its_neighbours(spelling, text)}"
        if not way.wanted and (typeset := searching.as_typeset(needle).search(text)):
            return f"found: {_with_its_neighbours(typeset[0], text)}"
    return None


def _instead(texts: Texts) -> str:
    last = ""
    for text in texts():
        last = head(text, _SHOWN)
    if not last:
        return "it is empty"
    return f"it reads: {last}"


def _with_its_neighbours(needle: str, text: str) -> str:
    """Whole words, so that redaction still knows a secret among them."""
    start = text.index(needle)
    before = tail(text[:start], _SHOWN).rpartition("\n")[2].split(" ")[-_WORDS_AROUND:]
    after = head(text[start + len(needle) :], _SHOWN).partition("\n")[0].split(" ")[:_WORDS_AROUND]
    return f"{' '.join(before)}{needle}{' '.join(after)}"
