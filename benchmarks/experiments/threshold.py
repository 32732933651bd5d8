"""Tell a misplaced threshold from a poor ranking, for the plain mean on two classes.

The best threshold is chosen on the target, so its accuracy is a diagnosis and no result.

python benchmarks/experiments/threshold.py results/runs/elec2/mlp/41/erm/seed*/uniform
"""

import sys
from pathlib import Path

import pandas as pd
import torch
from finished import trained_for

from twa.evaluation.scored import Scored
from twa.strategies.base import Mixture

rows = []
for folder in map(Path, sys.argv[1:]):
    trained = trained_for(folder)
    network, scored = trained.averaged(Mixture.equal(trained.snapshots())).at(1.0), Scored(trained)
    target = scored.batch_loader.batch(scored.store.rows(trained.spec.sources))
    with torch.no_grad():
        margins = network(target.x).diff().flatten()
    rows.append(
        {
            "positive labels": target.y.float().mean().item(),
            "positive predictions": (margins > 0).float().mean().item(),
            "accuracy": ((margins > 0) == target.y).float().mean().item(),
            "best threshold": ((margins > margins[:, None]) == target.y)
            .float()
            .mean(1)
            .max()
            .item(),
        }
    )
print((100 * pd.DataFrame(rows).mean()).round(1).to_string())
