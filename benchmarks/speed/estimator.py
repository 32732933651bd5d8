"""An estimator inside a program that is already running, in seconds of CPU time on one thread."""

import time
import warnings
from statistics import median

import numpy as np
import pandas as pd
import torch
from helpers.own_data import orders
from lightgbm import LGBMClassifier

from twa import TemporalClassifier


def wide_orders(rows):
    """Made-up orders with 15 columns of numbers and 10 of categories."""
    table, random = orders(rows), np.random.default_rng(1)
    numbers = {f"number {k}": random.lognormal(size=rows) for k in range(13)}
    categories = {f"kind {k}": random.choice(list("abcdefghij"), rows) for k in range(9)}
    return pd.concat([table, pd.DataFrame(numbers | categories)], axis=1)


def cpu_seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def as_numbers(X):
    """The table as numbers for LightGBM, which takes neither dates nor text."""
    categories = dict.fromkeys(X.select_dtypes(exclude="number"), "category")
    return X.astype(categories).assign(day=pd.to_datetime(X.day).astype("int64"))


def timings(model, X, y):
    """The seconds of each operation, for an estimator that is fitted on a tenth of the rows."""
    fit = cpu_seconds(model.fit, X[::10], y[::10])
    single_rows = [X[row : row + 1] for row in range(0, len(X), 1000)]
    return {
        "fit_seconds": fit,
        "one_row_ms": 1000 * median(cpu_seconds(model.predict, row) for row in single_rows),
        "all_rows_seconds": median(cpu_seconds(model.predict, X) for _ in range(3)),
    }


def beside_lightgbm(table):
    X, y = table.drop(columns="outcome"), table.outcome
    return {
        "ours": timings(TemporalClassifier(time="day"), X, y),
        "LightGBM": timings(LGBMClassifier(n_jobs=1, verbose=-1), as_numbers(X), y),
    }


def estimator(folder, machine):
    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", "The column")  # The orders have gaps and outliers.
    return {
        "3 columns": beside_lightgbm(orders(100_000)),
        "25 columns": beside_lightgbm(wide_orders(100_000)),
    }
