"""Learning a column's `Effect`: ridge regression on what the scores so far have missed."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from twa.fit.trees.effects import Effect, Indices, Terms
from twa.fit.trees.links import Floats, Link

_FOLDS = 5
_PENALTIES = (0.1, 1.0, 5.0, 25.0, 125.0, 1000.0)
"""In rows of the usual curvature."""


def learn_effect(
    place: int, terms: Terms, scores: Floats, targets: Floats, weights: Floats, link: Link
) -> tuple[Effect, Floats]:
    """The effect, and what it adds to each of these rows when learnt without that row's fold.

    Trees must learn from the latter, or they would trust a rare value's own label.
    """
    keys, numbers = np.unique(terms.keys, return_inverse=True)
    design = sparse.csr_array((terms.amounts, (terms.rows, numbers)), (len(scores), len(keys)))
    expected = link.expectations(scores)
    misses = weights[:, None] * (targets - expected)
    curvatures = weights[:, None] * link.curvatures(expected)
    folds = np.random.default_rng(0).permutation(len(scores)) % _FOLDS

    def solved(rows: Indices, penalty: float) -> Floats:
        part = design[rows]
        steps = [
            _newton_step(part, misses[rows, output], curvatures[rows, output], penalty)
            for output in range(scores.shape[1])
        ]
        return np.column_stack(steps).clip(-link.longest_step, link.longest_step)

    def unseen(fold: int, penalty: float) -> Floats:
        return design[folds == fold] @ solved(np.flatnonzero(folds != fold), penalty)

    def loss_on_first_fold(penalty: float) -> float:
        held = folds == 0
        found = link.expectations(scores[held] + unseen(0, penalty))
        return float(weights[held] @ link.losses(found, targets[held]))

    penalty = min(_PENALTIES, key=loss_on_first_fold)
    added = np.zeros_like(scores)
    for fold in range(_FOLDS):
        added[folds == fold] = unseen(fold, penalty)
    of_keys = solved(np.arange(len(scores)), penalty)
    return Effect(place, keys, np.vstack([np.zeros(scores.shape[1]), of_keys])), added


def _newton_step(
    design: sparse.csr_array, misses: Floats, curvatures: Floats, penalty: float
) -> Floats:
    """By conjugate gradients. For a category, their first step is already exact."""
    ridge, transposed = penalty * curvatures.mean() + 1e-12, design.T
    diagonal = transposed.power(2) @ curvatures + ridge

    def times_hessian(step: Floats) -> Floats:
        return transposed @ (curvatures * (design @ step)) + ridge * step

    hessian = LinearOperator((len(diagonal),) * 2, times_hessian, dtype=float)
    step, _ = cg(
        hessian, transposed @ misses, rtol=0.01, maxiter=30, M=sparse.diags_array(1 / diagonal)
    )
    return step
