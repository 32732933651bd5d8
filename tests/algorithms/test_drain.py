import pytest
import torch
from helpers import trainers
from helpers.made_up import paper_project
from helpers.one_update import (
    assert_descends,
    assert_values,
    identity_trainer,
    inputs_of,
    random_batch,
    sgd_trainer,
    tensor,
)
from helpers.turning import accuracy, batch_of, logits_at, trainer_of, turning_project
from torch import nn
from torch.testing import assert_close

from twa.algorithms import drain
from twa.data.store import Shape


def test_the_lstm_steps_once_for_a_source_and_earlier_sources_keep_their_weights():
    trainer, x = trainer_of(drain), torch.randn(5, 2)
    states, logits = [], []
    for d, phase in enumerate(trainer.phases()):
        assert (phase.domains, phase.steps) == ((d,), 10)
        trainer.begin(phase)
        states.append(trainer.model.state.clone())
        optimizers = trainer.optimizers(phase)
        for step in range(phase.steps):
            trainer.update(batch_of([d]), optimizers, phase, step)
        assert torch.equal(trainer.model.state, states[-1])
        logits.append(logits_at(trainer, x, d / 3))
    assert len(torch.stack(states).unique(dim=0)) == 4
    mixed = trainer.model(x.repeat_interleave(4, dim=0), (torch.arange(4) / 3).repeat(5))
    torch.testing.assert_close(mixed, torch.stack(logits, dim=1).flatten(0, 1))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [({}, [1, 3, 5, 6, 6.5, 6.75]), ({"skip": 0.1, "window": 2}, [1, 3, 4.2, 4.52, 4.672, 4.7192])],
    ids=["table 13", "a longer window"],
)
def test_the_skip_connection_carries_the_change_since_the_first_source_on(settings, expected):
    """The network is one weight. The decoder gives 1, 3 and 4 for the sources, and stays at 4."""
    one_weight = {"width": 1, "classes": 1, "linear": True, "bias": False, "head": 0}
    trainer = identity_trainer(drain, **one_weight, **settings)
    for phase, decoded in zip(trainer.phases(), [1, 3, 4], strict=True):
        trainer.begin(phase)
        nn.init.constant_(trainer.model.decoder[-1].bias, decoded)
    assert_values(trainer.model(tensor([[1]] * 6), tensor(range(6)) / 2)[:, 0], expected)


def with_a_random_decoder(**settings):
    """A new decoder ignores the LSTM."""
    trainer = sgd_trainer(drain, **settings)
    nn.init.normal_(trainer.model.decoder[-1].weight)
    return trainer


@pytest.mark.parametrize("layers", [1, 10])
def test_the_steps_are_one_run_of_the_lstm_over_the_normalised_weights_that_it_wrote(layers):
    trainer = with_a_random_decoder(layers=layers)
    model = trainer.model
    read, codes, outputs = map(inputs_of, [model.encoder, model.lstm, model.decoder])
    for phase in trainer.phases():
        trainer.begin(phase)
    model.weights(5)
    read, codes, outputs = torch.stack(read), torch.cat(codes), torch.stack(outputs)

    assert_close(outputs, model.lstm(codes)[0])
    written = torch.stack([model.past[0], *map(model.weights, range(5))])
    assert_close(read, written / written.norm(dim=1, keepdim=True))
    assert_values(codes.mean(1), [0] * 6)
    assert_values(codes.std(1, correction=0), [1] * 6, tolerance=0.01)


@pytest.mark.parametrize("part", ["encoder", "lstm", "decoder"])
def test_the_generator_descends_the_loss_of_the_weights_that_it_writes(part):
    trainer = with_a_random_decoder()
    trainer.begin(trainer.phases()[1])
    assert_descends(trainer, random_batch(trainer, [1]), f"model.{part}", phase=1)


def test_one_optimiser_serves_all_sources():
    trainer = trainer_of(drain)
    assert len({trainer.optimizers(phase)[0] for phase in trainer.phases()}) == 1


def test_the_first_weights_written_are_the_digit_networks_own():
    trainer = sgd_trainer(drain, shape=Shape("images", (1, 4, 4), 3), widths=(2,), features=3)
    network, batch = trainer.model.network, random_batch(trainer, [0])
    layers = [type(layer) for layer in network.features]
    assert layers == [nn.Conv2d, nn.MaxPool2d, nn.ReLU, nn.Flatten, nn.Linear, nn.ReLU]
    assert_close(trainer.model(batch.x, batch.t), network(batch.x))


def test_table_13_has_the_papers_digit_network(tmp_path):
    spec = paper_project(tmp_path).job("runs/rmnist-drain/drain-cnn/5/drain/seed0").spec
    digits = Shape("images", (1, 28, 28), 10)
    model = trainers.trainer_of(drain, shape=digits, **spec.algorithm.options).model
    shapes = [tuple(each.shape) for each in model.network.parameters() if each.ndim > 1]
    assert shapes == [(32, 1, 3, 3), (64, 32, 3, 3), (256, 64 * 7 * 7), (10, 256)]
    assert model.lstm.num_layers == 10


def test_follows_a_turning_boundary(tmp_path):
    assert accuracy(turning_project(tmp_path, "drain", 180), "drain") > 80
