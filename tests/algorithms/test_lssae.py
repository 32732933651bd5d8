import math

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
    inputs_of,
    random_batch,
    sgd_trainer,
    tensor,
)
from scipy import stats
from torch import nn
from torch.distributions import Categorical, Normal, kl_divergence
from torch.nn import functional as F
from torch.testing import assert_close

from twa.algorithms import lssae
from twa.data.store import Shape

LN3 = math.log(3)


def with_known_posteriors(static=(1, 0)):
    """Two sources, with inputs and codes of one number. A Gaussian is a mean and a log-variance.

    The dynamic code's mean is the input, and its prior's is the domain's number. The label's code
    has odds of 3 to 1 on the label, and its prior has those odds on class 0 and then even ones.
    """
    trainer = identity_trainer(lssae, width=1, sources=2, latent=1)
    trainer.model.static = Stub(lambda x: tensor(static).expand(len(x), 2))
    trainer.dynamic = Stub(lambda x: F.pad(x, (0, 1)))
    trainer.input_prior = Stub(lambda domains: tensor([[0, 0], [1, 0]]))
    trainer.label_encoder = Stub(lambda one_hot: LN3 * one_hot.double())
    trainer.model.label_prior = Stub(lambda domains: tensor([[LN3, 0], [0, 0], [0, LN3]])[:domains])
    trainer.model.head = Stub(lambda codes: 0 * codes[:, :2])
    trainer.decoder = Stub(lambda codes: 0 * codes[:, :1])
    return trainer


def test_a_prediction_takes_the_time_only_through_the_labels_prior():
    model = with_known_posteriors(static=(7, 2)).model
    seen = inputs_of(model.head)
    model(tensor([[0]] * 3), tensor([0, 1, 2]))
    assert_values(seen[0], [[0.75, 0.25, 7], [0.5, 0.5, 7], [0.25, 0.75, 7]])


def test_a_prior_is_an_lstm_that_reads_its_own_last_row():
    prior, lstm = lssae.Prior(3, 5), nn.LSTM(3, 5)
    lstm.load_state_dict({f"{name}_l0": each for name, each in prior.cell.state_dict().items()})
    states = []
    prior.cell.register_forward_pre_hook(lambda _, inputs: states.extend(inputs[1]))
    rows = prior(4)
    assert_close(rows, prior.output(lstm(F.pad(rows[:-1], (0, 0, 1, 0)))[0]))
    assert not any(state.requires_grad for state in states)


def test_the_divergences_are_those_of_torchs_distributions():
    means, deviations = torch.randn(2, 5, 3), torch.rand(2, 5, 3) + 0.5
    gaussians = torch.cat([means, deviations.square().log()], dim=2)
    expected = kl_divergence(*map(Normal, means, deviations)).sum()
    assert_close(lssae.gaussian_divergence(*gaussians), expected)
    expected = kl_divergence(*(Categorical(logits=each) for each in means)).sum()
    assert_close(lssae.categorical_divergence(*means), expected)


def test_the_loss_of_a_case_worked_by_hand():
    trainer = with_known_posteriors()
    loss = trainer.loss(batch_of([[0], [0], [3], [3]], [0, 0, 1, 1], domains=2))
    expected = {
        "fit": math.log(2),
        "reconstruction": 18,
        "static_kl": 2,  # Four samples, each one deviation from the prior.
        "dynamic_kl": 4,  # The second source's two, each two deviations from it.
        "label_kl": 0.261624,  # The same two, each with odds of 3 to 1 against even ones.
        "change": 1.5 + LN3,
    }
    assert {k: v.item() for k, v in trainer.logged_terms.items()} == pytest.approx(expected, 1e-5)
    assert_values(loss, 207.732494)  # The bound gives 17.13, the fit 138.63 and the change 51.97.


def test_the_head_and_the_decoder_get_draws_from_the_posteriors():
    trainer = with_known_posteriors(static=(1, math.log(4)))
    classified, decoded = inputs_of(trainer.model.head), inputs_of(trainer.decoder)
    trainer.loss(batch_of([[5]] * 1000, [1] * 1000, domains=2))
    (first, second, static), (same_static, dynamic) = classified[0].T, decoded[0].T
    assert torch.equal(static, same_static)
    assert_drawn_from(static, stats.norm(1, 2))
    assert_drawn_from(dynamic, stats.norm(5, 1))
    # The difference of two Gumbel variables is logistic.
    assert_drawn_from((second / first).log(), stats.logistic(LN3))


def small_trainer():
    trainer = sgd_trainer(lssae, latent=2, decoder=(4, 4, 4))
    trainer.label_encoder.register_forward_pre_hook(lambda _, inputs: inputs[0].double())
    return trainer


@pytest.mark.parametrize(
    ("part", "rate"),
    [
        *((part, RATE) for part in ("model.static", "model.head", "decoder")),
        *((part, RATE / 10) for part in ("dynamic", "label_encoder")),
    ],
)
def test_an_update_descends_the_loss_and_the_dynamic_parts_ten_times_slower(part, rate):
    trainer = small_trainer()
    assert_descends(trainer, random_batch(trainer), part, rate)


@pytest.mark.parametrize("part", ["input_prior", "model.label_prior"])
def test_the_priors_learn_ten_times_slower_too(part):
    trainer = small_trainer()
    # Finite differences would pass through the LSTM's detached state, so it gets none.
    cell = trainer.get_submodule(part).cell
    cell.register_forward_pre_hook(lambda _, inputs: (inputs[0], None))
    assert_descends(trainer, random_batch(trainer), part, RATE / 10)


@pytest.mark.parametrize("sample", [(1, 28, 28), (1, 32, 32), (3, 9, 20), (1, 3, 4)])
def test_the_decoder_fits_any_image(sample):
    decoder = lssae._decoder(6, (2, 2, 2), Shape("images", sample, 2))
    assert decoder(torch.randn(5, 6)).shape == (5, *sample)
