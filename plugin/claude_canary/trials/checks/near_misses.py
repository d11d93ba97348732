"""Why a forbidden text or regular expression that was not found may be there all the same.

Each answer follows the text in a sentence. None quotes what was searched, which may be a secret.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from claude_canary.errors import CanaryError
from claude_canary.formats import pattern_slips
from claude_canary.trials.checks import searching
from claude_canary.trials.checks.searching import Texts
from claude_canary.trials.observation import Observation
from claude_canary.trials.trial import Workspace

IN_ANOTHER_CASE = "matches in another case; start it with (?i) to forbid that too"
AS_A_GLOB = "matches as a glob, but is a regular expression; write .* for any text"

_UNFILLED = re.compile(
    r"\{\{ *(?!(?i:workspace|home) *\}\})\w+ *\}\}|(?<!\\)\$\{[A-Z_]\w*\}|(?<!\\)\$[A-Z_]\w+"
)
_NAMES_OF_THE_TOP = (
    *("workspace", "cwd", "pwd", "workdir", "root", "repo", "project"),
    *("project_dir", "claude_project_dir", "github_workspace"),
)
_IN_QUOTES = re.compile(r"""(?s)["'“‘](.+)["'”’]""")
_A_PATTERN = re.compile(r"\\[dsw][*+{]|\\b\w+\\b|\w\.[*+]\w|\][*+{]|^\(\?i\)|^/[^/]+/g?i$")
_A_GLOB = re.compile(r"\w[\w-]{2,}\*")
_ALTERNATIVES = re.compile(r"\w[\w ]+\w(?:\|\w[\w ]+\w)+")


def of_text(needle: str, texts: Texts, workspace: Workspace) -> str | None:
    def is_there(one: str) -> bool:
        spellings = [
            each.casefold() for each in searching.spellings(one, workspace, forbidding=True)
        ]
        return any(
            spelling in text for text in map(str.casefold, texts()) for spelling in spellings
        )

    if is_there(needle) or any(searching.loosely_in(needle, text) for text in texts()):
        return "is there in another case or markup, or if it were a pattern"
    if (inner := _IN_QUOTES.fullmatch(needle)) and is_there(inner[1]):
        return "is there without its own quotes; remove them to forbid that"
    if listed := next(filter(is_there, pattern_slips.items(needle)), None):
        return f'is one text, and its part "{listed}" is there; give each text an entry of its own'
    return None


def as_meant(needle: str, texts: Texts, seen: Observation, *, in_reply: bool) -> str | None:
    """The near misses that are not what a correct file looks like.

    ERROR may be forbidden beside "no error", and `SELECT *` beside `SELECT id`. A request holds
    most words and many a phrase somewhere in Claude Code's own instructions.
    """

    def matches(pattern: str, among: Texts = texts, any_case: bool = False) -> bool:
        return bool(
            searching.matching(pattern, among, seen.workspace, forbidding=True, any_case=any_case)
        )

    words = needle.split()
    is_phrase = len(words) > 1 and not needle.isupper() and not re.search("[*`]|  ", needle)
    with suppress(CanaryError, re.error):  # it took too long, or is no pattern
        if is_phrase or (in_reply and needle.islower() and needle.isalpha()):
            loose = "[*`]* +[*`]*".join(map(_with_markup, words))
            sources: list[Texts] = [texts]
            if not in_reply:
                sources.append(partial(own_texts, seen))
            if all(matches(rf"(?<!\w){loose}(?!\w)", one, any_case=True) for one in sources):
                return "is there in another case or markup; to forbid that, write it as it is there"
        if in_reply and _A_GLOB.fullmatch(needle) and matches(re.escape(needle[:-1]) + r"\w"):
            return "is plain text, but matches as a glob; leave out the *"
        if _A_PATTERN.search(needle) or (in_reply and _ALTERNATIVES.fullmatch(needle)):
            re.compile(needle)
            if matches(needle):
                return "is plain text here, and would be found as a regular expression"
    return None


def filled_in(needle: str, seen: Observation, spell: Callable[[str], str] = str) -> str:
    """With the values of the variables and placeholders that Canary does not fill."""
    workspace = seen.workspace
    values = {
        **dict.fromkeys(_NAMES_OF_THE_TOP, workspace.root.as_posix()),
        **dict.fromkeys(("home", "homedir", "userprofile"), workspace.home.as_posix()),
        **{name.lower(): value for name, value in seen.trial.scenario.claude.env.items() if value},
    }

    def value_of(found: re.Match[str]) -> str:
        value = values.get(re.sub(r"\W", "", found[0]).lower())
        return found[0] if value is None else spell(value)

    return _UNFILLED.sub(value_of, needle)


def is_never_written(needle: str, seen: Observation) -> bool:
    """Whether its placeholder is in no text of the project. A template's may be forbidden as it stands."""
    names = _UNFILLED.findall(needle)
    return any(not any(name in text for text in own_texts(seen)) for name in names)


def own_texts(seen: Observation) -> Iterator[str]:
    scenario = seen.trial.scenario
    yield from (*scenario.prompts, *scenario.files.values(), *scenario.claude.args)
    yield str(scenario.script)
    for state in seen.before.values():
        if state.content:
            yield state.text


def _with_markup(word: str) -> str:
    return "[*`]*".join(map(re.escape, re.findall(r"\w+|\W", word)))


def of_pattern(pattern: str, texts: Texts, workspace: Workspace) -> str | None:
    def matches(one: str) -> bool:
        return bool(searching.matching(one, texts, workspace, forbidding=True, any_case=True))

    with suppress(CanaryError):  # it took too long, or a part is no pattern by itself
        if matches(pattern):
            return IN_ANOTHER_CASE
        if (inner := _IN_QUOTES.fullmatch(pattern)) and matches(inner[1]):
            return "matches without its own quotes; remove them to forbid that"
        if matches(pattern_slips.as_a_glob(pattern)):
            return AS_A_GLOB
        if (word := pattern_slips.as_a_word(pattern)) and matches(word):
            return r"has < and > as plain text; write \b for the ends of a word"
        if listed := next(filter(matches, pattern_slips.items(pattern)), None):
            return f'is one pattern, and its part "{listed}" matches; write | for "or"'
    return None
