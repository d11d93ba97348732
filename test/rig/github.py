"""GitHub on loopback: the little of its API that we use, and a runner for the shell steps of action.yml."""

import json
import os
import re
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

from claude_canary.formats import documents
from rig import ROOT

ACTION = documents.load(ROOT / "action.yml").plain()
TOKEN = "made-up-workflow-token"
BOT = {"login": "github-actions[bot]", "type": "Bot"}


class Api(ThreadingHTTPServer):
    """Pull request 7 of owner/project. `answers` holds what GET gives, by path."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.comments = []
        self.answers = {"/repos/owner/project/issues/7/comments": self.comments}
        self.read_only = False
        self.env = {"GITHUB_API_URL": f"http://127.0.0.1:{self.server_port}", "GITHUB_REPOSITORY": "owner/project"}

    def answer(self, method, url, body):
        path, query = urlsplit(url).path, parse_qs(urlsplit(url).query)
        if method == "GET" and path in self.answers:
            found = self.answers[path]
            size, page = int(query.get("per_page", [30])[0]), int(query.get("page", [1])[0])
            return 200, found[(page - 1) * size : page * size] if isinstance(found, list) else found
        if self.read_only:
            return 403, {}
        if (method, path) == ("POST", "/repos/owner/project/issues/7/comments"):
            self.comments.append({"id": len(self.comments), "user": BOT, **body})
            return 201, self.comments[-1]
        if method == "PATCH" and (match := re.fullmatch(r"/repos/owner/project/issues/comments/(\d+)", path)):
            self.comments[int(match[1])].update(body)
            return 200, {}
        return 404, {}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "null")
        known = self.headers["Authorization"] == f"Bearer {TOKEN}"
        status, answer = self.server.answer(self.command, self.path, body) if known else (401, {})
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_POST = do_PATCH = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with Api() as api:
        threading.Thread(target=api.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield api
        finally:
            api.shutdown()


def run_action(workspace, temp, inputs, env):
    """Run the step that judges and, if asked for, the one that comments, with the variables that action.yml gives."""
    assert inputs.keys() <= ACTION["inputs"].keys()
    values = {f"inputs.{name}": inputs.get(name, spec.get("default", "")) for name, spec in ACTION["inputs"].items()}
    values.update({"runner.temp": str(temp), "inputs.github-token": TOKEN})
    output, summary = temp / "output", temp / "summary"
    output.write_text("")
    summary.write_text("")
    runner = {"GITHUB_ACTION_PATH": ROOT, "GITHUB_OUTPUT": output, "GITHUB_STEP_SUMMARY": summary, **env}

    def run(step):
        given = {name: re.sub(r"\$\{\{ (\S+) }}", lambda m: values[m[1]], text) for name, text in step["env"].items()}
        whole = {name: str(value) for name, value in {**os.environ, **runner, **given}.items()}
        argv = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        return subprocess.run(argv, cwd=workspace, env=whole, stdout=subprocess.PIPE, encoding="utf-8", timeout=300)

    judging, commenting = (step for step in ACTION["runs"]["steps"] if "launch.sh" in step.get("run", ""))
    steps = [run(judging)]
    outputs = {name: value for name, _, value in re.findall(r"(?s)(\S+?)<<(\w+)\n(.*?)\n\2\n", output.read_text())}
    values.update({f"steps.canary.outputs.{name}": value for name, value in outputs.items()})
    if values["inputs.comment-pr"] == "true":
        steps.append(run(commenting))
    status, log = max(step.returncode for step in steps), "".join(step.stdout for step in steps)
    return SimpleNamespace(status=status, log=log, outputs=outputs, summary=summary.read_text())


def pull_request_event(temp, base="a" * 40, head="b" * 40):
    path = temp / "event.json"
    path.write_text(json.dumps({"pull_request": {"number": 7, "base": {"sha": base}, "head": {"sha": head}}}))
    return {"GITHUB_EVENT_PATH": path}
