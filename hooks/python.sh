# Sourced by the launchers. Sets $canary_home, and find_python sets $python.
canary_home=${CANARY_HOME:-${CLAUDE_CONFIG_DIR:-$HOME/.claude}/canary}

# The answer is remembered: a pyenv shim triples Python's start, and Windows' `python3` may be a stub that only fails.
find_python() {
    python=
    [ -r "$canary_home/python" ] && read -r python <"$canary_home/python"
    [ -f "$python" ] && [ -x "$python" ] && return
    for name in python3 python py; do
        python=$("$name" -I -S -c 'import sys; sys.version_info >= (3, 9) and sys.stdout.write(sys.executable)' \
            </dev/null 2>/dev/null)
        [ -x "$python" ] && return
    done
    return 1
}
