"""Extracts the text and facts of a PDF. The code for that is loaded only when one comes."""

from dataclasses import replace

from feedmill.articles.model import FeedHints, unsupported
from feedmill.articles.verdict import Draft, draft_of
from feedmill.model import Extractor, Failure, Reply
from feedmill.rules.values import PageRules

PDF_TYPE = "application/pdf"

_NO_TEXT = unsupported(PDF_TYPE)
# A font that does not say which letters it draws gives mostly other signs.
_LEAST_LETTER_SHARE = 0.4


def is_pdf(body: bytes) -> bool:
    return body[:1024].lstrip(b"\xef\xbb\xbf\0\t\n\r ").startswith(b"%PDF-")


def read_pdf(_source: str, reply: Reply, _hints: FeedHints, rules: PageRules) -> Draft | Failure:
    from feedmill.articles.kinds.pdf.facts import pdf_facts
    from feedmill.articles.kinds.pdf.glyphs import read_document
    from feedmill.articles.kinds.pdf.hyphens import Vocabulary
    from feedmill.articles.kinds.pdf.layout import lines_of, paragraphs_of

    document = read_document(reply.body) if rules.pdf and reply.body else None
    if not document:
        return _NO_TEXT
    pages = [lines_of(sheet) for sheet in document.sheets]
    vocabulary = Vocabulary(line.text for page in pages for line in page)
    paragraphs = [vocabulary.join(line.text for line in lines) for lines in paragraphs_of(pages, document.sheets)]
    signs = "".join("".join(paragraphs).split())
    if not any(map(str.isalpha, signs)) or sum(map(str.isalnum, signs)) < _LEAST_LETTER_SHARE * len(signs):
        return _NO_TEXT
    facts = pdf_facts(document.metadata, [page for page in pages if page], vocabulary)
    draft = draft_of(paragraphs, Extractor.PDF, rules.settings.text_format, facts)
    partial = "missing_page:broken_pdf" if document.lacks_a_page else None
    return replace(draft, article=replace(draft.article, partial=partial))
