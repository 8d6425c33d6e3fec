"""Time the web pages on a database of many articles.

    python -m bench.serve CORPUS_FOLDER [--articles 100000] [--db FILE]

The articles are those of `bench.search`, with half of the feeds in one folder. A page's time is the CPU time of
`feedmill serve` for one request. Sources counts the entries in the background, which is timed as `/api/status`.
It exits 1 if the median of any page is over 200 ms.
"""

import statistics
import subprocess
import sys
import time
from datetime import timedelta
from pathlib import Path

import psutil
import requests

from bench.search import articles, database_from_flags, fill
from feedmill import times
from feedmill.local.store.database import open_database
from feedmill.reading.search.index import catch_up_passages

GOAL_MS = 200
ROUNDS = 5
PAGES = [
    *("/", "/?page=100", "/?feed=Feed+7", "/?folder=Half", f"/?day={times.now() - timedelta(days=100):%Y-%m-%d}"),
    *("/search?q=climate+change", "/search?q=the", "/search?q=people&folder=Half", "/search?q=why+are+prices+rising?"),
    *("/search?q=what+did+the+president+say+about+tariffs+on+China?", "/entries/7", "/entries/7?q=the", "/sources"),
]
OTHERS = ["/api/entries", "/api/entries?folder=Half", "/feed.xml", "/api/status"]


def main() -> int:
    with database_from_flags(__doc__, build) as path:
        command = [sys.executable, "-m", "feedmill", "serve", "--no-poll", "--port", "0", "--db", str(path)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                link = server.stdout.readline().strip()
                spent = [measure(psutil.Process(server.pid), link, page) for page in [*PAGES, *OTHERS]]
            finally:
                server.terminate()
    return int(max(spent[: len(PAGES)]) > GOAL_MS)


def build(path: Path, corpus: Path, count: int) -> None:
    with open_database(path, for_crawling=True) as db:
        fill(db, articles(corpus, count), count)
        db.rows("UPDATE entry_content SET page_language = iif(entry_id % 20 = 1, 'zh', 'en'), text_format = 'text'")
    with open_database(path) as db:
        db.rows("UPDATE feed_state SET domain = 'Half' WHERE feed_id % 2")
        catch_up_passages(db, print)


def measure(server: psutil.Process, link: str, page: str) -> float:
    url, token = link.split("/?token=")

    def is_busy() -> bool:
        reply = requests.get(url + page, headers={"Authorization": f"Bearer {token}"}, timeout=60)
        reply.raise_for_status()
        return "data-busy" in reply.text

    while is_busy():
        time.sleep(0.5)
    spent = []
    for _ in range(ROUNDS):
        before = sum(server.cpu_times()[:2])
        is_busy()
        spent.append((sum(server.cpu_times()[:2]) - before) * 1000)
    print(f"{statistics.median(spent):6.0f} ms  {page}", flush=True)
    return statistics.median(spent)


if __name__ == "__main__":
    raise SystemExit(main())
