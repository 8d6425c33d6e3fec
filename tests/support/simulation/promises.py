"""What feedmill promises, checked against what the sites published."""

from collections import Counter, defaultdict
from itertools import pairwise

from support.simulation.installations import KEPT
from support.simulation.posts import HOUR, name_in, words_of
from support.simulation.receivers import secrets_of

# What the second half of a history may have over the first, whose news comes at the same rate, by chance.
_GROWTH_ALLOWED = 1.6
# For a page whose item changes at every poll, until it is pruned.
_HANDFUL = 12


class Ledger:
    """Notes all that was ever stored or put out, which pruning hides, and judges it."""

    def __init__(self, sites, receivers):
        self.faults = defaultdict(list)
        self.seen = Counter()
        self._sites, self._receivers = sites, receivers
        self._stored = defaultdict(list)
        self._stored_at = {}

    def note_entries(self, entries, now):
        for name in self._stored_at.keys() - {name_in(entry.url) for entry in entries}:
            self._expect("kept until it is old", now - self._stored_at.pop(name) >= KEPT - HOUR, name)
        for entry in entries:
            name = name_in(entry.url)
            self._stored_at.setdefault(name, now)
            if self._stored[name][-1:] != [entry]:
                self._stored[name].append(entry)

    def note_outputs(self, outputs):
        whole = "\n".join(outputs).lower()  # A file's name is in lower case.
        for secret in secrets_of(self._sites):
            at = whole.find(secret.lower())
            self._expect("no secret in any output", at < 0, whole[max(at - 150, 0) : at + 50])

    def judge(self, installation):
        digested, exported = _by_post(installation.digested), _by_post(installation.exported)
        archive = installation.archived()
        copies = {"exported": exported} | ({} if archive is None else {"archived": _by_post(archive)})
        for site in self._sites:
            for breach in site.breaches:
                self.faults["manners"].append(breach)
            for post in site.posts:
                self._judge_entry(post)
                if post.is_readable:
                    self._judge_text(post, site)
                    self._judge_digests(post, digested[post.name])
                    for how, lines in copies.items():
                        self._judge_copies(how, post, lines[post.name])
        for receiver in self._receivers:
            self._judge_receiver(receiver)

    def judge_growth(self, history, runs_a_day):
        """From the day when pruning starts."""
        for promise, series in {
            "storage is bounded": history.bytes_by_day[KEPT.days :],
            "requests are bounded": history.requests_by_run[KEPT.days * runs_a_day :],
            "work is bounded": history.storage_calls_by_run[KEPT.days * runs_a_day :],
        }.items():
            half = len(series) // 2
            self._expect(promise, sum(series[len(series) - half :]) <= _GROWTH_ALLOWED * sum(series[:half]), series)

    def _judge_entry(self, post):
        count = len({entry.id for entry in self._stored[post.name]})
        self._expect("stored once", count == (not post.is_skipped), f"{post.name} was stored {count} times")
        self.seen.update(posts=1, skipped=post.is_skipped, forbidden=post.is_forbidden and not post.is_skipped)

    def _judge_text(self, post, site):
        stored = [entry for entry in self._stored[post.name] if entry.text]
        if not self._expect("has its text", stored, post.name):
            return
        (titles, texts), last = zip(*post.published, strict=True), stored[-1]
        for entry in stored:
            self._expect("only published words", entry.title in titles and words_of(entry.text) in texts, entry)
        self._expect("has its last version", (last.title, words_of(last.text)) == post.published[-1], post.name)
        # A title may come before its page does.
        corrections = sum(old != new for each in (titles, texts) for old, new in pairwise(each))
        changes = sum((a.title, words_of(a.text)) != (b.title, words_of(b.text)) for a, b in pairwise(stored))
        self._expect("noise is no revision", last.revision <= 1 + corrections, post.name)
        self._expect("a correction is a revision", last.revision >= 1 + changes, post.name)
        # Two looks at each version in the feed, and a backfill's before the first.
        most = _HANDFUL if site.flaps else 2 * len(post.versions) + (post.live_at < post.listed_at)
        self._expect("a handful of requests", post.requests <= most, f"{post.name} took {post.requests}")
        self.seen.update(texts=1, revisions=last.revision - 1, removals=bool(post.versions[-1].removal))
        self.seen.update(backfilled=not post.is_news)

    def _judge_digests(self, post, stories):
        revisions = [story["revision"] for story in stories if story["status"] == "ready"]
        self._expect("news is digested, and only news", bool(revisions) == post.is_news, post.name)
        self._expect("digested once", len(set(revisions)) == len(revisions), post.name)

    def _judge_copies(self, how, post, copies):
        """`copies` are the entry's JSON, each time that it was exported, archived or delivered."""
        revisions = [copy["revision"] for copy in copies]
        said = [(copy["title"], words_of(copy["text"])) for copy in copies]
        self._expect(f"the last version is {how}", said[-1:] == post.published[-1:], post.name)
        self._expect(f"{how} once, in order", revisions == sorted(set(revisions)), f"{post.name}: {revisions}")

    def _judge_receiver(self, receiver):
        self.note_outputs(receiver.bodies)
        for repeat in receiver.repeats:
            self.faults["no repeat without cause"].append(repeat)
        got = _by_post({**each["data"], "type": each["type"]} for each in receiver.messages.values())
        self.seen.update(each["type"] for each in receiver.messages.values())
        for site in self._sites:
            for post in site.posts:
                types = [each["type"] for each in got[post.name]]
                is_for_it = post.is_news and not post.is_skipped and site in (receiver.sites or [site])
                matches = [is_for_it and receiver.match in text for _, text in post.published]
                what = f"{receiver.name}, {post.name}: {types}"
                self._expect("only matches are delivered", any(matches) or not types, what)
                with_text = [each for each in got[post.name] if each["type"] != "entry.failed"]
                if with_text or (post.is_readable and matches[-1]):
                    in_order = ["entry.failed"] * ("entry.failed" in types) + ["entry.ready"]
                    in_order += ["entry.updated"] * (len(with_text) - 1)
                    self._expect("each match is delivered", types == in_order, what)
                    self._judge_copies(f"delivered to {receiver.name}", post, with_text)

    def _expect(self, promise, is_kept, what):
        if not is_kept:
            self.faults[promise].append(what)
        return is_kept


def _by_post(entries):
    grouped = defaultdict(list)
    for entry in entries:
        grouped[name_in(entry["url"])].append(entry)
    return grouped
