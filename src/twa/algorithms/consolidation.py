"""Holding each weight near where the last source left it, by how much it has mattered."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from twa.algorithms.base import OnBackbone, Phase, Task
from twa.algorithms.sequential import Sequential
from twa.data.batches import Batch


class Consolidating(Sequential, OnBackbone):
    """Base of EWC and SI. `finish_source` adds to `importance`, and settings have a `weight`."""

    anchor: Tensor
    """The trainable weights, flattened, as the present source found them."""
    importance: Tensor

    def __init__(self, settings: Any, task: Task) -> None:
        super().__init__(settings, task)
        self.register_buffer("anchor", flat(self.trainable()).detach())
        self.register_buffer("importance", torch.zeros_like(self.anchor))

    def trainable(self) -> list[Tensor]:
        return [weights for weights in self.model.parameters() if weights.requires_grad]

    def begin(self, phase: Phase) -> None:
        super().begin(phase)
        self.anchor.copy_(flat(self.trainable()).detach())

    def loss(self, batch: Batch) -> Tensor:
        prediction = super().loss(batch)
        penalty = (self.importance * (flat(self.trainable()) - self.anchor).square()).sum()
        self.log_terms(prediction=prediction, penalty=penalty)
        return prediction + self.settings.weight * penalty


def flat(tensors: Iterable[Tensor]) -> Tensor:
    """Tensors as one vector. Unlike `parameters_to_vector`, it takes channels-last ones."""
    return torch.cat([each.flatten() for each in tensors])
