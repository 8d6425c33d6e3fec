"""What the whole-command benchmarks share: many hosts on loopback, and a meter for a tree of processes."""

import asyncio
import contextlib
import multiprocessing
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from email.utils import formatdate
from html import escape
from pathlib import Path

import psutil

FEEDMILL = str(Path(sys.executable).with_name("feedmill"))
XML, HTML = "application/xml", "text/html; charset=utf-8"

Route = Callable[[int, str], tuple[str, bytes] | None]
"""From a host's number and a path to a content type and a body."""


@dataclass(frozen=True)
class Hosts:
    port: int
    most_open: "multiprocessing.sharedctypes.Synchronized[int]"

    def url(self, host: int, path: str) -> str:
        return f"http://{address(host)}:{self.port}{path}"


def address(host: int) -> str:
    return f"127.1.{host // 200}.{host % 200 + 1}"


@contextlib.contextmanager
def serving(count: int, route: Route, latency: float = 0) -> Iterator[Hosts]:
    """In a process of its own, so that its CPU time is no command's."""
    first = socket.create_server((address(0), 0), backlog=256)
    port = first.getsockname()[1]
    listeners = [first, *(socket.create_server((address(host), port), backlog=256) for host in range(1, count))]
    context = multiprocessing.get_context("fork")
    hosts = Hosts(port, context.Value("i", 0))
    server = context.Process(target=lambda: asyncio.run(_serve(listeners, route, latency, hosts)), daemon=True)
    server.start()
    try:
        yield hosts
    finally:
        server.terminate()
        server.join()
        for listener in listeners:
            listener.close()


async def _serve(listeners: list[socket.socket], route: Route, latency: float, hosts: Hosts) -> None:
    open_now: Counter[int] = Counter()

    async def talk(host: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError), contextlib.closing(writer):
            while True:
                head = await reader.readuntil(b"\r\n\r\n")
                if length := re.search(rb"(?i)content-length: (\d+)", head):
                    await reader.readexactly(int(length[1]))
                path = head.split()[1].decode()
                open_now[host] += 1
                hosts.most_open.value = max(hosts.most_open.value, open_now[host])
                await asyncio.sleep(latency)
                found = route(host, path)
                kind, body = found or ("text/plain", b"")
                open_now[host] -= 1
                status = "200 OK" if found else "404 Not Found"
                writer.write(
                    f"HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body
                )
                await writer.drain()

    for host, listener in enumerate(listeners):
        await asyncio.start_server(lambda reader, writer, host=host: talk(host, reader, writer), sock=listener)
    await asyncio.Event().wait()


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    megabytes: float
    """The peak of the resident memory of all its processes together, if that was asked for."""
    out: str

    def __str__(self) -> str:
        return f"{self.wall:.2f} s wall, {self.cpu:.2f} s CPU" + (
            f", {self.megabytes:.0f} MB" if self.megabytes else ""
        )


def measure(command: list[str], folder: Path, *, memory: bool = False) -> Cost:
    def children_cpu() -> float:
        times = psutil.Process().cpu_times()
        return times.children_user + times.children_system

    peak, cpu, started = 0, children_cpu(), time.monotonic()
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(command, cwd=folder, stdout=out, stderr=errors)
        while memory and process.poll() is None:
            with contextlib.suppress(psutil.Error):
                root = psutil.Process(process.pid)
                peak = max(peak, sum(each.memory_info().rss for each in [root, *root.children()]))
            time.sleep(0.1)
        code, wall = process.wait(), time.monotonic() - started
        out.seek(0)
        errors.seek(0)
        if code:
            sys.exit(f"{command} exited {code}: {errors.read()[-2000:]}")
        return Cost(wall, children_cpu() - cpu, peak / 1e6, out.read())


@contextlib.contextmanager
def services(feed_urls: list[str]) -> Iterator[Path]:
    """An empty folder but for `feeds.txt`."""
    with tempfile.TemporaryDirectory() as name:
        Path(name, "feeds.txt").write_text("\n".join(feed_urls))
        yield Path(name)


def rss_item(title: str, link: str, description: str, date: float) -> str:
    fields = {"title": title, "link": link, "guid": link, "pubDate": formatdate(date), "description": description}
    return "<item>" + "".join(f"<{name}>{escape(text)}</{name}>" for name, text in fields.items()) + "</item>"


def rss(items: list[str]) -> tuple[str, bytes]:
    return XML, f'<rss version="2.0"><channel><title>Bench</title>{"".join(items)}</channel></rss>'.encode()
