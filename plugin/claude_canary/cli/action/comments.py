"""Keeping one comment on a pull request up to date."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from typing import Any

from claude_canary.errors import CanaryError
from claude_canary.system import http

_PAGE = 100
_MOST_PAGES = 30
_TIMEOUT = 30


def keep_comment(number: int, check: str, markdown: str, token: str) -> None:
    """Each `check` has its own comment, so that one job's pass never replaces another's failure."""
    marker = f"<!-- canary:{check} -->"
    issues = f"repos/{os.environ['GITHUB_REPOSITORY']}/issues"
    thread = f"{issues}/{number}/comments"
    body = {"body": f"{marker}\n{markdown}"}
    for comment in _comments(thread, token):
        if (comment.get("body") or "").startswith(marker) and _is_ours(
            comment.get("user") or {}, token
        ):
            _ask("PATCH", f"{issues}/comments/{int(comment['id'])}", token, body)
            return
    _ask("POST", thread, token, body)


def _comments(thread: str, token: str) -> Iterator[dict[str, Any]]:
    for page in range(1, _MOST_PAGES + 1):
        comments = _ask("GET", f"{thread}?per_page={_PAGE}&page={page}", token)
        yield from comments
        if len(comments) < _PAGE:
            return
    raise CanaryError(
        "GITHUB_API", f"the pull request has {_PAGE * _MOST_PAGES:,} comments or more"
    )


def _is_ours(author: dict[str, Any], token: str) -> bool:
    """Anyone can paste the marker. A person's comment is ours only if the token is theirs."""
    if author.get("type") != "User":
        return True
    try:
        return bool(_ask("GET", "user", token)["login"] == author["login"])
    except CanaryError:  # the workflow's own token has no user
        return False


def _ask(method: str, path: str, token: str, body: object = None) -> Any:
    url = f"{os.environ['GITHUB_API_URL'].rstrip('/')}/{path}"
    headers = {
        "Authorization": f"Bearer {token}",
        "Accept": "application/vnd.github+json",
        "Content-Type": "application/json",
    }
    sent = None if body is None else json.dumps(body).encode()
    reply = http.request(method, url, timeout=_TIMEOUT, headers=headers, body=sent)
    if not 200 <= reply.status < 300:
        refused = reply.status in (401, 403, 404)
        hint = ""
        if refused:
            hint = "the job needs `pull-requests: write`, which a fork's pull request does not get"
        raise CanaryError(
            "GITHUB_API", f"GitHub answered {method} {path} with status {reply.status}", hint=hint
        )
    return json.loads(reply.body)
