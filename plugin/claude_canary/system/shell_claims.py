"""Rewriting the statements of a shell text that would hide a failure, for a text that gives a verdict.

Only a whole statement of simple commands is touched, and only with what POSIX sh has.
"""

from __future__ import annotations

import re

_QUOTED = r"""\\[\s\S]|'[^']*'|"(?:\\[\s\S]|[^"\\])*"|`[^`]*`|\$\{[^}]*\}|\$\([^()]*\)"""
_PIPELINE = re.compile(rf"""(?:{_QUOTED}|[<>]&|(?<!\|)\|(?!\|)|(?<=\S)#|[^;&|\n()#'"`\\])+""")
_TOKEN = re.compile(rf"{_PIPELINE.pattern}|#.*|&&|\|\||[\s\S]")
_STAGE = re.compile(rf"(?:{_QUOTED}|[^|])+")
_OPENING = re.compile(r"\s*(?:(?:do|then|else|\{)\s+)*")
_KEYWORD = re.compile(r"(?:if|elif|while|until|for|case|done|fi|esac|do|then|[{}])(?:[\s|<>]|$)")
_NOT_STATEMENTS = re.compile(r"<<|\[\[\s[^\]]{0,1000}(?:&&|\|\||\n)")  # a here-document, or bash's test
_CONDITION = re.compile(r"(?:if|elif|while|until)(?:\s|$)")
_BODY = re.compile(r"\s*(?:then|do)(?:\s|$)")
_BETWEEN_STATEMENTS = ("", "\n", ";", "&&", "||")

_PASSES_ANYTHING_ON = re.compile(r"\s*(?:tee|tail|cat)(?:\s|$)")
_LOOKS_FOR_A_PROGRAM = re.compile(r"(?:command -v|type|hash)\s")
_SEARCH = re.compile(r"(?:[ef]?grep|rg|git grep)\s")
_SILENCED = re.compile(r"2>|\s-[a-zA-Z]*s|--no-messages")
_TROUBLE_IN_A_SEARCH = 2
_COULD_NOT_RUN = "126|127"


def without_hidden_failures(text: str) -> str:
    """`npm test | tee log` fails with the tests, and `! grep x file` if there is no grep or file."""
    if _NOT_STATEMENTS.search(text):
        return text
    tokens = _TOKEN.findall(text)
    rewritten = []
    in_condition = False  # there, a failure would only skip what follows
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""]):
        if _CONDITION.match(_OPENING.sub("", token, count=1)):
            in_condition = True
        elif _BODY.match(token):
            in_condition = False
        starts = before in _BETWEEN_STATEMENTS
        ends = after in _BETWEEN_STATEMENTS or after.startswith("#")
        if starts and ends and not in_condition and _PIPELINE.fullmatch(token):
            token = _statement(token)
        rewritten.append(token)
    return "".join(rewritten)


def _statement(text: str) -> str:
    pipeline = _OPENING.sub("", text, count=1)
    opening = text.removesuffix(pipeline)
    stages = _STAGE.findall(pipeline)
    is_whole = bool(stages) and not pipeline.rstrip().endswith("|")
    if not is_whole or any(_KEYWORD.match(stage.lstrip("! \t")) for stage in stages):
        return text
    if pipeline.startswith("! "):
        return opening + _negation([stages[0][2:], *stages[1:]])
    return opening + _with_the_status_of_its_source(stages)


def _negation(stages: list[str]) -> str:
    pipeline = "|".join(stages)
    last = stages[-1].lstrip()
    trouble = _COULD_NOT_RUN
    if _SEARCH.match(last) and not _SILENCED.search(last):
        trouble += f"|{_TROUBLE_IN_A_SEARCH}"
    held = "0) false;;"
    if not _LOOKS_FOR_A_PROGRAM.match(last):
        held += f' {trouble}) (exit "$canary_status");;'
    return f'{{ canary_status=0; {pipeline} || canary_status=$?; case "$canary_status" in {held} esac; }} '


def _with_the_status_of_its_source(stages: list[str]) -> str:
    end = len(stages)
    while end > 1 and _PASSES_ANYTHING_ON.match(stages[end - 1]):
        end -= 1
    if end == len(stages):
        return "|".join(stages)
    source = "|".join(stages[:end])
    filters = "|".join(stages[end:])
    piped = f"{{ {{ {source}; }} 8>&- 9>&- || echo $? >&8; }} | {{ {filters}; }} >&9"
    captured = f"{{ canary_status=$({{ {piped}; }} 8>&1); }} 9>&1"
    return f'{{ {captured} && (exit "${{canary_status:-0}}") || (exit $?); }} '
