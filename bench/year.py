"""A simulated year of 200 feeds on a laptop, with outages, kills, overlapping runs and wrong clocks.

python -m bench.year [--feeds N] [--days N] [--seed N]
"""

import argparse
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path
from statistics import mean

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.simulation.history import CALM, simulate
from support.simulation.installations import KEPT, Laptop

RUNS_A_DAY = 3
POSTS_A_DAY = 0.25
MONTH = 30


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for flag, default in {"--feeds": 200, "--days": 365, "--seed": 1}.items():
        parser.add_argument(flag, type=int, default=default)
    call, started = parser.parse_args(), time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        history = simulate(
            Laptop(Path(folder)),
            seed=call.seed,
            sites=call.feeds,
            days=call.days,
            posts_a_day=POSTS_A_DAY,
            run_every=timedelta(days=1) / RUNS_A_DAY,
        )
    print(f"{len(history.requests_by_run):,} runs in {time.monotonic() - started:.0f} s, with {dict(history.mishaps)}")
    print(", ".join(f"{count:,} {name}" for name, count in history.seen.items()))
    print(f"{'':24}{'early':>12}{'last month':>12}")
    for name, series, per_day in (
        ("bytes stored", history.bytes_by_day, 1),
        ("requests a run", history.requests_by_run, RUNS_A_DAY),
        ("storage calls a run", history.storage_calls_by_run, RUNS_A_DAY),
    ):
        steady = series[KEPT.days * per_day : -CALM.days * per_day]
        print(f"{name:24}{mean(steady[: MONTH * per_day]):12,.0f}{mean(steady[-MONTH * per_day :]):12,.0f}")
    for promise, faults in history.faults.items():
        print(f"broken {len(faults)} times: {promise}: {faults[:5]}")
    sys.exit(bool(history.faults))


if __name__ == "__main__":
    main()
