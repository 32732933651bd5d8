"""Modules whose state is more than plain weights."""

import copy
import io
from pathlib import Path

import pytest
import torch
from torch import nn
from torch.ao import quantization
from torch.nn.utils import parametrizations, prune

import twa
from twa.averaging.dense import DenseMean
from twa.averaging.weights import deployed_copies

pytestmark = pytest.mark.filterwarnings("ignore")


def sampled(model, x, steps=40, after_step=lambda step: None):
    """Snapshots of a training on the sign of the first input."""
    optimizer = torch.optim.Adam(model.parameters(), lr=0.03)
    sampler = twa.LateSampler(model, zone=steps // 2, snapshots=4)
    for step in range(steps):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), (x[:, 0] > 0).long()).backward()
        optimizer.step()
        after_step(step)
        sampler.step()
    return sampler.snapshots


def saved_and_loaded(model, snapshots):
    twa.TimeAveragedModel(model, snapshots).save("model.safetensors")
    return twa.TimeAveragedModel.load("model.safetensors", model)


@pytest.mark.parametrize("normalise", [parametrizations.spectral_norm, nn.utils.spectral_norm])
@pytest.mark.parametrize(("layer", "rows"), [(nn.Conv1d, 0), (nn.ConvTranspose1d, 1)])
def test_a_spectral_norm_is_still_one(normalise, layer, rows):
    models = [normalise(layer(6, 6, 3)) for _ in range(4)]
    for model in models * 20:
        model(torch.ones(1, 6, 3))
    snapshots = [model.state_dict() for model in models]
    dense = DenseMean(models[0])
    for weights in copy.deepcopy(snapshots):
        models[0].load_state_dict(weights)
        dense.add()
    for means in snapshots, [dense.take()]:
        weight = twa.TimeAveragedModel(models[1], means).at(0).weight.detach()
        norm = torch.linalg.matrix_norm(weight.movedim(rows, 0).flatten(1), 2)
        assert norm == pytest.approx(1, abs=0.005)


def test_a_spectral_norm_that_cannot_be_rederived_is_refused_before_training():
    model = parametrizations.spectral_norm(parametrizations.weight_norm(nn.Linear(3, 3)))
    with pytest.raises(ValueError, match="comes after another parametrisation"):
        twa.LateSampler(model)


def test_a_pruned_layer_keeps_the_last_mask_and_shows_its_mixed_weight():
    model = prune.identity(nn.Linear(20, 2), "weight")

    def thin_out(step):
        prune.l1_unstructured(model, "weight", amount=int(step >= 20))

    snapshots = sampled(model, torch.randn(64, 20), after_step=thin_out)
    assert snapshots[0]["weight_mask"].sum() > snapshots[-1]["weight_mask"].sum()
    mean = torch.stack([weights["weight_orig"] for weights in snapshots]).mean(dim=0)
    mixed = twa.TimeAveragedModel(model, snapshots).at(0)
    torch.testing.assert_close(mixed.weight, mean * snapshots[-1]["weight_mask"])


class Recurrent(nn.Module):
    def __init__(self, layer, derive):
        super().__init__()
        self.layer = derive(layer(4, 2, batch_first=True), "weight_hh_l0")

    def forward(self, x):
        self.kept = {"outputs": self.layer(x[:, None].expand(-1, 3, -1))}
        return self.kept["outputs"][0][:, -1]


@pytest.mark.parametrize("derive", [parametrizations.weight_norm, nn.utils.weight_norm])
@pytest.mark.parametrize("layer", [nn.LSTM, nn.GRU])
def test_derived_weights_and_outputs_that_are_kept_in_containers(layer, derive):
    model, x = Recurrent(layer, derive), torch.randn(16, 4)
    snapshots = sampled(model, x, steps=8)
    expected = Recurrent(layer, derive)
    expected.load_state_dict({key: sum(s[key] for s in snapshots) / 4 for key in snapshots[0]})
    torch.testing.assert_close(twa.TimeAveragedModel(model, snapshots).at(0)(x), expected(x))


class Adapted(nn.Linear):
    """Merges its adapter into the frozen weight on entering evaluation mode, as LoRA does."""

    def __init__(self):
        super().__init__(4, 2, bias=False)
        self.weight.requires_grad_(False)
        self.adapter = nn.Parameter(torch.zeros(2, 4))

    def train(self, mode=True):
        self.weight.data += (self.training - mode) * self.adapter.data
        return super().train(mode)

    def forward(self, x):
        return x @ (self.weight + self.training * self.adapter).T


def test_weights_that_are_merged_for_evaluation_are_merged_from_the_mix():
    model, x = Adapted(), torch.randn(64, 4)
    snapshots = sampled(model, x)
    outputs = torch.stack([x @ (each["weight"] + each["adapter"]).T for each in snapshots])
    torch.testing.assert_close(twa.TimeAveragedModel(model, snapshots)(x, 0), outputs.mean(dim=0))
    members = deployed_copies(model, snapshots)
    torch.testing.assert_close(torch.stack([member(x) for member in members]), outputs)


def aware():
    layers = nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 2)
    model = nn.Sequential(quantization.QuantStub(), *layers, quantization.DeQuantStub())
    model.qconfig = quantization.get_default_qat_qconfig("fbgemm")
    return quantization.prepare_qat(model)


def int8_body(config=quantization.default_dynamic_qconfig):
    body = quantization.quantize_dynamic(nn.Sequential(nn.Linear(4, 16)), {nn.Linear: config})
    return nn.Sequential(body, nn.Linear(16, 2))


@pytest.mark.parametrize(
    "build", [aware, int8_body, lambda: int8_body(quantization.per_channel_dynamic_qconfig)]
)
def test_quantised_parts_go_through_averaging_selecting_and_saving(build):
    model, x = build(), torch.randn(64, 4)
    labels, snapshots = (x[:, 0] > 0).long(), sampled(model, x)
    twa.fit_selector(model, snapshots, [(x, 0, labels)], steps=1)
    logits = saved_and_loaded(model, snapshots)(x, 0)
    assert (logits.argmax(dim=1) == labels).float().mean() > 0.9
    model.load_state_dict(twa.average(snapshots))
    assert torch.equal(model.eval()(x), logits)


def test_quantised_weights_that_differ_are_refused():
    with pytest.raises(ValueError, match="Average the model before converting it"):
        twa.average([int8_body().state_dict(), int8_body().state_dict()])


def test_frozen_weights_are_held_and_saved_once():
    model = nn.Sequential(nn.Linear(300, 300).requires_grad_(False), nn.Linear(300, 2))
    snapshots = sampled(model, torch.randn(8, 300))
    members = [each.state_dict() for each in deployed_copies(model, snapshots)]
    loaded = saved_and_loaded(model, [copy.deepcopy(each) for each in snapshots]).snapshots
    for states in snapshots, members, loaded:
        assert len({state["0.weight"].data_ptr() for state in states}) == 1
        assert len({state["1.weight"].data_ptr() for state in states}) == 4
    assert Path("model.safetensors").stat().st_size < 1.1 * model[0].weight.nbytes


class Noted(nn.Linear):
    def __init__(self, note):
        super().__init__(2, 2)
        self.note = note

    def get_extra_state(self):
        return self.note

    def set_extra_state(self, state):
        self.note = state


@pytest.mark.parametrize("note", [None, b"\xff", {"kind": torch.float16, 3: ("a", [2.5])}])
def test_extra_state_survives(note):
    snapshots = sampled(Noted(note), torch.randn(8, 2), steps=8)
    assert saved_and_loaded(Noted("other"), snapshots).at(0).note == note


def test_extra_state_in_a_stream_survives():
    snapshots = [Noted(io.BytesIO(b"abc")).state_dict()]
    assert saved_and_loaded(Noted(None), snapshots).at(0).note.read() == b"abc"


@pytest.mark.parametrize("note", [{1, 2}, {(1, 2): 3}, torch.eye(2).to_sparse()])
def test_state_that_cannot_be_saved_is_named_before_training_and_still_averages(note):
    with pytest.warns(UserWarning, match="not saved. '_extra_state' holds a"):
        snapshots = sampled(Noted(note), torch.randn(8, 2), steps=8)
    averaged = twa.TimeAveragedModel(Noted(None), snapshots)
    assert str(averaged.at(0).note) == str(note)
    with pytest.raises(ValueError, match="cannot be saved without pickling"):
        averaged.save("model.safetensors")


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0.0, 0.7], "whole class numbers, but one is 0.7"),
        ([0.0, torch.nan], "one is nan"),
        ([[0, 1], [1, 0]], r"shape \(2, 2\) are no classes"),
    ],
)
def test_labels_that_are_not_class_numbers_are_refused(labels, message):
    model = nn.Linear(2, 2)
    with pytest.raises(ValueError, match=message):
        twa.fit_selector(model, [model.state_dict()], [(torch.eye(2), 0, labels)])
