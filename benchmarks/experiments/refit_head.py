"""Tell a weak head from weak features, by fitting a linear head anew on the features.

python benchmarks/experiments/refit_head.py results/cpu/runs/rmnist15/mnist-cnn/8-9/eaml/seed*/best
"""

import sys
from pathlib import Path

import numpy as np
import torch
from finished import trained_for
from sklearn.linear_model import LogisticRegression

from twa.evaluation.scored import Scored
from twa.strategies.base import Mixture

for folder in map(Path, sys.argv[1:]):
    trained = trained_for(folder)
    network, scored = trained.averaged(Mixture.equal(["best"])).at(1.0), Scored(trained)
    target = scored.store.rows(trained.spec.sources)
    past, future = (
        scored.batch_loader.batch(np.arange(target[0])),
        scored.batch_loader.batch(target),
    )
    with torch.no_grad():
        own = (network(future.x).argmax(1) == future.y).float().mean()
        head = LogisticRegression(max_iter=5000).fit(network.features(past.x), past.y)
        refitted = head.score(network.features(future.x), future.y)
    print(f"{folder}: {own:.1%}, or {refitted:.1%} refitted")
