"""The scores of some outputs, as scikit-learn defines them."""

from typing import NamedTuple

import numpy as np

from twa.fit.reading.table import Floats
from twa.fit.report.labelled import Labelled

TITLES = {
    "log_loss": "Log loss",
    "auc": "AUC",
    "average_precision": "Average precision",
    "accuracy": "Accuracy",
    "rmse": "RMSE",
    "mae": "MAE",
    "coverage": "In the interval",
}
SHARES = ("accuracy", "coverage")
"""These are shown as percentages."""


class Catches(NamedTuple):
    """The weight of the rows of one class, and of the others, at or above each probability."""

    thresholds: Floats
    """From the highest down."""
    right: Floats
    wrong: Floats

    @property
    def recall(self) -> Floats:
        return self.right / self.right[-1]

    @property
    def precision(self) -> Floats:
        return self.right / (self.right + self.wrong)

    def auc(self) -> float:
        false_alarms = np.append(0, self.wrong / self.wrong[-1])
        return float(np.trapezoid(np.append(0, self.recall), false_alarms))

    def average_precision(self) -> float:
        return float(np.diff(self.recall, prepend=0) @ self.precision)


def catches(rows: Labelled, outputs: Floats, label: int) -> Catches:
    negated, which = np.unique(-outputs[:, label], return_inverse=True)
    is_right = rows.labels == label
    right, wrong = (np.bincount(which, rows.weights * each) for each in (is_right, ~is_right))
    return Catches(-negated, right.cumsum(), wrong.cumsum())


def scores(rows: Labelled, outputs: Floats) -> dict[str, float]:
    """The first is the error. One that these rows or outputs do not define is NaN."""
    if not rows.classes:
        coverage = np.nan
        if outputs.shape[1] > 1:
            coverage = rows.mean((outputs[:, 1] <= rows.labels) & (rows.labels <= outputs[:, 2]))
        mae = rows.mean(np.abs(outputs[:, 0] - rows.labels))
        return {"rmse": rows.error(outputs), "mae": mae, "coverage": coverage}

    auc = precision = np.nan
    present = np.unique(rows.labels).tolist()
    if len(present) > 1:
        ranked = present if rows.sought is None else [rows.sought]
        each = (catches(rows, outputs, label) for label in ranked)
        auc, precision = np.mean([(c.auc(), c.average_precision()) for c in each], axis=0).tolist()
    return {
        "log_loss": rows.error(outputs),
        "auc": auc,
        "average_precision": precision,
        "accuracy": rows.mean(outputs.argmax(axis=1) == rows.labels),
    }
