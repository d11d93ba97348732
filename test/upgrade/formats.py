"""The steps of the upgrade lane in .canary/lanes.yml.

The lane starts each in a checkout of one ref. It drives that checkout's `canary` by the command line alone, in
CANARY_DATA and with a home there.
"""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

CANARY = Path("bin/canary").absolute()
DATA = Path(os.environ["CANARY_DATA"])


def canary(*args, status=0):
    env = {**os.environ, "HOME": str(DATA / "home"), "CANARY_HOME": str(DATA / "home" / "canary")}
    done = subprocess.run([CANARY, *args, "--json"], cwd=DATA, env=env, capture_output=True, text=True)
    if done.returncode != status:
        sys.exit(f"canary {' '.join(args)}: exit status {done.returncode}\n{done.stdout}{done.stderr}")
    return json.loads(done.stdout)


def expect(actual, expected):
    if actual != expected:
        sys.exit(f"expected {expected!r}, found {actual!r}")


def claude():
    return canary("versions", "path", "latest")["path"]


def create_scenarios():
    canary("init")


def verify_scenarios():
    canary("validate", ".canary/basic.canary.yml", ".canary/live.canary.yml")


def create_mcp_snapshot():
    canary("mcp-fixture", "annotations", "-o", "server")
    canary("mcp-snapshot", "server/server.mcp.yml")


def verify_mcp_snapshot():
    canary("mcp-check", "server/server.mcp.yml", "--require-baseline")


def create_monitors():
    with socket.socket() as refusing:  # bound but not listening, so the check fails
        refusing.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{refusing.getsockname()[1]}/"
        canary("monitor", "set", "docs", "--url", url, "--interval", "1h", status=1)
        canary("webhook", "set", "ops", "--url", url)


def verify_monitors():
    expect([monitor["name"] for monitor in canary("monitor", "list")["monitors"]], ["docs"])
    expect(bool(canary("monitor", "checks", "docs")["checks"]), True)
    expect(canary("webhook", "get", "ops")["webhook"]["name"], "ops")


def create_lane_results():
    (DATA / "lanes.yml").write_text("{version: 1, lanes: {smoke: {cases: [{name: remembered, command: 'true'}]}}}")
    canary("lane", "run", "smoke", "--manifest", "lanes.yml", "--artifacts", "out")
    canary("attest", "create", "out")


def verify_lane_results():
    canary("attest", "verify", "out")
    canary("scrub", "out", "--strict", "--manifest", "lanes.yml")
    canary("report", "out", "--format", "markdown", "--output", "report.md")
    expect("remembered" in (DATA / "report.md").read_text(encoding="utf-8"), True)


def create_baseline():
    canary("init")
    canary("baseline", "update", "-e", claude())


def verify_baseline():
    canary("baseline", "check", "-e", claude())


def create_watch_state():
    canary("init")
    (DATA / "one.suite.yml").write_text("{version: 1, name: one, include: [.canary/basic.canary.yml]}")
    canary("watch", "--suite", "one.suite.yml")


def verify_watch_state():
    expect(canary("watch", "--suite", "one.suite.yml", "--check-only")["status"], "no-change")


def create_compatibility():
    canary("init")
    result = canary("run", "-e", claude())["artifactPath"]
    canary("compat", "manifest", result, "--component", "hooks", "--output", "hooks.compat.json")
    canary("compat", "merge", "hooks.compat.json", "--output", "registry.json")
    canary("lock", "create", "hooks.compat.json")


def verify_compatibility():
    canary("compat", "latest-good", "registry.json", "--component", "hooks")
    canary("lock", "check", "-e", claude(), "--manifests", "hooks.compat.json")


if __name__ == "__main__":
    globals()[f"{sys.argv[1]}_{os.environ['CANARY_CASE'].replace('-', '_')}"]()
