"""Small shell scripts that take the place of the shell, of hooks and of MCP servers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

# Only a command with this in it is really run, and only Canary writes such commands. Claude Code adds paths to each
# command, so the random name of a throwaway folder (canary-own1x2y3) must never hold it: hence the second hyphen.
OWN = "canary-own-command"
FAILS = "canary-fails"
NOT_RUN = "Canary did not run this command."

SHELL = "~/canary-stand-ins/bash"
PREFIX = "~/canary-stand-ins/prefix"
RECORDER = f"~/{OWN}/record"
SERVER = f"~/{OWN}/server"

# What a PreToolUse hook can answer, by the digit that asks a recorder for it.
ANSWERS: Mapping[str, int] = {"exit 2": 1, "deny": 2, "ask": 3, "allow": 4}

SCRIPTS: Mapping[str, str] = {
    SHELL: f"""#!/bin/sh
# Stands in for the shell of the Bash tool.
case $* in
  *{OWN}*) exec bash "$@" ;;
  *{FAILS}*) exit 3 ;;
esac
echo {NOT_RUN}
""",
    PREFIX: f"""#!/bin/sh
# Gets each command that Claude Code would start in another way than through the stand-in shell.
case $1 in
  *{OWN}*) eval "$1" ;;
  *) echo {NOT_RUN} ;;
esac
""",
    RECORDER: """#!/bin/sh
# Stands in for a hook. Its arguments: the hook's number, how it adds context, and the variables that it uses.
IFS= read -r input
printf '%s %s\\n' "$*" "$input" >> "${0%/*}/fired-$1"
answer() { printf '{"hookSpecificOutput": {"hookEventName": "%s", "%s": "%s"}}\\n' "$@"; exit; }
case $input in
  *77"$1"1*) echo Blocked by the recorder. >&2; exit 2 ;;
  *77"$1"2*) answer PreToolUse permissionDecision deny ;;
  *77"$1"3*) answer PreToolUse permissionDecision ask ;;
  *77"$1"4*) answer PreToolUse permissionDecision allow ;;
esac
case $2 in
  quiet) ;;
  stdout) echo "CANARY-$1-CONTEXT" ;;
  *) answer "$2" additionalContext "CANARY-$1-CONTEXT" ;;
esac
""",
    SERVER: """#!/bin/sh
# Stands in for an MCP server. Its arguments: a name, as Claude Code starts equal commands only once, and its tools.
shift
for name; do tools=${tools:+$tools,}'{"name":"'$name'","inputSchema":{"type":"object"}}'; done
while IFS= read -r line; do
  case $line in
    *'"initialize"'*)
      reply='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},'
      reply=$reply'"serverInfo":{"name":"stand-in","version":"1"}}' ;;
    *'"tools/list"'*) reply='"result":{"tools":['$tools']}' ;;
    *'"tools/call"'*) reply='"result":{"content":[{"type":"text","text":"A stand-in answered."}]}' ;;
    *'"id":'*) reply='"error":{"code":-32601,"message":"Method not found"}' ;;
    *) continue ;;
  esac
  id=${line##*'"id":'}
  printf '{"jsonrpc":"2.0","id":%s,%s}\\n' "${id%%[,\\}]*}" "$reply"
done
""",
}

SHELL_ENV: Mapping[str, str] = dict.fromkeys(("SHELL", "CLAUDE_CODE_SHELL"), "{{home}}" + SHELL[1:])
# Nothing can listen on port 0, so no request gets further than this proxy.
PROXY_ENV: Mapping[str, str] = dict.fromkeys(
    ("HTTPS_PROXY", "HTTP_PROXY", "https_proxy", "http_proxy"), "http://127.0.0.1:0"
)
PREFIX_ENV: Mapping[str, str] = {"CLAUDE_CODE_SHELL_PREFIX": "{{home}}" + PREFIX[1:]}
SAFE_ENV: Mapping[str, str] = {**SHELL_ENV, **PREFIX_ENV, **PROXY_ENV}
# Or Claude Code would ask Anthropic about each host before it fetches.
SAFE_SETTINGS: Mapping[str, bool] = {"skipWebFetchPreflight": True}
# A background agent's end would start a turn of its own, and take the script's next step.
IN_ORDER_ENV: Mapping[str, str] = {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1"}


def log_of(number: str) -> str:
    return f"~/{OWN}/fired-{number}"


def context_of(number: str) -> str:
    return f"CANARY-{number}-CONTEXT"


def request_for(answer: str, number: str) -> int:
    """In a call's input, this makes the recorder of that number give the answer. It fits numeric fields too."""
    return int(f"77{number}{ANSWERS[answer]}")


def option_value(option: Mapping[str, Any]) -> Any:
    """A value for an option that a plugin declares."""
    number = option.get("min") if isinstance(option.get("min"), (int, float)) else 1
    return {"number": number, "boolean": True}.get(str(option.get("type")), "canary-option")
