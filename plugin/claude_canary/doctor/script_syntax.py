"""Whether a script that no run starts could be read. Its interpreter is asked, and only parses it."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from claude_canary.doctor import words
from claude_canary.errors import CanaryError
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
_LEAVES_THE_SHELL = re.compile(rb"""(?m)^(?:exit\b|["':]*exec["']*[ \t]+[^\s\d<>&{]).*\n""")


def error(script: Path, argv: Sequence[str]) -> str | None:
    """`argv` starts it. None also where that cannot be told."""
    started = list(words.layers(argv))
    is_a_wrapper = any(Path(layer[0]).name == script.name for layer in started[:-1])
    content = _content(script)
    if is_a_wrapper or b"\0" in content:  # Python also runs an archive
        return None
    if started and Path(started[-1][0]).name == script.name:
        started = list(words.layers(_first_line(script)))
    if not started:
        return None
    interpreter, *arguments = started[-1]
    options = _ONLY_PARSING.get(Path(interpreter).name.rstrip("0123456789."))
    program = shutil.which(interpreter)
    if not (options and program) or _reads_otherwise(interpreter, script, arguments):
        return None
    said = _complaint([program, *options, str(script)])
    if said and "-n" in options and _ends_in_time(content, [program, *options]):
        return None
    return said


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
