import contextlib
import select
import socket
import ssl
import threading
from socketserver import StreamRequestHandler, ThreadingTCPServer

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from feedmill import urls

PUBLIC = "93.184.216.34"


class Tunnel(StreamRequestHandler):
    """Answers CONNECT by joining the caller to the server's one site, whatever host was asked for."""

    def handle(self):
        head = b"".join(iter(self.rfile.readline, b"\r\n")).decode()
        self.server.heads.append(head)
        with contextlib.suppress(OSError), socket.socket() as far:
            far.connect((self.server.site.host, int(head.split()[1].rpartition(":")[2])))
            self.wfile.write(self.server.answer)
            other_end = {far: self.connection, self.connection: far}
            while data := (ready := select.select(list(other_end), [], [])[0][0]).recv(65536):
                other_end[ready].sendall(data)


@pytest.fixture
def tunnel(secure_site, monkeypatch):
    with ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as server:
        server.daemon_threads, server.site, server.heads = True, secure_site, []
        server.answer = b"HTTP/1.1 200 OK\r\n\r\n"
        monkeypatch.setenv("HTTPS_PROXY", f"http://ann:secret@127.0.0.1:{server.server_address[1]}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("variable", ["REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"])
def test_a_certificate_is_accepted_only_from_a_named_authority(
    new_site, tls, bundle, new_visitor, monkeypatch, variable
):
    url = new_site(tls=tls).put("/", "feed")
    error = new_visitor().feed_error(url)
    assert error.code == "url_error:certificate verify failed: unable to get local issuer certificate"
    assert not error.is_unreachable
    monkeypatch.setenv(variable, bundle)
    assert new_visitor().feed(url).body == b"feed"


def test_a_certificate_must_name_the_host(secure_site, new_visitor, network):
    network.names = {"blog.example": [secure_site.host], "other.example": [secure_site.host]}
    url, pages = secure_site.put("/", "feed"), new_visitor()
    assert pages.feed(url.replace(secure_site.host, "blog.example")).body == b"feed"
    assert "Hostname mismatch" in pages.feed_error(url.replace(secure_site.host, "other.example")).code


def test_authorities_are_loaded_once(secure_site, new_visitor, network, monkeypatch):
    loads, load = [], ssl.SSLContext.load_verify_locations
    monkeypatch.setattr(
        ssl.SSLContext, "load_verify_locations", lambda *args, **named: loads.append(load(*args, **named))
    )
    network.names["blog.example"] = [secure_site.host]
    pages = new_visitor()
    pages.feed(secure_site.url())
    pages.feed(secure_site.url().replace(secure_site.host, "blog.example"))
    assert len(loads) == 1


def test_a_missing_bundle_is_our_fault_and_names_its_variable(site, new_visitor, monkeypatch):
    monkeypatch.setenv("CURL_CA_BUNDLE", "missing.pem")
    error = new_visitor().feed_error(site.url().replace("http:", "https:"))
    assert error.code == "url_error:CURL_CA_BUNDLE names no readable CA bundle: missing.pem"
    assert error.is_unreachable


def test_https_goes_through_one_tunnel_even_to_a_name_only_the_proxy_knows(secure_site, tunnel, new_visitor):
    url = secure_site.put("/a", "page").replace(secure_site.host, "blog.example")
    assert new_visitor().page(url, trusting=[]).body == b"page"
    (head,) = tunnel.heads
    assert head.startswith("CONNECT blog.example:")
    assert "Proxy-Authorization: Basic YW5uOnNlY3JldA==" in head
    assert [request.headers["Proxy-Authorization"] for request in secure_site.requests] == [None, None]


def test_the_proxy_itself_may_speak_tls(secure_site, tunnel, tls, new_visitor, monkeypatch):
    with ThreadingTCPServer(("127.0.0.3", 0), Tunnel) as server:
        server.daemon_threads, server.site, server.heads, server.answer = True, secure_site, [], tunnel.answer
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        monkeypatch.setenv("HTTPS_PROXY", f"https://127.0.0.3:{server.server_address[1]}")
        threading.Thread(target=server.handle_request, daemon=True).start()
        assert new_visitor().feed(secure_site.put("/", "feed")).body == b"feed"
    assert len(server.heads) == 1


def test_a_proxy_that_refuses_is_named_without_its_password(secure_site, tunnel, new_visitor):
    tunnel.answer = b"HTTP/1.1 407 Who\r\n\r\n"
    assert new_visitor().feed_error(secure_site.url()).code == "url_error:proxy: Tunnel connection failed: 407 Who"


@pytest.mark.parametrize("server", ["site", "secure_site"])
def test_http_is_forwarded_by_a_proxy_on_a_private_address(request, new_visitor, network, monkeypatch, server):
    proxy = request.getfixturevalue(server)
    proxy.put("http://blog.example/feed", "feed")
    network.names["blog.example"] = [PUBLIC]
    monkeypatch.setenv("http_proxy", urls.with_login(proxy.url(""), "ann:secret").removeprefix("http://"))
    assert new_visitor().feed("http://bob:word@blog.example/feed", trusting=[]).body == b"feed"
    assert proxy.requests[0].headers["Proxy-Authorization"] == "Basic YW5uOnNlY3JldA=="
    assert network.dialed == [proxy.host]


@pytest.mark.parametrize("host", ["inside.example", "10.0.0.1", "app.localhost", "2130706433"])
def test_a_proxy_is_not_asked_for_a_private_host(site, new_visitor, network, monkeypatch, host):
    network.names = {"inside.example": [PUBLIC, "10.0.0.1"], "2130706433": ["127.0.0.1"]}
    monkeypatch.setenv("HTTP_PROXY", site.url())
    assert new_visitor().feed_error(f"http://{host}/", trusting=[]).code == f"private_address:{host}"
    assert network.dialed == []


@pytest.mark.parametrize(
    ("exempt", "host"),
    [("*", "blog.example"), ("a.test, .example", "blog.example"), ("127.0.0.0/8", "127.0.0.2")],
)
def test_no_proxy_names_hosts_to_reach_directly(site, new_site, new_visitor, network, monkeypatch, exempt, host):
    network.names["blog.example"] = [site.host]
    monkeypatch.setenv("HTTP_PROXY", new_site().url())
    monkeypatch.setenv("NO_PROXY", exempt)
    assert new_visitor().feed(site.put("/", "direct").replace(site.host, host)).body == b"direct"


@pytest.mark.parametrize("proxy", ["socks5://ann:secret@127.0.0.1:1", "http://ann:secret@[broken", "http://"])
def test_a_proxy_that_we_cannot_use_is_not_gone_around(site, new_visitor, monkeypatch, proxy):
    monkeypatch.setenv("ALL_PROXY", proxy)
    error = new_visitor().feed_error(site.url())
    assert (error.code, error.is_unreachable) == ("url_error:the proxy is not an http(s) URL", True)
    assert site.requests == []


def test_a_root_with_no_key_identifier_is_accepted_as_browsers_do(new_site, new_visitor, monkeypatch, tmp_path):
    """From Python 3.13, the default is to refuse it."""
    root, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    root.issue_cert("127.0.0.2").configure_cert(context)
    full = x509.load_pem_x509_certificate(root.cert_pem.bytes())
    key = serialization.load_pem_private_key(root.private_key_pem.bytes(), None)
    bare = (
        x509.CertificateBuilder(full.issuer, full.subject, key.public_key(), full.serial_number)
        .not_valid_before(full.not_valid_before_utc)
        .not_valid_after(full.not_valid_after_utc)
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        .sign(key, hashes.SHA256())
    )
    (tmp_path / "root.pem").write_bytes(bare.public_bytes(serialization.Encoding.PEM))
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "root.pem"))
    named, unnamed, pages = new_site(tls=context), new_site(tls=context), new_visitor()
    assert pages.feed(named.put("/", "feed")).body == b"feed"
    assert "mismatch" in pages.feed_error(unnamed.url()).code
