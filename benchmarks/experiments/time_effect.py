"""Does time turn a model's boundary between two classes, or only move it to one side?

The target's samples are scored at their own time, and at the middle source's. If time only
shifts a class's bias, every sample's log-odds change by the same amount.

python benchmarks/experiments/time_effect.py results/runs/rgaussian/linear/30/lssae/seed*/best
"""

import sys
from pathlib import Path

import torch
from finished import trained_for

from twa.evaluation.scored import Scored
from twa.strategies.fitting import fitted_mixture


@torch.no_grad()
def log_odds(model, x, time):
    logits = model.at(time)(x, torch.full((len(x),), time))
    return logits[:, 1] - logits[:, 0]


for folder in map(Path, sys.argv[1:]):
    trained = trained_for(folder)
    model = trained.averaged(fitted_mixture(trained)[0])
    scored, (time,) = Scored(trained), trained.future_times(1)
    target = scored.batch_loader.batch(scored.store.rows(trained.spec.sources))
    now, earlier = log_odds(model, target.x, time), log_odds(model, target.x, 0.5)
    accuracy = 100 * ((now > 0) == target.y).float().mean()
    change = now - earlier
    print(
        f"{folder}: target {accuracy:.1f}. Time changes the log-odds by {change.mean():.3f}, "
        f"with a deviation of {change.std():.3f} between samples."
    )
