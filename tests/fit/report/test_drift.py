"""Drift that is none, or that does not matter, and decay that is none."""

import numpy as np
import pandas as pd

from twa import TemporalRegressor
from twa.fit.report.calendar import calendar_columns
from twa.fit.report.drift import Drift, Values, ranked
from twa.fit.report.verdicts import on_drift


def calendar_among(days, **columns):
    values = {
        name: Values(*((each, None) if each.dtype.kind in "iuf" else named(each)))
        for name, each in ((name, np.asarray(each)) for name, each in columns.items())
    }
    return calendar_columns(values, days.as_unit("s").asi8.astype(float), are_dates=True)


def named(texts):
    codes, names = pd.factorize(texts)
    return codes.astype(float), dict(enumerate(names))


def test_columns_that_restate_the_calendar_are_told_from_those_that_drift():
    days = pd.date_range("2020-01-01", periods=1000)
    calendar = {
        "year": days.year - 2000,
        "week": days.isocalendar().week.astype(int),
        "month": days.month_name(),
        "season": days.month % 12 // 3,
    }
    others = {
        "price": days.year**2,
        "age": np.arange(1000) % 11,
        "warmth": np.sin(days.day_of_year),
    }
    assert calendar_among(days, **calendar, **others) == list(calendar)
    spring = days[:150]
    assert calendar_among(spring, name=spring.month_name(), price=spring.month**2) == ["name"]


def test_a_large_drift_in_an_idle_column_is_not_the_one_that_matters():
    drifts = [Drift("idle", 0.9, True, "it moved"), Drift("used", 0.1, True, "it crept")]
    importance = {"idle": 0.001, "used": 0.05, "still": 3.0}
    assert on_drift(ranked(drifts, importance), []).headline.endswith("most is in 'used'.")
    alone = on_drift(ranked(drifts[:1], importance), [])
    assert alone.headline == "No column that matters has drifted."
    assert "'idle'" in alone.evidence


def test_rows_of_its_own_time_have_not_taught_the_effects_of_a_large_category():
    random, count = np.random.default_rng(0), 3000
    days, customers = (
        pd.date_range("2021", periods=count, freq="8h"),
        random.integers(900, size=count),
    )
    X = pd.DataFrame({"date": days, "customer": [f"c{each}" for each in customers]})
    X["month"] = days.month
    y = 2 * random.normal(size=900)[customers] + random.normal(size=count)
    report = TemporalRegressor(steps=20, period=4).fit(X, y).report(X, y)
    assert "It decays" not in str(report)
    assert "'month'" not in str(report)
