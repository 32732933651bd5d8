from types import SimpleNamespace

import pytest
import torch
from helpers.one_update import assert_values, batch_of, identity_trainer, inputs_of, tensor, update
from torch import nn

from twa.algorithms import eaml


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ([0, 0], [3, 3], 7.129896),
        ([0, 0], [30, 30], 7.129896),
        ([0, 3], [0, 3], -3.564948),
        ([0, 0], [0.5, 0.5], 2.849758),
    ],
    ids=["apart", "on another scale", "equal", "at the bandwidth's floor"],
)
def test_the_discrepancy_is_the_unbiased_estimate(first, second, expected):
    """The kernel is 5 between equal points. Between the others it is 1.435052, as their squared
    distance is 1.5 times the mean, or 3.575121 at the floor."""
    along = tensor([[[0.6, 0.8]], [[1, 0]]])  # Two problems at once.
    sets = (tensor(points)[:, None] * along for points in (first, second))
    assert_values(eaml.discrepancy(*sets), [expected] * 2)


def on_a_line(**options):
    """One feature, which is the input times a weight of 1, and heads that start at zero."""
    trainer = identity_trainer(eaml, width=1, bias=False, **options)
    for head in trainer.model.head, trainer.initial_head:
        nn.init.zeros_(head.weight)
    return trainer


def episode(support, query):
    """Each domain has four copies of its support sample and four of its query, all of class 1."""
    x = tensor([support, query]).T.repeat_interleave(4)[:, None]
    return batch_of(x, [1] * len(x), domains=len(support))


@pytest.mark.parametrize("linear", [False, True], ids=["features", "a linear model"])
def test_the_deployed_head_takes_a_step_with_momentum_on_each_source(linear):
    """Equal samples have no discrepancy. The log-odds go 0.01, 0.02895, 0.05586."""
    trainer = on_a_line(linear=linear)
    terms = update(trainer, episode([1, 1, 1], [2, 2, 2]))
    assert_values(trainer.model.head.weight.diff(dim=0), [[0.05586]])
    assert terms.keys() == {"fit", "discrepancy", "loss"}


def test_the_features_learn_on_the_query_under_a_head_that_starts_afresh():
    """Nine steps of 0.03 take the fresh head's slope to 0.25439, so the query's error is 0.3755."""
    trainer = on_a_line()
    terms = update(trainer, episode([1, 1, 1], [2, 2, 2]))
    assert terms == pytest.approx({"fit": 0.47077, "discrepancy": 0, "loss": 0.47077}, abs=1e-4)
    assert_values(trainer.model.features.weight, [[1.0191]], tolerance=1e-4)
    assert not trainer.initial_head.weight.any()


def test_both_heads_and_the_features_descend_the_discrepancy(monkeypatch):
    """The only loss here is minus the unlabelled samples' log-odds, whose gradient is constant.

    The deployed head's velocities are 0.4, 1.16 and 2.644. The fresh head's slope ends at 0.63.
    """
    monkeypatch.setattr(eaml, "discrepancy", lambda _, stream: -stream.diff().mean((-2, -1)))
    trainer = on_a_line()
    trainer.objective = SimpleNamespace(loss=lambda logits, labels: 0 * logits.sum())
    terms = update(trainer, episode([1, 2, 4], [10, 20, 30]))
    assert_values(trainer.model.head.weight.diff(dim=0), [[0.04204]])
    assert_values(terms["discrepancy"], -12.6)
    assert_values(trainer.model.features.weight, [[2.26]])


def test_labelled_samples_come_from_all_sources_and_the_stream_is_in_order():
    trainer = on_a_line(sources=6)
    seen = inputs_of(trainer.initial_head)  # An episode's copy keeps the hook.
    terms = update(trainer, episode(range(1, 7), range(11, 17)))
    labelled, stream = torch.stack(seen[:-1])[..., 0].chunk(2, dim=1)
    assert_values(stream, [[domain] * 4 for domain in range(1, 7) for _ in range(3)])
    assert set(labelled.flatten().tolist()) == set(range(1, 7))
    assert not torch.equal(labelled, stream)
    assert abs(terms["discrepancy"]) > 0.01  # A domain's queries have none among themselves.
