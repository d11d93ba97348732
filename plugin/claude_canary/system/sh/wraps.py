"""What is put around parts of a shell text, and the functions that those additions call.

Each line stays where it is, and only what POSIX sh has is added.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from claude_canary.system.sh.findings import Weight
from claude_canary.system.sh.syntax import Command

# A command in a pipe, a condition or $(...) has no way to end the text but to signal its shell.
_FUNCTIONS = (
    "trap 'exit 1' USR1",
    "trap 'exit 127' USR2",
    'canary_say() { echo "canary: line $1: $2" >&2; }',
    'canary_end() { canary_say "$2" "$3"; '
    'case $1 in 126|127) kill -s USR2 $$;; *) kill -s USR1 $$;; esac; return "$1"; }',
    'canary_stop() { canary_end "$1" "$2" "a command could not do its work (exit status $1)"; }',
    'canary_lost() { [ "$1" = 0 ] || canary_end "$1" "$2" "a command failed; if it may, add || true"; }',
    'canary_must() { case $- in *e*) canary_lost "$@";; esac; return "$1"; }',
    'canary_watch() { case " $3 " in *" $1 "*) canary_stop "$1" "$2";; esac; return "$1"; }',
    'canary_print() { [ "$1" = 0 ] || [ -n "$3" ] || canary_stop "$1" "$2"; printf %s "$3"; return "$1"; }',
    'canary_claim() { [ "$1" = 0 ] || canary_say "$2" "this does not hold; write a mere condition with if"; '
    'return "$1"; }',
    'canary_mark() { echo "$2" >>"$3" || :; return "$1"; }',
    'canary_blame() { case $1 in 124|130|137|141|143) return "$1";; esac; canary_mark "$@"; }',  # not stopped
    'canary_each() { canary_tool="$1 $2"; shift 2; '
    'for canary_file; do $canary_tool "$canary_file" || return; done; }',
    "canary_inherit() { case $canary_options in *e*) set -e;; esac; }",  # bash drops -e in $(...)
    'canary_note() { case $1 in 0|141) ;; *) echo "$1" >&8;; esac; }',
    'canary_first() { [ -z "$1" ] || return "${1%%[!0-9]*}"; }',
)
PREAMBLE = "".join(f"{function}; " for function in _FUNCTIONS)


class Wrap(NamedTuple):
    start: int
    end: int
    before: str
    after: str
    replaces: bool = False  # what stood between them is left out


class Probe(NamedTuple):
    """A doubt that is raised by what becomes of some commands."""

    commands: Sequence[Command]
    when: Literal["reached", "never reached", "failed"]
    doubt: str
    question: str = ""  # a command that must succeed there as well
    verdict: Weight = "pass"
    fails_by_a_crash: bool = False  # if the text printed one


def applied(wraps: Sequence[Wrap], text: str) -> str:
    """Of two wraps around the same part, the earlier is the outer."""
    characters = list(text)
    inserts = []
    for number, wrap in enumerate(wraps):
        length = wrap.end - wrap.start
        inserts.append((wrap.start, 1, -length, number, wrap.before))
        inserts.append((wrap.end, 0, length, -number, wrap.after))
        if wrap.replaces:
            characters[wrap.start : wrap.end] = [""] * length
    pieces = []
    copied = 0
    for offset, _, _, _, inserted in sorted(inserts):
        pieces += [*characters[copied:offset], inserted]
        copied = offset
    return "".join([*pieces, *characters[copied:]])
