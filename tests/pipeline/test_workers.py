import importlib
import os
import re
import subprocess
import sys

import pytest

from feedmill.pipeline.workers import JobFailed, in_worker


def test_a_job_runs_in_another_process():
    assert in_worker(30, os.getpid) != os.getpid()


@pytest.mark.parametrize(
    ("seconds", "job", "arguments", "why"),
    [
        (0.2, re.match, ("(a+)+$", "a" * 60 + "b"), "timeout"),
        (30, os._exit, (9,), "crashed"),
        (30, int, ("no number",), "ValueError"),
    ],
)
def test_a_job_that_goes_wrong_takes_no_other_with_it(seconds, job, arguments, why):
    with pytest.raises(JobFailed, match=why):
        in_worker(seconds, job, *arguments)
    assert in_worker(30, len, "abc") == 3


def test_a_worker_started_early_has_its_imports_done():
    script = """from feedmill.pipeline.workers import in_worker, start_early
start_early("colorsys", "no_such_library")
print(in_worker(30, eval, "'colorsys' in __import__('sys').modules"))"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout == b"True\n"


def test_what_a_job_prints_does_not_reach_the_pipe():
    assert in_worker(30, os.write, 1, b"noise") == 5


def test_a_broken_installation_is_not_blamed_on_the_page():
    with pytest.raises(ImportError):
        in_worker(30, importlib.import_module, "no_such_library")


@pytest.mark.parametrize(("function_size", "fits", "too_much"), [(None, 250, 450), ("1200", 450, 650)])
def test_a_job_that_takes_too_much_memory_fails_alone(monkeypatch, function_size, fits, too_much):
    if function_size:
        monkeypatch.setenv("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", function_size)
    job = "(b'x' * {} * 10**6, __import__('time').sleep({}))[1]".format
    with pytest.raises(JobFailed, match="out_of_memory"):
        in_worker(60, eval, job(too_much, 50))
    assert in_worker(60, eval, job(fits, 0.2)) is None


def test_a_worker_is_stopped_within_its_share_if_the_function_is_nearly_full():
    script = """from feedmill.pipeline.workers import in_worker
bodies = b"x" * 200_000_000
in_worker(30, eval, "(b'x' * 150_000_000, __import__('time').sleep(20))[1]")"""
    function = {**os.environ, "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "400"}
    assert b"out_of_memory" in subprocess.run([sys.executable, "-c", script], capture_output=True, env=function).stderr
