import pytest

from feedmill.text.interstitials import refresh_target

URL = "https://a.example/old/1"


def refreshing(content, body="", wrapper="{}"):
    meta = wrapper.format(f'<META HTTP-EQUIV=Refresh CONTENT="{content}">')
    return f"<html><head>{meta}</head><body>{body}</body></html>"


@pytest.mark.parametrize("wrapper", ["{}", "<noscript>{}</noscript>"])
@pytest.mark.parametrize(
    "content", ["0; url=/new?a=1&amp;b=2", "0;URL='/new?a=1&b=2'", " 5.5 , ../new?a=1&b=2 ", "1;url = /new?a=1&b=2"]
)
def test_a_refresh_is_read_as_a_browser_reads_it(content, wrapper):
    assert refresh_target(refreshing(content, "Redirecting…", wrapper), URL) == "https://a.example/new?a=1&b=2"


@pytest.mark.parametrize(
    "html",
    [
        refreshing("300"),
        refreshing("0; url="),
        refreshing("5; url=/old/1#top"),
        refreshing("1800; url=/logout"),
        refreshing("0; url=javascript:go()"),
        refreshing("0; url=file:///feed.xml"),
        refreshing("0; url=/new", "<p>An article of its own.</p>" * 50),
        refreshing("0; url=/new", wrapper="<!-- {} -->"),
        refreshing("1; url=/pass", '<script id="anubis_challenge" type="application/json">{}</script>'),
    ],
)
def test_what_is_no_redirect(html):
    assert refresh_target(html, URL) is None
