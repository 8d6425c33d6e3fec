"""Builds the layer for Lambda's Linux on any machine: the locked wheels, the library, and their bytecode.

It needs only the standard library, and uv or pip.
"""

from __future__ import annotations

import gzip
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

LAMBDA_PYTHON = "3.13"
SERVICES = {"dynamodb", "events", "s3", "sqs", "ssm"}
NOT_FOR_FUNCTIONS = ("__pycache__", "cli", "local", "mcp", "reading", "server")

_HERE = Path(__file__).resolve().parent
_ROOT = _HERE.parent.parent


def find_python(version: str) -> str | None:
    """A working CPython of that version, on the PATH or among those that pyenv and uv have installed."""
    name = f"python{version}"
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    installed = [
        *pyenv.glob(f"versions/{version}.*/bin/{name}"),
        *Path.home().glob(f".local/share/uv/python/cpython-{version}.*/bin/{name}"),
    ]
    for candidate in filter(None, [shutil.which(name), *installed]):
        # pyenv puts a stub on the PATH for each version, and it fails unless that version is selected.
        asked = subprocess.run([candidate, "-c", "import sys; print(sys.executable)"], capture_output=True, text=True)
        if asked.returncode == 0:
            return asked.stdout.strip()
    return None


def build(target: Path, version: str) -> None:
    _install(target, version)
    shutil.copytree(_ROOT / "shared/feedmill", target / "feedmill", ignore=shutil.ignore_patterns(*NOT_FOR_FUNCTIONS))
    shutil.rmtree(target / "bin", ignore_errors=True)
    _trim_models(target / "botocore/data")
    if python := find_python(version):
        # Lambda cannot write bytecode, and packaging resets the file times that the usual kind is checked by.
        compiling = ["-m", "compileall", "-qq", "-f", "-j0", "--invalidation-mode", "unchecked-hash"]
        subprocess.run([python, *compiling, str(target)], check=True)
    else:
        print(f"warning: no python{version} here, so the layer will start slowly")  # SAM shows only stdout.


def _trim_models(data: Path) -> None:
    """botocore parses these at each cold start, and most of them is other services and prose."""
    for service in data.iterdir():
        if service.is_dir() and service.name not in SERVICES:
            shutil.rmtree(service)
    endpoints = json.loads((data / "endpoints.json").read_bytes())
    for partition in endpoints["partitions"]:
        partition["services"] = {name: each for name, each in partition["services"].items() if name in SERVICES}
    (data / "endpoints.json").write_text(json.dumps(endpoints))
    for path in data.glob("*/*/service-2.json.gz"):
        model = json.loads(gzip.decompress(path.read_bytes()), object_hook=_without_prose)
        path.write_bytes(gzip.compress(json.dumps(model).encode(), mtime=0))


def _without_prose(part: dict[str, object]) -> dict[str, object]:
    return {**part, "documentation": ""} if isinstance(part.get("documentation"), str) else part


def _install(target: Path, version: str) -> None:
    uv = shutil.which("uv", path=os.pathsep.join([str(_ROOT / ".venv/bin"), os.environ.get("PATH", "")]))
    if uv:
        # Copied, since a link into uv's cache would let a change to the layer spoil the cache.
        command = [uv, "pip", "install", "--python", sys.executable, "--link-mode=copy"]
        command += ["--python-platform", "x86_64-manylinux_2_28"]
    else:
        # An older pip holds each wheel to the Python that runs it, and not to the one that we name.
        command = [sys.executable, "-m", "pip", "install", "--no-compile", "--ignore-requires-python"]
        command += ["--platform", "manylinux_2_28_x86_64", "--platform", "manylinux2014_x86_64"]
    command += ["-q", "--no-deps", "--only-binary", ":all:", "--python-version", version, "--target", str(target)]
    subprocess.run([*command, "-r", str(_HERE / "requirements.txt")], check=True)


if __name__ == "__main__":
    # `make invoke` names another version on a machine that cannot run Lambda's.
    build(Path(sys.argv[1]), os.environ.get("LAYER_PYTHON", LAMBDA_PYTHON))
