import io
import zlib
from itertools import count
from pathlib import Path

import pytest
from botocore.exceptions import ClientError

from feedmill.aws import clients
from feedmill.aws.store.keys import CONFIG_KEY
from feedmill.errors import BadInput, FeedmillError
from feedmill.rules.config import Use
from support.sites import Answer
from support.stack import refusal
from support.writing import publish

SECRET = "session=hunter2-hunter2"


def cookie_rule(site, variable="COOKIE"):
    return f'[[rule]]\nhost = "{site.host}"\nheaders = {{ Cookie = "${{{variable}}}" }}\n'


def parameters():
    return clients.ssm().get_parameters_by_path(Path="/feedmill", Recursive=True, WithDecryption=True)["Parameters"]


def sent(aws):
    """The headers that a function would now send, by host."""
    return {rule.hosts[0]: rule.values["headers"] for rule in aws.open().rules(tuple(Use)).config.rules}


def test_a_value_reaches_its_site_and_is_kept_only_as_a_secure_string(aws, site, feedmill, monkeypatch, wire, logs):
    monkeypatch.setenv("COOKIE", SECRET)
    Path("feedmill.toml").write_text("\ufeff" + cookie_rule(site), newline="\r\n")
    done = feedmill("push", "--stack", aws.name)
    monkeypatch.delenv("COOKIE")
    url = publish(site, "tides", "dead")
    site.put("/posts/dead", Answer(SECRET, status=403))

    summary = aws.crawl(url)
    aws.drain()

    assert done.out.startswith(f"Pushed 1 rule, 0 destinations and 1 variable to {aws.name}.")
    assert {hit.headers["Cookie"] for path in ("/feed.xml", "/posts/tides") for hit in site.hits(path)} == {SECRET}
    assert {call.operation for call in wire.calls if "hunter2" in str(call)} == {"PutParameter"}
    assert "hunter2" not in str([done.out, done.err, summary, logs])
    (stored,) = parameters()
    assert (stored["Type"], stored["Value"]) == ("SecureString", SECRET)


def test_a_push_removes_the_values_that_it_no_longer_names_and_no_other_stacks(aws, site):
    other = f"/feedmill/{aws.name}-2/OLD"
    clients.ssm().put_parameter(Name=other, Value="x", Type="SecureString")
    aws.push(cookie_rule(site, "OLD"), OLD=SECRET)

    assert aws.push(cookie_rule(site, "NEW"), NEW=SECRET, UNUSED="x").variables_removed == ["OLD"]
    assert aws.push("").variables_removed == ["NEW"]
    assert [each["Name"] for each in parameters()] == [other]


def test_a_warm_function_has_a_change_within_five_minutes_and_looks_no_more_often(aws, site, wait, wire, monkeypatch):
    url = publish(site, "tides")
    aws.crawl(url)
    monkeypatch.setattr("feedmill.aws.push.forget_rules", lambda: None)  # As from another machine.
    aws.push('[[rule]]\nuser_agent = "pushed"')
    wire.calls.clear()
    for minutes in (0, 5, 0):
        wait(minutes=minutes)
        aws.crawl(url)

    assert [hit.headers["User-Agent"] == "pushed" for hit in site.hits("/feed.xml")] == [False, False, True, True]
    assert sum("'config'" in str(call) for call in wire.calls) == 1
    assert not any(call.service == "ssm" for call in wire.calls)


@pytest.mark.parametrize(
    ("toml", "variables", "message"),
    [
        ('[[rule]]\nselct = "a"', {}, "line 2.*select"),
        ('user_agent = "${AGENT}"', {}, "AGENT"),
        ('user_agent = "${AGENT}"', {"AGENT": "hunter2" * 600}, "AGENT is over the 4,096 bytes"),
        ('user_agent = "${AGENT}"', {"AGENT": "{{hunter2}}"}, "Parameter Store refuses"),
        ('[[deliver]]\nname = "chat"\nto = "${TO}"', {"TO": "slack://hunter2/a/b"}, "chat has an Apprise URL"),
        ('[[deliver]]\nname = ":events"\nto = "https://a.test/"', {}, "may not start"),
        ("".join(f'[[deliver]]\nname = "n{n}"\nto = "https://a.test/"\n' for n in range(41)), {}, "at most 40"),
    ],
    ids=["key", "unset", "long", "braces", "apprise", "name", "many"],
)
def test_a_file_that_a_stack_cannot_use_changes_nothing(aws, wire, toml, variables, message):
    with pytest.raises(BadInput, match=message) as refused:
        aws.push(toml, **variables)
    assert "hunter2" not in str(refused.value)
    assert wire.named("PutItem", "PutParameter") == []


def test_a_file_cannot_open_the_stacks_network(deploy, site):
    aws = deploy(AllowPrivateHosts="false")
    (warning,) = aws.push("allow_private_hosts = true").warnings

    assert "AllowPrivateHosts" in warning
    assert "PrivateAddress" in aws.crawl(publish(site, "tides"))["diagnostic"]


def test_a_new_interval_does_not_wait_for_the_feeds_next_poll(aws, site, wait):
    url = publish(site, "tides")
    aws.crawl(url)
    aws.push(f'[[rule]]\nfeed = "{url}"\nevery = "5m"')
    wait(minutes=6)
    assert aws.dispatch()["feeds_queued"] == 1


def test_a_forced_sync_applies_a_new_rule_to_one_feeds_entries(aws, site, feedmill):
    shared = publish(site, "a", "b")
    aws.crawl(shared)
    aws.crawl(other := publish(site, "b", "c", path="/other.xml"))
    aws.drain()
    lengths = {title: state["content_length"] for title, state in aws.states().items()}
    aws.push('[[rule]]\ndrop = "article p:last-of-type"\nmin_chars = 1')

    assert feedmill("sync", "--stack", aws.name, "--force", "--feed", other).out == "FT_SYNC_OK queued=2\n"
    aws.drain()

    shorter = {title[-1] for title, state in aws.states().items() if state["content_length"] < lengths[title]}
    assert shorter == {"b", "c"}


RULE = '[[rule]]\nhost = "a.example"\nheaders = { Cookie = "${TOKEN}" }\n'
HOOK = '[[deliver]]\nname = "team"\nto = "https://hooks.example/in"\nsecret = "${SIGN}"\n'
OLD, NEW = {"a.example": {"Cookie": "old"}}, {"b.example": {"Cookie": "new"}}


def push_new(aws):
    return aws.push(RULE.replace("a.example", "b.example"), TOKEN="new")


def test_a_dry_run_shows_the_change_and_writes_nothing(aws, feedmill, wire, monkeypatch):
    aws.push(RULE + HOOK, TOKEN="old", SIGN="signature")
    monkeypatch.setenv("TOKEN", SECRET)
    Path("feedmill.toml").write_text(RULE + "every = '1h'\n")
    wire.calls.clear()

    done = feedmill("push", "--stack", aws.name, "--dry-run")

    shown = {"+every = '1h'", '-name = "team"', "Destinations removed: team", "Variables with a new value: TOKEN"}
    assert shown | {"Variables removed: SIGN"} <= set(done.out.splitlines())
    assert "hunter2" not in done.out + done.err
    assert all(call.operation.startswith(("Get", "Describe")) for call in wire.calls)


@pytest.mark.parametrize(
    ("flags", "typed", "is_pushed"), [([], None, False), (["--yes"], None, True), ([], "\n", False), ([], "y\n", True)]
)
def test_a_removal_needs_a_yes(aws, feedmill, monkeypatch, flags, typed, is_pushed):
    aws.push(RULE + HOOK, TOKEN="old", SIGN="signature")
    Path("feedmill.toml").write_text(RULE)
    monkeypatch.setattr("sys.stdin", keyboard := io.StringIO(typed or "y\n"))
    keyboard.isatty = lambda: typed is not None

    assert feedmill("push", "--stack", aws.name, *flags).code == (0 if is_pushed else 2)
    assert feedmill("config", "--stack", aws.name).out == (RULE if is_pushed else RULE + HOOK)
    assert len(parameters()) == (1 if is_pushed else 2)


def test_an_unset_variable_keeps_its_value_only_for_the_same_recipients(aws):
    aws.push(RULE + HOOK, TOKEN="old", SIGN="signature")
    for change in [
        ('"a.example"', '"b.example"'),
        ('"a.example"', '["a.example", "b.example"]'),
        ('"a.example"', '"http://a.example"'),
        ("host =", "feed ="),
        ("hooks.example", "other.example"),
        ("/in", "/in?${TOKEN}"),
        ("[[rule]]", 'user_agent = "${TOKEN}"\n[[rule]]'),
    ]:
        with pytest.raises(BadInput, match="is not set here"):
            aws.push((RULE + HOOK).replace(*change))

    assert aws.push(f"min_chars = 5\n{HOOK}{RULE}every = '1h'", TOKEN=" ").variables_kept == ["SIGN", "TOKEN"]
    assert sent(aws) == OLD


@pytest.mark.parametrize("is_carried_out", [False, True])
def test_whichever_call_fails_a_push_takes_effect_whole_or_not_at_all(aws, wire, is_carried_out):
    for failing in count():
        aws.push(RULE, TOKEN="old")
        assert len(parameters()) == 1
        numbers = count()

        def answer(call, send, numbers=numbers, failing=failing):
            if next(numbers) != failing:
                return send()
            if is_carried_out:
                send()
            raise refusal()

        wire.answer = answer
        try:
            expected = push_new(aws) and NEW
        except ClientError:
            expected = OLD
        wire.answer = None
        assert sent(aws) == expected
        if next(numbers) <= failing:
            break
    assert failing > 5


def test_a_function_that_is_reading_the_old_file_gets_all_of_the_new_one(aws, wire):
    aws.push(RULE, TOKEN="old")

    def answer(call, send):
        if call.operation == "GetParameters":
            wire.answer = None
            push_new(aws)
        return send()

    wire.answer = answer
    assert sent(aws) == NEW


def test_of_two_pushes_at_once_one_is_refused(aws, wire):
    aws.push(RULE, TOKEN="old")

    def answer(call, send):
        if call.operation == "PutItem":
            wire.answer = None
            push_new(aws)
        return send()

    wire.answer = answer
    with pytest.raises(FeedmillError, match="Another push"):
        aws.push(RULE, TOKEN="third")
    assert sent(aws) == NEW


WRITTEN = """# It's "9f8e7d6c5b4a3928" until May.
[[rule]]
host = "a.example"
skip = "hunter2"
headers = { Cookie = 'sid=9f8e7d6c5b4a3928', "X-Pin" = 20481, X-Word = "hunter2", X-None = "" }
[[rule]]
host = "b.example"
[rule.headers]
Cookie = '''sid=a1b2c3d4e5f6; edition=${EDITION}'''
[[deliver]]
name = "team"
to = "https://hooks.example/T0/x7Kq2mZp9Lw4"
secret = "open\\u0020sesame"
"""


@pytest.mark.parametrize("is_from_0_2", [False, True])
def test_written_secrets_stay_out_of_the_table_and_the_printed_file_can_be_pushed(aws, feedmill, is_from_0_2):
    if is_from_0_2:
        row = {"name": "feedmill.toml", "path": f"/feedmill/{aws.name}/", "variables": "EDITION", "version": 1}
        aws.config.table.put(CONFIG_KEY, {**row, "data": zlib.compress(WRITTEN.encode())})
        clients.ssm().put_parameter(Name=row["path"] + "EDITION", Value="en", Type="SecureString")
    else:
        aws.push(WRITTEN, EDITION="en")
    printed = feedmill("config", "--stack", aws.name).out
    Path("feedmill.toml").write_text(printed)
    done = feedmill("push", "--stack", aws.name)

    assert (done.code, zlib.decompress(aws.config.table.get(CONFIG_KEY)["data"]).decode()) == (0, printed)
    assert [each for each in ("9f8e", "20481", "a1b2", "x7Kq", "sesame") if each in printed + done.err] == []
    assert (printed.count("hunter2"), printed.count("\n")) == (1, WRITTEN.count("\n"))
    assert sent(aws) == {
        "a.example": {"Cookie": "sid=9f8e7d6c5b4a3928", "X-Pin": "20481", "X-Word": "hunter2", "X-None": ""},
        "b.example": {"Cookie": "sid=a1b2c3d4e5f6; edition=en"},
    }
    (hook,) = aws.open().rules(tuple(Use)).config.destinations
    assert (hook.to, hook.secret) == ("https://hooks.example/T0/x7Kq2mZp9Lw4", "open sesame")
