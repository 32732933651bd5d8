"""Look inside a mix: each snapshot's share at the first target, and its own accuracy there.

python benchmarks/experiments/each_snapshot.py results/runs/rgaussian/linear/30/dda/seed*/twa
"""

import sys
from pathlib import Path

import numpy as np
import torch
from finished import trained_for

from twa.evaluation.scored import Scored
from twa.strategies.base import Mixture
from twa.strategies.fitting import fitted_mixture


@torch.no_grad()
def accuracy(network, batch):
    return 100 * (network(batch.x, batch.t).argmax(1) == batch.y).float().mean().item()


for folder in map(Path, sys.argv[1:]):
    trained = trained_for(folder)
    mixture, _ = fitted_mixture(trained)
    scored, (time,) = Scored(trained), trained.future_times(1)
    past = scored.batch_loader.batch(np.concatenate(trained.setup.sources.validation))
    target = scored.batch_loader.batch(scored.store.rows(trained.spec.sources))
    shares = mixture.coefficients(torch.tensor([time]))[0].tolist()
    print(folder)
    for member, share in zip(mixture.members, shares, strict=True):
        alone = trained.averaged(Mixture.equal([member])).at(time)
        print(
            f"  {member}: share {share:.2f}, sources {accuracy(alone, past):.1f}, "
            f"target {accuracy(alone, target):.1f}"
        )
    for name, mix in ("The mix", mixture), ("The plain mean", Mixture.equal(mixture.members)):
        print(f"  {name}: target {accuracy(trained.averaged(mix).at(time), target):.1f}")
