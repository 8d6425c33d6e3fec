"""The built functions and layer, run in AWS's Lambda emulator without Docker, against a moto server."""

import contextlib
import json
import logging
import os
import platform
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from wsgiref.types import WSGIApplication

import boto3
import psutil
import requests
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug import Request, Response
from werkzeug.serving import make_server
from werkzeug.test import Client

from dev import template
from dev.network import LOOPBACK, Host
from dev.template import ROOT, Environment
from layers.feedmill.build import LAMBDA_PYTHON, find_python

STACK_NAME = "feedmill"
SAM = ROOT / ".venv-sam/bin/sam"
BUILD_FOLDER = ROOT / ".aws-sam/build"

_RUNTIME = ROOT / ".aws-sam/runtime"
_NO_ACCOUNT = {
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "testing",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "AWS_EC2_METADATA_DISABLED": "true",
    "SAM_CLI_TELEMETRY": "0",
}
_START_SECONDS = 10


@dataclass(frozen=True)
class Build:
    folder: Path
    python: Path
    """An interpreter that has nothing but the runtime client, so that what the layer lacks is missed."""

    @property
    def layer(self) -> Path:
        return self.folder / "FeedmillLayer/python"


@dataclass(frozen=True)
class Function:
    name: str
    port: int
    process: psutil.Process
    log: Path

    def cpu_seconds(self) -> float:
        """So far, of the runtime and of the parsers that it started."""
        return sum(sum(each.cpu_times()[:4]) for each in self.process.children(recursive=True))

    def invoke(self, event: object) -> Any:
        with requests.Session() as session:
            session.trust_env = False
            url = f"http://127.0.0.1:{self.port}/2015-03-31/functions/function/invocations"
            answer = session.post(url, json=event, timeout=template.properties(self.name)["Timeout"] + 30).text
        return read_reply(answer, self.name, self.log)


def read_reply(answer: str, function: str, log: Path) -> Any:
    """Returns what a function returned. The emulator reports a failure in the same way, and SAM then exits with 0."""
    with contextlib.suppress(ValueError):
        if "errorType" not in (reply := json.loads(answer)):
            return reply
    raise SystemExit(f"{function} failed: {answer}\nIts log is {log}")


def use_no_account() -> None:
    """Whatever AWS settings the user has, nothing here may reach a real account."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(_NO_ACCOUNT)


def build() -> Build:
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise SystemExit("The emulator and the layer need Linux on x86_64. With Docker, use `make sam-local`.")
    version, built, python = LAMBDA_PYTHON, last_build(), find_python(LAMBDA_PYTHON)
    if python is None:
        version, python = "{}.{}".format(*sys.version_info), sys.executable
        print(f"There is no Python {LAMBDA_PYTHON} here, so the layer is built for {version} and run with that.")
    sam_build(built.folder, version)
    uv = ROOT / ".venv/bin/uv"
    _run(uv, "venv", "--clear", "--python", python, _RUNTIME)
    _run(uv, "pip", "install", "--python", _RUNTIME, "--compile-bytecode", "-r", "requirements/emulator.txt")
    return built


def last_build() -> Build:
    """Says where `build` puts things. A layer for another Python goes where `sam deploy` cannot ship it."""
    return Build(BUILD_FOLDER if find_python(LAMBDA_PYTHON) else ROOT / ".aws-sam/stand-in", _RUNTIME / "bin/python")


def sam_build(folder: Path, version: str = LAMBDA_PYTHON) -> None:
    _run(SAM, "build", "--no-cached", "--build-dir", folder, LAYER_PYTHON=version)


def emulator_program() -> Path:
    (program,) = SAM.parents[1].glob("lib/*/site-packages/samcli/local/rapid/aws-lambda-rie-x86_64")
    program.chmod(0o755)
    return program


@contextlib.contextmanager
def moto_stack(
    parameters: Mapping[str, object],
    answer: Callable[[Request, WSGIApplication], Response] | None = None,
    host: Host = LOOPBACK,
) -> Iterator[dict[str, Environment]]:
    """Yields each function's environment. Meanwhile boto3 in this process talks to the server too.

    `answer` stands between each request and moto.
    """
    moto, lock = DomainDispatcherApplication(create_backend_app), threading.Lock()

    @Request.application
    def one_at_a_time(request: Request) -> Response:
        with lock:  # On AWS each request is atomic. In moto, threads can interleave within one.
            return answer(request, moto) if answer else Response.from_app(moto, request.environ, buffered=True)

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server(host.address, 0, one_at_a_time, threaded=True)
    server.verify_request = host.admits  # type: ignore[method-assign]
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        os.environ["AWS_ENDPOINT_URL"] = f"http://{host.address}:{server.port}"
        endpoint = f"http://{host.name}:{server.port}"
        os.environ["no_proxy"] = ",".join(filter(None, [os.environ.get("no_proxy"), "127.0.0.1", host.address]))
        # moto may take longer over this than our own clients would wait.
        environments = template.create_stack(boto3.Session().client("cloudformation"), STACK_NAME, parameters)
        yield {name: {**variables, "AWS_ENDPOINT_URL": endpoint} for name, variables in environments.items()}
    finally:
        server.shutdown()
        Client(moto).post("/moto-api/reset")  # Its data belongs to the process, not to the server.


@contextlib.contextmanager
def emulated(built: Build, name: str, variables: Environment) -> Iterator[Function]:
    """As on Lambda, the function starts when it is first invoked."""
    port, runtime_port = _free_ports()
    command = [str(emulator_program()), "--runtime-interface-emulator-address", f"127.0.0.1:{port}"]
    command += ["--runtime-api-address", f"127.0.0.1:{runtime_port}", str(built.python), "-m", "awslambdaric"]
    environment = {
        **_NO_ACCOUNT,
        **variables,
        "PYTHONPATH": str(built.layer),
        "PYTHONDONTWRITEBYTECODE": "1",
        "AWS_LAMBDA_FUNCTION_TIMEOUT": str(template.properties(name)["Timeout"]),
        "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": str(template.properties(name)["MemorySize"]),
    }
    log, code = built.folder.parent / f"{name}.log", built.folder / template.logical_id(name)
    with log.open("w") as output:
        process = psutil.Popen([*command, "app.handler"], cwd=code, env=environment, stdout=output, stderr=output)
    try:
        _wait_for(port, log)
        yield Function(name, port, process, log)
    finally:
        for each in [*process.children(recursive=True), process]:
            with contextlib.suppress(psutil.NoSuchProcess):
                each.kill()
        process.wait()


def _run(*command: str | Path, **variables: str) -> None:
    done = subprocess.run(command, cwd=ROOT, env={**os.environ, **variables}, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{done.stdout}{done.stderr}\n{' '.join(map(str, command))} failed")


def _free_ports() -> tuple[int, int]:
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        return one.getsockname()[1], other.getsockname()[1]


def _wait_for(port: int, log: Path) -> None:
    give_up_at = time.monotonic() + _START_SECONDS
    while time.monotonic() < give_up_at:
        with contextlib.suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.01)
    raise SystemExit(f"The emulator did not start. Its log is {log}")
