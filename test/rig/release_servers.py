"""An npm registry and a download site on loopback, which hand out small stand-ins for releases."""

import base64
import hashlib
import io
import json
import subprocess
import tarfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from claude_canary.host.releases import own_platform

PACKAGE = "@anthropic-ai/claude-code"


def stand_in(version):
    return f"#!/bin/sh\necho '{version} (Claude Code)'\n".encode()


class Server(ThreadingHTTPServer):
    """Serves `files` by path. A path in `held` stops halfway until `go_on` is set."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {}
        self.requests = []
        self.held = set()
        self.halfway = threading.Event()
        self.go_on = threading.Event()

    def handle_error(self, request, address):
        """Clients hang up on purpose here."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = unquote(self.path)
        self.server.requests.append(path)
        body = self.server.files.get(path)
        if not isinstance(body, bytes):
            self.send_error(body or 404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2])
        if path in self.server.held:
            self.server.halfway.set()
            self.server.go_on.wait()
        self.wfile.write(body[len(body) // 2 :])

    def log_message(self, *args):
        pass


@contextmanager
def serving():
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.go_on.set()
            server.shutdown()


def tarball(contents):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, content in contents.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(content), 0o755
            archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


def publish_to_npm(server, name, version, contents, checksum=True):
    """Returns the path of the tarball. The version becomes `latest`."""
    manifest = {"name": name, "version": version}
    contents = {"package.json": json.dumps(manifest).encode(), **contents}
    packed = tarball({f"package/{path}": content for path, content in contents.items()})
    path = f"/{name}/-/{version}.tgz"
    dist = {"tarball": server.url + path}
    if checksum:
        dist["integrity"] = "sha512-" + base64.b64encode(hashlib.sha512(packed).digest()).decode()
    listing = json.loads(server.files.get(f"/{name}", "{}")) or {"name": name, "versions": {}, "dist-tags": {}}
    listing["versions"][version] = {**manifest, "dist": dist}
    listing["dist-tags"]["latest"] = version
    server.files.update({path: packed, f"/{name}": json.dumps(listing).encode()})
    return path


def publish_native(server, version, **options):
    publish_to_npm(server, PACKAGE, version, {})
    return publish_to_npm(server, f"{PACKAGE}-{own_platform()}", version, {"claude": stand_in(version)}, **options)


def publish_to_site(server, version, key=None, platform=None, content=None):
    """Returns the path of the executable."""
    platform, content = platform or own_platform(), content or stand_in(version)
    folder = f"/claude-code-releases/{version}"
    platforms = {platform: {"checksum": hashlib.sha256(content).hexdigest()}}
    manifest = json.dumps({"version": version, "platforms": platforms}).encode()
    path = f"{folder}/{platform}/" + ("claude.exe" if platform.startswith("win32") else "claude")
    server.files.update({f"{folder}/manifest.json": manifest, path: content})
    if key:
        server.files.update({f"{folder}/manifest.json.sig": key.sign(manifest), "/keys/claude-code.asc": key.public})
    return path


class Key:
    """A throwaway OpenPGP key."""

    def __init__(self, folder):
        self._folder = folder
        self._gpg("--passphrase", "", "--quick-generate-key", "Test <test@example.invalid>", "ed25519", "sign", "never")
        self.public = self._gpg("--armor", "--export")
        rows = [line.split(":") for line in self._gpg("--with-colons", "--list-keys").decode().splitlines()]
        self.fingerprint = next(row[9] for row in rows if row[0] == "fpr")

    def sign(self, content):
        return self._gpg("--detach-sign", input=content)

    def close(self):
        subprocess.run(["gpgconf", "--homedir", self._folder, "--kill", "gpg-agent"], check=True)

    def _gpg(self, *args, input=b""):
        argv = ["gpg", "--homedir", self._folder, "--batch", *args]
        return subprocess.run(argv, input=input, check=True, capture_output=True).stdout
