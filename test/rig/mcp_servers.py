"""MCP servers with faults that no real one shows on demand. Run as a program, this is the one over stdio."""

import json
import os
import sys
import threading
from contextlib import contextmanager, suppress

MODERN = "2026-07-28"
LISTS = {"tools/list": "tools", "prompts/list": "prompts", "resources/list": "resources"}


def tool(name, properties=None, required=(), **more):
    return {
        "name": name,
        "inputSchema": {"type": "object", "properties": properties or {}, "required": list(required)},
        **more,
    }


def answer(message, result=None, /, **error):
    return {"jsonrpc": "2.0", "id": message.get("id"), **({"error": error} if error else {"result": result})}


def usual(message, offer):
    """The answer of a sound server. `offer` may hold `version`, `capabilities` and each list."""
    method, modern = message.get("method"), offer.get("version") == MODERN
    if method is None or "id" not in message:
        return None
    about = {"capabilities": offer.get("capabilities", {"tools": {}}), "serverInfo": {"name": "fake", "version": "1"}}
    if method == "server/discover" and modern:
        return answer(message, {"supportedVersions": [MODERN], **about})
    if method == "initialize" and modern:
        return answer(message, code=-32022, message="Unsupported", data={"supported": [MODERN]})
    if method == "initialize":
        return answer(message, {"protocolVersion": offer.get("version", message["params"]["protocolVersion"]), **about})
    if method in LISTS:
        return answer(message, {LISTS[method]: offer.get(LISTS[method], [tool("one")])})
    if method == "tools/call":
        return answer(message, {"content": [], "structuredContent": message["params"]})
    return answer(message, code=-32601, message="Method not found")


def program(fault="", **offer):
    """The command of a stdio server. `fault` is code that sees each `message` and may change the `reply`."""
    return [sys.executable, "-I", "-S", __file__, fault, json.dumps(offer)]


def write_contract(path, command, name="fake", more=""):
    server = {"command": command[0], "args": command[1:]}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"version: 1\nname: {name}\nserver: {json.dumps(server)}\n{more}", encoding="utf-8")
    return path


def is_running(pid):
    import subprocess

    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


@contextmanager
def serving(handle, tls=None):
    """A loopback HTTP server with `url` and `seen`. `handle` gets each request, and answers with its `reply`."""
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    class Request(BaseHTTPRequestHandler):
        def reply(self, status=200, body=b"", **headers):
            self.send_response(status)
            if not isinstance(body, bytes):
                headers.setdefault("Content_Type", "application/json")
            for name, value in headers.items():
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

        def stream(self, *events, **headers):
            self.reply(200, "".join(events).encode(), Content_Type="text/event-stream", **headers)

        def as_usual(self, headers=None, **offer):
            found = usual(self.message, offer)
            self.reply(200 if found else 202, found or b"", **(headers or {}))

        def do_any(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.message = {}
            if self.body and "form" not in self.headers.get("Content-Type", ""):
                self.message = json.loads(self.body)
            self.method = self.message.get("method")
            server.seen.append(self)
            with suppress(ConnectionError):
                handle(self)

        do_GET = do_POST = do_DELETE = do_CONNECT = do_any

        def log_message(self, *args):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Request, bind_and_activate=False)
    server.request_queue_size = 64
    server.server_bind()
    server.server_activate()
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
    server.seen, server.over = [], threading.Event()
    threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
    try:
        yield server
    finally:
        server.over.set()
        server.shutdown()
        server.server_close()


def event(message):
    return f"data: {json.dumps(message)}\n\n"


def main():
    import time

    def send(message):
        print(json.dumps(message), flush=True)

    offer = json.loads(sys.argv[2])
    scope = {"os": os, "sys": sys, "time": time, "send": send, "answer": answer, "tool": tool, "offer": offer}
    for line in sys.stdin:
        message = json.loads(line)
        scope.update(message=message, method=message.get("method"), reply=usual(message, offer))
        exec(sys.argv[1], scope)
        if scope["reply"]:
            send(scope["reply"])


if __name__ == "__main__":
    main()
