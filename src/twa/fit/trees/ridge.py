"""Fitting a column's `Effect` by ridge regression on the residuals of the scores so far."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from twa.fit.trees.effects import Effect, Indices, Terms
from twa.fit.trees.links import Floats, Link

_FOLDS = 5
_PENALTIES = (0.1, 1.0, 5.0, 25.0, 125.0, 1000.0)
"""The ridge penalties to try, each as a number of rows with the mean Hessian."""


def fit_effect(
    place: int, terms: Terms, scores: Floats, targets: Floats, sample_weight: Floats, link: Link
) -> tuple[Effect, Floats]:
    """The effect, and its out-of-fold value for each of these rows.

    Trees must learn from the latter, or they would trust a rare value's own label.
    """
    keys, numbers = np.unique(terms.keys, return_inverse=True)
    design = sparse.csr_array((terms.amounts, (terms.rows, numbers)), (len(scores), len(keys)))
    expected = link.expectations(scores)
    residuals = sample_weight[:, None] * (targets - expected)
    hessians = sample_weight[:, None] * link.hessians(expected)
    folds = np.random.default_rng(0).permutation(len(scores)) % _FOLDS

    def solved(rows: Indices, penalty: float) -> Floats:
        part = design[rows]
        steps = [
            _newton_step(part, residuals[rows, output], hessians[rows, output], penalty)
            for output in range(scores.shape[1])
        ]
        return np.column_stack(steps).clip(-link.max_step, link.max_step)

    def out_of_fold(fold: int, penalty: float) -> Floats:
        return design[folds == fold] @ solved(np.flatnonzero(folds != fold), penalty)

    def loss_on_first_fold(penalty: float) -> float:
        held = folds == 0
        found = link.expectations(scores[held] + out_of_fold(0, penalty))
        return float(sample_weight[held] @ link.losses(found, targets[held]))

    penalty = min(_PENALTIES, key=loss_on_first_fold)
    added = np.zeros_like(scores)
    for fold in range(_FOLDS):
        added[folds == fold] = out_of_fold(fold, penalty)
    of_keys = solved(np.arange(len(scores)), penalty)
    return Effect(place, keys, np.vstack([np.zeros(scores.shape[1]), of_keys])), added


def _newton_step(
    design: sparse.csr_array, residuals: Floats, hessians: Floats, penalty: float
) -> Floats:
    """One Newton step, by conjugate gradients. For a category their first iteration is exact."""
    ridge, transposed = penalty * hessians.mean() + 1e-12, design.T
    diagonal = transposed.power(2) @ hessians + ridge

    def times_hessian(step: Floats) -> Floats:
        return transposed @ (hessians * (design @ step)) + ridge * step

    hessian = LinearOperator((len(diagonal),) * 2, times_hessian, dtype=float)
    step, _ = cg(
        hessian, transposed @ residuals, rtol=0.01, maxiter=30, M=sparse.diags_array(1 / diagonal)
    )
    return step
