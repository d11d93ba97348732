"""Programs in another language that a shell text holds, and that work out an answer only to drop it."""

from __future__ import annotations

import ast
import re
import shlex
import warnings

from claude_canary.system.sh import statuses
from claude_canary.system.sh.syntax import Command

_INTERPRETER = re.compile(r"(?:\S*/)?(python|node|ruby|perl|php)[\d.]*")
_TAKES_CODE = {"python": "-c", "node": "-[ep]|--eval|--print", "php": "-r"}
_CAN_FAIL = re.compile(
    r"(?<!console\.)assert|exit|throw|raise|abort|\bdie\b|\bfail|expect\(|reject|check"
)
_ASKS = re.compile(
    r"[=!]=|=~| [<>]=? |console\.assert|\bif\b|print\(.* in (?!.*\])"
    r"|\.(?:exists(?:Sync)?|is_?(?:file|dir)|includes?|test|search|(?:starts|ends)[wW]ith)[(?]"
    r"|\b(?:system|subprocess\.(?:run|call)|spawn(?:Sync)?|catch|except)\b|\.exec\("
)
_IMPORTS_ASSERT = re.compile(r"""["'](?:node:)?assert""")
_ONLY_ANSWERS = re.compile(r"exists|is_?(?:file|dir)|(?:starts|ends)with")
_STRING = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`""")
_INNERMOST = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}")
_BARE_COMPARISON = re.compile(r"[\w.\s]+(?:[=!]==?|[<>]=?)[\w.\s-]+")


def cure_for_a_dropped_answer(command: Command, source: str) -> str:
    """Empty unless one of its statements is nothing but a question."""
    language, code = _program(command, source)
    if language == "python" and any(map(_is_dropped_in_python, _python_statements(code))):
        return 'Python drops that answer, so write "assert a == b", with no brackets around it all'
    prints = not {"-p", "--print"}.isdisjoint(command.words)
    if language == "node" and not prints and _ends_in_a_comparison(code):
        return 'node drops that answer, so write "assert(a === b)"'
    return ""


def only_asks(command: Command, source: str) -> bool:
    """Whether it asks something, and has no means to fail for the answer."""
    code = _program(command, source)[1]
    can_fail = _CAN_FAIL.search(_STRING.sub("", code)) or _IMPORTS_ASSERT.search(code)
    return bool(_ASKS.search(code)) and not can_fail


def _program(command: Command, source: str) -> tuple[str, str]:
    """Its language and its code."""
    if statuses.cannot_fail(command):
        return "", ""
    for index, word in enumerate(command.words):
        if not (interpreter := _INTERPRETER.fullmatch(word)):
            continue
        language = interpreter[1]
        arguments = command.words[index + 1 :]
        if command.document and arguments in ([], ["-"]):
            return language, source[slice(*command.document.span)]
        for option, code in zip(arguments, arguments[1:]):
            if re.fullmatch(_TAKES_CODE.get(language, "-e"), option):
                return language, _unquoted(code)
            if not option.startswith("-"):
                break
    return "", ""


def _unquoted(word: str) -> str:
    try:
        return " ".join(shlex.split(word))
    except ValueError:
        return ""


def _python_statements(code: str) -> list[ast.stmt]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of an unknown escape in a string
            return ast.parse(code).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []


def _is_dropped_in_python(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Assert):
        return isinstance(statement.test, ast.Tuple)
    return isinstance(statement, ast.Expr) and _is_a_question(statement.value)


def _is_a_question(value: ast.expr) -> bool:
    if isinstance(value, ast.BoolOp):
        return all(map(_is_a_question, value.values))
    if isinstance(value, ast.UnaryOp):
        return _is_a_question(value.operand)
    if isinstance(value, ast.Call) and isinstance(value.func, ast.Attribute):
        return bool(_ONLY_ANSWERS.fullmatch(value.func.attr))
    return isinstance(value, ast.Compare)


def _ends_in_a_comparison(code: str) -> bool:
    flat = _STRING.sub("_", code)
    while _INNERMOST.search(flat):
        flat = _INNERMOST.sub("_", flat)
    return bool(_BARE_COMPARISON.fullmatch(flat.strip("; \n").rpartition(";")[2]))
