import re

from hypothesis import given
from hypothesis import strategies as st

from feedmill.feeds.output.markdown import name_slug, unique, url_slug


def test_the_two_kinds_of_slug():
    assert url_slug("HTTPS://ann:pw@Example.org/a__b/?x=1&") == "example-org-a-b-x-1"
    assert name_slug(" Café & Bar_ ") == "café---bar"


@given(st.text())
def test_a_slug_is_a_safe_file_name(text):
    for slug in (url_slug(text), name_slug(text)):
        assert re.fullmatch(r"[^\W_]([^\W_]|-){0,49}", slug)


@given(st.lists(st.sampled_from(["a", "a-2", "a-3", "a-2-3", "b", "σ", "ς"])))
def test_no_two_feeds_share_a_file_and_the_first_keeps_its_name(slugs):
    names = unique(slugs)
    assert len({name.casefold() for name in names}) == len(slugs)
    assert all(name.startswith(slug) for name, slug in zip(names, slugs, strict=True))
    assert names[:1] == slugs[:1]
