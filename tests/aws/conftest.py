import contextlib
import json
from dataclasses import dataclass, field
from datetime import timedelta

import pytest
from botocore.client import BaseClient

from feedmill import times
from feedmill.aws import clients
from feedmill.aws.telemetry import log
from support.stack import deployed


@pytest.fixture
def deploy():
    """Deploys the stack with the given parameters."""
    with contextlib.ExitStack() as stacks:
        yield lambda **parameters: stacks.enter_context(deployed(**parameters))


@pytest.fixture
def aws(deploy):
    return deploy()


@pytest.fixture
def wait(monkeypatch):
    """Moves the clock ahead: `wait(hours=2)`."""

    def move(**length):
        before = times.now
        monkeypatch.setattr(times, "now", lambda: before() + timedelta(**length))

    return move


@dataclass
class Call:
    service: str
    operation: str
    request: dict

    def __str__(self):
        return f"{self.operation} {self.request}"


@dataclass
class Wire:
    """Every call to AWS. A test may set `answer(call, send)` to stand between the caller and moto."""

    calls: list = field(default_factory=list)
    answer: object = None

    def named(self, *operations):
        return [call for call in self.calls if call.operation in operations]


@pytest.fixture
def wire(monkeypatch):
    wire, make_call = Wire(), BaseClient._make_api_call

    def tapped(client, operation, request):
        call = Call(client.meta.service_model.service_name, operation, request)
        wire.calls.append(call)

        def send(**changes):
            return make_call(client, operation, {**request, **changes})

        return wire.answer(call, send) if wire.answer else send()

    monkeypatch.setattr(BaseClient, "_make_api_call", tapped)
    monkeypatch.setattr(clients, "_FIRST_WAIT_SECONDS", 0)
    return wire


@pytest.fixture
def logs(monkeypatch):
    """The functions' log lines, decoded."""
    lines = []
    handler = log.registered_handler
    monkeypatch.setattr(handler, "emit", lambda record: lines.append(json.loads(handler.format(record))))
    return lines
