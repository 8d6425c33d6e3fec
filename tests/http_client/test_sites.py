import pytest
from hypothesis import given
from hypothesis import strategies as st

from feedmill.http_client.sites import site_of
from support.sites import Answer


@pytest.mark.parametrize(
    ("url", "site"),
    [
        ("https://a.substack.com/p/x", "substack.com"),
        ("https://someone.github.io/", "github.io"),
        ("https://user:secret@News.BBC.co.uk.:8443/", "bbc.co.uk"),
        ("https://www.bücher.de/", "xn--bcher-kva.de"),
        ("https://www.xn--bcher-kva.de/", "xn--bcher-kva.de"),
        ("https://www.shop.xn--55qx5d.cn/", "shop.xn--55qx5d.cn"),
        ("https://www.xn--fa-hia.de/", "xn--fa-hia.de"),
        ("http://127.0.0.2:8080/", "127.0.0.2"),
        ("http://[2001:DB8:0::1]/", "2001:db8::1"),
        ("http://localhost/", "localhost"),
        ("mailto:a@example.com", ""),
        ("http://[broken/", ""),
    ],
)
def test_a_site_is_a_registrable_domain_or_an_address(url, site):
    assert site_of(url) == site


@given(st.text(), st.integers(1, 300))
def test_any_host_gives_a_site_of_bounded_length(text, repeats):
    assert len(site_of(f"http://{text * repeats}/")) <= 253


def test_runs_that_overlap_share_the_limit_on_open_requests(site, new_visitor, at_once):
    url = site.put("/a", Answer(delay=0.2))
    at_once(lambda pages: pages.feed(url), [new_visitor(), new_visitor()] * 3)
    assert site.most_open == 2
