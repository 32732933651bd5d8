"""The change of a model's loss along random directions in the space of its parameters."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from twa.averaging.weights import clone

B = TypeVar("B")
Direction = list[Tensor]
"""One tensor for each parameter. Together they have length 1."""


def random_direction(model: nn.Module, seed: int, trial: int) -> Direction:
    """Uniform on the sphere, and the same for all weights of one architecture on any device."""
    parameters = list(model.parameters())
    sizes = [parameter.numel() for parameter in parameters]
    generator = np.random.default_rng([seed, trial])
    noise = generator.standard_normal(sum(sizes))
    # Taps that were left out still take their share of the length.
    spared = sum(getattr(module, "spared", 0) for module in model.modules())
    length = np.sqrt(np.square(noise).sum() + (generator.chisquare(spared) if spared else 0))
    unit = torch.from_numpy(noise / length)
    return [
        torch.empty_like(parameter).copy_(part.view(parameter.shape))
        for parameter, part in zip(parameters, unit.split(sizes), strict=True)
    ]


@torch.no_grad()
def loss_changes(
    model: nn.Module,
    batches: Iterable[B],
    losses: Callable[[nn.Module, B], Tensor],
    directions: Sequence[Direction],
    radii: Sequence[float],
) -> tuple[float, Tensor]:
    """The mean loss, and its change for each direction (rows) and radius (columns).

    `losses` gives one value for each sample. Each batch is read once and meets every perturbed
    model in turn, so memory does not grow with the data. Buffers are not perturbed.
    """
    centre = list(model.parameters())
    moved = clone(model).eval()
    parameters = list(moved.parameters())

    def total_at(batch: B, direction: Direction, radius: float) -> Tensor:
        for parameter, origin, step in zip(parameters, centre, direction, strict=True):
            torch.add(origin, step, alpha=radius, out=parameter)
        return losses(moved, batch).sum(dtype=torch.float64)

    count, loss = 0, 0.0
    changes = torch.zeros(len(directions), len(radii), dtype=torch.float64)
    for batch in batches:
        moved.load_state_dict(model.state_dict())
        unmoved = losses(moved, batch)
        before = unmoved.sum(dtype=torch.float64)
        after = [total_at(batch, each, r) if r else before for each in directions for r in radii]
        changes += (torch.stack(after) - before).view_as(changes).cpu()
        count, loss = count + len(unmoved), loss + before.item()
    return loss / count, changes / count
