"""Runs as one worker process. It takes modules to import as arguments and jobs on stdin, and answers on stdout."""

import contextlib
import faulthandler
import gc
import importlib
import logging
import os
import pickle
import signal
import sys
import traceback
import warnings
from pathlib import Path

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def _end_after(seconds: float) -> None:
    """Sets a timer that kills this process, or cancels it for 0. It works even when a job is stuck in C."""
    if sys.platform != "win32":  # The other way starts a thread, which takes longer than many a job.
        signal.setitimer(signal.ITIMER_REAL, seconds)
    elif seconds:
        faulthandler.dump_traceback_later(seconds, file=sys.stdout, exit=True)
    else:
        faulthandler.cancel_dump_traceback_later()


def serve() -> None:
    # Libraries complain about odd pages, and quote them. None of that may reach the pipe or the terminal.
    logging.disable()
    warnings.simplefilter("ignore")
    if sys.platform != "win32":  # We inherit what our parent's program did to this signal.
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
    with os.fdopen(os.dup(1), "wb") as results, Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 1)
        # A page makes thousands of small records without cycles, which the collector would walk again and again.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        for name in sys.argv[1:]:
            with contextlib.suppress(ImportError):  # The first job that needs it will say so.
                importlib.import_module(name)
        gc.freeze()
        while True:
            seconds, job, arguments = pickle.load(sys.stdin.buffer)
            _end_after(seconds)
            answer: tuple[object, object]
            try:
                answer = job(*arguments), None
            except ImportError as error:
                answer = None, error
            except Exception as error:
                answer = None, (type(error).__name__, traceback.format_exc())
            _end_after(0)
            pickle.dump(answer, results)
            results.flush()
            del arguments, answer


if __name__ == "__main__":
    with contextlib.suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):  # Our parent is gone.
        serve()
