from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers.one_update import (
    Stub,
    assert_descends,
    assert_drawn_from,
    assert_values,
    random_batch,
    sgd_trainer,
    tensor,
    update,
)
from helpers.support import assert_same_weights
from helpers.turning import batch_of, trainer_of
from scipy import stats
from torch import nn

from twa.algorithms import gi
from twa.algorithms.gi_network import TimedResNet, TimeReLU
from twa.averaging.weights import snapshot
from twa.data.store import Shape


def test_extrapolation_is_exact_for_a_line_and_short_of_a_parabola():
    x, t, delta = torch.randn(5), torch.rand(5), torch.tensor(0.3)
    torch.testing.assert_close(gi.extrapolated(lambda x, t: x * t + 2, x, t, delta), x * t + 2)
    torch.testing.assert_close(gi.extrapolated(lambda x, t: t * t, x, t, delta), t * t - 0.09)


def test_weights_get_a_gradient_through_the_slope():
    scale, t = torch.ones((), requires_grad=True), torch.tensor([2.0])
    gi.extrapolated(lambda x, t: scale * t * t, t, t, torch.tensor(0.5)).backward()
    assert scale.grad == 2**2 - 0.5**2


class Parabola(nn.Module):
    """Class 0's logit is `sign` * (3t)², so a shift of s domains lowers it by `sign` * s²."""

    def __init__(self, sign):
        super().__init__()
        self.sign = nn.Parameter(torch.tensor(float(sign)))

    def forward(self, x, t):
        return torch.stack([self.sign * 9 * t * t, 0 * t], dim=1)


def on_a_parabola(sign, shift):
    """A trainer whose adversary last chose this shift, and a batch of class 0 at time 0."""
    trainer = trainer_of(gi)
    trainer.model = Parabola(sign)
    trainer.shift.fill_(shift)
    return trainer, replace(batch_of([0]), y=torch.zeros(8, dtype=torch.long))


@pytest.mark.parametrize(
    ("sign", "start", "expected"),
    [(1, 0.3, 0.9), (1, 0.005, 0.005 * 1.36**15), (-1, 0.3, 0.3 * 0.64**13)],
    ids=["to its reach", "for all its steps", "until it is flat"],
)
def test_the_adversary_climbs_at_the_published_rate(sign, start, expected):
    """The loss is ±s²/2, so a step multiplies s by 1 ± 0.36. The 13th slope is under 1/600."""
    trainer, batch = on_a_parabola(sign, start)
    trainer.objective = SimpleNamespace(loss=lambda logits, labels: -logits[:, 0].mean() / 2)
    assert trainer.worst_shift(batch).item() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("stuck", [0, -0.9])
def test_an_adversary_that_is_stuck_starts_again_at_random(stuck):
    trainer, batch = trainer_of(gi, ascent_steps=0), batch_of([0])
    trainer.shift.fill_(stuck)
    assert_drawn_from([trainer.worst_shift(batch) for _ in range(500)], stats.uniform(-0.6, 1.2))


def test_tuning_adds_the_loss_of_the_adversarys_tangent_to_the_fit():
    """The shift ends at its reach of 0.9, where the tangent's logit is -0.81."""
    trainer, batch = on_a_parabola(1, 0.3)
    expected = {"fit": 0.693147, "extrapolation": 1.178011, "loss": 1.871158}
    assert update(trainer, batch, phase=1) == pytest.approx(expected, abs=1e-5)
    assert_values(trainer.shift, 0.9)


def test_tuning_descends_both_terms_at_its_own_rate():
    trainer = sgd_trainer(gi, ascent_steps=0)
    trainer.shift.fill_(0.5)
    assert_descends(trainer, random_batch(trainer, [1]), rate=5e-4, phase=1)


def test_the_activation_bends_at_a_threshold_that_depends_on_time():
    activation = TimeReLU(1)
    assert not torch.equal(*activation(torch.full((2, 1), -9.0), torch.randn(2, 16)))
    activation.threshold = Stub(lambda time: time[:, 0])
    activation.slope = Stub(lambda time: time[:, 1])
    bent = activation(tensor([[[-3, 1, 5]]] * 2), tensor([[1, 0.25], [-1, 0.5]]))
    assert_values(bent, [[[0, 1, 5]], [[-2, 1, 5]]])


@pytest.mark.parametrize("sample", [(1, 28, 28), (1, 32, 32), (3, 9, 70)])
def test_the_network_fits_any_image_and_hears_the_time(sample):
    network = TimedResNet(Shape("images", sample, 3), (2, 2, 2, 2), 1, 4, 0.4).eval()
    logits = network(torch.rand(1, *sample).repeat(2, 1, 1, 1), torch.tensor([0.0, 1.0]))
    assert logits.shape == (2, 3)
    assert not torch.allclose(*logits)


def test_the_slopes_gradient_is_right_with_batchnorm_in_training_mode():
    network = TimedResNet(Shape("images", (1, 8, 8), 3), (2, 2, 2, 2), 1, 4, 0).double()
    x, t = torch.rand(6, 1, 8, 8).double(), torch.ones(6).double()
    delta = torch.tensor(0.3).double().requires_grad_()
    assert torch.autograd.gradcheck(lambda d: gi.extrapolated(network, x, t, d), delta, atol=1e-7)


@pytest.mark.parametrize("losses", [[3, 2, 2.5, 2.5, 2.5], [5, 4, 4.5, 4.5, 1, 2]])
def test_tuning_stops_after_three_epochs_without_gain_on_the_next_source(monkeypatch, losses):
    trainer = trainer_of(gi, tuning_epochs=6, ascent_steps=1)
    phases = trainer.phases()
    assert [phase.domains for phase in phases] == [(0, 1, 2, 3), (2,), (3,)]
    epochs = []

    def score(model, batch_loader, rows):
        assert rows.tolist() == [3]
        epochs.append(snapshot(model))
        return SimpleNamespace(loss=losses[len(epochs) - 1])

    monkeypatch.setattr(gi, "score", score)
    rows = [np.array([d]) for d in range(4)]
    trainer._sources, trainer._batch_loader = SimpleNamespace(training=rows), None
    trainer.begin(phases[1])
    optimizers = trainer.optimizers(phases[1])
    for step in range(phases[1].steps):
        trainer.update(batch_of([2]), optimizers, phases[1], step)
    assert len(epochs) == len(losses)
    assert_same_weights(snapshot(trainer.model), epochs[-1])
