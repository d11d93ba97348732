"""The entry point of the hooks and the wired status line: never a traceback, and exit status 0."""

import json
import os
import sys


def respond(job: str) -> str:
    """Do the job for the JSON on standard input, and return what to print."""
    try:
        given = json.loads(sys.stdin.buffer.read().decode(errors="replace"))
        if os.environ.get("CANARY_DISABLE") == "1":
            return ""
        if job == "statusline":
            from claude_canary.context import statusline

            return statusline.answer(given)
        from claude_canary.context import hooks

        return hooks.answer(given)
    except Exception as error:
        if job != "statusline":
            from claude_canary.context import failures

            failures.record(error)
        return ""


def main(job: str) -> None:
    try:
        if text := respond(job):
            sys.stdout.buffer.write(text.encode(errors="replace") + b"\n")
            sys.stdout.buffer.flush()
    finally:
        os._exit(0)  # also spares the tenth of the run that Python would spend on tidying up
