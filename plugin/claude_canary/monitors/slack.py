"""An event as a message for Slack's incoming webhooks.

What a server wrote goes only into `plain_text` blocks, where it cannot mention, link or format.
The top-level `text`, which notifications show, has only our words and the monitor's name.
"""

from __future__ import annotations

from claude_canary.mcp.lint.text import escaped
from claude_canary.mcp.wire import Json
from claude_canary.monitors.webhooks import TEST_EVENT
from claude_canary.system.text import counted

_LONGEST_SECTION = 2900  # Slack refuses the whole message over 3,000 characters
_MOST_CHANGES = 10
_HEADLINES = {
    "monitor.created": "the monitor was created",
    "monitor.updated": "the monitor was updated",
    "monitor.paused": "the monitor is paused",
    "monitor.resumed": "the monitor is resumed",
    "monitor.deleted": "the monitor was deleted",
    "check.passed": "a check passed",
    "check.failed": "a check failed",
    "contract.changed": "the contract changed",
}
_CAUSES = {
    "check_failed": "its checks fail",
    "no_access": "the monitor has no access, and cannot tell if the server is well",
    "contract_changed": "the contract changed",
}


def message(event: Json) -> Json:
    headline = _headline(event)
    data = event["data"]
    subject = data.get("incident") or data.get("check")
    sections = [headline]
    if subject and event["type"] != "incident.resolved":
        sections += _findings(subject)
    footnotes = [event["createdAt"]]
    if "monitor" in data:
        footnotes.append(data["monitor"]["url"])
    if subject:
        footnotes.append(subject["id"])
    blocks = [{"type": "section", "text": _plain(section)} for section in sections]
    return {
        "text": _inert(headline),
        "blocks": [*blocks, {"type": "context", "elements": list(map(_plain, footnotes))}],
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
    }


def _headline(event: Json) -> str:
    data = event["data"]
    if event["type"] == TEST_EVENT:
        return f"Canary reaches this channel through the webhook {data['webhook']['name']}."
    name = data["monitor"]["name"]
    if event["type"] == "incident.opened":
        return f"Incident on {name}: {_CAUSES[data['incident']['cause']]}."
    if event["type"] == "incident.resolved":
        # One that an older Canary queued has no message.
        how = data["incident"].get("resolutionMessage") or data["incident"]["resolution"]
        return f"Resolved on {name}: {how}."
    return f"{name}: {_HEADLINES[event['type']]}."


def _findings(subject: Json) -> list[str]:
    """Of a check or an incident."""
    findings = []
    if failure := subject["failure"]:
        findings.append(f"{failure['code']}: {failure['message']}")
    changes = subject["contractChanges"]
    for change in changes[:_MOST_CHANGES]:
        findings.append(f"{change['class']}: {change['path']}: {change['message']}")
    if len(changes) > _MOST_CHANGES:
        findings.append(f"and {counted(len(changes) - _MOST_CHANGES, 'more change')}")
    if subject.get("heldChanges"):
        findings.append("It stays open until `canary monitor accept`.")
    return findings


def _plain(text: str) -> Json:
    return {"type": "plain_text", "text": _inert(text), "emoji": False}


def _inert(text: str) -> str:
    """On one line, with Slack's three control characters spelt out, and short enough for it."""
    line = escaped(" ".join(text.split())).encode(errors="backslashreplace").decode()
    line = line.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    in_utf16 = line.encode("utf-16-le")  # as Slack counts
    if len(in_utf16) <= 2 * _LONGEST_SECTION:
        return line
    return in_utf16[: 2 * _LONGEST_SECTION].decode("utf-16-le", errors="ignore") + "..."
