from pathlib import Path

import pytest

from feedmill.aws import clients
from feedmill.errors import BadInput
from support.sites import Answer
from support.writing import publish

SECRET = "session=hunter2-hunter2"


def cookie_rule(site, variable="COOKIE"):
    return f'[[rule]]\nhost = "{site.host}"\nheaders = {{ Cookie = "${{{variable}}}" }}\n'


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
    stored = clients.ssm().get_parameter(Name=f"/feedmill/{aws.name}/COOKIE", WithDecryption=True)["Parameter"]
    assert (stored["Type"], stored["Value"]) == ("SecureString", SECRET)


def test_a_push_removes_the_values_that_it_no_longer_names_and_no_other_stacks(aws, site):
    other = f"/feedmill/{aws.name}-2/OLD"
    clients.ssm().put_parameter(Name=other, Value="x", Type="SecureString")
    aws.push(cookie_rule(site, "OLD"), OLD=SECRET)

    assert aws.push(cookie_rule(site, "NEW"), NEW=SECRET, UNUSED="x").variables_removed == ["OLD"]
    assert aws.push("").variables_removed == ["NEW"]
    left = clients.ssm().get_parameters_by_path(Path="/feedmill", Recursive=True)["Parameters"]
    assert [each["Name"] for each in left] == [other]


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
