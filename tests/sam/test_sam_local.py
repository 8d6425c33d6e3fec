"""`make sam-local` with the real SAM and a fake Docker. `make test-sam` builds the functions and runs these."""

import contextlib
import functools
import json
import os
import re
import shutil
import subprocess
import sys
import time
from urllib.parse import urlsplit

import pytest

from dev import emulator
from dev.template import ROOT, logical_id, properties
from support.docker import FakeDocker, Namespace, container, variables

BUILT = emulator.last_build()
PROBE = """
import socket, sys
with socket.create_connection((sys.argv[1], sys.argv[2]), 30) as link:
    try:
        link.sendall(b"GET /moto-api/ HTTP/1.0\\r\\n\\r\\n")
        print("answered" if link.recv(1) else "turned away")
    except ConnectionError:
        print("turned away")
"""


def can_make_namespaces():
    has_tools = os.geteuid() == 0 and all(map(shutil.which, ["ip", "unshare", "nsenter"]))
    return has_tools and subprocess.run(["unshare", "--net", "--mount", "true"], capture_output=True).returncode == 0


@pytest.fixture
def sam_local(tmp_path):
    """Runs it as a user who has a real account, a proxy for containers, and a variable of the same name as ours."""
    for name, settings in {
        ".aws-sam/metadata.json": {"lastVersionCheck": time.time()},  # Or SAM would ask PyPI.
        ".docker/config.json": {"proxies": {"default": {"httpProxy": "http://127.0.0.1:9"}}},
    }.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(json.dumps(settings))
    theirs = dict.fromkeys(["AWS_ACCESS_KEY_ID", "AWS_SESSION_TOKEN", "AWS_PROFILE", "TABLE_NAME"], "the-users-own")

    def run(docker, namespace=None):
        environment = {**os.environ, **theirs, "HOME": str(tmp_path), "DOCKER_HOST": docker.url}
        environment["DOCKER_CONFIG"] = str(tmp_path / ".docker")
        if namespace:  # It has no way out, and the suite's guard would refuse the bridge's address.
            del environment["REAL_HOSTS_LOG"]
        command = [*(namespace.enter if namespace else []), sys.executable, "-m", "dev.sam_local", BUILT.folder]
        return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=900)

    return run


def probe(request, address, namespace=None):
    """Says how moto and the sample site each treat a caller."""
    urls = variables(request)["AWS_ENDPOINT_URL"], variables(request)["FEED_URLS"].split(",")[0]
    command = [*(namespace.enter if namespace else []), sys.executable, "-I", "-c", PROBE, address]
    runs = [subprocess.run([*command, str(urlsplit(url).port)], capture_output=True, text=True) for url in urls]
    return [run.stdout.strip() or run.stderr.splitlines()[-1].partition(":")[0] for run in runs]


def test_on_docker_desktop_sam_asks_for_a_container_that_calls_our_loopback_by_name(sam_local, tmp_path):
    answers = {}
    with FakeDocker(tmp_path, "Docker Desktop") as docker:
        docker.on_create = lambda request: answers.update({at: probe(request, at) for at in ("127.0.0.1", "127.0.0.2")})
        done = sam_local(docker)

    assert done.returncode == 1
    assert "no engine here" in done.stderr
    (request,) = docker.asked_for
    given, config = variables(request), request["HostConfig"]
    for name, value in json.loads((BUILT.folder / "env.json").read_text())["DispatchFunction"].items():
        assert given[name] == value
    assert urlsplit(given["AWS_ENDPOINT_URL"]).hostname == "host.docker.internal"
    assert urlsplit(given["FEED_URLS"]).hostname == "host.docker.internal"
    assert (given["http_proxy"], given["no_proxy"]) == ("http://127.0.0.1:9", "host.docker.internal")
    assert given["AWS_ACCESS_KEY_ID"] == "testing"
    assert "the-users-own" not in json.dumps(request)
    assert "ExtraHosts" not in config
    assert config["PortBindings"]["8080/tcp"][0]["HostIp"] == "127.0.0.1"
    assert (docker.image / "FeedmillLayer/python/feedmill/aws/dispatch.py").exists()
    assert answers == {"127.0.0.1": ["answered"] * 2, "127.0.0.2": ["ConnectionRefusedError"] * 2}


@pytest.mark.skipif(not can_make_namespaces(), reason="network namespaces need root, iproute2 and util-linux")
def test_on_linux_each_function_does_its_work_and_the_local_network_is_kept_out(sam_local, tmp_path):
    answers = {}

    def try_from_each_side(request):
        if "FEED_URLS" in variables(request):
            answers["container"] = probe(request, "192.0.2.1", inside)
            answers["neighbour"] = probe(request, "198.51.100.1", neighbour)
            answers["neighbour with a route to the bridge"] = probe(request, "192.0.2.1", neighbour)

    with contextlib.ExitStack() as stack:
        host, inside, neighbour = (stack.enter_context(Namespace()) for _ in range(3))
        host.link(inside, "docker0", "192.0.2")
        host.link(neighbour, "lan", "198.51.100")
        start = functools.partial(container, python=BUILT.python, inside=inside, host=host)
        bridge = [{"Subnet": "192.0.2.0/24", "Gateway": "192.0.2.1"}]
        docker = stack.enter_context(FakeDocker(tmp_path, bridge=bridge, start=start))
        docker.on_create = try_from_each_side
        done = sam_local(docker, host)

    print(done.stdout)
    assert done.returncode == 0, done.stderr
    assert "The harbour office has published its tide tables" in done.stdout
    assert re.search(r"archive/day=.* \(3 rows\)", done.stdout)
    limits = {variables(each)["AWS_LAMBDA_FUNCTION_NAME"]: each["HostConfig"]["Memory"] for each in docker.asked_for}
    functions = ("dispatch", "crawl", "fulltext", "archive")
    assert limits == {logical_id(name): properties(name)["MemorySize"] * 2**20 for name in functions}
    assert answers == {
        "container": ["answered"] * 2,
        "neighbour": ["ConnectionRefusedError"] * 2,
        "neighbour with a route to the bridge": ["turned away"] * 2,
    }


def test_the_layer_fits_lambda():
    """A function and its layers may have 250 MiB unzipped."""
    assert 0 < sum(file.stat().st_size for file in BUILT.folder.rglob("*") if file.is_file()) < 250 * 2**20
