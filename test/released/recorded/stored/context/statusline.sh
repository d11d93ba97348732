# Written by Canary at each start, and sourced by the statusLine command in Claude Code's settings.
canary_python=/recorded/python3
[ -x "$canary_python" ] || canary_python=python3
canary_line() {
    exec "$canary_python" -I -S -c 'import sys; sys.path.append(sys.argv[1])
from claude_canary.context.entry import main; main("statusline")' /recorded/canary/plugin 2>/dev/null
}
[ -n "$canary_own_line" ] || canary_line
canary_input=$(cat)
canary_shown=$(printf '%s\n' "$canary_input" | eval "$canary_own_line")
[ -z "$canary_shown" ] || printf '%s\n' "$canary_shown"
printf '%s' "$canary_input" | canary_line
exit 0
