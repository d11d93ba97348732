"""What monitors talk to: an MCP server whose behaviour a test changes, a webhook receiver, and `canary serve`."""

import http.client
import json
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

from rig import ROOT


def tool(name, read_only=True, **more):
    return {"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": read_only}, **more}


def text_result(value, **more):
    return {"content": [{"type": "text", "text": value if isinstance(value, str) else json.dumps(value)}], **more}


HEALTHY, SICK = text_result({"status": "ok"}), text_result({"status": "down"})


def eventually(probe, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := probe()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.02)
    return found


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        with suppress(OSError):
            length = int(self.headers["Content-Length"] or 0)
            body = self.rfile.read(length)
            if not body or len(body) < length:  # the sender was killed
                return
            status, answer = self.server.answer(self.path, self.headers, body)
            data = json.dumps(answer).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass


class _Server(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}/"
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        pass


class Target(_Server):
    """Calls get `results` in turn, and the last one from then on. The paths /hang and /down do as they say."""

    def __init__(self):
        self.tools = [tool("health"), tool("wipe", read_only=False)]
        self.results = [HEALTHY]
        self.calls = []
        self.headers = []
        self.on_call = lambda: None
        super().__init__()

    def answer(self, path, headers, body):
        message = json.loads(body)
        self.headers.append(headers)
        if path == "/hang":
            self.closing.wait()
        if path in ("/hang", "/down"):
            return 503, {}
        if "id" not in message:
            return 202, {}
        return 200, {"jsonrpc": "2.0", "id": message["id"], **self._outcome(message)}

    def _outcome(self, message):
        if message["method"] == "initialize":
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "target", "version": "1"}}
            return {"result": {"protocolVersion": "2025-11-25", **about}}
        if message["method"] == "tools/list":
            return {"result": {"tools": self.tools}}
        if message["method"] != "tools/call":
            return {"error": {"code": -32601, "message": "no such method"}}
        self.calls.append(message["params"])
        self.on_call()
        result = self.results.pop(0) if len(self.results) > 1 else self.results[0]
        return result if "error" in result else {"result": result}


class Receiver(_Server):
    """Answers with `statuses` in turn, and the last one from then on."""

    def __init__(self):
        self.statuses = [200]
        self.requests = []
        self.accepted = []
        self.on_request = lambda: None
        super().__init__()

    def answer(self, path, headers, body):
        self.requests.append((path, headers, body))
        self.on_request()
        status = self.statuses.pop(0) if len(self.statuses) > 1 else self.statuses[0]
        if status == 200:
            self.accepted.append(json.loads(body))
        return status, {}

    @property
    def types(self):
        return [event["type"] for event in self.accepted]


class Api:
    def __init__(self, process, token):
        self.process = process
        self.token = token
        self.banner = process.stdout.readline() + process.stdout.readline()
        self.address = self.banner.split("http://")[1].split("/")[0]

    def __call__(self, method, path, body=None, headers=None):
        data = body if body is None or isinstance(body, bytes) else json.dumps(body)
        connection = http.client.HTTPConnection(self.address, timeout=60)
        connection.request(
            method, path, data, {"Authorization": f"Bearer {self.token}"} if headers is None else headers
        )
        with connection.getresponse() as response:
            answer = response.status, json.load(response)
        connection.close()
        return answer


@contextmanager
def serving(*args, token="a-made-up-token"):
    """`canary serve`, started as a user would. Its environment is the test's."""
    setting = ["env", f"CANARY_API_TOKEN={token}"] if token else []
    argv = [*setting, ROOT / "bin" / "canary", "serve", "--port", "0", *args]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Api(process, token)
        finally:
            process.kill()
