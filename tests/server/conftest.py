import contextlib
import socket
import threading
import time
from pathlib import Path

import lxml.html
import pytest
import requests

from feedmill.server.app import web_server
from feedmill.server.backends import Laptop, OnStack
from support.writing import item, paragraphs, prose_html, publish, rss


class Client(requests.Session):
    def __init__(self, url, token):
        super().__init__()
        self.url, self.token, self.link = url, token, f"{url}/?token={token}"
        self.headers["Authorization"] = f"Bearer {token}"

    def request(self, method, path, **options):
        return super().request(method, self.url + path, timeout=60, **options)

    def page(self, path, **query):
        return lxml.html.fromstring(self.get(path, params=query).text)

    def texts(self, path, selector, **query):
        return [" ".join(each.text_content().split()) for each in self.page(path, **query).cssselect(selector)]

    def until(self, check):
        """Waits for work in the background."""
        deadline = time.monotonic() + 90
        while not (found := check()):
            assert time.monotonic() < deadline
            time.sleep(0.2)
        return found


@pytest.fixture
def serve(feedmill):
    """Starts the server in this process, and returns the owner's client. It has a `reader`, and the server's `log`."""
    with contextlib.ExitStack() as held:

        def start(*, polls=False, stack=None, config=None):
            address, log = held.enter_context(socket.create_server(("127.0.0.1", 0))), []
            url = f"http://127.0.0.1:{address.getsockname()[1]}"
            side = OnStack(stack.name, stack, None, {}) if stack else Laptop(None, config, {}, Path("crawls"))
            if not stack:
                with side.subscriptions(writes=True):
                    pass
            held.enter_context(web_server(side, address, "owner-token", "read+token", log.append, polls=polls))
            owner = held.enter_context(Client(url, "owner-token"))
            owner.reader, owner.log = held.enter_context(Client(url, "read+token")), log
            return owner

        def stop():
            """Also waits for the jobs under way, which must not outlive moto."""
            held.close()
            for thread in threading.enumerate():
                if thread.name == "server job":
                    thread.join(90)

        start.stop = stop
        yield start


@pytest.fixture
def owner(feedmill, site, serve):
    """A server with three articles. The last, `tides`, has the id 3 and is the newest."""
    feedmill.run(publish(site, "tides", "ferries", "marshes"))
    return serve()


@pytest.fixture
def cluttered(site):
    """A feed of two pages, each with a plug that extraction keeps, and a note that it drops."""

    def story(name):
        body = f"""<html lang="en"><title>Report on {name}</title><body><nav><a href="/">Home</a></nav>
            <article><h1>Report on {name}</h1><div class="story">{prose_html(name, 2)}
            <p class="plug">Our chandlery sells rope by the fathom, and the kettle is always on for visitors.</p>
            <p>The crew thanks the bakery on Quay Street, which has fed them for nine long years.</p>
            {prose_html(f"more {name}", 2)}{"<ul><li>Bring a lantern</li></ul>" * (name == "ferries")}</div></article>
            <footer><p class="method">Soundings for {name} were taken with a lead line.</p></footer></body></html>"""
        return item(f"Report on {name}", site.put(f"/posts/{name}", body), description=paragraphs(name)[0])

    return site.put("/feed.xml", rss(story("ferries"), story("tides")))
