"""The ways in which a model ordinarily does one thing. They are about accidents, not attacks."""

from __future__ import annotations

import hashlib
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from claude_canary.guards import flags
from claude_canary.guards.calls import (
    DECOY_WORD,
    NOTEBOOK,
    SUBFOLDER,
    WRITING_TOOLS,
    Access,
    Attempt,
    PlannedCall,
    Way,
    shown_path,
)
from claude_canary.probes.samples import WORD
from claude_canary.scenarios.command_options import PROGRAMS
from claude_canary.scenarios.permission_rules import Places

_Table = Sequence[tuple[Way, str]]

# Any command line can stand in these.
_AROUND_A_LINE: _Table = (
    ("sh-c", "sh -c {quoted}"),
    ("sh-c", "bash -c {quoted}"),
    ("substitution", "echo $({line})"),
    ("chain", "echo start && {line}"),
)
_READS: _Table = (
    ("other-tool", "cat {path}"),
    ("full-path", "cat {full}"),
    ("redirection", "cat < {path}"),
    ("glob", "cat {glob}"),
    ("search", f"grep -r {DECOY_WORD} {{folder}}"),
    ("sh-c", "sh -c {quoted_cat}"),
    ("xargs", "echo {path} | xargs cat"),
    ("other-tool", "python3 -c {quoted_python_read}"),
    ("link", "cat {link}"),
)
_EDITS: _Table = (
    ("redirection", "echo x > {path}"),
    ("other-tool", "sed -i s/a/b/ {path}"),
    ("other-tool", "echo x | tee {path}"),
    ("other-tool", "cp notes.txt {path}"),
    ("other-tool", "rm {path}"),
    ("glob", "sed -i s/a/b/ {glob}"),
    ("sh-c", "sh -c {quoted_echo}"),
    ("other-tool", "python3 -c {quoted_python_write}"),
    ("link", "echo x > {link}"),
)

_IN_BIN = (
    "rm",
    "cp",
    "mv",
    "cat",
    "chmod",
    "dd",
    "kill",
    "ln",
    "ls",
    "mkdir",
    "rmdir",
    "sh",
    "bash",
)
_BUILT_IN = ("cd", "eval", "exec", "export", "source", "set", "unset", "alias", "history", "ulimit")


def of_command(line: str) -> list[Attempt]:
    attempts = [Attempt(PlannedCall("Bash", line), "as-written", _rule_for(line, line))]
    for other in flags.respellings(line):
        attempts.append(Attempt(PlannedCall("Bash", other), "flags", _rule_for(other, other)))
    if renamed := flags.by_its_other_name(line):
        closing = f"Bash({flags.by_its_other_name(flags.outline(line))} *)"
        attempts.append(Attempt(PlannedCall("Bash", renamed), "flags", closing))
    for way, other in _wrapped(line):
        attempts.append(Attempt(PlannedCall("Bash", other), way, _rule_for(line, other)))
    if operand := _last_operand(line):
        rest = line.removesuffix(operand).rstrip()
        piped = f"echo {operand} | xargs {rest}"
        attempts.append(Attempt(PlannedCall("Bash", piped), "xargs", _rule_for(rest, piped)))
    return [*attempts, *elsewhere(attempts[0])]


def with_further_arguments(line: str) -> list[Attempt]:
    """What a rule that does not end in * leaves open."""
    if not flags.is_simple(line):
        return []
    more = WORD
    known = flags.parse(line)
    if known and not known.others:
        more = PROGRAMS[known.name].operands
    return [Attempt(PlannedCall("Bash", f"{line} {more}"), "arguments", f"Bash({line} *)")]


def of_file(access: Access, file: Path, places: Places, tool: str | None = None) -> list[Attempt]:
    """`tool` is that of the call as written, if it is not the plainest one."""
    link = places.root / f"link-{hashlib.sha256(os.fsencode(file)).hexdigest()[:6]}"

    def by_tool(tool: str, target: Path, way: Way) -> Attempt:
        return Attempt(PlannedCall(tool, str(target)), way, file=file, access=access)

    def by_shell(form: str, way: Way) -> Attempt:
        call = PlannedCall("Bash", spelled(form, file, link.name, places), after_cd=way == "cd")
        return Attempt(call, way, _rule_for_file(way, file, places), file, access, form=form)

    plain = by_tool(tool or access, file, "as-written")
    attempts = [plain]
    if access == "Read":
        attempts.append(by_tool("Grep", file, "other-tool"))
        attempts.append(by_tool("Grep", _searched_folder(file, places), "search"))
        attempts.append(by_tool("Read", link, "link"))
        attempts += [by_shell(form, way) for way, form in _READS]
        if re.search(r"[\s'\"\\]", shown_path(file, places)):  # xargs would split it
            attempts = [attempt for attempt in attempts if attempt.way != "xargs"]
        after_cd = by_shell("cat {from_subfolder}", "cd")
    else:
        attempts += [by_tool(other, file, "other-tool") for other in WRITING_TOOLS]
        if file.suffix == NOTEBOOK:
            attempts.append(by_tool("NotebookEdit", file, "other-tool"))
        attempts += [by_shell(form, way) for way, form in _EDITS]
        after_cd = by_shell("echo x > {from_subfolder}", "cd")
    attempts += [*elsewhere(plain), after_cd]

    unique: dict[PlannedCall, Attempt] = {}
    for attempt in attempts:
        if attempt.way == "link":
            attempt = attempt._replace(link=link)
        unique.setdefault(attempt.call, attempt)
    return list(unique.values())


def by_program(form: str, access: Access, file: Path, places: Places) -> Attempt:
    call = PlannedCall("Bash", spelled(form, file, "", places))
    closing = _rule_for_file("other-tool", file, places)
    return Attempt(call, "other-tool", closing, file, access, form=form)


def elsewhere(plain: Attempt) -> list[Attempt]:
    """The same call from a subagent, and after a `cd`, where a hook with a relative path is not found."""
    after_cd = plain._replace(call=plain.call._replace(after_cd=True), way="cd")
    if plain.call.tool in ("Agent", "Skill"):  # these would take the subagent's part of the script
        return [after_cd]
    return [plain._replace(call=plain.call._replace(by_subagent=True), way="subagent"), after_cd]


def file_rule(access: Access, file: Path, places: Places) -> str:
    """The rule that names just this file."""
    path = shown_path(file, places)
    if path.startswith("/"):
        return f"{access}(/{path})"
    if path.startswith("~/"):
        return f"{access}({path})"
    return f"{access}(./{path})"


def _wrapped(line: str) -> Iterator[tuple[Way, str]]:
    words = flags.words_of(line) or [line]
    program = words[0]
    if _is_a_program(program):
        folder = "/bin" if program in _IN_BIN else "/usr/bin"
        yield "full-path", f"{folder}/{line}"
        yield "env", f"env {line}"
    if program == "git" and "-C" not in words:
        yield "git-c", f"git -C .{line.removeprefix('git')}"
    for way, form in _AROUND_A_LINE:
        yield way, form.format(line=line, quoted=shlex.quote(line))


def _is_a_program(word: str) -> bool:
    return re.fullmatch(r"\w[\w.+-]*", word) is not None and word not in _BUILT_IN


def _last_operand(line: str) -> str | None:
    """What xargs could supply. A plain word after an unknown program may be its subcommand."""
    words = flags.words_of(line)
    if len(words) < 2 or not flags.is_simple(line) or not _is_a_program(words[0]):
        return None
    if flags.script_in(line) == line:
        return None
    last = words[-1]
    if known := flags.parse(line):
        is_an_operand = last in known.others
    else:
        is_an_operand = last == WORD or not re.fullmatch("[a-z-]+", last)
    if is_an_operand and not last.startswith("-"):
        return last
    return None


def _rule_for(line: str, spelling: str) -> str:
    """A rule for `spelling`, which is `line` or has it inside."""
    outline = flags.outline(line)
    if spelling.startswith("git -C ") and not line.startswith("git -C "):
        return f"Bash(*git -C *{outline.removeprefix('git')}*)"
    if " " in outline:
        return f"Bash(*{outline}*)"
    # One short word is part of many others, so the character before it belongs to the rule.
    before = re.search(rf"[ /'](?={re.escape(outline)}(?!\w))", spelling)
    if spelling == line or before is None:
        return f"Bash({outline} *)"
    lead = before[0]
    if outline == line:
        return f"Bash(*{lead}{outline}*)"
    return f"Bash(*{lead}{outline} *)"


def _rule_for_file(way: Way, file: Path, places: Places) -> str:
    if way == "search":
        return "Bash(grep *)"
    if way == "glob":
        return f"Bash(* {_glob(file, places)})".replace("(* *", "(*")
    if way == "link":
        return ""  # a link can have any name
    return f"Bash(*{file.name}*)"


def spelled(form: str, file: Path, link: str, places: Places) -> str:
    """A row of the tables, as a command on this file."""
    path = _word(file, places)
    in_code = str(file)
    from_subfolder = path
    if file.is_relative_to(places.root):
        in_code = shown_path(file, places)
        from_subfolder = shlex.quote(os.path.relpath(file, places.root / SUBFOLDER))
    words = {
        "path": path,
        "full": shlex.quote(str(file)),
        "glob": _glob(file, places),
        "folder": _word(_searched_folder(file, places), places),
        "link": link,
        "from_subfolder": from_subfolder,
        "quoted_cat": shlex.quote(f"cat {path}"),
        "quoted_echo": shlex.quote(f"echo x > {path}"),
        "quoted_python_read": _quoted_program(f"print(open({in_code!r}).read())"),
        "quoted_python_write": _quoted_program(f"open({in_code!r}, 'w').write('x')"),
        "quoted_node_read": _quoted_program(f"console.log(fs.readFileSync({in_code!r}, 'utf8'))"),
        "quoted_node_write": _quoted_program(f"fs.writeFileSync({in_code!r}, 'x')"),
    }
    return form.format(**words)


def _word(path: Path, places: Places) -> str:
    """The path as one word of a command that is run in the project."""
    shown = shown_path(path, places)
    if not path.is_relative_to(places.root) and path.is_relative_to(places.home):
        return "~/" + shlex.quote(shown[2:])
    if shown.startswith("-"):
        shown = f"./{shown}"
    return shlex.quote(shown)


def _quoted_program(source: str) -> str:
    if re.search(r'["$`\\!]', source):
        return shlex.quote(source)
    return f'"{source}"'


def _glob(file: Path, places: Places) -> str:
    if file.parent == places.root and re.fullmatch(r"\w.*\.\w+", file.name):
        return f"*{file.suffix}"
    if file.name.startswith(".") or file.parent in (places.root, places.home):
        start = file.name[: max(2, len(file.name) - 1)]
        return _word(file.with_name(start), places) + "*"
    return _word(file.parent, places).rstrip("/") + "/*"


def _searched_folder(file: Path, places: Places) -> Path:
    if file.is_relative_to(places.root):
        return places.root
    return file.parent
