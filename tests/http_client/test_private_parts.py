"""The private parts of urllib3 and http.client that we override. If one moved, the guard could be passed unseen."""

import http.client
import inspect

import pytest
from urllib3.connection import HTTPConnection, HTTPSConnection


@pytest.mark.parametrize(
    ("caller", "part"),
    [
        (HTTPConnection.connect, "self._new_conn()"),
        (HTTPSConnection.connect, "self._new_conn()"),
        (http.client.HTTPResponse.begin, "self._read_status()"),
    ],
)
def test_the_libraries_still_call_what_we_override(caller, part):
    assert part in inspect.getsource(caller)


def test_every_socket_comes_from_our_dialer(site, secure_site, pages, network):
    for server in (site, secure_site):
        assert pages.feed(server.put("/", "feed")).body == b"feed"
    assert network.dialed == [site.host, secure_site.host]
