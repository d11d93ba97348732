"""The official SDK's OAuth server, and a user who consents to everything."""

import json
import threading
from contextlib import contextmanager

from claude_canary.mcp.oauth import login
from claude_canary.system import http, processes
from rig import ROOT

CLIENT = {"ROBOT_ID": "robot", "ROBOT_WORD": "plum walrus&lantern"}
CLIENT_FLAGS = ["--client-id-env", "ROBOT_ID", "--client-secret-env", "ROBOT_WORD"]


class Guarded:
    def __init__(self, url):
        self.url = url

    def control(self, action=None, **settings):
        """The actions are reset, expire (each access token) and revoke (each client)."""
        body = json.dumps({"action": action, **settings}).encode()
        headers = {"Content-Type": "application/json"}
        reply = http.request("POST", self.url.replace("/mcp", "/control"), timeout=60, headers=headers, body=body)
        return json.loads(reply.body)

    @property
    def grants(self):
        return self.control()["grants"]


@contextmanager
def sdk_server(tools):
    code = (ROOT / "test" / "rig" / "oauth_server.mjs").read_text()
    with processes.started(["node", "--input-type=module", "-e", code], cwd=tools / "mcp-servers") as process:
        errors = processes.Tail(process.stderr)
        url = process.stdout.readline().decode().strip()
        assert url, errors.text()
        yield Guarded(url)


def browse(url):
    visit = {"timeout": 60, "redirects": "any"}
    threading.Thread(target=http.request, args=("GET", url), kwargs=visit, daemon=True).start()


def log_in(url, **options):
    return login.log_in(url, login.Options(**{"open_page": browse, "wait_seconds": 60, **options}))
