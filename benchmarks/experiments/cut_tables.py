"""Cut each dated table at three seeded times, and predict the next tenth of its rows.

The folder is that of dated_tables.py. The rival is the better of a constant and of boosted trees
that know the calendar. A cut is at a random row's time, and so mostly falls inside a period.
"""

import sys
import warnings
import zlib

import numpy as np
import pandas as pd
from dated_tables import (
    chosen_entries,
    error_of,
    estimator_for,
    parser_with,
    print_summary,
    read,
    trees_error,
    ways_of_time,
)
from sklearn.dummy import DummyClassifier, DummyRegressor
from tabulate import tabulate

from twa.errors import UserError


def seeded_cuts(entry, times):
    shares = np.random.default_rng(zlib.crc32(entry["name"].encode())).uniform(0.4, 0.9, 3)
    return [times.sort_values().iloc[int(share * len(times))] for share in sorted(shares)]


def ratio(entry, table, times, cut):
    is_past = times < cut
    kept = times.sort_values(kind="stable").index[: is_past.sum() + len(table) // 10]
    table, times, is_past = table.loc[kept], times[kept], is_past[kept]
    X, y = table.drop(columns=entry["label"]), table[entry["label"]]
    is_number = entry["task"] == "regression"
    models = estimator_for(entry), DummyRegressor() if is_number else DummyClassifier()
    try:
        fitted = [model.fit(X[is_past], y[is_past]) for model in models]
    except UserError as refusal:
        print(entry["name"], "refused:", refusal, file=sys.stderr)
        return np.nan
    ours, constant = (error_of(model, entry, X[~is_past], y[~is_past]) for model in fitted)
    trees = trees_error(entry, table, ways_of_time(times)["calendar"], is_past)
    print(entry["name"], times[is_past].max(), ours, constant, trees, file=sys.stderr, flush=True)
    return ours / min(constant, trees)


def main():
    parser = parser_with(__doc__)
    parser.add_argument("--at", nargs="+", type=pd.Timestamp, help="cut at these times instead")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", category=UserWarning)
    ratios = {}
    for entry in chosen_entries(arguments):
        table, times = read(entry, arguments.folder)
        cuts = arguments.at or seeded_cuts(entry, times)
        ratios[entry["name"]] = [ratio(entry, table, times, cut) for cut in cuts]
    print(tabulate([[name, *each] for name, each in ratios.items()], [], "pipe", floatfmt=".2f"))
    every = np.concatenate(list(ratios.values()))
    print_summary(every[~np.isnan(every)])


if __name__ == "__main__":
    main()
