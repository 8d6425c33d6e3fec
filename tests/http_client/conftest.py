import errno
import ipaddress
import socket
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import trustme

from feedmill import times, urls
from feedmill.http_client.client import Client
from feedmill.http_client.errors import FetchError
from feedmill.http_client.time_budget import TimedSocket
from feedmill.model import Source
from feedmill.rules.lookup import Rules
from feedmill.settings import MAX_PAUSE, WebSettings, given_settings


class SitesInMemory:
    """Keeps whole seconds, as the real stores do."""

    def __init__(self):
        self.pauses, self.rules, self.turns, self.visits = {}, {}, {}, {}

    def paused_until(self, site):
        return self.pauses.get(site)

    def pause(self, site, until):
        held = self.pauses.get(site, until)
        self.pauses[site] = (held if until < held <= until + MAX_PAUSE else until).replace(microsecond=0)

    def request_slot(self, site, per_host):
        return self.visits.setdefault(site, threading.Semaphore(per_host))

    def robots(self, origin):
        return self.rules.get(origin)

    def save_robots(self, origin, robots):
        self.rules[origin] = robots

    def next_page_at(self, origin):
        return self.turns.get(origin)

    def save_next_page_at(self, origin, time):
        self.turns[origin] = time.replace(microsecond=0)


class Visitor:
    """A client that trusts the host that it is pointed at, unless `trusting` says otherwise."""

    def __init__(self, client, settings):
        self.client = client
        self._rules = Rules(flags=given_settings(settings), trusts_feed_hosts=True)

    def feed(self, url, trusting=None, access=None, **options):
        with self.client.open_feed(url, access or self._access(url, trusting), **options) as download:
            return download.reply

    def page(self, url, trusting=None, access=None, **options):
        with self.client.open_page(url, access or self._access(url, trusting), **options) as download:
            return download.reply

    def feed_error(self, url, **options):
        with pytest.raises(FetchError) as caught:
            self.feed(url, **options)
        return caught.value

    def page_error(self, url, **options):
        with pytest.raises(FetchError) as caught:
            self.page(url, **options)
        return caught.value

    def _access(self, url, trusting):
        hosts = self._trusted(url, trusting)
        return self._rules.access([Source(f"http://[{host}]" if ":" in host else f"http://{host}") for host in hosts])

    @staticmethod
    def _trusted(url, trusting):
        return frozenset([urls.host_of(url)] if trusting is None else trusting)


class Network:
    """Stands in for DNS and routing, so that no packet leaves loopback whatever the client does."""

    def __init__(self):
        self.names = {}
        """A name's addresses, or a function that gives them."""
        self.routes = {}
        """The loopback address that plays a public one, or None for one that never answers."""
        self.dialed = []

    def getaddrinfo(self, host, port, **_):
        found = self.names.get(host)
        if found is None:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return [
            (socket.AF_INET6 if ":" in address else socket.AF_INET, socket.SOCK_STREAM, 6, "", (address, port))
            for address in (found() if callable(found) else found)
        ]

    def connect(self, connection, endpoint):
        self.dialed.append(endpoint[0])
        address = self.routes.get(endpoint[0], endpoint[0])
        if address is None:
            time.sleep(connection.gettimeout())
            raise TimeoutError
        if ipaddress.ip_address(address) not in ipaddress.ip_network("127.0.0.0/8"):
            raise OSError(errno.ENETUNREACH, "Network is unreachable")
        socket.socket.connect(connection, (address, endpoint[1]))


@pytest.fixture(autouse=True)
def network(monkeypatch):
    network = Network()
    monkeypatch.setattr(socket, "getaddrinfo", network.getaddrinfo)
    monkeypatch.setattr(TimedSocket, "connect", lambda connection, endpoint: network.connect(connection, endpoint))
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"):
        monkeypatch.delenv(name, raising=False)
    return network


@pytest.fixture
def store():
    return SitesInMemory()


@pytest.fixture
def new_visitor(store):
    """Each call is another run, on the same store."""
    clients = []

    def start(sites=store, **settings):
        web = WebSettings(**{"timeout": 10, **settings})
        clients.append(Client(web, sites))
        return Visitor(clients[-1], web)

    yield start
    for client in clients:
        client.close()


@pytest.fixture
def pages(new_visitor):
    return new_visitor()


@pytest.fixture
def at_once():
    """Calls a function on each value in a thread of its own. Gives each result, or its FetchError."""

    def run(function, values):
        def outcome(value):
            try:
                return function(value)
            except FetchError as error:
                return error

        with ThreadPoolExecutor(len(values)) as threads:
            return list(threads.map(outcome, values))

    return run


@pytest.fixture
def skip_ahead(monkeypatch):
    def skip(**length):
        now = times.now
        monkeypatch.setattr(times, "now", lambda: now() + timedelta(**length))

    return skip


@pytest.fixture
def raw():
    """Makes a route that writes these bytes, then `drip` again and again if it is given, and hangs up."""

    def route(data, drip=b""):
        def write(request):
            request.handler.wfile.write(data)
            for _ in range(400 if drip else 0):
                time.sleep(0.05)
                request.handler.wfile.write(drip)

        return write

    return route


@pytest.fixture(scope="session")
def authority():
    return trustme.CA()


@pytest.fixture
def bundle(authority, tmp_path):
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return str(tmp_path / "ca.pem")


@pytest.fixture
def tls(authority):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.2", "127.0.0.3", "blog.example").configure_cert(context)
    return context


@pytest.fixture
def secure_site(new_site, tls, bundle, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", bundle)
    return new_site(tls=tls)
