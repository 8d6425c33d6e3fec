"""Peak memory of `feedmill run` on many large feeds, each on a host of its own.

python -m bench.large_feeds FEEDS MEGABYTES [--gzip] [--item-chars N]
"""

import argparse
import contextlib
import gzip
import json
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil

from bench.harness import address, rss, rss_item, services

SENTENCE = "The ferry left the east pier before the tide turned. "


def serve(host: str, body: bytes, encoding: str) -> str:
    """The shared harness would hold a copy of the body for each connection."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            is_feed = self.path == "/feed.xml"
            self.send_response(200 if is_feed else 404)
            self.send_header("Content-Encoding", encoding)
            self.end_headers()
            with contextlib.suppress(ConnectionError):
                self.wfile.write(body if is_feed else b"")

        def log_message(self, *_: object) -> None: ...

    server = ThreadingHTTPServer((host, 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://{host}:{server.server_port}/feed.xml"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("feeds", type=int)
    parser.add_argument("megabytes", type=int)
    parser.add_argument("--gzip", action="store_true")
    parser.add_argument("--item-chars", type=int, default=2000)
    call, now = parser.parse_args(), time.time()
    text = SENTENCE * (call.item_chars // len(SENTENCE))
    count = call.megabytes * 10**6 // len(rss_item("Story 999999", "/999999", text, now))
    _, body = rss([rss_item(f"Story {n}", f"/{n}", text, now - n) for n in range(count)])
    sent = (gzip.compress(body, 1), "gzip") if call.gzip else (body, "identity")

    parent = worker = together = 0
    with services([serve(address(n), *sent) for n in range(call.feeds)]) as folder:
        with (folder / "out.json").open("w") as out, (folder / "log").open("w") as log:
            command = [sys.executable, "-m", "feedmill", "run", "feeds.txt", "--json"]
            run = psutil.Popen(command, cwd=folder, stdout=out, stderr=log)
        while run.poll() is None:
            with contextlib.suppress(psutil.Error):
                own, *others = (each.memory_info().rss for each in [run, *run.children()])
                parent, worker, together = max(parent, own), max([worker, *others]), max(together, own + sum(others))
            time.sleep(0.02)
        if run.returncode:
            sys.exit((folder / "log").read_text()[-2000:])
        outputs = json.loads((folder / "out.json").read_text())["per_source_outputs"]
    read = sum(output["crawl_status"] == "clean" for output in outputs)
    print(f"{read} of {call.feeds} feeds of {len(body) / 1e6:.0f} MB read in {time.time() - now:.0f} s")
    for error in {
        output.get("diagnostic", output["crawl_status"]) for output in outputs if output["crawl_status"] != "clean"
    }:
        print(f"  {error}")
    print(f"peak MB: {parent / 1e6:.0f} in the command, {worker / 1e6:.0f} in a worker, {together / 1e6:.0f} together")


if __name__ == "__main__":
    main()
