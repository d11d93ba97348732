# Sourced by the launchers. Sets $canary_home, and its functions set $python.
canary_home=${CANARY_HOME:-${CLAUDE_CONFIG_DIR:-$HOME/.claude}/canary}

# The hooks remember their Python: a pyenv shim triples its start, and Windows' `python3` may only be a stub.
remembered_python() {
    [ -f "$canary_home/python" ] && read -r python 2>/dev/null <"$canary_home/python" &&
        [ -f "$python" ] && [ -x "$python" ]
}

find_python() {
    for name in python3 python py; do
        python=$("$name" -I -S -c 'import sys; sys.version_info >= (3, 9) and sys.stdout.write(sys.executable)' \
            </dev/null 2>/dev/null)
        [ -x "$python" ] && return
    done
    return 1
}
