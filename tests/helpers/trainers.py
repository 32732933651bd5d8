"""Trainers and batches made directly, with no store and no loop."""

from pathlib import Path

import numpy as np
import torch

from twa.algorithms.base import Task
from twa.data.batches import Batch
from twa.data.store import Shape
from twa.models import mlp
from twa.settings.sections import Training
from twa.system.runtime import Runtime

CLASSES = 3
ROWS = Shape("features", (4,), CLASSES)
PERCEPTRON = mlp, {"hidden": (6,)}


def trainer_of(algorithm, sources=3, shape=ROWS, backbone=PERCEPTRON, training=None, **settings):
    module, options = backbone
    task = Task(
        shape=shape,
        times=tuple(np.linspace(0, 1, sources).tolist()),
        sizes=(40,) * sources,
        training=Training(**{"steps": 70, "batch_per_domain": 8, "lr": 0.01} | (training or {})),
        new_network=lambda shape: module.build(module.Settings(**options), shape, Runtime(Path())),
    )
    trainer = algorithm.Trainer(algorithm.Settings(**settings), task)
    return trainer.to(memory_format=torch.channels_last)


def batch_for(trainer, domains=None, size=8):
    """Random samples from each of these sources, by default from all."""
    domains = range(len(trainer.task.times)) if domains is None else domains
    domain = torch.tensor(domains).repeat_interleave(size)
    x = torch.randn(len(domain), *trainer.task.shape.sample)
    y = torch.randint(CLASSES, domain.shape)
    t = torch.tensor(trainer.task.times)[domain]
    device = next(trainer.parameters()).device
    x, y, t, domain = (each.to(device) for each in (x, y, t, domain))
    return Batch(x, y, t, domain, np.arange(len(domain)), len(domains))


def step(trainer, batch, phase=0, count=1):
    """Begin a phase, and take steps on one batch. Returns the last loss."""
    phase = trainer.phases()[phase]
    trainer.train().begin(phase)
    optimizers = trainer.optimizers(phase)
    return [trainer.update(batch, optimizers, phase, n) for n in range(count)][-1]


def weights_of(module):
    return {name: value.clone() for name, value in module.state_dict().items()}


def changed(module, before):
    """The names of the weights that differ from `before`."""
    return {k for k, v in module.state_dict().items() if not torch.equal(v, before[k])}
