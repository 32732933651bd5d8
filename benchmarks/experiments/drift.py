"""`auto` beside the two simple rules, on 1,200 generated rows a year whose boundary may turn."""

import numpy as np
import pandas as pd
from tabulate import tabulate

from twa import TemporalClassifier

PAST, FUTURE, SEEDS = 1200, 4000, 4
STRATEGIES = "uniform", "latest", "auto"
ANGLES = {
    "None": lambda month: 0 * month,
    "Smooth": lambda month: month / 8,
    "Sudden, after month 8": lambda month: 1.2 * (month > 8),
    "Sudden, after month 11": lambda month: 1.2 * (month > 11),
}


def accuracies(angle, seed):
    random = np.random.default_rng(seed)
    month = np.r_[np.sort(random.random(PAST)) * 12, 12 + random.random(FUTURE) * 2]
    x, turn = random.normal(size=(len(month), 6)), angle(month)
    signal = 3 * (x[:, 0] * np.cos(turn) + x[:, 1] * np.sin(turn)) + x[:, 2]
    y = signal + random.logistic(size=len(month)) > 0
    dates = pd.Timestamp("2021-01-01") + pd.to_timedelta((month * 30.4).astype(int), "D")
    X = pd.DataFrame(x, columns=list("abcdef")).assign(date=dates)
    models = (TemporalClassifier(period="month", strategy=name, trees=False) for name in STRATEGIES)
    return [100 * each.fit(X[:PAST], y[:PAST]).score(X[PAST:], y[PAST:]) for each in models]


rows = [
    [name, *np.mean([accuracies(angle, seed) for seed in range(SEEDS)], axis=0)]
    for name, angle in ANGLES.items()
]
print(tabulate(rows, ["Drift", *STRATEGIES], "pipe", floatfmt=".1f"))
