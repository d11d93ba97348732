"""Small shell scripts that take the place of the shell and of MCP servers."""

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
SERVER = f"~/{OWN}/server"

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
    ("HTTPS_PROXY", "HTTP_PROXY", "https_proxy", "http_proxy"),
    "http://127.0.0.1:0",
)
PREFIX_ENV: Mapping[str, str] = {"CLAUDE_CODE_SHELL_PREFIX": "{{home}}" + PREFIX[1:]}
SAFE_ENV: Mapping[str, str] = {**SHELL_ENV, **PREFIX_ENV, **PROXY_ENV}
# Or Claude Code would ask Anthropic about each host before it fetches.
SAFE_SETTINGS: Mapping[str, bool] = {"skipWebFetchPreflight": True}
# A background agent's end would start a turn of its own, and take the script's next step.
IN_ORDER_ENV: Mapping[str, str] = {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1"}


def option_value(option: Mapping[str, Any]) -> Any:
    """A value for an option that a plugin declares."""
    number = 1
    if isinstance(option.get("min"), (int, float)):
        number = option["min"]
    return {"number": number, "boolean": True}.get(str(option.get("type")), "canary-option")
