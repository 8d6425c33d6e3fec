import atexit
import importlib
import itertools
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from feedmill.rules import secrets
from support.command import Command
from support.sides import side  # noqa: F401
from support.sites import Site

collect_ignore = ["sam"]  # `make test-sam` runs these.

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

for name in list(os.environ):
    if name.lower().endswith("_proxy") or name.startswith(("FEEDMILL_", "AI_RSS_", "AWS_")):
        del os.environ[name]
os.environ.update(
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_EC2_METADATA_DISABLED="true",
    SAM_CLI_TELEMETRY="0",
)

OFFLINE = Path(__file__).parent / "support" / "offline"
descriptor, os.environ["REAL_HOSTS_LOG"] = tempfile.mkstemp(prefix="real-hosts-")
os.close(descriptor)
REAL_HOSTS = Path(os.environ["REAL_HOSTS_LOG"])
atexit.register(REAL_HOSTS.unlink)
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(OFFLINE)]))
importlib.import_module("support.offline.sitecustomize")


@pytest.fixture(autouse=True)
def real_hosts():
    """A look-up of a real host fails the test, though the code took it for a dead one. `.example` names are dead."""

    def taken():
        hosts = REAL_HOSTS.read_text().split()
        REAL_HOSTS.write_text("")
        return hosts

    yield taken
    assert taken() == [], "the test reached for real hosts"


@pytest.fixture(autouse=True)
def _no_secrets_of_other_tests():
    secrets._of_configs.clear()


@pytest.fixture
def new_site():
    """Starts a server on another loopback address at each call."""
    started, numbers = [], itertools.count(2)

    def start(**options):
        started.append(Site(f"127.0.0.{next(numbers)}", **options))
        return started[-1]

    yield start
    for site in started:
        site.close()


@pytest.fixture
def site(new_site):
    return new_site()


@pytest.fixture
def feedmill(tmp_path, monkeypatch, capsys):
    """The command, in an empty current folder."""
    monkeypatch.chdir(tmp_path)
    return Command(capsys)
