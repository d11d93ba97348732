# Runs one step of action.yml from the Action's own checkout, with nothing to install or build.
. "$GITHUB_ACTION_PATH/hooks/python.sh"
find_python || { echo "::error title=Canary::Python 3.9 or newer is needed, and none is on the PATH"; exit 3; }
exec "$python" -I -u -X utf8 -c 'import sys; sys.path.insert(0, sys.argv[1])
from claude_canary.cli.action.steps import main; sys.exit(main(sys.argv[2]))' "$GITHUB_ACTION_PATH/plugin" "$1"
