"""Reading feedmill.toml."""

from datetime import timedelta
from pathlib import Path

import pytest

from feedmill import BadInput, rules
from feedmill.rules.config import Use, built_in_rules
from feedmill.rules.load import read_config

FILE = """# Café news
min_chars = 100

[[rule]]
host = "ledger.example"
headers = { Cookie = "id=${COOKIE}" }
select = "div.story-body"
drop = [".promo"]

[[rule]]
feed = "https://news.example/all.xml"
skip = "title:café OR category:advertorial"
every = "10m"

[[deliver]]
name = "security"
to = "https://hooks.example/in"
secret = "${SECRET}"
"""
VARIABLES = {"COOKIE": "oatmeal-raisin", "SECRET": "whsec_c2VjcmV0"}


def read(text, variables=VARIABLES, uses=tuple(Use)):
    return read_config(text if isinstance(text, bytes) else text.encode(), "feedmill.toml", variables, uses)


def error_of(*arguments):
    with pytest.raises(BadInput) as raised:
        read(*arguments)
    return str(raised.value)


def test_a_file_gives_settings_rules_and_destinations():
    config = read(FILE)
    site, feed = config.rules
    assert config.settings == {"min_chars": 100}
    assert (site.hosts, site.values["headers"]) == (("ledger.example",), {"Cookie": "id=oatmeal-raisin"})
    assert (site.values["drop"], feed.values["every"]) == ((".promo",), timedelta(minutes=10))
    assert [(each.name, each.secret) for each in config.destinations] == [("security", "whsec_c2VjcmV0")]
    assert "oatmeal" not in repr(config)


@pytest.mark.parametrize(
    "saved",
    [
        *(FILE.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        *(FILE.replace("\n", end).encode("utf-8-sig") for end in ("\r\n", "\r", " \n\n")),
        FILE.replace("min_chars = 100", 'Min-Chars = "100"').replace("[[rule]]", "[[Rule]]").encode(),
        FILE.replace('[".promo"]', '".promo"').replace('"10m"', '"10 Minutes"').encode(),
        FILE.replace("[[deliver]]", "[deliver]").encode(),
    ],
)
def test_it_reads_the_same_however_it_was_saved(saved):
    assert read(saved) == read(FILE)


@pytest.mark.parametrize("host", ["https://Ledger.example:8443/story?a=1", "*.ledger.example", "ledger.example./news"])
def test_a_pasted_url_means_its_host(host):
    assert read(f'[[rule]]\nhost = "{host}"').rules[0].hosts == ("ledger.example",)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("select", "selct", ["line 7, rule 1", "'selct'", "did you mean 'select'"]),
        ("every", "evry", ["line 13, rule 2", "did you mean 'every'"]),
        ("min_chars", "min_char", ["line 2", "did you mean 'min_chars'"]),
        ("min_chars", "timeout", ["did you mean 'timeout_seconds'"]),
        ("[[rule]]", "[[rules]]", ["line 4", "did you mean 'rule'"]),
        ("feed =", "domain =", ["did you mean 'folder'"]),
        ('every = "10m"', "per_host = 1", ["line 13", "at the top of the file"]),
        ("min_chars = 100", 'select = "p"', ["under a [[rule]]"]),
        ("div.story-body", "div..body", ["line 7, rule 1", "CSS selector", "div..body"]),
        (".promo", "p::before", ["line 8", "CSS selector"]),
        ('"10m"', '"4m"', ["from 5 minutes"]),
        ('"10m"', "10", ['such as "10m"']),
        ('host = "ledger.example"', 'folder = "paid"', ["headers need a host or a feed"]),
        ('"ledger.example"', '""', ["line 5", "host must be"]),
        ("Cookie", "Host", ["'Host'"]),
        ("min_chars = 100", "max_retries = -1", ["line 2: max_retries must be"]),
        ("secret =", "webhook =", ["line 18", "the keys are name, to, secret"]),
        ("secret =", "headers =", ["line 18", "under a [[rule]]"]),
        ("title:café OR category:advertorial", "🔥 !!", ["line 12", "a word"]),
        ('"security"', '"${SECRET}"', ["line 16", "takes no variable"]),
        ('"ledger.example"', "“ledger.example”", ["line 5", "curly quotes"]),
        ("min_chars = 100", "min_chars =\xa0100", ["line 2", "no-break spaces"]),
        ('name = "security"', "", ["line 15, deliver 1", "needs the key name"]),
        ('"${SECRET}"', '"s"\n[[deliver]]\nname = "security"\nto = "ntfy://a"', ["deliver 2", "name 'security' too"]),
    ],
)
def test_a_mistake_is_named_with_its_place(old, new, words):
    message = error_of(FILE.replace(old, new))
    assert [word for word in ["feedmill.toml", *words] if word not in message] == [], message


def test_a_variable_must_be_set_only_where_it_is_used():
    assert "line 6, rule 1: headers needs the environment variable COOKIE" in error_of(FILE, {}, [Use.REQUESTS])
    assert "SECRET" in error_of(FILE, {"COOKIE": "a", "SECRET": " "})
    assert read(FILE, {"COOKIE": "a"}, [Use.REQUESTS]).destinations[0].name == "security"
    assert "headers" not in read(FILE, {}, []).rules[0].values


@pytest.mark.parametrize("line", ['headers = { A = "${V}" }', 'select = "${V}"', 'every = "${V}"', 'host = "${V}"'])
def test_no_error_shows_a_variables_value(line):
    assert "hunter2" not in error_of(f'[[rule]]\nfeed = "f"\n{line}', {"V": "hunter2:hunter2\n!x"})


def test_no_error_shows_a_number_that_a_variable_gave():
    assert "987654" not in error_of('days = "${V}"', {"V": "-987654"})


def test_the_built_in_rules_pass_the_checks_that_they_are_spared():
    checked = read((Path(rules.__file__).parent / "built_in.toml").read_text()).rules
    assert [(rule.hosts, rule.values) for rule in checked] == [(rule.hosts, rule.values) for rule in built_in_rules()]
    assert checked
