"""Scores, drift and verdicts, on predictions whose quality is known."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn import metrics

from twa.fit.columns.dates import DAY
from twa.fit.report.drift import Distribution, Drift, Values, drift_of_share, ranked
from twa.fit.report.holdout import CONSTANT, MODEL, TREES, Holdout
from twa.fit.report.metrics import LabelledRows, scores
from twa.fit.report.noise import ErrorLevel
from twa.fit.report.refit_advice import ScoredModel, which_is_better
from twa.fit.report.verdicts import verdicts
from twa.fit.report.wording import duration

STILL = Drift("the labels", 0.0, False, "")


def events(seed, count=6000, days=180):
    """Rows with rare events, and their true logits."""
    random = np.random.default_rng(seed)
    logits = 2 * random.normal(size=count) - 4.5
    labels = (random.random(count) < expit(logits)).astype(int)
    instants = np.ceil(np.linspace(0.01, days, count)) * DAY
    return LabelledRows(instants, labels, np.ones(count), ["0", "1"], 1), logits


def outputs_of(logits):
    return np.c_[expit(-logits), expit(logits)]


def validation_level(seed):
    rows, logits = events(seed + 1000, 1500)
    return ErrorLevel.of(rows, outputs_of(logits))


def headlines(rows, logits, seed=0, **baselines):
    overview = SimpleNamespace(
        span=lambda first: "spring", sources=2, periods=SimpleNamespace(time_format="date")
    )
    outputs = {MODEL: outputs_of(logits), CONSTANT: rows.repeated(rows.constant()), **baselines}
    holdout = Holdout(overview, rows, outputs, 0.0, validation_level(seed), {}, [], STILL)
    return [finding.headline for finding in verdicts(holdout)]


def scored(rows, logits, seed=0, name="m", trained_until=0.0):
    record = SimpleNamespace(promise=validation_level(seed))
    outputs = outputs_of(logits)
    return ScoredModel(name, record, trained_until, "date", rows, outputs, rows.constant(), [], [])


def test_scores_of_many_weighted_classes_with_ties_are_scikit_learns():
    random = np.random.default_rng(0)
    labels, weights = random.integers(4, size=500), random.uniform(0.1, 3, 500)
    one_hot = np.eye(4)[labels]
    outputs = softmax(one_hot + random.integers(3, size=(500, 4)), axis=1)
    found = scores(LabelledRows(np.arange(500.0), labels, weights, list("abcd")), outputs)
    given = {"sample_weight": weights}
    assert found == pytest.approx(
        {
            "log_loss": metrics.log_loss(labels, outputs, **given),
            "auc": metrics.roc_auc_score(labels, outputs, multi_class="ovr", **given),
            "average_precision": metrics.average_precision_score(one_hot, outputs, **given),
            "accuracy": metrics.accuracy_score(labels, outputs.argmax(axis=1), **given),
        }
    )


def test_a_model_of_rare_events_is_useful_although_its_accuracy_is_a_constants():
    rows, logits = events(0)
    assert ((logits > 0) == rows.labels).mean() < (rows.labels == 0).mean() + 0.01
    assert headlines(rows, logits)[0] == "The model is useful."


def test_a_model_that_is_worse_than_a_constant_is_not_to_be_used():
    rows, logits = events(0)
    assert headlines(rows, -9 - logits)[0].startswith("Do not use this model")
    is_due, finding = scored(rows, -9 - logits).advice
    assert is_due
    assert "do not use it" in finding.headline


def test_a_holdout_with_hardly_any_events_cannot_tell():
    rows, logits = events(0, count=60)
    assert "cannot tell" in headlines(rows, logits)[0]
    assert scored(rows, logits).advice[0] is None


def test_a_better_rival_is_named():
    rows, logits = events(0)
    assert "A simpler rival did better." in headlines(
        rows, logits / 2, **{TREES: outputs_of(logits)}
    )
    assert "It beats boosted trees." in headlines(rows, logits, **{TREES: outputs_of(logits / 2)})


def test_the_refit_is_due_at_the_age_where_the_model_breaks():
    rows, logits = events(0)
    broken = np.where(rows.instants > 120 * DAY, np.roll(logits, 1), logits)
    assert "It decays: refit it after about 4 months." in headlines(rows, broken)
    is_due, finding = scored(rows, broken).advice
    assert is_due
    assert "From 1970-05-02 on" in finding.evidence


def test_without_drift_a_refit_is_seldom_called_for():
    cases = [(*events(seed), seed) for seed in range(40)]
    assert sum("decays" in " ".join(headlines(*case)) for case in cases) <= 2
    assert sum(bool(scored(*case).advice[0]) for case in cases) <= 2


def test_harder_rows_are_no_decay():
    def level(noise):
        labels = np.random.default_rng(0).normal(0, noise, 3000)
        rows = LabelledRows(np.arange(3000.0), labels, np.ones(3000), [])
        return rows, ErrorLevel.of(rows, labels[:, None] / 2)

    (rows, calm), (_, wild) = level(1), level(3)
    assert not wild.is_worse_than(calm)
    assert ErrorLevel.of(rows, rows.labels[:, None] / 2 + 1).is_worse_than(calm)


def test_two_models_are_compared_only_on_rows_that_are_new_to_both():
    rows, logits = events(0)
    is_seen = rows.instants <= 90 * DAY
    by_heart = np.where(is_seen, 20.0 * rows.labels - 10, logits / 2)
    newer = scored(rows, by_heart, name="newer", trained_until=90 * DAY)
    finding = which_is_better([newer, scored(rows, logits, name="older")])
    assert finding.headline == "older is better than newer, beyond noise."
    assert f"trained on {is_seen.sum():,} rows" in newer.findings()[1].headline
    alike = which_is_better([scored(rows, logits), scored(rows, logits + 0.01)])
    assert alike.headline.startswith("Neither")


def test_drift_is_the_share_of_rows_that_moved_and_what_matters_comes_first():
    random = np.random.default_rng(0)
    distribution = Distribution.of(Values(random.random(20_000)))
    shifts = {"idle": 0.5, "weighty": 0.3, "still": 0}
    drifts = [distribution.drift(n, Values(random.random(5000) + s)) for n, s in shifts.items()]
    assert [each.size for each in drifts] == pytest.approx([0.5, 0.3, 0], abs=0.03)
    order = ranked(drifts, {"weighty": 0.2, "still": 0.9})
    assert [(each.name, each.is_clear) for each in order] == [
        ("weighty", True),
        ("idle", True),
        ("still", False),
    ]
    assert not distribution.drift("few", Values(random.random(30))).is_clear


def test_a_rare_label_that_triples_has_drifted():
    distribution = Distribution.of(Values((np.arange(9000) < 90) + 0.0, {0: "fine", 1: "fraud"}))
    assert drift_of_share("", distribution, Values((np.arange(3000) < 90) + 0.0)).is_clear


@pytest.mark.parametrize(
    ("days", "words"), [(365, "1 year"), (92, "3 months"), (45, "6 weeks"), (0.25, "6 hours")]
)
def test_a_length_of_time_in_words(days, words):
    assert duration(days * DAY, "date") == words
