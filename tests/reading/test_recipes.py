"""The recipes in `docs/recipes.md`, run as they stand."""

import os
import re
import subprocess
import sys
from pathlib import Path

import duckdb

from support.command import titles_in
from support.writing import publish

PAGE = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text()


def recipe(heading, language):
    return re.search(rf"## {heading}\n.*?```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def run(heading):
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(["bash", "-ec", recipe(heading, "sh")], env=env, check=True)


def test_a_morning_briefing_has_each_story_once(feedmill, site):
    Path("feeds.tsv").write_text(f"Harbour\t{publish(site, 'tides')}\tSea\n")
    feedmill("feeds", "add", "feeds.tsv")
    run("A morning briefing")
    briefing = Path("briefing.md").read_text()
    assert (briefing.startswith("Brief me"), "\n# Sea\n\n## Report on tides\n" in briefing) == (True, True)
    run("A morning briefing")
    assert titles_in(Path("briefing.md").read_text()) == []


def test_a_corpus_in_duckdb_has_each_articles_latest_text(shelf):
    changed = shelf.add("Tides", "A first draft.", hours_ago=2)
    run("A corpus in DuckDB")
    shelf.set_text(changed, "Final.")
    shelf.add("Ferries", "Late.")
    run("A corpus in DuckDB")
    with duckdb.connect() as corpus:
        assert corpus.execute(recipe("A corpus in DuckDB", "sql")).fetchall() == [("Harbour", 2, len("Final.Late."))]
