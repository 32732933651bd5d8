"""GroupDRO, IRM, MMD, CORAL, MTL and MLDG."""

import copy
import math
from dataclasses import replace
from itertools import permutations

import pytest
import torch
from helpers.one_update import (
    assert_descends,
    assert_values,
    batch_of,
    identity_trainer,
    inputs_of,
    random_batch,
    sgd_trainer,
    update,
)
from helpers.trainers import CLASSES, ROWS, batch_for, step, trainer_of
from torch import nn
from torch.nn import functional as F
from torch.testing import assert_close

from twa.algorithms import coral, groupdro, irm, mldg, mmd, mtl
from twa.data.store import Shape
from twa.models import cnn, mnist_cnn

LN2, LN3 = math.log(2), math.log(3)


def domains_in(batch):
    return list(zip(batch.x.chunk(batch.groups), batch.y.chunk(batch.groups), strict=True))


def test_groupdro_shifts_weight_to_the_domains_with_the_highest_loss():
    """The losses are ln 2 and ln 4, so every 100 steps double the second domain's odds."""
    trainer = identity_trainer(groupdro, sources=2)
    batch = batch_of([[0, 0], [0, LN3]], [0, 0], domains=2)
    losses = [trainer.loss(batch) for _ in range(200)]
    assert_values(losses[99], 5 / 3 * LN2)
    assert_values(losses[199], 9 / 5 * LN2)
    # The errors are 1/2 and 3/4, and the shares of 1/5 and 4/5 count as constants.
    assert_values(torch.autograd.grad(losses[199], trainer.model.head.bias)[0], [-0.7, 0.7])


@pytest.mark.parametrize("module", [groupdro, mmd, coral, mtl])
def test_batchnorm_sees_one_domain_at_a_time(module):
    """So shifting a whole domain changes nothing."""
    trainer = sgd_trainer(module)
    network = trainer.model.network if module is mtl else trainer.model
    network.features.insert(0, nn.BatchNorm1d(4).double())
    batch = random_batch(trainer)
    shifted = replace(batch, x=batch.x + 5 * batch.domain[:, None])
    assert update(copy.deepcopy(trainer), shifted) == pytest.approx(update(trainer, batch))


@pytest.mark.parametrize(
    ("settings", "phase", "weight"), [({}, 0, 1), ({}, 1, 100), ({"warmup_weight": 0.25}, 0, 0.25)]
)
def test_irm_penalises_each_domains_slope_in_the_scale_of_the_logits(settings, phase, weight):
    """At logits (0, ln 3), the slope is 3/4 ln 3 for label 0 and -1/4 ln 3 for label 1.

    The first domain's even and odd rows disagree, and give -3/16. The second's give 9/16.
    """
    trainer = identity_trainer(irm, sources=2, **settings)
    batch = batch_of([[0, LN3]] * 6, [0, 1, 0, 0, 0, 0], domains=2)
    assert_descends(trainer, batch, phase=phase)
    fit, penalty = math.log(4) - LN3 / 6, 3 / 16 * LN3**2
    expected = {"fit": fit, "penalty": penalty, "loss": fit + weight * penalty}
    assert update(trainer, batch, phase) == pytest.approx(expected)


def test_irm_restarts_its_optimiser_but_not_its_schedule_at_step_500():
    trainer = trainer_of(irm, training={"steps": 5001, "lr_decay": 0.99})
    warmup, rest = trainer.phases()
    assert (warmup.steps, rest.steps) == (500, 4501)
    assert trainer.lr_factor(rest, 0) == pytest.approx(0.99**100)  # Five steps are an epoch.


@pytest.mark.parametrize(
    ("module", "x", "distance", "weight"),
    [
        # The kernel is 7 at distance 0, 5.261703 at 0.1, and 0 far away.
        # The three pairs of domains are 3.476595, 3.5 and 5.238297 apart.
        (mmd, [[0, 0], [0, 0], [0.1, 0], [0.1, 0], [0, 0], [1000, 0]], 4.071631, 0.001),
        # The second domain's mean is off by 3, and the third's two covariances by 4: 9, 8 and 17.
        (coral, [[-1, -1], [1, 1], [2, 2], [4, 4], [-1, 1], [1, -1]], 34 / 3, 1),
    ],
    ids=["mmd", "coral"],
)
def test_alignment_adds_the_mean_distance_over_pairs_of_domains(module, x, distance, weight):
    trainer, batch = identity_trainer(module, head=0), batch_of(x, [0] * 6, domains=3)
    # At a weight of 1, so that the slope stands well clear of rounding.
    assert_descends(identity_trainer(module, head=0, weight=1), batch, "model.features")
    assert_descends(trainer, batch, "model.head")
    expected = {"fit": LN2, "distance": distance, "loss": LN2 + weight * distance}
    assert update(trainer, batch) == pytest.approx(expected)


def test_alignment_distances_have_their_known_values():
    same = torch.randn(5, 4).expand(2, 5, 4)
    assert mmd.Trainer.distance(same).item() == pytest.approx(0, abs=1e-3)
    far_apart = torch.tensor([[[0.1, 0.7]], [[900.3, 400.9]]])
    assert mmd.Trainer.distance(far_apart).item() == pytest.approx(2 * 7)
    shifted = same + torch.tensor([0, 3])[:, None, None]
    assert coral.Trainer.distance(shifted).item() == pytest.approx(3**2)


def test_mtl_classifies_a_sample_by_the_company_it_keeps():
    model = trainer_of(mtl).model.eval()
    x, t = torch.randn(8, 4), torch.ones(8)
    other_company = torch.cat([x[:1], x[1:] + 2])
    assert torch.equal(model(x, t), model(x, t))
    assert not torch.allclose(model(x, t)[0], model(other_company, t)[0])


def test_mtl_trains_on_each_domains_running_mean_feature_and_sums_their_losses():
    trainer = identity_trainer(mtl, width=1, sources=2)
    head = trainer.model.network.head
    for weights in head.parameters():
        nn.init.zeros_(weights)
    seen = inputs_of(head)
    for x in [[50], [150], [-100], [-300]], [[0]] * 4:
        assert_values(trainer.loss(batch_of(x, [0] * 4, domains=2)), 2 * LN2)
    assert_values(seen[0], [[50, 99], [150, 99], [-100, -198], [-300, -198]])
    assert_values(seen[1], [[0, 0.99], [0, 0.99], [0, -1.98], [0, -1.98]])


def test_mtls_features_learn_through_the_mean_too():
    trainer = sgd_trainer(mtl)
    assert_descends(trainer, random_batch(trainer), "model.network.features")


def test_mtl_has_the_released_noise_as_an_option():
    model = trainer_of(mtl, noise=True).model.eval()
    x, t = torch.randn(8, 4), torch.ones(8)
    assert not torch.allclose(model(x, t), model(x, t))


def meta_gradient(model, pairs, beta):
    """By a copy of the network and a real Adam for each pair."""
    total = 0
    for (x, y), (other_x, other_y) in pairs:
        moved = copy.deepcopy(model)
        F.cross_entropy(moved(x), y).backward()
        torch.optim.Adam(moved.parameters(), lr=0.1).step()
        (beta * F.cross_entropy(moved(other_x), other_y)).backward()
        total += torch.cat([p.grad.flatten() for p in moved.parameters()])
    return total / len(pairs)


@pytest.mark.parametrize(("settings", "beta"), [({}, 1), ({"beta": 0.5}, 0.5)])
@pytest.mark.parametrize(
    "task",
    [
        {},
        {"shape": replace(ROWS, kind="text")},
        {"shape": Shape("images", (1, 4, 4), CLASSES), "backbone": (mnist_cnn, {"widths": (16,)})},
    ],
    ids=["at once", "in turn", "images"],
)
def test_mldg_takes_the_next_domains_gradient_at_the_moved_weights(task, settings, beta):
    trainer = trainer_of(mldg, **task, training={"lr": 0.1}, **settings).double()
    batch = batch_for(trainer)
    batch = replace(batch, x=batch.x.double())
    first, *rest = domains_in(batch)
    rings = [[(first, a), (a, b), (b, first)] for a, b in permutations(rest)]
    candidates = [meta_gradient(trainer.model, ring, beta) for ring in rings]
    fit = F.cross_entropy(trainer.model(batch.x), batch.y)
    loss = step(trainer, batch)
    found = torch.cat([p.grad.flatten() for p in trainer.parameters()])
    assert min((found - each).abs().max() for each in candidates) < 1e-8
    assert_close(trainer.logged_terms, {"fit": fit, "other_domain": (loss - fit) / beta})


def test_mldg_updates_batchnorms_statistics():
    shape, backbone = Shape("images", (1, 4, 4), CLASSES), (cnn, {"widths": (2,)})
    trainer = trainer_of(mldg, shape=shape, backbone=backbone)
    batch = batch_for(trainer)
    convolution, norm = trainer.model.features[:2]
    expected = 0.1 * convolution(batch.x).mean((0, 2, 3)).detach()
    step(trainer, batch)
    assert_close(norm.running_mean, expected)


@pytest.mark.parametrize("module", [groupdro, mmd, coral])
def test_one_source_leaves_plain_cross_entropy(module):
    trainer = trainer_of(module, sources=1)
    batch = batch_for(trainer)
    expected = F.cross_entropy(trainer.model(batch.x), batch.y).item()
    assert math.isclose(trainer.loss(batch).item(), expected, rel_tol=1e-6)
