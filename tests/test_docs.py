"""The commands and the code that the docs show do work."""

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from feedmill.cli.main import build_parser
from feedmill.model import Extractor
from feedmill.rules import keys
from feedmill.rules.load import read_config
from feedmill.version import VERSION
from support.writing import publish

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("skills/*/SKILL.md"))]
EXAMPLE_FEED = "https://example.org/feed.xml"
EXAMPLE_PAGE = "https://example.org/story"
NEEDS_MORE_THAN_A_LAPTOP = re.compile(r"--stack|feedmill (mcp|serve)")


def parsers(parser=None):
    parser = parser or build_parser()
    yield parser
    for action in parser._actions:
        for child in action.choices.values() if isinstance(action, argparse._SubParsersAction) else ():
            yield from parsers(child)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands_in(script):
    lines = [line.strip().removeprefix("$ ") for line in script.replace("\\\n", "").splitlines()]
    ours = [line for line in lines if line.startswith(("feedmill ", 'eval "$(feedmill '))]
    return [line for line in ours if not NEEDS_MORE_THAN_A_LAPTOP.search(line)]


def commands_shown(page):
    scripts = [*blocks(page, "sh"), *blocks(page, "console")]
    scripts += [
        line.partition("&& ")[2].replace("\\%", "%") for each in blocks(page, "cron") for line in each.split("\n")
    ]
    scripts += re.findall(r"`(feedmill [^`]+)`", page.read_text()) if page.name == "SKILL.md" else []
    return commands_in("\n".join(scripts))


@pytest.fixture
def shell(feedmill, site):
    """Runs a line in a folder that has the files which the examples name, with their feed on loopback."""
    url = publish(site, "tide-tables", "ferries")
    Path("feeds.tsv").write_text(f"Harbour News\t{url}\tscience\n")
    page_url = site.url("/posts/ferries")
    Path("reading-list.txt").write_text(f"{page_url}\n")
    feedmill("run", "feeds.tsv")
    feedmill("feeds", "export", "--out", "subscriptions.opml")
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    def call(program, script):
        rest = script.replace(EXAMPLE_FEED, "").replace(EXAMPLE_PAGE, "")
        assert "://" not in rest, "an example may name no other URL, which we would fetch"
        script = script.replace(EXAMPLE_FEED, url).replace(EXAMPLE_PAGE, page_url)
        done = subprocess.run([*program, script], env=env, capture_output=True, text=True, check=False)
        assert done.returncode == 0, f"{script}\n{done.stderr}"

    return call


@pytest.mark.parametrize(
    "page", [page for page in PAGES if commands_shown(page)], ids=lambda page: str(page.relative_to(ROOT))
)
def test_the_commands_on_a_page_run(shell, page):
    for command in commands_shown(page):
        shell(["bash", "-eo", "pipefail", "-c"], command)


def test_every_help_has_an_example_that_runs(shell):
    for parser in parsers():
        example = parser.format_help().partition("\nexample:\n")[2]
        assert parser.prog in example
        for command in commands_in(example):
            shell(["bash", "-eo", "pipefail", "-c"], command)


def test_the_python_example_runs(shell):
    (code,) = blocks(ROOT / "docs" / "python.md", "python")
    shell([sys.executable, "-c"], code)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "toml")], ids=lambda page: page.name)
def test_the_configs_on_a_page_are_accepted(page):
    for block in blocks(page, "toml"):
        variables = dict.fromkeys(re.findall(r"\$\{(\w+)", block), "sesame")
        config = read_config(block.encode(), page.name, variables)
        assert len(config.rules) + len(config.destinations) == block.count("[[")


def test_every_config_key_and_extractor_is_in_the_docs():
    docs = "".join(page.read_text() for page in PAGES)
    names = [*keys.TOP_LEVEL, *keys.RULE, *keys.DELIVER, *Extractor]
    assert [name for name in names if f"`{name}`" not in docs] == []


def test_the_paths_that_the_architecture_names_exist():
    paths = re.findall(r"`([\w./]+(?:/|\.py|\.toml|/run))`", (ROOT / "docs" / "architecture.md").read_text())
    library = ROOT / "shared" / "feedmill"
    assert "local/run.py" in paths
    assert [path for path in paths if not ((library / path).exists() or (ROOT / path).exists())] == []


def test_the_benchmarks_that_the_figures_name_exist():
    names = re.findall(r"python -m bench\.(\w+)", (ROOT / "docs" / "figures.md").read_text())
    assert names
    assert [name for name in names if not (ROOT / "bench" / f"{name}.py").exists()] == []


def test_make_run_shows_a_text_from_each_kind_of_source(tmp_path):
    env = {**os.environ, "FEEDS": "", "PYTHONPATH": os.pathsep.join([str(ROOT / "shared"), str(ROOT)])}
    demo = [sys.executable, "-m", "dev.demo"]
    shown = subprocess.run(demo, cwd=tmp_path, env=env, capture_output=True, text=True, check=True).stdout
    assert [title for title in ("Night ferry", "Salt marsh", "Lighthouse lens") if f"] {title}" not in shown] == []


def test_every_command_and_flag_is_in_the_docs():
    docs = "".join(page.read_text() for page in PAGES)
    for parser in parsers():
        flags = [flag for action in parser._actions for flag in action.option_strings if flag != "-h"]
        assert [name for name in [parser.prog, *flags] if name not in docs] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_help_lists_every_command_once_with_the_everyday_ones_first(feedmill):
    listed = re.findall(r"^  ([a-z-]+)  +\w", feedmill("--help").out, re.MULTILINE)
    assert (listed[0], sorted(listed)) == ("run", sorted(build_parser().commands))


def test_the_version_is_printed(feedmill):
    assert feedmill("--version").out == f"feedmill {VERSION}\n"


def test_bash_completes_commands_and_flags(feedmill):
    Path("completion.sh").write_text(feedmill("completion", "bash").out)
    script = """. ./completion.sh; complete_with=$(complete -p feedmill | sed 's/.*-F \\([^ ]*\\).*/\\1/')
        COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); $complete_with 2>/dev/null; echo "${COMPREPLY[@]}" """

    def completed(*words):
        return subprocess.run(
            ["bash", "-c", script, "-", "feedmill", *words], capture_output=True, text=True, check=True
        ).stdout

    assert (completed("sea"), completed("run", "--out")) == ("search\n", "--out-dir\n")


def test_help_loads_no_library_and_none_of_the_pipeline():
    script = "import sys; from feedmill.cli.main import build_parser; build_parser(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert {"feedmill.model", "sqlite3", "requests", "rich", "lxml", "boto3"}.isdisjoint(loaded)
