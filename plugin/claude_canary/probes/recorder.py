"""The script that stands in for a hook or a status line: it notes what it is given, and answers."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from claude_canary.probes.stand_ins import FAILS, OWN, SERVER
from claude_canary.probes.triggers import absolute

FOLDER = f"~/{OWN}"
RECORDER = f"{FOLDER}/record"
SURROUNDINGS = f"{FOLDER}/surroundings"
SERVE = f"{FOLDER}/serve"
SLOW_SWITCH = f"{FOLDER}/start-slowly"  # while this file exists, servers take their time

SLOW_SECONDS = 3
REASON = "CANARY-REFUSAL-REASON"
# A status line prints the first, and the second once it has been told of a reply of this size.
STATUS_SHOWN = "CANARY-STATUS"
STATUS_FRESH = f"{STATUS_SHOWN}-FRESH"
FRESH_TOKENS = 4321
SET_BY_FILE = "SET_THROUGH_CLAUDE_ENV_FILE"
# In the file that SURROUNDINGS writes, these stand beside the variables.
FOLDER_KEY = "canary folder"
TERMINAL_KEY = "canary terminal"
ARGUMENT_PREFIX = "canary argument "

_JUDGED = re.compile(r"CANARY-(\d+)-JUDGE")


class Answer(NamedTuple):
    """Something that a hook can reply."""

    name: str
    events: Sequence[str]
    written: str  # a pattern for the source of a hook that gives this answer
    output: Mapping[str, object] = {}
    exit_status: int = 0
    refuses: bool = True


def _specific(event: str, **fields: object) -> dict[str, object]:
    return {"hookSpecificOutput": {"hookEventName": event, **fields}}


def _decision(name: str, written: str, refuses: bool) -> Answer:
    output = _specific("PreToolUse", permissionDecision=name, permissionDecisionReason=REASON)
    return Answer(name, ["PreToolUse"], written, output, refuses=refuses)


def _behaviour(name: str, refuses: bool) -> Answer:
    output = _specific("PermissionRequest", decision={"behavior": name, "message": REASON})
    written = rf"behavior\W+{name}"
    return Answer(f"behavior: {name}", ["PermissionRequest"], written, output, refuses=refuses)


STOP_EVENTS = ("Stop", "SubagentStop")
_ENDABLE = ("PreToolUse", "PostToolUse", "UserPromptSubmit")
BLOCKABLE = (*_ENDABLE, *STOP_EVENTS, "PreCompact")

EXIT_2 = Answer("exit 2", BLOCKABLE, r"(?i)exit\W{1,2}2\b", exit_status=2)
NOT_OK = Answer("ok: false", BLOCKABLE, "")  # a prompt hook's, which the scripted model gives
ANSWERS: Sequence[Answer] = (
    EXIT_2,
    _decision("deny", r"permissionDecision(?s:.*)\bdeny\b|\bdeny\b(?s:.*)permissionDecision", True),
    _decision("ask", r"""["']ask\\?["']""", False),
    _decision("allow", r"""["']allow\\?["']""", False),
    _behaviour("deny", True),
    _behaviour("allow", False),
    Answer("block", BLOCKABLE, r"""["']block\\?["']""", {"decision": "block", "reason": REASON}),
    Answer("approve", ["PreToolUse"], r"""["']approve\\?["']""", {"decision": "approve"}, 0, False),
    Answer("continue: false", _ENDABLE, r"(?i)continue\W+false", {"continue": False}),
    Answer(
        "updatedInput",
        ["PreToolUse"],
        "updatedInput",
        _specific("PreToolUse", updatedInput={"command": FAILS}),
        refuses=False,
    ),
    Answer("exit 1", ["PreToolUse"], r"(?i)exit\W{1,2}1\b", exit_status=1, refuses=False),
)


class Recorder(NamedTuple):
    """One use of the script."""

    number: str
    name: str  # tells people whose log it is

    @property
    def log(self) -> str:
        """It has a line for each run: the number, and the input."""
        return f"{FOLDER}/{self.name}.log"

    @property
    def surroundings(self) -> str:
        return f"{FOLDER}/{self.name}.env"

    @property
    def context(self) -> str:
        """What it tells the model."""
        return f"CANARY-{self.number}-CONTEXT"

    @property
    def question(self) -> str:
        """What a prompt hook asks the model."""
        return f"CANARY-{self.number}-JUDGE"

    def words(self, output: str = "quiet", variables: Sequence[str] = ()) -> list[str]:
        """Its command. `output` is quiet, stdout, status, or an event to add context for."""
        return [absolute(RECORDER), self.number, self.name, output, *variables]

    def code(self, answer: Answer) -> str:
        """Anywhere in its input, this asks for the answer. It fits numeric fields too."""
        if answer == NOT_OK:
            return f"77{self.number}99"
        return f"77{self.number}{ANSWERS.index(answer):02}"


def named(number: str, title: str) -> Recorder:
    words = re.findall(r"[A-Za-z0-9]+", title)
    return Recorder(number, f"{'-'.join(words)[:60].rstrip('-')}-{int(number)}")


def verdict(asked: str) -> str | None:
    """The model's reply to a prompt hook, or None if the text is no such question."""
    questions = list(_JUDGED.finditer(asked))
    if not questions:
        return None
    last = questions[-1]
    if Recorder(last[1], "").code(NOT_OK) in asked[last.end() :]:
        return json.dumps({"ok": False, "reason": REASON})
    return json.dumps({"ok": True})


def _branch(index: int, answer: Answer) -> str:
    if answer.output:
        action = f"echo '{json.dumps(answer.output)}'; exit"
    else:
        action = f"echo {REASON} >&2; exit {answer.exit_status}"
    return f'  *77"$number"{index:02}*) {action} ;;'


_BRANCHES = "\n".join(_branch(index, answer) for index, answer in enumerate(ANSWERS))

SCRIPTS: Mapping[str, str] = {
    SURROUNDINGS: f"""#!/bin/sh
# Notes the folder, the terminal and the environment. Its arguments: a name, and NAME=VALUE words.
file=${{0%/*}}/$1.env
shift
[ -e "$file" ] || {{
  echo "{FOLDER_KEY}=$PWD"
  (: >/dev/tty) 2>/dev/null && echo "{TERMINAL_KEY}=yes"
  for word; do printf '{ARGUMENT_PREFIX}%s\\n' "$word"; done
  env
}} >>"$file"
""",
    RECORDER: f"""#!/bin/sh
# Stands in for a hook. Its arguments: a number, a name, how it adds context, and NAME=VALUE words.
number=$1 name=$2 output=$3
shift 3
IFS= read -r input
[ -e "${{0%/*}}/$name.env" ] || "${{0%/*}}/surroundings" "$name" "$@"
printf '%s %s\\n' "$number" "$input" >>"${{0%/*}}/$name.log"
case $* in
  *CLAUDE_ENV_FILE=/*) echo 'export {SET_BY_FILE}=1' >>"$CLAUDE_ENV_FILE" ;;
esac
case $input in
{_BRANCHES}
esac
case $output in
  quiet) ;;
  status) case $input in
      *:{FRESH_TOKENS}[,}}]*) echo {STATUS_FRESH} ;;
      *) echo {STATUS_SHOWN} ;;
    esac ;;
  stdout) echo "CANARY-$number-CONTEXT" ;;
  *) printf '{{"hookSpecificOutput": {{"hookEventName": "%s", "additionalContext": "%s"}}}}\\n' \\
       "$output" "CANARY-$number-CONTEXT" ;;
esac
""",
    SERVE: f"""#!/bin/sh
# Starts a stand-in server. Its arguments: a name, and the server's tools.
server=${{0%/*}}/{SERVER.rpartition("/")[2]}
"${{0%/*}}/surroundings" "$1"
[ -e "${{0%/*}}/{SLOW_SWITCH.rpartition("/")[2]}" ] || exec "$server" "$@"
IFS= read -r greeting
sleep {SLOW_SECONDS}
# On a busy machine Claude Code may still be starting, which must not pass for waiting.
idle=0 looks=0
while [ $idle -lt 4 ] && [ $looks -lt 400 ] && read -r _ _ state _ 2>/dev/null </proc/$PPID/stat; do
  if [ "$state" = S ]; then idle=$((idle + 1)); else idle=0; fi
  looks=$((looks + 1))
  sleep 0.05
done
{{ printf '%s\\n' "$greeting"; cat; }} | "$server" "$@"
""",
}
