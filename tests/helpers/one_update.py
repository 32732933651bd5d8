"""Tools for testing one update of an algorithm: by hand, or against finite differences.

Trainers are in float64 and use SGD, because Adam's first step shows only a gradient's sign.
"""

import copy
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy import stats
from torch import nn

from helpers import trainers
from twa.data.batches import Batch
from twa.data.store import Shape
from twa.models.base import Network
from twa.scores.objectives import Regression

RATE = 0.1
"""The learning rate. The momentum is 0.9."""


def sgd_trainer(algorithm, rate=RATE, **options):
    training = {"optimizer": "sgd", "lr": rate}
    return trainers.trainer_of(algorithm, training=training, **options).double()


def identity_trainer(
    algorithm, width=2, classes=2, kind="features", linear=False, bias=True, head=1, **options
):
    """A trainer whose features are its inputs, and whose logits are `head` times those.

    A `linear` network has no weights before its head. One class means squared error.
    """

    def layer(inputs, outputs, scale):
        made = nn.Linear(inputs, outputs, bias)
        made.weight.data = scale * torch.eye(outputs, inputs)
        if bias:
            nn.init.zeros_(made.bias)
        return made

    def build(settings, shape, runtime):
        (inputs,) = shape.sample
        network = Network(nn.Identity() if linear else layer(inputs, inputs, 1), inputs, classes)
        network.head = layer(inputs, classes, head)
        return network

    backbone = SimpleNamespace(Settings=dict, build=build), {}
    shape = Shape(kind, (width,), classes)
    trainer = sgd_trainer(algorithm, shape=shape, backbone=backbone, **options)
    if classes == 1:
        trainer.objective = Regression.of(np.array([-1.0, 1.0]))  # Which leaves labels unscaled.
    return trainer


class Stub(nn.Module):
    """A function in the place of a module."""

    def __init__(self, function):
        super().__init__()
        self.forward = function


def tensor(values):
    return torch.as_tensor(values, dtype=torch.float64)


def batch_of(x, y, domains=1, t=0.0):
    """These samples, split equally among the domains."""
    x, y = tensor(x), torch.as_tensor(y)
    domain = torch.arange(domains).repeat_interleave(len(x) // domains)
    y = y.double() if y.is_floating_point() else y
    return Batch(x, y, tensor([t] * len(x)), domain, np.arange(len(x)), domains)


def random_batch(trainer, domains=None, size=8):
    batch = trainers.batch_for(trainer, domains, size)
    return replace(batch, x=batch.x.double(), t=batch.t.double())


def inputs_of(module):
    """A list that gains the module's first argument at each call."""
    seen = []
    module.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].detach().clone()))
    return seen


def update(trainer, batch, phase=0, step=0):
    """One update in a phase that has begun. Returns the logged terms and the `loss`, as numbers."""
    phase = trainer.phases()[phase]
    loss = trainer.train().update(batch, trainer.optimizers(phase), phase, step)
    return {name: term.item() for name, term in (trainer.logged_terms | {"loss": loss}).items()}


def assert_values(found, expected, tolerance=1e-5):
    torch.testing.assert_close(tensor(found), tensor(expected), rtol=0, atol=tolerance)


def assert_drawn_from(values, distribution):
    """By a Kolmogorov–Smirnov test against one of SciPy's distributions."""
    assert stats.kstest(np.asarray(values), distribution.cdf).pvalue > 0.001


def assert_descends(trainer, batch, part="", rate=RATE, weights=None, **when):
    """A first update moves the submodule `part` by `rate` times minus the gradient of a loss.

    The loss is the returned one, or else the logged terms with these `weights`. Its slope along a
    random direction comes from central differences. The trainer itself is left as it is.
    """

    def parameters(of):
        return [each for each in of.get_submodule(part).parameters() if each.requires_grad]

    start = parameters(trainer)
    direction = [torch.randn_like(each) for each in start]

    def updated(offset):
        moved = copy.deepcopy(trainer)
        for parameter, along in zip(parameters(moved), direction, strict=True):
            parameter.data += offset * along
        with torch.random.fork_rng(devices=[]):  # So that all copies have the same noise.
            terms = update(moved, batch, **when)
        return moved, sum(weight * terms[name] for name, weight in (weights or {"loss": 1}).items())

    slope = (updated(1e-7)[1] - updated(-1e-7)[1]) / 2e-7
    moves = zip(start, parameters(updated(0)[0]), direction, strict=True)
    descent = sum(((before - after) * along).sum().item() for before, after, along in moves)
    assert abs(slope) > 1e-4
    assert descent / rate == pytest.approx(slope, rel=1e-4)
