import ast
import os
import re
import subprocess
import sys
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

from layers.feedmill import build
from support.writing import publish

ROOT = Path(__file__).parents[1]
LIBRARY = ROOT / "shared" / "feedmill"


def test_the_wheel_holds_all_that_a_run_needs(site, tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    installed = tmp_path / "installed"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(installed)
    assert (installed / "feedmill" / "py.typed").exists()
    for part in ("templates/base.html", "static/style.css", "static/script.js"):
        assert (installed / "feedmill" / "server" / part).exists()

    script = f"import feedmill; print(feedmill.__file__, feedmill.run([{publish(site, 'tides')!r}]).text.ready_new)"
    env = {**os.environ, "PYTHONPATH": str(installed)}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=env, capture_output=True, text=True, check=True
    )
    assert done.stdout == f"{installed / 'feedmill' / '__init__.py'} 1\n"


def imported_by(path):
    """Also within functions, but not for type checking."""
    nodes = [ast.parse(path.read_text())]
    while nodes:
        match node := nodes.pop():
            case ast.Import():
                yield from (alias.name for alias in node.names)
            case ast.ImportFrom():
                yield node.module
            case ast.If(test=ast.Name(id="TYPE_CHECKING")):
                nodes += node.orelse
            case _:
                nodes += ast.iter_child_nodes(node)


def test_the_layer_has_all_that_the_functions_import():
    files = [
        path for path in LIBRARY.glob("*/**/*.py") if path.relative_to(LIBRARY).parts[0] not in build.NOT_FOR_FUNCTIONS
    ]
    tops = {name.partition(".")[0] for path in files for name in imported_by(path)}
    held = set(re.findall(r"^[\w-]+", (ROOT / "layers/feedmill/requirements.txt").read_text(), re.MULTILINE))
    packages = packages_distributions()
    lacking = {
        top
        for top in tops - sys.stdlib_module_names - {"feedmill", "compression"}
        if held.isdisjoint(re.sub("[_.]", "-", name).lower() for name in packages.get(top, []))
    }
    assert lacking <= {"apprise", "backports"}  # `push` refuses the first, and Python 3.14 has no need of the second.
    assert "backports-zstd" in held


def test_the_layer_knows_every_service_that_the_functions_call():
    called = set(re.findall(r'_client\("(\w+)"', (LIBRARY / "aws" / "clients.py").read_text()))
    assert called - build.SERVICES == {"cloudformation"}  # For commands alone.


def test_lock_files_name_no_registry():
    locks = [*ROOT.glob("requirements/*.txt"), ROOT / "layers/feedmill/requirements.txt"]
    assert [path.name for path in locks if "://" in path.read_text()] == []
