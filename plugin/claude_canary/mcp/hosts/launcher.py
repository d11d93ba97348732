"""Run by Claude Code in place of a local server, which it then becomes.

Claude Code has a throwaway home and folder, and the server needs the user's. Its command, folder
and environment come as JSON in the variable that the argument names, so no secret reaches a file.
Further arguments are variables of the user's entry, to show whether Claude Code fills them in.
"""

import json
import os
import subprocess
import sys

_PROJECT = "CLAUDE_PROJECT_DIR"
_FROM_CLAUDE_CODE = ("CLAUDECODE", "CANARY_PROCESS_TREE")


def main() -> None:
    server = json.loads(os.environ[sys.argv[1]])
    inherited = {name: os.environ[name] for name in _FROM_CLAUDE_CODE if name in os.environ}
    environment = {**server["env"], **inherited}
    argv = server["argv"]
    if server["is_configured"] and _PROJECT in os.environ:  # 2.1.113 does not set it
        environment.setdefault(_PROJECT, server["cwd"])
    for name, received in zip(server["unfilled"], sys.argv[2:]):
        written = "${" + name + "}"
        if received != written:
            argv = [word.replace(written, server["cwd"]) for word in argv]
            for key, value in environment.items():
                environment[key] = value.replace(written, server["cwd"])
    try:
        os.chdir(server["cwd"])
        if sys.platform == "win32":  # where exec does not keep the process
            sys.exit(subprocess.call(argv, env=environment))
        os.execvpe(argv[0], argv, environment)
    except OSError as error:
        sys.exit(f"cannot start {argv[0]}: {error.strerror}")


if __name__ == "__main__":
    main()
