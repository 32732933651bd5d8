"""The simple predictors that a model must beat, fitted on the same past."""

import numpy as np

from twa.fit.joining import columns_of, link_of
from twa.fit.predictor import Predictor, normalised
from twa.fit.reading import limits
from twa.fit.reading.table import Floats, Indices
from twa.fit.report import holdout
from twa.fit.trees import committee
from twa.fit.trees.members import MOST_LESSONS, Past, fit_members

_NAMES = {
    committee.TREES: holdout.TREES,
    committee.LEVEL: holdout.LEVEL,
    committee.LAST: holdout.LAST,
    committee.SEASON: holdout.SEASON,
}
_SMOOTHING = 0.02
"""A rule's probabilities move so far towards the constant. A certain one would be a straw man."""


def rivals(predictor: Predictor, rows: Indices) -> dict[str, Floats]:
    """The outputs of each. Text and photos have only the constant."""
    store = predictor.store
    constant = predictor.labelled(predictor.past).constant()
    found = {}
    if store.shape.kind == "features" and len(store.classes) <= limits.CLASSES_FOR_TREES:
        members = predictor.committee or _members_for(predictor)
        network = members.link.from_users(predictor.network(rows))
        opinions = members.opinions(network, predictor.cells(rows))
        for member in filter(opinions.__contains__, _NAMES):
            outputs = members.link.for_users(opinions[member])
            if store.classes and member != committee.TREES:
                outputs = normalised(outputs + _SMOOTHING * (constant - outputs))
            found[_NAMES[member]] = outputs
    return found | {holdout.CONSTANT: np.tile(constant, (len(rows), 1))}


def _members_for(predictor: Predictor) -> committee.Committee:
    """For a network that no trees joined."""
    trained, link = predictor.trained, link_of(predictor.trained)
    rows = predictor.sample(predictor.past, MOST_LESSONS)
    known = predictor.labelled(rows)
    past = Past(
        predictor.cells(rows),
        link.targets(known.labels),
        known.weights / known.weights.mean(),
        link.from_users(predictor.network(rows)),
        is_held_out=np.isin(rows, np.concatenate(trained.setup.sources.validation)),
    )
    return fit_members(columns_of(trained), past, link, 0.0, trained.spec.run.seed)
