"""A small team for tests."""

import json

SECRET = "wombat"  # in every prompt, message and task, and so in no result

LEAD = [
    {"tool": "TaskCreate", "input": {"subject": SECRET, "description": SECRET}},
    {"tool": "Agent", "input": {"name": "reviewer", "description": SECRET, "prompt": f"Do the {SECRET} task."}},
]
REVIEWER = [
    {"tool": "TaskUpdate", "input": {"taskId": "1", "status": "completed"}},
    {"tool": "SendMessage", "input": {"to": "team-lead", "summary": SECRET, "message": SECRET}},
]


def write_team(path, **fields):
    path.parent.mkdir(parents=True, exist_ok=True)
    claude = {"timeout_seconds": 120, **fields.pop("claude", {})}
    document = {"version": 1, "name": "review", "prompt": f"- Review the {SECRET}.", "claude": claude, **fields}
    path.write_text(json.dumps(document, indent=2))
    return path


def not_passed(report):
    return {check["id"]: check["verdict"] for check in report["results"][0]["checks"] if check["verdict"] != "pass"}
