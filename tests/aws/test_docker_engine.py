"""How `make sam-local` finds Docker. What needs SAM and a build is in tests/sam."""

import hashlib
import json
import os

import pytest
from docker import ContextAPI

from dev import engine
from support.docker import FakeDocker


@pytest.fixture
def find_host(tmp_path_factory, monkeypatch):
    def find(**facts):
        with FakeDocker(tmp_path_factory.mktemp("docker"), **facts) as docker:
            monkeypatch.setenv("DOCKER_HOST", docker.url)
            return engine.find_host()

    monkeypatch.setattr("sys.platform", "linux")
    return find


def test_no_docker_is_said_plainly(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    with pytest.raises(SystemExit, match=r"needs Docker, and none answers at unix://.*/none\.\n.*make invoke"):
        engine.find_host()


@pytest.mark.parametrize(
    ("bridge", "interface"),
    [
        ([{"Subnet": "fd00::/64"}, {"Subnet": "127.0.0.0/16", "Gateway": "127.0.0.9"}], "127.0.0.9/16"),
        ([{"Subnet": "127.0.8.0/24"}], "127.0.8.1/24"),
    ],
)
def test_on_linux_we_listen_on_the_bridge_and_for_it_alone(find_host, bridge, interface):
    host = find_host(bridge=bridge)

    assert str(host.interface) == interface
    assert host.admits(None, ("127.0.8.2", 1))
    assert not host.admits(None, ("198.51.100.2", 1))


@pytest.mark.parametrize(("subnet", "security"), [("127.0.0.0/8", ["name=rootless"]), ("192.0.2.0/24", [])])
def test_a_docker_whose_bridge_is_not_ours_is_refused(find_host, subnet, security):
    with pytest.raises(SystemExit, match="rootless or remote"):
        find_host(bridge=[{"Subnet": subnet}], security=security)


def test_sam_is_sent_to_the_docker_of_the_current_context(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("docker")
    context = folder / "contexts/meta" / hashlib.sha256(b"desktop").hexdigest()
    context.mkdir(parents=True)
    (folder / "config.json").write_text('{"currentContext": "desktop"}')
    for name, value in {"DOCKER_CONFIG": str(folder), "DOCKER_CONTEXT": "desktop", "DOCKER_HOST": ""}.items():
        monkeypatch.setenv(name, value)
    with FakeDocker(folder, "Docker Desktop") as docker:
        endpoint = {"Host": docker.url, "SkipTLSVerify": False}
        settings = {"Name": "desktop", "Metadata": {}, "Endpoints": {"docker": endpoint}}
        (context / "meta.json").write_text(json.dumps(settings))
        assert ContextAPI.kwargs_from_context() == {"base_url": docker.url}, "a real Docker would be asked"

        assert engine.find_host().address == "127.0.0.1"
        assert os.environ["DOCKER_HOST"] == docker.url
