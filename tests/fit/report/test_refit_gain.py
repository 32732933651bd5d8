"""`twa score` asks for a refit when one would help, for a model that was right in its time."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit

from twa.fit.report.metrics import LabelledRows
from twa.fit.report.noise import ErrorLevel
from twa.fit.report.refit_advice import ScoredModel
from twa.fit.report.refit_gain import Inputs

COUNT = 3000


def amounts(random, noise=1, slope=3, huge=None):
    x = random.normal(size=(COUNT, 3))
    labels = 50 + slope * x[:, 0] + random.normal(0, noise, COUNT)
    if huge:
        rows = np.argsort(x[:, 2] if huge == "explained" else random.random(COUNT))[:20]
        labels[rows] += 300
    return x, labels, 50 + 3 * x[:, :1], []


def events(random, rate=1.0, turn=0):
    x = random.normal(size=(COUNT, 3))
    believed = expit(1.5 * x[:, 0] - 2.8)
    truth = expit(1.5 * x[:, 0] + turn * x[:, 1] - 2.8)
    labels = (random.random(COUNT) < rate * truth).astype(int)
    return x, labels, np.c_[1 - believed, believed], ["0", "1"]


def advice(seed, draw, has_inputs=True, **change):
    def rows_and_outputs(**change):
        x, labels, outputs, classes = draw(random, **change)
        return x, LabelledRows(1.0 + np.arange(COUNT), labels, np.ones(COUNT), classes), outputs

    random = np.random.default_rng(seed)
    _, past, promised = rows_and_outputs()
    x, rows, outputs = rows_and_outputs(**change)
    record = SimpleNamespace(promise=ErrorLevel.of(past, promised))
    inputs = Inputs(x.astype(np.float32), []) if has_inputs else None
    model = ScoredModel("m", record, 0.0, "number", rows, outputs, past.constant(), [], [], inputs)
    return model.advice


@pytest.mark.parametrize(
    ("draw", "change", "is_due"),
    [
        (amounts, {}, False),
        (events, {}, False),
        (amounts, {"noise": 3}, False),
        (events, {"rate": 0.5}, True),
        (events, {"rate": 2}, True),
        (events, {"turn": 1.5}, True),
        (amounts, {"huge": "explained"}, True),
        (amounts, {"huge": "at random"}, None),
    ],
)
def test_it_is_right_in_at_least_17_of_20_trials(draw, change, is_due):
    assert sum(advice(seed, draw, **change)[0] is is_due for seed in range(20)) >= 17


def test_without_columns_a_new_scale_is_found_and_a_mere_rise_is_left_open():
    assert advice(0, amounts, has_inputs=False, slope=4)[0] is True
    is_due, finding = advice(0, amounts, has_inputs=False, noise=3)
    assert is_due is None
    assert "may be noise in the labels" in finding.evidence
