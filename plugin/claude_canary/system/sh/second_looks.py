"""Questions asked beside a command that only reads, whose answers show that it holds for a wrong reason."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from claude_canary.system.sh import denials, statuses
from claude_canary.system.sh.findings import Weight
from claude_canary.system.sh.syntax import Command, Pipeline, Statement, all_commands
from claude_canary.system.sh.wraps import Probe

_ONLY_READS = re.compile(
    r"(?:cat|echo|ls|head|tail(?!.* -[fF])|sort(?!.* -o)|cut|tr|wc|jq|e?grep|find(?!.* -(?:exec|ok|delete|fp))"
    r"|git (?:diff|log|show|status|grep|ls-files|rev-parse))(?: |$)"
)
_PLAIN_OPTION = re.compile(r"-[EHIRachilnoqrswx]+|--(?:include|exclude|exclude-dir|color)=.*")
_OF_AN_EXTENDED_PATTERN = re.compile(r"[^\s|\\]\|[^\s|]|(?:[.\]]|\\\w)\+|\w\?(?![.\w=])|\(\?")
_OF_CODE = re.compile(r"""\w\[['"]?\w+['"]?\]|\w\([^|]*\)|'.*\$\w|\w \* \w""")
_NAME_THAT_NO_FILE_HAS = re.compile(r"""(?<=^--include=)(["']?)(?:\S*/|(?=\.))\*?""")
_BETWEEN_SLASHES = re.compile(r"""(["']?)/([A-Z_]{3,})/[gi]*\1""")  # /tmp/ is a path
_NOISE = re.compile(r"""^["']?(?:\^(?:\\s\*| \*)?[$#]|grep)["']?$""")
_LISTS_THE_TRACKED = re.compile(r"git ls-files(?![^|]* -(?!z |z$|- |-cached))")
_SILENT_MAKE = re.compile(r"make (?:-s|--silent|--quiet) (\w[\w-]*)")
_OTHER_KIND = {"-f": ("-d", "a folder"), "-d": ("-f", "a file")}


def probes(statement: Statement) -> Iterator[Probe]:
    yield from _of_another_kind(statement)
    yield from _of_other_lines(statement)
    denied = list(denials.what_must_not_succeed(statement))
    conditions = [one for asked in statement.last.conditions[:1] for one in asked[-1:]]
    for pipeline in [one for each in (statement, *conditions) for one in each.pipelines]:
        if pipeline.commands[-1] in denied:
            yield from _of_a_denied_search(pipeline)
    for pipeline in statement.pipelines:
        yield from _of_new_files(pipeline)
    pipeline = statement.pipelines[-1]
    if not pipeline.is_negated:
        yield from _of_a_wanted_search(statement.last)
        yield from _of_an_equality(statement.last)
        yield from _of_an_empty_list(pipeline)
        yield from _of_a_silent_make(statement.last)


def _of_another_kind(statement: Statement) -> Iterator[Probe]:
    for command in denials.tests_of_absence(statement):
        words = _operands(command)
        if len(words) == 2 and words[0] in _OTHER_KIND and _can_be_repeated(command):
            test, kind = _OTHER_KIND[words[0]]
            doubt = f"does not see {words[1]}, which is {kind}; write -e for {words[0]}"
            yield Probe([command], "reached", doubt, f"[ {test} {words[1]} ]")


def _of_a_denied_search(pipeline: Pipeline) -> Iterator[Probe]:
    *sources, search = pipeline.commands
    pattern = _pattern(search)
    if not pattern or not all(map(_only_reads, pipeline.commands)):
        return
    places = [word for word in search.words[1:] if word != pattern and not word.startswith("-")]
    if places and statuses.is_silenced(search) and _recurses(search):
        doubt = f"searched nothing, as there is no {' or '.join(places)}"
        yield Probe(pipeline.commands[:1], "reached", doubt, f"! ls -d {' '.join(places)} | grep .")
    lines = [" ".join(one.words) for one in sources]
    questions = {
        " | ".join([*lines, " ".join(["grep", *arguments])]): cure
        for arguments, cure in _other_searches(search, pattern)
    }
    if lines[:1] and lines[0].split()[0] == "ls" and pattern.lstrip("\"'^\\").startswith("."):
        hidden = [f"ls -A{lines[0][2:]}", *lines[1:], " ".join(search.words)]
        questions[" | ".join(hidden)] = "with -A for ls"
    if len(lines) == 1 and re.fullmatch(r"ls [\w./-]+", lines[0]) and "/" in pattern:
        paths = f"find {sources[0].words[1]} | {' '.join(search.words)}"
        questions[paths] = "with find, as ls leaves out the folder"
    for question, cure in questions.items():
        doubt = f"finds nothing as it is written, but does {cure}"
        yield Probe(pipeline.commands[:1], "reached", doubt, question)


def _other_searches(search: Command, pattern: str) -> Iterator[tuple[list[str], str]]:
    """The arguments of each, and how they differ."""
    written = search.words[1:]
    basic = [word.replace("E", "") if re.fullmatch(r"-\w+", word) else word for word in written]
    basic = [word for word in basic if word != "-"]
    if _OF_AN_EXTENDED_PATTERN.search(pattern):
        if basic == written:
            yield ["-E", *basic], "with -E"
        if "(?" in pattern:
            yield ["-P", *basic], "with -P"
    if _OF_CODE.search(pattern) and "\\" not in pattern:
        yield ["-F", "--exclude-dir=.canary", *basic], "with -F, which takes the pattern as text"
    if statuses.is_silenced(search) and not _recurses(search):
        yield ["-r", *written, "/dev/null"], "with -r"
    if "*" in written and _recurses(search):
        with_hidden = ["." if word == "*" else word for word in written]
        ours = ["--exclude-dir=.git", "--exclude-dir=.canary"]
        yield [*ours, *with_hidden], "with . for *, which skips files such as .env"
    if slashed := _BETWEEN_SLASHES.fullmatch(pattern):
        bare = [slashed[2] if word == pattern else word for word in written]
        yield bare, "without the slashes, which grep takes as text"
    by_name = [_NAME_THAT_NO_FILE_HAS.sub(r"\1*", word) for word in written]
    if by_name != written:
        yield by_name, "with a name such as '*.js' for --include"


def _of_a_wanted_search(search: Command) -> Iterator[Probe]:
    pattern = _pattern(search)
    if (
        not pattern
        or not _can_be_repeated(search)
        or not re.search(r"""[$*|?]|^["']{2}$""", pattern)
    ):
        return
    flags = "".join(word for word in search.words if re.fullmatch(r"-\w+", word))
    asked = f"grep {' '.join(f'-{flag}' for flag in 'Ewx' if flag in flags)} -e {pattern}"
    doubt = f"holds for any line, as {pattern} is empty or asks for nothing; name a text"
    yield Probe([search], "reached", doubt, f"echo | {asked} && echo '~q' | {asked}")


def _of_an_equality(test: Command) -> Iterator[Probe]:
    words = _operands(test)
    if not statuses.is_test(test) or len(words) != 3 or words[1] not in ("=", "=="):
        return
    if "$" in words[0] and "$" in words[2] and _can_be_repeated(test):
        doubt = "compares two empty texts; test that one of them is there"
        yield Probe([test], "reached", doubt, f"[ {words[0]} = '' ] && [ {words[2]} = '' ]")


def _of_an_empty_list(pipeline: Pipeline) -> Iterator[Probe]:
    *sources, last = pipeline.commands
    lines = [" ".join(one.words) for one in sources]
    if "-exec" in last.words and last.words[0] == "find" and _can_be_repeated(last):
        lines = [" ".join(last.words[: last.words.index("-exec")])]
    elif last.words[:1] != ["xargs"] or not sources or not all(map(_only_reads, sources)):
        return
    searches = any(map(statuses.is_search, sources))  # which may well find nothing
    if _ONLY_READS.match(lines[0]) and not searches and not {"rm", "false"} & set(last.words):
        doubt = f'checked no file, as "{lines[0]}" lists none'
        question = f"! {' | '.join(lines)} | grep -c ."
        yield Probe(pipeline.commands[:1], "reached", doubt, question)


def _of_other_lines(statement: Statement) -> Iterator[Probe]:
    """`cat a | grep -v x` holds with an x too. After a program that does work, it only hides noise."""
    for pipeline in statement.pipelines:
        *sources, search = pipeline.commands
        if pipeline.is_negated or not sources or not statuses.keeps_other_lines(search):
            continue
        if search in denials.what_must_not_succeed(statement) or _NOISE.search(search.words[-1]):
            continue
        if _writes_a_file(search):
            continue
        doubt = 'holds if any one line lacks the text; write "! ... | grep" without -v'
        if all(map(_only_reads, pipeline.commands)):
            wanted = [re.sub(r"^(-[a-zA-Z]*)v|^--invert-match", r"\1", one) for one in search.words]
            lines = [" ".join(one.words) for one in sources]
            lines.append(" ".join(word for word in wanted if word not in ("", "-")))
            yield Probe(sources[:1], "reached", doubt, " | ".join(lines))
        elif any(re.fullmatch(r"-[a-zA-Z]*q[a-zA-Z]*", word) for word in search.words):
            yield Probe(sources[:1], "reached", doubt)


def _of_new_files(pipeline: Pipeline) -> Iterator[Probe]:
    """Where the files that git tracks are handed to a program or a loop."""
    first = pipeline.commands[0]
    lists = []
    for index, command in enumerate(pipeline.commands):
        if command.words[:1] == ["xargs"] or command.opener == "while":
            lists.append(pipeline.commands[:index])
    only_asks = statuses.is_test(first) or statuses.needs_bash(first)
    if not (only_asks or statuses.declares(first) or statuses.is_remark(first)):
        lists += [one[0].pipelines[0].commands for one in first.substitutions if one]
    for commands in lists:
        line = " | ".join(" ".join(one.words) for one in commands)
        if _LISTS_THE_TRACKED.match(line) and all(map(_only_reads, commands)):
            others = line.replace("ls-files", "ls-files -o --exclude-standard -x .canary", 1)
            doubt = (
                "passed over new files, which git ls-files lists only with -co --exclude-standard"
            )
            yield Probe([first], "reached", doubt, f"{others} | grep -c .")


def _of_a_silent_make(make: Command) -> Iterator[Probe]:
    """Otherwise make says itself that it did nothing."""
    if silent := _SILENT_MAKE.fullmatch(" ".join(make.words)):
        target = silent[1]
        plain = f"grep -qx '{target}: *' [Mm]akefile && ! grep -E 'PHONY.*({target}|[$\\])|include' [Mm]akefile"
        doubt = f"ran nothing, as make takes {target} for the file or folder; declare it .PHONY"
        verdict: Weight = "error" if re.fullmatch(statuses.CHECKING_TARGET, target) else "pass"
        yield Probe([make], "reached", doubt, f"[ -e {target} ] && {plain}", verdict)


def _pattern(search: Command) -> str:
    """As it was written. Empty unless the options leave no doubt about which word that is."""
    if search.words[:1] != ["grep"]:
        return ""
    options = [word for word in search.words[1:] if word.startswith("-")]
    operands = [word for word in search.words[1:] if word not in options]
    return operands[0] if operands and all(map(_PLAIN_OPTION.fullmatch, options)) else ""


def _recurses(search: Command) -> bool:
    return any(re.match(r"-\w*[rR]", word) for word in search.words)


def _operands(test: Command) -> Sequence[str]:
    return [word for word in test.words[1:] if word not in ("!", "]", "]]")]


def _only_reads(command: Command) -> bool:
    return bool(_ONLY_READS.match(" ".join(command.words))) and _can_be_repeated(command)


def _can_be_repeated(command: Command) -> bool:
    """Also on one line, and with no use for the status before it."""
    line = " ".join(command.words)
    if "\n" in line or "$?" in line or "$((" in line or (line[:2] == "[[" and "(" in line):
        return False
    if any("<" in one for one in command.redirections):
        return False
    inner = (one for statements in command.substitutions for one in all_commands(statements))
    return all(_only_reads(one) and not _writes_a_file(one) for one in inner)


def _writes_a_file(command: Command) -> bool:
    return any(re.match(r"[\d&]?>(?!&|/dev/null)", one) for one in command.redirections)
