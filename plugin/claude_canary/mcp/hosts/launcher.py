"""Run by Claude Code in place of a local server, which it then becomes.

Claude Code has a throwaway home and folder, and the server needs the user's. Its command, folder
and environment come as JSON in the variable that the argument names, so no secret reaches a file.
"""

import json
import os
import subprocess
import sys

_FROM_CLAUDE_CODE = ("CLAUDECODE", "CANARY_PROCESS_TREE")


def main() -> None:
    server = json.loads(os.environ[sys.argv[1]])
    inherited = {name: os.environ[name] for name in _FROM_CLAUDE_CODE if name in os.environ}
    environment = {**server["env"], **inherited}
    try:
        os.chdir(server["cwd"])
        if sys.platform == "win32":  # where exec does not keep the process
            sys.exit(subprocess.call(server["argv"], env=environment))
        os.execvpe(server["argv"][0], server["argv"], environment)
    except OSError as error:
        sys.exit(f"cannot start {server['argv'][0]}: {error.strerror}")


if __name__ == "__main__":
    main()
