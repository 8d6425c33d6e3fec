import html
import json
import re
from urllib.parse import quote, quote_plus

import pytest

from feedmill.model import Source
from feedmill.rules.load import read_config
from feedmill.rules.secrets import hide_keys, hide_secrets, safe_message, without_keys
from feedmill.rules.written_secrets import without_secrets

ORDINARY = [
    *("international", "netherlands", "en", "en-GB", "united-kingdom", "premium_subscriber", "Europe/Amsterdam"),
    *("www.news24.example", "127.0.1.1", "/world/b2b-web3", "2026-12-31", "1920x1080", "1767139200", "true"),
    *("bundesverfassungsgericht", "NewYorkCity", "https://news.example/", "Deutschschweiz", "elections2026"),
]
RANDOM = [
    *("9f8e7d6c5b4a39281706", "Zq7/x+Yk01/abc==", "tok_abcdef123456", "123e4567-e89b-12d3-a456-426614174000"),
    *("eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.dBjftJeZ4CVP", "QwErTyUiOpAsDf", "84920174659302817465", "s:k3J9<x'Q2|p7"),
]
ENCODINGS = [
    str,
    quote,
    lambda text: quote(quote_plus(text), safe=""),
    lambda text: re.sub("%..", lambda escape: escape[0].lower(), quote_plus(text)),
    html.escape,
    lambda text: re.sub(r"\W", lambda char: f"&#{ord(char[0])};", text),
    lambda text: re.sub(r"[_<|]", r"\\\g<0>", text),
    lambda text: json.dumps(text)[1:-1].replace("/", r"\/"),
]


def configure(header, written, value=""):
    read_config(f'[[rule]]\nhost = "a.example"\nheaders = {{ {header} = "{written}" }}'.encode(), "f", {"V": value})


@pytest.mark.parametrize("word", ORDINARY)
def test_an_ordinary_value_is_never_hidden(word):
    configure("Cookie", "${V}", f"sid=9f8e7d6c5b4a39281706; edition={word}")
    configure("X-Edition", "${V}", word)
    text = f"The {word} edition is at https://a.example/{word}/?edition={word}"
    assert hide_secrets(text) == text


@pytest.mark.parametrize("secret", RANDOM)
@pytest.mark.parametrize(
    ("header", "written", "value"),
    [("Cookie", "${V}", "lang=en; x={}; a=b"), ("Authorization", "Bearer ${V}", "{}"), ("X-Any", "${V}", "{}")],
)
def test_a_secret_is_hidden_however_it_is_escaped(header, written, value, secret):
    configure(header, written, value.format(secret))
    assert {hide_secrets(f"/in%20here?{encode(secret)}&a=b") for encode in ENCODINGS} == {"/in%20here?${V}&a=b"}


def test_flags_lists_and_schemes_are_no_secrets():
    configure("Cookie", "auth=1; sid=12; regions=world,united-kingdom")
    configure("Authorization", "Negotiate sesameopen")
    assert hide_secrets("Negotiate /united-kingdom?auth=1&sid=12 sesameopen").split() == [
        "Negotiate",
        "/united-kingdom?auth=1&sid=12",
        "${Authorization}",
    ]


def test_a_secret_that_is_written_in_the_file_is_hidden_too():
    configure("Cookie", "session=correct-horse-battery; x=s%3A9f8e7d6c5b4a")
    assert hide_secrets("correct-horse-battery, s:9f8e7d6c5b4a") == "${Cookie}, ${Cookie}"


def test_a_key_that_is_a_word_is_hidden_only_beside_its_name():
    feed = Source("https://a.example/feed?key=harbour")
    hidden = hide_secrets(f"The harbour: /harbour?key=harbours&monkey=harbour {feed.url}", [feed])
    assert hidden == f"The harbour: /harbour?key=harbours&monkey=harbour {hide_keys(feed.url)}"
    assert "harbour" not in hide_keys(feed.url)


@pytest.mark.parametrize("name", ["key", "apiKey", "API_KEY", "access-token", "auth", "passwd", "pwd", "client_secret"])
def test_keys_are_hidden_and_stay_apart(name):
    one, other = (f"https://a.example/feed?{name}={key * 16}&page=2" for key in "aA")
    assert re.fullmatch(rf".*\?{name}=hidden-\w+&page=2", hide_keys(one))
    assert hide_keys(hide_keys(one)) == hide_keys(one) != hide_keys(other)
    assert without_keys(one) == "https://a.example/feed?page=2"
    assert safe_message(f"failed: {one[:-7]}: 404") == f"failed: {hide_keys(one)[:-7]}: 404"


@pytest.mark.parametrize("name", ["keyword", "monkey", "author", "sort_key", "pageToken", "compass", "feed", "sid"])
def test_other_parameters_are_no_keys(name):
    url = f"https://a.example/feed?{name}=harbour"
    assert hide_keys(url) == without_keys(url) == url


@pytest.mark.parametrize("line", ['feed = ["Trams", 404]', "headers = { Since = 2026-12-31 07:00:00Z }"])
def test_a_bare_number_or_date_stays_as_it_is_written(line):
    text = f'[[rule]]\nhost = "a.example"\n{line}\n'
    assert without_secrets(text.encode()) == (text, {})
