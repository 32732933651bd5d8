"""Whether a network's outputs and an algorithm's loss have the shapes that the loop expects."""

import warnings
from typing import Any

import numpy as np
import torch
from torch import Tensor

from twa.algorithms.base import Algorithm
from twa.errors import UserError
from twa.models.base import Network
from twa.paper.checking.processes import Caller
from twa.paper.checking.subject import Subject
from twa.training.order import Order
from twa.training.setup import Setup


def has_right_shapes(subject: Subject, elsewhere: Caller) -> str:
    setup = subject.scratch.setup(subject.run)
    trainer = setup.new_algorithm()
    trainer.prepare(setup.sources, setup.batch_loader)
    _check_outputs(trainer, setup)
    with warnings.catch_warnings():
        # torch only warns when a loss broadcasts its two arguments against each other.
        warnings.filterwarnings("error", "Using a target size")
        _check_loss(trainer, setup)
    return "Its outputs and its loss have the right shapes."


@torch.no_grad()
def _check_outputs(trainer: Algorithm, setup: Setup) -> None:
    model = trainer.model.eval()
    for count in 5, 1:
        batch = setup.batch_loader.batch(np.asarray(setup.sources.training[-1][:count]))
        if isinstance(model, Network):
            _expect(model.features(batch.x), (count, model.width), "The features", "samples, width")
        logits = model(batch.x, batch.t)
        _expect(logits, (count, setup.task.shape.classes), "The logits", "samples, classes")


def _check_loss(trainer: Algorithm, setup: Setup) -> None:
    phase = next(phase for phase in trainer.phases() if phase.steps)
    order = Order(phase, setup.sources.training, [0])
    batch = setup.batch_loader.batch(order.rows(0), order.groups)
    trainer.train().begin(phase)
    if type(trainer).update is Algorithm.update:
        loss = trainer.loss(batch)
    else:
        loss = trainer.update(batch, trainer.optimizers(phase), phase, 0)
    _expect(loss, (), "The loss", "one number")


def _expect(value: Any, shape: tuple[int, ...], what: str, meaning: str) -> None:
    found = tuple(value.shape) if isinstance(value, Tensor) else f"a {type(value).__name__}"
    if found != shape:
        raise UserError(f"{what} must be a tensor of shape {shape} ({meaning}), not {found}.")
