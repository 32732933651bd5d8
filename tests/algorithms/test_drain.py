import torch
from turning import accuracy, batch_of, logits_at, train, trainer_of, turning_project

from twa.algorithms import drain


def trained(**settings):
    trainer = trainer_of(drain, **settings)
    for phase in trainer.phases():
        train(trainer, phase.steps, phase)
    return trainer


def test_only_the_generator_learns():
    learning = {name for name, each in trained().model.named_parameters() if each.grad is not None}
    assert {name.split(".")[0] for name in learning} == {"encoder", "lstm", "decoder"}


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


@torch.no_grad()
def test_future_weights_come_from_running_the_lstm_on_without_data():
    with torch.enable_grad():
        model = trained(skip=0.1, window=2).model
    weights, state = list(model.past[1:]), tuple(model.state)
    for domain in 3, 4, 5, 6:
        output, state = model.lstm(model.encoder(weights[-1][None]), state)
        weights.append(model.decoder(output)[0] + 0.1 * (weights[-1] + weights[-2]))
        torch.testing.assert_close(model.weights(domain), weights[-1])
        assert not torch.allclose(weights[-1], weights[-2])


def test_follows_a_turning_boundary(tmp_path):
    assert accuracy(turning_project(tmp_path, "drain", 180), "drain") > 80
