import math

import pytest
import torch
from helpers.one_update import (
    Stub,
    assert_descends,
    assert_drawn_from,
    assert_values,
    batch_of,
    identity_trainer,
    inputs_of,
    random_batch,
    sgd_trainer,
    tensor,
    update,
)
from helpers.support import project_in
from helpers.trainers import step, trainer_of
from scipy import stats
from torch import nn
from torch.testing import assert_close

from twa.algorithms import evos
from twa.algorithms.evos_forecast import Attention, Forecaster
from twa.errors import UserError

SMALL = {"heads": 2, "hidden": 5}


def test_attention_is_the_mean_of_torchs_multi_head_attention():
    ours, theirs, tokens = Attention(6, 2, 3), nn.MultiheadAttention(6, 2), torch.randn(5, 6)
    theirs.in_proj_weight, theirs.out_proj = ours.inward.weight, ours.outward
    assert_close(ours(tokens), theirs(tokens, tokens, tokens)[0].mean(0))


@pytest.mark.parametrize(
    ("past", "forecast", "error"),
    [([0, 3], 1.5, 0), ([0, 3, 6], 3.75, 4.5), ([0, 3, 6, 15], 24.5 / 3, 19.5)],
)
def test_the_scales_forecasts_are_averaged_and_their_errors_on_the_past_are_summed(
    past, forecast, error
):
    """Each scale gives its mean token. For four domains: (6), (3, 8) and (1.5, 4.5, 10.5)."""
    forecaster, unit = Forecaster(2, 3, 1, 1), tensor([0.6, 0.8])
    forecaster.scales = nn.ModuleList([Stub(lambda tokens: tokens.mean(0))] * 3)
    assert_close(forecaster(tensor(past)[:, None] * unit), (forecast * unit, tensor(error)))


def test_the_head_sees_standardised_features_whose_moments_are_penalised():
    """They are (2, 2) and (4, 6), with means (3, 4) and variances (2, 8)."""
    trainer = identity_trainer(evos, **SMALL)
    trainer.learnt[0].data = tensor([1, 1, math.log(2), math.log(2)])
    terms = update(trainer, batch_of([[5, 5], [9, 13]], [0, 1]))
    expected = {"prediction": 0.410038, "standardisation": 5 + 50**0.5, "loss": 12.481106}
    assert terms == pytest.approx(expected | {"consistency": 0, "adversary": 0}, rel=1e-5)


def test_the_discriminator_weighs_the_past_and_the_present_equally():
    """It gives the two earlier sources odds of 3 to 1 of being past, and the present 1 to 7."""
    trainer = identity_trainer(evos, width=1, **SMALL)
    trainer.discriminator = nn.Identity()
    trainer.model.statistics[:] = tensor([math.log(3), -50])
    terms = update(trainer, batch_of([[-math.log(7)]] * 2, [0, 0]), phase=2)
    assert_values(terms["adversary"], -math.log(3 / 4 * 7 / 8) / 2)


def test_past_features_are_drawn_within_two_deviations_by_one_number():
    trainer = identity_trainer(evos, **SMALL)
    trainer.model.statistics[:2] = tensor([[10, 20, 0, 0], [-5, -5, math.log(3), math.log(3)]])
    seen = inputs_of(trainer.discriminator)
    update(trainer, batch_of(torch.randn(500, 2), [0] * 500), phase=2)
    first, second, _ = seen[0].chunk(3)
    assert_drawn_from(first[:, 0], stats.truncnorm(-2, 2, loc=10))
    assert_drawn_from(second[:, 0], stats.truncnorm(-2, 2, loc=-5, scale=3))
    assert (first[:, 0] - 10).abs().max() <= 2
    assert_close(first[:, 1], first[:, 0] + 10)


FEATURES = "model.network.features"


@pytest.mark.parametrize(
    ("part", "settings", "source", "done", "weights"),
    [
        ("model.network.head", {}, 4, 0, {"prediction": 1}),
        ("discriminator", {}, 4, 0, {"adversary": 1}),
        ("learnt", {}, 1, 0, {"standardisation": 1}),
        ("model.forecaster", {}, 4, 0, {"standardisation": 1, "consistency": 1}),
        (FEATURES, {}, 4, 0, {"prediction": 1}),
        # After one warm-up, here two sources of ten steps, the opposition is (e - 1) / (e + 1).
        (FEATURES, {}, 4, 20, {"prediction": 1, "adversary": -0.462117}),
        (FEATURES, {"warmup_steps": 3}, 4, 3, {"prediction": 1, "adversary": -0.462117}),
    ],
)
def test_each_part_descends_its_own_terms(part, settings, source, done, weights):
    trainer = sgd_trainer(evos, sources=7, **SMALL, **settings)
    trainer.model.statistics.normal_()
    batch = random_batch(trainer, [source])
    assert_descends(trainer, batch, part, weights=weights, phase=source, step=done)


def test_two_sources_keep_learnt_statistics_and_later_ones_keep_their_forecast():
    trainer = sgd_trainer(evos, sources=5, **SMALL)
    model, kept = trainer.model, []
    for source in range(4):
        step(trainer, random_batch(trainer, [source]), source)
        own = trainer.learnt[source] if source < 2 else model.forecaster(torch.stack(kept))[0]
        kept.append(own.detach().clone())
    assert_close(model.statistics, torch.stack([*kept, kept[-1]]))


def test_a_future_domain_is_standardised_by_forecasts_from_forecasts():
    model = identity_trainer(evos, width=1, classes=1, **SMALL).model
    model.statistics[:] = tensor([[1, 0], [2, 0], [4, 0]])
    model.forecaster = Stub(lambda past: (past.sum(0), None))
    assert_values(model(tensor([[0]] * 5), tensor(range(5)) / 2)[:, 0], [-1, -2, -4, -7, -14], 1e-4)


@pytest.mark.parametrize("sources", [3, 4, 5])
def test_every_scale_that_forecasts_the_future_is_trained(sources):
    trainer = sgd_trainer(evos, sources=sources, **SMALL)
    step(trainer, random_batch(trainer, [sources - 1]), sources - 1)
    assert len(trainer.model.forecaster.scales) == sources - 2
    assert all(each.grad is not None for each in trainer.model.forecaster.parameters())


@pytest.mark.parametrize(
    ("folder", "reason"),
    [
        ("3-5/evos/seed0/last", "needs three sources"),
        ("5/evos/seed0/latest", "latest does not work with evos.*away from the statistics"),
    ],
)
def test_evos_refuses_two_sources_and_experts(tmp_path, folder, reason):
    with pytest.raises(UserError, match=reason):
        project_in(tmp_path).job(f"runs/blobs/tiny/{folder}")


def test_evos_refuses_a_batch_with_no_variance():
    with pytest.raises(UserError, match="must be at least 2"):
        trainer_of(evos, training={"batch_per_domain": None, "batch": 1})
