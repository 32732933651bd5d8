"""What a refit would gain, estimated by correcting a model's outputs on the new rows themselves.

Each row's correction is fitted on other stretches of time, so noise cannot pass for a gain.
"""

from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from twa.data.encoding import Matrix
from twa.fit.reading import limits
from twa.fit.reading.table import Floats, drawn_positions
from twa.fit.report.metrics import LabelledRows
from twa.fit.report.noise import PairedTest

_FOLDS, _STRETCHES = 3, 30
_MIN_ROWS_FOR_TREES, _MAX_ROWS, _MAX_OUTPUTS = 200, 20_000, 1_000_000
_MIN_GAIN, _MIN_GAIN_OF_CONSTANT = 0.03, 0.02
"""What a refit must save to be worth it, as shares of the model's error and of a constant's.

Without the second, a model that is all but perfect would be due for being a little unsure.
"""
_ROUNDS = 30
_TREES = {
    "learning_rate": 0.15,
    "num_leaves": 6,
    "min_data_in_leaf": 5,
    "lambda_l2": 2.0,
    "num_threads": 1,
    "force_col_wise": True,
    "verbosity": -1,
}


@dataclass(frozen=True)
class Inputs:
    """A table's columns of numbers and of categories' codes."""

    values: Matrix
    categories: list[int]
    """The positions of the columns that hold codes."""

    def only(self, rows: Any) -> "Inputs":
        return Inputs(self.values[rows], self.categories)


@dataclass(frozen=True)
class RefitGain:
    test: PairedTest
    """The corrected outputs against the model's own."""
    constant_error: float
    saw_inputs: bool
    """Whether a change in what the inputs mean was sought too, beside one of level and scale."""

    @property
    def is_large(self) -> bool:
        least = max(_MIN_GAIN * self.test.theirs, _MIN_GAIN_OF_CONSTANT * self.constant_error)
        return self.test.theirs - self.test.ours > least

    @property
    def is_clear(self) -> bool:
        return self.is_large and self.test.is_better


def refit_gain(rows: LabelledRows, outputs: Floats, inputs: Inputs | None) -> RefitGain:
    """The better of two corrections: a new level and scale, and small trees on top of those."""
    drawn = drawn_positions(len(rows), min(_MAX_ROWS, _MAX_OUTPUTS // outputs.shape[1]))
    rows, outputs = rows.only(drawn), outputs[drawn]
    has_trees = len(rows) >= _MIN_ROWS_FOR_TREES and len(rows.classes) <= limits.CLASSES_FOR_TREES
    inputs = inputs.only(drawn) if inputs and has_trees else None

    scores = np.log(outputs.clip(1e-6)) if rows.classes else outputs[:, :1].astype(np.float64)
    recalibrated, boosted = np.empty_like(scores), np.empty_like(scores)
    folds = np.arange(len(rows)) * _STRETCHES // len(rows) % _FOLDS
    for fold in range(_FOLDS):
        is_test = folds == fold
        base = _recalibrated(rows.only(~is_test), scores[~is_test], scores)
        recalibrated[is_test] = base[is_test]
        if inputs:
            added = _trees(rows.only(~is_test), inputs.only(~is_test), base[~is_test], inputs)
            boosted[is_test] = (base + added)[is_test]

    gains = [
        RefitGain(
            PairedTest.of(rows, softmax(each, axis=1) if rows.classes else each, outputs),
            constant_error=rows.error(rows.repeated(rows.constant())),
            saw_inputs=inputs is not None,
        )
        for each in ([recalibrated, boosted] if inputs else [recalibrated])
    ]
    return min(gains, key=lambda gain: (not gain.is_clear, gain.test.ours))


def _recalibrated(train: LabelledRows, train_scores: Floats, scores: Floats) -> Floats:
    """`scores` with the slope and the intercepts that suit the training rows best."""
    weights = train.weights / train.weights.mean()
    if not train.classes:
        mean, errors = train.mean(train_scores[:, 0]), train.labels - train_scores[:, 0]
        centred = train_scores[:, 0] - mean
        slope = train.mean(centred * errors) / (train.mean(centred**2) or np.inf)
        return scores + train.mean(errors) + slope * (scores - mean)

    targets = np.eye(len(train.classes))[train.labels]

    def loss(changes: Floats) -> tuple[float, Floats]:
        """The log loss and its gradient. A slight penalty keeps an absent class possible."""
        logs = log_softmax((1 + changes[0]) * train_scores + changes[1:], axis=1)
        errors = weights[:, None] * (np.exp(logs) - targets)
        gradient = np.append((errors * train_scores).sum(), errors.sum(axis=0))
        return changes @ changes / 4 - weights @ (logs * targets).sum(
            axis=1
        ), gradient + changes / 2

    changes = minimize(loss, np.zeros(1 + len(train.classes)), jac=True, method="L-BFGS-B").x
    corrected: Floats = (1 + changes[0]) * scores + changes[1:]
    return corrected


def _trees(train: LabelledRows, train_inputs: Inputs, base: Floats, inputs: Inputs) -> Floats:
    """What trees that are fitted on the training rows' errors add to the scores of `inputs`."""
    settings = _TREES | {"objective": "multiclass", "num_class": len(train.classes)}
    labels, start, unit = train.labels, base, 1.0
    if not train.classes:
        errors = train.labels - base[:, 0]
        unit = float(errors.std()) or 1.0  # LightGBM holds its labels in single precision.
        settings, labels, start = _TREES | {"objective": "l2"}, errors / unit, np.zeros(len(train))
    else:
        settings |= {"max_delta_step": 2.0}
    examples = lightgbm.Dataset(
        train_inputs.values,
        labels,
        weight=train.weights / train.weights.mean(),
        init_score=start,
        categorical_feature=inputs.categories,
        params=settings,
    )
    booster = lightgbm.train(settings, examples, _ROUNDS)
    added = booster.predict(inputs.values, raw_score=True, num_threads=1)
    return unit * np.asarray(added).reshape(len(inputs.values), -1)
