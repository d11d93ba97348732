"""One server on loopback that is an MCP server, a receiver of webhooks, and a model that says "Done."."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def tool(name):
    schema = {"type": "object", "properties": {"deep": {"type": "boolean"}}}
    return {"name": name, "description": "Looks.", "inputSchema": schema, "annotations": {"readOnlyHint": True}}


class Peer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.tools = [tool("health"), tool("search")]
        self.health = "ok"
        self.events = []

    def answer_mcp(self, message):
        results = {
            "initialize": {
                "protocolVersion": "2025-11-25",
                "capabilities": {"tools": {}, "prompts": {}, "resources": {}},
                "serverInfo": {"name": "peer", "version": "1.0.0"},
            },
            "tools/list": {"tools": self.tools},
            "tools/call": {"content": [{"type": "text", "text": json.dumps({"status": self.health})}]},
            "prompts/list": {"prompts": [{"name": "ask"}]},
            "resources/list": {"resources": [{"name": "notes", "uri": "notes://all"}]},
            "resources/templates/list": {"resourceTemplates": [{"name": "note", "uriTemplate": "notes://{id}"}]},
        }
        answer = {"jsonrpc": "2.0", "id": message["id"]}
        if message["method"] in results:
            return {**answer, "result": results[message["method"]]}
        return {**answer, "error": {"code": -32601, "message": "no such method"}}


def _reply(request):
    usage = {"input_tokens": 100, "output_tokens": 2}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": request["model"], "content": []}
    events = {
        "message_start": {"message": {**message, "usage": usage}},
        "content_block_start": {"index": 0, "content_block": {"type": "text", "text": ""}},
        "content_block_delta": {"index": 0, "delta": {"type": "text_delta", "text": "Done."}},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": {"stop_reason": "end_turn"}, "usage": usage},
        "message_stop": {},
    }
    return "".join(f"event: {name}\ndata: {json.dumps({'type': name, **data})}\n\n" for name, data in events.items())


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        if path.endswith("/v1/messages"):
            self._send(200, "text/event-stream", _reply(message))
        elif path == "/hook":
            self.server.events.append(message)
            self._send(200, "application/json", "{}")
        elif path != "/mcp":
            self._send(404, "application/json", "{}")
        elif "id" in message:
            self._send(200, "application/json", json.dumps(self.server.answer_mcp(message)))
        else:
            self._send(202, "application/json", "")

    def _send(self, status, content_type, text):
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(text.encode())))
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with Peer() as peer:
        threading.Thread(target=peer.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield peer
        finally:
            peer.shutdown()
