"""Whether a script that no run starts could be read. Its interpreter is asked, and only parses it."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from claude_canary.doctor import syntax, words
from claude_canary.errors import CanaryError
from claude_canary.scenarios import shell
from claude_canary.system import files, processes

_SECONDS = 20
_COMPILE = "import sys; compile(open(sys.argv[1], 'rb').read(), sys.argv[1], 'exec')"
_ONLY_PARSING: Mapping[str, Sequence[str]] = {
    "python": ("-I", "-S", "-c", _COMPILE),
    "node": ("--check",),
    "bash": ("-O", "extglob", "-n"),  # a script may turn that on as it runs
    "sh": ("-n",),
}
_BY_ENDING = {".py": "python3", ".sh": "bash", ".js": "node", ".mjs": "node", ".cjs": "node"}
_SAID = re.compile(r"(?m)^(?:Syntax|Indentation|Tab)Error: .*|(?:line )?\d+: .*(?i:syntax error).*")
_MINDS_ITS_SHELL = re.compile(r"""\$\{?(?:BASH|ZSH|KSH)(?:_VERSION)?\b|\bexec\b.*["']?\$\{?0""")
_LEAVES_THE_SHELL = re.compile(rb"""(?m)^(?:exit\b|["':]*exec["']*[ \t]+[^\s\d<>&{]).*\n""")


def error(script: Path, argv: Sequence[str]) -> str | None:
    """`argv` starts it. None also where that cannot be told."""
    reader = _reader(script, argv)
    content = _content(script)
    if not reader or b"\0" in content:  # Python also runs an archive
        return None
    interpreter, *arguments = reader
    options = _ONLY_PARSING.get(Path(interpreter).name.rstrip("0123456789."))
    program = shutil.which(interpreter)
    if not (options and program) or _reads_otherwise(interpreter, script, arguments):
        return None
    said = _complaint([program, *options, str(script)])
    if said and "-n" in options and _ends_in_time(content, [program, *options]):
        return None
    return said


def lacking_builtins(script: Path, argv: Sequence[str]) -> list[str]:
    """Those of bash in a script for sh, which parses it and then goes on without them."""
    reader = _reader(script, argv)
    text = _content(script).decode(errors="replace")
    if not reader or Path(reader[0]).name not in ("sh", "dash") or _MINDS_ITS_SHELL.search(text):
        return []
    with suppress(CanaryError):
        commands = shell.commands(text)
        started = [words.from_program(command.words) for command in commands]
        own = {command.words[-1] for command in commands if command.defines}
        programs = {one[0] for one in started if one} - own
        return syntax.lacking(programs, shutil.which(Path(reader[0]).name, path=os.defpath))
    return []


def _reader(script: Path, argv: Sequence[str]) -> Sequence[str]:
    """The interpreter with its arguments. Empty where that cannot be told."""
    started = list(words.layers(argv))
    if any(Path(layer[0]).name == script.name for layer in started[:-1]):  # it is a wrapper
        return ()
    if started and Path(started[-1][0]).name == script.name:
        started = list(words.layers(_first_line(script)))
    return started[-1] if started else ()


def usual_start(script: Path) -> Sequence[str]:
    """For one of which only the name is known. One that says which Python it needs has a launcher."""
    with suppress(CanaryError):
        if "# /// script" in files.read_text(script, files.MIB):
            return ()
    if script.suffix in _BY_ENDING and not _first_line(script):
        return [_BY_ENDING[script.suffix], str(script)]
    return [str(script)]


def _complaint(argv: Sequence[str]) -> str | None:
    with suppress(CanaryError):
        done = processes.run(argv, timeout=_SECONDS, env={**os.environ, "LC_ALL": "C"})
        if done.code and (said := _SAID.search(done.stderr)):
            return said[0]
    return None


def _ends_in_time(content: bytes, parser: Sequence[str]) -> bool:
    """A shell never reads what follows its `exit` or `exec`, which may be another language."""
    for end in _LEAVES_THE_SHELL.finditer(content):
        with tempfile.NamedTemporaryFile() as read:
            read.write(content[: end.end()])
            read.flush()
            if not _complaint([*parser, read.name]):
                return True
    return False


def _content(script: Path) -> bytes:
    with suppress(OSError), script.open("rb") as file:
        return file.read(files.MIB)
    return b""


def _reads_otherwise(interpreter: str, script: Path, arguments: Sequence[str]) -> bool:
    """Node reads other languages with a loader or a flag."""
    has_flag = any(word.startswith("-") for word in arguments[:1])
    is_plain = script.suffix in (".js", ".mjs", ".cjs") and not has_flag
    return Path(interpreter).name == "node" and not is_plain


def _first_line(script: Path) -> Sequence[str]:
    with suppress(CanaryError):
        line = files.read_text(script, files.MIB).partition("\n")[0]
        if line.startswith("#!"):
            return line[2:].split()
    return ()
