"""Canary's OAuth, driven as the conformance suite's auth scenarios ask. The server's URL is the last argument.

It plays the user too: it consents, and logs in again when Canary's message says so, twice at most.
"""

import json
import os
import sys
import threading

from claude_canary.errors import CanaryError
from claude_canary.mcp.client import connect
from claude_canary.mcp.oauth import login, refusals, store
from claude_canary.mcp.oauth.credentials import Credentials, authorized
from claude_canary.mcp.targets import Remote
from claude_canary.system import http

url = sys.argv[-1]
scenario = os.environ["MCP_CONFORMANCE_SCENARIO"]
context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
if scenario == "auth/basic-cimd":
    context["client_id"] = "https://conformance-test.local/client-metadata.json"
client = {"issuer": context.get("issuer")}
for key in ("client_id", "client_secret"):
    if key in context:
        os.environ[key.upper()] = context[key]
        client[f"{key}_env"] = key.upper()


def browse(page):
    threading.Thread(target=http.request, args=("GET", page), kwargs={"timeout": 20, "redirects": "any"}).start()


def use(credentials):
    with connect(authorized(Remote(url), credentials), 20) as connection:
        for tool in connection.tools():
            connection.call_tool(tool["name"], {})


def log_in_and_use(scope):
    login.log_in(url, login.Options(scope=scope, open_page=browse, wait_seconds=20, **client))
    use(Credentials())


def main():
    if scenario.startswith("auth/client-credentials"):
        return use(Credentials(**client))
    scope = None
    for _ in range(2):
        try:
            return log_in_and_use(scope)
        except CanaryError as error:
            if error.details.get("httpStatus") not in refusals.STATUSES:
                raise
            if error.code == refusals.FORBIDDEN:
                scope = " ".join([*store.load(store.path_of(url)).token.scopes, error.details["scope"]])
    return log_in_and_use(scope)


main()
