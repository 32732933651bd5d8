"""Which labels are classes, which are numbers, and which rows count."""

import numpy as np
import pandas as pd
import pytest
from helpers.own_data import fit

from twa import TemporalRegressor
from twa.fit.columns.labels import TaskIsOpen
from twa.fit.columns.rows import read_rows
from twa.fit.model import FittedModel
from twa.fit.reading.description import Description

ROWS = 600
ORDINARY = 40 + np.arange(ROWS) % 97 / 4


def rows_of(labels, **roles):
    days = pd.date_range("2020-01-01", periods=ROWS)
    table = pd.DataFrame({"day": days, "x": np.arange(ROWS) % 7, "y": np.resize(labels, ROWS)})
    table.to_csv("t.csv", index=False)
    return read_rows(Description(files="t.csv", time="day", label="y", **roles))


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ([0, 1], 2),
        ([0.5, 7.25], 2),
        (["1", "1.0", "2"], 2),
        (["low", "high", "3"], 3),
        ([1, 1.5, 2], 0),
        (np.arange(301), 0),
    ],
)
def test_labels_that_leave_no_doubt(labels, classes):
    assert len(rows_of(labels).classes) == classes


@pytest.mark.parametrize("labels", [[0, 1, 2], [100.0, 200.0, 404.0], np.arange(300)])
def test_other_whole_numbers_need_a_task(labels):
    with pytest.raises(TaskIsOpen, match=r"--task regression if .* or --task classification"):
        rows_of(labels)
    assert not rows_of(labels, task="regression").classes
    assert len(rows_of(labels, task="classification").classes) == len(labels)
    assert len(rows_of(labels, category="y").classes) == len(labels)


def test_a_refit_has_the_task_of_the_fit_in_its_folder(capsys):
    quick = ["--seeds", "1", "--steps", "5", "--strategy", "last", "--period", "3", "--out", "out"]
    command = ["t.csv", "--time", "day", "--label", "y", *quick]
    rows_of([0, 1, 1, 0, 1])
    assert fit(*command) == 0
    rows_of([0, 1, 2, 0, 1], task="regression")
    assert fit(*command) == 0
    assert FittedModel.load("out").card.classes == ("0", "1", "2")
    assert fit(*command, "--task", "regression") == 0
    capsys.readouterr()
    assert fit(*command, "--dry-run") == 0
    assert "regression" in capsys.readouterr().out
    assert fit(*command, "--out", "another") == 1


@pytest.mark.parametrize(
    ("odd", "skipped"),
    [
        ([1e9, -88_888, 99_990, 9999], 0),
        ([999_999, -9999, 9999.99], 3),
        ([99], 0),
        ([-99] * 60, 60),
    ],
)
def test_only_far_off_nines_are_gaps(odd, skipped):
    labels = np.append(odd, ORDINARY)[:ROWS]
    assert len(rows_of(labels).labels) == ROWS - skipped
    assert len(rows_of(labels, keep="y").labels) == ROWS


def test_a_price_of_nines_among_prices_is_a_label():
    assert rows_of([199, 499, 999, 1499.5]).labels.sum() == 150 * 3196.5


def test_a_score_counts_a_huge_label_and_leaves_out_only_a_placeholder():
    X = pd.DataFrame({"date": pd.date_range("2020", periods=ROWS), "x": np.arange(ROWS) % 7})
    model = TemporalRegressor(steps=5, strategy="last", period=3).fit(X[:300], ORDINARY[:300])
    labels = np.append([-9999, 70_000], ORDINARY[302:])
    found = model.check(X[300:], labels).scores.set_index("period").loc["all new rows"]
    errors = (model.predict(X[300:]) - labels)[1:]
    assert (found.rows, found.rmse) == (299, pytest.approx(np.sqrt(np.mean(errors**2))))
