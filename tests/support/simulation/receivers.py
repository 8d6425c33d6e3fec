"""Webhooks' receivers, and the config that names them and holds the sites' rules."""

import json
from dataclasses import dataclass, field

from support.simulation.posts import ALERT_WORD
from support.simulation.sites import FIRST_CRAWL, Server, spells
from support.sites import Answer

_SIGNING_SECRET = "whsec_c2ltdWxhdGlvbi1zaWduaW5nLWtleS0xMjM0NTY3OA=="
_PATH_TOKEN = "T0k3nOfTheH00k9xQ2"


@dataclass
class Receiver(Server):
    name: str = ""
    match: str = ""
    sites: list = field(default_factory=list)
    """It is only for these, if there are any."""
    refuses: str | None = None
    messages: dict = field(default_factory=dict)
    """Those that it accepted, by `webhook-id`, in order."""
    bodies: list[str] = field(default_factory=list)
    repeats: list[str] = field(default_factory=list)
    """The messages that came again without cause."""
    _may_repeat: set = field(default_factory=set)

    def answer(self, request):
        self.bodies.append(request.body.decode())
        message, its_id, trouble = json.loads(request.body), request.headers["webhook-id"], self.trouble(request.at)
        if trouble == "errors" or request.path != f"/in/{_PATH_TOKEN}":
            return Answer(status=500)
        if trouble == "rate limit":
            return Answer(status=429, headers={"Retry-After": 3600})
        if message["type"] == self.refuses:
            return Answer(status=422)
        if its_id in self.messages and its_id not in self._may_repeat:
            self.repeats.append(f"{self.name} got {message['type']} of {message['data']['url']} again")
        self.messages[its_id] = message
        self._may_repeat.discard(its_id)
        if trouble == "lost reply" or request.is_doomed:
            self._may_repeat.add(its_id)
        if trouble == "lost reply":
            raise TimeoutError
        return Answer(status=204)


def make_receivers(chance, sites, start, end):
    return [
        Receiver("127.3.0.1", spells(chance, ["down", "lost reply", "errors"], start, end), "all"),
        Receiver("127.3.0.2", spells(chance, ["lost reply", "rate limit"], start, end), "alert", match=ALERT_WORD),
        Receiver("127.3.0.3", [], "picky", sites=sites[2:4], refuses="entry.failed"),
    ]


def config_for(sites, receivers):
    """Returns the config's text, and the variables that it takes."""
    variables = {"HOOK_SECRET": _SIGNING_SECRET, "HOOK_TOKEN": _PATH_TOKEN}
    lines = [f"max_items_per_feed = {FIRST_CRAWL}", "[[rule]]", 'skip = "url:sponsored"']
    for number, site in enumerate(sites):
        if site.login == "cookie":
            variables[f"COOKIE_{number}"] = f"session={site.secret}; edition=international"
            lines += ["[[rule]]", f'host = "{site.host}"', f'headers = {{ Cookie = "${{COOKIE_{number}}}" }}']
        if site.login:
            lines += ["[[rule]]", f'host = "{site.host}"', "store_pages = true"]
        if site.has_tips:
            lines += ["[[rule]]", f'feed = "{site.source}"', 'drop = ".tip"']
    for each in receivers:
        lines += ["[[deliver]]", f'name = "{each.name}"', f'to = "http://{each.host}/in/${{HOOK_TOKEN}}"']
        lines += ['secret = "${HOOK_SECRET}"']
        lines += [f'match = "{each.match}"'] if each.match else []
        lines += [f"feed = {json.dumps([site.source for site in each.sites])}"] if each.sites else []
    return "\n".join(lines), variables


def secrets_of(sites):
    return [_SIGNING_SECRET.removeprefix("whsec_").rstrip("="), _PATH_TOKEN, *filter(None, (s.secret for s in sites))]
