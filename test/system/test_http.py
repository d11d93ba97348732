import socket
import ssl
import subprocess
import threading

import pytest

from claude_canary.errors import CanaryError
from claude_canary.mcp.oauth.refusals import challenge_in
from claude_canary.system import http, sockets
from rig.mcp_servers import serving


def failure(url, **options):
    with pytest.raises(CanaryError) as raised:
        http.request("GET", url, **{"timeout": 30, **options})
    return raised.value


def test_sends_and_receives():
    with serving(lambda request: request.reply(418, request.body, X_Kind="tea")) as server:
        reply = http.request(
            "POST", f"{server.url}/é x?a=%20", timeout=30, body=b'{"a": 1}', headers={"user-agent": "u"}
        )
    assert (reply.status, reply.body, reply.headers["x-kind"]) == (418, b'{"a": 1}', "tea")
    assert (server.seen[0].path, server.seen[0].headers.get_all("User-Agent")) == ("/%C3%A9%20x?a=%20", ["u"])


def test_every_challenge_is_read():
    def refuse(request):
        challenges = b'WWW-Authenticate: Bearer scope="read"\r\nwww-authenticate: Basic realm="a"\r\n'
        request.wfile.write(b"HTTP/1.1 401 No\r\n" + challenges + b"Content-Length: 0\r\n\r\n")

    with serving(refuse) as server:
        reply = http.request("GET", server.url, timeout=30)
    assert challenge_in(reply.status, reply.headers["www-authenticate"]).scopes == ("read",)


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nX-Slow: ", b"HTTP/1.1 200 OK\r\n\r\n"], ids=["head", "body"])
def test_a_trickle_ends_at_the_deadline(start):
    def trickle(request):
        request.wfile.write(start)
        while not request.server.over.wait(0.01):
            request.wfile.write(b"x")

    with serving(trickle) as server:
        assert failure(server.url, timeout=0.15).code == "HTTP_TIMEOUT"


def test_a_hanging_name_lookup_ends_at_the_deadline(monkeypatch):
    over = threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *args, **options: over.wait() and [])
    assert failure("http://localhost:1", timeout=0.05).code == "HTTP_TIMEOUT"
    over.set()


def test_a_body_is_whole_and_within_the_limit():
    with serving(lambda request: request.reply(200, b"x" * 100, Content_Length=request.path[1:])) as server:
        assert failure(f"{server.url}/100", limit=99).code == "HTTP_TOO_LARGE"
        assert "cut off" in failure(f"{server.url}/101").message


def test_headers_stay_within_their_origin():
    secret = {"X-Key": "secret"}
    with (
        serving(lambda request: request.reply(200, b"file")) as other,
        serving(lambda request: request.reply(302, Location=other.url)) as server,
    ):
        assert failure(server.url, headers=secret).code == "HTTP_REDIRECT"
        assert http.request("GET", server.url, timeout=30, redirects="none").status == 302
        assert other.seen == []
        assert http.request("GET", server.url, timeout=30, headers=secret, redirects="any").body == b"file"
    assert "X-Key" not in other.seen[0].headers


def test_a_redirect_loop_ends():
    with serving(lambda request: request.reply(307, Location="/")) as server:
        assert "more than 5 times" in failure(server.url).message


@pytest.mark.parametrize("url", ["file:///secret", "secret", "http://u:secret@localhost", "http://localhost:secret"])
def test_refuses_a_url_without_repeating_it(url):
    error = failure(url)
    assert (error.code, "secret" in error.message) == ("INVALID_URL", False)


def test_refuses_a_header_of_two_lines():
    error = failure("http://localhost:1", headers={"X-Key": "secret\r\nX: y"})
    assert (error.code, "secret" in error.message) == ("INVALID_HEADER", False)


def test_a_proxy_serves_all_but_loopback(monkeypatch):
    def handle(request):
        request.reply(403 if request.command == "CONNECT" else 200)

    with serving(handle) as proxy, serving(handle) as server:
        for variable in ("HTTP_PROXY", "HTTPS_PROXY"):
            monkeypatch.setenv(variable, proxy.url.replace("//", "//me:pw@"))
        http.request("GET", server.url, timeout=30)
        http.request("GET", "http://example.invalid/a", timeout=30)
        assert "proxy answered HTTP 403" in failure("https://example.invalid/a", headers={"X-Key": "secret"}).message
    assert [seen.path for seen in proxy.seen] == ["http://example.invalid/a", "example.invalid:443"]
    assert [(seen.headers["Proxy-Authorization"], seen.headers["X-Key"]) for seen in proxy.seen] == [
        ("Basic bWU6cHc=", None)
    ] * 2
    monkeypatch.setenv("NO_PROXY", "example.invalid")
    assert sockets.proxy_for(http.origin("https://a.example.invalid")) is None


def test_checks_certificates(tmp_path, monkeypatch):
    pem = tmp_path / "server.pem"
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", pem, "-out", f"{pem}.crt"]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"]
    subprocess.run(["openssl", "req", "-x509", *key, *subject], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(f"{pem}.crt", pem)
    with serving(lambda request: request.reply(200, b"safe"), context) as server:
        assert "CERTIFICATE_VERIFY_FAILED" in failure(server.url).message
        monkeypatch.setattr(sockets, "_tls", lambda: ssl.create_default_context(cafile=f"{pem}.crt"))
        assert http.request("GET", server.url, timeout=30).body == b"safe"
