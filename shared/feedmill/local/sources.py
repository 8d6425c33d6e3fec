"""What the user names as a SOURCE: a feed's URL, or a file that lists some."""

from collections.abc import Iterable

from feedmill.errors import BadInput
from feedmill.feeds.lists.formats import read_list
from feedmill.local.files import user_path
from feedmill.model import Source
from feedmill.settings import MAX_LIST_BYTES
from feedmill.urls import is_source_url


def read_sources(given: Iterable[str]) -> list[Source]:
    return [source for each in given for source in _sources(each)]


def read_list_file(name: str) -> list[Source]:
    return read_list(read_user_file(name), name)


def read_user_file(name: str) -> bytes:
    """No more than a byte past the limit on lists, which is enough to refuse it."""
    try:
        with user_path(name).open("rb") as file:
            return file.read(MAX_LIST_BYTES + 1)
    except OSError as error:
        raise BadInput(f"cannot read {name}: {error.strerror}") from None


def _sources(given: str) -> list[Source]:
    if is_source_url(given.strip()):
        return [Source(given.strip())]
    if given.lower().startswith("feed:"):
        return read_list(given.encode(), given)
    if "://" in given:
        raise BadInput(f"{given} is not a valid http(s) URL; any / ? or # in a password must be percent-encoded")
    try:
        return read_list_file(given)
    except BadInput as error:
        if user_path(given).exists():
            raise
        raise BadInput(f"{error}. A source is a file, or a URL that starts with http:// or https://") from None
