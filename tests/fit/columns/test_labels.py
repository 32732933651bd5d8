"""Any label goes in and comes back as itself, and numbers in outputs read back exactly."""

import csv
import json
import pickle
from datetime import date
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers.own_data import twa
from hypothesis import example, given, settings
from hypothesis import strategies as st

from twa import TemporalClassifier, TemporalRegressor
from twa.errors import UserError
from twa.fit.columns.rows import read_rows
from twa.fit.export.model import Export
from twa.fit.export.writing import export
from twa.fit.reading.description import Description

ROW = np.arange(120)
KIND = ROW % 3
X = pd.DataFrame({"date": pd.date_range("2024-01-01", periods=120), "x": KIND + ROW % 7 / 20})
QUICK = {"steps": 25, "strategy": "last", "period": 3, "keep": ["x"]}
LETTERS = st.integers(0, 0xD7FF).map(chr) | st.sampled_from(
    " \t\r\n\"',=-.01\u0301\ufeff\U0001f600"
)
pytestmark = pytest.mark.filterwarnings("ignore:The column 'x' all but gives")


def three(values):
    return st.lists(values, min_size=3, max_size=3, unique=True)


def written(estimator, name):
    estimator.save("model")
    X.to_csv("rows.csv", index=False)
    assert twa("predict", "model", "rows.csv", "-o", name) == 0
    return Path(name)


@settings(max_examples=10)
@given(
    three(st.lists(LETTERS, max_size=4).map("".join))
    | three(st.integers(-(2**63), 2**63 - 1))
    | three(st.floats(allow_nan=False, allow_infinity=False))
)
@example(["\u00e9", "e\u0301", "\ufeff\u00e9"])
@example(["", " ", "\u200b"])
@example(["1", "1.0", "NA"])
@example(['a\r"b', "c,\nd", "e\0"])
@example([1e10, 1e10 + 1, 1e-11])
def test_any_class_comes_back_from_the_estimator_and_from_its_saved_model(labels):
    y = [labels[kind] for kind in KIND]
    estimator = TemporalClassifier(**QUICK).fit(X, pd.Series(y))
    assert pickle.loads(pickle.dumps(estimator)).predict(X).tolist() == y
    records = json.loads(written(estimator, "out.json").read_text())
    assert [record["prediction"] for record in records] == y


@pytest.mark.parametrize(
    "labels",
    [
        pd.to_timedelta([1, 2, 36], "h"),
        pd.date_range("2024-01-01", periods=3, tz="Asia/Tokyo"),
        [date(2024, 1, day) for day in (1, 2, 3)],
        [Decimal("0.10"), Decimal(2), Decimal("1e30")],
        [2**70, 2**70 + 1, -1],
        np.float32([0.1, 0.2, 1e10]),
        pd.cut([1, 5, 9], 3),
    ],
)
def test_classes_of_other_types_come_back(labels):
    y = pd.Series(labels)[KIND]
    estimator = TemporalClassifier(**QUICK).fit(X, y)
    assert pd.Series(estimator.predict(X)).tolist() == y.tolist()
    assert pd.read_parquet(written(estimator, "out.parquet")).prediction.nunique() == 3


def test_a_frame_of_one_column_is_a_label_and_a_gap_in_it_is_skipped():
    y = pd.Series(["a", "b", "c"])[KIND].reset_index(drop=True)
    with pytest.warns(UserWarning, match="Skipped: 1 row with no label"):
        estimator = TemporalClassifier(**QUICK).fit(X, y.mask(ROW == 5).to_frame())
    assert estimator.predict(X).tolist() == y.tolist()
    regressor = TemporalRegressor(**QUICK).fit(X, pl.DataFrame({"y": KIND}), np.ones((120, 1)))
    assert regressor.score(X, KIND) > 0.9


@pytest.mark.parametrize(
    ("kind", "y", "message"),
    [
        (TemporalClassifier, np.zeros((120, 2)), r"one column, but has the shape \(120, 2\)"),
        (TemporalClassifier, KIND[1:], "one label for each of the 120 rows"),
        (TemporalClassifier, pd.Series([1, "a"] * 60), "y mixes types"),
        (TemporalRegressor, ["a", "b"] * 60, "y must hold numbers"),
    ],
)
def test_what_is_no_label_is_refused_with_its_cause(kind, y, message):
    with pytest.raises(UserError, match=message):
        kind(**QUICK).fit(X, y)


def test_measurements_are_not_taken_for_classes():
    with pytest.raises(ValueError, match="continuous"):
        TemporalClassifier(**QUICK).fit(X, ROW / 7)


@pytest.mark.parametrize("start", [pd.Timedelta(0), pd.Timestamp("2024-05-01")])
def test_durations_and_dates_are_predicted_as_such(start):
    y = pd.Series(start + pd.to_timedelta(5 + 10 * KIND, "h"))
    with pytest.warns(UserWarning, match="Skipped: 3 rows with no label"):
        estimator = TemporalRegressor(**QUICK).fit(X, y.mask(ROW % 40 == 7))
    found, (low, high) = estimator.predict(X), estimator.predict_interval(X).T
    assert found.dtype == low.dtype == y.dtype
    assert (y - found).abs().mean() < pd.Timedelta(hours=2.5)
    assert ((low <= found) & (found <= high)).all()
    assert estimator.score(X, y.dt.as_unit("ms")) > 0.85
    assert np.array_equal(pd.read_parquet(written(estimator, "out.parquet")).prediction, found)
    parse = pd.to_timedelta if y.dtype.kind == "m" else pd.to_datetime
    assert np.array_equal(parse(pd.read_csv(written(estimator, "out.csv")).prediction), found)
    records = json.loads(written(estimator, "out.json").read_text())
    assert np.array_equal(parse([record["prediction"] for record in records]), found)
    assert abs(pd.Series(exported(estimator).predict(X)) - found).max() < pd.Timedelta(seconds=1)


def exported(estimator):
    export(estimator.model_, None, Path("m.zip"), [])
    return Export("m.zip")


def test_a_column_of_durations_may_come_in_another_unit():
    waits = X.assign(x=pd.to_timedelta(KIND + 1, "h").as_unit("s"))
    estimator = TemporalRegressor(**QUICK).fit(waits, KIND)
    in_nanoseconds = waits.assign(x=waits.x.dt.as_unit("ns"))
    assert estimator.predict(in_nanoseconds) == pytest.approx(estimator.predict(waits))


@pytest.mark.parametrize(("origin", "unit"), [(0, 1e-11), (1e12, 0.01), (0, 1e100), (0, 1e-100)])
def test_large_and_tiny_numbers_are_learnt_and_read_back_exactly(origin, unit):
    y = origin + unit * KIND
    estimator = TemporalRegressor(**QUICK | {"strategy": "auto"}).fit(X, y)
    expected = np.c_[estimator.predict(X), estimator.predict_interval(X)]
    assert np.abs(expected[:, 0] - y).mean() < unit / 4
    with written(estimator, "out.csv").open() as file:
        assert [list(map(float, row)) for row in list(csv.reader(file))[1:]] == expected.tolist()
    lines = written(estimator, "out.jsonl").read_text().splitlines()
    assert [list(json.loads(line).values()) for line in lines] == expected.tolist()


def test_a_csv_gives_back_odd_labels_and_exact_probabilities():
    y = pd.Series(["a\rb", "c,\n", ' "'])[KIND]
    estimator = TemporalClassifier(**QUICK).fit(X, y)
    with written(estimator, "out.csv").open(newline="") as file:
        _, *rows = csv.reader(file)
    assert [row[0] for row in rows] == y.tolist()
    shares = estimator.model_.predict(X).iloc[:, 1:]
    assert [list(map(float, row[1:])) for row in rows] == shares.to_numpy().tolist()


def test_a_files_class_keeps_its_commonest_spelling():
    y = np.where(KIND == 0, "tea", np.where(ROW < 9, "caf\u00e9", "cafe\u0301"))
    X.assign(y=y).to_csv("t.csv", index=False)
    assert read_rows(Description(files="t.csv", time="date", label="y")).classes == [y[-1], "tea"]
