"""Fitting TWA's selector on a run's sources."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from twa.averaging.selector import Selector, fit_selector
from twa.averaging.weights import Weights
from twa.errors import Diverged
from twa.models.base import Network
from twa.models.folding import folded
from twa.strategies.base import TrainedRun


def selector_for(
    trained: TrainedRun, members: Sequence[str | Weights], *, blind: bool = False
) -> Selector:
    """Fit a selector for these members. A `blind` one is told that every time is 0."""
    settings, setup = trained.spec.selector, trained.setup
    assert settings, "The strategy's needs() must say selector=True."
    domains = getattr(setup.sources, settings.samples)
    # Fitting draws no more samples than this, so logits for more would only cost time.
    share = min(1.0, settings.steps * settings.batch / sum(len(rows) for rows in domains))
    generator = np.random.default_rng(trained.spec.run.seed)
    shuffled = setup.sources.store.shuffled
    drawn = [shuffled(rows, generator)[: int(np.ceil(share * len(rows)))] for rows in domains]
    if isinstance(trained.scratch_model, Network):  # It treats each sample alone: fill batches.
        drawn = [np.concatenate(drawn)]
    augment = generator if settings.samples == "training" else None
    batches = (batch for rows in drawn for batch in setup.batch_loader.sweep(rows, augment))
    fast = cache(folded)
    selector = fit_selector(
        trained.scratch_model,
        [trained.weights(member) for member in members],
        (((b.x, b.t), 0.0 if blind else b.t, b.y) for b in batches),
        steps=settings.steps,
        batch_size=settings.batch,
        lr=settings.lr,
        time2vec=settings.time2vec,
        hidden=settings.hidden,
        seed=trained.spec.run.seed,
        loss=setup.objective.loss,
        # A model that takes the time is given the true one, even if the selector is not.
        forward=lambda model, inputs, _: fast(model)(*inputs),
    )
    if not selector([0.0, 1.0]).isfinite().all():
        raise Diverged("The selector's coefficients are not finite. Lower selector.lr.")
    return selector
