"""`feedmill serve` as a process."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import requests

from support.command import PROGRAM
from support.writing import publish


@contextlib.contextmanager
def served(*flags):
    command, env = [*PROGRAM, "serve", "--port", "0", *flags], {**os.environ, "PYTHONUNBUFFERED": ""}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=env) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


def test_it_starts_with_no_database_and_logs_no_token(feedmill, monkeypatch):
    monkeypatch.setenv("FEEDMILL_READ_TOKEN", "a-token-for-readers")
    with served("--db", "new/news.db") as (process, link):
        url, token = link.split("/?token=")
        assert url.startswith("http://127.0.0.1:")
        assert "Nothing has come in yet" in requests.get(link).text
        assert requests.get(f"{url}/api/entries?token=a-token-for-readers").json() == []
        assert requests.get(f"{url}/api/entries?token={token}&limit=x").status_code == 422
        process.send_signal(signal.SIGINT)
        said = "".join(process.communicate(timeout=30))
    assert process.returncode == 0
    assert [each for each in (token, "a-token-for-readers", "Traceback", "warning") if each in said] == []


def test_it_polls_what_is_due_and_sigterm_ends_that_too(feedmill, site):
    asked, released = threading.Event(), threading.Event()
    feedmill("feeds", "add", site.put("/slow.xml", lambda _: asked.set() or (released.wait(60) and None)))
    with served() as (process, _):
        assert asked.wait(60)
        children = psutil.Process(process.pid).children()
        process.terminate()
        assert process.wait(30) == 0
    assert len(children) == 1
    for _ in range(100):
        with contextlib.suppress(psutil.NoSuchProcess):
            if children[0].status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.1)
                continue
        break
    else:
        pytest.fail("the run goes on")
    released.set()


def test_ctrl_c_does_not_wait_for_a_slow_site(feedmill, site):
    asked, released = threading.Event(), threading.Event()
    feedmill.run(publish(site, "tides"))
    site.put("/posts/tides", lambda _: asked.set() or (released.wait(100) and None))
    with served("--no-poll", "--timeout", "100") as (process, link), ThreadPoolExecutor() as threads:
        threads.submit(requests.get, link.replace("/?", "/mend/1?"))
        assert asked.wait(60)
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=50)[1]
    released.set()
    assert (process.returncode, "Traceback" in said) == (0, False)


def test_it_polls_only_what_it_is_asked_to_if_told_so(feedmill, site, serve):
    feedmill("feeds", "add", publish(site, "tides", path="/due.xml"))
    owner = serve(polls=False)
    owner.post("/sources/add", data={"url": publish(site, "ferries")})
    owner.until(lambda: owner.log)
    assert (owner.log, site.hits("/due.xml")) == (["Polled 1 source: 1 new entry."], [])


def test_a_port_that_is_taken_is_named(feedmill):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = feedmill("serve", "--port", taken.getsockname()[1])
    assert (done.code, done.out, "--port 0" in done.err) == (1, "", True)


@pytest.mark.parametrize("package", ["starlette", "uvicorn"])
def test_a_missing_extra_says_how_to_install_it(feedmill, package):
    script = (
        f"import sys; sys.modules[{package!r}] = None; from feedmill.cli.main import main; sys.exit(main(['serve']))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert (done.returncode, "pip install '.[serve]'" in done.stderr) == (1, True)
