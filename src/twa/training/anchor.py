"""TEA's penalty, which holds an expert's important weights near those that it started from."""

import numpy as np
import torch
from torch import Tensor, nn

from twa.averaging.weights import Weights
from twa.training.setup import Setup

_DAMPING = 1e-3


class Anchor:
    """Synaptic Intelligence, with the path's integral replaced by one gradient at its end."""

    def __init__(self, model: nn.Module, initial: Weights, setup: Setup) -> None:
        named = {name: p for name, p in model.named_parameters() if p.requires_grad}
        self._live = list(named.values())
        self._start = [parameter.detach().clone() for parameter in self._live]

        rows = np.concatenate(setup.sources.training)
        size = setup.task.training.batch_size(len(setup.sources))
        drawn = np.random.default_rng(setup.spec.run.seed).choice(rows, size)
        batch = setup.batch_loader.batch(drawn)
        model.eval()
        loss = setup.task.objective.loss(model(batch.x, batch.t), batch.y)
        gradients = torch.autograd.grad(loss, self._live, materialize_grads=True)
        self._importance = []
        for name, start, gradient in zip(named, self._start, gradients, strict=True):
            moved = start - initial[name].to(start)
            # A negative importance would reward moving away without bound.
            self._importance.append((-gradient * moved / (moved**2 + _DAMPING)).clamp(min=0))

    def penalty(self) -> Tensor:
        parts = zip(self._importance, self._live, self._start, strict=True)
        return torch.stack(
            [(weight * (now - then) ** 2).sum() for weight, now, then in parts]
        ).sum()
