"""What we use of feedparser and dateparser beyond their documented API. A failure here names the part that moved."""

from importlib import import_module

import pytest
from feedparser.api import StrictFeedParser


@pytest.fixture
def parser():
    parser = StrictFeedParser("", None, "utf-8")
    parser.sanitize_html = parser.resolve_relative_uris = False
    parser.unknown_starttag("item", [])
    return parser


@pytest.mark.parametrize("name", ["version", "entries", "incontent", "depth", "contentparams"])
def test_feedparser_keeps_its_state_under_these_names(parser, name):
    assert name in vars(parser)


@pytest.mark.parametrize("is_on", [True, False])
def test_feedparser_sanitizes_and_resolves_only_if_told_to(parser, is_on):
    parser.baseuri = "https://a.example/"
    parser.sanitize_html = parser.resolve_relative_uris = is_on
    parser.unknown_starttag("description", [])
    parser.handle_data('<a href="x" onclick="f()">a</a>')
    parser.unknown_endtag("description")
    value = parser.entries[0]["summary_detail"]["value"]
    assert ("onclick" not in value, "a.example" in value) == (is_on, is_on)


def test_feedparser_takes_inline_markup_tag_by_tag(parser):
    parser.unknown_starttag("content", [("type", "xhtml")])
    parser.unknown_starttag("b", [])
    assert (parser.incontent, parser.depth, parser.contentparams["type"]) == (1, 3, "application/xhtml+xml")
    parser.handle_data("<")
    parser.handle_data("</b>", escape=False)
    parser.unknown_endtag("content")
    assert parser.entries[0]["content"][0]["value"] == "<b>&lt;</b>"


def test_dateparser_lists_its_languages_and_their_words():
    assert {"en", "de", "ja"} <= set(import_module("dateparser.data").language_order)
    names = import_module("dateparser.data.date_translation_data.de").info
    assert ("dezember" in names["december"], "montag" in names["monday"], "uhr" in names["skip"]) == (True, True, True)


def test_dateparser_lists_the_abbreviations_of_zones():
    groups = import_module("dateparser.timezones").timezone_info_list
    assert ("JST", 9 * 3600) in [zone for group in groups for zone in group["timezones"]]
