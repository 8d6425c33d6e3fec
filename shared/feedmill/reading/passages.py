"""An entry's passages, as `ask` and `export` give them."""

from dataclasses import dataclass
from datetime import datetime

from feedmill.json_views import View
from feedmill.local.store.records import Record
from feedmill.reading.stored_markdown import is_markdown
from feedmill.text.escaping import markdown_body, markdown_line
from feedmill.text.passages import passage_spans
from feedmill.text.plain import cut

_TITLE_CHARS = 300


@dataclass(frozen=True)
class Passage(View):
    """The part `text[start:end]` of an entry."""

    id: int
    key: str
    title: str
    url: str
    published_at: datetime | None
    heading: str | None
    text: str
    start: int
    end: int

    @property
    def context(self) -> str:
        """Its title and heading."""
        return " › ".join(dict.fromkeys(filter(None, [cut(self.title, _TITLE_CHARS), self.heading])))

    @property
    def markdown(self) -> str:
        """The passage under its source, for a prompt. Its text cannot pose as another source."""
        date = f"{self.published_at:%Y-%m-%d}" if self.published_at else "no date"
        source = f"## {self.context or self.url}\n- link: {self.url or 'none'}\n- published: {date}, id {self.id}"
        return f"{markdown_line(source)}\n\n{markdown_body(self.text)}\n\n"


def passages_of(record: Record) -> list[Passage]:
    text, source = record.text or "", (record.id, record.key, record.title, record.url, record.published_at)
    return [
        Passage(*source, heading or None, text[start:end], start, end)
        for start, end, heading in passage_spans(text, is_markdown=is_markdown(record))
    ]
