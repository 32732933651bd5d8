"""New rows whose column is plainly of another kind are named, and ordinary ones are not."""

import numpy as np
import pandas as pd
import pytest

from twa import TemporalRegressor

RANDOM, COUNT = np.random.default_rng(0), 800
X = pd.DataFrame(
    {
        "date": pd.date_range("2021", periods=COUNT),
        "grams": RANDOM.uniform(0, 900, COUNT),
        "income": np.append(1e7, RANDOM.lognormal(3, 0.5, COUNT - 1)),
        "sparse": np.where(RANDOM.random(COUNT) < 0.7, np.nan, RANDOM.random(COUNT)),
        "shop": RANDOM.choice(["north", "south", ""], COUNT, p=[0.5, 0.4, 0.1]),
    }
)
NEW, IS_KEPT = X[-100:], np.arange(100) < 15


@pytest.fixture(scope="module")
def model():
    return TemporalRegressor(steps=5, strategy="last", period=3).fit(X, RANDOM.random(COUNT))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"grams": NEW.grams / 1000}, "'grams' may be in another unit"),
        ({"income": NEW.income * 100}, "'income' may be in another unit"),
        ({"grams": NEW.grams.where(IS_KEPT)}, "'grams' is empty in 85% of the rows, and was in 0%"),
        ({"shop": np.where(IS_KEPT, "north", "")}, "'shop' is empty in 85%"),
    ],
)
def test_a_column_of_another_kind_is_named(model, change, words):
    with pytest.warns(UserWarning, match=words):
        model.predict(NEW.assign(**change))


@pytest.mark.filterwarnings("error")
def test_a_usually_empty_column_a_fall_by_half_and_a_few_small_rows_are_not(model):
    assert len(model.predict(NEW.assign(grams=NEW.grams / 2))) == 100
    assert len(model.predict(NEW.dropna().nsmallest(2, "grams"))) == 2
