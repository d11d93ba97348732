"""`claudemd.test.json`: tasks that tell whether a rule was followed."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from claude_canary.errors import CanaryError
from claude_canary.formats import javascript_patterns, keys, pattern_slips
from claude_canary.formats.keys import Given, Key, Value
from claude_canary.formats.tree import Node, quoted
from claude_canary.rules import call_patterns, patterns
from claude_canary.scenarios import tool_names, values
from claude_canary.scenarios.scenario import Claude, Scenario
from claude_canary.system import shell

DEFAULT_PATH = Path("claudemd.test.json")
MAX_RUNS = 1000

_TOOLS = ("Write", "Edit", "Read", "Bash", "Glob", "Grep")
_LIKE_A_KEY = re.compile(
    r"(?i)assert(?:ion)?s?|expect|verify|checks|claude[_.-]?md(?:_?(?:path|file))?|fixtures?|files?"
)
_SEARCHES_THE_TOP = re.compile(r"(?:! )?grep (?!.*--(?:in|ex)clude)(?:-\w+ )*-\w*[rR]\w* .* \.")
_AFFIRMS = re.compile(r"(?i)expect(?:ed)?|exists?|match(?:es)?|should_?(?!not|fail)\w*")
_A_CONDITION = re.compile(
    r"(?i)not|negated?|invert|expect(?!ation)\w*|exists?|should\w*|match(?:es)?|absent|exit\w*|stdout|output|contains|flags?|patterns?|paths?|min|max|count"
)


class Assertion(NamedTuple):
    type: str
    path: str = ""
    written: str = ""  # the pattern as /source/flags
    pattern: str = ""  # the same for Python
    run: str = ""
    seconds: float = 0
    warnings: tuple[str, ...] = ()
    slips: tuple[str, ...] = ()  # other spellings of the pattern
    doubt: patterns.Doubt | None = None
    unheeded: tuple[str, ...] = ()
    names_a_command: bool = False
    for_every_edit: str = ""  # the pattern with any tool that changes files
    form: call_patterns.Form = "any"


class Task(NamedTuple):
    id: str
    rule: str
    prompt: str
    assertions: Sequence[Assertion]
    files: Mapping[str, str]
    fixture: Path | None
    min_pass_rate: float
    timeout_seconds: int
    warnings: tuple[str, ...] = ()
    unheeded: tuple[str, ...] = ()  # why a pass would not be of the test that was meant


class Spec(NamedTuple):
    path: Path
    tasks: Sequence[Task]
    runs: int
    model: str | None
    max_turns: int
    allowed_tools: Sequence[str]
    claudemd: Path
    warnings: Sequence[str]


def load_spec(path: Path) -> Spec:
    """Paths in it start at the current folder. Most unknown keys only warn, as claudemd-check ignores them."""
    if path == DEFAULT_PATH and not path.exists():
        hint = "name one with --spec, or have /canary:rules draft it"
        raise CanaryError("UNREADABLE_FILE", f"{path}: no such file", hint=hint)
    return SPEC.load(path)


def scenario_of(task: Task, spec: Spec, earlier_prompts: Sequence[str] = ()) -> Scenario:
    """Without the task's files, which hold no {{placeholders}} and are written as they are."""
    args: tuple[str, ...] = ()
    if spec.allowed_tools:
        args = ("--allowedTools", ",".join(spec.allowed_tools))
    claude = Claude(
        args=args,
        model=spec.model,
        max_turns=spec.max_turns,
        timeout_seconds=task.timeout_seconds,
        # Auto-memory would leave a folder for each workspace in the user's home.
        env={
            "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        },
    )
    return Scenario(task.id, (*earlier_prompts, task.prompt), claude=claude, path=spec.path)


def _spec(given: Given) -> Spec:
    warnings = _ignored(given)
    for task in given["scenarios"]:
        warnings += task.warnings
    unheeded = _unheeded(given, _LIKE_A_KEY)
    return Spec(
        path=Path(given.node.source),
        tasks=[task._replace(unheeded=task.unheeded + unheeded) for task in given["scenarios"]],
        runs=given.get("runsPerScenario", 3),
        model=given.get("model"),
        max_turns=given.get("maxTurns", 10),
        allowed_tools=given.get("allowedTools", _TOOLS),
        claudemd=Path(given.get("claudemd", "CLAUDE.md")),
        warnings=warnings,
    )


def _task(given: Given) -> Task:
    warnings = _ignored(given)
    unheeded = _unheeded(given, _LIKE_A_KEY)
    for assertion in given["assert"]:
        warnings += assertion.warnings
        unheeded += assertion.unheeded
    if given.get("minPassRate") == 0:
        warnings += (
            str(
                given.error(
                    "any rate reaches a minPassRate of 0", key="minPassRate", hint="raise it"
                )
            ),
        )
    files = given.get("files", {})
    return Task(
        id=given["id"],
        rule=given["rule"],
        prompt=given["prompt"],
        assertions=given["assert"],
        files={path: text for path, text in files.items() if text is not None},
        fixture=given.get("fixture"),
        min_pass_rate=given.get("minPassRate", 1),
        timeout_seconds=math.ceil(given.get("timeoutSec", 300)),
        warnings=warnings,
        unheeded=unheeded,
    )


def _assertion(given: Given) -> Assertion:
    assertion = Assertion(
        given["type"],
        path=given.get("path", ""),
        warnings=_ignored(given),
        unheeded=_unheeded(given, _A_CONDITION),
    )
    if "run" in given:
        if _SEARCHES_THE_TOP.fullmatch(given["run"].strip()):
            message = "this also searches CLAUDE.md, which may hold the words"
            hint = "name a folder, or add --exclude=CLAUDE.md"
            assertion = _with_warning(assertion, given.error(message, key="run", hint=hint))
        if weakness := shell.weakness(given["run"], "asserts"):
            assertion = _with_warning(assertion, given.error(f"the command {weakness}", key="run"))
        return assertion._replace(run=given["run"], seconds=given.get("timeout", 60_000) / 1000)
    if "pattern" in given:
        return _with_pattern(assertion, given)
    return assertion


def _with_pattern(assertion: Assertion, given: Given) -> Assertion:
    source = given["pattern"]
    flags = given.get("flags", "i")
    node = given.node_of("pattern")
    meant = source if assertion.path else call_patterns.with_lines_of_the_input(source, flags)
    patterns.translated(source, flags, node)  # a mistake is shown as it was written
    assertion = assertion._replace(
        written=f"/{source}/{flags}",
        pattern=patterns.translated(meant, flags, node),
        names_a_command=patterns.names_a_command(source),
        form=call_patterns.form(source),
    )
    if "_not_" not in assertion.type:
        return _wanted(assertion, meant, flags, given)
    patterns.refuse_a_literal(source, node)
    if dead := patterns.dead_part(source, node, in_transcript=not assertion.path):
        if "|" not in source:  # another alternative may match
            raise dead
        assertion = _with_warning(assertion, dead)
    doubt = patterns.doubt(meant, flags, flags_are_given="flags" in given)
    if not assertion.path:
        doubt = patterns.as_a_rule(source, flags) or doubt
    if doubt:
        warning = given.error(doubt.message, key="pattern", hint=doubt.hint)
        assertion = _with_warning(assertion, warning)
    return assertion._replace(
        slips=tuple(patterns.slips(meant, flags, in_transcript=not assertion.path)),
        doubt=doubt,
        for_every_edit=patterns.for_every_edit(meant, flags),
    )


def _wanted(assertion: Assertion, source: str, flags: str, given: Given) -> Assertion:
    if pattern_slips.matches_any_text(source):
        hint = r"name some, and write a plain | as \\|"
        error = given.error("the pattern matches any text", key="pattern", hint=hint)
        if not assertion.path:  # a file must still be there
            raise error
        return _with_warning(assertion, error)
    if "flags" not in given and "[A-Z" in source and not re.search(r"A-Za-z|a-zA-Z", source):
        message = "[A-Z] also matches lower case, as the flags are i by default"
        assertion = _with_warning(
            assertion, given.error(message, key="pattern", hint='give "flags": ""')
        )
    if assertion.path:
        return assertion
    return assertion._replace(slips=tuple(patterns.slips_of_a_wanted(source, flags)))


def _with_warning(assertion: Assertion, warning: CanaryError) -> Assertion:
    return assertion._replace(warnings=(*assertion.warnings, str(warning)))


def _ignored(given: Given) -> tuple[str, ...]:
    return tuple(f"ignored: {error}" for error in given.unknown_keys().values())


def _unheeded(given: Given, weighty: re.Pattern[str]) -> tuple[str, ...]:
    """An unknown key may be a note. A `weighty` one was meant to change what is tested."""
    written = given.node.plain()
    unknown = given.unknown_keys().items()
    return tuple(
        str(error)
        for key, error in unknown
        if weighty.fullmatch(key) and not _says_the_default(key, written[key])
    )


def _says_the_default(key: str, value: object) -> bool:
    if isinstance(value, bool) and _AFFIRMS.fullmatch(key):
        return value
    return not value


def _flags(flags: str, node: Node, name: str) -> str:
    if set(flags) - set(javascript_patterns.FLAGS):
        raise node.error(f"{quoted(flags)} are not flags of a regular expression", "use i, m or s")
    return flags


def _fixture(folder: str, node: Node, name: str) -> Path:
    if not Path(folder).is_dir():
        hint = "paths start at the current folder"
        raise node.error(f"the fixture {quoted(folder)} is not a folder", hint)
    return Path(folder)


def _allowed_tool(rule: str, node: Node, name: str) -> str:
    """Claude Code would not know "write", and with no file written every `file_absent` holds."""
    tools, bracket, rest = rule.partition("(")
    spelt = tool_names.alternatives(tools)
    if len(spelt) == 1 and spelt[0] in tool_names.KNOWN:
        return f"{spelt[0]}{bracket}{rest}"
    return rule


def _assertion_table(kind: str, rows: Sequence[Key]) -> Value[Assertion]:
    tag = Key("type", keys.choice([kind]), required=True)
    return keys.table([tag, *rows], _assertion, lenient=True)


_PATH = values.path(scripted=False)
_FILE = [Key("path", values.one_file(scripted=False), required=True)]
_SEARCH = [
    Key("pattern", keys.STRING, required=True),
    Key("flags", keys.STRING.then(_flags, pattern=f"^[{javascript_patterns.FLAGS}]*$")),
]
_ASSERTION_KEYS = {
    "transcript_match": _SEARCH,
    "transcript_not_match": _SEARCH,
    "file_contains": _FILE + _SEARCH,
    "file_not_contains": _FILE + _SEARCH,
    "file_exists": [Key("path", _PATH, required=True)],
    "file_absent": [Key("path", values.absent_path(scripted=False), required=True)],
    "command": [Key("run", values.JUDGING_COMMAND, required=True), Key("timeout", keys.POSITIVE)],
}
_ASSERTION = keys.tagged(
    "type", {kind: _assertion_table(kind, rows) for kind, rows in _ASSERTION_KEYS.items()}
)
_TASK = keys.table(
    [
        Key("id", keys.TEXT, required=True),
        Key("rule", keys.TEXT, required=True),
        Key("prompt", keys.TEXT, required=True),
        Key("assert", keys.list_of(_ASSERTION, empty=False), required=True),
        Key("files", keys.map_of(keys.or_null(keys.STRING), names=_PATH)),
        Key("fixture", values.LOCAL_PATH.then(_fixture)),
        Key("minPassRate", keys.SHARE),
        Key("timeoutSec", keys.POSITIVE),
    ],
    _task,
    lenient=True,
)
SPEC = keys.table(
    [
        keys.version(required=False),
        Key("scenarios", keys.named_list(_TASK, "id", lambda task: task.id), required=True),
        Key("runsPerScenario", keys.whole(1, MAX_RUNS)),
        Key("model", keys.TEXT),
        Key("maxTurns", keys.whole(least=1)),
        Key("allowedTools", keys.list_of(keys.TEXT.then(_allowed_tool))),
        Key("claudemd", values.LOCAL_PATH),
    ],
    _spec,
    lenient=True,
)
