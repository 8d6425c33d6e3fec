"""`make invoke`: the built functions in the Lambda emulator, from the schedule's event to text in the table."""

import contextlib
from textwrap import indent

from dev import drive, emulator
from dev.drive import check
from dev.listener import listen_for_events
from dev.sample_site import sample_site
from feedmill.aws.stack import open_stack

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
        drive.tick(functions, environments)
        check(
            not any("advert" in entry.url for entry in stack.entry_states(stack.rules())), "the rule let the advert in"
        )
        check(_FAILS_ONCE not in "".join(drive.show_entries(stack)), "the page that answered 503 is ready")
        print("\nThe schedule fires again, and dispatch queues the failed pages.")
        drive.tick(functions, environments)
        texts = drive.show_entries(stack)
        check(any(url.endswith(_FAILS_ONCE) for url in texts), "the failed page was not retried")
        drive.show_texts(texts, _ARTICLES)

        events = take_events()
        print(
            "\nA rule on EventBridge got:", *(f"  {e['detail-type']}  {e['detail']['title']}" for e in events), sep="\n"
        )
        check(len(events) == _ARTICLES, "each text should give one event")
        drive.archive(functions["archive"], environments["archive"], _ARTICLES)


if __name__ == "__main__":
    main()
