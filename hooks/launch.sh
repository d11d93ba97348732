# Sourced by every hook, which saves starting a second shell. It never exits with 2: that would block the user's prompt.
canary_root=$CLAUDE_PLUGIN_ROOT
[ -r "$canary_root/hooks/python.sh" ] || exit 0
. "$canary_root/hooks/python.sh"

# note FILE LINE
note() { (umask 077 && mkdir -p "$canary_home" && printf '%s\n' "$2" >"$canary_home/$1") 2>/dev/null; }

if remembered_python; then
    :
elif find_python; then
    note python "$python"
else
    problem="Python 3.9 or newer is not on the PATH, so this conversation is not watched."
    note failures.log "$problem"
    read -r input
    case $input in *'"startup"'*) printf '{"systemMessage": "Canary: %s"}\n' "$problem" ;; esac
    exit 0
fi

# Under its own name, because another plugin's hook may run `canary` with that plugin's CLAUDE_PLUGIN_DATA.
export CANARY_PLUGIN_DATA="$CLAUDE_PLUGIN_DATA"
# Claude Code's process, which older releases do not name themselves.
export CANARY_HOST_PID="${CLAUDE_PID:-$PPID}"
exec "$python" -I -S -c 'import sys; sys.path.append(sys.argv[1])
from claude_canary.context.entry import main; main("hook")' "$canary_root/plugin" 2>/dev/null
