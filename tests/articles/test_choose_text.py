from dataclasses import replace
from datetime import UTC, datetime

import pytest

from feedmill.articles.choose_text import choose
from feedmill.articles.feed_text import read_feed_text
from feedmill.articles.model import Candidates
from feedmill.model import Article, Entry, Extractor, Failure, Heading, Item, Status, TextRow
from feedmill.rules.values import PageRules
from support.pages import STORY, TEXT, TITLE, hints, paragraphs

NOW = datetime(2026, 3, 1, tzinfo=UTC)
WHOLE = Article(TEXT, Extractor.TRAFILATURA)
PREVIEW = Article("\n\n".join(STORY[:4]), Extractor.TRAFILATURA, partial="paid_preview")
NOTES = "Our guest tells how lighthouses were painted, and why the keepers disliked it."


def chosen(page, told=None, stored=None, rules=PageRules()):
    told = told or hints()
    feed = read_feed_text(told, rules, getattr(page, "text", ""))
    row = stored and TextRow(
        Status.READY, "u", NOW, NOW, NOW, stored.extractor, text=stored.text, partial=stored.partial
    )
    return choose(
        Candidates(page=page, feed=feed, stored=row),
        Entry("1", Item(Heading(title=told.title), is_media=told.is_media)),
        rules,
    )


@pytest.mark.parametrize("stored", [None, PREVIEW])
def test_the_feeds_whole_article_beats_a_preview(stored):
    assert chosen(PREVIEW, hints(content=paragraphs(STORY)), stored) == Article(TEXT, Extractor.FEED)


def test_the_same_preview_in_the_feed_is_still_a_preview():
    told = hints(content=paragraphs([*STORY[:4], "From Harbour News."]))
    assert chosen(PREVIEW, told) == PREVIEW
    assert isinstance(chosen(Failure("http_error:403"), told, PREVIEW), Failure)


def test_a_preview_never_replaces_a_whole_text_but_may_show_that_it_was_one():
    assert chosen(PREVIEW, stored=WHOLE).error == "wrong_page:teaser"
    assert chosen(PREVIEW, stored=replace(PREVIEW, partial=None)) == PREVIEW


def test_a_teaser_loses_to_the_feed_unless_a_rule_selected_it():
    teaser, told = replace(WHOLE, text=STORY[0]), hints(content=paragraphs(STORY))
    assert chosen(teaser, told).extractor is Extractor.FEED
    assert chosen(teaser, told, rules=PageRules(select="p.lead")) == teaser


def test_the_same_article_in_the_feed_is_no_commentary():
    assert (
        chosen(WHOLE, hints(content=paragraphs([*STORY, "This story first appeared in Harbour News today."]))) == WHOLE
    )


def test_a_videos_notes_beat_the_players_words_but_not_an_article():
    told = replace(hints(TITLE, NOTES), is_media=True)
    assert chosen(replace(WHOLE, is_confirmed=False), told).text == NOTES
    assert chosen(WHOLE, told) == WHOLE


@pytest.mark.parametrize(("ending", "is_whole"), [("...", True), (" […]", False)])
def test_a_post_without_a_title_may_trail_off_but_not_be_cut(ending, is_whole):
    assert isinstance(chosen(Failure("empty_extracted_text"), hints("", NOTES + ending)), Article) is is_whole
