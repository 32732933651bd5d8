"""The parts of an ensemble, each against values worked out in another way."""

import lightgbm
import numpy as np
import pandas as pd
import pytest

from twa.data.store import Chunk, Dataset, Store, prepared
from twa.fit.ensembling import PRIOR, EnsembleFold, choose_shares
from twa.fit.trees.boosting import forest_of
from twa.fit.trees.effects import Terms
from twa.fit.trees.links import Linear, TwoClasses
from twa.fit.trees.ridge import fit_effect
from twa.fit.trees.series import build_history, lags_from_random_origins

DAY = 86_400.0
PLAIN = Linear(0.0, 1.0, None)


@pytest.mark.parametrize(("classes", "leaves"), [(1, 31), (1, 2), (3, 7)])
def test_a_forest_gives_what_lightgbm_does(classes, leaves):
    random = np.random.default_rng(0)
    inputs = random.normal(size=(3000, 4)).astype(np.float32)
    inputs[:, 0] = random.integers(0, 12, 3000)
    score = inputs[:, 0] % 3 + inputs[:, 1] * inputs[:, 2] + inputs[:, 3]
    inputs[::7, 1] = np.nan
    settings = {"verbosity": -1, "num_threads": 1, "num_class": classes, "num_leaves": leaves}
    settings["objective"] = "l2" if classes == 1 else "multiclass"
    labels = score if classes == 1 else np.digitize(score, [0, 2])
    rows = lightgbm.Dataset(inputs[:2000], labels[:2000], categorical_feature=[0])
    booster = lightgbm.train(settings, rows, 20)
    inputs[2000::5, 2] = np.nan  # Training had no gap here, and had neither of the codes below.
    inputs[2001:2100:2, 0], inputs[2100:2200:2, 0] = -1, 40

    trees = [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]
    expected = booster.predict(inputs, raw_score=True, num_threads=1).reshape(3000, -1)
    assert forest_of(trees, classes)(inputs) == pytest.approx(expected, abs=1e-9)


def monthly(shops=3, months=60):
    times = pd.date_range("2015-01-01", periods=months, freq="MS").as_unit("s").astype("int64")
    labels = np.random.default_rng(0).uniform(1, 9, (shops * months, 1))
    return np.repeat(np.arange(shops), months), np.tile(times, shops).astype(float), labels


def arrays_of(lags):
    parts = [lags.level, *lags.spans, *lags.seasons, *lags.season_levels]
    return np.hstack([*parts, lags.context])


def test_a_history_has_the_last_value_the_last_year_and_the_same_month():
    shops, times, labels = monthly()
    history = build_history(shops, times, labels, are_dates=True)
    own = labels[60:120, 0]
    found = history.lags(np.array([1, 77]), times[[53, 53]], origins=times[[50, 50]])
    assert found.spans[0][0] == pytest.approx(own[50])
    assert found.level[0] == pytest.approx(own[39:51].mean())
    assert found.seasons[0][0] == pytest.approx(own[41])
    assert found.seasons[1][0] == pytest.approx(own[[41, 29, 17, 5]].mean())
    assert np.isnan(found.level[1]).all()  # A new series.


def test_labels_after_a_rows_origin_change_none_of_its_history():
    shops, times, labels = monthly()

    def lags_of(labels):
        history = build_history(shops, times, labels, are_dates=True)
        return lags_from_random_origins(history, shops, times, 400 * DAY, np.random.default_rng(0))

    before = lags_of(labels)
    origins = times - before.context[:, 0]
    assert 25 * DAY < (times - origins).min() < 35 * DAY < 370 * DAY < (times - origins).max()
    for change in times[[10, 30, 50]]:
        after = lags_of(np.where(times[:, None] >= change, 1e9, labels))
        is_same = np.isclose(arrays_of(before), arrays_of(after), 0, 0, equal_nan=True).all(axis=1)
        assert is_same[origins < change].all()
        assert not is_same[origins >= change].any()


def test_an_effect_is_a_shrunk_mean_that_does_not_see_its_own_row():
    random = np.random.default_rng(0)
    codes = np.r_[np.arange(4000) % 200, 200 + np.arange(100)]
    labels = np.r_[random.normal(size=200)[codes[:4000]], np.full(100, 5.0)][:, None]
    terms = Terms(np.arange(4100), codes, np.ones(4100))
    effect, out_of_fold = fit_effect(0, terms, np.zeros((4100, 1)), labels, np.ones(4100), PLAIN)
    assert effect.scores[1:201] == pytest.approx(labels[:200] * 20 / 20.1, rel=1e-6)
    assert not out_of_fold[4000:].any()  # Each of those values occurs once.
    assert effect(Terms(np.arange(1), np.array([999]), np.ones(1)), 1) == 0


def fold(rows, right):
    """A fold of two classes. The member that is `right` knows them, and the rest all but guess."""
    labels = (np.arange(rows) % 2.0)[:, None]
    predictions = [0.5 + (0.4 if name == right else 0.01) * (2 * labels - 1) for name in PRIOR]
    domains, weights, ahead = np.zeros(rows, int), np.ones(rows), np.zeros(rows)
    return EnsembleFold.of(predictions, labels, TwoClasses(2), domains, weights, ahead)


def test_shares_follow_the_backtests_by_their_rows_and_hedge_when_they_cannot_tell():
    def shares(*folds):
        return choose_shares(range(len(folds)), folds.__getitem__, TwoClasses(2), PRIOR)[0]

    assert shares(fold(2000, "trees alone"))["trees alone"] > 0.95
    assert shares(fold(2000, "the network"), fold(20, "trees alone"))["the network"] > 0.95
    undecided = shares(fold(2000, None))
    assert len(undecided) == 3
    assert max(undecided.values()) < 0.6


def test_weighted_rows_are_drawn_in_proportion():
    weights = np.array([0.5, 0.5, 3, 2, 1, 0.5, 0.25, 0.25])
    chunk = Chunk("1", np.zeros((8, 1)), np.zeros(8), weights)
    store = Store(prepared("features", {"1": 1}, Dataset([], [chunk])))
    draws = [store.shuffled(store.rows(0), np.random.default_rng(seed)) for seed in range(400)]
    assert np.bincount(np.concatenate(draws)) / 400 == pytest.approx(weights, abs=0.08)
