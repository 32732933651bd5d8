"""SagNet, SelfReg and MIRO."""

import copy
import math
from itertools import cycle

import pytest
import torch
from helpers.one_update import (
    RATE,
    Stub,
    assert_descends,
    assert_drawn_from,
    assert_values,
    batch_of,
    identity_trainer,
    tensor,
    update,
)
from helpers.support import project_in
from helpers.trainers import CLASSES, batch_for, changed, step, trainer_of, weights_of
from scipy import stats
from torch import nn
from torch.nn import functional as F
from torch.testing import assert_close

from twa.algorithms import miro, sagnet, selfreg
from twa.data.store import Shape
from twa.errors import UserError
from twa.models import resnet


def content_of(features):
    return tensor(stats.zscore(features.detach().numpy(), axis=1, ddof=1))


def test_a_random_style_keeps_the_content_and_blends_mean_and_variance_in_one_share():
    """Half of the samples have mean 0 and variance 1, and the others mean 1 and variance 4."""
    content, style = content_of(torch.randn(1000, 5)), tensor([0, 1]).repeat(500)
    restyled = sagnet.with_random_style(content * (1 + style[:, None]) + style[:, None])
    assert_values(content_of(restyled), content)
    assert_values(restyled.var(1), 1 + 3 * restyled.mean(1), tolerance=1e-4)
    shares = (restyled.mean(1) - style).abs()
    is_mixed = shares > 1e-6
    assert 400 < is_mixed.sum() < 600
    assert_drawn_from(shares[is_mixed], stats.uniform())


def test_a_random_content_keeps_the_style_and_passes_a_gradient_only_through_that():
    features = torch.randn(8, 5, dtype=torch.float64, requires_grad=True)
    swapped = sagnet.with_random_content(features)
    assert_close(torch.var_mean(swapped, 1), torch.var_mean(features, 1), rtol=1e-3, atol=1e-3)
    distances, origins = torch.cdist(content_of(swapped), content_of(features)).min(1)
    assert_values(distances, [0] * 8)
    assert origins.tolist() != sorted(origins.tolist()) == list(range(8))
    # The gradient of any function of a row's mean and variance is affine in the row.
    (gradient,) = torch.autograd.grad(swapped, features, torch.randn_like(swapped))
    assert_values(content_of(gradient).abs(), content_of(features).abs())


@pytest.fixture
def marked_sagnet(monkeypatch):
    """A random style doubles the features, a random content negates them, and heads copy them."""
    monkeypatch.setattr(sagnet, "with_random_style", lambda features: 2 * features)
    monkeypatch.setattr(sagnet, "with_random_content", lambda features: -features)

    def make(rate):
        trainer = identity_trainer(sagnet, rate=rate)
        trainer.style_head = copy.deepcopy(trainer.model.head)
        return trainer, batch_of([[0, math.log(3)]], [1])

    return make


def test_sagnet_learns_from_content_and_from_style_and_hides_the_label_from_style(marked_sagnet):
    rate = 1e-7  # So that all three steps see the same weights.
    trainer, batch = marked_sagnet(rate)
    assert_descends(trainer, batch, "model.head", rate, {"fit": 1})
    assert_descends(trainer, batch, "style_head", rate, {"style": 1})
    # The features step twice, and momentum repeats 0.9 of the first step.
    assert_descends(trainer, batch, "model.features", rate, {"fit": 1.9, "adversary": 0.1})
    fit, style, adversary = -math.log(0.9), math.log(4), math.log(16 / 3) / 2
    expected = {"fit": fit, "style": style, "adversary": adversary, "loss": fit}
    assert update(trainer, batch) == pytest.approx(expected, abs=1e-5)


def test_each_of_sagnets_steps_sees_the_result_of_the_one_before(marked_sagnet):
    trainer, batch = marked_sagnet(RATE)
    calls = []
    trainer.style_head.register_forward_hook(lambda _, inputs, out: calls.append((*inputs, out)))
    update(trainer, batch)
    (features, logits), (same_features, later_logits) = calls
    assert not torch.allclose(features, -batch.x)
    assert torch.equal(features, same_features)
    assert not torch.allclose(logits, later_logits)


def test_selfregs_partners_are_any_permutation_within_the_classes():
    drawn = {tuple(selfreg.classmates(torch.tensor([1, 0, 1, 0, 2])).tolist()) for _ in range(50)}
    assert drawn == {(0, 1, 2, 3, 4), (2, 1, 0, 3, 4), (0, 3, 2, 1, 4), (2, 3, 0, 1, 4)}


@pytest.mark.parametrize(
    ("label", "fit", "scale", "loss"),
    [(1, 0.410038, 0.410038, 1.845169), (0, 1.410038, 1, 4.910038)],
    ids=["fitted", "not fitted"],
)
def test_selfreg_draws_each_sample_to_its_classmates_by_at_most_the_fit(
    monkeypatch, label, fit, scale, loss
):
    """Both partners of each of two samples are the other one, so the share has no effect."""
    monkeypatch.setattr(selfreg, "classmates", lambda labels: torch.tensor([1, 0]))
    trainer, batch = identity_trainer(selfreg), batch_of([[0, 0], [0, 2]], [label] * 2)
    trainer.projection = Stub(lambda features: 2 * features)
    weights = {"fit": 1, "logit_distance": scale, "feature_distance": 0.3 * scale}
    assert_descends(trainer, batch, weights=weights)
    expected = {"fit": fit, "logit_distance": 2, "feature_distance": 5, "loss": loss}
    assert update(trainer, batch) == pytest.approx(expected, abs=1e-5)


def test_selfregs_share_is_from_beta_half_half(monkeypatch):
    """A sample's first partner is itself, so the second's distance of 2 counts by (1 - share)³."""
    partners = cycle(torch.tensor([[0, 1], [1, 0]]))
    monkeypatch.setattr(selfreg, "classmates", lambda labels: next(partners))
    trainer, batch, shares = identity_trainer(selfreg), batch_of([[0, 0], [0, 2]], [0, 0]), []
    trainer.projection = nn.Identity()
    for _ in range(1000):
        trainer.loss(batch)
        shares.append(1 - (trainer.logged_terms["logit_distance"] / 2) ** (1 / 3))
    assert_drawn_from(shares, stats.beta(0.5, 0.5))


@pytest.mark.parametrize("trained", [True, False])
def test_selfreg_trains_its_projection_unless_told_not_to(trained):
    trainer = trainer_of(selfreg, train_projection=trained)
    before = weights_of(trainer.projection)
    step(trainer, batch_for(trainer))
    assert ("0.weight" in changed(trainer.projection, before)) == trained


def test_miro_starts_at_its_known_value_on_five_stages_and_keeps_its_oracle():
    trainer = trainer_of(miro, shape=Shape("images", (3, 16, 16), CLASSES), backbone=(resnet, {}))
    batch, oracle = batch_for(trainer, size=2), weights_of(trainer.oracle)
    assert [len(each) for each in trainer.raw_variances] == [64, 64, 128, 256, 512]
    plain = F.cross_entropy(trainer.eval().model(batch.x), batch.y)
    assert_close(trainer.loss(batch), plain + 0.1 * 2.5 * math.log(0.1))
    step(trainer, batch)
    assert not changed(trainer.oracle, oracle)


def test_miro_draws_drifted_features_back_and_learns_their_variances_ten_times_faster():
    """Two features have drifted by 0.3 and 0.1, under variances of 0.1.

    The loss's slopes are 0.15 and 0.05 in the drifts, and 0.025 and 0.225 in the variances.
    That of softplus is 0.095154 there.
    """
    trainer = identity_trainer(miro, head=0)
    drift, (raw,) = trainer.model.features.bias, trainer.raw_variances
    drift.data, before = tensor([0.3, 0.1]), raw.detach().clone()
    expected = {"fit": math.log(2), "regulariser": -0.901293, "loss": 0.603018}
    assert update(trainer, batch_of([[0, 0]], [0])) == pytest.approx(expected, abs=1e-5)
    assert_values(drift, [0.285, 0.095])
    assert_values(before - raw, [0.002379, 0.021410])
    assert_values(trainer.model.head.bias, [0.05, -0.05])


def test_miro_refuses_a_model_without_pretraining(tmp_path):
    with pytest.raises(UserError, match="pretrained weights, and this model has none"):
        project_in(tmp_path).job("runs/blobs/tiny/5/miro/seed0")
