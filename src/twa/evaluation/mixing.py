"""What goes on inside a mixture: how many members count, how that moves, and how they differ."""

from collections.abc import Sequence
from itertools import combinations
from math import ceil
from statistics import fmean

import numpy as np
import torch

from twa.averaging.weights import deploy
from twa.models.folding import folded
from twa.strategies.base import Mixture, TrainedRun

Coefficients = Sequence[Sequence[float]]
"""A row for each domain."""

_ENOUGH_SAMPLES = 2000


def effective_snapshots(rows: Coefficients) -> float | None:
    """K for an equal mix of K members, and 1 for one alone."""
    return fmean(1 / sum(share**2 for share in row) for row in rows) if rows else None


def movement(rows: Coefficients) -> float:
    """The largest share of the mix that moves to other members between two domains."""
    table = np.array(rows)
    return max(float(np.abs(table - row).sum(axis=1).max()) for row in table) / 2


@torch.no_grad()
def disagreement(trained: TrainedRun, mixture: Mixture) -> float | None:
    """The percentage of held-out source samples on which two members differ, over all pairs."""
    if len(mixture.members) < 2 or not trained.setup.sources.store.classes:
        return None
    batch_loader = trained.setup.batch_loader
    held_out = trained.setup.sources.validation
    stride = ceil(sum(map(len, held_out)) / _ENOUGH_SAMPLES)
    batches = list(batch_loader.sweep(np.concatenate([rows[::stride] for rows in held_out])))
    model, predictions = trained.scratch_model, []
    for member in mixture.members:
        fast = folded(deploy(model, trained.weights(member)))
        outputs = torch.cat([fast(batch.x, batch.t) for batch in batches])
        predictions.append(batch_loader.objective.predictions(outputs).cpu().numpy())
    return 100 * fmean(np.mean(first != second) for first, second in combinations(predictions, 2))
