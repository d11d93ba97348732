"""What a simple command amounts to: the program behind its wrappers, and the files that it names."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence

from claude_canary.scenarios import shell
from claude_canary.scenarios.shell import Command
from claude_canary.system import lazy

_KEYWORDS = {
    "if",
    "then",
    "elif",
    "else",
    "fi",
    "while",
    "until",
    "do",
    "done",
    "esac",
    "{",
    "}",
    "!",
}
_HEADINGS = {"for", "case", "select", "function"}
# Claude Code looks through these for every rule, and through the others only for a rule that restricts.
_NEUTRAL_WRAPPERS = {"timeout", "time", "nice", "nohup", "stdbuf"}
_NEUTRAL_SETTINGS = (
    "NODE_ENV=",
    "LANG=",
    "LC_ALL=",
    "TZ=",
    "NO_COLOR=",
    "RUST_LOG=",
    "RUST_BACKTRACE=",
)
_WRAPPERS = _NEUTRAL_WRAPPERS | {
    "env",
    "sudo",
    "doas",
    "xargs",
    "command",
    "builtin",
    "exec",
    "setsid",
}
_OPTIONS_WITH_VALUE = {"-u", "-g", "-s", "-k", "-I", "-C"}
_SHELLS = {"sh", "bash", "zsh", "dash"}
_READERS = {
    "cat",
    "head",
    "tail",
    "less",
    "more",
    "wc",
    "sort",
    "cut",
    "diff",
    "base64",
    "source",
    ".",
    "cp",
}
_SEARCHERS = {"grep", "rg", "sed", "awk", "jq"}  # their first operand is no file
_WRITERS = {"touch", "tee", "rm", "rmdir", "mkdir", "mv", "truncate"}
_LAUNCHER = lazy.pattern(
    r"(?:npx|bunx|pnpx|uvx|(?:npm|pnpm|yarn|bundle) (?:exec|dlx)|(?:uv|poetry|pipenv|pipx|pdm) run"
    r"|python[\d.]* -m)(?: (?:(?:-p|--(?:package|with|from|python|project)) \S+|-\S+))* "
)
_OTHER_NAMES = (
    (r"^docker-compose\b", "docker compose"),
    (r"^docker compose\b", "docker-compose"),
    (r"^(?:(?:ba|z)?sh|source|\.) (?:\./)?(?=\S+\.sh\b)", "./"),
    (r"^npm (test|start)(?!\S)", r"npm run \1"),
    (r"^npm run(?:-script)? (test|start)(?!\S)", r"npm \1"),
    (r"^npm run-script ", "npm run "),
    (r"^(yarn|pnpm|bun) run ", r"\1 "),
    (r"^(yarn|pnpm|bun) (?!run )", r"\1 run "),
    (r"^docker container (?=rm|run|kill|stop|exec)", "docker "),
    (r"^docker image rm ", "docker rmi "),
    (r"^git checkout (?=\.$)", "git checkout -- "),
    (r"^(git push .*)refs/heads/", r"\1"),
    (r"^(chmod (?:-\w+ )?)0(?=\d{3})", r"\1"),
    (r"^kill -(?:s )?(?:SIG)?KILL ", "kill -9 "),
    (r"^sed -i\S+", "sed -i"),
    (r"^(curl .*-X)(?=\w)", r"\1 "),
    (r"^(?=\w[\w.-]*/)", "./"),
    (r"^\./(?=\S+/)", ""),
    (r"^\./(?=\S+\.py\b)", "python "),
    (r"^pip3\.\d+ ", "pip "),
    (r"^make(?: \w+=\S*)+", "make"),
    (r"^git branch (?:--delete --force|-d -f)", "git branch -D"),
    (r"^(git push .* )[\w/]+:(?=\w)", r"\1"),
    (r"^(git (?:-C \S+ )?push .* ):(?=\w)", r"\1--delete "),
    (r"^(git push .*?)\+(?=\w)", r"\1--force "),
    (r"^python[\d.]+(?!\S)", "python"),
    (r"^python(?:3\.\d+)?(?!\S)", "python3"),
)
_RUNS_NO_WORD = lazy.pattern(r"(?:echo|printf|e?grep|rg|ls|cat|man|git (?:commit|log|grep)) ")
_IN_PLACE = lazy.pattern(r"-[Enpr0]*i|--in-place")
_GIT_WRITES = lazy.pattern(r"git (?:rm|mv|restore) (?!.*--(?:cached|staged))")
_CHECKS_OUT_FILES = lazy.pattern(
    r"git checkout (?:(?:.* )?-- |(?:-[fq] )*(?:(?=[^\s-]\S*\.[a-z]+(?: |$))|[^\s-]\S* (?!-)))(.+)"
)
_FIND_DELETES = lazy.pattern(r"find (\S+)(?: -type f)?(?: -name (\S+))?(?: -type f)? -delete")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")


def as_written(line: str) -> Iterator[list[str]]:
    """For each simple command, the spellings of which a rule that allows it must match one."""
    for command in shell.commands(line):
        start = _start(command.words)
        if start == len(command.words) or _only_passes_on_a_text(command, line):
            continue
        behind = start
        while command.words[behind:] and _is_neutral(command.words[behind]):
            behind = _past_options(command.words, behind + 1)
        spellings = []
        for words in (command.words, command.spelt):
            spellings += [" ".join(words[start:]), " ".join(words[behind:])]
        yield spellings


def every_form(line: str, depth: int = 0) -> Iterator[Command]:
    """Each simple command, also without its wrappers and its program's folder, and those that `sh -c` is given."""
    for command in shell.commands(line, depth):
        if _only_passes_on_a_text(command, line):
            continue
        yield command
        words = command.words
        start = _start(words)
        for _ in range(shell.MAX_DEPTH):
            while start < len(words) and _ASSIGNMENT.match(words[start]):
                start += 1
            if start >= len(words):
                break
            program = words[start].rpartition("/")[2]
            rest = words[start + 1 :]
            yield Command([program, *rest], command.spelt[start:])
            for script in _scripts(program, rest):
                yield from every_form(script, depth + 1)
            if program == "find" and "-exec" in rest:
                start += rest.index("-exec") + 2
            elif program in _WRAPPERS and words[start : start + 2] != ["command", "-v"]:
                start = _past_options(words, start + 1)
            else:
                break


def in_other_words(line: str) -> Iterator[str]:
    """Each command that stands behind a launcher such as `npx`, or under its program's other name."""
    for form in every_form(line):
        text = " ".join(map(shlex.quote, form.words))
        texts = [text]
        while launcher := _LAUNCHER.match(texts[-1]):
            texts.append(re.sub(r"^(\w[\w.-]*)@\S+", r"\1", texts[-1][launcher.end() :]))
        texts += [re.sub(name, other, one) for one in texts for name, other in _OTHER_NAMES]
        yield from (one for one in dict.fromkeys(texts) if one != text)


def without_its_launcher(text: str) -> str:
    launcher = _LAUNCHER.match(text)
    return text[launcher.end() :] if launcher else text


def without_mere_words(line: str) -> str:
    """Without the commands that only print or look for their words, unless something may run those."""
    commands = shell.commands(line)
    if any(one.writes or {*_SHELLS, "xargs", "ssh"} & set(one.words) for one in commands):
        return line
    for command in commands:
        if _RUNS_NO_WORD.match(" ".join(command.words)):
            line = line.replace(" ".join(command.spelt), "")
    return line


def files_read(command: Command) -> list[str]:
    program, operands = _operands(command)
    if program in _READERS:
        return command.reads + operands
    if program == "git" and operands[:1] == ["show"]:
        return command.reads + [word.partition(":")[2] for word in operands if ":" in word]
    if program in _SEARCHERS:
        return command.reads + operands[1:]
    return command.reads


def files_written(command: Command) -> list[str]:
    program, operands = _operands(command)
    edits_in_place = program in ("sed", "perl") and any(map(_IN_PLACE.match, command.words))
    if edits_in_place or _GIT_WRITES.match(" ".join(command.words)):
        return command.writes + operands[1:]
    if program == "git" and (restored := _CHECKS_OUT_FILES.fullmatch(" ".join(command.words))):
        return command.writes + restored[1].split()
    if program == "find" and (deleting := _FIND_DELETES.fullmatch(" ".join(command.words))):
        folder, name = deleting.groups()
        return [*command.writes, f"{folder}/**/{name}" if name else folder]
    if program in _WRITERS:
        return command.writes + operands
    if program == "cp":
        return command.writes + operands[-1:]
    return command.writes


def _only_passes_on_a_text(command: Command, line: str) -> bool:
    """Claude Code asks for no rule for the `cat` of `git commit -m "$(cat <<'EOF' ...)"`."""
    return (
        list(command.words) == ["cat"]
        and not (command.reads or command.writes)
        and "$(cat <<" in line
    )


def _is_neutral(word: str) -> bool:
    return word in _NEUTRAL_WRAPPERS or word.startswith(_NEUTRAL_SETTINGS)


def _operands(command: Command) -> tuple[str, list[str]]:
    program = "".join(command.words[:1])
    return program, [word for word in command.words[1:] if not word.startswith("-")]


def _scripts(program: str, arguments: Sequence[str]) -> list[str]:
    if program == "eval":
        return [" ".join(arguments)]
    if program not in _SHELLS:
        return []
    pairs = zip(arguments, arguments[1:])
    return [script for option, script in pairs if re.fullmatch("-[a-z]*c", option)]


def _start(words: Sequence[str]) -> int:
    """Where the command begins, after the shell's own words."""
    start = next((index for index, word in enumerate(words) if word not in _KEYWORDS), len(words))
    if start == len(words) or words[start] not in _HEADINGS:
        return start
    if "{" in words[start:]:
        return words.index("{", start) + 1
    return len(words)


def _past_options(words: Sequence[str], index: int) -> int:
    while index < len(words) and re.match(r"[-\d]", words[index]):
        if words[index] in _OPTIONS_WITH_VALUE:
            index += 1
        index += 1
    return index
