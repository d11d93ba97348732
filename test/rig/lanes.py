"""Writing and running lanes in tests."""

import json
from pathlib import Path

from claude_canary.cli.main import main

SECRET = "plain words only"  # no pattern knows it
KEY_LIKE = "sk-ant-" + "x1" * 15


def write_lanes(project, **lanes):
    """Each lane is its keys, or just its list of cases."""
    full = {name: {"cases": lane} if isinstance(lane, list) else lane for name, lane in lanes.items()}
    path = project / ".canary" / "lanes.yml"
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"version": 1, "lanes": full}, indent=2))
    return path


def case(name, command, **more):
    return {"name": name, "command": command, **more}


def answer(capsys, *words):
    """The exit status and JSON of a command, run in this process."""
    status = main([*map(str, words), "--json"])
    return status, json.loads(capsys.readouterr().out)


def by_name(report):
    return {result["name"]: result for result in report["results"]}


def kept_text(report):
    """All that a run left in its folder."""
    return "\n".join(path.read_text() for path in Path(report["artifactsDirectory"]).rglob("*") if path.is_file())
