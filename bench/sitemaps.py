"""What a sitemap of a million URLs costs: the first crawl, an unchanged poll, and a poll with one new story.

python -m bench.sitemaps
"""

import json
import sys
from multiprocessing import Value

from bench.harness import XML, measure, services, serving

FILES, URLS_PER_FILE = 20, 49_999

edits, requests = Value("i", 0), Value("i", 0)
port = Value("i", 0)


def route(_: int, path: str) -> tuple[str, bytes] | None:
    def rows(tag: str, days: dict[str, int]) -> str:
        start = f"<{tag}><loc>http://127.1.0.1:{port.value}"
        return "".join(f"{start}{at}</loc><lastmod>2020-01-{day:02}</lastmod></{tag}>" for at, day in days.items())

    if not path.endswith(".xml"):
        return None
    requests.value += 1
    if path == "/sitemap.xml":
        days = {f"/{file}.xml": 1 + file + edits.value * (file == 0) for file in range(FILES)}
        return XML, f"<sitemapindex>{rows('sitemap', days)}</sitemapindex>".encode()
    file = int(path[1:-4])
    numbers = range(URLS_PER_FILE + edits.value * (file == 0))
    days = {f"/news/report-{file}-on-the-harbour-{number}": 1 + file for number in numbers}
    return XML, f"<urlset>{rows('url', days)}</urlset>".encode()


if __name__ == "__main__":
    with serving(1, route) as hosts, services([hosts.url(0, "/sitemap.xml")]) as folder:
        port.value = hosts.port
        # A slow machine needs a second poll to get through the archive.
        for name in ("first crawl", "second poll", "unchanged", "one new story"):
            edits.value, requests.value = name == "one new story", 0
            cost = measure([sys.executable, "-m", "feedmill", "run", "feeds.txt", "--json"], folder, memory=True)
            summary, stored = json.loads(cost.out), sum(path.stat().st_size for path in folder.glob("feedmill.db*"))
            counts = f"{summary['items_new']} new, {summary['items_left']:,} left, {requests.value} files asked for"
            print(f"{name}: {cost}; {counts}; {stored / 1e6:.1f} MB stored")
