"""Each fast path computes what the plain one does."""

import copy
import json
from functools import partial

import numpy as np
import pytest
import torch
import torchvision
from helpers.support import (
    RUN,
    build,
    everywhere,
    metrics,
    need,
    project_in,
    runtime_of,
    weight_files,
)
from helpers.trainers import trainer_of
from torch import nn

from twa.algorithms import erm
from twa.algorithms.base import descend
from twa.algorithms.memory_order import in_memory_order
from twa.algorithms.precision import Precision
from twa.data import delivery
from twa.data.store import Shape
from twa.models import cnn, resnet
from twa.models.folding import folded
from twa.models.padding_taps import spare_padding
from twa.models.scoring import score_each
from twa.paper.flatness.perturbation import random_direction
from twa.system import tensors
from twa.training.checkpoint import Checkpoint
from twa.training.order import Order
from twa.training.setup import Setup

AUGMENTED = everywhere(training={"crop": 10, "flip": True})


@pytest.mark.parametrize(("depth", "sides"), [(18, (32, 32)), (18, (12, 28)), (50, (16, 16))])
def test_a_resnet_that_spares_padding_has_torchvisions_outputs_and_gradients(depth, sides):
    whole = resnet.Trunk(depth, 1).double()
    spared = copy.deepcopy(whole).float()
    spare_padding(spared, (1, *sides))
    x = torch.rand(4, 1, *sides, dtype=torch.float64)
    found = [
        (out := each.double()(x), *torch.autograd.grad(out.sin().sum(), each.conv1.weight))
        for each in (whole, spared)
    ]
    torch.testing.assert_close(*found, rtol=1e-4, atol=1e-6)
    assert count(whole) - count(spared) > 6e6
    length = nn.utils.parameters_to_vector(
        d.flatten() for d in random_direction(spared, 0, 1)
    ).norm()
    assert length**2 == pytest.approx(count(spared) / count(whole), rel=0.01)


@pytest.mark.parametrize("name", ["resnet18", "resnet50", "cnn"])
@torch.no_grad()
def test_a_folded_network_gives_the_same_outputs(name):
    module, settings = (cnn, {}) if name == "cnn" else (resnet, {"depth": int(name[-2:])})
    model = module.build(
        module.Settings(**settings), Shape("images", (3, 32, 32), 4), None
    ).double()
    for norm in (each for each in model.modules() if isinstance(each, nn.BatchNorm2d)):
        for values in norm.weight, norm.bias, norm.running_mean, norm.running_var:
            values.uniform_(0.5, 1.5)
    x, fast = torch.rand(3, 3, 32, 32, dtype=torch.float64), folded(model)
    assert not any(isinstance(each, nn.BatchNorm2d) for each in fast.modules())
    assert model.training
    torch.testing.assert_close(fast(x), model.eval()(x))


def test_validating_across_domains_gives_each_domains_own_score(tmp_path):
    project = project_in(tmp_path)
    weights = tensors.load(build(project, RUN) / "initial.safetensors")
    setup = Setup(project.job(RUN).spec, runtime_of(project))
    model = setup.new_algorithm().model.eval()
    model.load_state_dict(weights)
    domains = [rows[: 5 + k] for k, rows in enumerate(setup.sources.validation)]
    for rows, found in zip(domains, score_each(model, setup.batch_loader, domains), strict=True):
        batch = setup.batch_loader.batch(rows)
        logits = model(batch.x)
        assert found.labels.tolist() == batch.y.tolist()
        assert found.predictions.tolist() == logits.argmax(1).tolist()
        assert found.loss == pytest.approx(nn.functional.cross_entropy(logits, batch.y).item())


@pytest.mark.parametrize("kind", [torch.optim.Adam, partial(torch.optim.SGD, momentum=0.9)])
def test_an_optimiser_in_memory_order_takes_the_same_steps(kind):
    plain = nn.Conv2d(128, 128, 3).to(memory_format=torch.channels_last)
    turned, x = copy.deepcopy(plain), torch.rand(2, 128, 3, 3)
    for layer, wrap in (plain, lambda each: each), (turned, in_memory_order):
        optimizer, shapes = wrap(kind(layer.parameters(), 0.1, fused=True)), []
        optimizer.register_step_pre_hook(lambda *_, seen=shapes: seen.append(turned.weight.shape))
        for _ in range(3):
            descend(layer(x).sin().sum(), optimizer)
    assert shapes[0] == (128, 3, 3, 128)
    assert torch.equal(plain.weight, turned.weight)
    assert {v.shape for v in optimizer.state[turned.weight].values() if v.ndim} == {
        (128, 128, 3, 3)
    }


def test_weights_that_are_written_later_are_those_of_the_moment(tmp_path):
    write = tensors.writer(tmp_path / "file", {"weight": (weight := torch.zeros(2))})
    weight += 1
    write()
    assert tensors.load(tmp_path / "file")["weight"].tolist() == [0, 0]


def count(model):
    return sum(parameter.numel() for parameter in model.parameters())


def test_its_weights_load_into_torchvision():
    ours = resnet.build(resnet.Settings(), Shape("images", (1, 32, 32), 2), None).double()
    theirs = torchvision.models.resnet18(num_classes=2)
    theirs.conv1 = nn.Conv2d(1, 64, 7, 2, 3, bias=False)
    theirs.double().load_state_dict(ours.bare_state_dict())
    x = torch.rand(4, 1, 32, 32, dtype=torch.float64)
    torch.testing.assert_close(ours(x), theirs(x))


@pytest.mark.parametrize("way", ["prefetched", "resident"])
def test_the_gpus_ways_to_deliver_data_train_the_same_weights(tmp_path, monkeypatch, way):
    def chosen(read, device, rows, is_ragged):
        used.append(way)
        if way == "resident":
            return delivery.Resident(read, device, rows)
        return delivery.Prefetched(read, device)

    expected, used = weight_files(build(project_in(tmp_path, AUGMENTED), RUN)), []
    monkeypatch.setattr(delivery, "for_training", chosen)
    monkeypatch.setattr(delivery, "_ROWS_AT_ONCE", 50)
    assert weight_files(build(project_in(tmp_path, AUGMENTED), RUN)) == expected
    assert used


def last_weights(folder, **training):
    project = project_in(folder, everywhere(training=training))
    return tensors.load(build(project, RUN) / "last.safetensors")


@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_mixed_precision_takes_nearly_the_same_steps(tmp_path, precision):
    short = {"optimizer": "sgd", "steps": 4}
    exact, mixed = (last_weights(tmp_path, precision=p, **short) for p in ("auto", precision))
    facts = json.loads((tmp_path / "results" / RUN / "training.json").read_text())
    initial = tensors.load(tmp_path / "results" / RUN / "initial.safetensors")
    key = "head.0.weight"
    assert (facts["precision"], mixed[key].dtype) == (precision, torch.float32)
    assert 0 < (mixed[key] - exact[key]).norm() < 0.05 * (exact[key] - initial[key]).norm()


def test_sgd_gathers_momentum_from_zero_after_float16_skips_the_first_step(device):
    weight = nn.Parameter(torch.ones(4, device=device))
    optimizer = trainer_of(erm, training={"optimizer": "sgd"}).optimizer([weight], lr=0.1)
    precision = Precision("float16", torch.device(device))
    torch.use_deterministic_algorithms(True)  # This fills uninitialised memory with NaN.
    try:
        for slope in torch.inf, 2.0, 2.0:
            precision.descend(lambda slope=slope: slope * weight.sum(), [optimizer])
    finally:
        torch.use_deterministic_algorithms(False)
    assert weight.tolist() == pytest.approx([1 - 0.1 * 2 - 0.1 * (0.9 * 2 + 2)] * 4)


def test_the_scale_of_float16_survives_a_stop(tmp_path, monkeypatch):
    monkeypatch.setattr(Checkpoint, "is_due", lambda _: True)
    monkeypatch.setattr(Checkpoint, "discard", lambda _: None)
    project = project_in(tmp_path, everywhere(training={"precision": "float16", "steps": 4}))
    expected = weight_files(build(project, RUN))
    restored = []
    monkeypatch.setattr(torch.GradScaler, "load_state_dict", lambda _, s: restored.append(s))
    assert weight_files(build(project, RUN))["last.safetensors"] == expected["last.safetensors"]
    assert restored[0]["_growth_tracker"] == 3


@pytest.mark.parametrize(("capability", "name"), [((7, 0), "float16"), ((8, 0), "bfloat16")])
@pytest.mark.filterwarnings("ignore:.*CUDA is not available")
def test_the_precision_suits_the_card(monkeypatch, capability, name):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
    assert Precision("auto", torch.device("cuda")).name == name


@pytest.mark.slow
def test_compiling_changes_no_more_than_rounding(tmp_path):
    need("g++")
    short = {"optimizer": "sgd", "steps": 4}
    graphs = torch._dynamo.utils.counters["stats"]["unique_graphs"]
    plain, compiled = (last_weights(tmp_path, compile=c, **short) for c in ("none", "kernels"))
    torch.testing.assert_close(compiled, plain, atol=1e-4, rtol=1e-3)
    assert torch._dynamo.utils.counters["stats"]["unique_graphs"] == graphs + 1


@pytest.mark.gpu
@pytest.mark.parametrize("precision", ["auto", "float16"])
@pytest.mark.parametrize("share", [0, 0.4], ids=["prefetched", "resident"])
def test_a_step_never_waits_for_the_gpu(tmp_path, monkeypatch, precision, share):
    monkeypatch.setattr(delivery, "_SHARE_OF_FREE_MEMORY", share)
    project = project_in(tmp_path, AUGMENTED, {"device": "cuda"})
    build(project, "data/blobs")
    setup = Setup(project.job(RUN).spec, runtime_of(project))
    setup.batch_loader.prepare_for_training()
    trainer = setup.new_algorithm()
    trainer.precision = Precision(precision, setup.device)
    (phase,) = trainer.phases()
    order, optimizers = Order(phase, setup.sources.training, [0]), trainer.optimizers(phase)
    try:
        for step in range(6):
            torch.cuda.set_sync_debug_mode("error" if step > 2 else "default")
            batch = setup.batch_loader.batch(order.rows(step), 1, np.random.default_rng(step))
            loss = trainer.update(batch, optimizers, phase, step)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()


@pytest.mark.gpu
def test_the_deterministic_mode_repeats_on_a_gpu(tmp_path):
    project = project_in(tmp_path, everywhere(training={"deterministic": True}), {"device": "cuda"})
    assert weight_files(build(project, RUN)) == weight_files(build(project, RUN))


COMPILED = [
    pytest.param(mode, marks=pytest.mark.real_card("torch.compile"))
    for mode in ("kernels", "cuda-graphs")
]


@pytest.mark.gpu
@pytest.mark.parametrize("mode", [*COMPILED, "whole-step"])
def test_a_compiled_model_learns_on_a_gpu(tmp_path, mode):
    project = project_in(tmp_path, everywhere(training={"compile": mode}), {"device": "cuda"})
    assert metrics(project, f"{RUN}/twa")["accuracy"] > 85
