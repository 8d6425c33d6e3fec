import threading
from functools import partial

import pytest

from feedmill.pipeline.site_threads import Scheduler
from feedmill.settings import MAX_THREADS


def test_a_stuck_site_holds_up_no_other():
    others_done, waits = threading.Event(), []
    with Scheduler(per_host=2) as scheduler:
        for _ in range(MAX_THREADS * 2):
            scheduler.add("stuck", lambda: waits.append(others_done.wait(10)))
        scheduler.add("quick", others_done.set)
    assert waits == [True] * MAX_THREADS * 2


def test_every_job_runs_once_however_many_there_are():
    done = []
    with Scheduler(per_host=1) as scheduler:
        for n in range(45_000):
            scheduler.wait_for_capacity()
            scheduler.add(f"site {n % 97}", partial(done.append, n))
    assert sorted(done) == list(range(45_000))


def test_a_jobs_exception_is_raised_to_the_caller():
    with pytest.raises(ZeroDivisionError), Scheduler(per_host=1) as scheduler:
        scheduler.add("site", lambda: 1 / 0)
