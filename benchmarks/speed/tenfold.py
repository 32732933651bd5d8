"""An estimator's fit on a modest made-up table, and with ten times as much of each thing."""

import argparse
import multiprocessing
import resource
import time

import numpy as np
import pandas as pd
import psutil

from twa import TemporalClassifier

USUAL = {"rows": 10_000, "columns": 10, "periods": 12, "classes": 3}
CASES = {"usual": USUAL} | {name: USUAL | {name: 10 * size} for name, size in USUAL.items()}


def made_up(rows, columns, classes):
    """A table of two years. A fifth of its columns are categories; four numbers give the class."""
    random = np.random.default_rng(0)
    numbers = random.normal(size=(rows, columns - columns // 5))
    X = pd.DataFrame(numbers).add_prefix("number ")
    kinds = pd.DataFrame(random.choice(list("abcdefghij"), (rows, columns // 5)))
    X = X.join(kinds.add_prefix("kind "))
    X = X.assign(date=pd.date_range("2022-01-01", "2024-01-01", periods=rows))
    start, drift = random.normal(size=(2, 4, classes))
    age = np.linspace(0, 1, rows)[:, None]
    scores = 3 * numbers[:, :4] @ start + age * (numbers[:, :4] @ drift)
    return X, (scores + random.gumbel(size=scores.shape)).argmax(axis=1)


def measure(rows, columns, periods, classes):
    X, y = made_up(rows, columns, classes)
    memory, start = psutil.Process().memory_info().rss, time.process_time()
    TemporalClassifier(period=periods).fit(X, y)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024  # Linux counts it in KiB.
    return time.process_time() - start, (peak - memory) / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=CASES)
    for name in parser.parse_args().only:
        # A process of its own, so that the peak is this fit's.
        with multiprocessing.get_context("fork").Pool(1) as pool:
            seconds, megabytes = pool.apply(measure, kwds=CASES[name])
        print(f"{name:8} {seconds:6.1f} CPU seconds {megabytes:6.0f} MB more", flush=True)


if __name__ == "__main__":
    main()
