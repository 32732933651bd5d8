"""The parts of a committee, each against values worked out in another way."""

import lightgbm
import numpy as np
import pandas as pd
import pytest

from twa.data.store import Chunk, Dataset, Store, prepared
from twa.fit.trees.chronicle import history_of
from twa.fit.trees.effects import Terms
from twa.fit.trees.growing import forest_of
from twa.fit.trees.links import Linear, TwoClasses
from twa.fit.trees.members import as_if_ahead
from twa.fit.trees.ridge import learn_effect
from twa.fit.trees.sharing import Backtest, shares_from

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


def arrays_of(recalled):
    parts = [recalled.level, *recalled.spans, *recalled.seasons, *recalled.seasons_levels]
    return np.hstack([*parts, recalled.circumstances])


def test_a_history_has_the_last_value_the_last_year_and_the_same_month():
    shops, times, labels = monthly()
    history = history_of(shops, times, labels, are_dates=True)
    own = labels[60:120, 0]
    found = history.recalled(np.array([1, 77]), times[[53, 53]], origins=times[[50, 50]])
    assert found.spans[0][0] == pytest.approx(own[50])
    assert found.level[0] == pytest.approx(own[39:51].mean())
    assert found.seasons[0][0] == pytest.approx(own[41])
    assert found.seasons[1][0] == pytest.approx(own[[41, 29, 17, 5]].mean())
    assert np.isnan(found.level[1]).all()  # A new series.


def test_labels_after_a_rows_origin_change_none_of_its_history():
    shops, times, labels = monthly()

    def lessons(labels):
        history = history_of(shops, times, labels, are_dates=True)
        return as_if_ahead(history, shops, times, 400 * DAY, np.random.default_rng(0))

    before = lessons(labels)
    origins = times - before.circumstances[:, 0]
    assert 25 * DAY < (times - origins).min() < 35 * DAY < 370 * DAY < (times - origins).max()
    for change in times[[10, 30, 50]]:
        after = lessons(np.where(times[:, None] >= change, 1e9, labels))
        is_same = np.isclose(arrays_of(before), arrays_of(after), 0, 0, equal_nan=True).all(axis=1)
        assert is_same[origins < change].all()
        assert not is_same[origins >= change].any()


def test_an_effect_is_a_shrunk_mean_that_does_not_see_its_own_row():
    random = np.random.default_rng(0)
    codes = np.r_[np.arange(4000) % 200, 200 + np.arange(100)]
    labels = np.r_[random.normal(size=200)[codes[:4000]], np.full(100, 5.0)][:, None]
    terms = Terms(np.arange(4100), codes, np.ones(4100))
    effect, unseen = learn_effect(0, terms, np.zeros((4100, 1)), labels, np.ones(4100), PLAIN)
    assert effect.scores[1:201] == pytest.approx(labels[:200] * 20 / 20.1, rel=1e-6)
    assert not unseen[4000:].any()  # Each of those values occurs once.
    assert effect(Terms(np.arange(1), np.array([999]), np.ones(1)), 1) == 0


def backtest(rows, right):
    """Of two classes. The member that is `right` knows them, and the others all but guess."""
    labels = (np.arange(rows) % 2.0)[:, None]
    members = "the network", "the network with trees", "trees alone", "a constant"
    opinions = {name: 0.5 + (0.4 if name == right else 0.01) * (2 * labels - 1) for name in members}
    return Backtest(opinions, labels, np.zeros(rows, int), np.ones(rows), np.zeros(rows))


def test_shares_follow_the_backtests_by_their_rows_and_hedge_when_they_cannot_tell():
    def shares(*backtests):
        return shares_from(backtests, TwoClasses(2), has_series=False)

    assert shares(backtest(2000, "trees alone"))["trees alone"] > 0.95
    assert shares(backtest(2000, "the network"), backtest(20, "trees alone"))["the network"] > 0.95
    undecided = shares(backtest(2000, None))
    assert len(undecided) == 3
    assert max(undecided.values()) < 0.6


def test_weighted_rows_are_drawn_in_proportion():
    weights = np.array([0.5, 0.5, 3, 2, 1, 0.5, 0.25, 0.25])
    chunk = Chunk("1", np.zeros((8, 1)), np.zeros(8), weights)
    store = Store(prepared("features", {"1": 1}, Dataset([], [chunk])))
    draws = [store.shuffled(store.rows(0), np.random.default_rng(seed)) for seed in range(400)]
    assert np.bincount(np.concatenate(draws)) / 400 == pytest.approx(weights, abs=0.08)
