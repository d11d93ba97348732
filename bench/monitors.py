"""`canary serve` under load: 500 monitors at 30 s, of which a tenth hang until their timeout.

Lateness is measured at the monitored server: from the time a check is due to the arrival of its tool call.
Run it as `test/isolated python bench/monitors.py`. It takes under two minutes, and exits 1 if a target is missed.
"""

from __future__ import annotations

import http.client
import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

CANARY = Path(__file__).resolve().parents[1] / "bin" / "canary"
MONITORS, INTERVAL, ROUNDS = 500, 30, 3
LATEST_ON_TIME, MOST_MIB = INTERVAL / 10, 100
ADDED_PER_SECOND = 25  # and so they fall due at this rate
TOKEN = "a-made-up-token"

SCHEMA = {"type": "object", "properties": {f"argument{n}": {"type": "string"} for n in range(5)}}
TOOLS = [
    {"name": f"tool{n}", "description": "Words. " * 30, "inputSchema": SCHEMA, "annotations": {"readOnlyHint": True}}
    for n in range(20)
]
RESULTS = {
    "initialize": {
        "protocolVersion": "2025-11-25",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "load", "version": "1"},
    },
    "tools/list": {"tools": TOOLS},
    "tools/call": {"content": [{"type": "text", "text": '{"status": "ok"}'}]},
}


class Servers(ThreadingHTTPServer):
    """Each path is one MCP server, and /events takes the webhooks."""

    request_queue_size = 512

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.hanging: set[str] = set()
        self.calls: defaultdict[str, list[float]] = defaultdict(list)


class Handler(BaseHTTPRequestHandler):
    server: Servers

    def do_POST(self) -> None:
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path in self.server.hanging:
            self.rfile.read()  # until the monitor hangs up
            return
        method = message.get("method")
        if method == "tools/call":
            self.server.calls[self.path].append(time.time())
        outcome = {"result": RESULTS[method]} if method in RESULTS else {"error": {"code": -32601, "message": "no"}}
        body = json.dumps({"jsonrpc": "2.0", "id": message.get("id"), **outcome}).encode()
        self.send_response(200 if "id" in message else 202)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


@dataclass(frozen=True)
class Serve:
    pid: int
    address: str

    def ask(self, method: str, path: str, body: object = None) -> Any:
        with closing(http.client.HTTPConnection(self.address)) as connection:
            connection.request(method, path, json.dumps(body) if body else None, {"Authorization": f"Bearer {TOKEN}"})
            return json.load(connection.getresponse())

    def peak_mib(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024


@contextmanager
def serving() -> Iterator[Serve]:
    with tempfile.TemporaryDirectory() as home:
        environment = {**os.environ, "CANARY_HOME": home, "CANARY_API_TOKEN": TOKEN}
        with subprocess.Popen([CANARY, "serve", "--port", "0"], env=environment, stdout=subprocess.PIPE) as process:
            try:
                assert process.stdout
                yield Serve(process.pid, process.stdout.readline().decode().split("/")[2])
            finally:
                process.kill()


def add_monitor(serve: Serve, url: str, number: int) -> float:
    """Returns the time at which it is first due. One in ten also runs a regular expression."""
    assertions = ['$.status == "ok"', *(['$.status matches "^o"'] if number % 10 == 5 else [])]
    wanted = {"url": url, "tool": "tool0", "assertions": assertions, "intervalSeconds": INTERVAL}
    due = serve.ask("PUT", f"/v1/monitors/m{number}", wanted)["monitor"]["nextCheckAt"]
    return datetime.fromisoformat(due.replace("Z", "+00:00")).timestamp()


def report(serve: Serve, servers: Servers, first_due: dict[str, float]) -> bool:
    healthy = {path: due for path, due in first_due.items() if path not in servers.hanging}
    late = sorted(
        arrival - (due + turn * INTERVAL)
        for path, due in healthy.items()
        for turn, arrival in enumerate(servers.calls[path][1 : ROUNDS + 1])
    )
    on_time, expected = sum(seconds <= LATEST_ON_TIME for seconds in late), len(healthy) * ROUNDS
    incidents = len(serve.ask("GET", "/v1/incidents?limit=1000")["incidents"])
    print(f"on time (within {LATEST_ON_TIME:.0f} s): {on_time} of {expected} checks of healthy servers")
    print(f"lateness: median {statistics.median(late):.2f} s, worst {late[-1]:.2f} s")
    print(f"incidents: {incidents}, for {len(servers.hanging)} hanging servers")
    print(f"peak resident memory: {serve.peak_mib():.0f} MiB")
    return on_time == expected and incidents == len(servers.hanging) and serve.peak_mib() < MOST_MIB


def main() -> int:
    with Servers() as servers, serving() as serve:
        threading.Thread(target=servers.serve_forever, daemon=True).start()
        serve.ask("PUT", "/v1/webhooks/all", {"url": f"{servers.url}/events", "events": ["*"]})
        first_due, began = {}, time.monotonic()
        for number in range(MONITORS):
            time.sleep(max(0, began + number / ADDED_PER_SECOND - time.monotonic()))
            path = f"/{number}"
            first_due[path] = add_monitor(serve, servers.url + path, number)
            if number % 10 == 0:
                servers.hanging.add(path)
        time.sleep(ROUNDS * INTERVAL + LATEST_ON_TIME)
        return 0 if report(serve, servers, first_due) else 1


if __name__ == "__main__":
    sys.exit(main())
