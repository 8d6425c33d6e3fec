"""One story whose page is stored, and ways to look at it."""

from feedmill.pipeline.fulltext.stored_pages import load_pages
from support.writing import item, page, rss

TITLE = "Report on tides"
STORE = "[[rule]]\nstore_pages = true\n"
DROP = STORE + 'drop = ".extra"\n'
EXTRA = "The harbour master added that the new tables would be printed before the spring, and sold at the quay."


def article(line=EXTRA, title=TITLE):
    return page(title).replace("</article>", f'<p class="extra">{line}</p></article>')


def feed_of(site, answer, **elements):
    return site.put("/feed", rss(item(TITLE, site.put("/story", answer), **elements)))


def stored(side):
    with side.stores() as (_, texts):
        return load_pages(texts, next(texts.content_lines(None, 0)).entry_id)


def bodies(side):
    return [reply.body for reply in stored(side).replies]


def reread(side, *flags):
    done = side("reread", "--json", *flags)
    assert done.code == 0, done.err
    return {name: count for name, count in done.json.items() if count}


def refetch(side):
    assert side("sync", "--force").code == 0
    side.run()
