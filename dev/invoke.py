"""`make invoke`: the built functions in the Lambda emulator, from the schedule's event to text in the table."""

import contextlib
import gzip
import json
from collections.abc import Mapping
from textwrap import indent

from dev import emulator, template
from dev.emulator import Function
from dev.listener import listen_for_events
from dev.sample_site import sample_site
from dev.template import ROOT, Environment
from feedmill.aws import clients
from feedmill.aws.stack import Stack, open_stack
from feedmill.aws.store.bucket import Bucket
from feedmill.model import Status

_FAILS_ONCE = "/posts/night-ferry"
_COOKIE = "member=made-up"
_ARTICLES = 3
_RULE = '[[rule]]\nhost = "127.0.0.1"\nskip = "title:sponsored"\nheaders = { Cookie = "${SAMPLE_COOKIE}" }\n'


def main() -> None:
    emulator.use_no_account()
    print("sam build")
    built = emulator.build()
    with contextlib.ExitStack() as running:
        feed_urls = running.enter_context(sample_site(fails_once=_FAILS_ONCE, cookie=_COOKIE))
        parameters = {"FeedUrls": ",".join(feed_urls), "AllowPrivateHosts": "true", "RetryBackoffMinutes": 0}
        parameters |= {"EnableEvents": "true", "EnableArchive": "true"}
        environments = running.enter_context(emulator.moto_stack(parameters))
        functions = {
            name: running.enter_context(emulator.emulated(built, name, variables))
            for name, variables in environments.items()
        }
        stack, take_events = open_stack(emulator.STACK_NAME), listen_for_events()

        print(
            f"\nfeedmill push, with a rule that keeps an advert out and sends a cookie:\n{indent(_RULE, '  ')}", end=""
        )
        stack.push(_RULE.encode(), "feedmill.toml", {"SAMPLE_COOKIE": _COOKIE})
        print("\nThe schedule fires. One page will answer 503, and one link is dead.")
        _tick(functions, environments)
        _check(
            not any("advert" in entry.url for entry in stack.entry_states(stack.rules())), "the rule let the advert in"
        )
        _check(_FAILS_ONCE not in "".join(_show(stack)), "the page that answered 503 is ready")
        print("\nThe schedule fires again, and dispatch queues the failed pages.")
        _tick(functions, environments)
        texts = _show(stack)
        _check(any(url.endswith(_FAILS_ONCE) for url in texts), "the failed page was not retried")
        _check(len(texts) == _ARTICLES and all(texts.values()), f"the table should hold {_ARTICLES} texts")
        print("\nThe text is in the table:", *(f"  {text[:100]}…" for text in texts.values()), sep="\n")

        events = take_events()
        print(
            "\nA rule on EventBridge got:", *(f"  {e['detail-type']}  {e['detail']['title']}" for e in events), sep="\n"
        )
        _check(len(events) == _ARTICLES, "each text should give one event")
        print(f"\nThe hourly schedule fires.\n  archive   {json.dumps(functions['archive'].invoke({}))}")
        _check(_show_archive(environments["archive"]["BUCKET_NAME"]) == _ARTICLES, "each text should be archived once")


def _show_archive(bucket: str) -> int:
    """Print each file's name, and return the number of rows."""
    rows = 0
    for file in clients.s3().list_objects_v2(Bucket=bucket, Prefix="archive/")["Contents"]:
        lines = gzip.decompress(Bucket(bucket).read(file["Key"]) or b"").splitlines()
        print(f"    {file['Key']} ({len(lines)} rows)")
        rows += len(lines)
    return rows


def _work_off(function: Function, queue_url: str) -> int:
    """Play the part of Lambda's event source until the queue is empty. Returns the number of messages."""
    count = 0
    while records := template.take_batch(clients.sqs(), queue_url):
        failures = function.invoke({"Records": records})["batchItemFailures"]
        _check(not failures, f"{function.name} failed {len(failures)} messages. Its log is {function.log}")
        count += len(records)
    return count


def _tick(functions: Mapping[str, Function], environments: Mapping[str, Environment]) -> None:
    schedule_event = json.loads((ROOT / "events/dispatch-schedule.json").read_text())
    print(f"  dispatch  {json.dumps(functions['dispatch'].invoke(schedule_event))}")
    for name, queue in template.QUEUES.items():
        print(f"  {name:9} messages: {_work_off(functions[name], environments[name][queue])}")


def _show(stack: Stack) -> dict[str, str]:
    """Print each entry's row, and return the ready ones' text by URL."""
    texts = {}
    for line in sorted(stack.texts.content_lines(None, 0), key=lambda line: line.url):
        outcome = f"{line.last_error}, try {line.retry_count}" if line.last_error else f"{line.chars} characters"
        print(f"    {line.status:7}{line.title} ({outcome})")
        content = stack.texts.content(line.entry_id)
        if content and content.status is Status.READY:
            texts[line.url] = " ".join((content.text or "").split())
    return texts


def _check(holds: bool, otherwise: str) -> None:
    if not holds:
        raise SystemExit(f"make invoke failed: {otherwise}")


if __name__ == "__main__":
    main()
