"""`make run`: the main job, then some of what it stored."""

import os
import shlex
import shutil
from pathlib import Path
from urllib.parse import urljoin

from dev.sample_site import SITEMAP_PATH, sample_site
from feedmill.cli.main import main as feedmill
from feedmill.local.store.database import database_path, open_database
from feedmill.local.store.texts import SqliteTexts
from feedmill.model import Status
from feedmill.text.plain import cut, one_line

_SAMPLE_FOLDER = Path("sample-run")
_TEXTS_SHOWN = 4


def main() -> int:
    # From the environment, so that no shell reads the & in a URL.
    feeds = os.environ.get("FEEDS", "").strip()
    if feeds:
        db = database_path(None)
        code = feedmill(["run", *([feeds] if os.path.isfile(feeds) else feeds.split())])  # noqa: PTH113
    else:
        # The sample has a database of its own, made anew: its site is gone when we end.
        shutil.rmtree(_SAMPLE_FOLDER, ignore_errors=True)
        _SAMPLE_FOLDER.mkdir()
        (_SAMPLE_FOLDER / "feedmill.toml").write_text("[[rule]]\nstore_pages = true  # So that Mend needs no site.\n")
        db = _SAMPLE_FOLDER / "feedmill.db"
        with sample_site() as urls:
            sources = [*urls, urljoin(urls[0], SITEMAP_PATH)]
            print("An RSS feed with one dead link, a JSON Feed and a sitemap:", *sources, sep="\n  ", flush=True)
            code = feedmill(["run", *sources, "--db", str(db), "--out-dir", str(_SAMPLE_FOLDER / "crawls")])
    if code == 0:
        _show_latest(db)
        flags = f"--db {shlex.quote(str(db))}{'' if feeds else ' --no-poll'}"
        print(f"To see it in a browser, run this and open the link that it prints:\n  .venv/bin/feedmill serve {flags}")
    return code


def _show_latest(path: Path) -> None:
    with open_database(path) as db:
        texts = SqliteTexts(db)
        for line in list(texts.content_lines(Status.READY, _TEXTS_SHOWN)):
            content = texts.content(line.entry_id)
            excerpt = cut(one_line(content.text or "") if content else "", 200)
            print(
                f"\n[{line.entry_id}] {one_line(line.title or line.url)} ({line.chars:,} characters)\n    {excerpt} …"
            )
    print(f"\nNext: .venv/bin/feedmill show ID --db {path}")


if __name__ == "__main__":
    raise SystemExit(main())
