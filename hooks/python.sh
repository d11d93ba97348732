# Sourced by the launchers. Sets $canary_home, and find_python sets $python.
canary_home=${CANARY_HOME:-${CLAUDE_CONFIG_DIR:-$HOME/.claude}/canary}

# The hooks remember the answer: a pyenv shim triples Python's start, and Windows' `python3` may only be a stub.
find_python() {
    python= python_was_known=
    [ -f "$canary_home/python" ] && read -r python 2>/dev/null <"$canary_home/python"
    [ -f "$python" ] && [ -x "$python" ] && python_was_known=yes && return
    for name in python3 python py; do
        python=$("$name" -I -S -c 'import sys; sys.version_info >= (3, 9) and sys.stdout.write(sys.executable)' \
            </dev/null 2>/dev/null)
        [ -x "$python" ] && return
    done
    return 1
}
